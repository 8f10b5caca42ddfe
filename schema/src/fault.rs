//! Why an input was refused, or a verification failed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Seq, named_enum};

named_enum! {
    /// The rule that a fault breaks.
    #[non_exhaustive]
    pub enum Code {
        /// The input is not JSON, or not UTF-8.
        InvalidJson = "invalid-json",
        /// A member that records do not have.
        UnknownMember = "unknown-member",
        /// A member given twice.
        RepeatedMember = "repeated-member",
        /// A required member is absent.
        MissingMember = "missing-member",
        /// A member has the wrong JSON type.
        WrongType = "wrong-type",
        /// A member has a value that it cannot take.
        InvalidValue = "invalid-value",
        /// An id is empty, too long, or holds a control character.
        InvalidId = "invalid-id",
        /// An id contains one of its record's subjects.
        IdContainsSubject = "id-contains-subject",
        /// A time is not an ISO 8601 date and time.
        InvalidTime = "invalid-time",
        /// A time has no offset.
        AmbiguousTime = "ambiguous-time",
        /// A confidence lies outside [0, 1].
        InvalidConfidence = "invalid-confidence",
        /// A producer has no real name.
        AnonymousProducer = "anonymous-producer",
        /// A producer is not a known type, a colon and a name.
        InvalidProducer = "invalid-producer",
        /// An undotted kind that is not listed.
        UnknownKind = "unknown-kind",
        /// This kind cannot come from this type of producer.
        WrongProducer = "wrong-producer",
        /// This kind needs another number of parents.
        ParentCount = "parent-count",
        /// This kind needs a member in `provenance.details`.
        MissingDetail = "missing-detail",
        /// A required member of `provenance.details` has the wrong form.
        InvalidDetail = "invalid-detail",
        /// Only the ledger itself may write this kind, action or producer.
        Reserved = "reserved",
        /// A parent is neither stored nor in the batch.
        MissingParent = "missing-parent",
        /// An audit or link record is named as a parent.
        AuditParent = "audit-parent",
        /// Records in the batch derive from one another in a circle.
        Cycle = "cycle",
        /// The id is stored with other content.
        Conflict = "conflict",
        /// The record to be superseded has a successor.
        AlreadySuperseded = "already-superseded",
        /// Only a reviewer supersedes a reviewer.
        ReviewerOnly = "reviewer-only",
        /// `previousLevel` is not the target's current level.
        StaleLevel = "stale-level",
        /// The record names another organization.
        ForeignOrg = "foreign-org",
        /// The reviewer is missing from the organization's roster.
        NotOnRoster = "not-on-roster",
        /// The producer has a registered key, and the record is not signed.
        Unsigned = "unsigned",
        /// A producer's signature does not hold, or its key is not in service.
        BadSignature = "bad-signature",
        /// The token may not write this.
        Forbidden = "forbidden",
        /// A limit of size is exceeded.
        TooLarge = "too-large",
        /// The limit of nesting is exceeded.
        TooDeep = "too-deep",
        /// A legal hold keeps the record from being erased.
        Held = "held",
        /// The record is younger than the minimum retention.
        Retained = "retained",
        /// A document is in no format that can be imported.
        UnknownFormat = "unknown-format",
        /// A document breaks the rules of its format.
        InvalidDocument = "invalid-document",
        /// Stored or exported bytes are not what was committed.
        Altered = "altered",
        /// Records are missing or out of order.
        Incomplete = "incomplete",
        /// A checkpoint is missing or malformed, or the expected key did not sign it.
        BadCheckpoint = "bad-checkpoint",
        /// The history does not extend an earlier checkpoint.
        Inconsistent = "inconsistent",
    }
}

/// One broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Fault {
    /// The rule.
    pub code: Code,
    /// The cause, for a person.
    pub message: String,
    /// A JSON pointer into the input.
    pub pointer: String,
    /// The file that holds the input, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
    /// The line on which the record starts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The record's index in its array or batch, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    /// The position in the ledger, for a failed verification.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
}

/// Where a record stands in its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The line on which it starts, if the input was text.
    pub line: Option<u64>,
    /// Its index, if the input was an array.
    pub index: Option<u64>,
}

impl Fault {
    /// A fault at `pointer`.
    pub fn new(code: Code, pointer: impl Into<String>, message: impl Into<String>) -> Self {
        let (pointer, message) = (pointer.into(), message.into());
        Self { code, message, pointer, file: None, line: None, index: None, seq: None }
    }

    /// Turns a pointer into one record into a pointer into the input that holds it at `place`.
    pub fn at(mut self, place: Place) -> Self {
        if let Some(index) = place.index {
            self.pointer = format!("/{index}{}", self.pointer);
        }
        Self { line: place.line, index: place.index, ..self }
    }

    /// Names the line.
    pub fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Names the position in the ledger.
    pub fn at_seq(self, seq: Seq) -> Self {
        Self { seq: Some(seq), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.file.as_deref().map(Into::into),
            self.line.map(|line| format!("line {line}")),
            self.seq.map(|seq| format!("record {seq}")),
            (!self.pointer.is_empty()).then(|| self.pointer.clone()),
        ];
        let place = place.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let colon = if place.is_empty() { "" } else { ": " };
        write!(f, "{place}{colon}{} [{}]", self.message, self.code)
    }
}

impl std::error::Error for Fault {}
