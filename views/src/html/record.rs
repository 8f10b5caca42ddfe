//! One record: what it says, what it rests on, what rests on it, and its proof.

use maud::{Html, html};
use whyledger_ledger::{InclusionProof, Result};
use whyledger_query::{Direction, View};
use whyledger_schema::{GapStatus, Kind, Seq};

use super::{
    Page, Section, Visitor, audit, frames, kinds, lineage,
    links::{self, Address},
    parts::{
        self, Shown, actor_tag, confidence, gap_status, instant, line, meaning, number, prose,
    },
    value,
};

/// How many of a record's subjects, and of its labels, are shown.
const TAGS: usize = 50;

/// The page of the record `seq`. `proof` is missing if no checkpoint can be signed, and
/// `unfolded` are the records beyond which its graph shows more.
pub fn page(
    view: &View,
    seq: Seq,
    proof: Option<&InclusionProof>,
    unfolded: &[Seq],
    address: &Address,
    visitor: &Visitor<'_>,
) -> Result<Page> {
    let shown = Shown::read(view, seq)?;
    let (record, caption) = (&shown.record, shown.caption());
    let has_lineage = !Kind::of(record.kind()).is_bookkeeping();
    let body = html! {
        header.title {
            p { span.kind { (record.kind()) } " Record " (number(seq)) (shown.badges()) }
            h1.long[caption.len() > 32] { (line(&caption)) }
            @if caption != record.id() { p { code { (line(record.id())) } } }
            div.actions {
                (kinds::related_pages(record))
                @if has_lineage {
                    @let other = record.supersedes().or(record.superseded_by()).unwrap_or_default();
                    a.button href=(links::to("/compare", [("a", record.id()), ("b", other)])) { "Compare" }
                }
                a.button href=(links::to("/record.json", [("id", record.id())])) { "JSON" }
                @if visitor.audits && has_lineage {
                    form method="post" action="/export" {
                        input type="hidden" name="why" value=(record.id());
                        button.plain name="format" value="bundle" { "Export the proof" }
                        button name="format" value="html" { "Export an explanation" }
                    }
                }
            }
        }
        (notices(view, &shown, address, visitor)?)
        @if let Some(judged) = record.control().frame { (frames::verdict_of(view, record, judged)?) }
        div.pair { (statement(&shown)) (provenance(view, &shown)?) }
        (kinds::section(view, &shown)?)
        @if has_lineage { (lineage_of(view, seq, unfolded, address)?) }
        (proof_of(&shown, proof))
    };
    Ok(Page {
        title: crate::terminal::clipped(&caption, 80).to_string(),
        section: Section::of_kind(record.kind()),
        body,
    })
}

fn notices(view: &View, shown: &Shown, address: &Address, visitor: &Visitor<'_>) -> Result<Html> {
    let marks = view.marks(shown.record.seq())?;
    let erasure = marks.erasure.map(|seq| view.record(seq)).transpose()?;
    Ok(html! {
        @if let Some(successor) = shown.record.superseded_by() {
            p.notice.superseded { strong { "Superseded." } " It was corrected by " a href=(links::record(successor)) { (line(successor)) } "." }
        }
        @if let Some(erasure) = erasure {
            p.notice.erased { strong { "Erased" } " by " (line(erasure.produced_by())) " at " (instant(Some(erasure.recorded_at())))
                @if let Some(reason) = erasure.rationale() { ": " (line(&reason)) } }
        }
        @for gap in &shown.gaps {
            div.notice.gap[gap.status == GapStatus::Open] {
                p { (gap_status(gap.status)) " " strong { (meaning(gap.code)) "." } " " (audit::gap_details(gap)) }
                (audit::acknowledgement(gap, address, visitor))
            }
        }
    })
}

