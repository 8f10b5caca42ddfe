//! What evidence comes to.

use whyledger::{
    Code, GapCode, GuardOptions,
    cgp::{FrameVerdict::*, KeyStatus},
    time,
};

use super::*;

const ROOT: &str = "/result/result_attestation";
const ENTRY: &str = "/result/frame_attestations/0";

#[test]
fn bad_evidence_has_its_verdict_and_a_gap_and_drops_no_frame() {
    let three = &frames(&["a", "b", "c"]);
    let (root, proved, each) = (root_signed(three, &SEED), with_proofs(three), each_signed(three));
    let all = |verdict| [verdict; 3];
    let first = |verdict| [verdict, Valid, Valid];
    let proof = |member: &str| format!("{ENTRY}/inclusion_proof{member}");
    let own = |member: &str| format!("{ENTRY}/attestation{member}");
    let both = changed(proved.clone(), &own(""), each.pointer(&own("")).unwrap().clone());
    let zeroes = json!("0".repeat(128));
    let cases = [
        (&root, "/unknown".into(), json!(1), all(Valid)),
        (&root, "/result/frames/0/kind".into(), json!("hologram"), all(Valid)),
        (&root, "/result/frames/0/title".into(), json!("unsigned"), all(Valid)),
        (&root, "/result/frame_attestations".into(), json!("nonsense"), all(Valid)),
        (&root, ROOT.into(), Value::Null, all(Unattested)),
        (&root, ROOT.into(), json!(7), all(UnusableEvidence)),
        (&root, format!("{ROOT}/attester_id"), json!("x".repeat(2000)), all(UnusableEvidence)),
        (&root, format!("{ROOT}/algorithm"), json!("ml-dsa-65"), all(UnknownAlgorithm)),
        (&root, format!("{ROOT}/key_id"), json!("key-2"), all(NoTrustedKey)),
        (&root, format!("{ROOT}/signed_commitment"), json!("sha256:ab"), all(MalformedCommitment)),
        (&root, format!("{ROOT}/signature"), json!("AB".repeat(64)), all(MalformedSignature)),
        (&root, format!("{ROOT}/signature"), zeroes.clone(), all(BadSignature)),
        (&root, "/result/frames/0/provenance/0/uri".into(), json!(""), all(CommitmentMismatch)),
        (&root, "/result/frames/0/provenance/0/by".into(), Value::Null, all(Valid)),
        (&root, "/result/frames/0/provenance/0/by".into(), json!(""), all(CommitmentMismatch)),
        (&proved, "/result/frames/0/provenance".into(), json!([]), first(CommitmentMismatch)),
        (&proved, "/result/frames/0/content_digest".into(), json!("x"), first(CommitmentMismatch)),
        (&proved, ROOT.into(), Value::Null, all(UnusableEvidence)),
        (&proved, proof(""), Value::Null, first(UnusableEvidence)),
        (&proved, proof("/leaf_index"), json!(1), first(MalformedCommitment)),
        (&proved, proof("/leaf_index"), json!(-1), first(MalformedCommitment)),
        (&proved, proof("/leaf_index"), json!(3), first(MalformedCommitment)),
        (&proved, proof("/leaf_count"), json!(4), first(MalformedCommitment)),
        (&proved, proof("/leaf_count"), json!(u64::MAX), first(MalformedCommitment)),
        (&proved, proof("/path"), json!([]), first(MalformedCommitment)),
        (&proved, proof("/path/0/sibling_is_left"), json!(true), first(MalformedCommitment)),
        (&proved, proof("/path/0/sibling"), json!(Hash::default()), first(CommitmentMismatch)),
        (&each, own("/issued_at"), Value::Null, first(UnusableEvidence)),
        (&each, own("/signature"), zeroes.clone(), first(BadSignature)),
        (&each, format!("{ENTRY}/frame/provider_id"), json!(LOCAL), first(Unattested)),
        (&each, format!("{ENTRY}/frame/content_digest"), Value::Null, first(Unattested)),
        (&each, ENTRY.into(), json!([]), first(Unattested)),
        // A frame's own signature wins, and its proof goes unread.
        (&both, proof("/leaf_count"), json!(9), all(Valid)),
        (&both, own("/signature"), zeroes, first(BadSignature)),
    ];
    let ledger = Fixture::new();
    for (number, (envelope, pointer, value, expected)) in cases.into_iter().enumerate() {
        let provider = format!("case-{number}");
        trust(&ledger, &provider, &SEED);
        let imported =
            try_import(&ledger, &provider, changed(envelope.clone(), &pointer, value)).unwrap();
        assert_eq!(verdicts(&imported), expected, "case {number}, {pointer}");
        let lacking = imported.frames.iter().filter(|frame| frame.verdict != Valid);
        let gaps: Vec<_> =
            imported.gaps.iter().map(|gap| (gap.code, gap.record.clone().unwrap())).collect();
        assert_eq!(
            gaps,
            Vec::from_iter(lacking.map(|frame| (GapCode::Unverified, frame.id.clone())))
        );
    }
    assert_sound(&check_bundle(&ledger, bundle(&ledger, None)));
}

