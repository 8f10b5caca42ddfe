//! The 17 rules that the schemas do not state, each in every shape that it applies to.

use serde_json::{Value, json};
use whyledger_formats::telemetry::{
    EventType::{self, *},
    Shape,
};
use whyledger_schema::Code;

use crate::support::*;

const ENVELOPES: [Shape; 2] = [Shape::Event, Shape::Batch];

/// In every shape, `subject` breaks rules at these pointers into it. Its parents follow it.
#[track_caller]
fn assert_event(subject: &Value, breaches: &[&str]) {
    let parents = [Cited, Presented].map(event).into_iter().filter(|e| e["id"] != subject["id"]);
    let events: Vec<_> = [subject.clone()].into_iter().chain(parents).collect();
    for shape in DELIVERIES {
        let pointers: Vec<_> =
            breaches.iter().map(|at| format!("{}{at}", first_event(shape))).collect();
        let pointers: Vec<_> = pointers.iter().map(String::as_str).collect();
        assert_breaches(&document(shape, &events), &pointers);
    }
}

/// The events break rules here in a session document, and nowhere in a batch.
#[track_caller]
fn assert_session(events: &[Value], breaches: &[&str]) {
    assert_breaches(&document(Shape::Session, events), breaches);
    assert_breaches(&document(Shape::Batch, events), &[]);
}

#[track_caller]
fn assert_manifest(members: Value, breaches: &[&str]) {
    assert_breaches(&with(manifest(), members), breaches);
}

fn only_if(is_broken: bool, pointer: &str) -> Vec<&str> {
    if is_broken { vec![pointer] } else { vec![] }
}

#[test]
fn a_turn_holds_only_what_its_privacy_level_allows() {
    let levels = ["minimal", "intent", "summary", "full"];
    for (name, value, least_level) in [
        ("query_text", json!(""), 2),
        ("response_text", json!("a"), 2),
        ("query_intent", json!("question"), 1),
        ("topics", json!([]), 1),
        ("response_type", json!("a"), 1),
        ("response_mode", json!("a"), 1),
        ("model_id", json!("a"), 1),
        ("ad_rendered", json!(false), 1),
        ("query_tokens", json!(1), 0),
        ("response_tokens", json!(1), 0),
        ("content_urls_retrieved", json!(["https://example.com"]), 0),
        ("content_urls_cited", json!(["https://example.com"]), 0),
    ] {
        for (rank, level) in levels.into_iter().enumerate() {
            for turn_type in [TurnStarted, TurnCompleted] {
                let turn = json!({"turn": {"privacy_level": level, name: value}});
                let pointer = format!("/turn/{name}");
                assert_event(&with(event(turn_type), turn), &only_if(rank < least_level, &pointer));
            }
        }
    }
    let nulls = json!({"privacy_level": "minimal", "query_text": null, "ad_rendered": null});
    assert_event(&with(event(TurnStarted), json!({"turn": nulls})), &[]);
}

#[test]
fn an_event_about_content_identifies_it() {
    for event_type in EventType::ALL.iter().copied() {
        let bare = without(event(event_type), "content_id");
        let is_about_content = ![TurnStarted, TurnCompleted].contains(&event_type);
        for named in [
            json!({"content_id": "c", "content_url": null}),
            json!({"content_id": "", "content_url": "https://example.com"}),
            json!({"content_url": "https://example.com"}),
        ] {
            assert_event(&with(bare.clone(), named), &[]);
        }
        let empty = with(bare.clone(), json!({"content_id": "", "content_url": null}));
        assert_event(&empty, &only_if(is_about_content, ""));

        let nulls = with(bare.clone(), json!({"content_id": null, "content_url": null}));
        if event_type != Cited {
            assert_event(&bare, &only_if(is_about_content, ""));
            assert_event(&nulls, &only_if(is_about_content, ""));
            continue;
        }
        for shape in DELIVERIES {
            let at = first_event(shape);
            let faults = |cited: &Value| strict(&document(shape, std::slice::from_ref(cited)));
            assert_faults(&faults(&bare), &[(Code::MissingMember, at)]);
            assert_faults(&faults(&nulls), &[(Code::WrongType, &format!("{at}/content_url"))]);
        }
    }
}

#[test]
fn a_retrieval_says_who_observed_it() {
    for event_type in EventType::ALL.iter().copied() {
        let unobserved = without(event(event_type), "source_role");
        assert_event(&unobserved, &only_if(event_type == Retrieved, ""));
        assert_event(&with(unobserved, json!({"source_role": "edge"})), &[]);
    }
}

