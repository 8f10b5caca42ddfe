//! OpenLineage: ingest and lineage over HTTP beside Marquez, and questions after few runs and many.

use std::{
    fs,
    hint::black_box,
    net::TcpStream,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use fastrand::Rng;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use whyledger::{
    Format, Ledger, Role,
    openlineage::{ColumnOptions, Flow::Upstream, Name},
    time::{DAY, SECOND},
};

use crate::{
    Result, Setup,
    client::{Connection, Server, load},
    postgres::{Postgres, free_port},
    report::{Unit, expect_same, medians, row, time},
};

/// Each has a client of its own.
const PIPELINES: usize = 8;
const HOPS: usize = 20;
const DAYS_PER_ROUND: usize = 3;
/// Rounds off the clock, in which Java compiles its code.
const WARM_UP: usize = 2;
const QUERIES: usize = 200;
const COLUMNS: usize = 8;
const PRODUCER: &str = "https://example.com/scheduler";

fn facet(mut members: Value) -> Value {
    (members["_producer"], members["_schemaURL"]) = (PRODUCER.into(), PRODUCER.into());
    members
}

/// The START and COMPLETE of a run that joins the table before its own to a table of its own.
pub fn run_events(random: &mut Rng, pipeline: usize, hop: usize, day: usize) -> [String; 2] {
    let [read, joined, written] = [("t", hop - 1), ("dim", hop), ("t", hop)]
        .map(|(kind, hop)| format!("p{pipeline}.{kind}{hop}"));
    let columns = || (0..COLUMNS).map(|column| format!("column_{column}"));
    let schema = facet(
        json!({"fields": columns().map(|name| json!({"name": name, "type": "VARCHAR"})).collect::<Value>()}),
    );
    let dataset =
        |name: &str| json!({"namespace": "warehouse", "name": name, "facets": {"schema": schema}});
    let fed = |name: String| {
        (
            name.clone(),
            json!({"inputFields": [{"namespace": "warehouse", "name": read, "field": name}]}),
        )
    };
    let mut output = dataset(&written);
    output["facets"]["columnLineage"] =
        facet(json!({"fields": columns().map(fed).collect::<Value>()}));
    let sql = format!(
        "INSERT INTO {written} SELECT a.* FROM {read} a JOIN {joined} b USING (column_0) WHERE day = {day}"
    );
    let id = format!("{:08x}-0000-4000-8000-{:012x}", random.u32(..), random.u64(..1 << 48));
    [("START", 0), ("COMPLETE", 30)].map(|(kind, second)| {
        let at = day as i64 * DAY / 100 + (1_700_000_000 + 40 * hop as i64 + second) * SECOND;
        let job = json!({"namespace": "scheduler", "name": format!("p{pipeline}.job{hop}"), "facets": {"sql": facet(json!({"query": sql}))}});
        let event = json!({"eventType": kind, "eventTime": whyledger::time::format(at), "run": {"runId": id}, "job": job,
            "inputs": [dataset(&read), dataset(&joined)], "outputs": [output], "producer": PRODUCER,
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"});
        event.to_string()
    })
}

fn start_marquez(setup: &Setup, postgres: &Postgres) -> Result<Server> {
    let (port, file) = (free_port()?, setup.path("marquez.yml"));
    let connector = |port| json!([{"type": "http", "bindHost": "127.0.0.1", "port": port}]);
    let configuration = json!({
        "server": {"applicationConnectors": connector(port), "adminConnectors": connector(0), "requestLog": {"appenders": []}},
        "db": {"driverClass": "org.postgresql.Driver", "url": format!("jdbc:postgresql://127.0.0.1:{}/postgres", postgres.port),
            "user": "bench", "password": "", "maxSize": 32},
        "migrateOnStartup": true, "graphql": {"enabled": false}, "search": {"enabled": false}, "logging": {"level": "ERROR"},
    });
    fs::write(&file, configuration.to_string())?;
    let mut java = Command::new("java");
    java.args(["-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-jar"])
        .arg(&setup.arguments.marquez)
        .arg("server")
        .arg(file);
    let process = java.stdout(Stdio::null()).spawn()?;
    let mut server = Server { process, address: format!("127.0.0.1:{port}"), token: String::new() };
    while TcpStream::connect(&server.address).is_err() {
        server.process.try_wait()?.map_or(Ok(()), |status| Err(format!("Marquez: {status}")))?;
        sleep(Duration::from_millis(200));
    }
    Ok(server)
}

pub fn run(setup: &Setup) -> Result {
    let random = &mut Rng::with_seed(setup.arguments.recipe.seed);
    beside_marquez(setup, random)?;
    after_many_runs(setup, random)
}

fn beside_marquez(setup: &Setup, random: &mut Rng) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let postgres = Postgres::start(&setup.arguments.folder)?;
    let database = runtime.block_on(postgres.connect())?;
    // Generic plans suit the other parts' two queries, and not Marquez's.
    runtime.block_on(database.batch_execute("ALTER ROLE bench SET plan_cache_mode = auto"))?;
    let ledger = Ledger::open(setup.path("lineage"))?;
    let servers = [
        Server::whyledger(setup, "lineage", &ledger, Role::Writer)?,
        start_marquez(setup, &postgres)?,
    ];
    let connect = |side: usize, count| {
        runtime.block_on(try_join_all((0..count).map(|_| servers[side].connect())))
    };

    let mut ingest = |round: usize| {
        let mut events = Vec::new();
        for pipeline in 0..PIPELINES {
            for day in round * DAYS_PER_ROUND..(round + 1) * DAYS_PER_ROUND {
                events.extend((1..=HOPS).flat_map(|hop| run_events(random, pipeline, hop, day)));
            }
        }
        let events: Vec<_> = events.iter().map(String::as_str).collect();
        let post = async |connection: &mut Connection<'_>, json: &str| {
            connection.send("POST", "/api/v1/lineage", json, 201).await.map(drop)
        };
        let [ours, theirs] = [0, 1]
            .map(|side| runtime.block_on(load(&mut connect(side, PIPELINES)?, &events, post)));
        runtime.block_on(database.batch_execute("ANALYZE"))?;
        Ok([ours?[0], theirs?[0]])
    };
    medians(WARM_UP, &mut ingest)?;
    let figures = medians(setup.arguments.rounds, |round| ingest(WARM_UP + round))?;
    row(
        &format!("OpenLineage events over HTTP, {PIPELINES} clients"),
        Unit::Rate,
        "Marquez",
        figures,
    );

    let paths = |pipeline| {
        [
            format!("/v1/dataset/upstream?namespace=warehouse&name=p{pipeline}.t{HOPS}"),
            format!("/api/v1/lineage?nodeId=dataset:warehouse:p{pipeline}.t{HOPS}&depth={HOPS}"),
        ]
    };
    let [ours, theirs] = [0, 1].map(|side| -> Result<Value> {
        Ok(serde_json::from_slice(
            &runtime.block_on(connect(side, 1)?[0].get(&paths(0)[side]))?.concat(),
        )?)
    });
    let names = |list: &Value, name: &str| {
        list.as_array()
            .into_iter()
            .flatten()
            .map(|each| each.pointer(name).unwrap_or_default().to_string())
            .collect::<Vec<_>>()
    };
    let (ours, target) = (ours?, vec![format!("\"p0.t{HOPS}\"")]);
    let ours = [names(&ours["datasets"], "/name"), names(&ours["jobs"], "/name"), target].concat();
    expect_same("Upstream", ours, names(&theirs?["graph"], "/data/name"))?;
    let ask = |_| {
        let [ours, theirs] = [0, 1].map(|side| {
            let paths: Vec<_> =
                (0..QUERIES).map(|query| paths(query % PIPELINES)[side].clone()).collect();
            let get = async |connection: &mut Connection<'_>, path: &str| {
                connection.get(path).await.map(drop)
            };
            runtime.block_on(load(
                &mut connect(side, 1)?,
                &Vec::from_iter(paths.iter().map(String::as_str)),
                get,
            ))
        });
        Ok([ours?[0], theirs?[0]])
    };
    medians(WARM_UP, ask)?;
    row(
        &format!("{HOPS} hops upstream over HTTP"),
        Unit::Latency,
        "Marquez",
        medians(setup.arguments.rounds, ask)?,
    );
    Ok(())
}

