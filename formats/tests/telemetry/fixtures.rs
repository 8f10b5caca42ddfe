//! The standard's conformance fixtures.

use serde_json::Value;
use whyledger_formats::telemetry::{Reader, Shape, check};
use whyledger_schema::{Code, Fault};

use crate::support::*;

/// Part of a fixture's pin for a further rule, and part of our message for that rule.
const RULES: [(&str, &str); 17] = [
    ("present on turn with privacy_level", "at privacy level"),
    ("neither content_url nor content_id", r#"needs "content_url" or "content_id""#),
    ("no source_role", r#"needs "source_role""#),
    ("Field 'citation_id' present", "belongs only on content_presented"),
    ("does not carry cached true", r#"needs "cached" to be true"#),
    ("preserved_in_output", r#""preserved_in_output" is withdrawn"#),
    ("'ip_hash' in data", r#""ip_hash" is withdrawn"#),
    ("neither session_id nor ctx_token", r#"needs "session_id" or "ctx_token""#),
    ("Envelope ctx_token accompanies", "holds only content_engaged"),
    ("Duplicate event id", "is already the id of /events/"),
    ("any content_presented event id", "no content_presented event"),
    ("any content_cited event id", "no content_cited event"),
    ("references citation", "content_cited event about other content"),
    ("is not the manifest host", "neither the manifest's host"),
    ("only root manifests", "at the root of its host"),
    ("valid on agent and platform", r#"role "agent" or "platform""#),
    ("only on content_owner", r#"role "content_owner""#),
];

fn is_pinned(fault: &Fault, pin: &str) -> bool {
    let quoted = pin.split('\'').nth(1).unwrap_or_default();
    let Some((pointer, wording)) = pin.split_once(' ').filter(|_| pin.starts_with('/')) else {
        let (_, ours) = RULES.iter().find(|(theirs, _)| pin.contains(theirs)).expect(pin);
        return fault.code == Code::InvalidDocument
            && fault.message.contains(ours)
            && (!pin.starts_with('\'') || fault.message.contains(quoted));
    };
    let is_of_kind = if wording.ends_with("is a required property") {
        fault.code == Code::MissingMember && fault.message.contains(&format!("\"{quoted}\""))
    } else if wording.contains("is not of type") {
        fault.code == Code::WrongType
    } else {
        fault.code == Code::InvalidValue
    };
    is_of_kind && fault.pointer == pointer.trim_end_matches('/')
}

#[test]
fn each_valid_fixture_passes() {
    let Some(folder) = published("valid") else { return };
    let files = files(&folder);
    assert!(files.len() >= 23);
    for (name, text) in files {
        assert_eq!(check(&text, Reader::Strict), [], "{name}");
        assert_eq!(check(&text, Reader::Consumer), [], "{name}");
    }
}

#[test]
fn each_invalid_fixture_fails_for_its_pinned_reason() {
    let Some(folder) = published("invalid") else { return };
    let files = files(&folder);
    assert!(files.len() >= 63);
    for (name, text) in files {
        let document: Value = serde_json::from_str(&text).unwrap();
        let pin = document["_expected_error"].as_str().unwrap();
        let faults = check(&text, Reader::Strict);
        assert!(faults.iter().any(|fault| is_pinned(fault, pin)), "{name}: {pin}: {faults:#?}");
        if !pin.starts_with('/') {
            assert!(faults.iter().all(|fault| is_pinned(fault, pin)), "{name}: {faults:#?}");
        }
    }
}

#[test]
fn the_shape_of_every_fixture_is_told_from_its_content() {
    let (Some(valid), Some(invalid)) = (published("valid"), published("invalid")) else { return };
    for (name, text) in files(&valid).into_iter().chain(files(&invalid)) {
        let document: Value = serde_json::from_str(&text).unwrap();
        let shape = match document["document_type"].as_str() {
            _ if name.starts_with("manifest-") => Shape::Manifest,
            Some("event") => Shape::Event,
            Some("event_batch") => Shape::Batch,
            _ => Shape::Session,
        };
        assert_eq!(Shape::of(&text), Some(shape), "{name}");
    }
}
