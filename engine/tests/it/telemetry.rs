//! Content Telemetry as a consumer takes it, and what owners and click holders are shown.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use whyledger::{
    Code, Direction, EraseOptions, Error, Filter, GapCode, GapFilter, GapStatus, Grant, Hash,
    Imported, Label, Ledger, Owner, Record, Role, Target, WalkOptions,
    telemetry::{Counts, Period},
};

use crate::support::*;

const PAGE: &str = "https://www.news.example/a";
const TOKEN: &str = "ct_0123456789abcdefgh";

fn uuid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012x}")
}

/// A valid event about `PAGE`, with `members` laid over it; null takes one away.
fn event(kind: &str, second: usize, members: Value) -> Value {
    let mut event = match kind {
        "retrieved" => json!({"source_role": "agent"}),
        "grounded" => json!({"data": {"scope": "session"}}),
        "cited" => json!({"output_id": "r1", "data": {"citation_type": "reference"}}),
        "presented" => json!({"output_id": "r1",
            "data": {"presentation_kind": "source_reference", "presentation_type": "link"}}),
        _ => json!({"data": {"engagement_type": "link_click"}}),
    };
    event["type"] = format!("content_{kind}").into();
    event["timestamp"] = format!("2026-03-01T12:{:02}:{:02}Z", second / 60, second % 60).into();
    event["content_url"] = PAGE.into();
    overlay(event, members)
}

fn overlay(mut object: Value, members: Value) -> Value {
    for (name, value) in members.as_object().unwrap() {
        match value {
            Value::Null => drop(object.as_object_mut().unwrap().remove(name)),
            Value::Object(_) if object[name].is_object() => {
                object[name] = overlay(object[name].take(), value.clone())
            }
            _ => object[name] = value.clone(),
        }
    }
    object
}

fn turn(id: &str, second: usize, level: &str) -> Value {
    let members = json!({"type": "turn_started", "content_url": null, "data": null, "turn_id": id, "turn": {"privacy_level": level}});
    event("", second, members)
}

fn session(number: usize, events: &[Value]) -> Value {
    json!({"schema_version": "1.0", "session_id": uuid(number), "agent_id": "bot", "started_at": NOON, "events": events})
}

fn batch(number: usize, events: &[Value]) -> Value {
    overlay(session(number, events), json!({"document_type": "event_batch"}))
}

fn single(number: usize, event: &Value) -> Value {
    overlay(session(number, &[]), json!({"document_type": "event", "events": null, "event": event}))
}

fn from_outside(event: Value, token: Option<&str>) -> Value {
    overlay(
        json!({"schema_version": "1.0", "document_type": "event", "event": event}),
        json!({"ctx_token": token}),
    )
}

/// A fetch, its grounding, a citation, its presentation and a click, with ids from `first` on.
fn funnel(first: usize) -> Vec<Value> {
    vec![
        event("retrieved", 1, json!({"id": uuid(first), "content_telemetry_id": uuid(first + 9)})),
        event("grounded", 2, json!({"id": uuid(first + 1), "turn_id": "1"})),
        event("cited", 3, json!({"id": uuid(first + 2), "turn_id": "1"})),
        event(
            "presented",
            3,
            json!({"id": uuid(first + 3), "turn_id": "1", "citation_id": uuid(first + 2)}),
        ),
        event(
            "engaged",
            9,
            json!({"id": uuid(first + 4), "presentation_id": uuid(first + 3), "ctx_token": TOKEN}),
        ),
    ]
}

fn send(ledger: &Ledger, document: &Value) -> Imported {
    ledger.import(document.to_string().as_bytes(), None).unwrap()
}

fn find(ledger: &Ledger, filter: Filter) -> Vec<Record> {
    let chain = ledger.find(&filter, &WalkOptions::default()).unwrap();
    chain.records().map(Result::unwrap).collect()
}

