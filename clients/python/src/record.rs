//! Records and receipts. A field becomes a Python value only when it is asked for.

use std::borrow::Cow;

use pyo3::{
    PyTraverseError, PyVisit,
    exceptions::PyAttributeError,
    prelude::*,
    types::{PyTuple, PyType},
};
use whyledger::BodyState;

use crate::{decode, failure::Result};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

fn part<'py>(py: Python<'py>, json: &str, absent: &str) -> Object<'py> {
    decode::value(py, if json.is_empty() { absent } else { json }.as_bytes())
}

/// A stored record.
#[pyclass(frozen, module = "whyledger")]
pub(crate) struct Record(pub whyledger::Record);

#[pymethods]
impl Record {
    #[new]
    pub fn new(json: &[u8]) -> Result<Self> {
        Ok(Self(serde_json::from_slice(json)?))
    }

    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    #[getter]
    fn kind(&self) -> &str {
        self.0.kind()
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> Object<'py> {
        part(py, self.0.body().value, "null")
    }

    #[getter]
    fn confidence(&self) -> Option<f64> {
        self.0.confidence()
    }

    #[getter]
    fn produced_by(&self) -> &str {
        self.0.produced_by()
    }

    #[getter]
    fn produced_at<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.produced_at().map(|text| decode::time(py, text)).transpose()
    }

    #[getter]
    fn rationale(&self) -> Option<Cow<'_, str>> {
        self.0.rationale()
    }

    #[getter]
    fn derived_from(&self) -> Vec<&str> {
        self.0.derived_from().collect()
    }

    #[getter]
    fn late_parents(&self) -> Vec<&str> {
        self.0.late_parents().collect()
    }

    #[getter]
    fn details<'py>(&self, py: Python<'py>) -> Object<'py> {
        part(py, self.0.body().details, "{}")
    }

    #[getter]
    fn subjects<'py>(&self, py: Python<'py>) -> Object<'py> {
        part(py, self.0.body().subjects, "[]")
    }

    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> Object<'py> {
        part(py, self.0.body().labels, "{}")
    }

    #[getter]
    fn visibility(&self) -> &str {
        self.0.visibility().name()
    }

    #[getter]
    fn supersedes(&self) -> Option<&str> {
        self.0.supersedes()
    }

    #[getter]
    fn superseded_by(&self) -> Option<&str> {
        self.0.superseded_by()
    }

    #[getter]
    fn seq(&self) -> u64 {
        self.0.seq()
    }

    #[getter]
    fn recorded_at<'py>(&self, py: Python<'py>) -> Object<'py> {
        decode::time(py, self.0.recorded_at())
    }

    #[getter]
    fn hash(&self) -> String {
        self.0.hash().to_string()
    }

    #[getter]
    fn depth(&self) -> Option<u32> {
        self.0.depth()
    }

    #[getter]
    fn erased(&self) -> bool {
        self.0.body_state() == BodyState::Erased
    }

    #[getter]
    fn hidden(&self) -> bool {
        self.0.body_state() == BodyState::Hidden
    }

    /// The record as the command line and HTTP give it.
    fn to_json(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(2 * self.0.size_bytes());
        self.0.write_json(&mut json);
        json
    }

    /// The same as a dictionary.
    fn to_dict<'py>(&self, py: Python<'py>) -> Object<'py> {
        decode::value(py, &self.to_json())
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> Object<'py> {
        self.to_dict(py)?.get_item(name)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.hash() == other.0.hash()
    }

    fn __hash__(&self) -> u64 {
        self.0.seq()
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.to_json(),)
    }

    fn __repr__(&self) -> String {
        format!("<Record {:?}: {} by {:?}>", self.id(), self.kind(), self.produced_by())
    }
}

/// Proof that a record is committed: it survives a power cut.
#[pyclass(frozen, module = "whyledger")]
pub(crate) struct Receipt {
    pub receipt: whyledger::Receipt,
    pub value: Option<Py<PyAny>>,
}

#[pymethods]
impl Receipt {
    #[new]
    #[pyo3(signature = (json, *value))]
    fn new(json: &[u8], value: &Bound<'_, PyTuple>) -> Result<Self> {
        Ok(Self {
            receipt: serde_json::from_slice(json)?,
            value: value.iter().next().map(Bound::unbind),
        })
    }

    #[getter]
    fn id(&self) -> &str {
        &self.receipt.id
    }

    #[getter]
    fn seq(&self) -> u64 {
        self.receipt.seq
    }

    #[getter]
    fn hash(&self) -> String {
        self.receipt.hash.to_string()
    }

    #[getter]
    fn duplicate(&self) -> bool {
        self.receipt.duplicate
    }

    #[getter]
    fn gaps<'py>(&self, py: Python<'py>) -> Object<'py> {
        decode::serialized(py, &self.receipt.gaps)
    }

    #[getter]
    fn value(&self) -> PyResult<&Py<PyAny>> {
        let why = "the receipt of JSON text has no value; ledger.get(receipt) reads the record";
        self.value.as_ref().ok_or_else(|| PyAttributeError::new_err(why))
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> Object<'py> {
        decode::serialized(py, &self.receipt)?.get_item(name)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> Result<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        let json = serde_json::to_vec(&self.receipt)?.into_pyobject(py)?.unbind();
        let arguments: Vec<_> = [&json].into_iter().chain(&self.value).collect();
        Ok((py.get_type::<Self>(), PyTuple::new(py, arguments)?))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.value)
    }

    fn __repr__(&self) -> String {
        format!("<Receipt {:?}: seq {}>", self.id(), self.seq())
    }
}
