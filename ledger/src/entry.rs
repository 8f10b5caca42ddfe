//! One record as it is stored: a head, its links, and a body that erasure zeroes in place.
//!
//! Each of the three has its own checksum, so reading a parent's id never costs the length of
//! that parent's links or body.

use std::ops::RangeInclusive;

use smallvec::SmallVec;
use whyledger_schema::{
    Body, Code, Control, Hash, Header, Salt, Seq, Visibility,
    hashing::{Hasher, Leaf},
    limits,
    time::Micros,
};

use crate::{Error, Position, Result, Sealed, checksum};

/// The head's checksum and length.
pub(crate) const PREFIX_BYTES: usize = 6;
const CHECK_BYTES: usize = 4;
/// No entry is shorter.
pub(crate) const SMALLEST_BYTES: usize = 100;
const VISIBILITY_BITS: u8 = 0b011;
const HAS_CONFIDENCE: u8 = 0b100;
const PLAIN: u8 = 1;
const LZ4: u8 = 2;
/// LZ4 shrinks nothing by more than this.
const LZ4_RATIO: usize = 255;

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Option<&'a [u8; N]> {
        let array;
        (array, self.0) = self.0.split_first_chunk()?;
        Some(array)
    }

    #[inline(always)]
    fn varint(&mut self) -> Option<usize> {
        let mut number = 0;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = *self.array()?;
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    #[inline(always)]
    fn field(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.0.split_off(..length)
    }
}

#[inline]
fn put_varint(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_field(out: &mut Vec<u8>, field: &[u8]) {
    put_varint(out, field.len());
    out.extend_from_slice(field);
}

/// Splits the start of `text` into pieces of these lengths, and gives the rest too.
#[inline(always)]
fn split<const N: usize>(mut text: &str, lengths: [usize; N]) -> Option<([&str; N], &str)> {
    let mut pieces = [""; N];
    for (piece, length) in pieces.iter_mut().zip(lengths) {
        (*piece, text) = text.split_at_checked(length)?;
    }
    Some((pieces, text))
}

/// Most stored texts are short and ASCII, which is told much faster than UTF-8 is validated.
#[inline(always)]
#[expect(unsafe_code)]
fn utf8(bytes: &[u8]) -> Option<&str> {
    // The last block overlaps the one before, which spares a loop over the bytes that are left.
    let blocks = bytes.as_chunks::<16>().0.iter().chain(bytes.last_chunk());
    let bits = blocks.fold(0, |bits, block| bits | u128::from_ne_bytes(*block));
    if bytes.len() >= 16 && bits & u128::from_ne_bytes([0x80; 16]) == 0 {
        // SAFETY: the blocks cover every byte, so all are ASCII, which is UTF-8.
        return Some(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    simdutf8::basic::from_utf8(bytes).ok()
}

/// Ties a body to its own head.
fn body_seed(digest: &Hash) -> u64 {
    u64::from_le_bytes(*digest.0.first_chunk().expect("a hash has 32 bytes"))
}

/// A stored record whose head has passed its checksum.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its position in the ledger.
    pub seq: Seq,
    /// Its leaf hash.
    pub hash: &'a [u8; 32],
    /// The digest of its body, which outlives erasure.
    pub body_digest: &'a [u8; 32],
    /// When it was committed.
    pub recorded_at: Micros,
    /// Its permanent fields.
    pub header: Header<'a>,
    position: Position,
    links_check: u32,
    head_bytes: usize,
    links_bytes: usize,
    body_bytes: usize,
    /// From the end of the head onwards.
    rest: &'a [u8],
}

/// A record's parents and control section.
#[derive(Clone, Copy, Debug)]
pub struct Links<'a> {
    seq: Seq,
    parent_distances: &'a [u8],
    /// The record that it supersedes.
    pub supersedes: Option<Seq>,
    /// The control section's text.
    pub control: &'a str,
    /// What later versions add to the leaf.
    pub extensions: &'a [u8],
    /// Stored, but never hashed or exported: record 0 keeps the ledger's secret here.
    pub(crate) private: &'a [u8],
}

impl<'a> Links<'a> {
    /// The stated parents, in order. Each lies before the record.
    #[inline]
    pub fn parents(&self) -> impl Iterator<Item = Seq> + use<'a> {
        parents(self.seq, self.parent_distances)
    }

    /// The same in their stored form, for [`parents`].
    pub fn parent_distances(&self) -> &'a [u8] {
        self.parent_distances
    }
}

