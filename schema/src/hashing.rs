//! The bytes that format 1 hashes. `docs/format.md` describes them; changing any breaks every
//! stored ledger.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256, block_api::compress256};

use crate::{Body, Header, Seq, time::Micros};

const STATEMENT_TAG: &[u8] = b"whyledger/statement/1\n";
const LEAF_VERSION: u8 = 1;
const HASH_PREFIX: &str = "sha256:";
const BLOCK_BYTES: usize = 64;
/// The least padding: a set bit, and the length (FIPS 180-4, 5.1.1).
const PADDING_BYTES: usize = 9;
/// FIPS 180-4, 5.3.3.
const INITIAL_STATE: [u32; 8] = [
    0x6a09_e667,
    0xbb67_ae85,
    0x3c6e_f372,
    0xa54f_f53a,
    0x510e_527f,
    0x9b05_688c,
    0x1f83_d9ab,
    0x5be0_cd19,
];

/// Random bytes that keep a body's digest from confirming a guess once the body is erased.
pub type Salt = [u8; 16];

/// Starts the suffix by which the origin of a restored ledger differs from its first.
pub const BRANCH: char = '~';

/// A SHA-256 hash, shown as `sha256:` and lower-case hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    /// The hash of these pieces, joined.
    #[inline]
    pub fn of(pieces: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        pieces.iter().for_each(|piece| hasher.update(piece));
        Self(hasher.finalize().into())
    }

    /// RFC 6962's hash of one log entry.
    pub fn of_leaf(entry: &[u8]) -> Self {
        Self::of(&[&[0], entry])
    }

    /// RFC 6962's hash of two subtrees.
    pub fn of_node(left: &Self, right: &Self) -> Self {
        let mut blocks = [[0; BLOCK_BYTES]; 2];
        let message = blocks.as_flattened_mut();
        message[0] = 1;
        message[1..33].copy_from_slice(&left.0);
        message[33..65].copy_from_slice(&right.0);
        Self::of_blocks(&mut blocks, 65)
    }

    /// The hash of the first `length` bytes of `blocks`, which are zero from there on and just long
    /// enough for the padding. Short messages hash a fifth faster in place than through a buffer.
    #[inline(always)]
    fn of_blocks(blocks: &mut [[u8; BLOCK_BYTES]], length: usize) -> Self {
        let (message, mut state) = (blocks.as_flattened_mut(), INITIAL_STATE);
        message[length] = 0x80;
        let bits_at = message.len() - 8;
        message[bits_at..].copy_from_slice(&(8 * length as u64).to_be_bytes());
        compress256(&mut state, blocks);
        let bytes = state.map(u32::to_be_bytes);
        Self(bytes.as_flattened().try_into().expect("eight words have 32 bytes"))
    }

    /// Appends the hash as a JSON string.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\"sha256:");
        out.extend_from_slice(const_hex::Buffer::<32>::new().format(&self.0).as_bytes());
        out.push(b'"');
    }
}

/// Reads exactly `N` bytes of lower-case hex, so that each value has one spelling.
pub fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let is_lower_hex =
        text.bytes().fold(true, |all, b| all & matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    is_lower_hex.then(|| const_hex::decode_to_array(text).ok()).flatten()
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HASH_PREFIX)?;
        f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Hash {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.strip_prefix(HASH_PREFIX).and_then(from_hex);
        bytes.map(Self).ok_or("a hash is \"sha256:\" and 64 lower-case hex digits")
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Hash {
    fn schema_name() -> Cow<'static, str> {
        "Hash".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"})
    }
}

/// What the ledger adds to a statement when it commits it.
#[derive(Clone, Copy, Debug)]
pub struct Leaf<'a> {
    /// The position.
    pub seq: Seq,
    /// The time of the commit.
    pub recorded_at: Micros,
    /// From [`Hasher::statement`].
    pub statement: Hash,
    /// From [`Hasher::ancestry`].
    pub ancestry: Hash,
    /// The control section's text.
    pub control: &'a str,
    /// Room for what later versions add; hashed as it is.
    pub extensions: &'a [u8],
}

