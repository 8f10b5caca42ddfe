//! An open log: opening, the commit path, and erasure.

use std::{panic::resume_unwind, path::PathBuf, sync::Arc, thread};

use parking_lot::Mutex;
use whyledger_schema::{Action, Hash, Seq};

use crate::{
    Entries, Error, Identity, KeySource, Note, Position, Result, Sealer, Snapshot, Store,
    Transaction, Turn, checkpoints,
    commit::{Commit, CommitHeader, HEADER_BYTES},
    index::{Keeper, Layout, RunBuilder},
    merkle::Frontier,
    random_bytes,
    store::format_note,
    transaction::Staging,
};

/// Buffers that one large commit has grown beyond this are not kept.
const KEPT_BUFFER_BYTES: usize = 16 << 20;

/// A commit of this many records is indexed on another thread while the store makes it durable.
const OVERLAPPED_RECORDS: u32 = 256;

/// Where a log keeps what is not in its store, and how it is cut up.
#[derive(Clone)]
pub struct Settings {
    /// The folder of the derived index.
    pub index_folder: PathBuf,
    /// The signing key.
    pub key: KeySource,
    /// Whether each snapshot first has the store [catch up](Store::catch_up).
    pub catches_up: bool,
    /// What is indexed.
    pub layout: Layout,
    /// A segment ends with the commit that takes it to this size; at most 128 MiB.
    pub segment_bytes: usize,
    /// The index's tail is written out when it reaches this many records.
    pub tail_records: u64,
}

impl Settings {
    /// The usual sizes.
    pub fn new(index_folder: PathBuf, key: KeySource, layout: Layout) -> Self {
        Self {
            index_folder,
            key,
            layout,
            catches_up: false,
            segment_bytes: 128 << 20,
            tail_records: 2048,
        }
    }
}

/// An open log. Any number of threads may share it, and any number of processes its store.
pub struct Log {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) key: KeySource,
    /// The newest checkpoint that this handle has seen stored, with its size.
    pub(crate) newest_checkpoint: Mutex<(Seq, String)>,
    identity: Identity,
    index: Keeper,
    segment_bytes: usize,
    catches_up: bool,
    /// Held from the start of a commit to its end.
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    staging: Staging,
    /// Whether the log has been seen to extend its stored checkpoint.
    has_checked: bool,
    has_committed: bool,
    /// Set by a commit of unknown outcome: after a failed sync the cache may differ from the disk.
    is_stopped: bool,
}

impl Log {
    /// Opens the log in `store`; `None` if the store is empty.
    pub fn open(store: Arc<dyn Store>, settings: &Settings) -> Result<Option<Self>> {
        if store.head() == Position::default() {
            checkpoints::expect_none(&*store)?;
            return Ok(None);
        }
        let log = Self::new(Identity::read(&*store)?, store, settings);
        // Read first, so that a writer cannot put it beyond the snapshot.
        let (note, snapshot) = (log.store.note(Note::Checkpoint)?, log.snapshot()?);
        note.as_deref().map_or(Ok(()), |note| checkpoints::expect_reached(note, &snapshot))?;
        if !snapshot.has_files() {
            log.index.write_tail();
        }
        // Record 0 is signed as soon as it is there, even if a crash came between.
        if snapshot.size() == 1 && note.is_none() {
            log.sign_first_record().or_else(|error| {
                if error.is_read_only() || matches!(error, Error::Key { .. }) {
                    Ok(())
                } else {
                    Err(error)
                }
            })?;
        }
        Ok(Some(log))
    }

    /// Opens the log in `store`, first starting one for `org` if the store is empty.
    pub fn open_or_create(store: Arc<dyn Store>, settings: &Settings, org: &str) -> Result<Self> {
        loop {
            if let Some(log) = Self::open(store.clone(), settings)? {
                return Ok(log);
            }
            let mut turn = store.take_turn()?;
            if store.note(Note::Copy)?.is_some_and(|mark| !mark.is_empty()) {
                return Err(Error::Copy);
            }
            if store.head() == Position::default() {
                let origin = format!("whyledger/{org}/{}", const_hex::encode(random_bytes::<16>()));
                let key = settings.key.clone().newest_or_create(&origin)?.verifier(&origin);
                Self::new(Identity::new(org.into(), key, random_bytes()), store.clone(), settings)
                    .start(&mut *turn)?;
            }
        }
    }

