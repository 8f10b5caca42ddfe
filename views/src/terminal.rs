//! Keeps text from records from driving a terminal.

use std::fmt::{self, Display, Write};

/// Whether a terminal would act on `c`, or let it reorder the text around it.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shows anything on one line, with the characters that a terminal would act on as escapes.
pub struct Plain<T>(pub T);

struct Escaping<'a, 'f>(&'a mut fmt::Formatter<'f>);

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((at, active)) = text.char_indices().find(|(_, c)| is_active(*c)) {
            write!(self.0, "{}{}", &text[..at], active.escape_default())?;
            text = &text[at + active.len_utf8()..];
        }
        self.0.write_str(text)
    }
}

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(f), "{}", self.0)
    }
}

/// Shows compact JSON with the characters that a terminal would act on as JSON's own escapes.
pub struct Json<'a>(pub &'a str);

impl Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match is_active(c) {
            true => write!(f, "\\u{:04x}", u32::from(c)),
            false => f.write_char(c),
        })
    }
}

/// At most `chars` characters of `text`, marked if that is not all of it.
pub fn clipped(text: &str, chars: usize) -> impl Display {
    let cut = text.char_indices().nth(chars).map(|(at, _)| at);
    fmt::from_fn(move |f| match cut {
        Some(cut) => write!(f, "{}…", Plain(&text[..cut])),
        None => Plain(text).fmt(f),
    })
}

/// A count with its noun, such as `1 gap` or `2 gaps`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == N::from(1) => format!("1 {noun}"),
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{count} {stem}ies"),
        _ if noun.ends_with("sh") => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
