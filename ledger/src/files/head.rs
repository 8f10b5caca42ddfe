//! The head: two words that every process maps, to learn of commits and erasures without a
//! system call.
//!
//! It is written only after a sync and is itself never synced, so it may lag after a power cut but
//! is never ahead. Each word carries check bits; a bad one is ignored, and recovery rewrites it.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::Path,
    sync::atomic::{AtomicU64, Ordering, fence},
};

use memmap2::{MmapOptions, MmapRaw};
use whyledger_schema::Seq;

use super::disk;
use crate::{
    Position, Result,
    error::{AtPath, is_read_only},
};

const MAGIC: &[u8; 8] = b"whyhead1";
const FILE_BYTES: usize = 24;
const POSITION: usize = 1;
const ERASED_THROUGH: usize = 2;

pub(super) struct Head {
    /// Absent where the file is missing and cannot be made.
    map: Option<MmapRaw>,
    /// Why the folder cannot be written, if it cannot.
    read_only: Option<ErrorKind>,
    /// The furthest that this process has itself seen durable, packed like the shared word.
    own_position: AtomicU64,
}

fn pack(value: u64) -> u64 {
    let check = (value + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> Position::BITS;
    value | check << Position::BITS
}

#[inline]
fn unpack(word: u64) -> Option<u64> {
    Some(word & ((1 << Position::BITS) - 1)).filter(|value| pack(*value) == word)
}

impl Head {
    pub fn open(path: &Path) -> Result<Self> {
        let (map, read_only) = match Self::map_for_writing(path) {
            Ok(map) => (Some(map), None),
            Err(error) if is_read_only(&error) => (Self::map_for_reading(path), Some(error.kind())),
            Err(error) => return Err(error).at(path),
        };
        Ok(Self { map, read_only, own_position: AtomicU64::new(0) })
    }

    fn map_for_writing(path: &Path) -> io::Result<MmapRaw> {
        let file = disk::open(path)?;
        if file.metadata()?.len() < FILE_BYTES as u64 {
            // Neither call touches the words, which a racing process may be setting.
            file.write_all_at(MAGIC, 0)?;
            file.set_len(FILE_BYTES as u64)?;
        }
        MmapOptions::new().len(FILE_BYTES).map_raw(&file)
    }

    fn map_for_reading(path: &Path) -> Option<MmapRaw> {
        let file = File::open(path)
            .ok()
            .filter(|file| file.metadata().is_ok_and(|m| m.len() >= FILE_BYTES as u64))?;
        MmapOptions::new().len(FILE_BYTES).map_raw_read_only(&file).ok()
    }

    pub fn check_writable(&self) -> io::Result<()> {
        self.read_only.map_or(Ok(()), |kind| Err(kind.into()))
    }

    #[inline]
    #[expect(unsafe_code)]
    fn word(&self, index: usize) -> Option<&AtomicU64> {
        // SAFETY: the map is page-aligned, covers `FILE_BYTES` of a file that never shrinks, lives
        // as long as `self`, and is accessed only atomically. A read-only map gets only relaxed
        // loads, which the standard library allows there.
        self.map.as_ref().map(|map| unsafe { &*map.as_ptr().cast::<AtomicU64>().add(index) })
    }

    #[inline]
    fn load(&self, index: usize) -> Option<u64> {
        let word = self.word(index)?.load(Ordering::Relaxed);
        fence(Ordering::Acquire);
        unpack(word)
    }

    fn store(&self, index: usize, value: u64) {
        if let Some(word) = self.word(index).filter(|_| self.read_only.is_none()) {
            word.store(pack(value), Ordering::Release);
        }
    }

    /// `None` until recovery has found the end of a log whose head was lost.
    #[inline]
    pub fn position(&self) -> Option<Position> {
        self.load(POSITION).max(unpack(self.own_position.load(Ordering::Acquire))).map(Position)
    }

    pub fn set_position(&self, position: Position) {
        self.own_position.store(pack(position.0), Ordering::Release);
        self.store(POSITION, position.0);
    }

    pub fn erased_through(&self) -> Seq {
        self.load(ERASED_THROUGH).unwrap_or(0)
    }

    pub fn set_erased_through(&self, seq: Seq) {
        self.store(ERASED_THROUGH, seq);
    }
}
