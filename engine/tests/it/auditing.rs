//! The auditor's questions, on cases small enough to work out by hand.

use serde_json::json;
use whyledger::{
    AsOf, Code, Direction, Error, Field, Filter, GapCode, GapFilter, GapStatus, GuardOptions,
    Producer, WalkOptions, time,
};

use crate::support::*;

#[test]
fn as_of_a_time_shows_what_was_known_then() {
    let ledger = Fixture::with([
        with(record("hunch", &[]), json!({"producedBy": "agent:a"})),
        record("decision", &["hunch"]),
    ]);
    let then = time::micros(ledger.get("decision").unwrap().recorded_at()).unwrap();
    ledger.add([with(record("fix", &[]), json!({"supersedes": "decision"}))]);
    ledger.add([with(record("second fix", &[]), json!({"supersedes": "fix"}))]);
    ledger.acknowledge(3, &reviewer(), "Fine").unwrap();

    let attached = |as_of| {
        ledger
            .walk("decision", Direction::Up, &WalkOptions { as_of, ..WalkOptions::default() })
            .map(|chain| chain.attached().unwrap())
    };
    let (past, now) = (attached(Some(AsOf::Time(then))).unwrap(), attached(None).unwrap());
    assert_eq!((past.successors.len(), past.gaps[0].status), (0, GapStatus::Open));
    assert!(
        now.successors.iter().map(|record| record.id()).eq(["fix", "second fix"])
            && now.gaps[0].status == GapStatus::Acknowledged
    );
    assert!(
        matches!(attached(Some(AsOf::Time(then - 1))), Err(Error::NotFound(why)) if why.contains("by then"))
    );
}

#[test]
fn a_page_is_not_disturbed_by_later_appends() {
    let ledger = Fixture::with([
        record("a", &[]),
        record("b", &["a"]),
        record("c", &["b"]),
        record("d", &["c"]),
    ]);
    let first = ledger
        .walk("a", Direction::Down, &WalkOptions { limit: Some(3), ..WalkOptions::default() })
        .unwrap();
    ledger.add([record("late", &["a"])]);
    assert_eq!(
        ids(&ledger
            .walk("a", Direction::Down, &WalkOptions { next: first.next, ..WalkOptions::default() })
            .unwrap()),
        ["d"]
    );
}

#[test]
fn audit_records_are_found_only_by_their_kind_and_a_candidate_is_a_subject() {
    let assessment =
        json!({"kind": "assessment", "details": {"candidate": "c-1", "organization": "o"}});
    let audit = json!({"kind": "audit", "producedBy": "reviewer:r", "subjects": ["c-1"], "details": {"action": "look"}});
    let ledger = Fixture::with([
        record("a", &[]),
        with(record("b", &["a"]), assessment),
        with(record("c", &[]), audit),
    ]);
    let find = |kinds: &[&str]| {
        let filter = Filter {
            subject: Some("c-1".into()),
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            ..Filter::default()
        };
        ledger.find(&filter, &WalkOptions::default()).map(|found| ids(&found))
    };
    assert_eq!([find(&[]).unwrap(), find(&["audit"]).unwrap()], [["b"], ["c"]]);
    assert!(find(&["audti"]).unwrap_err().to_string().contains("audit"));
}

/// ```text
/// cv ── old ── first report ── first          shared ── both reports
///  └─── new ── second report ── second        extra  ── second report
/// ```
#[test]
fn a_diff_goes_down_to_where_the_chains_first_part() {
    let scored = |id, parents: &[&str], kind, value, by| {
        with(record(id, parents), json!({"kind": kind, "value": value, "producedBy": by}))
    };
    let ledger = Fixture::with([
        record("cv", &[]),
        record("shared", &[]),
        with(record("extra", &[]), json!({"kind": "input"})),
        scored("old", &["cv"], "signal", 2, "agent:v7"),
        with(scored("new", &["cv"], "signal", 4, "agent:v8"), json!({"confidence": 0.9})),
        scored("first report", &["old", "shared"], "report", 1, "agent:writer"),
        scored("second report", &["extra", "new", "shared"], "report", 1, "agent:writer"),
        scored("first", &["first report"], "decision", 0, "agent:judge"),
        scored("second", &["second report"], "decision", 1, "agent:judge"),
    ]);
    let diff = ledger.diff("first", "second").unwrap();
    let changed: Vec<_> = diff
        .changed
        .iter()
        .map(|change| (change.from.id(), change.to.id(), &change.fields[..], change.first))
        .collect();
    assert_eq!(
        changed,
        [
            ("first", "second", &[Field::Value][..], false),
            ("first report", "second report", &[], false),
            ("old", "new", &[Field::Value, Field::Confidence, Field::Producer], true),
        ]
    );
    assert_eq!(
        (diff.shared, diff.added[0].id(), diff.added.len(), diff.dropped.len()),
        (2, "extra", 1, 0)
    );
    assert!(ledger.diff("first", "first").unwrap().changed.is_empty());
}

