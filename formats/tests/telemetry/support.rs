//! Valid documents to break, and the standard's own files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whyledger_formats::telemetry::{EventType, Reader, Shape, check};
use whyledger_schema::{Code, Fault};

pub const NOON: &str = "2026-03-01T12:00:00Z";
pub const TOKEN: &str = "ct_0123456789abcdef";
pub const DELIVERIES: [Shape; 3] = [Shape::Session, Shape::Event, Shape::Batch];

/// A folder of the standard's files, which lie beside the repository.
pub fn published(folder: &str) -> Option<PathBuf> {
    let path = format!("../../shared/data/content-telemetry/{folder}");
    let found = Some(Path::new(env!("CARGO_MANIFEST_DIR")).join(&path)).filter(|p| p.exists());
    if found.is_none() {
        eprintln!("skipped: {path} is not there");
    }
    found
}

/// The name and text of each file in such a folder.
pub fn files(folder: &Path) -> Vec<(String, String)> {
    let files = folder.read_dir().unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    });
    let mut files: Vec<_> = files.collect();
    files.sort();
    files
}

pub fn uuid(number: u64) -> String {
    format!("abcdef00-0000-4000-8000-{number:012}")
}

pub fn with(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

pub fn without(mut object: Value, name: &str) -> Value {
    object.as_object_mut().unwrap().remove(name);
    object
}

pub fn with_data(mut event: Value, members: Value) -> Value {
    event["data"] = with(event.get("data").cloned().unwrap_or(json!({})), members);
    event
}

/// The least that is valid. A citation has the id 1, and a presentation the id 2.
pub fn event(event_type: EventType) -> Value {
    let own = match event_type {
        EventType::Retrieved => json!({"content_id": "c", "source_role": "agent"}),
        EventType::Grounded => json!({"content_id": "c", "data": {"scope": "turn"}}),
        EventType::Cited => json!({
            "content_id": "c", "id": uuid(1), "output_id": "o",
            "data": {"citation_type": "reference"},
        }),
        EventType::Presented => json!({
            "content_id": "c", "id": uuid(2), "output_id": "o",
            "data": {"presentation_kind": "content", "presentation_type": "card"},
        }),
        EventType::Engaged => json!({"content_id": "c", "presentation_id": uuid(2)}),
        EventType::TurnStarted | EventType::TurnCompleted => json!({}),
    };
    with(json!({"type": event_type, "timestamp": NOON}), own)
}

/// A document with a session id. A single event's envelope takes the first of `events`.
pub fn document(shape: Shape, events: &[Value]) -> Value {
    let own = match shape {
        Shape::Session => json!({"started_at": NOON, "events": events}),
        Shape::Event => json!({"document_type": "event", "event": events[0]}),
        Shape::Batch => json!({"document_type": "event_batch", "events": events}),
        Shape::Manifest => return manifest(),
    };
    with(json!({"schema_version": "1.0", "session_id": uuid(0)}), own)
}

pub fn manifest() -> Value {
    json!({
        "schema_version": "1.0",
        "id": "https://example.com/.well-known/content-telemetry.json",
        "roles": ["content_owner"],
        "operator": {"name": "Example"},
    })
}

pub fn first_event(shape: Shape) -> &'static str {
    if shape == Shape::Event { "/event" } else { "/events/0" }
}

pub fn strict(document: &Value) -> Vec<Fault> {
    check(&document.to_string(), Reader::Strict)
}

#[track_caller]
pub fn assert_faults(faults: &[Fault], expected: &[(Code, &str)]) {
    let found: Vec<_> = faults.iter().map(|fault| (fault.code, &*fault.pointer)).collect();
    assert_eq!(found, expected, "{faults:#?}");
}

/// The document breaks further rules at these places, and has no other fault.
#[track_caller]
pub fn assert_breaches(document: &Value, pointers: &[&str]) {
    let expected: Vec<_> = pointers.iter().map(|at| (Code::InvalidDocument, *at)).collect();
    println!("{document}");
    assert_faults(&strict(document), &expected);
}
