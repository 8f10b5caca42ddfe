//! The command line.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_demo_uses_every_kind_has_one_gap_and_can_be_run_again() {
    let shell = Shell::new();
    let shown = shell.text("demo");
    let size = shell.json("--org demo verify")["records"].clone();
    assert_eq!(
        (shell.text("demo"), shell.json("--org demo verify")["records"].clone()),
        (shown.clone(), size)
    );

    let all = shell.json("--org demo find");
    let kinds: BTreeSet<_> = all["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["kind"].as_str().unwrap())
        .collect();
    assert!(
        whyledger::KINDS
            .iter()
            .all(|rule| kinds.contains(rule.name) || ["audit", "link", ""].contains(&rule.name))
    );
    assert!(
        kinds.contains("example.hunch")
            && shell.json("--org demo show quarterly-review")["kind"] == "audit"
    );
    assert_eq!(shell.json("--org demo gaps")["summary"]["total"], 1);
    let (report, answer) =
        (shell.json("--org demo why report-1"), shell.json("--org demo why answer-1"));
    assert_eq!(json!([report["count"], answer["count"], answer["gaps"]]), json!([9, 4, []]));

    for suggestion in shown
        .lines()
        .filter_map(|line| line.strip_prefix("  whyledger "))
        .filter(|line| !line.contains("serve"))
    {
        shell.text(suggestion.split('#').next().unwrap());
    }
    assert!(
        fs::read_to_string(repository().join("README.md"))
            .unwrap()
            .contains(&shown.lines().skip(2).take(5).collect::<Vec<_>>().join("\n"))
    );
}

#[test]
fn exit_codes_and_json_on_failure() {
    let shell = Shell::new();
    assert_eq!(shell.outcome("why a").0, 2);
    assert!(!shell.path("whyledger-data").exists(), "a read makes nothing");
    shell.append(record("a", &[]));
    shell.write("bad", "{");
    for (arguments, code) in [
        ("show nowhere", 1),
        ("append bad", 1),
        ("import bad", 1),
        ("path a nowhere", 1),
        ("gaps ack 1 --by reviewer:r --reason x", 1),
        ("append nowhere", 2),
        ("why", 2),
        ("why a --as-of 2026-01-01T00:00", 2),
        ("find --kind decison", 2),
        ("--org other gaps", 2),
        ("verify bad", 2),
        ("export -o nowhere/file", 2),
        ("token create --role writer", 2),
        ("erase --id a --yes", 2),
    ] {
        let (actual, json) = shell.outcome(arguments);
        assert!(
            actual == code && json["error"].is_string() && json["faults"].is_array(),
            "{arguments}: {actual} {json}"
        );
        let for_a_person = shell.run(arguments);
        assert!(
            for_a_person.status.code() == Some(code) && !for_a_person.stderr.is_empty(),
            "{arguments}"
        );
    }
    assert_eq!(
        shell.json("gaps --org default ack 2 --by reviewer:r --reason x")["status"],
        "acknowledged"
    );
}

#[test]
fn append_stops_at_the_first_refusal_and_says_what_is_stored() {
    let shell = Shell::new();
    shell.write("child", record("child", &["c2"]).to_string());
    shell.write("parents", chain("c", 3));
    assert_eq!(shell.json("append child parents")["appended"], 4);

    shell.write("long", format!("{}{{\"id\": \"bad\"}}\n{}", chain("c", 25), record("after", &[])));
    let (code, report) = shell.outcome("append long --batch 10");
    let fault = &report["faults"][0];
    assert_eq!(
        json!([code, report["appended"], report["duplicates"], fault["file"], fault["line"]]),
        json!([1, 17, 3, "long", 26])
    );
    assert_eq!(
        (
            report["receipts"].as_array().unwrap().len(),
            shell.outcome("show c19").0,
            shell.outcome("show c20").0
        ),
        (20, 0, 1)
    );
    let said = String::from_utf8(shell.run("append long --batch 10").stderr).unwrap();
    assert!(said.contains("long, line 26") && said.contains("the first 20 records"), "{said}");
}

#[test]
fn the_tree_shows_shared_ancestors_once_and_text_cannot_drive_the_terminal() {
    let shell = Shell::new();
    let mut hostile = record("a", &[]);
    (hostile["provenance"]["rationale"], hostile["value"]) =
        (json!("\u{1b}[2J\nforged \u{202e}"), json!("\u{9b}31m"));
    shell.append(json!([
        hostile,
        record("b", &["a"]),
        record("c", &["a"]),
        record("d", &["b", "c"])
    ]));
    let tree = shell.text("why d");
    assert_eq!(
        (tree.matches("forged").count(), tree.matches("a  (shown above)").count()),
        (1, 1),
        "{tree}"
    );
    for text in [tree, shell.text("show a"), shell.text("find"), shell.text("diff a b")] {
        assert!(
            !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains("\nforged"),
            "{text}"
        );
    }
}