fn kinds_behind(ledger: &Ledger, id: &str) -> Vec<String> {
    let kind = |record: Result<Record, _>| record.unwrap().kind().replace("telemetry.", "");
    ledger.lineage(id).unwrap().map(kind).collect()
}

/// All that a ledger says of its events, without the ids and positions that are its own.
fn answers(ledger: &Ledger) -> (BTreeSet<String>, Value) {
    let name = |id: &str| {
        let record = ledger.get(id).unwrap();
        format!("{:?} {}", record.label("session"), record.value::<Value>().unwrap().unwrap())
    };
    let mut facts = BTreeSet::new();
    for record in
        find(ledger, Filter::default()).iter().filter(|record| record.kind() != "evidence")
    {
        facts.insert(name(record.id()));
        for parent in record.derived_from().chain(record.late_parents()) {
            let is_inferred = record.inferred_parents().any(|inferred| inferred == parent);
            facts.insert(format!("{} <- {} {is_inferred}", name(record.id()), name(parent)));
        }
    }
    let gaps = ledger.gaps(&GapFilter::default()).unwrap().gaps;
    let open = gaps.iter().filter(|gap| gap.status == GapStatus::Open);
    facts.extend(open.map(|gap| format!("{} {}", gap.code, name(gap.record.as_ref().unwrap()))));
    (facts, json!(ledger.content_usage(None, Period::default()).unwrap()))
}

fn owner(ledger: &Ledger, name: &str, domain: &str, prefix: &str, listed: bool) {
    let owner = Owner {
        name: name.into(),
        domains: vec![domain.into()],
        prefixes: vec![prefix.into()],
        listed,
    };
    ledger.register_owner(owner).unwrap();
}

fn token(ledger: &Ledger, grant: Grant) -> Ledger {
    ledger.authenticate(&ledger.create_token(grant).unwrap().token).unwrap()
}

#[test]
fn why_on_a_click_reaches_the_fetch_and_impact_shows_all_use_of_the_page() {
    let ledger = Fixture::new();
    let landing = format!("{PAGE}?ctx_token={TOKEN}&ctx_iss=bot.example");
    let click = event("engaged", 10, json!({"id": uuid(20), "content_url": landing}));
    assert_eq!(send(&ledger, &from_outside(click, Some(TOKEN))).gaps[0].code, GapCode::Dangling);
    send(&ledger, &session(1, &funnel(10)));
    let served =
        event("retrieved", 1, json!({"source_role": "origin", "content_telemetry_id": uuid(19)}));
    send(&ledger, &from_outside(served, None));

    let chain = ["engaged", "presented", "cited", "grounded", "retrieved", "retrieved"];
    assert_eq!(kinds_behind(&ledger, &uuid(14)), chain);
    assert_eq!(kinds_behind(&ledger, &uuid(20)), chain);
    let inferred = |number| ledger.get(uuid(number)).unwrap().inferred_parents().count();
    assert_eq!([10, 11, 12, 13, 14, 20].map(inferred), [0, 1, 1, 0, 0, 0]);
    assert_eq!(ledger.gaps(&GapFilter::default()).unwrap().gaps[0].status, GapStatus::Closed);

    let labels = vec![Label("content".into(), PAGE.into())];
    let uses = find(&ledger, Filter { labels, ..Filter::default() });
    assert_eq!(uses.len(), 7);
    let impact = ledger.walk(uses[6].id(), Direction::Down, &WalkOptions::default()).unwrap();
    assert_eq!(impact.count(), 7);
    assert_sound(&check_bundle(&ledger, bundle(&ledger, Some(&uuid(20)))));
    assert!(!any_file_holds(&ledger.folder, TOKEN) && !bundle(&ledger, None).contains(TOKEN));
    assert!(bundle(&ledger, None).contains(&Hash::of(&[TOKEN.as_bytes()]).to_string()));
}