impl Leaf<'_> {
    /// The most bytes of extensions, which keeps a leaf within 4 KiB.
    pub const EXTENSION_BYTES: usize = 3968;

    /// Appends the log entry that the Merkle tree commits to.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(LEAF_VERSION);
        out.extend_from_slice(&self.seq.to_be_bytes());
        out.extend_from_slice(&self.recorded_at.to_be_bytes());
        out.extend_from_slice(&self.statement.0);
        out.extend_from_slice(&self.ancestry.0);
        match self.control {
            "" => put_field(out, &[]),
            control => put_field(out, &Hash::of(&[control.as_bytes()]).0),
        }
        put_field(out, self.extensions);
    }
}

#[inline]
fn put_field(out: &mut Vec<u8>, field: &[u8]) {
    out.extend_from_slice(&(field.len() as u16).to_be_bytes());
    out.extend_from_slice(field);
}

/// Hashes the records of one ledger. It lays out each input before hashing it, because one long
/// update is faster than many short ones.
#[derive(Clone, Debug)]
pub struct Hasher {
    /// The tag and the origin, with which every statement starts.
    statement_prefix: Vec<u8>,
    scratch: Vec<u8>,
}

impl Hasher {
    /// A hasher for the ledger of this origin, whatever follows a [`BRANCH`] in it.
    pub fn new(origin: &str) -> Self {
        let origin = origin.split_once(BRANCH).map_or(origin, |(first, _)| first);
        let mut statement_prefix = STATEMENT_TAG.to_vec();
        put_field(&mut statement_prefix, origin.as_bytes());
        Self { statement_prefix, scratch: Vec::with_capacity(1024) }
    }

    fn hash(&mut self, lay_out: impl FnOnce(&mut Vec<u8>, &[u8])) -> Hash {
        self.scratch.clear();
        lay_out(&mut self.scratch, &self.statement_prefix);
        let length = self.scratch.len();
        self.scratch.extend_from_slice(&[0; BLOCK_BYTES + PADDING_BYTES]);
        let blocks = (length + PADDING_BYTES).div_ceil(BLOCK_BYTES);
        Hash::of_blocks(&mut self.scratch.as_chunks_mut().0[..blocks], length)
    }

    /// The digest of a body.
    pub fn body(&mut self, salt: &Salt, body: &Body<'_>) -> Hash {
        self.hash(|out, _| {
            out.extend_from_slice(salt);
            body.spell(|text| out.extend_from_slice(text.as_bytes()));
        })
    }

    /// The digest of a body that is already spelt as one JSON object.
    pub fn spelt_body(salt: &Salt, json: &str) -> Hash {
        Hash::of(&[salt, json.as_bytes()])
    }

    /// The hash of all that a producer can know, and so sign, before sending. Each text must be
    /// within [`NAME_BYTES`](crate::limits::NAME_BYTES).
    pub fn statement<'a>(
        &mut self,
        header: &Header<'_>,
        supersedes: Option<&str>,
        parents: impl Iterator<Item = &'a str>,
        body_digest: &Hash,
    ) -> Hash {
        self.hash(|out, prefix| {
            out.extend_from_slice(prefix);
            for text in [header.id, header.kind, header.producer, header.produced_at.unwrap_or("")]
            {
                put_field(out, text.as_bytes());
            }
            match header.confidence {
                Some(confidence) => put_field(out, &confidence.to_be_bytes()),
                None => put_field(out, &[]),
            }
            out.push(header.visibility as u8);
            put_field(out, supersedes.unwrap_or("").as_bytes());
            out.extend_from_slice(&body_digest.0);
            parents.for_each(|id| put_field(out, id.as_bytes()));
        })
    }

    /// The digest of the parents' leaf hashes, in their stated order.
    pub fn ancestry<'a>(&mut self, parents: impl Iterator<Item = &'a [u8; 32]>) -> Hash {
        self.hash(|out, _| parents.for_each(|hash| out.extend_from_slice(hash)))
    }

    /// A record's hash.
    pub fn leaf(&mut self, leaf: &Leaf<'_>) -> Hash {
        self.hash(|out, _| {
            out.push(0);
            leaf.encode(out);
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashing_in_place_agrees_with_the_library_at_every_length() {
        let (bytes, mut hasher) = (Vec::from_iter(0..=u8::MAX), Hasher::new("origin"));
        for message in (0..bytes.len()).rev().map(|length| &bytes[..length]) {
            assert_eq!(hasher.hash(|out, _| out.extend(message)), Hash::of(&[message]));
        }
        let (left, right) = (Hash::of(&[b"left"]), Hash::of(&[b"right"]));
        assert_eq!(Hash::of_node(&left, &right), Hash::of(&[&[1], &left.0, &right.0]));
    }
}
