//! The way to one ledger: in this process, or over HTTP.

use std::{
    collections::BTreeMap,
    fs::File,
    mem,
    path::PathBuf,
    process,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use pyo3::{intern, prelude::*, types::PyDict};
use serde::Deserialize;
use serde_json::value::RawValue;
use whyledger::{Error, ExportFormat, Ledger, Options};
use whyledger_api::embedded::{self, Reply, Request};
use whyledger_cli::files::Destination;

use crate::{
    encode,
    failure::{Failure, Result},
    record::{Receipt, Record},
    remote::{Address, Remote},
};

enum Place {
    Folder(Options),
    Server(Address),
}

enum Backend {
    Embedded(Ledger),
    Remote(Remote),
}

#[derive(Deserialize)]
struct Receipts {
    receipts: Vec<whyledger::Receipt>,
}

impl Backend {
    fn send(&self, request: Request<'_>, file: Option<File>) -> Result<Reply> {
        match self {
            Self::Embedded(ledger) => Ok(embedded::call(ledger.clone(), request, file)?),
            Self::Remote(remote) => {
                remote.send(&request, request.method == "GET", file).map(Reply::Bytes)
            }
        }
    }

    fn append(&self, body: Vec<u8>, has_ids: bool) -> Result<Vec<whyledger::Receipt>> {
        match self {
            Self::Embedded(ledger) => Ok(ledger.append_json(body)?),
            Self::Remote(remote) => {
                let request = Request { method: "POST", path: "/v1/records", query: "", body };
                Ok(serde_json::from_slice::<Receipts>(&remote.send(&request, has_ids, None)?)?
                    .receipts)
            }
        }
    }
}

/// A back end, and the process that it belongs to.
type Opened = Option<(u32, Arc<Backend>)>;

#[pyclass(frozen, module = "whyledger._native")]
pub(crate) struct Transport {
    place: Place,
    /// `None` once it is closed. It is locked only while the GIL is held, so never across a fork.
    opened: Mutex<Opened>,
}

impl Transport {
    fn new(place: Place, backend: Backend) -> Self {
        Self { place, opened: Mutex::new(Some((process::id(), backend.into()))) }
    }

    fn opened(&self) -> MutexGuard<'_, Opened> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A forked child opens its own: the parent's has locks and threads that did not come along.
    fn backend(&self, py: Python<'_>) -> Result<Arc<Backend>> {
        let closed = || Error::Invalid("the ledger is closed".into());
        let (owner, backend) = self.opened().clone().ok_or_else(closed)?;
        if owner == process::id() {
            return Ok(backend);
        }
        mem::forget(backend);
        let own = Arc::new(py.detach(|| match &self.place {
            Place::Folder(options) => Ok(Backend::Embedded(options.open_existing()?)),
            Place::Server(address) => Remote::new(address.clone()).map(Backend::Remote),
        })?);
        *self.opened() = Some((process::id(), own.clone()));
        Ok(own)
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Backend) -> Result<T> + Send,
    ) -> Result<T> {
        let backend = self.backend(py)?;
        py.detach(move || work(&backend))
    }
}