    fn new(identity: Identity, store: Arc<dyn Store>, settings: &Settings) -> Self {
        Self {
            index: Keeper::new(
                store.clone(),
                identity.clone(),
                settings.layout,
                &settings.index_folder,
                settings.tail_records,
            ),
            key: settings.key.clone(),
            newest_checkpoint: Mutex::default(),
            segment_bytes: settings.segment_bytes.min(128 << 20),
            writer: Mutex::default(),
            catches_up: settings.catches_up,
            identity,
            store,
        }
    }

    fn sign_first_record(&self) -> Result<()> {
        let mut turn = self.take_turn()?;
        match self.store.note(Note::Checkpoint)? {
            Some(_) => Ok(()),
            None => turn.keep_note(Note::Checkpoint, &self.key.sign(&*self.snapshot()?)?),
        }
    }

    /// Commits record 0.
    fn start(&self, turn: &mut dyn Turn) -> Result<()> {
        let signal = Sealer::audit_signal(Action::Create, None, "The ledger begins");
        let record = Sealer::new(self.identity.origin())
            .seal_own(&signal)
            .expect("record 0 meets every rule");
        let (snapshot, mut staging) = (self.snapshot()?, Staging::default());
        let control = self.identity.control().to_text();
        Transaction::begin(&snapshot, &mut staging)?.push_with_private(
            &record,
            &[],
            None,
            &control,
            &self.identity.secret,
        );
        turn.keep_note(Note::Format, &format_note())?;
        self.commit(turn, &snapshot, &mut staging, &mut || {}).map(drop)
    }

