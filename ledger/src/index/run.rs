//! One immutable run of the index, and its file format.

use std::{
    fs::File,
    io,
    ops::{Range, RangeInclusive},
    sync::OnceLock,
};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use whyledger_schema::Seq;

use super::{
    COLUMNS, Column, Postings, TABLES, Table,
    pages::{self, Mapped, PageWriter, Sink, Words},
    table::{Scratch, TableShape},
};
use crate::{Position, checksum};

/// Words are in the machine's byte order, so a file from the other order fails here and is rebuilt.
const MAGIC: u64 = u64::from_be_bytes(*b"whyrun01");

/// The stretch of the log that a run reflects.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub start: Seq,
    pub end: Seq,
    pub first_commit: u64,
    pub last_commit: u64,
    pub next_commit: u64,
    pub log_bytes: u64,
    /// The tree's root after the last commit.
    pub root: [u8; 32],
}

impl Span {
    pub fn len(&self) -> u64 {
        self.end - self.start
    }

    pub fn next_position(&self) -> Position {
        Position(self.next_commit)
    }

    fn seed(&self) -> u64 {
        checksum(0, bytemuck::bytes_of(self))
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Shape {
    /// The first word of each column, and the one after its last.
    columns: [[u64; 2]; COLUMNS],
    tables: [TableShape; TABLES],
    data_words: u64,
}

/// The end of a run's file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    span: Span,
    shape: Shape,
    layout_version: u64,
    magic: u64,
    check: u64,
}

impl Trailer {
    fn checksum(&self) -> u64 {
        checksum(0, bytemuck::bytes_of(&Self { check: 0, ..*self }))
    }
}

/// The sections of a stretch of the log, with each table sorted.
pub(super) struct Sections<'a> {
    pub span: Span,
    pub columns: [&'a [u64]; COLUMNS],
    pub tables: [&'a [u64]; TABLES],
    /// At most how many different keys each table has.
    pub keys: [usize; TABLES],
}

/// Accessors return `None` where the run is damaged.
pub(crate) struct Run {
    pub span: Span,
    shape: Shape,
    words: Words,
    /// The inode of its file, if it has one.
    pub inode: Option<u64>,
    /// The same run made anew from the log, once this one has proved damaged.
    pub replacement: OnceLock<Box<Run>>,
}

impl Run {
    /// Joins adjacent stretches into one run in memory.
    pub(super) fn in_memory(parts: &[Sections<'_>]) -> io::Result<Self> {
        let word_count = |part: &Sections<'_>| {
            part.columns.iter().chain(&part.tables).map(|s| s.len() * 4 / 3 + 3).sum::<usize>()
        };
        let mut words = Vec::with_capacity(parts.iter().map(word_count).sum());
        let shape = write_sections(&mut words, parts)?;
        Ok(Self {
            span: joined_span(parts),
            shape,
            words: Words::Memory(words),
            inode: None,
            replacement: OnceLock::new(),
        })
    }

    /// Joins adjacent stretches into one run in `file`.
    pub(super) fn write(
        file: &File,
        parts: &[Sections<'_>],
        layout_version: u64,
    ) -> io::Result<()> {
        let span = joined_span(parts);
        let mut pages = PageWriter::new(file, span.seed());
        let shape = write_sections(&mut pages, parts)?;
        let mut trailer = Trailer { span, shape, layout_version, magic: MAGIC, check: 0 };
        trailer.check = trailer.checksum();
        pages.finish(bytemuck::cast_slice(&[trailer]))
    }

    /// Maps a run's file; `None` if it is not an intact run of this layout.
    #[expect(unsafe_code)]
    pub(super) fn map(file: &File, inode: u64, layout_version: u64) -> io::Result<Option<Self>> {
        // SAFETY: a run's file is never changed once it has its name, only unlinked.
        let map = unsafe { Mmap::map(file) }?;
        let Some(body_bytes) = map.len().checked_sub(size_of::<Trailer>()) else { return Ok(None) };
        let trailer: Trailer = bytemuck::pod_read_unaligned(&map[body_bytes..]);
        let Trailer { span, shape, .. } = trailer;
        let expected_bytes =
            pages::with_checksums(shape.data_words as usize).and_then(|words| words.checked_mul(8));
        let is_intact = (trailer.magic, trailer.layout_version, trailer.check)
            == (MAGIC, layout_version, trailer.checksum());
        Ok((is_intact && expected_bytes == Some(body_bytes)).then(|| {
            let words = Words::Mapped(Mapped::new(map, shape.data_words as usize, span.seed()));
            Self { span, shape, words, inode: Some(inode), replacement: OnceLock::new() }
        }))
    }

    pub(super) fn sections(&self) -> Option<Sections<'_>> {
        let mut sections = Sections {
            span: self.span,
            columns: [&[]; COLUMNS],
            tables: [&[]; TABLES],
            keys: self.shape.tables.map(|table| table.keys as usize),
        };
        for (words, [start, end]) in sections.columns.iter_mut().zip(self.shape.columns) {
            *words = self.words.get(start as usize..end as usize)?;
        }
        for (words, table) in sections.tables.iter_mut().zip(&self.shape.tables) {
            *words = table.all(&self.words)?;
        }
        Some(sections)
    }

    #[inline]
    pub fn column(&self, column: Column, words: Range<usize>) -> Option<&[u64]> {
        let start = self.shape.columns[column.0][0] as usize;
        self.words.get(start.wrapping_add(words.start)..start.wrapping_add(words.end))
    }

    #[inline(always)]
    pub fn word(&self, column: Column, row: usize) -> Option<u64> {
        self.words.word((self.shape.columns[column.0][0] as usize).wrapping_add(row))
    }

    /// Asks memory for the first word that a look-up of `key` reads.
    #[inline]
    pub fn warm_key(&self, table: Table, key: u32) {
        self.shape.tables[table.0].warm(&self.words, key);
    }

    /// Asks memory for a record's word in a column, and for those of the records just before.
    #[inline]
    pub fn warm_row(&self, column: Column, seq: Seq) {
        let word = self.shape.columns[column.0][0].wrapping_add(seq - self.span.start) as usize;
        [0, 8, 16].into_iter().for_each(|back| self.words.prefetch(word.wrapping_sub(back)));
    }

    #[inline]
    pub fn has_postings(&self, table: Table) -> bool {
        !self.shape.tables[table.0].is_empty()
    }

    #[inline(always)]
    pub fn find(&self, table: Table, key: u32) -> Option<Postings<'_>> {
        self.shape.tables[table.0].find(&self.words, key).map(Postings)
    }

    #[inline]
    pub fn find_each<'a>(
        &'a self,
        table: Table,
        keys: &[u32],
        visit: impl FnMut(usize, &'a [u64]),
    ) -> Option<()> {
        self.shape.tables[table.0].find_each(&self.words, keys, visit)
    }

    pub fn find_range(&self, table: Table, keys: RangeInclusive<u32>) -> Option<Postings<'_>> {
        self.shape.tables[table.0].find_range(&self.words, keys).map(Postings)
    }
}

pub(super) fn joined_span(parts: &[Sections<'_>]) -> Span {
    let (first, last) = (parts[0].span, parts[parts.len() - 1].span);
    let log_bytes = parts.iter().map(|part| part.span.log_bytes).sum();
    Span { start: first.start, first_commit: first.first_commit, log_bytes, ..last }
}

fn write_sections(sink: &mut impl Sink, parts: &[Sections<'_>]) -> io::Result<Shape> {
    let mut shape = Shape::zeroed();
    for (number, column) in shape.columns.iter_mut().enumerate() {
        let start = sink.word_count();
        parts.iter().try_for_each(|part| sink.put(part.columns[number]))?;
        *column = [start as u64, sink.word_count() as u64];
    }
    let (mut scratch, mut inputs) = (Scratch::default(), Vec::new());
    for (number, table) in shape.tables.iter_mut().enumerate() {
        inputs.clear();
        inputs.extend(parts.iter().map(|part| part.tables[number]));
        *table = TableShape::write(
            sink,
            &mut inputs,
            parts[0].span.start as u32,
            parts.iter().map(|part| part.keys[number]).sum(),
            &mut scratch,
        )?;
    }
    shape.data_words = sink.word_count() as u64;
    Ok(shape)
}