#[test]
fn content_joins_by_hash_id_or_url_within_its_session_turn_and_time() {
    let ledger = Fixture::new();
    let hash = format!("sha256:{}", "a".repeat(64));
    let by_id = |id: &str| json!({"content_url": null, "content_id": id});
    let with_id = |number, event| overlay(event, json!({"id": uuid(number)}));
    let events = [
        with_id(1, event("retrieved", 1, json!({}))),
        with_id(2, event("grounded", 2, by_id("news:a"))),
        with_id(
            3,
            event(
                "cited",
                0,
                json!({"content_id": "news:a", "timestamp": "2026-03-01T12:00:03.0123456789012Z"}),
            ),
        ),
        with_id(4, event("cited", 3, json!({"content_id": "news:b"}))),
        with_id(5, event("cited", 1, by_id("news:a"))),
        with_id(
            6,
            event(
                "grounded",
                2,
                overlay(
                    by_id("x"),
                    json!({"turn_id": "1", "data": {"scope": "turn", "content_hash": hash}}),
                ),
            ),
        ),
        with_id(7, event("cited", 4, overlay(by_id("x"), json!({"turn_id": "2"})))),
        with_id(8, event("cited", 4, overlay(by_id("y"), json!({"data": {"content_hash": hash}})))),
    ];
    send(&ledger, &session(1, &events));
    send(&ledger, &session(2, &[with_id(9, event("cited", 9, json!({})))]));
    let behind = |number| kinds_behind(&ledger, &uuid(number)).len() - 1;
    assert_eq!([2, 3, 4, 5, 7, 8, 9].map(behind), [1, 2, 0, 0, 0, 1, 0]);
}

/// Events that share few names, times and ids, so that they join in every way.
fn tangle(random: &mut fastrand::Rng, first: usize) -> Vec<Value> {
    let mut events = Vec::new();
    for id in first..first + 14 {
        let kind = ["retrieved", "grounded", "cited", "presented", "engaged"][random.usize(..5)];
        let (item, names) = (random.usize(..2), random.usize(..3));
        let mut members = json!({
            "id": (random.bool() || matches!(kind, "cited" | "presented")).then(|| uuid(id)),
            "content_url": (names != 0).then(|| format!("{PAGE}{item}")),
            "content_id": (names != 1).then(|| format!("news:{item}")),
            "turn_id": random.bool().then(|| random.u8(..2).to_string()),
            "serial": id,
        });
        let mut earlier = |kind: &str| {
            let of_kind = events.iter().filter(|event: &&Value| event["type"] == kind);
            random
                .choice(of_kind.collect::<Vec<_>>())
                .map_or(uuid(first + 99).into(), |event| event["id"].clone())
        };
        members = overlay(
            members,
            match kind {
                "presented" => json!({"citation_id": earlier("content_cited")}),
                "engaged" => {
                    json!({"presentation_id": earlier("content_presented"), "ctx_token": format!("{TOKEN}{}", id % 3)})
                }
                "grounded" => {
                    json!({"data": {"scope": if random.bool() { "turn" } else { "session" }}})
                }
                "retrieved" => {
                    json!({"content_telemetry_id": uuid(900 + id % 2), "source_role": if random.bool() { "agent" } else { "edge" }})
                }
                _ => json!({}),
            },
        );
        events.push(event(kind, 40 * random.usize(..4), members));
    }
    events
}

