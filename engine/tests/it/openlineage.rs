//! OpenLineage events, the versions that they make, and questions by name.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};
use whyledger::{
    Code, EraseOptions, Filter, GapFilter, Grant, Ledger, Role, Target, Visibility, WalkOptions,
    openlineage::{
        ColumnOptions, Evidence,
        Flow::{self, Downstream, Upstream},
        Name, State,
    },
};

use crate::support::*;

fn name(name: &str) -> Name {
    Name::new("ns", name.to_owned())
}

/// An event of the run `run`, whose job is named by the letters that its id starts with.
fn event(kind: &str, run: &str, second: usize, inputs: &[&str], outputs: &[&str]) -> Value {
    let named = |names: &[&str]| names.iter().map(|each| json!(name(each))).collect::<Vec<_>>();
    let time = whyledger::time::format((1_772_366_400 + second as i64) * whyledger::time::SECOND);
    json!({"eventType": kind, "eventTime": time, "run": {"runId": run},
        "job": name(run.trim_end_matches(|c: char| c.is_ascii_digit())), "inputs": named(inputs), "outputs": named(outputs)})
}

/// A run that starts at `second` and completes five seconds later.
fn run(id: &str, second: usize, inputs: &[&str], outputs: &[&str]) -> [Value; 2] {
    [event("START", id, second, inputs, outputs), event("COMPLETE", id, second + 5, &[], &[])]
}

fn one_by_one(events: impl IntoIterator<Item = Value>) -> Fixture {
    let ledger = Fixture::new();
    send(&ledger, events);
    ledger
}

fn send(ledger: &Ledger, events: impl IntoIterator<Item = Value>) {
    events
        .into_iter()
        .for_each(|event| _ = ledger.receive_event(event.to_string().as_bytes()).unwrap());
}

fn reached(ledger: &Ledger, dataset: &str, flow: Flow) -> Vec<String> {
    let lineage = ledger.dataset_lineage(&name(dataset), flow, None).unwrap();
    lineage.datasets.into_iter().map(|dataset| dataset.name.name.into()).collect()
}

fn current(ledger: &Ledger, dataset: &Name) -> String {
    let versions = ledger.dataset_versions(dataset, 100, None).unwrap().versions;
    versions.into_iter().find(|version| version.current).unwrap().id
}

/// What a run read: each dataset, the run that wrote that version, and a `?` if that is inferred.
fn read_by(ledger: &Ledger, run: &str) -> BTreeSet<String> {
    let run = ledger.get(ledger.run(run).unwrap().run.id).unwrap();
    let parents = run.derived_from().chain(run.late_parents()).map(|id| ledger.get(id).unwrap());
    let shown = parents.filter_map(|parent| {
        let mark = if run.inferred_parents().any(|id| id == parent.id()) { "?" } else { "" };
        Some(format!(
            "{}@{}{mark}",
            parent.label("dataset")?,
            parent.label("run").unwrap_or_default()
        ))
    });
    shown.collect()
}

fn set<const N: usize>(texts: [&str; N]) -> BTreeSet<String> {
    texts.map(String::from).into()
}

/// Every answer by name, without the ids that are a ledger's own.
fn answers(ledger: &Ledger) -> Value {
    fn without_ids(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.remove("id");
                members.values_mut().for_each(without_ids)
            }
            Value::Array(elements) => elements.iter_mut().for_each(without_ids),
            _ => {}
        }
    }
    let (names, mut all) = (ledger.search_names("", usize::MAX).unwrap(), Vec::new());
    let options = ColumnOptions { filters: true, ..ColumnOptions::default() };
    for flow in [Upstream, Downstream] {
        for dataset in &names.datasets {
            all.push(json!(ledger.dataset_lineage(dataset, flow, None).unwrap()));
            all.push(json!(ledger.column_lineage(dataset, flow, &options).unwrap()));
            all.push(json!(ledger.dataset_versions(dataset, usize::MAX, None).unwrap()));
        }
        for job in &names.jobs {
            all.push(json!(ledger.job_lineage(job, flow, None).unwrap()));
            let runs = ledger.job_runs(job, usize::MAX, None).unwrap().runs;
            all.extend(runs.iter().map(|run| json!(ledger.run(&run.run_id).unwrap())));
        }
    }
    let mut all = json!([names, all]);
    without_ids(&mut all);
    all
}

