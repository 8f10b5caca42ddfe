//! Any change to a ledger or a bundle fails verification, with the position.

use std::fs;

use serde_json::{Value, json};
use twox_hash::XxHash3_64;
use whyledger::{Code, ExportOptions, Ledger, Scope, Selection, VerifyOptions, verify_bundle};

use crate::support::*;

/// ```text
/// a ── b ── d ── e (supersedes d)      x
///  └── c ──┘
/// ```
fn sample() -> Fixture {
    let ledger = Fixture::with([record("a", &[]), record("x", &[]), record("b", &["a"])]);
    let tagged =
        json!({"subjects": ["s"], "labels": {"k": "v"}, "details": {"n": 1.5}, "confidence": null});
    ledger.add([with(record("c", &["a"]), tagged), record("d", &["b", "c"])]);
    ledger.add([with(
        record("e", &["x"]),
        json!({"supersedes": "d", "producedAt": "2020-01-01T00:00:00Z"}),
    )]);
    ledger
}

#[test]
fn every_byte_of_the_log_is_checked() {
    let folder = sample().closed();
    let log = fs::read(segment(&folder)).unwrap();
    let records = stored_records(&log);
    assert_eq!((records.len(), records[7].commit.end), (8, log.len()));
    for at in 0..log.len() {
        let mut changed = log.clone();
        changed[at] ^= 0x04;
        fs::write(segment(&folder), changed).unwrap();
        let seq = records.iter().position(|record| at < record.body.end).unwrap() as u64;
        assert_eq!(
            verify_folder(&folder).faults.first().map(|fault| fault.seq),
            Some(Some(seq)),
            "byte {at}"
        );
    }
}

#[test]
fn dropping_swapping_or_cutting_off_records_names_the_first_that_is_wrong() {
    let folder = sample().closed();
    let log = fs::read(segment(&folder)).unwrap();
    let records = stored_records(&log);
    for (seq, pair) in (1..).zip(records[1..].windows(2)) {
        let (this, next) = (pair[0].entry(), pair[1].entry());
        let dropped = [&log[..this.start], &log[this.end..]].concat();
        let swapped = [
            &log[..this.start],
            &log[next.clone()],
            &log[this.end..next.start],
            &log[this.clone()],
            &log[next.end..],
        ]
        .concat();
        let without_commit = [&log[..pair[0].commit.start], &log[pair[0].commit.end..]].concat();
        let cases = [
            (dropped, seq),
            (swapped, seq),
            (log[..this.start].to_vec(), seq),
            (log[..this.end - 1].to_vec(), seq),
            (without_commit, pair[0].first_of_commit),
        ];
        for (case, (bytes, expected)) in cases.into_iter().enumerate() {
            for keeps_head in [true, false] {
                let copy = copy_folder(folder.path());
                fs::write(segment(&copy), &bytes).unwrap();
                if !keeps_head {
                    fs::remove_file(in_log(&copy, "head")).unwrap();
                }
                assert_eq!(
                    verify_folder(&copy).faults.first().map(|fault| fault.seq),
                    Some(Some(expected)),
                    "record {seq}, case {case}, {keeps_head}"
                );
            }
        }
    }
    fs::remove_file(segment(&folder)).unwrap();
    assert_eq!(verify_folder(&folder).faults[0].seq, Some(0));
}

#[test]
fn a_forger_who_mends_the_checksums_is_caught_by_the_hashes() {
    let folder = sample().closed();
    let log = fs::read(segment(&folder)).unwrap();
    let target = &stored_records(&log)[3];
    let mut body = log.clone();
    body[target.body.end - 2] = b'X';
    let seed = u64::from_le_bytes(log[target.head.start + 32..][..8].try_into().unwrap());
    let check =
        XxHash3_64::oneshot_with_seed(seed, &body[target.body.start + 4..target.body.end]) as u32;
    body[target.body.start..][..4].copy_from_slice(&check.to_le_bytes());
    let mut head = log.clone();
    head[target.head.end - 2] = b'1';
    let check = XxHash3_64::oneshot_with_seed(3, &head[target.head.clone()]) as u32;
    head[target.entry()][..4].copy_from_slice(&check.to_le_bytes());
    let mut blanked = log.clone();
    blanked[target.body.clone()].fill(0);

    for (forged, cause) in [
        (body, "does not match its digest"),
        (head, "does not match its hash"),
        (blanked, "no erasure accounts"),
    ] {
        fs::write(segment(&folder), forged).unwrap();
        let fault = verify_folder(&folder).faults.remove(0);
        assert!(fault.seq == Some(3) && fault.message.contains(cause), "{fault}");
    }
    let error = Ledger::open(&folder).unwrap().get("b").unwrap_err().to_string();
    assert!(error.contains("record 3"), "a reader is told too: {error}");
}

