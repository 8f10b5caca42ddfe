//! The trail and its proof: `export` and `verify`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::Args;
use serde_json::json;
use whyledger::{
    Error, ExportFormat, ExportOptions, Producer, Result, Selection, Verification, VerifierKey,
    VerifyOptions, verify_bundle,
    views::terminal::{Plain, counted},
};

use super::questions::FilterArgs;
use crate::{
    context::{Answer, Context, say},
    files::{self, Destination},
    progress::Progress,
};

/// How many withheld bodies a person is shown.
const SHOWN: usize = 20;

#[derive(Args)]
pub struct Export {
    /// Where to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// bundle, ndjson, csv, prov, dot, html, parquet or parquet-edges. Beside a file of parquet go
    /// its edges, in NAME.edges.parquet [default: bundle, unless FILE ends in .csv, .dot, .html or .parquet]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// Only this record and all that it derives from
    #[arg(long, value_name = "ID")]
    why: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Of this kind; repeat it for several
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// Let a partial bundle prove that it extends this earlier checkpoint
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Who exports, for the audit record
    #[arg(long, value_name = "PRODUCER")]
    by: Option<Producer>,
    /// Why, for the audit record
    #[arg(long)]
    reason: Option<String>,
}

impl Export {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let Self { output, format, why, filter, kinds, checkpoint, by, reason } = self;
        let is_to_stdout = files::is_standard_stream(&output);
        if is_to_stdout && context.json {
            return Err(Error::Invalid(
                "with --json, standard output is the report, so -o must name a file".into(),
            ));
        }
        if !is_to_stdout {
            context.options().check_outside(&output)?;
        }
        let format = format.unwrap_or_else(|| ExportFormat::of_file(&output));
        let extends = checkpoint.as_deref().map(files::read_text).transpose()?;
        let options = ExportOptions {
            selection: Selection::of(why, filter.with_kinds(kinds))?,
            format,
            extends,
            by,
            reason,
        };
        let ledger = context.ledger()?;
        let mut file = (!is_to_stdout).then(|| Destination::create(&output)).transpose()?;
        let export = ledger.export(&options)?;
        export
            .unrecorded()
            .inspect(|why| say("warning", &format_args!("this export is unrecorded: {why}")));

        if export.matches_nothing() {
            say("warning", &"no record matches, so the export holds none of those asked for");
        }

        let progress = Progress::start("Exporting");
        let out = file.as_mut().map_or(&mut context.out as &mut dyn Write, |file| file.writer());
        export
            .write_to(out, &|done| progress.set(done))
            .map_err(|error| error.in_file(&output.display().to_string()))?;
        drop(progress);
        let Some(file) = file else { return Ok(Answer::Yes) };
        file.finish(true)?;
        let edges = (format == ExportFormat::Parquet)
            .then(|| output.with_extension(ExportFormat::ParquetEdges.media_type().1));
        if let Some(path) = &edges {
            let mut file = Destination::create(path)?;
            export.write_edges_to(file.writer())?;
            file.finish(true)?;
        }
        let (key, records, name) =
            (ledger.key()?.to_string(), export.count()?, output.display().to_string());
        let report = json!({"file": name, "edgesFile": edges.as_ref().map(|path| path.display().to_string()), "format": format, "records": records, "recorded": export.unrecorded().is_none(), "key": key});
        context.print(&report, |out, _| {
            writeln!(out, "Exported {} to {}.", counted(records, "record"), Plain(&name))?;
            match format {
                ExportFormat::Bundle => writeln!(
                    out,
                    "Anyone can check it with:\n  whyledger verify {} --key {key}",
                    super::demo::quoted(&name)
                ),
                _ => edges.iter().try_for_each(|path| {
                    writeln!(out, "Their edges are in {}.", Plain(path.display()))
                }),
            }
        })
    }
}

#[derive(Args)]
pub struct Verify {
    /// A bundle; - is standard input [default: the ledger itself]
    #[arg(requires = "keys")]
    bundle: Option<PathBuf>,
    /// The ledger's verifier key, as `whyledger key` prints it; repeat it if the ledger has had several
    #[arg(long = "key", value_name = "VKEY")]
    keys: Vec<VerifierKey>,
    /// An earlier checkpoint that the history must extend; this catches a rollback or a fork
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The key of a witness that must have cosigned; repeat it for several
    #[arg(long = "witness", value_name = "KEY")]
    witnesses: Vec<VerifierKey>,
}

impl Verify {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let checkpoint = self.checkpoint.as_deref().map(files::read_text).transpose()?;
        let progress = Progress::start("Verifying");
        let tell = |done| progress.set(done);
        let options = VerifyOptions {
            keys: &self.keys,
            checkpoint: checkpoint.as_deref(),
            witnesses: &self.witnesses,
            progress: Some(&tell),
        };
        let report = match &self.bundle {
            Some(path) => files::open(path).map_err(Error::from).and_then(|(name, input)| {
                verify_bundle(input, &options).map_err(|error| error.in_file(&name))
            })?,
            None => context
                .options()
                .verify(&options)
                .map_err(|error| context.with_other_orgs(error))?,
        };
        drop(progress);
        context.print(&report, write_verification)?;
        Ok(Answer::of(report.ok))
    }
}

fn write_verification(out: &mut dyn Write, report: &Verification) -> io::Result<()> {
    if report.ok {
        writeln!(out, "Verified {}.", counted(report.records, "record"))?;
    } else {
        writeln!(out, "Verification FAILED after {}.", counted(report.records, "record"))?;
    }
    let faults: Vec<_> = report.faults.iter().map(ToString::to_string).collect();
    let withheld = report
        .withheld
        .iter()
        .take(SHOWN)
        .map(|body| format!("{} ({})", body.id, if body.erased { "erased" } else { "hidden" }));
    let more = (report.withheld.len() > SHOWN)
        .then(|| format!("and {} more, which --json lists", report.withheld.len() - SHOWN));
    let sections = [
        ("Faults", &faults),
        ("Proved", &report.proved),
        ("Not proved", &report.not_proved),
        ("Bodies withheld", &withheld.chain(more).collect()),
        ("Note", &report.notices),
    ];
    for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        writeln!(out, "{title}:")?;
        lines.iter().try_for_each(|line| writeln!(out, "  - {}", Plain(line)))?;
    }
    Ok(())
}
