//! Keeps text from records from driving a terminal.

use std::{
    fmt::{self, Display, Write},
    io,
};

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

/// A terminal that is given data, such as JSON or CSV, which holds text as it was sent. All that the
/// terminal would act on, but for the ends of lines, is shown as JSON's escapes.
pub struct Screen<W> {
    terminal: W,
    /// The start of a character whose end is yet to be written.
    unfinished: Vec<u8>,
}

impl<W> Screen<W> {
    /// Guards `terminal`.
    pub fn new(terminal: W) -> Self {
        Self { terminal, unfinished: Vec::new() }
    }
}

impl<W: io::Write> io::Write for Screen<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unfinished.extend_from_slice(bytes);
        let cut = self.unfinished.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        let whole = self.unfinished.len() - cut;
        let text = String::from_utf8_lossy(&self.unfinished[..whole]);
        // A terminal needs no carriage return at the end of a CSV row, and one elsewhere hides text.
        let lines = text.split('\n').map(|line| Json(line.trim_end_matches('\r')).to_string());
        self.terminal.write_all(Vec::from_iter(lines).join("\n").as_bytes())?;
        self.unfinished.drain(..whole);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.terminal.flush()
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::Screen;

    #[test]
    fn a_screen_escapes_a_character_that_comes_in_pieces() {
        let (text, mut shown) = ("é\u{202e}\u{9b}\r\n".as_bytes(), Vec::new());
        let mut screen = Screen::new(&mut shown);
        text.chunks(1).for_each(|byte| screen.write_all(byte).unwrap());
        assert_eq!(String::from_utf8(shown).unwrap(), "é\\u202e\\u009b\n");
    }
}
