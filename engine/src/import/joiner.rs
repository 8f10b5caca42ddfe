//! Joins a document's records to those that the ledger already has.

use foldhash::{HashMap, HashSet};
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use whyledger_formats::{Import, Item};
use whyledger_ledger::{Entries, Sealer};
use whyledger_query::{SeqSet, Topic};
use whyledger_schema::{
    Action, Author, Control, Fault, GapCode, Kind, Producer, Seq, Signal, Visibility, json::excerpt,
};

use super::Imported;
use crate::{
    Error, Result,
    append::{Admission, NewGap, parents_first},
};

pub(super) struct Joiner<'j, 't, 'a> {
    admission: &'j mut Admission<'t, 'a>,
    /// The importer, which stands as the producer of links.
    adapter: &'j Producer,
    source: Seq,
    /// The late parents staged so far.
    linked: HashMap<Seq, Vec<Seq>>,
    imported: Imported,
}

/// A late parent, and the gap that it closes.
struct Link {
    child: Seq,
    parent: Seq,
    closes: Option<Seq>,
}

fn id_of(item: &Item) -> &str {
    item.signal.id.as_deref().unwrap_or_default()
}

/// A fault of a record is a fault of the place in the document that describes it.
fn located(error: Error, pointer: &str) -> Error {
    let locate = |fault: Fault| Fault::new(fault.code, pointer, fault.message);
    match error {
        Error::Refused(faults) => Error::Refused(faults.into_iter().map(locate).collect()),
        error => error,
    }
}

impl<'j, 't, 'a> Joiner<'j, 't, 'a> {
    pub fn join(admission: &'j mut Admission<'t, 'a>, import: &'j Import<'_>) -> Result<Imported> {
        // The document shows all that it describes, so it is as guarded as any of that.
        let mut level = Visibility::default();
        for item in &import.items {
            if let Some(known) = admission.transaction.find(id_of(item))? {
                level = level.max(admission.level(&known)?);
            }
        }
        let mut source = import
            .source
            .clone()
            .visibility(level)
            .to_draft(Author::Importer)
            .map_err(|faults| located(faults.into(), ""))?;
        // Keyed, so that the id cannot confirm a guess at the document once it is erased.
        let fingerprint = admission
            .view
            .snapshot()
            .identity()
            .fingerprint("document", source.body().value.as_bytes());
        source.assign_id(&format!("document:{fingerprint}"));
        if admission.transaction.find(source.id())?.is_some() {
            return Ok(Imported {
                duplicates: import.items.len() as u64 + 1,
                ..Imported::default()
            });
        }
        let source = admission.sealer.seal(source);
        let source = admission
            .stage_imported(
                &source,
                Control { prefixes: import.prefixes.clone(), ..Control::default() },
            )?
            .seq;
        let imported = Imported { appended: 1, notes: import.notes.clone(), ..Imported::default() };
        let adapter = &import.source.provenance.produced_by;
        Self { admission, adapter, source, linked: HashMap::default(), imported }
            .join_items(&import.items)
    }

    fn join_items(mut self, items: &[Item]) -> Result<Imported> {
        let (mut known, mut new) = (Vec::new(), Vec::new());
        for item in items {
            match self.find(id_of(item))? {
                Some(seq) => known.push((seq, item)),
                None => new.push(item),
            }
        }
        let indexes: HashMap<&str, usize> =
            new.iter().enumerate().map(|(index, item)| (id_of(item), index)).collect();
        let parents = |index: usize| {
            new[index]
                .signal
                .provenance
                .derived_from
                .iter()
                .filter_map(|id| indexes.get(&**id).copied())
        };
        for index in parents_first(new.len(), parents).0 {
            let item = new[index];
            self.append(item, |id| indexes.contains_key(id))
                .map_err(|error| located(error, &item.pointer))?;
        }

        let mut links = Vec::new();
        for item in items {
            links.extend(self.awaited_links(id_of(item))?);
        }
        for (child, item) in &known {
            links.extend(self.late_links(*child, &item.signal.provenance.derived_from)?);
        }
        self.link_all(links)?;
        if !known.is_empty() {
            let signal =
                Sealer::audit_signal(Action::Describe, None, "A document describes them again");
            let control =
                Control::action(Action::Describe, known.iter().map(|(seq, _)| *seq).collect());
            self.admission.write_own(&signal, Control { source: Some(self.source), ..control })?;
            let count = known.len();
            self.imported.notes.push(format!(
                "{count} known already kept their first description, and gained any new parents"
            ));
        }
        Ok(Imported {
            duplicates: known.len() as u64,
            gaps: self.admission.write_gaps()?,
            ..self.imported
        })
    }

