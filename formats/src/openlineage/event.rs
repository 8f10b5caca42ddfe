//! One event, read as leniently as real senders need.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_schema::{
    Code, Fault, Time, json, named_enum,
    time::{self, Micros},
};

named_enum! {
    /// What an event says of its run, and where a run stands. Of two ends at one instant, the
    /// later in this list counts.
    #[derive(Default, bincode::Encode, bincode::Decode)]
    pub enum State {
        /// Nothing about its progress.
        #[default]
        Other = "OTHER",
        /// It has begun. Only an event is in this state; its run is running.
        Start = "START",
        /// It is under way, as far as is known.
        Running = "RUNNING",
        /// It ended well.
        Complete = "COMPLETE",
        /// It was stopped.
        Abort = "ABORT",
        /// It failed.
        Fail = "FAIL",
    }
}

/// A job or a dataset.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Name<'a> {
    /// Any text.
    pub namespace: Cow<'a, str>,
    /// Any text.
    pub name: Cow<'a, str>,
}

impl<'a> Name<'a> {
    /// The name that has these parts.
    pub fn new(namespace: impl Into<Cow<'a, str>>, name: impl Into<Cow<'a, str>>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub(super) fn owned(&self) -> Name<'static> {
        Name::new(self.namespace.to_string(), self.name.to_string())
    }

    fn of(json: &'a str) -> Option<Self> {
        let [namespace, name] = pick(json, ["namespace", "name"]);
        Some(Self::new(json::text(namespace)?, json::text(name)?))
    }
}

/// A dataset as one event mentions it.
#[derive(Clone, Debug, Default)]
pub(super) struct Dataset<'a> {
    pub name: Name<'a>,
    pub version: Option<Cow<'a, str>>,
    pub is_dropped: bool,
    /// The datasets that feed it, where a `lineage` facet states exactly which.
    pub sources: Option<Vec<Name<'a>>>,
    renamed_from: Option<Name<'a>>,
    /// The JSON that gives its columns' lineage: the map of fields, and the dataset-wide list.
    pub columns: [&'a str; 2],
}

/// A column that feeds a dataset.
pub(super) struct ColumnInput<'a> {
    /// The column that it feeds; `None` if it bears on all rows, as a join or a filter does.
    pub feeds: Option<Cow<'a, str>>,
    pub dataset: Name<'a>,
    pub field: Cow<'a, str>,
    /// [`DIRECT`], [`INDIRECT`] and [`MASKING`], as its transformations say.
    pub flags: u8,
}

pub(super) const DIRECT: u8 = 1;
pub(super) const INDIRECT: u8 = 2;
pub(super) const MASKING: u8 = 4;

/// A run, job or dataset event.
#[derive(Debug, Default)]
pub struct Event<'a> {
    /// Its JSON.
    pub json: &'a str,
    /// Its `eventTime`, unless that has no offset and so is no instant.
    pub(super) time: Option<Time>,
    /// The same for putting events in order, for which a time without an offset is taken as UTC.
    pub(super) at: Micros,
    pub(super) state: State,
    pub(super) run: Option<Cow<'a, str>>,
    pub(super) job: Option<Name<'a>>,
    /// The run that launched this one.
    pub(super) parent: Option<Cow<'a, str>>,
    pub(super) sql: Option<Cow<'a, str>>,
    pub(super) inputs: Vec<Dataset<'a>>,
    /// A dataset event's one dataset is here too.
    pub(super) outputs: Vec<Dataset<'a>>,
}

/// The JSON of these members of an object; empty for one that is missing or null.
fn pick<'a, const N: usize>(json: &'a str, names: [&str; N]) -> [&'a str; N] {
    let mut picked = [""; N];
    for (key, value) in json::members(json).filter(|(_, value)| *value != "null") {
        if let Some(index) = names.iter().position(|name| *name == key) {
            picked[index] = value;
        }
    }
    picked
}

/// As [`pick`], for facets; one that is withdrawn is missing.
fn facets<'a, const N: usize>(json: &'a str, names: [&str; N]) -> [&'a str; N] {
    let is_withdrawn =
        |facet: &str| facet.contains("_deleted") && pick(facet, ["_deleted"]) == ["true"];
    pick(json, names).map(|facet| if is_withdrawn(facet) { "" } else { facet })
}

fn text<'a>(json: &'a str, member: &str) -> Option<Cow<'a, str>> {
    json::text(pick(json, [member])[0])
}

