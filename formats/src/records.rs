//! What the records of every importer have in common.

use std::borrow::Cow;

use serde_json::value::RawValue;
use whyledger_schema::{Code, Fault, Hash, Signal, json, limits};

/// An importer's own record. It has no time or confidence unless its source gives one.
pub(crate) fn signal<T>(
    value: T,
    adapter: &str,
    kind: &str,
    rationale: &str,
) -> Result<Signal<T>, Fault> {
    let mut signal = Signal::new(value, None, adapter.parse()?, rationale).kind(kind);
    signal.provenance.produced_at = None;
    Ok(signal)
}

/// JSON as a value that is stored as it is.
pub(crate) fn raw(json: &str) -> Result<&RawValue, Fault> {
    serde_json::from_str(json)
        .map_err(|error| Fault::new(Code::InvalidJson, "", json::cause(&error)))
}

/// A text too long for a label or a subject is represented by its hash.
pub fn label(text: &str) -> Cow<'_, str> {
    match text.len() {
        0..=limits::NAME_BYTES => text.into(),
        _ => Hash::of(&[text.as_bytes()]).to_string().into(),
    }
}