#[test]
fn why_on_a_version_reaches_its_run_the_sql_and_the_versions_read() {
    let [mut start, end] = run("join1", 20, &["a", "raw"], &["b"]);
    start["job"]["facets"] = json!({"sql": {"query": "SELECT 1"}, "acme": {"n": 1.10}});
    let ledger = one_by_one(
        [run("load1", 0, &[], &["a"]), run("load2", 10, &[], &["a"]), [start.clone(), end]]
            .concat(),
    );
    send(&ledger, run("load3", 30, &[], &["a"]));

    let version = current(&ledger, &name("b"));
    let chain: Vec<_> = ledger.lineage(&version).unwrap().map(Result::unwrap).collect();
    let kinds: Vec<_> =
        chain.iter().map(|record| record.kind().replace("openlineage.", "")).collect();
    assert_eq!(kinds, ["version", "run", "version", "sql", "source", "run"]);
    assert_eq!(
        (chain[0].produced_by(), chain[3].body().value),
        ("tool:ns/join", r#"{"query":"SELECT 1"}"#)
    );
    assert_eq!(read_by(&ledger, "join1"), set(["a@load2", "raw@"]));
    let kept = ledger.view().unwrap().record(chain[1].control().source.unwrap()).unwrap();
    assert_eq!(kept.body().value, start.to_string());

    let size = ledger.size().unwrap();
    assert!(!ledger.receive_event(format!("{start:#}").as_bytes()).unwrap());
    assert_eq!(ledger.size().unwrap(), size);
    assert!(ledger.gaps(&GapFilter::default()).unwrap().gaps.is_empty());
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some(&version))));
}

#[test]
fn a_late_or_repeated_start_never_undoes_an_end() {
    let ledger = one_by_one([
        event("COMPLETE", "job1", 9, &[], &["b"]),
        event("START", "job1", 20, &["a"], &[]),
        event("START", "job1", 3, &[], &[]),
        event("OTHER", "job1", 30, &[], &[]),
        event("OTHER", "job2", 40, &[], &[]),
    ]);
    let runs = ledger.job_runs(&name("job"), 10, None).unwrap().runs;
    assert_eq!((runs[0].state, runs[1].state), (State::Other, State::Complete));
    assert_eq!(runs[1].started_at.as_deref(), Some("2026-03-01T12:00:03.000000Z"));
    assert_eq!(
        (reached(&ledger, "b", Upstream), read_by(&ledger, "job1")),
        (vec!["a".into()], set(["a@"]))
    );
}

#[test]
fn runs_that_fail_abort_or_never_end_have_marked_edges_and_no_current_version() {
    let ledger = one_by_one(run("good1", 0, &[], &["t"]));
    send(
        &ledger,
        [
            event("FAIL", "bad1", 10, &["x"], &["t"]),
            event("ABORT", "bad2", 11, &["x"], &["t"]),
            event("RUNNING", "stream1", 12, &["y"], &["t", "live"]),
            event("COMPLETE", "reader1", 20, &["t", "live"], &[]),
        ],
    );
    let jobs = ledger.dataset_lineage(&name("t"), Upstream, None).unwrap().jobs;
    let evidence: Vec<_> = jobs.iter().map(|job| job.evidence).collect();
    assert_eq!(evidence, [Evidence::Failed, Evidence::Complete, Evidence::Unfinished]);
    let versions = ledger.dataset_versions(&name("t"), 10, None).unwrap().versions;
    let states: Vec<_> =
        versions.iter().map(|version| (version.run.state, version.current)).collect();
    assert_eq!(
        states,
        [
            (State::Running, false),
            (State::Abort, false),
            (State::Fail, false),
            (State::Complete, true)
        ]
    );
    assert_eq!(read_by(&ledger, "reader1"), set(["live@stream1?", "t@good1", "t@stream1?"]));

    let mut drop = event("COMPLETE", "drop1", 30, &[], &["t"]);
    drop["outputs"][0]["facets"] =
        json!({"lifecycleStateChange": {"lifecycleStateChange": "DROP"}});
    send(&ledger, [drop]);
    let versions = ledger.dataset_versions(&name("t"), 10, None).unwrap().versions;
    assert!(versions[0].dropped && versions.iter().all(|version| !version.current));
}

