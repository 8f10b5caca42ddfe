//! Every route of the OpenAPI document, with every token that should not get through.

use serde_json::{Value, json};

use crate::support::*;

const EVERYONE: &str = "reader writer auditor admin";
const AUDITORS: &str = "auditor admin";
const ADMINS: &str = "admin";
const OPEN: [&str; 4] = ["/healthz", "/readyz", "/openapi.json", RESOLVE];
const WRITERS: &str = "writer admin";
const SESSION: &str = "00000000-0000-4000-8000-000000000001";
/// Holding a `ctx_token` is credential enough, so this route has a test of its own.
const RESOLVE: &str = "/telemetry/ctx/{token}";
const NAMED: &str = "namespace=ours&name=x";
const ACCOUNT: &str = "by=reviewer:r&reason=x";

/// Each route, who may use it, and a query that makes it succeed in the organization "ours".
/// A route that is missing here fails the test.
fn requests(frame: &str) -> Vec<(&'static str, &'static str, String)> {
    let public = whyledger::ProducerKey::generate().public_hex();
    let key = format!("producer=agent:k&publicKey={public}");
    let trust = format!("provider=p&name=n&keyId=k&publicKey={public}");
    let requests = [
        ("GET /v1/record", EVERYONE, "id=ours1"),
        ("GET /v1/lineage", EVERYONE, "id=ours1"),
        ("GET /v1/impact", EVERYONE, "id=ours0"),
        ("GET /v1/records", EVERYONE, ""),
        ("GET /v1/path", EVERYONE, "from=ours0&to=ours1"),
        ("GET /v1/stale", EVERYONE, ""),
        ("GET /v1/diff", EVERYONE, "a=ours0&b=ours1"),
        ("GET /v1/calibration", EVERYONE, ""),
        ("GET /v1/feed", EVERYONE, "after=0"),
        ("GET /v1/checkpoint", EVERYONE, ""),
        ("GET /v1/log/checkpoint", EVERYONE, ""),
        ("GET /v1/proof", EVERYONE, "id=ours0"),
        ("GET /v1/consistency", EVERYONE, "old=1&new=2"),
        ("GET /v1/key", EVERYONE, ""),
        ("GET /v1/producer-key", EVERYONE, ""),
        ("GET /metrics", EVERYONE, ""),
        ("POST /v1/records", WRITERS, ""),
        ("POST /v1/import", WRITERS, ""),
        ("POST /api/v1/lineage", WRITERS, ""),
        ("POST /api/v1/lineage/batch", WRITERS, ""),
        ("GET /v1/dataset/upstream", EVERYONE, NAMED),
        ("GET /v1/dataset/downstream", EVERYONE, NAMED),
        ("GET /v1/dataset/versions", EVERYONE, NAMED),
        ("GET /v1/dataset/search", EVERYONE, ""),
        ("GET /v1/column/upstream", EVERYONE, NAMED),
        ("GET /v1/column/downstream", EVERYONE, NAMED),
        ("GET /v1/job/upstream", EVERYONE, NAMED),
        ("GET /v1/job/downstream", EVERYONE, NAMED),
        ("GET /v1/job/runs", EVERYONE, NAMED),
        ("GET /v1/job/run", EVERYONE, "id=ours"),
        ("POST /telemetry/sessions/bulk", WRITERS, ""),
        ("POST /telemetry/sessions/start", WRITERS, ""),
        ("POST /telemetry/sessions/end", WRITERS, ""),
        ("POST /telemetry/events", WRITERS, ""),
        ("GET /telemetry/sessions/{id}/document", EVERYONE, ""),
        ("POST /v1/telemetry/owner", ADMINS, "name=news&domains=news.example"),
        ("POST /v1/telemetry/resolution", ADMINS, "agent=bot&on=true"),
        ("GET /v1/telemetry/registry", AUDITORS, ""),
        ("GET /v1/telemetry/usage", EVERYONE, ""),
        ("GET /v1/telemetry/events", EVERYONE, "owner=news"),
        ("POST /v1/cgp/trust", ADMINS, &trust),
        ("POST /v1/cgp/frames", WRITERS, "provider=p"),
        ("GET /v1/cgp/keys", EVERYONE, ""),
        ("GET /v1/cgp/proof", EVERYONE, &format!("id={frame}")),
        ("POST /v1/cgp/use", WRITERS, &format!("by=tool:t&answer=ours1&cited={frame}")),
        ("GET /v1/cgp/usage", AUDITORS, ""),
        ("POST /v1/cgp/revoke", ADMINS, "provider=p&keyId=k"),
        ("GET /v1/gaps", AUDITORS, ""),
        ("POST /v1/gaps/ack", AUDITORS, &format!("seq=3&{ACCOUNT}")),
        ("GET /v1/guard", AUDITORS, "id=ours1"),
        ("GET /v1/export", AUDITORS, ""),
        ("GET /v1/verify", AUDITORS, ""),
        ("POST /v1/verify", AUDITORS, ""),
        ("GET /v1/log/tile/{path}", AUDITORS, ""),
        ("GET /v1/holds", AUDITORS, ""),
        ("GET /v1/retention", AUDITORS, ""),
        ("GET /v1/roster", AUDITORS, ""),
        ("POST /v1/hold", ADMINS, &format!("id=ours0&{ACCOUNT}")),
        ("POST /v1/release", ADMINS, &format!("id=ours0&{ACCOUNT}")),
        ("POST /v1/erase", ADMINS, &format!("id=ours1&yes=true&{ACCOUNT}")),
        ("POST /v1/retention", ADMINS, &format!("days=1&{ACCOUNT}")),
        ("GET /v1/token", ADMINS, ""),
        ("POST /v1/token", ADMINS, "role=reader"),
        ("POST /v1/token/revoke", ADMINS, "id=5"),
        ("POST /v1/roster/add", ADMINS, "reviewer=reviewer:r"),
        ("POST /v1/roster/remove", ADMINS, "reviewer=reviewer:r"),
        ("POST /v1/producer-key/add", ADMINS, &key),
        ("POST /v1/producer-key/revoke", ADMINS, "id=4"),
        ("POST /v1/key/rotate", ADMINS, ""),
        ("POST /v1/key/retire", ADMINS, ""),
    ];
    requests.map(|(route, roles, query)| (route, roles, query.into())).into()
}

