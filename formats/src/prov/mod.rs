//! W3C PROV-JSON.
//!
//! An entity becomes a record. Its parents are what it `wasDerivedFrom`, and what the activity that
//! generated it `used`. Its producer is the agent that it is attributed to, or else one associated
//! with that activity. Everything else stays in the source document, which is kept whole.

mod document;
mod export;
mod names;
mod records;

use serde_json::value::RawValue;
use whyledger_schema::{Fault, json};

pub use self::export::{Section, Writer};
use crate::Import;

/// Whether `document` has the top-level members of PROV-JSON, or of PROV-JSONLD, which is then
/// refused by name.
pub(crate) fn recognises(document: &RawValue) -> bool {
    json::members(document.get()).is_some_and(|members| {
        members.is_empty()
            || members.iter().any(|(key, _)| key == "@context" || document::is_known_key(key))
    })
}

pub(crate) fn read(document: &RawValue) -> Result<Import<'_>, Fault> {
    records::from_document(document::Document::parse(document.get())?, document)
}
