//! Times whyledger beside its peers on a seeded workload, and checks that they give the same
//! answers. `benches/run` builds and runs it; `docs/performance.md` gives the method.

mod appends;
mod cgp;
mod client;
mod console;
mod http;
mod node;
mod openlineage;
mod postgres;
mod python;
mod queries;
mod report;
mod sqlite;
mod telemetry;
mod trails;
mod workload;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::workload::Workload;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// One record to a sync
    Singles,
    /// Walks, searches and gaps
    Queries,
    /// Export and verification
    Trails,
    /// The server beside PostgreSQL
    Http,
    /// The console's pages
    Console,
    /// Content Telemetry beside Python's jsonschema
    Telemetry,
    /// OpenLineage beside Marquez
    Openlineage,
    /// Importing signed frames beside `contextgraph-types`
    Cgp,
    /// The Python package beside sqlite3 and ML Metadata
    Python,
    /// A node on PostgreSQL beside COPY, and beside local files
    Node,
}

#[derive(Parser)]
struct Arguments {
    /// About how many records to generate
    #[arg(long, default_value_t = 1_000_000)]
    records: usize,
    /// Records to a sync, when loading
    #[arg(long, default_value_t = 1000)]
    batch: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How often each side is timed, in turn; the median counts
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The release build of the whyledger command
    #[arg(long)]
    binary: PathBuf,
    /// A Python that has the packages of benches/peers/requirements.txt
    #[arg(long)]
    python: PathBuf,
    /// The jar of marquez-api
    #[arg(long)]
    marquez: PathBuf,
    /// Where the data goes; it must be on a real disk
    #[arg(long, default_value = "/var/tmp")]
    folder: PathBuf,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// What every part works on.
struct Setup {
    arguments: Arguments,
    workload: Workload,
    folder: tempfile::TempDir,
}

impl Setup {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let workload = Workload::generate(arguments.records, arguments.seed);
    let setup = Setup { folder: tempfile::tempdir_in(&arguments.folder)?, workload, arguments };
    let (records, bytes) = (setup.workload.records, setup.workload.ndjson.len());
    println!(
        "{records} records of {} bytes on average, seed {}, SQLite {}\n",
        bytes / records,
        setup.arguments.seed,
        rusqlite::version()
    );
    report::header();

    let wants = |part| setup.arguments.only.is_empty() || setup.arguments.only.contains(&part);
    if wants(Part::Openlineage) {
        openlineage::run(&setup)?;
    }
    if wants(Part::Cgp) {
        cgp::run(&setup.arguments)?;
    }
    if wants(Part::Python) {
        python::run(&setup)?;
    }
    if wants(Part::Telemetry) {
        telemetry::run(&setup)?;
    }
    if ![Part::Singles, Part::Queries, Part::Trails, Part::Http, Part::Node, Part::Console]
        .into_iter()
        .any(wants)
    {
        return Ok(());
    }
    let (ledger, database) = appends::batched(&setup)?;
    if wants(Part::Singles) {
        appends::singles(&setup)?;
    }
    if wants(Part::Queries) {
        queries::run(&setup, &ledger, &database)?;
    }
    if wants(Part::Trails) {
        trails::run(&setup, &ledger)?;
    }
    if wants(Part::Http) {
        http::run(&setup, &ledger)?;
    }
    if wants(Part::Node) {
        node::run(&setup, &ledger)?;
    }
    if wants(Part::Console) {
        console::run(&setup, &ledger)?;
    }
    Ok(())
}
