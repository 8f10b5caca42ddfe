//! A table in a run: sorted postings, each a key above a record, then a directory of buckets.
//!
//! A directory word holds where its bucket starts and a small Bloom filter of the keys in it, so
//! an absent key costs one memory access. Keys that are records fall in two zones of very different
//! density, those before the run and those within it, and each zone sizes its buckets for itself.

use std::{io, ops::RangeInclusive};

use bytemuck::{Pod, Zeroable};

use super::pages::{Sink, Words};

const POSTINGS_PER_BUCKET: usize = 3;
/// The most keys that [`TableShape::find_each`] takes.
pub(crate) const LOOK_UPS: usize = 64;
/// How many postings of each input are merged at a time, so that the work stays in cache.
const MERGE_STEP: usize = 4096;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Zone {
    first_key: u32,
    last_key: u32,
    shift: u32,
    first_bucket: u32,
}

/// Where a table lies in its run's words.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TableShape {
    offset: u64,
    postings: u64,
    /// How many different keys it has.
    pub keys: u64,
    zones: [Zone; 2],
}

#[inline]
pub(super) fn posting(key: u32, seq: u32) -> u64 {
    u64::from(key) << 32 | u64::from(seq)
}

#[inline]
fn key_of(posting: u64) -> u32 {
    (posting >> 32) as u32
}

/// Two bits in the upper half of a directory word.
#[inline]
fn filter_bits(key: u32) -> u64 {
    let mixed = key.wrapping_mul(0x9e37_79b1);
    1 << (32 + (mixed >> 27)) | 1 << (32 + (mixed >> 22 & 31))
}

impl Zone {
    const EMPTY: Self = Self { first_key: u32::MAX, last_key: 0, shift: 0, first_bucket: 0 };

    /// The zone of these sorted postings, and how many buckets it has.
    fn of<'a>(
        inputs: impl Iterator<Item = &'a [u64]>,
        first_bucket: usize,
        most_keys: usize,
    ) -> (Self, usize) {
        let (mut zone, mut count) = (Self { first_bucket: first_bucket as u32, ..Self::EMPTY }, 0);
        for input in inputs.filter(|input| !input.is_empty()) {
            zone.first_key = zone.first_key.min(key_of(input[0]));
            zone.last_key = zone.last_key.max(key_of(input[input.len() - 1]));
            count += input.len();
        }
        let Some(span) = zone.last_key.checked_sub(zone.first_key) else { return (zone, 0) };
        let most_buckets = (count / POSTINGS_PER_BUCKET).min(most_keys).max(2);
        zone.shift = (0..32).find(|shift| ((span >> shift) as usize) < most_buckets).unwrap_or(31);
        (zone, (span >> zone.shift) as usize + 1)
    }

    #[inline]
    fn bucket(&self, key: u32) -> Option<usize> {
        let is_inside = self.first_key <= key && key <= self.last_key;
        is_inside.then(|| {
            self.first_bucket as usize + (key - self.first_key).wrapping_shr(self.shift) as usize
        })
    }
}

/// Each method returns `None` where the words are damaged.
impl TableShape {
    pub fn is_empty(&self) -> bool {
        self.postings == 0
    }

    #[inline]
    fn bucket(&self, key: u32) -> Option<usize> {
        self.zones[1].bucket(key).or_else(|| self.zones[0].bucket(key))
    }

