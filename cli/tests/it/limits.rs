//! Input past each stated limit is refused by name, by a process whose memory is capped.
//! Where it can be, the input is endless. The largest cases need `WHYLEDGER_LONG`.

use std::{
    io::Write,
    process::{Command, Stdio},
    thread,
};

use serde_json::{Value, json};

use crate::{growth::prov, http::gzip, support::*};

const MIB: usize = 1 << 20;

/// What a command prints, which must not succeed or be killed, when it is given `pieces` and may
/// allocate `cap_mib`. The log's maps are not counted.
#[track_caller]
fn refusal(arguments: &str, cap_mib: usize, pieces: impl Iterator<Item = String> + Send) -> String {
    let (code, printed) = capped(&Shell::new(), arguments, cap_mib, pieces);
    assert!(matches!(code, Some(1 | 2)), "{arguments}: {code:?}: {printed:.500}");
    printed
}

fn capped(
    shell: &Shell,
    arguments: &str,
    cap_mib: usize,
    mut pieces: impl Iterator<Item = String> + Send,
) -> (Option<i32>, String) {
    let mut command =
        shell.command_under(&["prlimit", &format!("--data={}", cap_mib * MIB)], arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        // A refusal closes the pipe.
        scope.spawn(move || pieces.try_for_each(|piece| input.write_all(piece.as_bytes())).ok());
        process.wait_with_output().unwrap()
    });
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn once(text: impl ToString) -> impl Iterator<Item = String> {
    std::iter::once(text.to_string())
}

/// `start`, and then a MiB of `filling` at a time.
fn endless(start: &str, filling: &str) -> impl Iterator<Item = String> + use<> {
    once(start.to_owned()).chain(std::iter::repeat(filling.repeat(MIB / filling.len())))
}

#[track_caller]
fn assert_names(printed: String, limit: &str) {
    assert!(printed.contains(limit), "no {limit:?} in: {printed:.500}");
}

fn verify_input() -> String {
    let key = std::fs::read_to_string(repository().join("checks/vectors/forged/key")).unwrap();
    format!("verify - --key {key}")
}

#[test]
fn the_parts_of_a_record() {
    let long = "x".repeat(MIB);
    let many = (0..10_001).map(|number| number.to_string());
    for (pointer, value, limit) in [
        ("/id", json!(long), "1024 bytes"),
        ("/provenance/producedBy", json!(format!("tool:{long}")), "1024 bytes"),
        ("/provenance/derivedFrom", json!([long]), "1024 bytes"),
        ("/subjects", json!([long]), "1024 bytes"),
        ("/labels", json!({&long: "v"}), "1024 bytes"),
        ("/labels", json!({"k": long}), "1024 bytes"),
        ("/kind", json!(format!("a.{long}")), "128 bytes"),
        ("/subjects", many.clone().collect(), "10000"),
        ("/labels", many.map(|key| (key, "v")).collect(), "10000"),
    ] {
        let (mut record, (parent, name)) = (record("a", &[]), pointer.rsplit_once('/').unwrap());
        record.pointer_mut(parent).unwrap()[name] = value;
        let printed = refusal("append -", 256, once(record));
        assert!(printed.len() < 4096, "{pointer}: the refusal repeats the input");
        assert_names(printed, limit);
    }
}

