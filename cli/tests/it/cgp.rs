//! The Context Graph Protocol by command and over HTTP. The engine's tests have the rules.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::Stdio,
};

use serde_json::{Value, json};

use crate::support::*;

const QUERY: &str = r#"{"type":"query","query":{"goal":"value","max_frames":9,"max_tokens":999}}"#;

#[test]
fn a_provider_answers_line_by_line_as_its_ledger_changes() {
    let shell = Shell::new();
    assert_eq!(shell.run("cgp serve").status.code(), Some(2), "there is no ledger yet");
    shell.append(chain("r", 2));
    let mut command = shell.command("cgp serve");
    let mut provider = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = provider.stdin.take().unwrap();
    let mut replies = BufReader::new(provider.stdout.take().unwrap()).lines();
    let mut ask = |request: &dyn std::fmt::Display| -> Option<Value> {
        writeln!(requests, "{request}").unwrap();
        Some(serde_json::from_str(&replies.next()?.unwrap()).unwrap())
    };
    let ack = ask(&json!({"type": "handshake", "protocol_version": "contextgraph/1.0"})).unwrap();
    assert_eq!(ack["attester_keys"][0]["public_key"], shell.json("cgp identity")["publicKey"]);
    let key_file = fs::metadata(shell.path("whyledger-data/default/cgp.key")).unwrap();
    assert_eq!(key_file.permissions().mode() & 0o777, 0o600);

    let held = ask(&QUERY).unwrap()["result"]["frame_attestations"][0]["frame"].take();
    let verify = json!({"type": "verify", "request": {"frames": [held]}});
    assert_eq!(ask(&verify).unwrap()["response"]["verdicts"][0]["status"], "valid");
    shell.text("erase --id r1 --by reviewer:ana --reason asked --yes");
    assert_eq!(ask(&verify).unwrap()["response"]["verdicts"][0]["status"], "gone");
    assert!(!ask(&QUERY).unwrap().to_string().contains("value of r1"));
    assert_eq!(ask(&json!({"type": "shutdown"})), None);
    assert!(provider.wait().unwrap().success());
}

#[test]
fn a_writer_sends_frames_over_http_and_a_stranger_verifies_them() {
    let (source, host) = (Shell::new(), Shell::new());
    source.append(chain("r", 3));
    source.write("query", QUERY);
    let mut command = source.command("cgp serve --name declared --no-inline-proofs");
    let answer = command.stdin(fs::File::open(source.path("query")).unwrap()).output().unwrap();
    let answer = String::from_utf8(answer.stdout).unwrap();

    let writer = host.token("--role writer --producer adapter:cgp/local agent:*");
    let (admin, server) = (host.token("--role admin"), host.serve(""));
    let mut identity = source.json("cgp identity --name declared");
    identity["provider"] = json!("local");
    assert_eq!(server.post(&admin, "/v1/cgp/trust", identity).json(200)["name"], "declared");
    assert_eq!(server.post(&writer, "/v1/cgp/frames?provider=declared", &answer).status, 403);
    assert_eq!(server.post(&writer, "/v1/import", &answer).status, 400);
    let imported = server.post(&writer, "/v1/cgp/frames?provider=local", &answer).json(201);
    let (frame, id) = (&imported["frames"][0], imported["frames"][0]["id"].as_str().unwrap());
    assert_eq!(
        json!([frame["frameId"], frame["verdict"], frame["contentMatches"]]),
        json!(["r2", "Valid", true])
    );
    assert_eq!(
        server.post(&writer, "/v1/import?provider=local", &answer).json(200)["frames"][0]["id"],
        id
    );

    server.post(&writer, "/v1/cgp/use", json!({"by": "agent:helper", "cited": [id]})).json(201);
    let usage = server.get(&admin, "/v1/cgp/usage?provider=local").json(200);
    assert_eq!((&usage, &usage["providers"][0]["cited"]), (&host.json("cgp usage"), &json!(1)));
    let proof = server.get(&writer, &format!("/v1/cgp/proof?id={id}")).json(200);
    assert_eq!(
        (&proof, &proof["inclusionProof"]["leaf_count"]),
        (&host.json(&format!("cgp proof {id}")), &json!(3))
    );

    let stranger = Shell::new();
    stranger.write("one", server.get(&admin, &format!("/v1/export?why={id}")).bytes);
    let signer =
        stranger.json(&format!("verify one --key {}", host.text("key")))["providers"][0].take();
    assert_eq!(
        json!([signer["provider"], signer["name"], signer["frames"]]),
        json!(["local", "declared", 1])
    );
}

#[test]
fn a_providers_text_cannot_drive_the_terminal() {
    let (shell, text) = (Shell::new(), "a\u{1b}[2J\u{202e}");
    let entry = json!({"frame": {"provider_id": text, "frame_id": text, "content_digest": text}, "attestation": {
        "signed_commitment": text, "key_id": text, "algorithm": "ed25519", "attester_id": text, "signature": text, "issued_at": text}});
    let result = json!({"frames": [{"id": text, "content_digest": text, "kind": text}], "frame_attestations": [entry]});
    shell.write("frames", json!({"type": "frames", "result": result}).to_string());
    let id = shell.json("import frames --provider p")["frames"][0]["id"].take();
    for command in [
        "import frames --provider p",
        "check frames",
        "cgp usage",
        &format!("cgp proof {}", id.as_str().unwrap()),
    ] {
        let printed = String::from_utf8(shell.run(command).stdout).unwrap();
        assert!(
            !printed.is_empty() && !printed.contains(['\u{1b}', '\u{202e}']),
            "{command}: {printed}"
        );
    }
}
