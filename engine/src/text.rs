//! Bytes into text.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

const SMALL_BYTES: usize = 1 << 20;

/// `input` as UTF-8: a byte-order mark is dropped, and UTF-16 that has one is converted.
pub(crate) fn utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Reads a small text, such as a checkpoint, as any editor or shell may have saved it.
pub fn read_text(input: impl Read) -> io::Result<String> {
    let text = io::read_to_string(utf8(input).take(SMALL_BYTES as u64 + 1))?;
    if text.len() > SMALL_BYTES {
        let why = format!("a checkpoint or a key has at most {} MiB", SMALL_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(text.trim().lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
}

/// As [`utf8`], for input that is already in memory and is seldom anything but UTF-8.
pub(crate) fn utf8_bytes(input: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(input) {
        Some((encoding, _)) if encoding != UTF_8 => {
            encoding.decode(input).0.into_owned().into_bytes().into()
        }
        _ => input.into(),
    }
}