#[test]
fn a_job_that_reads_and_writes_one_table_makes_a_chain_of_versions() {
    for step in [10, 0] {
        let events: Vec<_> = (1..=3)
            .flat_map(|number| run(&format!("merge{number}"), step * number, &["t"], &["t"]))
            .collect();
        let (singly, together) = (one_by_one(events.clone()), Fixture::new());
        together.import(ndjson(events).as_bytes(), None).unwrap();
        for ledger in [singly, together] {
            let mark = if step == 0 { "?" } else { "" };
            assert_eq!(read_by(&ledger, "merge1"), set(["t@"]));
            assert_eq!(read_by(&ledger, "merge3"), set([&format!("t@merge2{mark}")]));
            let lineage = ledger.dataset_lineage(&name("t"), Upstream, None).unwrap();
            assert_eq!((lineage.datasets.len(), lineage.jobs.len()), (0, 1));
            assert!(ledger.gaps(&GapFilter::default()).unwrap().gaps.is_empty());
        }
    }
}

#[test]
fn a_version_that_is_reported_late_reaches_the_runs_that_read_it() {
    let labelled = |mut event: Value, side: &str| {
        event[side][0]["facets"] = json!({"version": {"datasetVersion": "v7"}});
        event
    };
    let ledger = one_by_one(run("load1", 0, &[], &["a"]));
    let ([write_start, write_end], [read_start, read_end]) =
        (run("load2", 10, &[], &["a"]), run("use1", 20, &["a"], &[]));
    send(&ledger, [write_start, read_start, write_end]);
    assert_eq!(read_by(&ledger, "use1"), set(["a@load2"]));
    send(&ledger, [read_end, labelled(event("COMPLETE", "use2", 50, &["b"], &[]), "inputs")]);
    send(&ledger, [run("use3", 70, &["c"], &[]), run("load3", 60, &[], &["c"])].concat());
    assert_eq!(read_by(&ledger, "use3"), set(["c@", "c@load3?"]));

    send(
        &ledger,
        [
            labelled(event("COMPLETE", "load4", 40, &[], &["b"]), "outputs"),
            event("COMPLETE", "load5", 45, &[], &["b"]),
        ],
    );
    let behind = why(&ledger, &ledger.run("use2").unwrap().run.id);
    let versions = ledger.dataset_versions(&name("b"), 10, None).unwrap().versions;
    assert_eq!(versions[1].dataset_version.as_deref(), Some("v7"));
    assert!(behind.contains(&versions[1].id) && !behind.contains(&versions[0].id));
}

#[test]
fn edges_are_each_runs_own_and_a_lineage_facet_narrows_them() {
    let mut exact = event("COMPLETE", "split1", 9, &[], &[]);
    let entry = json!({"namespace": "ns", "name": "p", "type": "DATASET", "inputs": [{"namespace": "ns", "name": "c"}],
        "fields": {"f": {"inputs": [{"namespace": "ns", "name": "c", "field": "g"}]}}});
    exact["job"]["facets"] = json!({"lineage": {"entries": [entry, {"type": "JOB", "namespace": "ns", "name": "other"}]}});
    let mut declared = event("COMPLETE", "planned", 0, &["q"], &["r"]);
    declared.as_object_mut().unwrap().remove("run");
    let ledger =
        one_by_one([run("job1", 0, &["a"], &["x"]), run("job2", 10, &["b"], &["y"])].concat());
    send(&ledger, [event("START", "split1", 0, &["c", "d"], &["p", "q"]), exact, declared]);

    assert_eq!(
        [reached(&ledger, "x", Upstream), reached(&ledger, "b", Downstream)],
        [["a"], ["y"]]
    );
    assert_eq!(
        (reached(&ledger, "p", Upstream), reached(&ledger, "r", Upstream)),
        (vec!["c".into()], ["q", "c", "d"].map(String::from).into())
    );
    assert_eq!(ledger.job_lineage(&name("job"), Downstream, None).unwrap().datasets.len(), 2);
    let near = ledger.dataset_lineage(&name("r"), Upstream, Some(1)).unwrap();
    assert_eq!(
        (near.jobs[0].evidence, near.datasets.len(), near.truncated),
        (Evidence::Declared, 1, true)
    );
    let columns =
        ledger.column_lineage(&name("c"), Downstream, &ColumnOptions::default()).unwrap().columns;
    assert_eq!(json!(columns), json!([{"depth": 1, "namespace": "ns", "name": "p", "field": "f"}]));
}

