//! The one pass over a record's JSON: it sorts members into slots and judges nothing else.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{
    Code, Fault,
    json::{self, Text, excerpt},
    limits,
    names::nearest,
};

const RECORD: &[&str] = &[
    "id",
    "kind",
    "value",
    "confidence",
    "subjects",
    "labels",
    "visibility",
    "supersedes",
    "org",
    "salt",
    "provenance",
];
const PROVENANCE: &[&str] = &["producedBy", "producedAt", "rationale", "derivedFrom", "details"];
const ASSIGNED: &[&str] = &["seq", "recordedAt", "hash"];

/// A record's members as JSON text; `None` where one is absent.
#[derive(Default)]
pub(crate) struct Members<'a> {
    pub id: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub value: Option<&'a str>,
    pub confidence: Option<&'a str>,
    pub subjects: Option<&'a str>,
    pub labels: Option<&'a str>,
    pub visibility: Option<&'a str>,
    pub supersedes: Option<&'a str>,
    pub org: Option<&'a str>,
    pub salt: Option<&'a str>,
    /// Present only in a signature line, which is no record.
    pub signature: Option<&'a str>,
    pub produced_by: Option<&'a str>,
    pub produced_at: Option<&'a str>,
    pub rationale: Option<&'a str>,
    pub derived_from: Option<&'a str>,
    pub details: Option<&'a str>,
    /// Whether the record, and its `provenance`, were there and were objects.
    pub is_object: bool,
    pub provenance_is_object: Option<bool>,
    pub faults: Vec<Fault>,
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut members = Self::default();
        members.is_object =
            Object { members: &mut members, is_provenance: false }.deserialize(deserializer)?;
        Ok(members)
    }
}

/// Fills `members` from the record or its `provenance`, and tells whether that was an object.
struct Object<'m, 'a> {
    members: &'m mut Members<'a>,
    is_provenance: bool,
}

impl<'a> Object<'_, 'a> {
    fn slot(&mut self, name: &str) -> Option<&mut Option<&'a str>> {
        let members = &mut *self.members;
        Some(match (self.is_provenance, name) {
            (false, "id") => &mut members.id,
            (false, "kind") => &mut members.kind,
            (false, "value") => &mut members.value,
            (false, "confidence") => &mut members.confidence,
            (false, "subjects") => &mut members.subjects,
            (false, "labels") => &mut members.labels,
            (false, "visibility") => &mut members.visibility,
            (false, "supersedes") => &mut members.supersedes,
            (false, "org") => &mut members.org,
            (false, "salt") => &mut members.salt,
            (false, "signature") => &mut members.signature,
            (true, "producedBy") => &mut members.produced_by,
            (true, "producedAt") => &mut members.produced_at,
            (true, "rationale") => &mut members.rationale,
            (true, "derivedFrom") => &mut members.derived_from,
            (true, "details") => &mut members.details,
            _ => return None,
        })
    }

    #[cold]
    fn refuse(&mut self, name: Cow<'_, str>) {
        if self.members.faults.len() >= limits::FAULTS {
            return;
        }
        let (parent, here, elsewhere, other_place) = match self.is_provenance {
            true => ("/provenance", PROVENANCE, RECORD, "beside \"provenance\""),
            false => ("", RECORD, PROVENANCE, "inside \"provenance\""),
        };
        let (pointer, quoted) = (json::pointer(parent, &name), excerpt(&name));
        if here.contains(&&*name) || name == "signature" && !self.is_provenance {
            let why = format!("{quoted} is given twice");
            return self.members.faults.push(Fault::new(Code::RepeatedMember, pointer, why));
        }
        let near = nearest(&name, elsewhere.iter().chain(here).copied());
        let hint = match here.contains(&near) {
            _ if ASSIGNED.contains(&&*name) => "the ledger assigns it, so leave it out".into(),
            true => format!("the nearest known one is \"{near}\""),
            false => format!("the nearest known one is \"{near}\", which goes {other_place}"),
        };
        let why = format!("unknown member {quoted}; {hint}");
        self.members.faults.push(Fault::new(Code::UnknownMember, pointer, why));
    }
}

impl<'de> DeserializeSeed<'de> for Object<'_, 'de> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! not_an_object {
    ($($visit:ident($($scalar:ty)?)),+) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<bool, E> { Ok(false) })+
    };
}

impl<'de> Visitor<'de> for Object<'_, 'de> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<bool, A::Error> {
        while let Some(Text(name)) = map.next_key()? {
            if name == "provenance"
                && !self.is_provenance
                && self.members.provenance_is_object.is_none()
            {
                let provenance = Object { members: self.members, is_provenance: true };
                self.members.provenance_is_object = Some(map.next_value_seed(provenance)?);
                continue;
            }
            let value = map.next_value::<&RawValue>()?.get();
            match self.slot(&name) {
                Some(slot @ None) => *slot = Some(value),
                _ => self.refuse(name),
            }
        }
        Ok(true)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<bool, A::Error> {
        IgnoredAny.visit_seq(elements).map(|_| false)
    }

    not_an_object!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}
