//! The formats and patterns that strings must have.

use fluent_uri::Uri;
use jiff::civil::Date;
use uuid::fmt::Hyphenated;

/// How the path of a manifest's URL ends.
pub(crate) const WELL_KNOWN: &str = "/.well-known/content-telemetry.json";

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    NotEmpty,
    Uuid,
    DateTime,
    Uri,
    HttpsUrl,
    ManifestUrl,
    ClickToken,
    Sha256,
    Country,
}

impl Syntax {
    pub fn allows(self, text: &str) -> bool {
        match self {
            Self::NotEmpty => !text.is_empty(),
            Self::Uuid => uuid(text).is_some(),
            Self::DateTime => date_time(text).is_some(),
            Self::Uri => Uri::parse(text).is_ok(),
            Self::HttpsUrl => text.starts_with("https://") && Self::Uri.allows(text),
            Self::ManifestUrl => {
                let site = text.strip_prefix("https://").and_then(|t| t.strip_suffix(WELL_KNOWN));
                site.is_some_and(|site| !site.is_empty() && !site.contains(['?', '#']))
                    && Self::Uri.allows(text)
            }
            Self::ClickToken => text.strip_prefix("ct_").is_some_and(|token| {
                (16..=240).contains(&token.len())
                    && token.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
            }),
            Self::Sha256 => text.strip_prefix("sha256:").is_some_and(|hex| {
                hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
            }),
            Self::Country => matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']),
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::NotEmpty => "a string that is not empty",
            Self::Uuid => "a UUID with its hyphens",
            Self::DateTime => "an RFC 3339 date and time, such as 2026-03-01T12:00:00Z",
            Self::Uri => "a URI with a scheme, in ASCII and with no spaces",
            Self::HttpsUrl => "an https URL",
            Self::ManifestUrl => {
                "an https URL with no query that ends in /.well-known/content-telemetry.json"
            }
            Self::ClickToken => "\"ct_\" and 16 to 240 letters, digits, hyphens or underscores",
            Self::Sha256 => "\"sha256:\" and 64 lower-case hex digits",
            Self::Country => "a country code of two capital letters",
        }
    }
}

/// The value of a UUID, which is the same in either letter case.
pub(crate) fn uuid(text: &str) -> Option<Hyphenated> {
    text.parse().ok()
}

/// Passes RFC 3339 alone. jiff's parser would take much more of ISO 8601, and yet refuse long
/// fractions and the last day of 9999, so it only judges the date.
fn date_time(text: &str) -> Option<()> {
    const DAY_MINUTES: i16 = 24 * 60;
    let (date, rest) = text.split_at_checked(10)?;
    let (time, rest) = rest.strip_prefix(['T', 't'])?.split_at_checked(8)?;
    let [year, month, day] = numbers(date, '-', [4, 2, 2])?;
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;

    let zone = match rest.strip_prefix('.') {
        Some(fraction) => fraction.strip_prefix(is_digit)?.trim_start_matches(is_digit),
        None => rest,
    };
    let offset = match zone.split_at_checked(1)? {
        ("Z" | "z", "") => 0,
        ("+", offset) => minutes(numbers(offset, ':', [2, 2])?)?,
        ("-", offset) => -minutes(numbers(offset, ':', [2, 2])?)?,
        _ => return None,
    };
    let [hour, minute, second] = numbers(time, ':', [2, 2, 2])?;
    let utc_minute = (minutes([hour, minute])? - offset).rem_euclid(DAY_MINUTES);
    // A leap second can only end a day in UTC.
    let last_second = if utc_minute == DAY_MINUTES - 1 { 60 } else { 59 };
    (second <= last_second).then_some(())
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn minutes([hour, minute]: [i16; 2]) -> Option<i16> {
    (hour < 24 && minute < 60).then_some(hour * 60 + minute)
}

/// The numbers that make up `text`, if each has its width in digits.
fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let (mut fields, mut numbers) = (text.splitn(N, [separator]), [0; N]);
    for (number, width) in numbers.iter_mut().zip(widths) {
        let digits = fields.next().filter(|f| f.len() == width && f.chars().all(is_digit))?;
        *number = digits.parse().ok()?;
    }
    Some(numbers)
}
