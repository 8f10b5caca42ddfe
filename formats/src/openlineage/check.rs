//! The constraints of the core schema, version 2-0-2. Real senders break them, so only `check` asks.

use whyledger_schema::Fault;

use crate::constraints::{
    form::{
        Form::{self, Flag, List, Map, Object, OneOf, Spelt, Text},
        Member, optional, required,
    },
    path::Path,
    syntax::Syntax::{DateTime, Uri, Uuid},
    walker::Walker,
};

const PRODUCER: Member = required("_producer", Spelt(Uri));
const SCHEMA: Member = required("_schemaURL", Spelt(Uri));
const FACETS: Form = Map(&Object(&[PRODUCER, SCHEMA]));
const NAMESPACE: Member = required("namespace", Text);
const NAME: Member = required("name", Text);
const OWN_FACETS: Member =
    optional("facets", Map(&Object(&[PRODUCER, SCHEMA, optional("_deleted", Flag)])));
const NAMED: Form = Object(&[NAMESPACE, NAME, OWN_FACETS]);

const EVERY_EVENT: &[Member] = &[
    required("eventTime", Spelt(DateTime)),
    required("producer", Spelt(Uri)),
    required("schemaURL", Spelt(Uri)),
];
const JOB_EVENT: &[Member] = &[
    required("job", NAMED),
    optional(
        "inputs",
        List(&Object(&[NAMESPACE, NAME, OWN_FACETS, optional("inputFacets", FACETS)])),
    ),
    optional(
        "outputs",
        List(&Object(&[NAMESPACE, NAME, OWN_FACETS, optional("outputFacets", FACETS)])),
    ),
];
const RUN_EVENT: &[Member] = &[
    optional("eventType", OneOf(&["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"])),
    required("run", Object(&[required("runId", Spelt(Uuid)), optional("facets", FACETS)])),
];
const DATASET_EVENT: &[Member] = &[required("dataset", NAMED)];

pub(crate) fn check(document: &str) -> Vec<Fault> {
    let mut walker = Walker::default();
    if let Some(event) = walker.object(document, Path::Root, EVERY_EVENT) {
        let tables: &[_] = match ["run", "job", "dataset"].map(|name| event.get(name).is_some()) {
            [true, true, _] | [true, false, false] => &[RUN_EVENT, JOB_EVENT],
            [false, true, true] => {
                walker.breach(
                    Path::Root,
                    "an event without a run is about a job or a dataset, not both",
                );
                &[]
            }
            [_, false, true] => &[DATASET_EVENT],
            [false, _, false] => &[JOB_EVENT],
        };
        tables.iter().for_each(|table| walker.members(&event, table));
    }
    walker.into_faults()
}
