//! A private PostgreSQL from Debian's packages, on loopback, with the same two tables as SQLite.

use std::{
    collections::HashMap,
    fs,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    pin::pin,
    process::{Command, Stdio},
};

use sha2::{Digest, Sha256};
use tokio_postgres::{Client, NoTls, Statement, binary_copy::BinaryCopyInWriter, types::Type};
use whyledger::Direction;

use crate::{
    Result,
    workload::{Parsed, lines},
};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const TUNING: &str = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=4GB -c max_wal_size=16GB \
    -c max_connections=100 -c synchronous_commit=on -c fsync=on -c work_mem=256MB -c default_toast_compression=lz4 -c jit=off -c random_page_cost=1.1 -c plan_cache_mode=force_generic_plan";

pub const TABLES: &str = "CREATE TABLE records (seq bigserial, id text NOT NULL, kind text NOT NULL, producer text NOT NULL,
    produced_at text NOT NULL, hash bytea NOT NULL, json text NOT NULL);
    CREATE TABLE edges (child bigint NOT NULL, parent bigint NOT NULL)";
/// The least that walks in both directions need.
pub const INDEXES: &str = "ALTER TABLE records ADD PRIMARY KEY (seq), ADD UNIQUE (id);
    ALTER TABLE edges ADD PRIMARY KEY (child, parent); CREATE INDEX ON edges (parent, child)";
/// One statement, so one round trip and one commit. The hash is not chained, which would make
/// the clients take turns.
pub const APPEND: &str =
    "WITH new AS (INSERT INTO records (id, kind, producer, produced_at, hash, json)
    VALUES ($1, $2, $3, $4, $5, $6) RETURNING seq)
    INSERT INTO edges SELECT new.seq, records.seq FROM new, records WHERE records.id = ANY ($7)";

/// The query that gives `column` of each record of a walk.
pub fn walk(direction: Direction, column: &str) -> String {
    let (from, to) =
        if direction == Direction::Up { ("child", "parent") } else { ("parent", "child") };
    let walk = format!(
        "WITH RECURSIVE walk(seq) AS (SELECT seq FROM records WHERE id = $1
        UNION SELECT {to} FROM walk JOIN edges ON {from} = walk.seq)"
    );
    match column {
        "seq" => format!("{walk} SELECT seq FROM walk"),
        _ => format!(
            "{walk} SELECT {column} FROM records WHERE seq = ANY (ARRAY(SELECT seq FROM walk))"
        ),
    }
}

/// Runs the prepared [`APPEND`].
pub async fn append_one(client: &Client, append: &Statement, json: &str) -> Result {
    let Parsed { id, kind, provenance: from } = serde_json::from_str(json)?;
    let (hash, parents) = (&Sha256::digest(json)[..], &from.derived_from);
    let edges = client
        .execute(append, &[&id, &kind, &from.produced_by, &from.produced_at, &hash, &json, parents])
        .await?;
    if edges == parents.len() as u64 { Ok(()) } else { Err("a parent is missing".into()) }
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

pub struct Postgres {
    programs: PathBuf,
    folder: tempfile::TempDir,
    pub port: u16,
}

impl Postgres {
    pub fn start(parent: &Path) -> Result<Self> {
        let versions =
            fs::read_dir("/usr/lib/postgresql").map_err(|_| "install Debian's postgresql")?;
        let programs = versions
            .flatten()
            .map(|version| version.path().join("bin"))
            .filter(|bin| bin.join("initdb").exists())
            .max();
        let port = free_port()?;
        let server = Self {
            programs: programs.ok_or("PostgreSQL has no initdb")?,
            folder: tempfile::tempdir_in(parent)?,
            port,
        };
        if fs::metadata(&server.folder)?.uid() == 0 {
            chown(&server.folder, Some(NOBODY), Some(NOBODY))?;
        }
        server.run(
            "initdb",
            &["--auth=trust", "--username=bench", "--locale=C", "--encoding=UTF8", "--no-sync"],
        )?;
        server.run(
            "pg_ctl",
            &["start", "--wait", "--log=log", "-o", &format!("-p {port} {TUNING}")],
        )?;
        Ok(server)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result {
        let (mut command, owner) =
            (Command::new(self.programs.join(program)), fs::metadata(&self.folder)?);
        command
            .args(arguments)
            .env("PGDATA", self.folder.path().join("data"))
            .current_dir(&self.folder)
            .stdout(Stdio::null());
        let status = command.uid(owner.uid()).gid(owner.gid()).status()?;
        if status.success() { Ok(()) } else { Err(format!("{program}: {status}").into()) }
    }

    pub async fn connect(&self) -> Result<Client> {
        let (client, connection) = tokio_postgres::connect(
            &format!("host=127.0.0.1 port={} user=bench dbname=postgres", self.port),
            NoTls,
        )
        .await?;
        tokio::spawn(connection);
        Ok(client)
    }

    pub fn url(&self) -> String {
        format!("postgres://bench@127.0.0.1:{}/postgres", self.port)
    }

    /// Loads the workload off the clock.
    pub async fn load(&self, ndjson: &[u8]) -> Result {
        let (client, rows) = (self.connect().await?, rows(ndjson)?);
        client.batch_execute(TABLES).await?;
        copy(&client, &rows).await?;
        client.execute("SELECT setval('records_seq_seq', $1)", &[&(rows.len() as i64)]).await?;
        for statement in [INDEXES, "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT"] {
            client.batch_execute(statement).await?;
        }
        Ok(())
    }
}

/// A record that is parsed and hashed, with its parents looked up.
pub struct Row<'a> {
    seq: i64,
    record: Parsed<'a>,
    hash: [u8; 32],
    json: &'a str,
    parents: Vec<i64>,
}

pub fn rows(ndjson: &[u8]) -> Result<Vec<Row<'_>>> {
    let mut seqs = HashMap::new();
    let row = |(seq, json)| {
        let record: Parsed<'_> = serde_json::from_str(json)?;
        seqs.insert(record.id, seq);
        let parents = record.provenance.derived_from.iter().map(|parent| seqs[parent]).collect();
        Ok(Row { seq, record, hash: Sha256::digest(json).into(), json, parents })
    };
    (1..).zip(lines(ndjson)).map(row).collect()
}

/// Copies into both tables, in one transaction.
pub async fn copy(client: &Client, rows: &[Row<'_>]) -> Result {
    client.batch_execute("BEGIN").await?;
    let columns =
        [Type::INT8, Type::TEXT, Type::TEXT, Type::TEXT, Type::TEXT, Type::BYTEA, Type::TEXT];
    let mut records = pin!(BinaryCopyInWriter::new(
        client.copy_in("COPY records FROM STDIN BINARY").await?,
        &columns
    ));
    for Row { seq, record: Parsed { id, kind, provenance }, hash, json, .. } in rows {
        records
            .as_mut()
            .write(&[
                seq,
                id,
                kind,
                &provenance.produced_by,
                &provenance.produced_at,
                &&hash[..],
                json,
            ])
            .await?;
    }
    records.finish().await?;
    let mut edges = pin!(BinaryCopyInWriter::new(
        client.copy_in("COPY edges FROM STDIN BINARY").await?,
        &[Type::INT8, Type::INT8]
    ));
    for (row, parent) in
        rows.iter().flat_map(|row| row.parents.iter().map(move |parent| (row, parent)))
    {
        edges.as_mut().write(&[&row.seq, parent]).await?;
    }
    edges.finish().await?;
    Ok(client.batch_execute("COMMIT").await?)
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--wait", "--mode=immediate"]).ok();
    }
}
