//! The ledger's rule fixtures, as far as a record alone decides them.

use serde_json::{Value, json};
use whyledger_schema::Code;

use crate::support::*;

const VALID: &str = include_str!("../../../engine/tests/fixtures/valid.ndjson");
const INVALID: &str = include_str!("../../../engine/tests/fixtures/invalid.ndjson");

#[test]
fn each_valid_fixture_is_accepted_as_its_kind() {
    for line in VALID.lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let draft = read(line).expect(line);
        assert_eq!(draft.header().kind, record["kind"]);
        let name = draft.rule_kind().rule().name;
        assert!(name == record["kind"] || draft.header().kind.contains('.'), "{line}");
    }
}

#[test]
fn each_invalid_fixture_fails_for_its_own_reason_or_is_left_to_the_ledger() {
    for line in INVALID.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let input = case["text"].as_str().map_or_else(|| case["record"].to_string(), str::to_owned);
        let faults = read_all(&input).into_iter().filter_map(Result::err).flatten();
        let faults: Vec<_> = faults.map(|fault| json!([fault.code, fault.pointer])).collect();
        let code: Code = case["code"].as_str().unwrap().parse().unwrap();
        let needs_ledger = (Code::MissingParent..=Code::Forbidden).contains(&code);
        let expected = (!needs_ledger).then(|| json!([code, case["pointer"]]));
        assert_eq!(faults, Vec::from_iter(expected), "{}", case["rule"]);
    }
}
