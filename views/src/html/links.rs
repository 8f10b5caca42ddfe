//! The console's addresses.

use whyledger_formats::openlineage::answers::Name;

/// `path` with those of `pairs` that have a value.
pub fn to<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.into(),
        query => format!("{path}?{query}"),
    }
}

/// A record's page.
pub fn record(id: &str) -> String {
    to("/record", [("id", id)])
}

pub(super) fn search(field: &str, text: &str) -> String {
    to("/search", [(field, text)])
}

pub(super) fn named(path: &str, name: &Name) -> String {
    to(path, [("namespace", &*name.namespace), ("name", &*name.name)])
}

pub(super) fn run(id: &str) -> String {
    to("/run", [("id", id)])
}

/// What was asked for: a page's path and parameters, from which its forms and links are made.
#[derive(Clone, Debug, Default)]
pub struct Address {
    /// The path.
    pub path: &'static str,
    /// The parameters, in order.
    pub pairs: Vec<(&'static str, String)>,
}

impl Address {
    pub(super) fn get(&self, name: &str) -> &str {
        self.pairs.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// The same with another value of one parameter, or without it if that is empty.
    pub(super) fn with(&self, name: &str, value: &str) -> String {
        let others = self.pairs.iter().filter(|(key, _)| *key != name);
        to(self.path, others.map(|(key, value)| (*key, &**value)).chain([(name, value)]))
    }

    /// The same with one more value of a parameter.
    pub(super) fn and(&self, name: &str, value: &str) -> String {
        to(self.path, self.pairs.iter().map(|(key, value)| (*key, &**value)).chain([(name, value)]))
    }
}
