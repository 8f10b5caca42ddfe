//! Keys, signed notes and checkpoints, as C2SP's signed-note and tlog-checkpoint define them.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use ed25519_dalek::{Signature, Signer};
use whyledger_schema::{Hash, hashing::from_hex};

const ED25519: u8 = 1;
const COSIGNATURE: u8 = 4;
const SIGNATURE_LINE: &str = "\u{2014} ";
const PRIVATE_PREFIX: &str = "PRIVATE+KEY+";
const MAX_SIGNATURES: usize = 100;
const MAX_NOTE_BYTES: usize = 1 << 20;

/// A key, checkpoint or proof that is malformed or does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NoteError(pub(crate) String);

impl From<&str> for NoteError {
    fn from(cause: &str) -> Self {
        Self(cause.into())
    }
}

/// The public key that checks a ledger's checkpoints, named for its origin, or a witness's cosignatures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierKey {
    name: String,
    key_type: u8,
    public: [u8; 32],
}

impl VerifierKey {
    /// The origin that the key signs for, or the witness's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a witness's key.
    pub fn is_witness(&self) -> bool {
        self.key_type == COSIGNATURE
    }

    fn id(&self) -> [u8; 4] {
        let [a, b, c, d, ..] =
            Hash::of(&[self.name.as_bytes(), b"\n", &[self.key_type], &self.public]).0;
        [a, b, c, d]
    }

    fn spell(&self, key: &[u8; 32]) -> String {
        let typed = [&[self.key_type][..], key].concat();
        format!("{}+{}+{}", self.name, const_hex::encode(self.id()), BASE64.encode(typed))
    }

    /// This key's signature line in `note`, if it has one, provided that the signature holds.
    pub fn signature_in<'a>(&self, note: &'a str) -> Result<Option<&'a str>, NoteError> {
        let (text, lines) = split_note(note)?;
        let mut found = None;
        for SignatureLine { line, name, bytes } in lines {
            let Some(signature) = bytes.strip_prefix(&self.id()).filter(|_| name == self.name)
            else {
                continue;
            };
            let holds = match signature.split_first_chunk().filter(|_| self.is_witness()) {
                Some((seconds, signature)) => {
                    let message =
                        format!("cosignature/v1\ntime {}\n{text}", u64::from_be_bytes(*seconds));
                    is_signature(&self.public, message.as_bytes(), signature)
                }
                None => is_signature(&self.public, text.as_bytes(), signature),
            };
            if !holds {
                return Err(NoteError(format!(
                    "the checkpoint's signature by {} is not valid",
                    self.name
                )));
            }
            found = Some(line);
        }
        Ok(found)
    }
}

/// Whether `signature` is the Ed25519 key's signature of `message`, by the strict rules.
pub(crate) fn is_signature(public: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
    let key = ed25519_dalek::VerifyingKey::from_bytes(public);
    key.and_then(|key| key.verify_strict(message, &Signature::from_slice(signature)?)).is_ok()
}

fn is_key_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
}

/// Reads `name+id+base64`. The base64 may itself contain `+`.
fn split_key(text: &str) -> Option<(VerifierKey, [u8; 4])> {
    let (name, rest) = text.split_once('+')?;
    let (id, key) = rest.split_once('+')?;
    let [key_type @ (ED25519 | COSIGNATURE), public @ ..] =
        <[u8; 33]>::try_from(BASE64.decode(key).ok()?).ok()?
    else {
        return None;
    };
    (is_key_name(name) && name.len() <= 1024)
        .then_some((VerifierKey { name: name.into(), key_type, public }, from_hex(id)?))
}

impl FromStr for VerifierKey {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        let (key, id) = split_key(text.trim())
            .ok_or("a verifier key is NAME+ID+BASE64, as `whyledger key` prints it")?;
        if key.id() != id {
            return Err("the verifier key's id does not match the rest of it".into());
        }
        Ok(key)
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(&self.public))
    }
}

/// An Ed25519 key that signs checkpoints. One key may sign for several origins.
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// The key with this secret seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    /// The key that checks this one's signatures for `origin`.
    pub fn verifier(&self, origin: &str) -> VerifierKey {
        VerifierKey {
            name: origin.into(),
            key_type: ED25519,
            public: self.0.verifying_key().to_bytes(),
        }
    }

    /// The secret text of a key file, in the form that Go's `note` package reads.
    pub(crate) fn to_secret_text(&self, name: &str) -> String {
        format!("{PRIVATE_PREFIX}{}\n", self.verifier(name).spell(&self.0.to_bytes()))
    }

    pub(crate) fn from_secret_text(text: &str) -> Option<Self> {
        // A secret is spelt like a public key, with the seed in its place.
        let (spelt, id) = split_key(text.strip_prefix(PRIVATE_PREFIX)?)?;
        Some(Self::from_seed(&spelt.public)).filter(|key| key.verifier(&spelt.name).id() == id)
    }
}

