//! How an operation on a ledger fails.

use std::{io, sync::Arc};

use whyledger_schema::{Fault, json::excerpt};

use crate::LogError;

/// The result of an operation on a ledger.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input breaks a rule. None of the batch was stored.
    #[error("refused: {}", first_of(.0))]
    Refused(Vec<Fault>),
    /// No such record, gap or token.
    #[error("{0}")]
    NotFound(String),
    /// The request makes no sense, or is ambiguous.
    #[error("{0}")]
    Invalid(String),
    /// The token is unknown, revoked or expired.
    #[error("the token is unknown, revoked or expired")]
    Unauthenticated,
    /// The token's role does not allow this.
    #[error("{0}")]
    Forbidden(String),
    /// Too many appends are waiting. Nothing was stored; try again shortly. A server answers 503.
    #[error("too many appends are waiting to be committed; try again shortly")]
    Overloaded,
    /// The caller's own reader or writer failed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The log failed; every append that shared the commit gets the same error. After
    /// [`LogError::UnknownOutcome`] the batch may or may not be stored, but never in part.
    #[error(transparent)]
    Log(Arc<LogError>),
}

fn first_of(faults: &[Fault]) -> String {
    match faults {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first}, and {} more", rest.len()),
    }
}

impl Error {
    /// The broken rules, if the input was refused.
    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Refused(faults) => faults,
            _ => &[],
        }
    }

    /// Whether the batch may have been stored in spite of this error.
    pub fn is_of_unknown_outcome(&self) -> bool {
        matches!(self, Self::Log(error) if matches!(**error, LogError::UnknownOutcome(_)))
    }

    /// Names the file that the faults are in, or that the caller's reader or writer failed on.
    pub fn in_file(self, name: &str) -> Self {
        match self {
            Self::Refused(mut faults) => {
                faults.iter_mut().for_each(|fault| fault.file = Some(name.into()));
                Self::Refused(faults)
            }
            Self::Io(error) => Self::Io(io::Error::new(error.kind(), format!("{name}: {error}"))),
            error => error,
        }
    }

    pub(crate) fn no_record(id: &str) -> Self {
        Self::NotFound(format!("no record has the id {}", excerpt(id)))
    }
}

impl From<LogError> for Error {
    fn from(error: LogError) -> Self {
        Self::Log(Arc::new(error))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Refused(vec![fault])
    }
}

impl From<Vec<Fault>> for Error {
    fn from(faults: Vec<Fault>) -> Self {
        Self::Refused(faults)
    }
}

impl From<whyledger_views::Error> for Error {
    fn from(error: whyledger_views::Error) -> Self {
        match error {
            whyledger_views::Error::Read(error) => error.into(),
            whyledger_views::Error::Write(error) => error.into(),
        }
    }
}
