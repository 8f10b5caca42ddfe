//! What an append gives back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Gap, Hash, Seq};

/// Proof that a record is committed: it survives a power cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// The record's id, assigned if it came without one.
    pub id: String,
    /// Its position.
    pub seq: Seq,
    /// Its leaf hash, which commits to its whole stated ancestry.
    pub hash: Hash,
    /// Whether the record was there already.
    pub duplicate: bool,
    /// The gaps recorded for it.
    pub gaps: Vec<Gap>,
}

/// A receipt stands for its record wherever an id is wanted.
impl AsRef<str> for Receipt {
    fn as_ref(&self) -> &str {
        &self.id
    }
}