#[test]
fn nesting_without_end() {
    assert_names(refusal("append -", 256, endless(r#"{"value":"#, "[")), "100 deep");
    for format in ["prov", "openlineage", "telemetry", "cgp"] {
        for command in ["check", "import --provider p"] {
            let input = endless("", r#"{"a":"#).take(3);
            assert_names(
                refusal(&format!("{command} --format {format} -"), 256, input),
                "100 deep",
            );
        }
    }
}

#[test]
fn faults_without_end() {
    let printed = refusal("append - --json", 256, endless("[    ", "{},"));
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(report["faults"].as_array().unwrap().len(), 100);
}

#[test]
fn a_record_without_end() {
    assert_names(refusal("append -", 1024, endless(r#"{"value":""#, "x")), "128 MiB");
}

#[test]
fn white_space_takes_no_memory() {
    let blank = || endless("", &format!("{}\n", " ".repeat(1023))).take(300);
    assert_eq!(
        capped(&Shell::new(), "append -", 256, blank()),
        (Some(0), "Appended 0 records.\n".into())
    );
    assert_names(refusal(&verify_input(), 256, blank()), "not a whyledger bundle");
}

#[test]
fn an_imported_document() {
    let document = endless(r#"{"entity":{},"a":""#, "x").take(128).chain(once("\"}"));
    assert_names(refusal("import -", 1024, document), "127 MiB");
}

#[test]
fn the_documents_of_an_input() {
    assert_names(refusal("import -", 1024, endless("", "0 ").take(64)), "5000000 documents");
}

#[test]
fn the_derivations_that_a_small_document_implies() {
    let relations = |side: &str| -> Value {
        let relation = |n| json!({"prov:activity": "ex:a", "prov:entity": format!("ex:{side}{n}")});
        (0..3200).map(|n| (format!("_:{side}{n}"), relation(n))).collect()
    };
    let document = json!({"prefix": {"ex": "https://example.com/"}, "used": relations("in"), "wasGeneratedBy": relations("out")});
    assert_names(refusal("import -", 256, once(document)), "at most 10000000");
}

#[test]
fn what_a_provider_sends() {
    let frames = r#"{"id":"f"},"#.repeat(250_000);
    let result = format!(r#"{{"type":"frames","result":{{"frames":[{frames}{{"id":"f"}}]}}}}"#);
    assert_names(refusal("import --provider p -", 512, once(result)), "250000 frames");
    let empty = || once(r#"{"type":"frames","result":{"frames":[]}}"#);
    assert_names(
        refusal(&format!("import --provider {} -", "p".repeat(257)), 256, empty()),
        "256 bytes",
    );
    let trust = format!(
        "cgp trust p --key-id k --name {} --public-key {}",
        "n".repeat(1025),
        "0".repeat(64)
    );
    assert_names(refusal(&trust, 256, empty()), "1024 bytes");
}

#[test]
fn a_line_sent_to_a_provider() {
    let shell = Shell::new();
    shell.append(chain("r", 1));
    let (code, replies) = capped(&shell, "cgp serve", 256, endless("", "x").take(300));
    assert_eq!(code, Some(0));
    assert_names(replies, "16 MiB");
}

#[test]
fn a_checkpoint_without_end() {
    assert_names(refusal("verify --checkpoint -", 256, endless("", "x")), "1 MiB");
}

#[test]
fn a_small_request_that_unpacks_to_too_much() {
    let shell = Shell::new();
    let (token, server) = (shell.token("--role admin"), shell.serve(""));
    let cap = [format!("--pid={}", server.process.id()), format!("--data={}", 2048 * MIB)];
    assert!(Command::new("prlimit").args(cap).status().unwrap().success());
    let [bomb, zeroes] =
        ["  ".repeat(40 * MIB), "0 ".repeat(31 * MIB)].map(|text| gzip(text.as_bytes()));
    let send = |path, body| {
        let headers = [("x-api-key", &*token), ("content-encoding", "gzip")];
        server.send("POST", path, &headers, body).unwrap().text()
    };
    for path in ["/v1/records", "/v1/import", "/api/v1/lineage/batch", "/telemetry/events"] {
        assert_names(send(path, &bomb), "64 MiB");
    }
    assert_names(send("/api/v1/lineage/batch", &zeroes), "5000000 documents");
}

#[test]
fn the_search_for_cycles() {
    if !is_long() {
        return eprintln!("skipped: WHYLEDGER_LONG is not set");
    }
    let (chain, back) =
        (prov((0..20_000).map(|n| (n + 1, n))), prov((0..20_000).map(|n| (n, 20_000))));
    assert_names(refusal("import -", 1024, once(chain).chain(once(back))), "10000000 edges");
}

#[test]
fn inputs_of_a_gibibyte() {
    if !is_long() {
        return eprintln!("skipped: WHYLEDGER_LONG is not set");
    }
    assert_names(refusal("import -", 4096, endless("", " ")), "1024 MiB");
    assert_names(refusal(&verify_input(), 2048, endless("", "x")), "384 MiB");
    let bundle = std::fs::read_to_string(repository().join("checks/vectors/forged/ledger.bundle"));
    let start = format!("{}\n", bundle.unwrap().lines().next().unwrap());
    assert_names(refusal(&verify_input(), 3072, endless(&start, "x")), "384 MiB");

    let signer = Shell::new();
    signer.append(chain("r", 1));
    signer.text("producer-key new secret");
    assert_names(capped(&signer, "sign --secret secret -", 4096, endless("", " ")).1, "1024 MiB");

    // Each waits for a parent that never comes.
    let large = json!("x".repeat(MIB)).to_string();
    let orphans = (0..).map(|n| {
        record(&format!("r{n}"), &["absent"])
            .to_string()
            .replace(&format!("\"value of r{n}\""), &large)
    });
    assert_names(refusal("append -", 4096, orphans), "missing-parent");
}
