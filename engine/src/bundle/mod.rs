//! The bundle: records that verify with no ledger at hand. `docs/format.md` describes it.
//!
//! After the first line, records stand in order, and a `skip` line stands for each stretch that is
//! left out. Hashing them all in turn gives the checkpoint's root, so one pass proves every record.

mod check;
mod line;
mod read;
mod write;

use serde::{Deserialize, Serialize};
use whyledger_schema::{Hash, Seq};

pub use self::read::verify_bundle;
pub(crate) use self::write::write;
use crate::Scope;

const VERSION: &str = "whyledger/1";

/// The first line.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Preamble {
    bundle: String,
    scope: Scope,
    /// The id that a why-bundle explains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    /// The ledger could not be written, so it has no audit record of this export.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unrecorded: bool,
    checkpoint: String,
    /// Earlier checkpoints, with witnesses' cosignatures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    witnessed: Vec<String>,
}

/// The records `from..to`, as the roots of the fewest perfect subtrees that make them up.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Skip {
    from: Seq,
    to: Seq,
    hashes: Vec<Hash>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SkipLine {
    skip: Skip,
}
