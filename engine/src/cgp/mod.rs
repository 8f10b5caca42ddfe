//! The Context Graph Protocol: a ledger as the host that keeps providers' signed frames, and as a
//! provider of its own records. Frames come in through [`Ledger::import`](crate::Ledger::import).

mod import;
mod proof;
mod provider;
mod recheck;
mod search;
mod staging;
mod trust;
mod usage;
mod uses;

pub use whyledger_formats::cgp::types;
pub use whyledger_schema::cgp::{FrameVerdict, Judged, TrustTerms};
use whyledger_schema::{Producer, json::excerpt};

pub(crate) use self::recheck::Rechecker;
pub use self::{
    import::ImportedFrame,
    proof::FrameProof,
    provider::{Provider, ProviderIdentity, ProviderOptions},
    recheck::Attestor,
    trust::{KeyStatus, TrustedKey, TrustedKeys},
    usage::{FrameIdentity, FrameUsage, ProviderUsage, Usage, UsageFilter},
    uses::{FrameUses, RecordedUses},
};
use crate::{Error, Result};

const PRODUCER_PREFIX: &str = "adapter:cgp/";
const LOCAL_ID_BYTES: usize = 256;

/// The producer of the frames of the provider with this local id.
pub fn producer(local_id: &str) -> Result<Producer> {
    let is_sound = (1..=LOCAL_ID_BYTES).contains(&local_id.len()) && local_id.trim() == local_id;
    let producer = is_sound.then(|| [PRODUCER_PREFIX, local_id].concat().parse().ok());
    producer.flatten().ok_or_else(|| {
        Error::Invalid(format!(
            "{} cannot be a provider's local id, which has 1 to {LOCAL_ID_BYTES} bytes, no control characters, and no white space around it",
            excerpt(local_id)
        ))
    })
}

fn local_id(producer: &str) -> &str {
    producer.strip_prefix(PRODUCER_PREFIX).unwrap_or(producer)
}

/// Holds a declared name or a key's id to the rules of an id.
fn check_name(what: &str, name: &str) -> Result<()> {
    let most = whyledger_schema::limits::NAME_BYTES;
    whyledger_schema::check_id(name).map_err(|_| {
        Error::Invalid(format!("{what} has 1 to {most} bytes and no control characters"))
    })
}
