//! A record on its way in, once it has met every rule that needs no ledger.

mod check;

use std::ops::Deref;

use crate::{
    Body, Content, Control, Fault, Kind, ProducerType, Salt, Stated, Visibility,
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
    salt: Option<Salt>,
    findings: Findings,
    /// Where each parent was listed, if dropping repeats or adding the superseded one changed the list.
    listed_positions: Option<Box<[usize]>>,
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
    /// Reads and checks the record that `json` starts with.
    pub fn parse(json: &str, author: Author) -> Result<Self, Vec<Fault>> {
        let mut members = Members::default();
        members.read(json).map_err(|(error, pointer)| vec![error.to_fault(json, 1, &pointer).1])?;
        Self::check(&members, author)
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

    /// The salt that its signer chose.
    pub fn salt(&self) -> Option<Salt> {
        self.salt
    }

    /// Appends the record as JSON in the exact form that is hashed, with this salt.
    pub fn write_json(&self, salt: &Salt, out: &mut Vec<u8>) {
        let member = |out: &mut Vec<u8>, name: &str, json: &str| {
            let pieces = [",\"", name, "\":", json].into_iter().filter(|_| !json.is_empty());
            pieces.for_each(|piece| out.extend_from_slice(piece.as_bytes()));
        };
        let body = self.body();
        self.with_stated(|stated| stated.write_identity(out));
        member(out, "salt", &format!("\"{}\"", const_hex::encode(salt)));
        member(
            out,
            "org",
            &self.org().and_then(|org| serde_json::to_string(org).ok()).unwrap_or_default(),
        );
        member(out, "value", body.value);
        member(out, "subjects", body.subjects);
        member(out, "labels", body.labels);
        self.with_stated(|stated| stated.write_open_provenance(out, stated.header.visibility));
        member(out, "rationale", body.rationale);
        member(out, "details", body.details);
        out.extend_from_slice(b"}}");
    }

    /// A `visibility` record's previous and new level.
    pub fn level_change(&self) -> Option<(Visibility, Visibility)> {
        self.findings.level_change
    }

    /// Adds what the details contribute to the control section.
    pub fn fill_control(&self, control: &mut Control) {
        control.level = self.level_change().map(|(_, level)| level);
        control.correct = self.findings.correct;
    }

    /// Where the `derivedFrom` that was sent first lists the parent `id`.
    pub fn listed_position(&self, id: &str) -> Option<usize> {
        let position = self.derived_from().position(|parent| parent == id)?;
        self.listed_positions
            .as_ref()
            .map_or(Some(position), |listed| listed.get(position).copied())
    }

    /// The first permanent field in which this differs from the stored record of the
    /// same id.
    pub fn header_difference(&self, stored: &Stated<'_>) -> Option<&'static str> {
        let (sent, kept) = (self.header(), stored.header);
        let checks = [
            (sent.producer == kept.producer, "producedBy"),
            (sent.kind == kept.kind, "kind"),
            (self.produced_at == kept.produced_at.and_then(time::micros), "producedAt"),
            (sent.confidence == kept.confidence, "confidence"),
            (sent.visibility == kept.visibility, "visibility"),
            (self.supersedes() == stored.supersedes, "supersedes"),
            (self.derived_from().eq(stored.parents.iter().copied()), "derivedFrom"),
        ];
        checks.into_iter().find(|(same, _)| !same).map(|(_, field)| field)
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
