//! Producers' signatures: one over the Merkle root of a batch's statements serves the whole batch.

use std::collections::HashMap;

use ed25519_dalek::Signer;
use whyledger_schema::{
    Action, BatchSignature, Control, Hash, Producer, Seq, SignatureLine, hashing::from_hex,
};

use crate::{note::is_signature, random_bytes};

/// Keeps a batch's root from passing as any other signed thing.
const BATCH_TAG: &[u8] = b"whyledger/batch/1\n";

fn message(count: u32, root: &Hash) -> Vec<u8> {
    [BATCH_TAG, &count.to_be_bytes(), &root.0].concat()
}

/// The RFC 6962 tree whose entries are the statement hashes of one signed batch.
#[derive(Clone, Debug)]
pub struct BatchTree {
    /// From the leaves up, each level's nodes. One with no sibling rises as it is.
    levels: Vec<Vec<Hash>>,
}

impl BatchTree {
    /// The tree of these statements.
    pub fn new(statements: impl IntoIterator<Item = Hash>) -> Self {
        let leaves: Vec<_> =
            statements.into_iter().map(|statement| Hash::of_leaf(&statement.0)).collect();
        let parents = |level: &Vec<Hash>| {
            (level.len() > 1).then(|| {
                let join = |pair: &[Hash]| {
                    pair.get(1).map_or(pair[0], |right| Hash::of_node(&pair[0], right))
                };
                level.chunks(2).map(join).collect()
            })
        };
        Self { levels: std::iter::successors(Some(leaves), parents).collect() }
    }

    fn count(&self) -> u32 {
        self.levels[0].len() as u32
    }

    /// Its root.
    pub fn root(&self) -> Hash {
        self.levels.last().and_then(|top| top.first().copied()).unwrap_or_else(|| Hash::of(&[]))
    }

    /// The audit path of one statement.
    pub fn path(&self, index: u32) -> Option<Vec<Hash>> {
        let sibling = |(height, level): (usize, &Vec<Hash>)| {
            level.get((index as usize >> height) ^ 1).copied()
        };
        let mut path = Vec::with_capacity(self.levels.len());
        path.extend(self.levels.iter().enumerate().filter_map(sibling));
        (index < self.count()).then_some(path)
    }

    /// Whether `line` signs exactly these statements.
    pub fn is_signed_by(&self, line: &SignatureLine) -> bool {
        is_signature(&line.key, &message(self.count(), &self.root()), &line.value)
    }
}

/// A producer's secret Ed25519 key.
pub struct ProducerKey(ed25519_dalek::SigningKey);

impl ProducerKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(&random_bytes()))
    }

    /// The key whose seed is these 64 hex digits.
    pub fn from_secret_hex(seed: &str) -> Option<Self> {
        from_hex(&seed.trim().to_lowercase())
            .map(|seed| Self(ed25519_dalek::SigningKey::from_bytes(&seed)))
    }

    /// The secret seed.
    pub fn seed(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    /// The secret seed, in hex.
    pub fn secret_hex(&self) -> String {
        const_hex::encode(self.0.to_bytes())
    }

    /// The public key to register, in hex.
    pub fn public_hex(&self) -> String {
        const_hex::encode(self.0.verifying_key().to_bytes())
    }

    /// Whether these hex digits are a public key that only its holder can sign for.
    pub fn is_public_hex(key: &str) -> bool {
        from_hex(key)
            .and_then(|key| ed25519_dalek::VerifyingKey::from_bytes(&key).ok())
            .is_some_and(|key| !key.is_weak())
    }

    /// Signs a batch.
    pub fn sign(&self, batch: &BatchTree) -> SignatureLine {
        let value = self.0.sign(&message(batch.count(), &batch.root())).to_bytes();
        SignatureLine { key: self.0.verifying_key().to_bytes(), count: batch.count(), value }
    }
}

