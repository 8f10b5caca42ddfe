//! Tokens, clearances and the roster.

use std::sync::{Mutex, mpsc};

use serde_json::json;
use whyledger::{
    AsOf, BodyState, Code, Direction, EraseOptions, Error, ExportFormat, Filter, GapFilter, Grant,
    Label, Ledger, Producer, Role, Selection, Target, Visibility, WalkOptions, time,
};

use crate::support::*;

fn handle(ledger: &Ledger, role: Role, clearance: Visibility) -> Ledger {
    let grant = Grant {
        producers: vec!["tool:*".into(), "reviewer:ana".into()],
        ..Grant::new(role, Some(clearance))
    };
    ledger.authenticate(&ledger.create_token(grant).unwrap().token).unwrap()
}

#[test]
fn a_token_is_stored_as_a_hash_and_ends_at_once_in_every_process() {
    let ledger = Fixture::new();
    let (other_process, made) = (
        place(&ledger.folder).open().unwrap(),
        ledger.create_token(Grant::new(Role::Reader, None)).unwrap(),
    );
    assert!(
        other_process.authenticate(&made.token).is_ok()
            && !any_file_holds(&ledger.folder, &made.token[11..])
    );
    ledger.revoke_token(made.details.id).unwrap();
    assert!(matches!(other_process.authenticate(&made.token), Err(Error::Unauthenticated)));

    let expires = time::now() + time::SECOND;
    let brief = ledger
        .create_token(Grant { expires: Some(expires), ..Grant::new(Role::Reader, None) })
        .unwrap();
    assert!(ledger.authenticate(&brief.token).is_ok() || time::now() >= expires);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(ledger.authenticate(&brief.token).is_err());
    assert!(ledger.create_token(Grant::new(Role::Writer, None)).is_err());
    assert!(
        ledger
            .create_token(Grant {
                producers: vec!["scorer".into()],
                ..Grant::new(Role::Writer, None)
            })
            .is_err()
    );
    assert!(
        handle(&ledger, Role::Admin, Visibility::Internal)
            .create_token(Grant::new(Role::Admin, None))
            .is_err()
    );
}

#[test]
fn a_token_writes_only_as_its_producers_and_marks_what_it_writes() {
    let ledger = Fixture::new();
    let writer = handle(&ledger, Role::Writer, Visibility::Internal);
    writer.append_json(record("a", &[]).to_string()).unwrap();
    assert_eq!(ledger.get("a").unwrap().control().token, writer.token_id());
    assert_eq!(
        refusal(
            writer.append_json(
                with(record("b", &[]), json!({"producedBy": "user:boss"})).to_string()
            )
        ),
        [Code::Forbidden]
    );
    let gap = ledger.gaps(&GapFilter::default()).unwrap().gaps.remove(0);
    assert_eq!((gap.token, gap.producer.as_deref()), (writer.token_id(), Some("user:boss")));
    let auditor = handle(&ledger, Role::Auditor, Visibility::Internal);
    assert_eq!(
        refusal(auditor.acknowledge(gap.seq, &Producer::reviewer("bo").unwrap(), "r")),
        [Code::Forbidden]
    );
    auditor.acknowledge(gap.seq, &reviewer(), "r").unwrap();
}

#[test]
fn a_body_above_the_clearance_leaks_nowhere() {
    let secret = json!({"visibility": "restricted", "value": "SECRET", "rationale": "SECRET", "subjects": ["SECRET"], "labels": {"k": "SECRET"}});
    let verdict =
        json!({"kind": "outcome", "visibility": "restricted", "details": {"correct": true}});
    let ledger = Fixture::with([
        record("open", &[]),
        with(record("closed", &["open"]), secret.clone()),
        with(record("fix", &[]), with(secret.clone(), json!({"supersedes": "open"}))),
        record("child", &["closed"]),
        with(record("verdict", &["child"]), verdict),
    ]);
    let (auditor, all) =
        (handle(&ledger, Role::Auditor, Visibility::Internal), WalkOptions::default());
    let walks = [
        auditor.walk("verdict", Direction::Up, &all),
        auditor.walk("open", Direction::Down, &all),
        auditor.stale(&all),
        auditor.find(&Filter::default(), &all),
    ];
    let mut answers: Vec<_> = walks
        .into_iter()
        .map(|chain| String::from_utf8(chain.unwrap().to_json().unwrap()).unwrap())
        .collect();
    answers
        .extend(ExportFormat::ALL.iter().map(|format| export(&auditor, Selection::All, *format)));
    answers.extend(
        [json!(auditor.records_from(0).unwrap()), json!(auditor.diff("open", "closed").unwrap())]
            .map(|answer| answer.to_string()),
    );
    answers.push(
        handle(&ledger, Role::Writer, Visibility::Internal)
            .append_json(
                with(record("closed", &["open"]), json!({"visibility": "restricted"})).to_string(),
            )
            .unwrap_err()
            .to_string(),
    );
    assert!(
        answers.iter().all(|answer| !answer.contains("SECRET") && !answer.contains("\"correct\""))
    );
    assert!(!auditor.diff("open", "closed").unwrap().changed[0].values_compared);

    let by_tag = [
        Filter { subject: Some("SECRET".into()), ..Filter::default() },
        Filter { labels: vec![Label("k".into(), "SECRET".into())], ..Filter::default() },
    ];
    for (reader, sees) in [(&auditor, 0), (&*ledger, 1)] {
        assert!(by_tag.iter().all(|filter| reader.find(filter, &all).unwrap().count() == 2 * sees
            && reader.impact_of(filter, &all).unwrap().count() == 4 * sees));
        assert_eq!(reader.calibration(true, None).unwrap().outcomes, sees as u64);
    }
    assert_eq!(
        handle(&ledger, Role::Reader, Visibility::Public).get("open").unwrap().body_state(),
        BodyState::Hidden
    );
}

