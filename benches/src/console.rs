//! The console's pages over HTTP, on the loaded ledger and a little of all that it lacks.

use fastrand::Rng;
use serde_json::{Value, json};
use whyledger::{Format, ImportOptions, Ledger, Role, openlineage::Name};

use crate::{
    Result, Setup, cgp,
    client::Server,
    openlineage::run_events,
    report::{Unit, medians, row, time},
};

const CHAIN: usize = 100_000;
const OUTCOMES: usize = 10_000;
const LIMIT_SECONDS: f64 = 0.05;

fn record(id: &str, kind: &str, by: &str, parents: &[&str], details: Value) -> String {
    let provenance = json!({"producedBy": by, "producedAt": whyledger::Time::now(), "rationale": "For the console", "derivedFrom": parents, "details": details});
    format!(
        "{}\n",
        json!({"id": id, "kind": kind, "value": 1, "confidence": 0.5, "provenance": provenance})
    )
}

fn fill(setup: &Setup, ledger: &Ledger) -> Result {
    let (decisions, random) =
        (setup.workload.sample(OUTCOMES, 400), &mut Rng::with_seed(setup.arguments.recipe.seed));
    let steps: Vec<_> = (0..CHAIN).map(|number| format!("step-{number}")).collect();
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    let trace = json!({"sessionId": "s", "ruleTrace": [{"rule": "r", "result": "pass"}]});
    let mut ndjson = String::new();
    for (number, id) in steps.iter().enumerate() {
        ndjson += &record(
            id,
            "signal",
            "tool:chain",
            &steps[number.saturating_sub(1)..number],
            json!({}),
        );
    }
    ndjson += &record("wide", "report", "tool:chain", &steps, json!({}));
    for (number, decision) in decisions.iter().enumerate() {
        let (kind, by, details) = match number % 100 {
            0 => ("memory", "agent:learner", json!({"skillId": "s"})),
            1 => ("access", "reviewer:lead", trace.clone()),
            2 => ("investigation", "reviewer:lead", json!({})),
            _ => ("outcome", "tool:review", json!({"correct": random.bool()})),
        };
        ndjson += &record(&format!("later-{number}"), kind, by, &[&decision.id], details);
    }
    ledger.append_json(ndjson)?;
    let runs =
        (0..8 * 20 * 10).flat_map(|run| run_events(random, run % 8, 1 + run / 8 % 20, run / 160));
    ledger.import(runs.collect::<String>().as_bytes(), Format::OpenLineage)?;
    let frames = cgp::signed_result(1000, setup.arguments.recipe.seed)?.1;
    ledger.import(
        &frames[..],
        ImportOptions { provider: Some("docs".into()), ..Format::Cgp.into() },
    )?;
    Ok(())
}

pub fn run(setup: &Setup, ledger: &Ledger) -> Result {
    fill(setup, ledger)?;
    let [a, b] = setup.workload.sample(2, 401)[..] else { return Err("too few decisions".into()) };
    let run = ledger.job_runs(&Name::new("scheduler", "p0.job9"), 1, None)?.runs.remove(0).run_id;
    let paths = |paths: &[&str]| Vec::from_iter(paths.iter().copied().map(String::from));
    let groups = [
        ("Home", paths(&["/"])),
        (
            "Search and lists",
            [
                paths(&[
                    "/search",
                    "/decisions",
                    "/reports",
                    "/memory",
                    "/access",
                    "/investigations",
                    "/audit",
                    "/frames",
                ]),
                vec![format!("/search?subject={}", a.subject)],
            ]
            .concat(),
        ),
        (
            "A record",
            [
                paths(&["/record?id=later-0", "/record?id=later-1", "/record?id=later-2"]),
                vec![format!("/record?id={}", a.id)],
            ]
            .concat(),
        ),
        (
            "A chain of 100,000",
            paths(&["/record?id=step-99999", "/record?id=step-50000", "/outline?id=step-99999"]),
        ),
        ("A record with 100,000 parents", paths(&["/record?id=wide"])),
        ("Gaps", paths(&["/gaps", "/gaps?status=open"])),
        ("Producers", paths(&["/producers"])),
        ("Compare", vec![format!("/compare?a={}&b={}", a.id, b.id)]),
        (
            "Datasets, jobs and runs",
            [
                paths(&[
                    "/datasets",
                    "/dataset?namespace=warehouse&name=p0.t9",
                    "/job?namespace=scheduler&name=p0.job9",
                ]),
                vec![format!("/run?id={run}")],
            ]
            .concat(),
        ),
    ];
    let server = Server::whyledger(setup, "ledger", ledger, Role::Auditor)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut connection = runtime.block_on(server.connect())?;
    for (name, paths) in groups {
        let mut slowest: f64 = 0.0;
        for path in paths {
            let mut get = || time(1, || runtime.block_on(connection.get(&path)).map(drop));
            slowest = slowest.max(medians(2 * setup.arguments.rounds + 1, |_| Ok([get()?]))?[0]);
        }
        row(&format!("Console: {name}"), Unit::Latency, "The limit", [slowest, LIMIT_SECONDS]);
    }
    Ok(())
}