#[pymethods]
impl Transport {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        folder: PathBuf,
        org: &str,
        key_file: Option<PathBuf>,
        create: bool,
    ) -> Result<(Self, Vec<String>)> {
        let options = key_file.into_iter().fold(Options::new(folder).org(org), Options::key_file);
        // A forked child would share its parent's connections.
        if options.is_database() {
            return Err(Error::Invalid(
                "for a ledger in PostgreSQL, connect to a node that serves it".into(),
            )
            .into());
        }
        let ledger = py.detach(|| if create { options.open() } else { options.open_existing() })?;
        let notices = ledger.notices()?;
        Ok((Self::new(Place::Folder(options), Backend::Embedded(ledger)), notices))
    }

    #[staticmethod]
    fn connect(
        url: String,
        token: String,
        timeout: Option<f64>,
        retries: u32,
        ca_file: Option<PathBuf>,
    ) -> Result<Self> {
        let timeout = timeout.map(Duration::try_from_secs_f64).transpose();
        let timeout = timeout.map_err(|why| Error::Invalid(format!("timeout: {why}")))?;
        let address = Address { url, token, timeout, retries, ca_file };
        Ok(Self::new(Place::Server(address.clone()), Backend::Remote(Remote::new(address)?)))
    }

    fn close(&self, py: Python<'_>) -> Result<()> {
        let Some((owner, backend)) = self.opened().take() else { return Ok(()) };
        if owner != process::id() {
            mem::forget(backend);
            return Ok(());
        }
        py.detach(move || match &*backend {
            Backend::Embedded(ledger) => Ok(ledger.clone().close()?),
            Backend::Remote(_) => Ok(()),
        })
    }

    fn append(
        &self,
        py: Python<'_>,
        records: Vec<Bound<'_, PyDict>>,
        is_batch: bool,
    ) -> Result<Vec<Receipt>> {
        let json = encode::records(&records, is_batch)?;
        let receipts = self.with(py, |backend| backend.append(json, true))?;
        let with_value = |(receipt, record): (_, Bound<'_, PyDict>)| {
            Ok(Receipt {
                receipt,
                value: record.get_item(intern!(py, "value"))?.map(Bound::unbind),
            })
        };
        receipts.into_iter().zip(records).map(with_value).collect()
    }

    fn append_json(&self, py: Python<'_>, json: &[u8]) -> Result<Vec<Receipt>> {
        let receipts = self.with(py, |backend| backend.append(json.into(), false))?;
        Ok(receipts.into_iter().map(|receipt| Receipt { receipt, value: None }).collect())
    }

    fn request(
        &self,
        py: Python<'_>,
        method: &str,
        path: &str,
        params: &Bound<'_, PyDict>,
        body: &[u8],
    ) -> Result<Vec<u8>> {
        let query = &encode::query(params)?;
        self.with(py, |backend| {
            match backend.send(Request { method, path, query, body: body.into() }, None)? {
                Reply::Bytes(bytes) => Ok(bytes),
                Reply::Chain(chain) => Ok(chain.to_json().map_err(Error::from)?),
            }
        })
    }

    /// An answer's records, and the rest of it as JSON.
    fn chain(
        &self,
        py: Python<'_>,
        path: &str,
        params: &Bound<'_, PyDict>,
    ) -> Result<(Vec<Record>, Vec<u8>)> {
        let request =
            Request { method: "GET", path, query: &encode::query(params)?, body: Vec::new() };
        let (records, rest) = self.with(py, |backend| match backend.send(request, None)? {
            Reply::Chain(chain) => Ok(chain.read().map_err(Error::from)?),
            Reply::Bytes(json) => {
                let mut members: BTreeMap<&str, &RawValue> = serde_json::from_slice(&json)?;
                let records = members.remove("records").map_or("[]", RawValue::get);
                Ok((serde_json::from_str(records)?, serde_json::to_vec(&members)?))
            }
        })?;
        Ok((records.into_iter().map(Record).collect(), rest))
    }

    /// The file gets its name only once it is whole.
    fn export(&self, py: Python<'_>, params: &Bound<'_, PyDict>, to: PathBuf) -> Result<()> {
        if params.get_item("format")?.is_none_or(|format| format.is_none()) {
            params.set_item("format", ExportFormat::of_file(&to).name())?;
        }
        let query = &encode::query(params)?;
        let request = Request { method: "GET", path: "/v1/export", query, body: Vec::new() };
        self.with(py, |backend| {
            if let Place::Folder(options) = &self.place {
                options.check_outside(&to)?;
            }
            let mut file = Destination::create(&to)?;
            backend.send(request, Some(file.writer().try_clone()?))?;
            file.finish(true).map_err(Failure::from)
        })
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        mem::forget(self.opened().take_if(|(owner, _)| *owner != process::id()));
    }
}