#[test]
fn a_signature_says_nothing_of_the_text() {
    let mut sent = frames(&["swapped", "bare", "whole"]);
    sent[1].content_digest = None;
    let envelope = changed(root_signed(&sent, &SEED), "/result/frames/0/content", json!("other"));
    let ledger = trusting();
    let imported = import(&ledger, envelope);
    let found: Vec<_> =
        imported.frames.iter().map(|frame| (frame.verdict, frame.content_matches)).collect();
    assert_eq!(found, [(Valid, Some(false)), (ValidIdentityOnly, None), (Valid, Some(true))]);
    for (frame, is_sound) in imported.frames.iter().zip([false, false, true]) {
        let answer = format!("on {}", frame.frame_id);
        ledger.add([record(&answer, &[&frame.id])]);
        assert_eq!(ledger.guard(&[answer], GuardOptions::default()).unwrap().ok, is_sound);
    }
    let report = check_bundle(&ledger, bundle(&ledger, None));
    assert!(report.not_proved.iter().any(|line| line.starts_with("the text of 2 frames")));
}

#[test]
fn a_root_covers_the_frames_returned_and_no_others() {
    let (ledger, three) = (trusting(), frames(&["a", "b", "c"]));
    let fewer = |envelope| changed(envelope, "/result/frames", json!(three[..2]));
    assert_eq!(
        verdicts(&import(&ledger, fewer(root_signed(&three, &SEED)))),
        [CommitmentMismatch; 2]
    );
    assert_eq!(verdicts(&import(&ledger, fewer(with_proofs(&three)))), [MalformedCommitment; 2]);
}

fn random_frame(random: &mut fastrand::Rng) -> ContextFrame {
    let mut text = |most| -> String {
        let letters = ['a', 'b', 'é', '"', '\\', '\n', '\u{ff5e}', '𝄞'];
        (0..random.usize(..most)).map(|_| letters[random.usize(..letters.len())]).collect()
    };
    let (mut frame, texts) = (frame(&text(4)), [text(2), text(3), text(9)]);
    let maybe =
        |random: &mut fastrand::Rng| random.bool().then(|| texts[random.usize(..3)].clone());
    if random.bool() {
        frame.content_digest = maybe(random);
    }
    frame.provenance = (0..random.usize(..4))
        .map(|_| Provenance {
            kind: maybe(random).unwrap_or_default(),
            uri: maybe(random),
            range: maybe(random),
            digest: maybe(random),
            method: maybe(random),
            by: maybe(random),
        })
        .collect();
    frame
}

