//! The console's pages. Each asks the ledger, and has the answer drawn.

use std::sync::LazyLock;

use axum::http::{HeaderValue, StatusCode, header};
use whyledger::{
    Chain, Checkpoint, Direction, Error, ExportFormat, Filter, GapFilter, GapStatus, Right, Seq,
    WalkOptions,
    openlineage::{ColumnOptions, Flow, Name, NameLineage},
    views::html::{
        Page, ROWS, Section, Visitor, audit, compare, datasets, frames,
        home::{self, Home},
        lineage,
        links::{self, Address},
        producers, record,
    },
};

use super::{HTML, THEN, destination};
use crate::{
    outlet::Outlet,
    params::{Form, Param},
    problem::Problem,
    route::{Call, Handler::Blocking, Outcome, Route, Takes},
    routes::{ID, audit as api_audit, openlineage::RUN_ID, questions},
};

/// How many decisions, and how many gaps, the first page shows.
const RECENT: usize = 6;
const NAMES: usize = 200;
const RUNS: usize = 20;
const USUAL_DEPTH: u32 = 3;

const QUICK: Param = Param::new("q", Form::Text, "An id, a subject, a producer or a label");
const BEFORE: Param = Param::new("before", Form::Count, "Only records before this seq");
const FROM: Param = Param::new("from", Form::Count, "The seq to go back from");
const OPEN: Param =
    Param::new("open", Form::Count, "A record beyond which the graph shows more").repeating();
const DIRECTION: Param = Param::new("direction", Form::Text, "up or down");
const SKIP: Param = Param::new("skip", Form::Count, "How many neighbours are left out");
const TEXT: Param = Param::new("text", Form::Text, "Part of a name");
const SIDES: [Param; 2] =
    [Param::new("a", Form::Text, "An id"), Param::new("b", Form::Text, "Another")];
/// A name may be empty, and a form's empty field is none.
const NAMED: [Param; 2] = [
    Param::new("namespace", Form::Text, "Its namespace"),
    Param::new("name", Form::Text, "Its name"),
];
const AROUND: &[&[Param]] = &[&NAMED, &[questions::DEPTH, crate::routes::NEXT]];

pub(super) static ALL: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let page = |path, handle| Route::get(path, Right::Query, "", Blocking(handle));
    let form = |path, handle| Route::post(path, Right::Audit, "", Blocking(handle));
    let routes = [
        page("/", first_page),
        page("/search", search).params(&[&[QUICK, ID, questions::KIND, BEFORE], questions::FILTER]),
        page("/record", one_record).params(&[&[questions::THE_ID, OPEN]]),
        page("/record.json", questions::show).params(&[&[questions::THE_ID]]),
        page("/outline", outline).params(&[&[questions::THE_ID, DIRECTION, SKIP]]),
        Route { right: Right::Audit, ..page("/gaps", gaps) }.params(&[api_audit::GAP_FILTER]),
        form("/gaps/ack", acknowledge).params(&[api_audit::ACKNOWLEDGEMENT, &[THEN]]),
        page("/audit", trail).params(&[&[FROM]]),
        form("/export", api_audit::export).params(api_audit::EXPORT),
        page("/producers", all_producers).params(&[&[TEXT, questions::UPSTREAM]]),
        page("/compare", two_chains).params(&[&SIDES]),
        page("/datasets", names).params(&[&[TEXT]]),
        page("/dataset", dataset).params(AROUND),
        page("/job", job).params(AROUND),
        page("/run", run).params(&[&[RUN_ID]]),
        page("/frames", latest_frames).params(&[&[BEFORE]]),
    ];
    let lists = Section::LISTS.map(|section| page(section.path, list).params(&[&[BEFORE]]));
    routes.into_iter().chain(lists).map(|route| route.takes(Takes::Form)).collect()
});

fn visitor(call: &Call) -> Visitor<'_> {
    let (grant, audits) = (call.ledger.grant(), call.ledger.require(Right::Audit).is_ok());
    Visitor {
        org: call.ledger.org(),
        role: grant.role,
        clearance: grant.clearance,
        audits,
        acknowledges: call.ledger.may_acknowledge(),
    }
}

fn address(call: &Call) -> Address {
    Address { path: call.path, pairs: call.params.pairs() }
}

fn show(call: &Call, out: &mut Outlet, page: &Page) -> Outcome {
    out.file(HTML, page.to_html(Some(&visitor(call))))
}

