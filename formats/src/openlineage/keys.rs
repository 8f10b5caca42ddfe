//! Keyed hashes that stand for names, so that neither the catalog nor an id holds one.

use super::{Name, State};

/// A keyed hash. Its first byte is its [`Sort`].
pub type Key = [u8; 16];

/// What a key stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Dataset,
    Job,
    Column,
    Run,
    Other,
}

/// Makes keys with a ledger's secret.
#[derive(Clone, Copy)]
pub struct Keyer<'a>(pub &'a dyn Fn(&[u8]) -> Key);

impl Keyer<'_> {
    /// Names hold any character, so each part is preceded by its length and not followed by a mark.
    pub(super) fn key(self, sort: Sort, parts: &[&[u8]]) -> Key {
        let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.len() + 8).sum());
        for part in parts {
            bytes.extend((part.len() as u64).to_le_bytes());
            bytes.extend_from_slice(part);
        }
        let mut key = self.0(&bytes);
        key[0] = sort as u8;
        key
    }

    pub(super) fn name(self, sort: Sort, name: &Name<'_>) -> Key {
        self.key(sort, &[name.namespace.as_bytes(), name.name.as_bytes()])
    }

    pub(super) fn dataset(self, name: &Name<'_>) -> Key {
        self.name(Sort::Dataset, name)
    }

    /// A column, or without `field` the dataset's rows as a whole.
    pub(super) fn column(self, dataset: &Key, field: Option<&str>) -> Key {
        match field {
            Some(field) => self.key(Sort::Column, &[dataset, field.as_bytes()]),
            None => self.key(Sort::Column, &[dataset]),
        }
    }

    pub(super) fn run(self, id: &str) -> Key {
        self.key(Sort::Run, &[id.to_ascii_lowercase().as_bytes()])
    }

    pub(super) fn label(self, version: &str) -> Key {
        self.key(Sort::Other, &[version.as_bytes()])
    }

    fn id(self, prefix: &str, parts: &[&[u8]]) -> String {
        let key = self.key(Sort::Other, &[&[prefix.as_bytes()], parts].concat());
        format!("{prefix}:{}", const_hex::encode(&key[1..]))
    }

    /// The id of a run's record.
    pub(super) fn run_id(self, run: &Key) -> String {
        self.id("run", &[run])
    }

    /// The id of the record of a run's SQL.
    pub(super) fn sql_id(self, run: &Key, query: &str) -> String {
        self.id("sql", &[run, query.as_bytes()])
    }

    /// The id of the record that a run failed, or was aborted.
    pub(super) fn failure_id(self, run: &Key, end: State) -> String {
        self.id("failure", &[run, end.name().as_bytes()])
    }

    /// The id of the version of a dataset that a run wrote.
    pub(super) fn version_id(self, dataset: &Key, run: &Key) -> String {
        self.id("version", &[dataset, run])
    }

    /// The id of what stands for a dataset, or a stated version of it, that no known run wrote.
    pub(super) fn source_id(self, dataset: &Key, label: Option<&Key>) -> String {
        self.id("source", &[dataset, label.map_or(&[], |label| label)])
    }
}
