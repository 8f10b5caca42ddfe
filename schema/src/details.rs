//! Checks `provenance.details` against a kind's row of the table.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::{Action, Author, Code, DetailType, Fault, Hash, Kind, Visibility, json};

const POINTER: &str = "/provenance/details";

type Members<'a> = [(Cow<'a, str>, &'a str)];

/// What the ledger acts on in a record's details.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    /// A `visibility` record's previous and new level.
    pub level_change: Option<(Visibility, Visibility)>,
    pub correct: Option<bool>,
    /// Evidence that names no source gets a `payloadHash`.
    pub needs_payload_hash: bool,
}

pub(crate) fn check(
    kind: Kind,
    details: &str,
    author: Author,
    faults: &mut Vec<Fault>,
) -> Findings {
    let rule = kind.rule();
    if rule.details.is_empty() {
        return Findings::default();
    }
    let members: SmallVec<_, 4> = json::members(details).collect();
    for detail in rule.details {
        let pointer = || json::pointer(POINTER, detail.name);
        let mut given = members.iter().filter(|(name, _)| name == detail.name);
        match (given.next(), given.next()) {
            (None, _) if detail.required => {
                let why = format!(
                    "a record of kind \"{}\" needs \"{}\" in provenance.details",
                    rule.name, detail.name
                );
                faults.push(Fault::new(Code::MissingDetail, pointer(), why));
            }
            (None, _) => {}
            (Some((_, value)), None) => {
                if let Err((inner, expected)) = check_form(detail.form, value) {
                    let why = format!("expected {expected}");
                    faults.push(Fault::new(Code::InvalidDetail, pointer() + &inner, why));
                }
            }
            (Some(_), Some(_)) => {
                let why = format!("\"{}\" is given twice", detail.name);
                faults.push(Fault::new(Code::RepeatedMember, pointer(), why));
            }
        }
    }

    let get = |name| find(&members, name);
    let mut findings = Findings::default();
    match kind {
        Kind::Evidence => {
            findings.needs_payload_hash = get("sourceUri").or(get("payloadHash")).is_none()
        }
        Kind::Visibility => {
            findings.level_change =
                get("previousLevel").and_then(level).zip(get("level").and_then(level))
        }
        Kind::Outcome => findings.correct = get("correct").map(|flag| flag == "true"),
        Kind::Audit if author != Author::Ledger => {
            let action = get("action").and_then(json::text).unwrap_or_default();
            if action.trim().to_lowercase().starts_with(Action::PREFIX) {
                let why =
                    format!("actions that start with \"{}\" are the ledger's own", Action::PREFIX);
                faults.push(Fault::new(Code::Reserved, json::pointer(POINTER, "action"), why));
            }
        }
        _ => {}
    }
    findings
}

/// `details`, which may be empty, with the hash of `value` as its last member.
pub(crate) fn with_payload_hash(details: &str, value: &str) -> String {
    let hash = Hash::of(&[value.as_bytes()]);
    match details.strip_suffix('}') {
        Some(members) => format!(r#"{members},"payloadHash":"{hash}"}}"#),
        None => format!(r#"{{"payloadHash":"{hash}"}}"#),
    }
}

fn find<'a>(members: &Members<'a>, name: &str) -> Option<&'a str> {
    members.iter().find(|(key, _)| key == name).map(|(_, value)| *value)
}

fn level(json: &str) -> Option<Visibility> {
    Visibility::named(&json::text(json)?)
}

/// On failure: the pointer from the detail to the fault, and what should be there.
fn check_form(form: DetailType, json: &str) -> Result<(), (String, &'static str)> {
    let (holds, expected) = match form {
        DetailType::Any => return Ok(()),
        DetailType::RuleTrace => return check_rule_trace(json),
        DetailType::Text => (is_text(json), "a string that is not blank"),
        DetailType::Flag => (matches!(json, "true" | "false"), "true or false"),
        DetailType::Level => (level(json).is_some(), "\"public\", \"internal\" or \"restricted\""),
    };
    if holds { Ok(()) } else { Err((String::new(), expected)) }
}

fn is_text(json: &str) -> bool {
    json::text(json).is_some_and(|text| !text.trim().is_empty())
}

fn check_rule_trace(json: &str) -> Result<(), (String, &'static str)> {
    if json::elements(json).next().is_none() {
        return Err((String::new(), "a list of one or more {rule, result, reason?}"));
    }
    for (index, step) in json::elements(json).enumerate() {
        let at = |member: &str, expected| Err((format!("/{index}{member}"), expected));
        if !step.starts_with('{') {
            return at("", "an object: {rule, result, reason?}");
        }
        let step: Vec<_> = json::members(step).collect();
        if !find(&step, "rule").is_some_and(is_text) {
            return at("/rule", "the rule's name");
        }
        if find(&step, "result").is_none_or(|result| result == "null") {
            return at("/result", "the rule's result");
        }
        if find(&step, "reason").is_some_and(|reason| reason != "null" && !reason.starts_with('"'))
        {
            return at("/reason", "a string");
        }
    }
    Ok(())
}
