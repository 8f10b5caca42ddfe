//! Turns documents into records, and joins their events to each other and to those stored.

use std::collections::{BTreeSet, hash_map::Entry};

use foldhash::{HashMap, HashSet};
use whyledger_formats::{
    Input,
    telemetry::{self, ADAPTER, CANDIDATES, Document, Event, Joins, SESSION},
};
use whyledger_ledger::Entries;
use whyledger_query::{SeqSet, View};
use whyledger_schema::{Code, Control, Fault, GapCode, Place, Seq};

use super::{Received, fingerprint, labelled, sessions::agents_of};
use crate::{
    Error, Ledger, Result,
    import::{Joiner, Link, commits, located},
};

/// How many stored events under one key an arrival is held against: the latest.
const RELATIVES: usize = 1000;

impl Ledger {
    pub(crate) fn import_telemetry(&self, input: &Input<'_>) -> Result<Received> {
        let documents = input.read_each(Document::admit).map_err(|faults| self.refuse(faults))?;
        let places = input.documents.iter().map(|document| document.place);
        let documents: Vec<_> = documents.into_iter().zip(places).collect();
        for (document, place) in &documents {
            if let Some(fault) = self.check_sender(document)? {
                return Err(self.refuse(vec![fault.at(*place)]));
            }
        }
        let (importer, mut received) = (self.as_importer(), Received::default());
        for part in commits(&documents, |(document, _)| document.json.len()) {
            let mut events_created = 0;
            received.imported.add(importer.join(ADAPTER, |joiner| {
                Graph::join(joiner, part).map(|count| events_created = count)
            })?);
            received.events_created += events_created;
        }
        let stripped: BTreeSet<_> = documents.iter().flat_map(|(one, _)| &one.stripped).collect();
        if !stripped.is_empty() {
            let names = stripped.into_iter().copied().collect::<Vec<_>>().join(", ");
            received.imported.notes.push(format!("left out for privacy: {names}"));
        }
        received.session_id = documents.into_iter().next().and_then(|(one, _)| one.sender.session);
        Ok(received)
    }

    /// A token may send what the importer may write, or else only its own agent's sessions.
    fn check_sender(&self, document: &Document) -> Result<Option<Fault>> {
        if self.access.may_write_as(ADAPTER) {
            return Ok(None);
        }
        let mut agents = BTreeSet::from_iter(
            document.sender.agent.as_deref().map(|agent| telemetry::label(agent).into()),
        );
        if let Some(session) = &document.sender.session {
            agents.extend(agents_of(&self.omniscient_view()?, session)?);
        }
        let is_owners = |json| Event::read(json, Default::default()).is_owners_side();
        if let Some(index) = document.events().into_iter().position(is_owners) {
            let why = format!(
                "only a token that may write as \"{ADAPTER}\" reports for an origin or an edge"
            );
            return Ok(Some(Fault::new(Code::Forbidden, document.pointer_to(index), why)));
        }
        let is_its_own = |agent: &String| self.access.may_write_as(&format!("agent:{agent}"));
        let why = format!(
            "this token may write neither as \"{ADAPTER}\" nor as the agent of this session"
        );
        Ok((agents.is_empty() || !agents.iter().all(is_its_own))
            .then(|| Fault::new(Code::Forbidden, "/agent_id", why)))
    }
}

/// An event that the ledger does not have yet.
struct Arrival {
    id: String,
    source: Seq,
    place: Place,
    pointer: String,
}

/// The events of one commit, then the stored ones that they could be joined to.
#[derive(Default)]
struct Graph {
    events: Vec<Event>,
    arrivals: Vec<Arrival>,
    /// The record of each event; of an arrival, once it is staged.
    seqs: Vec<Seq>,
    indexes: HashMap<String, usize>,
    /// Each document that repeats arrivals of the documents before it, and those arrivals.
    repeats: Vec<(Seq, Vec<usize>)>,
    /// Whether each session was in the ledger before this commit.
    sessions: HashMap<String, bool>,
    /// The sessions and agents that have been named together.
    agents: HashSet<(String, String)>,
    /// The stored events that have all the inferred parents that they may.
    full: SeqSet,
    links: Vec<Link>,
}

