//! The line with which a producer signs the records that follow it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Fault, hashing::from_hex, json};

/// A producer's signature over the next `count` records of an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignatureLine {
    /// The producer's Ed25519 key.
    pub key: [u8; 32],
    /// How many records it covers; at least 1.
    pub count: u32,
    /// The Ed25519 signature.
    pub value: [u8; 64],
}

/// A producer's signature over the next `count` records. It stands where a record would.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SignatureLine")]
pub struct Spelt {
    signature: Fields,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Fields {
    /// The producer's Ed25519 key.
    #[schemars(pattern("^[0-9a-f]{64}$"))]
    key: String,
    /// How many records it covers.
    #[schemars(range(min = 1))]
    count: u32,
    /// The Ed25519 signature.
    #[schemars(pattern("^[0-9a-f]{128}$"))]
    value: String,
}

impl SignatureLine {
    pub(crate) fn parse(json: &str) -> Result<Self, Fault> {
        let invalid = |why: &str| Fault::new(Code::InvalidValue, "/signature", why);
        let Spelt { signature } =
            serde_json::from_str(json).map_err(|error| invalid(&json::cause(&error)))?;
        match (from_hex(&signature.key), signature.count, from_hex(&signature.value)) {
            (Some(key), count @ 1.., Some(value)) => Ok(Self { key, count, value }),
            _ => Err(invalid(
                "a signature has a key of 64 lower-case hex digits, a count of 1 or more, and a value of 128",
            )),
        }
    }

    /// Appends it as JSON.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let (key, value) = (const_hex::encode(self.key), const_hex::encode(self.value));
        json::write_value(out, &Spelt { signature: Fields { key, count: self.count, value } });
    }
}
