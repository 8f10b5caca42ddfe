//! W3C PROV-JSON.
//!
//! An entity becomes a record. Its parents are what it `wasDerivedFrom`, and what the activity that
//! generated it `used`. Its producer is the agent that it is attributed to, or else one associated
//! with that activity. Everything else stays in the source document, which is kept whole.

mod document;
mod export;
mod names;
mod records;

use whyledger_schema::{Fault, json};

pub use self::export::{Section, Writer};
use crate::Import;

/// Whether `document` has the top-level members of PROV-JSON, or of PROV-JSONLD, which is then
/// refused by name.
pub(crate) fn recognises(document: &str) -> bool {
    let mut keys = json::members(document).map(|(key, _)| key).peekable();
    document.starts_with('{')
        && (keys.peek().is_none()
            || keys.any(|key| key == "@context" || document::is_known_key(&key)))
}

pub(crate) fn read(document: &str) -> Result<Import<'_>, Fault> {
    records::from_document(document::Document::parse(document)?, document)
}
