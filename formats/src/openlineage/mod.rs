//! OpenLineage: what data jobs report of their runs.
//!
//! Each event is kept whole. Runs and the versions of datasets become records, whose graph has no
//! cycles. Questions about names, whose graph does, are answered from a [`Catalog`].

pub mod answers;
mod catalog;
mod check;
mod event;
mod keys;
mod plan;
mod records;

pub(crate) use self::check::check;
pub use self::{
    catalog::{Catalog, Cursor, Damaged, Events, Mark, Questions},
    event::{Event, Name, State, recognises},
    keys::{Key, Keyer},
    plan::{Edge, Plan, Planned},
    records::{ADAPTER, RUN_KIND, RUN_LABEL, event_signal},
};
