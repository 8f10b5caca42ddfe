//! Shapes that break recursion, or anything quadratic.

use std::{fmt::Write, fs, thread};

use whyledger::{
    Direction, EraseOptions, Filter, Ledger, Options, StreamOptions, Target, WalkOptions,
    views::tree,
};

use crate::support::*;

fn line(out: &mut String, id: usize, parents: &str) {
    let provenance = format!(
        r#"{{"producedBy":"tool:t","producedAt":"{NOON}","rationale":"r","derivedFrom":[{parents}]}}"#
    );
    writeln!(out, r#"{{"id":"{id}","value":0,"confidence":1,"provenance":{provenance}}}"#).unwrap();
}

fn load(ledger: &Ledger, ndjson: &str) {
    ledger
        .append_stream([Ok((String::new(), ndjson.as_bytes()))], StreamOptions::default(), drop)
        .unwrap();
}

fn count(ledger: &Ledger, id: &str, direction: Direction) -> usize {
    ledger.walk(id, direction, &WalkOptions::default()).unwrap().count()
}

#[test]
fn a_chain_a_million_deep() {
    let (ledger, mut ndjson) = (Fixture::new(), String::new());
    line(&mut ndjson, 0, "");
    // The last fifth comes children first.
    (1..800_000)
        .chain((800_000..1_000_000).rev())
        .for_each(|id| line(&mut ndjson, id, &format!("\"{}\"", id - 1)));
    load(&ledger, &ndjson);

    assert_eq!(
        (count(&ledger, "999999", Direction::Up), count(&ledger, "0", Direction::Down)),
        (1_000_000, 1_000_000)
    );
    let source = ledger.lineage("999999").unwrap().last().unwrap().unwrap();
    assert_eq!((source.id(), source.depth()), ("0", Some(999_999)));
    assert_eq!(ledger.path("0", "999999", None).unwrap().count(), 1_000_000);
    assert_eq!(
        ledger
            .walk("999999", Direction::Up, &WalkOptions { hinges: true, ..WalkOptions::default() })
            .unwrap()
            .count(),
        1_000_000
    );
    let mut text = Vec::new();
    tree::write_chain(
        &mut text,
        &ledger.walk("50000", Direction::Up, &WalkOptions::default()).unwrap(),
        true,
        Some(80),
    )
    .unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.len() < 400 * 50_000 && text.lines().all(|line| line.chars().count() <= 80));
    let report = check_bundle(&ledger, bundle(&ledger, Some("999999")));
    assert_eq!((report.ok, report.records), (true, 1_000_001));
    assert_sound(&verify_folder(ledger.closed()));
}

#[test]
fn a_record_with_a_hundred_thousand_parents_and_as_many_children() {
    let (ledger, mut ndjson) = (Fixture::new(), String::new());
    line(
        &mut ndjson,
        0,
        &(1..=100_000).map(|id| format!("\"{id}\"")).collect::<Vec<_>>().join(","),
    );
    (1..=100_000).for_each(|id| line(&mut ndjson, id, ""));
    (100_001..=200_000).for_each(|id| line(&mut ndjson, id, "\"0\""));
    load(&ledger, &ndjson);

    assert_eq!(ledger.get("0").unwrap().derived_from().count(), 100_000);
    assert_eq!(
        (count(&ledger, "0", Direction::Up), count(&ledger, "0", Direction::Down)),
        (100_001, 100_001)
    );
    assert_eq!(ledger.impact("7").unwrap().map(Result::unwrap).count(), 100_002);
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some("200000"))));
    assert_sound(&verify_folder(ledger.closed()));
}

#[test]
fn readers_and_erasures_beside_a_stream_see_whole_batches_and_no_erased_subject() {
    const BATCH: usize = 300;
    const RECORDS: usize = 40 * BATCH;
    let folder = tempfile::tempdir().unwrap();
    let open = || place(&folder).sizes(1 << 20, 64).open().unwrap();
    let (writer, other) = (open(), open());
    let record = |id: usize| {
        let (parent, subjects) =
            (id.saturating_sub(1).to_string(), [format!("batch:{}", id / BATCH)]);
        let parents = Vec::from_iter((id > 0).then_some(&*parent));
        with(record(&id.to_string(), &parents), serde_json::json!({"subjects": subjects}))
    };
    writer.append_json(ndjson((0..BATCH).map(record))).unwrap();
    let (rest, mut erased) = (ndjson((BATCH..RECORDS).map(record)), 0);
    let about = |ledger: &Ledger, batch: usize| {
        let filter = Filter { subject: Some(format!("batch:{batch}")), ..Filter::default() };
        ledger.find(&filter, &WalkOptions::default()).unwrap().count()
    };
    thread::scope(|scope| {
        let input = [Ok((String::new(), rest.as_bytes()))];
        let stream = scope.spawn(|| {
            writer.append_stream(input, StreamOptions { batch_records: BATCH }, drop).unwrap()
        });
        for ledger in [&writer, &other].into_iter().cycle().take_while(|_| !stream.is_finished()) {
            let seen = count(ledger, "0", Direction::Down);
            assert_eq!(seen % BATCH, 0);
            if erased < seen / BATCH {
                let (subject, options) =
                    (Target::Subject(format!("batch:{erased}")), EraseOptions::default());
                assert_eq!(about(ledger, erased), BATCH);
                ledger.erase(&subject, &reviewer(), "Asked", options).unwrap();
                erased += 1;
            }
        }
    });
    for ledger in [writer, other, open()] {
        assert_eq!(count(&ledger, "0", Direction::Down), RECORDS);
        for batch in 0..RECORDS / BATCH {
            assert_eq!(
                about(&ledger, batch),
                if batch < erased { 0 } else { BATCH },
                "batch {batch}"
            );
        }
        assert_sound(&ledger.verify(&Default::default()).unwrap());
    }
}

#[test]
fn damage_far_into_a_long_log_is_reported_at_its_record() {
    let (folder, mut ndjson) = (tempfile::tempdir().unwrap(), String::new());
    (1..=100_000).for_each(|id| line(&mut ndjson, id, ""));
    load(&Ledger::open(&folder).unwrap(), &ndjson);
    let mut log = fs::read(segment(&folder)).unwrap();
    for seq in [88_888, 60_000, 12_345] {
        let id = format!("{seq}signaltool:t");
        let at = log.windows(id.len()).position(|bytes| bytes == id.as_bytes()).unwrap();
        log[at] ^= 1;
        fs::write(segment(&folder), &log).unwrap();
        let report = Options::new(&folder).verify(&Default::default()).unwrap();
        assert_eq!((report.records, report.faults[0].seq), (seq, Some(seq)));
    }
}
