//! An append-only provenance ledger and lineage store.
//!
//! Every record is frozen on append in a Merkle-chained log, with who produced it, when, why and
//! from what. One [`Ledger`] handle appends, answers "why" and "what is missing", and exports
//! audit trails that a stranger can verify offline. It is `Send + Sync`, needs no async runtime,
//! and several processes may open the same folder.
//!
//! ```
//! use whyledger::{Ledger, Producer, Signal};
//!
//! # let folder = tempfile::tempdir()?;
//! let ledger = Ledger::open(&folder)?;
//! let cv = ledger.append(Signal::new("Ten years of Rust", 1.0, Producer::adapter("ats")?, "Uploaded"))?;
//! let fit = ledger.append(Signal::new(4.5, 0.8, Producer::agent("scorer")?, "Rubric v3").derived_from([&cv]))?;
//!
//! let chain = ledger.lineage(&fit)?.collect::<Result<Vec<_>, _>>()?;
//! assert_eq!(chain[0].value::<f64>()?, Some(4.5));
//! assert_eq!(chain[1].produced_by(), "adapter:ats");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod ahead;
mod append;
mod backup;
mod bundle;
pub mod cgp;
mod database;
mod erasure;
mod error;
mod export;
mod feed;
mod gaps;
mod import;
mod ledger;
pub mod listing;
pub mod openlineage;
mod options;
mod producer_keys;
mod proofs;
mod questions;
mod restore;
mod roster;
mod salvage;
pub mod telemetry;
mod text;
mod tokens;
mod verify;

pub use access::Right;
pub use append::{Spawn, StreamOptions};
pub use backup::Backup;
pub use bundle::verify_bundle;
pub use erasure::{Erasable, EraseOptions, EraseReport, Hold, Target};
pub use error::{Error, Result};
pub use export::{Export, ExportFormat, ExportOptions, Selection};
pub use gaps::{Guard, GuardOptions};
pub use import::{ImportOptions, Imported, Importer, check};
pub use ledger::Ledger;
pub use options::{DEFAULT_ORG, Options};
pub use petgraph;
pub use producer_keys::{RegisteredKey, sign};
pub use restore::Restored;
pub use salvage::Salvaged;
pub use text::read_text;
pub use tokens::{NewToken, Token, random_name};
pub use verify::{Scope, Verification, VerifyOptions, Withheld};
pub use whyledger_formats::Format;
pub use whyledger_ledger::{
    Checkpoint, Error as LogError, InclusionProof, Keys, ProducerKey, VerifierKey, WitnessRequest,
    merkle,
};
pub use whyledger_query::{
    AsOf, Attached, Bin, Calibration, Chain, ChainJson, Change, Diff, Direction, Erasure, Field,
    Filter, GapFilter, Gaps, Graph, Label, Lineage, Page, Score, Step, View, WalkOptions,
};
pub use whyledger_schema::{
    BodyState, Code, Content, Control, Fault, Gap, GapCode, GapStatus, Grant, Hash, KINDS, Owner,
    Producer, ProducerType, Provenance, Receipt, Record, Role, Seq, Signal, Time, Visibility,
    json_schema, limits, time,
};
pub use whyledger_views as views;
