//! Writing records, and following them.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::{sync::oneshot, task::spawn_blocking};
use whyledger::{Format, ImportOptions, Imported, Receipt, Right};

use super::cgp::PROVIDER;
use crate::{
    feed,
    orgs::Org,
    outlet::{self, JSON, Outlet},
    params::{Form, Param},
    problem::Problem,
    route::{Call, Handler, Outcome, Route, Takes},
};

/// A body up to this size is parsed on the connection's own task, in well under a millisecond.
const HURRIED_BYTES: usize = 32 << 10;
const FORMAT: Param =
    Param::new("format", Form::OneOf(|| json!(Format::ALL)), "Told from the content by default");

/// The receipts of a committed batch, in the order of its records.
#[derive(Serialize, JsonSchema)]
struct Receipts {
    receipts: Vec<Receipt>,
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post(
            "/v1/records",
            Right::Append,
            "Append records, all or nothing; once it succeeds they survive a power cut",
            Handler::Append,
        )
        .takes(Takes::Records)
        .gives::<Receipts>()
        .creates(),
        Route::post(
            "/v1/import",
            Right::Append,
            "Import documents of another format; PROV-JSON needs an admin",
            Handler::Blocking(import),
        )
        .params(&[&[FORMAT, PROVIDER]])
        .takes(Takes::File(JSON))
        .gives::<Imported>()
        .creates(),
        Route::get(
            "/v1/feed",
            Right::Query,
            "Follow new records as server-sent events",
            Handler::Feed,
        )
        .params(&[&[feed::AFTER]])
        .gives_file(&[feed::MEDIA_TYPE]),
    ]
}

pub(crate) async fn append(call: Call, org: &Org) -> Result<Response, Problem> {
    if call.body.trim_ascii().is_empty() {
        return Err(Problem::bad_request(
            "the body is empty; send one record, an array, or NDJSON",
        ));
    }
    let ((done, outcome), is_small) = (oneshot::channel(), call.body.len() <= HURRIED_BYTES);
    let submit = move || {
        call.ledger.append_json_later(
            &call.body,
            |task| drop(spawn_blocking(task)),
            |outcome| drop(done.send(outcome)),
        )
    };
    if is_small {
        submit();
    } else {
        spawn_blocking(submit);
    }
    let unknown = |error| {
        Problem::internal(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the commit may or may not be stored, so send the same ids again",
            &error,
        )
    };
    let receipts = outcome.await.map_err(unknown)??;
    let appended = receipts.iter().filter(|receipt| !receipt.duplicate).count() as u64;
    org.metrics.appended.inc_by(appended);
    let status = if appended > 0 { StatusCode::CREATED } else { StatusCode::OK };
    Ok((
        status,
        outlet::headers(JSON),
        serde_json::to_vec(&Receipts { receipts }).unwrap_or_default(),
    )
        .into_response())
}

fn import(call: &Call, out: &mut Outlet) -> Outcome {
    let (format, provider) = (call.params.get(&FORMAT)?, call.params.get(&PROVIDER)?);
    reply_with_import(call, out, ImportOptions { format, provider, ..ImportOptions::default() })
}

pub(super) fn reply_with_import(call: &Call, out: &mut Outlet, options: ImportOptions) -> Outcome {
    let imported = call.ledger.import(&call.body[..], options)?;
    if imported.appended > 0 {
        out.status = StatusCode::CREATED;
    }
    out.json(&imported)
}
