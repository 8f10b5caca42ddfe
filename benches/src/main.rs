//! Times whyledger beside its peers on a seeded workload, and checks that they give the same
//! answers. `benches/run` builds and runs it; `docs/performance.md` gives the method.

mod appends;
mod cgp;
mod client;
mod console;
mod http;
mod node;
mod openlineage;
mod outside;
mod postgres;
mod proofs;
mod python;
mod queries;
mod report;
mod scale;
mod sqlite;
mod telemetry;
mod trails;
mod walks;
mod workload;

use std::{fs, path::PathBuf, process::Command};

use clap::{Parser, ValueEnum};
use whyledger::Ledger;

use crate::workload::{Recipe, Shape, Workload};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Appends, disk, walks and proofs, beside every peer
    Peers,
    /// One record to a sync
    Singles,
    /// Searches and gaps
    Searches,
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
    /// Ten times the records
    Scale,
    /// Beside every peer again, on other shapes and sizes
    Shapes,
}

#[derive(Clone, Parser)]
struct Arguments {
    #[command(flatten)]
    recipe: Recipe,
    /// Records to a sync, when loading
    #[arg(long, default_value_t = 1000)]
    batch: usize,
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
    /// A Python 3.11 that has those of benches/peers/metadata-requirements.txt
    #[arg(long)]
    metadata: PathBuf,
    /// The build of benches/peers/logs
    #[arg(long)]
    logs: PathBuf,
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
    fn new(arguments: &Arguments, recipe: Recipe) -> Result<Self> {
        let workload = Workload::generate(recipe);
        println!(
            "\n{} records of {} bytes, {:?}, {} ids, seed {}\n",
            workload.records,
            workload.ndjson.len() / workload.records,
            recipe.shape,
            if recipe.ordered_ids { "ordered" } else { "random" },
            recipe.seed,
        );
        report::header();
        let folder = tempfile::tempdir_in(&arguments.folder)?;
        let setup = Self { arguments: Arguments { recipe, ..arguments.clone() }, workload, folder };
        fs::write(setup.workload_file(), &setup.workload.ndjson)?;
        Ok(setup)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The whyledger command, on the data folder of this name.
    fn command(&self, folder: &str) -> Command {
        let mut command = Command::new(&self.arguments.binary);
        command.arg("--data").arg(self.path(folder));
        command
    }

    fn workload_file(&self) -> PathBuf {
        self.path("workload.ndjson")
    }

    /// An empty folder, with nothing of the last round still being written to the disk.
    fn fresh(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        Command::new("sync").status()?;
        Ok(folder)
    }
}

fn other_shapes(usual: Recipe) -> [Recipe; 7] {
    let with_bodies = |size_bytes: usize| Recipe {
        records: usual.records * 400 / size_bytes,
        body_bytes: Some(size_bytes),
        ..usual
    };
    [
        Recipe { records: 1000, ..usual },
        Recipe { ordered_ids: true, ..usual },
        Recipe { shape: Shape::Chain, ..usual },
        Recipe { shape: Shape::Fan, ..usual },
        Recipe { shape: Shape::Layers, records: usual.records / 5, ..usual },
        with_bodies(4000),
        with_bodies(1_000_000),
    ]
}

fn beside_peers(setup: &Setup) -> Result {
    let loaded = appends::batched(setup)?;
    walks::run(setup, &loaded)?;
    proofs::run(setup, &loaded.ledger)
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let wants = |part| arguments.only.is_empty() || arguments.only.contains(&part);
    println!("SQLite {}", rusqlite::version());
    let setup = Setup::new(&arguments, arguments.recipe)?;
    let loaded = |run: fn(&Setup, &Ledger) -> Result| {
        appends::load(&setup)?;
        run(&setup, &Ledger::open(setup.path("ledger"))?)
    };
    for part in Part::value_variants().iter().filter(|part| wants(**part)) {
        match part {
            Part::Peers => beside_peers(&setup),
            Part::Singles => appends::singles(&setup),
            Part::Searches => loaded(queries::run),
            Part::Trails => loaded(trails::run),
            Part::Http => loaded(http::run),
            Part::Console => loaded(console::run),
            Part::Node => loaded(node::run),
            Part::Telemetry => telemetry::run(&setup),
            Part::Openlineage => openlineage::run(&setup),
            Part::Cgp => cgp::run(&arguments),
            Part::Python => python::run(&setup),
            Part::Scale => scale::run(&setup),
            Part::Shapes => other_shapes(arguments.recipe)
                .into_iter()
                .try_for_each(|recipe| beside_peers(&Setup::new(&arguments, recipe)?)),
        }?;
    }
    Ok(())
}
