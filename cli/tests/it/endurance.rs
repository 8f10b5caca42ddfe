//! A server under mixed load keeps its memory and its file handles flat. It runs for a few seconds,
//! or for `WHYLEDGER_SOAK_MINUTES`.

#![cfg(target_os = "linux")]

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::support::*;

const SAMPLES: u32 = 30;

/// A process's memory in KiB, less its mapped files, then its file handles, and its maps.
fn held(pid: u32) -> [usize; 3] {
    let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    let heap =
        read("status").split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse();
    [
        heap.unwrap(),
        fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        read("maps").lines().count(),
    ]
}

/// A decision's worth of writes and questions, and now and then something rarer.
fn work(shell: &Shell, server: &Server, number: usize) {
    let (token, prefix) = (server.admin(), format!("d{number}-"));
    let get = |path: &str| assert_eq!(server.get(token, path).status, 200, "{path}");
    let about = format!(r#""subjects":["person:{number}"],"value":"#);
    server.post(token, "/v1/records", chain(&prefix, 20).replace(r#""value":"#, &about)).json(201);
    let old = fastrand::Rng::with_seed(number as u64).usize(..=number);
    for path in [
        "/v1/lineage?id=d{}-19",
        "/v1/impact?id=d{}-0",
        "/v1/records?subject=person:{}",
        "/record?id=d{}-9",
    ] {
        get(&path.replace("{}", &old.to_string()));
    }
    let named = |name| json!({"namespace": "n", "name": name});
    let event = json!({"eventTime": "2026-03-01T12:00:00Z", "run": {"runId": prefix}, "job": named("j"), "outputs": [named("t")]});
    match number % 500 {
        13 => drop(shell.json("backup safe")),
        7 | 257 => {
            let erasure = json!({"subject": format!("person:{old}"), "by": "reviewer:r", "reason": "Asked", "yes": true});
            server.post(token, "/v1/erase", erasure).json(200);
        }
        turn => match turn % 10 {
            0 => get(&format!("/v1/export?why={prefix}19")),
            1 => get(&format!("/v1/proof?id={prefix}3")),
            2 => drop(server.post(token, "/v1/records", record("orphan", &["nowhere"])).json(422)),
            3 => drop(server.begin(token, "GET /v1/feed", "")),
            4 => assert!(server.post(token, "/api/v1/lineage", event).status < 300),
            5 => shell.append(record(&prefix, &[])),
            _ => {}
        },
    }
}

#[test]
fn memory_and_file_handles_stay_flat() {
    let minutes =
        std::env::var("WHYLEDGER_SOAK_MINUTES").map_or(0.05, |minutes| minutes.parse().unwrap());
    let (shell, span) = (Shell::new(), Duration::from_secs_f64(60.0 * minutes));
    let (server, start, mut done) = (shell.serve("--log error"), Instant::now(), 0);
    let samples = Vec::from_iter((1..=SAMPLES).map(|sample| {
        while start.elapsed() < span * sample / SAMPLES {
            work(&shell, &server, done);
            done += 1;
            thread::sleep(Duration::from_millis(20));
        }
        held(server.process.id())
    }));
    println!(
        "{done} rounds, {} records; [KiB, handles, maps]: {samples:?}",
        shell.json("verify")["records"]
    );
    let median = |third: usize, what: usize| {
        let mut figures =
            Vec::from_iter(samples[10 * third..][..10].iter().map(|sample| sample[what]));
        *figures.select_nth_unstable(5).1
    };
    for (what, slack) in [16 << 10, 16, 64].into_iter().enumerate() {
        assert!(median(2, what) <= median(1, what) + slack);
    }
}
