//! Text from records and documents never drives a terminal, whichever command shows it.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

/// For the fields that refuse control characters, such as ids and producers.
const NAME: &str = "MARK\u{202e}\u{2066}\u{200f}x";
const TEXT: &str = "MARK\u{1b}[2J\u{1b}]0;t\u{7}\u{9b}31m\u{8}\u{7f}\u{202e}\u{2066}\u{200f}x";
const ACTIVE: [char; 8] =
    ['\u{1b}', '\u{7}', '\u{9b}', '\u{8}', '\u{7f}', '\u{202e}', '\u{2066}', '\u{200f}'];
const UUID: &str = "0195518e-0000-7000-8000-000000000001";
const NOON: &str = "2026-03-01T12:00:00Z";

/// In order. Each of them shows hostile text, in at least one of its forms.
const COMMANDS: &str = "
    append records
    append faulty
    append TEXT
    check prov lineage session frames faulty
    import prov lineage session frames --provider NAME
    import --format telemetry misdated
    show NAME-2
    show TEXT
    why NAME-3
    why NAME-3 --hinges
    impact NAME-1
    find
    path NAME-1 NAME-3
    diff NAME-2 NAME-3
    stale
    calibration
    gaps ack 5 --by reviewer:NAME --reason TEXT
    gaps
    guard NAME-3 --strict --require-review --require-signed
    dataset search
    dataset upstream --namespace TEXT --name TEXT-out
    dataset versions --namespace TEXT --name TEXT-out
    job downstream --namespace TEXT --name TEXT
    job runs --namespace TEXT --name TEXT
    job run UUID
    column upstream --namespace TEXT --name TEXT-out
    telemetry owner NAME --prefix NAME
    telemetry resolution NAME on
    telemetry registry
    telemetry usage
    telemetry events --owner NAME
    telemetry session UUID
    cgp trust NAME --name NAME --key-id NAME --public-key PUBLIC
    cgp keys
    cgp usage
    cgp proof FRAME
    cgp identity --name NAME
    cgp revoke NAME --key-id NAME
    producer-key add tool:NAME PUBLIC
    producer-key list
    sign --secret secret records
    hold --subject NAME-s --by reviewer:NAME --reason TEXT
    holds
    erase --id NAME-1 --with-derived
    release --subject NAME-s --by reviewer:NAME --reason TEXT
    roster add reviewer:NAME
    roster
    token list
    export -o NAME
    export -o - --format bundle
    export -o - --format ndjson
    export -o - --format csv
    export -o - --format prov
    export -o - --format dot
    export -o - --format html
    salvage -o NAME-salvaged
    erase --id NAME-1 --by reviewer:NAME --reason TEXT --yes
    export --why NAME-3 -o NAME
    verify NAME --key VKEY";

fn hostile_record(number: usize, parents: &[usize], more: Value) -> String {
    let parents = Vec::from_iter(parents.iter().map(|parent| format!("{NAME}-{parent}")));
    let mut record = json!({"id": format!("{NAME}-{number}"), "value": {TEXT: TEXT}, "confidence": 0.5,
        "subjects": [format!("{NAME}-s")], "labels": {NAME: NAME}, "provenance": {"producedBy": format!("agent:{NAME}"),
        "producedAt": NOON, "rationale": TEXT, "derivedFrom": parents, "details": {TEXT: TEXT, "correct": true}}});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("{record}\n")
}

