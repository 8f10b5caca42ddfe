//! The questions that any token may ask.

use whyledger::{
    Calibration, Chain, ChainJson, Diff, Direction, Filter, Right, WalkOptions,
    json_schema::StoredRecord,
};

use super::{ID, LIMIT, NEXT};
use crate::{
    limits,
    outlet::Outlet,
    params::{Form, Param, Params},
    problem::Problem,
    route::{
        Call,
        Handler::{Blocking, Quick},
        Outcome, Route,
    },
};

/// A walk that gives more records than this is worth a thread of its own.
const HURRIED_RECORDS: usize = 256;

pub(crate) const KIND: Param =
    Param::new("kind", Form::Text, "Only these kinds; a walk still passes through the others")
        .repeating();
const FROM_KIND: Param =
    Param::new("fromKind", Form::Text, "With no id: start from records of these kinds").repeating();
const AS_OF: Param = Param::new(
    "asOf",
    Form::Text,
    "Answer as the ledger stood at this seq, or at this time of recording",
);
pub(crate) const DEPTH: Param =
    Param::new("depth", Form::Count, "Go no further than this many steps");
const COUNT: Param =
    Param::new("count", Form::Flag, "Give only the count, with no limit by default");
const HINGES: Param = Param::new(
    "hinges",
    Form::Flag,
    "Only the records that every route to the sources passes through",
);
pub(crate) const UPSTREAM: Param =
    Param::new("upstream", Form::Flag, "An outcome also judges all that its parents derive from");
const FROM: Param = Param::new("from", Form::Text, "The id at one end").required();
const TO: Param = Param::new("to", Form::Text, "The id at the other").required();
const A: Param = Param::new("a", Form::Text, "The id of the first chain's root").required();
const B: Param = Param::new("b", Form::Text, "The id of the second chain's root").required();
const SUBJECT: Param = Param::new("subject", Form::Text, "About this subject");
const PRODUCER: Param = Param::new("producer", Form::Text, "By this producer");
const LABEL: Param = Param::new("label", Form::Text, "With this label, as KEY=VALUE").repeating();
const SINCE: Param = Param::new("since", Form::Time, "Produced at or after this time");
const UNTIL: Param = Param::new("until", Form::Time, "Produced at or before this time");
pub(crate) const THE_ID: Param = ID.required();

pub(crate) const FILTER: &[Param] = &[SUBJECT, PRODUCER, LABEL, SINCE, UNTIL];
const PAGED: &[Param] = &[KIND, AS_OF, COUNT, LIMIT, NEXT];

pub(super) fn routes() -> Vec<Route> {
    let chain = |path, summary, handler| {
        Route::get(path, Right::Query, summary, handler).gives::<ChainJson>()
    };
    vec![
        Route::get("/v1/record", Right::Query, "One record", Quick(show))
            .params(&[&[THE_ID]])
            .gives::<StoredRecord>(),
        chain("/v1/lineage", "Why: a record and all that it derives from", Quick(lineage))
            .params(&[&[THE_ID, DEPTH, HINGES], PAGED]),
        chain(
            "/v1/impact",
            "All that derives from a record, or from the records that match",
            Quick(impact),
        )
        .params(&[&[ID, DEPTH, FROM_KIND], FILTER, PAGED]),
        chain("/v1/records", "The records that match, oldest first", Blocking(find))
            .params(&[FILTER, PAGED]),
        chain("/v1/path", "A shortest path between two records", Blocking(path))
            .params(&[&[FROM, TO, AS_OF]]),
        chain("/v1/stale", "What still rests on a superseded record", Blocking(stale))
            .params(&[PAGED]),
        Route::get("/v1/diff", Right::Query, "How two why-chains differ", Blocking(diff))
            .params(&[&[A, B]])
            .gives::<Diff>(),
        Route::get(
            "/v1/calibration",
            Right::Query,
            "Each producer's confidence against outcomes",
            Blocking(calibration),
        )
        .params(&[&[UPSTREAM, AS_OF]])
        .gives::<Calibration>(),
    ]
}

