//! Durable appends, from JSON, queryable on return.

use std::{
    fs::{self, File},
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use tokio::runtime::Runtime;
use tokio_postgres::Client;
use whyledger::{Ledger, StreamOptions};

use crate::{
    Result, Setup,
    outside::Outside::{self, Immudb, Ladybug, Tessera},
    postgres::{self, APPEND, INDEXES, Postgres, TABLES},
    report::{UNABLE, Unit, medians, row, rows, time},
    sqlite::Database,
    workload::lines,
};

const PEERS: [&str; 5] = ["SQLite", "PostgreSQL", "Tessera", "immudb", "Ladybug"];
const SINGLES: usize = 10_000;
/// The outside peers take many times as long over each.
const OUTSIDE_SINGLES: usize = 1000;

/// The workload in whyledger and its peers. The outside ones have it in their folders.
pub struct Loaded {
    pub ledger: Ledger,
    pub sqlite: Database,
    pub postgres: Session,
}

/// A connection to a server of its own.
pub struct Session {
    pub client: Client,
    pub runtime: Runtime,
    _server: Postgres,
}

impl Session {
    fn start(setup: &Setup) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let server = Postgres::start(&setup.arguments.folder)?;
        Ok(Self { client: runtime.block_on(server.connect())?, runtime, _server: server })
    }

    fn execute(&self, sql: &str) -> Result {
        Ok(self.runtime.block_on(self.client.batch_execute(sql))?)
    }

    fn empty(&self) -> Result {
        self.execute(&format!(
            "DROP TABLE IF EXISTS records, edges; {TABLES}; {INDEXES}; CHECKPOINT"
        ))
    }

    fn size_bytes(&self) -> Result<u64> {
        let sql = "SELECT pg_total_relation_size('records') + pg_total_relation_size('edges')";
        Ok(self.runtime.block_on(self.client.query_one(sql, &[]))?.get::<_, i64>(0) as u64)
    }
}

/// A file counts for its length, or for its blocks if it has holes.
fn size_bytes(path: &Path) -> Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| size_bytes(&entry?.path())).sum()
    } else {
        Ok(fs::metadata(path).map(|file| file.len().min(512 * file.blocks()))?)
    }
}

/// Loads the workload into a new ledger. Closing is timed too: it waits for the index's merges and
/// signs a checkpoint.
pub fn load(setup: &Setup) -> Result<f64> {
    let (folder, batch_records) = (setup.fresh("ledger")?, setup.arguments.batch);
    let ledger = Ledger::open(&folder)?;
    time(setup.workload.records, || {
        let input = Ok((String::new(), &setup.workload.ndjson[..]));
        ledger.append_stream([input], StreamOptions { batch_records }, drop)?;
        Ok(ledger.close()?)
    })
}

fn outside(
    setup: &Setup,
    peer: Outside,
    (ndjson, file): (&[u8], &Path),
    batch: usize,
) -> Result<f64> {
    // ext4 makes files slowly just after many were deleted, and Tessera makes thousands.
    if matches!(peer, Tessera) && setup.path(peer.name()).exists() {
        fs::rename(setup.path(peer.name()), tempfile::tempdir_in(&setup.folder)?.keep())?;
    }
    setup.fresh(peer.name())?;
    match peer.can_hold(ndjson) {
        true => peer.run(setup, ("append", file, batch), peer.contents(ndjson)),
        false => Ok(UNABLE),
    }
}

