//! Holds the validator against the published schemas, on documents made from those schemas.

use std::collections::BTreeSet;

use fastrand::Rng;
use jsonschema::{Registry, Validator, error::ValidationErrorKind};
use serde_json::{Map, Value, json};
use whyledger_formats::telemetry::{EventType, Shape};
use whyledger_schema::Code;

use crate::support::*;

const FILES: [(Shape, &str); 4] = [
    (Shape::Session, "telemetry-session.json"),
    (Shape::Event, "telemetry-event.json"),
    (Shape::Batch, "telemetry-event-batch.json"),
    (Shape::Manifest, "manifest.json"),
];

struct Published {
    /// In the order of [`FILES`].
    schemas: [Value; 4],
    validators: [Validator; 4],
}

impl Published {
    fn read() -> Option<Self> {
        let folder = published("schema")?;
        let schemas: [Value; 4] = FILES.map(|(_, file)| {
            serde_json::from_slice(&std::fs::read(folder.join(file)).unwrap()).unwrap()
        });
        let session = &schemas[0].clone();
        let registry = Registry::new().add(session["$id"].as_str().unwrap(), session).unwrap();
        let registry = registry.prepare().unwrap();
        let options = jsonschema::options().with_registry(&registry).should_validate_formats(true);
        let validators = schemas.each_ref().map(|schema| options.build(schema).unwrap());
        Some(Self { schemas, validators })
    }

    /// Asserts that both find fault in the same places, and tells whether they found none.
    fn compare(&self, document: &Value) -> bool {
        let shape = Shape::of(&document.to_string()).unwrap_or(Shape::Session);
        let validator = &self.validators[FILES.iter().position(|(s, _)| *s == shape).unwrap()];
        let faults = strict(document).into_iter().filter(|f| f.code != Code::InvalidDocument);
        let ours: BTreeSet<_> = faults.map(|fault| fault.pointer).collect();
        let mut unexplained = ours.clone();
        for error in validator.iter_errors(document) {
            // The schemas blame a whole choice between forms, where we point inside it.
            let is_choice = matches!(
                error.kind(),
                ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. }
            );
            let at = error.instance_path().as_str();
            let matches = |our: &String| {
                our.strip_prefix(at)
                    .is_some_and(|r| r.is_empty() || is_choice && r.starts_with('/'))
            };
            assert!(ours.iter().any(matches), "we miss {at}: {error}, in {document}");
            unexplained.retain(|our| !matches(our));
        }
        assert!(unexplained.is_empty(), "only we refuse {unexplained:?} in {document}");
        ours.is_empty()
    }

    fn resolve<'s>(&'s self, schema: &'s Value) -> &'s Value {
        match (schema["$ref"].as_str(), schema["oneOf"].get(0)) {
            (Some(to), _) => self.schemas[0].pointer(to.split_once('#').unwrap().1).unwrap(),
            (None, Some(first)) => self.resolve(first),
            (None, None) => schema,
        }
    }

    /// A valid value with every member that `schema` lists, which is noted with its enums' values.
    fn fullest(&self, schema: &Value, event_type: EventType, names: &mut Names) -> Value {
        let schema = self.resolve(
            schema.pointer("/allOf/0").filter(|s| s["$ref"].is_string()).unwrap_or(schema),
        );
        let choices = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        names.extend(choices.clone().map(|name| name.as_str().unwrap().to_owned()));
        if let Some(first) = choices.clone().next() {
            return if choices.clone().any(|name| name == event_type.name()) {
                json!(event_type)
            } else {
                first.clone()
            };
        }
        let mut inner = |schema| self.fullest(schema, event_type, names);
        match schema["type"].get(0).unwrap_or(&schema["type"]).as_str().unwrap_or("object") {
            "boolean" => json!(true),
            "integer" => json!(200),
            "array" => json!([inner(&schema["items"])]),
            "string" => {
                let options = jsonschema::options().should_validate_formats(true);
                let validator = options.build(schema).unwrap();
                texts().into_iter().find(|text| validator.is_valid(text)).unwrap()
            }
            _ => {
                let cases = schema["allOf"].as_array().into_iter().flatten();
                let own =
                    cases.filter(|c| c["if"]["properties"]["type"]["const"] == event_type.name());
                let parts = [schema].into_iter().chain(own.map(|case| &case["then"]));
                let listed = parts.flat_map(|part| part["properties"].as_object()).flatten();
                let mut object: Map<_, _> =
                    listed.map(|(name, member)| (name.clone(), inner(member))).collect();
                if schema["additionalProperties"].is_object() {
                    object.insert("any/name".into(), inner(&schema["additionalProperties"]));
                }
                object.into()
            }
        }
    }

    /// A document of each shape and type of event, and values to put in them.
    fn material(&self) -> (Vec<Value>, Vec<Value>) {
        let (mut names, mut documents) = (Names::new(), Vec::new());
        for schema in &self.schemas {
            for event_type in EventType::ALL {
                documents.push(self.fullest(schema, *event_type, &mut names));
            }
        }
        documents.dedup();
        let others = json!([
            null, true, -1, 0, 1.0, 1.5, 99, 100, 599, 600, 1e30, -1e30,
            [], [1], ["x"], ["agent", "platform"], ["agent", "agent"], [{}], {}, {"x": 1},
        ]);
        let others = others.as_array().unwrap().iter().cloned();
        (documents, others.chain(texts()).chain(names.into_iter().map(Value::from)).collect())
    }
}