/// Whether a document looks like an OpenLineage event, valid or not.
pub fn recognises(document: &str) -> bool {
    let [time, kind, schema, run, job] =
        pick(document, ["eventTime", "eventType", "schemaURL", "run", "job"]);
    !time.is_empty() || !kind.is_empty() || !schema.is_empty() || !run.is_empty() && !job.is_empty()
}

/// `json`, which is the member `name` of what `at` points to, if it is of the type `expected`.
fn need<'a>(json: &'a str, at: &str, name: &str, expected: &str) -> Result<&'a str, Fault> {
    match json::type_name(json) {
        _ if json.is_empty() => {
            Err(Fault::new(Code::MissingMember, at, format!("\"{name}\" is required")))
        }
        found if found != expected => Err(Fault::new(
            Code::WrongType,
            json::pointer(at, name),
            format!("expected {expected}, found {found}"),
        )),
        _ => Ok(json),
    }
}

fn need_text<'a>(json: &'a str, at: &str, name: &str) -> Result<Cow<'a, str>, Fault> {
    Ok(json::text(need(json, at, name, "a string")?).unwrap_or_default())
}

/// A job's or a dataset's name, and its facets.
fn named<'a>(json: &'a str, at: &str) -> Result<(Name<'a>, &'a str), Fault> {
    if !json.starts_with('{') {
        return Err(Fault::new(
            Code::WrongType,
            at,
            format!("expected an object, found {}", json::type_name(json)),
        ));
    }
    let [namespace, name, facets] = pick(json, ["namespace", "name", "facets"]);
    Ok((Name::new(need_text(namespace, at, "namespace")?, need_text(name, at, "name")?), facets))
}

impl<'a> Event<'a> {
    /// Reads an event. It needs only a time, and the names of its run, job and datasets; a facet
    /// that cannot be understood is passed over.
    pub fn read(json: &'a str) -> Result<Self, Fault> {
        if !json.starts_with('{') {
            let why = format!("an event is an object, and this is {}", json::type_name(json));
            return Err(Fault::new(Code::WrongType, "", why));
        }
        let names = ["eventTime", "eventType", "run", "job", "inputs", "outputs", "dataset"];
        let [time, state, run, job, inputs, outputs, dataset] = pick(json, names);
        let mut event = Self { json, ..Self::default() };
        event.read_time(&need_text(time, "", "eventTime")?)?;
        if job.is_empty() && run.is_empty() {
            let why = "an event has a \"job\", with or without a \"run\", or else a \"dataset\"";
            let dataset = Some(dataset).filter(|dataset| !dataset.is_empty());
            let dataset = dataset.ok_or_else(|| Fault::new(Code::MissingMember, "", why))?;
            event.outputs.push(Dataset::read(dataset, "/dataset")?);
        } else {
            event.inputs = Dataset::read_all(inputs, "inputs")?;
            event.outputs = Dataset::read_all(outputs, "outputs")?;
            event.read_job(need(job, "", "job", "an object")?)?;
        }
        if !run.is_empty() {
            let [id, facets] = pick(need(run, "", "run", "an object")?, ["runId", "facets"]);
            let id = Some(need_text(id, "/run", "runId")?).filter(|id| !id.trim().is_empty());
            event.run = Some(id.ok_or_else(|| {
                Fault::new(Code::InvalidValue, "/run/runId", "a run's id cannot be blank")
            })?);
            // Early senders called the facet parentRun.
            let parent =
                pick(facets, ["parent", "parentRun"]).into_iter().find(|facet| !facet.is_empty());
            event.parent = parent.and_then(|parent| text(pick(parent, ["run"])[0], "runId"));
            let state = json::text(state).and_then(|name| State::named(&name.to_ascii_uppercase()));
            event.state = state.unwrap_or_default();
        }
        let implied = event
            .outputs
            .iter()
            .flat_map(|output| output.sources.iter().flatten().chain(&output.renamed_from));
        event
            .inputs
            .extend(implied.map(|name| Dataset { name: name.clone(), ..Dataset::default() }));
        Ok(event)
    }

    fn read_time(&mut self, text: &str) -> Result<(), Fault> {
        let (local, _zone) = text.split_once('[').unwrap_or((text, ""));
        self.time = local.parse().ok();
        self.at = match time::parse(local) {
            Err(fault) if fault.code == Code::AmbiguousTime => {
                time::parse(&format!("{}Z", local.trim())).map(|(_, at)| at)
            }
            parsed => parsed.map(|(_, at)| at),
        }
        .map_err(|fault| Fault::new(fault.code, "/eventTime", fault.message))?;
        Ok(())
    }

