//! Qualified names, and the IRIs that they stand for.

use std::borrow::Cow;

use foldhash::HashMap;

pub(super) const PROV: &str = "http://www.w3.org/ns/prov#";
/// The namespace of what an export says beyond PROV.
pub(super) const TERMS: &str = "urn:whyledger:term:";

/// The prefixes of a document or of one of its bundles. The default namespace is under `""`.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub prefixes: HashMap<String, String>,
    pub outer: Option<&'a Scope<'a>>,
}

impl Scope<'_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        match (self.prefixes.get(prefix), self.outer) {
            (Some(namespace), _) => Some(namespace),
            (None, Some(outer)) => outer.namespace(prefix),
            (None, None) => (prefix == "prov").then_some(PROV),
        }
    }

    /// The IRI of `name`. One whose prefix is not declared is taken to be an IRI already.
    pub fn expand<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        self.namespace(prefix).map_or(name.into(), |namespace| [namespace, local].concat().into())
    }

    /// Whether `name` is the term `local` of PROV's own namespace.
    pub fn is_prov(&self, name: &str, local: &str) -> bool {
        name.strip_prefix("prov:") == Some(local)
            || name.ends_with(local) && self.expand(name).strip_prefix(PROV) == Some(local)
    }
}
