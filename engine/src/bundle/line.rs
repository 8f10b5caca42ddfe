//! Reads one line of a bundle, and hashes all of it that depends on no other line.

use std::borrow::Cow;

use serde::Deserialize;
use whyledger_schema::{
    Code, Fault, Hash, Header, Seq, Visibility,
    hashing::{Hasher, Leaf, from_hex},
    json::{self, Text},
    limits,
    time::{self, Micros},
};

use super::{Skip, SkipLine};

/// Nothing may be added to a record, since nothing would vouch for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct RecordLine<'a> {
    #[serde(borrow)]
    pub id: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(deserialize_with = "Option::deserialize")]
    confidence: Option<f64>,
    visibility: Visibility,
    #[serde(borrow)]
    supersedes: Option<Text<'a>>,
    #[serde(borrow)]
    pub provenance: ProvenanceLine<'a>,
    pub seq: Seq,
    #[serde(borrow)]
    recorded_at: Cow<'a, str>,
    pub hash: Hash,
    #[serde(default, borrow)]
    pub control: Cow<'a, str>,
    #[serde(default, borrow)]
    extensions: Cow<'a, str>,
    pub parent_hashes: Option<Vec<Hash>>,
    pub signature_path: Option<Vec<Hash>>,
    #[serde(borrow)]
    salt: Option<Text<'a>>,
    body: Option<String>,
    pub body_digest: Option<Hash>,
    #[serde(default)]
    pub erased: bool,
    #[serde(default)]
    hidden: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ProvenanceLine<'a> {
    #[serde(borrow)]
    pub produced_by: Cow<'a, str>,
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    produced_at: Option<Text<'a>>,
    #[serde(borrow)]
    pub derived_from: Vec<Text<'a>>,
}

pub(super) struct HashedRecord<'a> {
    pub line: RecordLine<'a>,
    pub statement: Hash,
    pub recorded_at: Micros,
    pub extensions: Vec<u8>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub(super) enum Line<'a> {
    Record(HashedRecord<'a>),
    Skip(Skip),
}

pub(super) struct LineReader {
    hasher: Hasher,
    /// The last `recordedAt`, which the records of one commit share.
    recorded_at: (String, Option<Micros>),
}

pub(super) fn malformed(error: &serde_json::Error) -> Fault {
    let hint =
        if error.is_eof() { "; a bundle has one whole JSON object on each line" } else { "" };
    Fault::new(
        Code::InvalidJson,
        "",
        format!("{} at column {}{hint}", json::cause(error), error.column()),
    )
}

impl LineReader {
    pub fn new(origin: &str) -> Self {
        Self { hasher: Hasher::new(origin), recorded_at: Default::default() }
    }

    pub fn read<'a>(&mut self, bytes: &'a [u8]) -> Result<Line<'a>, Fault> {
        let text = std::str::from_utf8(bytes)
            .map_err(|_| Fault::new(Code::InvalidJson, "", "the line is not UTF-8 text"))?;
        match serde_json::from_str(text) {
            Ok(line) => self.hash(line).map(Line::Record),
            Err(_) if json::member(text, "skip").is_some() => serde_json::from_str(text)
                .map(|line: SkipLine| Line::Skip(line.skip))
                .map_err(|error| malformed(&error)),
            Err(error) => Err(malformed(&error)),
        }
    }

    fn hash<'a>(&mut self, mut line: RecordLine<'a>) -> Result<HashedRecord<'a>, Fault> {
        let altered = |pointer: &str, why: &str| Fault::new(Code::Altered, pointer, why);
        let body_digest = match (
            line.body.take(),
            &line.salt,
            line.body_digest,
            line.erased,
            line.hidden,
        ) {
            (Some(body), Some(salt), None, false, false) => Hasher::spelt_body(
                &from_hex(&salt.0)
                    .ok_or_else(|| altered("/salt", "a salt is 32 lower-case hex digits"))?,
                &body,
            ),
            (None, None, Some(digest), erased, hidden) if erased != hidden => digest,
            _ => {
                return Err(altered(
                    "/body",
                    "a record has either a body and a salt, or a bodyDigest and one of erased and hidden",
                ));
            }
        };
        if self.recorded_at.0 != line.recorded_at {
            let at =
                time::micros(&line.recorded_at).filter(|at| time::format(*at) == line.recorded_at);
            self.recorded_at = (line.recorded_at.to_string(), at);
        }
        let recorded_at = self
            .recorded_at
            .1
            .ok_or_else(|| altered("/recordedAt", "expected a time in UTC with six decimals"))?;
        let extensions = const_hex::decode(&*line.extensions)
            .ok()
            .filter(|bytes| {
                bytes.len() <= Leaf::EXTENSION_BYTES && const_hex::encode(bytes) == line.extensions
            })
            .ok_or_else(|| altered("/extensions", "expected lower-case hex that fits a leaf"))?;

        let provenance = &line.provenance;
        let (produced_at, supersedes) = (
            provenance.produced_at.as_ref().map(|text| &*text.0),
            line.supersedes.as_ref().map(|text| &*text.0),
        );
        let parents = provenance.derived_from.iter().map(|parent| &*parent.0);
        // Lengths are hashed in 16 bits, and an empty text as an absent one.
        let texts = [&*line.id, &line.kind, &provenance.produced_by]
            .into_iter()
            .chain(produced_at)
            .chain(supersedes)
            .chain(parents.clone());
        if texts.map(str::len).any(|bytes| !(1..=limits::NAME_BYTES).contains(&bytes)) {
            return Err(altered("", "an id, kind, producer or time is empty or too long"));
        }
        let (confidence, visibility) = (line.confidence, line.visibility);
        let header = Header {
            id: &line.id,
            kind: &line.kind,
            producer: &provenance.produced_by,
            produced_at,
            confidence,
            visibility,
        };
        let statement = self.hasher.statement(&header, supersedes, parents, &body_digest);
        Ok(HashedRecord { line, statement, recorded_at, extensions })
    }
}
