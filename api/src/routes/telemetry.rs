//! Content Telemetry: the paths that its SDKs send to, and what owners are shown.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use whyledger::{
    Ledger, Owner, Right,
    telemetry::{OwnedEvents, Period, Received, Registry, Resolution, Usage},
    time,
};

use super::LIMIT;
use crate::{
    limits,
    outlet::{JSON, Outlet},
    params::{Form, Param},
    problem::Problem,
    route::{Call, Handler::Blocking, Outcome, Route, Takes},
};

const OWNER: Param =
    Param::new("owner", Form::Text, "A content owner; a bound token's own by default");
const SINCE: Param = Param::new("since", Form::Time, "Events at or after this time or day");
const UNTIL: Param = Param::new("until", Form::Time, "Events at or before this time or day");
const NEXT: Param = Param::new("next", Form::Count, "The `next` of the page before");
const NAME: Param = Param::new("name", Form::Text, "The owner's name").required();
const DOMAINS: Param =
    Param::new("domains", Form::Text, "Its domains, each with all beneath it").repeating();
const PREFIXES: Param = Param::new("prefixes", Form::Text, "How its content ids start").repeating();
const LISTED: Param =
    Param::new("listed", Form::Flag, "Whether a resolved token may list it among other sources");
const AGENT: Param = Param::new("agent", Form::Text, "An agent_id").required();
const ON: Param = Param::new("on", Form::Flag, "Whether its tokens may be resolved").required();

#[derive(Serialize, JsonSchema)]
struct TelemetryReply {
    /// Always `ok`.
    status: &'static str,
    #[serde(flatten)]
    received: Received,
}

pub(super) fn routes() -> Vec<Route> {
    let send = |path, summary, handle| {
        let route = Route::post(path, Right::Append, summary, Blocking(handle));
        route.takes(Takes::File(JSON)).gives::<TelemetryReply>().creates()
    };
    vec![
        send("/telemetry/events", "Take a Content Telemetry event or batch", |call, out| {
            receive(Ledger::receive_telemetry, call, out)
        }),
        send(
            "/telemetry/sessions/bulk",
            "Take a Content Telemetry session document",
            |call, out| receive(Ledger::receive_telemetry, call, out),
        ),
        send("/telemetry/sessions/start", "Start a session, and give it an id", |call, out| {
            receive(Ledger::start_session, call, out)
        }),
        send("/telemetry/sessions/end", "End a session", |call, out| {
            out.json(&TelemetryReply {
                status: "ok",
                received: call.ledger.end_session(&call.body)?,
            })
        }),
        Route::get(
            "/telemetry/sessions/{id}/document",
            Right::Query,
            "A session's document, put together from all that was sent",
            Blocking(|call, out| out.json(&call.ledger.session_document(&call.segment)?)),
        )
        .gives::<Map<String, Value>>(),
        Route::get(
            "/telemetry/ctx/{token}",
            Right::Report,
            "What lay behind a click, if its agent has opted in",
            Blocking(|call, out| out.json(&call.ledger.resolve_ctx_token(&call.segment)?)),
        )
        .gives::<Resolution>()
        .open(),
        Route::get(
            "/v1/telemetry/usage",
            Right::Report,
            "How each owner's content was used",
            Blocking(usage),
        )
        .params(&[&[OWNER, SINCE, UNTIL]])
        .gives::<Usage>(),
        Route::get(
            "/v1/telemetry/events",
            Right::Report,
            "The events about one owner's content",
            Blocking(events),
        )
        .params(&[&[OWNER, SINCE, UNTIL, LIMIT, NEXT]])
        .gives::<OwnedEvents>(),
        Route::get(
            "/v1/telemetry/registry",
            Right::Audit,
            "Content owners, and agents that have opted in",
            Blocking(registry),
        )
        .gives::<Registry>(),
        Route::post(
            "/v1/telemetry/owner",
            Right::Administer,
            "Register a content owner",
            Blocking(register),
        )
        .params(&[&[NAME, DOMAINS, PREFIXES, LISTED]])
        .gives::<Owner>(),
        Route::post(
            "/v1/telemetry/resolution",
            Right::Administer,
            "Let an agent's tokens be resolved, or end that",
            Blocking(|call, out| {
                call.ledger.set_token_resolution(
                    &call.params.need::<String>(&AGENT)?,
                    call.params.need(&ON)?,
                )?;
                registry(call, out)
            }),
        )
        .params(&[&[AGENT, ON]])
        .gives::<Registry>(),
    ]
}

fn receive(
    take: fn(&Ledger, &[u8]) -> whyledger::Result<Received>,
    call: &Call,
    out: &mut Outlet,
) -> Outcome {
    let received = take(&call.ledger, &call.body)?;
    if received.imported.appended > 0 {
        out.status = StatusCode::CREATED;
    }
    out.json(&TelemetryReply { status: "ok", received })
}

fn period(call: &Call) -> Result<Period, Problem> {
    let since = call.params.instant(&SINCE, time::earliest)?;
    Ok(Period { since, until: call.params.instant(&UNTIL, time::latest)? })
}

fn usage(call: &Call, out: &mut Outlet) -> Outcome {
    let owner: Option<String> = call.params.get(&OWNER)?;
    out.json(&call.ledger.content_usage(owner.as_deref(), period(call)?)?)
}

fn events(call: &Call, out: &mut Outlet) -> Outcome {
    let owner: Option<String> = call.params.get(&OWNER)?;
    let from = call.params.get(&NEXT)?.unwrap_or_default();
    let limit = call.params.get(&LIMIT)?.unwrap_or(limits::PAGE_RECORDS);
    out.json(&call.ledger.owner_events(owner.as_deref(), period(call)?, from, limit)?)
}

fn registry(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.telemetry_registry()?)
}

fn register(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    out.json(&call.ledger.register_owner(Owner {
        name: params.need(&NAME)?,
        domains: params.all(&DOMAINS)?,
        prefixes: params.all(&PREFIXES)?,
        listed: params.flag(&LISTED)?,
    })?)
}
