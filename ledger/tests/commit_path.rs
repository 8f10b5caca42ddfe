//! What a store promises, and what a log does when its store fails or loses a race. With the URL of
//! a database in `WHYLEDGER_TEST_POSTGRES`, the store is there.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use whyledger_ledger::{
    Entries, Error, FileStore, KeySource, Log, Note, Position, Result, Sealer, Settings, Store,
    Turn, audit, index::Layout,
};
use whyledger_schema::{Action, Seq};

#[derive(Clone, Copy)]
enum Mishap {
    /// The sync fails, and the commit is lost.
    Lost,
    /// The sync reports failure, yet the commit is there.
    Landed,
    /// Another writer got in first.
    Overtaken,
}

struct Unreliable {
    files: Box<dyn Store>,
    next: Mutex<Option<Mishap>>,
    appends: AtomicUsize,
    turns: AtomicUsize,
}

struct UnreliableTurn<'a>(Box<dyn Turn + 'a>, &'a Unreliable);

impl Store for Unreliable {
    fn head(&self) -> Position {
        self.files.head()
    }

    fn read(&self, at: Position, wanted_bytes: usize) -> Result<&[u8]> {
        self.files.read(at, wanted_bytes)
    }

    fn take_turn(&self) -> Result<Box<dyn Turn + '_>> {
        self.turns.fetch_add(1, SeqCst);
        Ok(Box::new(UnreliableTurn(self.files.take_turn()?, self)))
    }

    fn note(&self, note: Note) -> Result<Option<String>> {
        self.files.note(note)
    }

    fn erased_through(&self) -> Seq {
        self.files.erased_through()
    }

    fn notices(&self) -> Result<Vec<String>> {
        self.files.notices()
    }
}

impl Turn for UnreliableTurn<'_> {
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool> {
        self.1.appends.fetch_add(1, SeqCst);
        let failed = Err(Error::UnknownOutcome("injected".into()));
        match self.1.next.lock().unwrap().take() {
            None => self.0.append(at, commit, next),
            Some(Mishap::Lost) => failed,
            Some(Mishap::Landed) => self.0.append(at, commit, next).and(failed),
            Some(Mishap::Overtaken) => Ok(false),
        }
    }

    fn append_all(&mut self, starts: &[Position], bytes: &[u8], next: Position) -> Result<bool> {
        self.0.append_all(starts, bytes, next)
    }

    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()> {
        self.0.erase(bodies)
    }

    fn mark_erased_through(&mut self, seq: Seq) -> Result<()> {
        self.0.mark_erased_through(seq)
    }

    fn keep_note(&mut self, note: Note, text: &str) -> Result<()> {
        self.0.keep_note(note, text)
    }
}

/// Another handle on the same store; in a database, with a cache of its own.
fn store(folder: &tempfile::TempDir) -> Box<dyn Store> {
    #[cfg(feature = "postgres")]
    if let Ok(url) = std::env::var("WHYLEDGER_TEST_POSTGRES") {
        use whyledger_ledger::{Database, PostgresStore};
        let (org, cache) =
            (folder.path().to_str().unwrap(), tempfile::tempdir_in(folder).unwrap().keep());
        return Box::new(PostgresStore::open(Database::at(&url).into(), org, &cache).unwrap());
    }
    Box::new(FileStore::open(&folder.path().join("log"), true).unwrap())
}

fn open(folder: &tempfile::TempDir) -> (Log, Arc<Unreliable>) {
    let files = store(folder);
    let store = Arc::new(Unreliable {
        files,
        next: Mutex::default(),
        appends: AtomicUsize::new(0),
        turns: AtomicUsize::new(0),
    });
    let settings = Settings::new(
        folder.path().join("index"),
        KeySource::File(folder.path().join("key")),
        Layout { version: 0, index: |_, _| {} },
    );
    (Log::open_or_create(store.clone(), &settings, "test").unwrap(), store)
}

fn append(log: &Log, count: usize) -> Result<()> {
    let mut sealer = Sealer::new(log.identity().origin());
    log.transact(|transaction| {
        for _ in 0..count {
            transaction.push(
                &sealer.seal_own(&Sealer::audit_signal(Action::Export, None, "Test")).unwrap(),
                &[],
                None,
                "",
            );
        }
        Ok(())
    })
}