#[test]
fn links_tokens_and_turns_stand_only_on_their_own_events() {
    for event_type in EventType::ALL.iter().copied() {
        for (name, value, places) in [
            ("presentation_id", json!(uuid(2)), &[Engaged][..]),
            ("ctx_token", json!(TOKEN), &[Engaged]),
            ("citation_id", json!(uuid(1)), &[Presented]),
            ("turn", json!({"privacy_level": "full"}), &[TurnStarted, TurnCompleted]),
        ] {
            let (event, pointer) =
                (with(event(event_type), json!({name: value})), format!("/{name}"));
            assert_event(&event, &only_if(!places.contains(&event_type), &pointer));
        }
        assert_event(&with(event(event_type), json!({"turn": null})), &[]);
    }
}

#[test]
fn a_groundings_provenance_agrees_with_cached() {
    for (provenance, needed) in [
        ("agent_fetched", Some(false)),
        ("agent_cached", Some(true)),
        ("third_party_sourced", None),
    ] {
        for cached in [None, Some(false), Some(true)] {
            let mut data = json!({"provenance": provenance});
            if let Some(cached) = cached {
                data["cached"] = cached.into();
            }
            let breaches = only_if(needed.is_some() && cached != needed, "/data");
            assert_event(&with_data(event(Grounded), data.clone()), &breaches);
            assert_event(&with_data(event(Cited), data), &[]);
        }
    }
    assert_event(&with_data(event(Grounded), json!({"cached": true})), &[]);
}

#[test]
fn a_groundings_fingerprint_claims_nothing_about_the_output() {
    let plain = json!({"scheme": "s", "detected": true});
    assert_event(&with_data(event(Grounded), json!({"content_fingerprint": plain})), &[]);
    for claim in [json!(true), json!(false), json!(null)] {
        let fingerprint = with(plain.clone(), json!({"preserved_in_output": claim}));
        let data = json!({"content_fingerprint": fingerprint});
        let pointer = "/data/content_fingerprint/preserved_in_output";
        assert_event(&with_data(event(Grounded), data.clone()), &[pointer]);
        assert_event(&with_data(event(Cited), data), &[]);
    }
}

#[test]
fn no_events_data_has_an_ip_hash() {
    for event_type in EventType::ALL.iter().copied() {
        for hash in [json!("00"), json!(null)] {
            assert_event(
                &with_data(event(event_type), json!({"ip_hash": hash})),
                &["/data/ip_hash"],
            );
        }
        assert_event(&with_data(event(event_type), json!({"note": "ip_hash"})), &[]);
    }
}

#[test]
fn an_envelope_names_a_session_unless_it_holds_only_retrievals() {
    let anonymous = |shape, events: &[Value]| without(document(shape, events), "session_id");
    for event_type in EventType::ALL.iter().copied() {
        let breaches = only_if(event_type != Retrieved, "");
        for shape in ENVELOPES {
            assert_breaches(&anonymous(shape, &[event(event_type)]), &breaches);
        }
        let mixed = [Retrieved, event_type, event_type, Retrieved].map(event);
        assert_breaches(&anonymous(Shape::Batch, &mixed), &breaches);
    }
}

#[test]
fn an_envelope_with_a_click_token_holds_only_engagements() {
    let clicked =
        |shape, events: &[Value]| with(document(shape, events), json!({"ctx_token": TOKEN}));
    for event_type in EventType::ALL.iter().copied() {
        let subject = without(event(event_type), "presentation_id");
        for shape in ENVELOPES {
            let envelope = clicked(shape, std::slice::from_ref(&subject));
            let breaches = only_if(event_type != Engaged, first_event(shape));
            assert_breaches(&envelope, &breaches);
            assert_breaches(&without(envelope, "session_id"), &breaches);
        }
        let mixed = clicked(Shape::Batch, &[event(Engaged), subject]);
        assert_breaches(&mixed, &only_if(event_type != Engaged, "/events/1"));
    }
    assert_breaches(&clicked(Shape::Session, &[event(Grounded)]), &[]);
}

#[test]
fn a_sessions_event_ids_are_distinct() {
    let turn = |id: String| with(event(TurnStarted), json!({"id": id}));
    assert_session(&[turn(uuid(1)), turn(uuid(2)), event(Grounded), event(Grounded)], &[]);
    assert_session(&[turn(uuid(1)), turn(uuid(2)), event(Cited)], &["/events/2/id"]);
    assert_session(&[turn(uuid(1)), turn(uuid(1).to_uppercase())], &["/events/1/id"]);
}

#[test]
fn a_sessions_links_lead_to_events_of_the_right_type() {
    let showing = |id: String| with(event(Presented), json!({"citation_id": id}));
    let clicking = |id: String| with(event(Engaged), json!({"presentation_id": id}));
    assert_session(&[event(Cited), showing(uuid(1)), clicking(uuid(2))], &[]);
    assert_session(&[clicking(uuid(2).to_uppercase()), showing(uuid(1)), event(Cited)], &[]);
    for wrong in [2, 9] {
        assert_session(&[event(Cited), showing(uuid(wrong))], &["/events/1/citation_id"]);
    }
    for wrong in [1, 9] {
        let events = [event(Cited), event(Presented), clicking(uuid(wrong))];
        assert_session(&events, &["/events/2/presentation_id"]);
    }
    assert_breaches(&document(Shape::Event, &[showing(uuid(9))]), &[]);
}

