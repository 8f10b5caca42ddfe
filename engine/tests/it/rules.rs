//! Every rule has a fixture that breaks it and nothing else.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use whyledger::{
    Code, GapCode, GapFilter, GapStatus, GuardOptions, KINDS, Producer, ProducerKey, Signal,
    json_schema, limits, time,
};

use crate::support::*;

fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn invalid() -> impl Iterator<Item = Value> {
    lines(include_str!("../fixtures/invalid.ndjson"))
}

fn valid() -> impl Iterator<Item = Value> {
    lines(include_str!("../fixtures/valid.ndjson"))
}

fn prepared() -> Fixture {
    let ledger = Fixture::with(lines(include_str!("../fixtures/existing.ndjson")));
    ledger.add_reviewer(&Producer::reviewer("r").unwrap()).unwrap();
    ledger
        .add_producer_key(&Producer::agent("keyed").unwrap(), &ProducerKey::generate().public_hex())
        .unwrap();
    ledger
}

#[test]
fn each_invalid_fixture_fails_for_its_own_reason_and_leaves_only_a_gap() {
    let ledger = prepared();
    for case in invalid() {
        let (rule, before) = (&case["rule"], ledger.size().unwrap());
        let input = case["text"].as_str().map_or_else(|| case["record"].to_string(), str::to_owned);
        let error = ledger.append_json(&input).expect_err(&rule.to_string());
        let faults: Vec<_> = error
            .faults()
            .iter()
            .map(|fault| json!([fault.code, fault.pointer, fault.line]))
            .collect();
        assert_eq!(faults, [json!([case["code"], case["pointer"], 1])], "{rule}: {error}");

        assert_eq!(ledger.size().unwrap(), before + 1, "{rule}");
        let gap = ledger.gaps(&GapFilter::default()).unwrap().gaps.pop().unwrap();
        assert_eq!(
            json!([gap.code, gap.seq, gap.record, gap.rules]),
            json!(["refused", before, null, [case["code"]]]),
            "{rule}"
        );
    }
    assert!(!any_file_holds(&ledger.folder, "SECRET"));
    assert!(
        ledger.guard(&[""; 0], GuardOptions::default()).unwrap().ok,
        "a refusal belongs to no chain"
    );
}

#[test]
fn every_rule_of_admission_and_every_kind_has_a_fixture() {
    let pinned: BTreeSet<Code> =
        invalid().map(|case| case["code"].as_str().unwrap().parse().unwrap()).collect();
    let elsewhere = [Code::Forbidden, Code::TooLarge];
    let unpinned = Code::ALL.iter().filter(|code| {
        **code <= Code::TooDeep && !pinned.contains(code) && !elsewhere.contains(code)
    });
    assert_eq!(unpinned.collect::<Vec<_>>(), [&Code::TooDeep; 0]);
    let kinds: Vec<_> = valid().map(|record| record["kind"].clone()).collect();
    assert!(
        KINDS
            .iter()
            .all(|rule| ["link", ""].contains(&rule.name) || kinds.contains(&json!(rule.name)))
    );
}

#[test]
fn each_kind_is_accepted_with_no_gap_and_the_schemas_agree() {
    let [signal, stored] = ["signal", "record"].map(|name| {
        let (_, schema) = json_schema::all()
            .into_iter()
            .find(|(file, _)| file.starts_with(&format!("{name}.")))
            .unwrap();
        jsonschema::validator_for(schema.as_value()).unwrap()
    });
    for record in valid() {
        let ledger = prepared();
        assert_eq!(ledger.append_json(record.to_string()).unwrap()[0].gaps, [], "{record}");
        assert!(signal.is_valid(&record), "{record}");
        for record in ledger.records_from(0).unwrap() {
            stored.validate(&serde_json::to_value(record).unwrap()).unwrap();
        }
    }
    for case in invalid().filter(|case| case["inSchema"] == true) {
        assert!(!signal.is_valid(&case["record"]), "{}", case["rule"]);
    }
}

