//! Reads a bundle on two threads: the caller's parses and hashes each block of lines, while another
//! fits the block before into the tree.

use std::{
    io::{BufRead, BufReader, Read},
    sync::mpsc::sync_channel,
    thread,
};

use whyledger_schema::{Code, Fault, json, limits};

use super::{
    check::Checker,
    line::{Line, LineReader},
};
use crate::{Error, Result, Verification, VerifyOptions, text};

/// Writing a body as a string at most doubles it.
const LINE_BYTES: u64 = 3 * limits::RECORD_BYTES as u64;
const BLOCK_BYTES: usize = 128 << 10;

/// Each line that is not blank, with its number.
type Lines<'a> = Vec<(u64, Result<Line<'a>, Fault>)>;

self_cell::self_cell!(
    struct Block {
        owner: Vec<u8>,
        #[covariant]
        dependent: Lines,
    }
);

pub(super) fn not_a_bundle(first_line: &[u8]) -> Fault {
    let form = r#"expected a whole JSON object on each line, and {"bundle":"whyledger/1",...} on the first"#;
    let why = format!("not a whyledger bundle: {}", json::lookalike(first_line).unwrap_or(form));
    Fault::new(Code::InvalidDocument, "", why)
}

/// Verifies a bundle against `options.keys`, which must name its ledger's key. What is wrong is
/// in the report, with its line; an error means that the input could not be read.
pub fn verify_bundle(bundle: impl Read, options: &VerifyOptions<'_>) -> Result<Verification> {
    if options.keys.is_empty() {
        let why = "a bundle is verified against its ledger's key, which must reach you by another way than the bundle";
        return Err(Error::Invalid(why.into()));
    }
    let (mut input, mut first, mut number) = (BufReader::new(text::utf8(bundle)), Vec::new(), 0);
    while first.trim_ascii().is_empty() && !input.fill_buf()?.is_empty() {
        first.clear();
        (&mut input).take(LINE_BYTES).read_until(b'\n', &mut first)?;
        number += 1;
    }
    let first = whole(&first).map_err(Error::from);
    let mut checker = match first.and_then(|line| Checker::start(line.trim_ascii(), options)) {
        Err(Error::Refused(faults)) => {
            let faults = faults.into_iter().map(|fault| fault.on_line(number.max(1))).collect();
            return Ok(Verification { faults, ..Verification::default() });
        }
        started => started?,
    };

    let mut reader = LineReader::new(checker.origin());
    let (blocks, to_check) = sync_channel::<Block>(2);
    let checked = thread::scope(|scope| {
        let checking = scope.spawn(|| {
            to_check.into_iter().try_for_each(|block| {
                block
                    .borrow_dependent()
                    .iter()
                    .try_for_each(|(number, line)| checker.line(line, *number))
            })
        });
        while let Some(bytes) = next_block(&mut input)? {
            let block = Block::new(bytes, |bytes| {
                let numbered = lines(bytes).zip(number + 1..).inspect(|(_, at)| number = *at);
                numbered
                    .filter(|(line, _)| !line.trim_ascii().is_empty())
                    .map(|(line, number)| (number, whole(line).and_then(|line| reader.read(line))))
                    .collect()
            });
            options.progress.inspect(|progress| progress(number));
            let is_faulty = block.borrow_dependent().iter().any(|(_, line)| line.is_err());
            if blocks.send(block).is_err() || is_faulty {
                break;
            }
        }
        drop(blocks);
        Ok::<_, Error>(checking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(checker.conclude(checked, number + 1))
}

/// `line`, unless reading stopped before its end.
fn whole(line: &[u8]) -> Result<&[u8], Fault> {
    if line.len() as u64 >= LINE_BYTES {
        let why = format!("a line of a bundle has less than {} MiB", LINE_BYTES >> 20);
        return Err(Fault::new(Code::TooLarge, "", why));
    }
    Ok(line)
}

/// The next whole lines, unless the input has ended.
fn next_block(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(BLOCK_BYTES + 4096);
    input.take(BLOCK_BYTES as u64).read_to_end(&mut bytes)?;
    input.take(LINE_BYTES).read_until(b'\n', &mut bytes)?;
    Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
}

fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
        bytes.split_off(..length).filter(|line| !line.is_empty())
    })
}
