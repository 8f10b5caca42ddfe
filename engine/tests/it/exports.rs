//! What each export holds.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use whyledger::{ExportFormat, ExportOptions, Filter, Ledger, Scope, Selection, WalkOptions};

use crate::support::*;

fn exported_ids(ledger: &Ledger, selection: Selection) -> Vec<String> {
    let id = |line: &str| {
        serde_json::from_str::<Value>(line).unwrap()["id"].as_str().unwrap().to_owned()
    };
    export(ledger, selection, ExportFormat::Ndjson).lines().map(id).collect()
}

#[test]
fn a_decision_goes_with_the_override_that_reversed_it_and_the_export_is_on_record() {
    let details = json!({"capability": "c", "previousState": 0, "justification": "j"});
    let reversal = json!({"kind": "override", "producedBy": "reviewer:r", "supersedes": "d", "details": details});
    let ledger = Fixture::with([
        record("a", &[]),
        record("b", &[]),
        with(record("d", &["a"]), json!({"kind": "decision"})),
        with(record("o", &["b"]), reversal),
    ]);
    assert_eq!(exported_ids(&ledger, Selection::Why("d".into())), ["a", "d", "o"]);
    let decisions =
        Selection::Matching(Filter { kinds: vec!["decision".into()], ..Filter::default() });
    assert_eq!(exported_ids(&ledger, decisions.clone()), ["d", "o"]);

    let options = ExportOptions {
        selection: decisions,
        by: Some(reviewer()),
        reason: Some("Court order".into()),
        ..ExportOptions::default()
    };
    let report = check_bundle(&ledger, export_with(&ledger, &options));
    assert_eq!((report.ok, report.scope, report.records), (true, Scope::Selection, 3));
    let entry = ledger.records_from(7).unwrap().remove(0);
    assert_eq!(
        (entry.produced_by(), entry.detail("action"), entry.detail("kinds")),
        ("reviewer:ana", Some("\"ledger.export\""), Some("[\"decision\"]"))
    );
    assert!(
        ledger
            .export(&ExportOptions { selection: Selection::Why("nowhere".into()), ..options })
            .is_err()
    );
    assert_eq!(ledger.size().unwrap(), 8);
}

#[test]
fn a_ledger_that_cannot_be_written_exports_unrecorded() {
    let ledger = Fixture::with([record("a", &[])]);
    let stuck = tempfile::tempdir().unwrap();
    ledger.backup(&stuck).unwrap();
    let export = Ledger::open(&stuck)
        .unwrap()
        .export(&ExportOptions { format: ExportFormat::Csv, ..ExportOptions::default() })
        .unwrap();
    assert!(export.count().unwrap() == 2 && export.unrecorded().unwrap().contains("no writes"));
}

#[test]
fn a_persons_export_has_their_chains_without_other_peoples_bodies() {
    let about = |id, parents: &[&str], subjects: &[&str]| {
        with(record(id, parents), json!({"subjects": subjects}))
    };
    let ledger = Fixture::with([
        record("vacancy", &[]),
        about("rival", &[], &["person:bea"]),
        about("own", &[], &["al"]),
        record("ranking", &["own", "rival"]),
        about("both", &["own"], &["al", "person:bea"]),
        about("verdict", &["ranking", "vacancy"], &["al"]),
        about("unrelated", &[], &["person:bea"]),
    ]);
    let selection = Selection::Matching(Filter { subject: Some("al".into()), ..Filter::default() });
    for format in ExportFormat::ALL {
        let text = export(&ledger, selection.clone(), *format);
        let shown = ["vacancy", "rival", "own", "ranking", "both", "verdict"]
            .map(|id| text.contains(&format!("value of {id}")));
        assert!(
            matches!(format, ExportFormat::Dot | ExportFormat::ParquetEdges)
                || shown == [true, false, true, false, false, true],
            "{format}"
        );
        assert!(
            text.contains("rival") && !text.contains("unrelated") && !text.contains("person:bea"),
            "{format}"
        );
    }
    let report = check_bundle(&ledger, export(&ledger, selection, ExportFormat::Bundle));
    assert!(
        report.ok && report.withheld.iter().map(|body| &body.id).eq(["rival", "ranking", "both"])
    );
}

#[test]
fn a_cell_that_starts_like_a_formula_stays_text() {
    let hostile = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =x", "\t=x", "say \"hi\", é\nbye"];
    let ledger = Fixture::with(hostile.iter().enumerate().map(|(index, text)| {
        with(record(&format!("={index}"), &[]), json!({"value": text, "rationale": text}))
    }));
    ledger.add([with(record("number", &["=0"]), json!({"value": -1.5}))]);
    let text = export(
        &ledger,
        Selection::Matching(Filter { kinds: vec!["signal".into()], ..Filter::default() }),
        ExportFormat::Csv,
    );
    assert!(text.starts_with("\u{feff}seq,id,kind,value,"));
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    for (index, (row, sent)) in rows.iter().zip(hostile).enumerate() {
        let cell = if index < 6 { format!("'{sent}") } else { sent.into() };
        assert_eq!([&row[1], &row[3], &row[7]], [&format!("'={index}"), &cell, &cell]);
    }
    assert_eq!([&rows[7][3], &rows[7][8]], ["-1.5", "[\"=0\"]"]);
}

#[test]
fn text_cannot_break_out_of_a_dot_string() {
    let id = "a\" -> \"b\\";
    let ledger = Fixture::with([
        with(record(id, &[]), json!({"rationale": "\"]; evil [label=\"\n&lt;"})),
        record("c", &[id]),
    ]);
    let dot = export(&ledger, Selection::All, ExportFormat::Dot);
    let outside_strings: String = dot
        .replace("\\\\", "")
        .replace("\\\"", "")
        .split('"')
        .step_by(2)
        .flat_map(str::split_whitespace)
        .collect();
    assert_eq!(outside_strings, "digraphlineage{node[shape=box,fontname=];[label=];[label=];->;}");
}

#[test]
fn a_prov_export_imports_as_the_same_graph() {
    let names =
        ["plain", "with space & é", "https://example.org/a#b", "prov:x", "_:blank", "a:b c", "50%"];
    let ledger = Fixture::with(
        (0..names.len()).map(|index| record(names[index], &names[index.saturating_sub(2)..index])),
    );
    let copy = Fixture::new();
    copy.import(export(&ledger, Selection::All, ExportFormat::Prov).as_bytes(), None).unwrap();

    let original_id = |id: &str| {
        copy.get(id).unwrap().value::<Value>().unwrap().unwrap()["whyledger:id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let edges = |ledger: &Ledger, name: &dyn Fn(&str) -> String| -> BTreeSet<_> {
        let signals = ledger
            .find(
                &Filter { kinds: vec!["signal".into()], ..Filter::default() },
                &WalkOptions::default(),
            )
            .unwrap();
        let edge = |record: whyledger::Record| {
            (
                name(record.id()),
                record.produced_at().map(str::to_owned),
                record.derived_from().map(name).collect::<Vec<_>>(),
            )
        };
        signals.records().map(Result::unwrap).map(edge).collect()
    };
    assert_eq!(edges(&copy, &original_id), edges(&ledger, &str::to_owned));
    assert_eq!((copy.get(names[2]).unwrap().id(), &*original_id("plain")), (names[2], "plain"));
}
