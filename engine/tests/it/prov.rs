//! Importing PROV-JSON.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use whyledger::{
    AsOf, Code, Direction, EraseOptions, Error, ExportFormat, GapCode, GapFilter, GapStatus, Grant,
    Imported, Ledger, Role, Selection, Target, WalkOptions,
};

use crate::support::*;

fn import(ledger: &Ledger, mut document: Value) -> Imported {
    if document.get("prefix").is_none() {
        document["prefix"] = json!({"ex": "urn:x:"});
    }
    ledger.import(document.to_string().as_bytes(), None).unwrap()
}

fn derivations(edges: &[(&str, &str)]) -> Value {
    let edge = |(index, (child, parent))| {
        (format!("_:{index}"), json!({"prov:generatedEntity": child, "prov:usedEntity": parent}))
    };
    json!({"wasDerivedFrom": edges.iter().copied().enumerate().map(edge).collect::<Value>()})
}

fn gaps(ledger: &Ledger, code: GapCode) -> Vec<(String, GapStatus)> {
    let gaps = ledger.gaps(&GapFilter { codes: vec![code], ..GapFilter::default() }).unwrap().gaps;
    gaps.into_iter().map(|gap| (gap.record.unwrap(), gap.status)).collect()
}

#[test]
fn the_provenance_challenge_gives_its_known_answers() {
    let Some(folder) = shared("data/prov/provenance-challenge") else { return };
    let (ledger, expected) = (
        Fixture::new(),
        serde_json::from_slice::<Value>(&fs::read(folder.join("expected.json")).unwrap()).unwrap(),
    );
    ledger.import(fs::File::open(folder.join("pc1.json")).unwrap(), None).unwrap();
    for answer in expected["answers"].as_array().unwrap() {
        for (direction, name) in [(Direction::Up, "ancestors"), (Direction::Down, "descendants")] {
            let chain = ledger
                .walk(answer["target"].as_str().unwrap(), direction, &WalkOptions::default())
                .unwrap();
            let found: BTreeSet<_> = ids(&chain)[1..]
                .iter()
                .map(|id| id.replace("http://www.ipaw.info/pc1/", "pc1:"))
                .collect();
            assert_eq!(json!(found), answer[name], "{name} of {}", answer["target"]);
            assert!(
                direction == Direction::Down
                    || json!(chain.steps.last().unwrap().depth) == answer["max_hops"]
            );
        }
    }
    let all = ledger.gaps(&GapFilter::default()).unwrap();
    assert_eq!((all.summary.total, gaps(&ledger, GapCode::Unattributed).len()), (32, 32));
    assert!(
        all.gaps
            .iter()
            .all(|gap| gap.record.as_deref() != Some(ledger.get("pc1:e11").unwrap().id()))
    );
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some("pc1:e28"))));
}

#[test]
fn every_real_document_imports_alone_and_together_and_a_second_time_adds_nothing() {
    let Some(folder) = shared("data/prov") else { return };
    let documents: Vec<_> = files(folder)
        .into_iter()
        .filter(|file| file.extension().unwrap() == "json" && !file.ends_with("expected.json"))
        .collect();
    assert_eq!(documents.len(), 50);
    let together = Fixture::new();
    for document in &documents {
        for ledger in [&Fixture::new(), &together] {
            let import = || {
                ledger
                    .import(fs::File::open(document).unwrap(), None)
                    .unwrap_or_else(|error| panic!("{document:?}: {error}"))
            };
            assert!(import().appended > 0);
            let size = ledger.size().unwrap();
            assert_eq!((import().appended, ledger.size().unwrap()), (0, size), "{document:?}");
        }
    }
    assert_sound(&check_bundle(&together, bundle(&together, None)));
}