/// What a verifier has learnt of keys and signatures from the records so far. It reads them in
/// order, so a key is judged by `seq`: a later revocation leaves earlier signatures good.
#[derive(Debug, Default)]
pub struct SignatureBook {
    /// Each key in service, with its producer.
    keys: HashMap<Seq, (String, [u8; 32])>,
    /// The producers that have ever had a key.
    bound: std::collections::HashSet<String>,
    /// Each good signature, with its producer.
    signatures: HashMap<Seq, (String, BatchSignature)>,
}

impl SignatureBook {
    /// Takes in the next record. If it claims a signature, gives the batch that its statement must
    /// be shown to be in.
    pub fn apply(
        &mut self,
        seq: Seq,
        [kind, producer]: [&str; 2],
        control: &Control,
    ) -> Result<Option<&BatchSignature>, &'static str> {
        // An action spares a record its signature, so it must not pass for a producer's record.
        let own_kind = |action| if action == Action::Link { "link" } else { "audit" };
        if control.action.is_some_and(|action| kind != own_kind(action)) {
            return Err("it has an action, but is not of the kind that the ledger writes");
        }
        let is_ledgers = control.action.is_some() && producer == Producer::LEDGER;
        let needs_signature =
            !self.bound.is_empty() && !is_ledgers && self.bound.contains(producer);
        if needs_signature && (control.signed.is_none() || control.action.is_some()) {
            return Err("its producer has a key, and it is not signed");
        }
        match control.action {
            Some(Action::ProducerKeyAdd) => {
                let key = control
                    .producer
                    .clone()
                    .zip(control.public_key.as_deref().and_then(from_hex))
                    .ok_or("it names no key")?;
                self.bound.insert(key.0.clone());
                self.keys.insert(seq, key);
            }
            Some(Action::ProducerKeyRevoke) => {
                self.keys.retain(|key, _| !control.targets.contains(key))
            }
            Some(Action::Signature) => {
                let signature = control.signature.as_deref().ok_or("it holds no signature")?;
                let (producer, key) =
                    self.keys.get(&signature.key).ok_or("its key is not in service")?;
                let value: [u8; 64] = from_hex(&signature.value).ok_or("it holds no signature")?;
                if !is_signature(key, &message(signature.count, &signature.root), &value) {
                    return Err("its signature is not valid");
                }
                self.signatures.insert(seq, (producer.clone(), signature.clone()));
            }
            Some(_) => {}
            None => {
                return match control.signed.map(|signed| self.signatures.get(&signed.by)) {
                    Some(Some((signer, signature))) if signer == producer => Ok(Some(signature)),
                    Some(_) => Err("its producer's signature is not there"),

                    None => Ok(None),
                };
            }
        }
        Ok(None)
    }
}

/// Gathers the statements of one signed batch from its records.
#[derive(Debug)]
pub struct Gathering {
    statements: HashMap<u32, Hash>,
    count: u32,
}

impl Gathering {
    /// Starts with the statements that were retries.
    pub fn new(signature: &BatchSignature) -> Self {
        Self { statements: signature.retried.iter().copied().collect(), count: signature.count }
    }

    /// Adds a record's statement, and gives the tree once all are there.
    pub fn add(&mut self, index: u32, statement: Hash) -> Option<BatchTree> {
        self.statements.insert(index, statement);
        let all = (self.statements.len() >= self.count as usize)
            .then(|| (0..self.count).map(|index| self.statements.get(&index).copied()));
        all?.collect::<Option<Vec<_>>>().map(BatchTree::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_spares_no_producer_its_signature() {
        let (mut book, export) =
            (SignatureBook::default(), Control::action(Action::Export, Vec::new()));
        let key = Control {
            producer: Some("reviewer:kim".into()),
            public_key: Some(ProducerKey::generate().public_hex()),
            ..Control::action(Action::ProducerKeyAdd, Vec::new())
        };
        book.apply(1, ["audit", Producer::LEDGER], &key).unwrap();
        assert!(book.apply(2, ["audit", "reviewer:ana"], &export).is_ok());
        assert!(book.apply(3, ["note", "reviewer:ana"], &export).is_err());
        assert!(book.apply(4, ["audit", "reviewer:kim"], &export).is_err());
    }
}
