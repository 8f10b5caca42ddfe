//! Content Telemetry 1.0: how AI agents report their use of content.
//!
//! Each event becomes a record, and derives from the events that led to it: a fetch, a grounding,
//! a citation, a presentation, an engagement.

mod check;
mod document;
mod event;
mod joins;
mod owners;
mod records;
mod redact;
mod resolution;
mod session;
mod usage;
mod vocabulary;

use whyledger_schema::json;

pub use self::{
    check::{Reader, check},
    document::Document,
    event::{Event, Sender},
    joins::{CANDIDATES, Joins, Parent},
    owners::{Owners, Ownership},
    records::{
        ADAPTER, CONTENT, CONTENT_ID, EVENT, Labels, SESSION, TOKEN, kind_of, session_signal,
        subject_of,
    },
    redact::token_hash,
    resolution::Resolution,
    session::Session,
    usage::{ContentUsage, Counts, OwnerUsage, Usage},
    vocabulary::{EventType, Shape, withheld_at},
};
pub use crate::records::label;

/// A JSON string, unless it is empty.
fn name(json: &str) -> Option<String> {
    json::text(json).filter(|text| !text.is_empty()).map(Into::into)
}

/// A UUID is the same in either case.
fn uuid(json: &str) -> Option<String> {
    name(json).map(|uuid| uuid.to_ascii_lowercase())
}
