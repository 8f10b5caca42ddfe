//! Each part of each file is flipped, zeroed, cut or deleted in turn. With `WHYLEDGER_LONG`, every byte of the log is a part.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;
use whyledger::{
    Direction, EraseOptions, Filter, GapFilter, Options, Target, WalkOptions,
    openlineage::{Flow, Name},
};

use crate::support::*;

fn options(folder: impl AsRef<Path>) -> Options {
    Options::new(folder).sizes(2500, 4)
}

/// Several segments and runs, with an erasure, a gap, a compressed value and an imported event.
fn sample() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let ledger = options(&folder).open().unwrap();
    let event = json!({"eventTime": NOON, "run": {"runId": "r"}, "job": {"namespace": "n", "name": "j"}, "outputs": [{"namespace": "n", "name": "t"}]});
    ledger.import(event.to_string().as_bytes(), None).unwrap();
    ledger
        .append_json(
            with(record("0", &[]), json!({"producedBy": "agent:a", "value": "long ".repeat(400)}))
                .to_string(),
        )
        .unwrap();
    for batch in 0..6 {
        let one = |n: usize| {
            with(
                record(&n.to_string(), &[&(n / 2).to_string(), &(n - 1).to_string()]),
                json!({"subjects": [format!("s{}", n % 3)]}),
            )
        };
        ledger.append_json(ndjson((3 * batch + 1..3 * batch + 4).map(one))).unwrap();
        if batch == 3 {
            ledger
                .erase(&Target::Id("5".into()), &reviewer(), "Asked", EraseOptions::default())
                .unwrap();
        }
    }
    ledger.close().unwrap();
    folder
}

fn answers(folder: &Path) -> Vec<Result<String, String>> {
    let ledger = options(folder).open_existing();
    let all = WalkOptions::default();
    let filter = Filter { subject: Some("s1".into()), ..Filter::default() };
    let json = |chain: whyledger::Result<whyledger::Chain>| {
        Ok(String::from_utf8(chain?.to_json()?).unwrap())
    };
    let answer = |question| {
        let ledger = ledger.as_ref().map_err(ToString::to_string)?;
        let answer: whyledger::Result<_> = match question {
            0 => json(ledger.walk("18", Direction::Up, &all)),
            1 => json(ledger.walk("9", Direction::Down, &all)),
            2 => json(ledger.find(&filter, &all)),
            3 => ledger.gaps(&GapFilter::default()).map(|gaps| json!(gaps).to_string()),
            4 => ledger
                .job_lineage(&Name::new("n", "j"), Flow::Downstream, None)
                .map(|found| json!(found).to_string()),
            _ => ledger.prove("7").map(|proof| proof.to_string()),
        };
        answer.map_err(|error| error.to_string())
    };
    (0..6).map(answer).collect()
}

/// Each way to damage `bytes`, with the bytes that it touches. `None` deletes the file.
fn damages(bytes: &[u8]) -> impl Iterator<Item = (Option<Vec<u8>>, std::ops::Range<usize>)> {
    let stride =
        (bytes.len() / if std::env::var_os("WHYLEDGER_LONG").is_some() { 2000 } else { 12 }) | 1;
    let at = move |at: usize| {
        let (mut flipped, mut zeroed, end) =
            (bytes.to_vec(), bytes.to_vec(), bytes.len().min(at + [8, 100, 700][at % 3]));
        flipped[at] ^= 1 << (at % 8);
        zeroed[at..end].fill(0);
        [(flipped, at..at + 1), (zeroed, at..end), (bytes[..at].to_vec(), at..bytes.len())]
    };
    let changed =
        (0..bytes.len()).step_by(stride).flat_map(at).filter(move |(damaged, _)| damaged != bytes);
    changed.map(|(damaged, span)| (Some(damaged), span)).chain([(None, 0..bytes.len())])
}

fn salvaged(folder: &Path) -> (BTreeSet<u64>, Vec<Value>, bool) {
    let mut ndjson = Vec::new();
    let report = options(folder).salvage(&mut ndjson).unwrap();
    let records: Vec<Value> =
        serde_json::Deserializer::from_slice(&ndjson).into_iter().map(Result::unwrap).collect();
    (
        records.iter().map(|record| record["seq"].as_u64().unwrap()).collect(),
        records,
        report.faults.is_empty(),
    )
}

#[test]
fn damage_to_the_log_is_reported_and_damage_to_the_rest_changes_no_answer() {
    let intact = sample();
    let (expected, (all, whole, _)) = (answers(intact.path()), salvaged(intact.path()));
    assert!(expected.iter().all(Result::is_ok) && all.len() > 20);
    let mut cases = 0;
    for file in files(&intact) {
        let (name, bytes) = (file.strip_prefix(&intact).unwrap(), fs::read(&file).unwrap());
        let is_segment = name.extension().is_some_and(|ending| ending == "log");
        for (damaged, span) in damages(&bytes) {
            cases += 1;
            let (folder, case) =
                (copy_folder(intact.path()), format!("{name:?} {span:?}, case {cases}"));
            let path = folder.path().join(name);
            damaged
                .as_ref()
                .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
                .unwrap();
            // A ledger's log is read afresh whenever its head and index are lost.
            if is_segment && cases % 2 == 0 {
                fs::remove_dir_all(folder.path().join("default/index")).unwrap();
                fs::remove_file(in_log(&folder, "head")).unwrap();
            }
            let may_blame = match name.file_name().unwrap().to_str().unwrap() {
                _ if is_segment => "the log is damaged",
                "checkpoint" => "checkpoint",
                "format" => "format",
                _ => "nothing",
            };
            for (answer, expected) in answers(folder.path()).iter().zip(&expected) {
                assert!(
                    answer == expected || answer.as_ref().is_err_and(|why| why.contains(may_blame)),
                    "{case}: {answer:?}"
                );
            }
            if !is_segment {
                continue;
            }
            // What erasure has zeroed is nobody's record any more.
            let stored = stored_records(&[&bytes[..], &[0]].concat());
            let is_slack = stored.iter().any(|record| {
                bytes[record.body.clone()].iter().all(|byte| *byte == 0)
                    && record.body.contains(&span.start)
                    && span.len() == 1
            });
            let report = verify_folder(&folder);
            assert!(
                is_slack || report.faults.first().is_some_and(|fault| fault.seq.is_some()),
                "{case}: {:?}",
                report.faults
            );
            assert!(
                is_slack || fs::read(&path).ok() == damaged,
                "{case}: the log must be left as it is"
            );

            let (found, records, is_all) = salvaged(folder.path());
            let touched = (stored[0].first_of_commit..).zip(&stored).filter(|(_, record)| {
                record.entry().start < span.end && span.start < record.entry().end
            });
            let touched: BTreeSet<_> = touched.map(|(seq, _)| seq).collect();
            let loses_erasure = touched.iter().any(|seq| {
                whole[*seq as usize]["control"]["action"] == "ledger.erase" && !found.contains(seq)
            });
            let is_spared = |seq: &&u64| {
                !(touched.contains(seq) || loses_erasure && whole[**seq as usize]["erased"] == true)
            };
            assert_eq!(all.difference(&found).find(is_spared), None, "{case}");
            assert_eq!(is_all, found == all, "{case}");
            for record in records.iter().filter(|record| record.get("lostParents").is_none()) {
                assert_eq!(*record, whole[record["seq"].as_u64().unwrap() as usize], "{case}");
            }
        }
    }
    println!("{cases} cases of damage");
}