struct SignatureLine<'a> {
    line: &'a str,
    name: &'a str,
    /// The key's id, then the signature.
    bytes: Vec<u8>,
}

fn split_note(note: &str) -> Result<(&str, Vec<SignatureLine<'_>>), NoteError> {
    if note.len() > MAX_NOTE_BYTES || note.bytes().any(|byte| byte < b' ' && byte != b'\n') {
        return Err(
            "a checkpoint has at most 1 MiB, and no control character but the line feed".into()
        );
    }
    let (text, lines) = note.rsplit_once("\n\n").ok_or("this is not a signed checkpoint")?;
    let lines = lines
        .strip_suffix('\n')
        .ok_or("a checkpoint ends with a signature line and a line feed")?;
    let read = |line| {
        let (name, signature) = str::strip_prefix(line, SIGNATURE_LINE)?.split_once(' ')?;
        let bytes = BASE64.decode(signature).ok().filter(|bytes| bytes.len() > 4)?;
        is_key_name(name).then_some(SignatureLine { line, name, bytes })
    };
    let lines: Option<Vec<_>> = lines.split('\n').map(read).collect();
    match lines.filter(|lines| lines.len() <= MAX_SIGNATURES) {
        Some(lines) => Ok((&note[..=text.len()], lines)),
        None => Err("the checkpoint has a malformed signature line, or over 100".into()),
    }
}

pub(crate) fn encode_hash(hash: &Hash) -> String {
    BASE64.encode(hash.0)
}

pub(crate) fn decode_hash(text: &str) -> Option<Hash> {
    Some(Hash(BASE64.decode(text).ok()?.try_into().ok()?))
}

/// Reads a decimal with no sign or leading zero.
pub(crate) fn decode_decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

/// A ledger's size and root at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The ledger's unique name.
    pub origin: String,
    /// The number of records.
    pub size: u64,
    /// The root of their tree.
    pub root: Hash,
}

impl Checkpoint {
    /// The checkpoint as a note signed by each of `keys`.
    pub fn sign(&self, keys: &[SigningKey]) -> String {
        let Self { origin, size, root } = self;
        let text = format!("{origin}\n{size}\n{}\n", encode_hash(root));
        keys.iter().fold(format!("{text}\n"), |note, key| {
            let signature =
                [&key.verifier(origin).id()[..], &key.0.sign(text.as_bytes()).to_bytes()].concat();
            format!("{note}{SIGNATURE_LINE}{origin} {}\n", BASE64.encode(signature))
        })
    }

    /// Reads a signed checkpoint, provided that one of `keys` signed it for its own origin. Other
    /// keys' lines are passed over.
    pub fn verify(note: &str, keys: &[VerifierKey]) -> Result<Self, NoteError> {
        let checkpoint = Self::parse_unverified(note)?;
        let mut is_signed = false;
        for key in keys.iter().filter(|key| key.name == checkpoint.origin && !key.is_witness()) {
            is_signed |= key.signature_in(note)?.is_some();
        }
        if !is_signed {
            let keys = keys.iter().map(VerifierKey::to_string).collect::<Vec<_>>().join(" or ");
            return Err(NoteError(format!(
                "the checkpoint of {:?} is not signed by the key {keys}",
                checkpoint.origin
            )));
        }
        Ok(checkpoint)
    }

    /// Reads a signed checkpoint without checking who signed it.
    pub fn parse_unverified(note: &str) -> Result<Self, NoteError> {
        Self::from_text(split_note(note)?.0)
    }

    fn from_text(text: &str) -> Result<Self, NoteError> {
        let mut lines = text.split_terminator('\n');
        let mut read = || {
            let origin = lines.next().filter(|origin| !origin.is_empty())?.into();
            let checkpoint = Self {
                origin,
                size: decode_decimal(lines.next()?)?,
                root: decode_hash(lines.next()?)?,
            };
            lines.all(|extension| !extension.is_empty()).then_some(checkpoint)
        };
        read().ok_or("a checkpoint is an origin, a size and a root, a line each".into())
    }
}
