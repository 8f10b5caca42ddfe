//! Takes events in. Each is checked and hashed by its caller; those that wait together share a commit.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::{
    Format, Input,
    openlineage::{self, ADAPTER, Event},
};
use whyledger_ledger::{Sealed, Sealer};
use whyledger_schema::{Author, Code, Fault, Seq, Visibility, json, limits, time::Micros};

use super::{
    catalogs::{Slot, UNSAVED_ROWS},
    staging, with_keyer,
};
use crate::{
    Error, Imported, Ledger, Result, Right,
    import::{self, commits, document_id},
};

/// What became of a batch, as the OpenLineage API words it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BatchReport {
    /// `success`, or `partial_success` if any event was refused.
    pub status: &'static str,
    /// The counts.
    pub summary: BatchSummary,
    /// The first of the events that were refused.
    pub failed_events: Vec<FailedEvent>,
}

/// The counts of a batch.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct BatchSummary {
    /// All its events.
    pub received: usize,
    /// Those that are stored, now or from before.
    pub successful: usize,
    /// Those that were refused.
    pub failed: usize,
}

/// An event of a batch that was refused.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FailedEvent {
    /// Its place in the batch, from 0.
    pub index: usize,
    /// Why.
    pub reason: String,
    /// Always false: it would be refused again.
    pub retriable: bool,
}

/// An event that is ready to be stored, after its time.
pub(crate) type Dated = (Micros, Sealed);

/// A request's events, and then how many of them were new.
struct Request {
    token: Option<Seq>,
    events: Vec<Sealed>,
    outcome: Mutex<Option<usize>>,
}

/// The requests that are waiting for the catalog.
#[derive(Default)]
pub(crate) struct Waiting(Mutex<Vec<Arc<Request>>>);

/// A request this small lets another commit it.
const SHARED_BYTES: usize = 1 << 20;

impl Ledger {
    pub(crate) fn seal_events(&self, input: &Input<'_>) -> Result<Vec<Dated>> {
        let mut sealer = Sealer::new(self.origin());
        input
            .read_each(|json| self.seal_event(json, &mut sealer))
            .map_err(|faults| self.refuse(faults))
    }

    /// Takes an event as an OpenLineage client sends it, and tells whether it was new. Events from
    /// several threads share a sync.
    pub fn receive_event(&self, json: &[u8]) -> Result<bool> {
        self.require(Right::Append)?;
        let bytes = import::read(json)?;
        let input = import::split(&bytes, Some(Format::OpenLineage));
        let events = self.seal_events(&input.map_err(|fault| self.refuse(vec![fault]))?)?;
        if bytes.len() > SHARED_BYTES {
            return Ok(self.commit_events(events)?.appended > 0);
        }
        let events = events.into_iter().map(|(_, event)| event).collect();
        let request = Request { token: self.access.token, events, outcome: Mutex::default() };
        Ok(self.commit_shared(request)? > 0)
    }

