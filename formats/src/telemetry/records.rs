//! Events and sessions as records, and the labels by which they are found again.

use serde_json::value::RawValue;
use whyledger_schema::{Fault, RecordRef, Signal, json};

use super::{Event, EventType, Sender};
use crate::records::{self, label};

/// The importer's name as a producer. An event is only its sender's claim, so the importer stands
/// as the producer of all of them.
pub const ADAPTER: &str = "adapter:telemetry";
/// The kind of a session's record.
const SESSION_KIND: &str = "telemetry.session";

/// The label that names a record's session.
pub const SESSION: &str = "session";
/// The label that holds an event's own id.
pub const EVENT: &str = "event";
/// The label that holds the hash of a `ctx_token`.
pub const TOKEN: &str = "ctx_token";
/// The label that holds the URL of an event's content, or else its id.
pub const CONTENT: &str = "content";
/// The label that holds that id.
pub const CONTENT_ID: &str = "content_id";
const REFERS_TO: &str = "refers_to";

/// Labels that a record must all have.
pub type Labels = Vec<(&'static str, String)>;

/// The kind of the record of an event of this type.
pub fn kind_of(kind: Option<EventType>) -> &'static str {
    match kind {
        Some(EventType::Retrieved) => "telemetry.retrieved",
        Some(EventType::Grounded) => "telemetry.grounded",
        Some(EventType::Cited) => "telemetry.cited",
        Some(EventType::Presented) => "telemetry.presented",
        Some(EventType::Engaged) => "telemetry.engaged",
        Some(EventType::TurnStarted | EventType::TurnCompleted) => "telemetry.turn",
        None => "telemetry.event",
    }
}

/// The subject of all the records of a session.
pub fn subject_of(session: &str) -> String {
    format!("session:{session}")
}

pub(super) fn signal<'a>(
    json: &'a str,
    kind: &str,
    rationale: &str,
) -> Result<Signal<&'a RawValue>, Fault> {
    records::signal(records::raw(json)?, ADAPTER, kind, rationale)
}

/// A session's record. It holds only the id, so that it is the same whichever document comes first.
pub fn session_signal(session: &str) -> Result<Signal, Fault> {
    let value = serde_json::json!({"session_id": session});
    let rationale = "Content Telemetry reports this session";
    let signal = records::signal(value, ADAPTER, SESSION_KIND, rationale)?;
    Ok(signal.subject(subject_of(session)).label(SESSION, session))
}

impl Sender {
    /// Files a record under its session and agent.
    pub(super) fn mark<T>(&self, mut signal: Signal<T>) -> Signal<T> {
        if let Some(session) = &self.session {
            signal = signal.subject(subject_of(session)).label(SESSION, session);
        }
        let Self { session, agent, token } = self;
        for (name, text) in [("sessionId", session), ("agentId", agent), ("ctxTokenHash", token)] {
            signal = text.iter().fold(signal, |signal, text| signal.detail(name, &**text));
        }
        agent.iter().fold(signal, |signal, agent| signal.label("agent", label(agent)))
    }

    /// Who sent a stored record, if this importer wrote it and its body can be read. An application
    /// can use the same kinds and labels, but not the control section.
    pub fn of_record(record: &RecordRef<'_>) -> Option<Self> {
        let is_ours = record.stated.header.producer == ADAPTER && !record.body.value.is_empty();
        let is_imported =
            json::members(record.control).any(|(key, _)| key == "source" || key == "document");
        let mut sender = (is_ours && is_imported).then(Self::default)?;
        for (key, value) in json::members(record.body.details) {
            match &*key {
                "sessionId" => sender.session = super::name(value),
                "agentId" => sender.agent = super::name(value),
                "ctxTokenHash" => sender.token = super::name(value),
                _ => {}
            }
        }
        Some(sender)
    }
}

impl Event {
    /// The event that a stored record holds, if it holds one that can be read.
    pub fn of_record(record: &RecordRef<'_>) -> Option<Self> {
        let is_event = ![SESSION_KIND, "evidence"].contains(&record.stated.header.kind);
        let sender = is_event.then(|| Sender::of_record(record))?;
        Some(Self::read(record.body.value, sender?))
    }

    /// What makes it this event and no other, in whatever shape and spelling it arrives.
    pub fn identity(&self) -> Vec<u8> {
        let mut identity = json::canonical(&self.json);
        let Sender { session, agent, token } = &self.sender;
        // Within a session, not every envelope need name the agent.
        for scope in [session, token, if session.is_some() { &None } else { agent }] {
            json::write_string(&mut identity, scope.as_deref().unwrap_or_default());
        }
        identity
    }

    /// What must be known of it even once it is erased, lest a token be resolved for want of it:
    /// the hash of the token that it binds, or the session of which it is a turn.
    pub fn gate(&self) -> Option<&str> {
        match self.kind? {
            EventType::Engaged => self.token.as_deref(),
            EventType::TurnStarted | EventType::TurnCompleted => self.sender.session.as_deref(),
            _ => None,
        }
    }

    /// Its record, as yet without an id or parents.
    pub fn signal(&self) -> Result<Signal<&RawValue>, Fault> {
        let rationale = match self.kind {
            Some(EventType::Retrieved) => "Reported as fetched",
            Some(EventType::Grounded) => "Reported as having entered the model's context",
            Some(EventType::Cited) => "Reported as credited in an output",
            Some(EventType::Presented) => "Reported as shown to someone",
            Some(EventType::Engaged) => "Reported as acted on",
            Some(EventType::TurnStarted) => "A turn of the conversation is reported to begin",
            Some(EventType::TurnCompleted) => "A turn of the conversation is reported to end",
            None => "Reported, with a type from a later version",
        };
        let mut signal = self.sender.mark(signal(&self.json, kind_of(self.kind), rationale)?);
        signal.provenance.produced_at =
            self.text("timestamp").and_then(|time| super::event::time_of(&time));
        let labels = self.labels().map(|(key, text)| (key.into(), label(text).into()));
        signal.labels.extend(labels);
        Ok(signal)
    }

    fn labels(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let labels = [
            (CONTENT, self.url.as_ref().or(self.content_id.as_ref())),
            (CONTENT_ID, self.content_id.as_ref()),
            ("content_hash", self.content_hash.as_ref()),
            (EVENT, self.id.as_ref()),
            (REFERS_TO, self.refers_to.as_ref()),
            (TOKEN, self.sender.token.as_ref().or(self.token.as_ref())),
            ("fetch", self.fetch.as_ref()),
        ];
        labels.into_iter().filter_map(|(key, text)| Some((key, text?)))
    }

    /// The searches that find every stored event that this one could be joined to. One that is
    /// confined to a session starts with it.
    pub fn searches(&self) -> impl Iterator<Item = Labels> {
        self.labels().filter(|_| self.is_about_content()).filter_map(|(key, text)| {
            let wanted = |key| (key, label(text).into_owned());
            let session = || Some((SESSION, self.sender.session.clone()?));
            Some(match key {
                TOKEN | "fetch" => vec![wanted(key)],
                EVENT if self.is(EventType::Cited) || self.is(EventType::Presented) => {
                    vec![session()?, wanted(REFERS_TO)]
                }
                EVENT => return None,
                REFERS_TO => vec![session()?, wanted(EVENT)],
                _ => vec![session()?, wanted(key)],
            })
        })
    }
}