fn lineage_event() -> Value {
    let named = json!({"namespace": "ours", "name": "x"});
    json!({"eventTime": "2026-03-01T12:00:00Z", "run": {"runId": "ours"}, "job": named, "outputs": [named]})
}

fn envelope(content: &str) -> Value {
    json!({"type": "frames", "result": {"frames": [{"id": "f", "content": content}]}})
}

/// Imports a frame, and gives the id of its record.
fn add_frame(shell: &Shell) -> String {
    shell.write("frames", envelope("value of ours").to_string());
    shell.json("--org ours import frames --provider p")["frames"][0]["id"].as_str().unwrap().into()
}

fn call(server: &Server, token: Option<&str>, route: &str, query: &str) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    if let (Some(token), "/v1/feed") = (token, path) {
        let mut lines =
            std::io::BufRead::lines(server.begin(token, &format!("GET {path}?{query}"), ""))
                .map(Result::unwrap);
        let status = lines.next().unwrap()[9..12].parse().unwrap();
        return Reply {
            status,
            headers: Default::default(),
            bytes: lines.find(|line| line.starts_with("data")).unwrap_or_default().into(),
        };
    }
    let body = match path {
        "/v1/records" => {
            json!({"org": "ours", "value": 1, "confidence": 1, "provenance": record("", &["ours0"])["provenance"]})
        }
        "/v1/cgp/frames" => envelope("sent"),
        "/telemetry/sessions/start" | "/telemetry/sessions/end" => json!({"session_id": SESSION}),
        _ if path == "/v1/import" || path.starts_with("/telemetry") => {
            let event = json!({"type": "content_retrieved", "timestamp": "2026-03-01T12:00:00Z", "source_role": "edge", "content_url": "https://news.example/"});
            json!({"schema_version": "1.0", "session_id": SESSION, "started_at": event["timestamp"], "events": [event]})
        }
        "/api/v1/lineage/batch" => json!([lineage_event()]),
        _ if path.starts_with("/api") => lineage_event(),
        _ => json!({}),
    };
    let headers = Vec::from_iter(token.map(|token| ("x-api-key", token)));
    server
        .send(
            method,
            &format!("{}?{query}", path.replace("{path}", "0/000.p/1").replace("{id}", SESSION)),
            &headers,
            body.to_string().as_bytes(),
        )
        .unwrap()
}

