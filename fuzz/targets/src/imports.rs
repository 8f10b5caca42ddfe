//! Other people's formats: checked, imported, and imported again.

use whyledger::{Error, Format, ImportOptions, Ledger, cgp::TrustTerms};

use crate::questions;

/// The key that signed the Context Graph Protocol's examples.
const EXAMPLE_KEY: &str = "197f6b23e16c8532c6abc838facd5ea789be0c76b2920334039bfa8b3d368d61";

pub fn run(format: Format, input: &[u8]) {
    whyledger::check(input, None).unwrap();
    whyledger::check(input, format).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(&folder).unwrap();
    if format == Format::Cgp {
        let terms = TrustTerms::new("repo-graph", "repo-graph-2026-08");
        ledger.trust_provider("p", EXAMPLE_KEY, terms).unwrap();
    }
    let import =
        || ledger.import(input, ImportOptions { provider: Some("p".into()), ..format.into() });
    match import() {
        Ok(_) => assert_eq!(import().unwrap().appended, 0, "importing again adds records"),
        Err(Error::Refused(_)) => return,
        Err(error) => panic!("neither stored nor refused: {error}"),
    }
    questions::assert_sound(&ledger);
}
