//! `whyledger serve` beside PostgreSQL, on loopback. One client thread drives the same number of
//! connections to each, and each connection has one request in flight.

use std::{fs, process::Stdio};

use futures_util::future::try_join_all;
use serde_json::Value;
use tokio_postgres::{Client, Row, Statement};
use whyledger::{Direction, Ledger, Role};

use crate::{
    Result, Setup,
    client::{Connection, Server, load},
    postgres::{APPEND, Postgres, append_one, walk},
    report::{self, Unit, expect_same, medians, row},
    workload::{Generator, Recipe, Workload, lines},
};

const READERS: usize = 16;
const WRITERS: usize = 64;
const REQUESTS: usize = 40_000;

struct Session {
    client: Client,
    why: Statement,
    append: Statement,
}

impl Session {
    async fn open(postgres: &Postgres) -> Result<Self> {
        let client = postgres.connect().await?;
        Ok(Self {
            why: client.prepare(&walk(Direction::Up, "json")).await?,
            append: client.prepare(APPEND).await?,
            client,
        })
    }

    async fn why(&self, id: &str) -> Result<Vec<Row>> {
        Ok(self.client.query(&self.why, &[&id]).await?)
    }
}

fn why(id: &str) -> String {
    format!("/v1/lineage?id={id}")
}

fn rows(task: &str, [ours, our_p99, theirs, their_p99]: [f64; 4]) {
    row(task, Unit::Rate, "PostgreSQL", [ours, theirs]);
    row("The same, p99", Unit::Latency, "PostgreSQL", [our_p99, their_p99]);
}

pub fn run(setup: &Setup, ledger: &Ledger) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (server, postgres) = (
        Server::whyledger(setup, "ledger", ledger, Role::Writer)?,
        Postgres::start(&setup.arguments.folder)?,
    );
    runtime.block_on(postgres.load(&setup.workload.ndjson))?;
    let mut sessions =
        runtime.block_on(try_join_all((0..WRITERS).map(|_| Session::open(&postgres))))?;
    let connect = |count| runtime.block_on(try_join_all((0..count).map(|_| server.connect())));

    let mut connection = connect(1)?.remove(0);
    for decision in setup.workload.sample(200, 0) {
        let ours: Value = serde_json::from_slice(
            &runtime.block_on(connection.get(&why(&decision.id)))?.concat(),
        )?;
        let ours = ours["records"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|record| record["id"].to_string())
            .collect();
        let id = |row: &Row| Ok(serde_json::from_str::<Value>(row.get(0))?["id"].to_string());
        expect_same(
            "Why over HTTP",
            ours,
            runtime
                .block_on(sessions[0].why(&decision.id))?
                .iter()
                .map(id)
                .collect::<Result<_>>()?,
        )?;
    }
    let figures = medians(setup.arguments.rounds, |round| {
        let ids: Vec<_> = setup
            .workload
            .sample(REQUESTS, 200 + round as u64)
            .into_iter()
            .map(|decision| &*decision.id)
            .collect();
        let [a, b] =
            runtime.block_on(load(&mut connect(READERS)?, &ids, async |connection, id| {
                connection.get(&why(id)).await.map(drop)
            }))?;
        let [c, d] =
            runtime.block_on(load(&mut sessions[..READERS], &ids, async |session, id| {
                session.why(id).await.map(drop)
            }))?;
        Ok([a, b, c, d])
    })?;
    rows(&format!("Why with bodies over HTTP, {READERS} clients"), figures);

    let figures = medians(setup.arguments.rounds, |round| {
        let mut generator =
            Generator::new(!setup.arguments.recipe.seed - round as u64, setup.workload.records);
        for pair in setup
            .workload
            .sample(2 * REQUESTS, 300 + round as u64)
            .chunks(2)
            .filter(|pair| pair[0].id != pair[1].id)
        {
            generator.record(
                "signal",
                "agent:monitor",
                &[&pair[0].id, &pair[1].id],
                &format!(r#""subjects":["{}"],"#, pair[0].subject),
            );
        }
        let records: Vec<_> = lines(&generator.ndjson).collect();
        let post = async |connection: &mut Connection<'_>, json: &str| {
            connection.send("POST", "/v1/records", json, 201).await.map(drop)
        };
        let [a, b] = runtime.block_on(load(&mut connect(WRITERS)?, &records, post))?;
        let [c, d] = runtime.block_on(load(&mut sessions, &records, async |session, json| {
            append_one(&session.client, &session.append, json).await
        }))?;
        Ok([a, b, c, d])
    })?;
    rows(&format!("Single-record appends over HTTP, {WRITERS} clients"), figures);
    drop((sessions, postgres));

    for readers in [READERS, 1] {
        let figures = medians(setup.arguments.rounds, |round| {
            let seed = setup.arguments.recipe.seed + (1000 * readers + round) as u64;
            let (sample, file) =
                (setup.workload.sample(REQUESTS / 4, seed), setup.path("more.ndjson"));
            let ids = Vec::from_iter(sample.into_iter().map(|decision| &*decision.id));
            fs::write(&file, Workload::generate(Recipe { seed, ..setup.arguments.recipe }).ndjson)?;
            let mut connections = connect(readers)?;
            let mut p99 = || {
                let ask = async |connection: &mut Connection<'_>, id: &str| {
                    connection.get(&why(id)).await.map(drop)
                };
                runtime.block_on(load(&mut connections, &ids, ask)).map(|figures| figures[1])
            };
            let idle = p99()?;
            let mut during_import = |folder| {
                let mut import =
                    setup.command(folder).arg("append").arg(&file).stdout(Stdio::null()).spawn()?;
                let (busy, has_ended) = (p99()?, import.try_wait()?.is_some());
                import.wait()?;
                if has_ended {
                    Err("the import ended before the readers".into())
                } else {
                    Result::Ok(busy)
                }
            };
            setup.fresh("other")?;
            Ok([during_import("ledger")?, idle, during_import("other")?])
        })?;
        let task = format!("Why over HTTP during an import, p99, clients: {readers}");
        report::rows(&task, Unit::Latency, &["No import", "An import elsewhere"], &figures);
    }
    Ok(())
}
