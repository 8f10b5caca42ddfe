//! Parents that are missing when a record is imported, and the links that supply them later.

use foldhash::{HashMap, HashSet};
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use whyledger_ledger::Entries;
use whyledger_query::{Direction, SeqSet, Topic};
use whyledger_schema::{Action, Code, Control, Fault, GapCode, Seq, Signal, json::excerpt};

use super::Joiner;
use crate::{Result, append::NewGap};

/// How many edges one commit's searches for cycles may follow. Each link within a tangle needs a
/// search of its own, so a small input could otherwise keep other writers waiting for hours.
const SEARCHED_EDGES: usize = 10_000_000;

/// A late parent.
pub(crate) struct Link {
    pub child: Seq,
    pub parent: Seq,
    /// The document that brought it.
    pub source: Seq,
    /// Whether the importer worked it out, where the document does not state it.
    pub is_inferred: bool,
    /// The gap that awaited it.
    pub closes: Option<Seq>,
}

impl Joiner<'_, '_, '_> {
    fn parent_fingerprint(&self, name: &str) -> String {
        self.admission.view.snapshot().identity().fingerprint("parent", name.as_bytes())
    }

    /// The gap of this code that `child` has for the parent `name`.
    pub fn gap_for(&mut self, child: Seq, name: &str, code: GapCode) -> Result<Option<Seq>> {
        if !self.absences.contains_key(&child) {
            let mut absences = HashMap::default();
            for gap in self.admission.stored_marks(child)?.gaps.iter().copied() {
                let control = self.admission.view.control(gap)?;
                absences.extend(control.code.zip(control.fingerprint).map(|about| (about, gap)));
            }
            self.absences.insert(child, absences);
        }
        Ok(self.absences[&child].get(&(code, self.parent_fingerprint(name))).copied())
    }

    /// Notes that `child` could not be given the parent `name`, unless that is on record.
    pub fn note_absent(&mut self, child: Seq, name: &str, code: GapCode) -> Result<()> {
        if self.gap_for(child, name, code)?.is_some() {
            return Ok(());
        }
        let message = match code {
            GapCode::Cycle => format!(
                "deriving it from {} would close a cycle, so that edge is left out",
                excerpt(name)
            ),
            _ => format!("it derives from {}, which nothing describes yet", excerpt(name)),
        };
        let fingerprint = self.parent_fingerprint(name);
        let gap = NewGap { code, target: child, message, fingerprint: Some(fingerprint.clone()) };
        self.admission.add_gap(gap);
        self.write_gaps()?;
        let gap = self.admission.transaction.next_seq() - 1;
        self.absences.entry(child).or_default().insert((code, fingerprint.clone()), gap);
        if code == GapCode::Dangling {
            self.awaiting.entry(fingerprint).or_default().push((gap, child));
        }
        Ok(())
    }

    /// The links that the records which lack the parent `name` have been waiting for. A commit is
    /// given them once, however many of its documents describe that parent.
    pub fn awaited_links(&mut self, name: &str, parent: Seq, source: Seq) -> Result<Vec<Link>> {
        if !self.supplied.insert(parent) {
            return Ok(Vec::new());
        }
        let fingerprint = self.parent_fingerprint(name);
        let mut waiting = self.awaiting.remove(&fingerprint).unwrap_or_default();
        let view = &self.admission.view;
        for (gap, control) in view.actions(Topic::Naming(Action::Gap, &fingerprint))? {
            if control.code == Some(GapCode::Dangling) && view.marks(gap)?.ending.is_none() {
                waiting.extend(control.targets.first().map(|child| (gap, *child)));
            }
        }
        let link =
            |(gap, child)| Link { child, parent, source, is_inferred: false, closes: Some(gap) };
        Ok(waiting.into_iter().map(link).collect())
    }

    /// Stages each link that is new, once, unless it would close a cycle with those before it.
    /// It reads all that is staged, so a commit calls it once.
    pub fn link_all(&mut self, mut links: Vec<Link>) -> Result<()> {
        let (mut edges, mut children) = (HashSet::default(), SeqSet::default());
        for child in links.iter().map(|link| link.child).filter(|child| children.insert(*child)) {
            edges.extend(self.parents(child)?.into_iter().map(|parent| (child, parent)));
        }
        links.retain(|link| edges.insert((link.child, link.parent)));
        let components = self.components(&links)?;
        let mut allowance = SEARCHED_EDGES;
        for link in links {
            let id = self.admission.transaction.id(link.parent)?.to_owned();
            let is_beside = |seq: &Seq| components.get(seq) == components.get(&link.child);
            match self.derives_from(link.parent, link.child, is_beside, &mut allowance)? {
                Some(false) => self.link(&link, &id)?,
                _ if self.is_guess(&link) => {}
                Some(true) => self.note_absent(link.child, &id, GapCode::Cycle)?,
                None => return Err(too_tangled().into()),
            }
        }
        Ok(())
    }

    /// The strongly connected component of each record that `links` lead to, were they all made.
    /// No cycle leaves its component, so most links need no search at all. A cycle lies both among
    /// their parents' ancestors and among their children's descendants, so the smaller of the two will do.
    fn components(&self, links: &[Link]) -> Result<HashMap<Seq, usize>> {
        let staged = if links.is_empty() { HashMap::default() } else { self.staged_children()? };
        let start =
            DiGraphMap::<Seq, ()>::from_edges(links.iter().map(|link| (link.child, link.parent)));
        let (children, parents) = links.iter().map(|link| (link.child, link.parent)).unzip();
        let mut searches = [(Direction::Up, parents), (Direction::Down, children)].map(
            |(direction, ends): (_, Vec<Seq>)| (direction, start.clone(), ends, SeqSet::default()),
        );
        let graph = loop {
            let [up, down] = &mut searches;
            let (direction, graph, waiting, seen) =
                if up.1.edge_count() < down.1.edge_count() { up } else { down };
            let Some(seq) = waiting.pop() else { break std::mem::take(graph) };
            let view = &self.admission.view;
            let next = match direction {
                _ if !seen.insert(seq) => continue,
                Direction::Up => self.parents(seq)?,
                Direction::Down => {
                    let stored = (seq < view.size()).then(|| view.neighbours(seq, Direction::Down));
                    [
                        stored.transpose()?.unwrap_or_default(),
                        staged.get(&seq).cloned().unwrap_or_default(),
                    ]
                    .concat()
                }
            };
            for other in next {
                let (child, parent) =
                    if *direction == Direction::Up { (seq, other) } else { (other, seq) };
                graph.add_edge(child, parent, ());
                waiting.push(other);
            }
        };
        let numbered = kosaraju_scc(&graph).into_iter().enumerate();
        Ok(numbered
            .flat_map(|(number, seqs)| seqs.into_iter().map(move |seq| (seq, number)))
            .collect())
    }

    /// The children that this commit gives to each record.
    fn staged_children(&self) -> Result<HashMap<Seq, Vec<Seq>>> {
        let (transaction, mut children) =
            (&self.admission.transaction, HashMap::<_, Vec<_>>::default());
        for child in self.admission.view.size()..transaction.next_seq() {
            transaction
                .entry(child)?
                .links()?
                .parents()
                .for_each(|parent| children.entry(parent).or_default().push(child));
        }
        for (child, parents) in &self.linked {
            parents.iter().for_each(|parent| children.entry(*parent).or_default().push(*child));
        }
        Ok(children)
    }

    fn is_guess(&self, link: &Link) -> bool {
        link.is_inferred && self.admission.forgives_guesses
    }

    fn link(&mut self, link: &Link, id: &str) -> Result<()> {
        let Link { child, parent, source, is_inferred, closes } = *link;
        let rationale = "A later document gives a parent";
        let mut signal = Signal::new(Default::default(), None, self.adapter.clone(), rationale)
            .kind("link")
            .detail("child", self.admission.transaction.id(child)?)
            .detail("parent", id);
        signal.provenance.produced_at = None;
        let control = Control {
            parent: Some(parent),
            source: Some(source),
            inferred: is_inferred.then_some(parent).into_iter().collect(),
            ..Control::action(Action::Link, [child].into_iter().chain(closes).collect())
        };
        self.admission.write_own(&signal, control)?;
        self.write_gaps()?;
        if !self.is_guess(link) {
            self.admission.check_late_parent(child, parent)?;
        }
        self.linked.entry(child).or_default().push(parent);
        self.imported.appended += 1;
        Ok(())
    }

    /// Stated and late, committed and staged.
    fn parents(&self, seq: Seq) -> Result<Vec<Seq>> {
        let mut parents = self.admission.stored_marks(seq)?.late_parents.clone();
        parents.extend(self.admission.transaction.entry(seq)?.links()?.parents());
        parents.extend(self.linked.get(&seq).into_iter().flatten());
        Ok(parents)
    }

    /// Whether `record` derives from `ancestor` by way of records that are all `within`; unknown
    /// if that takes more edges than are left of `allowance`.
    fn derives_from(
        &self,
        record: Seq,
        ancestor: Seq,
        within: impl Fn(&Seq) -> bool,
        allowance: &mut usize,
    ) -> Result<Option<bool>> {
        let (mut waiting, mut seen) =
            (Vec::from_iter(Some(record).filter(&within)), SeqSet::default());
        while let Some(seq) = waiting.pop() {
            if seq == ancestor {
                return Ok(Some(true));
            }
            if *allowance == 0 {
                return Ok(None);
            }
            let parents = self.parents(seq)?;
            *allowance = allowance.saturating_sub(parents.len());
            waiting.extend(
                parents.into_iter().filter(|parent| within(parent) && seen.insert(*parent)),
            );
        }
        Ok(Some(false))
    }
}

fn too_tangled() -> Fault {
    let why = format!(
        "its late parents close so many cycles that finding them follows over {SEARCHED_EDGES} edges; import fewer at once"
    );
    Fault::new(Code::TooLarge, "", why)
}