#[test]
fn a_level_applies_at_once_and_only_an_admin_lowers_it() {
    let ledger = Fixture::with([record("a", &[])]);
    let (writer, admin) = (
        handle(&ledger, Role::Writer, Visibility::Internal),
        handle(&ledger, Role::Admin, Visibility::Restricted),
    );
    writer.append_json(level_change("raise", "a", "internal", "restricted").to_string()).unwrap();
    ledger.erase(&Target::Id("raise".into()), &reviewer(), "r", EraseOptions::default()).unwrap();
    let then = writer
        .walk(
            "a",
            Direction::Up,
            &WalkOptions { as_of: Some(AsOf::Seq(1)), ..WalkOptions::default() },
        )
        .unwrap();
    assert_eq!(then.records().next().unwrap().unwrap().body_state(), BodyState::Hidden);

    let lower = level_change("lower", "a", "restricted", "public").to_string();
    assert_eq!(refusal(writer.append_json(&lower)), [Code::Forbidden]);
    admin.append_json(&lower).unwrap();
    assert_eq!(
        (writer.get("a").unwrap().visibility(), writer.get("a").unwrap().body().value),
        (Visibility::Public, "\"value of a\"")
    );
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some("a"))));
}

#[test]
fn a_tokens_reads_of_restricted_bodies_go_on_record() {
    let ledger = Fixture::with([
        with(record("a", &[]), json!({"visibility": "restricted"})),
        record("b", &["a"]),
    ]);
    let reader = handle(&ledger, Role::Reader, Visibility::Restricted);
    reader.get("b").unwrap();
    assert!(!reader.has_unrecorded_reads());
    assert_eq!(reader.lineage("b").unwrap().count(), 2);
    reader.record_reads().unwrap();
    let entry = ledger.records_from(4).unwrap().remove(0).control();
    assert_eq!((entry.read, entry.token, ledger.size().unwrap()), (vec![1], reader.token_id(), 5));
}

#[test]
fn a_flood_of_refusals_is_merged_into_one_entry_with_a_count() {
    let ledger = Fixture::new();
    let writer = handle(&ledger, Role::Writer, Visibility::Internal);
    (0..500).for_each(|_| assert!(writer.append_json("7").is_err()));
    let gaps = ledger.gaps(&GapFilter::default()).unwrap().gaps;
    assert_eq!((gaps.len(), gaps[60].count, gaps[60].token), (61, Some(440), writer.token_id()));
}

#[test]
fn a_full_write_queue_turns_callers_away_and_loses_nothing() {
    static HELD: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());
    let (ledger, (sender, outcomes)) = (Fixture::new(), mpsc::channel());
    for index in 0..4100 {
        let (json, sender) = (record(&index.to_string(), &[]).to_string(), sender.clone());
        ledger.append_json_later(
            json.as_bytes(),
            |task| HELD.lock().unwrap().push(task),
            move |outcome| sender.send(outcome).unwrap(),
        );
    }
    assert_eq!(
        outcomes.try_iter().filter(|outcome| matches!(outcome, Err(Error::Overloaded))).count(),
        4
    );
    let commit = HELD.lock().unwrap().remove(0);
    commit();
    assert_eq!(
        (outcomes.try_iter().filter(Result::is_ok).count(), ledger.size().unwrap()),
        (4096, 4097)
    );
}

#[test]
fn a_roster_once_made_is_never_open_again() {
    let ledger = Fixture::new();
    let as_ana = |id| {
        ledger.append_json(with(record(id, &[]), json!({"producedBy": "reviewer:ana"})).to_string())
    };
    assert!(as_ana("before").is_ok() && ledger.roster().unwrap().is_none());
    ledger.add_reviewer(&reviewer()).unwrap();
    assert!(
        as_ana("listed").is_ok() && ledger.roster().unwrap() == Some(vec!["reviewer:ana".into()])
    );
    ledger.remove_reviewer(&reviewer()).unwrap();
    assert_eq!(refusal(as_ana("after")), [Code::NotOnRoster]);
    assert_eq!(
        refusal(ledger.hold(&Target::Id("listed".into()), &reviewer(), "r")),
        [Code::NotOnRoster]
    );
}

#[test]
fn lowering_a_level_needs_the_clearance_to_read_it() {
    let ledger = Fixture::with([with(record("a", &[]), json!({"visibility": "restricted"}))]);
    let lower = ndjson([level_change("v", "a", "restricted", "internal")]);
    let admin = |clearance| handle(&ledger, Role::Admin, clearance);
    assert_eq!(refusal(admin(Visibility::Internal).append_json(&lower)), [Code::Forbidden]);
    admin(Visibility::Restricted).append_json(&lower).unwrap();
}

#[test]
fn only_an_auditor_sees_what_is_recorded_of_refusals_and_tokens() {
    let ledger = Fixture::with([with(record("a", &[]), json!({"producedBy": "agent:guesser"}))]);
    refusal(ledger.append_json(ndjson([record("b", &["nowhere"])])));
    for (role, audits) in [(Role::Reader, false), (Role::Writer, false), (Role::Auditor, true)] {
        let records = handle(&ledger, role, Visibility::Restricted).records_from(0).unwrap();
        let text = serde_json::to_string(&records).unwrap();
        assert_eq!([text.contains("missing-parent"), text.contains("clearance")], [audits; 2]);
        assert!(text.contains("gave nothing that it derives from"));
    }
}
