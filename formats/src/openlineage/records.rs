//! Events, runs, SQL and versions as records.

use serde_json::{Value, json, value::RawValue};
use whyledger_schema::{Fault, Producer, Signal, Time};

use super::{Event, Name, State, event::Dataset};
use crate::records::{self, label};

/// The importer's name as a producer.
pub const ADAPTER: &str = "adapter:openlineage";
/// The kind of a run's record.
pub const RUN_KIND: &str = "openlineage.run";
/// The label that holds a `runId`, in lower case.
pub const RUN_LABEL: &str = "run";
/// How much of a job's name goes into its name as a producer, which has a limit.
const PRODUCER_CHARS: usize = 200;

impl Event<'_> {
    /// Its job as a producer, `tool:NAMESPACE/NAME`, or the importer if it has none.
    pub fn producer(&self) -> Result<Producer, Fault> {
        let Some(Name { namespace, name }) = &self.job else { return ADAPTER.parse() };
        let name = namespace.chars().chain(['/']).chain(name.chars()).take(PRODUCER_CHARS);
        let name: String = name.map(|c| if c.is_control() { ' ' } else { c }).collect();
        Producer::tool(name.trim())
    }

    /// Files a record under the event's run and job.
    fn mark<T>(&self, mut signal: Signal<T>) -> Signal<T> {
        if let Some(run) = self.run.as_ref().map(|run| run.to_ascii_lowercase()) {
            signal = signal.subject(label(&format!("run:{run}"))).label(RUN_LABEL, label(&run));
        }
        self.job.iter().fold(signal, |signal, job| signal.label("job", label(&job.name)))
    }

    fn by_job(
        &self,
        value: Value,
        kind: &str,
        rationale: &str,
        time: Option<Time>,
    ) -> Result<Signal, Fault> {
        let mut signal = Signal::new(value, None, self.producer()?, rationale).kind(kind);
        signal.provenance.produced_at = time;
        Ok(self.mark(signal))
    }

    pub(super) fn run_signal(&self) -> Result<Signal, Fault> {
        let value = json!({"runId": self.run, "job": self.job});
        let rationale = format!("A run of {}", self.job.clone().unwrap_or_default().name);
        self.by_job(value, RUN_KIND, &rationale, self.time.clone())
    }

    pub(super) fn sql_signal(&self) -> Result<Signal, Fault> {
        self.by_job(json!({"query": self.sql}), "openlineage.sql", "The SQL of a run", None)
    }

    pub(super) fn failure_signal(&self) -> Result<Signal, Fault> {
        let rationale =
            if self.state == State::Abort { "The run was aborted" } else { "The run failed" };
        self.by_job(
            json!({"eventType": self.state, "eventTime": self.time}),
            "openlineage.failure",
            rationale,
            None,
        )
    }

    /// The version of `output` that its run writes. It has the event's time only if `is_dated`.
    pub(super) fn version_signal(
        &self,
        output: &Dataset<'_>,
        is_dated: bool,
    ) -> Result<Signal, Fault> {
        let rationale = format!(
            "{} is {} by a run",
            output.name.name,
            if output.is_dropped { "dropped" } else { "written" }
        );
        // Before its end, a run may report the version that it found.
        let value = if self.state == State::Complete { output.value() } else { json!(output.name) };
        let time = self.time.clone().filter(|_| is_dated);
        Ok(output.mark(self.by_job(value, "openlineage.version", &rationale, time)?))
    }
}

impl Dataset<'_> {
    fn value(&self) -> Value {
        let mut value = json!(self.name);
        self.version.iter().for_each(|version| value["datasetVersion"] = (**version).into());
        value
    }

    fn mark(&self, signal: Signal) -> Signal {
        signal
            .label("namespace", label(&self.name.namespace))
            .label("dataset", label(&self.name.name))
    }

    /// What stands for it while no run is known to have written what was read.
    pub(super) fn source_signal(&self) -> Result<Signal, Fault> {
        let version = self
            .version
            .as_ref()
            .map(|version| format!(" in version {version}"))
            .unwrap_or_default();
        let rationale = &format!(
            "{}{version} is read, and no run is known to have written that",
            self.name.name
        );
        Ok(self.mark(records::signal(self.value(), ADAPTER, "openlineage.source", rationale)?))
    }
}

/// The event itself, as evidence.
pub fn event_signal<'a>(event: &Event<'a>) -> Result<Signal<&'a RawValue>, Fault> {
    let rationale = "An OpenLineage event, kept as it was sent";
    let mut signal = records::signal(records::raw(event.json)?, ADAPTER, "evidence", rationale)?;
    signal.provenance.produced_at = event.time.clone();
    Ok(event.mark(signal))
}
