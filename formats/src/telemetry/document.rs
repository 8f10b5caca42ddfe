//! A document as a consumer takes it: stripped, checked, and its tokens hashed.

use std::collections::BTreeSet;

use serde_json::value::RawValue;
use whyledger_schema::{Fault, Signal, json};

use super::{
    Reader, Sender, Session, Shape, check, records,
    redact::{self, TOKEN_HASH},
};

/// A document that may be stored.
#[derive(Debug)]
pub struct Document {
    /// What is kept of it.
    pub json: String,
    /// Its shape.
    pub shape: Shape,
    /// What it says of all its events.
    pub sender: Sender,
    /// The session that launched its session.
    pub parent_session: Option<String>,
    /// The names of the members that were taken out.
    pub stripped: BTreeSet<&'static str>,
}

impl Document {
    /// Takes any 1.x document. What privacy forbids is dropped; any other breach is a fault.
    pub fn admit(sent: &str) -> Result<Self, Vec<Fault>> {
        let (json, stripped) = redact::strip(sent);
        let faults = check(&json, Reader::Consumer);
        if !faults.is_empty() {
            return Err(faults);
        }
        let json = redact::hash_tokens(&json).into_owned();
        let shape = Shape::of(&json).unwrap_or(Shape::Session);
        let (mut sender, mut parent_session) = (Sender::default(), None);
        for (key, value) in json::members(&json).filter(|_| shape != Shape::Manifest) {
            match &*key {
                "session_id" => sender.session = super::uuid(value),
                "parent_session_id" => parent_session = super::uuid(value),
                "agent_id" => sender.agent = super::name(value),
                TOKEN_HASH if shape != Shape::Session => sender.token = super::name(value),
                _ => {}
            }
        }
        Ok(Self { json, shape, sender, parent_session, stripped })
    }

    /// Each event's JSON.
    pub fn events(&self) -> Vec<&str> {
        match self.shape {
            Shape::Manifest => Vec::new(),
            Shape::Event => json::member(&self.json, "event").into_iter().collect(),
            Shape::Session | Shape::Batch => {
                json::elements(json::member(&self.json, "events").unwrap_or_default()).collect()
            }
        }
    }

    /// The same without its events.
    pub fn emptied(&self) -> Self {
        let mut members = Session::default();
        members.merge(&self.json);
        let (sender, parent_session) = (self.sender.clone(), self.parent_session.clone());
        Self {
            json: members.to_json().get().into(),
            shape: Shape::Session,
            sender,
            parent_session,
            stripped: BTreeSet::new(),
        }
    }

    /// Where its event number `index` stands.
    pub fn pointer_to(&self, index: usize) -> String {
        if self.shape == Shape::Event { "/event".into() } else { format!("/events/{index}") }
    }

    /// The document itself, as evidence.
    pub fn signal(&self) -> Result<Signal<&RawValue>, Fault> {
        let rationale = match self.shape {
            Shape::Manifest => "A Content Telemetry manifest, whose claims are not verified",
            _ => "A Content Telemetry document, kept without what privacy forbids",
        };
        Ok(self.sender.mark(records::signal(&self.json, "evidence", rationale)?))
    }
}
