//! Content Telemetry from the command line, and over HTTP as its SDKs send it.

use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = "ct_0123456789abcdefgh";
const SHOWN: &str = "00000000-0000-4000-8000-000000000002";

fn events() -> Value {
    let (at, url) = ("2026-03-01T12:00:00Z", "https://news.example/a");
    json!([
        {"type": "content_presented", "id": SHOWN, "timestamp": at, "content_url": url, "output_id": "r",
            "data": {"presentation_kind": "source_reference", "presentation_type": "link"}},
        {"type": "content_engaged", "timestamp": at, "content_url": url, "presentation_id": SHOWN,
            "ctx_token": TOKEN, "data": {"engagement_type": "link_click", "ip_hash": "x"}},
    ])
}

#[test]
fn check_is_strict_where_import_forgives_and_needs_no_ledger() {
    let shell = Shell::new();
    let session = json!({"schema_version": "1.0", "session_id": SHOWN, "started_at": "2026-03-01T12:00:00Z", "events": events()});
    shell.write("session.json", format!("\u{feff}\r\n{session:#}"));
    let (status, report) = shell.outcome("check session.json");
    let fault = &report["faults"][0];
    assert_eq!((status, &fault["file"], &fault["line"]), (1, &json!("session.json"), &json!(2)));
    assert!(fault["pointer"].as_str().unwrap().starts_with("/events/1/data"));
    assert!(!shell.path("whyledger-data").exists());

    assert!(shell.text("import session.json").contains("left out for privacy: ip_hash"));
    assert!(shell.text("telemetry usage").contains("1  news.example (not registered)"));
    shell.write("stored.json", shell.text(&format!("telemetry session {SHOWN}")));
    assert_eq!(shell.text("check stored.json").trim(), "Checked 1 file: 0 faults.");
    assert_eq!(shell.outcome(&format!("telemetry resolve {TOKEN}")).0, 1);
}

#[test]
fn an_sdk_reports_a_session_and_a_stranger_resolves_its_click() {
    let shell = Shell::new();
    let key = shell.token("--org acme --role writer --producer agent:bot");
    let server = shell.serve("");
    let post = |path: &str, body: Value| {
        server
            .send(
                "POST",
                &format!("/telemetry/{path}"),
                &[("x-api-key", &key)],
                body.to_string().as_bytes(),
            )
            .unwrap()
    };
    let session =
        post("sessions/start", json!({"agent_id": "bot"})).json(201)["session_id"].clone();
    let batch = json!({"document_type": "event_batch", "schema_version": "1.0", "session_id": session, "events": events()});
    assert_eq!(post("events", batch.clone()).json(201)["events_created"], 2);
    assert_eq!(post("events", batch).json(200)["events_created"], 0);
    assert_eq!(post("events", json!({"events": []})).status, 422);
    assert_eq!(post("sessions/end", json!({"session_id": session})).json(200)["status"], "ok");

    let resolve = |org: &str| {
        server.send("GET", &format!("/telemetry/ctx/{TOKEN}?org={org}"), &[], &[]).unwrap()
    };
    let unresolved = resolve("acme").json(404);
    shell.text("--org acme telemetry resolution bot on");
    assert_eq!(resolve("acme").json(200)["presentation"]["content_url"], "https://news.example/a");
    assert_eq!(server.get(&key, &format!("/telemetry/ctx/{TOKEN}")).status, 200);
    for org in ["nobody", "..%2Facme"] {
        assert_eq!(resolve(org).json(404), unresolved);
    }
}
