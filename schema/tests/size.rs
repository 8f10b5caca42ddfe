//! The largest record. It has a program of its own, because it takes far more memory than the rest.

use whyledger_schema::{Code, Piece, Splitter, limits};

#[test]
fn a_record_may_be_as_large_as_the_limit_and_no_larger() {
    let start = r#"{"confidence":1,"provenance":{"producedBy":"user:u","producedAt":"2026-03-01T12:00Z","rationale":"r"},"value":""#;
    let refusals = |bytes: usize| {
        let record = [start, &"x".repeat(bytes - start.len() - 2), "\"}"].concat();
        let mut refusals = Vec::new();
        Splitter::default().split(record.as_bytes(), true, |piece| {
            if let Piece::Record(entry) = piece {
                refusals.push(entry.draft.err().map(|faults| faults[0].code));
            }
        });
        refusals
    };
    assert_eq!(refusals(limits::RECORD_BYTES), [None]);
    assert_eq!(refusals(limits::RECORD_BYTES + 1), [Some(Code::TooLarge)]);
}
