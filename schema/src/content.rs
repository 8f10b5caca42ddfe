//! What a producer says in a record, held in one buffer.

use std::{borrow::Cow, ops::Range};

use serde::Deserialize;

use crate::{Kind, Stated, Visibility, json};

/// The permanent part of a record, less its parents. Every reader sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header<'a> {
    /// Unique in its ledger.
    pub id: &'a str,
    /// The kind's name.
    pub kind: &'a str,
    /// The producer's type and name.
    pub producer: &'a str,
    /// RFC 3339 text; `None` where an imported document does not say.
    pub produced_at: Option<&'a str>,
    /// In [0, 1]; `None` for "not stated".
    pub confidence: Option<f64>,
    /// The level at which the record was appended.
    pub visibility: Visibility,
}

/// The erasable part of a record. Each member is compact JSON, or empty where it is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Body<'a> {
    /// Any JSON.
    pub value: &'a str,
    /// A string.
    pub rationale: &'a str,
    /// An object.
    pub details: &'a str,
    /// An array of strings.
    pub subjects: &'a str,
    /// An object of strings.
    pub labels: &'a str,
}

impl<'a> Body<'a> {
    /// The members, in the order in which they are hashed.
    pub fn parts(&self) -> [&'a str; 5] {
        [self.value, self.rationale, self.details, self.subjects, self.labels]
    }

    /// Feeds `put` the JSON object that is hashed.
    pub fn spell(&self, mut put: impl FnMut(&str)) {
        let keys = [
            r#"{"value":"#,
            r#","rationale":"#,
            r#","details":"#,
            r#","subjects":"#,
            r#","labels":"#,
        ];
        for (key, part) in keys.into_iter().zip(self.parts()).filter(|(_, part)| !part.is_empty()) {
            put(key);
            put(part);
        }
        put("}");
    }

    /// Whether both say the same, key order aside.
    pub fn same_as(&self, other: &Body<'_>) -> bool {
        self.parts().into_iter().zip(other.parts()).all(|(a, b)| json::same(a, b))
    }

    /// Whom a record of this kind is about: its `subjects`, and an assessment's candidate.
    pub fn subjects_of(&self, kind: Kind) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        let candidate = (kind == Kind::Assessment).then(|| json::member(self.details, "candidate"));
        json::elements(self.subjects).chain(candidate.flatten()).filter_map(json::text)
    }

    /// Whether a record of this kind is about `subject`.
    #[inline]
    pub fn has_subject(&self, kind: Kind, subject: &str) -> bool {
        is_only(self.subjects, ["[\"", subject, "\"]"]) && json::is_plain(subject)
            || self.subjects_of(kind).any(|given| given == subject)
    }

    /// Whether it has this label.
    #[inline]
    pub fn has_label(&self, key: &str, value: &str) -> bool {
        is_only(self.labels, ["{\"", key, "\":\"", value, "\"}"])
            && json::is_plain(key)
            && json::is_plain(value)
            || self.label_pairs().any(|label| label.0 == key && label.1 == value)
    }

    /// The labels, as keys and values.
    pub fn label_pairs(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> + use<'a> {
        json::members(self.labels).filter_map(|(key, value)| Some((key, json::text(value)?)))
    }
}

/// Whether `json` is exactly these pieces. Most records have one subject or label, which spares parsing.
#[inline]
fn is_only<const N: usize>(json: &str, pieces: [&str; N]) -> bool {
    pieces.into_iter().try_fold(json, str::strip_prefix) == Some("")
}

/// The texts of a record, in the order in which they are added.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Id,
    Kind,
    Producer,
    ProducedAt,
    Supersedes,
    Parents,
    Value,
    Rationale,
    Details,
    Subjects,
    Labels,
    /// This and the rest are only in a record that was read back.
    Control,
    RecordedAt,
    Successor,
    LateParents,
    InferredParents,
}

const PARTS: usize = Part::InferredParents as usize + 1;

/// What a producer says in a record, whether it is yet to be appended or was read back.
#[derive(Clone, Debug)]
pub struct Content {
    pub(crate) text: String,
    /// Part `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: [u32; PARTS + 1],
    pub(crate) confidence: Option<f64>,
    pub(crate) visibility: Visibility,
}

impl Content {
    /// The parts up to the parents, with room for `size_bytes` in all.
    #[inline]
    pub(crate) fn starting(
        header: &Header<'_>,
        supersedes: Option<&str>,
        size_bytes: usize,
    ) -> Self {
        let Header { confidence, visibility, .. } = *header;
        let mut content = Self {
            text: String::with_capacity(size_bytes),
            bounds: [0; PARTS + 1],
            confidence,
            visibility,
        };
        content.push(Part::Id, header.id);
        content.push(Part::Kind, header.kind);
        content.push(Part::Producer, header.producer);
        content.push(Part::ProducedAt, header.produced_at.unwrap_or_default());
        content.push(Part::Supersedes, supersedes.unwrap_or_default());
        content
    }

