//! Times: what a producer claims, and what the ledger records.

use std::{borrow::Cow, fmt, str::FromStr, time::SystemTime};

use jiff::{
    Timestamp,
    civil::Date,
    fmt::temporal::{DateTimePrinter, Pieces},
    tz::Offset,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Code, Fault, json::excerpt};

/// Microseconds since 1970-01-01T00:00:00Z.
pub type Micros = i64;

/// One second.
pub const SECOND: Micros = 1_000_000;
/// One day.
pub const DAY: Micros = 86_400 * SECOND;

const POINTER: &str = "/provenance/producedAt";

/// An instant with its offset, as RFC 3339 text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Time(String);

impl Time {
    /// This moment.
    pub fn now() -> Self {
        Self(format(now()))
    }

    /// The RFC 3339 text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Time {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        Ok(Self(parse(text)?.0.into_owned()))
    }
}

impl TryFrom<String> for Time {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        text.parse()
    }
}

impl TryFrom<SystemTime> for Time {
    type Error = Fault;

    fn try_from(time: SystemTime) -> Result<Self, Fault> {
        let invalid =
            |error: jiff::Error| Fault::new(Code::InvalidTime, POINTER, error.to_string());
        Timestamp::try_from(time).map_err(invalid)?.to_string().parse()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A date and time with an offset. Other ISO 8601 forms are accepted too, and read back as RFC 3339.",
            "type": "string",
            "format": "date-time",
        })
    }
}

/// This moment.
pub fn now() -> Micros {
    Timestamp::now().as_microsecond()
}

/// The instant of stored RFC 3339 text.
pub fn micros(text: &str) -> Option<Micros> {
    text.parse::<Timestamp>().ok().map(Timestamp::as_microsecond)
}

/// Appends an instant in UTC with six decimals, the one spelling of `recordedAt`.
pub fn write(out: &mut String, micros: Micros) {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
    let timestamp = Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
    PRINTER.print_timestamp(&timestamp, out).expect("a String takes any text");
}

/// An instant as [`write`] spells it.
pub fn format(micros: Micros) -> String {
    let mut text = String::with_capacity(27);
    write(&mut text, micros);
    text
}

/// Reads an ISO 8601 date and time with an offset. RFC 3339 text is kept as it is; any other form
/// is rewritten as RFC 3339 with the same offset.
pub fn parse(text: &str) -> Result<(Cow<'_, str>, Micros), Fault> {
    if is_rfc3339_shaped(text.as_bytes())
        && let Some(micros) = micros(text)
    {
        return Ok((text.into(), micros));
    }
    let invalid = |why: &dyn fmt::Display| {
        let example = "such as 2026-03-01T12:00:00Z";
        let why = format!("{} is not an ISO 8601 date and time, {example}: {why}", excerpt(text));
        Fault::new(Code::InvalidTime, POINTER, why)
    };
    if text.len() > 100 {
        return Err(invalid(&"it is too long"));
    }
    let calendar_text = with_calendar_date(text.trim());
    let pieces = Pieces::parse(&*calendar_text).map_err(|error| invalid(&error))?;
    let time = pieces.time().ok_or_else(|| invalid(&"it has no time of day"))?;
    let Some(offset) = pieces.to_numeric_offset() else {
        let why = format!(
            "{} has no offset, so it is ambiguous; add Z for UTC, or an offset such as +01:00",
            excerpt(text)
        );
        return Err(Fault::new(Code::AmbiguousTime, POINTER, why));
    };
    let at =
        offset.to_timestamp(pieces.date().to_datetime(time)).map_err(|error| invalid(&error))?;
    let keeps_offset = offset != Offset::UTC && offset.seconds() % 60 == 0;
    let text =
        if keeps_offset { at.display_with_offset(offset).to_string() } else { at.to_string() };
    if text.starts_with('-') {
        return Err(invalid(&"it lies before the year 0"));
    }
    Ok((text.into(), at.as_microsecond()))
}

/// The instant of a time that someone typed, or why it is none.
pub fn instant(text: &str) -> Result<Micros, String> {
    parse(text).map(|(_, at)| at).map_err(|fault| fault.message)
}

/// The first instant of a time or of a day, which is a day in UTC.
pub fn earliest(text: &str) -> Result<Micros, String> {
    instant(text).or_else(|why| instant(&format!("{text}T00:00Z")).map_err(|_| why))
}

/// The last instant of a time or of a day, which is a day in UTC.
pub fn latest(text: &str) -> Result<Micros, String> {
    instant(text).or_else(|_| earliest(text).map(|midnight| midnight + DAY - 1))
}

/// The instant of a time, or of a span from now such as `90d` or `12h`.
pub fn deadline(text: &str) -> Result<Micros, String> {
    let Ok(span) = text.parse::<jiff::Span>() else { return instant(text) };
    let then = Offset::UTC.to_datetime(Timestamp::now()).checked_add(span);
    then.and_then(|then| Offset::UTC.to_timestamp(then))
        .map(Timestamp::as_microsecond)
        .map_err(|error| error.to_string())
}