#[test]
fn the_answers_are_the_same_in_any_order_and_shape() {
    let mut edges = 0;
    for seed in 0..25 {
        println!("seed {seed}");
        let random = &mut fastrand::Rng::with_seed(seed);
        let sessions = [tangle(random, 100), tangle(random, 300)];
        let click = |number| {
            from_outside(event("engaged", 200, json!({})), Some(&format!("{TOKEN}{number}")))
        };
        let outside =
            [click(0), click(1), overlay(session(2, &[]), json!({"parent_session_id": uuid(1)}))];

        let tidy = Fixture::new();
        let whole = sessions.iter().zip(1..).map(|(events, number)| batch(number, events));
        tidy.import(ndjson(whole.chain(outside.clone())).as_bytes(), None).unwrap();

        let (untidy, mut documents) = (Fixture::new(), outside.to_vec());
        for (events, number) in sessions.iter().zip(1..) {
            documents.extend(events.iter().map(|event| single(number, event)));
            documents.push(batch(number, &events[random.usize(..13)..][..2]));
        }
        random.shuffle(&mut documents);
        for part in documents.chunks(random.usize(1..4)) {
            untidy.import(json!(part).to_string().as_bytes(), None).unwrap();
        }
        let expected = answers(&tidy);
        edges += expected.0.iter().filter(|fact| fact.contains(" <- ")).count();
        assert_eq!(answers(&untidy), expected);
    }
    assert!(edges > 300, "{edges}");
}

#[test]
fn published_fixtures_are_taken_or_refused_as_a_consumer_should() {
    let Some(data) = shared("data/content-telemetry") else { return };
    let mut counts = [0; 3];
    for file in [files(data.join("valid")), files(data.join("invalid"))].concat() {
        let (ledger, text) = (Fixture::new(), fs::read_to_string(&file).unwrap());
        let name = file.file_name().unwrap().to_str().unwrap();
        let is_strippable = name.starts_with("privacy-") || name.starts_with("withdrawn-ip");
        let outcome = ledger.import(text.as_bytes(), None);
        if file.parent().unwrap().ends_with("invalid") && !is_strippable {
            assert!(!refusal(outcome).is_empty(), "{name}");
            let gaps = ledger.gaps(&GapFilter::default()).unwrap().gaps;
            assert_eq!((gaps[0].code, ledger.size().unwrap()), (GapCode::Refused, 2), "{name}");
            counts[0] += 1;
            continue;
        }
        assert_eq!(outcome.expect(name).notes.len(), usize::from(is_strippable), "{name}");
        let stored = find(&ledger, Filter { kinds: vec!["evidence".into()], ..Filter::default() });
        let sent: Value = serde_json::from_str(&text).unwrap();
        if is_strippable {
            assert_eq!(
                whyledger::check(stored[0].body().value.as_bytes(), None).unwrap(),
                Some(vec![]),
                "{name}"
            );
        } else if !text.contains("\"ctx_token\"") {
            assert_eq!(stored[0].value::<Value>().unwrap().unwrap(), sent, "{name}");
        }
        let size = ledger.size().unwrap();
        assert_eq!((send(&ledger, &sent).appended, ledger.size().unwrap()), (0, size), "{name}");
        counts[1 + usize::from(is_strippable)] += 1;
    }
    assert!(counts.iter().all(|count| *count > 10), "{counts:?}");
}

#[test]
fn what_privacy_forbids_is_never_stored_and_the_rest_is_kept() {
    let ledger = Fixture::new();
    let events = [
        overlay(
            turn("1", 0, "minimal"),
            json!({"turn": {"query_text": "secret-1", "topics": ["secret-2"], "query_tokens": 7}}),
        ),
        overlay(turn("2", 5, "full"), json!({"turn": {"query_text": "kept-1"}})),
        event(
            "retrieved",
            1,
            json!({"x-new": "kept-2", "terms_ref": "kept-3", "data": {"ip_hash": "secret-3"}}),
        ),
        event("", 2, json!({"type": "content_translated"})),
    ];
    let members =
        json!({"schema_version": "1.7", "user_context": {"id": "secret-4"}, "extra": "kept-4"});
    let sent =
        overlay(session(1, &events), members).to_string().replace("ip_hash", r"ip\u005fhash");
    let notes = ledger.import(sent.as_bytes(), None).unwrap().notes;
    assert_eq!(notes, ["left out for privacy: ip_hash, query_text, topics, user_context"]);
    let (all, rebuilt) = (bundle(&ledger, None), ledger.session_document(&uuid(1)).unwrap());
    assert!(!all.contains("secret-") && !any_file_holds(&ledger.folder, "secret-"));
    assert!((1..=4).all(|number| rebuilt.get().contains(&format!("kept-{number}"))));

    for version in ["0.1", "2.0"] {
        let old = overlay(session(2, &[]), json!({"schema_version": version}));
        let error = ledger.import(old.to_string().as_bytes(), None).unwrap_err();
        assert_eq!(error.faults()[0].pointer, "/schema_version");
    }
    let mixed = ndjson([single(3, &events[2]), single(3, &json!({"type": "content_cited"}))]);
    assert_eq!(ledger.import(mixed.as_bytes(), None).unwrap_err().faults()[0].line, Some(2));
    assert!(ledger.session_document(&uuid(3)).is_err());
}