#[test]
fn the_provenance_challenge_by_command_line_and_http() {
    let folder = repository().join("../shared/data/prov/provenance-challenge");
    let Ok(expected) = fs::read(folder.join("expected.json")) else {
        return eprintln!("skipped: ../shared is not there");
    };
    let (shell, remote, expected) =
        (Shell::new(), Shell::new(), serde_json::from_slice::<Value>(&expected).unwrap());
    assert_eq!(
        shell.json(&format!("import {}", folder.display()))["gaps"].as_array().unwrap().len(),
        32
    );
    let server = remote.serve("");
    server
        .post(server.admin(), "/v1/import", fs::read_to_string(folder.join("pc1.json")).unwrap())
        .json(201);
    let get = |path: &str| server.get(server.admin(), path).json(200);

    for (answers, known) in [
        (
            [shell.json("why pc1:e28"), get("/v1/lineage?id=pc1:e28")],
            &expected["answers"][0]["ancestors"],
        ),
        (
            [shell.json("impact pc1:e1"), get("/v1/impact?id=pc1:e1")],
            &expected["answers"][4]["descendants"],
        ),
    ] {
        for answer in answers {
            assert_eq!(
                json!(
                    ids(&answer)[1..]
                        .iter()
                        .map(|id| id.replace("http://www.ipaw.info/pc1/", "pc1:"))
                        .collect::<BTreeSet<_>>()
                ),
                *known
            );
        }
    }
    assert!(
        [shell.json("gaps"), get("/v1/gaps")]
            .iter()
            .all(|gaps| gaps["summary"]["byCode"] == json!({"unattributed": 32}))
    );
    let stranger = Shell::new();
    shell.text(&format!("export --why pc1:e28 -o {}", stranger.path("bundle").display()));
    assert_eq!(stranger.json(&format!("verify bundle --key {}", shell.text("key")))["ok"], true);
    assert!(!stranger.path("whyledger-data").exists());
}

#[test]
fn a_pipe_that_stays_open_is_committed_as_it_comes_and_a_closed_one_is_no_error() {
    let shell = Shell::new();
    let mut writer = shell
        .command("append - --batch 1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(writer.stdin.as_ref().unwrap(), "{}", record("first", &[])).unwrap();
    wait_until(|| shell.outcome("show first").0 == 0);
    writer.stdin.take().unwrap().write_all(chain("c", 2000).as_bytes()).unwrap();
    assert!(writer.wait().unwrap().success());

    let mut reader = shell.command("why c1999").stdout(Stdio::piped()).spawn().unwrap();
    assert!(
        BufReader::new(reader.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .starts_with("c1999")
    );
    assert!(reader.wait().unwrap().success());
}

#[test]
fn a_ledger_that_cannot_be_written_is_read_verified_and_exported_unrecorded() {
    let shell = Shell::new();
    shell.append(chain("c", 3));
    let key = shell.text("key");
    fs::remove_dir_all(shell.path("whyledger-data/default/index")).unwrap();
    fs::remove_file(shell.path("whyledger-data/default/signing.key")).unwrap();
    // Root may write anywhere, so it runs a copy as nobody.
    fs::copy(BINARY, shell.path("copy")).unwrap();
    fs::set_permissions(shell.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let chmod = |mode| {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(shell.path("whyledger-data"))
                .status()
                .unwrap()
                .success()
        )
    };
    chmod("a+rX,a-w");
    let run = |arguments: &str| {
        let (mut command, user) = (Command::new("sh"), shell.path("").metadata().unwrap().uid());
        command
            .args(["-c", &format!("./copy {arguments}")])
            .current_dir(shell.path(""))
            .uid(if user == 0 { 65534 } else { user });
        // Another test's child can hold the fresh copy open for a moment.
        std::iter::repeat_with(|| command.output().unwrap())
            .take(100)
            .find(|output| output.status.code() != Some(126))
            .unwrap()
    };
    let outputs = ["why c2 --count", "verify", "export -o -", "append input"].map(run);
    chmod("u+w");
    assert_eq!(outputs.each_ref().map(|output| output.status.code().unwrap()), [0, 0, 0, 2]);
    shell.write("bundle", &outputs[2].stdout);
    assert!(
        shell.json(&format!("verify bundle --key {key}"))["notices"][0]
            .as_str()
            .unwrap()
            .contains("no record of this export")
    );
}

#[test]
fn a_slip_in_a_path_or_a_subject_harms_nothing_and_is_told() {
    let shell = Shell::new();
    shell.append(record("a", &[]));
    for slip in [
        "export -o whyledger-data/default/signing.key",
        "export -o whyledger-data/default/log/00000000.log",
        "--data whyledger-data/default roster add reviewer:ana",
        "why a --as-of 20260304",
    ] {
        assert_eq!(shell.outcome(slip).0, 2, "{slip}");
    }
    assert_eq!(shell.json("verify")["records"], 2);

    assert_eq!(shell.json("hold --subject nobody --by reviewer:ana --reason Appeal")["records"], 0);
    let warning = shell.run("export --subject nobody -o none.csv").stderr;
    assert!(String::from_utf8_lossy(&warning).contains("no record matches"));
    let exported = shell.json("export -o all.dot");
    assert_eq!(json!([exported["format"], exported["records"]]), json!(["dot", 1]));
}
