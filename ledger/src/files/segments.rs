//! Reads segment files through memory maps, each made on first use.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use memmap2::{MmapOptions, MmapRaw};

use crate::{Position, Result, error::AtPath};

/// A map reaches past the file's end, so that it stays valid as the file grows. The first size
/// holds a usual segment; the second is mapped only for one that a huge commit has swollen.
const MAP_BYTES: [usize; 2] = [256 << 20, 2 << 30];

pub(super) struct Segments {
    folder: PathBuf,
    /// By number. Maps are never dropped before the store, so reads may borrow from them.
    segments: boxcar::Vec<Segment>,
}

#[derive(Default)]
struct Segment {
    maps: [OnceLock<MmapRaw>; 2],
    /// A length that the file is known to have reached; reading past the real one would crash.
    known_bytes: AtomicUsize,
}

impl Segment {
    #[inline]
    #[expect(unsafe_code)]
    fn known(&self) -> &[u8] {
        let length = self.known_bytes.load(Ordering::Acquire);
        let Some(map) = self.maps[usize::from(length > MAP_BYTES[0])].get() else { return &[] };
        // SAFETY: `refresh` publishes a length only once the file and this map both reach it, and
        // a segment never shrinks. Bytes do change beyond the head and in bodies being erased;
        // those are only copied out or compared, and trusted only after a checksum.
        unsafe { std::slice::from_raw_parts(map.as_ptr(), length) }
    }

    fn refresh(&self, path: &Path) -> io::Result<()> {
        let length = (fs::metadata(path)?.len() as usize).min(MAP_BYTES[1]);
        let size = usize::from(length > MAP_BYTES[0]);
        if self.maps[size].get().is_none() {
            let map =
                MmapOptions::new().len(MAP_BYTES[size]).map_raw_read_only(&File::open(path)?)?;
            self.maps[size].get_or_init(|| map);
        }
        self.known_bytes.fetch_max(length, Ordering::Release);
        Ok(())
    }
}

impl Segments {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), segments: boxcar::Vec::new() }
    }

    pub fn path(&self, at: Position) -> PathBuf {
        self.folder.join(at.file_name())
    }

    /// See [`Store::read`](crate::Store::read). A missing file reads as empty.
    #[inline]
    pub fn read(&self, at: Position, wanted_bytes: usize) -> Result<&[u8]> {
        let known = self
            .segments
            .get(at.segment())
            .and_then(|segment| segment.known().get(at.offset_bytes()..));
        match known {
            Some(bytes) if bytes.len() >= wanted_bytes.max(1) => Ok(bytes),
            _ => self.read_to_end(at),
        }
    }

    /// All that the segment's file holds from `at` onwards at this moment.
    #[cold]
    pub fn read_to_end(&self, at: Position) -> Result<&[u8]> {
        let path = self.path(at);
        // A forged index can name any segment, and each number up to it would take memory.
        if self.segments.get(at.segment()).is_none() && !fs::exists(&path).at(&path)? {
            return Ok(&[]);
        }
        let segment = loop {
            match self.segments.get(at.segment()) {
                Some(segment) => break segment,
                None => self.segments.push(Segment::default()),
            };
        };
        match segment.refresh(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(&path),
            _ => Ok(segment.known().get(at.offset_bytes()..).unwrap_or_default()),
        }
    }
}