#[test]
fn proofs_and_verdicts_are_those_of_contextgraph_types() {
    let (ledger, key) = (Fixture::new(), public_key_for(&SEED));
    for seed in 0..60 {
        let (mut random, provider) = (fastrand::Rng::with_seed(seed), format!("seed-{seed}"));
        trust(&ledger, &provider, &SEED);
        // Ids are short, so equal ids and equal triples are common.
        let mut sent: Vec<_> = (0..seed).map(|_| random_frame(&mut random)).collect();
        let leaves: Vec<_> =
            result_set_commitments(NAME, &sent).into_iter().map(|(_, leaf)| leaf).collect();
        let imported = try_import(&ledger, &provider, root_signed(&sent, &SEED)).unwrap();
        for (frame, stored) in sent.iter().zip(&imported.frames) {
            let leaf = leaves.iter().position(|leaf| *leaf == frame_commitment(NAME, frame));
            let kept = ledger.frame_proof(stored).unwrap();
            assert_eq!(
                kept.inclusion_proof,
                inclusion_proof(&leaves, leaf.unwrap()),
                "seed {seed}"
            );
            assert_eq!(
                stored.verdict,
                if frame.content_digest.is_some() { Valid } else { ValidIdentityOnly }
            );
        }

        let mut seen = std::collections::HashSet::new();
        sent.retain(|frame| seen.insert(frame.identity(NAME)));
        let mut result: ContextQueryResult =
            serde_json::from_value(with_proofs(&sent)["result"].take()).unwrap();
        random.shuffle(&mut result.frame_attestations);
        for frame in &mut result.frames {
            frame.provenance.extend((random.u8(..4) == 0).then(|| link("added")));
        }
        let imported =
            try_import(&ledger, &provider, json!({"type": "frames", "result": result})).unwrap();
        for (frame, stored) in result.frames.iter().zip(&imported.frames) {
            let proof =
                result.attestation_for(&frame.identity(NAME)).unwrap().inclusion_proof.as_ref();
            let root = result.result_attestation.as_ref().unwrap();
            let theirs =
                format!("{:?}", verify_frame_inclusion(NAME, frame, proof.unwrap(), root, &key));
            assert_eq!(theirs.split(' ').next(), Some(stored.verdict.name()), "seed {seed}");
        }
    }
    assert_sound(&check_bundle(&ledger, bundle(&ledger, None)));
}

#[test]
fn a_window_is_held_to_the_arrival_and_a_revocation_changes_no_verdict() {
    let (ledger, hour) = (Fixture::new(), 3600 * time::SECOND);
    let within = |not_before, not_after| {
        let terms = TrustTerms { not_before, not_after, ..TrustTerms::new(NAME, KEY_ID) };
        ledger.trust_provider(LOCAL, &public(&SEED), terms)
    };
    let (now, envelope) = (time::now(), root_signed(&frames(&["a"]), &SEED));
    // The first holds the attestation's issued_at, which nobody signed.
    for (first, last) in [(None, Some(now - hour)), (Some(now + hour), None)] {
        within(first, last).unwrap();
        assert_eq!(verdicts(&import(&ledger, &envelope)), [KeyNotInService]);
    }
    assert!(within(Some(now), Some(now - 1)).is_err());
    let key = within(Some(now - hour), Some(now + hour)).unwrap();
    assert_eq!(within(Some(now - hour), Some(now + hour)).unwrap(), key);
    let valid = import(&ledger, &envelope).frames.remove(0);
    assert_eq!(valid.verdict, Valid);
    let statuses =
        || Vec::from_iter(ledger.provider_keys().unwrap().keys.iter().map(|key| key.status));
    assert_eq!(statuses(), [KeyStatus::Replaced, KeyStatus::Replaced, KeyStatus::Trusted]);

    assert!(
        ledger.trust_provider(LOCAL, &public(&[2; 32]), TrustTerms::new(NAME, KEY_ID)).is_err()
    );
    assert!(
        ledger.trust_provider(LOCAL, &public(&[2; 32]), TrustTerms::new("other", "k")).is_err()
    );
    assert!(ledger.revoke_provider_key(NAME, KEY_ID).is_err());
    ledger.revoke_provider_key(LOCAL, KEY_ID).unwrap();
    assert_eq!(statuses(), [KeyStatus::Revoked; 3]);
    assert_eq!(verdicts(&import(&ledger, &envelope)), [NoTrustedKey]);
    assert_verifies_alone(&ledger, &valid.id, &public_key_for(&SEED));
    assert!(check_bundle(&ledger, bundle(&ledger, Some(&valid.id))).notices[0].contains("revoked"));

    let terms =
        TrustTerms { not_before: Some(5), not_after: Some(7), ..TrustTerms::new(NAME, KEY_ID) };
    assert_eq!([4, 5, 7, 8].map(|at| terms.covers(at)), [false, true, true, false]);
}

