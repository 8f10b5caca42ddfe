//! Brings in other people's documents. An importer invents nothing: what a document does not
//! say becomes a gap, and what it says late becomes a link.

mod joiner;

use std::io::Read;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::Format;
use whyledger_schema::{Code, Fault, Gap};

use self::joiner::Joiner;
use crate::{Error, Ledger, Result, access::Right, text};

/// A document is kept as one record's value, so it must leave room within a record's limit.
const DOCUMENT_BYTES: usize = whyledger_schema::limits::RECORD_BYTES - (1 << 20);

/// What an import did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Imported {
    /// The new records: the document itself, its entities, and late links.
    pub appended: u64,
    /// The document and the entities that were there already.
    pub duplicates: u64,
    /// The gaps that it recorded.
    pub gaps: Vec<Gap>,
    /// What the document holds that did not become lineage.
    pub notes: Vec<String>,
}

impl Ledger {
    /// Imports one document with one sync, all or nothing. Its format is told from its content
    /// if none is given. Importing the same document again adds nothing.
    pub fn import(&self, document: impl Read, format: Option<Format>) -> Result<Imported> {
        self.import_document(document, format, false)
    }

    /// As [`import`](Self::import), but JSON that is in no known format is passed over with a note,
    /// as suits the files of a folder.
    pub fn import_if_known(&self, document: impl Read, format: Option<Format>) -> Result<Imported> {
        self.import_document(document, format, true)
    }

    fn import_document(
        &self,
        document: impl Read,
        format: Option<Format>,
        may_skip: bool,
    ) -> Result<Imported> {
        self.require(Right::Administer)?;
        let mut bytes = Vec::new();
        text::utf8(document).take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let import = as_text(&bytes).and_then(|text| whyledger_formats::read(text, format));
        if may_skip && import.as_ref().is_err_and(|fault| fault.code == Code::UnknownFormat) {
            return Ok(Imported {
                notes: vec!["passed over: it is in no format that can be imported".into()],
                ..Imported::default()
            });
        }
        self.administer(|admission| {
            let start = admission.transaction.next_seq();
            let joined = import
                .as_ref()
                .map_err(|fault| fault.clone().into())
                .and_then(|import| Joiner::join(admission, import));
            match joined {
                Err(Error::Refused(faults)) => Ok(Err(admission.refuse(start, faults, None))),
                joined => joined.map(Ok),
            }
        })?
    }
}

fn as_text(bytes: &[u8]) -> Result<&str, Fault> {
    if bytes.len() > DOCUMENT_BYTES {
        return Err(Fault::new(
            Code::TooLarge,
            "",
            format!("a document has at most {} MiB", DOCUMENT_BYTES >> 20),
        ));
    }
    std::str::from_utf8(bytes).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
        Fault::new(
            Code::InvalidJson,
            "",
            "not UTF-8 text; is the input compressed, or in another encoding?",
        )
        .on_line(line as u64)
    })
}
