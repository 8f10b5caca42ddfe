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
    let mut rewriter = Rewriter::new(document, true);
    let hashed = rewriter.run(document);
    // The document's own tokens may stand anywhere else too, and be percent-encoded there.
    let is_own = |_: &str, token: &str| rewriter.tokens.contains(token);
    without_tokens(&hashed, is_own).map_or(hashed, Cow::Owned)
}

struct Rewriter {
    out: Vec<u8>,
    hashes_tokens: bool,
    is_in_turn: bool,
    tokens: BTreeSet<String>,
    stripped: BTreeSet<&'static str>,
}

impl Rewriter {
    fn new(document: &str, hashes_tokens: bool) -> Self {
        let out = Vec::with_capacity(document.len());
        Self {
            out,
            hashes_tokens,
            is_in_turn: false,
            tokens: BTreeSet::new(),
            stripped: BTreeSet::new(),
        }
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
                    // Only this rewriter may say what a token's hash is.
                    let unsent = [TOKEN_HASH].iter().filter(|_| !self.hashes_tokens);
                    match PERSONAL.iter().chain(withheld).chain(unsent).find(|name| **name == key) {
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
            self.tokens.insert(token.into());
        } else if self.hashes_tokens && key == "ctx_token" {
            let listed = scanner.value()?;
            self.tokens.extend(json::elements(listed).filter_map(json::text).map(String::from));
            self.out.extend_from_slice(listed.as_bytes());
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
        let is_parameter = |before: &str, _: &str| {
            ["=", "%3D", "%3d", "%253D"].iter().any(|equals| {
                before.strip_suffix(equals).is_some_and(|name| name.ends_with("ctx_token"))
            })
        };
        match text.and_then(|text| without_tokens(&text, is_parameter)) {
            Some(text) => write_string(&mut self.out, &text),
            None => self.out.extend_from_slice(json.as_bytes()),
        }
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}

/// `text` with a hash in the place of each token that `is_one` knows by itself or by the text
/// before it, if there are any.
fn without_tokens(text: &str, is_one: impl Fn(&str, &str) -> bool) -> Option<String> {
    const LONGEST: usize = 240;
    let (mut hashed, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices("ct") {
        let rest =
            ["ct_", "ct%5F", "ct%5f"].iter().find_map(|start| text[at..].strip_prefix(start));
        let Some(rest) = rest.filter(|_| at >= copied) else { continue };
        let length = rest
            .bytes()
            .take(LONGEST)
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
            .count();
        let token = format!("ct_{}", &rest[..length]);
        if is_one(&text[..at], &token) {
            hashed.extend([&text[copied..at], &token_hash(&token)]);
            copied = text.len() - rest.len() + length;
        }
    }
    (copied > 0).then(|| hashed + &text[copied..])
}