    #[inline]
    fn slice<'a>(&self, words: &'a Words, start: usize, end: usize) -> Option<&'a [u64]> {
        words.get(
            (self.offset as usize).wrapping_add(start)..(self.offset as usize).wrapping_add(end),
        )
    }

    /// The directory's word for a bucket.
    #[inline(always)]
    fn directory(&self, words: &Words, bucket: usize) -> Option<u64> {
        words.word(self.directory_word(bucket))
    }

    #[inline(always)]
    fn directory_word(&self, bucket: usize) -> usize {
        (self.offset.wrapping_add(self.postings) as usize).wrapping_add(bucket)
    }

    #[inline]
    pub fn warm(&self, words: &Words, key: u32) {
        self.bucket(key).inspect(|bucket| words.prefetch(self.directory_word(*bucket)));
    }

    /// Where a bucket starts, and its postings.
    #[inline]
    fn postings_of<'a>(&self, words: &'a Words, bucket: usize) -> Option<(usize, &'a [u64])> {
        let (start, end) = (
            self.directory(words, bucket)? as u32 as usize,
            self.directory(words, bucket + 1)? as u32 as usize,
        );
        Some((start, self.slice(words, start, end)?))
    }

    pub fn all<'a>(&self, words: &'a Words) -> Option<&'a [u64]> {
        self.slice(words, 0, self.postings as usize)
    }

    /// Most look-ups end at the zones or the filter, so only that much is inlined.
    #[inline(always)]
    pub fn find<'a>(&self, words: &'a Words, key: u32) -> Option<&'a [u64]> {
        match self.bucket(key) {
            Some(bucket) if !self.directory(words, bucket)? & filter_bits(key) == 0 => {
                self.find_in(words, bucket, key)
            }
            _ => Some(&[]),
        }
    }

    /// Shows `visit` the index and postings of each of `keys` that has any. The look-ups go in passes
    /// with no branch on what memory holds, so that many wait for it at once.
    #[inline]
    pub fn find_each<'a>(
        &self,
        words: &'a Words,
        keys: &[u32],
        mut visit: impl FnMut(usize, &'a [u64]),
    ) -> Option<()> {
        let (mut passed, mut count) = ([(0, 0, 0); LOOK_UPS], 0);
        for (index, key) in keys.iter().enumerate() {
            let Some(bucket) = self.bucket(*key) else { continue };
            let word = self.directory(words, bucket)?;
            passed[count] = (index, bucket, word as u32);
            count += usize::from(!word & filter_bits(*key) == 0);
        }
        passed[..count].iter().for_each(|(.., start)| {
            words.prefetch((self.offset as usize).wrapping_add(*start as usize))
        });
        for (index, bucket, _) in &passed[..count] {
            Some(self.find_in(words, *bucket, keys[*index])?)
                .filter(|found| !found.is_empty())
                .inspect(|found| visit(*index, found));
        }
        Some(())
    }

    #[inline]
    fn find_in<'a>(&self, words: &'a Words, bucket: usize, key: u32) -> Option<&'a [u64]> {
        let (_, postings) = self.postings_of(words, bucket)?;
        let from = &postings[postings.partition_point(|posting| key_of(*posting) < key)..];
        Some(&from[..from.partition_point(|posting| key_of(*posting) == key)])
    }

    pub fn find_range<'a>(&self, words: &'a Words, keys: RangeInclusive<u32>) -> Option<&'a [u64]> {
        let start = self.count_below(words, *keys.start())?;
        let end = keys
            .end()
            .checked_add(1)
            .map_or(Some(self.postings as usize), |key| self.count_below(words, key))?;
        self.slice(words, start, end.max(start))
    }

    fn count_below(&self, words: &Words, key: u32) -> Option<usize> {
        let zone =
            self.zones.iter().find(|zone| zone.first_key <= zone.last_key && key <= zone.last_key);
        let Some(zone) = zone else { return Some(self.postings as usize) };
        let (start, postings) = self.postings_of(words, zone.bucket(key.max(zone.first_key))?)?;
        Some(start + postings.partition_point(|posting| key_of(*posting) < key))
    }

    /// Merges sorted `inputs` into `sink`, for a run that starts at the record `pivot`. `most_keys`
    /// keeps the directory small where many postings share a key.
    pub fn write(
        sink: &mut impl Sink,
        inputs: &mut [&[u64]],
        pivot: u32,
        most_keys: usize,
        scratch: &mut Scratch,
    ) -> io::Result<Self> {
        let halves = || {
            inputs.iter().map(|input| input.split_at(input.partition_point(|p| key_of(*p) < pivot)))
        };
        let (before, buckets_before) = Zone::of(halves().map(|halves| halves.0), 0, most_keys);
        let (within, buckets_within) =
            Zone::of(halves().map(|halves| halves.1), buckets_before, most_keys);
        let postings = inputs.iter().map(|input| input.len() as u64).sum();
        if postings > u64::from(u32::MAX) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut shape =
            Self { offset: sink.word_count() as u64, postings, keys: 0, zones: [before, within] };
        if postings == 0 {
            return Ok(shape);
        }

        // First each word counts its bucket's postings; then the counts become starts.
        let Scratch { directory, merged } = scratch;
        directory.clear();
        directory.resize(buckets_before + buckets_within + 1, 0);
        let mut last_key = None;
        while let Some(step) = next_step(inputs, merged) {
            for key in step.iter().map(|posting| key_of(*posting)) {
                let word = &mut directory[shape.bucket(key).ok_or(io::ErrorKind::InvalidData)?];
                *word = (*word | filter_bits(key)) + 1;
                shape.keys += u64::from(last_key.replace(key) != Some(key));
            }
            sink.put(step)?;
        }
        let mut start = 0;
        for word in directory.iter_mut() {
            let count = u64::from(*word as u32);
            *word = *word - count + start;
            start += count;
        }
        sink.put(directory)?;
        Ok(shape)
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    directory: Vec<u64>,
    merged: Vec<u64>,
}

