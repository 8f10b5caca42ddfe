//! The auditor's six jobs over HTTP, with the command line's answers beside them.

use serde_json::{Value, json};

use crate::support::*;

struct Demo {
    server: Server,
    shell: Shell,
}

impl Demo {
    fn new() -> Self {
        let shell = Shell::new();
        shell.text("demo");
        Self { server: shell.serve(""), shell }
    }

    /// The answer, which both interfaces must give alike.
    #[track_caller]
    fn ask(&self, command: &str, path: &str) -> Value {
        let answer = self.server.get(self.server.admin(), path).json(200);
        assert_eq!(self.shell.outcome(&format!("--org demo {command}")).1, answer);
        answer
    }

    fn post(&self, path: &str, body: Value) -> Reply {
        self.server.post(self.server.admin(), path, body)
    }
}

#[test]
fn explain() {
    let demo = Demo::new();
    let found = demo.ask(
        "find --subject candidate:1041 --kind decision --until 2026-03-04T00:00Z",
        "/v1/records?subject=candidate:1041&kind=decision&until=2026-03-04T00:00Z",
    );
    assert_eq!(
        json!([ids(&found), found["records"][0]["supersededBy"], found["successors"][0]["id"]]),
        json!([["decision-1"], "override-1", "override-1"])
    );
    let then = demo
        .ask("why decision-1 --as-of 12 --depth 2", "/v1/lineage?id=decision-1&asOf=12&depth=2");
    assert_eq!(
        json!([ids(&then), then["successors"], then["truncated"]]),
        json!([["decision-1", "assessment-1", "report-1", "vacancy"], [], true])
    );
    assert_eq!(
        ids(&demo.ask("why decision-1 --hinges", "/v1/lineage?id=decision-1&hinges=true")),
        ["decision-1", "assessment-1"]
    );
    assert_eq!(
        ids(&demo.ask("path cv report-1", "/v1/path?from=cv&to=report-1")),
        ["cv", "experience", "synthesis-1", "report-1"]
    );
    assert_eq!(
        demo.ask("why report-1 --count", "/v1/lineage?id=report-1&count=true"),
        json!({"root": "report-1", "count": 9, "truncated": false})
    );
    assert_eq!(demo.ask("show cv", "/v1/record?id=cv")["value"]["years"], 9);
}

#[test]
fn recall() {
    let demo = Demo::new();
    assert_eq!(
        ids(&demo.ask(
            "impact --label model=v7 --kind decision,override",
            "/v1/impact?label=model=v7&kind=decision&kind=override"
        )),
        ["override-1", "decision-1"]
    );
    let mut correction = record("vacancy-2", &[]);
    correction["supersedes"] = "vacancy".into();
    demo.post("/v1/records", correction).json(201);
    assert_eq!(demo.ask("stale", "/v1/stale")["restsOn"], json!({"assessment-1": "vacancy"}));
    let diff = demo
        .ask("diff communication communication-2", "/v1/diff?a=communication&b=communication-2");
    assert_eq!(
        json!([diff["changed"][0]["fields"], diff["dropped"][0]["id"]]),
        json!([["value", "confidence"], "interview-note"])
    );
}

#[test]
fn calibrate() {
    let demo = Demo::new();
    let direct = demo.ask("calibration", "/v1/calibration");
    assert_eq!(
        json!([direct["producers"][1]["producer"], direct["producers"][1]["brier"]]),
        json!(["system:screening", 0.65f64.powi(2)])
    );
    assert_eq!(
        demo.ask("calibration --upstream", "/v1/calibration?upstream=true")["producers"]
            .as_array()
            .unwrap()
            .len(),
        15
    );
}

