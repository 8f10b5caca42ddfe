//! Producers' keys, and the ledger's own.

use serde_json::{Value, json};
use whyledger::{
    Code, GuardOptions, Ledger, Producer, ProducerKey, StreamOptions, VerifyOptions, sign,
    verify_bundle,
};

use crate::support::*;

fn register(ledger: &Ledger, producer: &str) -> (ProducerKey, u64) {
    let key = ProducerKey::generate();
    let id = ledger.add_producer_key(&producer.parse().unwrap(), &key.public_hex()).unwrap().id;
    (key, id)
}

fn signed(ledger: &Ledger, key: &ProducerKey, records: impl IntoIterator<Item = Value>) -> String {
    String::from_utf8(sign(ndjson(records).as_bytes(), ledger.origin(), key).unwrap()).unwrap()
}

#[test]
fn one_signature_serves_a_batch_and_a_record_exported_alone_still_verifies() {
    let ledger = Fixture::with([record("earlier", &[])]);
    let (key, _) = register(&ledger, "tool:test");
    let evidence = with(
        record("b", &[]),
        json!({"kind": "evidence", "supersedes": "earlier", "producedAt": "20260301T1200Z"}),
    );
    let batch = signed(
        &ledger,
        &key,
        [record("a", &["b"]), evidence, record("earlier", &[]), record("c", &[]), record("d", &[])],
    );
    let before = ledger.size().unwrap();
    let mut batches = 0;
    ledger
        .append_stream(
            [Ok((String::new(), batch.as_bytes()))],
            StreamOptions { batch_records: 2 },
            |_| batches += 1,
        )
        .unwrap();
    assert_eq!((batches, ledger.size().unwrap()), (1, before + 5));
    assert!(ledger.append_json(&batch).unwrap().iter().all(|receipt| receipt.duplicate));
    assert_eq!(ledger.size().unwrap(), before + 5);

    let alone = bundle(&ledger, Some("c"));
    let report = check_bundle(&ledger, &alone);
    assert!(report.ok && report.signed == 1 && !alone.contains("value of d"), "{report:?}");
    assert_eq!(
        (check_bundle(&ledger, bundle(&ledger, None)).signed, verify_folder(&ledger.folder).signed),
        (4, 4)
    );
    let at = alone.find(r#""signaturePath":["sha256:"#).unwrap() + 30;
    let damaged = format!(
        "{}{}{}",
        &alone[..at],
        if &alone[at..=at] == "0" { 1 } else { 0 },
        &alone[at + 1..]
    );
    assert_eq!(check_bundle(&ledger, damaged).faults[0].code, Code::BadSignature);
}

#[test]
fn a_signature_binds_the_content_the_producer_and_the_ledger() {
    let ledger = Fixture::new();
    let ((key, _), (others, _)) = (register(&ledger, "tool:test"), register(&ledger, "tool:other"));
    let batch = || [record("a", &[]), record("b", &[])];
    let good = signed(&ledger, &key, batch());
    let lines: Vec<_> = good.lines().collect();
    assert_eq!(refusal(ledger.append_json(ndjson(batch()))), [Code::Unsigned; 2]);
    assert_eq!(refusal(ledger.append_json(lines[1])), [Code::Unsigned]);
    for forged in [
        good.replace("value of a", "value of z"),
        [lines[0], lines[2], lines[1]].join("\n"),
        signed(&Fixture::new(), &key, batch()),
        signed(&ledger, &others, batch()),
        signed(&ledger, &ProducerKey::generate(), batch()),
    ] {
        assert_eq!(refusal(ledger.append_json(forged))[0], Code::BadSignature);
    }
    assert_eq!(
        refusal(ledger.append_json(signed(&ledger, &key, [record("a", &[]), record("a", &[])]))),
        [Code::Conflict]
    );
    ledger
        .append_json(
            good + &signed(
                &ledger,
                &others,
                [with(record("c", &["a"]), json!({"producedBy": "tool:other"}))],
            ),
        )
        .unwrap();
    assert_sound(&verify_folder(&ledger.folder));
    assert!(
        ledger
            .add_producer_key(&Producer::tool("weak").unwrap(), &format!("01{}", "00".repeat(31)))
            .is_err()
    );
}

#[test]
fn a_producers_key_is_judged_by_seq() {
    let ledger = Fixture::new();
    let (old, old_id) = register(&ledger, "tool:test");
    ledger.append_json(signed(&ledger, &old, [record("before", &[])])).unwrap();
    ledger.revoke_producer_key(old_id).unwrap();
    assert_eq!(
        refusal(ledger.append_json(signed(&ledger, &old, [record("after", &[])]))),
        [Code::BadSignature]
    );
    assert_eq!(refusal(ledger.append_json(record("after", &[]).to_string())), [Code::Unsigned]);
    let (new, _) = register(&ledger, "tool:test");
    ledger.append_json(signed(&ledger, &new, [record("after", &["before"])])).unwrap();
    let report = check_bundle(&ledger, bundle(&ledger, Some("after")));
    assert_eq!((report.ok, report.signed), (true, 2));
}

#[test]
fn the_guard_can_require_that_reviewers_signed() {
    let review = |id| with(record(id, &[]), json!({"producedBy": "reviewer:ana"}));
    let ledger = Fixture::with([review("unsigned")]);
    let (key, _) = register(&ledger, "reviewer:ana");
    ledger.append_json(signed(&ledger, &key, [review("signed")])).unwrap();
    ledger.add(
        [("good", "signed"), ("bad", "unsigned")]
            .map(|(id, parent)| with(record(id, &[parent]), json!({"kind": "decision"}))),
    );
    let options = GuardOptions { require_review: true, require_signed: true, strict: false };
    assert!(ledger.guard(&["good"], options).unwrap().ok);
    assert_eq!(ledger.guard(&[""; 0], options).unwrap().unsigned, ["bad"]);
}

#[test]
fn the_ledgers_key_rotates_and_old_bundles_still_verify() {
    let ledger = Fixture::with([record("a", &[])]);
    let (old_key, old_bundle, old_checkpoint) =
        (ledger.key().unwrap(), bundle(&ledger, None), ledger.checkpoint().unwrap());
    let verifies = |bundle: &str, key| {
        let options = VerifyOptions {
            keys: std::slice::from_ref(key),
            checkpoint: Some(&old_checkpoint),
            ..VerifyOptions::default()
        };
        verify_bundle(bundle.as_bytes(), &options).unwrap().ok
    };
    let new_key = place(&ledger.folder).open().unwrap().rotate_key().unwrap().in_service.remove(0);
    let during = bundle(&ledger, None);
    ledger.retire_keys().unwrap();
    let after = bundle(&ledger, None);
    assert_eq!(
        [&old_bundle, &during, &after]
            .map(|bundle| [&old_key, &new_key].map(|key| verifies(bundle, key))),
        [[true, false], [true, true], [false, true]]
    );
    assert_sound(&verify_folder(ledger.closed()));
}

#[test]
fn nothing_is_recorded_unsigned_in_the_name_of_a_producer_with_a_key() {
    let ledger = Fixture::with([record("a", &[])]);
    register(&ledger, reviewer().as_str());
    let held = ledger.hold(&whyledger::Target::Id("a".into()), &reviewer(), "Appeal");
    assert_eq!(refusal(held), [Code::Unsigned]);
}
