//! The one way out for errors: a problem document becomes one of the package's exceptions.

use std::io;

use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use whyledger::{Error, Fault, LogError};

use crate::decode;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Deserialize, Serialize)]
pub(crate) struct Problem {
    pub status: u16,
    pub detail: String,
    #[serde(default)]
    pub faults: Vec<Fault>,
}

pub(crate) enum Failure {
    Problem(Problem),
    Python(PyErr),
}

impl Failure {
    pub fn new(status: u16, detail: String) -> Self {
        Self::Problem(Problem { status, detail, faults: Vec::new() })
    }
}

impl From<whyledger_api::Problem> for Failure {
    fn from(problem: whyledger_api::Problem) -> Self {
        let whyledger_api::Problem { status, detail, faults, cause, .. } = problem;
        Self::Problem(Problem { status, detail: cause.unwrap_or(detail), faults })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Log(error) if matches!(*error, LogError::Missing(_)) => {
                Self::new(404, error.to_string())
            }
            error => whyledger_api::Problem::from(error).into(),
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Python(error.into())
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new(502, format!("the reply is not whyledger's: {error}"))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Problem(problem) => Python::attach(|py| {
                let exception = || {
                    py.import("whyledger.errors")?
                        .call_method1("_of", (decode::serialized(py, &problem)?,))
                };
                exception().map_or_else(|error| error, PyErr::from_value)
            }),
        }
    }
}
