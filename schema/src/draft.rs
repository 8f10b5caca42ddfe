//! A record on its way in, once it has met every rule that needs no ledger.

mod check;

use std::ops::Deref;

use crate::{
    Body, Code, Content, Control, Fault, Kind, ProducerType, Record, Visibility,
    content::Part,
    details::{self, Findings},
    json,
    members::Members,
    time::{self, Micros},
};

/// Who offers a record, which decides what it may claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// An application, a command or a request.
    Caller,
    /// One of the ledger's importers, which may leave the time `null`.
    Importer,
    /// The ledger itself, which may write its own actions and links.
    Ledger,
}

/// A record that has met every rule that needs no ledger.
#[derive(Clone, Debug)]
pub struct Draft {
    content: Content,
    kind: Kind,
    producer_type: ProducerType,
    produced_at: Option<Micros>,
    org: Option<Box<str>>,
    findings: Findings,
    /// The details as sent, where a `payloadHash` was added to them.
    sent_details: Option<Box<str>>,
}

impl Deref for Draft {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}

impl Draft {
    /// Reads and checks one record.
    pub fn parse(json: &str, author: Author) -> Result<Self, Vec<Fault>> {
        let members: Members<'_> = serde_json::from_str(json)
            .map_err(|error| vec![Fault::new(Code::InvalidJson, "", error.to_string())])?;
        Self::check(members, json.len(), author)
    }

    /// Gives a record that came without an id its own.
    pub fn assign_id(&mut self, id: &str) {
        self.content.replace(Part::Id, id);
    }

    /// The kind, as the rules know it.
    pub fn rule_kind(&self) -> Kind {
        self.kind
    }

    /// The producer's type.
    pub fn producer_type(&self) -> ProducerType {
        self.producer_type
    }

    /// The instant of `producedAt`.
    pub fn produced_micros(&self) -> Option<Micros> {
        self.produced_at
    }

    /// The organization that the record names.
    pub fn org(&self) -> Option<&str> {
        self.org.as_deref()
    }

    /// A `visibility` record's previous and new level.
    pub fn level_change(&self) -> Option<(Visibility, Visibility)> {
        self.findings.level_change
    }

    /// What the details contribute to the control section.
    pub fn control(&self) -> Control {
        let level = self.level_change().map(|(_, level)| level);
        Control { level, correct: self.findings.correct, ..Control::default() }
    }

    /// A pointer to the first permanent field in which this differs from the stored record of the
    /// same id.
    pub fn header_difference(&self, stored: &Record) -> Option<&'static str> {
        let (sent, kept) = (self.header(), stored.header());
        let checks = [
            (sent.producer == kept.producer, "/provenance/producedBy"),
            (sent.kind == kept.kind, "/kind"),
            (self.produced_at == kept.produced_at.and_then(time::micros), "/provenance/producedAt"),
            (sent.confidence == kept.confidence, "/confidence"),
            (sent.visibility == kept.visibility, "/visibility"),
            (self.supersedes() == stored.supersedes(), "/supersedes"),
            (self.derived_from().eq(stored.derived_from()), "/provenance/derivedFrom"),
        ];
        checks.into_iter().find(|(same, _)| !same).map(|(_, pointer)| pointer)
    }

    /// Whether `stored` is this body, key order aside.
    pub fn has_body(&self, stored: &Body<'_>) -> bool {
        // A computed hash follows the value's key order, so compute it from the stored value.
        let details =
            self.sent_details.as_ref().map(|sent| details::with_payload_hash(sent, stored.value));
        let body = self.body();
        Body { details: details.as_deref().unwrap_or(body.details), ..body }.same_as(stored)
    }

    /// The producer that `members` names, if it is a valid one.
    pub(crate) fn claimed_producer(members: &Members<'_>) -> Option<String> {
        let producer = json::text(members.produced_by?)?;
        ProducerType::check(&producer).ok().map(|_| producer.into_owned())
    }
}
