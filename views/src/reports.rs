//! Comparisons, calibration and stale records as plain text.

use std::io::{self, Write};

use whyledger_query::{Calibration, Chain, Change, Diff, Field};
use whyledger_schema::Record;

use crate::{
    Error,
    terminal::{Plain, clipped, counted},
    text::write_brief,
};

/// How two chains differ.
pub fn write_diff(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    diff.changed.iter().try_for_each(|change| write_change(out, change))?;
    for (title, records) in [("Dropped", &diff.dropped), ("Added", &diff.added)]
        .into_iter()
        .filter(|list| !list.1.is_empty())
    {
        writeln!(out, "\n{title}:")?;
        records.iter().try_for_each(|record| write_brief(out, record))?;
    }
    let (a, b, shared) = (Plain(&diff.a), Plain(&diff.b), diff.shared);
    let changed = diff.changed.iter().filter(|change| !change.fields.is_empty()).count();
    writeln!(
        out,
        "\nFrom {a} to {b}: {changed} changed, {} dropped, {} added, {shared} shared.",
        diff.dropped.len(),
        diff.added.len()
    )
}

fn write_change(out: &mut dyn Write, change: &Change) -> io::Result<()> {
    let first = if change.first { "  (the chains first part here)" } else { "" };
    writeln!(out, "{} → {}{first}", Plain(change.from.id()), Plain(change.to.id()))?;
    for field in &change.fields {
        let show = |record: &Record| match field {
            Field::Value => clipped(record.body().value, 100).to_string(),
            Field::Confidence => {
                record.confidence().map_or("not stated".into(), |confidence| confidence.to_string())
            }
            Field::Producer => Plain(record.produced_by()).to_string(),
            Field::Kind => record.kind().into(),
        };
        writeln!(out, "    {field:<11}{} → {}", show(&change.from), show(&change.to))?;
    }
    match (change.values_compared, &change.fields[..]) {
        (false, _) => {
            writeln!(out, "    the values cannot be compared: a body is erased or hidden")
        }
        (true, []) => writeln!(out, "    the same value, confidence and producer"),
        _ => Ok(()),
    }
}

/// Each producer's scores and reliability table.
pub fn write_calibration(out: &mut dyn Write, calibration: &Calibration) -> io::Result<()> {
    if calibration.producers.is_empty() {
        return writeln!(
            out,
            "No outcome judges a record that states a confidence. Append records of kind \"outcome\" first."
        );
    }
    let width = calibration
        .producers
        .iter()
        .map(|score| score.producer.chars().count())
        .fold(14, usize::max)
        .min(48);
    writeln!(
        out,
        "{:<width$}  {:>8}  {:>10}  {:>8}  {:>6}",
        "producer", "count", "confidence", "hit rate", "Brier"
    )?;
    for score in &calibration.producers {
        let producer = Plain(&score.producer).to_string();
        writeln!(
            out,
            "{producer:<width$}  {:>8}  {:>10.3}  {:>8.3}  {:>6.3}",
            score.count, score.mean_confidence, score.hit_rate, score.brier
        )?;
        for bin in &score.reliability {
            let span = format!("  {:.1} to {:.1}", bin.from, bin.to);
            writeln!(
                out,
                "{span:<width$}  {:>8}  {:>10.3}  {:>8.3}",
                bin.count, bin.mean_confidence, bin.hit_rate
            )?;
        }
    }
    writeln!(
        out,
        "\nFrom {}. A Brier score of 0 is perfect; always saying 0.5 scores 0.25.",
        counted(calibration.outcomes, "outcome")
    )
}

/// Records as a list; for stale ones, with what each rests on.
pub fn write_list(out: &mut dyn Write, chain: &Chain) -> Result<(), Error> {
    for (index, record) in chain.records().enumerate() {
        write_brief(out, &record?)?;
        if let Some(cause) =
            chain.rests_on.as_ref().map(|causes| chain.view.record(causes[index])).transpose()?
        {
            let successor = Plain(cause.superseded_by().unwrap_or_default());
            writeln!(
                out,
                "    ! rests on {}, which is superseded by {successor}",
                Plain(cause.id())
            )?;
        }
    }
    let more = chain
        .next
        .map(|next| format!("; cut short by the limit, go on with --next {next}"))
        .unwrap_or_default();
    Ok(writeln!(
        out,
        "{}{}{more}.",
        if chain.count() == 0 { "" } else { "\n" },
        counted(chain.count(), "record")
    )?)
}