type Names = BTreeSet<String>;

/// Strings on both sides of each format and pattern.
fn texts() -> Vec<Value> {
    let manifest = |site| format!("{site}/.well-known/content-telemetry.json");
    let built = [
        uuid(1),
        uuid(1).to_uppercase(),
        uuid(1).replace('-', ""),
        format!("{{{}}}", uuid(1)),
        manifest("https://example.com"),
        manifest("https://example.com/a"),
        manifest("https://example.com/a?"),
        manifest("https://example.com/a#"),
        manifest("https://exa mple.com"),
        manifest("http://example.com"),
        manifest("https://"),
        format!("sha256:{}", "09af".repeat(16)),
        format!("sha256:{}", "09AF".repeat(16)),
        format!("sha256:{}", "a".repeat(63)),
        format!("sha256:{}", "a".repeat(65)),
        format!("ct_{}", "a".repeat(15)),
        format!("ct_{}", "A-_9".repeat(60)),
        format!("ct_{}", "a".repeat(241)),
        format!("{TOKEN}."),
    ];
    let plain = ["x", "", "GB", "Gb", "GBR", TOKEN, NOON, "2026-03-01", "urn:a", "/a", "https://é"];
    plain.into_iter().map(Value::from).chain(built.map(Value::from)).collect()
}

/// The pointer to everything inside `value`.
fn places(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(k, v)| (k.replace('/', "~1"), v)).collect(),
        Value::Array(list) => list.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    let with_descendants = |(name, child)| {
        let at = format!("{at}/{name}");
        places(child, &at).into_iter().chain([at])
    };
    children.into_iter().flat_map(with_descendants).collect()
}

/// Replaces what is at `pointer`, or removes it.
fn change(document: &mut Value, pointer: &str, value: Option<&Value>) {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    match (value, document.pointer_mut(parent).unwrap()) {
        (Some(value), _) => *document.pointer_mut(pointer).unwrap() = value.clone(),
        (None, Value::Array(list)) => _ = list.remove(name.parse().unwrap()),
        (None, object) => _ = object.as_object_mut().unwrap().remove(&name.replace("~1", "/")),
    }
}

#[test]
fn every_member_takes_the_values_that_its_schema_does() {
    let Some(published) = Published::read() else { return };
    let (documents, values) = published.material();
    let mut tried = BTreeSet::new();
    for document in documents {
        assert!(published.compare(&document), "{document}");
        let event = document.get("event").unwrap_or(&document["events"][0]);
        for pointer in places(&document, "") {
            // Each value is tried once in a place that all shapes and types of event share.
            let place = match pointer.strip_prefix("/event") {
                Some(inner) => {
                    let inner = inner.trim_start_matches("s/0");
                    format!(
                        "{inner} {}",
                        if inner.starts_with("/data") { &event["type"] } else { &Value::Null }
                    )
                }
                None => format!("{pointer} {}", document["document_type"]),
            };
            let values = if tried.insert(place) { &values[..] } else { &values[..1] };
            for value in values.iter().map(Some).chain([None]) {
                let mut changed = document.clone();
                change(&mut changed, &pointer, value);
                published.compare(&changed);
            }
        }
    }
    assert!(tried.len() > 120, "only {} places", tried.len());
}

#[test]
fn documents_changed_at_random_get_the_schemas_verdict() {
    let Some(published) = Published::read() else { return };
    let (mut documents, values) = published.material();
    let fixtures = ["valid", "invalid"].into_iter().filter_map(crate::support::published);
    let fixtures = fixtures.flat_map(|folder| files(&folder));
    documents.extend(fixtures.map(|(_, text)| serde_json::from_str::<Value>(&text).unwrap()));

    let rounds = std::env::var("WHYLEDGER_ROUNDS").map_or(3_000, |count| count.parse().unwrap());
    let (mut rng, mut valid) = (Rng::with_seed(1), 0);
    for _ in 0..rounds {
        let mut document = rng.choice(&documents).unwrap().clone();
        for _ in 0..rng.usize(1..5) {
            let Some(pointer) = rng.choice(places(&document, "")) else { break };
            let value = match (rng.u8(..4), document.pointer(&pointer).unwrap()) {
                (0, _) => None,
                (1, Value::String(text)) => Some(misspelt(text, &mut rng).into()),
                (2, _) => rng.choice(&documents).unwrap().pointer(&pointer).cloned(),
                _ => rng.choice(&values).cloned(),
            };
            change(&mut document, &pointer, value.as_ref());
        }
        valid += usize::from(published.compare(&document));
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&valid), "{valid} of {rounds} are valid");
}

/// `text` with one character added, dropped or replaced.
fn misspelt(text: &str, rng: &mut Rng) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    let start = rng.usize(..=characters.len());
    let end = characters.len().min(start + rng.usize(..2));
    let new = rng.choice("01369afgFTtZz-+:./?#%_ é".chars().collect::<Vec<_>>());
    characters.splice(start..end, new.filter(|_| rng.u8(..4) > 0));
    characters.into_iter().collect()
}