#[test]
fn every_byte_of_a_bundles_records_and_proof_is_checked() {
    let ledger = sample();
    for root in [None, Some("d")] {
        let bundle = bundle(&ledger, root).into_bytes();
        assert_sound(&check_bundle(&ledger, &bundle));
        let mut line = 1;
        for at in 0..bundle.len() {
            let mut changed = bundle.clone();
            changed[at] ^= 0x01;
            let report = check_bundle(&ledger, changed);
            let is_skip = bundle
                .split(|byte| *byte == b'\n')
                .nth(line as usize - 1)
                .unwrap()
                .starts_with(b"{\"skip\"");
            // The first line is a claim about the rest, and another root may be as true.
            if line > 1 {
                assert!(
                    !report.ok
                        && (is_skip
                            || report.faults[0].line == Some(line)
                                && report.faults[0].seq.is_some()),
                    "byte {at}: {:?}",
                    report.faults
                );
            }
            line += u64::from(bundle[at] == b'\n');
        }
    }
}

#[test]
fn dropping_swapping_or_cutting_off_a_bundles_lines_names_the_place() {
    let ledger = sample();
    for root in [None, Some("d")] {
        let bundle = bundle(&ledger, root);
        let lines: Vec<_> = bundle.lines().collect();
        for at in 1..lines.len() {
            let line: Value = serde_json::from_str(lines[at]).unwrap();
            let (mut dropped, mut swapped, mut doubled) =
                (lines.clone(), lines.clone(), lines.clone());
            dropped.remove(at);
            swapped.swap(at, if at + 1 < lines.len() { at + 1 } else { at - 1 });
            doubled.insert(at, lines[at]);
            for changed in [dropped, lines[..at].to_vec()] {
                assert_eq!(
                    check_bundle(&ledger, changed.join("\n")).faults[0].seq,
                    line["seq"].as_u64().or(line["skip"]["from"].as_u64())
                );
            }
            for changed in [swapped, doubled] {
                assert_eq!(
                    check_bundle(&ledger, changed.join("\n")).faults[0].code,
                    Code::Incomplete
                );
            }
        }
    }
}

#[test]
fn a_why_bundle_cannot_leave_out_an_ancestor_or_pass_as_the_whole() {
    let ledger = sample();
    let text = bundle(&ledger, Some("d"));
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let report = check_bundle(&ledger, ndjson(lines.clone()));
    assert_eq!(
        (report.ok, report.scope, report.records),
        (true, Scope::Why, 7),
        "it survives another program's JSON"
    );
    assert!(
        text.contains(r#""id":"e""#)
            && text.contains("time-inversion")
            && !text.contains("value of x")
    );

    let (b, c) = (ledger.get("b").unwrap(), ledger.get("c").unwrap());
    let without_b = lines.iter().cloned().map(|line| match line["id"].as_str() {
        Some("b") => json!({"skip": {"from": b.seq(), "to": b.seq() + 1, "hashes": [b.hash()]}}),
        Some("d") => with(line, json!({"parentHashes": [b.hash(), c.hash()]})),
        _ => line,
    });
    assert!(
        check_bundle(&ledger, ndjson(without_b)).faults[0]
            .message
            .contains("ancestors is left out")
    );
    assert!(
        !check_bundle(&ledger, text.replace(r#""scope":"why","root":"d""#, r#""scope":"ledger""#))
            .ok
    );
    assert!(
        !check_bundle(&ledger, text.replacen(r#""id":"b","#, r#""id":"b","value":"other","#, 1)).ok
    );
    assert_eq!(check_bundle(&Fixture::new(), &text).faults[0].code, Code::BadCheckpoint);
    assert_eq!(check_bundle(&ledger, "").faults[0].code, Code::InvalidDocument);
}

#[test]
fn an_earlier_checkpoint_catches_a_rollback_and_a_fork() {
    let ledger = sample();
    let forked = copy_folder(ledger.folder.path());
    ledger.add([record("f", &[]), record("g", &[]), record("h", &[])]);
    let (kept, keys) = (ledger.checkpoint().unwrap(), [ledger.key().unwrap()]);
    let options =
        VerifyOptions { keys: &keys, checkpoint: Some(&kept), ..VerifyOptions::default() };
    let check = |ledger: &Ledger, selection| {
        let bundle = export_with(
            ledger,
            &ExportOptions { selection, extends: Some(kept.clone()), ..ExportOptions::default() },
        );
        verify_bundle(bundle.as_bytes(), &options).unwrap()
    };
    ledger.add([record("i", &[])]);
    assert_sound(&ledger.verify(&options).unwrap());
    assert_sound(&check(&ledger, Selection::All));
    assert_sound(&check(&ledger, Selection::Why("d".into())));
    assert!(
        verify_bundle(bundle(&ledger, Some("d")).as_bytes(), &options).unwrap().faults[0]
            .message
            .contains("no proof")
    );

    let fork = Ledger::open(&forked).unwrap();
    assert!(fork.verify(&options).unwrap().faults[0].message.contains("rollback"));
    assert!(check(&fork, Selection::All).faults[0].message.contains("rollback"));
    fork.append_json(ndjson(["p", "q", "r", "s"].map(|id| record(id, &[])))).unwrap();
    assert!(fork.verify(&options).unwrap().faults[0].message.contains("fork"));
    assert!(check(&fork, Selection::Why("d".into())).faults[0].message.contains("fork"));
}