    /// The record with this id, unless it is one that no lineage can hold.
    fn find(&self, id: &str) -> Result<Option<Seq>> {
        let entry = self.admission.transaction.find(id)?;
        Ok(entry
            .filter(|entry| !Kind::of(entry.header.kind).is_bookkeeping())
            .map(|entry| entry.seq))
    }

    /// Appends an item whose parents have all been staged, save those that are nowhere or in a cycle.
    fn append(&mut self, item: &Item, is_in_document: impl Fn(&str) -> bool) -> Result<()> {
        let (mut signal, mut absent) = (item.signal.clone(), Vec::new());
        for id in std::mem::take(&mut signal.provenance.derived_from) {
            match self.find(&id)? {
                Some(_) => signal.provenance.derived_from.push(id),
                None => absent.push(id),
            }
        }
        let record = self.admission.sealer.seal(signal.to_draft(Author::Importer)?);
        let target = self
            .admission
            .stage_imported(&record, Control { source: Some(self.source), ..Control::default() })?
            .seq;
        self.imported.appended += 1;
        for (code, message) in item.gaps.iter().cloned() {
            self.admission.add_gap(NewGap { code, target, message, fingerprint: None });
        }
        absent.iter().try_for_each(|id| {
            self.note_gap(
                target,
                id,
                if is_in_document(id) { GapCode::Cycle } else { GapCode::Dangling },
            )
        })
    }

    fn parent_fingerprint(&self, id: &str) -> String {
        self.admission.view.snapshot().identity().fingerprint("parent", id.as_bytes())
    }

    /// The committed gaps that are about the parent `id`: each gap, its record and its code.
    fn gaps_about(&self, id: &str) -> Result<Vec<(Seq, Seq, GapCode)>> {
        let gaps = self
            .admission
            .view
            .actions(Topic::Naming(Action::Gap, &self.parent_fingerprint(id)))?;
        Ok(gaps
            .into_iter()
            .filter_map(|(gap, control)| Some((gap, *control.targets.first()?, control.code?)))
            .collect())
    }

    /// Notes that `child` could not be given the parent `id`, unless that is on record.
    fn note_gap(&mut self, child: Seq, id: &str, code: GapCode) -> Result<()> {
        let is_stored = child < self.admission.view.size();
        if is_stored && self.gaps_about(id)?.iter().any(|gap| (gap.1, gap.2) == (child, code)) {
            return Ok(());
        }
        let message = match code {
            GapCode::Cycle => format!(
                "deriving it from {} would close a cycle, so that edge is left out",
                excerpt(id)
            ),
            _ => format!("it derives from {}, which nothing describes yet", excerpt(id)),
        };
        let fingerprint = Some(self.parent_fingerprint(id));
        self.admission.add_gap(NewGap { code, target: child, message, fingerprint });
        Ok(())
    }