#[test]
fn no_route_yields_to_a_missing_revoked_weaker_or_foreign_token() {
    let shell = Shell::new();
    shell.write("ours", chain("ours", 2));
    shell.text("--org ours append ours");
    shell.write("bad", "7");
    shell.run("--org ours append bad");
    shell.text(&format!(
        "--org ours producer-key add agent:other {}",
        shell.text("producer-key new secret")
    ));
    let token = |org: &str, role: &str| {
        shell.token(&format!("--org {org} --role {role} --producer tool:* reviewer:* adapter:*"))
    };
    let (revoked, foreign) = (token("ours", "admin"), token("theirs", "admin"));
    let roles: Vec<_> = EVERYONE.split(' ').map(|role| (role, token("ours", role))).collect();
    shell.text("--org ours telemetry owner news");
    shell.write("event", lineage_event().to_string());
    shell.text("--org ours import event");
    let frame = add_frame(&shell);
    let owners = shell.token("--org ours --role reader --owner news");
    let server = shell.serve("");
    assert_eq!(server.get(&revoked, "/v1/token").status, 200);
    shell.text(&format!("--org ours token revoke {revoked}"));

    let document = server.send("GET", "/openapi.json", &[], &[]).unwrap().json(200);
    let mut documented = Vec::new();
    for (path, operations) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| !OPEN.contains(&path.as_str()))
    {
        documented.extend(
            operations
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {path}", method.to_uppercase())),
        );
    }
    let (requests, size) =
        (requests(&frame), || shell.json("--org ours verify")["records"].clone());
    let mut covered: Vec<_> = requests.iter().map(|(route, ..)| route.to_string()).collect();
    covered.sort();
    documented.sort();
    assert_eq!(covered, documented);

    let (before, origin) =
        (size(), shell.json("--org ours key")["origin"].as_str().unwrap().to_owned());
    let (relabelled, unknown) =
        (foreign.replace("theirs", "ours"), foreign.replace("theirs", "nobody"));
    // What the other organization sends comes last, so that it has none of our names when it asks.
    let (sending, asking): (Vec<_>, Vec<_>) =
        requests.iter().partition(|request| request.0.starts_with("POST /api"));
    for (route, allowed, query) in asking.into_iter().chain(sending) {
        for token in
            [None, Some(&*revoked), Some(&relabelled), Some(&unknown), Some("wl_../ours_00")]
        {
            assert_eq!(call(&server, token, route, query).status, 401, "{route} with {token:?}");
        }
        for (role, token) in roles.iter().filter(|(role, _)| !allowed.contains(role)) {
            assert_eq!(call(&server, Some(token), route, query).status, 403, "{route} as {role}");
        }
        let is_report = ["GET /v1/telemetry/usage", "GET /v1/telemetry/events"].contains(route);
        let status = call(&server, Some(&owners), route, query).status;
        assert_eq!(status, if is_report { 200 } else { 403 }, "{route} as an owner");
        let theirs = call(&server, Some(&foreign), route, query);
        assert!(
            !theirs.text().contains("value of ours") && !theirs.text().contains(&origin),
            "{route}"
        );
        assert!(!query.contains("ours") || theirs.status == 404, "{route}: {}", theirs.status);
    }
    assert_eq!(size(), before);
    assert_eq!(
        server.get(&foreign, "/v1/gaps").json(200)["gaps"][0]["rules"],
        json!(["foreign-org"])
    );

    for (route, allowed, query) in &requests {
        for (role, token) in roles.iter().filter(|(role, _)| allowed.contains(role)) {
            let reply = call(&server, Some(token), route, query);
            assert!(reply.status < 300, "{route} as {role}: {}", reply.text());
            assert_conforms(&document, route, &reply);
        }
    }
}

/// Holds a JSON reply to the schema that the document gives for it.
fn assert_conforms(document: &Value, route: &str, reply: &Reply) {
    let (method, path) = route.split_once(' ').unwrap();
    let content = &document["paths"][path][method.to_lowercase()]["responses"]
        [reply.status.to_string()]["content"];
    assert!(content.is_object(), "{route} does not document {}", reply.status);
    if let Some(schema) = content["application/json"].get("schema") {
        let schema = json!({"allOf": [schema], "components": document["components"]});
        jsonschema::validate(&schema, &reply.json(reply.status))
            .unwrap_or_else(|error| panic!("{route}: {error}"));
    }
}

#[test]
fn no_route_leaks_a_restricted_body_and_each_read_of_one_is_on_record() {
    let shell = Shell::new();
    let restricted =
        chain("ours", 2).replace("\"value\":", "\"visibility\":\"restricted\",\"value\":");
    shell.write("ours", restricted);
    shell.text("--org ours append ours");
    let frame = add_frame(&shell);
    let details = json!({"level": "restricted", "previousLevel": "internal", "reason": "r"});
    let provenance = json!({"producedBy": "reviewer:r", "producedAt": "2026-03-01T12:00:00Z", "rationale": "r", "derivedFrom": [frame], "details": details});
    shell.write(
        "hide",
        json!({"kind": "visibility", "value": 1, "confidence": 1, "provenance": provenance})
            .to_string(),
    );
    shell.text("--org ours append hide");
    let [below, cleared] = ["internal", "restricted"]
        .map(|level| shell.token(&format!("--org ours --role auditor --clearance {level}")));
    let server = shell.serve("");
    let reads = || {
        shell
            .text("--org ours find --kind audit --json")
            .matches(r#""control":{"action":"ledger.read""#)
            .count()
    };
    let mut disclosing = 0;
    for (route, _, query) in requests(&frame).iter().filter(|(route, ..)| route.starts_with("GET"))
    {
        let before = reads();
        assert!(
            !call(&server, Some(&below), route, query).text().contains("value of ours")
                && reads() == before,
            "{route}"
        );
        if call(&server, Some(&cleared), route, query).text().contains("value of ours") {
            assert!(reads() > before, "{route}");
            disclosing += 1;
        }
    }
    assert_eq!(disclosing, 9);
}
