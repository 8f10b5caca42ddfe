//! Tokens, the roster, producers' keys, and metrics.

use axum::http::StatusCode;
use serde_json::json;
use whyledger::{
    Grant, NewToken, RegisteredKey, Right, Role, Token, Visibility,
    listing::{ProducerKeys, Roster, Tokens},
};

use crate::{
    metrics,
    outlet::Outlet,
    params::{Form, Param},
    route::{
        Call,
        Handler::{Blocking, Metrics},
        Outcome, Route,
    },
};

const ROLE: Param =
    Param::new("role", Form::OneOf(|| json!(Role::ALL)), "What the token may do").required();
const CLEARANCE: Param = Param::new(
    "clearance",
    Form::OneOf(|| json!(Visibility::ALL)),
    "Restricted for an admin, and otherwise internal, by default",
);
const PATTERNS: Param = Param::new(
    "producers",
    Form::Text,
    "The producers that it may write as; * stands for any text",
)
.repeating();
const EXPIRES: Param = Param::new("expires", Form::Time, "When it ends");
const OWNER: Param = Param::new(
    "owner",
    Form::Text,
    "A content owner, to whose telemetry a reader is then confined",
);
const NUMBER: Param = Param::new("id", Form::Count, "Its id, as listed").required();
const REVIEWER: Param =
    Param::new("reviewer", Form::Text, "A producer of type reviewer").required();
const PRODUCER: Param = Param::new("producer", Form::Text, "Whose key it is").required();
const PUBLIC_KEY: Param =
    Param::new("publicKey", Form::Text, "An Ed25519 public key, as 64 hex digits").required();

pub(super) fn routes() -> Vec<Route> {
    let change =
        |path, summary, handle| Route::post(path, Right::Administer, summary, Blocking(handle));
    vec![
        Route::get(
            "/v1/token",
            Right::Administer,
            "Every token, without its secret",
            Blocking(|call, out| out.json(&Tokens { tokens: call.ledger.tokens()? })),
        )
        .gives::<Tokens>(),
        change("/v1/token", "Make a token; its secret is shown only here", create_token)
            .params(&[&[ROLE, CLEARANCE, PATTERNS, OWNER, EXPIRES]])
            .gives::<NewToken>()
            .creates(),
        change("/v1/token/revoke", "End a token at once", |call, out| {
            out.json(&call.ledger.revoke_token(call.params.need(&NUMBER)?)?)
        })
        .params(&[&[NUMBER]])
        .gives::<Token>(),
        Route::get("/v1/roster", Right::Audit, "The reviewers who may write", Blocking(roster))
            .gives::<Roster>(),
        change("/v1/roster/add", "Put a reviewer on the roster", add_reviewer)
            .params(&[&[REVIEWER]])
            .gives::<Roster>(),
        change("/v1/roster/remove", "Take a reviewer off the roster", remove_reviewer)
            .params(&[&[REVIEWER]])
            .gives::<Roster>(),
        Route::get(
            "/v1/producer-key",
            Right::Query,
            "Producers' keys",
            Blocking(|call, out| out.json(&ProducerKeys { keys: call.ledger.producer_keys()? })),
        )
        .gives::<ProducerKeys>(),
        change(
            "/v1/producer-key/add",
            "Register a producer's key; its records must then be signed",
            add_producer_key,
        )
        .params(&[&[PRODUCER, PUBLIC_KEY]])
        .gives::<RegisteredKey>(),
        change("/v1/producer-key/revoke", "Take a producer's key out of service", |call, out| {
            out.json(&call.ledger.revoke_producer_key(call.params.need(&NUMBER)?)?)
        })
        .params(&[&[NUMBER]])
        .gives::<RegisteredKey>(),
        Route::get(
            "/metrics",
            Right::Query,
            "This organization's figures, for Prometheus",
            Metrics,
        )
        .gives_file(&[metrics::MEDIA_TYPE]),
    ]
}

fn create_token(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    let grant = Grant::new(params.need(&ROLE)?, params.get(&CLEARANCE)?);
    out.status = StatusCode::CREATED;
    out.json(&call.ledger.create_token(Grant {
        producers: params.all(&PATTERNS)?,
        owner: params.get(&OWNER)?,
        expires: params.instant(&EXPIRES, whyledger::time::instant)?,
        ..grant
    })?)
}

fn roster(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&Roster { reviewers: call.ledger.roster()? })
}

fn add_reviewer(call: &Call, out: &mut Outlet) -> Outcome {
    call.ledger.add_reviewer(&call.params.need(&REVIEWER)?)?;
    roster(call, out)
}

fn remove_reviewer(call: &Call, out: &mut Outlet) -> Outcome {
    call.ledger.remove_reviewer(&call.params.need(&REVIEWER)?)?;
    roster(call, out)
}

fn add_producer_key(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.add_producer_key(
        &call.params.need(&PRODUCER)?,
        &call.params.need::<String>(&PUBLIC_KEY)?,
    )?)
}