    /// Takes a JSON array of events. Unlike an import, it stores the sound ones and reports the rest.
    pub fn receive_events(&self, json: &[u8]) -> Result<BatchReport> {
        self.require(Right::Append)?;
        let (bytes, mut sealer) = (import::read(json)?, Sealer::new(self.origin()));
        let values = import::as_text(&bytes)
            .and_then(|text| match json::values(text)? {
                values if text.trim_start_matches('\u{feff}').trim_start().starts_with('[') => {
                    Ok(values)
                }
                _ => Err(Fault::new(Code::WrongType, "", "expected an array of events")),
            })
            .map_err(|fault| self.refuse(vec![fault]))?;
        let (mut events, mut faults, mut failed_events) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (_, json)) in values.iter().enumerate() {
            match self.seal_event(json, &mut sealer) {
                Ok(event) => events.push(event),
                Err(_) if failed_events.len() == limits::FAULTS => {}
                Err(found) => {
                    let reason = found.iter().map(Fault::to_string).collect::<Vec<_>>().join("; ");
                    failed_events.push(FailedEvent { index, reason, retriable: false });
                    faults.extend(found);
                }
            }
        }
        let (received, successful) = (values.len(), events.len());
        self.commit_events(events)?;
        if !faults.is_empty()
            && let error @ Error::Log(_) = self.refuse(faults)
        {
            return Err(error);
        }
        Ok(BatchReport {
            status: if received == successful { "success" } else { "partial_success" },
            summary: BatchSummary { received, successful, failed: received - successful },
            failed_events,
        })
    }

    fn seal_event(&self, json: &str, sealer: &mut Sealer) -> Result<Dated, Vec<Fault>> {
        let read = || {
            let event = Event::read(json)?;
            staging::check_sender(&self.access, event.producer()?.as_str(), "/job")?;
            Ok::<_, Fault>((event.at(), openlineage::event_signal(&event)?))
        };
        let (at, signal) = read().map_err(|fault| vec![fault])?;
        let signal = signal.id(document_id(self.log().identity(), json));
        let whole = |fault: Fault| Fault::new(fault.code, "", fault.message);
        let draft = signal.to_draft(Author::Importer);
        let draft = draft.map_err(|faults| faults.into_iter().map(whole).collect::<Vec<_>>())?;
        Ok((at, sealer.seal(draft)))
    }

    /// Commits events in order of time, since a run is bound to the versions known by then.
    pub(crate) fn commit_events(&self, mut events: Vec<Dated>) -> Result<Imported> {
        events.sort_by_key(|(at, _)| *at);
        let mut imported = Imported::default();
        let events: Vec<_> = events.iter().map(|(_, event)| event).collect();
        for part in commits(&events, |event| event.size_bytes()) {
            let mut slot = self.shared.catalogs.of(Visibility::Restricted).write();
            imported.add(self.recording(self.commit(&mut slot, part))?.0);
        }
        Ok(imported)
    }

    /// Whoever gets the catalog commits all that wait under the same token, which each record names.
    fn commit_shared(&self, request: Request) -> Result<usize> {
        let (request, waiting) = (Arc::new(request), &self.shared.waiting_events.0);
        waiting.lock().push(request.clone());
        let mut slot = self.shared.catalogs.of(Visibility::Restricted).write();
        if let Some(count) = *request.outcome.lock() {
            return Ok(count);
        }
        let group: Vec<_> =
            waiting.lock().extract_if(.., |other| other.token == request.token).collect();
        let events: Vec<_> = group.iter().flat_map(|request| &request.events).collect();
        if let Some(Ok((_, are_new))) = (group.len() > 1).then(|| self.commit(&mut slot, &events)) {
            let mut are_new = are_new.into_iter();
            for member in group {
                *member.outcome.lock() =
                    Some(are_new.by_ref().take(member.events.len()).filter(|is| *is).count());
            }
        }
        // If they failed together, each finds out alone whether the failure is its own.
        let shared = *request.outcome.lock();
        shared.map_or_else(
            || {
                Ok(self
                    .recording(self.commit(&mut slot, &Vec::from_iter(&request.events)))?
                    .0
                    .appended as usize)
            },
            Ok,
        )
    }

    /// Commits events, and tells which of them were new.
    fn commit(&self, slot: &mut Slot, events: &[&Sealed]) -> Result<(Imported, Vec<bool>)> {
        // Catching up can take long, so most of it is done before other writers have to wait.
        slot.mending(&self.omniscient_view()?, |_| Ok(()))?;
        let mut are_new = Vec::new();
        let imported = self.as_importer().try_join(ADAPTER, |joiner| {
            let view = joiner.admission.view.clone();
            are_new = slot.mending(&view, |catalog| {
                joiner.start_over();
                with_keyer(&view, |keyer| {
                    staging::stage(joiner, catalog, keyer, events, &self.access)
                })
            })?;
            Ok(())
        });
        match imported {
            Ok(_) => slot.catalog.save(UNSAVED_ROWS).unwrap_or_else(|_| slot.clear()),
            Err(_) => slot.roll_back(),
        }
        Ok((imported?, are_new))
    }
}
