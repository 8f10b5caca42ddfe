//! Where a handler writes its reply. A short reply is sent whole, so a failure still gets its own
//! status; a long one becomes a stream. No byte leaves before the reads behind it are on record.

use std::{
    fs::File,
    io::{self, Write},
    sync::Arc,
};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use whyledger::{Chain, Ledger};

use crate::{
    embedded::Reply,
    orgs::{Org, StreamPermit},
    problem::Problem,
    route::Outcome,
};

pub(crate) const JSON: &str = "application/json";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";
const PIECE_BYTES: usize = 256 << 10;

/// The headers of every reply. Records are personal data, and none is a page for a browser.
pub(crate) fn headers(media_type: &'static str) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(6);
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
}

enum Stage {
    /// On the connection's own task, where nothing may block.
    Hurried {
        gave_up: bool,
    },
    /// For a caller in this process.
    Embedded {
        file: Option<File>,
        chain: Option<Box<Chain>>,
    },
    Unsent(oneshot::Sender<Response>, Arc<Org>),
    Streaming(
        mpsc::Sender<io::Result<Bytes>>,
        #[expect(dead_code, reason = "held until the stream ends")] StreamPermit,
    ),
}

pub(crate) struct Outlet {
    pub status: StatusCode,
    pub headers: HeaderMap,
    buffer: Vec<u8>,
    ledger: Ledger,
    stage: Stage,
}

impl Outlet {
    fn new(ledger: &Ledger, stage: Stage) -> Self {
        Self {
            status: StatusCode::OK,
            headers: headers(JSON),
            buffer: Vec::new(),
            ledger: ledger.clone(),
            stage,
        }
    }

    /// Runs `handle` here and now; `None` if it turns out to need a thread of its own.
    pub fn hurry(ledger: &Ledger, handle: impl FnOnce(&mut Self) -> Outcome) -> Option<Response> {
        let mut outlet = Self::new(ledger, Stage::Hurried { gave_up: false });
        match handle(&mut outlet) {
            _ if matches!(outlet.stage, Stage::Hurried { gave_up: true })
                || ledger.has_unrecorded_reads() =>
            {
                None
            }
            Ok(()) => {
                Some((outlet.status, outlet.headers, Body::from(outlet.buffer)).into_response())
            }
            Err(problem) => Some(problem.into_response()),
        }
    }

    /// Runs `handle` on this thread, which may block, and sends its reply to `reply`.
    pub fn run(
        ledger: &Ledger,
        org: Arc<Org>,
        reply: oneshot::Sender<Response>,
        handle: impl FnOnce(&mut Self) -> Outcome,
    ) {
        let mut outlet = Self::new(ledger, Stage::Unsent(reply, org));
        let outcome = handle(&mut outlet).and_then(|()| Ok(ledger.record_reads()?));
        // A client that has gone needs no reply.
        match (outlet.stage, outcome) {
            (Stage::Unsent(reply, _), Ok(())) => {
                drop(reply.send(
                    (outlet.status, outlet.headers, Body::from(outlet.buffer)).into_response(),
                ))
            }
            (Stage::Unsent(reply, _), Err(problem)) => drop(reply.send(problem.into_response())),
            // An error breaks the connection, so that a part cannot pass for the whole.
            (Stage::Streaming(pieces, _), outcome) => {
                drop(pieces.blocking_send(
                    outcome.map(|()| outlet.buffer.into()).map_err(io::Error::other),
                ))
            }
            (Stage::Hurried { .. } | Stage::Embedded { .. }, _) => {}
        }
    }

    /// Runs `handle` for a caller in this process.
    pub fn embed(
        ledger: &Ledger,
        file: Option<File>,
        handle: impl FnOnce(&mut Self) -> Outcome,
    ) -> Result<Reply, Problem> {
        let mut outlet = Self::new(ledger, Stage::Embedded { file, chain: None });
        handle(&mut outlet)?;
        Ok(match outlet.stage {
            Stage::Embedded { chain: Some(chain), .. } => Reply::Chain(chain),
            Stage::Embedded { file: Some(file), .. } => {
                empty_into(&file, &mut outlet.buffer)?;
                Reply::Bytes(outlet.buffer)
            }
            _ => Reply::Bytes(outlet.buffer),
        })
    }

