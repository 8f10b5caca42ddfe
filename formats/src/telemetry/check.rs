//! Validation: the constraints of the published schemas, and the rules that they leave to readers.
//!
//! A breach of one of those further rules has the code `invalid-document`, and nothing else has.

mod constraints;
mod delivery;
mod event;
mod links;
mod manifest;

use whyledger_schema::Fault;

use super::Shape;
use crate::constraints::{
    form,
    path::{self, Path},
    syntax,
    walker::{self, Object, Walker},
};

/// Whose standard a document is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// What an emitter of version 1.0 may send.
    Strict,
    /// What a consumer must take: any version 1.x, with the event types that a later one adds.
    Consumer,
}

/// The faults of `document`, which is valid JSON. One of no known shape is checked as a session.
pub fn check(document: &str, reader: Reader) -> Vec<Fault> {
    let shape = Shape::of(document).unwrap_or(Shape::Session);
    let mut walker = Walker::default();
    if let Some(root) = walker.open(document.trim_ascii(), Path::Root) {
        let is_later_minor = check_version(&mut walker, &root, reader);
        walker.members(&root, constraints::of_document(shape));
        match shape {
            Shape::Manifest => manifest::check(&mut walker, &root),
            _ => delivery::check(&mut walker, &root, shape, is_later_minor),
        }
    }
    walker.into_faults()
}

/// Tells whether the version is one that `reader` takes and that is later than 1.0.
fn check_version(walker: &mut Walker, root: &Object<'_, '_>, reader: Reader) -> bool {
    let version = root.text("schema_version");
    let Some(version) = version.filter(|version| version != "1.0") else { return false };
    let is_later_minor = version.strip_prefix("1.").is_some_and(|minor| {
        minor.starts_with(|first| first != '0') && minor.bytes().all(|byte| byte.is_ascii_digit())
    });
    let expected = match reader {
        Reader::Consumer if is_later_minor => return true,
        Reader::Consumer => "a version 1.x, such as \"1.0\" (0.x and 2.x are not compatible)",
        Reader::Strict => "\"1.0\"",
    };
    walker.invalid(&version, root.at.member("schema_version"), expected);
    false
}
