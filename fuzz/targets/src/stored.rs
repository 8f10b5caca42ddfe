//! A ledger's own files: the log, one entry of it, and a run of the index.

use std::{fs, io, path::PathBuf, sync::LazyLock};

use tempfile::TempDir;
use whyledger::{Options, VerifyOptions};

use crate::{
    checksums::{Placed, mend_run, mend_segment},
    questions, samples,
};

const SEGMENT: &str = "log/00000000.log";
const CHECKPOINT: &str = "log/checkpoint";

/// The ledger that format 1 wrote. Its bytes are fixed, so an input that fails does so again.
struct Original {
    segment: Vec<u8>,
    entries: Vec<Placed>,
    head: Vec<u8>,
    run_name: String,
    run: Vec<u8>,
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    let (segment, copy) = (fixture(SEGMENT), Scratch::new());
    let mut mended = segment.clone();
    let entries = mend_segment(&mut mended);
    assert!(mended == segment, "mending changes a sound segment");
    copy.write(SEGMENT, &segment);
    copy.options().sizes(1 << 20, 8).open_existing().unwrap().view().unwrap();
    let run_name = format!("index/{:010}-{:010}.run", 0, entries.len());
    let [head, run] = ["log/head", &run_name].map(|name| fs::read(copy.path(name)).unwrap());
    let mut mended = run.clone();
    mend_run(&mut mended, &run);
    assert!(mended == run, "mending changes a sound run");
    Original { segment, entries, head, run_name, run }
});

fn fixture(name: &str) -> Vec<u8> {
    samples::bytes(&format!("migrations/format-1/demo/{name}"))
}

/// A data folder whose ledger has only the files that are written to it.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("log/format", &fixture("log/format"));
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("demo").join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// With these two, opening reads no commit again, so that questions meet the mutation first.
    fn write_head_and_run(&self, run: &[u8]) {
        self.write("log/head", &ORIGINAL.head);
        self.write(&ORIGINAL.run_name, run);
    }

    fn options(&self) -> Options {
        Options::new(&self.0).org("demo")
    }

    fn is_verified(&self) -> bool {
        self.options().verify(&VerifyOptions::default()).is_ok_and(|report| report.ok)
    }

    fn open_and_ask(&self) {
        if let Ok(ledger) = self.options().open_existing() {
            questions::ask(&ledger);
            questions::change(&ledger);
        }
    }

    fn read_every_way(&self) {
        self.options().salvage(&mut io::sink()).ok();
        self.is_verified();
        self.open_and_ask();
    }
}

pub fn log_seeds() -> Vec<Vec<u8>> {
    (0..8).map(|choices| [&[choices][..], &ORIGINAL.segment].concat()).collect()
}

/// The input is a byte of choices, and then a segment.
pub fn log(input: &[u8]) {
    let Some((choices, segment)) = input.split_first() else { return };
    let [is_mended, is_signed, is_indexed] = [1, 2, 4].map(|bit| choices & bit != 0);
    let (scratch, mut segment) = (Scratch::new(), segment.to_vec());
    if is_mended {
        mend_segment(&mut segment);
    }
    scratch.write(SEGMENT, &segment);
    if is_signed {
        scratch.write(CHECKPOINT, &fixture(CHECKPOINT));
    }
    if is_indexed {
        scratch.write_head_and_run(&ORIGINAL.run);
    }
    scratch.read_every_way();
}

pub fn entry_seeds() -> Vec<Vec<u8>> {
    let seed = |at: &Placed| [&[at.seq as u8][..], &ORIGINAL.segment[at.bytes.clone()]].concat();
    ORIGINAL.entries.iter().map(seed).collect()
}

/// The input is a record's `seq`, and then an entry to stand in its place, in an otherwise sound log.
pub fn entry(input: &[u8]) {
    let Some((seq, entry)) = input.split_first() else { return };
    let Some(at) = ORIGINAL.entries.get(usize::from(*seq)) else { return };
    let (scratch, mut segment) = (Scratch::new(), ORIGINAL.segment.clone());
    segment.splice(at.bytes.clone(), entry.iter().copied());
    let length: &mut [u8; 4] = segment[at.commit_start + 8..].first_chunk_mut().unwrap();
    *length =
        (u32::from_le_bytes(*length) + entry.len() as u32 - at.bytes.len() as u32).to_le_bytes();
    mend_segment(&mut segment);
    scratch.write(SEGMENT, &segment);
    scratch.write(CHECKPOINT, &fixture(CHECKPOINT));
    if scratch.is_verified() {
        let salvaged = |scratch: &Scratch| {
            let mut records = Vec::new();
            scratch.options().salvage(&mut records).unwrap();
            String::from_utf8(records).unwrap()
        };
        let sound = Scratch::new();
        sound.write(SEGMENT, &ORIGINAL.segment);
        assert_eq!(salvaged(&scratch), salvaged(&sound), "an altered record verifies");
    }
    scratch.read_every_way();
}

pub fn index_seeds() -> Vec<Vec<u8>> {
    vec![ORIGINAL.run.clone()]
}

/// The input is a run, beside a sound log.
pub fn index(input: &[u8]) {
    let (scratch, mut run) = (Scratch::new(), input.to_vec());
    if run.len() == ORIGINAL.run.len() {
        mend_run(&mut run, &ORIGINAL.run);
    }
    scratch.write(SEGMENT, &ORIGINAL.segment);
    scratch.write(CHECKPOINT, &fixture(CHECKPOINT));
    scratch.write_head_and_run(&run);
    scratch.open_and_ask();
}
