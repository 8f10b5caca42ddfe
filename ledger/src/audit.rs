//! Verifies a whole log from its bytes alone: every body, statement, leaf and root is computed
//! again. It uses no index, so it also works on a ledger too damaged to open.

mod rehash;

use std::collections::{BTreeMap, HashMap};

use whyledger_schema::{Action, Code, Control, Fault, Hash, Seq, limits, time::Micros};

use self::rehash::{Rehashed, Rehasher};
use crate::{
    Checkpoint, Entry, Error, Gathering, Identity, Keys, Note, Position, Result, SignatureBook,
    Store, checkpoints, commit::Commit, merkle::Frontier,
};

/// What verifying a log found.
#[derive(Debug, Default)]
pub struct Audit {
    /// The keys that the log names; `None` if even record 0 is damaged.
    pub keys: Option<Keys>,
    /// The records that were read.
    pub size: Seq,
    /// How many of them the stored checkpoint covers.
    pub checkpointed: Seq,
    /// How many of them their producers signed.
    pub signed: u64,
    /// The bodies that are erased, each by a record that says so.
    pub erased: u64,
    /// The last record that the ledger did not write itself.
    pub last_callers: Option<Seq>,
    /// The root at each size that the caller asked about, if the log reaches it.
    pub roots: BTreeMap<Seq, Option<Hash>>,
    /// All that is wrong.
    pub faults: Vec<Fault>,
}

/// Verifies the log in `store`, noting its root at each of `sizes`. `progress` is told how many
/// records are done. Takes eight bytes of memory per record.
pub fn audit(
    store: &dyn Store,
    sizes: impl IntoIterator<Item = Seq>,
    progress: &dyn Fn(u64),
) -> Result<Audit> {
    let mut audit =
        Audit { roots: sizes.into_iter().map(|size| (size, None)).collect(), ..Audit::default() };
    let outcome = Identity::read(store).and_then(|identity| {
        let rehasher = Rehasher::new(store, identity.origin());
        Auditor::start(store, identity, &mut audit)?.run(rehasher, progress)
    });
    note(&mut audit.faults, outcome)?;
    Ok(audit)
}

/// Turns damage into a fault, and passes on any other error.
fn note(faults: &mut Vec<Fault>, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(Error::Damaged(damage)) if faults.len() < limits::FAULTS => {
            faults.push(damage.to_fault())
        }
        Err(Error::Damaged(_)) => {}
        other => return other,
    }
    Ok(())
}

struct Auditor<'a> {
    store: &'a dyn Store,
    audit: &'a mut Audit,
    checkpoint: Option<String>,
    frontier: Frontier,
    recorded_at: Micros,
    /// The records whose body is unreadable, until an erasure accounts for them.
    bodiless: BTreeMap<Seq, Position>,
    book: SignatureBook,
    /// The signed batches whose records have not all been read yet.
    gatherings: HashMap<Seq, Gathering>,
}

impl<'a> Auditor<'a> {
    fn start(store: &'a dyn Store, identity: Identity, audit: &'a mut Audit) -> Result<Self> {
        // Read before the head, so that a concurrent writer cannot put it beyond the head.
        let checkpoint = store.note(Note::Checkpoint)?;
        let claimed =
            checkpoint.as_deref().and_then(|note| Checkpoint::parse_unverified(note).ok());
        audit.roots.extend(claimed.map(|checkpoint| (checkpoint.size, None)));
        audit.keys = Some(Keys::starting_with(identity.key));
        Ok(Self {
            store,
            audit,
            checkpoint,
            frontier: Frontier::default(),
            recorded_at: Micros::MIN,
            bodiless: BTreeMap::new(),
            book: SignatureBook::default(),
            gatherings: HashMap::new(),
        })
    }

