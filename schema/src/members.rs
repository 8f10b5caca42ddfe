//! The one pass over a record's JSON: it sorts members into slots and judges nothing else.

use jiter::Peek;

use crate::{
    Code, Fault,
    json::{self, Scanner, SyntaxError, excerpt},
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
    /// The length of the record's JSON.
    pub size_bytes: usize,
    pub faults: Vec<Fault>,
}

/// A syntax error, and the pointer to the member that it is in.
pub(crate) type Broken = (SyntaxError, String);

impl<'a> Members<'a> {
    /// Reads the JSON value that `text` starts with.
    pub fn read(&mut self, text: &'a str) -> Result<(), Broken> {
        let mut scanner = Scanner::new(text);
        self.is_object = self.object(&mut scanner, false)?;
        self.size_bytes = scanner.offset();
        Ok(())
    }

    /// Fills the slots from the record or its `provenance`, and tells whether that was an object.
    fn object(&mut self, scanner: &mut Scanner<'a>, is_provenance: bool) -> Result<bool, Broken> {
        let parent = if is_provenance { "/provenance" } else { "" };
        let between_members = |error| (error, parent.to_owned());
        if scanner.peek().map_err(between_members)? != Peek::Object {
            return scanner.value().map(|_| false).map_err(between_members);
        }
        let mut next = scanner.key(true).map_err(between_members)?;
        while let Some(name) = next {
            if !is_provenance && name == "provenance" && self.provenance_is_object.is_none() {
                self.provenance_is_object = Some(self.object(scanner, true)?);
            } else {
                let value =
                    scanner.value().map_err(|error| (error, json::pointer(parent, &name)))?;
                match self.slot(&name, is_provenance) {
                    Some(slot @ None) => *slot = Some(value),
                    _ => self.refuse(&name, parent),
                }
            }
            next = scanner.key(false).map_err(between_members)?;
        }
        Ok(true)
    }

    #[inline]
    fn slot(&mut self, name: &str, is_provenance: bool) -> Option<&mut Option<&'a str>> {
        Some(match (is_provenance, name) {
            (false, "id") => &mut self.id,
            (false, "kind") => &mut self.kind,
            (false, "value") => &mut self.value,
            (false, "confidence") => &mut self.confidence,
            (false, "subjects") => &mut self.subjects,
            (false, "labels") => &mut self.labels,
            (false, "visibility") => &mut self.visibility,
            (false, "supersedes") => &mut self.supersedes,
            (false, "org") => &mut self.org,
            (false, "salt") => &mut self.salt,
            (false, "signature") => &mut self.signature,
            (true, "producedBy") => &mut self.produced_by,
            (true, "producedAt") => &mut self.produced_at,
            (true, "rationale") => &mut self.rationale,
            (true, "derivedFrom") => &mut self.derived_from,
            (true, "details") => &mut self.details,
            _ => return None,
        })
    }

    #[cold]
    fn refuse(&mut self, name: &str, parent: &str) {
        if self.faults.len() >= limits::FAULTS {
            return;
        }
        let (here, elsewhere, other_place) = match parent {
            "" => (RECORD, PROVENANCE, "inside \"provenance\""),
            _ => (PROVENANCE, RECORD, "beside \"provenance\""),
        };
        let (pointer, quoted) = (json::pointer(parent, name), excerpt(name));
        if here.contains(&name) || name == "signature" && parent.is_empty() {
            return self.faults.push(Fault::new(
                Code::RepeatedMember,
                pointer,
                format!("{quoted} is given twice"),
            ));
        }
        let near = nearest(name, elsewhere.iter().chain(here).copied());
        let hint = match here.contains(&near) {
            _ if ASSIGNED.contains(&name) => "the ledger assigns it, so leave it out".into(),
            _ if parent.is_empty() && ["prefix", "entity", "activity"].contains(&name) => {
                "a PROV-JSON document goes to `import`".into()
            }
            true => format!("the nearest known one is \"{near}\""),
            false if near == name => format!("it goes {other_place}"),
            false => format!("the nearest known one is \"{near}\", which goes {other_place}"),
        };
        self.faults.push(Fault::new(
            Code::UnknownMember,
            pointer,
            format!("unknown member {quoted}; {hint}"),
        ));
    }
}
