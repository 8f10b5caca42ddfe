//! The auditor's routes: gaps, the guard, export and verification.

use axum::http::{HeaderValue, header};
use serde_json::json;
use whyledger::{
    ExportFormat, ExportOptions, Gap, GapCode, GapFilter, GapStatus, Gaps, Guard, GuardOptions,
    Right, Selection, Verification, VerifyOptions, verify_bundle,
};

use super::{
    BY, ID, LIMIT, NEXT, REASON,
    questions::{FILTER, KIND, filter},
};
use crate::{
    limits,
    outlet::Outlet,
    params::{Form, Param},
    problem::Problem,
    route::{Call, Handler::Blocking, Outcome, Route, Takes},
};

const FOR: Param = Param::new("for", Form::Text, "Only the gaps in this record's why-chain");
const CODE: Param =
    Param::new("code", Form::OneOf(|| json!(GapCode::ALL)), "Only these codes").repeating();
const STATUS: Param =
    Param::new("status", Form::OneOf(|| json!(GapStatus::ALL)), "Only these statuses").repeating();
const PRODUCER: Param = Param::new("producer", Form::Text, "Only those of this producer");
const SINCE: Param = Param::new("since", Form::Time, "Recorded at or after this time");
const UNTIL: Param = Param::new("until", Form::Time, "Recorded at or before this time");
const SEQ: Param = Param::new("seq", Form::Count, "The gap's seq").required();
const IDS: Param = ID.repeating();
const STRICT: Param = Param::new("strict", Form::Flag, "Acknowledged gaps count too");
const REQUIRE_REVIEW: Param =
    Param::new("requireReview", Form::Flag, "So does a decision with no reviewer in its chain");
const REQUIRE_SIGNED: Param = Param::new(
    "requireSigned",
    Form::Flag,
    "So does a decision with a reviewer's unsigned record in its chain",
);
const WHY: Param = Param::new("why", Form::Text, "Only this record and all that it derives from");
const FORMAT: Param =
    Param::new("format", Form::OneOf(|| json!(ExportFormat::ALL)), "A bundle by default");
const CHECKPOINT: Param = Param::new(
    "checkpoint",
    Form::Text,
    "An earlier signed checkpoint that the history must extend",
);
const WITNESS: Param =
    Param::new("witness", Form::Text, "The key of a witness that must have cosigned").repeating();
pub(crate) const GAP_FILTER: &[Param] = &[FOR, CODE, STATUS, PRODUCER, SINCE, UNTIL, NEXT];
pub(crate) const EXPORT: &[&[Param]] = &[&[WHY, FORMAT, KIND, CHECKPOINT, BY, REASON], FILTER];
pub(crate) const ACKNOWLEDGEMENT: &[Param] = &[SEQ, BY.required(), REASON.required()];
const NDJSON: &str = "application/x-ndjson";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/gaps", Right::Audit, "The gap audit, refusals included", Blocking(gaps))
            .params(&[GAP_FILTER, &[LIMIT]])
            .gives::<Gaps>(),
        Route::post(
            "/v1/gaps/ack",
            Right::Audit,
            "Acknowledge a gap, as a reviewer that the token may write as",
            Blocking(|call, out| out.json(&acknowledged(call)?)),
        )
        .params(&[ACKNOWLEDGEMENT])
        .gives::<Gap>(),
        Route::get(
            "/v1/guard",
            Right::Audit,
            "Whether chains are free of open gaps; see `ok`",
            Blocking(guard),
        )
        .params(&[&[IDS, STRICT, REQUIRE_REVIEW, REQUIRE_SIGNED]])
        .gives::<Guard>(),
        Route::get(
            "/v1/export",
            Right::Audit,
            "Export records; the export is itself recorded",
            Blocking(export),
        )
        .params(EXPORT)
        .gives_file(&[
            NDJSON,
            "text/csv",
            "application/json",
            "text/vnd.graphviz",
            "text/html",
            "application/vnd.apache.parquet",
        ]),
        Route::get(
            "/v1/verify",
            Right::Audit,
            "Verify the ledger; see `ok`",
            Blocking(|call, out| verify(call, out, None)),
        )
        .params(&[&[CHECKPOINT, WITNESS]])
        .gives::<Verification>(),
        Route::post(
            "/v1/verify",
            Right::Audit,
            "Verify a bundle against this ledger's keys; see `ok`",
            Blocking(|call, out| verify(call, out, Some(&call.body))),
        )
        .params(&[&[CHECKPOINT, WITNESS]])
        .takes(Takes::File("application/octet-stream"))
        .gives::<Verification>(),
    ]
}