/// The parents of `seq`, from how far before it each lies, as varints. A zero ends them.
#[inline]
pub fn parents(seq: Seq, distances: &[u8]) -> impl Iterator<Item = Seq> {
    let mut distances = Cursor(distances);
    std::iter::from_fn(move || earlier(seq, distances.varint()?))
}

#[inline]
fn earlier(seq: Seq, distance: usize) -> Option<Seq> {
    seq.checked_sub(distance as Seq).filter(|_| distance > 0)
}

/// Room for a copy of one body. Erasure may zero the stored bytes at any moment, so they are
/// copied first and checked afterwards.
#[derive(Debug, Default)]
pub struct BodyBuffer {
    stored: Vec<u8>,
    value: Vec<u8>,
}

impl<'a> Entry<'a> {
    /// Reads the entry of `seq` from `bytes`, which start with it. On failure, says how many
    /// bytes it would have needed, if it is only cut short.
    #[inline(always)]
    pub(crate) fn decode(
        bytes: &'a [u8],
        seq: Seq,
        position: Position,
    ) -> Result<Self, Option<usize>> {
        let [a, b, c, d, low, high] = *bytes.first_chunk().ok_or(Some(PREFIX_BYTES))?;
        let head_bytes = PREFIX_BYTES + usize::from(u16::from_le_bytes([low, high]));
        let head = bytes.get(PREFIX_BYTES..head_bytes).ok_or(Some(head_bytes))?;
        if checksum(seq, head) as u32 != u32::from_le_bytes([a, b, c, d]) {
            return Err(None);
        }
        let read = || {
            let mut head = Cursor(head);
            let (hash, body_digest) = (head.array()?, head.array()?);
            let recorded_at = Micros::from_le_bytes(*head.array()?);
            let links_check = u32::from_le_bytes(*head.array()?);
            let [flags] = *head.array()?;
            let visibility = *Visibility::ALL.get(usize::from(flags & VISIBILITY_BITS))?;
            let confidence = match flags & !VISIBILITY_BITS {
                HAS_CONFIDENCE => Some(f64::from_le_bytes(*head.array()?)),
                0 => None,
                _ => return None,
            };
            let (links_bytes, body_bytes) = (head.varint()?, head.varint()?);
            let lengths = [head.varint()?, head.varint()?, head.varint()?];
            let ([id, kind, producer], time) = split(utf8(head.0)?, lengths)?;
            let produced_at = Some(time).filter(|time| !time.is_empty());
            let header = Header { id, kind, producer, produced_at, confidence, visibility };
            let rest = &bytes[head_bytes..];
            Some(Self {
                seq,
                hash,
                body_digest,
                recorded_at,
                header,
                position,
                links_check,
                head_bytes,
                links_bytes,
                body_bytes,
                rest,
            })
        };
        let entry = read().ok_or(None)?;
        if entry.size_bytes() > bytes.len() { Err(Some(entry.size_bytes())) } else { Ok(entry) }
    }

    /// The entry that `bytes` start with, if they do, and it is one of `seqs`.
    pub(crate) fn recognise(
        bytes: &'a [u8],
        mut seqs: RangeInclusive<Seq>,
        position: Position,
    ) -> Option<Self> {
        const YEAR_2200: Micros = 7_258_118_400_000_000;
        // Most bytes are turned down by their time, which spares a checksum for each of `seqs`.
        let recorded_at = Micros::from_le_bytes(*bytes.get(PREFIX_BYTES + 64..)?.first_chunk()?);
        let is_plausible = (YEAR_2200 / 8..YEAR_2200).contains(&recorded_at);
        is_plausible.then(|| seqs.find_map(|seq| Self::decode(bytes, seq, position).ok())).flatten()
    }