    fn read_job(&mut self, json: &'a str) -> Result<(), Fault> {
        let (name, job_facets) = named(json, "/job")?;
        let [sql, lineage] = facets(job_facets, ["sql", "lineage"]);
        (self.job, self.sql) = (Some(name), text(sql, "query"));
        for entry in json::elements(pick(lineage, ["entries"])[0]) {
            if let Some(name) = dataset_in(entry) {
                let mut output = Dataset { name, ..Dataset::default() };
                output.read_lineage(entry);
                self.outputs.push(output);
            }
        }
        Ok(())
    }

    /// When it happened, for putting events in order.
    pub fn at(&self) -> Micros {
        self.at
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.state, State::Fail | State::Abort)
    }

    /// Every dataset that it names, but for those that only its columns' lineage does.
    pub(super) fn datasets(&self) -> impl Iterator<Item = &Dataset<'a>> {
        self.inputs.iter().chain(&self.outputs)
    }
}

/// The dataset that an entry of a `lineage` facet names, unless it names a job.
fn dataset_in(entry: &str) -> Option<Name<'_>> {
    Name::of(entry).filter(|_| text(entry, "type").as_deref() != Some("JOB"))
}

impl<'a> Dataset<'a> {
    fn read_all(json: &'a str, member: &str) -> Result<Vec<Self>, Fault> {
        let list = if json.is_empty() { json } else { need(json, "", member, "an array")? };
        let read = |(index, json)| {
            Self::read(json, "").map_err(|mut fault| {
                fault.pointer.insert_str(0, &format!("/{member}/{index}"));
                fault
            })
        };
        json::elements(list).enumerate().map(read).collect()
    }

    fn read(json: &'a str, at: &str) -> Result<Self, Fault> {
        let (name, all) = named(json, at)?;
        let [version, lifecycle, columns, lineage] =
            facets(all, ["version", "lifecycleStateChange", "columnLineage", "lineage"]);
        let [change, previous] = pick(lifecycle, ["lifecycleStateChange", "previousIdentifier"]);
        let mut dataset = Self {
            name,
            version: text(version, "datasetVersion"),
            is_dropped: change == "\"DROP\"",
            sources: None,
            renamed_from: Name::of(previous),
            columns: pick(columns, ["fields", "dataset"]),
        };
        dataset.read_lineage(lineage);
        Ok(dataset)
    }

    /// A `lineage` facet's word counts before that of `columnLineage` and of the list of inputs.
    fn read_lineage(&mut self, json: &'a str) {
        let [fields, inputs] = pick(json, ["fields", "inputs"]);
        if json::members(fields).next().is_some() || !inputs.is_empty() && self.columns == ["", ""]
        {
            self.columns = [fields, inputs];
        }
        if inputs.starts_with('[') {
            let of_fields = json::members(fields)
                .flat_map(|(_, field)| json::elements(pick(field, ["inputs"])[0]));
            self.sources =
                Some(json::elements(inputs).chain(of_fields).filter_map(dataset_in).collect());
        }
    }

    /// The columns that feed it.
    pub fn column_inputs(&self) -> impl Iterator<Item = ColumnInput<'a>> + use<'a> {
        let [fields, whole] = self.columns;
        let by_field = json::members(fields).map(|(feeds, field)| {
            let [listed, stated] = pick(field, ["inputFields", "inputs"]);
            (Some(feeds), if listed.is_empty() { stated } else { listed })
        });
        by_field.chain([(None, whole)]).flat_map(|(feeds, inputs)| {
            json::elements(inputs).filter_map(move |input| {
                let [namespace, name, field, transformations] =
                    pick(input, ["namespace", "name", "field", "transformations"]);
                Some(ColumnInput {
                    feeds: feeds.clone(),
                    dataset: Name::new(json::text(namespace)?, json::text(name)?),
                    field: json::text(field)?,
                    flags: json::elements(transformations)
                        .map(flags_of)
                        .fold(0, |all, one| all | one),
                })
            })
        })
    }
}

fn flags_of(transformation: &str) -> u8 {
    let [kind, masking] = pick(transformation, ["type", "masking"]);
    let flags = [
        (kind == "\"DIRECT\"", DIRECT),
        (kind == "\"INDIRECT\"", INDIRECT),
        (masking == "true", MASKING),
    ];
    flags.into_iter().map(|(is_set, flag)| u8::from(is_set) * flag).sum()
}