    /// Whether the caller takes a [`chain`](Self::chain) as it is.
    pub fn is_embedded(&self) -> bool {
        matches!(self.stage, Stage::Embedded { .. })
    }

    pub fn chain(&mut self, chain: Chain) -> Outcome {
        if let Stage::Embedded { chain: kept, .. } = &mut self.stage {
            *kept = Some(chain.into());
            return Ok(());
        }
        self.stream(1024 * chain.count(), |json, drain| chain.write_json(json, drain))
    }

    /// Whether the handler must keep to a little work, or else [`give_up`](Self::give_up).
    pub fn is_hurried(&self) -> bool {
        matches!(self.stage, Stage::Hurried { .. })
    }

    /// Has the handler run again on a thread of its own.
    pub fn give_up(&mut self) -> Outcome {
        self.stage = Stage::Hurried { gave_up: true };
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "this needs a thread of its own"))
    }

    pub fn json(&mut self, value: &impl Serialize) -> Outcome {
        serde_json::to_writer(&mut self.buffer, value).map_err(|error| {
            Problem::internal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the reply cannot be written",
                &error,
            )
        })
    }

    pub fn file(&mut self, media_type: &'static str, bytes: impl Into<Vec<u8>>) -> Outcome {
        self.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        self.buffer = bytes.into();
        Ok(())
    }

    /// Lets `write` fill a buffer, which it shows to its second argument whenever a piece may leave.
    pub fn stream(
        &mut self,
        size_hint: usize,
        write: impl FnOnce(&mut Vec<u8>, &mut dyn FnMut(&mut Vec<u8>) -> Outcome) -> Outcome,
    ) -> Outcome {
        let mut buffer = Vec::with_capacity(size_hint.min(PIECE_BYTES));
        write(&mut buffer, &mut |buffer| self.drain(buffer))?;
        self.buffer = buffer;
        Ok(())
    }

    fn drain(&mut self, buffer: &mut Vec<u8>) -> Outcome {
        if buffer.len() < PIECE_BYTES {
            return Ok(());
        }
        match &self.stage {
            Stage::Hurried { .. } => return self.give_up(),
            Stage::Embedded { file: Some(file), .. } => return empty_into(file, buffer),
            Stage::Embedded { .. } => return Ok(()),
            _ => {}
        }
        self.ledger.record_reads()?;
        if let Stage::Unsent(_, org) = &self.stage {
            let (pieces, mut receiver) = mpsc::channel(2);
            let streaming = Stage::Streaming(pieces, org.stream_permit(&self.ledger)?);
            let body = Body::from_stream(futures_util::stream::poll_fn(move |context| {
                receiver.poll_recv(context)
            }));
            if let Stage::Unsent(reply, _) = std::mem::replace(&mut self.stage, streaming) {
                drop(
                    reply.send(
                        (self.status, std::mem::take(&mut self.headers), body).into_response(),
                    ),
                );
            }
        }
        let piece = std::mem::replace(buffer, Vec::with_capacity(2 * PIECE_BYTES));
        match &self.stage {
            Stage::Streaming(pieces, _) if pieces.blocking_send(Ok(piece.into())).is_ok() => Ok(()),
            _ => Err(Problem::bad_request("the client has gone")),
        }
    }
}

fn empty_into(mut file: &File, buffer: &mut Vec<u8>) -> Outcome {
    let failed = |cause| {
        Problem::internal(StatusCode::INSUFFICIENT_STORAGE, "the file cannot be written", &cause)
    };
    file.write_all(buffer).map(|()| buffer.clear()).map_err(failed)
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.extend_from_slice(bytes);
        self.drain(&mut buffer).map_err(io::Error::other)?;
        self.buffer = buffer;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
