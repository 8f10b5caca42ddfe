//! A stored record, borrowed, and its JSON. Every reply and export is written from here.

use crate::{
    Body, Hash, Header, Salt, Seq, Visibility,
    json::{write_integer, write_string, write_value},
};

/// Whether a reader has a record's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyState {
    /// It is there, with the salt that it was hashed with.
    Present(Salt),
    /// It was erased, for good.
    Erased,
    /// It is above the reader's clearance.
    Hidden,
}

/// What the ledger knows of a record besides its texts.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// Its position.
    pub seq: Seq,
    /// Its leaf hash.
    pub hash: Hash,
    /// Its level now, which a `visibility` record may have changed.
    pub level: Visibility,
    /// Whether the reader has its body.
    pub body: BodyState,
    /// Its shortest distance from the start of the walk that found it.
    pub depth: Option<u32>,
}

/// All that a producer says of a record but its body, borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Stated<'a> {
    /// Its id, kind, producer, time, confidence and first level.
    pub header: Header<'a>,
    /// The id of the record that it corrects.
    pub supersedes: Option<&'a str>,
    /// The ids of its stated parents.
    pub parents: &'a [&'a str],
}

/// A stored record, borrowed from whatever read it. [`Record`](crate::Record) is the owned form.
#[derive(Clone, Copy, Debug)]
pub struct RecordRef<'a> {
    /// Its permanent fields and parents.
    pub stated: Stated<'a>,
    /// Its body; all empty if that is erased or hidden.
    pub body: Body<'a>,
    /// Its position, hash and level.
    pub stamp: Stamp,
    /// When it was committed, as RFC 3339 in UTC.
    pub recorded_at: &'a str,
    /// Its control section's text.
    pub control: &'a str,
    /// The id of the record that supersedes it.
    pub successor: Option<&'a str>,
    /// The ids of the parents that an importer linked later.
    pub late_parents: &'a [&'a str],
    /// The ids of the parents, late or not, that an importer worked out for itself.
    pub inferred_parents: &'a [&'a str],
}

/// Appends `key`, which is JSON up to where a value starts, and then text that needs no escapes.
#[inline(always)]
pub(crate) fn put(out: &mut Vec<u8>, key: &str, json: &str) {
    out.extend_from_slice(key.as_bytes());
    out.extend_from_slice(json.as_bytes());
}

/// Most confidences are whole hundredths, which need no search for the shortest digits.
#[inline(always)]
fn write_confidence(out: &mut Vec<u8>, confidence: Option<f64>) {
    let hundredths = confidence.map_or(0, |confidence| (confidence * 100.0 + 0.5) as u8);
    if confidence.map(f64::to_bits) != Some((f64::from(hundredths) / 100.0).to_bits()) {
        return write_value(out, &confidence);
    }
    let digit = |number: u8| b'0' + number % 10;
    out.extend_from_slice(&[
        digit(hundredths / 100),
        b'.',
        digit(hundredths / 10),
        digit(hundredths),
    ]);
    out.truncate(out.len() - usize::from(hundredths.is_multiple_of(10)));
}

/// Kinds, levels and times are checked on append, and hold nothing that JSON escapes.
impl Stated<'_> {
    #[inline(always)]
    pub(crate) fn write_identity(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#"{"id":"#);
        write_string(out, self.header.id);
        put(out, r#","kind":""#, self.header.kind);
        out.push(b'"');
    }

    #[inline(always)]
    pub(crate) fn write_open_provenance(&self, out: &mut Vec<u8>, level: Visibility) {
        out.extend_from_slice(br#","confidence":"#);
        write_confidence(out, self.header.confidence);
        put(out, r#","visibility":""#, level.name());
        out.push(b'"');
        if let Some(superseded) = self.supersedes {
            out.extend_from_slice(br#","supersedes":"#);
            write_string(out, superseded);
        }
        out.extend_from_slice(br#","provenance":{"producedBy":"#);
        write_string(out, self.header.producer);
        match self.header.produced_at {
            Some(time) => {
                put(out, r#","producedAt":""#, time);
                out.extend_from_slice(br#"","derivedFrom":["#);
            }
            None => out.extend_from_slice(br#","producedAt":null,"derivedFrom":["#),
        }
        for (index, parent) in self.parents.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write_string(out, parent);
        }
        out.push(b']');
    }
}

impl RecordRef<'_> {
    /// Appends the record as one line of JSON. The body is copied, not encoded again.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let or = |json, empty| if str::is_empty(json) { empty } else { json };
        let Self { stated, body, stamp, .. } = self;
        stated.write_identity(out);
        match stamp.body {
            BodyState::Present(_) => {
                put(out, r#","value":"#, body.value);
                put(out, r#","subjects":"#, or(body.subjects, "[]"));
                put(out, r#","labels":"#, or(body.labels, "{}"));
            }
            BodyState::Erased => put(out, r#","erased":"#, "true"),
            BodyState::Hidden => put(out, r#","hidden":"#, "true"),
        }
        stated.write_open_provenance(out, stamp.level);
        if matches!(stamp.body, BodyState::Present(_)) {
            put(out, r#","rationale":"#, body.rationale);
            put(out, r#","details":"#, or(body.details, "{}"));
        }
        self.write_stamp(out);
        if !self.control.is_empty() {
            put(out, r#","control":"#, self.control);
        }
        if let Some(successor) = self.successor {
            out.extend_from_slice(br#","supersededBy":"#);
            write_string(out, successor);
        }
        if !self.late_parents.is_empty() {
            out.extend_from_slice(br#","lateParents":"#);
            write_value(out, &self.late_parents);
        }
        if !self.inferred_parents.is_empty() {
            out.extend_from_slice(br#","inferredParents":"#);
            write_value(out, &self.inferred_parents);
        }
        if let Some(depth) = stamp.depth {
            out.extend_from_slice(br#","depth":"#);
            write_integer(out, depth.into());
        }
        out.push(b'}');
    }

    /// Opens a JSON object with the permanent fields exactly as they were hashed, as a bundle
    /// needs them. The caller adds its own members and the closing brace.
    pub fn write_open_statement(&self, out: &mut Vec<u8>) {
        self.stated.write_identity(out);
        self.stated.write_open_provenance(out, self.stated.header.visibility);
        self.write_stamp(out);
    }

    /// Closes the provenance first.
    #[inline(always)]
    fn write_stamp(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#"},"seq":"#);
        write_integer(out, self.stamp.seq);
        put(out, r#","recordedAt":""#, self.recorded_at);
        out.extend_from_slice(br#"","hash":"#);
        self.stamp.hash.write_json(out);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_confidence_is_spelt_as_serde_spells_it() {
        let thousandths = (0..=1000).map(|count| Some(f64::from(count) / 1000.0));
        for confidence in thousandths.chain([None, Some(-0.0), Some(1e-9), Some(0.1 + 0.2)]) {
            let mut json = Vec::new();
            super::write_confidence(&mut json, confidence);
            assert_eq!(json, serde_json::to_vec(&confidence).unwrap());
        }
    }
}
