//! Envelopes as a host reads them: unknown members and unknown types are passed over.

use std::borrow::Cow;

use whyledger_schema::{
    Code, Fault,
    json::{self, Scanner},
    limits,
};

use super::{
    FrameSet,
    frame::{missing, repeated, text, within},
};

/// One message of a connection.
#[derive(Debug)]
pub enum Envelope<'a> {
    /// A provider's side of the handshake, with the name that it declares.
    Ack(Cow<'a, str>),
    /// An answer.
    Frames(FrameSet<'a>),
    /// Anything else, which holds no frames.
    Other,
}

impl<'a> Envelope<'a> {
    /// Reads one envelope, whose syntax is sound.
    pub fn read(json: &'a str) -> Result<Self, Fault> {
        let not_one = "an envelope is an object with a \"type\", such as \"frames\"";
        let kind =
            super::type_of(json).ok_or_else(|| Fault::new(Code::InvalidDocument, "", not_one))?;
        match &*kind {
            "frames" => result(json).map(Self::Frames),
            "handshake_ack" => {
                let version = text(json::member(json, "protocol_version"), "protocol_version")?;
                super::check_version(&version.ok_or_else(|| missing("protocol_version"))?)
                    .map_err(|why| Fault::new(Code::InvalidDocument, "/protocol_version", why))?;
                let provider = json::member(json, "provider").ok_or_else(|| missing("provider"))?;
                name(provider).map(Self::Ack).map_err(|fault| within("/provider", fault))
            }
            _ => Ok(Self::Other),
        }
    }
}

fn name(provider: &str) -> Result<Cow<'_, str>, Fault> {
    let name = text(json::member(provider, "name"), "name")?.ok_or_else(|| missing("name"))?;
    if name.len() > limits::NAME_BYTES {
        let why = format!("a provider's name has at most {} bytes", limits::NAME_BYTES);
        return Err(Fault::new(Code::TooLarge, "/name", why));
    }
    Ok(name)
}

fn result(envelope: &str) -> Result<FrameSet<'_>, Fault> {
    let (mut scanner, mut found, mut is_first) = (Scanner::new(envelope), None, true);
    while let Ok(Some(key)) = scanner.key(std::mem::take(&mut is_first)) {
        if key == "result" {
            let set = FrameSet::next(&mut scanner, envelope);
            if found.replace(set.map_err(|fault| within("/result", fault))?).is_some() {
                return Err(repeated("result"));
            }
        } else if scanner.value().is_err() {
            break;
        }
    }
    found.ok_or_else(|| missing("result"))
}
