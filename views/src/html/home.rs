//! The first page, the search, and the lists of one sort of record.

use maud::{Html, html};
use whyledger_ledger::{Checkpoint, Result, VerifierKey};
use whyledger_query::{Chain, Gaps};
use whyledger_schema::KINDS;

use super::{
    Page, Section, Visitor, audit,
    links::Address,
    parts::{Shown, empty, field, number, pager, record_table},
};

/// What the first page shows.
pub struct Home {
    /// The latest decisions.
    pub decisions: Chain,
    /// The latest open gaps, if the visitor may audit them.
    pub gaps: Option<Gaps>,
    /// The current checkpoint and its note, if one can be signed.
    pub checkpoint: Option<(Checkpoint, String)>,
    /// The key that checks it.
    pub key: VerifierKey,
}

impl Home {
    /// The page.
    pub fn page(&self, visitor: &Visitor<'_>) -> Result<Page> {
        let Self { decisions, gaps, checkpoint, key } = self;
        let body = html! {
            header.title { h1 { "The ledger of " (visitor.org) } p { "Who said it, when, why and from what." } }
            div.figures {
                a href="/audit" { strong { (number(decisions.view.size())) } (if decisions.view.size() == 1 { "record" } else { "records" }) }
                @if let Some(gaps) = gaps { a href="/gaps?status=open" { strong { (number(gaps.summary.total)) } (if gaps.summary.total == 1 { "open gap" } else { "open gaps" }) } }
                @if let Some((checkpoint, _)) = checkpoint { a href="#checkpoint" { strong { (number(checkpoint.size)) } "under a signed checkpoint" } }
            }
            section.card { h2 { "Search" } (form(&Address::default())) }
            section.card {
                div.bar { h2 { "Recent decisions" } a href="/decisions" { "All decisions" } }
                (records("Recent decisions", decisions, "No decision is recorded yet.")?)
            }
            @if let Some(gaps) = gaps {
                section.card {
                    div.bar { h2 { "Open gaps" } a href="/gaps" { "All gaps" } }
                    @if gaps.gaps.is_empty() { (empty("Nothing is missing.")) } @else { (audit::gap_table(gaps, None)) }
                }
            }
            section.card #checkpoint {
                h2 { "Current checkpoint" }
                @match checkpoint {
                    Some((checkpoint, note)) => {
                        dl.facts {
                            dt { "Records" } dd { (number(checkpoint.size)) }
                            dt { "Root" } dd { code { (checkpoint.root) } }
                            dt { "Key" } dd { code { (key) } }
                        }
                        details { summary { "The signed note. Keep a copy elsewhere, and no history before it can be rewritten unnoticed." } pre { (note) } }
                    }
                    None => (empty("No checkpoint can be signed at the moment.")),
                }
            }
        };
        Ok(Page { title: visitor.org.into(), section: Some(Section::HOME), body })
    }
}

fn form(address: &Address) -> Html {
    html! { form.fields role="search" aria-label="By field" action="/search" {
        (field(address, "Id", "id", "text", ""))
        (field(address, "Subject", "subject", "text", "candidate:1041"))
        (field(address, "Producer", "producer", "text", "agent:scorer"))
        label { "Kind" input name="kind" value=(address.get("kind")) list="kinds"; }
        datalist #kinds { @for rule in KINDS.iter().filter(|rule| !rule.name.contains('.')) { option value=(rule.name) {} } }
        (field(address, "Label", "label", "text", "model=v7"))
        (field(address, "Produced from", "since", "date", ""))
        (field(address, "Produced until", "until", "date", ""))
        button { "Search" }
    } }
}

fn records(name: &str, found: &Chain, if_none: &str) -> Result<Html> {
    let shown = Shown::all(&found.view, found.steps.iter().map(|step| step.seq))?;
    Ok(if shown.is_empty() { empty(if_none) } else { record_table(name, &shown) })
}

fn paged(name: &str, found: &Chain, address: &Address, if_none: &str) -> Result<Html> {
    let next = found.steps.last().filter(|_| found.truncated).map(|last| last.seq.to_string());
    Ok(html! { (records(name, found, if_none)?) (pager(address, "before", next)) })
}

/// The records that a search found, newest first, or what was wrong with it.
pub fn search(found: std::result::Result<&Chain, &str>, address: &Address) -> Result<Page> {
    let body = html! {
        header.title { h1 { "Search" } p { "Newest first. A record must meet every condition, exactly as it is typed. Audit records come only with the kind audit." } }
        section.card { (form(address)) }
        @match found {
            Ok(found) => section.card { h2 { "Results" } (paged("Results", found, address, "No record matches.")?) },
            Err(complaint) => p.notice.gap role="alert" { (super::parts::line(complaint)) },
        }
    };
    Ok(Page { title: "Search".into(), section: None, body })
}

/// A section's records, newest first.
pub fn list(section: Section, found: &Chain, address: &Address) -> Result<Page> {
    Ok(section.page(
        html! { section.card { (paged(section.title, found, address, "None is recorded yet.")?) } },
    ))
}
