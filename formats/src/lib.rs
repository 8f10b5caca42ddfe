//! Other people's formats, a module each. A reader turns a document into an [`Import`], and
//! leaves to the ledger what only the ledger knows: which records exist already.

pub mod prov;
pub mod telemetry;

use serde_json::value::RawValue;
use whyledger_schema::{Code, Fault, GapCode, Signal, json, named_enum};

named_enum! {
    /// A format that can be imported.
    #[non_exhaustive]
    pub enum Format {
        /// W3C PROV-JSON.
        Prov = "prov",
    }
}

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
    /// Where the document describes it.
    pub pointer: String,
    /// What the document does not say about it.
    pub gaps: Vec<(GapCode, String)>,
}

/// Reads a document, telling its format from its content if none is given.
pub fn read(text: &str, format: Option<Format>) -> Result<Import<'_>, Fault> {
    let document = json::parse(text)?;
    match format {
        None | Some(Format::Prov) if prov::recognises(document) => prov::read(document),
        _ => {
            let why = "this is not PROV-JSON, which has members such as \"entity\"; whyledger's own records go to `append`";
            Err(Fault::new(Code::UnknownFormat, "", why))
        }
    }
}
