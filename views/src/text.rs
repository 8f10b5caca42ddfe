//! Records and gaps as plain text.

use std::{
    fmt::{self, Display},
    io::{self, Write},
};

use whyledger_query::Gaps;
use whyledger_schema::{BodyState, Gap, GapStatus, Record, json};

use crate::terminal::{Plain, clipped, counted};

/// A record's permanent fields on one line.
pub fn headline(record: &Record) -> impl Display {
    fmt::from_fn(|f| {
        write!(
            f,
            "{}  [{}]  {}",
            Plain(record.id()),
            Plain(record.kind()),
            Plain(record.produced_by())
        )?;
        write!(f, "  {}", Plain(record.produced_at().unwrap_or("time not stated")))?;
        match record.confidence() {
            Some(confidence) => write!(f, "  confidence {confidence}"),
            None => f.write_str("  confidence not stated"),
        }
    })
}

/// What stands in place of a missing body.
pub fn missing_body(record: &Record) -> Option<&'static str> {
    match record.body_state() {
        BodyState::Present(_) => None,
        BodyState::Erased => Some("(body erased)"),
        BodyState::Hidden => Some("(body hidden: above your clearance)"),
    }
}

/// A record's rationale and the start of its value, on one line.
pub fn gist(record: &Record) -> impl Display {
    fmt::from_fn(|f| match (record.rationale(), record.body().value) {
        (Some(rationale), "null" | "{}") => clipped(&rationale, 300).fmt(f),
        (Some(rationale), value) => {
            write!(f, "{}  → {}", clipped(&rationale, 300), clipped(&readable(value), 60))
        }
        (None, _) => f.write_str(missing_body(record).unwrap_or_default()),
    })
}

/// The start of a JSON text, with the `\u` escapes that many encoders write for letters undone.
pub(crate) fn readable(json: &str) -> String {
    let (mut text, mut rest) = (String::new(), &json[..json.floor_char_boundary(1024)]);
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        // One escape, or the two of a surrogate pair.
        let letter = [6, 12].into_iter().filter(|_| rest.starts_with("\\u")).find_map(|length| {
            let letter = json::text(&format!("\"{}\"", rest.get(..length)?))?.into_owned();
            Some((letter, length)).filter(|(letter, _)| !letter.is_ascii())
        });
        let kept = rest.floor_char_boundary(2);
        let (letter, length) = letter.unwrap_or_else(|| (rest[..kept].into(), kept));
        text.push_str(&letter);
        rest = &rest[length..];
    }
    text + rest
}

/// A record in two lines, for lists.
pub fn write_brief(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    writeln!(out, "{}\n    {}", headline(record), gist(record))?;
    record
        .superseded_by()
        .map_or(Ok(()), |successor| writeln!(out, "    ! superseded by {}", Plain(successor)))
}

/// All of one record, a field to a line.
pub fn write_record(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let mut row = |name: &str, text: &str| match text {
        "" => Ok(()),
        text => writeln!(out, "{name:<14}{}", Plain(text)),
    };
    let body = record.body();
    row("id", record.id())?;
    row("kind", record.kind())?;
    row("value", missing_body(record).unwrap_or(body.value))?;
    row(
        "confidence",
        &record.confidence().map_or("not stated".into(), |confidence| confidence.to_string()),
    )?;
    row("produced by", record.produced_by())?;
    row("produced at", record.produced_at().unwrap_or("not stated"))?;
    row("rationale", &record.rationale().unwrap_or_default())?;
    record.derived_from().try_for_each(|parent| row("derived from", parent))?;
    record.late_parents().try_for_each(|parent| row("linked late", parent))?;
    record.inferred_parents().try_for_each(|parent| row("inferred", parent))?;
    row("supersedes", record.supersedes().unwrap_or_default())?;
    row("superseded by", record.superseded_by().unwrap_or_default())?;
    row("details", body.details)?;
    row("subjects", body.subjects)?;
    row("labels", body.labels)?;
    row("visibility", record.visibility().name())?;
    row("control", record.control_json())?;
    row("seq", &record.seq().to_string())?;
    row("recorded at", record.recorded_at())?;
    row("hash", &record.hash().to_string())
}

/// A gap's number, code, status and cause, on one line.
pub fn gap_line(gap: &Gap) -> impl Display {
    fmt::from_fn(|f| {
        write!(f, "gap {}, {}, {}", gap.seq, gap.code, gap.status)?;
        if let Some(reviewer) =
            gap.acknowledged_by.as_ref().filter(|_| gap.status == GapStatus::Acknowledged)
        {
            write!(f, " by {}", Plain(reviewer))?;
        }
        gap.message.as_ref().map_or(Ok(()), |message| write!(f, ": {}", Plain(message)))
    })
}

/// The gap audit, with its summary.
pub fn write_gaps(out: &mut dyn Write, gaps: &Gaps) -> io::Result<()> {
    for gap in &gaps.gaps {
        let (record, producer) = (
            gap.record.as_deref().unwrap_or("a batch"),
            gap.producer.as_deref().unwrap_or("no valid producer"),
        );
        writeln!(
            out,
            "{}  {}  {}\n    {}",
            Plain(record),
            Plain(producer),
            gap.recorded_at,
            gap_line(gap)
        )?;
    }
    let summary = &gaps.summary;
    if summary.total == 0 {
        return writeln!(out, "No gaps.");
    }
    let by_code: Vec<_> =
        summary.by_code.iter().map(|(code, count)| format!("{count} {code}")).collect();
    let by_status: Vec<_> =
        summary.by_status.iter().map(|(status, count)| format!("{count} {status}")).collect();
    writeln!(
        out,
        "\n{}: {}; {}.",
        counted(summary.total, "gap"),
        by_code.join(", "),
        by_status.join(", ")
    )?;
    gaps.next.map_or(Ok(()), |next| {
        writeln!(out, "{} shown; go on with --next {next}.", gaps.gaps.len())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn escaped_letters_are_shown_as_letters() {
        let json = r#"["Zo\u00eb \ud83d\udc68", "\\u00eb", "\u0022\n"]"#;
        assert_eq!(super::readable(json), r#"["Zoë 👨", "\\u00eb", "\u0022\n"]"#);
    }
}
