//! What a crash or a bad disk leaves behind, made by hand in the files.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use whyledger::{Direction, Filter, Ledger, Options, WalkOptions};

use crate::support::*;

/// A ledger with the record "a", the bytes of a next commit of "b" and "c" that it never
/// acknowledged, and the length of its log.
fn before_a_commit() -> (TempDir, Vec<u8>, usize) {
    let folder = Fixture::with([record("a", &[])]).closed();
    let (later, length) = (copy_folder(folder.path()), fs::read(segment(&folder)).unwrap().len());
    Ledger::open(&later)
        .unwrap()
        .append_json(ndjson([record("b", &["a"]), record("c", &["b"])]))
        .unwrap();
    (folder, fs::read(segment(&later)).unwrap(), length)
}

#[test]
fn a_whole_commit_beyond_the_head_is_kept() {
    let (folder, log, _) = before_a_commit();
    fs::write(segment(&folder), log).unwrap();
    let ledger = Ledger::open(&folder).unwrap();
    assert_eq!(why(&ledger, "c"), ["c", "b", "a"]);
    assert!(ledger.notices().unwrap().is_empty());
}

#[test]
fn a_torn_commit_is_set_aside_whole_and_reported() {
    let (before, log, start) = before_a_commit();
    let cut_short = (start + 1..log.len()).step_by(13).map(|end| log[..end].to_vec());
    let holed = (start..log.len()).step_by(29).map(|at| {
        let mut log = log.clone();
        log[at..].iter_mut().take(70).for_each(|byte| *byte = 0);
        log
    });
    for (index, torn) in cut_short.chain(holed).enumerate() {
        let folder = copy_folder(before.path());
        fs::write(segment(&folder), torn).unwrap();
        if index % 2 == 0 {
            fs::remove_file(in_log(&folder, "head")).unwrap();
        }
        let ledger = Ledger::open(&folder).unwrap();
        assert!(ledger.get("b").is_err() && ledger.get("c").is_err(), "case {index}");
        assert_eq!(
            ledger.append_json(record("d", &["a"]).to_string()).unwrap()[0].seq,
            2,
            "case {index}"
        );
        let report = verify_folder(&folder);
        assert_sound(&report);
        assert!(report.notices[0].contains("set aside"), "case {index}");
    }
}

#[test]
fn a_bad_commit_that_was_acknowledged_is_damage_and_is_never_dropped() {
    let ledger = Fixture::with([record("a", &[])]);
    let early_checkpoint = ledger.checkpoint().unwrap();
    ledger.add([record("b", &["a"])]);
    ledger.add([record("c", &["b"])]);
    let intact = ledger.closed();
    let records = stored_records(&fs::read(segment(&intact)).unwrap());

    // Whichever of the head, the checkpoint and a later commit survives must be enough.
    for (seq, keeps_head, keeps_checkpoint) in
        [(3, true, false), (3, false, true), (2, false, false)]
    {
        let folder = copy_folder(intact.path());
        let mut bytes = fs::read(segment(&folder)).unwrap();
        bytes[records[seq].commit.start + 9] ^= 1;
        fs::write(segment(&folder), &bytes).unwrap();
        fs::remove_dir_all(folder.path().join("default/index")).unwrap();
        if !keeps_head {
            fs::remove_file(in_log(&folder, "head")).unwrap();
        }
        if !keeps_checkpoint {
            fs::write(in_log(&folder, "checkpoint"), &early_checkpoint).unwrap();
        }
        let error = Ledger::open(&folder).unwrap_err().to_string();
        assert!(
            error.contains(&format!("record {seq}")) && error.contains("00000000.log"),
            "{error}"
        );
        assert_eq!(verify_folder(&folder).faults[0].seq, Some(seq as u64));
        assert_eq!(fs::read(segment(&folder)).unwrap(), bytes);
    }
}

