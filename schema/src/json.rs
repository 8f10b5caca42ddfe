//! Work on JSON as text, so that numbers and key order survive untouched.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{Code, Fault, limits};

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in order, repeats included.
struct Members<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

/// The members of `json` in order, repeats included, if it is an object.
pub fn members(json: &str) -> Option<Vec<(Cow<'_, str>, &RawValue)>> {
    serde_json::from_str::<Members<'_>>(json).ok().map(|members| members.0)
}

/// The first member of this name, if `json` is an object that has one.
pub fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    members(json)?.into_iter().find(|(key, _)| key == name).map(|(_, value)| value.get())
}

/// The elements of `json`, if it is an array.
pub fn elements(json: &str) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json).ok()
}

/// The text of valid JSON, if it is a string.
pub fn text(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.as_bytes().contains(&b'\\') {
        return Some(inner.into());
    }
    serde_json::from_str(json).ok().map(Cow::Owned)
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

/// Appends valid JSON to `out`, less its insignificant white space. Refuses what other programs'
/// parsers would choke on when it is read back: deep nesting, and half a surrogate pair.
pub(crate) fn compact(json: &str, out: &mut String, pointer: &str) -> Result<(), Fault> {
    let bytes = json.as_bytes();
    let (mut copied, mut at, mut depth) = (0, 0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(json, at).ok_or_else(|| lone_surrogate(pointer))?,
            b'[' | b'{' if depth == limits::NESTING => {
                let why = format!("JSON may be nested at most {} deep", limits::NESTING);
                return Err(Fault::new(Code::TooDeep, pointer, why));
            }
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

/// The closing quote of the string that opens at `start`, unless its escapes are not Unicode.
fn string_end(json: &str, start: usize) -> Option<usize> {
    let bytes = json.as_bytes();
    let (mut at, mut may_hold_surrogates) = (start + 1, false);
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        match &bytes[at..] {
            [b'"', ..] if may_hold_surrogates => return text(&json[start..=at]).map(|_| at),
            [b'"', ..] => return Some(at),
            [_, b'u', b'd' | b'D', ..] => may_hold_surrogates = true,
            _ => {}
        }
        at += 2;
    }
}

pub(crate) fn lone_surrogate(pointer: &str) -> Fault {
    let why =
        "a string holds half a surrogate pair (\\uD800 to \\uDFFF), which is not Unicode text";
    Fault::new(Code::InvalidJson, pointer, why)
}

/// Whether two compact JSON texts are the same, apart from key order and how strings are escaped.
pub fn same(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    let sorted = |json| {
        let mut members = members(json).unwrap_or_default();
        members.sort_by(|(x, _), (y, _)| x.cmp(y));
        members
    };
    match (a.as_bytes().first(), b.as_bytes().first()) {
        (Some(b'"'), Some(b'"')) => text(a) == text(b),
        (Some(b'['), Some(b'[')) => {
            let (a, b) = (elements(a).unwrap_or_default(), elements(b).unwrap_or_default());
            a.len() == b.len() && a.iter().zip(&b).all(|(x, y)| same(x.get(), y.get()))
        }
        (Some(b'{'), Some(b'{')) => {
            let (a, b) = (sorted(a), sorted(b));
            a.len() == b.len()
                && a.iter().zip(&b).all(|(x, y)| x.0 == y.0 && same(x.1.get(), y.1.get()))
        }
        _ => false,
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    // No early exit, so that the scan compiles to vector instructions.
    let needs_escapes =
        text.bytes().fold(false, |any, b| any | (b < 0x20 || b == b'"' || b == b'\\'));
    if needs_escapes {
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
pub fn has_control(text: &str) -> bool {
    let is_printable_ascii = text.bytes().fold(true, |all, b| all & (0x20..0x7f).contains(&b));
    !is_printable_ascii && text.chars().any(char::is_control)
}
