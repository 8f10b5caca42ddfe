//! Appending, paging and following over HTTP.

use std::io::{BufRead, Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::*;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_first_serve_prints_an_admin_token_once() {
    let shell = Shell::new();
    let token = shell.serve("").admin().to_owned();
    let again = shell.serve("");
    assert_eq!(again.tokens, json!({}));
    assert_eq!(again.get(&token, "/v1/token").json(200)["tokens"][0]["role"], "admin");
    assert_eq!(again.send("GET", "/healthz", &[], &[]).unwrap().status, 200);
    let later = shell.token("--org later --role reader");
    assert_eq!(again.get(&later, "/v1/records").json(200)["count"], 0);
}

#[test]
fn each_outcome_of_an_append_has_its_status() {
    let shell = Shell::new();
    let (writer, server) = (shell.token("--role writer --producer tool:*"), shell.serve(""));
    let post = |body: String| server.post(&writer, "/v1/records", body);
    let id = "a/b?c=é #&+";
    let receipt = post(record(id, &[]).to_string()).json(201)["receipts"][0].clone();
    assert_eq!(
        post(json!([record(id, &[])]).to_string()).json(200)["receipts"][0]["hash"],
        receipt["hash"]
    );
    let stored = server.get(&writer, "/v1/record?id=a%2Fb%3Fc%3D%C3%A9+%23%26%2B").json(200);
    assert_eq!(json!([stored["id"], stored["control"]["token"]]), json!([id, 1]));

    let good = record("good", &[]);
    for (bad, status, pointer) in [
        (record(id, &["good"]), 409, "/1/id"),
        (record("b", &["nowhere"]), 422, "/1/provenance/derivedFrom/0"),
        (
            serde_json::from_str(&record("b", &[]).to_string().replace("tool:", "user:")).unwrap(),
            403,
            "/1/provenance/producedBy",
        ),
    ] {
        let reply = post(json!([good, bad]).to_string());
        let problem = reply.json(status);
        assert_eq!(
            json!([
                problem["status"],
                problem["faults"][0]["pointer"],
                problem["faults"][0]["index"]
            ]),
            json!([status, pointer, 1])
        );
        assert_eq!(reply.headers["content-type"], "application/problem+json");
    }
    assert_eq!(
        (shell.outcome("show good").0, &shell.json("gaps")["summary"]["total"]),
        (1, &json!(3))
    );
    for (path, status) in [
        ("/v1/record?id=good", 404),
        ("/v1/record?id=%00", 404),
        ("/v1/record", 400),
        ("/v1/records?subjct=x", 400),
        ("/v2", 404),
        ("/v1/erase", 405),
    ] {
        assert!(server.get(&writer, path).json(status)["detail"].is_string(), "{path}");
    }
}

#[test]
fn long_answers_come_in_pages_or_as_a_stream_and_gzip_works_both_ways() {
    let shell = Shell::new();
    let server = shell.serve("");
    let headers =
        [("x-api-key", server.admin()), ("content-encoding", "gzip"), ("accept-encoding", "gzip")];
    let reply =
        server.send("POST", "/v1/records", &headers, &gzip(chain("c", 2500).as_bytes())).unwrap();
    let mut receipts = String::new();
    GzDecoder::new(&reply.bytes[..]).read_to_string(&mut receipts).unwrap();
    assert_eq!((reply.status, receipts.matches("\"seq\"").count()), (201, 2500));

    for (path, command) in
        [("/v1/lineage?id=c2499", "why c2499"), ("/v1/records?producer=tool:test", "find")]
    {
        let (mut records, mut next) = (Vec::<Value>::new(), Some(String::new()));
        while let Some(query) = next {
            let page = server.get(server.admin(), &format!("{path}{query}")).json(200);
            assert!(page["count"] == 1000 || page["next"].is_null());
            records.extend(page["records"].as_array().unwrap().iter().cloned());
            next = page["next"].as_str().map(|next| format!("&next={next}"));
        }
        let whole = shell.json(command);
        assert!(
            json!(records) == whole["records"]
                && server.get(server.admin(), &format!("{path}&limit=9999")).json(200) == whole
        );
    }
    let metrics = server.get(server.admin(), "/metrics").text();
    assert!(
        metrics.contains("whyledger_appended_records_total 2500")
            && metrics.contains(r#"route="/v1/lineage",status="200"} 4"#),
        "{metrics}"
    );
}

#[test]
fn the_feed_resumes_without_loss_and_ends_with_its_token() {
    let shell = Shell::new();
    let (token, server) = (shell.token("--role reader"), shell.serve(""));
    let follow = |query: &str, headers: &str| {
        let lines = server
            .begin(&token, &format!("GET /v1/feed{query}"), headers)
            .lines()
            .map(Result::unwrap);
        lines.filter_map(|line| {
            Some(
                serde_json::from_str::<Value>(line.strip_prefix("data: ")?).unwrap()["seq"]
                    .as_u64()
                    .unwrap(),
            )
        })
    };
    let mut feed = follow("?after=0", "");
    assert_eq!(feed.next(), Some(1));
    shell.append(chain("c", 3000));
    assert!(feed.take(1500).eq(2..1502));

    let mut resumed = follow("?after=0", "Last-Event-ID: 1501\r\n");
    shell.append(record("last", &[]));
    assert!(resumed.by_ref().take(1501).eq(1502..3003));
    shell.text("token revoke 1");
    assert_eq!(resumed.next(), None);
}