    fn run(mut self, mut rehasher: Rehasher<'_>, progress: &dyn Fn(u64)) -> Result<()> {
        let (mut at, mut head) = (Position::default(), self.store.head());
        while at < head {
            rehasher.ahead(at..head, |rehashed| {
                while at < head {
                    at = self.commit(at, rehashed)?;
                    progress(self.frontier.size());
                }
                Ok(())
            })?;
            if !self.bodiless.is_empty() {
                // An erasure may have been committed while the log was being read.
                head = self.store.head();
            }
        }
        for (seq, position) in std::mem::take(&mut self.bodiless) {
            let cause = "its body is altered or missing, and no erasure accounts for that";
            note(&mut self.audit.faults, Err(Error::damage(Code::Altered, seq, position, cause)))?;
        }
        self.check_checkpoint()
    }

    /// Checks the commit at `at`, and gives the position of the next.
    fn commit(
        &mut self,
        at: Position,
        rehashed: &mut dyn FnMut() -> Result<Rehashed>,
    ) -> Result<Position> {
        let commit = Commit::read(self.store, at, self.frontier.size())?;
        commit.for_each(|entry| self.record(entry, rehashed()?))?;
        if self.frontier.root() != commit.header.root {
            let cause = "its commit does not follow from the records before it";
            return Err(Error::damage(Code::Altered, commit.header.first_seq, at, cause));
        }
        match self.gatherings.keys().next() {
            Some(seq) => Err(Error::damage(
                Code::BadSignature,
                *seq,
                at,
                "not all that it signs is in its commit",
            )),
            None => Ok(commit.next()),
        }
    }

    fn check_checkpoint(&mut self) -> Result<()> {
        let Some((note, keys)) = self.checkpoint.as_ref().zip(self.audit.keys.as_ref()) else {
            return Err(Error::damage(
                Code::BadCheckpoint,
                None,
                None,
                "log/checkpoint is missing, so a cut-off log would go unnoticed",
            ));
        };
        let checkpoint = checkpoints::read_stored(note, keys)?;
        if self.audit.roots.get(&checkpoint.size) != Some(&Some(checkpoint.root)) {
            return Err(checkpoints::departure(&checkpoint, self.audit.size));
        }
        self.audit.checkpointed = checkpoint.size;
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'a>, rehashed: Rehashed) -> Result<()> {
        let outcome = self.check(entry, rehashed);
        note(&mut self.audit.faults, outcome)?;
        self.frontier.push(Hash(*entry.hash));
        self.audit.size = self.frontier.size();
        if let Some(root) = self.audit.roots.get_mut(&self.audit.size) {
            *root = Some(self.frontier.root());
        }
        Ok(())
    }

    fn check(&mut self, entry: &Entry<'a>, rehashed: Rehashed) -> Result<()> {
        if !rehashed.has_body {
            self.bodiless.insert(entry.seq, entry.position());
        }
        let statement = rehashed.statement.map_err(|error| *error)?;
        if entry.recorded_at < std::mem::replace(&mut self.recorded_at, entry.recorded_at) {
            return Err(entry.damage("it was recorded before the record before it"));
        }
        let control = entry.control()?;
        match control.action {
            None => self.audit.last_callers = Some(entry.seq),
            Some(Action::Erase) => {
                self.audit.erased +=
                    control.targets.iter().filter_map(|seq| self.bodiless.remove(seq)).count()
                        as u64
            }
            Some(_) => self.audit.keys.iter_mut().for_each(|keys| keys.apply(&control)),
        }
        self.check_signature(entry, &control, statement)
    }

    fn check_signature(
        &mut self,
        entry: &Entry<'_>,
        control: &Control,
        statement: Hash,
    ) -> Result<()> {
        let bad = |cause| Error::damage(Code::BadSignature, entry.seq, entry.position(), cause);
        let signature = self
            .book
            .apply(entry.seq, [entry.header.kind, entry.header.producer], control)
            .map_err(bad)?;
        let Some((signature, signed)) = signature.zip(control.signed) else { return Ok(()) };
        self.audit.signed += 1;
        let gathering =
            self.gatherings.entry(signed.by).or_insert_with(|| Gathering::new(signature));
        let Some(tree) = gathering.add(signed.index, statement) else { return Ok(()) };
        self.gatherings.remove(&signed.by);
        if tree.root() == signature.root {
            Ok(())
        } else {
            Err(bad("its batch is not the one that was signed"))
        }
    }
}