/// Tells RFC 3339 from the other forms that jiff accepts; jiff checks the digits.
fn is_rfc3339_shaped(text: &[u8]) -> bool {
    let fraction = match text.get(19..) {
        Some([fraction @ .., b'Z'] | [fraction @ .., b'+' | b'-', _, _, b':', _, _]) => fraction,
        _ => return false,
    };
    let is_decimal = |digits: &[u8]| digits.iter().all(u8::is_ascii_digit);
    [text[4], text[7], text[10], text[13], text[16]] == *b"--T::"
        && fraction.split_first().is_none_or(|(dot, digits)| *dot == b'.' && is_decimal(digits))
}

/// Rewrites ISO 8601's week dates, ordinal dates and end-of-day `24:00`, which jiff does not read.
fn with_calendar_date(text: &str) -> Cow<'_, str> {
    let rewritten = text.split_once(['T', 't', ' ']).and_then(|(date, time)| {
        let digits = date.replace('-', "");
        let date = match digits.len() {
            8 if digits.contains('W') => Date::strptime("%GW%V%u", &digits).ok()?,
            7 => Date::strptime("%Y%j", &digits).ok()?,
            _ => date.parse().ok()?,
        };
        let clock = time.split(['Z', 'z', '+', '-']).next()?;
        match clock.strip_prefix("24") {
            Some(rest) if rest.chars().all(|c| "0:.,".contains(c)) => {
                Some(format!("{}T00{}", date.tomorrow().ok()?, &time[2..]))
            }
            _ => {
                let whole = with_seconds(clock).unwrap_or_else(|| clock.into());
                Some(format!("{date}T{whole}{}", &time[clock.len()..]))
            }
        }
    });
    rewritten.map_or(text.into(), Cow::Owned)
}

/// Rewrites a time of day that ends in a fraction of an hour or of a minute.
fn with_seconds(clock: &str) -> Option<String> {
    let (whole, fraction) = clock.split_once(['.', ','])?;
    let unit = match whole.replace(':', "").len() {
        2 => 'H',
        4 => 'M',
        _ => return None,
    };
    let fraction: jiff::SignedDuration = format!("PT0.{fraction}{unit}").parse().ok()?;
    Some(whole.parse::<jiff::civil::Time>().ok()?.checked_add(fraction).ok()?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_iso_8601_form_gives_the_same_instant() {
        let noon = micros("2026-03-01T12:00:00Z").unwrap();
        for (sent, read_back) in [
            ("2026-03-01T12:00:00Z", "2026-03-01T12:00:00Z"),
            ("2026-03-01T12:00:00.000+00:00", "2026-03-01T12:00:00.000+00:00"),
            ("2026-03-01T17:30:00+05:30", "2026-03-01T17:30:00+05:30"),
            ("20260301T120000Z", "2026-03-01T12:00:00Z"),
            ("2026-03-01t12:00z", "2026-03-01T12:00:00Z"),
            ("2026-03-01 13:00:00,0+0100", "2026-03-01T13:00:00+01:00"),
            ("2026-03-01T07-05", "2026-03-01T07:00:00-05:00"),
            ("2026-W09-7T12:00Z", "2026-03-01T12:00:00Z"),
            ("2026-03-01T12:30.0+00:30", "2026-03-01T12:30:00+00:30"),
            ("2026-03-01T17,5+05:30", "2026-03-01T17:30:00+05:30"),
            ("2026060T1200Z", "2026-03-01T12:00:00Z"),
            ("2026-02-28T24:00:00-12:00", "2026-03-01T00:00:00-12:00"),
            ("2026-03-01T12:00:00Z[Europe/London]", "2026-03-01T12:00:00Z"),
        ] {
            assert_eq!(parse(sent), Ok((read_back.into(), noon)), "{sent}");
        }
    }

    #[test]
    fn a_day_runs_from_its_first_instant_to_its_last() {
        assert_eq!(earliest("2026-03-04"), instant("2026-03-04T00:00:00Z"));
        assert_eq!(latest("2026-03-04"), instant("2026-03-04T23:59:59.999999Z"));
        assert!(latest("2026-03-04T12:00").unwrap_err().contains("no offset"));
    }

    #[test]
    fn a_time_without_an_offset_is_ambiguous() {
        for text in ["2026-03-01T12:00:00", "2026-03-01 12:00", "2026-W09-7T12:00"] {
            assert_eq!(parse(text).unwrap_err().code, Code::AmbiguousTime, "{text}");
        }
        for text in ["", "2026-03-01", "yesterday", "2026-02-30T12:00:00Z", "2026-03-01T24:01Z"] {
            assert_eq!(parse(text).unwrap_err().code, Code::InvalidTime, "{text}");
        }
    }
}