#[test]
fn a_log_shorter_than_its_checkpoint_refuses_writes_and_does_not_open() {
    let ledger = Fixture::with([record("a", &[])]);
    let old = copy_folder(ledger.folder.path());
    ledger.add([record("b", &[])]);
    let rolled_back = Ledger::open(&old).unwrap();
    fs::write(in_log(&old, "checkpoint"), ledger.checkpoint().unwrap()).unwrap();
    assert!(
        rolled_back
            .append_json(record("c", &[]).to_string())
            .unwrap_err()
            .to_string()
            .contains("checkpoint covers 3")
    );
    assert!(rolled_back.checkpoint().is_err() && Ledger::open(&old).is_err());
    assert_eq!(verify_folder(&old).faults[0].seq, Some(2));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let intact = Fixture::with([record("a", &[])]).closed();
    let mut log = fs::read(segment(&intact)).unwrap();
    log[6] = 2;
    let check = twox_hash::XxHash3_64::oneshot(&log[..56]);
    log[56..64].copy_from_slice(&check.to_le_bytes());
    for (name, bytes) in [("00000000.log", log), ("format", b"whyledger format 2\n".to_vec())] {
        let (folder, elsewhere) = (copy_folder(intact.path()), tempfile::tempdir().unwrap());
        fs::write(in_log(&folder, name), bytes).unwrap();
        fs::remove_file(in_log(&folder, "head")).unwrap();
        let contents = || {
            Vec::from_iter(files(&folder).into_iter().map(|file| (fs::read(&file).unwrap(), file)))
        };
        let (before, options) = (contents(), Options::new(&folder));
        for error in [
            options.open().err(),
            options.verify(&Default::default()).err(),
            options.salvage(&mut Vec::new()).err(),
            Options::new(&elsewhere).restore(&folder, None).err(),
            Ledger::open(&intact).unwrap().backup(&folder).err(),
        ] {
            assert!(error.unwrap().to_string().contains("format 2"), "{name}");
        }
        assert!(contents() == before, "{name}");
    }
}

#[test]
fn a_missing_damaged_or_foreign_index_changes_no_answer() {
    let fill = |folder: &TempDir, salt: usize| {
        let ledger = Options::new(folder).sizes(20_000, 16).open().unwrap();
        for batch in 0..45 {
            let one = |index: usize| {
                let parents = [index / 2, index.saturating_sub(salt), index * 2 / 3]
                    .map(|parent| parent.to_string());
                let parents = if index == 0 {
                    Vec::new()
                } else {
                    parents.iter().map(String::as_str).collect()
                };
                with(
                    record(&index.to_string(), &parents),
                    json!({"subjects": [format!("s{}", index % 7)]}),
                )
            };
            ledger.append_json(ndjson((batch * 20..batch * 20 + 20).map(one))).unwrap();
        }
    };
    let answers = |folder: &TempDir| {
        let (ledger, all) = (
            Options::new(folder).sizes(20_000, 16).open_existing().unwrap(),
            WalkOptions::default(),
        );
        let filter = Filter { subject: Some("s3".into()), ..Filter::default() };
        let chains = [
            ledger.walk("899", Direction::Up, &all),
            ledger.walk("0", Direction::Down, &all),
            ledger.find(&filter, &all),
        ];
        (chains.map(|chain| chain.unwrap().to_json().unwrap()), ledger.prove("450").unwrap())
    };
    let (intact, foreign) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fill(&intact, 1);
    fill(&foreign, 2);
    let expected = answers(&intact);
    assert!(files(intact.path().join("default/log")).len() > 5, "the log has several segments");

    for seed in 0..60 {
        let (mut rng, folder) = (fastrand::Rng::with_seed(seed), copy_folder(intact.path()));
        let index = folder.path().join("default/index");
        let mut runs: Vec<_> =
            files(&index).into_iter().filter(|file| file.extension().unwrap() == "run").collect();
        runs.sort();
        let victim = &runs[if rng.bool() { 0 } else { rng.usize(..runs.len()) }];
        let mut bytes = fs::read(victim).unwrap();
        let at = rng.usize(..bytes.len());
        match seed % 6 {
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes[at..].iter_mut().take(5000).for_each(|byte| *byte = 0),
            2 => bytes.truncate(at),
            _ => {}
        }
        fs::write(victim, bytes).unwrap();
        match seed % 6 {
            3 => fs::remove_file(victim).unwrap(),
            4 => fs::remove_dir_all(&index).unwrap(),
            5 => {
                fs::write(in_log(&folder, "head"), [rng.u8(..); 24]).unwrap();
                for file in files(foreign.path().join("default/index")) {
                    fs::copy(&file, index.join(file.file_name().unwrap())).unwrap();
                }
            }
            _ => {}
        }
        assert!(answers(&folder) == expected && answers(&folder) == expected, "seed {seed}");
        assert!(!files(&index).is_empty());
    }
}
