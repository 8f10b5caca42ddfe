//! A commit: a header and the entries that one sync made durable.

use std::fmt;

use whyledger_schema::{Code, Hash, Seq};

use crate::{BodyBuffer, Entry, Error, Result, Store, checksum};

/// The most bytes in one commit.
pub const COMMIT_BYTES: usize = 1 << 30;
/// Starts every commit. It is not UTF-8, so no record's text can imitate it.
pub(crate) const MAGIC: &[u8; 6] = b"\xffwhyl\xfe";
pub(crate) const HEADER_BYTES: usize = 64;
const CHECKED_BYTES: usize = HEADER_BYTES - 8;
pub(crate) const FORMAT: u8 = 1;
const ENDS_SEGMENT: u8 = 1;
const OFFSET_BITS: u32 = 31;

/// A place in the log: a segment, and an offset in it. It fits 48 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub(crate) u64);

impl Position {
    pub(crate) const BITS: u32 = 48;

    pub(crate) fn start_of(segment: usize) -> Self {
        Self((segment as u64) << OFFSET_BITS)
    }

    /// The segment, counted from 0.
    #[inline]
    pub fn segment(self) -> usize {
        (self.0 >> OFFSET_BITS) as usize
    }

    /// The offset in that segment.
    #[inline]
    pub fn offset_bytes(self) -> usize {
        (self.0 & ((1 << OFFSET_BITS) - 1)) as usize
    }

    #[inline]
    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }

    /// The name of its segment's file.
    pub(crate) fn file_name(self) -> String {
        format!("{:08}.log", self.segment())
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "log/{}, byte {}", self.file_name(), self.offset_bytes())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CommitHeader {
    /// The next commit starts a new segment.
    pub ends_segment: bool,
    pub entry_bytes: usize,
    pub count: u32,
    pub first_seq: Seq,
    /// The root of the tree with this commit in it, which chains it to all before.
    pub root: Hash,
}

impl CommitHeader {
    pub fn encode(&self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        bytes[..6].copy_from_slice(MAGIC);
        bytes[6] = FORMAT;
        bytes[7] = if self.ends_segment { ENDS_SEGMENT } else { 0 };
        bytes[8..12].copy_from_slice(&(self.entry_bytes as u32).to_le_bytes());
        bytes[12..16].copy_from_slice(&self.count.to_le_bytes());
        bytes[16..24].copy_from_slice(&self.first_seq.to_le_bytes());
        bytes[24..56].copy_from_slice(&self.root.0);
        let check = checksum(0, &bytes[..CHECKED_BYTES]);
        bytes[CHECKED_BYTES..].copy_from_slice(&check.to_le_bytes());
        bytes
    }

    /// The header that `bytes` start with, if they start with an intact one.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        fn field<const N: usize>(header: &[u8; HEADER_BYTES], at: usize) -> [u8; N] {
            std::array::from_fn(|index| header[at + index])
        }
        let Some(bytes) = bytes.first_chunk::<HEADER_BYTES>() else { return Ok(None) };
        let check = u64::from_le_bytes(field(bytes, CHECKED_BYTES));
        if !bytes.starts_with(MAGIC) || checksum(0, &bytes[..CHECKED_BYTES]) != check {
            return Ok(None);
        }
        if bytes[6] != FORMAT {
            return Err(Error::NewerFormat(bytes[6].into()));
        }
        let header = Self {
            ends_segment: bytes[7] == ENDS_SEGMENT,
            entry_bytes: u32::from_le_bytes(field(bytes, 8)) as usize,
            count: u32::from_le_bytes(field(bytes, 12)),
            first_seq: u64::from_le_bytes(field(bytes, 16)),
            root: Hash(field(bytes, 24)),
        };
        let is_sane =
            header.count > 0 && header.size_bytes() <= COMMIT_BYTES && header.first_seq < 1 << 63;
        Ok(is_sane.then_some(header))
    }

    pub fn size_bytes(&self) -> usize {
        HEADER_BYTES + self.entry_bytes
    }

    pub fn end_seq(&self) -> Seq {
        self.first_seq + Seq::from(self.count)
    }

    /// Where the commit after this one starts, given where this one does.
    pub fn next(&self, at: Position) -> Position {
        if self.ends_segment {
            Position::start_of(at.segment() + 1)
        } else {
            at.plus(self.size_bytes())
        }
    }
}

