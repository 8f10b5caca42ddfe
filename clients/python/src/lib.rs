//! The native part of the Python package. It converts values, and carries calls to a ledger in this
//! process or over HTTP. No call holds the GIL while it works or waits.

#![cfg(feature = "extension")]

mod decode;
mod encode;
mod failure;
mod record;
mod remote;
mod transport;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::{ffi::OsString, io::Read, path::PathBuf};

    use pyo3::{prelude::*, pybacked::PyBackedBytes};
    use whyledger::{Error, Gap, ProducerKey, VerifierKey, VerifyOptions, views::html::picture};
    use whyledger_ledger::Sealer;

    use crate::{decode, encode, failure::Result};
    #[pymodule_export]
    use crate::{
        record::{Receipt, Record},
        transport::Transport,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const DRAWN: usize = picture::DRAWN;

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| whyledger_cli::run(&arguments))
    }

    #[pyfunction]
    fn new_id() -> String {
        Sealer::new("").new_id(&mut [0; 36]).into()
    }

    #[pyfunction]
    fn dumps(value: &Bound<'_, PyAny>) -> Result<Vec<u8>> {
        encode::value(value)
    }

    #[pyfunction]
    fn loads<'py>(py: Python<'py>, json: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        decode::value(py, json)
    }

    #[pyfunction]
    fn draw(
        records: Vec<PyRef<'_, Record>>,
        count: usize,
        root: Option<&str>,
        gaps: &[u8],
    ) -> Result<String> {
        let records: Vec<_> = records.iter().map(|record| record.0.clone()).collect();
        Ok(picture::picture(&records, count, root, &serde_json::from_slice::<Vec<Gap>>(gaps)?))
    }

    #[pyfunction]
    fn sign(py: Python<'_>, records: &[u8], origin: &str, secret: &str) -> Result<Vec<u8>> {
        let malformed = || Error::Invalid("a producer's secret key is 64 hex digits".into());
        let key = ProducerKey::from_secret_hex(secret).ok_or_else(malformed)?;
        Ok(py.detach(|| whyledger::sign(records, origin, &key))?)
    }

    #[derive(FromPyObject)]
    enum Bundle {
        Bytes(PyBackedBytes),
        Path(PathBuf),
    }

    #[pyfunction]
    fn verify(
        py: Python<'_>,
        bundle: Bundle,
        keys: Vec<String>,
        checkpoint: Option<&str>,
        witnesses: Vec<String>,
    ) -> Result<Vec<u8>> {
        let parse = |keys: Vec<String>| {
            let parsed = keys.iter().map(|key| key.parse::<VerifierKey>());
            parsed.collect::<Result<Vec<_>, _>>().map_err(|why| Error::Invalid(why.to_string()))
        };
        let (keys, witnesses) = (parse(keys)?, parse(witnesses)?);
        py.detach(|| {
            let input: Box<dyn Read> = match &bundle {
                Bundle::Bytes(bytes) => Box::new(&bytes[..]),
                Bundle::Path(path) => whyledger_cli::files::open(path)?.1,
            };
            let options =
                VerifyOptions { keys: &keys, checkpoint, witnesses: &witnesses, progress: None };
            Ok(serde_json::to_vec(&whyledger::verify_bundle(input, &options)?)?)
        })
    }
}
