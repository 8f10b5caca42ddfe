//! Bytes into text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// `input` as UTF-8: a byte-order mark is dropped, and UTF-16 that has one is converted.
pub(crate) fn utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Reads a small text, such as a checkpoint, as any editor or shell may have saved it.
pub fn read_text(input: impl Read) -> io::Result<String> {
    let text = io::read_to_string(utf8(input.take(4 << 20)))?;
    Ok(text.replace("\r\n", "\n").trim().to_owned() + "\n")
}
