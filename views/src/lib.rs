//! Answers as a person reads them. Whatever a record says stays text in every medium.

pub mod csv;
pub mod dot;
pub mod html;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod reports;
pub mod terminal;
pub mod text;
pub mod tree;

use std::io;

/// Why an answer could not be written out.
#[derive(Debug)]
pub enum Error {
    /// A record could not be read.
    Read(whyledger_ledger::Error),
    /// The destination failed.
    Write(io::Error),
}

impl From<whyledger_ledger::Error> for Error {
    fn from(error: whyledger_ledger::Error) -> Self {
        Self::Read(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}