fn statement(shown: &Shown) -> Html {
    let (record, body) = (&shown.record, shown.record.body());
    html! { section.card {
        h2 { "What it says" }
        @match shown.absence() {
            Some(absence) => (parts::empty(absence)),
            None => {
                @if body.value != "null" { div.lead.long[body.value.len() > 200] { (value::full(body.value)) } }
                h3 { "Why" }
                p { (prose(&record.rationale().unwrap_or_default())) }
                @if !body.details.is_empty() {
                    details open[body.details.len() < 400 && record.kind() != "access"] { summary { "Details" } (value::full(body.details)) }
                }
            }
        }
    } }
}

fn provenance(view: &View, shown: &Shown) -> Result<Html> {
    let (record, control) = (&shown.record, shown.record.control());
    let (subjects, labels) =
        (record.subjects(), record.body().label_pairs().take(TAGS).collect::<Vec<_>>());
    let linked =
        |seq: Seq| view.id(seq).map(|id| html! { a href=(links::record(id)) { (line(id)) } " " });
    Ok(html! { section.card {
        h2 { "Who and when" }
        dl.facts {
            dt { "Producer" }
            dd { (actor_tag(record.produced_by())) " " (parts::producer(record.produced_by())) @if control.signed.is_some() { " " (parts::badge(["good", "✓", "Signed"])) } }
            dt { "Confidence" } dd { (confidence(record)) }
            dt { "Claimed time" } dd { (instant(record.produced_at())) }
            dt { "Recorded" } dd { (instant(Some(record.recorded_at()))) }
            dt { "Visibility" } dd { (record.visibility()) }
            @if let Some(corrected) = record.supersedes() { dt { "Corrects" } dd { a href=(links::record(corrected)) { (line(corrected)) } } }
            @if !subjects.is_empty() {
                dt { "About" }
                dd { @for subject in subjects.iter().take(TAGS) { a.chip href=(links::search("subject", subject)) { (line(subject)) } " " } }
            }
            @if !labels.is_empty() {
                dt { "Labels" }
                dd { @for (key, text) in &labels { @let label = format!("{key}={text}"); a.chip href=(links::search("label", &label)) { (line(&label)) } " " } }
            }
            @if let Some(source) = control.source { dt { "Imported from" } dd { a href=(links::record(view.id(source)?)) { "The document in record " (number(source)) } } }
            @if !control.targets.is_empty() { dt { "Concerns" } dd { @for target in control.targets.iter().take(TAGS) { (linked(*target)?) } } }
        }
    } })
}

fn lineage_of(view: &View, seq: Seq, unfolded: &[Seq], address: &Address) -> Result<Html> {
    let key = html! { "Arrows lead from a source to what rests on it; a dashed one is inferred. People's records have round ends. Choose a box to open it, or a " strong { "+" } " to unfold more." };
    let sides = [
        (Direction::Up, "Upstream: what it rests on"),
        (Direction::Down, "Downstream: what rests on it"),
    ];
    Ok(html! {
        (lineage::figure("Lineage", lineage::graph(view, seq, Some(address), unfolded)?, key))
        @for (direction, heading) in sides {
            section.card {
                div.bar { h2 { (heading) } span.muted { (lineage::size(view, seq, direction)?) } }
                (lineage::outline(view, seq, direction, 0)?)
            }
        }
    })
}

fn proof_of(shown: &Shown, proof: Option<&InclusionProof>) -> Html {
    html! { section.card {
        h2 { "Proof" }
        dl.facts { dt { "Hash" } dd { code { (shown.record.hash()) } } }
        @match proof {
            Some(proof) => {
                p { "This hash covers the record and all that it is stated to rest on. " (parts::counted(proof.path.len(), "more hash"))
                    " lead from it to a checkpoint that the ledger has signed, so it cannot change unnoticed." }
                details { summary { "The inclusion proof, for any C2SP verifier" } pre { (proof) } }
            }
            None => (parts::empty("No signed checkpoint covers it yet.")),
        }
    } }
}
