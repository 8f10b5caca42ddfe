//! Takes out of a document what a consumer may not keep.

use std::{borrow::Cow, collections::BTreeSet};

use whyledger_schema::{
    Hash,
    json::{self, Scanner, SyntaxError, write_string},
};

use super::withheld_at;

/// Personal data, wherever it stands.
const PERSONAL: [&str; 2] = ["ip_hash", "user_context"];
/// The member that stands in the place of a `ctx_token`.
pub(super) const TOKEN_HASH: &str = "ctx_token_hash";

/// What a token is stored as. Tokens are random, so the hash needs no key, and whoever holds a
/// token can find its events.
pub fn token_hash(token: &str) -> String {
    Hash::of(&[token.as_bytes()]).to_string()
}

/// `document` without personal data and without what each turn's privacy level withholds, and the
/// names of the members that went.
pub(super) fn strip(document: &str) -> (Cow<'_, str>, BTreeSet<&'static str>) {
    let mut rewriter = Rewriter::new(document, false);
    let stripped = rewriter.run(document);
    (stripped, rewriter.stripped)
}

/// `document` with a hash in the place of each `ctx_token`, be it a member or part of a link.
pub(super) fn hash_tokens(document: &str) -> Cow<'_, str> {
    if !document.contains("ctx_token") && !document.contains("\\u") {
        return document.into();
    }
    Rewriter::new(document, true).run(document)
}

struct Rewriter {
    out: Vec<u8>,
    hashes_tokens: bool,
    is_in_turn: bool,
    stripped: BTreeSet<&'static str>,
}

impl Rewriter {
    fn new(document: &str, hashes_tokens: bool) -> Self {
        let out = Vec::with_capacity(document.len());
        Self { out, hashes_tokens, is_in_turn: false, stripped: BTreeSet::new() }
    }

    /// Text that is no JSON stays as it is, for the validator to refuse.
    fn run<'a>(&mut self, document: &'a str) -> Cow<'a, str> {
        let rewritten = self.value(&mut Scanner::new(document), &[]).ok();
        rewritten
            .and_then(|()| String::from_utf8(std::mem::take(&mut self.out)).ok())
            .map_or(document.into(), Cow::Owned)
    }

    /// Copies the next value. If it is an object, its members named in `withheld` are left out.
    fn value(
        &mut self,
        scanner: &mut Scanner<'_>,
        withheld: &[&'static str],
    ) -> Result<(), SyntaxError> {
        let mut is_first = true;
        match scanner.first_byte()? {
            b'{' => {
                self.out.push(b'{');
                while let Some(key) = scanner.key(std::mem::take(&mut is_first))? {
                    match PERSONAL.iter().chain(withheld).find(|name| **name == key) {
                        Some(name) => self.stripped.extend(scanner.value().map(|_| [*name])?),
                        None => self.member(&key, scanner)?,
                    }
                }
                self.close(b'}');
            }
            b'[' => {
                self.out.push(b'[');
                while scanner.has_element(std::mem::take(&mut is_first))? {
                    self.value(scanner, &[])?;
                    self.out.push(b',');
                }
                self.close(b']');
            }
            _ => self.scalar(scanner.value()?),
        }
        Ok(())
    }

    fn member(&mut self, key: &str, scanner: &mut Scanner<'_>) -> Result<(), SyntaxError> {
        let is_token = self.hashes_tokens && key == "ctx_token" && scanner.first_byte()? == b'"';
        write_string(&mut self.out, if is_token { TOKEN_HASH } else { key });
        self.out.push(b':');
        if is_token {
            let token = json::text(scanner.value()?).unwrap_or_default();
            write_string(&mut self.out, &token_hash(&token));
        } else if key == "turn" && !self.is_in_turn {
            let turn = scanner.value()?;
            let level = json::member(turn, "privacy_level").and_then(json::text);
            self.is_in_turn = true;
            self.value(&mut Scanner::new(turn), withheld_at(&level.unwrap_or_default()))?;
            self.is_in_turn = false;
        } else {
            self.value(scanner, &[])?;
        }
        self.out.push(b',');
        Ok(())
    }

    fn scalar(&mut self, json: &str) {
        let text = self.hashes_tokens.then(|| json::text(json)).flatten();
        match text.and_then(|text| without_tokens(&text)) {
            Some(text) => write_string(&mut self.out, &text),
            None => self.out.extend_from_slice(json.as_bytes()),
        }
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}

/// `text` with a hash in the place of each token that it holds as a link's parameter, if it has any.
fn without_tokens(text: &str) -> Option<String> {
    let (mut hashed, mut copied) = (String::new(), 0);
    for (at, name) in text.match_indices("ctx_token") {
        let after = &text[at + name.len()..];
        let value = ["=", "%3D", "%3d"].iter().find_map(|equals| after.strip_prefix(equals));
        let Some(value) = value.filter(|value| at >= copied && value.starts_with("ct_")) else {
            continue;
        };
        let rest =
            value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        let token = &value[..value.len() - rest.len()];
        hashed.extend([&text[copied..text.len() - value.len()], &token_hash(token)]);
        copied = text.len() - rest.len();
    }
    (copied > 0).then(|| hashed + &text[copied..])
}
