//! Counts the steps of I/O on a simulated disk, and lets things go wrong at chosen ones.

use std::{
    backtrace::Backtrace,
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use fastrand::Rng;
use parking_lot::Mutex;

use crate::disk::{Disk, Image};

/// How many of the possible outcomes of one power cut are checked.
const IMAGES: usize = 3;

pub static MACHINE: Mutex<Option<Machine>> = Mutex::new(None);

pub enum Call {
    /// For writing, which may make it.
    Open(PathBuf),
    /// A file, an offset and a count.
    Write(PathBuf, usize, usize),
    Sync(PathBuf),
    /// A name is made, removed or given to another file.
    Name(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    PowerCut,
    /// The process dies, perhaps in the middle of a write. The cache lives on.
    Kill,
    /// The call fails with this number, and has no effect.
    Lost(i32),
    /// The call fails with this number, but has its effect.
    Landed(i32),
    /// Nothing can grow until the operation in progress ends.
    Full,
    /// Nothing can be written from here on.
    ReadOnly,
}

/// The syncs in the product's source, each known by the lines that call it.
#[derive(Default)]
pub struct Syncs {
    pub seen: BTreeSet<String>,
    pub removed: Option<String>,
}

pub struct Machine {
    pub disk: Disk,
    pub step: usize,
    /// The steps that wrote or synced a segment.
    pub segment_steps: Vec<usize>,
    pub mishaps: BTreeMap<usize, Mishap>,
    /// A mishap that lasts.
    pub state: Option<Mishap>,
    pub images: Vec<Image>,
    /// Whether a failed sync has dropped sectors, of which the cache then tells nothing.
    pub has_given_up: bool,
    pub syncs: Option<Syncs>,
    pub rng: Rng,
}

/// The line that asks for this sync. Each caller of the two functions that sync folders counts by itself.
fn caller() -> String {
    let trace = Backtrace::force_capture().to_string();
    let lines = trace
        .lines()
        .filter_map(|line| Some(line.split_once("ledger/src/")?.1.rsplit_once(':')?.0));
    let mut lines = lines.filter(|line| !(trace.contains("sync_path") && line.contains("disk.rs")));
    let skipped = usize::from(trace.contains("sync_folder") && !trace.contains("sync_path"));
    lines.nth(skipped).expect("the tests are built with line tables").into()
}

impl Machine {
    pub fn new(disk: Disk, mishaps: BTreeMap<usize, Mishap>, seed: u64) -> Self {
        let (images, rng) = (Vec::new(), Rng::with_seed(seed));
        Self {
            disk,
            step: 0,
            segment_steps: Vec::new(),
            mishaps,
            state: None,
            images,
            has_given_up: false,
            syncs: None,
            rng,
        }
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.state, Some(Mishap::PowerCut | Mishap::Kill))
    }

    pub fn cut_power(&mut self) {
        self.disk.note_mapped_files();
        self.images = (0..IMAGES).map(|_| self.disk.image(&mut self.rng)).collect();
        self.state = Some(Mishap::PowerCut);
    }

    /// `real` makes the call on the real files, writing at most the given number of bytes.
    pub fn handle(
        &mut self,
        call: &Call,
        real: impl Fn(usize) -> Result<isize, i32>,
    ) -> Result<isize, i32> {
        let path = match call {
            Call::Open(path) | Call::Name(path) => path.parent().unwrap_or(path),
            Call::Write(path, ..) | Call::Sync(path) => path,
        };
        let Some(inode) = self.disk.find(path) else { return real(usize::MAX) };
        if self.is_dead() {
            return Err(libc::EIO);
        }
        self.disk.note_mapped_files();
        let is_segment = path
            .read_link()
            .is_ok_and(|file| file.extension().is_some_and(|ending| ending == "log"));
        self.segment_steps.extend(is_segment.then_some(self.step));
        self.step += 1;
        let mishap = self.mishaps.remove(&(self.step - 1)).or(self.state);
        let (length, size) = match call {
            Call::Write(path, offset, count) => {
                (*count, (path.metadata().unwrap().len() as usize).saturating_sub(*offset))
            }
            _ => (0, 0),
        };
        let grows = match call {
            Call::Open(path) | Call::Name(path) => !path.exists(),
            _ => length > size,
        };
        if let Some(Mishap::Kill | Mishap::Full | Mishap::ReadOnly) = mishap {
            self.state = mishap;
        }
        let (most_bytes, failure) = match mishap {
            Some(Mishap::PowerCut) => {
                self.cut_power();
                return Err(libc::EIO);
            }
            Some(Mishap::ReadOnly) => return Err(libc::EROFS),
            Some(Mishap::Kill) if length > 0 => (self.rng.usize(..length), Some(libc::EIO)),
            Some(Mishap::Kill) => return Err(libc::EIO),
            Some(Mishap::Full) if grows && length > 0 => {
                (self.rng.usize(size..length), Some(libc::ENOSPC))
            }
            Some(Mishap::Full) if grows => return Err(libc::ENOSPC),
            Some(Mishap::Lost(number)) => {
                if matches!(call, Call::Sync(_)) {
                    self.disk.give_up_on(inode);
                    self.has_given_up = true;
                }
                return Err(number);
            }
            Some(Mishap::Landed(number)) => (usize::MAX, Some(number)),
            _ => (usize::MAX, None),
        };
        let done = real(most_bytes)?;
        match call {
            Call::Open(_) | Call::Name(_) => self.disk.relist(inode, path),
            Call::Write(_, offset, _) => self.disk.written(inode, *offset, done as usize),
            Call::Sync(_) if self.is_removed() => {}
            Call::Sync(_) => self.disk.sync(inode),
        }
        failure.map_or(Ok(done), Err)
    }

    fn is_removed(&mut self) -> bool {
        self.syncs.as_mut().is_some_and(|syncs| {
            // Naming the lines of a stack is slow.
            static NAMES: Mutex<BTreeMap<[usize; 24], String>> = Mutex::new(BTreeMap::new());
            let caller = NAMES.lock().entry(crate::calls::stack()).or_insert_with(caller).clone();
            syncs.seen.insert(caller.clone());
            syncs.removed == Some(caller)
        })
    }
}
