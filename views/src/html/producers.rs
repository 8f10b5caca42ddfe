//! Producers, and whether their confidence can be trusted.

use std::collections::BTreeMap;

use maud::{Html, html};
use whyledger_query::{Calibration, Score};

use super::{
    Page, Section,
    links::Address,
    parts::{self, actor_tag, counted, empty, number, percent, table},
};

/// How many producers are shown with a diagram, and how many without.
const SHOWN: [usize; 2] = [60, 300];
/// The side of a diagram's plot, and the room around it.
const SIDE: f64 = 170.0;
const LEFT: f64 = 52.0;
const TOP: f64 = 12.0;

/// `counts` has every producer's number of records.
pub fn page(calibration: &Calibration, counts: &BTreeMap<&str, usize>, address: &Address) -> Page {
    let wanted = address.get("text").to_lowercase();
    let is_wanted = |producer: &str| producer.to_lowercase().contains(&wanted);
    let scores: Vec<_> =
        calibration.producers.iter().filter(|score| is_wanted(&score.producer)).collect();
    let is_judged =
        |producer: &str| scores.binary_search_by_key(&producer, |score| &score.producer).is_ok();
    let others: Vec<_> =
        counts.iter().filter(|(producer, _)| is_wanted(producer) && !is_judged(producer)).collect();
    let rows = html! { @for (producer, count) in others.iter().take(SHOWN[1]) {
        tr { td.wide { (actor_tag(producer)) " " (parts::producer(producer)) } td.number { (number(count)) } }
    } };
    let cut = |count: usize, most: usize| html! { @if count > most { p.muted { "And " (number(count - most)) " more; narrow them by name." } } };
    Section::PRODUCERS.page(html! {
        section.card { form.fields action="/producers" {
            (parts::field(address, "Name contains", "text", "search", ""))
            label { "An outcome judges" select name="upstream" {
                option value="" { "Only its own parents" }
                option value="true" selected[address.get("upstream") == "true"] { "All that led to them" }
            } }
            button { "Show" }
        } }
        h2 { "Judged by " (counted(calibration.outcomes as usize, "outcome")) }
        @if scores.is_empty() { (empty("Reliability appears here once records of kind outcome say what proved right.")) }
        @else { p.muted { "On the dashed line, a producer is right as often as it says. Beneath it, it is too sure. A larger dot stands for more judgements." } }
        div.grid { @for score in scores.iter().take(SHOWN[0]) { (card(score, counts.get(&*score.producer).copied().unwrap_or_default())) } }
        (cut(scores.len(), SHOWN[0]))
        @if !others.is_empty() { section.card {
            h2 { "Not judged yet" }
            (table("Producers without outcomes", &["Producer", "Records"], rows))
            (cut(others.len(), SHOWN[1]))
        } }
    })
}

fn card(score: &Score, records: usize) -> Html {
    html! { section.card {
        h3 { (actor_tag(&score.producer)) " " (parts::producer(&score.producer)) }
        (diagram(score))
        dl.facts {
            dt { "Says" } dd { (percent(score.mean_confidence)) " on average" }
            dt { "Is right" } dd { (percent(score.hit_rate)) " of " (number(score.count)) }
            dt { "Brier score" } dd { (format!("{:.3}", score.brier)) }
            dt { "Records" } dd { (number(records)) }
        }
    } }
}

fn diagram(score: &Score) -> Html {
    let (x, y) = (
        |share: f64| (LEFT + SIDE * share).round(),
        |share: f64| (TOP + SIDE * (1.0 - share)).round(),
    );
    let bins = &score.reliability;
    let most = bins.iter().map(|bin| bin.count).max().unwrap_or(1) as f64;
    let points: Vec<_> =
        bins.iter().map(|bin| format!("{},{}", x(bin.mean_confidence), y(bin.hit_rate))).collect();
    let told: Vec<_> = bins
        .iter()
        .map(|bin| {
            format!(
                "said {} and was right in {} of {}",
                percent(bin.mean_confidence),
                percent(bin.hit_rate),
                bin.count
            )
        })
        .collect();
    html! { svg.reliability viewBox="0 0 244 224" role="img" aria-label={ "Reliability diagram: " (told.join("; ")) } {
        @for share in [0.0, 0.5, 1.0] {
            path.rule d={ "M" (x(0.0)) " " (y(share)) "h" (SIDE) "M" (x(share)) " " (y(1.0)) "v" (SIDE) } {}
            text x=(LEFT - 10.0) y=(y(share) + 4.0) text-anchor="end" { (percent(share)) }
            text x=(x(share)) y=(y(0.0) + 20.0) text-anchor="middle" { (percent(share)) }
        }
        text x=(x(0.5)) y=(y(0.0) + 37.0) text-anchor="middle" { "Stated confidence" }
        text transform={ "translate(10 " (y(0.5)) ") rotate(-90)" } text-anchor="middle" { "Proved right" }
        path.ideal d={ "M" (x(0.0)) " " (y(0.0)) "L" (x(1.0)) " " (y(1.0)) } {}
        polyline points=(points.join(" ")) {}
        @for (bin, told) in bins.iter().zip(&told) {
            circle cx=(x(bin.mean_confidence)) cy=(y(bin.hit_rate)) r=(format!("{:.1}", 3.0 + 3.0 * (bin.count as f64 / most).sqrt())) { title { (told) } }
        }
    } }
}
