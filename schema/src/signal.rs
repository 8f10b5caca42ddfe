//! A record as a Rust program builds it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Author, Code, Draft, Fault, Producer, Time, Visibility, finite, json, limits};

/// A value with its confidence and provenance: what is appended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["value", "confidence", "provenance"]))]
#[non_exhaustive]
pub struct Signal<T = Value> {
    /// Any text without control characters, unique in the ledger; assigned if missing. It can
    /// never be erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::NAME_BYTES))]
    pub id: Option<String>,
    /// A listed kind, or a dotted name of your own; `signal` if missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Any JSON.
    pub value: T,
    /// From 0 to 1, or null for "not stated".
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(range(min = 0, max = 1))]
    pub confidence: Option<f64>,
    /// Whom the record is about; what `find` and `erase` go by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::TAGS), inner(length(min = 1, max = limits::NAME_BYTES)))]
    pub subjects: Vec<String>,
    /// Keys and values to find the record by.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Who may read the body; `internal` if missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visibility: Option<Visibility>,
    /// The id of the record that this one corrects, which becomes a parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<String>,
    /// The organization that the record is meant for; any other refuses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub org: Option<String>,
    /// 16 random bytes in hex. A producer that signs chooses it; otherwise the ledger does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^[0-9a-f]{32}$"))]
    pub salt: Option<String>,
    /// Who produced it, when, why and from what.
    pub provenance: Provenance,
}

/// Who produced a record, when, why and from what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Provenance {
    /// Who.
    pub produced_by: Producer,
    /// When. Only an importer may leave it null.
    #[schemars(with = "Time")]
    pub produced_at: Option<Time>,
    /// Why.
    #[schemars(length(min = 1))]
    pub rationale: String,
    /// The ids of the parents, which are stored already or come in the same batch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(length(min = 1, max = limits::NAME_BYTES)))]
    pub derived_from: Vec<String>,
    /// What the kind requires, and anything else worth keeping.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
}

impl<T> Signal<T> {
    /// A signal produced now. `confidence` is from 0 to 1, or `None` for "not stated".
    pub fn new(
        value: T,
        confidence: impl Into<Option<f64>>,
        producer: Producer,
        rationale: impl Into<String>,
    ) -> Self {
        Self {
            id: None,
            kind: None,
            value,
            confidence: confidence.into(),
            subjects: Vec::new(),
            labels: BTreeMap::new(),
            visibility: None,
            supersedes: None,
            org: None,
            salt: None,
            provenance: Provenance {
                produced_by: producer,
                produced_at: Some(Time::now()),
                rationale: rationale.into(),
                derived_from: Vec::new(),
                details: Map::new(),
            },
        }
    }

    /// Chooses the id. Sending the same signal again under it is then a harmless retry.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets the kind, such as `decision` or `acme.score`.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// Adds parents: receipts, records or ids.
    pub fn derived_from(mut self, parents: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.provenance.derived_from.extend(parents.into_iter().map(|id| id.as_ref().to_owned()));
        self
    }

    /// Makes this the correction of an earlier record.
    pub fn supersedes(self, record: impl AsRef<str>) -> Self {
        Self { supersedes: Some(record.as_ref().to_owned()), ..self }
    }

    /// Sets the time of production, in place of now.
    pub fn produced_at(mut self, time: Time) -> Self {
        self.provenance.produced_at = Some(time);
        self
    }

    /// Adds a subject.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.subjects.push(subject.into());
        self
    }

    /// Adds a label.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Adds a member to `provenance.details`.
    pub fn detail(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.provenance.details.insert(name.into(), value.into());
        self
    }

    /// Sets who may read the body.
    pub fn visibility(self, level: Visibility) -> Self {
        Self { visibility: Some(level), ..self }
    }
}

impl<T: Serialize> Signal<T> {
    /// Checks the signal by the same rules as JSON from any other interface.
    pub fn to_draft(&self, author: Author) -> Result<Draft, Vec<Fault>> {
        let invalid = |why: String| vec![Fault::new(Code::InvalidValue, "/value", why)];
        if let Some(confidence) = self.confidence.filter(|confidence| !confidence.is_finite()) {
            return Err(vec![invalid_confidence(confidence)]);
        }
        let json = serde_json::to_string(self).map_err(|error| invalid(error.to_string()))?;
        // serde_json writes NaN and the infinities as null, which would lose them silently.
        if json.contains("null") {
            finite::check(&self.value).map_err(|error| invalid(error.to_string()))?;
        }
        Draft::parse(&json, author)
    }
}

pub(crate) fn invalid_confidence(confidence: f64) -> Fault {
    let why = format!("a confidence is from 0 to 1, or null; this one is {confidence}");
    Fault::new(Code::InvalidConfidence, "/confidence", why)
}

/// Says why `id` cannot be an id, if it cannot.
pub fn check_id(id: &str) -> Result<(), String> {
    match id.len() {
        0 => Err("an id cannot be empty".into()),
        bytes if bytes > limits::NAME_BYTES => {
            Err(format!("an id has at most {} bytes, and this one has {bytes}", limits::NAME_BYTES))
        }
        _ if json::has_control(id) => {
            Err(format!("the id {} holds a control character", json::excerpt(id)))
        }
        _ => Ok(()),
    }
}
