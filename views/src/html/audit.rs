//! The gaps, and the audit trail.

use maud::{Html, html};
use whyledger_ledger::Result;
use whyledger_query::{Gaps, View};
use whyledger_schema::{Gap, GapCode, GapStatus, Seq};

use super::{
    Page, ROWS, Section, Visitor,
    links::{self, Address},
    parts::{
        self, Shown, choice, counted, empty, field, gap_status, instant, line, meaning, number,
        pager, table,
    },
};

/// What the ledger says of a gap, and who acknowledged it.
pub(super) fn gap_details(gap: &Gap) -> Html {
    html! {
        @if let Some(message) = &gap.message { (line(message)) "." }
        @if let Some(reviewer) = &gap.acknowledged_by { " Acknowledged by " (line(reviewer)) "." }
    }
}

/// The form that acknowledges an open gap, and then comes back to `address`.
pub(super) fn acknowledgement(gap: &Gap, address: &Address, visitor: &Visitor<'_>) -> Html {
    html! { @if gap.status == GapStatus::Open && visitor.acknowledges {
        details.acknowledge {
            summary { "Acknowledge" }
            form.fields method="post" action="/gaps/ack" {
                input type="hidden" name="seq" value=(gap.seq);
                input type="hidden" name="then" value=(address.with("", ""));
                label { "As reviewer" input name="by" required pattern="reviewer:.+" placeholder="reviewer:name" title="reviewer: and then your name"; }
                label { "Reason" input name="reason" required; }
                button { "Put on record" }
            }
        }
    } }
}

/// With the address and visitor of its `page`, each open gap can be acknowledged.
pub(super) fn gap_table(gaps: &Gaps, page: Option<(&Address, &Visitor<'_>)>) -> Html {
    let rows = html! { @for gap in &gaps.gaps { tr {
        td { (gap_status(gap.status)) }
        td.wide {
            strong { (meaning(gap.code)) } " " span.kind { (gap.code) }
            div.gist { (gap_details(gap)) }
            @if let Some((address, visitor)) = page { (acknowledgement(gap, address, visitor)) }
        }
        td { @match &gap.record {
            Some(id) => a.name href=(links::record(id)) { (line(id)) },
            None => span.muted { "Nothing was stored" },
        } }
        td { (instant(Some(&gap.recorded_at))) }
    } } };
    table("Gaps", &["Status", "What is missing", "Record", "Found"], rows)
}

/// The gaps that match, newest first, or what was wrong with the filter.
pub fn gaps(
    found: std::result::Result<&Gaps, &str>,
    address: &Address,
    visitor: &Visitor<'_>,
) -> Page {
    Section::GAPS.page(html! {
        section.card { form.fields action="/gaps" {
            (choice(address, "Status", "status", GapStatus::ALL.iter().map(|status| status.name())))
            (choice(address, "Code", "code", GapCode::ALL.iter().map(|code| code.name())))
            (field(address, "Producer", "producer", "text", "agent:scorer"))
            (field(address, "In the chain of", "for", "text", "A record's id"))
            (field(address, "Found from", "since", "date", ""))
            (field(address, "Found until", "until", "date", ""))
            button { "Filter" }
        } }
        @if let Err(complaint) = found { p.notice.gap role="alert" { (line(complaint)) } }
        @if let Ok(gaps) = found { section.card {
            div.bar {
                h2 { (counted(gaps.summary.total as usize, "gap")) @if !address.get("next").is_empty() { " from here on" } }
                span { @for (code, count) in &gaps.summary.by_code { a.chip href=(address.with("code", code.name())) { (code) " " (number(count)) } " " } }
            }
            @if gaps.gaps.is_empty() { (empty("No gap matches.")) } @else { (gap_table(gaps, Some((address, visitor)))) }
            (pager(address, "next", gaps.next.map(|next| next.to_string())))
        } }
    })
}

/// The records from `from` backwards, or from the last, and the form that exports in any of `formats`.
pub fn trail(
    view: &View,
    from: Option<Seq>,
    formats: &[&str],
    address: &Address,
    visitor: &Visitor<'_>,
) -> Result<Page> {
    let end = from.map_or(view.size(), |from| from.saturating_add(1).min(view.size()));
    let start = end.saturating_sub(ROWS as Seq);
    let rows = html! { @for shown in Shown::all(view, (start..end).rev())? {
        @let record = &shown.record;
        tr {
            td.number { (number(record.seq())) }
            td.wide { (shown.link()) " " span.kind { (record.kind()) } (shown.badges()) div.gist { (shown.gist()) } }
            td { (parts::producer(record.produced_by())) }
            td { (instant(Some(record.recorded_at()))) }
        }
    } };
    Ok(Section::AUDIT.page(html! {
        @if visitor.audits { section.card {
            h2 { "Export" }
            form.fields method="post" action="/export" {
                label { "Format" select name="format" { @for format in formats { option { (format) } } } }
                label { "Only the chain of" input name="why" placeholder="A record's id"; }
                label { "Or only the subject" input name="subject"; }
                label { "Reason" input name="reason"; }
                button { "Export" }
            }
            p.muted { "Anyone can verify a bundle offline. Each export is itself put on record." }
        } }
        section.card {
            div.bar {
                h2 { "Records " (number(start)) " to " (number(end - 1)) }
                form.inline action="/audit" { label { "Go to" input type="number" min="0" name="from" value=(address.get("from")); } button.plain { "Go" } }
            }
            (table("Records by sequence number", &["Seq", "Record", "Producer", "Recorded"], rows))
            (pager(address, "from", start.checked_sub(1).map(|from| from.to_string())))
        }
    }))
}
