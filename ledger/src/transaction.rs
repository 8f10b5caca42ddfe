//! Records staged for one commit.

use std::sync::Arc;

use hashbrown::HashTable;
use whyledger_schema::{
    Hash, Seq,
    hashing::{Hasher, Leaf},
    time::{self, Micros},
};

use crate::{
    COMMIT_BYTES, Entries, Entry, Result, Sealed, Snapshot,
    commit::{HEADER_BYTES, entry_damage},
    entry::{self, Placement},
};

/// A parent of a record that is being staged.
#[derive(Clone, Copy, Debug)]
pub struct Parent {
    /// Its position, which is before the record's.
    pub seq: Seq,
    /// Its leaf hash.
    pub hash: Hash,
}

/// The buffers of a transaction, which a log keeps from one commit to the next.
#[derive(Default)]
pub(crate) struct Staging {
    /// Room for the commit's header, then the entries.
    pub commit: Vec<u8>,
    /// Where in `commit` each entry starts.
    offsets: Vec<u32>,
    /// Each staged id's index key, with its index in `offsets`.
    ids: HashTable<(u32, u32)>,
    /// Each entry's hash.
    pub leaves: Vec<Hash>,
    scratch: Vec<u8>,
}

/// The log as it stands, with the records staged on top of it. They are committed together.
pub struct Transaction<'a> {
    snapshot: &'a Arc<Snapshot>,
    staging: &'a mut Staging,
    hasher: Hasher,
    recorded_at: Micros,
}

/// Spreads an index key over the 64 bits that the hash table uses.
fn spread(key: u32) -> u64 {
    u64::from(key) << 32 | u64::from(key)
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(snapshot: &'a Arc<Snapshot>, staging: &'a mut Staging) -> Result<Self> {
        staging.commit.clear();
        staging.commit.resize(HEADER_BYTES, 0);
        staging.offsets.clear();
        staging.leaves.clear();
        staging.ids.clear();
        let previous =
            snapshot.size().checked_sub(1).map(|last| snapshot.entry(last)).transpose()?;
        let recorded_at = time::now().max(previous.map_or(0, |entry| entry.recorded_at));
        Ok(Self {
            snapshot,
            staging,
            hasher: Hasher::new(snapshot.identity().origin()),
            recorded_at,
        })
    }

    /// The log without the staged records. No other writer can change it meanwhile.
    pub fn snapshot(&self) -> &'a Arc<Snapshot> {
        self.snapshot
    }

    /// The `recordedAt` of every record in this commit.
    pub fn recorded_at(&self) -> Micros {
        self.recorded_at
    }

    /// The `seq` that the next staged record gets.
    pub fn next_seq(&self) -> Seq {
        self.snapshot.size() + self.staging.offsets.len() as Seq
    }

    /// Whether more is staged than one commit may hold.
    pub fn is_overfull(&self) -> bool {
        self.staging.commit.len() > COMMIT_BYTES
    }

    /// For each id, whether it may be stored already. Most that are new are known to be so at once.
    pub fn may_be_stored<'i>(&self, ids: impl Iterator<Item = &'i str>) -> Result<Vec<bool>> {
        self.snapshot
            .may_hold(&ids.map(|id| self.snapshot.identity().index_key(0, id)).collect::<Vec<_>>())
    }

    /// The stored or staged record with this id.
    #[inline]
    pub fn find(&self, id: &str) -> Result<Option<Entry<'_>>> {
        self.find_if(id, true)
    }

    /// As [`find`](Self::find), but only among the staged records unless `may_be_stored`.
    #[inline]
    pub fn find_if(&self, id: &str, may_be_stored: bool) -> Result<Option<Entry<'_>>> {
        let key = self.snapshot.identity().index_key(0, id);
        for (_, index) in self.staging.ids.iter_hash(spread(key)).filter(|staged| staged.0 == key) {
            let entry = self.entry(self.snapshot.size() + Seq::from(*index))?;
            if entry.header.id == id {
                return Ok(Some(entry));
            }
        }
        if may_be_stored { self.snapshot.find_by_key(key, id) } else { Ok(None) }
    }

    /// Stages a record whose id is new, and returns its position and hash. `parents` are those
    /// that it names, in order.
    pub fn push(
        &mut self,
        record: &Sealed,
        parents: &[Parent],
        supersedes: Option<Seq>,
        control: &str,
    ) -> (Seq, Hash) {
        self.push_with_private(record, parents, supersedes, control, &[])
    }

    pub(crate) fn push_with_private(
        &mut self,
        record: &Sealed,
        parents: &[Parent],
        supersedes: Option<Seq>,
        control: &str,
        private: &[u8],
    ) -> (Seq, Hash) {
        let (seq, recorded_at) = (self.next_seq(), self.recorded_at);
        let staging = &mut *self.staging;
        let ancestry = self.hasher.ancestry(parents.iter().map(|parent| &parent.hash.0));
        let leaf = Leaf {
            seq,
            recorded_at,
            statement: record.statement,
            ancestry,
            control,
            extensions: &[],
        };
        let hash = self.hasher.leaf(&leaf);

        let key = self.snapshot.identity().index_key(0, record.id());
        staging.ids.insert_unique(spread(key), (key, staging.offsets.len() as u32), |staged| {
            spread(staged.0)
        });
        staging.offsets.push(staging.commit.len() as u32);
        staging.leaves.push(hash);
        let placement = Placement { seq, hash, recorded_at, parents, supersedes, control, private };
        entry::encode(&mut staging.commit, &mut staging.scratch, record, &placement);
        (seq, hash)
    }

    /// Unstages the records from `seq` onwards.
    pub fn roll_back_to(&mut self, seq: Seq) {
        let kept = (seq - self.snapshot.size()) as usize;
        if let Some(offset) = self.staging.offsets.get(kept) {
            self.staging.commit.truncate(*offset as usize);
            self.staging.offsets.truncate(kept);
            self.staging.leaves.truncate(kept);
            self.staging.ids.retain(|(_, index)| (*index as usize) < kept);
        }
    }
}

impl Entries for Transaction<'_> {
    #[inline]
    fn entry(&self, seq: Seq) -> Result<Entry<'_>> {
        let Some(index) = seq.checked_sub(self.snapshot.size()) else {
            return self.snapshot.entry(seq);
        };
        let offset = self.staging.offsets[index as usize] as usize;
        let position = self.snapshot.end().plus(offset);
        Entry::decode(&self.staging.commit[offset..], seq, position)
            .map_err(|_| entry_damage(seq, position, false))
    }
}