fn redirect(out: &mut Outlet, to: String) -> Outcome {
    out.status = StatusCode::SEE_OTHER;
    out.headers.extend(HeaderValue::try_from(to).map(|to| (header::LOCATION, to)));
    Ok(())
}

/// A mistake in a form is shown beside the form, as its message.
fn forgiving<T>(outcome: Result<T, Problem>) -> Result<Result<T, String>, Problem> {
    match outcome {
        Err(problem) if matches!(problem.status, 400 | 404) => Ok(Err(problem.detail)),
        outcome => outcome.map(Ok),
    }
}

fn of_section(section: Section) -> Filter {
    Filter { kinds: section.kinds.iter().map(|kind| (*kind).into()).collect(), ..Filter::default() }
}

fn latest(call: &Call, filter: &Filter) -> Result<Chain, Problem> {
    Ok(call.ledger.latest(filter, call.params.get(&BEFORE)?, ROWS)?)
}

fn first_page(call: &Call, out: &mut Outlet) -> Outcome {
    let (ledger, visitor) = (&call.ledger, visitor(call));
    let open = GapFilter {
        statuses: vec![GapStatus::Open],
        limit: Some(RECENT),
        newest_first: true,
        ..GapFilter::default()
    };
    let note = ledger.checkpoint().ok();
    let home = Home {
        decisions: ledger.latest(&of_section(Section::LISTS[0]), None, RECENT)?,
        gaps: visitor.audits.then(|| ledger.gaps(&open)).transpose()?,
        checkpoint: note.and_then(|note| Some((Checkpoint::parse_unverified(&note).ok()?, note))),
        key: ledger.key()?,
    };
    show(call, out, &home.page(&visitor)?)
}

fn search(call: &Call, out: &mut Outlet) -> Outcome {
    let (id, quick): (Option<String>, Option<String>) =
        (call.params.get(&ID)?, call.params.get(&QUICK)?);
    let named = id
        .as_ref()
        .or(quick.as_ref())
        .map(|id| call.ledger.get(id).or_else(|_| call.ledger.get(id.trim())));
    let found = match (named, quick) {
        (Some(Ok(record)), _) => return redirect(out, links::record(record.id())),
        (_, Some(text)) => {
            return redirect(
                out,
                links::to("/search", [(Filter::field_for(text.trim()), text.trim())]),
            );
        }
        (Some(Err(error)), None) => Err(error.into()),
        (None, None) => questions::filter(&call.params, &questions::KIND).and_then(|filter| {
            match latest(call, &filter)? {
                // Some producers write nothing but audit records.
                none if none.count() == 0
                    && filter.producer.is_some()
                    && filter.kinds.is_empty() =>
                {
                    latest(call, &Filter { kinds: vec!["audit".into(), "link".into()], ..filter })
                }
                found => Ok(found),
            }
        }),
    };
    show(
        call,
        out,
        &home::search(forgiving(found)?.as_ref().map_err(String::as_str), &address(call))?,
    )
}

fn list(call: &Call, out: &mut Outlet) -> Outcome {
    let section = Section::LISTS
        .into_iter()
        .find(|section| section.path == call.path)
        .unwrap_or(Section::LISTS[0]);
    show(call, out, &home::list(section, &latest(call, &of_section(section))?, &address(call))?)
}

/// The record that the parameter `id` names, with the view that it was found in.
fn alone(call: &Call) -> Result<(Chain, Seq), Problem> {
    let options = WalkOptions { limit: Some(0), ..WalkOptions::default() };
    let chain = call.ledger.walk(call.params.need::<String>(&ID)?, Direction::Up, &options)?;
    let root = chain.root.unwrap_or_default();
    Ok((chain, root))
}

fn one_record(call: &Call, out: &mut Outlet) -> Outcome {
    let (Chain { view, .. }, seq) = alone(call)?;
    let proof = call.ledger.prove(view.id(seq)?).ok();
    show(
        call,
        out,
        &record::page(
            &view,
            seq,
            proof.as_ref(),
            &call.params.all(&OPEN)?,
            &address(call),
            &visitor(call),
        )?,
    )
}

