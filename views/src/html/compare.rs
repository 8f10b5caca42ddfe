//! Two chains side by side.

use maud::{Html, html};
use whyledger_ledger::Result;
use whyledger_query::{Diff, View};
use whyledger_schema::Record;

use super::{
    Page, Section,
    links::Address,
    parts::{Shown, badge, counted, empty, field, line, number},
};

/// How many pairs are shown, and how many records that only one side has.
const SHOWN: usize = 100;

/// The form, and the comparison or what was wrong with it, once two ids are given.
pub fn page(
    view: &View,
    diff: Option<std::result::Result<&Diff, &str>>,
    address: &Address,
) -> Result<Page> {
    Ok(Section::COMPARE.page(html! {
        section.card { form.fields action="/compare" {
            (field(address, "First record", "a", "text", "Its id"))
            (field(address, "Second record", "b", "text", "Its id"))
            button { "Compare" }
        } }
        @match diff {
            Some(Ok(diff)) => (sides(view, diff)?),
            Some(Err(complaint)) => p.notice.gap role="alert" { (line(complaint)) },
            None => (empty("Give two ids, such as a decision and the one that replaced it.")),
        }
    }))
}

fn sides(view: &View, diff: &Diff) -> Result<Html> {
    let entry = |record: &Record| Shown::of(view, record.clone()).map(|shown| shown.summary());
    let cut = |count: usize| html! { @if count > SHOWN { p.muted { "And " (number(count - SHOWN)) " more." } } };
    Ok(html! {
        div.figures {
            div { strong { (number(diff.changed.len())) } "paired" }
            div { strong { (number(diff.dropped.len())) } "only in the first" }
            div { strong { (number(diff.added.len())) } "only in the second" }
            div { strong { (number(diff.shared)) } "in both" }
        }
        section.card {
            h2 { "Counterparts" }
            @if diff.changed.is_empty() { (empty("These are one and the same record.")) }
            @for change in diff.changed.iter().take(SHOWN) { div.change {
                p {
                    @if change.first { (badge(["gap", "◆", "The chains part here"])) " " }
                    @for field in &change.fields { (badge(["superseded", "≠", field.name()])) " " }
                    @if !change.values_compared { (badge(["hidden", "●", "Values not compared"])) }
                    @else if change.fields.is_empty() { (badge(["good", "=", "They say the same"])) }
                }
                div.pair { div { (entry(&change.from)?) } div { (entry(&change.to)?) } }
            } }
            (cut(diff.changed.len()))
        }
        div.pair { @for (root, records) in [(&diff.a, &diff.dropped), (&diff.b, &diff.added)] {
            section.card {
                div.bar { h2 { "Only behind " (line(root)) } span.muted { (counted(records.len(), "record")) } }
                @if records.is_empty() { (empty("Nothing.")) }
                @else { ul.group { @for record in records.iter().take(SHOWN) { li { (entry(record)?) } } } }
                (cut(records.len()))
            }
        } }
    })
}
