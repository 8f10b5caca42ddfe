//! Work on JSON as text, so that numbers and key order survive untouched.

mod canonical;
mod lookalikes;
mod scanner;

use std::borrow::Cow;

pub use self::{
    canonical::canonical,
    lookalikes::lookalike,
    scanner::{Scanner, SyntaxError},
};
use crate::{Code, Fault, Place, limits};

/// The one JSON value that `text` holds, without the white space around it.
pub fn parse(text: &str) -> Result<&str, Fault> {
    let mut scanner = Scanner::new(text);
    scanner.value().and_then(|value| scanner.finish().map(|()| value)).map_err(|error| {
        let (line, fault) = error.to_fault(text, 1, "");
        fault.on_line(line)
    })
}

/// The values that `text` holds one after another, each with its place. An array stands for its
/// elements.
pub fn values(text: &str) -> Result<Vec<(Place, &str)>, Fault> {
    let (mut values, mut rest, mut line, mut counted) = (Vec::new(), text, 1, 0);
    let mut line_of = |part: &str| {
        let start = part.as_ptr() as usize - text.as_ptr() as usize;
        line += count_lines(&text[std::mem::replace(&mut counted, start)..start]);
        line
    };
    let mut add = |place, json| {
        if values.len() == limits::DOCUMENTS {
            let why = format!("an input has at most {} documents", limits::DOCUMENTS);
            return Err(Fault::new(Code::TooLarge, "", why).at(place));
        }
        values.push((place, json));
        Ok(())
    };
    loop {
        // Files that were joined keep their byte-order marks.
        rest = rest.trim_start_matches([' ', '\n', '\r', '\t', '\u{feff}']);
        if rest.is_empty() {
            return Ok(values);
        }
        let (mut scanner, first_line) = (Scanner::new(rest), line_of(rest));
        let locate = |error: SyntaxError| {
            let (line, fault) = error.to_fault(rest, first_line, "");
            fault.on_line(line)
        };
        if rest.starts_with('[') {
            for index in 0.. {
                let Some(json) = scanner.element(index == 0).map_err(locate)? else { break };
                add(Place { line: Some(line_of(json)), index: Some(index) }, json)?;
            }
        } else {
            let place = Place { line: Some(first_line), index: None };
            add(place, scanner.value().map_err(locate)?)?;
        }
        rest = &rest[scanner.offset()..];
    }
}

/// The members of valid JSON in order, repeats included; none unless it is an object.
#[inline]
pub fn members(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let (mut scanner, mut is_first) = (json.starts_with('{').then(|| Scanner::new(json)), true);
    std::iter::from_fn(move || {
        let scanner = scanner.as_mut()?;
        Some((scanner.key(std::mem::take(&mut is_first)).ok()??, scanner.value().ok()?))
    })
    .fuse()
}

/// The first member of this name, if `json` is an object that has one.
pub fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    members(json).find(|(key, _)| key == name).map(|(_, value)| value)
}

/// The elements of valid JSON; none unless it is an array.
#[inline]
pub fn elements(json: &str) -> impl Iterator<Item = &str> {
    let (mut scanner, mut is_first) = (json.starts_with('[').then(|| Scanner::new(json)), true);
    std::iter::from_fn(move || scanner.as_mut()?.element(std::mem::take(&mut is_first)).ok()?)
        .fuse()
}

/// The text of valid JSON, if it is a string.
#[inline]
pub fn text(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if !any_byte(inner, |byte| byte == b'\\') {
        return Some(inner.into());
    }
    jiter::Jiter::new(json.as_bytes()).next_str().ok().map(|text| text.to_owned().into())
}

/// Whether any byte of a text, most often a short one, passes `test`. Whole blocks are tested with no
/// early exit, the last overlapping the one before, which compiles to a few vector instructions.
#[inline(always)]
fn any_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    let any_in = |block: &[u8; 16]| block.iter().fold(false, |any, byte| any | test(*byte));
    match text.as_bytes().last_chunk() {
        Some(last) => text.as_bytes().as_chunks().0.iter().any(any_in) || any_in(last),
        None => text.bytes().any(&test),
    }
}

/// The number of line feeds.
#[inline]
pub fn count_lines(text: &str) -> u64 {
    memchr::memchr(b'\n', text.as_bytes())
        .map_or(0, |first| memchr::memchr_iter(b'\n', &text.as_bytes()[first..]).count() as u64)
}