#[test]
fn erasing_a_session_or_an_event_reaches_every_document_that_held_it() {
    let ledger = Fixture::new();
    let events = funnel(10);
    let marked = overlay(events[4].clone(), json!({"note": "secret-click"}));
    ledger
        .import(
            ndjson([single(1, &marked), batch(1, &[events[3].clone(), marked.clone()])]).as_bytes(),
            None,
        )
        .unwrap();
    send(&ledger, &batch(1, &[events[0].clone(), marked]));
    let erase =
        |target| ledger.erase(&target, &reviewer(), "Asked", EraseOptions::default()).unwrap();
    erase(Target::Id(uuid(14)));
    assert!(
        !bundle(&ledger, None).contains("secret-click") && any_file_holds(&ledger.folder, PAGE)
    );
    erase(Target::Subject(format!("session:{}", uuid(1))));
    assert!(!bundle(&ledger, None).contains(PAGE) && !any_file_holds(&ledger.folder, &uuid(1)));
    assert!(ledger.content_usage(None, Period::default()).unwrap().owners.is_empty());
}

#[test]
fn usage_counts_occurrences_and_not_events() {
    let ledger = Fixture::new();
    let mut events = funnel(10);
    events.extend([
        event("retrieved", 4, json!({"data": {"response_status": 304}})),
        event("retrieved", 5, json!({"data": {"cache_status": "hit"}})),
        event("retrieved", 6, json!({})),
        event("retrieved", 6, json!({})),
        event("grounded", 4, json!({"content_id": "news:a", "data": {"chars_ingested": 9}})),
        event("grounded", 4, json!({"data": {"content_version": "2"}})),
        event("grounded", 5, json!({"turn_id": "2", "data": {"scope": "turn"}})),
        event("grounded", 6, json!({"turn_id": "2", "data": {"scope": "turn"}})),
        event("cited", 6, json!({"id": uuid(30)})),
        event("cited", 6, json!({"id": uuid(31), "output_element_id": "p2"})),
        event("cited", 6, json!({"id": uuid(32), "data": {"citation_type": "contradiction"}})),
        event("presented", 7, json!({"id": uuid(33)})),
        event("engaged", 8, json!({"presentation_id": uuid(13)})),
        event(
            "engaged",
            8,
            json!({"presentation_id": uuid(13), "data": {"engagement_type": "copy"}}),
        ),
        event(
            "engaged",
            8,
            json!({"presentation_id": uuid(33), "data": {"engagement_type": "agent_navigate"}}),
        ),
    ]);
    send(&ledger, &session(1, &events));
    let served = json!({"source_role": "edge", "content_telemetry_id": uuid(19), "data": {"cache_status": "hit"}});
    send(&ledger, &from_outside(event("retrieved", 1, served), None));
    send(
        &ledger,
        &from_outside(
            event("engaged", 10, json!({"content_url": format!("{PAGE}/amp")})),
            Some(TOKEN),
        ),
    );

    let usage = ledger.content_usage(None, Period::default()).unwrap().owners;
    let expected = Counts {
        retrieved: 3,
        corroborated: 1,
        grounded: 3,
        cited: 2,
        contradicted: 1,
        presented: 2,
        engaged: 3,
        traffic: 2,
    };
    assert_eq!(
        (&*usage[0].owner, usage[0].registered, usage[0].counts),
        ("www.news.example", false, expected)
    );
    assert_eq!(
        (usage.len(), usage[0].content.len(), &*usage[0].content[0].content),
        (1, 1, "news:a")
    );
    let since = whyledger::time::instant("2026-03-01T12:00:07Z").ok();
    let late = ledger.content_usage(None, Period { since, until: None }).unwrap().owners;
    assert_eq!((late[0].counts.cited, late[0].counts.presented), (0, 1));
}