#[test]
fn a_published_key_is_not_a_trusted_one() {
    let key = json!({"key_id": KEY_ID, "algorithm": "ed25519", "public_key": public(&SEED)});
    let ack = json!({"type": "handshake_ack", "protocol_version": "contextgraph/1.7",
        "provider": {"name": NAME}, "attester_keys": [key]});
    let (ledger, answer) = (Fixture::new(), root_signed(&frames(&["a", "b"]), &SEED));
    let imported = import(&ledger, ndjson([ack.clone(), answer.clone()]));
    assert_eq!(verdicts(&imported), [NoTrustedKey; 2]);
    // The handshake gave the name, so the proof is kept for whoever has the key.
    assert!(ledger.frame_proof(&imported.frames[0]).unwrap().inclusion_proof.is_some());

    let later = changed(ack, "/protocol_version", json!("contextgraph/2.0"));
    assert_eq!(
        refusal(try_import(&ledger, LOCAL, ndjson([later, answer]))),
        [Code::InvalidDocument]
    );
}

#[test]
fn a_frame_that_cannot_be_identified_refuses_its_input_by_place() {
    let (ledger, sound) = (trusting(), unsigned(&frames(&["a", "b"])));
    let repeated = sound.to_string().replace(r#""id":"b""#, r#""id":"b","cont\u0065nt":"other""#);
    let at = |pointer, value| changed(sound.clone(), pointer, value).to_string();
    for (input, code, pointer) in [
        (at("/result", json!([])), Code::WrongType, "/result"),
        (at("/result/frames", json!({})), Code::WrongType, "/result/frames"),
        (at("/result/frames/1", json!(7)), Code::WrongType, "/result/frames/1"),
        (at("/result/frames/1/id", Value::Null), Code::MissingMember, "/result/frames/1/id"),
        (
            at("/result/frames/0/provenance/0/uri", json!(1)),
            Code::WrongType,
            "/result/frames/0/provenance/0/uri",
        ),
        (repeated, Code::RepeatedMember, "/result/frames/1/content"),
        (r#"{"type":"frames"}"#.into(), Code::MissingMember, "/result"),
        (r#"{"frames":[]}"#.into(), Code::InvalidDocument, ""),
    ] {
        let size = ledger.view().unwrap().size();
        let error = try_import(&ledger, LOCAL, format!("{sound}\n{input}")).unwrap_err();
        let fault = &error.faults()[0];
        assert_eq!((fault.code, &*fault.pointer, fault.line), (code, pointer, Some(2)));
        assert_eq!(ledger.view().unwrap().size(), size + 1, "only the refusal is recorded");
    }
    assert!(ledger.import(sound.to_string().as_bytes(), Format::Cgp).is_err());
    assert!(
        ["", " x", "a\nb"].iter().all(|local_id| try_import(&ledger, local_id, &sound).is_err())
    );
}

#[test]
fn mangled_envelopes_never_panic() {
    let (ledger, sound) = (trusting(), with_proofs(&frames(&["a", "b", "c"])));
    let (mut pointers, mut next) = (vec![String::new()], 0);
    while let Some(pointer) = pointers.get(next).cloned() {
        match sound.pointer(&pointer).unwrap() {
            Value::Object(members) => {
                pointers.extend(members.keys().map(|key| format!("{pointer}/{key}")))
            }
            Value::Array(_) => pointers.push(format!("{pointer}/0")),
            _ => {}
        }
        next += 1;
    }
    for pointer in &pointers[1..] {
        for value in
            [json!(null), json!(-1), json!(""), json!([[]]), json!({}), json!("é".repeat(600))]
        {
            let input = changed(sound.clone(), pointer, value).to_string();
            whyledger::check(input.as_bytes(), Format::Cgp).unwrap();
            if let Err(error) = try_import(&ledger, LOCAL, input) {
                assert!(!error.faults().is_empty(), "{pointer}: {error}");
            }
        }
    }
    assert_sound(&check_bundle(&ledger, bundle(&ledger, None)));
}
