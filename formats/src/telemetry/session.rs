//! A session's document, put together from all that was sent for it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use whyledger_schema::{Code, Fault, json};

use super::{Event, EventType, redact::TOKEN_HASH};

/// The members of a session document, with their JSON.
#[derive(Debug, Default)]
pub struct Session(BTreeMap<String, String>);

impl Session {
    /// Takes in the members of a document, in the place of any that an earlier one gave.
    pub fn merge(&mut self, document: &str) {
        let is_own = |key: &str| !["document_type", "event", "events", TOKEN_HASH].contains(&key);
        let members =
            json::members(document).filter(|(key, value)| is_own(key) && *value != "null");
        self.0.extend(members.map(|(key, value)| (key.into_owned(), value.into())));
    }

    /// The session that the SDKs' request to start or end one describes.
    pub fn of_request(request: &str) -> Result<Self, Fault> {
        if !json::parse(request)?.starts_with('{') {
            return Err(Fault::new(Code::WrongType, "", "expected an object"));
        }
        if json::member(request.trim_ascii(), "events")
            .is_some_and(|events| json::elements(events).next().is_some())
        {
            return Err(Fault::new(
                Code::UnknownMember,
                "/events",
                "events are sent in a document of their own",
            ));
        }
        let mut session = Self::default();
        session.merge(request.trim_ascii());
        Ok(session)
    }

    /// A member that is a string.
    pub fn text(&self, member: &str) -> Option<String> {
        super::name(self.0.get(member)?)
    }

    /// Gives a member a text.
    pub fn set(&mut self, member: &str, text: &str) {
        self.0.insert(member.into(), serde_json::Value::from(text).to_string());
    }

    /// Gives a member a text, unless it has a value.
    pub fn fill(&mut self, member: &str, text: &str) {
        if !self.0.contains_key(member) {
            self.set(member, text);
        }
    }

    /// Adds its events, in order of time. If no document said when it began, the first event does.
    pub fn add_events(&mut self, mut events: Vec<Event>) {
        // A session's document has no place for a click that is known only by its token.
        events.retain(|event| !event.is(EventType::Engaged) || event.refers_to.is_some());
        events.sort_by(|a, b| (a.at, a.kind, &a.json).cmp(&(b.at, b.kind, &b.json)));
        if let Some(first) = events.first().and_then(|event| event.text("timestamp")) {
            self.fill("started_at", &first);
        }
        let events: Vec<_> = events.into_iter().map(|event| event.json).collect();
        self.0.insert("events".into(), format!("[{}]", events.join(",")));
    }

    /// The document.
    pub fn to_json(&self) -> Box<RawValue> {
        let raw = |(key, json): (&'_ String, &'_ String)| {
            Some((key.clone(), RawValue::from_string(json.clone()).ok()?))
        };
        serde_json::value::to_raw_value(&self.0.iter().filter_map(raw).collect::<BTreeMap<_, _>>())
            .unwrap_or_default()
    }
}
