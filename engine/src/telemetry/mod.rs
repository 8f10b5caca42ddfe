//! Content Telemetry: a conforming consumer, and the questions asked of what it took in.

mod import;
mod registry;
mod reports;
mod sessions;

use std::{borrow::Cow, collections::BTreeSet};

use whyledger_formats::telemetry::{self, ADAPTER, CONTENT, CONTENT_ID, EVENT, Labels, SESSION};
pub use whyledger_formats::telemetry::{ContentUsage, Counts, OwnerUsage, Resolution, Usage};
use whyledger_query::{Filter, Label, View, WalkOptions};
use whyledger_schema::{RecordRef, Seq};

pub(crate) use self::registry::{check_registered, owners};
pub use self::{
    registry::Registry,
    reports::{OwnedEvent, OwnedEvents, Period},
    sessions::{Received, UNRESOLVED},
};
use crate::{Error, Result};

/// The importer's records that have all of `labels`.
fn labelled(labels: Labels) -> Filter {
    let labels = labels.into_iter().map(|(key, value)| Label(key.into(), value)).collect();
    Filter { labels, producer: Some(ADAPTER.into()), ..Filter::default() }
}

/// The events whose own `id` this is.
pub(crate) fn with_event_id(id: &str) -> Filter {
    labelled(vec![(EVENT, id.to_ascii_lowercase())])
}

/// `filter`, such that `content=URL` also finds the events that give only the id which their
/// session gives with that URL, and finds a URL that is too long for a label.
pub(crate) fn with_aliases<'f>(view: &View, filter: &'f Filter) -> Result<Cow<'f, Filter>> {
    let Some(index) = filter.labels.iter().position(|label| label.0 == CONTENT) else {
        return Ok(Cow::Borrowed(filter));
    };
    let mut widened = filter.clone();
    widened.labels[index].1 = telemetry::label(&filter.labels[index].1).into();
    let pairs =
        gather(view, &labelled(vec![(CONTENT, widened.labels[index].1.clone())]), |record| {
            let label = |key| {
                record.body.label_pairs().find(|pair| pair.0 == key).map(|pair| pair.1.into_owned())
            };
            label(SESSION).zip(label(CONTENT_ID))
        })?;
    for (session, id) in pairs.into_iter().map(|(_, pair)| pair).collect::<BTreeSet<_>>() {
        let mut alias = filter.clone();
        alias.labels[index].1 = id;
        alias.labels.push(Label(SESSION.into(), session));
        widened.also.extend(view.matches::<Vec<_>>(&alias)?);
    }
    widened.also.sort_unstable();
    Ok(Cow::Owned(widened))
}

/// The keyed hash under which the control section files what must outlast a body: the agents of a
/// session, and the events that the resolution of a token depends on.
fn fingerprint(view: &View, purpose: &str, name: &str) -> String {
    view.snapshot().identity().fingerprint(purpose, name.as_bytes())
}

/// What `read` makes of each record that matches, with its position.
fn gather<T>(
    view: &View,
    filter: &Filter,
    mut read: impl FnMut(&RecordRef<'_>) -> Option<T>,
) -> Result<Vec<(Seq, T)>> {
    let mut found = Vec::new();
    view.for_each_match(filter, &WalkOptions::default(), |record, _| {
        found.extend(read(record).map(|read| (record.stamp.seq, read)));
        Ok::<_, Error>(())
    })?;
    Ok(found)
}