#[test]
fn calibration_matches_a_case_worked_by_hand() {
    let said = |id, parents: &[&str], by, confidence: Option<f64>| {
        with(record(id, parents), json!({"producedBy": by, "confidence": confidence}))
    };
    let judged = |id, parent, correct| {
        with(record(id, &[parent]), json!({"kind": "outcome", "details": {"correct": correct}}))
    };
    let ledger = Fixture::with([
        said("s", &[], "tool:sensor", Some(0.6)),
        said("d1", &["s"], "agent:judge", Some(0.9)),
        said("d2", &["s"], "agent:judge", Some(1.0)),
        said("d3", &["s"], "agent:judge", Some(0.2)),
        said("d4", &["s"], "agent:judge", None),
        judged("o1", "d1", true),
        judged("o2", "d2", false),
        judged("mistake", "d3", true),
        with(judged("o3", "d3", false), json!({"supersedes": "mistake"})),
        judged("o4", "d4", true),
    ]);
    let rounded = |figures: [f64; 3]| figures.map(|figure| (figure * 1e4).round() / 1e4);
    let direct = ledger.calibration(false, None).unwrap();
    let [judge] = &direct.producers[..] else { panic!("{direct:?}") };
    // Confidence (0.9 + 1 + 0.2) / 3; one hit in three; Brier (0.01 + 1 + 0.04) / 3.
    assert_eq!(
        (judge.count, rounded([judge.mean_confidence, judge.hit_rate, judge.brier])),
        (3, [0.7, 0.3333, 0.35])
    );
    let bins: Vec<_> = judge
        .reliability
        .iter()
        .map(|bin| (bin.count, rounded([bin.from, bin.mean_confidence, bin.hit_rate])))
        .collect();
    assert_eq!(bins, [(1, [0.2, 0.2, 0.0]), (2, [0.9, 0.95, 0.5])]);

    let sensor = ledger.calibration(true, None).unwrap().producers.remove(1);
    // Beneath all four decisions, two of them right: Brier (2 × 0.16 + 2 × 0.36) / 4.
    assert_eq!(
        (sensor.count, rounded([sensor.mean_confidence, sensor.hit_rate, sensor.brier])),
        (4, [0.6, 0.5, 0.26])
    );
}

#[test]
fn gaps_are_filtered_summed_and_acknowledged() {
    let hunch = |id, by| with(record(id, &[]), json!({"producedBy": by}));
    let ledger =
        Fixture::with([hunch("a", "agent:one"), hunch("b", "agent:two"), record("clean", &[])]);
    let refused_from = time::now();
    ledger
        .append_json(with(hunch("c", "agent:two"), json!({"confidence": 7})).to_string())
        .unwrap_err();
    let seqs =
        |filter| ledger.gaps(&filter).unwrap().gaps.iter().map(|gap| gap.seq).collect::<Vec<_>>();
    let passes = |ids: &[&str], strict| {
        ledger.guard(ids, GuardOptions { strict, ..GuardOptions::default() }).unwrap().ok
    };
    assert!(!passes(&[], false) && !passes(&["clean", "a"], false) && passes(&["clean"], true));

    assert_eq!(
        refusal(ledger.acknowledge(4, &Producer::agent("one").unwrap(), "Mine")),
        [Code::WrongProducer]
    );
    assert_eq!(refusal(ledger.acknowledge(4, &reviewer(), " ")), [Code::InvalidValue]);
    assert!(matches!(ledger.acknowledge(1, &reviewer(), "No gap"), Err(Error::NotFound(_))));
    assert_eq!(
        ledger.acknowledge(4, &reviewer(), "Known").unwrap().acknowledged_by.as_deref(),
        Some("reviewer:ana")
    );
    assert!(passes(&["a"], false) && !passes(&["a"], true));

    let all = GapFilter::default;
    assert_eq!(seqs(GapFilter { codes: vec![GapCode::Refused], ..all() }), [6]);
    assert_eq!(seqs(GapFilter { producer: Some("agent:two".into()), ..all() }), [5, 6]);
    assert_eq!(seqs(GapFilter { statuses: vec![GapStatus::Acknowledged], ..all() }), [4]);
    assert_eq!(
        (
            seqs(GapFilter { since: Some(refused_from), ..all() }),
            seqs(GapFilter { until: Some(refused_from), ..all() })
        ),
        (vec![6], vec![4, 5])
    );
    let page = ledger.gaps(&GapFilter { limit: Some(2), ..all() }).unwrap();
    assert_eq!(
        json!(page.summary),
        json!({"total": 3, "byCode": {"refused": 1, "ungrounded": 2}, "byStatus": {"open": 2, "acknowledged": 1}})
    );
    assert_eq!(seqs(GapFilter { next: page.next, ..all() }), [6]);
}

#[test]
fn a_producer_cannot_strike_out_the_outcome_that_judges_it() {
    let outcome = |id, correct| {
        with(record(id, &["claim"]), json!({"kind": "outcome", "details": {"correct": correct}}))
    };
    let ledger = Fixture::with([record("claim", &[]), outcome("miss", false)]);
    let hit_rate = || ledger.calibration(false, None).unwrap().producers[0].hit_rate;
    ledger.add([with(record("strike", &[]), json!({"supersedes": "miss"}))]);
    assert_eq!(hit_rate(), 0.0);
    ledger.add([with(outcome("hit", true), json!({"supersedes": "strike"}))]);
    assert_eq!(hit_rate(), 1.0);
}