/// Takes the lowest postings off `inputs`, in order.
fn next_step<'a, 'b: 'a>(inputs: &mut [&'b [u64]], merged: &'a mut Vec<u64>) -> Option<&'a [u64]> {
    if let [only] = inputs {
        return Some(std::mem::take(only)).filter(|all| !all.is_empty());
    }
    let bound =
        inputs.iter().filter_map(|input| input.get(MERGE_STEP)).copied().min().unwrap_or(u64::MAX);
    merged.clear();
    for input in inputs {
        let taken;
        (taken, *input) = input.split_at(input.partition_point(|posting| *posting <= bound));
        merged.extend_from_slice(taken);
    }
    // The stable sort finds the sorted stretches and only merges them.
    #[allow(clippy::stable_sort_primitive)]
    merged.sort();
    Some(&merged[..]).filter(|merged| !merged.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_tables_answer_like_a_sorted_list() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let most_key = [3, 50, 5000, u32::MAX][seed as usize % 4];
            let most_postings = if seed % 25 == 0 { 3 * MERGE_STEP } else { 60 };
            let inputs: Vec<Vec<u64>> = (0..rng.usize(1..5))
                .map(|_| {
                    let mut input: Vec<_> = (0..rng.usize(..most_postings))
                        .map(|_| posting(rng.u32(..=most_key), rng.u32(..)))
                        .collect();
                    input.sort_unstable();
                    input
                })
                .collect();
            let mut all = inputs.concat();
            all.sort_unstable();
            let (mut words, mut slices) =
                (vec![7], inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
            let shape = TableShape::write(
                &mut words,
                &mut slices,
                rng.u32(..=most_key),
                rng.usize(..100),
                &mut Scratch::default(),
            )
            .unwrap();
            let words = Words::Memory(words);

            assert_eq!(shape.all(&words).unwrap(), all, "seed {seed}");
            let present = all.iter().take(50).map(|posting| key_of(*posting));
            for key in present.chain((0..50).map(|_| rng.u32(..=most_key))).chain([0, u32::MAX]) {
                let keys = key..=key.saturating_add(most_key / 7);
                let within = |keys: RangeInclusive<u32>| -> Vec<u64> {
                    all.iter().copied().filter(|posting| keys.contains(&key_of(*posting))).collect()
                };
                assert_eq!(shape.find(&words, key).unwrap(), within(key..=key), "seed {seed}");
                assert_eq!(
                    shape.find_range(&words, keys.clone()).unwrap(),
                    within(keys),
                    "seed {seed}"
                );
            }
        }
    }
}