    /// The bytes that the whole entry takes.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.head_bytes + self.links_bytes + self.body_bytes
    }

    /// Where it is stored.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Where its body is stored, and how many bytes that takes.
    pub fn body_span(&self) -> (Position, usize) {
        (self.position.plus(self.head_bytes + self.links_bytes), self.body_bytes)
    }

    /// An error that names this record.
    pub fn damage(&self, cause: &str) -> Error {
        Error::damage(Code::Altered, self.seq, self.position, cause)
    }

    /// Its parents and control section.
    #[inline(always)]
    pub fn links(&self) -> Result<Links<'a>> {
        let bytes = &self.rest[..self.links_bytes];
        let read = || {
            let mut links = Cursor(bytes);
            let parent_distances = links.field()?;
            let supersedes = earlier(self.seq, links.varint()?);
            let control = match links.field()? {
                [] => "",
                control => utf8(control)?,
            };
            let extensions = links.field()?;
            Some(Links {
                seq: self.seq,
                parent_distances,
                supersedes,
                control,
                extensions,
                private: links.0,
            })
        };
        let is_intact = checksum(self.seq, bytes) as u32 == self.links_check;
        is_intact
            .then(read)
            .flatten()
            .ok_or_else(|| self.damage("its parents or control section fail their checksum"))
    }

    /// Its control section, parsed.
    pub fn control(&self) -> Result<Control> {
        Control::parse(self.links()?.control)
            .map_err(|_| self.damage("its control section cannot be read"))
    }

    fn stored_body(&self) -> &'a [u8] {
        &self.rest[self.links_bytes..][..self.body_bytes]
    }

    /// Whether the body is all zeroes, as erasure leaves it.
    pub fn is_zeroed(&self) -> bool {
        self.stored_body().iter().all(|byte| *byte == 0)
    }

    /// The salt and the body; `None` if the body is erased or damaged.
    #[inline(always)]
    pub fn body<'b>(&self, buffer: &'b mut BodyBuffer) -> Option<(Salt, Body<'b>)> {
        self.read_body(buffer, true)
    }

    /// As [`body`](Self::body), but a compressed value is left out.
    pub(crate) fn body_unexpanded<'b>(&self, buffer: &'b mut BodyBuffer) -> Option<Body<'b>> {
        self.read_body(buffer, false).map(|(_, body)| body)
    }

    #[inline(always)]
    fn read_body<'b>(&self, buffer: &'b mut BodyBuffer, expand: bool) -> Option<(Salt, Body<'b>)> {
        buffer.stored.clear();
        buffer.stored.reserve(self.body_bytes.max(1024));
        buffer.stored.extend_from_slice(self.stored_body());
        let mut body = Cursor(&buffer.stored);
        let check = u32::from_le_bytes(*body.array()?);
        if checksum(body_seed(&Hash(*self.body_digest)), body.0) as u32 != check {
            return None;
        }
        let (salt, [codec]) = (*body.array()?, *body.array()?);
        let lengths = [body.varint()?, body.varint()?, body.varint()?, body.varint()?];
        let ([rationale, details, subjects, labels], value) = match codec {
            PLAIN => split(utf8(body.0)?, lengths)?,
            LZ4 => {
                let value_bytes = body.varint().filter(|bytes| *bytes <= limits::RECORD_BYTES)?;
                let (text, compressed) = body.0.split_at_checked(lengths.iter().sum())?;
                let value = if expand {
                    decompress(compressed, value_bytes, &mut buffer.value)?
                } else {
                    ""
                };
                (split(utf8(text)?, lengths)?.0, value)
            }
            _ => return None,
        };
        Some((salt, Body { value, rationale, details, subjects, labels }))
    }
}

fn decompress<'b>(compressed: &[u8], value_bytes: usize, room: &'b mut Vec<u8>) -> Option<&'b str> {
    if value_bytes > LZ4_RATIO * compressed.len() {
        return None;
    }
    room.resize(room.len().max(value_bytes), 0);
    let value = &mut room[..value_bytes];
    lz4_flex::block::decompress_into(compressed, value)
        .ok()
        .filter(|bytes| *bytes == value_bytes)?;
    utf8(value)
}

/// Appends what a stored body has between its checksum and its pieces, and gives the pieces.
#[inline]
fn start_body<'r>(out: &mut Vec<u8>, record: &'r Sealed) -> [&'r [u8]; 5] {
    let [value, rationale, details, subjects, labels] = record.body().parts().map(str::as_bytes);
    let compressed = record.compressed_value.as_deref();
    out.extend_from_slice(&record.salt);
    out.push(if compressed.is_some() { LZ4 } else { PLAIN });
    [rationale, details, subjects, labels].iter().for_each(|text| put_varint(out, text.len()));
    if compressed.is_some() {
        put_varint(out, value.len());
    }
    [rationale, details, subjects, labels, compressed.unwrap_or(value)]
}

