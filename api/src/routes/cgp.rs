//! The Context Graph Protocol, as a host: frames, trust, proofs and usage.

use axum::http::StatusCode;
use whyledger::{
    Format, ImportOptions, Imported, Right,
    cgp::{
        FrameProof, FrameUses, RecordedUses, TrustTerms, TrustedKey, TrustedKeys, Usage,
        UsageFilter,
    },
    time,
};

use super::{ID, records::reply_with_import};
use crate::{
    outlet::{JSON, Outlet},
    params::{Form, Param},
    route::{Call, Handler::Blocking, Outcome, Route, Takes},
};

pub(super) const PROVIDER: Param =
    Param::new("provider", Form::Text, "Your own id for a Context Graph Protocol provider");
const NAME: Param = Param::new("name", Form::Text, "The name that it declares").required();
const KEY_ID: Param =
    Param::new("keyId", Form::Text, "What its attestations call the key").required();
const PUBLIC_KEY: Param =
    Param::new("publicKey", Form::Text, "An Ed25519 public key, as 64 hex digits").required();
const NOT_BEFORE: Param =
    Param::new("notBefore", Form::Time, "The first instant at which frames may arrive");
const NOT_AFTER: Param = Param::new("notAfter", Form::Time, "The last");
const BY: Param = Param::new("by", Form::Text, "The producer that used the frames").required();
const ANSWER: Param = Param::new("answer", Form::Text, "The record that they were used for");
const SELECTED: Param =
    Param::new("selected", Form::Text, "The records of frames chosen for the prompt").repeating();
const RENDERED: Param =
    Param::new("rendered", Form::Text, "Those put before the model").repeating();
const CITED: Param = Param::new("cited", Form::Text, "Those that the answer cites").repeating();
const SINCE: Param = Param::new("since", Form::Time, "Recorded at or after this");
const UNTIL: Param = Param::new("until", Form::Time, "Recorded at or before this");
const TOTALS: Param = Param::new("totals", Form::Flag, "Leave out the frames");
const ONE_PROVIDER: Param = PROVIDER.required();
const FRAME: Param = ID.required();

pub(super) fn routes() -> Vec<Route> {
    let get = |path, right, summary, handle| Route::get(path, right, summary, Blocking(handle));
    let post = |path, right, summary, handle| Route::post(path, right, summary, Blocking(handle));
    vec![
        post("/v1/cgp/frames", Right::Append, "Import a frames envelope, or a transcript", frames)
            .params(&[&[ONE_PROVIDER]])
            .takes(Takes::File(JSON))
            .gives::<Imported>()
            .creates(),
        post("/v1/cgp/trust", Right::Administer, "Trust a provider's key", trust)
            .params(&[&[ONE_PROVIDER, NAME, KEY_ID, PUBLIC_KEY, NOT_BEFORE, NOT_AFTER]])
            .gives::<TrustedKey>(),
        get(
            "/v1/cgp/keys",
            Right::Query,
            "The providers' keys that are or were trusted",
            |call, out| out.json(&call.ledger.provider_keys()?),
        )
        .gives::<TrustedKeys>(),
        post("/v1/cgp/revoke", Right::Administer, "End the trust in a provider's key", revoke)
            .params(&[&[ONE_PROVIDER, KEY_ID]])
            .gives::<TrustedKey>(),
        get("/v1/cgp/proof", Right::Query, "A frame with its signature and proof", |call, out| {
            out.json(&call.ledger.frame_proof(call.params.need::<String>(&FRAME)?)?)
        })
        .params(&[&[FRAME]])
        .gives::<FrameProof>(),
        post("/v1/cgp/use", Right::Append, "Record frames as selected, rendered or cited", uses)
            .params(&[&[BY, ANSWER, SELECTED, RENDERED, CITED]])
            .gives::<RecordedUses>()
            .creates(),
        get("/v1/cgp/usage", Right::Audit, "Token totals, and the frames behind them", usage)
            .params(&[&[PROVIDER, SINCE, UNTIL, TOTALS]])
            .gives::<Usage>(),
    ]
}

fn frames(call: &Call, out: &mut Outlet) -> Outcome {
    let options = ImportOptions { provider: call.params.get(&PROVIDER)?, ..Format::Cgp.into() };
    reply_with_import(call, out, options)
}

fn trust(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    let terms = TrustTerms {
        name: params.need(&NAME)?,
        key_id: params.need(&KEY_ID)?,
        not_before: params.instant(&NOT_BEFORE, time::earliest)?,
        not_after: params.instant(&NOT_AFTER, time::latest)?,
    };
    let (provider, key): (String, String) = (params.need(&PROVIDER)?, params.need(&PUBLIC_KEY)?);
    out.json(&call.ledger.trust_provider(&provider, &key, terms)?)
}

fn revoke(call: &Call, out: &mut Outlet) -> Outcome {
    let (provider, key_id): (String, String) =
        (call.params.need(&PROVIDER)?, call.params.need(&KEY_ID)?);
    out.json(&call.ledger.revoke_provider_key(&provider, &key_id)?)
}

fn uses(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    let uses = FrameUses {
        answer: params.get(&ANSWER)?,
        selected: params.all(&SELECTED)?,
        rendered: params.all(&RENDERED)?,
        cited: params.all(&CITED)?,
    };
    let recorded = call.ledger.record_frame_uses(&params.need(&BY)?, &uses)?;
    if recorded.receipts.iter().any(|receipt| !receipt.duplicate) {
        out.status = StatusCode::CREATED;
    }
    out.json(&recorded)
}

fn usage(call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    out.json(&call.ledger.frame_usage(&UsageFilter {
        provider: params.get(&PROVIDER)?,
        since: params.instant(&SINCE, time::earliest)?,
        until: params.instant(&UNTIL, time::latest)?,
        totals_only: params.flag(&TOTALS)?,
    })?)
}
