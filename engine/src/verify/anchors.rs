//! Holds a history to what was seen of it from outside: an earlier checkpoint, and witnesses.

use std::collections::BTreeMap;

use whyledger_ledger::{Checkpoint, VerifierKey};
use whyledger_schema::{Code, Fault, Hash, Seq};
use whyledger_views::terminal::counted;

use super::{Verification, VerifyOptions};
use crate::{Error, Result};

/// A history whose own hashes have been checked.
pub(crate) struct History<'a> {
    pub size: Seq,
    /// The last record at hand that the ledger did not write itself.
    pub last_callers: Option<Seq>,
    /// Its root at each of [`Anchors::sizes`] that could be worked out.
    pub roots: &'a BTreeMap<Seq, Option<Hash>>,
    /// The keys that it names, or was checked with.
    pub keys: &'a [VerifierKey],
}

pub(crate) struct Anchors {
    earlier: Option<String>,
    witnesses: Vec<VerifierKey>,
    /// The cosigned checkpoints that came with the history.
    witnessed: Vec<String>,
}

impl Anchors {
    pub fn new(options: &VerifyOptions<'_>, witnessed: Vec<String>) -> Result<Self> {
        if let Some(key) = options.witnesses.iter().find(|key| !key.is_witness()) {
            return Err(Error::Invalid(format!(
                "{key} is a log's key, not a witness's cosigning key"
            )));
        }
        Ok(Self {
            earlier: options.checkpoint.map(Into::into),
            witnesses: options.witnesses.to_vec(),
            witnessed,
        })
    }

    /// The sizes at which the history's root is needed.
    pub fn sizes(&self) -> impl Iterator<Item = Seq> {
        self.earlier
            .iter()
            .chain(&self.witnessed)
            .filter_map(|note| Some(Checkpoint::parse_unverified(note).ok()?.size))
    }

    pub fn check(&self, history: &History<'_>, report: &mut Verification) {
        let earlier = self.earlier.iter().map(|note| {
            let size = history.extends(note, "the earlier checkpoint")?;
            Ok(format!("the history extends the earlier checkpoint of {}", counted(size, "record")))
        });
        for finding in
            earlier.chain(self.witnesses.iter().map(|witness| self.check_witness(witness, history)))
        {
            match finding {
                Ok(proved) => report.proved.push(proved),
                Err(fault) => report.faults.push(fault),
            }
        }
        if self.earlier.is_none() && self.witnesses.is_empty() {
            let caveat = "that the key's holder has not rewritten or rolled back the history; check against a checkpoint kept elsewhere";
            report.not_proved.push(caveat.into());
        }
    }

    /// The ledger's own last records, such as the export's, come too late for any witness.
    fn check_witness(&self, witness: &VerifierKey, history: &History<'_>) -> Result<String, Fault> {
        let (name, lacking) = (witness.name(), |why| Fault::new(Code::BadCheckpoint, "", why));
        let mut notes = self
            .witnessed
            .iter()
            .chain(&self.earlier)
            .filter(|note| matches!(witness.signature_in(note), Ok(Some(_))));
        let note = notes.next().ok_or_else(|| {
            lacking(format!("there is no valid cosignature by the witness {name}"))
        })?;
        let size = history.extends(note, &format!("the checkpoint that {name} cosigned"))?;
        match history.last_callers.filter(|last| *last >= size) {
            Some(last) => Err(lacking(format!(
                "the witness {name} has cosigned only the first {}",
                counted(size, "record")
            ))
            .at_seq(last)),
            None => {
                Ok(format!("the witness {name} cosigned the first {}", counted(size, "record")))
            }
        }
    }
}

impl History<'_> {
    /// The size of the checkpoint `note`, provided that this history extends it.
    fn extends(&self, note: &str, what: &str) -> Result<Seq, Fault> {
        let checkpoint = Checkpoint::verify(note, self.keys)
            .map_err(|error| Fault::new(Code::BadCheckpoint, "", format!("{what}: {error}")))?;
        let (size, signed) = (self.size, counted(checkpoint.size, "record"));
        let why = match self.roots.get(&checkpoint.size).copied().flatten() {
            Some(root) if root == checkpoint.root => return Ok(checkpoint.size),
            Some(_) => format!("a fork: the first {signed} are not those of {what}"),
            None if size < checkpoint.size => format!(
                "a rollback, or an export that predates {what}: that has {signed}, and this history {size}"
            ),
            None => format!(
                "this bundle holds no proof about the {signed} of {what}; export it again with that checkpoint"
            ),
        };
        Err(Fault::new(Code::Inconsistent, "", why))
    }
}
