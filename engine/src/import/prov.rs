//! Joins a PROV document's entities to the records that the ledger already has.

use foldhash::HashMap;
use whyledger_formats::{
    Document, Input,
    prov::{self, Import, Item},
};
use whyledger_schema::{Control, GapCode, Seq};

use super::{Imported, Joiner, Link, located};
use crate::{Ledger, Result, Right, append::parents_first};

impl Ledger {
    /// PROV names any producer and any id, so only an admin may bring it.
    pub(super) fn import_prov(&self, input: &Input<'_>) -> Result<Imported> {
        self.require(Right::Administer)?;
        let imports = input.read_each(|json| prov::read(json).map_err(|fault| vec![fault]));
        let imports = imports.map_err(|faults| self.refuse(faults))?;
        self.join(prov::ADAPTER, |joiner| {
            let mut links = Vec::new();
            for (document, import) in input.documents.iter().zip(&imports) {
                links.extend(join(joiner, document, import)?);
            }
            joiner.link_all(links)
        })
    }
}

/// Stages a document and its new entities, and gives the late parents that it brings.
fn join(
    joiner: &mut Joiner<'_, '_, '_>,
    document: &Document<'_>,
    import: &Import<'_>,
) -> Result<Vec<Link>> {
    let id = joiner.document_id(document.json);
    if joiner.find(&id)?.is_some() {
        joiner.imported.duplicates += import.items.len() as u64 + 1;
        return Ok(Vec::new());
    }
    let (mut known, mut new) = (Vec::new(), Vec::new());
    for item in &import.items {
        match joiner.find(item.id())? {
            Some(seq) => known.push((seq, item)),
            None => new.push(item),
        }
    }
    let control = Control { prefixes: import.prefixes.clone(), ..Control::default() };
    let known_seqs: Vec<_> = known.iter().map(|(seq, _)| *seq).collect();
    let source = joiner
        .keep_document(import.source.clone(), &id, control, &known_seqs)
        .map_err(|error| located(error, document.place, ""))?;
    joiner.imported.duplicates += known.len() as u64;
    joiner.imported.notes.extend(import.notes.iter().cloned());

    let indexes: HashMap<&str, usize> =
        new.iter().enumerate().map(|(index, item)| (item.id(), index)).collect();
    let parents =
        |index: usize| new[index].parents().filter_map(|(id, _)| indexes.get(id).copied());
    let mut links = Vec::new();
    for item in parents_first(new.len(), parents).0.into_iter().map(|index| new[index]) {
        append(joiner, item, source, |id| indexes.contains_key(id))
            .map_err(|error| located(error, document.place, &item.pointer))?;
    }
    for item in &import.items {
        if let Some(parent) = joiner.find(item.id())? {
            links.extend(joiner.awaited_links(item.id(), parent, source)?);
        }
    }
    for (child, item) in known.iter().copied() {
        for (id, is_inferred) in item.parents() {
            let Some(parent) = joiner.find(id)? else {
                joiner.note_absent(child, id, GapCode::Dangling)?;
                continue;
            };
            let closes = joiner.gap_for(child, id, GapCode::Dangling)?;
            links.push(Link { child, parent, source, is_inferred, closes });
        }
    }
    if !known.is_empty() {
        let count = known.len();
        joiner.imported.notes.push(format!(
            "{count} known already kept their first description, and gained any new parents"
        ));
    }
    Ok(links)
}

/// Appends an item whose parents have all been staged, save those that are nowhere or in a cycle.
fn append(
    joiner: &mut Joiner<'_, '_, '_>,
    item: &Item,
    source: Seq,
    is_in_document: impl Fn(&str) -> bool,
) -> Result<()> {
    let (mut signal, mut absent) = (item.signal.clone(), Vec::new());
    let mut control = Control { source: Some(source), ..Control::default() };
    signal.provenance.derived_from.clear();
    for (id, is_inferred) in item.parents() {
        match joiner.find(id)? {
            Some(parent) => {
                signal.provenance.derived_from.push(id.into());
                control.inferred.extend(is_inferred.then_some(parent));
            }
            None => absent.push(id),
        }
    }
    let child = joiner.append(&signal, control)?;
    item.gaps.iter().for_each(|(code, message)| joiner.add_gap(child, *code, message.clone()));
    absent.into_iter().try_for_each(|id| {
        let code = if is_in_document(id) { GapCode::Cycle } else { GapCode::Dangling };
        joiner.note_absent(child, id, code)
    })
}
