//! Content Telemetry: a conforming consumer, and the questions asked of what it took in.

mod import;
mod registry;
mod reports;
mod sessions;

use whyledger_formats::telemetry::{ADAPTER, EVENT, Labels};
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
