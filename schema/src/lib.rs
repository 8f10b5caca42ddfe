//! What a whyledger record is: its types, the rules of each kind, and the bytes that are hashed.
//!
//! Nothing here does I/O. Applications use these types through the `whyledger` crate.

pub mod cgp;
mod content;
mod control;
mod details;
mod draft;
mod fault;
mod finite;
pub mod hashing;
mod input;
pub mod json;
pub mod json_schema;
mod kind;
pub mod limits;
mod members;
mod names;
mod producer;
mod receipt;
mod record;
mod record_ref;
mod signal;
mod signature;
pub mod time;

pub use content::{Body, Content, Header};
pub use control::{
    Action, BatchSignature, Control, Gap, GapCode, GapStatus, Grant, Owner, Role, Signed,
    Visibility,
};
pub use draft::{Author, Draft};
pub use fault::{Code, Fault, Place};
pub use hashing::{Hash, Salt};
pub use input::{Entry, Piece, Splitter};
pub use kind::{Detail, DetailType, KINDS, Kind, KindRule, Parents};
pub use producer::{Producer, ProducerType};
pub use receipt::Receipt;
pub use record::Record;
pub use record_ref::{BodyState, RecordRef, Stamp, Stated};
pub use signal::{Provenance, Signal, check_id};
pub use signature::SignatureLine;
pub use time::Time;

/// A record's position in its ledger: gapless, counted from 0.
pub type Seq = u64;