fn gaps(call: &Call, out: &mut Outlet) -> Outcome {
    let limit = call.params.get(&LIMIT)?.or(Some(limits::PAGE_RECORDS));
    out.json(&matching_gaps(call, GapFilter { limit, ..GapFilter::default() })?)
}

/// The gaps that [`GAP_FILTER`] asks for, in the number and order of `base`.
pub(crate) fn matching_gaps(call: &Call, base: GapFilter) -> Result<Gaps, Problem> {
    let params = &call.params;
    let filter = GapFilter {
        codes: params.all(&CODE)?,
        statuses: params.all(&STATUS)?,
        producer: params.get(&PRODUCER)?,
        since: params.instant(&SINCE, whyledger::time::earliest)?,
        until: params.instant(&UNTIL, whyledger::time::latest)?,
        next: params.get(&NEXT)?,
        ..base
    };
    Ok(match params.get::<String>(&FOR)? {
        Some(id) => call.ledger.gaps_for(id, &filter)?,
        None => call.ledger.gaps(&filter)?,
    })
}

pub(crate) fn acknowledged(call: &Call) -> Result<Gap, Problem> {
    let (params, reason) = (&call.params, call.params.need::<String>(&REASON)?);
    Ok(call.ledger.acknowledge(params.need(&SEQ)?, &params.need(&BY)?, &reason)?)
}

fn guard(call: &Call, out: &mut Outlet) -> Outcome {
    let flag = |param| call.params.flag(param);
    let options = GuardOptions {
        strict: flag(&STRICT)?,
        require_review: flag(&REQUIRE_REVIEW)?,
        require_signed: flag(&REQUIRE_SIGNED)?,
    };
    out.json(&call.ledger.guard(&call.params.all::<String>(&IDS)?, options)?)
}

pub(crate) fn export(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    let options = ExportOptions {
        selection: Selection::of(params.get(&WHY)?, filter(params, &KIND)?)?,
        format: params.get(&FORMAT)?.unwrap_or_default(),
        extends: params.get(&CHECKPOINT)?,
        by: params.get(&BY)?,
        reason: params.get(&REASON)?,
    };
    let (export, (media_type, ending)) =
        (call.ledger.export(&options)?, options.format.media_type());
    let attachment = HeaderValue::try_from(format!(
        "attachment; filename=\"whyledger-{}.{ending}\"",
        call.ledger.org()
    ));
    out.headers.extend(attachment.map(|attachment| (header::CONTENT_DISPOSITION, attachment)));
    out.headers.insert(
        "whyledger-recorded",
        HeaderValue::from_static(if export.unrecorded().is_some() { "false" } else { "true" }),
    );
    out.file(media_type, [])?;
    Ok(export.write_to(out, &|_| {})?)
}

fn verify(call: &Call, out: &mut Outlet, bundle: Option<&[u8]>) -> Outcome {
    let (checkpoint, witnesses): (Option<String>, _) =
        (call.params.get(&CHECKPOINT)?, call.params.all(&WITNESS)?);
    let options = VerifyOptions {
        checkpoint: checkpoint.as_deref(),
        witnesses: &witnesses,
        ..VerifyOptions::default()
    };
    out.json(&match bundle {
        Some(bundle) => {
            verify_bundle(bundle, &VerifyOptions { keys: &call.ledger.keys()?.all, ..options })?
        }
        None => call.ledger.verify(&options)?,
    })
}
