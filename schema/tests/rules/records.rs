//! What an accepted record holds, and what only some authors may write.

use serde_json::{Value, json};
use whyledger_schema::{
    Author, Code, Control, Hash, KINDS, Kind, Producer, Signal, Visibility, time,
};

use crate::support::*;

#[test]
fn a_built_signal_keeps_all_that_it_was_given() {
    let signal = Signal::new(json!([1]), 0.25, Producer::agent("a").unwrap(), "because")
        .id("new")
        .kind("acme.risk_score-2")
        .derived_from(["a"])
        .supersedes("old")
        .produced_at("2026-03-01T13:00+01:00".parse().unwrap())
        .subject("s")
        .label("k", "v")
        .detail("d", 2)
        .visibility(Visibility::Public);
    let mut written = Vec::new();
    signal.to_draft(Author::Caller).unwrap().write_json(&[0; 16], &mut written);
    let expected = json!({
        "id": "new", "kind": "acme.risk_score-2", "value": [1], "confidence": 0.25,
        "subjects": ["s"], "labels": {"k": "v"}, "visibility": "public", "supersedes": "old",
        "salt": "0".repeat(32),
        "provenance": {
            "producedBy": "agent:a", "producedAt": "2026-03-01T13:00:00+01:00",
            "rationale": "because", "derivedFrom": ["a", "old"], "details": {"d": 2},
        },
    });
    assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), expected);
}

#[test]
fn a_number_that_json_cannot_hold_is_refused() {
    let code = |value: f64, confidence: f64| {
        let signal = Signal::new(value, confidence, Producer::agent("a").unwrap(), "r");
        signal.to_draft(Author::Caller).unwrap_err()[0].code
    };
    assert_eq!(code(f64::NAN, 0.5), Code::InvalidValue);
    assert_eq!(code(1.0, f64::NAN), Code::InvalidConfidence);
}

#[test]
fn the_salt_organization_and_instant_are_kept() {
    let draft = accepted(json!({"salt": "07".repeat(16), "org": "acme"}));
    assert_eq!((draft.salt(), draft.org()), (Some([7; 16]), Some("acme")));
    assert_eq!(draft.produced_micros(), time::micros("2026-03-01T12:00:00Z"));
}

#[test]
fn zero_confidence_has_one_spelling() {
    for (sent, kept) in [(json!(-0.0), Some(0.0)), (json!(1), Some(1.0)), (json!(null), None)] {
        let confidence = accepted(json!({"confidence": sent})).header().confidence;
        assert_eq!(confidence.map(f64::to_bits), kept.map(f64::to_bits));
    }
}

#[test]
fn an_empty_or_null_collection_counts_as_absent() {
    let members = json!({"subjects": [], "labels": {}, "details": null, "kind": null});
    let draft = read(&record(members).to_string().replace("[]", "[ ]")).unwrap();
    assert_eq!(draft.body().parts(), ["1", "\"r\"", "", "", ""]);
}

#[test]
fn each_parent_is_kept_once_and_remembers_where_it_was_listed() {
    for (listed, supersedes, kept, positions) in [
        ("ab", None, "ab", vec![Some(0), Some(1)]),
        ("aab", None, "ab", vec![Some(0), Some(2)]),
        ("ab", Some("a"), "ab", vec![Some(0), Some(1)]),
        ("a", Some("b"), "ab", vec![Some(0), None]),
        ("aa", Some("b"), "ab", vec![Some(0), None]),
        ("abcdefggah", None, "abcdefgh", [0, 1, 2, 3, 4, 5, 6, 9].map(Some).into()),
    ] {
        let parents: Vec<_> = listed.chars().collect();
        let draft = accepted(json!({"derivedFrom": parents, "supersedes": supersedes}));
        assert_eq!(draft.derived_from().collect::<String>(), kept);
        let found: Vec<_> = draft.derived_from().map(|id| draft.listed_position(id)).collect();
        assert_eq!(found, positions, "{listed}");
    }
}

#[test]
fn a_faulty_parent_is_not_also_a_wrong_count() {
    assert_eq!(codes(json!({"kind": "answer", "derivedFrom": [1]})), [Code::WrongType]);
}

#[test]
fn evidence_that_names_no_source_gets_the_hash_of_its_value() {
    let hash = Hash::of(&[b"1"]).to_string();
    for (sent, kept) in [
        (json!({}), json!({"payloadHash": hash})),
        (json!({"page": 2}), json!({"page": 2, "payloadHash": hash})),
        (json!({"sourceUri": "urn:a"}), json!({"sourceUri": "urn:a"})),
        (json!({"payloadHash": "own"}), json!({"payloadHash": "own"})),
    ] {
        let draft = accepted(json!({"kind": "evidence", "producedBy": "tool:t", "details": sent}));
        assert_eq!(serde_json::from_str::<Value>(draft.body().details).unwrap(), kept);
    }
}

#[test]
fn details_tell_the_ledger_a_new_level_or_an_outcome() {
    let of_kind = |kind, details| {
        accepted(json!({
            "kind": kind, "producedBy": "reviewer:r", "derivedFrom": ["a"], "details": details,
        }))
    };
    let change = json!({"previousLevel": "restricted", "level": "public", "reason": "r"});
    let levels = (Visibility::Restricted, Visibility::Public);
    assert_eq!(of_kind("visibility", change).level_change(), Some(levels));
    for correct in [true, false] {
        let mut control = Control::default();
        of_kind("outcome", json!({"correct": correct})).fill_control(&mut control);
        assert_eq!(control.correct, Some(correct));
    }
}

#[test]
fn a_rules_reason_is_text_or_null() {
    for (reason, expected) in
        [(json!("r"), vec![]), (json!(null), vec![]), (json!(1), vec![Code::InvalidDetail])]
    {
        let trace = json!([{"rule": "r", "result": false, "reason": reason}]);
        let details = json!({"sessionId": "s", "ruleTrace": trace});
        let access = json!({"kind": "access", "producedBy": "reviewer:r", "details": details});
        assert_eq!(codes(access), expected);
    }
}

#[test]
fn importers_and_the_ledger_may_write_what_callers_may_not() {
    let audit = |producer, action: &str| json!({"kind": "audit", "producedBy": producer, "details": {"action": action}});
    let own_action = format!("{}erase", whyledger_schema::Action::PREFIX);
    for (members, code, importers_may) in [
        (json!({"producedAt": null}), Code::WrongType, true),
        (json!({"kind": "link", "producedBy": "adapter:a"}), Code::Reserved, false),
        (json!({"producedBy": Producer::LEDGER}), Code::Reserved, false),
        (audit("system:s", &own_action), Code::Reserved, false),
        (audit("agent:a", "export"), Code::WrongProducer, false),
    ] {
        assert_eq!(codes_from(Author::Caller, members.clone()), [code], "{members}");
        assert_eq!(codes_from(Author::Importer, members.clone()).is_empty(), importers_may);
        assert_eq!(codes_from(Author::Ledger, members.clone()), [], "{members}");
    }
}

#[test]
fn only_audits_and_links_are_bookkeeping() {
    let kinds = KINDS.iter().map(|rule| rule.kind).filter(|kind| kind.is_bookkeeping());
    assert_eq!(kinds.collect::<Vec<_>>(), [Kind::Audit, Kind::Link]);
}
