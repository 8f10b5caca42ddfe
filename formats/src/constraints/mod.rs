//! Holds JSON to tables of constraints, as a published schema states them.

pub(crate) mod form;
pub(crate) mod path;
pub(crate) mod syntax;
pub(crate) mod walker;