#[test]
fn columns_that_bear_on_all_rows_are_followed_only_on_request() {
    let mut written = event("COMPLETE", "job1", 0, &["a"], &["b"]);
    let column = |field: &str, kind: &str| json!([{"namespace": "ns", "name": "a", "field": field, "transformations": [{"type": kind, "masking": kind == "DIRECT"}]}]);
    written["outputs"][0]["facets"] = json!({"columnLineage": {"fields": {"hash": {"inputFields": column("email", "DIRECT")}}, "dataset": column("age", "INDIRECT")}});
    let ledger = one_by_one([written]);
    let ask = |dataset, field: &str, flow, filters| {
        let options = ColumnOptions { field: Some(field.into()), filters, depth: None };
        let edges = ledger.column_lineage(&name(dataset), flow, &options).unwrap().edges;
        edges
            .into_iter()
            .map(|edge| format!("{}>{} {}", edge.from.field, edge.to.field, edge.masking))
            .collect::<Vec<_>>()
    };
    assert_eq!(ask("b", "hash", Upstream, false), ["email>hash true"]);
    assert_eq!(ask("b", "hash", Upstream, true), ["age>hash false", "email>hash true"]);
    assert_eq!([false, true].map(|filters| ask("a", "age", Downstream, filters).len()), [0, 1]);
}

#[test]
fn a_parent_run_launches_and_is_not_derived_from() {
    let mut child = event("COMPLETE", "task1", 5, &[], &["t"]);
    child["run"]["facets"] = json!({"parent": {"run": {"runId": "DAG1"}, "job": name("dag")}});
    let ledger = one_by_one([child, event("START", "task1", 1, &[], &[])]);
    assert_eq!(ledger.run("task1").unwrap().run.parent.as_deref(), Some("dag1"));
    assert!(ledger.run("dag1").is_err());
    send(&ledger, run("dag1", 0, &[], &[]));
    assert_eq!(ledger.run("dag1").unwrap().children[0].run_id, "task1");
    assert_eq!(why(&ledger, &current(&ledger, &name("t"))).len(), 2);
}

#[test]
fn odd_names_and_times_are_taken_as_they_are() {
    let names = [
        ("s3://a/b", "c"),
        ("s3://a", "b/c"),
        ("a b", " 🕷\n"),
        ("", ""),
        ("ns", &*"🕷".repeat(500)),
    ]
    .map(|(namespace, name)| Name::new(namespace.to_owned(), name.to_owned()));
    let times = [
        "2026-03-01T12:00:00",
        "2026-03-01T12:00:01.123456789Z",
        "2026-07-01T13:00:02+01:00[Europe/London]",
        "2026-07-01T12:00:03[Europe/London]",
    ];
    let ledger = Fixture::new();
    for (index, time) in times.iter().enumerate() {
        let id = format!("00000000-0000-4000-8000-00000000000{index}");
        let (input, output) = (&names[index], &names[index + 1]);
        send(
            &ledger,
            [
                json!({"eventTime": time, "eventType": "complete", "run": {"runId": id, "facets": null}, "job": output, "inputs": [input], "outputs": [output]}),
            ],
        );
        assert_eq!(
            ledger.get(&id).unwrap().produced_at().is_some(),
            matches!(index, 1 | 2),
            "{time}"
        );
        assert_eq!(ledger.run(&id).unwrap().run.job, *output);
    }
    let lineage = ledger.dataset_lineage(&names[4], Upstream, None).unwrap();
    assert!(lineage.datasets.iter().rev().map(|dataset| &dataset.name).eq(&names[..4]));
    assert_eq!(why(&ledger, &current(&ledger, &names[4])).len(), 9);
    assert_eq!(ledger.search_names("S3://A", 10).unwrap().datasets.len(), 2);
}

