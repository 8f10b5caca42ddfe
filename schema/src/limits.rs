//! The ceilings on a record and an input. Input beyond them is refused by name.

/// Bytes in an id, a producer, a subject, or a label's key or value.
pub const NAME_BYTES: usize = 1024;
/// Bytes in a kind.
pub const KIND_BYTES: usize = 128;
/// Bytes of JSON in one record.
pub const RECORD_BYTES: usize = 128 << 20;
/// Levels of arrays and objects in `value` or `details`. JSON parsers commonly stop at 128, and a
/// reply wraps a value in a few levels of its own.
pub const NESTING: usize = 100;
/// Subjects on one record; labels on one record.
pub const TAGS: usize = 10_000;
/// Documents in one input. Each takes memory before it is read, however short it is.
pub const DOCUMENTS: usize = 5_000_000;
/// Faults reported for one batch.
pub const FAULTS: usize = 100;
/// A subject of at least this many characters may not appear in its record's id.
pub const SUBJECT_IN_ID_CHARS: usize = 6;
