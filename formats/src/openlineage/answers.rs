//! The answers to questions about names.

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_schema::named_enum;

use super::State;

/// A job or a dataset.
pub type Name = super::Name<'static>;

named_enum! {
    /// Which way a question about names looks.
    pub enum Flow {
        /// To what feeds the target.
        Upstream = "upstream",
        /// To what the target feeds.
        Downstream = "downstream",
    }
}

named_enum! {
    /// The best evidence there is for a job's edges.
    pub enum Evidence {
        /// A run that had them completed.
        Complete = "complete",
        /// A run that has them has not ended.
        Unfinished = "unfinished",
        /// Every run that had them failed or was aborted.
        Failed = "failed",
        /// A job event declares them, and no run has shown them.
        Declared = "declared",
    }
}

/// A dataset that a question reached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct ReachedDataset {
    /// The fewest jobs between it and the target.
    pub depth: u32,
    /// Its name.
    #[serde(flatten)]
    pub name: Name,
}

/// A job that a question reached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct ReachedJob {
    /// 1 if it writes or reads the target itself, and so on.
    pub depth: u32,
    /// Its name.
    #[serde(flatten)]
    pub name: Name,
    /// The best evidence for the edges by which it was reached.
    pub evidence: Evidence,
    /// What it reads, of the target and the datasets in this answer.
    pub inputs: Vec<Name>,
    /// What it writes, of the same.
    pub outputs: Vec<Name>,
}

/// What lies upstream or downstream, by all runs together. The target is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct NameLineage {
    /// By depth, then by name.
    pub datasets: Vec<ReachedDataset>,
    /// By depth, then by name.
    pub jobs: Vec<ReachedJob>,
    /// Whether more lies beyond the depth that was asked for.
    pub truncated: bool,
}

/// A column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Column {
    /// Its dataset.
    #[serde(flatten)]
    pub dataset: Name,
    /// Its name.
    pub field: String,
}

/// A column that a question reached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct ReachedColumn {
    /// The fewest edges between it and the target.
    pub depth: u32,
    /// Which it is.
    #[serde(flatten)]
    pub column: Column,
}

/// One column feeds another. Each flag is set if any transformation of any event says so.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct ColumnEdge {
    /// The input.
    pub from: Column,
    /// The output.
    pub to: Column,
    /// The output's values come from the input's.
    pub direct: bool,
    /// The input bears on the output, as in a join, a filter or a grouping.
    pub indirect: bool,
    /// The input's values are obscured.
    pub masking: bool,
}

/// The columns upstream or downstream. Those asked about are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ColumnLineage {
    /// By depth, then by name.
    pub columns: Vec<ReachedColumn>,
    /// The edges that were followed.
    pub edges: Vec<ColumnEdge>,
    /// Whether more lies beyond the depth that was asked for.
    pub truncated: bool,
}

/// A run, by all its events together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    /// Its `runId`, in lower case.
    pub run_id: String,
    /// The id of its record.
    pub id: String,
    /// Its job; if its events name several, the first in order of name.
    pub job: Name,
    /// Its latest end, or else `RUNNING`; `OTHER` if no event says that it began.
    pub state: State,
    /// Its earliest `START`.
    pub started_at: Option<String>,
    /// When it ended.
    pub ended_at: Option<String>,
    /// The `runId` of the run that launched it.
    pub parent: Option<String>,
}

/// A run, with what it read and wrote, and the runs that it launched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RunDetails {
    /// The run.
    #[serde(flatten)]
    pub run: RunSummary,
    /// In order of name.
    pub inputs: Vec<Name>,
    /// In order of name.
    pub outputs: Vec<Name>,
    /// The runs that it launched, latest first.
    pub children: Vec<RunSummary>,
}

/// A page of a job's runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Runs {
    /// The latest to begin first.
    pub runs: Vec<RunSummary>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

/// What one run made of a dataset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    /// The id of its record, to ask `why` and `impact` about.
    pub id: String,
    /// What the dataset itself calls it, if the run says.
    pub dataset_version: Option<String>,
    /// Whether the run dropped the dataset.
    pub dropped: bool,
    /// Whether its run is the last to have completed, and did not drop the dataset.
    pub current: bool,
    /// The run that wrote it.
    pub run: RunSummary,
}

/// A page of a dataset's versions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Versions {
    /// The latest to be begun first.
    pub versions: Vec<Version>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

/// The datasets and jobs whose names hold a text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Matches {
    /// In order of name.
    pub datasets: Vec<Name>,
    /// In order of name.
    pub jobs: Vec<Name>,
    /// Whether the limit left any out.
    pub truncated: bool,
}
