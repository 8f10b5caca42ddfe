//! The lineage index and every question asked of it.
//!
//! A [`View`] is the ledger at one moment as one reader may see it. Records are dense integers in
//! here; ids are resolved on the way in and out. Applications use the `whyledger` crate.

mod calibration;
mod chain;
mod diff;
mod find;
mod gaps;
mod graph;
mod layout;
mod marks;
mod reader;
mod review;
mod routes;
mod seq_set;
mod stale;
mod view;
mod walk;

pub use calibration::{Bin, Calibration, Score};
pub use chain::{Attached, Chain, ChainJson, Erasure, Page, Step, WalkOptions};
pub use diff::{Change, Diff, Field};
pub use find::{Filter, Label};
pub use gaps::{GapFilter, Gaps};
pub use graph::Graph;
pub use layout::{LAYOUT, Topic};
pub use marks::Marks;
pub use reader::Reader;
pub use review::Reviews;
pub use seq_set::SeqSet;
pub use view::{AsOf, Reads, View};
pub use walk::{Direction, Lineage, Walk};