pub fn batched(setup: &Setup) -> Result<Loaded> {
    let (workload, batch, mut sqlite) = (&setup.workload, setup.arguments.batch, None);
    let (postgres, parsed) = (Session::start(setup)?, postgres::rows(&workload.ndjson)?);
    let outside = |peer| outside(setup, peer, (&workload.ndjson, &setup.workload_file()), batch);
    let figures = medians(setup.arguments.rounds, |_| {
        let ours = load(setup)?;
        sqlite = None;
        let sqlite = sqlite.insert(Database::create(&setup.fresh("sqlite")?.join("ledger.db"))?);
        let on_sqlite = time(workload.records, || sqlite.append_stream(&workload.ndjson, batch))?;
        postgres.empty()?;
        let copy = |rows| postgres.runtime.block_on(postgres::copy(&postgres.client, rows));
        let on_postgres = time(workload.records, || parsed.chunks(batch).try_for_each(copy))?;
        ["VACUUM (FREEZE, ANALYZE)", "CHECKPOINT"]
            .into_iter()
            .try_for_each(|sql| postgres.execute(sql))?;
        Ok([ours, on_sqlite, on_postgres, outside(Tessera)?, outside(Immudb)?, outside(Ladybug)?])
    })?;
    rows(&format!("Append, {batch} records to a sync"), Unit::Rate, &PEERS, &figures);

    let sqlite = sqlite.ok_or("no round ran")?;
    sqlite.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    let of = |name| size_bytes(&setup.path(name));
    let (input, on_postgres) = (workload.ndjson.len() as u64, postgres.size_bytes()?);
    let [tessera, immudb, ladybug] = [Tessera, Immudb, Ladybug].map(|peer| of(peer.name()));
    let sizes = [of("ledger")?, of("sqlite")?, on_postgres, tessera?, immudb?, ladybug?];
    let sizes =
        sizes.map(|bytes| if bytes == 0 { UNABLE } else { bytes as f64 / workload.records as f64 });
    rows("Disk per record, index included", Unit::Bytes, &PEERS, &sizes);
    row("The same", Unit::Bytes, "The input", [sizes[0], input as f64 / workload.records as f64]);
    Ok(Loaded { ledger: Ledger::open(setup.path("ledger"))?, sqlite, postgres })
}

/// Writes and syncs each record in a file that is there already.
fn bare(path: &Path, records: &[&str]) -> Result<f64> {
    let (file, mut offset) = (File::create(path)?, 0);
    let pages = records.iter().map(|json| json.len() as u64).sum::<u64>().div_ceil(4096);
    (0..pages).try_for_each(|page| file.write_all_at(&[0; 4096], page * 4096))?;
    file.sync_all()?;
    time(records.len(), || {
        records.iter().try_for_each(|json| {
            file.write_all_at(json.as_bytes(), offset)?;
            offset += json.len() as u64;
            Ok(file.sync_data()?)
        })
    })
}

pub fn singles(setup: &Setup) -> Result {
    let records: Vec<_> = lines(&setup.workload.ndjson).take(SINGLES).collect();
    let (few, file) =
        (records[..OUTSIDE_SINGLES.min(records.len())].join("\n"), setup.path("few.ndjson"));
    fs::write(&file, &few)?;
    let (postgres, outside) =
        (Session::start(setup)?, |peer| outside(setup, peer, (few.as_bytes(), &file), 1));
    let each = |append: &mut dyn FnMut(&str) -> Result| {
        time(records.len(), || records.iter().try_for_each(|json| append(json)))
    };
    let [figures @ .., bare] = medians(setup.arguments.rounds, |_| {
        postgres.empty()?;
        let (folder, Session { client, runtime, .. }) = (setup.fresh("singles")?, &postgres);
        let (ledger, mut sqlite) =
            (Ledger::open(&folder)?, Database::create(&folder.join("ledger.db"))?);
        // A short WAL is soon written over, which syncs faster than one that grows.
        sqlite.connection.execute_batch("PRAGMA wal_autocheckpoint = 1000")?;
        let append = runtime.block_on(client.prepare(APPEND))?;
        let (ours, bare) = (
            each(&mut |json| Ok(ledger.append_json(json).map(drop)?))?,
            bare(&folder.join("bare"), &records)?,
        );
        Ok([
            ours,
            each(&mut |json| sqlite.append_one(json))?,
            each(&mut |json| runtime.block_on(postgres::append_one(client, &append, json)))?,
            outside(Tessera)?,
            outside(Immudb)?,
            outside(Ladybug)?,
            bare,
        ])
    })?;
    rows("Append, one record to a sync", Unit::Latency, &PEERS, &figures);
    row("The same", Unit::Latency, "A bare write and sync", [figures[0], bare]);
    Ok(())
}
