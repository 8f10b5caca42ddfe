//! One self-contained, printable page that tells someone who is no engineer what was decided, by
//! whom and on what evidence. It is written in pieces, so a chain may have any length.

use std::io::{BufWriter, Write};

use maud::{DOCTYPE, Html, html};
use whyledger_ledger::VerifierKey;
use whyledger_query::{Direction, SeqSet, View, Walk};
use whyledger_schema::{Kind, Seq};

use super::{
    lineage,
    page::STYLE,
    parts::{
        self, Flag, Shown, actor, actor_tag, counted, gap_status, instant, line, meaning, number,
        percent, prose,
    },
    value,
};
use crate::Error;

/// The page runs no script and loads nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const PIECE_BYTES: usize = 128 << 10;
/// How many steps are named in one sentence.
const NAMED: usize = 30;

/// What is to be explained.
pub struct Explanation<'a> {
    /// The ledger as the reader may see it.
    pub view: &'a View,
    /// The record at the end of the chain, if there is one.
    pub root: Option<Seq>,
    /// The records of the export, in order.
    pub records: Vec<Seq>,
    /// Those that go without their body.
    pub withheld: &'a SeqSet,
    /// The key that checks the proof.
    pub key: VerifierKey,
}

/// What the steps come to together.
#[derive(Default)]
struct Tally {
    by_people: Vec<Seq>,
    sources: Vec<Seq>,
    /// The steps with a gap, those that were corrected, and those that are erased or withheld.
    flagged: [Vec<Seq>; 3],
}

