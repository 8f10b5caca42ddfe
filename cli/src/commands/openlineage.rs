//! OpenLineage by name: `dataset`, `job` and `column`.

use std::io::{self, Write};

use clap::{Args, Subcommand};
use whyledger::{
    Result,
    openlineage::{
        self, ColumnLineage, ColumnOptions, Cursor, Evidence, Flow, Name, NameLineage, PAGE_RUNS,
        RunDetails, RunSummary, Versions,
    },
    views::terminal::{Plain, counted},
};

use crate::context::{Answer, Context};

#[derive(Args)]
struct Named {
    /// Its namespace
    #[arg(long, value_name = "NS")]
    namespace: String,
    /// Its name; `dataset search` finds both
    #[arg(long)]
    name: String,
}

impl Named {
    fn name(&self) -> Name {
        Name::new(self.namespace.clone(), self.name.clone())
    }
}

#[derive(Args)]
struct Walk {
    #[command(flatten)]
    target: Named,
    /// Go no further than this many steps
    #[arg(long)]
    depth: Option<u32>,
}

#[derive(Args)]
struct Listing {
    #[command(flatten)]
    target: Named,
    /// The most to show
    #[arg(long, default_value_t = PAGE_RUNS)]
    limit: usize,
    /// Go on from the `next` of an earlier answer
    #[arg(long)]
    next: Option<Cursor>,
}

#[derive(Args)]
pub struct Dataset {
    #[command(subcommand)]
    question: DatasetQuestion,
}

#[derive(Subcommand)]
enum DatasetQuestion {
    /// Show the datasets and jobs that feed a dataset
    Upstream(Walk),
    /// Show the datasets and jobs that a dataset feeds
    Downstream(Walk),
    /// List a dataset's versions, the latest first; `why` takes their ids
    Versions(Listing),
    /// List the datasets and jobs whose namespace or name holds a text
    Search {
        /// In any case [default: list all]
        text: Option<String>,
        /// The most to show of each
        #[arg(long, default_value_t = PAGE_RUNS)]
        limit: usize,
    },
}

impl Dataset {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let mut walk = |Walk { target, depth }, flow| {
            context.print(&ledger.dataset_lineage(&target.name(), flow, depth)?, write_lineage)
        };
        match self.question {
            DatasetQuestion::Upstream(asked) => walk(asked, Flow::Upstream),
            DatasetQuestion::Downstream(asked) => walk(asked, Flow::Downstream),
            DatasetQuestion::Versions(Listing { target, limit, next }) => context
                .print(&ledger.dataset_versions(&target.name(), limit, next)?, write_versions),
            DatasetQuestion::Search { text, limit } => context.print(
                &ledger.search_names(&text.unwrap_or_default(), limit)?,
                |out, found| {
                    found
                        .datasets
                        .iter()
                        .try_for_each(|name| writeln!(out, "dataset  {}", shown(name)))?;
                    found
                        .jobs
                        .iter()
                        .try_for_each(|name| writeln!(out, "job      {}", shown(name)))?;
                    write_totals(out, found.datasets.len(), found.jobs.len(), found.truncated)
                },
            ),
        }
    }
}

#[derive(Args)]
pub struct Job {
    #[command(subcommand)]
    question: JobQuestion,
}

#[derive(Subcommand)]
enum JobQuestion {
    /// Show the datasets and jobs that feed a job
    Upstream(Walk),
    /// Show the datasets and jobs that a job feeds
    Downstream(Walk),
    /// List a job's runs, the latest first
    Runs(Listing),
    /// Show one run, and the runs that it launched
    Run {
        /// Its runId
        id: String,
    },
}

impl Job {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let mut walk = |Walk { target, depth }, flow| {
            context.print(&ledger.job_lineage(&target.name(), flow, depth)?, write_lineage)
        };
        match self.question {
            JobQuestion::Upstream(asked) => walk(asked, Flow::Upstream),
            JobQuestion::Downstream(asked) => walk(asked, Flow::Downstream),
            JobQuestion::Runs(Listing { target, limit, next }) => {
                context.print(&ledger.job_runs(&target.name(), limit, next)?, |out, page| {
                    page.runs.iter().try_for_each(|run| writeln!(out, "{}", run_line(run)))?;
                    write_page_end(out, counted(page.runs.len(), "run"), page.next.as_deref())
                })
            }
            JobQuestion::Run { id } => context.print(&ledger.run(&id)?, write_run),
        }
    }
}

