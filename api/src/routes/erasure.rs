//! Erasure, and what holds it back.

use whyledger::{
    EraseOptions, EraseReport, Hold, Producer, Right, Target,
    listing::{Holds, Retention},
};

use super::{BY, ID, REASON};
use crate::{
    outlet::Outlet,
    params::{Form, Param, Params},
    problem::Problem,
    route::{Call, Handler::Blocking, Outcome, Route},
};

const SUBJECT: Param =
    Param::new("subject", Form::Text, "Every record about this subject; give this or an id");
const YES: Param = Param::new("yes", Form::Flag, "Erase; without it, only preview");
const WITH_DERIVED: Param =
    Param::new("withDerived", Form::Flag, "Also erase what derives from the records");
const WITH_SHARED: Param =
    Param::new("withShared", Form::Flag, "Also erase records that are about other subjects too");
const SKIP_BLOCKED: Param = Param::new(
    "skipBlocked",
    Form::Flag,
    "Erase the rest even if a hold or the retention keeps some",
);
const DAYS: Param = Param::new(
    "days",
    Form::Count,
    "How long a body must be kept after it is recorded; 0 for no minimum",
)
.required();
const TARGET: &[Param] = &[SUBJECT, ID];
const ACCOUNT: &[Param] = &[BY.required(), REASON.required()];

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post(
            "/v1/erase",
            Right::Administer,
            "Preview an erasure, or carry it out",
            Blocking(erase),
        )
        .params(&[TARGET, &[BY, REASON, YES, WITH_DERIVED, WITH_SHARED, SKIP_BLOCKED]])
        .gives::<EraseReport>(),
        Route::post("/v1/hold", Right::Administer, "Place a legal hold", Blocking(hold))
            .params(&[TARGET, ACCOUNT])
            .gives::<Hold>(),
        Route::post(
            "/v1/release",
            Right::Administer,
            "End the holds on a subject or a record",
            Blocking(release),
        )
        .params(&[TARGET, ACCOUNT])
        .gives::<Holds>(),
        Route::get(
            "/v1/holds",
            Right::Audit,
            "The holds in force",
            Blocking(|call, out| out.json(&Holds { holds: call.ledger.holds()? })),
        )
        .gives::<Holds>(),
        Route::get("/v1/retention", Right::Audit, "The minimum retention", Blocking(retention))
            .gives::<Retention>(),
        Route::post(
            "/v1/retention",
            Right::Administer,
            "Set the minimum retention",
            Blocking(set_retention),
        )
        .params(&[&[DAYS], ACCOUNT])
        .gives::<Retention>(),
    ]
}

fn target(params: &Params) -> Result<Target, Problem> {
    Ok(Target::of(params.get(&SUBJECT)?, params.get(&ID)?)?)
}

fn account(params: &Params) -> Result<(Producer, String), Problem> {
    Ok((params.need(&BY)?, params.need(&REASON)?))
}

fn erase(call: &Call, out: &mut Outlet) -> Outcome {
    let (target, flag) = (target(&call.params)?, |param| call.params.flag(param));
    let options = EraseOptions {
        with_derived: flag(&WITH_DERIVED)?,
        with_shared: flag(&WITH_SHARED)?,
        skip_blocked: flag(&SKIP_BLOCKED)?,
    };
    if !flag(&YES)? {
        return out.json(&call.ledger.preview_erasure(&target, options)?);
    }
    let (by, reason) = account(&call.params)?;
    out.json(&call.ledger.erase(&target, &by, &reason, options)?)
}

fn hold(call: &Call, out: &mut Outlet) -> Outcome {
    let (by, reason) = account(&call.params)?;
    out.json(&call.ledger.hold(&target(&call.params)?, &by, &reason)?)
}

fn release(call: &Call, out: &mut Outlet) -> Outcome {
    let (by, reason) = account(&call.params)?;
    out.json(&Holds { holds: call.ledger.release(&target(&call.params)?, &by, &reason)? })
}

fn retention(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&Retention { days: call.ledger.retention()? })
}

fn set_retention(call: &Call, out: &mut Outlet) -> Outcome {
    let (by, reason) = account(&call.params)?;
    call.ledger.set_retention(call.params.need(&DAYS)?, &by, &reason)?;
    retention(call, out)
}
