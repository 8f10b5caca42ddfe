//! The lineage index and every question asked of it.
//!
//! A [`View`] is the ledger at one moment as one reader may see it. Records are dense integers in
//! here; ids are resolved on the way in and out. Applications use the `whyledger` crate.

mod chain;
mod gaps;
mod graph;
mod layout;
mod marks;
mod seq_set;
mod view;
mod walk;

pub use chain::{Attached, Chain, Erasure, Page, Step, WalkOptions};
pub use gaps::{GapFilter, Gaps};
pub use graph::Graph;
pub use layout::{LAYOUT, Topic};
pub use marks::Marks;
pub use seq_set::SeqSet;
pub use view::{AsOf, Reader, Records, View};
pub use walk::{Direction, Lineage, Walk};
