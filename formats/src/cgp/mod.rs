//! The Context Graph Protocol, `contextgraph/1.0`: results as a host reads them, and records as a
//! provider serves them. `contextgraph-types` supplies the types and the byte constructions.

mod check;
mod envelope;
mod frame;
mod judge;
mod proof;
mod record;
mod result;
pub mod serve;

pub use contextgraph_types as types;
use whyledger_schema::json;

pub(crate) use self::check::checker;
pub use self::{
    envelope::Envelope,
    frame::Frame,
    judge::{Claim, Judge, Key},
    proof::Proof,
    record::{FrameWriter, Kept, shortfall},
    result::{Evidence, FRAMES, FrameSet, Weighed},
};

const TYPES: [&str; 8] =
    ["handshake", "handshake_ack", "query", "frames", "verify", "verified", "shutdown", "error"];

fn type_of(envelope: &str) -> Option<std::borrow::Cow<'_, str>> {
    json::member(envelope, "type").and_then(json::text)
}

pub(crate) fn recognises(document: &str) -> bool {
    type_of(document).is_some_and(|name| TYPES.contains(&&*name))
}

/// Any `contextgraph/1.x` interoperates.
fn check_version(version: &str) -> Result<(), String> {
    match version.split('.').next() {
        Some("contextgraph/1") => Ok(()),
        _ => Err(format!("whyledger speaks contextgraph/1.x, not {}", json::excerpt(version))),
    }
}