#[test]
fn the_ends_of_a_link_agree_on_the_content() {
    let about = |event: &Value, [id, url]: [Option<&str>; 2]| {
        with(event.clone(), json!({"content_id": id, "content_url": url}))
    };
    let showing = with(event(Presented), json!({"citation_id": uuid(1)}));
    let (a, b) = (Some("urn:a"), Some("urn:b"));
    for (parent, child, pointer) in [
        (event(Cited), showing, "/events/1/citation_id"),
        (event(Presented), event(Engaged), "/events/1/presentation_id"),
    ] {
        for (one, other, conflicts) in [
            ([a, a], [a, a], 0),
            ([a, a], [a, None], 0),
            ([a, None], [None, b], 0),
            ([a, a], [Some(""), a], 0),
            ([a, a], [b, a], 1),
            ([a, a], [a, b], 1),
            ([a, a], [b, b], 2),
        ] {
            assert_session(&[about(&parent, one), about(&child, other)], &vec![pointer; conflicts]);
            assert_session(&[about(&parent, other), about(&child, one)], &vec![pointer; conflicts]);
        }
    }
}

#[test]
fn a_click_token_goes_with_one_presentation() {
    let clicks = |presentation: u64, token: &str| {
        let second = json!({"presentation_id": uuid(presentation), "ctx_token": token});
        [
            event(Presented),
            with(event(Presented), json!({"id": uuid(3)})),
            with(event(Engaged), json!({"ctx_token": TOKEN})),
            with(event(Engaged), second),
        ]
    };
    let another = format!("{TOKEN}0");
    assert_session(&clicks(2, TOKEN), &[]);
    assert_session(&clicks(2, &another), &[]);
    assert_session(&clicks(3, &another), &[]);
    assert_session(&clicks(3, TOKEN), &["/events/3/ctx_token"]);
}

#[test]
fn a_manifests_key_ids_are_distinct() {
    let key = |id| json!({"id": id, "type": "Ed25519", "publicKey": "z"});
    assert_manifest(json!({"keys": [key("a"), key("A")]}), &[]);
    assert_manifest(json!({"keys": [key("a"), key("b"), key("a")]}), &["/keys/2/id"]);
}

#[test]
fn a_manifest_claims_only_its_host_and_what_lies_under_it() {
    for site in ["news.example.com", "NEWS.example.com:8443", "example.org@news.example.com"] {
        let id = format!("https://{site}/.well-known/content-telemetry.json");
        let own = ["news.example.com", "*.news.example.com", "a.b.News.example.com"];
        assert_manifest(json!({"id": id, "domains": own}), &[]);
        for foreign in [
            "example.com",
            "*.example.com",
            "fakenews.example.com",
            "*news.example.com",
            "news.example.com.example.org",
            "example.org",
            "éews.example.com",
            "",
        ] {
            assert_manifest(json!({"id": id, "domains": [own[0], foreign]}), &["/domains/1"]);
        }
    }
}

#[test]
fn only_a_root_manifest_claims_domains() {
    let id = "https://example.com/agents/a/.well-known/content-telemetry.json";
    assert_manifest(json!({"id": id}), &[]);
    assert_manifest(json!({"id": id, "domains": []}), &["/domains"]);
    assert_manifest(json!({"id": id, "domains": ["example.com"]}), &["/domains"]);
    assert_manifest(json!({"domains": ["example.com"]}), &[]);
}

#[test]
fn resolving_tokens_and_claiming_prefixes_each_need_a_role() {
    let endpoint = json!({"endpoint": "https://example.com"});
    let resolving = with(endpoint.clone(), json!({"ctx_resolution": "https://example.com"}));
    for (roles, may_resolve, may_claim) in [
        (json!(["agent"]), true, false),
        (json!(["platform"]), true, false),
        (json!(["content_owner"]), false, true),
        (json!(["platform", "content_owner"]), true, true),
    ] {
        assert_manifest(json!({"roles": roles, "telemetry": endpoint}), &[]);
        assert_manifest(
            json!({"roles": roles, "telemetry": resolving}),
            &only_if(!may_resolve, "/telemetry/ctx_resolution"),
        );
        assert_manifest(
            json!({"roles": roles, "identifier_schemes": [{"prefix": "a:"}]}),
            &only_if(!may_claim, "/identifier_schemes"),
        );
    }
}