#[test]
fn an_event_that_cannot_be_placed_is_refused_by_its_place() {
    let ledger = Fixture::new();
    let good = event("START", "job1", 0, &["a"], &[]);
    let broken = |pointer: &str, value: Value| {
        let mut event = good.clone();
        *event.pointer_mut(pointer).unwrap() = value;
        event
    };
    for (pointer, value, at) in [
        ("/eventTime", json!("noon"), "/eventTime"),
        ("/inputs/0/name", json!(7), "/inputs/0/name"),
        ("/inputs", json!({}), "/inputs"),
        ("/run/runId", Value::Null, "/run"),
        ("/job", Value::Null, ""),
    ] {
        let error =
            ledger.receive_event(broken(pointer, value).to_string().as_bytes()).unwrap_err();
        assert_eq!(error.faults()[0].pointer, at);
    }
    let report = ledger
        .receive_events(json!([7, good, broken("/eventTime", Value::Null)]).to_string().as_bytes())
        .unwrap();
    let failed: Vec<_> = report.failed_events.iter().map(|failed| failed.index).collect();
    assert_eq!(
        (report.status, report.summary.successful, failed),
        ("partial_success", 1, vec![0, 2])
    );
    assert_eq!(ledger.gaps(&GapFilter::default()).unwrap().gaps.len(), 6);
    assert_eq!(ledger.receive_events(b"[]").unwrap().status, "success");
    for no_array in ["", "{}"] {
        assert_eq!(refusal(ledger.receive_events(no_array.as_bytes())), [Code::WrongType]);
    }

    let grant = Grant { producers: vec!["tool:ns/job".into()], ..Grant::new(Role::Writer, None) };
    let confined = ledger.authenticate(&ledger.create_token(grant).unwrap().token).unwrap();
    send(&confined, run("job2", 0, &["a"], &["b"]));
    send(&ledger, run("theirs1", 0, &[], &[]));
    let mut intruder = event("FAIL", "theirs1", 9, &[], &[]);
    intruder["job"] = json!(name("job"));
    assert_eq!(refusal(confined.receive_event(intruder.to_string().as_bytes())), [Code::Forbidden]);
    assert_eq!(
        refusal(
            confined.receive_event(event("START", "other1", 0, &[], &[]).to_string().as_bytes())
        ),
        [Code::Forbidden]
    );
}

fn random_events(random: &mut fastrand::Rng) -> Vec<Value> {
    let kinds = ["START", "START", "RUNNING", "COMPLETE", "COMPLETE", "FAIL", "ABORT", "OTHER"];
    let some = |random: &mut fastrand::Rng| {
        ["a", "b", "c", "d", "e"].into_iter().filter(|_| random.u8(..5) == 0).collect::<Vec<_>>()
    };
    let one = |_| {
        let id = format!("{}{}", ["x", "y", "z"][random.usize(..3)], random.u8(..3));
        let mut event =
            event(kinds[random.usize(..8)], &id, random.usize(..6), &some(random), &some(random));
        if let Some(output) = event["outputs"].get_mut(0).filter(|_| random.bool()) {
            let input =
                json!({"namespace": "ns", "name": "a", "field": random.u8(..3).to_string()});
            output["facets"] = json!({"columnLineage": {"fields": {"0": {"inputFields": [input]}}},
                "version": {"datasetVersion": id.to_string()}});
        }
        event
    };
    (0..30).map(one).collect()
}

