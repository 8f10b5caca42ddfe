//! Providers' frames, and what their signatures came to.

use maud::{Html, html};
use whyledger_ledger::Result;
use whyledger_query::{Chain, View};
use whyledger_schema::{
    Record,
    cgp::{FrameVerdict, Judged},
    json,
};

use super::{
    Page, Section,
    links::{self, Address},
    parts::{self, Shown, badge, empty, instant, line, pager, table},
};

fn verdict(verdict: FrameVerdict) -> Html {
    badge(match verdict {
        FrameVerdict::Valid => ["good", "✓", verdict.name()],
        FrameVerdict::ValidIdentityOnly | FrameVerdict::Unattested => {
            ["superseded", "△", verdict.name()]
        }
        _ => ["gap", "▲", verdict.name()],
    })
}

fn meaning(verdict: FrameVerdict) -> &'static str {
    use FrameVerdict::*;
    match verdict {
        Valid => "A trusted key signed its id, digest and provenance.",
        ValidIdentityOnly => {
            "A trusted key signed its id and provenance, but nothing that binds its text."
        }
        Unattested => "It came without a signature.",
        NoTrustedKey => "The key that it names is not trusted for this provider.",
        KeyNotInService => "It arrived when its key was not in service.",
        UnknownAlgorithm => "Its signature is of a sort that cannot be checked here.",
        CommitmentMismatch => "It is not what the provider signed.",
        BadSignature => "Its signature is forged, or another key's.",
        _ => "Its signature or proof cannot be read.",
    }
}

fn text_check(judged: Judged) -> Html {
    badge(match judged.content_matches {
        Some(true) => ["good", "✓", "Matches its digest"],
        Some(false) => ["gap", "▲", "Does not match its digest"],
        None => ["superseded", "△", "Nothing to check"],
    })
}

/// A frame's verdict, on its own page.
pub(super) fn verdict_of(view: &View, record: &Record, judged: Judged) -> Result<Html> {
    Ok(html! { section.card {
        h2 { "The provider's signature" }
        dl.facts {
            dt { "Verdict" } dd { (verdict(judged.verdict)) " " (meaning(judged.verdict)) }
            dt { "Its text" } dd { (text_check(judged)) }
            dt { "Provider" } dd { (parts::producer(record.produced_by())) }
            @if let Some(key) = judged.key { dt { "Key" } dd { a href=(links::record(view.id(key)?)) { "Trusted in record " (key) } } }
        }
        p.muted { "Nothing signs a frame's title, address, times or cost, nor the question that it answered." }
    } })
}

/// The latest frames.
pub fn page(found: &Chain, address: &Address) -> Result<Page> {
    let frames = Shown::all(&found.view, found.steps.iter().map(|step| step.seq))?;
    let rows = html! { @for shown in &frames {
        @let record = &shown.record;
        @if let Some(judged) = record.control().frame { tr {
            td.wide {
                (shown.link()) (shown.badges())
                div.gist { (line(&json::member(record.body().value, "title").and_then(json::text).unwrap_or(shown.absence().unwrap_or_default().into()))) }
            }
            td title=(meaning(judged.verdict)) { (verdict(judged.verdict)) }
            td { (text_check(judged)) }
            td { (parts::producer(record.produced_by())) }
            td { (instant(Some(record.recorded_at()))) }
        } }
    } };
    let next = found.steps.last().filter(|_| found.truncated).map(|last| last.seq.to_string());
    Ok(Section::FRAMES.page(html! { section.card {
        @if frames.is_empty() { (empty("No frame has been imported yet.")) }
        @else { (table("Frames", &["Frame", "Signature", "Text", "Provider", "Received"], rows)) }
        (pager(address, "before", next))
    } }))
}
