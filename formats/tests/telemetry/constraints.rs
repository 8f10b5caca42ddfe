//! What the schemas cannot vouch for: shapes, versions, spellings of JSON, messages and limits.

use serde_json::{Value, json};
use whyledger_formats::telemetry::{EventType::*, Reader, Shape, check};
use whyledger_schema::{Code, limits};

use crate::support::*;

fn retrieval(data: Value) -> Value {
    document(Shape::Event, &[with_data(event(Retrieved), data)])
}

#[test]
fn a_shape_is_told_from_other_formats_even_when_broken() {
    for (names, shape) in [
        ("", None),
        ("entity agent prefix", None),
        ("eventType eventTime run job producer schemaURL", None),
        ("type id result", None),
        ("id kind value confidence provenance", None),
        ("document_type", None),
        ("started_at", None),
        ("roles operator", None),
        ("schema_version", Some(Shape::Session)),
        ("schema_version id document_type", Some(Shape::Session)),
        ("session_id events", Some(Shape::Session)),
        ("schema_version session_id started_at id roles operator", Some(Shape::Session)),
        ("schema_version roles", Some(Shape::Manifest)),
        ("id operator", Some(Shape::Manifest)),
        ("schema_version id roles operator session_id document_type", Some(Shape::Manifest)),
    ] {
        let object: Value = names.split_whitespace().map(|name| (name, "x")).collect();
        assert_eq!(Shape::of(&format!("\n {object:#}")), shape, "{names}");
    }
    assert_eq!(Shape::of(r#"{"document_type":"session"}"#), Some(Shape::Session));
    assert_eq!(Shape::of(r#"[{"schema_version":"1.0"}]"#), None);
    assert_faults(&check("[]", Reader::Strict), &[(Code::WrongType, "")]);
    assert_faults(&check(" {} ", Reader::Strict), &[(Code::MissingMember, ""); 3]);
}

#[test]
fn a_consumer_takes_every_minor_of_version_1_and_no_other_version() {
    let refused = [(Code::InvalidValue, "/schema_version")];
    for shape in DELIVERIES.into_iter().chain([Shape::Manifest]) {
        let at = |version| {
            with(document(shape, &[event(Cited)]), json!({"schema_version": version})).to_string()
        };
        for later in ["1.1", "1.10", "1.99999999999999999999999"] {
            assert_faults(&check(&at(later), Reader::Consumer), &[]);
            assert_faults(&check(&at(later), Reader::Strict), &refused);
        }
        for other in ["0.1", "2.0", "11.0", "1", "1.", "1.00", "1.1.0", "1.x", "1.+1", ""] {
            let faults = check(&at(other), Reader::Consumer);
            assert_faults(&faults, &refused);
            assert!(faults[0].message.contains("a version 1.x"));
        }
    }
}

#[test]
fn only_a_later_minor_brings_new_event_types_to_a_consumer() {
    for shape in DELIVERIES {
        let faults = |version, members| {
            let document = document(shape, &[with(event(TurnStarted), members)]);
            check(&with(document, json!({"schema_version": version})).to_string(), Reader::Consumer)
        };
        let at = |member| format!("{}/{member}", first_event(shape));
        let (new, refused) =
            (json!({"type": "content_rated"}), [(Code::InvalidValue, &*at("type"))]);
        assert_faults(&faults("1.1", new.clone()), &[]);
        assert_faults(&faults("1.0", new.clone()), &refused);
        for retired in ["content_displayed", "content_reproduced"] {
            assert_faults(&faults("1.1", json!({"type": retired})), &refused);
        }
        assert_faults(
            &faults("1.1", with(new, json!({"timestamp": "now", "data": {"ip_hash": "00"}}))),
            &[(Code::InvalidValue, &at("timestamp")), (Code::InvalidDocument, &at("data/ip_hash"))],
        );
    }
}

#[test]
fn a_time_is_rfc_3339_and_no_other_form_of_iso_8601() {
    let faults = |time| strict(&with(document(Shape::Session, &[]), json!({"ended_at": time})));
    for time in [
        "0000-01-01T00:00:00+23:59",
        "9999-12-31T23:59:59-23:59",
        "2024-02-29t12:00:00.0123456789012z",
        "2016-12-31T23:59:60Z",
        "2017-01-01T05:29:60.5+05:30",
        "2016-12-31T15:59:60-08:00",
    ] {
        assert_eq!(faults(time), [], "{time}");
    }
    for time in [
        "2026-02-29T12:00:00Z",
        "2026-13-01T12:00:00Z",
        "+026-03-01T12:00:00Z",
        "202-003-01T12:00:00Z",
        "2026-03-01 12:00:00Z",
        "20260301T120000Z",
        "2026-03-01T12:00Z",
        "2026-03-01T12:00:00",
        "2026-03-01T24:00:00Z",
        "2026-03-01T12:60:00Z",
        "2026-03-01T12:00:60Z",
        "2016-12-31T23:59:61Z",
        "2016-12-31T23:59:60+01:00",
        "2026-03-01T12:00:00.Z",
        "2026-03-01T12:00:00,5Z",
        "2026-03-01T12:00:00+0100",
        "2026-03-01T12:00:00+24:00",
        "2026-03-01T12:00:00-01:60",
        "2026-03-01T12:00:00+01:00:00",
        "2026-03-01T12:00:00Z[UTC]",
        "2026-03-0١T12:00:00Z",
    ] {
        assert_faults(&faults(time), &[(Code::InvalidValue, "/ended_at")]);
    }
}

#[test]
fn an_integer_is_any_number_without_a_fraction() {
    let faults = |number: &str| {
        let document = retrieval(json!({"response_bytes": "NUMBER"})).to_string();
        check(&document.replace("\"NUMBER\"", number), Reader::Strict)
    };
    for number in ["0", "-0", "-0.0", "1.0", "1e2", "150E-1", &"9".repeat(400)] {
        assert_eq!(faults(number), [], "{number}");
    }
    for other in ["1.5", "1e-1", "1E-1", "1e400", "true", "null", "\"1\""] {
        assert_faults(&faults(other), &[(Code::WrongType, "/event/data/response_bytes")]);
    }
}

#[test]
fn escapes_and_white_space_change_nothing() {
    let events = [Cited, Presented, Engaged].map(event);
    let text = format!("\r\n{:#}\t", document(Shape::Session, &events));
    let escaped = text.replace("content_", r"content\u005f").replacen("\"c\"", r#""\u0063""#, 1);
    assert_faults(&check(&escaped, Reader::Strict), &[]);
    let empty = document(Shape::Batch, &[]).to_string().replace("[]", "[ \n ]");
    assert_faults(&check(&empty, Reader::Strict), &[(Code::InvalidValue, "/events")]);
}

#[test]
fn a_repeated_key_is_a_fault_wherever_members_are_read() {
    let turn = with(event(TurnStarted), json!({"turn": {"privacy_level": "full"}}));
    let session = document(Shape::Session, &[turn, event(Grounded)]);
    let coverage =
        json!({"endpoint": "https://example.com", "coverage": {"a/b": {"mode": "sampled"}}});
    let manifest = with(manifest(), json!({"telemetry": coverage}));
    for (document, name, pointer) in [
        (&session, "session_id", "/session_id"),
        (&session, "timestamp", "/events/0/timestamp"),
        (&session, "privacy_level", "/events/0/turn/privacy_level"),
        (&session, "scope", "/events/1/data/scope"),
        (&manifest, "name", "/operator/name"),
        (&manifest, "a/b", "/telemetry/coverage/a~1b"),
    ] {
        let key = format!("\"{name}\":");
        let member = format!("{key}{},", document.pointer(pointer).unwrap());
        let text = document.to_string().replacen(&key, &(member + &key), 1);
        assert_faults(&check(&text, Reader::Strict), &[(Code::RepeatedMember, pointer)]);
    }
}

#[test]
fn a_message_says_what_was_expected() {
    let roles = |roles| with(manifest(), json!({"roles": roles}));
    for (document, message) in [
        (retrieval(json!({"verified": 1})), "expected a boolean, found a number"),
        (retrieval(json!({"response_status": 99})), "expected at least 100"),
        (retrieval(json!({"response_status": 600})), "expected at most 599"),
        (
            retrieval(json!({"country": "gb"})),
            r#"expected a country code of two capital letters, found "gb""#,
        ),
        (roles(json!(["x"])), r#"expected "content_owner" or "agent" or "platform", found "x""#),
        (roles(json!(["agent", "agent"])), r#""agent" is listed twice"#),
        (without(manifest(), "id"), r#""id" is required"#),
    ] {
        let messages: Vec<_> = strict(&document).into_iter().map(|fault| fault.message).collect();
        assert_eq!(messages, [message]);
    }
}

#[test]
fn faults_stop_at_the_limit() {
    let faults = strict(&document(Shape::Batch, &vec![json!({}); limits::FAULTS]));
    assert_eq!(faults.len(), limits::FAULTS);
}
