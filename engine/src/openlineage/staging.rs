//! Stages events, and the runs, versions and edges that they call for.

use foldhash::{HashMap, HashSet};
use whyledger_formats::openlineage::{self, ADAPTER, Catalog, Edge, Event, Keyer, Mark, Plan};
use whyledger_ledger::{Entries, Sealed};
use whyledger_schema::{Code, Control, Fault, Seq, Visibility, json::excerpt};

use super::Trouble;
use crate::{
    Result,
    access::Access,
    append::parents_first,
    import::{Joiner, Link},
};

/// A token may send what the importer may write, or else only what is about its own jobs and runs.
pub(super) fn check_sender(sender: &Access, job: &str, pointer: &str) -> Result<(), Fault> {
    if sender.may_write_as(ADAPTER) || sender.may_write_as(job) {
        return Ok(());
    }
    let why = format!("this token may write neither as \"{ADAPTER}\" nor as {}", excerpt(job));
    Err(Fault::new(Code::Forbidden, pointer, why))
}

/// Stages the events that are new, and tells which were.
pub(super) fn stage(
    joiner: &mut Joiner<'_, '_, '_>,
    catalog: &mut Catalog,
    keyer: Keyer<'_>,
    sealed: &[&Sealed],
    sender: &Access,
) -> Result<Vec<bool>, Trouble> {
    let events = sealed
        .iter()
        .map(|record| Event::read(record.body().value))
        .collect::<Result<Vec<_>, _>>()?;
    joiner.admission.forgives_guesses = true;
    let (mut plan, mut are_new) = (Plan::default(), Vec::new());
    for (record, event) in sealed.iter().zip(&events) {
        are_new.push(joiner.find(record.id())?.is_none());
        if are_new.last() == Some(&false) {
            joiner.imported.duplicates += 1;
            continue;
        }
        let ids = event.describes(keyer);
        let known =
            ids.iter().filter_map(|id| joiner.find(id).transpose()).collect::<Result<Vec<_>>>()?;
        if let Some(run) =
            ids.first().map(|id| joiner.admission.transaction.find(id)).transpose()?.flatten()
        {
            check_sender(sender, run.header.producer, "/run/runId")?;
        }
        let seq = if joiner.level_of(&known)? == Visibility::default() {
            joiner.keep_sealed(record, &known)?
        } else {
            catalog.mark.has_restricted = true;
            joiner.keep_document(
                openlineage::event_signal(event)?,
                record.id(),
                Control::default(),
                &known,
            )?
        };
        plan.add(catalog, keyer, (event, seq), ids)?;
    }
    plan.bind(catalog, keyer)?;
    stage_plan(joiner, &plan)?;
    let transaction = &joiner.admission.transaction;
    let size = transaction.next_seq();
    catalog.mark = Mark { size, hash: *transaction.entry(size - 1)?.hash, ..catalog.mark };
    Ok(are_new)
}

/// An edge is a parent of a new record, or else a link. One whose ends do not both exist is none.
fn stage_plan(joiner: &mut Joiner<'_, '_, '_>, plan: &Plan<'_>) -> Result<()> {
    let mut new = Vec::new();
    for planned in &plan.records {
        new.extend(joiner.find(&planned.id)?.is_none().then_some(planned));
    }
    let indexes: HashMap<&str, usize> =
        new.iter().enumerate().map(|(index, planned)| (&*planned.id, index)).collect();
    let (mut parents, mut late, mut seen) =
        (vec![Vec::<&Edge>::new(); new.len()], Vec::new(), HashSet::default());
    for edge in plan.edges.iter().filter(|edge| seen.insert((&edge.child, &edge.parent))) {
        indexes.get(&*edge.child).map_or(&mut late, |child| &mut parents[*child]).push(edge);
    }

    let new_parents =
        |index: usize| parents[index].iter().filter_map(|edge| indexes.get(&*edge.parent).copied());
    let mut described: HashMap<Seq, Vec<Seq>> = HashMap::default();
    for index in parents_first(new.len(), new_parents).0 {
        let (planned, source) = (new[index], new[index].sources[0]);
        let mut signal = planned.signal()?.id(&planned.id).visibility(joiner.level_of(&[source])?);
        let mut control = Control { source: Some(source), ..Control::default() };
        for edge in &parents[index] {
            match joiner.find(&edge.parent)? {
                Some(parent) => {
                    signal.provenance.derived_from.push(edge.parent.clone());
                    control.inferred.extend(edge.is_inferred.then_some(parent));
                }
                None => late.push(edge),
            }
        }
        let seq = joiner.append(&signal, control)?;
        for later in planned.sources[1..].iter().filter(|_| planned.is_of_a_run()) {
            described.entry(*later).or_default().push(seq);
        }
    }
    let mut described = Vec::from_iter(described);
    described.sort_unstable();
    described.into_iter().try_for_each(|(source, seqs)| joiner.describe(source, &seqs))?;

    // A guess gives way to what is stated, should the two make a cycle.
    late.sort_by_key(|edge| edge.is_inferred);
    let mut links = Vec::new();
    for Edge { child, parent, is_inferred, source } in late {
        if let Some((child, parent)) = joiner.find(child)?.zip(joiner.find(parent)?) {
            links.push(Link {
                child,
                parent,
                source: *source,
                is_inferred: *is_inferred,
                closes: None,
            });
        }
    }
    joiner.link_all(links)
}
