//! Keys, signed notes and checkpoints, as C2SP's signed-note and tlog-checkpoint define them.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use ed25519_dalek::{Signature, Signer};
use whyledger_schema::{Hash, hashing::from_hex};

const ED25519: u8 = 1;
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

/// The public key that checks a ledger's checkpoints. Its name is the ledger's origin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierKey {
    name: String,
    public: [u8; 32],
}

impl VerifierKey {
    /// The origin that the key signs for.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> [u8; 4] {
        let [a, b, c, d, ..] = Hash::of(&[self.name.as_bytes(), b"\n", &[ED25519], &self.public]).0;
        [a, b, c, d]
    }

    fn spell(&self, key: &[u8; 32]) -> String {
        let typed = [&[ED25519][..], key].concat();
        format!("{}+{}+{}", self.name, const_hex::encode(self.id()), BASE64.encode(typed))
    }

    /// The text of `note`, provided that this key signed it. Other keys' lines are passed over.
    fn open<'a>(&self, note: &'a str) -> Result<&'a str, NoteError> {
        let (text, lines) = split_note(note)?;
        let key = ed25519_dalek::VerifyingKey::from_bytes(&self.public)
            .map_err(|_| "the key is not an Ed25519 key")?;
        let mut is_signed = false;
        for (name, bytes) in lines {
            let Some(signature) = bytes.strip_prefix(&self.id()).filter(|_| name == self.name)
            else {
                continue;
            };
            Signature::from_slice(signature)
                .and_then(|signature| key.verify_strict(text.as_bytes(), &signature))
                .map_err(|_| "the checkpoint's signature is not valid")?;
            is_signed = true;
        }
        if !is_signed {
            return Err(NoteError(format!("the checkpoint is not signed by the key {self}")));
        }
        Ok(text)
    }
}

fn is_key_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
}

/// Reads `name+id+base64`. The base64 may itself contain `+`.
fn split_key(text: &str) -> Option<(&str, [u8; 4], [u8; 32])> {
    let (name, rest) = text.split_once('+')?;
    let (id, key) = rest.split_once('+')?;
    let key = BASE64.decode(key).ok()?.strip_prefix(&[ED25519])?.try_into().ok()?;
    (is_key_name(name) && name.len() <= 1024).then_some((name, from_hex(id)?, key))
}

impl FromStr for VerifierKey {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        let (name, id, public) = split_key(text.trim())
            .ok_or("a verifier key is NAME+ID+BASE64, as `whyledger key` prints it")?;
        let key = Self { name: name.into(), public };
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
        VerifierKey { name: origin.into(), public: self.0.verifying_key().to_bytes() }
    }

    /// The secret text of a key file, in the form that Go's `note` package reads.
    pub(crate) fn to_secret_text(&self, name: &str) -> String {
        format!("{PRIVATE_PREFIX}{}\n", self.verifier(name).spell(&self.0.to_bytes()))
    }

    pub(crate) fn from_secret_text(text: &str) -> Option<Self> {
        let (name, id, seed) = split_key(text.trim().strip_prefix(PRIVATE_PREFIX)?)?;
        Some(Self::from_seed(&seed)).filter(|key| key.verifier(name).id() == id)
    }

    /// The checkpoint as a signed note.
    pub fn sign(&self, checkpoint: &Checkpoint) -> String {
        let Checkpoint { origin, size, root } = checkpoint;
        let text = format!("{origin}\n{size}\n{}\n", encode_hash(root));
        let signature =
            [&self.verifier(origin).id()[..], &self.0.sign(text.as_bytes()).to_bytes()].concat();
        format!("{text}\n{SIGNATURE_LINE}{origin} {}\n", BASE64.encode(signature))
    }
}

/// A key's name, then its id and signature.
type SignatureLine<'a> = (&'a str, Vec<u8>);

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
        let signature = BASE64.decode(signature).ok().filter(|bytes| bytes.len() > 4)?;
        is_key_name(name).then_some((name, signature))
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
    /// Reads a signed checkpoint, provided that `key` signed it for its own origin.
    pub fn verify(note: &str, key: &VerifierKey) -> Result<Self, NoteError> {
        let checkpoint = Self::from_text(key.open(note)?)?;
        if checkpoint.origin != key.name {
            return Err(NoteError(format!(
                "the checkpoint is for {:?}, not {}",
                checkpoint.origin, key.name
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
