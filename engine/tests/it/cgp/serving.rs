//! A ledger as a provider.

use whyledger::{
    ProducerKey, Visibility,
    cgp::{Provider, ProviderOptions},
};

use super::*;

fn provider(ledger: &Ledger, options: ProviderOptions) -> Provider {
    ledger.provider(&ProducerKey::generate(), options).unwrap()
}

fn saying(id: &str, value: &str, parents: &[&str]) -> Value {
    with(record(id, parents), json!({"value": value}))
}

fn shelf() -> Fixture {
    Fixture::with([
        with(
            saying("source", "Zoë wrote the retry policy", &[]),
            json!({"kind": "input", "subjects": ["team:7"]}),
        ),
        saying("a/b c", "the retry limit is five", &["source"]),
        saying("old", "the retry limit is three", &[]),
        with(saying("new", "the limit is four", &[]), json!({"supersedes": "old"})),
        with(saying("secret", "retry retry", &["source"]), json!({"visibility": "restricted"})),
        saying("gone", "retry twice", &[]),
    ])
}

fn query(members: Value) -> Value {
    let mut query = json!({"goal": "", "max_frames": 10, "max_tokens": 10_000});
    query.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    query
}

fn ask(provider: &Provider, members: Value) -> ContextQueryResult {
    provider.query(&serde_json::from_value(query(members)).unwrap()).unwrap()
}

fn served(provider: &Provider, members: Value) -> Vec<String> {
    ask(provider, members).frames.into_iter().map(|frame| frame.id).collect()
}

fn converse(provider: &Provider, lines: &str) -> String {
    let mut replies = Vec::new();
    provider.serve(lines.as_bytes(), &mut replies).unwrap();
    String::from_utf8(replies).unwrap()
}

#[test]
fn a_query_gets_what_it_asks_for_and_may_see() {
    let ledger = shelf();
    erase(&ledger, "gone");
    let usual = &provider(&ledger, ProviderOptions::default());
    assert_eq!(served(usual, json!({"goal": "Retry limit?"})), ["a/b c", "new", "source"]);
    assert_eq!(served(usual, json!({"goal": "limit", "query_text": "ZOË"})), ["source"]);
    assert_eq!(served(usual, json!({"goal": "retry", "kinds": ["doc"]})), ["source"]);
    assert_eq!(served(usual, json!({"goal": "penguins"})), [""; 0]);
    assert_eq!(served(usual, json!({})), ["new", "a/b c", "source"]);
    assert_eq!(served(usual, json!({"goal": "retry", "as_of": NOON})), [""; 0]);
    assert_eq!(served(usual, json!({"anchors": ["team:7"]})), ["source", "a/b c"]);
    assert_eq!(served(usual, json!({"anchors": ["secret", "gone", "old"]})), ["new", "source"]);
    let best = ask(usual, json!({"goal": "five"})).frames.remove(0);
    assert_eq!(
        served(usual, json!({"goal": "four", "anchors": [best.uri]})),
        ["a/b c", "source", "new"]
    );
    let hashes = ["source", "a/b c"].map(|id| Some(ledger.get(id).unwrap().hash().to_string()));
    assert_eq!(Vec::from_iter(best.provenance.into_iter().map(|link| link.digest)), hashes);

    for limit in [
        json!({"goal": "retry limit", "max_frames": 1}),
        json!({"goal": "retry limit", "max_tokens": best.token_cost}),
    ] {
        let result = ask(usual, limit);
        assert_eq!(
            (result.frames.len(), result.truncated, result.dropped_estimate),
            (1, true, Some(2))
        );
    }
    let cleared =
        |clearance| provider(&ledger, ProviderOptions { clearance, ..Default::default() });
    assert_eq!(served(&cleared(Visibility::Public), json!({})), [""; 0]);
    assert_eq!(served(&cleared(Visibility::Restricted), json!({}))[0], "secret");
}

