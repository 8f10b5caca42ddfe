//! A ledger over HTTP, with the retries that cannot duplicate anything.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::PathBuf,
    thread,
    time::Duration,
};

use pyo3::prelude::*;
use ureq::{
    Agent, Body,
    http::{self, Response},
    tls::{PemItem, RootCerts, TlsConfig},
};
use whyledger_api::embedded::Request;

use crate::failure::{Failure, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const IDLE_CONNECTIONS: usize = 64;

/// How a server is reached.
#[derive(Clone)]
pub(crate) struct Address {
    pub url: String,
    pub token: String,
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub ca_file: Option<PathBuf>,
}

pub(crate) struct Remote {
    agent: Agent,
    address: Address,
}

impl Remote {
    pub fn new(address: Address) -> Result<Self> {
        if !["http://", "https://"].iter().any(|scheme| address.url.starts_with(scheme))
            || address.url.contains('@')
        {
            return Err(Failure::new(
                400,
                "a server's URL starts with http:// or https://, and has no password".into(),
            ));
        }
        whyledger_api::prepare_tls();
        let mut tls = TlsConfig::builder();
        if let Some(path) = &address.ca_file {
            let pem = fs::read(path).map_err(|error| whyledger_cli::files::named(path, error))?;
            let certificates = ureq::tls::parse_pem(&pem).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            });
            tls = tls.root_certs(RootCerts::from(certificates));
        }
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .timeout_connect(address.timeout)
            .timeout_send_body(address.timeout)
            .timeout_recv_response(address.timeout)
            .timeout_recv_body(address.timeout)
            .tls_config(tls.build());
        Ok(Self { agent: config.build().into(), address })
    }

    /// The reply's bytes, unless they go to `file`. A request that `may_repeat` is also sent again
    /// when it may have arrived.
    pub fn send(
        &self,
        request: &Request<'_>,
        may_repeat: bool,
        mut file: Option<File>,
    ) -> Result<Vec<u8>> {
        let (mut pause, mut retries) = (FIRST_PAUSE, 0..self.address.retries);
        loop {
            let (failure, is_safe) = match self.attempt(request) {
                Ok(response) if response.status().is_success() => {
                    let mut bytes = Vec::new();
                    let out: &mut dyn Write = file.as_mut().map_or(&mut bytes, |file| file);
                    match io::copy(&mut response.into_body().into_reader(), out) {
                        Ok(_) => return Ok(bytes),
                        Err(error) if error.kind() == ErrorKind::StorageFull => {
                            return Err(error.into());
                        }
                        Err(error) => (self.lost(&error), may_repeat && file.is_none()),
                    }
                }
                Ok(response) => {
                    let status = response.status().as_u16();
                    (
                        self.problem(response),
                        matches!(status, 429 | 503) || may_repeat && matches!(status, 502 | 504),
                    )
                }
                Err(error @ (ureq::Error::Http(_) | ureq::Error::BadUri(_))) => {
                    return Err(Failure::new(
                        400,
                        format!("the URL or the token is malformed: {error}"),
                    ));
                }
                Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::ConnectionRefused => {
                    (self.lost(&error), true)
                }
                Err(error) => (self.lost(&error), may_repeat),
            };
            Python::attach(|py| py.check_signals())?;
            if !is_safe || retries.next().is_none() {
                return Err(failure);
            }
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    fn attempt(
        &self,
        Request { method, path, query, body }: &Request<'_>,
    ) -> Result<Response<Body>, ureq::Error> {
        let Address { url, token, .. } = &self.address;
        let request = http::Request::builder()
            .method(*method)
            .uri(format!("{}{path}?{query}", url.trim_end_matches('/')))
            .header("authorization", format!("Bearer {}", token.trim()));
        match *method {
            "GET" => self.agent.run(request.body(())?),
            _ => {
                self.agent.run(request.header("content-type", "application/json").body(&body[..])?)
            }
        }
    }

    fn lost(&self, cause: &dyn std::fmt::Display) -> Failure {
        Failure::new(503, format!("no answer from {}: {cause}", self.address.url))
    }

    /// A proxy in between may answer with anything.
    fn problem(&self, response: Response<Body>) -> Failure {
        let (status, mut json) = (response.status(), Vec::new());
        response.into_body().into_reader().read_to_end(&mut json).ok();
        let other = |_| {
            Failure::new(
                status.as_u16().max(502),
                format!("{} answers {status}, but not as whyledger does", self.address.url),
            )
        };
        serde_json::from_slice(&json).map_or_else(other, Failure::Problem)
    }
}
