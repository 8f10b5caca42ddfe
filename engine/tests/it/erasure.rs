//! Erasing a person.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use serde_json::{Value, json};
use whyledger::{
    BodyState, Code, Direction, EraseOptions, EraseReport, ExportFormat, Filter, Ledger, Producer,
    Result, Selection, Target, WalkOptions,
};

use crate::support::*;

const PERSON: &str = "person:17";

fn about(id: &str, parents: &[&str], subjects: &[&str]) -> Value {
    with(record(id, parents), json!({"subjects": subjects}))
}

/// ```text
/// own ── summary        both        neighbour (person:170)
/// ```
fn sample() -> Fixture {
    Fixture::with([
        about("own", &[], &[PERSON]),
        record("summary", &["own"]),
        about("both", &[], &[PERSON, "other"]),
        about("neighbour", &[], &["person:170"]),
    ])
}

fn person() -> Target {
    Target::Subject(PERSON.into())
}

fn erase(ledger: &Ledger, options: EraseOptions) -> Result<EraseReport> {
    ledger.erase(&person(), &reviewer(), &format!("{PERSON} asked"), options)
}

const EVERYTHING: EraseOptions =
    EraseOptions { with_derived: true, with_shared: true, skip_blocked: false };

fn holds_person(folder: &tempfile::TempDir) -> bool {
    ["value of own", "person:17\"", "person:17 "].iter().any(|text| any_file_holds(folder, text))
}

#[test]
fn a_preview_changes_nothing_and_each_further_step_needs_its_own_flag() {
    let ledger = sample();
    let preview = ledger.preview_erasure(&person(), EraseOptions::default()).unwrap();
    assert_eq!(
        json!([preview.erased, preview.records, preview.derived, preview.shared]),
        json!([0, [{"id": "own", "kind": "signal", "producer": "tool:test"}], ["summary"], ["both"]])
    );
    assert_eq!(ledger.size().unwrap(), 5);

    let erased = || {
        ["own", "summary", "both", "neighbour"]
            .map(|id| ledger.get(id).unwrap().body_state() == BodyState::Erased)
    };
    let options = EraseOptions { with_derived: true, ..EraseOptions::default() };
    assert_eq!(
        (erase(&ledger, options).unwrap().erased, erased()),
        (2, [true, true, false, false])
    );
    assert_eq!(
        (erase(&ledger, EVERYTHING).unwrap().erased, erased()),
        (1, [true, true, true, false])
    );
    assert_eq!(erase(&ledger, EVERYTHING).unwrap().seq, None);
    assert_eq!(
        refusal(ledger.erase(&person(), &Producer::agent("a").unwrap(), "r", EVERYTHING)),
        [Code::WrongProducer]
    );
}

#[test]
fn what_derives_from_a_person_can_still_be_erased_after_them() {
    let ledger = sample();
    assert_eq!(erase(&ledger, EraseOptions::default()).unwrap().derived, ["summary"]);
    let report =
        erase(&ledger, EraseOptions { with_derived: true, ..EraseOptions::default() }).unwrap();
    assert_eq!((report.erased, &*report.records[0].id), (1, "summary"));
}

#[test]
fn afterwards_no_file_holds_the_person_and_every_proof_still_verifies() {
    let ledger = sample();
    let escaped = json!({"kind": "audit", "producedBy": "reviewer:r", "details": {"action": "phone", "with": "ESCAPED"}});
    ledger
        .append_json(
            with(record("call", &[]), escaped).to_string().replace("ESCAPED", "person\\u003a17"),
        )
        .unwrap();
    ledger.hold(&person(), &reviewer(), "A claim").unwrap();
    ledger.release(&person(), &reviewer(), &format!("{PERSON} settled")).unwrap();
    export(
        &ledger,
        Selection::Matching(Filter { subject: Some(PERSON.into()), ..Filter::default() }),
        ExportFormat::Csv,
    );
    fs::write(in_log(&ledger.folder, "torn-0-0-0"), "value of own").unwrap();
    let (old_bundle, proof, hash) =
        (bundle(&ledger, None), ledger.prove("own").unwrap(), ledger.get("own").unwrap().hash());
    let (other_process, begun) =
        (place(&ledger.folder).open().unwrap(), ledger.lineage("summary").unwrap());

    let report = erase(&ledger, EVERYTHING).unwrap();
    assert_eq!((report.erased, report.audit_records), (3, 4));
    assert!(
        !holds_person(&ledger.folder)
            && !any_file_holds(&ledger.folder, "u003a17")
            && any_file_holds(&ledger.folder, "person:170")
    );
    assert!(begun.map(Result::unwrap).all(|record| record.body_state() == BodyState::Erased));
    assert_eq!(
        other_process
            .find(
                &Filter { subject: Some(PERSON.into()), ..Filter::default() },
                &WalkOptions::default()
            )
            .unwrap()
            .count(),
        0
    );

    let erasure = ledger
        .walk("own", Direction::Up, &WalkOptions::default())
        .unwrap()
        .attached()
        .unwrap()
        .erasures
        .remove(0);
    assert_eq!(
        (&*erasure.record, &*erasure.by, erasure.reason.as_deref()),
        ("own", "reviewer:ana", Some("[subject] asked"))
    );
    let resent = ledger.append_json(about("own", &[], &[PERSON]).to_string()).unwrap().remove(0);
    assert!(resent.duplicate && resent.hash == hash && !holds_person(&ledger.folder));

    proof.verify(&hash, &ledger.key().unwrap()).unwrap();
    assert_sound(&check_bundle(&ledger, old_bundle));
    assert_sound(
        &ledger
            .verify(&whyledger::VerifyOptions {
                checkpoint: Some(&proof.checkpoint),
                ..Default::default()
            })
            .unwrap(),
    );
    let text = bundle(&ledger, Some("summary"));
    let report = check_bundle(&ledger, &text);
    assert!(
        report.ok && report.withheld.len() == 2 && report.withheld.iter().all(|body| body.erased)
    );
}