    /// The links that the records which lack the parent `id` have been waiting for.
    fn awaited_links(&self, id: &str) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for (gap, child, code) in self.gaps_about(id)? {
            if code == GapCode::Dangling && self.admission.view.marks(gap)?.ending.is_none() {
                links.extend(self.find(id)?.map(|parent| Link {
                    child,
                    parent,
                    closes: Some(gap),
                }));
            }
        }
        Ok(links)
    }

    /// The links to those of `ids` that are not parents of `child` yet.
    fn late_links(&mut self, child: Seq, ids: &[String]) -> Result<Vec<Link>> {
        let known: HashSet<Seq> = self.parents(child)?.into_iter().collect();
        let is_waiting = |gap: &(Seq, Seq, GapCode)| (gap.1, gap.2) == (child, GapCode::Dangling);
        let mut links = Vec::new();
        for id in ids {
            match self.find(id)? {
                Some(parent) if known.contains(&parent) => {}
                Some(parent) => {
                    let closes = self.gaps_about(id)?.into_iter().find(is_waiting).map(|gap| gap.0);
                    links.push(Link { child, parent, closes });
                }
                None => self.note_gap(child, id, GapCode::Dangling)?,
            }
        }
        Ok(links)
    }

    /// Stages each link once, unless it would close a cycle with those before it.
    fn link_all(&mut self, mut links: Vec<Link>) -> Result<()> {
        let mut seen = HashSet::default();
        links.retain(|link| seen.insert((link.child, link.parent)));
        let components = self.components(&links)?;
        for link in links {
            let id = self.admission.transaction.id(link.parent)?.to_owned();
            let is_beside = |seq: &Seq| components.get(seq) == components.get(&link.child);
            match self.derives_from(link.parent, link.child, is_beside)? {
                true => self.note_gap(link.child, &id, GapCode::Cycle)?,
                false => self.link(link, &id)?,
            }
        }
        Ok(())
    }

    /// The strongly connected component of each record that `links` lead to, were they all made.
    /// No cycle leaves its component, so most links need no search at all.
    fn components(&self, links: &[Link]) -> Result<HashMap<Seq, usize>> {
        let mut graph =
            DiGraphMap::<Seq, ()>::from_edges(links.iter().map(|link| (link.child, link.parent)));
        let (mut waiting, mut seen) = (graph.nodes().collect::<Vec<_>>(), SeqSet::default());
        while let Some(seq) = waiting.pop() {
            for parent in if seen.insert(seq) { self.parents(seq)? } else { Vec::new() } {
                graph.add_edge(seq, parent, ());
                waiting.push(parent);
            }
        }
        let numbered = kosaraju_scc(&graph).into_iter().enumerate();
        Ok(numbered
            .flat_map(|(number, seqs)| seqs.into_iter().map(move |seq| (seq, number)))
            .collect())
    }

    fn link(&mut self, Link { child, parent, closes }: Link, id: &str) -> Result<()> {
        let mut signal = Signal::new(
            Default::default(),
            None,
            self.adapter.clone(),
            "A later document gives a parent",
        )
        .kind("link")
        .detail("child", self.admission.transaction.id(child)?)
        .detail("parent", id);
        signal.provenance.produced_at = None;
        let targets = [child].into_iter().chain(closes).collect();
        let control = Control {
            parent: Some(parent),
            source: Some(self.source),
            ..Control::action(Action::Link, targets)
        };
        self.admission.write_own(&signal, control)?;
        self.linked.entry(child).or_default().push(parent);
        self.imported.appended += 1;
        Ok(())
    }

    /// Stated and late, committed and staged.
    fn parents(&self, seq: Seq) -> Result<Vec<Seq>> {
        let mut parents = self.admission.stored_marks(seq)?.late_parents;
        parents.extend(self.admission.transaction.entry(seq)?.links()?.parents());
        parents.extend(self.linked.get(&seq).into_iter().flatten());
        Ok(parents)
    }

    /// Whether `record` derives from `ancestor` by way of records that are all `within`.
    fn derives_from(
        &self,
        record: Seq,
        ancestor: Seq,
        within: impl Fn(&Seq) -> bool,
    ) -> Result<bool> {
        let (mut waiting, mut seen) =
            (Vec::from_iter(Some(record).filter(&within)), SeqSet::default());
        while let Some(seq) = waiting.pop() {
            if seq == ancestor {
                return Ok(true);
            }
            waiting.extend(
                self.parents(seq)?
                    .into_iter()
                    .filter(|parent| within(parent) && seen.insert(*parent)),
            );
        }
        Ok(false)
    }
}