#[test]
fn events_in_any_order_give_the_same_answers_as_a_naive_model() {
    for seed in 0..20 {
        println!("seed {seed}");
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut events = random_events(random);
        let whole = Fixture::new();
        whole.import(json!(events).to_string().as_bytes(), None).unwrap();
        random.shuffle(&mut events);
        assert_eq!(answers(&one_by_one(events.clone())), answers(&whole));

        let sides = |run: &Value, side: &str| {
            let of_run = events.iter().filter(|event| event["run"] == *run);
            of_run
                .flat_map(|event| event[side].as_array().unwrap())
                .map(|dataset| dataset["name"].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        let mut expected = set(["a"]);
        for run in events.iter().map(|event| &event["run"]).cycle().take(5 * events.len()) {
            if sides(run, "inputs").iter().any(|input| expected.contains(input)) {
                expected.extend(sides(run, "outputs"));
            }
        }
        expected.remove("a");
        assert_eq!(BTreeSet::from_iter(reached(&whole, "a", Downstream)), expected);
    }
}

fn events_in(folder: &Path) -> Vec<Vec<Value>> {
    let mut paths = files(folder);
    paths.retain(|path| !path.ends_with("SOURCE.md") && !path.ends_with("expected.json"));
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    let read = |path| {
        let text = fs::read_to_string(path).unwrap();
        let values =
            serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
        values.flat_map(|value| value.as_array().cloned().unwrap_or(vec![value])).collect()
    };
    let by_file: Vec<Vec<Value>> = paths.into_iter().map(read).collect();
    if folder.ends_with("marquez-samples") { by_file } else { vec![by_file.concat()] }
}

#[test]
fn real_streams_give_the_same_answers_in_order_and_shuffled() {
    let Some(data) = shared("data/openlineage") else { return };
    let folders = fs::read_dir(&data)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("schema"));
    let streams: Vec<_> = folders.flat_map(|folder| events_in(&folder)).collect();
    assert_eq!(streams.len(), 18);
    for mut events in streams {
        let ledger = one_by_one(events.clone());
        let stored = ledger
            .find(
                &Filter { kinds: vec!["evidence".into()], ..Filter::default() },
                &WalkOptions::default(),
            )
            .unwrap();
        assert!(
            stored
                .records()
                .map(|record| record.unwrap().value::<Value>().unwrap().unwrap())
                .eq(events.clone())
        );
        assert_eq!(ledger.gaps(&GapFilter::default()).unwrap().gaps, []);
        fastrand::Rng::with_seed(1).shuffle(&mut events);
        assert_eq!(answers(&one_by_one(events)), answers(&ledger));
    }
    let hive = one_by_one(events_in(&data.join("spark-dataproc-hive")).concat());
    let table = |text| hive.search_names(text, 1).unwrap().datasets.remove(0);
    assert!(why(&hive, &current(&hive, &table("/t2"))).contains(&current(&hive, &table("/t1"))));
}

#[test]
fn the_food_delivery_answers_come_out() {
    let Some(folder) = shared("data/openlineage/marquez-food-delivery") else { return };
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let target = |answer: &Value| {
        Name::new(
            answer["target"][0].as_str().unwrap().to_owned(),
            answer["target"][1].as_str().unwrap().to_owned(),
        )
    };
    let listed = |found: Value, most: u64| {
        let near =
            found.as_array().unwrap().iter().filter(|each| each["depth"].as_u64().unwrap() <= most);
        let parts = near.map(|each| {
            ["namespace", "name", "field"]
                .iter()
                .filter_map(|part| each[part].as_str())
                .collect::<Vec<_>>()
        });
        json!(parts.collect::<BTreeSet<_>>())
    };
    let mut events = events_in(&folder).concat();
    for seed in 0..3 {
        let ledger = one_by_one(events.clone());
        for answer in expected["answers"].as_array().unwrap() {
            for flow in [Upstream, Downstream] {
                let lineage = ledger.dataset_lineage(&target(answer), flow, None).unwrap();
                assert_eq!(listed(json!(lineage.datasets), 99), answer[flow.name()]);
                assert_eq!(listed(json!(lineage.jobs), 99), answer[format!("{flow}_jobs")]);
            }
            let upstream =
                ledger.dataset_lineage(&target(answer), Upstream, None).unwrap().datasets;
            assert_eq!(listed(json!(upstream), 1), answer["direct_upstream"]);
            assert_eq!(upstream.last().map_or(0, |farthest| farthest.depth), answer["max_hops"]);
            let behind =
                ledger.lineage(current(&ledger, &target(answer))).unwrap().map(Result::unwrap);
            let versions: BTreeSet<_> = behind
                .filter(|record| record.kind() == "openlineage.version")
                .map(|record| record.id().to_owned())
                .collect();
            assert_eq!(versions.len(), upstream.len() + 1);
        }
        for answer in expected["column_answers"].as_array().unwrap() {
            let options = ColumnOptions {
                field: answer["target"][2].as_str().map(Into::into),
                ..ColumnOptions::default()
            };
            let columns =
                ledger.column_lineage(&target(answer), Upstream, &options).unwrap().columns;
            assert_eq!(listed(json!(columns), 99), answer["column_upstream"]);
        }
        let names = ledger.search_names("", 99).unwrap();
        assert_eq!(
            json!([names.datasets.len(), names.jobs.len()]),
            json!([expected["counts"]["datasets"], expected["counts"]["jobs"]])
        );
        fastrand::Rng::with_seed(seed).shuffle(&mut events);
    }
}

#[test]
fn check_agrees_with_the_published_schema() {
    let Some(data) = shared("data/openlineage") else { return };
    let schema =
        serde_json::from_slice(&fs::read(data.join("schema/OpenLineage.json")).unwrap()).unwrap();
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let (random, mut verdicts) = (&mut fastrand::Rng::with_seed(1), [0; 2]);
    let pointers = [
        "/eventType",
        "/eventTime",
        "/run",
        "/run/runId",
        "/job",
        "/job/name",
        "/job/facets",
        "/inputs",
        "/inputs/0",
        "/dataset",
        "/producer",
    ];
    for event in ["marquez-samples", "dbt-postgres", "data-rentgen"]
        .iter()
        .flat_map(|name| events_in(&data.join(name)).concat())
    {
        for round in 0..6 {
            let mut event = event.clone();
            if let Some(member) =
                event.pointer_mut(pointers[random.usize(..pointers.len())]).filter(|_| round > 0)
            {
                *member =
                    [json!(null), json!("x"), json!({}), json!([])][random.usize(..4)].clone();
            }
            let faults =
                whyledger::check(event.to_string().as_bytes(), whyledger::Format::OpenLineage)
                    .unwrap()
                    .unwrap();
            assert_eq!(faults.is_empty(), validator.is_valid(&event), "{faults:?}");
            verdicts[usize::from(faults.is_empty())] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 40), "{verdicts:?}");
}

#[test]
fn the_catalog_follows_erasure_and_visibility() {
    let ledger = one_by_one(
        [
            run("open1", 0, &["a"], &["b"]),
            run("hush1", 10, &["b"], &["secret"]),
            run("gone1", 10, &["b"], &["private"]),
        ]
        .concat(),
    );
    let other = place(&ledger.folder).open().unwrap();
    let reader = |level| {
        ledger
            .authenticate(
                &ledger.create_token(Grant::new(Role::Reader, Some(level))).unwrap().token,
            )
            .unwrap()
    };
    let internal = reader(Visibility::Internal);
    for handle in [&*ledger, &other, &internal] {
        assert_eq!(reached(handle, "a", Downstream), ["b", "private", "secret"]);
    }
    assert!(reader(Visibility::Public).search_names("", 9).unwrap().datasets.is_empty());

    ledger.add([level_change(
        "hide",
        &current(&ledger, &name("secret")),
        "internal",
        "restricted",
    )]);
    send(&ledger, [event("OTHER", "hush1", 20, &[], &["secret", "secret2"])]);
    other
        .erase(&Target::Subject("run:gone1".into()), &reviewer(), "Asked", EraseOptions::default())
        .unwrap();
    assert_eq!(reached(&internal, "a", Downstream), ["b"]);
    assert!(
        !bundle(&ledger, None).contains("private") && !any_file_holds(&ledger.folder, "private")
    );
    assert!(!json!(internal.records_from(0).unwrap()).to_string().contains("secret"));
    for handle in [&*ledger, &other] {
        assert_eq!(reached(handle, "a", Downstream), ["b", "secret", "secret2"]);
    }
    drop((other, internal));
    assert!(!any_file_holds(ledger.closed().path().join("default/index"), "secret"));
}

#[test]
fn events_from_many_threads_are_each_stored_once() {
    let ledger = Fixture::new();
    let events: Vec<_> = (0..40)
        .flat_map(|number| run(&format!("job{number}"), 10 * number, &["t"], &["t"]))
        .collect();
    let count_new = || {
        events
            .iter()
            .filter(|event| ledger.receive_event(event.to_string().as_bytes()).unwrap())
            .count()
    };
    let counts = std::thread::scope(|scope| {
        [0; 6].map(|_| scope.spawn(count_new)).map(|thread| thread.join().unwrap())
    });
    assert_eq!(counts.iter().sum::<usize>(), 80);
    let first = ledger.job_runs(&name("job"), 30, None).unwrap();
    let rest =
        ledger.job_runs(&name("job"), 30, first.next.map(|next| next.parse().unwrap())).unwrap();
    assert_eq!(
        (&*first.runs[29].run_id, &*rest.runs[0].run_id, rest.runs.len(), rest.next),
        ("job10", "job9", 10, None)
    );
    assert_eq!(why(&ledger, &current(&ledger, &name("t"))).len(), 81);
}

#[test]
fn a_streaming_run_gathers_any_number_of_inputs_and_is_read_while_it_runs() {
    let ledger = one_by_one(run("backfill1", 0, &[], &["t"]));
    let files: Vec<_> = (0..100).map(|number| format!("file{number:02}")).collect();
    send(
        &ledger,
        files
            .iter()
            .zip(10..)
            .map(|(file, second)| event("RUNNING", "stream1", second, &[file], &["t"])),
    );
    send(&ledger, [event("START", "report1", 200, &["t"], &[])]);
    assert_eq!(read_by(&ledger, "report1"), set(["t@backfill1", "t@stream1?"]));
    assert_eq!(read_by(&ledger, "stream1").len(), 100);
    for (end, evidence) in [("OTHER", Evidence::Unfinished), ("FAIL", Evidence::Failed)] {
        send(&ledger, [event(end, "stream1", 300, &[], &[])]);
        assert_eq!(
            (reached(&ledger, "t", Upstream), reached(&ledger, "file07", Downstream)),
            (files.clone(), vec!["t".into()])
        );
        assert_eq!(
            ledger.dataset_lineage(&name("t"), Upstream, None).unwrap().jobs[1].evidence,
            evidence
        );
    }
    let mut behind = ledger.lineage(ledger.run("report1").unwrap().run.id).unwrap();
    assert!(behind.any(|record| record.unwrap().kind() == "openlineage.failure"));
}

#[test]
fn the_importers_guesses_leave_no_gaps_and_a_crashed_writer_is_not_waited_for() {
    let ledger = one_by_one([
        event("START", "a1", 0, &["x"], &["y"]),
        event("START", "b1", 500, &["y"], &["x"]),
        event("COMPLETE", "a1", 600, &[], &[]),
        event("COMPLETE", "b1", 601, &[], &[]),
        event("START", "crash1", 700, &[], &["x"]),
        event("START", "soon1", 800, &["x"], &[]),
        event("START", "later1", 200_000, &["x"], &[]),
    ]);
    assert_eq!(ledger.gaps(&GapFilter::default()).unwrap().gaps, []);
    assert_eq!((read_by(&ledger, "soon1"), read_by(&ledger, "later1")), (set([]), set(["x@b1"])));
    send(&ledger, [event("RUNNING", "soon1", 900, &[], &[])]);
    assert_eq!(read_by(&ledger, "soon1"), set(["x@b1"]));
}

#[test]
fn files_are_imported_in_order_of_time_whatever_their_names() {
    let (ledger, days) = (Fixture::new(), || (0..5).map(|day| (day, 100 * day)));
    let reports = days().map(|(day, at)| run(&format!("report{day}"), at + 50, &["t"], &[]));
    let mut importer = ledger.importer();
    for events in reports.chain(days().map(|(day, at)| run(&format!("load{day}"), at, &[], &["t"])))
    {
        importer.add(ndjson(events).as_bytes(), None).unwrap();
    }
    importer.finish().unwrap();
    assert_eq!(read_by(&ledger, "report3"), set(["t@load3"]));
}

#[test]
fn an_event_takes_its_records_along_to_a_higher_level_and_offers_them_for_erasure() {
    let mut sent = event("COMPLETE", "job1", 0, &["a"], &["b"]);
    sent["job"]["facets"] = json!({"sql": {"query": "SELECT secret"}});
    let ledger = one_by_one([sent]);
    let kept = ledger.view().unwrap().id(1).unwrap().to_owned();
    ledger.add([level_change("hide", &kept, "internal", "restricted")]);
    assert!(
        ledger
            .lineage(current(&ledger, &name("b")))
            .unwrap()
            .all(|record| record.unwrap().visibility() == Visibility::Restricted)
    );
    let report = ledger.preview_erasure(&Target::Id(kept), EraseOptions::default()).unwrap();
    assert!(report.derived.iter().any(|id| id.starts_with("sql:")));
}
