//! Appending: a batch is checked and hashed by its caller, then admitted and committed in turn.

mod admission;
mod batch;
mod order;
mod queue;
mod refusals;
mod stream;

pub(crate) use admission::{Admission, NewGap};
pub(crate) use batch::Batch;
pub(crate) use order::parents_first;
pub(crate) use queue::Queue;
pub use queue::Spawn;
pub(crate) use refusals::{MERGE_FOR, Refusals};
use serde::Serialize;
pub use stream::StreamOptions;
use whyledger_ledger::Sealer;
use whyledger_schema::{Author, Code, Entry, Fault, Piece, Place, Receipt, Signal, Splitter};

use crate::{Ledger, Result, access::Right, ahead::beside, text};

/// The most records in a batch that does not wait its turn, so that one cannot hold up a server.
const QUEUED_RECORDS: usize = 100_000;

/// From this size on, one thread parses a batch while another hashes it.
const OVERLAPPED_BYTES: usize = 128 << 10;

impl Ledger {
    /// Appends one signal. Once this returns, the record survives a power cut. Appends from
    /// several threads share a sync.
    ///
    /// # Errors
    /// [`Error::Refused`](crate::Error::Refused) if it breaks a rule; the refusal is recorded as a gap.
    pub fn append<T: Serialize>(&self, signal: Signal<T>) -> Result<Receipt> {
        Ok(self.append_signals([(Place::default(), signal)])?.remove(0))
    }

    /// Appends signals with one sync, all or nothing. A child may come before its parents. The
    /// receipts are in the order of the signals.
    pub fn append_all<T: Serialize>(
        &self,
        signals: impl IntoIterator<Item = Signal<T>>,
    ) -> Result<Vec<Receipt>> {
        self.append_signals(
            (0..).map(|index| Place { line: None, index: Some(index) }).zip(signals),
        )
    }

    fn append_signals<T: Serialize>(
        &self,
        signals: impl IntoIterator<Item = (Place, Signal<T>)>,
    ) -> Result<Vec<Receipt>> {
        self.require(Right::Append)?;
        let (mut batch, mut sealer) = (Batch::default(), Sealer::new(self.origin()));
        for (place, signal) in signals {
            let draft = signal.to_draft(Author::Caller);
            let refused_producer =
                draft.is_err().then(|| signal.provenance.produced_by.to_string());
            batch.push(Piece::Record(Entry { place, draft, refused_producer }), None, &mut sealer);
        }
        self.submit(batch)
    }

    /// Appends one JSON record, an array of them, or NDJSON, with one sync, all or nothing.
    pub fn append_json(&self, json: impl AsRef<[u8]>) -> Result<Vec<Receipt>> {
        self.submit(self.prepare_json(json.as_ref(), usize::MAX)?)
    }

    /// As [`append_json`](Self::append_json), for async programs: the records are checked and hashed
    /// now (at most 100,000 of them), but `done` gets the outcome later, so no thread waits for each append. Commits run in
    /// tasks given to `spawn`. With too many waiting, the outcome is [`Error::Overloaded`](crate::Error::Overloaded).
    pub fn append_json_later(
        &self,
        json: &[u8],
        spawn: Spawn,
        done: impl FnOnce(Result<Vec<Receipt>>) + Send + 'static,
    ) {
        match self.prepare_json(json, QUEUED_RECORDS) {
            Ok(batch) if !batch.is_empty() => {
                queue::submit_later(&self.shared, batch, self.access.clone(), spawn, Box::new(done))
            }
            nothing => done(nothing.map(|_| Vec::new())),
        }
    }

    fn prepare_json(&self, json: &[u8], most_records: usize) -> Result<Batch> {
        self.require(Right::Append)?;
        let (mut batch, mut sealer) = (Batch::default(), Sealer::new(self.origin()));
        let mut push = |piece| match piece {
            Piece::Record(Entry { place, .. })
                if batch.items.len() == most_records && !batch.is_faulty() =>
            {
                let why = format!("a batch has at most {most_records} records");
                batch.refusal.add(Fault::new(Code::TooLarge, "", why).at(place), None);
            }
            piece => batch.push(piece, None, &mut sealer),
        };
        let json = text::utf8_bytes(json);
        let split = |emit: &mut dyn FnMut(Piece)| _ = Splitter::default().split(&json, true, emit);
        if json.len() < OVERLAPPED_BYTES {
            split(&mut push);
        } else {
            beside(|emit| split(&mut |piece| _ = emit(piece)), |pieces| pieces.for_each(push));
        }
        batch.end_input();
        Ok(batch)
    }

    fn submit(&self, batch: Batch) -> Result<Vec<Receipt>> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        queue::submit(&self.shared, batch, self.access.clone())
    }

    /// Lets `stage` write records of the ledger's own in one commit, with no other writer at work.
    pub(crate) fn administer<T>(
        &self,
        mut stage: impl FnMut(&mut Admission<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.log().transact(|transaction| {
            stage(&mut Admission::new(&self.shared, transaction, self.access.clone()))
        })
    }
}
