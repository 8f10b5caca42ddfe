//! Records as JSON, appended whole and as a stream that arrives in pieces.

use std::io::Read;

use whyledger::{Error, Ledger, StreamOptions};

use crate::{questions, samples};

pub fn seeds() -> Vec<Vec<u8>> {
    let existing = samples::text("engine/tests/fixtures/existing.ndjson");
    let valid = samples::text("engine/tests/fixtures/valid.ndjson");
    let others = ["cli/src/commands/hiring.ndjson", "checks/vectors/honest/agent.signed"];
    let batches = valid.lines().map(|line| [&existing, line].concat().into_bytes());
    batches.chain(others.map(samples::bytes)).collect()
}

pub fn run(input: &[u8]) {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [whole, streamed] = folders.each_ref().map(|folder| Ledger::open(folder).unwrap());
    let count = match whole.append_json(input) {
        Ok(receipts) => Some(receipts.len()),
        Err(Error::Refused(_)) => None,
        Err(error) => panic!("neither stored nor refused: {error}"),
    };

    let ((start, rest), mut receipts) = (input.split_at(input.len() / 2), Vec::new());
    let inputs = [Ok((String::new(), start.chain(rest)))];
    let outcome =
        streamed.append_stream(inputs, StreamOptions::default(), |new| receipts.extend(new));
    assert_eq!(outcome.ok().map(|()| receipts.len()), count, "a stream is read differently");
    if count.is_some() {
        questions::assert_sound(&whole);
    }
}