impl Explanation<'_> {
    /// Writes the page. `write_proof` writes the bundle into it, in base64.
    pub fn write<E: From<Error>>(
        mut self,
        out: &mut dyn Write,
        write_proof: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<(), E> {
        let root = self.write_story(out)?;
        write_proof(out)?;
        Ok(out
            .write_all(self.ending(root.as_ref()).into_string().as_bytes())
            .map_err(Error::from)?)
    }

    /// Writes all that comes before the proof, and gives the root.
    fn write_story(&mut self, out: &mut dyn Write) -> Result<Option<Shown>, Error> {
        let mut out = BufWriter::with_capacity(PIECE_BYTES, out);
        let chain =
            self.root.map(|root| Walk::new([root], Direction::Up).reach(self.view)).transpose()?;
        let (mut steps, mut corrections) = (Vec::new(), Vec::new());
        for seq in std::mem::take(&mut self.records) {
            let is_step = chain.as_ref().is_none_or(|chain| chain.contains(seq));
            match self.view.kind(seq)? {
                kind if kind.is_bookkeeping() => {}
                _ if is_step => steps.push(seq),
                _ => corrections.extend(self.view.superseded(seq)?.map(|_| seq)),
            }
        }
        self.records = steps;
        let root = self.root.map(|root| self.read(root)).transpose()?;
        let title = root.as_ref().map_or("Records from a ledger".into(), |root| {
            format!("The story of {}", crate::terminal::clipped(&root.caption(), 120))
        });
        let mut put = |markup: Html| out.write_all(markup.into_string().as_bytes());

        put(html! {
            (DOCTYPE) (fixed(r#"<html lang="en">"#))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (fixed(STYLE)) }
            }
            (fixed(r#"<body><main class="explanation">"#))
            header.title { p { "From the ledger of " (self.view.snapshot().identity().org) } h1 { (title) } }
            @if let Some(root) = &root { (self.outcome(root)?) }
            (self.overview()?)
            @if let Some(root) = self.root.filter(|_| self.records.len() > 1) {
                section.card {
                    h2 { "How it fits together" }
                    (lineage::graph(self.view, root, None, &[])?)
                    p.key { "Each arrow leads from a piece of evidence, or a step, to a step that used it. People's steps have round ends. A + counts further steps, which are all listed below." }
                }
            }
            h2 { "Step by step" }
        })?;
        for seq in &self.records {
            put(self.step(&self.read(*seq)?)?)?;
        }
        if !corrections.is_empty() {
            put(html! { h2 { "Later corrections" } })?;
        }
        for seq in corrections {
            put(self.step(&self.read(seq)?)?)?;
        }
        put(html! {
            (fixed(r#"<section class="card">"#))
            h2 { "How to verify it" }
            p { "Each step was sealed when it was recorded, so none can be changed or left out unnoticed. This page only retells them; the proof inside it is what can be checked, by anyone and without access to the ledger." }
            (fixed(r#"<p><a class="button" download="trail.bundle" href="data:application/x-ndjson;base64,"#))
        })?;
        out.flush()?;
        Ok(root)
    }

    fn read(&self, seq: Seq) -> Result<Shown, Error> {
        let mut reader = self.view.reader().withholding(self.withheld);
        Ok(Shown::of(self.view, (&reader.read(seq)?.0).into())?)
    }

    /// "steps 1, 4 and 5", each a link.
    fn steps(&self, seqs: &[Seq]) -> Html {
        let places: Vec<_> = seqs
            .iter()
            .filter_map(|seq| Some((seq, self.records.binary_search(seq).ok()? + 1)))
            .collect();
        html! {
            @if places.len() == 1 { "step " } @else { "steps " }
            @for (index, (seq, place)) in places.iter().take(NAMED).enumerate() {
                @if index > 0 { (if index + 1 == places.len() { " and " } else { ", " }) }
                a href={ "#record-" (seq) } { (place) }
            }
            @if places.len() > NAMED { " and " (number(places.len() - NAMED)) " more" }
        }
    }

    fn outcome(&self, root: &Shown) -> Result<Html, Error> {
        let is_decision =
            matches!(Kind::of(root.record.kind()), Kind::Decision | Kind::Override | Kind::Access);
        Ok(html! { section.card {
            h2 { (if is_decision { "What was decided" } else { "What was concluded" }) }
            (self.content(root)?)
        } })
    }

    fn overview(&self) -> Result<Html, Error> {
        let mut tally = Tally::default();
        for seq in self.records.iter().copied() {
            let shown = self.read(seq)?;
            tally.by_people.extend(actor(shown.record.produced_by()).0.then_some(seq));
            let has_parents =
                shown.record.derived_from().chain(shown.record.late_parents()).next().is_some();
            tally.sources.extend((!has_parents && shown.gaps.is_empty()).then_some(seq));
            let flags = [
                !shown.gaps.is_empty(),
                shown.flags.contains(&Flag::Superseded),
                shown.absence().is_some(),
            ];
            tally
                .flagged
                .iter_mut()
                .zip(flags)
                .for_each(|(seqs, is_flagged)| seqs.extend(is_flagged.then_some(seq)));
        }
        if self.records.is_empty() {
            return Ok(
                html! { p.notice.superseded { "This export holds no steps, so it shows nothing about what happened." } },
            );
        }
        let (all, people) = (self.records.len(), tally.by_people.len());
        let warnings = [
            "Something is missing from ",
            "A later record corrects ",
            "The content is erased or withheld in ",
        ];
        Ok(html! { section.card {
            h2 { "In short" }
            ul.points {
                li { @if self.root.is_some() { "It took " (counted(all, "step")) } @else { "This is a selection of " (counted(all, "step")) ", which need not belong together" } ". Machines made " (number(all - people)) ", and people made " (number(people))
                    @if people > 0 { " (" (self.steps(&tally.by_people)) ")" } "." }
                @if !tally.sources.is_empty() { li { "The evidence that it all starts from is in " (self.steps(&tally.sources)) "." } }
                @for (warning, seqs) in warnings.iter().zip(&tally.flagged).filter(|(_, seqs)| !seqs.is_empty()) {
                    li { strong { (warning) (self.steps(seqs)) "." } }
                }
                @if tally.flagged[0].is_empty() { li { "The ledger found nothing missing from these steps." } }
            }
        } })
    }

    fn step(&self, shown: &Shown) -> Result<Html, Error> {
        let record = &shown.record;
        let place = self.records.binary_search(&record.seq()).ok();
        let mut parents = self.view.neighbours(record.seq(), Direction::Up)?;
        parents.retain(|parent| self.records.binary_search(parent).is_ok());
        Ok(html! { section.card.step id={ "record-" (record.seq()) } {
            h3 {
                @if let Some(place) = place { span.place { (place + 1) } " " }
                (line(&shown.caption())) " " span.kind { (record.kind()) } " " (actor_tag(record.produced_by())) (shown.badges())
            }
            (self.content(shown)?)
            @if !parents.is_empty() { p.muted { "Based on " (self.steps(&parents)) "." } }
        } })
    }

    fn content(&self, shown: &Shown) -> Result<Html, Error> {
        let (record, marks) = (&shown.record, self.view.marks(shown.record.seq())?);
        let (_, name) = record.produced_by().split_once(':').unwrap_or_default();
        Ok(html! {
            @match shown.absence() {
                Some(absence) => (parts::empty(absence)),
                None => {
                    @if !matches!(record.body().value, "null" | "{}") { div.lead { (value::full(record.body().value)) } }
                    p { strong { "Why: " } (prose(&record.rationale().unwrap_or_default())) }
                    @if !record.body().details.is_empty() { (value::full(record.body().details)) }
                }
            }
            p { "By " strong { (line(name)) } ", " (actor(record.produced_by()).1) ", " (instant(record.produced_at())) "."
                @if let Some(share) = record.confidence() { " They were " (percent(share)) " sure." } }
            @if let Some((id, seq)) = record.superseded_by().zip(marks.successor) {
                p.notice.superseded { strong { "This no longer stands." } " It was corrected by " a href={ "#record-" (seq) } { (line(id)) } "." }
            }
            @for gap in &shown.gaps { p.notice.gap { (gap_status(gap.status)) " " (meaning(gap.code)) "." } }
        })
    }

    fn ending(&self, root: Option<&Shown>) -> Html {
        html! {
            (fixed(r#"">Save the proof</a></p>"#))
            ol.points {
                li { "Save the proof as " code { "trail.bundle" } ". On paper, ask for the file that this was printed from." }
                li { "Ask the organization for its public key by some other route, and see that it is this one: " pre { (self.key) } }
                li { "Run the free whyledger program: " pre { "whyledger verify trail.bundle --key " (self.key) } }
                @if let Some(root) = root { li { "The proof holds the same steps, and names the last by this fingerprint: " pre { (root.record.hash()) } } }
            }
            p.muted { "It shows that these records are unchanged. It cannot show that what they say is true, or that all that happened was recorded." }
            (fixed("</section></main></body></html>\n"))
        }
    }
}

/// Markup of our own, for the elements that stay open while the page is streamed.
const fn fixed(markup: &'static str) -> Html {
    Html::from_already_escaped_const(markup)
}
