//! `check` holds envelopes to the protocol.

use super::*;

fn pointers(input: impl ToString) -> Vec<String> {
    let faults = whyledger::check(input.to_string().as_bytes(), None).unwrap().unwrap();
    faults.into_iter().map(|fault| fault.pointer).collect()
}

#[test]
fn each_breach_is_named_by_its_place() {
    let key = json!({"key_id": KEY_ID, "algorithm": "ed25519", "public_key": public(&SEED)});
    let ack = json!({"type": "handshake_ack", "protocol_version": "contextgraph/1.0", "capabilities": {},
        "provider": {"name": NAME, "version": "1", "data_flow": {}}, "attester_keys": [key]});
    let two = &frames(&["a", "b"]);
    let (bare, root, proved, each) =
        (unsigned(two), root_signed(two, &SEED), with_proofs(two), each_signed(two));
    assert_eq!(pointers(ndjson([&ack, &bare, &root, &proved, &each].map(Value::clone))), [""; 0]);

    let file = |range: &str| json!({"type": "file", "range": range, "digest": Hash::default()});
    let (frame, entry) = ("/result/frames/1", "/result/frame_attestations/1");
    let zeroes = json!("0".repeat(128));
    // What is changed, and what is added to its pointer or taken from it to give the fault's.
    for (envelope, pointer, value, blamed) in [
        (&ack, "/provider/version".into(), json!(" "), ""),
        (&ack, "/attester_keys/0/public_key".into(), json!("ab"), ""),
        (&bare, "/type".into(), json!("framez"), ""),
        (&bare, "/result/truncated".into(), json!(1), ""),
        (&bare, format!("{frame}/score"), json!(1.5), ""),
        (&bare, format!("{frame}/title"), json!(""), ""),
        (&bare, format!("{frame}/citation_label"), Value::Null, ""),
        (&bare, format!("{frame}/token_cost"), json!(1), ""),
        (&bare, format!("{frame}/recorded_at"), json!("2026-03-01T12:00:00+01:00"), ""),
        (&bare, format!("{frame}/content_digest"), json!(Hash::default()), ""),
        (&bare, format!("{frame}/representation"), json!("reference"), "-"),
        (&bare, format!("{frame}/provenance/0"), file("L10-L20"), "/range"),
        (&bare, format!("{frame}/provenance/0"), file("L0"), "/range"),
        (&bare, format!("{frame}/provenance/0"), json!({"type": "file"}), "/digest"),
        (
            &bare,
            format!("{frame}/relations"),
            json!([{"rel": "r", "target_uri": "u"}]),
            "/0/display_name",
        ),
        (&root, "/result/result_attestation/signature".into(), zeroes.clone(), "-"),
        (&root, "/result/result_attestation/signed_commitment".into(), json!(Hash::default()), "-"),
        (&root, "/result/result_attestation/issued_at".into(), json!("today"), ""),
        (&proved, format!("{entry}/inclusion_proof/leaf_count"), json!(3), "-"),
        (&proved, format!("{entry}/inclusion_proof"), Value::Null, "-"),
        (&each, format!("{entry}/attestation/signature"), zeroes, "-"),
        (&each, format!("{entry}/attestation/key_id"), json!("other"), "-"),
        (&each, format!("{entry}/frame"), json!({"provider_id": NAME, "frame_id": "b"}), "-"),
    ] {
        let expected = match blamed {
            "-" => pointer.rsplit_once('/').unwrap().0.into(),
            below => format!("{pointer}{below}"),
        };
        assert_eq!(
            pointers(ndjson([ack.clone(), changed(envelope.clone(), &pointer, value)])),
            [expected]
        );
    }
}

#[test]
fn the_published_examples_fail_only_for_their_stub_digests_and_costs() {
    let Some(transcript) = published::text("stdio-transcript.ndjson") else { return };
    // These are not one connection, so each is checked alone.
    let messages = published::parsed("reference-messages.json").unwrap();
    let alone = messages.as_array().unwrap().iter().flat_map(pointers).collect();
    for found in [pointers(transcript), alone] {
        assert!(found.len() >= 4, "{found:?}");
        assert!(
            found.iter().all(|at| at.ends_with("/content_digest") || at.ends_with("/token_cost")),
            "{found:?}"
        );
    }
}
