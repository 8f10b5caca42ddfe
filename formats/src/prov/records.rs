//! Turns a document's entities into records, inventing nothing that it does not say.

use foldhash::HashSet;
use serde_json::value::RawValue;
use whyledger_schema::{Code, Fault, GapCode, Producer, ProducerType, Signal, json::excerpt, time};

use super::{
    ADAPTER, Import, Item,
    document::{Activity, Document, Entity},
};

use crate::records;

/// An activity links each input to each output, so a small file can ask for a huge graph.
const MAX_EDGES: usize = 10_000_000;
const LABEL_CHARS: usize = 200;

pub(super) fn from_document<'a>(
    document: Document<'a>,
    json: &'a str,
) -> Result<Import<'a>, Fault> {
    let inputs = |entity: &Entity<'_>| {
        activities(&document, entity).map(|activity| activity.used.len()).sum::<usize>()
    };
    let edges: usize =
        document.entities.iter().map(|entity| entity.derived_from.len() + inputs(entity)).sum();
    if edges > MAX_EDGES {
        let why = format!(
            "the document implies {edges} derivations, and one import takes at most {MAX_EDGES}"
        );
        return Err(Fault::new(Code::TooLarge, "", why));
    }

    let rationale = "A PROV-JSON document, kept as it was imported";
    let source = records::signal(records::raw(json)?, ADAPTER, "evidence", rationale)?;
    let note = |((key, why), count): (&(String, &str), &usize)| {
        format!("{count} under {} stayed in the source document only: {why}", excerpt(key))
    };
    Ok(Import {
        source,
        prefixes: prefixes_in_use(&document),
        items: document
            .entities
            .iter()
            .map(|entity| item(&document, entity))
            .collect::<Result<_, _>>()?,
        notes: document.passed_over.iter().map(note).collect(),
    })
}

fn invalid(pointer: &str, error: &serde_json::Error) -> Fault {
    Fault::new(Code::InvalidJson, pointer, error.to_string())
}

/// The prefixes that abbreviate an entity's id. They are kept for good, as ids are.
fn prefixes_in_use(document: &Document<'_>) -> Vec<(String, String)> {
    let mut iris: Vec<_> = document.entities.iter().map(|entity| entity.iri.as_str()).collect();
    iris.sort_unstable();
    let is_used = |start: &str| {
        iris.get(iris.partition_point(|iri| *iri < start)).is_some_and(|iri| iri.starts_with(start))
    };
    document.prefixes.iter().filter(|(_, start)| is_used(start)).cloned().collect()
}

fn activities<'a>(
    document: &'a Document<'_>,
    entity: &'a Entity<'_>,
) -> impl Iterator<Item = &'a Activity> + Clone {
    distinct(&entity.generated_by).into_iter().filter_map(|iri| document.activities.get(iri))
}

fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut seen = HashSet::default();
    texts.into_iter().map(String::as_str).filter(|text| seen.insert(*text)).collect()
}

fn item(document: &Document<'_>, entity: &Entity<'_>) -> Result<Item, Fault> {
    let activities = activities(document, entity);
    let agents = match &entity.attributed_to[..] {
        [] => distinct(activities.clone().flat_map(|activity| &activity.agents)),
        attributed => distinct(attributed),
    };
    let producer = agents.iter().find_map(|agent| {
        let agent_type = document.agent_types.get(*agent).copied();
        Producer::new(agent_type.unwrap_or(ProducerType::Agent), agent).ok()
    });
    let unattributed =
        (GapCode::Unattributed, "the document names no agent for this entity".to_owned());
    let gaps = producer.is_none().then_some(unattributed).into_iter().collect();

    let value = match &entity.statements[..] {
        [] => "{}".into(),
        [only] => (*only).into(),
        several => format!("[{}]", several.join(",")),
    };
    let value = RawValue::from_string(value).map_err(|error| invalid(&entity.pointer, &error))?;
    let stated = distinct(&entity.derived_from).len();
    let parents = distinct(
        entity.derived_from.iter().chain(activities.clone().flat_map(|activity| &activity.used)),
    );
    let producer = producer.map_or_else(|| ADAPTER.parse(), Ok)?;
    let mut signal = Signal::new(value, None, producer, rationale(document, entity))
        .id(&entity.iri)
        .derived_from(&parents)
        .detail("name", &*entity.name);

    let times = match &entity.generated_at[..] {
        [] => distinct(activities.flat_map(|activity| &activity.ended_at)),
        generated => distinct(generated),
    };
    // A time with no offset is kept below, but is no instant.
    let instants = times.iter().filter_map(|text| Some((time::parse(text).ok()?.1, text)));
    signal.provenance.produced_at = instants.min().and_then(|(_, text)| text.parse().ok());
    let lists =
        [("generatedBy", &distinct(&entity.generated_by)), ("agents", &agents), ("times", &times)];
    for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        signal = signal.detail(name, &list[..]);
    }
    Ok(Item { signal, stated, pointer: entity.pointer.clone(), gaps })
}

fn rationale(document: &Document<'_>, entity: &Entity<'_>) -> String {
    let label =
        |iri: &String| document.activities.get(iri).and_then(|activity| activity.label.as_deref());
    let origin = match entity.generated_by.first() {
        Some(activity) => {
            let activity: String =
                label(activity).unwrap_or(activity).chars().take(LABEL_CHARS).collect();
            format!("was generated by {activity}")
        }
        None if !entity.derived_from.is_empty() => "was derived from its parents".into(),
        None => "has no stated origin".into(),
    };
    format!("In the PROV document, {} {origin}", entity.name)
}
