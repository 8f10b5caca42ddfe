//! Steps through JSON and gives each value as the text that it was written in.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::{Code, Fault, limits};

/// What is wrong with JSON text, and where.
#[derive(Debug)]
pub struct SyntaxError(Box<JiterError>);

impl From<JiterError> for SyntaxError {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self(Box::new(error))
    }
}

impl SyntaxError {
    /// Whether more text after `text` could mend it.
    pub(crate) fn is_at_end_of(&self, text: &str) -> bool {
        self.0.index >= text.len()
    }

    /// The line of `text` that it is on, counted from 1, and the fault. `text` starts on `first_line`.
    pub(crate) fn to_fault(&self, text: &str, first_line: u64, pointer: &str) -> (u64, Fault) {
        let before = &text[..text.floor_char_boundary(self.0.index)];
        let line = first_line + super::count_lines(before);
        let place = format!(
            "line {line}, column {}",
            before.rsplit('\n').next().unwrap_or_default().chars().count() + 1
        );
        let why = match &self.0.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                return (line, too_deep(pointer));
            }
            JiterErrorType::JsonError(
                JsonErrorType::LoneLeadingSurrogateInHexEscape
                | JsonErrorType::UnexpectedEndOfHexEscape,
            ) => {
                format!("not Unicode text: half a surrogate pair (\\uD800 to \\uDFFF) at {place}")
            }
            cause => match super::lookalike(&text.as_bytes()[before.len()..]) {
                Some(found) => format!("not JSON at {place}: {found}"),
                None => format!("not JSON: {cause} at {place}"),
            },
        };
        (line, Fault::new(Code::InvalidJson, pointer, why))
    }
}

pub(super) fn too_deep(pointer: &str) -> Fault {
    Fault::new(
        Code::TooDeep,
        pointer,
        format!("JSON may be nested at most {} deep", limits::NESTING),
    )
}

/// A place in JSON text. It checks the syntax of all that it passes.
pub struct Scanner<'a> {
    json: &'a str,
    jiter: Jiter<'a>,
}

/// `text` as a part of `json`, or as a copy if it had escapes and so lies elsewhere.
#[inline]
fn within<'a>(json: &'a str, text: &str) -> Cow<'a, str> {
    let start = (text.as_ptr() as usize).wrapping_sub(json.as_ptr() as usize);
    json.get(start..start.wrapping_add(text.len()))
        .map_or_else(|| text.to_owned().into(), Cow::Borrowed)
}

impl<'a> Scanner<'a> {
    /// The start of `json`.
    #[inline]
    pub fn new(json: &'a str) -> Self {
        Self { json, jiter: Jiter::new(json.as_bytes()) }
    }

    /// How many bytes it has passed.
    #[inline]
    pub fn offset(&self) -> usize {
        self.jiter.current_index()
    }

    #[inline]
    pub(crate) fn peek(&mut self) -> Result<Peek, SyntaxError> {
        Ok(self.jiter.peek()?)
    }

    /// The byte that the next value starts with.
    #[inline]
    pub fn first_byte(&mut self) -> Result<u8, SyntaxError> {
        Ok(self.peek()?.into_inner())
    }

    /// The next value.
    #[inline]
    pub fn value(&mut self) -> Result<&'a str, SyntaxError> {
        let (peek, start) = (self.jiter.peek()?, self.offset());
        match peek {
            Peek::String => self.jiter.known_bytes().map(drop)?,
            _ => self.jiter.known_skip(peek)?,
        }
        Ok(&self.json[start..self.offset()])
    }

    /// The first key of the object that comes next, or else the next key of the current one.
    #[inline]
    pub fn key(&mut self, is_first: bool) -> Result<Option<Cow<'a, str>>, SyntaxError> {
        let key = if is_first { self.jiter.next_object()? } else { self.jiter.next_key()? };
        Ok(key.map(|key| within(self.json, key)))
    }

    /// The first element of the array that comes next, or else the next element of the current one.
    #[inline]
    pub fn element(&mut self, is_first: bool) -> Result<Option<&'a str>, SyntaxError> {
        self.has_element(is_first)?.then(|| self.value()).transpose()
    }

    /// As [`element`](Self::element), but stops before the element.
    #[inline]
    pub fn has_element(&mut self, is_first: bool) -> Result<bool, SyntaxError> {
        Ok(if is_first { self.jiter.next_array()? } else { self.jiter.array_step()? }.is_some())
    }

    /// Fails unless only white space is left.
    pub fn finish(&mut self) -> Result<(), SyntaxError> {
        Ok(self.jiter.finish()?)
    }
}
