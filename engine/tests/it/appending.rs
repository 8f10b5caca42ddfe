//! Batches, retries, streams and threads.

use std::{collections::BTreeSet, io::Read, sync::Barrier, thread};

use serde::{Deserialize, Serialize};
use serde_json::json;
use whyledger::{Code, Ledger, Options, Producer, Receipt, Result, Signal, StreamOptions};

use crate::support::*;

#[test]
fn a_typed_signal_comes_back_typed() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Score(u64, String);
    fn is_shareable<T: Send + Sync + Clone>(_: &T) {}

    let ledger = Fixture::new();
    is_shareable(&ledger.ledger);
    let score = Score(u64::MAX, "é\n".into());
    let signal = Signal::new(&score, None, Producer::tool("t").unwrap(), "Why \"not\"")
        .subject("s")
        .label("k", "v");
    let receipt = ledger.append(signal).unwrap();
    let stored = ledger.get(&receipt).unwrap();
    assert_eq!(
        (stored.value().unwrap(), stored.confidence(), stored.hash()),
        (Some(score), None, receipt.hash)
    );
    assert_eq!(
        (stored.rationale().unwrap(), stored.label("k").unwrap()),
        ("Why \"not\"".into(), "v".into())
    );
}

#[test]
fn a_body_keeps_its_bytes() {
    let ledger = Fixture::new();
    let large = format!("[{}0]", "1.10,".repeat(5000));
    for (id, sent, kept) in [
        (
            "small",
            "{ \"z\" : 9007199254740993,\n\"a\": [1.10, 1E400, \"a b\\u00e9\\\\\"] }",
            r#"{"z":9007199254740993,"a":[1.10,1E400,"a b\u00e9\\"]}"#,
        ),
        ("compressed", &large, &large),
    ] {
        ledger
            .append_json(record(id, &[]).to_string().replace(&format!("\"value of {id}\""), sent))
            .unwrap();
        assert!(
            serde_json::to_string(&ledger.get(id).unwrap())
                .unwrap()
                .contains(&format!("\"value\":{kept},"))
        );
    }
    assert!(!any_file_holds(&ledger.folder, &large));
}

