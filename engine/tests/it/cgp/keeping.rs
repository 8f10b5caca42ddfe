//! What is stored of frames: identity, erasure, visibility and rights.

use whyledger::{
    BodyState, Code, Error, Filter, Grant, Label, Role, Visibility, WalkOptions,
    cgp::FrameVerdict::*,
};

use super::*;

fn record_ids(imported: &Imported) -> Vec<&str> {
    imported.frames.iter().map(|frame| &*frame.id).collect()
}

fn under(ledger: &Ledger, role: Role, producer: &str) -> Ledger {
    let grant = Grant { producers: vec![producer.into()], ..Grant::new(role, None) };
    ledger.authenticate(&ledger.create_token(grant).unwrap().token).unwrap()
}

#[test]
fn a_frame_is_stored_once_for_each_way_in_which_it_arrives() {
    let (ledger, two) = (Fixture::new(), frames(&["a", "b"]));
    let signed = root_signed(&two, &SEED);
    let untrusted = import(&ledger, &signed);
    assert_eq!((verdicts(&untrusted), untrusted.appended), (vec![NoTrustedKey; 2], 3));
    trust(&ledger, LOCAL, &SEED);
    let valid = import(&ledger, &signed);
    assert_eq!((verdicts(&valid), valid.appended, valid.duplicates), (vec![Valid; 2], 2, 1));

    let again = import(&ledger, format!("{signed:#}"));
    assert_eq!((record_ids(&again), again.appended, again.duplicates), (record_ids(&valid), 0, 3));
    let mut other = frames(&["c", "b", "b"]);
    other[1].score = 0.1;
    let beside = import(&ledger, root_signed(&other, &SEED));
    assert_eq!((&record_ids(&beside)[1..], beside.appended), (&[&*valid.frames[1].id; 2][..], 2));
    let twins = import(&ledger, unsigned(&frames(&["d", "d"])));
    assert_eq!((twins.appended, twins.gaps.len(), twins.frames[1].duplicate), (2, 1, true));

    // An earlier signature lends nothing to an arrival without one, or with another chain or text.
    let mut rechained = frames(&["a"]);
    rechained[0].provenance.push(link("mirror"));
    let swapped = changed(signed, "/result/frames/0/content", json!("other"));
    for envelope in [unsigned(&two), root_signed(&rechained, &SEED), swapped] {
        assert!(!import(&ledger, envelope).frames[0].duplicate);
    }
    let filter = Filter { labels: vec![Label("frame".into(), "a".into())], ..Filter::default() };
    assert_eq!(ids(&ledger.find(&filter, &WalkOptions::default()).unwrap()).len(), 5);
    assert_ne!(record_ids(&import(&trusting(), root_signed(&two, &SEED))), record_ids(&valid));
}

#[test]
fn two_providers_that_declare_one_name_share_nothing() {
    let (ledger, two, twin_seed) = (trusting(), frames(&["a", "b"]), [2; 32]);
    trust(&ledger, "twin", &twin_seed);
    let ours = import(&ledger, root_signed(&two, &SEED));
    let theirs = try_import(&ledger, "twin", root_signed(&two, &twin_seed)).unwrap();
    assert_eq!((verdicts(&theirs), theirs.appended), (vec![Valid; 2], 3));
    let borrowed = try_import(&ledger, "twin", root_signed(&two, &SEED)).unwrap();
    assert_eq!((verdicts(&borrowed), borrowed.appended), (vec![BadSignature; 2], 3));
    // The declared name finds no key.
    let by_name = try_import(&ledger, NAME, with_proofs(&two)).unwrap();
    assert_eq!(verdicts(&by_name), [NoTrustedKey; 2]);

    let report = check_bundle(&ledger, bundle(&ledger, None));
    let bindings = report
        .providers
        .iter()
        .map(|by| (&*by.key.provider, &*by.key.name, by.key.public_key.clone()));
    assert_eq!(
        Vec::from_iter(bindings),
        [(LOCAL, NAME, public(&SEED)), ("twin", NAME, public(&twin_seed))]
    );

    erase(&ledger, &theirs.frames[0].id);
    ledger.revoke_provider_key("twin", KEY_ID).unwrap();
    assert_verifies_alone(&ledger, &ours.frames[0].id, &public_key_for(&SEED));
    assert_eq!(verdicts(&import(&ledger, root_signed(&frames(&["c"]), &SEED))), [Valid]);
    let usage = ledger.frame_usage(&Default::default()).unwrap();
    let served = usage.providers.iter().map(|usage| (&*usage.provider, usage.frames_served));
    assert_eq!(Vec::from_iter(served), [(LOCAL, 3), (NAME, 2), ("twin", 4)]);
}

