//! The transparency log: checkpoints, proofs, tiles and keys.

use axum::http::{HeaderValue, header};
use schemars::JsonSchema;
use serde::Serialize;
use whyledger::{Hash, Right, listing::KeyList};

use super::ID;
use crate::{
    outlet::{Outlet, TEXT},
    params::{Form, Param},
    route::{Call, Handler::Blocking, Outcome, Route},
};

const WITNESSED: Param = Param::new(
    "witnessed",
    Form::Flag,
    "The newest that a witness has cosigned, instead of the newest",
);
const OLD: Param = Param::new("old", Form::Count, "The earlier size").required();
const NEW: Param = Param::new("new", Form::Count, "The later size").required();
const THE_ID: Param = ID.required();
const BYTES: &str = "application/octet-stream";

/// An RFC 6962 consistency proof.
#[derive(Serialize, JsonSchema)]
struct Consistency {
    proof: Vec<Hash>,
}

pub(super) fn routes() -> Vec<Route> {
    let checkpoint_at = |path| {
        Route::get(
            path,
            Right::Query,
            "The signed checkpoint (C2SP tlog-checkpoint)",
            Blocking(checkpoint),
        )
        .params(&[&[WITNESSED]])
    };
    vec![
        checkpoint_at("/v1/checkpoint"),
        checkpoint_at("/v1/log/checkpoint"),
        Route::get(
            "/v1/log/tile/{path}",
            Right::Audit,
            "A tile or an entry bundle (C2SP tlog-tiles)",
            Blocking(tile),
        )
        .gives_file(&[BYTES]),
        Route::get(
            "/v1/proof",
            Right::Query,
            "A record's inclusion proof (C2SP tlog-proof)",
            Blocking(proof),
        )
        .params(&[&[THE_ID]]),
        Route::get(
            "/v1/consistency",
            Right::Query,
            "Proof that one size extends another",
            Blocking(consistency),
        )
        .params(&[&[OLD, NEW]])
        .gives::<Consistency>(),
        Route::get(
            "/v1/key",
            Right::Query,
            "The ledger's verifier keys",
            Blocking(|call, out| out.json(&KeyList::from(call.ledger.keys()?))),
        )
        .gives::<KeyList>(),
        Route::post(
            "/v1/key/rotate",
            Right::Administer,
            "Take a new signing key",
            Blocking(|call, out| out.json(&KeyList::from(call.ledger.rotate_key()?))),
        )
        .gives::<KeyList>(),
        Route::post(
            "/v1/key/retire",
            Right::Administer,
            "Stop signing with the earlier keys",
            Blocking(|call, out| out.json(&KeyList::from(call.ledger.retire_keys()?))),
        )
        .gives::<KeyList>(),
    ]
}

fn checkpoint(call: &Call, out: &mut Outlet) -> Outcome {
    let is_witnessed = call.params.flag(&WITNESSED)?;
    out.file(
        TEXT,
        if is_witnessed {
            call.ledger.witnessed_checkpoint()?
        } else {
            call.ledger.checkpoint()?
        },
    )
}

fn tile(call: &Call, out: &mut Outlet) -> Outcome {
    out.headers.insert(
        header::CACHE_CONTROL,
        HeaderValue::from_static("private, max-age=31536000, immutable"),
    );
    // The same path is another tile under another organization's token.
    out.headers.insert(header::VARY, HeaderValue::from_static("authorization, x-api-key"));
    out.file(BYTES, call.ledger.tile(&call.segment)?)
}

fn proof(call: &Call, out: &mut Outlet) -> Outcome {
    out.file(TEXT, call.ledger.prove(call.params.need::<String>(&ID)?)?.to_string())
}

fn consistency(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&Consistency {
        proof: call.ledger.prove_consistency(call.params.need(&OLD)?, call.params.need(&NEW)?)?,
    })
}