#[test]
fn a_misspelt_member_or_kind_is_named_with_the_nearest() {
    let ledger = Fixture::new();
    let message = |json: String| ledger.append_json(json).unwrap_err().to_string();
    let good = record("a", &[]).to_string();
    assert!(
        message(good.replace("derivedFrom", "derived_from"))
            .contains(r#"nearest known one is "derivedFrom""#)
    );
    assert!(
        message(with(record("a", &[]), json!({"kind": "Decision"})).to_string())
            .contains(r#"nearest is "decision""#)
    );
    assert!(message(good.replace("00Z", "00")).contains("no offset"));
}

#[test]
fn limits_are_inclusive() {
    let ledger = Fixture::new();
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    type Members<'a> = &'a dyn Fn(usize) -> Value;
    let cases: [(Members<'_>, usize, Code); 4] = [
        (&|bytes| json!({"id": "i".repeat(bytes)}), limits::NAME_BYTES, Code::InvalidId),
        (&|bytes| json!({"subjects": ["s".repeat(bytes)]}), limits::NAME_BYTES, Code::TooLarge),
        (&|count| json!({"subjects": vec!["s"; count]}), limits::TAGS, Code::TooLarge),
        (&|depth| json!({"value": nested(depth)}), limits::NESTING, Code::TooDeep),
    ];
    for (index, (members, limit, code)) in cases.into_iter().enumerate() {
        let json = |size| with(record(&index.to_string(), &[]), members(size)).to_string();
        assert_eq!(refusal(ledger.append_json(json(limit + 1))), [code]);
        ledger.append_json(json(limit)).unwrap();
    }
    let abyss =
        record("deep", &[]).to_string().replace("\"value of deep\"", &"[".repeat(1_000_000));
    assert_eq!(refusal(ledger.append_json(abyss)), [Code::TooDeep]);
    let huge =
        record("huge", &[]).to_string().replace("value of huge", &"x".repeat(limits::RECORD_BYTES));
    assert_eq!(refusal(ledger.append_json(huge)), [Code::TooLarge]);
}

#[test]
fn what_json_cannot_hold_is_refused_by_name() {
    let ledger = Fixture::new();
    let tool = || Producer::tool("t").unwrap();
    assert_eq!(
        refusal(ledger.append(Signal::new(1, f64::NAN, tool(), "r"))),
        [Code::InvalidConfidence]
    );
    let error =
        ledger.append(Signal::new(vec![Some((1, f32::INFINITY))], 1.0, tool(), "r")).unwrap_err();
    assert!(error.to_string().contains("inf"), "{error}");
    ledger.append(Signal::new(vec![None, Some(1.5)], None, tool(), "r")).unwrap();
    assert_eq!(Producer::system("system").unwrap_err().code, Code::AnonymousProducer);
}

#[test]
fn gaps_are_written_with_their_record_and_stay() {
    let ledger = Fixture::with([record("source", &[])]);
    let gaps_of = |id: &str, parents: &[&str], members| {
        let receipt =
            ledger.append_json(with(record(id, parents), members).to_string()).unwrap().remove(0);
        assert!(
            receipt.gaps.iter().all(|gap| gap.recorded_at == ledger.get(id).unwrap().recorded_at())
        );
        receipt.gaps.iter().map(|gap| gap.code).collect::<Vec<_>>()
    };
    assert_eq!(gaps_of("hunch", &[], json!({"producedBy": "agent:a"})), [GapCode::Ungrounded]);
    assert_eq!(gaps_of("tick", &[], json!({"producedBy": "system:cron"})), [GapCode::Ungrounded]);
    assert_eq!(gaps_of("typed", &[], json!({"producedBy": "user:u"})), []);
    assert_eq!(
        gaps_of("skew", &["source"], json!({"producedAt": "2026-03-01T12:59:00+01:00"})),
        []
    );
    assert_eq!(
        gaps_of("early", &["source"], json!({"producedAt": "2026-03-01T11:58:59Z"})),
        [GapCode::TimeInversion]
    );
    assert_eq!(
        gaps_of("soon", &[], json!({"producedAt": time::format(time::now() + 30 * time::SECOND)})),
        []
    );
    assert_eq!(
        gaps_of("future", &[], json!({"producedAt": time::format(time::now() + time::DAY)})),
        [GapCode::TimeInversion]
    );

    assert_eq!(
        gaps_of("fix", &["source"], json!({"producedBy": "agent:a", "supersedes": "hunch"})),
        []
    );
    let gaps = ledger.gaps_for("fix", &GapFilter::default()).unwrap().gaps;
    assert_eq!(
        gaps.iter().map(|gap| (gap.record.as_deref(), gap.status)).collect::<Vec<_>>(),
        [(Some("hunch"), GapStatus::Open)]
    );
    assert_eq!(
        why(&ledger, "fix"),
        ["fix", "source", "hunch"],
        "an audit record is no part of a walk"
    );
}