#[test]
fn the_same_content_is_a_retry_and_any_other_a_conflict() {
    let ledger = Fixture::with([record("p", &[]), record("q", &[])]);
    let sent = with(
        record("a", &["p"]),
        json!({"kind": "evidence", "value": {"x": 1, "y": "é"}, "labels": {"k": "v", "l": "w"}}),
    );
    let first = ledger.append_json(sent.to_string()).unwrap().remove(0);
    assert!(ledger.get("a").unwrap().detail("payloadHash").is_some());
    let respelt = with(sent.clone(), json!({"producedAt": "2026-03-01T13:00+01", "subjects": []}))
        .to_string();
    let respelt = respelt
        .replace(r#""x":1,"y":"é""#, r#" "y":"\u00e9", "x":1"#)
        .replace(r#""k":"v","l":"w""#, r#""l":"w","k":"v""#);
    assert_eq!(
        ledger.append_json(respelt).unwrap(),
        [Receipt { duplicate: true, ..first.clone() }]
    );
    assert_eq!(ledger.size().unwrap(), first.seq + 1);

    let changes = json!({"value": {"x": 1.0, "y": "é"}, "confidence": null, "kind": "input", "labels": {}, "subjects": ["s"], "visibility": "public",
        "supersedes": "p", "producedBy": "tool:other", "producedAt": "2026-03-01T12:00:01Z", "rationale": "Other", "details": {"d": 1}});
    for (name, value) in changes.as_object().unwrap() {
        assert_eq!(
            refusal(ledger.append_json(with(sent.clone(), json!({name: value})).to_string())),
            [Code::Conflict],
            "{name}"
        );
    }
    assert_eq!(
        refusal(ledger.append_json(sent.to_string().replace("[\"p\"]", "[\"q\"]"))),
        [Code::Conflict]
    );
}

#[test]
fn a_batch_takes_any_order_and_its_receipts_keep_that_order() {
    let ledger = Fixture::new();
    let receipts = ledger
        .append_json(
            json!([
                record("c", &["b", "a"]),
                record("a", &[]),
                record("b", &["a"]),
                record("a", &[])
            ])
            .to_string(),
        )
        .unwrap();
    let receipts: Vec<_> =
        receipts.iter().map(|receipt| (&*receipt.id, receipt.seq, receipt.duplicate)).collect();
    assert_eq!(receipts, [("c", 3, false), ("a", 1, false), ("b", 2, false), ("a", 1, true)]);
    assert!(ledger.get("c").unwrap().derived_from().eq(["b", "a"]));
}

#[test]
fn concurrent_appends_share_commits_and_a_bad_batch_fails_alone() {
    let (ledger, start) = (Fixture::new(), Barrier::new(8));
    thread::scope(|scope| {
        for thread in 0..8 {
            let (ledger, start) = (&ledger, &start);
            scope.spawn(move || {
                start.wait();
                for index in 0..100 {
                    let (id, is_bad) = (format!("{thread}-{index}"), index % 5 == 0);
                    let batch = ndjson([
                        record(&id, &[]),
                        record(&format!("{id}-child"), &[if is_bad { "nowhere" } else { &id }]),
                    ]);
                    assert_eq!(ledger.append_json(batch).is_err(), is_bad);
                    assert_eq!(ledger.get(&id).is_err(), is_bad);
                }
            });
        }
    });
    let view = ledger.view().unwrap();
    assert_eq!(view.size(), 1 + 8 * (80 * 2 + 20));
    let commits: BTreeSet<_> = view
        .records(1..view.size())
        .map(|record| record.unwrap().recorded_at().to_owned())
        .collect();
    assert!(commits.len() < 800, "{} commits", commits.len());
    assert_sound(&verify_folder(ledger.closed()));
}

#[test]
fn handles_race_to_create_one_ledger_and_to_supersede_one_record() {
    let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(6));
    let options = place(&folder);
    let compete = |index: usize| {
        start.wait();
        let ledger = options.open().unwrap();
        ledger.append_json(record("old", &[]).to_string()).unwrap();
        let won = ledger
            .append_json(
                with(record(&index.to_string(), &[]), json!({"supersedes": "old"})).to_string(),
            )
            .is_ok();
        (ledger.origin().to_owned(), won)
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        (0..6)
            .map(|index| scope.spawn(move || compete(index)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!(outcomes.iter().filter(|(_, won)| *won).count(), 1);
    assert!(outcomes.iter().all(|(origin, _)| *origin == outcomes[0].0));
    assert_sound(&verify_folder(&folder));
}

#[test]
fn a_lineage_is_a_snapshot_and_holds_no_lock() {
    let ledger = Fixture::with([record("a", &[]), record("b", &["a"])]);
    let mut seen = Vec::new();
    for found in ledger.impact("a").unwrap().map(Result::unwrap) {
        ledger.add([record(&format!("after {}", found.id()), &[found.id()])]);
        seen.push((found.id().to_owned(), found.depth()));
    }
    assert_eq!(seen, [("a".into(), Some(0)), ("b".into(), Some(1))]);
}

/// Gives its bytes a few at a time.
struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.1.usize(1..40).min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn stream(
    ledger: &Ledger,
    bytes: &[u8],
    batch_records: usize,
    seed: u64,
) -> (Vec<Vec<String>>, Result<()>) {
    let (mut batches, input) = (Vec::new(), Trickle(bytes, fastrand::Rng::with_seed(seed)));
    let outcome = ledger.append_stream(
        [Ok(("input".into(), input))],
        StreamOptions { batch_records },
        |receipts| {
            batches.push(receipts.into_iter().map(|receipt| receipt.id).collect());
        },
    );
    (batches, outcome)
}

#[test]
fn input_as_people_save_it_gives_the_same_records() {
    let records = [
        with(record("ünï 😀", &[]), json!({"value": [-1.5e3, true, null]})),
        record("b", &["ünï 😀"]),
    ];
    let (clean, pretty) = (ndjson(records.clone()), format!("{:#}", json!(records)));
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{pretty}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")).into_bytes(),
        format!("{:#}\u{feff}{}", records[0], records[1]).into_bytes(),
        format!("[{}] [] [{}]", records[0], records[1]).into_bytes(),
        pretty.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    let ledger = Fixture::with(records);
    for (variant, seed) in
        variants.iter().flat_map(|variant| (0..20).map(move |seed| (variant, seed)))
    {
        let (batches, outcome) = stream(&ledger, variant, 10, seed);
        assert_eq!((batches.concat(), outcome.unwrap()), (vec!["ünï 😀".into(), "b".into()], ()));
        assert!(ledger.append_json(variant).unwrap().iter().all(|receipt| receipt.duplicate));
    }
    assert_eq!(ledger.size().unwrap(), 3);
    let latin1 = [record("x", &[]).to_string().as_bytes(), b"\n{\"id\":\"caf\xe9\"}"].concat();
    assert!(
        stream(&ledger, &latin1, 10, 0).1.unwrap_err().to_string().contains("line 2 is not UTF-8")
    );
}

#[test]
fn a_stream_waits_for_parents_and_stores_a_prefix_up_to_the_first_refusal() {
    for seed in 0..40 {
        let (mut rng, ledger) = (fastrand::Rng::with_seed(seed), Fixture::new());
        let chain = |index: usize| {
            record(
                &index.to_string(),
                &Vec::from_iter(index.checked_sub(1).map(|parent| parent.to_string()).as_deref()),
            )
        };
        let mut records: Vec<_> = (0..120).map(chain).collect();
        records.chunks_mut([3, 11, 120][seed as usize % 3]).for_each(|window| rng.shuffle(window));
        let bad = (seed % 2 == 1).then(|| rng.usize(..records.len()));
        bad.inspect(|at| {
            records.insert(
                *at,
                if seed % 4 == 1 { record("bad", &["nowhere"]) } else { json!({"id": "bad"}) },
            )
        });

        let (batches, outcome) = stream(&ledger, ndjson(records.clone()).as_bytes(), 10, seed);
        let stored = batches.concat();
        assert!(
            stored
                .iter()
                .eq(records[..stored.len()].iter().map(|record| record["id"].as_str().unwrap())),
            "seed {seed}"
        );
        assert_eq!(
            ledger.size().unwrap(),
            1 + stored.len() as u64 + u64::from(bad.is_some()),
            "seed {seed}"
        );
        match bad {
            Some(at) => assert_eq!(
                outcome.unwrap_err().faults()[0].line,
                Some(at as u64 + 1),
                "seed {seed}"
            ),
            None => assert!(
                stored.len() == 120 && (seed % 3 == 2 || batches.len() > 3),
                "seed {seed}: {batches:?}"
            ),
        }
    }
}

#[test]
fn no_input_panics() {
    let (ledger, good) = (Fixture::new(), include_str!("../fixtures/valid.ndjson").as_bytes());
    let mut refused = 0;
    for seed in 0..1500 {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), good.to_vec());
        bytes.truncate(rng.usize(1..bytes.len()));
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = *rng.choice(b"\"\\{}[],:0-eu \n\xff\xc3").unwrap();
        }
        refused += usize::from(
            !ledger.append_json(&bytes).err().is_none_or(|error| error.faults().is_empty()),
        );
    }
    assert!(refused > 1400);
}

#[test]
fn the_key_is_its_owners_alone_and_may_live_elsewhere() {
    use std::os::unix::fs::PermissionsExt;

    let (data, vault) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let key_file = vault.path().join("keys/ledger.key");
    assert!(Options::new(&data).open_existing().is_err() && files(&data).is_empty());
    let keys = ["a", "b"]
        .map(|org| Options::new(&data).org(org).key_file(&key_file).open().unwrap().key().unwrap());
    assert_ne!(keys[0].name(), keys[1].name());
    assert_eq!(key_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!any_file_holds(&data, "PRIVATE"));

    let keyless = Options::new(&data).org("a").open().unwrap();
    keyless.append_json(record("x", &[]).to_string()).unwrap();
    assert!(keyless.checkpoint().unwrap_err().to_string().contains("signing key"));
    assert!(
        Options::new(&data)
            .org("a")
            .key_file(&key_file)
            .open()
            .unwrap()
            .checkpoint()
            .unwrap()
            .contains("\n2\n")
    );
    assert!(Options::new(&data).org("../a").open().is_err());
}
