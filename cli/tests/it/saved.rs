//! Input as editors and shells save it gives the same result, or a message that names the cause.

use std::fs;

use serde_json::{Value, json};

use crate::{http::gzip, support::*};

/// Each command that reads a file called `input`, and a clean one for it.
fn readers() -> Vec<(String, String)> {
    let source = Shell::new();
    source.append(chain("é", 2));
    let verify = format!("verify input --key {}", source.text("key"));
    let documents = [
        json!({"prefix": {"ex": "https://example.com/"}, "entity": {"ex:é": {}}}),
        json!({"eventTime": "2026-03-01T12:00:00Z", "producer": "https://example.com/", "job": {"namespace": "n", "name": "é"}}),
        json!({"schema_version": "1.0", "session_id": "0195518e-0000-7000-8000-000000000001", "started_at": "2026-03-01T12:00:00Z", "events": []}),
        json!({"type": "frames", "result": {"frames": [{"id": "é"}]}}),
    ];
    let imports = documents.map(|one| ("import input --provider p".into(), format!("{one}\n")));
    let others = [("append input".into(), chain("é", 2)), (verify, source.text("export -o -"))];
    others.into_iter().chain(imports).collect()
}

fn read(command: &str, input: impl AsRef<[u8]>) -> (i32, Value) {
    let shell = Shell::new();
    shell.write("input", input);
    shell.outcome(command)
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn pretty(ndjson: &str) -> String {
    ndjson.lines().map(|line| format!("{:#}\n", line.parse::<Value>().unwrap())).collect()
}

#[test]
fn other_encodings_and_layouts_give_the_same_result() {
    for (command, clean) in readers() {
        let counts = |input: Vec<u8>| {
            let (code, report) = read(&command, input);
            assert_eq!(code, 0, "{command}: {report}");
            report["appended"].as_u64().or(report["records"].as_u64()).unwrap()
        };
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let mut inputs = vec![
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            windows.into(),
            format!("\n \n{}", clean.replace('\n', "\n\n")).into(),
            clean.trim_end().into(),
        ];
        if !command.starts_with("verify") {
            inputs.extend([pretty(&clean).into(), clean.replace('\n', "").into()]);
        }
        let expected = counts(clean.into());
        inputs.into_iter().for_each(|input| assert_eq!(counts(input), expected, "{command}"));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    for (command, clean) in readers().into_iter().take(3) {
        let mut cases = vec![
            (gzip(clean.as_bytes()), "gzip"),
            (utf16(&clean, u16::to_le_bytes), "UTF-16"),
            (utf16(&clean, u16::to_be_bytes), "UTF-16"),
            (format!("```json\n{clean}```\n").into(), "Markdown"),
            (format!("// saved today\n{clean}").into(), "comments"),
        ];
        cases.extend(match command.starts_with("verify") {
            true => {
                [pretty(&clean), clean.replace('\n', "")].map(|text| (text.into(), "on each line"))
            }
            false => ["NaN", "-Infinity"]
                .map(|number| (format!("{{\"value\":{number}}}").into(), "no NaN")),
        });
        for (input, cause) in cases {
            let (code, report) = read(&command, input);
            let message = report["faults"][0]["message"].as_str().unwrap();
            assert!(code == 1 && message.contains(cause), "{command}, {cause}: {message}");
        }
    }
}

#[test]
fn a_gzipped_file_in_a_folder_is_not_left_out_unseen() {
    let shell = Shell::new();
    fs::create_dir(shell.path("events")).unwrap();
    shell.write("events/monday.jsonl.gz", gzip(b"{}"));
    let (code, report) = shell.outcome("import events");
    assert_eq!((code, &report["faults"][0]["file"]), (1, &json!("events/monday.jsonl.gz")));
}

#[test]
fn a_checkpoint_that_was_pasted_with_trailing_spaces_is_read() {
    let shell = Shell::new();
    shell.append(chain("r", 1));
    shell.write("pasted", shell.text("checkpoint").replace('\n', " \t\r\n"));
    assert_eq!(shell.json("verify --checkpoint pasted")["ok"], true);
}
