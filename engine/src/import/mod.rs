//! Brings in other people's documents. An importer invents nothing: what a document does not
//! say becomes a gap, and what it says late becomes a link.

mod joiner;
mod links;
mod prov;

use std::io::Read;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::{Format, Input};
use whyledger_schema::{Code, Fault, Gap, Place, Producer, json};

pub(crate) use self::{
    joiner::{Joiner, document_id},
    links::Link,
};
use crate::{Error, Ledger, Result, access::Right, cgp::ImportedFrame, openlineage::Dated, text};

/// An input is held in memory whole.
const INPUT_BYTES: usize = 1 << 30;
/// How much of an input of many documents goes into one commit.
const COMMIT_BYTES: usize = 8 << 20;
/// A document is kept as one record's value, so it must leave room within a record's limit.
const DOCUMENT_BYTES: usize = whyledger_schema::limits::RECORD_BYTES - (1 << 20);

/// How to read an input. A [`Format`], or `None`, converts to this.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Told from the content if there is none.
    pub format: Option<Format>,
    /// For the Context Graph Protocol: the operator's own id of the provider that sent the frames.
    pub provider: Option<String>,
    /// JSON of no such format is passed over with a note, as suits the files of a folder.
    pub skip_unknown: bool,
}

impl From<Option<Format>> for ImportOptions {
    fn from(format: Option<Format>) -> Self {
        Self { format, ..Self::default() }
    }
}

impl From<Format> for ImportOptions {
    fn from(format: Format) -> Self {
        Some(format).into()
    }
}

/// What an import did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Imported {
    /// The new records: the documents themselves, what they describe, and late links.
    pub appended: u64,
    /// The documents and records that were there already.
    pub duplicates: u64,
    /// The gaps that it recorded.
    pub gaps: Vec<Gap>,
    /// What the input holds that was left out, or did not become lineage.
    pub notes: Vec<String>,
    /// For the Context Graph Protocol: each frame, in the order in which they came.
    pub frames: Vec<ImportedFrame>,
}

impl Imported {
    /// Adds what another import did.
    pub fn add(&mut self, other: Self) {
        self.appended += other.appended;
        self.duplicates += other.duplicates;
        self.gaps.extend(other.gaps);
        self.notes.extend(other.notes);
        self.frames.extend(other.frames);
    }
}

/// Holds one document, an array of them, or NDJSON to every rule of its format, with no ledger at
/// hand. It gives the rules that are broken, or `None` if the options have the input passed over.
/// An import is more forgiving, where a format asks that of its readers.
pub fn check(input: impl Read, options: impl Into<ImportOptions>) -> Result<Option<Vec<Fault>>> {
    Ok(match select(&read(input)?, &options.into()) {
        Ok(input) => input.map(|input| input.check()),
        Err(fault) => Some(vec![fault]),
    })
}

/// Imports several inputs. Their OpenLineage events wait until it is [finished](Self::finish), and
/// are then stored in order of time, whatever their files are called.
#[must_use = "OpenLineage events are stored only by `finish`"]
pub struct Importer<'a> {
    ledger: &'a Ledger,
    events: Vec<Dated>,
    waiting_bytes: usize,
}

impl Importer<'_> {
    /// Takes one input as [`Ledger::import`] does, and tells what has been stored by that.
    pub fn add(&mut self, input: impl Read, options: impl Into<ImportOptions>) -> Result<Imported> {
        let (ledger, options) = (self.ledger, options.into());
        ledger.require(Right::Append)?;
        let bytes = read(input)?;
        let Some(input) = select(&bytes, &options).map_err(|fault| ledger.refuse(vec![fault]))?
        else {
            let notes = vec!["passed over: it is in no format that can be imported".into()];
            return Ok(Imported { notes, ..Imported::default() });
        };
        match input.format {
            Format::Prov => ledger.import_prov(&input),
            Format::Cgp => ledger.import_cgp(&input, options.provider.as_deref()),
            Format::Telemetry => Ok(ledger.import_telemetry(&input)?.imported),
            Format::OpenLineage => {
                self.events.extend(ledger.seal_events(&input)?);
                self.waiting_bytes += bytes.len();
                if self.waiting_bytes < INPUT_BYTES {
                    Ok(Imported::default())
                } else {
                    self.finish()
                }
            }
            format => Err(Error::Invalid(format!("{format} cannot be imported"))),
        }
    }

    /// Stores what is waiting.
    pub fn finish(&mut self) -> Result<Imported> {
        self.waiting_bytes = 0;
        self.ledger.commit_events(std::mem::take(&mut self.events))
    }
}

