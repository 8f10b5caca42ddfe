//! What the repository publishes must match the code. Run with `UPDATE=1` to write it anew.

use std::fs;

use serde_json::Value;
use whyledger::{
    Code, Direction, KINDS, Options, VerifierKey, VerifyOptions, WalkOptions, json_schema,
    verify_bundle,
};

use whyledger_schema::Kind;

use crate::support::*;

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap_or_default()
}

fn assert_current(path: &str, text: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::write(repository().join(path), text).unwrap();
    }
    assert!(read(path) == text, "{path} is out of date; run the tests with UPDATE=1");
}

#[test]
fn the_json_schemas() {
    for (name, schema) in json_schema::all() {
        assert_current(&format!("schema/{name}"), &format!("{:#}\n", schema.as_value()));
    }
}

#[test]
fn the_tables_of_kinds_and_fault_codes() {
    let kinds = KINDS.iter().map(|rule| {
        let details: Vec<_> = rule
            .details
            .iter()
            .filter(|detail| detail.required)
            .map(|detail| format!("`{}`", detail.name))
            .collect();
        let name = if rule.name.is_empty() { "dotted".into() } else { format!("`{}`", rule.name) };
        format!(
            "| {name} | {} | {} | {} | {} |\n",
            rule.producers_in_words(),
            rule.parents_in_words(),
            details.join(", "),
            rule.meaning
        )
    });
    let schema = schemars::schema_for!(Code);
    let codes = schema.get("oneOf").unwrap().as_array().unwrap().iter();
    let codes = codes.map(|code| {
        format!(
            "| `{}` | {} |\n",
            code["const"].as_str().unwrap(),
            code["description"].as_str().unwrap().trim_end_matches('.')
        )
    });
    let tables = [
        (
            "| Kind | Producer | Parents | Required in `details` | For |\n|---|---|---|---|---|\n",
            kinds.collect::<String>(),
        ),
        ("| Code | Meaning |\n|---|---|\n", codes.collect()),
    ];
    let page = tables.into_iter().fold(read("docs/records.md"), |page, (header, rows)| {
        let (before, after) = page.split_once(header).unwrap();
        let rest: String =
            after.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
        format!("{before}{header}{rows}{rest}")
    });
    assert_current("docs/records.md", &page);
}

#[test]
fn the_readmes_example_is_the_one_that_is_compiled() {
    let example = read("engine/examples/embed.rs");
    assert!(
        read("README.md")
            .contains(&format!("```rust\n{}```", example.split_once("\n\n").unwrap().1))
    );
}

#[test]
fn what_format_1_stored_opens_verifies_and_answers_the_same() {
    let folder = copy_folder(&repository().join("migrations/format-1"));
    let keys: Vec<VerifierKey> =
        read("migrations/format-1/key").lines().map(|key| key.parse().unwrap()).collect();
    let (options, ledger) = (
        VerifyOptions { keys: &keys, ..VerifyOptions::default() },
        Options::new(&folder).org("demo").open_existing().unwrap(),
    );
    assert_sound(&ledger.verify(&options).unwrap());
    let kinds: Vec<_> = ledger
        .view()
        .unwrap()
        .records(0..ledger.size().unwrap())
        .map(|record| Kind::of(record.unwrap().kind()))
        .collect();
    assert_eq!(
        KINDS
            .iter()
            .filter(|rule| !kinds.contains(&rule.kind))
            .map(|rule| rule.name)
            .collect::<Vec<_>>(),
        [""; 0]
    );
    for bundle in ["ledger.bundle", "why.bundle"] {
        assert_sound(
            &verify_bundle(fs::File::open(folder.path().join(bundle)).unwrap(), &options).unwrap(),
        );
    }
    for line in read("migrations/format-1/why.ndjson").lines() {
        let expected: Value = serde_json::from_str(line).unwrap();
        let json = ledger
            .walk(expected["root"].as_str().unwrap(), Direction::Up, &WalkOptions::default())
            .unwrap()
            .to_json()
            .unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&json).unwrap()["records"], expected["records"]);
    }
}
