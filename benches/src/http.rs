//! `whyledger serve` beside PostgreSQL, on loopback. One client thread drives the same number of
//! connections to each, and each connection has one request in flight.

use futures_util::future::try_join_all;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio_postgres::{Client, Row, Statement};
use whyledger::{Ledger, Role};

use crate::{
    Result, Setup,
    client::{Connection, Server, load},
    postgres::{APPEND, Postgres, WHY},
    report::{Unit, expect_same, medians, row},
    workload::{Generator, Parsed, lines},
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
        Ok(Self { why: client.prepare(WHY).await?, append: client.prepare(APPEND).await?, client })
    }

    async fn why(&self, id: &str) -> Result<Vec<Row>> {
        Ok(self.client.query(&self.why, &[&id]).await?)
    }

    async fn append(&self, json: &str) -> Result {
        let Parsed { id, kind, provenance: from } = serde_json::from_str(json)?;
        let hash = &Sha256::digest(json)[..];
        let edges = self
            .client
            .execute(
                &self.append,
                &[
                    &id,
                    &kind,
                    &from.produced_by,
                    &from.produced_at,
                    &hash,
                    &json,
                    &from.derived_from,
                ],
            )
            .await?;
        if edges == from.derived_from.len() as u64 {
            Ok(())
        } else {
            Err("a parent is missing".into())
        }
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
            Generator::new(!setup.arguments.seed - round as u64, setup.workload.records);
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
            session.append(json).await
        }))?;
        Ok([a, b, c, d])
    })?;
    rows(&format!("Single-record appends over HTTP, {WRITERS} clients"), figures);
    Ok(())
}
