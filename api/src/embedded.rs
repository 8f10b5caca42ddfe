//! The routes without a server, so that a client in another language gets the same answers and
//! errors from a ledger in its own process as from one over HTTP.

use std::fs::File;

use axum::http::StatusCode;
use whyledger::{Chain, Ledger};

use crate::{
    outlet::Outlet,
    params::Params,
    problem::Problem,
    route::{Call, Handler},
    routes,
};

/// A request, as HTTP would carry it.
pub struct Request<'a> {
    /// `GET` or `POST`.
    pub method: &'a str,
    /// Such as `/v1/lineage`.
    pub path: &'a str,
    /// The query string.
    pub query: &'a str,
    /// Empty for a `GET`.
    pub body: Vec<u8>,
}

/// What a route gives.
pub enum Reply {
    /// What a server would send.
    Bytes(Vec<u8>),
    /// The answer to a walk or a search, not yet read or written as JSON.
    Chain(Box<Chain>),
}

/// Answers `request` on this thread. With a `file`, the reply's bytes go there as they come.
/// Appending, the feed and metrics are not answered here.
pub fn call(ledger: Ledger, request: Request<'_>, file: Option<File>) -> Result<Reply, Problem> {
    let Request { method, path, query, body } = request;
    let found = routes::ALL.iter().find_map(|route| {
        let segment = match route.path.split_once('{') {
            Some((start, rest)) => {
                path.strip_prefix(start)?.strip_suffix(rest.split_once('}')?.1)?
            }
            None => (path == route.path).then_some("")?,
        };
        let (Handler::Blocking(handle) | Handler::Quick(handle)) = route.handler else {
            return None;
        };
        (route.method == method).then_some((route, handle, segment))
    });
    let missing = || {
        Problem::new(
            StatusCode::NOT_FOUND,
            format!("an embedded ledger has no route {method} {path}"),
        )
    };
    let (route, handle, segment) = found.ok_or_else(missing)?;
    let params = Params::of(route, query, &body)?;
    let call =
        Call { ledger, params, body: body.into(), path: route.path, segment: segment.into() };
    Outlet::embed(&call.ledger, file, |outlet| handle(&call, outlet))
}
