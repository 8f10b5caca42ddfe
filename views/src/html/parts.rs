//! The small pieces that pages share.

use std::borrow::Cow;

use maud::{Html, html};
use whyledger_ledger::Result;
use whyledger_query::View;
use whyledger_schema::{
    BodyState, Gap, GapCode, GapStatus, ProducerType, Record, Seq, Visibility, json, time,
};

use super::{links, links::Address, value};
use crate::terminal::clipped;

const LINE_CHARS: usize = 240;
const PROSE_CHARS: usize = 20_000;
/// How many of one record's gaps are shown, the open ones first.
const GAPS: usize = 20;

/// Someone's text on one line. Characters that would reorder the text around them are escaped.
pub(super) fn line(text: &str) -> Html {
    html! { bdi { (clipped(text, LINE_CHARS)) } }
}

/// Someone's text, with its line breaks.
pub(super) fn prose(text: &str) -> Html {
    let shown = &text[..text.floor_char_boundary(PROSE_CHARS)];
    html! { bdi.prose {
        @for (index, part) in shown.lines().enumerate() {
            @if index > 0 { "\n" }
            (clipped(&part.replace('\t', "    "), usize::MAX))
        }
        @if shown.len() < text.len() { "…" }
    } }
}

/// A whole number with its thousands set apart.
pub(super) fn number(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    crate::terminal::counted(count, noun).to_string().replacen(
        &count.to_string(),
        &number(count),
        1,
    )
}

pub(super) fn percent(share: f64) -> String {
    // Rounding must not turn doubt into certainty.
    let (least, most) = if share > 0.0 && share < 1.0 { (1.0, 999.0) } else { (0.0, 1000.0) };
    format!("{}%", (share * 1000.0).round().clamp(least, most) / 10.0)
}

/// An instant in UTC, to the second.
pub(super) fn instant(text: Option<&str>) -> Html {
    let utc = text.and_then(time::micros).map(time::format);
    match utc.as_ref().and_then(|utc| utc.split_once('.')).zip(text) {
        Some(((utc, _), text)) => {
            html! { time datetime=(text) title=(text) { (utc.replace('T', " ")) " UTC" } }
        }
        None => html! { span.muted { "time not stated" } },
    }
}

/// Whether a person or a machine stands behind a producer, and what sort.
pub(super) fn actor(producer: &str) -> (bool, &'static str) {
    match ProducerType::of(producer) {
        Some(ProducerType::Reviewer) => (true, "a reviewer"),
        Some(ProducerType::User) => (true, "a user"),
        Some(ProducerType::Agent) => (false, "an automated agent"),
        Some(ProducerType::Adapter) => (false, "a data feed"),
        Some(ProducerType::Tool) => (false, "a software tool"),
        _ => (false, "an automated system"),
    }
}

pub(super) fn actor_tag(producer: &str) -> Html {
    html! { @if actor(producer).0 { span.tag.person { "Person" } } @else { span.tag { "Machine" } } }
}

pub(super) fn producer(producer: &str) -> Html {
    html! { a.quiet href=(links::search("producer", producer)) { (line(producer)) } }
}

pub(super) fn confidence(record: &Record) -> Html {
    html! { @match record.confidence() {
        Some(share) => span.confidence { meter value=(share) aria-label="Confidence" {} (percent(share)) },
        None => span.muted { "not stated" },
    } }
}

/// What a gap means, for someone who has not read the manual.
pub(super) fn meaning(code: GapCode) -> &'static str {
    match code {
        GapCode::Refused => "Something was sent and turned away",
        GapCode::Ungrounded => "No evidence was given for it",
        GapCode::TimeInversion => "Its time does not fit what it rests on",
        GapCode::Unattributed => "Nobody is named as its author",
        GapCode::Dangling => "Something that it rests on is missing",
        GapCode::Cycle => "It is said to rest on itself",
        _ => "Its evidence could not be verified",
    }
}

/// Something about a record that must stand out. Each has a sign and a word, and not only a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flag {
    Gap,
    Acknowledged,
    Superseded,
    Erased,
    Hidden,
    Restricted,
}

impl Flag {
    /// Its class, its sign and its word.
    pub fn spelt(self) -> [&'static str; 3] {
        match self {
            Self::Gap => ["gap", "▲", "Gap"],
            Self::Acknowledged => ["acknowledged", "△", "Gap acknowledged"],
            Self::Superseded => ["superseded", "↷", "Superseded"],
            Self::Erased => ["erased", "✕", "Erased"],
            Self::Hidden => ["hidden", "●", "Hidden"],
            Self::Restricted => ["restricted", "◐", "Restricted"],
        }
    }
}

pub(super) fn badge([class, sign, word]: [&str; 3]) -> Html {
    html! { span class={ "badge " (class) } { span aria-hidden="true" { (sign) " " } (word) } }
}

pub(super) fn gap_status(status: GapStatus) -> Html {
    badge(match status {
        GapStatus::Open => ["gap", "▲", "Open"],
        GapStatus::Acknowledged => ["acknowledged", "△", "Acknowledged"],
        GapStatus::Closed => ["good", "✓", "Closed"],
    })
}

/// A record with all that a list or a diagram says of it.
pub(super) struct Shown {
    pub record: Record,
    /// Those that are not closed.
    pub gaps: Vec<Gap>,
    pub flags: Vec<Flag>,
}

impl Shown {
    pub fn read(view: &View, seq: Seq) -> Result<Self> {
        Self::of(view, view.record(seq)?)
    }

