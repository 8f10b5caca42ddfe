//! The work on a record that needs no lock: its id, salt, hashes and compression.

use std::ops::Deref;

use whyledger_schema::{
    Action, Author, Draft, Hash, Producer, Salt, Signal,
    hashing::Hasher,
    time::{self, SECOND},
};

/// Values this long are compressed, if that saves an eighth.
const COMPRESS_FROM_BYTES: usize = 1024;
const MAX_ENTROPY_BYTES: usize = 4096;

fn compress(value: &str) -> Option<Vec<u8>> {
    let compressed =
        (value.len() >= COMPRESS_FROM_BYTES).then(|| lz4_flex::block::compress(value.as_bytes()));
    compressed.filter(|compressed| compressed.len() < value.len() - value.len() / 8)
}

fn fill_random(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system gives random bytes");
}

/// Bytes from the operating system's secure generator.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill_random(&mut bytes);
    bytes
}

/// A record ready for a [`Transaction`](crate::Transaction).
#[derive(Debug)]
pub struct Sealed {
    draft: Draft,
    pub(crate) body_digest: Hash,
    /// What a producer signs.
    pub statement: Hash,
    /// The salt of its body.
    pub salt: Salt,
    pub(crate) compressed_value: Option<Vec<u8>>,
}

impl Deref for Sealed {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}

/// Seals the records of one batch or stream.
pub struct Sealer {
    hasher: Hasher,
    /// Fetched in growing amounts, and never shared, so that a forked process repeats none.
    entropy: Vec<u8>,
}

impl Sealer {
    /// A sealer for the ledger of this origin.
    pub fn new(origin: &str) -> Self {
        Self { hasher: Hasher::new(origin), entropy: Vec::new() }
    }

    fn random<const N: usize>(&mut self) -> [u8; N] {
        if self.entropy.len() < N {
            self.entropy.resize((2 * self.entropy.capacity()).clamp(32, MAX_ENTROPY_BYTES), 0);
            fill_random(&mut self.entropy);
        }
        let bytes = *self.entropy.last_chunk().expect("just refilled");
        self.entropy.truncate(self.entropy.len() - N);
        bytes
    }

    /// The id of a record that comes without one: a UUID that starts with the time.
    pub fn new_id<'b>(&mut self, buffer: &'b mut [u8; 36]) -> &'b str {
        let millis = (time::now() / (SECOND / 1000)) as u64;
        let id = uuid::Builder::from_unix_timestamp_millis(millis, &self.random()).into_uuid();
        id.hyphenated().encode_lower(buffer)
    }

    /// Salts and hashes `draft`, first giving it a UUID if it has no id.
    pub fn seal(&mut self, mut draft: Draft) -> Sealed {
        if draft.id().is_empty() {
            draft.assign_id(self.new_id(&mut [0; 36]));
        }
        let (salt, body) = (draft.salt().unwrap_or_else(|| self.random()), draft.body());
        let body_digest = self.hasher.body(&salt, &body);
        let statement = self.hasher.statement(
            &draft.header(),
            draft.supersedes(),
            draft.derived_from(),
            &body_digest,
        );
        let compressed_value = compress(body.value);
        Sealed { draft, body_digest, statement, salt, compressed_value }
    }

    /// Starts the audit record of one of the ledger's own actions, done for `producer` or else by
    /// the ledger itself.
    pub fn audit_signal(action: Action, producer: Option<&Producer>, rationale: &str) -> Signal {
        let ledger = || Producer::LEDGER.parse().expect("the ledger's own name is a producer");
        let producer = producer.cloned().unwrap_or_else(ledger);
        Signal::new(Default::default(), None, producer, rationale)
            .kind("audit")
            .detail("action", action.name())
    }

    /// Seals a signal that the ledger writes itself.
    pub fn seal_own(&mut self, signal: &Signal) -> Result<Sealed, Vec<whyledger_schema::Fault>> {
        Ok(self.seal(signal.to_draft(Author::Ledger)?))
    }
}