#[test]
fn an_owners_token_sees_that_owners_content_and_nothing_else() {
    let ledger = Fixture::new();
    let mut events = funnel(10);
    events.extend([
        overlay(turn("1", 0, "full"), json!({"content_url": PAGE, "turn": {"content_urls_cited": ["https://rival.example/1"]}})),
        event("grounded", 2, json!({"content_url": "https://rival.example/2"})),
        event("grounded", 2, json!({"content_url": "https://news.example@rival.example/3"})),
        event("grounded", 2, json!({"content_url": "https://notnews.example/rival"})),
        event("grounded", 2, json!({"content_id": "rival:disputed"})),
        event("grounded", 2, json!({"content_url": null, "content_id": "news:7"})),
    ]);
    send(&ledger, &session(1, &events));
    owner(&ledger, "News", "*.News.example", "news:", false);
    owner(&ledger, "Rival", "rival.example", "rival:", false);
    let forged = json!({"kind": "telemetry.cited", "producedBy": "adapter:telemetry", "value": events[2], "labels": {"content": PAGE}});
    ledger.add([with(record("forged", &[]), forged)]);

    let bound = |name: &str, role| Grant { owner: Some(name.into()), ..Grant::new(role, None) };
    let news = token(&ledger, bound("News", Role::Reader));
    let usage = news.content_usage(None, Period::default()).unwrap();
    let [only] = &usage.owners[..] else { panic!("{usage:?}") };
    assert_eq!((only.counts.grounded, only.counts.cited, only.disputed), (2, 1, 1));
    assert_eq!(
        ledger.content_usage(Some("Rival"), Period::default()).unwrap().owners[0].disputed,
        1
    );
    let first = news.owner_events(None, Period::default(), 0, 4).unwrap();
    let rest = news.owner_events(None, Period::default(), first.next.unwrap(), 4).unwrap();
    assert_eq!((first.events.len(), rest.events.len(), rest.next), (4, 2, None));
    assert_eq!(rest.events[1].session_id, Some(uuid(1)));
    assert!(!json!([usage, first, rest]).to_string().contains("rival"));

    let refused = [
        news.content_usage(Some("Rival"), Period::default()).err(),
        news.get(uuid(10)).err(),
        news.view().err(),
        news.session_document(&uuid(1)).err(),
    ];
    assert!(refused.iter().all(|error| matches!(error, Some(Error::Forbidden(_)))));
    assert!(ledger.for_stranger().content_usage(None, Period::default()).is_err());
    assert!(ledger.create_token(bound("News", Role::Admin)).is_err());
    assert!(ledger.create_token(bound("Nobody", Role::Reader)).is_err());
    let taken =
        Owner { name: "Thief".into(), domains: vec!["news.example".into()], ..Owner::default() };
    assert!(
        ledger.register_owner(taken).unwrap_err().to_string().contains("registered to \"News\"")
    );
}