    pub fn all(view: &View, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<Self>> {
        view.records(seqs).map(|record| Self::of(view, record?)).collect()
    }

    pub fn of(view: &View, record: Record) -> Result<Self> {
        let (mut gaps, mut acknowledged) = (Vec::new(), Vec::new());
        for seq in view.marks(record.seq())?.gaps {
            match view.gap(seq)? {
                gap if gap.status == GapStatus::Open => gaps.push(gap),
                gap if gap.status == GapStatus::Acknowledged => acknowledged.push(gap),
                _ => {}
            }
            if gaps.len() == GAPS {
                break;
            }
        }
        gaps.extend(acknowledged.into_iter().take(GAPS - gaps.len()));
        Ok(Self::with_gaps(record, gaps))
    }

    pub fn with_gaps(record: Record, mut gaps: Vec<Gap>) -> Self {
        gaps.retain(|gap| gap.status != GapStatus::Closed);
        let is_open = gaps.iter().any(|gap| gap.status == GapStatus::Open);
        let flags = [
            (!gaps.is_empty()).then_some(if is_open { Flag::Gap } else { Flag::Acknowledged }),
            record.superseded_by().map(|_| Flag::Superseded),
            match record.body_state() {
                BodyState::Erased => Some(Flag::Erased),
                BodyState::Hidden => Some(Flag::Hidden),
                _ => (record.visibility() == Visibility::Restricted).then_some(Flag::Restricted),
            },
        ];
        Self { record, gaps, flags: flags.into_iter().flatten().collect() }
    }

    /// What to call it. An importer's ids say nothing, so its records go by what they are about.
    pub fn caption(&self) -> Cow<'_, str> {
        let record = &self.record;
        let named = || match record.kind() {
            "audit" | "link" => record.control().action.map(|action| action.name().into()),
            _ if record.control().source.is_none() => None,
            _ => ["dataset", "job", "frame", "content"]
                .into_iter()
                .find_map(|label| record.label(label))
                .map(|name| {
                    name.trim_start_matches("https://").trim_start_matches("www.").to_owned().into()
                })
                .or_else(|| json::text(record.detail("name")?)),
        };
        named().unwrap_or(record.id().into())
    }

    pub fn link(&self) -> Html {
        html! { a.name href=(links::record(self.record.id())) { (line(&self.caption())) } }
    }

    pub fn badges(&self) -> Html {
        html! { @for flag in &self.flags { " " (badge(flag.spelt())) } }
    }

    /// What stands in the place of a body that is not there.
    pub fn absence(&self) -> Option<&'static str> {
        match self.record.body_state() {
            BodyState::Present(_) => None,
            BodyState::Erased => Some("Its content was erased."),
            BodyState::Hidden => Some("Its content is withheld from this reader."),
        }
    }

    /// Its rationale and the start of its value.
    pub fn gist(&self) -> Html {
        html! { @match self.absence() {
            Some(absence) => span.muted { (absence) },
            None => { (line(&self.record.rationale().unwrap_or_default())) (value::brief(self.record.body().value)) }
        } }
    }

    /// Its name, kind, flags and producer, with its gist beneath.
    pub fn summary(&self) -> Html {
        let record = &self.record;
        html! { div.entry {
            div { (self.link()) " " span.kind { (record.kind()) } (self.badges()) " "
                span.by { (actor_tag(record.produced_by())) " " (producer(record.produced_by()))
                    @if let Some(share) = record.confidence() { " · " (percent(share)) " sure" } } }
            div.gist { (self.gist()) }
        } }
    }
}

/// A table that scrolls by itself where it is wider than the screen.
pub(super) fn table(name: &str, headings: &[&str], rows: Html) -> Html {
    html! { div.table role="group" aria-label=(name) tabindex="0" {
        table { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } tbody { (rows) } }
    } }
}

pub(super) fn record_table(name: &str, records: &[Shown]) -> Html {
    let rows = html! { @for shown in records {
        @let record = &shown.record;
        tr {
            td.wide { (shown.link()) " " span.kind { (record.kind()) } (shown.badges()) div.gist { (shown.gist()) } }
            td { (actor_tag(record.produced_by())) " " (producer(record.produced_by())) }
            td { (confidence(record)) }
            td { (instant(record.produced_at())) }
        }
    } };
    html! { div.records { (table(name, &["Record", "Producer", "Confidence", "Produced"], rows)) } }
}

pub(super) fn empty(text: &str) -> Html {
    html! { p.empty { (text) } }
}

/// The links to the first page of a list and to the one after this, which `next` names.
pub(super) fn pager(address: &Address, parameter: &str, next: Option<String>) -> Html {
    html! { p.pager {
        @if !address.get(parameter).is_empty() { a.button href=(address.with(parameter, "")) { "← Newest" } }
        @if let Some(next) = next { a.button rel="next" href=(address.with(parameter, &next)) { "Older →" } }
    } }
}

/// A form's field, holding what `address` gave it.
pub(super) fn field(address: &Address, label: &str, name: &str, sort: &str, example: &str) -> Html {
    let hint = Some(example).filter(|example| !example.is_empty());
    html! { label { (label) input type=(sort) name=(name) value=(address.get(name)) placeholder=[hint]; } }
}

/// A form's choice among names, or of none.
pub(super) fn choice<'a>(
    address: &Address,
    label: &str,
    name: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Html {
    html! { label { (label) select name=(name) {
        option value="" { "Any" }
        @for each in names { option selected[address.get(name) == each] { (each) } }
    } } }
}
