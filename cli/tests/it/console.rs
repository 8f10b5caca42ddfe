//! Who gets into the console, and what they get. `checks/python` walks its pages in a browser.

use serde_json::{Value, json};

use crate::support::*;

const SAME_SITE: (&str, &str) = ("sec-fetch-site", "same-origin");
const PAGES: [&str; 12] = [
    "/",
    "/search?producer=tool:test",
    "/record?id=ours1",
    "/record.json?id=ours1",
    "/outline?id=ours1",
    "/decisions",
    "/gaps",
    "/audit",
    "/producers",
    "/compare?a=ours0&b=ours1",
    "/datasets",
    "/frames",
];

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

/// Signs in, and gives the cookie.
fn sign_in(server: &Server, token: &str) -> String {
    let reply =
        server.send("POST", "/sign-in", &[SAME_SITE], format!("token={token}").as_bytes()).unwrap();
    let cookie = header(&reply, "set-cookie");
    assert!(cookie.ends_with("HttpOnly; SameSite=Lax") && !cookie.contains(token), "{cookie}");
    cookie.split(';').next().unwrap().into()
}

fn visit(server: &Server, cookie: &str, path: &str) -> Reply {
    server.send("GET", path, &[("cookie", cookie)], &[]).unwrap()
}

#[test]
fn pages_obey_the_organization_role_and_clearance_of_the_token() {
    let shell = Shell::new();
    shell
        .append(chain("ours", 2).replace("\"value\":", "\"visibility\":\"restricted\",\"value\":"));
    let tokens =
        ["--role reader", "--role auditor --clearance restricted", "--org theirs --role admin"]
            .map(|grant| shell.token(grant));
    let server = shell.serve("");
    let [reader, cleared, foreign] = tokens.each_ref().map(|token| sign_in(&server, token));
    let reads = || {
        shell
            .text("find --kind audit --json")
            .matches(r#""control":{"action":"ledger.read""#)
            .count()
    };
    let mut disclosing = 0;
    for path in PAGES {
        let stranger = visit(&server, "whyledger=00", path);
        assert!(
            stranger.status == 303
                && header(&stranger, "location").starts_with("/sign-in?then=%2F"),
            "{path}"
        );
        let before = reads();
        for reply in [&reader, &foreign].map(|cookie| visit(&server, cookie, path)) {
            assert!(!reply.text().contains("value of ours"), "{path}");
            assert!(
                header(&reply, "content-security-policy")
                    .starts_with("default-src 'none'; script-src 'self';")
            );
        }
        assert_eq!(
            visit(&server, &reader, path).status,
            if path == "/gaps" { 403 } else { 200 },
            "{path}"
        );
        if visit(&server, &cleared, path).text().contains("value of ours") {
            assert!(reads() > before, "{path}");
            disclosing += 1;
        }
    }
    assert_eq!(disclosing, 6);
    assert_eq!(visit(&server, &foreign, "/record?id=ours1").status, 404);
    assert_eq!(visit(&server, &cleared, "/v1/record?id=ours1").status, 401);

    shell.text(&format!("token revoke {}", tokens[1]));
    server.send("POST", "/sign-out", &[SAME_SITE, ("cookie", &reader)], &[]).unwrap();
    assert_eq!([reader, cleared].map(|cookie| visit(&server, &cookie, "/").status), [303, 303]);
}

#[test]
fn another_site_can_neither_write_nor_be_returned_to() {
    let shell = Shell::new();
    let mut ungrounded = record("guess", &[]);
    ungrounded["provenance"]["producedBy"] = json!("agent:guesser");
    shell.append(ungrounded);
    let server = shell.serve("");
    let cookie = sign_in(&server, server.admin());
    let post = |path: &str, from: (&str, &str), form: &str| {
        server.send("POST", path, &[("cookie", &cookie), from], form.as_bytes()).unwrap()
    };
    let (size, form) = (shell.json("verify")["records"].clone(), "seq=2&by=reviewer:r&reason=x");
    for from in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("accept", "*/*"),
    ] {
        for (path, form) in [("/gaps/ack", form), ("/export", ""), ("/sign-out", "")] {
            assert_eq!(post(path, from, form).status, 403, "{path} {from:?}");
        }
    }
    assert_eq!(visit(&server, &cookie, "/export").status, 405);
    assert_eq!(
        post("/sign-in", ("origin", "null"), &format!("token={}", server.admin())).status,
        403
    );
    assert_eq!(shell.json("verify")["records"], size);

    for (then, expected) in [
        ("/gaps?status=open", "/gaps?status=open"),
        ("//other.example", "/"),
        ("/%5Cother.example", "/"),
        ("/%09/other.example", "/"),
        ("https://other.example", "/"),
    ] {
        let reply = post("/gaps/ack", ("origin", &server.url), &format!("{form}&then={then}"));
        assert_eq!((reply.status, header(&reply, "location")), (303, expected));
    }
    assert_eq!(shell.json("gaps")["gaps"][0]["status"], "acknowledged");
    let wrong = post("/sign-in", SAME_SITE, "token=wl_default_00");
    assert!(wrong.status == 403 && wrong.text().contains("unknown, revoked or expired"));
    assert_eq!(visit(&server, "", "/sign-in?ticket=00").status, 403);
}

#[test]
fn an_open_gap_shows_however_many_closed_ones_come_before_it() {
    let shell = Shell::new();
    let used =
        |n| json!({"prov:generatedEntity": "ex:verdict", "prov:usedEntity": format!("ex:p{n}")});
    let derived: Value = (0..30).map(|n| (format!("_:{n}"), used(n))).collect();
    let described: Value = (0..29).map(|n| (format!("ex:p{n}"), json!({}))).collect();
    let prefix = json!({"ex": "urn:example:"});
    shell.write("1.json", json!({"prefix": prefix, "wasDerivedFrom": derived}).to_string());
    shell.write("2.json", json!({"prefix": prefix, "entity": described}).to_string());
    shell.text("import 1.json 2.json");
    let page = shell.text("export --why ex:verdict --format html -o -");
    assert_eq!(
        page.matches("Something that it rests on is missing").count(),
        2,
        "in the outcome, and in its step"
    );
    assert!(shell.text("export --subject nobody --format html -o -").contains("holds no steps"));

    let [plain, named] =
        ["", "--producer reviewer:*"].map(|more| shell.token(&format!("--role auditor {more}")));
    let server = shell.serve("");
    let has_form = |token: &String| {
        visit(&server, &sign_in(&server, token), "/gaps?utm_source=mail")
            .text()
            .contains("/gaps/ack")
    };
    assert_eq!([&plain, &named].map(has_form), [false, true]);
}