#[test]
fn find_what_is_missing() {
    let demo = Demo::new();
    let gap = demo
        .ask("gaps --code ungrounded --status open", "/v1/gaps?code=ungrounded&status=open")["gaps"]
        [0]
    .clone();
    assert_eq!(
        json!([gap["record"], demo.ask("guard", "/v1/guard")["ok"]]),
        json!(["culture-fit", false])
    );
    demo.post("/v1/gaps/ack", json!({"seq": gap["seq"], "by": "agent:self", "reason": "Mine"}))
        .json(422);
    demo.post("/v1/gaps/ack", json!({"seq": gap["seq"], "by": "reviewer:r", "reason": "Unused"}))
        .json(200);
    assert_eq!(
        [
            &demo.ask("guard", "/v1/guard")["ok"],
            &demo.ask("guard --strict", "/v1/guard?strict=true")["ok"]
        ],
        [true, false]
    );
    assert_eq!(demo.ask("gaps --for report-1", "/v1/gaps?for=report-1")["gaps"], json!([]));
    assert_eq!(
        demo.ask("guard answer-1 --require-review", "/v1/guard?id=answer-1&requireReview=true")["unreviewed"],
        json!(["answer-1"])
    );
    assert_eq!(
        demo.ask("guard --require-signed", "/v1/guard?requireSigned=true")["unsigned"],
        json!(["override-1"])
    );
}

#[test]
fn export_and_prove() {
    let (demo, stranger) = (Demo::new(), Shell::new());
    let get = |path: &str| demo.server.get(demo.server.admin(), path);
    let (key, bundle) =
        (demo.ask("key", "/v1/key")["key"].clone(), get("/v1/export?why=decision-1").text());
    stranger.write("bundle", &bundle);
    stranger.write("altered", bundle.replace("below the bar", "above the bar"));
    let verify =
        |file: &str| stranger.outcome(&format!("verify {file} --key {}", key.as_str().unwrap()));
    assert_eq!(
        verify("bundle"),
        (0, demo.server.post(demo.server.admin(), "/v1/verify", &bundle).json(200))
    );
    assert!(
        verify("altered").0 == 1
            && verify("altered").1["faults"][0]["seq"] == 9
            && bundle.contains("\"override-1\"")
    );

    for format in ["ndjson", "csv", "prov", "dot"] {
        let exported = get(&format!("/v1/export?subject=candidate:1041&format={format}"));
        assert!(
            exported.headers["whyledger-recorded"] == "true"
                && exported.text().contains("report-1")
        );
        assert_eq!(
            exported.text(),
            demo.shell.text(&format!(
                "--org demo export --subject candidate:1041 --format {format} -o -"
            ))
        );
    }
    let audits = demo.shell.text("--org demo find --kind audit --json");
    assert_eq!(audits.matches(r#""control":{"action":"ledger.export""#).count(), 9);
    assert_eq!(
        [get("/v1/proof?id=cv").text(), get("/v1/log/checkpoint").text()],
        ["prove cv", "checkpoint"].map(|command| demo.shell.text(&format!("--org demo {command}")))
    );
}

#[test]
fn erase() {
    let demo = Demo::new();
    let request = |yes| json!({"subject": "candidate:1041", "by": "reviewer:privacy", "reason": "On request", "yes": yes});
    let hold = json!({"id": "cv", "by": "reviewer:legal", "reason": "A claim"});
    assert_eq!(
        demo.post("/v1/erase", request(false)).json(200),
        demo.shell.json("--org demo erase --subject candidate:1041")
    );
    demo.post("/v1/hold", hold.clone()).json(200);
    assert_eq!(demo.ask("holds", "/v1/holds")["holds"][0]["record"], "cv");
    assert_eq!(demo.post("/v1/erase", request(true)).json(409)["faults"][0]["code"], "held");
    demo.post("/v1/release", hold).json(200);
    assert_eq!(demo.post("/v1/erase", request(true)).json(200)["erased"], 22);

    let why = demo.ask("why report-1", "/v1/lineage?id=report-1");
    assert_eq!(
        json!([why["records"][0]["erased"], why["records"][0]["value"], why["erasures"][0]["by"]]),
        json!([true, null, "reviewer:privacy"])
    );
    assert_eq!(
        std::process::Command::new("grep")
            .args(["-rq", "candidate:1041"])
            .arg(demo.shell.path(""))
            .status()
            .unwrap()
            .code(),
        Some(1)
    );
    assert_eq!(demo.server.get(demo.server.admin(), "/v1/verify").json(200)["ok"], true);
}
