//! What a record of some kinds shows before its lineage.

use maud::{Html, html};
use whyledger_formats::openlineage::answers::Name;
use whyledger_ledger::Result;
use whyledger_query::{Direction, View};
use whyledger_schema::{Kind, Record, Seq, json};

use super::{
    links,
    parts::{self, Shown, badge, empty, line, number, prose, table},
    value,
};

/// How many records one group shows. The outline reaches the rest.
const GROUP: usize = 12;
const RULES: usize = 500;

pub(super) fn section(view: &View, shown: &Shown) -> Result<Html> {
    let (record, seq) = (&shown.record, shown.record.seq());
    let (heading, body) = match Kind::of(record.kind()) {
        Kind::Memory => (
            "The signals it came from",
            group(view, view.neighbours(seq, Direction::Up)?, summary)?,
        ),
        Kind::Report => (
            "Its synthesis, and the signals beneath",
            group(view, view.neighbours(seq, Direction::Up)?, synthesis)?,
        ),
        Kind::Access if shown.absence().is_none() => ("Rule-by-rule trace", trace(record)),
        Kind::Investigation => {
            let (hypotheses, _) = neighbours(view, seq, Direction::Down, Kind::Hypothesis)?;
            (
                "Hypotheses",
                group(view, hypotheses, |view, shown| {
                    Ok(html! { (shown.summary()) (hypothesis(view, shown)?) })
                })?,
            )
        }
        Kind::Hypothesis => ("For and against", hypothesis(view, shown)?),
        _ => return Ok(html! {}),
    };
    Ok(html! { section.card { h2 { (heading) } (body) } })
}

/// A record's neighbours of one kind, and its others.
fn neighbours(
    view: &View,
    seq: Seq,
    direction: Direction,
    kind: Kind,
) -> Result<(Vec<Seq>, Vec<Seq>)> {
    let (mut of_kind, mut others) = (Vec::new(), Vec::new());
    for next in view.neighbours(seq, direction)? {
        (if view.kind(next)? == kind { &mut of_kind } else { &mut others }).push(next);
    }
    Ok((of_kind, others))
}

fn summary(_: &View, shown: &Shown) -> Result<Html> {
    Ok(shown.summary())
}

fn group(view: &View, seqs: Vec<Seq>, show: fn(&View, &Shown) -> Result<Html>) -> Result<Html> {
    Ok(html! {
        @if seqs.is_empty() { (empty("None is recorded.")) } @else {
            ul.group {
                @for shown in Shown::all(view, seqs.iter().copied().take(GROUP))? { li { (show(view, &shown)?) } }
                @if seqs.len() > GROUP { li.muted { "And " (number(seqs.len() - GROUP)) " more, in the outline." } }
            }
        }
    })
}

fn synthesis(view: &View, shown: &Shown) -> Result<Html> {
    let beneath = view.neighbours(shown.record.seq(), Direction::Up)?;
    Ok(
        html! { (shown.summary()) @if !beneath.is_empty() { div.beneath { h3 { "Drawn from" } (group(view, beneath, summary)?) } } },
    )
}

fn hypothesis(view: &View, shown: &Shown) -> Result<Html> {
    let (_, mut evidence) =
        neighbours(view, shown.record.seq(), Direction::Up, Kind::Investigation)?;
    // What it corrects is a parent too, but no support.
    let corrected = view.superseded(shown.record.seq())?;
    evidence.retain(|seq| Some(*seq) != corrected);
    let (probes, _) = neighbours(view, shown.record.seq(), Direction::Down, Kind::Probe)?;
    Ok(html! { div.pair {
        div.beneath { h3 { "Supporting evidence" } (group(view, evidence, summary)?) }
        div.beneath { h3 { "Adversarial probes" } (group(view, probes, summary)?) }
    } })
}

fn trace(record: &Record) -> Html {
    let steps = json::elements(record.detail("ruleTrace").unwrap_or_default());
    let text = |step, name| json::member(step, name).and_then(json::text).unwrap_or_default();
    let rows = html! { @for (step, index) in steps.take(RULES).zip(1..) {
        @let result = json::member(step, "result").unwrap_or_default();
        @let word = json::text(result).unwrap_or(result.into());
        tr {
            td { (index) }
            td title=(text(step, "rule")) { code { (line(&text(step, "rule"))) } }
            td { @match &*word.to_lowercase() {
                "pass" | "passed" | "allow" | "allowed" | "true" => (badge(["good", "✓", &word])),
                "fail" | "failed" | "deny" | "denied" | "false" => (badge(["gap", "✕", &word])),
                _ => (line(&word)),
            } }
            td.wide { (prose(&text(step, "reason"))) }
        }
    } };
    html! {
        dl.facts {
            dt { "Reviewer" } dd { (parts::producer(record.produced_by())) }
            dt { "Session" } dd { (value::full(record.detail("sessionId").unwrap_or("null"))) }
        }
        (table("Rules", &["Step", "Rule", "Result", "Reason"], rows))
    }
}

/// For a record of the OpenLineage importer: the pages of its dataset and its run.
pub(super) fn related_pages(record: &Record) -> Html {
    let is_imported =
        record.kind().starts_with("openlineage.") && record.control().source.is_some();
    let part =
        |name| json::member(record.body().value, name).and_then(json::text).map(String::from);
    html! { @if is_imported {
        @if let Some((namespace, name)) = part("namespace").zip(part("name")) {
            a.button href=(links::named("/dataset", &Name::new(namespace, name))) { "Its dataset" }
        }
        @if let Some(run) = record.label("run") { a.button href=(links::run(&run)) { "Its run" } }
    } }
}
