//! Turns keys back into names, by reading the events that mention them.

use std::borrow::Cow;

use foldhash::HashMap;
use whyledger_schema::Seq;

use super::{
    Catalog, Damaged, Witness,
    store::{Table, row},
};
use crate::openlineage::{
    Event, Key, Keyer, Name,
    answers::{self, Column},
    keys::Sort,
};

/// Gives the JSON of the event that is stored at a position, if the reader may have it.
pub type Events<'a> = &'a mut dyn FnMut(Seq) -> Option<String>;

/// What a key stands for: a job's or a dataset's name, a text, or for a column both.
pub(super) type Meaning<'a> = (Name<'a>, Cow<'a, str>);

impl<'a> Event<'a> {
    /// The keys of its names, or else those of its columns, each with what it stands for.
    pub(super) fn mentions(&self, keyer: Keyer<'_>, of_columns: bool) -> Vec<(Key, Meaning<'a>)> {
        let mut all = Vec::new();
        if of_columns {
            for output in &self.outputs {
                for input in output.column_inputs() {
                    let columns = [(input.dataset, input.field)]
                        .into_iter()
                        .chain(input.feeds.map(|field| (output.name.clone(), field)));
                    all.extend(columns.map(|(name, field)| {
                        (keyer.column(&keyer.dataset(&name), Some(&field)), (name, field))
                    }));
                }
            }
            return all;
        }
        all.extend(
            self.job.iter().map(|job| (keyer.name(Sort::Job, job), (job.clone(), "".into()))),
        );
        all.extend(
            self.datasets()
                .map(|dataset| (keyer.dataset(&dataset.name), (dataset.name.clone(), "".into()))),
        );
        all.extend(
            self.run
                .iter()
                .chain(&self.parent)
                .map(|run| (keyer.run(run), (Name::default(), run.clone()))),
        );
        let labels = self.outputs.iter().filter_map(|output| output.version.clone());
        all.extend(labels.map(|label| (keyer.label(&label), (Name::default(), label))));
        all
    }
}

/// A catalog as one reader asks it. An answer is `None` if its target is not known.
pub struct Questions<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) keyer: Keyer<'a>,
    events: Events<'a>,
    meanings: HashMap<Key, Meaning<'static>>,
}

impl<'a> Questions<'a> {
    /// Asks `catalog`, whose events `events` reads.
    pub fn new(catalog: &'a Catalog, keyer: Keyer<'a>, events: Events<'a>) -> Self {
        Self { catalog, keyer, events, meanings: HashMap::default() }
    }

    pub(super) fn knows(&self, key: &Key) -> Result<bool, Damaged> {
        Ok(self.catalog.store.get::<Witness>(&row(Table::Witnesses, &[key]))?.is_some())
    }

    fn meaning(&mut self, key: &Key) -> Result<&Meaning<'static>, Damaged> {
        if !self.meanings.contains_key(key) {
            let witness: Witness =
                self.catalog.store.get(&row(Table::Witnesses, &[key]))?.ok_or(Damaged)?;
            let json = (self.events)(witness.seq).ok_or(Damaged)?;
            let mentions = Event::read(&json)
                .map_err(|_| Damaged)?
                .mentions(self.keyer, key[0] == Sort::Column as u8);
            for (key, (name, text)) in mentions {
                self.meanings
                    .entry(key)
                    .or_insert_with(|| (name.owned(), text.into_owned().into()));
            }
        }
        self.meanings.get(key).ok_or(Damaged)
    }

    pub(super) fn name(&mut self, key: &Key) -> Result<answers::Name, Damaged> {
        Ok(self.meaning(key)?.0.clone())
    }

    /// In order of name.
    pub(super) fn names<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k Key>,
    ) -> Result<Vec<answers::Name>, Damaged> {
        let mut names =
            keys.into_iter().map(|key| self.name(key)).collect::<Result<Vec<_>, _>>()?;
        names.sort();
        Ok(names)
    }

    pub(super) fn text(&mut self, key: &Key) -> Result<String, Damaged> {
        Ok(self.meaning(key)?.1.to_string())
    }

    pub(super) fn column(&mut self, key: &Key) -> Result<Column, Damaged> {
        Ok(Column { dataset: self.name(key)?, field: self.text(key)? })
    }
}