pub(crate) fn filter(params: &Params, kind: &Param) -> Result<Filter, Problem> {
    Ok(Filter {
        subject: params.get(&SUBJECT)?,
        producer: params.get(&PRODUCER)?,
        kinds: params.all(kind)?,
        labels: params.all(&LABEL)?,
        since: params.instant(&SINCE, whyledger::time::earliest)?,
        until: params.instant(&UNTIL, whyledger::time::latest)?,
        ..Filter::default()
    })
}

fn options(params: &Params) -> Result<WalkOptions, Problem> {
    Ok(WalkOptions {
        depth: params.get(&DEPTH)?,
        limit: params.get(&LIMIT)?.or((!params.flag(&COUNT)?).then_some(limits::PAGE_RECORDS)),
        kinds: params.all(&KIND)?,
        as_of: params.get(&AS_OF)?,
        hinges: params.flag(&HINGES)?,
        next: params.get(&NEXT)?,
    })
}

fn reply(call: &Call, out: &mut Outlet, chain: Chain) -> Outcome {
    match call.params.flag(&COUNT)? {
        true => out.stream(0, |json, _| Ok(chain.write_count_json(json)?)),
        false => out.chain(chain),
    }
}

pub(crate) fn show(call: &Call, out: &mut Outlet) -> Outcome {
    let record = call.ledger.get(call.params.need::<String>(&ID)?)?;
    out.stream(2 * record.size_bytes(), |json, _| {
        record.write_json(json);
        Ok(())
    })
}

fn walk(call: &Call, out: &mut Outlet, direction: Direction) -> Outcome {
    let mut options = options(&call.params)?;
    let is_capped = out.is_hurried() && options.limit.is_none_or(|limit| limit > HURRIED_RECORDS);
    // These can walk far for few records.
    if out.is_hurried() && (options.hinges || options.next.is_some() || !options.kinds.is_empty()) {
        return out.give_up();
    }
    options.limit = if is_capped { Some(HURRIED_RECORDS) } else { options.limit };
    let chain = call.ledger.walk(call.params.need::<String>(&ID)?, direction, &options)?;
    if is_capped && chain.next.is_some() { out.give_up() } else { reply(call, out, chain) }
}

fn lineage(call: &Call, out: &mut Outlet) -> Outcome {
    walk(call, out, Direction::Up)
}

fn impact(call: &Call, out: &mut Outlet) -> Outcome {
    let filter = filter(&call.params, &FROM_KIND)?;
    match (call.params.has(&ID), filter.is_empty()) {
        (true, true) => walk(call, out, Direction::Down),
        (true, false) => Err(Problem::bad_request("give an id or a filter, not both")),
        _ if out.is_hurried() => out.give_up(),
        _ => reply(call, out, call.ledger.impact_of(&filter, &options(&call.params)?)?),
    }
}

fn find(call: &Call, out: &mut Outlet) -> Outcome {
    let (filter, options) = (filter(&call.params, &KIND)?, options(&call.params)?);
    match call.params.flag(&COUNT)? || out.is_embedded() {
        true => reply(call, out, call.ledger.find(&filter, &options)?),
        false => out
            .stream(32 << 10, |json, drain| call.ledger.find_json(&filter, &options, json, drain)),
    }
}

fn path(call: &Call, out: &mut Outlet) -> Outcome {
    let (from, to): (String, String) = (call.params.need(&FROM)?, call.params.need(&TO)?);
    reply(call, out, call.ledger.path(from, to, call.params.get(&AS_OF)?)?)
}

fn stale(call: &Call, out: &mut Outlet) -> Outcome {
    reply(call, out, call.ledger.stale(&options(&call.params)?)?)
}

fn diff(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.diff(call.params.need::<String>(&A)?, call.params.need::<String>(&B)?)?)
}

fn calibration(call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.calibration(call.params.flag(&UPSTREAM)?, call.params.get(&AS_OF)?)?)
}
