//! The protocol's own messages and vectors.

use std::fs;

use whyledger::{GapCode, cgp::FrameVerdict::*};

use super::*;

pub fn text(name: &str) -> Option<String> {
    shared(&format!("data/cgp/{name}")).map(|path| fs::read_to_string(path).unwrap())
}

pub fn parsed(name: &str) -> Option<Value> {
    text(name).map(|text| serde_json::from_str(&text).unwrap())
}

fn trusting_the_example() -> Option<(Fixture, Vec<u8>)> {
    let (key, fixture) = (parsed("example-key.json")?, Fixture::new());
    let [name, key_id, public] =
        ["provider_name", "key_id", "public_key"].map(|name| key[name].as_str().unwrap());
    fixture.trust_provider(LOCAL, public, TrustTerms::new(name, key_id)).unwrap();
    Some((fixture, const_hex::decode(public).unwrap()))
}

#[test]
fn the_transcript_has_an_unsigned_answer_and_a_signed_one_with_stub_digests() {
    let Some((ledger, key)) = trusting_the_example() else { return };
    let transcript = text("stdio-transcript.ndjson").unwrap();
    // The format is told from the content.
    let options = ImportOptions { provider: Some(LOCAL.into()), ..ImportOptions::default() };
    let imported = ledger.import(transcript.as_bytes(), options).unwrap();
    assert_eq!(verdicts(&imported), [Unattested, Unattested, Valid, Valid]);
    assert!(imported.frames.iter().all(|frame| frame.content_matches == Some(false)));
    assert_eq!(
        imported.gaps.iter().map(|gap| gap.code).collect::<Vec<_>>(),
        [GapCode::Unverified; 4]
    );
    imported.frames[2..].iter().for_each(|frame| assert_verifies_alone(&ledger, &frame.id, &key));

    let record = ledger.get(&imported.frames[2]).unwrap();
    assert!(transcript.lines().nth(7).unwrap().contains(record.body().value));
    assert_eq!((record.kind(), record.produced_by()), ("evidence", "adapter:cgp/docs"));
    assert_eq!((record.confidence(), record.produced_at()), (None, Some("2026-07-20T18:00:00Z")));
    let size = ledger.view().unwrap().size();
    assert_eq!((import(&ledger, &transcript).appended, ledger.view().unwrap().size()), (0, size));
}

#[test]
fn every_reference_message_is_taken() {
    let Some((ledger, _)) = trusting_the_example() else { return };
    let imported = import(&ledger, text("reference-messages.json").unwrap());
    assert_eq!(verdicts(&imported), [Unattested, Unattested, Unattested, Unattested, Valid, Valid]);
    assert_eq!(imported.frames[3].content_matches, None);
    assert!(imported.notes[0].contains("declares \"cloud-docs\""), "{:?}", imported.notes);
    // One triple came unsigned and then signed: two records, and one line of the usage report.
    assert_ne!(imported.frames[0].id, imported.frames[4].id);
    let usage = ledger.frame_usage(&Default::default()).unwrap();
    assert_eq!(
        usage.providers[0].frames[0].records,
        [&*imported.frames[0].id, &imported.frames[4].id]
    );
    assert_sound(&check_bundle(&ledger, bundle(&ledger, None)));
}

fn vector_frame(vectors: &Value, frame: &Value) -> Value {
    let links = frame["provenance"]
        .as_array()
        .unwrap()
        .iter()
        .map(|name| &vectors["links"][name.as_str().unwrap()]);
    json!({"id": frame["id"], "content_digest": frame["content_digest"], "provenance": Vec::from_iter(links)})
}

#[test]
fn the_vectors_signature_roots_and_proof_are_reproduced() {
    let Some(vectors) = parsed("attestation-vectors.json") else { return };
    let (ledger, signed) = (Fixture::new(), &vectors["signature"]);
    let seed =
        const_hex::decode_to_array(signed["signing_key_seed_hex"].as_str().unwrap()).unwrap();
    assert_eq!(signed["public_key_hex"], public(&seed));
    trust(&ledger, LOCAL, &seed);
    let one = vector_frame(&vectors, &vectors["frame_commitment"]["frame"]);
    let identity = json!({"provider_id": NAME, "frame_id": one["id"], "content_digest": one["content_digest"]});
    let entries = json!([{"frame": identity, "attestation": signed["attestation"]}]);
    let envelope =
        json!({"type": "frames", "result": {"frames": [one], "frame_attestations": entries}});
    assert_eq!(verdicts(&import(&ledger, envelope)), [Valid]);

    let merkle = &vectors["merkle"];
    for (count, root) in merkle["roots_by_leaf_count"].as_object().unwrap() {
        let leaves = merkle["leaf_frames"].as_array().unwrap()[..count.parse().unwrap()].iter();
        let leaves: Vec<_> = leaves.rev().map(|frame| vector_frame(&vectors, frame)).collect();
        let root = signature(&root.as_str().unwrap().parse::<Hash>().unwrap().0, &seed);
        let envelope =
            json!({"type": "frames", "result": {"frames": leaves, "result_attestation": root}});
        let provider = format!("of-{count}");
        trust(&ledger, &provider, &seed);
        let imported = try_import(&ledger, &provider, envelope).unwrap();
        assert_eq!(verdicts(&imported), vec![Valid; leaves.len()]);
        if count == "7" {
            let proof = ledger.frame_proof(&imported.frames[3]).unwrap().inclusion_proof;
            assert_eq!(json!(proof), merkle["inclusion_proof"]);
        }
    }
}

#[test]
fn the_vectors_weak_keys_cannot_be_trusted() {
    let Some(vectors) = parsed("attestation-vectors.json") else { return };
    let (ledger, weak) = (Fixture::new(), &vectors["verifier_strictness"]);
    let lists = ["small_order_public_keys_hex", "non_canonical_public_keys_hex"];
    let keys: Vec<_> = lists.iter().flat_map(|list| weak[list].as_array().unwrap()).collect();
    assert_eq!(keys.len(), 10);
    for key in keys {
        let terms = TrustTerms::new(NAME, KEY_ID);
        assert!(ledger.trust_provider(LOCAL, key.as_str().unwrap(), terms).is_err(), "{key}");
    }
}
