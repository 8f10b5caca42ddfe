//! Stages batches in a commit, whole or not at all, with the gaps that they leave.

mod rules;
mod signatures;

use std::{cell::RefCell, rc::Rc, sync::Arc};

use foldhash::{HashMap, HashSet};
use whyledger_ledger::{COMMIT_BYTES, Entries, Parent, Sealer, Transaction};
use whyledger_query::{Marks, View};
use whyledger_schema::{
    Action, Author, Code, Control, Fault, Gap, GapCode, GapStatus, Hash, Provenance, Receipt, Seq,
    Signal, Visibility, json::excerpt, time,
};

use self::rules::{Verdict, parent_pointer};
use super::{
    batch::{Batch, Item, Refusal, SignedGroup},
    order::{Parentage, parents_first},
    refusals::{Refusals, Refused},
};
use crate::{Error, RegisteredKey, Result, access::Access, ledger::Shared};

/// A gap that is about to be written.
#[derive(Clone, Debug)]
pub(crate) struct NewGap {
    pub code: GapCode,
    pub target: Seq,
    pub message: String,
    /// The keyed hash of the parent that it is about.
    pub fingerprint: Option<String>,
}

/// One commit in the making.
pub(crate) struct Admission<'t, 'a> {
    pub transaction: &'t mut Transaction<'a>,
    /// The ledger before this commit, with nothing hidden.
    pub view: View,
    /// Whose batch is being admitted.
    pub access: Arc<Access>,
    pub sealer: Sealer,
    /// Whether inferred parents are the importer's own guesses, which are no ground for a gap.
    pub forgives_guesses: bool,
    /// What staged records say of others, which the view does not know yet. Each value starts
    /// with the staged record that says it.
    successors: HashMap<Seq, Seq>,
    levels: HashMap<Seq, Vec<(Seq, Visibility)>>,
    gaps: HashMap<Seq, Vec<Gap>>,
    /// What the view has said of much-marked records, which a commit may ask about again and again.
    long_marks: RefCell<HashMap<Seq, Rc<Marks>>>,
    /// For each target of a change of level, the other committed records that show its body.
    holders: HashMap<Seq, Vec<Seq>>,
    /// The records that are known to have a gap for a parent which is later than they are.
    inverted: HashSet<Seq>,
    /// The gaps of the batch so far. They follow its records.
    unwritten_gaps: Vec<NewGap>,
    /// Whether each reviewer seen so far may write.
    roster: HashMap<String, bool>,
    has_producer_keys: Option<bool>,
    producer_keys: HashMap<String, Vec<RegisteredKey>>,
    /// The staged record of each signature.
    signatures: HashMap<[u8; 64], (Seq, Arc<SignedGroup>)>,
    /// A token, and the control section of its ordinary records.
    plain_control: (Option<Seq>, String),
    refusals: &'t Refusals,
    parents: Vec<Parent>,
}

impl<'t, 'a> Admission<'t, 'a> {
    pub fn new(
        shared: &'t Shared,
        transaction: &'t mut Transaction<'a>,
        access: Arc<Access>,
    ) -> Self {
        let log = &shared.log;
        Self {
            refusals: &shared.refusals,
            forgives_guesses: false,
            plain_control: (None, String::new()),
            has_producer_keys: None,
            producer_keys: HashMap::default(),
            signatures: HashMap::default(),
            view: View::new(log, transaction.snapshot().clone(), Visibility::Restricted),
            sealer: Sealer::new(log.identity().origin()),
            transaction,
            access,
            successors: HashMap::default(),
            levels: HashMap::default(),
            gaps: HashMap::default(),
            long_marks: RefCell::default(),
            holders: HashMap::default(),
            inverted: HashSet::default(),
            unwritten_gaps: Vec::new(),
            roster: HashMap::default(),
            parents: Vec::new(),
        }
    }

    /// Stages a batch, or else only the gap entry of its refusal. If `more_may_follow`, records that
    /// wait for a parent are left unstaged, with all after them, and get no receipt.
    pub(super) fn admit(&mut self, batch: &Batch, more_may_follow: bool) -> Result<Vec<Receipt>> {
        let start = self.transaction.next_seq();
        let staged = match batch.is_faulty() {
            true => Ok(Err(batch.refusal.clone())),
            false => self.stage_batch(&batch.items, more_may_follow),
        };
        match staged {
            Ok(Ok(receipts)) => Ok(receipts),
            Ok(Err(refusal)) => Err(self.refuse(start, refusal.faults, refusal.producer)),
            Err(error) => {
                self.roll_back_to(start);
                Err(error)
            }
        }
    }

