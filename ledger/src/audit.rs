//! Verifies a whole log from its bytes alone: every body, statement, leaf and root is computed
//! again. It uses no index, so it also works on a ledger too damaged to open.

use std::collections::BTreeMap;

use whyledger_schema::{
    Action, Code, Control, Fault, Hash, Seq,
    hashing::{Hasher, Leaf},
    limits,
    time::Micros,
};

use crate::{
    BodyBuffer, Checkpoint, Entry, Error, Identity, Position, Result, Store, VerifierKey,
    checkpoints, commit::Commit, merkle::Frontier, snapshot::entry_at,
};

/// What verifying a log found.
#[derive(Debug, Default)]
pub struct Audit {
    /// The key that record 0 names.
    pub key: Option<VerifierKey>,
    /// The records that were read.
    pub size: Seq,
    /// How many of them the stored checkpoint covers.
    pub signed: Seq,
    /// The bodies that are erased, each by a record that says so.
    pub erased: u64,
    /// The root at the size that the caller asked about, if the log reaches it.
    pub root_at: Option<Hash>,
    /// All that is wrong.
    pub faults: Vec<Fault>,
}

/// Verifies the log in `store`, noting its root at the size `root_at`. `progress` is told how many
/// records are done. Takes eight bytes of memory per record.
pub fn audit(store: &dyn Store, root_at: Option<Seq>, progress: &dyn Fn(u64)) -> Result<Audit> {
    let mut audit = Audit::default();
    let outcome =
        Auditor::start(store, root_at, &mut audit).and_then(|auditor| auditor.run(progress));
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
    root_at: Option<Seq>,
    checkpoint: Option<Checkpoint>,
    hasher: Hasher,
    frontier: Frontier,
    positions: Vec<Position>,
    recorded_at: Micros,
    /// The records whose body is unreadable, until an erasure accounts for them.
    bodiless: BTreeMap<Seq, Position>,
    buffer: BodyBuffer,
    parent_ids: Vec<&'a str>,
    parent_hashes: Vec<Hash>,
}

impl<'a> Auditor<'a> {
    fn start(store: &'a dyn Store, root_at: Option<Seq>, audit: &'a mut Audit) -> Result<Self> {
        let identity = Identity::read(store)?;
        // Read before the head, so that a concurrent writer cannot put it beyond the head.
        let mut checkpoint = None;
        let read = match store.checkpoint()? {
            Some(note) => {
                checkpoints::read_stored(&note, &identity.key).map(|read| checkpoint = Some(read))
            }
            None => Err(Error::damage(
                Code::BadCheckpoint,
                None,
                None,
                "log/checkpoint is missing, so a cut-off log would go unnoticed",
            )),
        };
        note(&mut audit.faults, read)?;
        let hasher = Hasher::new(identity.origin());
        audit.key = Some(identity.key);
        Ok(Self {
            store,
            audit,
            root_at,
            checkpoint,
            hasher,
            frontier: Frontier::default(),
            positions: Vec::new(),
            recorded_at: Micros::MIN,
            bodiless: BTreeMap::new(),
            buffer: BodyBuffer::default(),
            parent_ids: Vec::new(),
            parent_hashes: Vec::new(),
        })
    }

    fn run(mut self, progress: &dyn Fn(u64)) -> Result<()> {
        let (mut at, mut head) = (Position::default(), self.store.head());
        while at < head {
            let commit = Commit::read(self.store, at, self.frontier.size())?;
            commit.for_each(|entry| self.record(entry))?;
            if self.frontier.root() != commit.header.root {
                let cause = "its commit does not follow from the records before it";
                return Err(Error::damage(Code::Altered, commit.header.first_seq, at, cause));
            }
            at = commit.next();
            progress(self.frontier.size());
            if at >= head && !self.bodiless.is_empty() {
                // An erasure may have been committed while the log was being read.
                head = self.store.head();
            }
        }
        for (seq, position) in std::mem::take(&mut self.bodiless) {
            let cause = "its body is altered or missing, and no erasure accounts for that";
            note(&mut self.audit.faults, Err(Error::damage(Code::Altered, seq, position, cause)))?;
        }
        match &self.checkpoint {
            Some(checkpoint) if self.audit.signed != checkpoint.size => {
                Err(checkpoints::departure(checkpoint, self.audit.size))
            }
            _ => Ok(()),
        }
    }

    fn record(&mut self, entry: &Entry<'a>) -> Result<()> {
        let outcome = self.check(entry);
        note(&mut self.audit.faults, outcome)?;
        self.positions.push(entry.position());
        self.frontier.push(Hash(*entry.hash));
        self.audit.size = self.frontier.size();
        if self
            .checkpoint
            .as_ref()
            .is_some_and(|c| c.size == self.audit.size && c.root == self.frontier.root())
        {
            self.audit.signed = self.audit.size;
        }
        if self.root_at == Some(self.audit.size) {
            self.audit.root_at = Some(self.frontier.root());
        }
        Ok(())
    }

    fn check(&mut self, entry: &Entry<'a>) -> Result<()> {
        let body_digest = Hash(*entry.body_digest);
        match entry.body(&mut self.buffer) {
            Some((salt, body)) if self.hasher.body(&salt, &body) == body_digest => {}
            Some(_) => return Err(entry.damage("its body does not match its digest")),
            None => drop(self.bodiless.insert(entry.seq, entry.position())),
        }
        if entry.recorded_at < std::mem::replace(&mut self.recorded_at, entry.recorded_at) {
            return Err(entry.damage("it was recorded before the record before it"));
        }

        let links = entry.links()?;
        let earlier = |seq: Seq| entry_at(self.store, seq, self.positions[seq as usize]);
        self.parent_ids.clear();
        self.parent_hashes.clear();
        for parent in links.parents().map(earlier) {
            let parent = parent?;
            self.parent_ids.push(parent.header.id);
            self.parent_hashes.push(Hash(*parent.hash));
        }
        let supersedes =
            links.supersedes.map(earlier).transpose()?.map(|superseded| superseded.header.id);
        let leaf = Leaf {
            seq: entry.seq,
            recorded_at: entry.recorded_at,
            statement: self.hasher.statement(
                &entry.header,
                supersedes,
                self.parent_ids.iter().copied(),
                &body_digest,
            ),
            ancestry: self.hasher.ancestry(&self.parent_hashes),
            control: links.control,
            extensions: links.extensions,
        };
        if self.hasher.leaf(&leaf).0 != *entry.hash {
            return Err(entry.damage("it does not match its hash"));
        }

        let control = Control::parse(links.control)
            .map_err(|_| entry.damage("its control section cannot be read"))?;
        if control.action == Some(Action::Erase) {
            self.audit.erased +=
                control.targets.iter().filter_map(|seq| self.bodiless.remove(seq)).count() as u64;
        }
        Ok(())
    }
}
