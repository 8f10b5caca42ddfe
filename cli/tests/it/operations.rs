//! Limits, TLS, logs and shutdown.

use std::{
    fs,
    io::{BufRead, Write},
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
};

use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{http::gzip, support::*};

#[test]
fn each_limit_of_size_has_a_reply_that_names_it() {
    let shell = Shell::new();
    let server = shell.serve("");
    let token = server.admin();
    let detail = |reply: Reply, status| reply.json(status)["detail"].as_str().unwrap().to_owned();
    let encoded = |encoding, body: &[u8]| {
        server
            .send(
                "POST",
                "/v1/records",
                &[("x-api-key", token), ("content-encoding", encoding)],
                body,
            )
            .unwrap()
    };

    let announced = rest(server.begin(token, "POST /v1/records", "Content-Length: 67108865\r\n"));
    assert!(announced.contains(" 413 ") && announced.contains("64 MiB"), "{announced}");
    assert!(detail(encoded("gzip", &gzip(&vec![b' '; (64 << 20) + 1])), 413).contains("64 MiB"));
    assert!(detail(encoded("identity", &vec![b' '; 80 << 20]), 413).contains("64 MiB"));
    assert!(detail(encoded("gzip", b"not gzip"), 400).contains("cannot be read"));
    assert!(detail(encoded("br", b"{}"), 415).contains("gzip"));
    assert!(
        detail(
            server.post(token, "/v1/records", format!("{}\n", record("a", &[])).repeat(100_001)),
            413
        )
        .contains("100000 records")
    );
    let deep = record("a", &[]).to_string().replace("\"value of a\"", &"[".repeat(100_000));
    assert!(detail(server.post(token, "/v1/records", deep), 422).contains("100 deep"));
    assert_eq!(shell.json("find")["count"], 0);
}

#[test]
fn a_slow_sender_and_one_connection_too_many_are_told_so() {
    let shell = Shell::new();
    let (token, server) =
        (shell.token("--role admin"), shell.serve("--timeout 2 --max-connections 2"));
    let (silent, mut slow) =
        (server.connect(), server.begin(&token, "POST /v1/records", "Content-Length: 100\r\n"));
    slow.get_mut().write_all(b"{").unwrap();
    let third = rest(server.begin(&token, "GET /healthz", ""));
    assert!(
        third.contains(" 429 ")
            && third.contains("at most 2 connections")
            && third.contains("retry-after"),
        "{third}"
    );
    let timed_out = rest(slow);
    assert!(timed_out.contains(" 408 ") && timed_out.contains("2 seconds"), "{timed_out}");
    assert_eq!(rest(silent), "");
    wait_until(|| server.get(&token, "/v1/key").status == 200);
}

#[test]
fn readers_that_stall_hold_up_nobody_else() {
    let shell = Shell::new();
    shell.append(chain("c", 50_000));
    let (greedy, other) = (shell.token("--role auditor"), shell.token("--role admin"));
    let server = shell.serve("--timeout 600");
    let stall = |_| {
        let mut stream = server.begin(&greedy, "GET /v1/lineage?id=c49999&limit=50000", "");
        assert!((&mut stream).lines().next().unwrap().unwrap().contains(" 200 "));
        stream
    };
    let stalled: Vec<_> = (0..32).map(stall).collect();
    assert!(
        server.get(&greedy, "/v1/export").json(429)["detail"]
            .as_str()
            .unwrap()
            .contains("32 long replies")
    );
    assert_eq!(server.get(&greedy, "/v1/record?id=c0").status, 200);
    server.post(&other, "/v1/records", record("new", &["c49999"])).json(201);
    assert_eq!(server.get(&other, "/v1/lineage?id=new&limit=60000").json(200)["count"], 50_001);
    drop(stalled);
    wait_until(|| server.get(&greedy, "/v1/export?why=c2000").status == 200);
}

#[test]
fn tls_works_and_is_needed_beyond_loopback() {
    let shell = Shell::new();
    let (code, refusal) = shell.outcome("serve --listen 0.0.0.0:0");
    assert!(
        code == 2
            && refusal["error"].as_str().unwrap().contains("--allow-plaintext")
            && !shell.path("whyledger-data").exists()
    );

    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    shell.write("cert", issued.cert.pem());
    shell.write("key", issued.signing_key.serialize_pem());
    assert_eq!(shell.outcome("serve --tls-cert key --tls-key cert").0, 2);
    let mut server = shell.serve("--tls-cert cert --tls-key key");
    assert!(
        server.url.starts_with("https://") && server.send("GET", "/healthz", &[], &[]).is_err()
    );
    let roots = RootCerts::new_with_certs(&[Certificate::from_der(issued.cert.der()).to_owned()]);
    server.agent = ureq::Agent::config_builder()
        .proxy(None)
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        .build()
        .new_agent();
    server.post(server.admin(), "/v1/records", record("a", &[])).json(201);
}

#[test]
fn new_records_are_signed_unasked_and_sigterm_loses_nothing() {
    let shell = Shell::new();
    let mut server = shell.serve("");
    let (token, acknowledged) = (server.admin().to_owned(), AtomicUsize::new(0));
    let signed = || {
        fs::read_to_string(shell.path("whyledger-data/default/log/checkpoint"))
            .unwrap()
            .lines()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    server.post(&token, "/v1/records", record("SECRET", &[])).json(201);
    server.get(&token, "/v1/records?subject=SECRET").json(200);
    wait_until(|| signed() == 3);

    let feed = server.begin(&token, "GET /v1/feed", "");
    thread::scope(|scope| {
        for client in 0..8 {
            let (server, token, acknowledged) = (&server, &token, &acknowledged);
            let send = move |index| {
                server.send(
                    "POST",
                    "/v1/records",
                    &[("x-api-key", token)],
                    record(&format!("{client}-{index}"), &[]).to_string().as_bytes(),
                )
            };
            scope.spawn(move || {
                for reply in (0..20_000).map_while(|index| send(index).ok()) {
                    acknowledged.fetch_add(usize::from(reply.status == 201), SeqCst);
                }
            });
        }
        wait_until(|| acknowledged.load(SeqCst) > 200);
        server.terminate();
    });
    assert!(server.process.wait().unwrap().success() && rest(feed).contains(" 200 "));
    assert_eq!(signed(), 3 + acknowledged.into_inner() as u64);

    let log = fs::read_to_string(shell.path("server.log")).unwrap();
    assert!(
        log.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["route"].is_string())
    );
    assert!(log.lines().count() > 200 && !log.contains("SECRET") && !log.contains(&token[11..]));
}
