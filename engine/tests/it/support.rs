use std::{
    fs,
    io::Write,
    ops::{Deref, Range},
    path::{Path, PathBuf},
};

use parquet::file::reader::SerializedFileReader;
use serde_json::{Value, json};
use tempfile::TempDir;
use whyledger::{
    Chain, Code, Direction, ExportFormat, ExportOptions, Ledger, Options, Producer, Result,
    Selection, Verification, VerifyOptions, WalkOptions, verify_bundle,
};

pub const NOON: &str = "2026-03-01T12:00:00Z";

/// A ledger of this folder's own. With the URL of a database in `WHYLEDGER_TEST_POSTGRES`, its log
/// is in a schema there, and the folder has its cache and its key.
pub fn place(folder: impl AsRef<Path>) -> Options {
    let Ok(url) = std::env::var("WHYLEDGER_TEST_POSTGRES") else { return Options::new(folder) };
    let folder = folder.as_ref();
    let schema =
        format!("test_{}", const_hex::encode(folder.file_name().unwrap().as_encoded_bytes()));
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    client.batch_execute(&format!("CREATE SCHEMA IF NOT EXISTS {schema}")).unwrap();
    Options::new(format!("{url}?options=-csearch_path%3D{schema}"))
        .cache(folder)
        .key_file(folder.join("default/signing.key"))
}

/// A ledger in a place of its own.
pub struct Fixture {
    pub ledger: Ledger,
    pub folder: TempDir,
}

impl Deref for Fixture {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl Fixture {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { ledger: place(&folder).open().unwrap(), folder }
    }

    pub fn with(records: impl IntoIterator<Item = Value>) -> Self {
        let fixture = Self::new();
        fixture.add(records);
        fixture
    }

    pub fn add(&self, records: impl IntoIterator<Item = Value>) {
        self.append_json(ndjson(records)).unwrap();
    }

    /// Closes the ledger, so that its files can be meddled with.
    pub fn closed(self) -> TempDir {
        self.ledger.close().unwrap();
        self.folder
    }
}

pub fn record(id: &str, parents: &[&str]) -> Value {
    json!({"id": id, "value": format!("value of {id}"), "confidence": 0.5, "provenance": {
        "producedBy": "tool:test", "producedAt": NOON, "rationale": "A test", "derivedFrom": parents}})
}

/// `record` with these members set; those of the provenance go there.
pub fn with(mut record: Value, members: Value) -> Value {
    for (name, value) in members.as_object().unwrap() {
        let is_provenance = ["producedBy", "producedAt", "rationale", "details"].contains(&&**name);
        (if is_provenance { &mut record["provenance"] } else { &mut record })[name] = value.clone();
    }
    record
}

pub fn ndjson(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub fn reviewer() -> Producer {
    Producer::reviewer("ana").unwrap()
}

pub fn ids(chain: &Chain) -> Vec<String> {
    chain.ids().map(|id| id.unwrap().to_owned()).collect()
}

pub fn why(ledger: &Ledger, id: &str) -> Vec<String> {
    ids(&ledger.walk(id, Direction::Up, &WalkOptions::default()).unwrap())
}

pub fn refusal<T>(outcome: Result<T>) -> Vec<Code> {
    let error = outcome.err().expect("a refusal");
    assert!(!error.faults().is_empty(), "{error}");
    error.faults().iter().map(|fault| fault.code).collect()
}

pub fn export_with(ledger: &Ledger, options: &ExportOptions) -> String {
    let mut bytes = Vec::new();
    ledger.export(options).unwrap().write_to(&mut bytes, &|_| {}).unwrap();
    if options.format.name().starts_with("parquet") {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        return SerializedFileReader::new(file)
            .unwrap()
            .into_iter()
            .map(|row| format!("{}\n", row.unwrap()))
            .collect();
    }
    String::from_utf8(bytes).unwrap()
}

pub fn export(ledger: &Ledger, selection: Selection, format: ExportFormat) -> String {
    export_with(ledger, &ExportOptions { selection, format, ..ExportOptions::default() })
}

pub fn bundle(ledger: &Ledger, root: Option<&str>) -> String {
    export(
        ledger,
        root.map_or(Selection::All, |id| Selection::Why(id.into())),
        ExportFormat::Bundle,
    )
}

pub fn check_bundle(ledger: &Ledger, bundle: impl AsRef<[u8]>) -> Verification {
    verify_bundle(
        bundle.as_ref(),
        &VerifyOptions { keys: &[ledger.key().unwrap()], ..VerifyOptions::default() },
    )
    .unwrap()
}

pub fn verify_folder(folder: impl AsRef<Path>) -> Verification {
    place(&folder).verify(&VerifyOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_sound(report: &Verification) {
    assert!(report.ok, "{:?}", report.faults);
}

pub fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(path) } else { vec![path] }).collect()
}

pub fn copy_folder(from: &Path) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in files(from) {
        let target = copy.path().join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(file).unwrap()).unwrap();
    }
    copy
}

pub fn any_file_holds(folder: impl AsRef<Path>, text: &str) -> bool {
    files(folder)
        .into_iter()
        .any(|file| memchr::memmem::find(&fs::read(file).unwrap(), text.as_bytes()).is_some())
}

pub fn in_log(folder: impl AsRef<Path>, name: &str) -> PathBuf {
    folder.as_ref().join("default/log").join(name)
}

pub fn segment(folder: impl AsRef<Path>) -> PathBuf {
    in_log(folder, "00000000.log")
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn shared(path: &str) -> Option<PathBuf> {
    let found = Some(repository().join("../shared").join(path)).filter(|path| path.exists());
    if found.is_none() {
        eprintln!("skipped: ../shared/{path} is not there");
    }
    found
}

/// Where a record lies in a segment.
#[derive(Clone, Debug)]
pub struct Stored {
    pub commit: Range<usize>,
    pub first_of_commit: u64,
    pub head: Range<usize>,
    pub body: Range<usize>,
}

impl Stored {
    pub fn entry(&self) -> Range<usize> {
        self.head.start - 6..self.body.end
    }
}

/// Reads a segment as `docs/format.md` describes it.
pub fn stored_records(log: &[u8]) -> Vec<Stored> {
    let number = |at: usize, bytes: usize| {
        log[at..at + bytes].iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
    };
    let varint = |at: &mut usize| {
        let bytes = &log[*at..][..=log[*at..].iter().position(|byte| *byte < 0x80).unwrap()];
        *at += bytes.len();
        bytes.iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f))
    };
    let (mut records, mut start) = (Vec::new(), 0);
    while log[start..].starts_with(b"\xffwhyl\xfe\x01") {
        let (commit, mut at) = (start..start + 64 + number(start + 8, 4), start + 64);
        for _ in 0..number(start + 12, 4) {
            let head = at + 6..at + 6 + number(at + 4, 2);
            let mut lengths = head.start + 77 + if log[head.start + 76] & 4 == 0 { 0 } else { 8 };
            let body_start = head.end + varint(&mut lengths);
            at = body_start + varint(&mut lengths);
            records.push(Stored {
                commit: commit.clone(),
                first_of_commit: number(start + 16, 8) as u64,
                head,
                body: body_start..at,
            });
        }
        start = commit.end;
    }
    records
}

pub fn level_change(id: &str, target: &str, from: &str, to: &str) -> Value {
    let details = json!({"level": to, "previousLevel": from, "reason": "r"});
    with(
        record(id, &[target]),
        json!({"kind": "visibility", "producedBy": "reviewer:ana", "details": details}),
    )
}
