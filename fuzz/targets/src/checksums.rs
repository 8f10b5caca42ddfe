//! Mends the checksums of mutated files, which would otherwise keep a mutation from the code behind them.

use std::ops::Range;

use twox_hash::XxHash3_64;

const COMMIT_HEADER_BYTES: usize = 64;
const PAGE_BYTES: usize = 4096;
const SPAN_BYTES: usize = 80;

/// Where a record lies in a segment.
pub struct Placed {
    pub seq: u64,
    pub commit_start: usize,
    pub bytes: Range<usize>,
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    let digits = bytes.get(at..at + width)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 8 | u64::from(*byte)))
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let length = bytes.get(*at..)?.iter().take(5).position(|byte| *byte < 0x80)? + 1;
    let digits = bytes[*at..][..length].iter().rev();
    *at += length;
    Some(digits.fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
}

/// Writes the check of `covered` into `field`.
fn put(bytes: &mut [u8], field: Range<usize>, seed: u64, covered: Range<usize>) -> Option<()> {
    let check = XxHash3_64::oneshot_with_seed(seed, bytes.get(covered)?).to_le_bytes();
    bytes.get_mut(field.clone()).map(|to| to.copy_from_slice(&check[..field.len()]))
}

/// Mends a segment as far as its lengths can be followed, and gives the records that it passed.
pub fn mend_segment(log: &mut [u8]) -> Vec<Placed> {
    let (mut placed, mut start) = (Vec::new(), 0);
    while let Some(next) = mend_commit(log, start, &mut placed) {
        start = next;
    }
    placed
}

fn mend_commit(log: &mut [u8], commit_start: usize, placed: &mut Vec<Placed>) -> Option<usize> {
    log.get(commit_start).filter(|byte| **byte != 0)?;
    let entries = commit_start + COMMIT_HEADER_BYTES;
    put(log, entries - 8..entries, 0, commit_start..entries - 8)?;
    let field = |at, width| number(log, commit_start + at, width);
    let (length, count, first, mut at) = (field(8, 4)?, field(12, 4)?, field(16, 8)?, entries);
    for seq in first..first.saturating_add(count) {
        let start = at;
        at = mend_entry(log, start, seq)?;
        placed.push(Placed { seq, commit_start, bytes: start..at });
    }
    Some(entries + length as usize)
}

fn mend_entry(log: &mut [u8], start: usize, seq: u64) -> Option<usize> {
    let head = start + 6..start + 6 + number(log, start + 4, 2)? as usize;
    let (digest, links_check, flags) = (head.start + 32, head.start + 72, head.start + 76);
    let mut lengths = flags + 1 + if log.get(flags)? & 4 == 0 { 0 } else { 8 };
    let body = head.end + varint(log, &mut lengths)?;
    let end = body + varint(log, &mut lengths)?;
    put(log, links_check..flags, seq, head.end..body)?;
    put(log, start..start + 4, seq, head)?;
    if log.get(body..end)?.iter().any(|byte| *byte != 0) {
        put(log, body..body + 4, number(log, digest, 8)?, body + 4..end)?;
    }
    Some(end)
}

/// Mends a run that has the length of the sound run `original`.
pub fn mend_run(run: &mut [u8], original: &[u8]) {
    // A run is its data, a check for each page of that, and a trailer that ends in its own check.
    let end = original.len();
    let data_bytes = 8 * number(original, end - 32, 8).unwrap() as usize;
    let trailer = data_bytes + 8 * data_bytes.div_ceil(PAGE_BYTES);
    let seed = XxHash3_64::oneshot(&run[trailer..][..SPAN_BYTES]);
    for (page, start) in (0..data_bytes).step_by(PAGE_BYTES).enumerate() {
        let (check, words) = (data_bytes + 8 * page, start..data_bytes.min(start + PAGE_BYTES));
        put(run, check..check + 8, seed ^ page as u64, words).unwrap();
    }
    run[end - 8..].fill(0);
    put(run, end - 8..end, 0, trailer..end).unwrap();
}