impl Graph {
    /// Stages the documents, and gives the number of new events.
    fn join(joiner: &mut Joiner<'_, '_, '_>, documents: &[(Document, Place)]) -> Result<u64> {
        let mut graph = Self::default();
        for (document, place) in documents {
            graph.take(joiner, document, *place).map_err(|error| located(error, *place, ""))?;
        }
        graph.seqs.resize(graph.events.len(), 0);
        graph.add_stored_relatives(joiner)?;
        graph.stage_events(joiner)?;
        for (source, repeated) in graph.repeats {
            let seqs: Vec<_> = repeated.into_iter().map(|index| graph.seqs[index]).collect();
            joiner.describe(source, &seqs)?;
        }
        joiner.link_all(graph.links)?;
        Ok(graph.arrivals.len() as u64)
    }

    /// Stages a document and its session, and notes which of its events are new.
    fn take(
        &mut self,
        joiner: &mut Joiner<'_, '_, '_>,
        document: &Document,
        place: Place,
    ) -> Result<()> {
        let (id, events) = (joiner.document_id(&document.json), document.events());
        if joiner.find(&id)?.is_some() {
            joiner.imported.duplicates += events.len() as u64 + 1;
            return Ok(());
        }
        let (mut known, mut repeated, mut new) = (Vec::new(), Vec::new(), Vec::new());
        let mut counts: HashMap<String, u64> = HashMap::default();
        for (index, json) in events.into_iter().enumerate() {
            let event = Event::read(json, document.sender.clone());
            let mut id = joiner.id_for("telemetry", &event.identity());
            // Within one document, two events that are alike and have no id are two occurrences.
            let count = counts.entry(id.clone()).or_default();
            *count += 1;
            match (*count, &event.id) {
                (1, _) => {}
                (_, Some(_)) => continue,
                (count, None) => id = format!("{id}-{count}"),
            }
            match (self.indexes.get(&id), joiner.find(&id)?) {
                (Some(index), _) => repeated.push(*index),
                (None, Some(seq)) => known.push(seq),
                (None, None) => new.push((id, event, document.pointer_to(index))),
            }
        }
        let mut holds_erased = false;
        for seq in &known {
            holds_erased |= joiner.admission.stored_marks(*seq)?.erasure.is_some();
        }
        let emptied = holds_erased.then(|| document.emptied());
        joiner.imported.notes.extend(
            holds_erased.then(|| {
                "a document is kept without its events, since one of them was erased".into()
            }),
        );
        let control = self.name_agent(&joiner.admission.view, document)?;
        let source = joiner.keep_document(
            emptied.as_ref().unwrap_or(document).signal()?,
            &id,
            control,
            &known,
        )?;
        joiner.imported.duplicates += (known.len() + repeated.len()) as u64;
        self.repeats.push((source, repeated));
        for (id, event, pointer) in new {
            self.indexes.insert(id.clone(), self.events.len());
            self.events.push(event);
            self.arrivals.push(Arrival { id, source, place, pointer });
        }
        self.take_session(joiner, document, source)
    }

    /// The control section of a document, which says whose the session is if it is the first to.
    fn name_agent(&mut self, view: &View, document: &Document) -> Result<Control> {
        let (Some(session), Some(agent)) = (&document.sender.session, &document.sender.agent)
        else {
            return Ok(Control::default());
        };
        let agent = telemetry::label(agent);
        if !self.agents.insert((session.clone(), agent.to_string()))
            || agents_of(view, session)?.contains(&*agent)
        {
            return Ok(Control::default());
        }
        Ok(Control {
            fingerprint: Some(fingerprint(view, "agents", session)),
            producer: Some(format!("agent:{agent}")),
            ..Control::default()
        })
    }

