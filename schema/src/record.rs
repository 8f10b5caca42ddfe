//! A record as it is read back.

use std::ops::Deref;

use serde::{Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use crate::{
    Body, Content, Control, Hash, Header, Salt, Seq, Visibility,
    content::Part,
    json::{write_integer, write_string, write_value},
    time::{self, Micros},
};

/// Whether a reader has a record's body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BodyState {
    /// It is there, with the salt that it was hashed with.
    Present(Salt),
    /// It was erased, for good.
    Erased,
    /// It is above the reader's clearance.
    #[default]
    Hidden,
}

/// What the ledger knows of a record besides its content.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    /// Its position.
    pub seq: Seq,
    /// When it was committed.
    pub recorded_at: Micros,
    /// Its leaf hash.
    pub hash: Hash,
    /// Its level now, which a `visibility` record may have changed.
    pub level: Visibility,
    /// Whether the reader has its body.
    pub body: BodyState,
}

/// A stored record. It dereferences to its [`Content`]: id, kind, producer, value and the rest.
#[derive(Clone, Debug, Default)]
pub struct Record {
    content: Content,
    stamp: Stamp,
    /// `recordedAt` as text. Records of one commit share it, so it is seldom spelt anew.
    recorded_at: String,
    successor: Option<String>,
    late_parents: Vec<String>,
    depth: Option<u32>,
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

/// Filling a record, for the code that reads the log: `begin`, each parent, then `finish`.
#[doc(hidden)]
impl Record {
    #[inline]
    pub fn begin(&mut self, header: &Header<'_>, supersedes: Option<&str>, size_bytes: usize) {
        self.content.text.clear();
        self.content.text.reserve(size_bytes);
        self.content.restart(header, supersedes);
    }

    #[inline]
    pub fn push_parent(&mut self, id: &str) {
        self.content.push_parent(id);
    }

    #[inline]
    pub fn finish(&mut self, body: &Body<'_>, control: &str, stamp: Stamp) {
        self.content.push_body(body);
        self.content.push(Part::Control, control);
        if self.recorded_at.is_empty() || self.stamp.recorded_at != stamp.recorded_at {
            self.recorded_at.clear();
            time::write(&mut self.recorded_at, stamp.recorded_at);
        }
        (self.stamp, self.successor, self.depth) = (stamp, None, None);
        self.late_parents.clear();
    }

    pub fn set_successor(&mut self, id: &str) {
        self.successor = Some(id.to_owned());
    }

    pub fn push_late_parent(&mut self, id: &str) {
        self.late_parents.push(id.to_owned());
    }

    pub fn set_depth(&mut self, depth: u32) {
        self.depth = Some(depth);
    }
}

impl Record {
    /// The position in the ledger.
    pub fn seq(&self) -> Seq {
        self.stamp.seq
    }

    /// When the record was committed, as RFC 3339 in UTC.
    pub fn recorded_at(&self) -> &str {
        &self.recorded_at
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
        self.successor.as_deref()
    }

    /// The ids of the parents that an importer linked later.
    pub fn late_parents(&self) -> &[String] {
        &self.late_parents
    }

    /// The shortest distance from the start of the walk that found the record.
    pub fn depth(&self) -> Option<u32> {
        self.depth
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
        let put = |out: &mut Vec<u8>, key: &str, json: &str| {
            out.extend_from_slice(key.as_bytes());
            out.extend_from_slice(json.as_bytes());
        };
        let or = |json, empty| if str::is_empty(json) { empty } else { json };
        let body = self.body();
        let has_body = matches!(self.stamp.body, BodyState::Present(_));

        self.write_identity(out);
        match self.stamp.body {
            BodyState::Present(_) => {
                put(out, r#","value":"#, body.value);
                put(out, r#","subjects":"#, or(body.subjects, "[]"));
                put(out, r#","labels":"#, or(body.labels, "{}"));
            }
            BodyState::Erased => put(out, r#","erased":"#, "true"),
            BodyState::Hidden => put(out, r#","hidden":"#, "true"),
        }
        self.write_open_provenance(out, self.stamp.level);
        if has_body {
            put(out, r#","rationale":"#, body.rationale);
            put(out, r#","details":"#, or(body.details, "{}"));
        }
        out.push(b'}');
        self.write_stamp(out);
        if let Some(control) = self.content.optional(Part::Control) {
            put(out, r#","control":"#, control);
        }
        if let Some(successor) = &self.successor {
            out.extend_from_slice(br#","supersededBy":"#);
            write_string(out, successor);
        }
        if !self.late_parents.is_empty() {
            out.extend_from_slice(br#","lateParents":"#);
            write_value(out, &self.late_parents);
        }
        if let Some(depth) = self.depth {
            out.extend_from_slice(br#","depth":"#);
            write_integer(out, depth.into());
        }
        out.push(b'}');
    }

    /// Opens a JSON object with the permanent fields exactly as they were hashed, as a bundle
    /// needs them. The caller adds its own members and the closing brace.
    pub fn write_open_statement(&self, out: &mut Vec<u8>) {
        self.write_identity(out);
        self.write_open_provenance(out, self.content.visibility);
        out.push(b'}');
        self.write_stamp(out);
    }

    fn write_stamp(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#","seq":"#);
        write_integer(out, self.stamp.seq);
        out.extend_from_slice(br#","recordedAt":""#);
        out.extend_from_slice(self.recorded_at.as_bytes());
        out.extend_from_slice(br#"","hash":"#);
        self.stamp.hash.write_json(out);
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