#[test]
fn erasure_takes_every_copy_of_a_frame_and_its_siblings_still_verify() {
    let (ledger, three) = (trusting(), frames(&["secret", "b", "c"]));
    let first = import(&ledger, unsigned(&three[..1]));
    let (envelope, again) = (with_proofs(&three), root_signed(&three[..2], &SEED));
    let signed = import(&ledger, &envelope);
    import(&ledger, &again);
    // Two versions and three envelopes.
    assert_eq!(erase(&ledger, &first.frames[0].id).erased, 5);
    assert!(matches!(ledger.frame_proof(&signed.frames[0]), Err(Error::NotFound(_))));
    signed.frames[1..]
        .iter()
        .for_each(|frame| assert_verifies_alone(&ledger, &frame.id, &public_key_for(&SEED)));

    // Neither an envelope that is resent, nor a new one, nor a new verdict brings it back.
    for envelope in [envelope.clone(), each_signed(&three), root_signed(&three, &[2; 32])] {
        let frame = import(&ledger, envelope).frames.remove(0);
        assert!(frame.erased && ledger.get(&frame).unwrap().body_state() == BodyState::Erased);
    }
    let (whole, commitment) = (bundle(&ledger, None), frame_commitment(NAME, &three[0]));
    for trace in
        ["secret", three[0].content_digest.as_deref().unwrap(), &digest_string(&commitment)]
    {
        assert!(!whole.contains(trace) && !any_file_holds(&ledger.folder, trace), "{trace}");
    }

    signed.frames[1..].iter().for_each(|frame| drop(erase(&ledger, &frame.id)));
    let whole = bundle(&ledger, None);
    for member in ["signature", "signed_commitment"] {
        let trace = envelope["result"]["result_attestation"][member].as_str().unwrap();
        assert!(!whole.contains(trace) && !any_file_holds(&ledger.folder, trace), "{member}");
    }
    let report = check_bundle(&ledger, whole);
    assert!(report.ok && report.providers.is_empty(), "{report:?}");
}

#[test]
fn hiding_a_frame_hides_its_envelopes_and_versions_even_later_ones() {
    let (ledger, two) = (trusting(), frames(&["secret", "b"]));
    import(&ledger, unsigned(&two));
    let signed = import(&ledger, root_signed(&two, &SEED));
    ledger.add([level_change("hide", &signed.frames[0].id, "internal", "restricted")]);
    import(&ledger, each_signed(&two));
    let later = import(&ledger, root_signed(&two, &[2; 32]));
    assert_eq!(ledger.get(&later.frames[0]).unwrap().visibility(), Visibility::Restricted);

    let auditor = under(&ledger, Role::Auditor, "reviewer:*");
    let usage = json!(auditor.frame_usage(&Default::default()).unwrap());
    assert!(!bundle(&auditor, None).contains("secret") && !usage.to_string().contains("secret"));
    assert!(auditor.frame_proof(&signed.frames[0]).is_err());
    assert_verifies_alone(&auditor, &signed.frames[1].id, &public_key_for(&SEED));
}

#[test]
fn a_writer_sends_the_frames_of_the_providers_that_it_may_write_as() {
    let (ledger, envelope) = (trusting(), root_signed(&frames(&["a"]), &SEED));
    let writer = under(&ledger, Role::Writer, "adapter:cgp/docs");
    assert_eq!(verdicts(&import(&writer, &envelope)), [Valid]);
    // Not even an envelope that would add nothing.
    let other = under(&ledger, Role::Writer, "adapter:cgp/twin");
    assert_eq!(refusal(try_import(&other, LOCAL, &envelope)), [Code::Forbidden]);
    let trusted = writer.trust_provider(LOCAL, &public(&[2; 32]), TrustTerms::new(NAME, "own"));
    assert!(matches!(trusted, Err(Error::Forbidden(_))));
}

#[test]
fn an_applications_record_cannot_pose_as_a_frame() {
    let ledger = trusting();
    let real = ledger.get(&import(&ledger, root_signed(&frames(&["a"]), &SEED)).frames[0]).unwrap();
    let parsed = |json| serde_json::from_str::<Value>(json).unwrap();
    let (body, id) = (real.body(), format!("{}0", real.id()));
    let copy = json!({"kind": "evidence", "producedBy": real.produced_by(), "value": parsed(body.value),
        "details": parsed(body.details), "labels": parsed(body.labels)});
    ledger.add([with(record(&id, &[]), copy)]);
    assert!(ledger.get(&id).unwrap().control().frame.is_none() && ledger.frame_proof(&id).is_err());
    assert!(check_bundle(&ledger, bundle(&ledger, Some(&id))).providers.is_empty());
    assert_eq!(erase(&ledger, &id).erased, 1);
    let with_control = with(record("x", &[]), json!({"control": parsed(real.control_json())}));
    assert_eq!(refusal(ledger.append_json(with_control.to_string())), [Code::UnknownMember]);
}

#[test]
fn a_large_result_is_kept_in_order_or_not_at_all() {
    let (ledger, sent) = (trusting(), Vec::from_iter((0..5000).map(|n| frame(&n.to_string()))));
    let envelope = root_signed(&sent, &SEED);
    // The envelope is nested too deep to keep, which shows only once its frames are being sealed.
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(
        refusal(try_import(&ledger, LOCAL, changed(envelope.clone(), "/x", deep))),
        [Code::TooDeep]
    );
    let imported = import(&ledger, envelope);
    assert_eq!((verdicts(&imported), imported.appended), (vec![Valid; 5000], 5001));
    for index in [0, 4095, 4096, 4999] {
        assert_eq!(
            ledger.get(&imported.frames[index]).unwrap().label("frame").unwrap(),
            sent[index].id
        );
        assert_verifies_alone(&ledger, &imported.frames[index].id, &public_key_for(&SEED));
    }
}