fn write_inputs(shell: &Shell) {
    let records = [
        hostile_record(1, &[], json!({})),
        hostile_record(2, &[1], json!({"value": TEXT})),
        hostile_record(3, &[2], json!({"kind": "outcome"})),
        hostile_record(4, &[], json!({"supersedes": format!("{NAME}-1")})),
    ];
    shell.write("records", records.concat());
    shell.write(
        "faulty",
        hostile_record(5, &[9], json!({TEXT: 1, "kind": TEXT, "visibility": TEXT})),
    );
    let (entity, agent) = (format!("ex:{NAME}"), format!("ex:by{NAME}"));
    let prov = json!({"prefix": {"ex": "https://example.com/"}, "entity": {&entity: {"prov:label": TEXT}},
        "wasAttributedTo": {"_:a": {"prov:entity": entity, "prov:agent": agent}},
        "wasDerivedFrom": {"_:d": {"prov:generatedEntity": entity, "prov:usedEntity": format!("ex:lost{NAME}")}}});
    let columns = json!({"fields": {TEXT: {"inputFields": [{"namespace": TEXT, "name": TEXT, "field": TEXT,
        "transformations": [{"type": TEXT, "subtype": TEXT, "description": TEXT}]}]}}});
    let lineage = json!({"eventType": "FAIL", "eventTime": NOON, "producer": TEXT,
        "run": {"runId": UUID, "facets": {"errorMessage": {"message": TEXT, "stackTrace": TEXT}}},
        "job": {"namespace": TEXT, "name": TEXT, "facets": {"sql": {"query": TEXT}}}, "inputs": [{"namespace": TEXT, "name": TEXT}],
        "outputs": [{"namespace": TEXT, "name": format!("{TEXT}-out"), "facets": {"columnLineage": columns, "version": {"datasetVersion": TEXT}}}]});
    let event = json!({"type": "content_grounded", "timestamp": NOON, "content_id": format!("{NAME}{TEXT}"), "turn_id": TEXT, "data": {"scope": "session", TEXT: TEXT}});
    let session = json!({"schema_version": "1.0", "session_id": UUID, "agent_id": NAME, "started_at": NOON, "events": [event]});
    shell.write("misdated", session.to_string().replace(r#""1.0""#, &json!(TEXT).to_string()));
    let frame = json!({"id": TEXT, "kind": TEXT, "title": TEXT, "content": TEXT, "content_digest": TEXT, "uri": TEXT});
    let attestation = json!({"signed_commitment": TEXT, "key_id": TEXT, "algorithm": "ed25519", "attester_id": TEXT, "signature": TEXT, "issued_at": TEXT});
    let entry = json!({"frame": {"provider_id": TEXT, "frame_id": TEXT, "content_digest": TEXT}, "attestation": attestation});
    let frames =
        json!({"type": "frames", "result": {"frames": [frame], "frame_attestations": [entry]}});
    for (name, document) in
        [("prov", prov), ("lineage", lineage), ("session", session), ("frames", frames)]
    {
        shell.write(name, document.to_string());
    }
}

/// What each of the commands prints, with `flags`, to a pipe or to a terminal.
fn printed(flags: &str, is_terminal: bool) -> Vec<String> {
    let shell = Shell::new();
    write_inputs(&shell);
    shell.text("producer-key new secret");
    let secret = fs::read_to_string(shell.path("secret")).unwrap();
    let public = whyledger::ProducerKey::from_secret_hex(&secret).unwrap().public_hex();
    let run = |line: &str| {
        let mut line = format!("{line} {flags}").replace("UUID", UUID).replace("PUBLIC", &public);
        if line.contains("FRAME") {
            let frames = shell.json(&format!("find --producer adapter:cgp/{NAME}"));
            line = line.replace("FRAME", ids(&frames)[1]);
        } else if line.contains("VKEY") {
            line = line.replace("VKEY", shell.text("key").trim());
        } else if line.contains("token list") {
            shell.token(&format!("--role writer --producer agent:{NAME}"));
        }
        let line = line.replace("NAME", "\"$NAME\"").replace("TEXT", "\"$TEXT\"");
        let mut command = Command::new(if is_terminal { "script" } else { "sh" });
        command.args(is_terminal.then_some(["/dev/null", "-q"]).into_iter().flatten());
        // A dumb terminal is shown no progress, which has escapes of its own.
        command.env_clear().envs([
            ("NAME", NAME),
            ("TEXT", TEXT),
            ("BINARY", BINARY),
            ("TERM", "dumb"),
        ]);
        command.args(["-c", &format!("\"$BINARY\" {line}")]).current_dir(shell.path(""));
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    COMMANDS.trim().lines().map(run).collect()
}

#[test]
fn no_command_lets_hostile_text_reach_a_terminal() {
    let [piped, text, json] = std::thread::scope(|scope| {
        let forms = [("", false), ("", true), ("--json", true)];
        let runs =
            forms.map(|(flags, is_terminal)| scope.spawn(move || printed(flags, is_terminal)));
        runs.map(|run| run.join().unwrap())
    });
    let mut faults = Vec::new();
    for (index, command) in COMMANDS.trim().lines().map(str::trim).enumerate() {
        // Data in a pipe keeps its bytes, while text for a person may be on its way to a pager.
        let is_data = command.contains("-o -") || command.starts_with("sign");
        let shown = [&text[index], &json[index], &piped[index]];
        let shown = &shown[..if is_data { 2 } else { 3 }];
        let driving = shown.iter().filter(|printed| printed.contains(ACTIVE));
        faults.extend(driving.map(|printed| format!("{command} drives it: {printed:?}")));
        if !shown.iter().any(|printed| printed.contains("MARK")) {
            faults.push(format!("{command} shows no hostile text: {shown:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