/// A commit whose header is intact. Its entries are checked as they are read.
#[derive(Clone, Copy)]
pub(crate) struct Commit<'a> {
    pub header: CommitHeader,
    pub position: Position,
    /// Shorter than the header says, if the file is.
    pub entries: &'a [u8],
}

impl<'a> Commit<'a> {
    /// The commit at `position`, if an intact header is there.
    pub fn peek(store: &'a dyn Store, position: Position) -> Result<Option<Self>> {
        let Some(header) = CommitHeader::decode(store.read(position, HEADER_BYTES)?)? else {
            return Ok(None);
        };
        let entries = store.read(position.plus(HEADER_BYTES), header.entry_bytes)?;
        Ok(Some(Self {
            header,
            position,
            entries: &entries[..entries.len().min(header.entry_bytes)],
        }))
    }

    /// The commit at `position`, which must start with record `first_seq`.
    pub fn read(store: &'a dyn Store, position: Position, first_seq: Seq) -> Result<Self> {
        let damage = |code, cause: String| Err(Error::damage(code, first_seq, position, cause));
        match Self::peek(store, position)? {
            Some(commit) if commit.header.first_seq == first_seq => Ok(commit),
            Some(commit) => damage(
                Code::Incomplete,
                format!("record {} stands in its place", commit.header.first_seq),
            ),
            None if store.read(position, HEADER_BYTES)?.len() < HEADER_BYTES => {
                damage(Code::Incomplete, CUT_OFF.into())
            }
            None => damage(Code::Altered, "its commit's header fails its checksum".into()),
        }
    }

    pub fn next(&self) -> Position {
        self.header.next(self.position)
    }

    pub fn is_cut_off(&self) -> bool {
        self.entries.len() < self.header.entry_bytes
    }

    /// Shows `visit` each entry in turn.
    pub fn for_each(&self, mut visit: impl FnMut(&Entry<'a>) -> Result<()>) -> Result<()> {
        let mut offset = 0;
        for seq in self.header.first_seq..self.header.end_seq() {
            let position = self.position.plus(HEADER_BYTES + offset);
            let entry =
                Entry::decode(&self.entries[offset..], seq, position).map_err(|needed| {
                    entry_damage(seq, position, needed.is_some() && self.is_cut_off())
                })?;
            visit(&entry)?;
            offset += entry.size_bytes();
        }
        if offset != self.header.entry_bytes {
            let cause = "its commit is longer than the records in it";
            return Err(Error::damage(Code::Altered, self.header.first_seq, self.position, cause));
        }
        Ok(())
    }

    /// Whether every byte of it reached the disk. An erased body counts as missing, but it is
    /// never in the last commit, since the record of its erasure comes later.
    pub fn is_whole(&self) -> bool {
        let mut buffer = BodyBuffer::default();
        let check = |entry: &Entry<'_>| {
            entry.links()?;
            entry
                .body_unexpanded(&mut buffer)
                .map(drop)
                .ok_or_else(|| entry.damage("its body is torn"))
        };
        self.for_each(check).is_ok()
    }
}

const CUT_OFF: &str = "the log is cut off here, though more was committed";

#[cold]
pub(crate) fn entry_damage(seq: Seq, position: Position, is_cut_off: bool) -> Error {
    match is_cut_off {
        true => Error::damage(Code::Incomplete, seq, position, CUT_OFF),
        false => Error::damage(
            Code::Altered,
            seq,
            position,
            "the record is altered, or another stands in its place",
        ),
    }
}
