//! A node on PostgreSQL, beside `COPY` into plain tables on the same server, and beside local files.

use std::{fs, process::Command, time::Instant};

use futures_util::future::try_join_all;
use tokio_postgres::Client;
use whyledger::{Ledger, Options, Role};

use crate::{
    Result, Setup,
    client::{Server, load},
    postgres::{INDEXES, Postgres, TABLES, copy, rows},
    report::{Unit, medians, row, time},
    workload::lines,
};

const READERS: usize = 16;
const REQUESTS: usize = 40_000;

/// The seconds that a process has run on any processor.
fn processor_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    Ok(ticks.map(str::parse::<f64>).sum::<std::result::Result<f64, _>>()? / 100.0)
}

async fn figure(client: &Client, sql: &str) -> Result<f64> {
    Ok(client.query_one(&format!("SELECT ({sql})::float8"), &[]).await?.get(0))
}

/// The bytes that PostgreSQL has logged, and the seconds that its connections have worked.
async fn spent(client: &Client) -> Result<[f64; 2]> {
    let backends = client.query("SELECT pid FROM pg_stat_activity", &[]).await?;
    let seconds =
        backends.iter().filter_map(|row| processor_seconds(row.get::<_, i32>(0) as u32).ok()).sum();
    Ok([figure(client, "pg_current_wal_lsn() - '0/0'").await?, seconds])
}

pub fn run(setup: &Setup, on_files: &Ledger) -> Result {
    let (arguments, records) = (&setup.arguments, setup.workload.records as f64);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (postgres, key) = (Postgres::start(&arguments.folder)?, setup.path("node.key"));
    let options = Options::new(postgres.url()).key_file(&key);
    let mut command = Command::new(&arguments.binary);
    command
        .args(["--data", &postgres.url(), "--cache"])
        .arg(setup.path("cache"))
        .arg("--key-file")
        .arg(&key);
    let node =
        Server::start(command, &options.clone().cache(setup.path("cache")).open()?, Role::Writer)?;
    let client = runtime.block_on(postgres.connect())?;
    runtime.block_on(client.batch_execute(&format!("{TABLES}; {INDEXES}")))?;

    // The two take turns, a part of the workload at a time.
    let (all, rows) =
        (Vec::from_iter(lines(&setup.workload.ndjson)), rows(&setup.workload.ndjson)?);
    let part = all.len().div_ceil(arguments.rounds.max(1));
    let mut costs = [[0.0; 3]; 2];
    for (lines, rows) in all.chunks(part).zip(rows.chunks(part)) {
        let batches = Vec::from_iter(lines.chunks(arguments.batch).map(|lines| lines.join("\n")));
        for (side, cost) in costs.iter_mut().enumerate() {
            runtime.block_on(async {
                client.batch_execute("CHECKPOINT").await?;
                let (mut connection, before, start) =
                    (node.connect().await?, spent(&client).await?, Instant::now());
                for (batch, rows) in batches.iter().zip(rows.chunks(arguments.batch)) {
                    match side {
                        0 => drop(connection.send("POST", "/v1/records", batch, 201).await?),
                        _ => copy(&client, rows).await?,
                    }
                }
                let (seconds, after) = (start.elapsed().as_secs_f64(), spent(&client).await?);
                for (total, more) in
                    cost.iter_mut().zip([seconds, after[0] - before[0], after[1] - before[1]])
                {
                    *total += more / records;
                }
                Result::Ok(())
            })?;
        }
    }
    let of = |what: usize| costs.map(|cost| cost[what]);
    let size =
        |tables: &str| runtime.block_on(figure(&client, tables)).map(|bytes| bytes / records);
    let sizes = [
        size("pg_total_relation_size('whyledger_commits')")?,
        size("pg_total_relation_size('records') + pg_total_relation_size('edges')")?,
    ];
    row("Node: batched append over HTTP, one client", Unit::Rate, "COPY", of(0));
    row("Node: tables, per record", Unit::Bytes, "COPY", sizes);
    row("Node: WAL, per record", Unit::Bytes, "COPY", of(1));
    row("Node: PostgreSQL's processor time, per record", Unit::Latency, "COPY", of(2));
    row(
        "Node: its own, per record",
        Unit::Latency,
        "PostgreSQL's for COPY",
        [processor_seconds(node.process.id())? / records, costs[1][2]],
    );
    let catching_up =
        time(all.len(), || Ok(options.cache(setup.path("new-cache")).open().map(drop)?))?;
    row("Node: catching up from nothing", Unit::Rate, "Its own append", [catching_up, costs[0][0]]);

    let files = Server::whyledger(setup, "ledger", on_files, Role::Reader)?;
    for readers in [READERS, 1] {
        let figures = medians(arguments.rounds, |round| {
            let decisions =
                setup.workload.sample(REQUESTS * readers.isqrt() / 4, 500 + round as u64);
            let ids = Vec::from_iter(decisions.into_iter().map(|decision| &*decision.id));
            let ask = |server: &Server| {
                runtime.block_on(async {
                    let mut connections =
                        try_join_all((0..readers).map(|_| server.connect())).await?;
                    load(&mut connections, &ids, async |connection, id| {
                        connection.get(&format!("/v1/lineage?id={id}")).await.map(drop)
                    })
                    .await
                })
            };
            Ok([ask(&node)?[0], ask(&files)?[0]])
        })?;
        row(
            &format!("Node: why over HTTP, clients: {readers}"),
            Unit::Rate,
            "The same on local files",
            figures,
        );
    }
    Ok(())
}
