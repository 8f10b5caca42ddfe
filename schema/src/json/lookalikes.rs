//! Names what people send in place of JSON.

const NOT_A_NUMBER: &str = "JSON has no NaN or Infinity";
const UTF_16: &str = "this looks like UTF-16, which needs a byte-order mark";
const COMMENT: &str = "JSON has no comments";

/// The byte after gzip's first is not UTF-8, so a reader of text never sees it.
const STARTS: [(&[u8], &str); 12] = [
    (b"\x1f", "this looks like gzip; unpack it first, as `gunzip -c FILE` does"),
    (b"\0", UTF_16),
    (b"{\0", UTF_16),
    (b"NaN", NOT_A_NUMBER),
    (b"Infinity", NOT_A_NUMBER),
    (b"-Infinity", NOT_A_NUMBER),
    (b"//", COMMENT),
    (b"/*", COMMENT),
    (b"#", COMMENT),
    (b"```", "this is a Markdown fence"),
    (b"'", "JSON's strings are in double quotes"),
    (b"PK\x03\x04", "this looks like a zip archive; unpack it first"),
];

/// What `bytes` start with, if that is something often mistaken for JSON.
pub fn lookalike(bytes: &[u8]) -> Option<&'static str> {
    STARTS.iter().find(|(start, _)| bytes.starts_with(start)).map(|(_, name)| *name)
}
