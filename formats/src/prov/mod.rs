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
use whyledger_schema::{Code, Fault, GapCode, Signal, json};

pub(crate) use self::export::NOT_IN_NAMES;
pub use self::export::{Section, Writer};

/// The importer's name as a producer.
pub const ADAPTER: &str = "adapter:prov";

/// A document, as records.
#[derive(Debug)]
pub struct Import<'a> {
    /// The document itself, as evidence. The ledger gives it an id.
    pub source: Signal<&'a RawValue>,
    /// The document's prefixes, each with the start of the ids that it abbreviates.
    pub prefixes: Vec<(String, String)>,
    /// Its records, each id once.
    pub items: Vec<Item>,
    /// What the document holds that did not become lineage.
    pub notes: Vec<String>,
}

/// One record of a document.
#[derive(Debug)]
pub struct Item {
    /// The record, with its id. Its parents may be unknown, or form a cycle.
    pub signal: Signal<Box<RawValue>>,
    /// How many of its parents, from the first, the document states; an activity implies the rest.
    stated: usize,
    /// Where the document describes it.
    pub pointer: String,
    /// What the document does not say about it.
    pub gaps: Vec<(GapCode, String)>,
}

impl Item {
    /// The entity's IRI.
    pub fn id(&self) -> &str {
        self.signal.id.as_deref().unwrap_or_default()
    }

    /// Each parent's id, and whether it is inferred.
    pub fn parents(&self) -> impl Iterator<Item = (&str, bool)> {
        let ids = self.signal.provenance.derived_from.iter().enumerate();
        ids.map(|(index, id)| (&**id, index >= self.stated))
    }
}

/// Whether `document` has the top-level members of PROV-JSON, or of PROV-JSONLD, which is then
/// refused by name.
pub(crate) fn recognises(document: &str) -> bool {
    let mut keys = json::members(document).map(|(key, _)| key).peekable();
    document.starts_with('{')
        && (keys.peek().is_none()
            || keys.any(|key| key == "@context" || document::is_known_key(&key)))
}

/// Reads a document.
pub fn read(document: &str) -> Result<Import<'_>, Fault> {
    if !recognises(document) {
        let why = "this is not PROV-JSON, which has members such as \"entity\"";
        return Err(Fault::new(Code::UnknownFormat, "", why));
    }
    records::from_document(document::Document::parse(document)?, document)
}
