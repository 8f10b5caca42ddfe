//! A run's words: in memory, or in a mapped file whose pages are checked when first touched.

use std::{
    io::{self, Write},
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use memmap2::Mmap;

use crate::checksum;

const PAGE_WORDS: usize = 512;
/// Writes of 2 MiB let the kernel cache and map a file in huge pages, which speeds up every look-up.
const WRITE_WORDS: usize = 512 * PAGE_WORDS;

pub(super) enum Words {
    Memory(Vec<u64>),
    Mapped(Mapped),
}

/// A file of data words, then one checksum per page of them.
pub(super) struct Mapped {
    map: Mmap,
    data_words: usize,
    seed: u64,
    /// A bit for each page that this process has checked.
    checked: Box<[AtomicU64]>,
}

impl Words {
    /// `None` if the word is damaged.
    #[inline(always)]
    pub fn word(&self, index: usize) -> Option<u64> {
        match self {
            Self::Memory(all) => all.get(index).copied(),
            Self::Mapped(mapped) => {
                let word =
                    *mapped.map.as_chunks().0.get(index).filter(|_| index < mapped.data_words)?;
                mapped.check(index / PAGE_WORDS).map(|()| u64::from_ne_bytes(word))
            }
        }
    }

    /// Asks for a word ahead of its use.
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        let bytes = match self {
            Self::Memory(all) => bytemuck::cast_slice(all),
            Self::Mapped(mapped) => &mapped.map[..],
        };
        bytes.get(index.wrapping_mul(8)).into_iter().for_each(crate::prefetch);
    }

    /// `None` if the words are damaged.
    #[inline]
    pub fn get(&self, words: Range<usize>) -> Option<&[u64]> {
        match self {
            Self::Memory(all) => all.get(words),
            Self::Mapped(mapped) => mapped.get(words),
        }
    }
}

/// The words that `data_words` take in a file, with their checksums.
pub(super) fn with_checksums(data_words: usize) -> Option<usize> {
    data_words.checked_add(data_words.div_ceil(PAGE_WORDS))
}

fn page_checksum(seed: u64, page: usize, words: &[u64]) -> u64 {
    checksum(seed ^ page as u64, bytemuck::cast_slice(words))
}

impl Mapped {
    /// `map` must be a whole number of words, and at least [`with_checksums`] of them.
    pub fn new(map: Mmap, data_words: usize, seed: u64) -> Self {
        let checked =
            (0..data_words.div_ceil(64 * PAGE_WORDS)).map(|_| AtomicU64::new(0)).collect();
        Self { map, data_words, seed, checked }
    }

    #[inline]
    fn get(&self, words: Range<usize>) -> Option<&[u64]> {
        let all: &[u64] = bytemuck::cast_slice(&self.map);
        let wanted = all[..self.data_words].get(words.clone())?;
        (words.start / PAGE_WORDS..words.end.div_ceil(PAGE_WORDS))
            .try_for_each(|page| self.check(page))?;
        Some(wanted)
    }

    #[inline(always)]
    fn check(&self, page: usize) -> Option<()> {
        if self.checked[page / 64].load(Relaxed) >> (page % 64) & 1 == 1 {
            Some(())
        } else {
            self.first_check(page)
        }
    }

    #[cold]
    fn first_check(&self, page: usize) -> Option<()> {
        let all: &[u64] = bytemuck::cast_slice(&self.map);
        let words = &all[page * PAGE_WORDS..self.data_words.min((page + 1) * PAGE_WORDS)];
        (page_checksum(self.seed, page, words) == all[self.data_words + page]).then(|| {
            self.checked[page / 64].fetch_or(1 << (page % 64), Relaxed);
        })
    }
}

/// Where a run's words go as it is written.
pub(super) trait Sink {
    fn put(&mut self, words: &[u64]) -> io::Result<()>;

    fn word_count(&self) -> usize;
}

impl Sink for Vec<u64> {
    fn put(&mut self, words: &[u64]) -> io::Result<()> {
        self.extend_from_slice(words);
        Ok(())
    }

    fn word_count(&self) -> usize {
        self.len()
    }
}

/// Writes what [`Mapped`] reads.
pub(super) struct PageWriter<W> {
    out: W,
    seed: u64,
    pending: Vec<u64>,
    checksums: Vec<u64>,
}

impl<W: Write> PageWriter<W> {
    pub fn new(out: W, seed: u64) -> Self {
        Self { out, seed, pending: Vec::with_capacity(WRITE_WORDS), checksums: Vec::new() }
    }

    fn checksum_pending(&mut self) {
        for page in self.pending.chunks(PAGE_WORDS) {
            self.checksums.push(page_checksum(self.seed, self.checksums.len(), page));
        }
    }

    /// Writes the rest of the data, the checksums, and then `trailer`.
    pub fn finish(mut self, trailer: &[u64]) -> io::Result<()> {
        self.checksum_pending();
        self.pending.extend(self.checksums.iter().chain(trailer));
        self.out.write_all(bytemuck::cast_slice(&self.pending))
    }
}

impl<W: Write> Sink for PageWriter<W> {
    fn put(&mut self, mut words: &[u64]) -> io::Result<()> {
        while let Some(filling) = words.split_off(..WRITE_WORDS - self.pending.len()) {
            self.pending.extend_from_slice(filling);
            self.checksum_pending();
            self.out.write_all(bytemuck::cast_slice(&self.pending))?;
            self.pending.clear();
        }
        self.pending.extend_from_slice(words);
        Ok(())
    }

    fn word_count(&self) -> usize {
        self.checksums.len() * PAGE_WORDS + self.pending.len()
    }
}
