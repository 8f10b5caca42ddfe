//! Python values into JSON and query strings. What JSON cannot hold is refused with its place.

use pyo3::{
    intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType},
};
use whyledger::{Code, Error, Fault, limits};
use whyledger_ledger::Sealer;
use whyledger_schema::{Place, json};

use crate::failure::{Failure, Result};

/// Beyond the ledger's own limit, which it names itself. This one ends a value that holds itself.
const DEPTH: usize = 2 * limits::NESTING;

/// The nearest value that JSON can hold, by the rules of the module `_plain`.
fn plain<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    PLAIN.import(value.py(), "whyledger._plain", "plain")?.call1((value,))
}

enum Flaw {
    Fault(Box<Fault>),
    /// Such as `KeyboardInterrupt`.
    Python(PyErr),
}

impl Flaw {
    fn new(code: Code, why: String) -> Self {
        Self::Fault(Fault::new(code, "", why).into())
    }

    fn under(mut self, name: &str) -> Self {
        if let Self::Fault(fault) = &mut self {
            fault.pointer.insert_str(0, &json::pointer("", name));
        }
        self
    }

    fn at(self, index: Option<u64>) -> Failure {
        match self {
            Self::Fault(fault) => Error::from(fault.at(Place { line: None, index })).into(),
            Self::Python(error) => error.into(),
        }
    }
}

impl From<PyErr> for Flaw {
    fn from(error: PyErr) -> Self {
        use pyo3::exceptions::{PyTypeError, PyValueError};
        Python::attach(|py| {
            match error.is_instance_of::<PyTypeError>(py)
                || error.is_instance_of::<PyValueError>(py)
            {
                true => Self::new(Code::InvalidValue, error.value(py).to_string()),
                false => Self::Python(error),
            }
        })
    }
}

fn not_finite(number: &dyn std::fmt::Display) -> Flaw {
    Flaw::new(Code::InvalidValue, format!("this is {number}, which JSON cannot express"))
}

fn write(out: &mut Vec<u8>, value: &Bound<'_, PyAny>, depth: usize) -> Result<(), Flaw> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = value.py();
    if let Ok(text) = value.cast_exact::<PyString>() {
        json::write_string(out, text.to_str()?);
    } else if depth > DEPTH {
        return Err(Flaw::new(Code::TooDeep, "this is nested too deeply, or holds itself".into()));
    } else if let Ok(members) = value.cast_exact::<PyDict>() {
        out.push(b'{');
        write_members(out, members, depth)?;
    } else if let Ok(list) = value.cast::<PyList>() {
        write_elements(out, list.iter(), depth)?;
    } else if let Ok(integer) = value.cast_exact::<PyInt>() {
        match integer.extract::<i64>() {
            Ok(small) => json::write_value(out, &small),
            Err(_) => out.extend_from_slice(integer.str()?.to_str()?.as_bytes()),
        }
    } else if let Ok(float) = value.cast::<PyFloat>() {
        let number = float.value();
        json::write_value(
            out,
            number.is_finite().then_some(&number).ok_or_else(|| not_finite(&number))?,
        );
    } else if value.is_none() {
        out.extend_from_slice(b"null");
    } else if let Ok(flag) = value.cast::<PyBool>() {
        json::write_value(out, &flag.is_true());
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        write_elements(out, tuple.iter(), depth)?;
    } else if value.is_instance(DECIMAL.import(py, "decimal", "Decimal")?)? {
        if !value.call_method0(intern!(py, "is_finite"))?.is_truthy()? {
            return Err(not_finite(value));
        }
        out.extend_from_slice(value.str()?.to_str()?.as_bytes());
    } else {
        write(out, &plain(value)?, depth + 1)?;
    }
    Ok(())
}

/// Ends a list that was written with a comma after each item.
fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn write_elements<'py>(
    out: &mut Vec<u8>,
    elements: impl Iterator<Item = Bound<'py, PyAny>>,
    depth: usize,
) -> Result<(), Flaw> {
    out.push(b'[');
    for (index, element) in elements.enumerate() {
        write(out, &element, depth + 1).map_err(|flaw| flaw.under(&index.to_string()))?;
        out.push(b',');
    }
    close(out, b']');
    Ok(())
}