#[derive(Args)]
pub struct Column {
    /// upstream or downstream
    flow: Flow,
    #[command(flatten)]
    dataset: Walk,
    /// One column [default: all the dataset's]
    #[arg(long)]
    field: Option<String>,
    /// Also follow columns that bear on all rows, as in joins and filters
    #[arg(long)]
    filters: bool,
}

impl Column {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let Self { flow, dataset: Walk { target, depth }, field, filters } = self;
        let options = ColumnOptions { field, depth, filters };
        let lineage = context.ledger()?.column_lineage(&target.name(), flow, &options)?;
        context.print(&lineage, write_columns)
    }
}

fn shown(name: &Name) -> String {
    format!("{}  {}", Plain(&name.namespace), Plain(&name.name))
}

fn write_totals(
    out: &mut dyn Write,
    datasets: usize,
    jobs: usize,
    truncated: bool,
) -> io::Result<()> {
    let more = if truncated { "; there are more" } else { "" };
    writeln!(out, "{}, {}{more}.", counted(datasets, "dataset"), counted(jobs, "job"))
}

fn write_page_end(
    out: &mut dyn Write,
    count: impl std::fmt::Display,
    next: Option<&str>,
) -> io::Result<()> {
    match next {
        Some(next) => writeln!(out, "{count}; go on with --next {next}."),
        None => writeln!(out, "{count}."),
    }
}

fn write_lineage(out: &mut dyn Write, lineage: &NameLineage) -> io::Result<()> {
    let jobs = lineage.jobs.iter().map(|job| {
        let remark = if job.evidence == Evidence::Complete {
            String::new()
        } else {
            format!("  ({})", job.evidence)
        };
        (job.depth, format!("job      {}{remark}", shown(&job.name)))
    });
    let datasets = lineage
        .datasets
        .iter()
        .map(|dataset| (dataset.depth, format!("dataset  {}", shown(&dataset.name))));
    let mut lines: Vec<_> = jobs.chain(datasets).collect();
    lines.sort_by_key(|(depth, _)| *depth);
    lines.iter().try_for_each(|(depth, line)| writeln!(out, "{depth}  {line}"))?;
    write_totals(out, lineage.datasets.len(), lineage.jobs.len(), lineage.truncated)
}

fn write_columns(out: &mut dyn Write, lineage: &ColumnLineage) -> io::Result<()> {
    let column = |column: &openlineage::Column| {
        format!("{}  {}", shown(&column.dataset), Plain(&column.field))
    };
    for edge in &lineage.edges {
        write!(out, "{}  →  {}", column(&edge.from), column(&edge.to))?;
        let remarks = [(edge.indirect && !edge.direct, "indirect"), (edge.masking, "masked")];
        remarks
            .iter()
            .filter(|(applies, _)| *applies)
            .try_for_each(|(_, remark)| write!(out, "  ({remark})"))?;
        writeln!(out)?;
    }
    writeln!(
        out,
        "{}{}.",
        counted(lineage.columns.len(), "column"),
        if lineage.truncated { "; there are more" } else { "" }
    )
}

fn run_line(run: &RunSummary) -> String {
    let [from, to] = [&run.started_at, &run.ended_at].map(|time| time.as_deref().unwrap_or("?"));
    format!("{}  {:8}  {from} to {to}  {}", Plain(&run.run_id), run.state, Plain(&run.job.name))
}

fn write_run(out: &mut dyn Write, details: &RunDetails) -> io::Result<()> {
    writeln!(out, "{}\nrecord       {}", run_line(&details.run), details.run.id)?;
    details
        .run
        .parent
        .iter()
        .try_for_each(|parent| writeln!(out, "launched by  {}", Plain(parent)))?;
    details.inputs.iter().try_for_each(|name| writeln!(out, "reads        {}", shown(name)))?;
    details.outputs.iter().try_for_each(|name| writeln!(out, "writes       {}", shown(name)))?;
    details.children.iter().try_for_each(|child| writeln!(out, "launches     {}", run_line(child)))
}

fn write_versions(out: &mut dyn Write, page: &Versions) -> io::Result<()> {
    for version in &page.versions {
        write!(out, "{}", version.id)?;
        version.dataset_version.iter().try_for_each(|label| write!(out, "  {}", Plain(label)))?;
        let remark = if version.current {
            "  (current)"
        } else if version.dropped {
            "  (dropped)"
        } else {
            ""
        };
        writeln!(out, "{remark}\n  run {}", run_line(&version.run))?;
    }
    write_page_end(out, counted(page.versions.len(), "version"), page.next.as_deref())
}
