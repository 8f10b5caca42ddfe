//! What record 0 fixes for good: the organization, the origin, the key and a secret.

use whyledger_schema::{Action, Code, Control};

use crate::{
    Entry, Error, Position, Result, Store, VerifierKey, checksum,
    commit::{Commit, HEADER_BYTES, entry_damage},
};

/// Who a ledger is.
#[derive(Clone)]
pub struct Identity {
    /// The organization that it belongs to.
    pub org: String,
    /// The key that it began with, whose name is the origin.
    pub(crate) key: VerifierKey,
    /// Never hashed or exported, so that nobody outside can test a guess against a fingerprint.
    pub(crate) secret: [u8; 32],
    seed: u64,
}

impl Identity {
    pub(crate) fn new(org: String, key: VerifierKey, secret: [u8; 32]) -> Self {
        Self { org, key, secret, seed: checksum(0, &secret) }
    }

    pub(crate) fn read(store: &dyn Store) -> Result<Self> {
        let commit = Commit::read(store, Position::default(), 0)?;
        let position = Position::default().plus(HEADER_BYTES);
        let entry = Entry::decode(commit.entries, 0, position)
            .map_err(|_| entry_damage(0, position, commit.is_cut_off()))?;
        let links = entry.links()?;
        let read = || {
            let control =
                Control::parse(links.control).ok().filter(|c| c.action == Some(Action::Create))?;
            Some(Self::new(
                control.org?,
                control.keys.first()?.parse().ok()?,
                links.private.try_into().ok()?,
            ))
        };
        read().ok_or_else(|| {
            Error::damage(
                Code::Altered,
                0,
                position,
                "it does not name the ledger's organization and key",
            )
        })
    }

    pub(crate) fn control(&self) -> Control {
        Control {
            org: Some(self.org.clone()),
            keys: vec![self.key.to_string()],
            ..Control::action(Action::Create, Vec::new())
        }
    }

    /// The ledger's unique name, to which every statement and checkpoint is bound.
    pub fn origin(&self) -> &str {
        self.key.name()
    }

    /// A keyed hash of `content`, in hex, that is safe to keep after the content is erased.
    pub fn fingerprint(&self, purpose: &str, content: &[u8]) -> String {
        const_hex::encode(self.keyed_hash(purpose, content))
    }

    /// The bytes of a [`fingerprint`](Self::fingerprint).
    pub fn keyed_hash(&self, purpose: &str, content: &[u8]) -> [u8; 16] {
        let mut hasher = blake3::Hasher::new_keyed(&self.secret);
        let hash = hasher.update(purpose.as_bytes()).update(&[0]).update(content).finalize();
        std::array::from_fn(|index| hash.as_bytes()[index])
    }

    /// The key under which the index files `text`. Different texts can share one, so whatever it
    /// finds must be checked against the log. `within` is 0, or another key, to key a pair.
    #[inline]
    pub fn index_key(&self, within: u32, text: &str) -> u32 {
        checksum(self.seed ^ u64::from(within), text.as_bytes()) as u32
    }
}
