//! The rules of one record that need no ledger.

mod fixtures;
mod limits;
mod messages;
mod records;
mod support;
mod values;