fn after_many_runs(setup: &Setup, random: &mut Rng) -> Result {
    let [many, few] = [100_000, 10].map(|runs| -> Result<_> {
        let ledger = Ledger::open(setup.path(&format!("runs-{runs}")))?;
        let events: Vec<_> = (0..runs).flat_map(|day| run_events(random, 0, 1, day)).collect();
        let files: Vec<_> = events.chunks(20_000).map(|events| events.join("\n")).collect();
        let import =
            |file: &String| Ok(ledger.import(file.as_bytes(), Format::OpenLineage).map(drop)?);
        let each = time(events.len(), || files.iter().try_for_each(import))?;
        // As a server does, so that both are asked from disk.
        ledger.keep_up()?;
        Ok((ledger, each, files[0].clone()))
    });
    let ((many, each, file), (few, ..)) = (many?, few?);
    let first = Ledger::open(setup.path("runs-10000"))?;
    let each_of_first =
        time(20_000, || Ok(first.import(file.as_bytes(), Format::OpenLineage).map(drop)?))?;
    row(
        "Import 200,000 OpenLineage events",
        Unit::Rate,
        "The same, of 20,000",
        [each, each_of_first],
    );

    let (table, job) = (Name::new("warehouse", "p0.t1"), Name::new("scheduler", "p0.job1"));
    type Question<'a> = &'a dyn Fn(&Ledger) -> whyledger::Result<usize>;
    let questions: [(&str, Question<'_>); 5] = [
        ("Upstream datasets", &|ledger| {
            Ok(ledger.dataset_lineage(&table, Upstream, None)?.datasets.len())
        }),
        ("Upstream columns", &|ledger| {
            Ok(ledger.column_lineage(&table, Upstream, &ColumnOptions::default())?.columns.len())
        }),
        ("The last 10 versions", &|ledger| {
            Ok(ledger.dataset_versions(&table, 10, None)?.versions.len())
        }),
        ("The last 10 runs", &|ledger| Ok(ledger.job_runs(&job, 10, None)?.runs.len())),
        ("Search by name", &|ledger| Ok(ledger.search_names("t1", 10)?.datasets.len())),
    ];
    for (task, ask) in questions {
        expect_same(task, vec![ask(&many)?.to_string()], vec![ask(&few)?.to_string()])?;
        let repeat = |ledger| {
            time(1000, || {
                (0..1000).try_for_each(|_| Ok(ask(ledger).map(|count| _ = black_box(count))?))
            })
        };
        let figures = medians(setup.arguments.rounds, |_| Ok([repeat(&many)?, repeat(&few)?]))?;
        row(&format!("{task}, after 100,000 runs"), Unit::Latency, "The same, after 10", figures);
    }
    Ok(())
}