#[test]
fn a_body_cannot_pass_as_erased_without_a_record_of_it() {
    let ledger = Fixture::with([with(record("a", &[]), json!({"visibility": "restricted"}))]);
    let auditor = ledger
        .authenticate(
            &ledger
                .create_token(whyledger::Grant::new(whyledger::Role::Auditor, None))
                .unwrap()
                .token,
        )
        .unwrap();
    let text = bundle(&auditor, None);
    assert_sound(&check_bundle(&ledger, &text));
    assert_eq!(
        check_bundle(&ledger, text.replace("\"hidden\":", "\"erased\":")).faults[0].seq,
        Some(1)
    );
}

#[test]
fn on_files_opening_finishes_an_erasure_that_a_crash_cut_short() {
    let before = sample().closed();
    let after = copy_folder(before.path());
    erase(&Ledger::open(&after).unwrap(), EVERYTHING).unwrap();
    let (old, new) = (fs::read(segment(&before)).unwrap(), fs::read(segment(&after)).unwrap());
    // The erasure's record is committed, and zeroing got as far as `done`.
    for done in (0..old.len()).step_by(37) {
        let folder = copy_folder(before.path());
        fs::write(segment(&folder), [&new[..done], &old[done..], &new[old.len()..]].concat())
            .unwrap();
        assert_sound(&verify_folder(&folder));
        assert_eq!(
            Ledger::open(&folder).unwrap().get("own").unwrap().body_state(),
            BodyState::Erased
        );
        assert_eq!(fs::read(segment(&folder)).unwrap(), new, "{done} bytes done");
        assert!(!holds_person(&folder));
    }
}

#[test]
fn holds_and_the_retention_keep_bodies() {
    let ledger = sample();
    ledger.hold(&person(), &reviewer(), "A claim").unwrap();
    ledger.hold(&Target::Id("both".into()), &reviewer(), "Another").unwrap();
    assert_eq!(
        refusal(ledger.erase(&Target::Id("own".into()), &reviewer(), "r", EVERYTHING)),
        [Code::Held]
    );
    assert_eq!(ledger.release(&person(), &reviewer(), "Settled").unwrap().len(), 1);
    assert!(ledger.release(&person(), &reviewer(), "Again").is_err());
    assert_eq!(
        (refusal(erase(&ledger, EVERYTHING)), ledger.holds().unwrap().len()),
        (vec![Code::Held], 1)
    );

    ledger.set_retention(30, &reviewer(), "Policy").unwrap();
    assert_eq!(refusal(erase(&ledger, EVERYTHING)), [Code::Held, Code::Retained]);
    assert!(holds_person(&ledger.folder));
    ledger.set_retention(0, &reviewer(), "Policy").unwrap();
    let report = erase(&ledger, EraseOptions { skip_blocked: true, ..EVERYTHING }).unwrap();
    assert_eq!((report.erased, report.held), (2, vec!["both".into()]));
}

#[test]
fn erasure_reaches_the_document_that_a_record_was_imported_from() {
    let (ledger, document) = (
        Fixture::new(),
        br#"{"entity": {"urn:a": {"name": "SECRET"}, "urn:b": {"name": "kept"}}}"#,
    );
    ledger.import(&document[..], None).unwrap();
    assert_eq!(
        ledger
            .erase(&Target::Id("urn:a".into()), &reviewer(), "r", EraseOptions::default())
            .unwrap()
            .erased,
        2
    );
    assert_eq!(ledger.import(&document[..], None).unwrap().appended, 0);
    assert!(
        !any_file_holds(&ledger.folder, "SECRET")
            && ledger.get("urn:b").unwrap().body().value.contains("kept")
    );
}

#[test]
fn a_reader_never_sees_half_a_body() {
    let value: String = std::iter::repeat_with(fastrand::alphanumeric).take(900).collect();
    let ledger = Fixture::with(
        (0..60).map(|index| with(record(&index.to_string(), &[]), json!({"value": value}))),
    );
    let (reader, is_done) = (place(&ledger.folder).open().unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            let view = reader.view().unwrap();
            while !is_done.load(Ordering::Relaxed) {
                for record in view.records(1..61).map(Result::unwrap) {
                    assert!(record.value::<&str>().unwrap().is_none_or(|read| read == value));
                }
            }
        });
        let erased = (0..60).try_for_each(|index| {
            ledger
                .erase(&Target::Id(index.to_string()), &reviewer(), "r", EraseOptions::default())
                .map(drop)
        });
        is_done.store(true, Ordering::Relaxed);
        erased.unwrap();
    });
}

#[test]
fn an_erasure_during_an_export_leaves_a_bundle_that_verifies() {
    let ledger = Fixture::with([record("a", &[])]);
    let (export, mut bundle) = (ledger.export(&Default::default()).unwrap(), Vec::new());
    ledger.erase(&Target::Id("a".into()), &reviewer(), "Asked", Default::default()).unwrap();
    export.write_to(&mut bundle, &|_| {}).unwrap();
    let report = check_bundle(&ledger, &bundle);
    assert!(report.ok && report.withheld.len() == 1, "{report:?}");
}