/// Writes the rest of an object that is open.
fn write_members(out: &mut Vec<u8>, members: &Bound<'_, PyDict>, depth: usize) -> Result<(), Flaw> {
    let (count, mut pairs) = (members.len(), members.iter());
    // Converting a value runs Python code, and PyO3 panics on a dictionary that changed meanwhile.
    for _ in 0..count {
        let changed =
            || Flaw::new(Code::InvalidValue, "this changed while it was being read".into());
        let (key, value) =
            (members.len() == count).then(|| pairs.next()).flatten().ok_or_else(changed)?;
        let key = match key.cast_into::<PyString>() {
            Ok(key) => key,
            Err(other) => match text(&other.into_inner())? {
                twice if members.contains(&twice)? => {
                    return Err(Flaw::new(
                        Code::RepeatedMember,
                        format!("two keys are spelt {twice:?}"),
                    ));
                }
                key => key,
            },
        };
        let key = key.to_str()?;
        json::write_string(out, key);
        out.push(b':');
        write(out, &value, depth + 1).map_err(|flaw| flaw.under(key))?;
        out.push(b',');
    }
    close(out, b'}');
    Ok(())
}

/// A key or a parameter.
fn text<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    if let Ok(flag) = value.cast::<PyBool>() {
        return Ok(PyString::new(value.py(), if flag.is_true() { "true" } else { "false" }));
    }
    match if is_simple(value) { value.clone() } else { plain(value)? } {
        simple if is_simple(&simple) => simple.str(),
        _ => Err(pyo3::exceptions::PyTypeError::new_err(format!(
            "{} cannot stand for a text",
            value.get_type().name()?
        ))),
    }
}

pub(crate) fn value(value: &Bound<'_, PyAny>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    write(&mut out, value, 0).map(|()| out).map_err(|flaw| flaw.at(None))
}

/// One record, or an array of them if `is_batch`. Each gets an id if it has none, so that sending
/// the same bytes again adds nothing.
pub(crate) fn records(records: &[Bound<'_, PyDict>], is_batch: bool) -> Result<Vec<u8>> {
    let (mut out, mut ids) = (Vec::with_capacity(512 * records.len()), Sealer::new(""));
    out.extend(is_batch.then_some(b'['));
    for (index, record) in (0..).zip(records) {
        let (id, mut record) = (intern!(record.py(), "id"), record.clone());
        if record.get_item(id)?.is_none_or(|id| id.is_none()) {
            record = record.copy()?;
            record.set_item(id, ids.new_id(&mut [0; 36]))?;
        }
        write(&mut out, &record, 0).map_err(|flaw| flaw.at(is_batch.then_some(index)))?;
        out.extend(is_batch.then_some(b','));
    }
    if is_batch {
        close(&mut out, b']');
    }
    Ok(out)
}

/// Whether it is a plain text or integer, which is quicker to ask than whether it is a mapping.
fn is_simple(value: &Bound<'_, PyAny>) -> bool {
    value.is_exact_instance_of::<PyString>() || value.is_exact_instance_of::<PyInt>()
}

/// `None` is left out, a list repeats its name, and a dictionary is a list of `KEY=VALUE`.
pub(crate) fn query(params: &Bound<'_, PyDict>) -> PyResult<String> {
    let mut query = form_urlencoded::Serializer::new(String::with_capacity(128));
    for (name, value) in params.iter().filter(|(_, value)| !value.is_none()) {
        let name = name.extract::<&str>()?;
        if !is_simple(&value)
            && let Ok(pairs) = value.cast::<PyMapping>()
        {
            for pair in pairs.items()? {
                let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair.extract()?;
                query.append_pair(name, &format!("{}={}", text(&key)?, text(&value)?));
            }
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            if value.is_empty()? {
                return Err(Failure::new(
                    400,
                    format!("\"{name}\" is an empty list, which would choose everything"),
                )
                .into());
            }
            for element in value.try_iter()? {
                query.append_pair(name, text(&element?)?.to_str()?);
            }
        } else {
            query.append_pair(name, text(&value)?.to_str()?);
        }
    }
    Ok(query.finish())
}