#[test]
fn a_token_is_resolved_only_through_its_three_gates() {
    let resolve = |turns: &[Value], extra: &[Value]| {
        let ledger = Fixture::new();
        let other = |site: &str, members| {
            overlay(
                event("grounded", 2, json!({"content_url": format!("https://{site}.example/")})),
                members,
            )
        };
        let others = [
            other("willing", json!({"session_id": uuid(1)})),
            other("unwilling", json!({})),
            other("willing", json!({"turn_id": "0", "data": {"scope": "turn"}})),
        ];
        send(&ledger, &batch(1, &[&funnel(10)[..], &others, turns, extra].concat()));
        owner(&ledger, "Willing", "willing.example", "w:", true);
        owner(&ledger, "Unwilling", "unwilling.example", "u:", false);
        let stranger = ledger.for_stranger();
        ledger.set_token_resolution("another", true).unwrap();
        assert!(stranger.resolve_ctx_token(TOKEN).is_err());
        ledger.set_token_resolution("bot", true).unwrap();
        let resolution = stranger.resolve_ctx_token(TOKEN).ok().map(|resolution| json!(resolution));
        assert!(stranger.resolve_ctx_token(&Hash::of(&[TOKEN.as_bytes()]).to_string()).is_err());
        ledger.set_token_resolution("bot", false).unwrap();
        assert!(stranger.resolve_ctx_token(TOKEN).is_err());
        resolution
    };
    let full = overlay(turn("1", 0, "full"), json!({"turn": {"query_text": "secret"}}));
    let open = resolve(&[full.clone(), turn("2", 8, "minimal")], &[]).unwrap();
    assert_eq!(
        (open["content"].as_array().unwrap().len(), &open["presentation"]["content_url"]),
        (4, &json!(PAGE))
    );
    assert_eq!(open["other_sources"].as_array().unwrap().len(), 1);
    assert_eq!(open["other_counts"], json!({"content_grounded": 2}));
    assert!(
        ["secret", "unwilling", "turn", &uuid(1)]
            .iter()
            .all(|text| !open.to_string().contains(text))
    );

    for turns in [vec![turn("1", 0, "minimal"), turn("2", 8, "full")], vec![]] {
        let closed = resolve(&turns, &[]).unwrap();
        assert_eq!((&closed["other_sources"], &closed["other_counts"]), (&json!([]), &Value::Null));
        assert_eq!(closed["content"], open["content"]);
    }
    let second = event("engaged", 9, json!({"presentation_id": uuid(77), "ctx_token": TOKEN}));
    assert_eq!(resolve(&[full], &[second]), None);
}