impl Ledger {
    /// Imports one document, an array of them, or NDJSON. If any breaks the rules of its format,
    /// none is stored. Importing the same again adds nothing.
    pub fn import(&self, input: impl Read, options: impl Into<ImportOptions>) -> Result<Imported> {
        let mut importer = self.importer();
        let mut imported = importer.add(input, options)?;
        imported.add(importer.finish()?);
        Ok(imported)
    }

    /// Starts to import several inputs, such as the files of a folder.
    pub fn importer(&self) -> Importer<'_> {
        Importer { ledger: self, events: Vec::new(), waiting_bytes: 0 }
    }

    /// Records the refusal of an input, and gives the error for its sender.
    pub(crate) fn refuse(&self, faults: Vec<Fault>) -> Error {
        self.administer(|admission| {
            Ok(admission.refuse(admission.transaction.next_seq(), faults.clone(), None))
        })
        .unwrap_or_else(|error| error)
    }

    /// Records the refusal, if that is what `outcome` is.
    pub(crate) fn recording<T>(&self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(Error::Refused(faults)) => Err(self.refuse(faults)),
            outcome => outcome,
        }
    }

    /// Lets `stage` import as `adapter` in one commit, all or nothing. A refusal is recorded.
    pub(crate) fn join(
        &self,
        adapter: &str,
        stage: impl FnMut(&mut Joiner<'_, '_, '_>) -> Result<()>,
    ) -> Result<Imported> {
        self.recording(self.try_join(adapter, stage))
    }

    /// As [`join`](Self::join), but a refusal leaves nothing.
    pub(crate) fn try_join(
        &self,
        adapter: &str,
        mut stage: impl FnMut(&mut Joiner<'_, '_, '_>) -> Result<()>,
    ) -> Result<Imported> {
        let adapter: Producer = adapter.parse()?;
        self.administer(|admission| {
            let mut joiner = Joiner::new(admission, adapter.clone());
            stage(&mut joiner).and_then(|()| joiner.finish())
        })
    }
}

/// A fault of an imported record is a fault of the place in the input that describes it.
pub(crate) fn located(error: Error, place: Place, pointer: &str) -> Error {
    let locate = |fault: Fault| Fault::new(fault.code, pointer, fault.message).at(place);
    match error {
        Error::Refused(faults) => Error::Refused(faults.into_iter().map(locate).collect()),
        error => error,
    }
}

/// Cuts documents into runs that each make one commit of a moderate size.
pub(crate) fn commits<T>(
    documents: &[T],
    size: impl Fn(&T) -> usize,
) -> impl Iterator<Item = &[T]> {
    let mut bytes = 0;
    documents.split_inclusive(move |document| {
        bytes += size(document);
        let is_full = bytes >= COMMIT_BYTES;
        bytes *= usize::from(!is_full);
        is_full
    })
}

pub(crate) fn read(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    text::utf8(input).take(INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large(what: &str, bytes: usize) -> Fault {
    Fault::new(Code::TooLarge, "", format!("{what} has at most {} MiB", bytes >> 20))
}

pub(crate) fn as_text(bytes: &[u8]) -> Result<&str, Fault> {
    if bytes.len() > INPUT_BYTES {
        return Err(too_large("an input", INPUT_BYTES));
    }
    simdutf8::compat::from_utf8(bytes).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
        let why = "not UTF-8 text; is the input compressed, or in another encoding?";
        Fault::new(Code::InvalidJson, "", json::lookalike(bytes).unwrap_or(why))
            .on_line(line as u64)
    })
}

pub(crate) fn split(bytes: &[u8], format: Option<Format>) -> Result<Input<'_>, Fault> {
    let input = Input::split(as_text(bytes)?, format)?;
    match input.documents.iter().find(|document| document.json.len() > DOCUMENT_BYTES) {
        Some(document) => Err(too_large("a document", DOCUMENT_BYTES).at(document.place)),
        None => Ok(input),
    }
}

/// The documents of an input, unless it is to be passed over.
fn select<'a>(bytes: &'a [u8], options: &ImportOptions) -> Result<Option<Input<'a>>, Fault> {
    let is_known = |input: &Input<'_>| input.format.recognises(input.documents[0].json);
    match split(bytes, options.format) {
        Err(fault) if options.skip_unknown && fault.code == Code::UnknownFormat => Ok(None),
        input => Ok(Some(input?).filter(|input| !options.skip_unknown || is_known(input))),
    }
}
