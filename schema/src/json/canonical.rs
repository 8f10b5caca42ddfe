//! One spelling for JSON texts that say the same, by which a resend is recognised.

use std::ops::Range;

use jiter::Peek;

use super::{Scanner, SyntaxError, text, write_string};
use crate::limits;

/// Valid JSON without white space or null members, its keys sorted and its strings escaped one way.
/// Senders differ in all of these from one attempt or library to the next.
pub fn canonical(json: &str) -> Vec<u8> {
    let mut speller = Speller { out: Vec::with_capacity(json.len()), ..Speller::default() };
    match speller.value(&mut Scanner::new(json), 0) {
        Ok(()) => speller.out,
        Err(_) => json.into(),
    }
}

#[derive(Default)]
struct Speller {
    out: Vec<u8>,
    /// The members of the objects that are open, as parts of `out`.
    members: Vec<Range<usize>>,
    spare: Vec<u8>,
}

impl Speller {
    fn value(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Result<(), SyntaxError> {
        match scanner.peek()? {
            Peek::Object if depth < limits::NESTING => self.object(scanner, depth)?,
            Peek::Array if depth < limits::NESTING => {
                self.out.push(b'[');
                let mut is_first = true;
                while scanner.has_element(std::mem::take(&mut is_first))? {
                    self.value(scanner, depth + 1)?;
                    self.out.push(b',');
                }
                self.out.push(b']');
            }
            _ => {
                let json = scanner.value()?;
                match memchr::memchr(b'\\', json.as_bytes()).and_then(|_| text(json)) {
                    Some(text) => write_string(&mut self.out, &text),
                    None => self.out.extend_from_slice(json.as_bytes()),
                }
            }
        }
        Ok(())
    }

    fn object(&mut self, scanner: &mut Scanner<'_>, depth: usize) -> Result<(), SyntaxError> {
        self.out.push(b'{');
        let (start, first, mut is_first) = (self.out.len(), self.members.len(), true);
        while let Some(key) = scanner.key(std::mem::take(&mut is_first))? {
            if scanner.peek()? == Peek::Null {
                scanner.value()?;
                continue;
            }
            let from = self.out.len();
            write_string(&mut self.out, &key);
            self.value(scanner, depth + 1)?;
            self.out.push(b',');
            self.members.push(from..self.out.len());
        }
        let Self { out, members, spare } = self;
        if !members[first..].is_sorted_by_key(|member| &out[member.clone()]) {
            members[first..].sort_unstable_by_key(|member| &out[member.clone()]);
            spare.clear();
            members[first..].iter().for_each(|member| spare.extend(&out[member.clone()]));
            out[start..].copy_from_slice(spare);
        }
        members.truncate(first);
        out.push(b'}');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::canonical;

    #[test]
    fn only_what_is_said_counts() {
        let sent = canonical(r#"{"b":[1,{"y":"é","x":2}],"a":"/"}"#);
        assert_eq!(sent, canonical(r#"{ "a":"\/", "c":null, "b":[1, {"x":2,"y":"\u00e9"}] }"#));
        for other in
            [r#"{"b":[{"y":"é","x":2},1],"a":"/"}"#, r#"{"b":[1,{"y":2,"x":"é"}],"a":"/"}"#]
        {
            assert_ne!(sent, canonical(other));
        }
        assert_ne!(canonical("[null]"), canonical("[]"));
        assert_ne!(canonical("[1,2]"), canonical("[12]"));
    }
}
