//! Reads one line of a bundle, and hashes all of it that depends on no other line.

use std::borrow::Cow;

use whyledger_schema::{
    Code, Fault, Hash, Header, Seq, Visibility,
    hashing::{Hasher, Leaf, from_hex},
    json::{self, Scanner},
    limits,
    time::{self, Micros},
};

use super::{Skip, SkipLine};

/// Nothing may be added to a record, since nothing would vouch for it.
const MEMBERS: [&str; 18] = [
    "id",
    "kind",
    "confidence",
    "visibility",
    "supersedes",
    "provenance",
    "seq",
    "recordedAt",
    "hash",
    "control",
    "extensions",
    "parentHashes",
    "signaturePath",
    "salt",
    "body",
    "bodyDigest",
    "erased",
    "hidden",
];
const PROVENANCE: [&str; 3] = ["producedBy", "producedAt", "derivedFrom"];

pub(super) struct RecordLine<'a> {
    pub id: Cow<'a, str>,
    pub kind: Cow<'a, str>,
    pub producer: Cow<'a, str>,
    pub parents: Vec<Cow<'a, str>>,
    pub seq: Seq,
    pub hash: Hash,
    pub statement: Hash,
    pub recorded_at: Micros,
    pub control: Cow<'a, str>,
    pub extensions: Vec<u8>,
    pub parent_hashes: Option<Vec<Hash>>,
    pub signature_path: Option<Vec<Hash>>,
    /// If the body is withheld: whether that is because it was erased.
    pub withheld: Option<bool>,
    /// The body, if the record may be a provider's frame.
    pub frame_body: Option<Cow<'a, str>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub(super) enum Line<'a> {
    Record(RecordLine<'a>),
    Skip(Skip),
}

pub(super) fn malformed(error: &serde_json::Error) -> Fault {
    Fault::new(Code::InvalidJson, "", json::cause(error))
}

/// A member's name, and its JSON if the line has it.
#[derive(Clone, Copy)]
struct Member<'a>(&'static str, Option<&'a str>);

impl<'a> Member<'a> {
    /// Sorts the members of `object` by `names`; `None` if it is not an object with only those.
    fn sort<const N: usize>(object: &'a str, names: [&'static str; N]) -> Option<[Self; N]> {
        let (mut members, mut scanner, mut next) =
            (names.map(|name| Self(name, None)), Scanner::new(object), 0);
        while let Some(name) = scanner.key(next == 0).ok()? {
            // They come in this order, unless another program has rewritten the line.
            let index = (next..N).chain(0..next).find(|index| names[*index] == name)?;
            members[index].1.replace(scanner.value().ok()?).is_none().then_some(())?;
            next = index + 1;
        }
        scanner.finish().ok().map(|()| members)
    }

    #[cold]
    fn fault(self) -> Fault {
        Fault::new(Code::Altered, "", format!("its \"{}\" is missing or malformed", self.0))
    }

    fn optional<T>(self, read: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>, Fault> {
        self.1.map(|json| read(json).ok_or_else(|| self.fault())).transpose()
    }

    fn required<T>(self, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T, Fault> {
        self.1.and_then(read).ok_or_else(|| self.fault())
    }

    fn nullable<T>(self, read: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>, Fault> {
        self.required(|json| if json == "null" { Some(None) } else { read(json).map(Some) })
    }
}

/// Lengths are hashed in 16 bits, and an empty text as an absent one.
fn name(json: &str) -> Option<Cow<'_, str>> {
    json::text(json).filter(|text| (1..=limits::NAME_BYTES).contains(&text.len()))
}

fn hash(json: &str) -> Option<Hash> {
    json::text(json)?.parse().ok()
}

fn list<'a, T>(json: &'a str, read: impl Fn(&'a str) -> Option<T>) -> Option<Vec<T>> {
    json.starts_with('[').then(|| json::elements(json).map(read).collect())?
}

fn extensions(json: &str) -> Option<Vec<u8>> {
    let hex = json::text(json)?;
    const_hex::decode(&*hex)
        .ok()
        .filter(|bytes| bytes.len() <= Leaf::EXTENSION_BYTES && const_hex::encode(bytes) == hex)
}

pub(super) struct LineReader {
    hasher: Hasher,
    /// The last `recordedAt`, which the records of one commit share.
    recorded_at: (String, Option<Micros>),
}

impl LineReader {
    pub fn new(origin: &str) -> Self {
        Self { hasher: Hasher::new(origin), recorded_at: Default::default() }
    }

    pub fn read<'a>(&mut self, bytes: &'a [u8]) -> Result<Line<'a>, Fault> {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_err(|_| Fault::new(Code::InvalidJson, "", "the line is not UTF-8 text"))?;
        if let Some(members) = Member::sort(text, MEMBERS) {
            return self.record(members).map(Line::Record);
        }
        let hint = |fault: Fault| {
            Fault::new(
                fault.code,
                "",
                format!(
                    "{}; a bundle has one whole JSON object on each line",
                    fault.message.replace("line 1, ", "")
                ),
            )
        };
        if json::member(json::parse(text.trim_end()).map_err(hint)?, "skip").is_none() {
            return Err(Fault::new(
                Code::Altered,
                "",
                "the line has a member twice, or one that a record does not have",
            ));
        }
        serde_json::from_str(text)
            .map(|line: SkipLine| Line::Skip(line.skip))
            .map_err(|error| malformed(&error))
    }

    fn record<'a>(
        &mut self,
        members: [Member<'a>; MEMBERS.len()],
    ) -> Result<RecordLine<'a>, Fault> {
        let [
            id,
            kind,
            confidence,
            visibility,
            supersedes,
            provenance,
            seq,
            recorded_at,
            own_hash,
            rest @ ..,
        ] = members;
        let [
            control,
            extended,
            parent_hashes,
            signature_path,
            salt,
            body,
            body_digest,
            erased,
            hidden,
        ] = rest;
        let [producer, produced_at, parents] =
            provenance.required(|json| Member::sort(json, PROVENANCE))?;
        let mut text = None;
        let (body_digest, withheld) = match (body.1.or(salt.1), erased.1, hidden.1) {
            (Some(_), None, None) if body_digest.1.is_none() => {
                let salt = salt.required(|json| from_hex(&json::text(json)?))?;
                (Hasher::spelt_body(&salt, text.insert(body.required(json::text)?)), None)
            }
            (None, Some("true"), None) | (None, None, Some("true")) => {
                (body_digest.required(hash)?, Some(erased.1.is_some()))
            }
            _ => return Err(body.fault()),
        };

        let (id, kind, producer) =
            (id.required(name)?, kind.required(name)?, producer.required(name)?);
        let (produced_at, supersedes) = (produced_at.nullable(name)?, supersedes.optional(name)?);
        let parents = parents.required(|json| list(json, name))?;
        let header = Header {
            id: &id,
            kind: &kind,
            producer: &producer,
            produced_at: produced_at.as_deref(),
            confidence: confidence.nullable(|json| json.parse().ok())?,
            visibility: visibility.required(|json| Visibility::named(&json::text(json)?))?,
        };
        Ok(RecordLine {
            statement: self.hasher.statement(
                &header,
                supersedes.as_deref(),
                parents.iter().map(|id| &**id),
                &body_digest,
            ),
            seq: seq.required(|json| json.parse().ok())?,
            hash: own_hash.required(hash)?,
            recorded_at: recorded_at.required(|json| self.instant(&json::text(json)?))?,
            control: control.optional(json::text)?.unwrap_or_default(),
            extensions: extended.optional(extensions)?.unwrap_or_default(),
            parent_hashes: parent_hashes.optional(|json| list(json, hash))?,
            signature_path: signature_path.optional(|json| list(json, hash))?,
            frame_body: text.filter(|_| control.1.is_some()),
            id,
            kind,
            producer,
            parents,
            withheld,
        })
    }

    /// Only the one spelling counts, so that no byte of it can change unnoticed.
    fn instant(&mut self, text: &str) -> Option<Micros> {
        if self.recorded_at.0 != text {
            self.recorded_at =
                (text.into(), time::micros(text).filter(|at| time::format(*at) == text));
        }
        self.recorded_at.1
    }
}