    fn stage_batch(
        &mut self,
        items: &[Item],
        more_may_follow: bool,
    ) -> Result<Result<Vec<Receipt>, Refusal>> {
        let start = self.transaction.next_seq();
        // Most batches come with parents first, so ordering waits until one proves not to.
        let (mut receipts, mut refusal, is_in_order) =
            self.stage_items(items, 0..items.len(), true)?;
        if !is_in_order {
            self.roll_back_to(start);
            let parentage = Parentage::of(items, self.transaction)?;
            let items =
                if more_may_follow { &items[..parentage.self_contained(items)] } else { items };
            let (order, cycles) =
                parents_first(items.len(), |index| parentage.in_batch[index].iter().copied());
            let placed;
            (placed, refusal, _) = self.stage_items(items, order.iter().copied(), false)?;
            blame_parents(items, &parentage, &cycles, &mut refusal);
            refusal.faults.sort_by_key(|fault| (fault.line, fault.index));
            let mut numbered: Vec<_> = order.into_iter().zip(placed).collect();
            numbered.sort_by_key(|(index, _)| *index);
            receipts = numbered.into_iter().map(|(_, receipt)| receipt).collect();
        }
        self.write_gaps()?;
        if let Some(item) = items.first().filter(|_| self.transaction.is_overfull()) {
            refusal.blame(item, too_large());
        }
        if !refusal.faults.is_empty() {
            return Ok(Err(refusal));
        }
        if !self.gaps.is_empty() {
            for receipt in &mut receipts {
                receipt.gaps.extend(self.gaps.get(&receipt.seq).into_iter().flatten().cloned());
            }
        }
        Ok(Ok(receipts))
    }

    /// Stages items in `order`, and tells whether each found its parents.
    fn stage_items(
        &mut self,
        items: &[Item],
        order: impl Iterator<Item = usize>,
        stop_if_not: bool,
    ) -> Result<(Vec<Receipt>, Refusal, bool)> {
        let (mut receipts, mut refusal, mut found_parents) =
            (Vec::with_capacity(items.len()), Refusal::default(), true);
        let may_be_stored =
            self.transaction.may_be_stored(items.iter().map(|item| item.record.id()))?;
        for (item, may_be_stored) in order.map(|index| (&items[index], may_be_stored[index])) {
            match self.stage(&item.record, may_be_stored, item.signed.as_ref(), None)? {
                Verdict::Accepted(receipt) => receipts.push(receipt),
                Verdict::Refused(fault) => refusal.blame(item, fault),
                // The parent comes later, is nowhere, or was itself refused.
                Verdict::NoParent => found_parents = false,
            }
            if stop_if_not && !found_parents || self.transaction.is_overfull() {
                break;
            }
        }
        Ok((receipts, refusal, found_parents))
    }

    /// Stages one record of an import, whose parents are all there.
    pub fn stage_imported(
        &mut self,
        record: &whyledger_ledger::Sealed,
        control: Control,
    ) -> Result<Receipt> {
        match self.stage(record, true, None, Some(control))? {
            _ if self.transaction.is_overfull() => Err(too_large().into()),
            Verdict::Accepted(receipt) => Ok(receipt),
            Verdict::Refused(fault) => Err(fault.into()),
            Verdict::NoParent => {
                Err(Fault::new(Code::MissingParent, "", "a parent is missing").into())
            }
        }
    }

    /// Stages a record of the ledger's own.
    pub fn write_own(&mut self, signal: &Signal, mut control: Control) -> Result<(Seq, Hash)> {
        let record = self.sealer.seal_own(signal)?;
        control.token = control.token.or(self.access.token);
        Ok(self.transaction.push(&record, &[], None, &control.to_text()))
    }

    /// Stages the audit record of something done in the name of the signal's producer.
    pub fn write_on_behalf(&mut self, signal: &Signal, control: Control) -> Result<(Seq, Hash)> {
        self.check_on_behalf(signal)?;
        self.write_own(signal, control)
    }

