//! The JSON around plain lists and values, which the command line and HTTP share.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Hold, Keys, RegisteredKey, Token};

/// Legal holds.
#[derive(Serialize, JsonSchema)]
pub struct Holds {
    /// Oldest first.
    pub holds: Vec<Hold>,
}

/// The minimum retention.
#[derive(Serialize, JsonSchema)]
pub struct Retention {
    /// How long a body must be kept after it is recorded; null if there is no minimum.
    pub days: Option<u32>,
}

/// Tokens, without their secrets.
#[derive(Serialize, JsonSchema)]
pub struct Tokens {
    /// Oldest first.
    pub tokens: Vec<Token>,
}

/// The roster.
#[derive(Serialize, JsonSchema)]
pub struct Roster {
    /// The reviewers who may write; null if there has never been a roster, so that any may.
    pub reviewers: Option<Vec<String>>,
}

/// Producers' keys.
#[derive(Serialize, JsonSchema)]
pub struct ProducerKeys {
    /// Oldest first.
    pub keys: Vec<RegisteredKey>,
}

/// A ledger's verifier keys.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyList {
    /// The ledger's unique name.
    pub origin: String,
    /// The newest key.
    pub key: String,
    /// The keys that sign now, newest first.
    pub in_service: Vec<String>,
    /// All that ever did, oldest first.
    pub all: Vec<String>,
}

impl From<Keys> for KeyList {
    fn from(keys: Keys) -> Self {
        let [in_service, all] = [&keys.in_service, &keys.all]
            .map(|keys| keys.iter().map(ToString::to_string).collect());
        Self {
            origin: keys.in_service[0].name().into(),
            key: keys.in_service[0].to_string(),
            in_service,
            all,
        }
    }
}
