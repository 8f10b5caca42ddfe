//! One frame: the members that a signature covers, and those that the ledger acts on.

use std::borrow::Cow;

use contextgraph_types::{ContextFrame, FrameKind, Provenance, budget_tokens, frame_commitment};
use whyledger_schema::{
    Code, Fault, Hash,
    json::{self, Scanner},
};

/// A frame, borrowed from the text that it came in.
#[derive(Debug)]
pub struct Frame<'a> {
    /// All of it, as it was received.
    pub json: &'a str,
    /// Its id, its digest and its provenance, which are all that a commitment covers.
    signed: ContextFrame,
    /// The SHA-256 of its text, if it has any.
    pub content_hash: Option<Hash>,
    /// The cost that it declares, or else that of its text.
    pub token_cost: u32,
    pub(super) uri: Option<Cow<'a, str>>,
    pub(super) recorded_at: Option<Cow<'a, str>>,
}

/// The members of the object that comes next that have these names; `null` counts as absent. A
/// repeat is refused, since a signature could hold for one while a reader is shown the other.
pub(super) fn pick<'a, const N: usize>(
    scanner: &mut Scanner<'a>,
    names: [&str; N],
) -> Result<[Option<&'a str>; N], Fault> {
    let not_an_object = |_| Fault::new(Code::WrongType, "", "expected an object");
    let (mut found, mut is_first) = ([None; N], true);
    while let Some(key) = scanner.key(std::mem::take(&mut is_first)).map_err(not_an_object)? {
        let value = scanner.value().map_err(not_an_object)?;
        if let Some(index) = names.iter().position(|name| *name == key)
            && found[index].replace(value).is_some()
        {
            return Err(repeated(&key));
        }
    }
    Ok(found.map(|value| value.filter(|value| *value != "null")))
}

pub(super) fn repeated(name: &str) -> Fault {
    Fault::new(Code::RepeatedMember, format!("/{name}"), format!("\"{name}\" is given twice"))
}

pub(super) fn missing(name: &str) -> Fault {
    Fault::new(Code::MissingMember, format!("/{name}"), format!("\"{name}\" is required"))
}

pub(super) fn wrong_type(name: &str, expected: &str) -> Fault {
    Fault::new(Code::WrongType, format!("/{name}"), format!("expected {expected}"))
}

/// Makes a fault of a part one of what holds that part at `pointer`.
pub(super) fn within(pointer: impl std::fmt::Display, mut fault: Fault) -> Fault {
    fault.pointer = format!("{pointer}{}", fault.pointer);
    fault
}

pub(super) fn text<'a>(json: Option<&'a str>, name: &str) -> Result<Option<Cow<'a, str>>, Fault> {
    json.map(|json| json::text(json).ok_or_else(|| wrong_type(name, "a string of Unicode text")))
        .transpose()
}

fn owned(json: Option<&str>, name: &str) -> Result<Option<String>, Fault> {
    Ok(text(json, name)?.map(Cow::into_owned))
}

fn link(scanner: &mut Scanner<'_>) -> Result<Provenance, Fault> {
    let [kind, uri, range, digest, method, by] =
        pick(scanner, ["type", "uri", "range", "digest", "method", "by"])?;
    Ok(Provenance {
        kind: owned(kind, "type")?.ok_or_else(|| missing("type"))?,
        uri: owned(uri, "uri")?,
        range: owned(range, "range")?,
        digest: owned(digest, "digest")?,
        method: owned(method, "method")?,
        by: owned(by, "by")?,
    })
}

fn links(json: &str) -> Result<Vec<Provenance>, Fault> {
    let (mut scanner, mut links) = (Scanner::new(json), Vec::with_capacity(1));
    while scanner.has_element(links.is_empty()).map_err(|_| wrong_type("provenance", "a list"))? {
        let locate = |fault| within(format_args!("/provenance/{}", links.len()), fault);
        links.push(link(&mut scanner).map_err(locate)?);
    }
    Ok(links)
}

impl<'a> Frame<'a> {
    /// Reads a frame. Only a fault in its identity, its text or its provenance is refused.
    pub fn read(json: &'a str) -> Result<Self, Fault> {
        Self::next(&mut Scanner::new(json), json)
    }

    /// Reads the frame that comes next in `whole`, which `scanner` is stepping through.
    pub(super) fn next(scanner: &mut Scanner<'a>, whole: &'a str) -> Result<Self, Fault> {
        let start = scanner.offset();
        let [id, digest, content, provenance, cost, uri, recorded_at] = pick(
            scanner,
            ["id", "content_digest", "content", "provenance", "token_cost", "uri", "recorded_at"],
        )?;
        let id = owned(id, "id")?.ok_or_else(|| missing("id"))?;
        let content = text(content, "content")?;
        let mut signed = ContextFrame::full(id, FrameKind::Doc, "", "", 0.0, 0);
        signed.content_digest = owned(digest, "content_digest")?;
        signed.provenance = provenance.map(links).transpose()?.unwrap_or_default();
        Ok(Self {
            json: whole[start..scanner.offset()].trim_ascii_start(),
            signed,
            content_hash: content.as_ref().map(|content| Hash::of(&[content.as_bytes()])),
            token_cost: cost
                .and_then(|cost| cost.parse().ok())
                .filter(|cost: &f64| *cost >= 0.0)
                .map(|cost| cost.ceil() as u32)
                .unwrap_or_else(|| budget_tokens(content.as_deref().unwrap_or_default())),
            uri: uri.and_then(json::text),
            recorded_at: recorded_at.and_then(json::text),
        })
    }

    /// The provider's id for it.
    pub fn id(&self) -> &str {
        &self.signed.id
    }

    /// Its `content_digest`, which may be of any form.
    pub fn digest(&self) -> Option<&str> {
        self.signed.content_digest.as_deref()
    }

    /// Whether its digest is the SHA-256 of its text; `None` if it lacks either. No signature
    /// says this: one covers the digest alone.
    pub fn content_matches(&self) -> Option<bool> {
        Some(self.digest()?.parse() == Ok(self.content_hash?))
    }

    /// What the provider that declares `name` signs for it.
    pub fn commitment(&self, name: &str) -> Hash {
        Hash(frame_commitment(name, &self.signed))
    }
}