#[test]
fn after_a_failed_sync_the_handle_stops_and_the_batch_is_whole_or_absent() {
    for (mishap, size) in [(Mishap::Lost, 1), (Mishap::Landed, 4)] {
        let folder = tempfile::tempdir().unwrap();
        let (log, store) = open(&folder);
        *store.next.lock().unwrap() = Some(mishap);
        assert!(matches!(append(&log, 3), Err(Error::UnknownOutcome(_))));
        let turns = store.turns.load(SeqCst);
        assert!(matches!(append(&log, 1), Err(Error::Stopped)));
        assert!(matches!(log.erase(0, &[]), Err(Error::Stopped)));
        log.checkpoint().unwrap();
        assert_eq!(store.turns.load(SeqCst), turns, "a turn would recover the failed commit");

        let (log, store) = open(&folder);
        assert_eq!(log.snapshot().unwrap().size(), size);
        append(&log, 1).unwrap();
        let audit = audit(&*store, [], &|_| {}).unwrap();
        assert_eq!((audit.size, audit.faults), (size + 1, Vec::new()));
    }
}

#[test]
fn a_batch_is_one_append_and_is_staged_again_if_another_writer_gets_in_first() {
    let folder = tempfile::tempdir().unwrap();
    let (log, store) = open(&folder);
    let before = store.appends.load(SeqCst);
    append(&log, 500).unwrap();
    assert_eq!(store.appends.load(SeqCst), before + 1);

    *store.next.lock().unwrap() = Some(Mishap::Overtaken);
    append(&log, 2).unwrap();
    assert_eq!((store.appends.load(SeqCst), log.snapshot().unwrap().size()), (before + 3, 503));
}

#[test]
fn a_store_appends_only_at_its_head_and_shows_others_its_commits_notes_and_erasures() {
    let folder = tempfile::tempdir().unwrap();
    let (log, own) = open(&folder);
    let (other, start) = (store(&folder), own.head());
    append(&log, 3).unwrap();
    let (end, snapshot) = (own.head(), log.snapshot().unwrap());
    let size = end.offset_bytes() - start.offset_bytes();
    let commit = own.read(start, size).unwrap()[..size].to_vec();
    assert!(!other.take_turn().unwrap().append(start, &commit, end).unwrap());
    assert_eq!((other.head(), &other.read(start, size).unwrap()[..size]), (end, &commit[..]));

    assert_eq!(other.note(Note::Witnessed).unwrap(), None);
    for text in ["first", "second"] {
        own.take_turn().unwrap().keep_note(Note::Witnessed, text).unwrap();
        assert_eq!(other.note(Note::Witnessed).unwrap().unwrap(), text);
    }

    let (bodies, mut expected) =
        ([1, 3].map(|seq| snapshot.entry(seq).unwrap().body_span()), commit);
    for (at, bytes) in bodies {
        own.take_turn().unwrap().erase(&[(at, bytes), (at, bytes)]).unwrap();
        expected[at.offset_bytes() - start.offset_bytes()..][..bytes].fill(0);
    }
    for store in [&*own, &*store(&folder)] {
        assert_eq!(store.read(start, size).unwrap()[..size], expected);
    }
}

#[test]
fn a_commit_that_is_told_of_early_is_there_for_others_and_a_lost_race_is_never_told_of() {
    let folder = tempfile::tempdir().unwrap();
    let (log, own) = open(&folder);
    let start = own.head();
    append(&log, 3).unwrap();
    let (end, bytes) = (own.head(), own.head().offset_bytes());
    let (first, second) =
        own.read(Position::default(), bytes).unwrap()[..bytes].split_at(start.offset_bytes());

    let empty = tempfile::tempdir().unwrap();
    let (writer, other, mut told) = (store(&empty), store(&empty), Vec::new());
    assert!(writer.take_turn().unwrap().append(Position::default(), first, start).unwrap());
    for wins in [true, false] {
        let mut tell = || told.push(other.catch_up().map(|()| other.head()).unwrap());
        let mut turn = writer.take_turn().unwrap();
        assert_eq!(turn.append_and_tell(start, second, end, &mut tell).unwrap(), wins);
    }
    let is_database =
        cfg!(feature = "postgres") && std::env::var("WHYLEDGER_TEST_POSTGRES").is_ok();
    assert_eq!(told, Vec::from_iter(is_database.then_some(end)));
}