    /// Who the ledger is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The store beneath it.
    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// Every record that any process has committed by now.
    #[inline]
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        if self.catches_up {
            self.store.catch_up()?;
        }
        self.index.snapshot()
    }

    /// Whether the next [`snapshot`](Self::snapshot) may take long, since an erasure has dropped a
    /// part of the index.
    #[inline]
    pub fn needs_reindexing(&self) -> bool {
        self.index.needs_reindexing()
    }

    /// Whether it writes no more, and must be opened anew.
    pub fn is_stopped(&self) -> bool {
        self.writer.lock().is_stopped || self.store.is_replaced()
    }

    /// If this handle has committed anything: writes out the index and signs a checkpoint.
    pub fn close(&self) -> Result<()> {
        if std::mem::take(&mut self.writer.lock().has_committed) {
            self.index.write_tail();
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Waits for this writer's turn, catches up, lets `stage` stage records, and commits them with
    /// one sync. Once this returns `Ok` they survive a power cut. If `stage` fails, nothing is
    /// stored. It runs again if another writer gets in first.
    pub fn transact<T, E: From<Error>>(
        &self,
        stage: impl FnMut(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transact_untidily(stage, |_| {}).inspect(|_| self.tidy())
    }

    /// Merges and writes out the newest part of the index, if that is due.
    pub fn tidy(&self) {
        self.index.tidy();
    }

    /// As [`transact`](Self::transact), for a caller who will [tidy](Self::tidy) at a better moment.
    /// If the store [tells early](Turn::append_and_tell) that the records are durable, `durable` is
    /// shown the outcome then.
    pub fn transact_untidily<T, E: From<Error>>(
        &self,
        mut stage: impl FnMut(&mut Transaction<'_>) -> Result<T, E>,
        mut durable: impl FnMut(&mut T),
    ) -> Result<T, E> {
        let mut guard = self.writer.lock();
        let writer = &mut *guard;
        if writer.is_stopped {
            return Err(Error::Stopped.into());
        }
        let outcome = loop {
            let mut turn = self.store.take_turn()?;
            if self.store.is_copy()? {
                return Err(Error::Copy.into());
            }
            if !writer.has_checked {
                self.stored_checkpoint()?;
                writer.has_checked = true;
            }
            let snapshot = self.index.snapshot()?;
            let mut transaction = Transaction::begin(&snapshot, &mut writer.staging)?;
            let mut outcome = stage(&mut transaction)?;
            if transaction.next_seq() == snapshot.size() {
                break outcome;
            }
            let committed = self
                .commit(&mut *turn, &snapshot, &mut writer.staging, &mut || durable(&mut outcome));
            writer.is_stopped = matches!(committed, Err(Error::UnknownOutcome(_)));
            if committed? {
                writer.has_committed = true;
                break outcome;
            }
        };
        if writer.staging.commit.capacity() > KEPT_BUFFER_BYTES {
            writer.staging = Staging::default();
        }
        Ok(outcome)
    }

    /// A turn for anything but a commit. It starts with recovery, which after a failed sync would
    /// take for durable what may be in the cache alone.
    pub(crate) fn take_turn(&self) -> Result<Box<dyn Turn + '_>> {
        let writer = self.writer.lock();
        if writer.is_stopped { Err(Error::Stopped) } else { self.store.take_turn() }
    }

    /// Commits what is staged; `false` if the log has moved on from `snapshot`.
    fn commit(
        &self,
        turn: &mut dyn Turn,
        snapshot: &Snapshot,
        staging: &mut Staging,
        durable: &mut dyn FnMut(),
    ) -> Result<bool> {
        let (bytes, count) = (&mut staging.commit, staging.leaves.len() as u32);
        if bytes.len() > crate::COMMIT_BYTES {
            return Err(Error::Full);
        }
        let position = snapshot.end();
        let mut header = CommitHeader {
            ends_segment: position.offset_bytes() + bytes.len() >= self.segment_bytes,
            entry_bytes: bytes.len() - HEADER_BYTES,
            count,
            first_seq: snapshot.size(),
            root: Hash::default(),
        };
        let mut builder = RunBuilder::new(Frontier::clone(&snapshot.frontier), position);
        header.root = builder.grow(&Commit { header, position, entries: &[] }, &staging.leaves)?;
        bytes[..HEADER_BYTES].copy_from_slice(&header.encode());

        // Filing reads the entries back as recovery would. It changes nothing that is shared.
        let commit = Commit { header, position, entries: &bytes[HEADER_BYTES..] };
        let file = || builder.file(&commit, &snapshot.source, drop).and_then(|()| builder.finish());
        let mut append = || turn.append_and_tell(position, bytes, header.next(position), durable);
        let (run, is_committed) = if count < OVERLAPPED_RECORDS {
            (Ok(file()?), append()?)
        } else {
            thread::scope(|scope| {
                let (filing, appended) = (scope.spawn(file), append());
                appended
                    .map(|done| (filing.join().unwrap_or_else(|panic| resume_unwind(panic)), done))
            })?
        };
        // A crash or a failure from here on loses only derived data.
        if let (Ok(run), true) = (run, is_committed) {
            self.index.add(run);
        }
        Ok(is_committed)
    }

    /// Carries out the committed erasures up to the record `through`, which name `targets` between
    /// them: zeroes those bodies and drops what the index derived from them. Doing it twice is harmless.
    pub fn erase(&self, through: Seq, targets: &[Seq]) -> Result<()> {
        let mut targets = targets.to_vec();
        targets.sort_unstable();
        let snapshot = self.snapshot()?;
        let bodies = targets
            .iter()
            .map(|seq| Ok(snapshot.entry(*seq)?.body_span()))
            .collect::<Result<Vec<_>>>()?;
        let mut turn = self.take_turn()?;
        let through = through.max(self.store.erased_through());
        self.index.forget(
            &targets,
            &mut turn,
            |turn| turn.erase(&bodies),
            |turn| turn.mark_erased_through(through),
        )
    }
}
