//! Splits text into records: one JSON value, an array, NDJSON, or any of them in a row.

use crate::{
    Author, Code, Draft, Fault, Place, SignatureLine, json::count_lines, limits, members::Members,
};

/// One JSON value of an input.
#[derive(Debug)]
pub enum Piece {
    /// A record, or something that fails to be one.
    Record(Entry),
    /// A producer's signature over the records that follow.
    Signature(Place, SignatureLine),
}

/// One record of an input, checked.
#[derive(Debug)]
pub struct Entry {
    /// Where it stands.
    pub place: Place,
    /// The record, or its faults, with pointers into the record alone.
    pub draft: Result<Draft, Vec<Fault>>,
    /// Who a faulty record says produced it, for the refusal's gap entry.
    pub refused_producer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expecting {
    Value,
    /// A record, or the end of the array.
    FirstElement,
    Element,
    CommaOrEnd,
    Nothing,
}

/// Reads records from text that arrives in pieces.
#[derive(Debug)]
pub struct Splitter {
    expecting: Expecting,
    line: u64,
    index: u64,
}

impl Default for Splitter {
    fn default() -> Self {
        Self { expecting: Expecting::Value, line: 1, index: 0 }
    }
}

pub(crate) fn too_large() -> Fault {
    let why = format!("a record has at most {} MiB", limits::RECORD_BYTES >> 20);
    Fault::new(Code::TooLarge, "", why)
}

impl Splitter {
    /// Gives `emit` each whole record of `bytes`, and returns how many bytes that used; the rest
    /// must start the next call. Nothing is read after a syntax error.
    pub fn split(&mut self, bytes: &[u8], is_last: bool, mut emit: impl FnMut(Piece)) -> usize {
        let (text, is_garbled) = match simdutf8::compat::from_utf8(bytes) {
            Ok(text) => (text, false),
            Err(error) => {
                let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                (valid, is_last || error.error_len().is_some())
            }
        };
        let mut rest = text;
        let fault = loop {
            match self.step(&mut rest, is_last && !is_garbled) {
                Ok(Some(piece)) => emit(piece),
                Ok(None) if is_garbled && self.expecting != Expecting::Nothing => {
                    let line = self.line + count_lines(rest);
                    let why = format!(
                        "line {line} is not UTF-8 text; is the input compressed, or in another encoding?"
                    );
                    break Fault::new(Code::InvalidJson, "", why);
                }
                Ok(None) => return text.len() - rest.len(),
                Err(fault) => break fault,
            }
        };
        emit(Piece::Record(Entry {
            place: self.place(),
            draft: Err(vec![fault]),
            refused_producer: None,
        }));
        self.expecting = Expecting::Nothing;
        bytes.len()
    }

    fn place(&self) -> Place {
        let index = (self.expecting != Expecting::Value).then_some(self.index);
        Place { line: Some(self.line), index }
    }

    /// The next record, or `None` when `rest` holds no more whole ones.
    fn step(&mut self, rest: &mut &str, is_last: bool) -> Result<Option<Piece>, Fault> {
        use Expecting::*;
        let invalid = |why: &str| Err(Fault::new(Code::InvalidJson, "", why));
        loop {
            let blank = rest.bytes().take_while(|byte| b" \n\r\t".contains(byte));
            let (length, lines) = blank.fold((0, 0), |(length, lines), byte| {
                (length + 1, lines + u64::from(byte == b'\n'))
            });
            (*rest, self.line) = (&rest[length..], self.line + lines);
            // Files that were joined keep their byte-order marks.
            if let Some(after) = rest.strip_prefix('\u{feff}') {
                *rest = after;
                continue;
            }
            self.expecting = match (self.expecting, rest.bytes().next()) {
                (Nothing, _) => {
                    *rest = "";
                    return Ok(None);
                }
                (Value, None) => return Ok(None),
                (_, None) if is_last => return invalid("the input ends inside an array"),
                (_, None) => return Ok(None),
                (Value, Some(b'[')) => {
                    self.index = 0;
                    FirstElement
                }
                (FirstElement | CommaOrEnd, Some(b']')) => Value,
                (Element, Some(b']')) => {
                    return invalid("the array has a comma after its last record");
                }
                (CommaOrEnd, Some(b',')) => Element,
                (CommaOrEnd, _) => {
                    return invalid("expected a comma between records, or the end of the array");
                }
                _ => return self.record(rest, is_last),
            };
            *rest = &rest[1..];
        }
    }

    fn record(&mut self, rest: &mut &str, is_last: bool) -> Result<Option<Piece>, Fault> {
        let mut members = Members::default();
        match members.read(rest) {
            // A number that reaches the end of the piece may go on in the next.
            Ok(()) if members.is_object || is_last || members.size_bytes < rest.len() => {}
            Err((error, pointer)) if is_last || !error.is_at_end_of(rest) => {
                return Err(error.to_fault(rest, self.line, &pointer).1);
            }
            _ if rest.len() > limits::RECORD_BYTES => return Err(too_large()),
            _ => return Ok(None),
        }
        let (json, after) = rest.split_at(members.size_bytes);
        let place = self.place();
        let piece = if members.signature.is_some() && members.provenance_is_object.is_none() {
            Piece::Signature(place, SignatureLine::parse(json)?)
        } else {
            let draft = Draft::check(&members, Author::Caller);
            let claimed = || Draft::claimed_producer(&members);
            Piece::Record(Entry {
                place,
                refused_producer: draft.is_err().then(claimed).flatten(),
                draft,
            })
        };
        self.line += count_lines(json);
        *rest = after;
        if self.expecting != Expecting::Value {
            (self.expecting, self.index) = (Expecting::CommaOrEnd, self.index + 1);
        }
        Ok(Some(piece))
    }
}