    /// Adds a list, and counts it. Each id is followed by a line feed, which no id contains.
    #[inline]
    pub(crate) fn push_ids<'a>(&mut self, part: Part, ids: impl Iterator<Item = &'a str>) -> usize {
        let mut count = 0;
        for id in ids {
            self.text.push_str(id);
            self.text.push('\n');
            count += 1;
        }
        self.close(part);
        count
    }

    #[inline]
    pub(crate) fn ids(&self, part: Part) -> impl Iterator<Item = &str> + Clone {
        let mut rest = self.part(part);
        std::iter::from_fn(move || {
            let end = memchr::memchr(b'\n', rest.as_bytes())?;
            let id = &rest[..end];
            rest = &rest[end + 1..];
            Some(id)
        })
    }

    /// Shows `visit` the permanent fields and the parents, borrowed.
    pub(crate) fn with_stated<T>(&self, visit: impl FnOnce(Stated<'_>) -> T) -> T {
        visit(Stated {
            header: self.header(),
            supersedes: self.supersedes(),
            parents: &self.derived_from().collect::<Vec<_>>(),
        })
    }

    pub(crate) fn push_body(&mut self, body: &Body<'_>) {
        let parts = [Part::Value, Part::Rationale, Part::Details, Part::Subjects, Part::Labels];
        for (part, text) in parts.into_iter().zip(body.parts()) {
            self.push(part, text);
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, part: Part, text: &str) {
        self.text.push_str(text);
        self.close(part);
    }

    /// Ends `part` at the end of the buffer.
    pub(crate) fn close(&mut self, part: Part) {
        self.bounds[part as usize + 1] = self.text.len() as u32;
    }

    /// Replaces one of a draft's parts.
    pub(crate) fn replace(&mut self, part: Part, text: &str) {
        let old = self.range(part);
        self.text.replace_range(old.clone(), text);
        for bound in &mut self.bounds[part as usize + 1..=Part::Control as usize] {
            *bound = *bound + text.len() as u32 - old.len() as u32;
        }
    }

    fn range(&self, part: Part) -> Range<usize> {
        self.bounds[part as usize] as usize..self.bounds[part as usize + 1] as usize
    }

    #[inline]
    pub(crate) fn part(&self, part: Part) -> &str {
        &self.text[self.range(part)]
    }

    #[inline]
    pub(crate) fn optional(&self, part: Part) -> Option<&str> {
        Some(self.part(part)).filter(|text| !text.is_empty())
    }

    /// Roughly the bytes that the record takes.
    pub fn size_bytes(&self) -> usize {
        self.text.len()
    }

    /// The id.
    #[inline]
    pub fn id(&self) -> &str {
        self.part(Part::Id)
    }

    /// The kind's name, such as `report`.
    #[inline]
    pub fn kind(&self) -> &str {
        self.part(Part::Kind)
    }

    /// The producer, such as `agent:scorer`.
    #[inline]
    pub fn produced_by(&self) -> &str {
        self.part(Part::Producer)
    }

    /// The time that the producer claims, as RFC 3339; `None` where an import did not say.
    #[inline]
    pub fn produced_at(&self) -> Option<&str> {
        self.optional(Part::ProducedAt)
    }

    /// In [0, 1]; `None` for "not stated".
    #[inline]
    pub fn confidence(&self) -> Option<f64> {
        self.confidence
    }

    /// The id of the record that this one corrects.
    #[inline]
    pub fn supersedes(&self) -> Option<&str> {
        self.optional(Part::Supersedes)
    }

    /// The ids of the stated parents, in order, a superseded record among them.
    #[inline]
    pub fn derived_from(&self) -> impl Iterator<Item = &str> + Clone {
        self.ids(Part::Parents)
    }

    /// The permanent fields together.
    #[inline]
    pub fn header(&self) -> Header<'_> {
        Header {
            id: self.id(),
            kind: self.kind(),
            producer: self.produced_by(),
            produced_at: self.produced_at(),
            confidence: self.confidence,
            visibility: self.visibility,
        }
    }

    /// The body as JSON text; all empty if it is erased or hidden.
    #[inline]
    pub fn body(&self) -> Body<'_> {
        Body {
            value: self.part(Part::Value),
            rationale: self.part(Part::Rationale),
            details: self.part(Part::Details),
            subjects: self.part(Part::Subjects),
            labels: self.part(Part::Labels),
        }
    }

    /// The value as any serde type; `None` if the body is erased or hidden.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<Option<T>> {
        self.optional(Part::Value).map(serde_json::from_str).transpose()
    }

    /// Why the producer says so; `None` if the body is erased or hidden.
    pub fn rationale(&self) -> Option<Cow<'_, str>> {
        json::text(self.part(Part::Rationale))
    }

    /// One member of `provenance.details`, as JSON text.
    pub fn detail(&self, name: &str) -> Option<&str> {
        json::member(self.part(Part::Details), name)
    }

    /// Whom the record is about: its `subjects`, and an assessment's candidate.
    pub fn subjects(&self) -> Vec<Cow<'_, str>> {
        self.body().subjects_of(Kind::of(self.kind())).collect()
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<Cow<'_, str>> {
        self.body().label_pairs().find(|(name, _)| name == key).map(|(_, value)| value)
    }
}