#[test]
fn nothing_is_invented_and_the_document_is_kept() {
    let ledger = Fixture::new();
    let imported = import(
        &ledger,
        json!({
            "entity": {"ex:in": {"ex:size": 7}, "ex:out": [{}, {"ex:n": 2}]},
            "agent": {"ex:ana": {"prov:type": {"$": "prov:Person", "type": "xsd:QName"}}},
            "used": {"_:u": {"prov:activity": "ex:run", "prov:entity": "ex:in"}},
            "wasGeneratedBy": {"_:g": {"prov:activity": "ex:run", "prov:entity": "ex:out", "prov:time": "2020-01-01T10:00:00"}},
            "wasAssociatedWith": {"_:w": {"prov:activity": "ex:run", "prov:agent": "ex:ana"}},
            "novelRelation": {"_:n": {}},
        }),
    );
    let (input, output) = (ledger.get("ex:in").unwrap(), ledger.get("urn:x:out").unwrap());
    assert_eq!(
        (input.produced_by(), input.confidence(), input.body().value),
        ("adapter:prov", None, r#"{"ex:size":7}"#)
    );
    assert_eq!((output.produced_by(), output.produced_at()), ("user:urn:x:ana", None));
    assert_eq!(
        (output.inferred_parents().collect::<Vec<_>>(), output.detail("times")),
        (vec!["urn:x:in"], Some(r#"["2020-01-01T10:00:00"]"#))
    );
    assert_eq!(why(&ledger, "ex:out"), ["urn:x:out", "urn:x:in"]);
    let source = ledger.view().unwrap().record(output.control().source.unwrap()).unwrap();
    assert!(
        source.kind() == "evidence"
            && source.body().value.contains("novelRelation")
            && imported.notes[0].contains("novelRelation")
    );
}

#[test]
fn a_late_parent_is_linked_and_closes_its_gap() {
    let ledger = Fixture::new();
    import(&ledger, derivations(&[("ex:child", "ex:parent")]));
    assert_eq!(gaps(&ledger, GapCode::Dangling), [("urn:x:child".into(), GapStatus::Open)]);
    let before = ledger.size().unwrap() - 1;
    import(
        &ledger,
        with(derivations(&[("ex:parent", "ex:source")]), json!({"entity": {"ex:source": {}}})),
    );

    assert_eq!(gaps(&ledger, GapCode::Dangling), [("urn:x:child".into(), GapStatus::Closed)]);
    assert_eq!(why(&ledger, "ex:child"), ["urn:x:child", "urn:x:parent", "urn:x:source"]);
    assert_eq!(ledger.impact("ex:source").unwrap().count(), 3);
    assert_eq!(ledger.path("ex:source", "ex:child", None).unwrap().count(), 3);
    assert!(ledger.get("ex:child").unwrap().late_parents().eq(["urn:x:parent"]));
    let then = WalkOptions { as_of: Some(AsOf::Seq(before)), ..WalkOptions::default() };
    assert_eq!(ledger.walk("ex:child", Direction::Up, &then).unwrap().count(), 1);
    let bundle = bundle(&ledger, Some("ex:child"));
    assert!(check_bundle(&ledger, &bundle).ok && bundle.contains("urn:x:source"));
}

#[test]
fn an_edge_that_would_close_a_cycle_becomes_a_gap_once() {
    let ledger = Fixture::new();
    import(
        &ledger,
        derivations(&[("ex:a", "ex:b"), ("ex:b", "ex:a"), ("ex:c", "ex:a"), ("ex:c", "ex:c")]),
    );
    assert_eq!(gaps(&ledger, GapCode::Cycle).len(), 2);
    import(&ledger, derivations(&[("ex:b", "ex:c")]));
    import(&ledger, derivations(&[("ex:b", "ex:c"), ("ex:b", "ex:a")]));
    assert_eq!(gaps(&ledger, GapCode::Cycle).len(), 3);
    assert_eq!(why(&ledger, "ex:c"), ["urn:x:c", "urn:x:a", "urn:x:b"]);
}

#[test]
fn a_qualified_name_works_while_it_is_unambiguous() {
    let ledger = Fixture::new();
    import(
        &ledger,
        json!({"prefix": {"a": "urn:one:", "b": "urn:one:", "default": "urn:one:"}, "entity": {"a:x": {}, "b:x": {}, "a:y": {}}}),
    );
    assert!(["a:x", "b:x", "x"].iter().all(|name| ledger.get(name).unwrap().id() == "urn:one:x"));
    import(&ledger, json!({"prefix": {"a": "urn:two:"}, "entity": {"a:x": {}}}));
    assert!(
        matches!(ledger.get("a:x"), Err(Error::Invalid(why)) if why.contains("urn:one:x") && why.contains("urn:two:x"))
    );
    assert_eq!(ledger.get("a:y").unwrap().id(), "urn:one:y");
}

#[test]
fn a_bad_document_is_refused_whole_with_its_place() {
    let ledger = Fixture::new();
    for (document, code, pointer) in [
        (r#"{"entity": {"SECRET": {}, "b": 7}}"#, Code::InvalidDocument, "/entity/b"),
        (r#"{"entity": {"SECRET": {}, "b\u0001": {}}}"#, Code::InvalidId, "/entity/b\u{1}"),
        (
            r#"{"used": {"_:u": {"prov:activity": 7}}}"#,
            Code::InvalidDocument,
            "/used/_:u/prov:activity",
        ),
        (r#"{"@context": [], "@graph": []}"#, Code::InvalidDocument, "/@context"),
        (r#"{"id": "SECRET"}"#, Code::UnknownFormat, ""),
        (r#"{"entity": {"SECRET""#, Code::InvalidJson, ""),
    ] {
        let before = ledger.size().unwrap();
        let error = ledger.import(document.as_bytes(), None).unwrap_err();
        assert_eq!(
            (error.faults()[0].code, &*error.faults()[0].pointer, ledger.size().unwrap()),
            (code, pointer, before + 1)
        );
    }
    assert!(!any_file_holds(&ledger.folder, "SECRET"));
}

fn described(value: &str) -> Value {
    json!({"entity": {"ex:person": {"ex:note": value}}})
}

#[test]
fn erasure_reaches_every_document_that_describes_a_record() {
    let ledger = Fixture::new();
    let erase = |skip_blocked| {
        let options = EraseOptions { skip_blocked, ..EraseOptions::default() };
        ledger.erase(&Target::Id("ex:person".into()), &reviewer(), "Asked", options).unwrap().erased
    };
    import(&ledger, described("SECRET one"));
    import(&ledger, described("SECRET two"));
    let first = ledger.get("ex:person").unwrap().control().source.unwrap();
    let first = Target::Id(ledger.view().unwrap().id(first).unwrap().into());
    ledger.hold(&first, &reviewer(), "Appeal").unwrap();
    assert_eq!(erase(true), 2);
    assert!(
        any_file_holds(&ledger.folder, "SECRET one")
            && !any_file_holds(&ledger.folder, "SECRET two")
    );
    ledger.release(&first, &reviewer(), "Closed").unwrap();
    assert_eq!(erase(false), 1);
    assert!(!any_file_holds(&ledger.folder, "SECRET"));
}

#[test]
fn a_document_is_as_restricted_as_what_it_describes() {
    let ledger = Fixture::new();
    import(&ledger, described("SECRET one"));
    import(&ledger, described("SECRET two"));
    let auditor = ledger.create_token(Grant::new(Role::Auditor, None)).unwrap().token;
    let seen =
        || export(&ledger.authenticate(&auditor).unwrap(), Selection::All, ExportFormat::Ndjson);
    assert!(seen().contains("SECRET two"));
    ledger.add([level_change("v", "urn:x:person", "internal", "restricted")]);
    import(&ledger, described("SECRET three"));
    assert!(!seen().contains("SECRET"));
}

#[test]
fn a_bundle_verifies_when_a_successor_has_a_late_parent() {
    let ledger =
        Fixture::with([record("a", &[]), with(record("urn:x:b", &[]), json!({"supersedes": "a"}))]);
    import(&ledger, with(derivations(&[("ex:b", "ex:late")]), json!({"entity": {"ex:late": {}}})));
    assert_eq!(why(&ledger, "urn:x:b").len(), 3);
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some("a"))));
}

#[test]
fn a_long_chain_can_be_linked_late() {
    let ledger = Fixture::new();
    let names: Vec<_> = (0..30_000).map(|index| format!("ex:{index:05}")).collect();
    let entities: Value = names.iter().map(|name| (name.clone(), json!({}))).collect();
    import(&ledger, json!({"entity": entities}));
    let edges: Vec<_> = names.windows(2).map(|pair| (&*pair[1], &*pair[0])).collect();
    import(&ledger, derivations(&edges));
    assert_eq!(ledger.lineage("ex:29999").unwrap().count(), 30_000);
}

#[test]
fn an_export_imports_with_the_same_producers_gaps_and_names() {
    let (ledger, again) = (Fixture::new(), Fixture::new());
    let attribution =
        json!({"wasAttributedTo": {"_:a": {"prov:entity": "ex:out", "prov:agent": "ex:bot"}}});
    import(
        &ledger,
        with(
            with(derivations(&[("ex:out", "ex:in")]), attribution),
            json!({"entity": {"ex:in": {}}}),
        ),
    );
    ledger.add([
        record("urn:x:measured", &[]),
        with(record("urn:x:said", &[]), json!({"producedBy": "reviewer:ana"})),
    ]);
    again.import(export(&ledger, Selection::All, ExportFormat::Prov).as_bytes(), None).unwrap();

    let producer = |name| again.get(name).unwrap().produced_by().to_owned();
    assert_eq!([producer("ex:out"), producer("ex:in")], ["agent:urn:x:bot", "adapter:prov"]);
    assert!(
        producer("ex:measured").starts_with("tool:") && producer("ex:said").starts_with("user:")
    );
    for code in [GapCode::Unattributed, GapCode::Ungrounded] {
        assert_eq!(gaps(&again, code), gaps(&ledger, code));
    }
}

#[test]
fn late_links_are_made_in_order_unless_they_close_a_cycle() {
    const ENTITIES: usize = 12;
    for seed in 0..20 {
        let (ledger, mut rng) = (Fixture::new(), fastrand::Rng::with_seed(seed));
        let names: Vec<_> = (0..ENTITIES).map(|index| format!("urn:x:{index:02}")).collect();
        let entities: Value = names.iter().map(|name| (name.clone(), json!({}))).collect();
        // Each entity's ancestors, itself included.
        let mut above: Vec<BTreeSet<usize>> = (0..ENTITIES).map(|index| [index].into()).collect();
        import(&ledger, json!({"entity": entities}));
        for _ in 0..3 {
            let mut edges: Vec<_> =
                (0..7).map(|_| (rng.usize(..ENTITIES), rng.usize(..ENTITIES))).collect();
            edges.sort_by_key(|(child, _)| *child);
            let named: Vec<_> =
                edges.iter().map(|edge| (&*names[edge.0], &*names[edge.1])).collect();
            import(&ledger, with(derivations(&named), json!({"entity": entities})));
            for (child, parent) in edges {
                let gained = above[parent].clone();
                let heirs =
                    above.iter_mut().filter(|set| set.contains(&child) && !gained.contains(&child));
                heirs.for_each(|set| set.extend(&gained));
            }
        }
        for (name, above) in names.iter().zip(above) {
            let expected = above.into_iter().map(|index| names[index].clone());
            assert_eq!(BTreeSet::from_iter(why(&ledger, name)), expected.collect(), "seed {seed}");
        }
    }
}
