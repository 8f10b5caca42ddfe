//! Exports what a damaged log still holds.

use std::io::{BufWriter, Write};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{BodyBuffer, Entry, Salvage};
use whyledger_query::SeqSet;
use whyledger_schema::{
    Action, BodyState, Fault, Hash, RecordRef, Seq, Stamp, Stated, Visibility, json, time,
};

use crate::{LogError, Options, Result};

/// What a salvage found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Salvaged {
    /// The records that were written.
    pub records: u64,
    /// The records that are lost or damaged, each with its position.
    pub faults: Vec<Fault>,
}

/// A salvage, and what its later records say of earlier ones.
struct Remains<'a> {
    salvage: &'a Salvage,
    erased: SeqSet,
    levels: HashMap<Seq, Visibility>,
    buffer: BodyBuffer,
}

impl Options {
    /// Writes every undamaged record as NDJSON, even from a ledger that does not open, and changes
    /// nothing. A record whose parents are lost lists their `seq` in `lostParents`.
    pub fn salvage(&self, out: &mut dyn Write) -> Result<Salvaged> {
        let folder = self.ledger_folder().join("log");
        if self.is_database() {
            // Its cache is read, with as much as can be fetched.
            self.store(false).ok();
        }
        if !folder.is_dir() {
            return Err(self.missing().into());
        }
        let salvage = Salvage::scan(&folder)?;
        let (erased, levels, buffer) = Default::default();
        let mut remains = Remains { salvage: &salvage, erased, levels, buffer };
        for control in salvage.entries().filter_map(|entry| entry.control().ok()) {
            let targets = control.targets.iter().copied();
            remains.erased.extend(targets.clone().filter(|seq| {
                control.action == Some(Action::Erase) && salvage.entry(*seq).is_some()
            }));
            remains.levels.extend(targets.filter_map(|target| Some((target, control.level?))));
        }
        let mut report = Salvaged { records: 0, faults: salvage.faults.clone() };
        let (mut out, mut line) = (BufWriter::with_capacity(128 << 10, out), Vec::new());
        for entry in salvage.entries() {
            line.clear();
            match remains.write(&entry, &mut line) {
                Ok(()) => report.records += out.write_all(&line).map(|()| 1)?,
                Err(error) => report.faults.extend(error.to_fault()),
            }
        }
        report.faults.sort_by_key(|fault| fault.seq);
        Ok(out.flush().map(|()| report)?)
    }
}

impl Remains<'_> {
    fn write(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) -> Result<(), LogError> {
        let (links, seq) = (entry.links()?, entry.seq);
        let (state, body) = match self.erased.contains(seq) {
            true => (BodyState::Erased, Default::default()),
            false => {
                let (salt, body) = entry
                    .body(&mut self.buffer)
                    .ok_or_else(|| entry.damage("its body is altered or missing"))?;
                (BodyState::Present(salt), body)
            }
        };
        let id = |seq| self.salvage.entry(seq).map(|entry| entry.header.id);
        let parents = &links.parents().filter_map(id).collect::<Vec<_>>();
        let level = self.levels.get(&seq).copied().unwrap_or(entry.header.visibility);
        let record = RecordRef {
            stated: Stated {
                header: entry.header,
                supersedes: links.supersedes.and_then(id),
                parents,
            },
            body,
            stamp: Stamp { seq, hash: Hash(*entry.hash), level, body: state, depth: None },
            recorded_at: &time::format(entry.recorded_at),
            control: links.control,
            successor: None,
            late_parents: &[],
            inferred_parents: &[],
        };
        record.write_json(out);
        let lost: Vec<_> = links.parents().filter(|parent| id(*parent).is_none()).collect();
        if !lost.is_empty() {
            out.pop();
            out.extend_from_slice(br#","lostParents":"#);
            json::write_value(out, &lost);
            out.push(b'}');
        }
        out.push(b'\n');
        Ok(())
    }
}
