//! OpenLineage from the command line and over HTTP, and the catalog on disk.

use std::{fs, io::Write, path::PathBuf};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::*;

const UPSTREAM: &str = "dataset upstream --namespace ns --name t40";

/// The event of a run that makes the table with this number from the one before.
fn event(number: usize) -> Value {
    let named = |prefix, number| json!({"namespace": "ns", "name": format!("{prefix}{number}")});
    json!({"eventType": "COMPLETE", "eventTime": format!("2026-03-01T12:00:{number:02}Z"), "run": {"runId": format!("r{number}")},
        "job": named("j", number), "inputs": [named("t", number - 1)], "outputs": [named("t", number)]})
}

fn chain_of_tables() -> Shell {
    let shell = Shell::new();
    shell.write(
        "events.jsonl",
        (1..=40).map(|number| format!("{}\n", event(number))).collect::<String>(),
    );
    assert_eq!(shell.json("import events.jsonl")["duplicates"], 0);
    shell
}

#[test]
fn a_run_that_goes_on_reporting_after_its_end_keeps_all_its_edges() {
    let (shell, dataset) =
        (Shell::new(), |name: String| json!([{"namespace": "db", "name": name}]));
    let event = |n: usize| {
        json!({"eventType": "COMPLETE", "eventTime": format!("2026-03-01T12:00:00.{n:03}Z"),
            "run": {"runId": "0195518e-0000-7000-8000-000000000001"}, "job": {"namespace": "n", "name": "j"},
            "inputs": dataset(format!("in{n}")), "outputs": dataset(format!("out{}", n.min(1)))})
    };
    shell.write("events", Value::from_iter((0..100).map(event)).to_string());
    shell.text("import events");
    let upstream = shell.json("dataset upstream --namespace db --name out0");
    assert_eq!(upstream["datasets"].as_array().unwrap().len(), 100);
    assert_eq!(upstream["jobs"][0]["evidence"], "complete");
    let versions = shell.json("dataset versions --namespace db --name out0")["versions"].take();
    assert_eq!((versions.as_array().unwrap().len(), &versions[0]["current"]), (1, &json!(true)));
}

#[test]
fn a_catalog_that_is_missing_damaged_or_another_ledgers_is_built_anew() {
    let (shell, other) = (chain_of_tables(), chain_of_tables());
    let expected = shell.json(UPSTREAM);
    assert_eq!(expected["datasets"].as_array().unwrap().len(), 40);
    let folder = |shell: &Shell| shell.path("whyledger-data/default/index/catalog-1");
    let files = || -> Vec<PathBuf> {
        fs::read_dir(folder(&shell))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
            .collect()
    };
    let random = &mut fastrand::Rng::with_seed(1);
    for round in 0..24 {
        let file = random.choice(files()).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        let used = bytes.iter().rposition(|byte| *byte != 0).unwrap_or_default();
        match (round % 3, random.usize(..=used)) {
            (0, at) => bytes.truncate(at),
            (1, at) => bytes.iter_mut().skip(at).take(64).for_each(|byte| *byte = 0),
            (_, at) => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 4),
        }
        fs::write(&file, bytes).unwrap();
        assert_eq!(shell.json(UPSTREAM), expected, "round {round}, {file:?}");
    }
    fs::remove_dir_all(folder(&shell)).unwrap();
    assert_eq!(shell.json(UPSTREAM), expected);
    fs::remove_dir_all(folder(&shell)).unwrap();
    fs::rename(folder(&other), folder(&shell)).unwrap();
    assert_eq!(shell.json(UPSTREAM), expected);
}

#[test]
fn a_command_and_a_server_each_answer_with_what_the_other_took_in() {
    let shell = chain_of_tables();
    let server = shell.serve("");
    let downstream =
        || server.get(server.admin(), "/v1/dataset/downstream?namespace=ns&name=t40").json(200);
    assert_eq!(downstream()["datasets"], json!([]));

    let mut large = event(41);
    large["run"]["facets"] = json!({"plan": {"text": "x".repeat(30 << 20)}});
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(large.to_string().as_bytes()).unwrap();
    let (body, headers) =
        (gzip.finish().unwrap(), [("x-api-key", server.admin()), ("content-encoding", "gzip")]);
    assert_eq!(
        [0; 2].map(|_| server.send("POST", "/api/v1/lineage", &headers, &body).unwrap().status),
        [201, 200]
    );

    // As the Java client sends it: in chunks, with no length.
    let json = event(42).to_string();
    let headers = "Content-Type: application/json; charset=UTF-8\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n";
    let (mut stream, token) = (server.connect(), server.admin());
    write!(
        stream,
        "POST /api/v1/lineage?tenant=x HTTP/1.1\r\nAuthorization: Bearer {token}\r\n{headers}\r\n"
    )
    .unwrap();
    write!(stream, "9\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n", &json[..9], json.len() - 9, &json[9..])
        .unwrap();
    assert!(rest(stream).starts_with("HTTP/1.1 201"));

    shell.write("more.json", event(43).to_string());
    shell.text("import more.json");
    assert_eq!(downstream()["datasets"].as_array().unwrap().len(), 3);
    assert_eq!(shell.json("dataset downstream --namespace ns --name t40"), downstream());
    assert_eq!(shell.outcome("dataset upstream --namespace ns --name none").0, 1);
}
