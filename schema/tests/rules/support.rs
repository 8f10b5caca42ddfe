//! Records to vary, and ways to judge them.

use serde_json::{Value, json};
use whyledger_schema::{Author, Code, Draft, Fault, Piece, Signal, Splitter};

/// A valid record with these members added or replaced, inside `provenance` too.
pub fn record(members: Value) -> Value {
    let mut record = json!({
        "id": "new", "value": 1, "confidence": 0.5,
        "provenance": {"producedBy": "agent:a", "producedAt": "2026-03-01T12:00:00Z", "rationale": "r"},
    });
    for (name, value) in members.as_object().unwrap() {
        match &**name {
            "producedBy" | "producedAt" | "derivedFrom" | "details" => {
                record["provenance"][name] = value.clone()
            }
            _ => record[name] = value.clone(),
        }
    }
    record
}

/// Each record of a caller's input.
pub fn read_all(text: &str) -> Vec<Result<Draft, Vec<Fault>>> {
    let mut drafts = Vec::new();
    Splitter::default().split(text.as_bytes(), true, |piece| {
        if let Piece::Record(entry) = piece {
            drafts.push(entry.draft);
            assert!(drafts.len() <= text.len(), "the reader does not advance");
        }
    });
    drafts
}

pub fn read(text: &str) -> Result<Draft, Vec<Fault>> {
    read_all(text).remove(0)
}

pub fn accepted(members: Value) -> Draft {
    read(&record(members).to_string()).unwrap()
}

pub fn faults(members: Value) -> Vec<Fault> {
    read(&record(members).to_string()).err().unwrap_or_default()
}

pub fn codes(members: Value) -> Vec<Code> {
    faults(members).iter().map(|fault| fault.code).collect()
}

pub fn codes_from(author: Author, members: Value) -> Vec<Code> {
    let signal: Signal = serde_json::from_value(record(members)).unwrap();
    signal.to_draft(author).err().iter().flatten().map(|fault| fault.code).collect()
}
