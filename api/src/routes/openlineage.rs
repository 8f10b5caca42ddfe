//! OpenLineage: the paths that its clients send to, and questions by name.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger::{
    Right,
    openlineage::{
        BatchReport, ColumnLineage, ColumnOptions,
        Flow::{self, Downstream, Upstream},
        Matches, Name, NameLineage, PAGE_RUNS, RunDetails, Runs, Versions,
    },
};

use super::{LIMIT, NEXT};
use crate::{
    outlet::{JSON, Outlet},
    params::{Form, Param},
    problem::Problem,
    route::{Call, Handler::Blocking, Outcome, Route, Takes},
};

const NAMED: &[Param] = &[NAMESPACE, NAME];
const NAMESPACE: Param = Param::new("namespace", Form::Text, "Its namespace").required();
const NAME: Param = Param::new("name", Form::Text, "Its name").required();
const DEPTH: Param = Param::new("depth", Form::Count, "Go no further than this many steps");
const FIELD: Param = Param::new("field", Form::Text, "One column; all the dataset's by default");
const FILTERS: Param = Param::new(
    "filters",
    Form::Flag,
    "Also follow columns that bear on all rows, as in joins and filters",
);
pub(crate) const RUN_ID: Param = Param::new("id", Form::Text, "Its runId").required();
const TEXT: Param = Param::new("text", Form::Text, "Part of a namespace or a name, in any case");

#[derive(Serialize, JsonSchema)]
struct EventReceipt {
    /// Whether the event was there already.
    duplicate: bool,
}

pub(super) fn routes() -> Vec<Route> {
    let ask = |path, summary, handle| Route::get(path, Right::Query, summary, Blocking(handle));
    let walk = |path, summary, handle| {
        ask(path, summary, handle).params(&[NAMED, &[DEPTH]]).gives::<NameLineage>()
    };
    let trace = |path, summary, handle| {
        ask(path, summary, handle)
            .params(&[NAMED, &[FIELD, DEPTH, FILTERS]])
            .gives::<ColumnLineage>()
    };
    vec![
        Route::post(
            "/api/v1/lineage",
            Right::Append,
            "Take an OpenLineage event",
            Blocking(receive),
        )
        .takes(Takes::File(JSON))
        .gives::<EventReceipt>()
        .creates(),
        Route::post(
            "/api/v1/lineage/batch",
            Right::Append,
            "Take an array of OpenLineage events, and report any that are refused",
            Blocking(|call, out| out.json(&call.ledger.receive_events(&call.body)?)),
        )
        .takes(Takes::Batch)
        .gives::<BatchReport>(),
        walk("/v1/dataset/upstream", "The datasets and jobs that feed a dataset", |call, out| {
            dataset(Upstream, call, out)
        }),
        walk(
            "/v1/dataset/downstream",
            "The datasets and jobs that a dataset feeds",
            |call, out| dataset(Downstream, call, out),
        ),
        walk("/v1/job/upstream", "The datasets and jobs that feed a job", |call, out| {
            job(Upstream, call, out)
        }),
        walk("/v1/job/downstream", "The datasets and jobs that a job feeds", |call, out| {
            job(Downstream, call, out)
        }),
        trace("/v1/column/upstream", "The columns that feed a dataset's", |call, out| {
            column(Upstream, call, out)
        }),
        trace("/v1/column/downstream", "The columns that a dataset's feed", |call, out| {
            column(Downstream, call, out)
        }),
        ask("/v1/dataset/versions", "A dataset's versions, the latest first", |call, out| {
            out.json(&call.ledger.dataset_versions(
                &name(call)?,
                limit(call)?,
                call.params.get(&NEXT)?,
            )?)
        })
        .params(&[NAMED, &[LIMIT, NEXT]])
        .gives::<Versions>(),
        ask("/v1/job/runs", "A job's runs, the latest first", |call, out| {
            out.json(&call.ledger.job_runs(&name(call)?, limit(call)?, call.params.get(&NEXT)?)?)
        })
        .params(&[NAMED, &[LIMIT, NEXT]])
        .gives::<Runs>(),
        ask("/v1/job/run", "One run, and the runs that it launched", |call, out| {
            out.json(&call.ledger.run(&call.params.need::<String>(&RUN_ID)?)?)
        })
        .params(&[&[RUN_ID]])
        .gives::<RunDetails>(),
        ask("/v1/dataset/search", "The datasets and jobs whose names hold a text", |call, out| {
            let text: String = call.params.get(&TEXT)?.unwrap_or_default();
            out.json(&call.ledger.search_names(&text, limit(call)?)?)
        })
        .params(&[&[TEXT, LIMIT]])
        .gives::<Matches>(),
    ]
}

fn receive(call: &Call, out: &mut Outlet) -> Outcome {
    let is_new = call.ledger.receive_event(&call.body)?;
    if is_new {
        out.status = StatusCode::CREATED;
    }
    out.json(&EventReceipt { duplicate: !is_new })
}

fn name(call: &Call) -> Result<Name, Problem> {
    Ok(Name::new(call.params.need::<String>(&NAMESPACE)?, call.params.need::<String>(&NAME)?))
}

fn limit(call: &Call) -> Result<usize, Problem> {
    Ok(call.params.get(&LIMIT)?.unwrap_or(PAGE_RUNS))
}

fn dataset(flow: Flow, call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.dataset_lineage(&name(call)?, flow, call.params.get(&DEPTH)?)?)
}

fn job(flow: Flow, call: &Call, out: &mut Outlet) -> Outcome {
    out.json(&call.ledger.job_lineage(&name(call)?, flow, call.params.get(&DEPTH)?)?)
}

fn column(flow: Flow, call: &Call, out: &mut Outlet) -> Outcome {
    let params = &call.params;
    let options = ColumnOptions {
        field: params.get(&FIELD)?,
        depth: params.get(&DEPTH)?,
        filters: params.flag(&FILTERS)?,
    };
    out.json(&call.ledger.column_lineage(&name(call)?, flow, &options)?)
}