/// What `json` is, for a message.
pub fn type_name(json: &str) -> &'static str {
    match json.as_bytes().first() {
        Some(b'"') => "a string",
        Some(b'{') => "an object",
        Some(b'[') => "an array",
        Some(b't' | b'f') => "a boolean",
        Some(b'n') => "null",
        _ => "a number",
    }
}

/// Appends valid JSON to `out`, less its insignificant white space. Refuses nesting that other
/// programs' parsers would choke on when it is read back.
#[inline]
pub(crate) fn compact(json: &str, out: &mut String, pointer: &str) -> Result<(), Fault> {
    let bytes = json.as_bytes();
    let (mut copied, mut at, mut depth) = (0, 0, 0);
    let is_plain =
        json.starts_with('"') || json.len() <= 2 * limits::NESTING && !has_loose_space(bytes);
    while let Some(byte) = bytes.get(at).filter(|_| !is_plain) {
        match byte {
            b'"' => at = string_end(bytes, at),
            b'[' | b'{' if depth == limits::NESTING => return Err(scanner::too_deep(pointer)),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b' ' | b'\n' | b'\r' | b'\t' => {
                out.push_str(&json[copied..at]);
                copied = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    out.push_str(&json[copied..]);
    Ok(())
}

/// Whether valid JSON may have white space outside its strings, which is always next to punctuation.
#[inline(always)]
fn has_loose_space(json: &[u8]) -> bool {
    // Setting this bit turns square brackets into braces.
    let is_mark =
        |byte: u8| (byte == b',') | (byte == b':') | (byte | 0x20 == b'{') | (byte | 0x20 == b'}');
    let pairs = json.iter().zip(json.get(1..).unwrap_or_default());
    pairs.fold(false, |any, (a, b)| any | (*a <= b' ') & is_mark(*b) | is_mark(*a) & (*b <= b' '))
}

/// The closing quote of the string that opens at `start`.
fn string_end(json: &[u8], start: usize) -> usize {
    let mut string = jiter::Jiter::new(&json[start..]);
    string.known_bytes().map_or(json.len(), |inner| start + inner.len() + 1)
}

/// Whether two compact JSON texts are the same, apart from key order and how strings are escaped.
pub fn same(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    let sorted = |json| {
        let mut members: Vec<_> = members(json).collect();
        members.sort_by(|(x, _), (y, _)| x.cmp(y));
        members
    };
    match (a.as_bytes().first(), b.as_bytes().first()) {
        (Some(b'"'), Some(b'"')) => text(a) == text(b),
        (Some(b'['), Some(b'[')) => {
            let (a, b) = (elements(a).collect::<Vec<_>>(), elements(b).collect::<Vec<_>>());
            a.len() == b.len() && a.iter().zip(&b).all(|(x, y)| same(x, y))
        }
        (Some(b'{'), Some(b'{')) => {
            let (a, b) = (sorted(a), sorted(b));
            a.len() == b.len() && a.iter().zip(&b).all(|(x, y)| x.0 == y.0 && same(x.1, y.1))
        }
        _ => false,
    }
}

/// Whether `text` stands in JSON with no escapes.
#[inline(always)]
pub(crate) fn is_plain(text: &str) -> bool {
    !any_byte(text, |byte| (byte < 0x20) | (byte == b'"') | (byte == b'\\'))
}

/// Appends `text` as a JSON string.
#[inline(always)]
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    if !is_plain(text) {
        return write_value(out, &text);
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Appends one of whyledger's own values, all of which have a JSON form.
pub fn write_value(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(out, value).expect("plain data always serialises");
}

/// Appends a whole number.
#[inline]
pub fn write_integer(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// The pointer to the member `name` of what `parent` points at.
pub fn pointer(parent: &str, name: &str) -> String {
    let name: String = name.chars().take(limits::NAME_BYTES).collect();
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// The start of someone's text, quoted and escaped, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// A parser's complaint without its position, which may be relative to a part of the input.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// Whether `text` holds a control character.
#[inline]
pub fn has_control(text: &str) -> bool {
    any_byte(text, |byte| !(0x20..0x7f).contains(&byte)) && text.chars().any(char::is_control)
}
