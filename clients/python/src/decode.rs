//! JSON and times into Python values.

use jiter::{PythonParse, StringCacheMode};
use pyo3::{intern, prelude::*, sync::PyOnceLock, types::PyType};
use serde::Serialize;

/// Integers keep every digit.
pub(crate) fn value<'py>(py: Python<'py>, json: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let parse = PythonParse { cache_mode: StringCacheMode::Keys, ..PythonParse::default() };
    parse.python_parse(py, json).map_err(|error| jiter::map_json_error(json, &error))
}

pub(crate) fn serialized<'py>(
    py: Python<'py>,
    source: &impl Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    let mut json = Vec::new();
    whyledger_schema::json::write_value(&mut json, source);
    value(py, &json)
}

/// A `datetime` with the offset of the RFC 3339 `text`.
pub(crate) fn time<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    static DATETIME: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    // Python knows no leap second.
    let text = text.to_ascii_uppercase().replace(":60", ":59");
    DATETIME.import(py, "datetime", "datetime")?.call_method1(intern!(py, "fromisoformat"), (text,))
}
