//! Finds every record that damaged segments still hold. It needs no head, index or commit header,
//! and writes nothing.

use std::{fs, path::Path};

use whyledger_schema::{Code, Fault, Seq};

use super::{read_note, segments::Segments};
use crate::{
    Checkpoint, Entry, Error, Note, Position, Result,
    commit::{CommitHeader, HEADER_BYTES},
    entry::SMALLEST_BYTES,
    error::AtPath,
};

/// The records of a log whose heads pass their checksums. It takes 16 bytes of memory for each.
pub struct Salvage {
    segments: Segments,
    /// In order.
    found: Vec<(Seq, Position)>,
    /// The record after the last that is found or lost.
    next: Seq,
    /// Each stretch of records that is lost.
    pub faults: Vec<Fault>,
    /// The log's checkpoint, unchecked.
    pub checkpoint: Option<String>,
}

impl Salvage {
    /// Reads the log in `folder`.
    pub fn scan(folder: &Path) -> Result<Self> {
        crate::check_format(&read_note(folder, Note::Format)?.unwrap_or_default())?;
        let number = |file: fs::DirEntry| {
            file.file_name().to_str()?.strip_suffix(".log")?.parse::<u16>().ok()
        };
        let mut numbers: Vec<_> =
            fs::read_dir(folder).at(folder)?.flatten().filter_map(number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let checkpoint = read_note(folder, Note::Checkpoint)?;
        let mut salvage = Self {
            segments: Segments::new(folder),
            found: Vec::new(),
            next: 0,
            faults: Vec::new(),
            checkpoint,
        };
        let (segments, mut end) = (Segments::new(folder), Position::default());
        for start in numbers.into_iter().map(|number| Position::start_of(number.into())) {
            salvage.scan_segment(segments.read_to_end(start)?, start, &mut end)?;
        }
        let signed =
            salvage.checkpoint.as_deref().and_then(|note| Checkpoint::parse_unverified(note).ok());
        salvage.skip_to(signed.map_or(0, |checkpoint| checkpoint.size), end);
        Ok(Self { segments, ..salvage })
    }

    /// `end` is where the last record that was found ends.
    fn scan_segment(&mut self, bytes: &[u8], start: Position, end: &mut Position) -> Result<()> {
        let (mut offset, mut last_start) = (0, 0);
        // The last record may have lost bytes, so the search goes on from just after its start.
        let mut is_searching = false;
        while offset < bytes.len() {
            let (rest, at) = (&bytes[offset..], start.plus(offset));
            if let Some(header) =
                CommitHeader::decode(rest)?.filter(|header| header.first_seq >= self.next)
            {
                self.skip_to(header.first_seq, *end);
                (last_start, offset, is_searching) = (offset, offset + HEADER_BYTES, false);
                continue;
            }
            let entry = match is_searching {
                false => Entry::decode(rest, self.next, at).ok(),
                true => {
                    let most_lost = (offset - last_start) / SMALLEST_BYTES + 2;
                    Entry::recognise(rest, self.next..=self.next + most_lost as Seq, at)
                }
            };
            if let Some(entry) = entry {
                self.skip_to(entry.seq, *end);
                self.found.push((entry.seq, at));
                (self.next, *end) = (entry.seq + 1, at.plus(entry.size_bytes()));
                (last_start, offset, is_searching) = (offset, offset + entry.size_bytes(), false);
            } else {
                (offset, is_searching) = (if is_searching { offset } else { last_start } + 1, true);
            }
        }
        Ok(())
    }

    fn skip_to(&mut self, seq: Seq, at: Position) {
        let cause = match seq.saturating_sub(self.next) {
            0 => return,
            1 => "it is lost".into(),
            _ => format!("it is lost, and so are all up to record {}", seq - 1),
        };
        self.note(&Error::damage(Code::Incomplete, self.next, at, cause));
        self.next = seq;
    }

    fn note(&mut self, error: &Error) {
        self.faults.extend(error.to_fault());
    }

    /// The record `seq`, unless it is lost.
    pub fn entry(&self, seq: Seq) -> Option<Entry<'_>> {
        let (_, at) = self.found[self.found.binary_search_by_key(&seq, |found| found.0).ok()?];
        Entry::decode(self.segments.read(at, 0).ok()?, seq, at).ok()
    }

    /// All that were found, in order.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.found.iter().filter_map(|(seq, _)| self.entry(*seq))
    }
}
