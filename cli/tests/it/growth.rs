//! Processor time and peak memory at a usual size and at ten times that, on awkward shapes.
//! It runs only with `WHYLEDGER_LONG`, needs GNU time, and prints its figures with `--nocapture`.

use std::{fs, ops::Range};

use serde_json::{Value, json};

use crate::support::*;

/// What ten times the input may cost. Sorting and a cold cache account for more than ten.
const MOST_GROWTH: f64 = 25.0;
/// Less than this is mostly noise.
const LEAST_SECONDS: f64 = 0.04;
const IMPORT: &str = "import --provider p";
const NOON: &str = "2026-03-01T12:00:00Z";

type Shape = fn(Range<usize>) -> String;

/// The seconds of processor time and the MiB that a command takes.
fn cost(shell: &Shell, arguments: &str) -> [f64; 2] {
    let starter = ["time", "-o", "cost", "-f", "%U %S %M", "prlimit", "--cpu=40"];
    let output = shell.command_under(&starter, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    let figures = fs::read_to_string(shell.path("cost")).unwrap();
    let figures = Vec::from_iter(figures.split_whitespace().map(|n| n.parse::<f64>().unwrap()));
    [figures[0] + figures[1], figures[2] / 1024.0]
}

/// The input comes as two files, so that the second meets what the first stored.
fn costs(command: &str, shape: Shape, size: usize) -> [[f64; 2]; 3] {
    let shell = Shell::new();
    shell.write("first", shape(0..size / 2));
    shell.write("second", shape(size / 2..size));
    let storing = cost(&shell, &format!("{command} first second"));
    shell.text("export -o bundle");
    let of_bundle = format!("verify bundle --key {}", shell.text("key"));
    [storing, cost(&shell, "verify"), cost(&shell, &of_bundle)]
}

fn assert_linear(name: &str, command: &str, size: usize, shape: Shape) {
    if !is_long() {
        return eprintln!("skipped: WHYLEDGER_LONG is not set");
    }
    let [usual, tenfold] = [size, 10 * size].map(|size| costs(command, shape, size));
    let steps = ["store", "verify", "verify a bundle"].into_iter().zip(usual).zip(tenfold);
    for ((step, [seconds, mib]), [more_seconds, more_mib]) in steps {
        println!(
            "{name}, {size} and tenfold, {step}: {seconds:.2} and {more_seconds:.2} s, {mib:.0} and {more_mib:.0} MiB"
        );
        assert!(more_seconds <= MOST_GROWTH * seconds.max(LEAST_SECONDS), "{step}: time");
        assert!(more_mib <= MOST_GROWTH * mib, "{step}: memory");
    }
}

fn lines(numbers: impl Iterator<Item = usize>, line: impl Fn(usize) -> Value) -> String {
    numbers.map(|number| format!("{}\n", line(number))).collect()
}

fn list(numbers: Range<usize>, element: impl Fn(usize) -> Value) -> Value {
    numbers.map(element).collect()
}

fn uuid(number: usize) -> String {
    format!("0195518e-0000-7000-8000-{number:012x}")
}

fn second(number: usize) -> String {
    whyledger::time::format((1_700_000_000 + number as i64) * 1_000_000).to_string()
}

fn link(number: usize) -> Value {
    let parent = number.checked_sub(1).map(|parent| format!("r{parent}"));
    record(&format!("r{number}"), &Vec::from_iter(parent.as_deref()))
}

fn with(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

fn level_change(number: usize) -> Value {
    if number == 0 {
        return link(0);
    }
    let [from, to] = [1, 0].map(|step| ["internal", "restricted"][(number + step) % 2]);
    let mut change = with(record(&format!("r{number}"), &["r0"]), json!({"kind": "visibility"}));
    change["provenance"]["producedBy"] = json!("reviewer:ana");
    change["provenance"]["details"] = json!({"level": to, "previousLevel": from, "reason": "r"});
    change
}

/// A PROV document that derives each child from its parent.
pub fn prov(edges: impl Iterator<Item = (usize, usize)>) -> Value {
    let derivation = |(child, parent)| {
        let [child, parent] = [child, parent].map(|number| format!("ex:{number}"));
        (
            format!("_:{child}-{parent}"),
            json!({"prov:generatedEntity": child, "prov:usedEntity": parent}),
        )
    };
    json!({"prefix": {"ex": "https://example.com/"}, "wasDerivedFrom": Value::from_iter(edges.map(derivation))})
}

fn run_event(run: usize, at: usize, inputs: Range<usize>, outputs: Range<usize>) -> Value {
    let dataset = |number| json!({"namespace": "db", "name": format!("t{number}")});
    json!({"eventType": "COMPLETE", "eventTime": second(at), "run": {"runId": uuid(run)},
        "job": {"namespace": "n", "name": "j"}, "inputs": list(inputs, dataset), "outputs": list(outputs, dataset)})
}

/// In turn a retrieval, a grounding and a citation.
fn telemetry_event(number: usize, content: usize) -> Value {
    let own = match number % 3 {
        0 => json!({"type": "content_retrieved", "source_role": "agent"}),
        1 => json!({"type": "content_grounded", "data": {"scope": "session"}}),
        _ => {
            json!({"type": "content_cited", "output_id": "o", "data": {"citation_type": "reference"}})
        }
    };
    with(
        own,
        json!({"id": uuid(number), "timestamp": second(number), "content_url": format!("https://example.com/{content}")}),
    )
}

fn session(number: usize, events: Value) -> Value {
    json!({"schema_version": "1.0", "session_id": uuid(number), "agent_id": "a", "started_at": NOON, "events": events})
}

fn frame(number: usize, version: usize) -> Value {
    json!({"id": format!("f{number}"), "kind": "doc", "title": "t", "content": "text", "score": 0.5, "token_cost": 1,
        "provenance": [{"type": "file", "uri": format!("file:///{version}")}]})
}

fn envelope(number: usize, frames: Value) -> Value {
    json!({"type": "frames", "id": format!("q{number}"), "result": {"frames": frames, "truncated": false}})
}

macro_rules! linear {
    ($($name:ident($command:expr, $size:expr): $shape:expr;)+) => {$(
        #[test]
        fn $name() {
            assert_linear(stringify!($name), $command, $size, $shape);
        }
    )+};
}

linear! {
    a_deep_chain("append", 30_000): |all| lines(all, link);
    a_chain_that_comes_children_first("append", 30_000): |all| lines(all.rev(), link);
    a_record_with_many_parents("append", 30_000): |all| {
        let ids = Vec::from_iter(all.clone().map(|n| format!("r{n}")));
        let child = record(&format!("of{}", all.start), &Vec::from_iter(ids.iter().map(|id| &**id)));
        lines(all, |n| record(&format!("r{n}"), &[])) + &child.to_string()
    };
    a_long_line_of_corrections("append", 30_000): |all| {
        lines(all, |n| with(link(n), json!({"supersedes": link(n)["provenance"]["derivedFrom"][0]})))
    };
    many_changes_to_one_records_level("append", 5_000): |all| lines(all, level_change);
    a_large_value_and_its_retry("append", 100_000): |all| {
        let mut members = Vec::from_iter((0..all.len()).map(|n| format!("\"{n}\":[{n}]")));
        members.rotate_left(usize::from(all.start > 0));
        link(0).to_string().replace("\"value of r0\"", &format!("{{{}}}", members.join(",")))
    };

    prov_a_deep_chain(IMPORT, 5_000): |all| prov(all.map(|n| (n + 1, n))).to_string();
    prov_many_gaps_on_one_record(IMPORT, 5_000): |all| prov(all.map(|n| (0, n + 1))).to_string();
    prov_a_chain_of_documents(IMPORT, 3_000): |all| lines(all, |n| prov([(n + 1, n)].into_iter()));
    prov_documents_that_come_children_first(IMPORT, 3_000): |all| lines(all, |n| prov([(n, n + 1)].into_iter()));
    prov_many_documents_about_one_record(IMPORT, 3_000): |all| lines(all, |n| prov([(0, n + 1)].into_iter()));
    prov_many_documents_that_await_one_parent(IMPORT, 3_000): |all| {
        lines(all.clone(), |n| prov([(n + 1, 0), (0, usize::MAX)].into_iter().take(1 + usize::from(all.start > 0))))
    };

    prov_many_late_parents_that_are_younger(IMPORT, 3_000): |all| {
        let generated = |n| (format!("_:g{n}"), json!({"prov:entity": format!("ex:{n}"), "prov:time": second(100 * n)}));
        let described = if all.start == 0 { 0..1 } else { 1..all.len() + 1 };
        let times = json!({"wasGeneratedBy": Value::from_iter(described.map(generated))});
        with(prov((0..all.len()).map(|n| (0, n + 1))), times).to_string()
    };
    prov_a_ring_of_documents(IMPORT, 3_000): |all| {
        let last = 2 * all.len() - 1;
        lines(all, |n| prov([(n, if n == last { 0 } else { n + 1 })].into_iter()))
    };

    openlineage_a_deep_chain(IMPORT, 3_000): |all| lines(all, |n| run_event(n, n, n..n + 1, n + 1..n + 2));
    openlineage_many_versions_of_one_dataset(IMPORT, 3_000): |all| lines(all, |n| run_event(n, n, 0..1, 0..1));
    openlineage_versions_that_come_late(IMPORT, 3_000): |all| lines(all, |n| run_event(n, 1_000_000 - n, 0..1, 0..1));
    openlineage_many_events_of_one_run(IMPORT, 6_000): |all| lines(all, |n| run_event(0, n, n + 1..n + 2, 0..1));
    openlineage_many_inputs_and_outputs(IMPORT, 3_000): |all| {
        run_event(all.start, all.start, 0..all.len(), all.len()..2 * all.len()).to_string()
    };

    telemetry_one_huge_session(IMPORT, 5_000): |all| session(0, list(all, |n| telemetry_event(n, n / 3))).to_string();
    telemetry_one_content_throughout(IMPORT, 3_000): |all| session(0, list(all, |n| telemetry_event(n, 0))).to_string();
    telemetry_one_session_in_many_documents(IMPORT, 3_000): |all| lines(all, |n| session(0, json!([telemetry_event(n, n / 3)])));
    telemetry_one_event_in_many_documents(IMPORT, 3_000): |all| {
        lines(all, |n| session(0, json!([telemetry_event(0, 0), telemetry_event(3 * n + 3, n + 1)])))
    };
    telemetry_a_chain_of_sessions(IMPORT, 3_000): |all| {
        lines(all, |n| with(session(n, json!([])), json!({"parent_session_id": uuid(n + 1)})))
    };

    cgp_many_frames_in_one_result(IMPORT, 10_000): |all| envelope(all.start, list(all, |n| frame(n, 0))).to_string();
    cgp_many_versions_of_one_frame(IMPORT, 3_000): |all| lines(all, |n| envelope(n, json!([frame(0, n)])));
    cgp_one_frame_in_many_envelopes(IMPORT, 3_000): |all| lines(all, |n| envelope(n, json!([frame(0, 0)])));
}