#[test]
fn an_agents_token_sends_only_its_own_sessions() {
    let ledger = Fixture::new();
    let writer = |pattern: &str| {
        token(&ledger, Grant { producers: vec![pattern.into()], ..Grant::new(Role::Writer, None) })
    };
    let (own, other) = (writer("agent:bot"), writer("agent:other"));
    let id = own
        .start_session(br#"{"agent_id": "bot", "user_context": {"id": 1}}"#)
        .unwrap()
        .session_id
        .unwrap();
    let sent = |agent: Value| {
        overlay(single(0, &funnel(10)[0]), json!({"session_id": id, "agent_id": agent})).to_string()
    };
    for agent in [json!("bot"), json!("other"), Value::Null] {
        assert_eq!(refusal(other.receive_telemetry(sent(agent).as_bytes())), [Code::Forbidden]);
    }
    assert_eq!(own.receive_telemetry(sent(Value::Null).as_bytes()).unwrap().events_created, 1);
    assert_eq!(
        writer("adapter:telemetry")
            .receive_telemetry(sent(json!("bot")).as_bytes())
            .unwrap()
            .events_created,
        0
    );

    let end = json!({"session_id": id, "outcome": {"type": "browse"}}).to_string();
    assert_eq!([0; 2].map(|_| own.end_session(end.as_bytes()).unwrap().imported.appended), [1, 0]);
    let document = own.session_document(&id).unwrap();
    assert_eq!(whyledger::check(document.get().as_bytes(), None).unwrap(), Some(vec![]));
    let document: Value = serde_json::from_str(document.get()).unwrap();
    assert!(
        document["ended_at"].is_string()
            && document["outcome"].is_object()
            && document["user_context"].is_null()
    );
    assert_eq!(document["events"], json!([funnel(10)[0]]));
}

#[test]
fn erasure_brings_nothing_back_and_opens_no_gate() {
    let ledger = Fixture::new();
    let private = overlay(
        turn("1", 8, "minimal"),
        json!({"id": uuid(50), "type": "turn_completed", "x": "secret"}),
    );
    let other = event("grounded", 2, json!({"content_url": "https://other.example/"}));
    let events = [&funnel(10)[..], &[turn("1", 0, "full"), private, other]].concat();
    send(&ledger, &batch(1, &events));
    let rival = event("engaged", 9, json!({"presentation_id": uuid(77), "ctx_token": TOKEN}));
    ledger.set_token_resolution("bot", true).unwrap();
    let erase =
        |target| ledger.erase(&target, &reviewer(), "Asked", EraseOptions::default()).unwrap();
    erase(Target::Id(uuid(50)));
    assert_eq!(ledger.resolve_ctx_token(TOKEN).unwrap().other_counts, None);
    let stranger = token(
        &ledger,
        Grant { producers: vec!["agent:other".into()], ..Grant::new(Role::Writer, None) },
    );
    let intruder = overlay(single(1, &events[1]), json!({"agent_id": "other"})).to_string();
    assert_eq!(refusal(stranger.receive_telemetry(intruder.as_bytes())), [Code::Forbidden]);
    assert_eq!(send(&ledger, &session(1, &events)).notes.len(), 1);
    assert!(!bundle(&ledger, None).contains("secret"));

    let hash = Hash::of(&[TOKEN.as_bytes()]).to_string();
    send(
        &ledger,
        &single(3, &overlay(rival.clone(), json!({"ctx_token": null, "ctx_token_hash": hash}))),
    );
    assert!(ledger.resolve_ctx_token(TOKEN).is_ok());
    send(&ledger, &single(2, &rival));
    erase(Target::Subject(format!("session:{}", uuid(2))));
    assert!(ledger.resolve_ctx_token(TOKEN).is_err());
}

#[test]
fn a_url_finds_the_events_that_give_only_its_id_and_a_token_is_hashed_wherever_it_stands() {
    let ledger = Fixture::new();
    let (long, by_id) = (
        format!("{PAGE}/{}", "x".repeat(2000)),
        json!({"content_url": null, "content_id": "news:a"}),
    );
    send(&ledger, &single(1, &event("grounded", 1, by_id.clone())));
    send(&ledger, &single(2, &event("grounded", 1, by_id)));
    send(
        &ledger,
        &single(
            1,
            &event("cited", 2, json!({"id": uuid(1), "content_url": long, "content_id": "news:a"})),
        ),
    );
    assert_eq!(
        find(&ledger, Filter { labels: vec![Label("content".into(), long)], ..Filter::default() })
            .len(),
        2
    );

    let tail = &TOKEN[3..];
    let data = json!({"query": {"ctx_token": ["ct_another_0123456789"]}, "next": format!("u%253Dct%5F{tail}"), "id": "product_0123456789abcdefgh0"});
    send(&ledger, &from_outside(event("engaged", 3, json!({"data": data})), Some(TOKEN)));
    let stored = bundle(&ledger, None);
    assert!(
        stored.contains("product_0123456789abcdefgh0")
            && !stored.contains("another")
            && !stored.contains(&format!("F{tail}"))
    );
}

#[test]
fn late_parents_stop_at_the_limit() {
    let ledger = Fixture::new();
    send(&ledger, &single(1, &event("cited", 900, json!({"id": uuid(1)}))));
    (0..130)
        .for_each(|second| _ = send(&ledger, &single(1, &event("grounded", second, json!({})))));
    assert_eq!(kinds_behind(&ledger, &uuid(1)).len(), 101);
}