    /// Holds the name and the reason that a caller gives to the rules of a caller's audit record.
    pub fn check_on_behalf(&mut self, signal: &Signal) -> Result<()> {
        let Provenance { produced_by, rationale, .. } = &signal.provenance;
        let claim = Signal::new((), None, produced_by.clone(), rationale)
            .kind("audit")
            .detail("action", "claim");
        let faults = match claim.to_draft(Author::Caller) {
            Ok(claim) => match self.check_producer(&claim)? {
                None => self.check_signature(&claim, None)?.err().into_iter().collect(),
                Some(fault) => vec![fault],
            },
            Err(faults) => faults,
        };
        let as_given = |fault: Fault| {
            Fault::new(
                fault.code,
                if fault.pointer.ends_with("producedBy") { "/by" } else { "/reason" },
                fault.message,
            )
        };
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Error::Refused(faults.into_iter().map(as_given).collect()))
        }
    }

    pub fn add_gap(&mut self, gap: NewGap) {
        self.unwritten_gaps.push(gap);
    }

    /// Stages the gaps found since the last call, and returns them.
    pub fn write_gaps(&mut self) -> Result<Vec<Gap>> {
        let mut written = Vec::new();
        for NewGap { code, target, message, fingerprint } in
            std::mem::take(&mut self.unwritten_gaps)
        {
            let header = self.transaction.entry(target)?.header;
            let (record, producer) = (header.id.to_owned(), header.producer.to_owned());
            let signal =
                Sealer::audit_signal(Action::Gap, None, &message).detail("code", code.name());
            let control = Control {
                code: Some(code),
                fingerprint,
                ..Control::action(Action::Gap, vec![target])
            };
            let gap = Gap {
                code,
                record: Some(record),
                seq: self.write_own(&signal, control)?.0,
                status: GapStatus::Open,
                producer: Some(producer),
                recorded_at: time::format(self.transaction.recorded_at()),
                message: Some(message),
                rules: Vec::new(),
                count: None,
                token: self.access.token,
                acknowledged_by: None,
            };
            self.gaps.entry(target).or_default().push(gap.clone());
            written.push(gap);
        }
        Ok(written)
    }

    /// Unstages all from `start`, and stages the gap entry of a refusal: who, when and which rules,
    /// but none of the refused content. Returns the error for the caller.
    pub fn refuse(&mut self, start: Seq, faults: Vec<Fault>, producer: Option<String>) -> Error {
        self.roll_back_to(start);
        let rules = faults.iter().map(|fault| fault.code).collect();
        let entry = self
            .refusals
            .pass(Refused { rules, producer, token: self.access.token, count: 1 })
            .map(|refused| refused.entry());
        entry
            .and_then(|(signal, control)| self.write_own(&signal, control).err())
            .unwrap_or(Error::Refused(faults))
    }

    pub fn roll_back_to(&mut self, start: Seq) {
        self.transaction.roll_back_to(start);
        self.unwritten_gaps.clear();
        self.inverted.clear();
        self.signatures.retain(|_, (seq, _)| *seq < start);
        self.successors.retain(|_, successor| *successor < start);
        self.levels.values_mut().for_each(|levels| levels.retain(|(seq, _)| *seq < start));
        self.gaps.values_mut().for_each(|gaps| gaps.retain(|gap| gap.seq < start));
    }
}

pub(super) fn too_large() -> Fault {
    Fault::new(
        Code::TooLarge,
        "",
        format!("a batch takes at most {} MiB once stored", COMMIT_BYTES >> 20),
    )
}

/// Adds the faults of parents that are nowhere, and of those that close a cycle.
fn blame_parents(
    items: &[Item],
    parentage: &Parentage,
    cycles: &[(usize, usize)],
    refusal: &mut Refusal,
) {
    let most = whyledger_schema::limits::FAULTS;
    for (index, position) in
        parentage.missing.iter().copied().filter(|(index, _)| *index < items.len()).take(most)
    {
        let record = &items[index].record;
        let id = record.derived_from().nth(position).unwrap_or_default();
        let why = format!("the parent {} is neither in the ledger nor in this input", excerpt(id));
        refusal
            .blame(&items[index], Fault::new(Code::MissingParent, parent_pointer(record, id), why));
    }
    for (child, parent) in
        cycles.iter().take(most).map(|(child, parent)| (&items[*child], items[*parent].record.id()))
    {
        let why = format!(
            "{} derives from {}, which closes a cycle",
            excerpt(child.record.id()),
            excerpt(parent)
        );
        refusal.blame(child, Fault::new(Code::Cycle, parent_pointer(&child.record, parent), why));
    }
}
