//! A record as it is read back.

use std::{borrow::Cow, ops::Deref};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use crate::{
    Body, BodyState, Content, Control, Hash, Header, RecordRef, Seq, Stamp, Stated, Visibility,
    content::Part,
};

/// A stored record. It dereferences to its [`Content`]: id, kind, producer, value and the rest.
#[derive(Clone, Debug)]
pub struct Record {
    content: Content,
    stamp: Stamp,
}

impl Deref for Record {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}

/// A record stands for its id.
impl AsRef<str> for Record {
    fn as_ref(&self) -> &str {
        self.id()
    }
}

impl From<&RecordRef<'_>> for Record {
    fn from(record: &RecordRef<'_>) -> Self {
        let RecordRef { stated, body, .. } = record;
        let texts = stated
            .parents
            .iter()
            .copied()
            .chain(body.parts())
            .chain([stated.header.id, record.control]);
        let mut content = Content::starting(
            &stated.header,
            stated.supersedes,
            texts.map(|text| text.len() + 1).sum::<usize>() + 128,
        );
        content.push_ids(Part::Parents, stated.parents.iter().copied());
        content.push_body(body);
        content.push(Part::Control, record.control);
        content.push(Part::RecordedAt, record.recorded_at);
        content.push(Part::Successor, record.successor.unwrap_or_default());
        content.push_ids(Part::LateParents, record.late_parents.iter().copied());
        content.push_ids(Part::InferredParents, record.inferred_parents.iter().copied());
        Self { content, stamp: record.stamp }
    }
}

impl Record {
    /// The position in the ledger.
    pub fn seq(&self) -> Seq {
        self.stamp.seq
    }

    /// When the record was committed, as RFC 3339 in UTC.
    pub fn recorded_at(&self) -> &str {
        self.content.part(Part::RecordedAt)
    }

    /// The leaf hash, which commits to the record and its whole stated ancestry.
    pub fn hash(&self) -> Hash {
        self.stamp.hash
    }

    /// The level that applies now.
    pub fn visibility(&self) -> Visibility {
        self.stamp.level
    }

    /// Whether the body is present, erased or hidden.
    pub fn body_state(&self) -> BodyState {
        self.stamp.body
    }

    /// The id of the record that supersedes this one.
    pub fn superseded_by(&self) -> Option<&str> {
        self.content.optional(Part::Successor)
    }

    /// The ids of the parents that an importer linked later.
    pub fn late_parents(&self) -> impl Iterator<Item = &str> + Clone {
        self.content.ids(Part::LateParents)
    }

    /// The ids of the parents, late or not, that an importer worked out where its source does not
    /// state them.
    pub fn inferred_parents(&self) -> impl Iterator<Item = &str> + Clone {
        self.content.ids(Part::InferredParents)
    }

    /// The shortest distance from the start of the walk that found the record.
    pub fn depth(&self) -> Option<u32> {
        self.stamp.depth
    }

    /// The control section's text; empty for most records.
    pub fn control_json(&self) -> &str {
        self.content.part(Part::Control)
    }

    /// The control section.
    pub fn control(&self) -> Control {
        Control::parse(self.control_json()).unwrap_or_default()
    }

    /// Appends the record as one line of JSON. The body is copied, not encoded again.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let late_parents = &self.late_parents().collect::<Vec<_>>();
        let inferred_parents = &self.inferred_parents().collect::<Vec<_>>();
        let (body, stamp, recorded_at, control, successor) = (
            self.body(),
            self.stamp,
            self.recorded_at(),
            self.control_json(),
            self.superseded_by(),
        );
        self.with_stated(|stated| {
            RecordRef {
                stated,
                body,
                stamp,
                recorded_at,
                control,
                successor,
                late_parents,
                inferred_parents,
            }
            .write_json(out)
        });
    }
}

/// For serde_json, which takes the text as it is.
impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = Vec::new();
        self.write_json(&mut json);
        serde_json::from_slice::<&RawValue>(&json).map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// A record's JSON. The parts of its body stay text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spelt<'a> {
    id: Text<'a>,
    kind: &'a str,
    value: Option<&'a RawValue>,
    subjects: Option<&'a RawValue>,
    labels: Option<&'a RawValue>,
    #[serde(default)]
    erased: bool,
    #[serde(default)]
    hidden: bool,
    confidence: Option<f64>,
    visibility: Visibility,
    supersedes: Option<Text<'a>>,
    provenance: SpeltProvenance<'a>,
    seq: Seq,
    recorded_at: &'a str,
    hash: Hash,
    control: Option<&'a RawValue>,
    superseded_by: Option<Text<'a>>,
    #[serde(default)]
    late_parents: Vec<Text<'a>>,
    #[serde(default)]
    inferred_parents: Vec<Text<'a>>,
    depth: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct SpeltProvenance<'a> {
    produced_by: Text<'a>,
    produced_at: Option<&'a str>,
    derived_from: Vec<Text<'a>>,
    rationale: Option<&'a RawValue>,
    details: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// For serde_json, from JSON in memory, as a server sent it. That has no salt, and only the level that applies now.
impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn raw(json: Option<&RawValue>) -> &str {
            json.map_or("", RawValue::get)
        }
        fn all<'t>(texts: &'t [Text<'_>]) -> Vec<&'t str> {
            texts.iter().map(|text| &*text.0).collect()
        }
        let spelt = Spelt::deserialize(deserializer)?;
        let Spelt { seq, hash, depth, kind, confidence, visibility, ref provenance, .. } = spelt;
        let (state, value) = match (spelt.erased, spelt.hidden) {
            (true, _) => (BodyState::Erased, ""),
            (_, true) => (BodyState::Hidden, ""),
            _ => (BodyState::Present([0; 16]), spelt.value.map_or("null", RawValue::get)),
        };
        let (producer, produced_at) = (&*provenance.produced_by.0, provenance.produced_at);
        Ok(Self::from(&RecordRef {
            stated: Stated {
                header: Header {
                    id: &spelt.id.0,
                    kind,
                    producer,
                    produced_at,
                    confidence,
                    visibility,
                },
                supersedes: spelt.supersedes.as_ref().map(|id| &*id.0),
                parents: &all(&provenance.derived_from),
            },
            body: Body {
                value,
                rationale: raw(provenance.rationale),
                details: raw(provenance.details),
                subjects: raw(spelt.subjects),
                labels: raw(spelt.labels),
            },
            stamp: Stamp { seq, hash, level: visibility, body: state, depth },
            recorded_at: spelt.recorded_at,
            control: raw(spelt.control),
            successor: spelt.superseded_by.as_ref().map(|id| &*id.0),
            late_parents: &all(&spelt.late_parents),
            inferred_parents: &all(&spelt.inferred_parents),
        }))
    }
}