    fn take_session(
        &mut self,
        joiner: &mut Joiner<'_, '_, '_>,
        document: &Document,
        source: Seq,
    ) -> Result<()> {
        let Some(session) = &document.sender.session else { return Ok(()) };
        let id = joiner.id_for("session", session.as_bytes());
        let found = joiner.find(&id)?;
        if let Entry::Vacant(unseen) = self.sessions.entry(session.clone()) {
            unseen.insert(found.is_some());
        }
        let child = match found {
            Some(child) => child,
            None => {
                let control = Control { source: Some(source), ..Control::default() };
                let child = joiner.append(&telemetry::session_signal(session)?.id(id), control)?;
                self.links.extend(joiner.awaited_links(
                    &telemetry::subject_of(session),
                    child,
                    source,
                )?);
                child
            }
        };
        let Some(launcher) = &document.parent_session else { return Ok(()) };
        match joiner.find(&joiner.id_for("session", launcher.as_bytes()))? {
            Some(parent) => {
                self.links.push(Link { child, parent, source, is_inferred: false, closes: None })
            }
            None => {
                joiner.note_absent(child, &telemetry::subject_of(launcher), GapCode::Dangling)?
            }
        }
        Ok(())
    }

    /// Adds the stored events that share a key with an arrival, and those that share one with them.
    fn add_stored_relatives(&mut self, joiner: &Joiner<'_, '_, '_>) -> Result<()> {
        let (mut searched, mut loaded, mut next) = (HashSet::default(), SeqSet::default(), 0);
        while let Some(event) = self.events.get(next) {
            let could_find = |labels: &telemetry::Labels| match &labels[0] {
                (SESSION, session) => self.sessions.get(session) != Some(&false),
                _ => true,
            };
            let searches: Vec<_> = event.searches().filter(could_find).collect();
            for labels in searches.into_iter().filter(|labels| searched.insert(labels.clone())) {
                let mut room = RELATIVES;
                joiner.admission.view.for_each_latest(&labelled(labels), Seq::MAX, |record| {
                    let seq = record.stamp.seq;
                    if let Some(event) =
                        loaded.insert(seq).then(|| Event::of_record(record)).flatten()
                    {
                        self.events.push(event);
                        self.seqs.push(seq);
                        self.full
                            .extend((record.inferred_parents.len() >= CANDIDATES).then_some(seq));
                    }
                    room -= 1;
                    Ok::<_, Error>(room > 0)
                })?;
            }
            next += 1;
        }
        Ok(())
    }

    /// Stages each arrival after its parents, and notes the parents that stored events gain.
    fn stage_events(&mut self, joiner: &mut Joiner<'_, '_, '_>) -> Result<()> {
        let (joins, count) = (Joins::new(&self.events), self.arrivals.len());
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|index| self.events[*index].rank());
        for index in order {
            let (event, Arrival { id, source, place, pointer }) =
                (&self.events[index], &self.arrivals[index]);
            let (mut signal, parents) = (event.signal()?.id(id), joins.parents(index));
            let gate = event.gate().map(|gate| fingerprint(&joiner.admission.view, "gate", gate));
            let mut control =
                Control { source: Some(*source), fingerprint: gate, ..Control::default() };
            for parent in &parents {
                let seq = self.seqs[parent.index];
                signal.provenance.derived_from.push(joiner.admission.transaction.id(seq)?.into());
                control.inferred.extend(parent.is_inferred.then_some(seq));
            }
            let child =
                joiner.append(&signal, control).map_err(|error| located(error, *place, pointer))?;
            self.seqs[index] = child;
            if let Some(name) = event.named_parent().filter(|_| parents.is_empty()) {
                joiner.note_absent(child, &name, GapCode::Dangling)?;
            }
        }
        for (event, index) in self.events[count..]
            .iter()
            .zip(count..)
            .filter(|(_, index)| !self.full.contains(self.seqs[*index]))
        {
            let (child, name) = (self.seqs[index], event.named_parent());
            let closes = name
                .map(|name| joiner.gap_for(child, &name, GapCode::Dangling))
                .transpose()?
                .flatten();
            self.links.extend(joins.parents(index).into_iter().map(|parent| Link {
                child,
                parent: self.seqs[parent.index],
                // Where both are stored, it is an arrival that shows them to be related.
                source: self.arrivals.get(parent.index).unwrap_or(&self.arrivals[0]).source,
                is_inferred: parent.is_inferred,
                closes,
            }));
        }
        Ok(())
    }
}