#[test]
fn a_superseded_record_is_stale_and_an_erased_one_gone() {
    let ledger = shelf();
    let usual = provider(&ledger, ProviderOptions::default());
    let everything = provider(
        &ledger,
        ProviderOptions { clearance: Visibility::Restricted, ..Default::default() },
    );
    let held = ask(&everything, json!({})).frames;
    let ask_about = |id: &str| {
        let digest =
            held.iter().find(|frame| frame.id == id).and_then(|frame| frame.content_digest.clone());
        let request = VerifyRequest::new(vec![FrameId::new("any name", id, digest)]);
        usual.verify(&request).unwrap().verdicts.remove(0).verdict
    };
    assert_eq!(["new", "gone"].map(ask_about), [Verdict::Valid, Verdict::Valid]);
    assert_eq!(["secret", "never"].map(ask_about), [Verdict::Unknown, Verdict::Unknown]);
    erase(&ledger, "gone");
    ledger.add([with(record("newer", &[]), json!({"supersedes": "new"}))]);
    let replacement_digest =
        ask(&usual, json!({"anchors": ["newer"]})).frames.remove(0).content_digest;
    assert_eq!(
        ["new", "gone"].map(ask_about),
        [Verdict::Stale { replacement_digest }, Verdict::Gone]
    );
    ledger.add([level_change("hide", "newer", "internal", "restricted")]);
    assert_eq!(ask_about("old"), Verdict::Stale { replacement_digest: None });
}

#[test]
fn another_ledger_takes_what_is_served_as_valid() {
    let (ledger, schema) = (shelf(), published::parsed("contextgraph-envelope.schema.json"));
    let requests = ndjson([
        json!({"type": "handshake", "protocol_version": "contextgraph/1.3"}),
        json!({"type": "query", "id": "q1", "query": query(json!({"goal": "the limit"}))}),
        json!({"type": "query", "query": query(json!({"goal": "penguins"}))}),
        json!({"type": "verify", "request": {"frames": [{"provider_id": "x", "frame_id": "old"}]}}),
    ]);
    for inline_proofs in [true, false] {
        let provider = provider(&ledger, ProviderOptions { inline_proofs, ..Default::default() });
        let (replies, identity) = (converse(&provider, &requests), provider.identity());
        assert_eq!(replies.contains("inclusion_proof"), inline_proofs);
        assert_eq!(whyledger::check(replies.as_bytes(), None).unwrap(), Some(Vec::new()));
        for (schema, reply) in
            schema.iter().flat_map(|schema| replies.lines().map(move |line| (schema, line)))
        {
            jsonschema::validate(schema, &serde_json::from_str(reply).unwrap()).expect(reply);
        }
        let (host, terms) = (Fixture::new(), TrustTerms::new(identity.name, identity.key_id));
        host.trust_provider(LOCAL, &identity.public_key, terms).unwrap();
        let imported = import(&host, replies);
        assert_eq!((verdicts(&imported), imported.gaps.len()), (vec![FrameVerdict::Valid; 3], 0));
        assert_verifies_alone(
            &host,
            &imported.frames[2].id,
            &const_hex::decode(identity.public_key).unwrap(),
        );
    }
}

#[test]
fn a_bad_line_gets_an_error_and_the_connection_goes_on() {
    let ledger = shelf();
    let provider = provider(&ledger, ProviderOptions::default());
    let asking =
        |id: &str, members| json!({"type": "query", "id": id, "query": query(members)}).to_string();
    let lines = [
        "{{{".into(),
        " ".into(),
        "x".repeat(17 << 20),
        json!({"type": "handshake", "protocol_version": "contextgraph/2.0"}).to_string(),
        asking("a", json!({"max_frames": -1})),
        asking("b", json!({"as_of": "yesterday"})),
        asking("c", json!({"representation_preferences": ["compact"]})),
        asking("d", json!({"unknown": 1})),
        json!({"type": "shutdown"}).to_string(),
        asking("e", json!({})),
    ];
    let summary = |line| {
        let reply: Value = serde_json::from_str(line).unwrap();
        ["id", "code"].map(|name| reply[name].as_str().unwrap_or("-")).join(" ")
    };
    assert_eq!(
        Vec::from_iter(converse(&provider, &lines.join("\n")).lines().map(summary)),
        [
            "- bad_request",
            "- bad_request",
            "- incompatible_version",
            "a bad_request",
            "b bad_request",
            "c unsupported_representation",
            "d -"
        ]
    );
}

#[test]
fn the_key_that_signs_checkpoints_signs_no_frames() {
    use base64::{Engine, engine::general_purpose::STANDARD};

    let ledger = Fixture::new();
    let file = ledger.folder.path().join("default/signing.key");
    assert!(ProducerKey::read_or_create(&file).is_err());
    let line = std::fs::read_to_string(file).unwrap();
    let seed = STANDARD.decode(line.trim().splitn(5, '+').last().unwrap()).unwrap();
    let key = ProducerKey::from_secret_hex(&const_hex::encode(&seed[1..])).unwrap();
    assert!(ledger.provider(&key, ProviderOptions::default()).is_err());
}