/// What an entry holds besides its sealed record.
pub(crate) struct Placement<'a> {
    pub seq: Seq,
    pub hash: Hash,
    pub recorded_at: Micros,
    pub parents: &'a [crate::Parent],
    pub supersedes: Option<Seq>,
    pub control: &'a str,
    pub private: &'a [u8],
}

/// Appends one entry.
pub(crate) fn encode(
    out: &mut Vec<u8>,
    scratch: &mut Vec<u8>,
    record: &Sealed,
    placement: &Placement<'_>,
) {
    let (start, seq) = (out.len(), placement.seq);
    placement.parents.iter().for_each(|parent| put_varint(out, (seq - parent.seq) as usize));
    scratch.clear();
    put_field(scratch, &out[start..]);
    out.truncate(start);
    put_varint(scratch, placement.supersedes.map_or(0, |superseded| (seq - superseded) as usize));
    put_field(scratch, placement.control.as_bytes());
    put_field(scratch, &[]);
    scratch.extend_from_slice(placement.private);
    let links_bytes = scratch.len();
    scratch.extend_from_slice(&[0; CHECK_BYTES]);
    let pieces = start_body(scratch, record);
    let (links, body_start) = scratch.split_at(links_bytes);
    let body_bytes = body_start.len() + pieces.iter().map(|piece| piece.len()).sum::<usize>();

    let header = record.header();
    out.extend_from_slice(&[0; PREFIX_BYTES]);
    out.extend_from_slice(&placement.hash.0);
    out.extend_from_slice(&record.body_digest.0);
    out.extend_from_slice(&placement.recorded_at.to_le_bytes());
    out.extend_from_slice(&(checksum(seq, links) as u32).to_le_bytes());
    out.push(header.visibility as u8 | header.confidence.map_or(0, |_| HAS_CONFIDENCE));
    out.extend(header.confidence.into_iter().flat_map(f64::to_le_bytes));
    let texts = [header.id, header.kind, header.producer, header.produced_at.unwrap_or_default()];
    for length in [links.len(), body_bytes, texts[0].len(), texts[1].len(), texts[2].len()] {
        put_varint(out, length);
    }
    texts.iter().for_each(|text| out.extend_from_slice(text.as_bytes()));
    let (prefix, head) = out[start..].split_at_mut(PREFIX_BYTES);
    prefix[..4].copy_from_slice(&(checksum(seq, head) as u32).to_le_bytes());
    prefix[4..].copy_from_slice(&(head.len() as u16).to_le_bytes());
    out.extend_from_slice(scratch);
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
    let body_at = out.len() - body_bytes;
    let (check, body) = out[body_at..].split_at_mut(CHECK_BYTES);
    check.copy_from_slice(&(checksum(body_seed(&record.body_digest), body) as u32).to_le_bytes());
}

/// Entries by position, whether committed or only staged.
pub trait Entries {
    /// The entry of `seq`, which must exist.
    fn entry(&self, seq: Seq) -> Result<Entry<'_>>;

    /// The id of `seq`, which must exist.
    #[inline]
    fn id(&self, seq: Seq) -> Result<&str> {
        Ok(self.entry(seq)?.header.id)
    }

    /// Works out an entry's leaf again from what is stored. The body enters by its stored digest.
    fn leaf_of<'e>(&self, entry: &Entry<'e>, hasher: &mut Hasher) -> Result<Leaf<'e>> {
        let links = entry.links()?;
        let mut parents = SmallVec::<_, 8>::new();
        for seq in links.parents() {
            parents.push(self.entry(seq).map(|parent| (parent.header.id, parent.hash))?);
        }
        let supersedes = links.supersedes.map(|seq| self.id(seq)).transpose()?;
        let ids = parents.iter().map(|(id, _)| *id);
        Ok(Leaf {
            seq: entry.seq,
            recorded_at: entry.recorded_at,
            statement: hasher.statement(&entry.header, supersedes, ids, &Hash(*entry.body_digest)),
            ancestry: hasher.ancestry(parents.iter().map(|(_, hash)| *hash)),
            control: links.control,
            extensions: links.extensions,
        })
    }
}
