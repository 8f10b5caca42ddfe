//! Each limit, from both sides.

use serde_json::{Value, json};
use whyledger_schema::{Code, limits};

use crate::support::*;

#[test]
fn every_limit_is_inclusive() {
    let text = |bytes| "x".repeat(bytes);
    let labels = |count: usize| (0..count).map(|key| (key.to_string(), "")).collect::<Value>();
    type Members<'a> = &'a dyn Fn(usize) -> Value;
    let cases: [(Members<'_>, usize, Code); 9] = [
        (&|bytes| json!({"id": text(bytes)}), limits::NAME_BYTES, Code::InvalidId),
        (&|bytes| json!({"kind": text(bytes - 2) + ".x"}), limits::KIND_BYTES, Code::UnknownKind),
        (
            &|bytes| json!({"producedBy": format!("tool:{}", text(bytes - 5))}),
            limits::NAME_BYTES,
            Code::InvalidProducer,
        ),
        (&|bytes| json!({"subjects": [text(bytes)]}), limits::NAME_BYTES, Code::TooLarge),
        (&|bytes| json!({"labels": {text(bytes): ""}}), limits::NAME_BYTES, Code::TooLarge),
        (&|bytes| json!({"labels": {"k": text(bytes)}}), limits::NAME_BYTES, Code::TooLarge),
        (&|count| json!({"subjects": vec!["s"; count]}), limits::TAGS, Code::TooLarge),
        (&|count| json!({"labels": labels(count)}), limits::TAGS, Code::TooLarge),
        (
            &|chars| json!({"id": "é".repeat(20), "subjects": ["é".repeat(chars)]}),
            limits::SUBJECT_IN_ID_CHARS - 1,
            Code::IdContainsSubject,
        ),
    ];
    for (index, (members, limit, code)) in cases.into_iter().enumerate() {
        assert_eq!(codes(members(limit)), [], "case {index}");
        assert_eq!(codes(members(limit + 1)), [code], "case {index}");
    }
}

#[test]
fn faults_stop_at_the_limit() {
    let unknown = (0..=limits::FAULTS).map(|name| (name.to_string(), 1)).collect();
    assert_eq!(codes(unknown), [Code::UnknownMember; limits::FAULTS]);
    let parents = json!({"derivedFrom": vec![1; limits::FAULTS + 1]});
    assert_eq!(codes(parents), [Code::WrongType; limits::FAULTS]);
}