fn outline(call: &Call, out: &mut Outlet) -> Outcome {
    let (Chain { view, .. }, seq) = alone(call)?;
    let is_down = call.params.get::<String>(&DIRECTION)?.as_deref() == Some("down");
    let direction = if is_down { Direction::Down } else { Direction::Up };
    show(
        call,
        out,
        &lineage::outline_page(&view, seq, direction, call.params.get(&SKIP)?.unwrap_or(0))?,
    )
}

fn gaps(call: &Call, out: &mut Outlet) -> Outcome {
    let base = GapFilter { limit: Some(ROWS), newest_first: true, ..GapFilter::default() };
    show(
        call,
        out,
        &audit::gaps(
            forgiving(api_audit::matching_gaps(call, base))?.as_ref().map_err(String::as_str),
            &address(call),
            &visitor(call),
        ),
    )
}

fn acknowledge(call: &Call, out: &mut Outlet) -> Outcome {
    api_audit::acknowledged(call)?;
    redirect(out, destination(&call.params)?)
}

fn trail(call: &Call, out: &mut Outlet) -> Outcome {
    let formats: Vec<_> = ExportFormat::ALL.iter().map(|format| format.name()).collect();
    show(
        call,
        out,
        &audit::trail(
            &call.ledger.view()?,
            call.params.get(&FROM)?,
            &formats,
            &address(call),
            &visitor(call),
        )?,
    )
}

fn all_producers(call: &Call, out: &mut Outlet) -> Outcome {
    let calibration = call.ledger.calibration(call.params.flag(&questions::UPSTREAM)?, None)?;
    show(
        call,
        out,
        &producers::page(&calibration, &call.ledger.view()?.producers()?, &address(call)),
    )
}

fn two_chains(call: &Call, out: &mut Outlet) -> Outcome {
    let ids: Option<(String, String)> =
        call.params.get(&SIDES[0])?.zip(call.params.get(&SIDES[1])?);
    let diff =
        ids.map(|(a, b)| forgiving(call.ledger.diff(a, b).map_err(Problem::from))).transpose()?;
    let diff = diff.as_ref().map(|diff| diff.as_ref().map_err(String::as_str));
    show(call, out, &compare::page(&call.ledger.view()?, diff, &address(call))?)
}

fn names(call: &Call, out: &mut Outlet) -> Outcome {
    let text: String = call.params.get(&TEXT)?.unwrap_or_default();
    show(call, out, &datasets::list(&call.ledger.search_names(&text, NAMES)?, &address(call)))
}

fn around(
    call: &Call,
    walk: impl Fn(&Name, Flow, Option<u32>) -> Result<NameLineage, Error>,
) -> Result<datasets::Around, Problem> {
    let [namespace, name] =
        NAMED.map(|part| call.params.get::<String>(&part).map(Option::unwrap_or_default));
    let (name, depth) =
        (Name::new(namespace?, name?), call.params.get(&questions::DEPTH)?.unwrap_or(USUAL_DEPTH));
    let sides =
        [walk(&name, Flow::Upstream, Some(depth))?, walk(&name, Flow::Downstream, Some(depth))?];
    Ok(datasets::Around { name, sides, depth, address: address(call) })
}

fn dataset(call: &Call, out: &mut Outlet) -> Outcome {
    let ledger = &call.ledger;
    let around = around(call, |name, flow, depth| ledger.dataset_lineage(name, flow, depth))?;
    let versions =
        ledger.dataset_versions(&around.name, RUNS, call.params.get(&crate::routes::NEXT)?)?;
    let direct = ColumnOptions { depth: Some(1), ..ColumnOptions::default() };
    show(
        call,
        out,
        &around.dataset(&versions, &ledger.column_lineage(&around.name, Flow::Upstream, &direct)?),
    )
}

fn job(call: &Call, out: &mut Outlet) -> Outcome {
    let around = around(call, |name, flow, depth| call.ledger.job_lineage(name, flow, depth))?;
    show(
        call,
        out,
        &around.job(&call.ledger.job_runs(
            &around.name,
            RUNS,
            call.params.get(&crate::routes::NEXT)?,
        )?),
    )
}

fn run(call: &Call, out: &mut Outlet) -> Outcome {
    show(call, out, &datasets::run(&call.ledger.run(&call.params.need::<String>(&RUN_ID)?)?))
}

fn latest_frames(call: &Call, out: &mut Outlet) -> Outcome {
    show(
        call,
        out,
        &frames::page(
            &call.ledger.latest_frames(call.params.get(&BEFORE)?, ROWS)?,
            &address(call),
        )?,
    )
}
