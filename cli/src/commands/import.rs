//! Other people's formats: `import` and `check`.

use std::{io::Read, path::PathBuf};

use clap::{Args, builder::PossibleValuesParser, builder::TypedValueParser};
use serde::Serialize;
use whyledger::{
    Error, Fault, Format, ImportOptions, Imported, Result,
    views::terminal::{Plain, counted},
};

use super::append::{Ending, write_totals};
use crate::{
    context::{Answer, Context, complain},
    files,
    progress::Progress,
};

#[derive(Args)]
struct Inputs {
    /// Files, or folders whose JSON files are read; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The format [default: told from the content]
    #[arg(long, value_parser = formats())]
    format: Option<Format>,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name()))
        .try_map(|name| name.parse::<Format>())
}

impl Inputs {
    /// A folder may hold other JSON beside its documents; a file that is named must be one.
    fn for_each(
        &self,
        mut visit: impl FnMut(&str, Box<dyn Read>, ImportOptions) -> Result<()>,
    ) -> Result<()> {
        for path in &self.files {
            let skip_unknown = path.is_dir();
            for file in if skip_unknown { files::json_files(path)? } else { vec![path.clone()] } {
                let (name, input) = files::open(&file)?;
                let options = ImportOptions { skip_unknown, ..self.format.into() };
                visit(&name, input, options).map_err(|error| error.in_file(&name))?;
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    inputs: Inputs,
    /// For cgp: your own id of the provider that sent the frames
    #[arg(long, value_name = "LOCAL_ID")]
    provider: Option<String>,
}

#[derive(Serialize)]
struct ImportReport {
    #[serde(flatten)]
    total: Imported,
    #[serde(flatten)]
    ending: Ending,
}

impl Import {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        files::check_present(&self.inputs.files)?;
        let (ledger, progress, mut total) =
            (context.writable_ledger()?, Progress::start("Importing"), Imported::default());
        let mut importer = ledger.importer();
        let outcome = self.inputs.for_each(|name, input, options| {
            let provider = self.provider.clone();
            let mut imported = importer.add(input, ImportOptions { provider, ..options })?;
            imported.notes.iter_mut().for_each(|note| *note = format!("{name}: {note}"));
            total.add(imported);
            progress.set(total.appended + total.duplicates);
            Ok(())
        });
        // The files before one that fails are stored.
        let outcome = importer.finish().map(|imported| total.add(imported)).and(outcome);
        drop(progress);
        let report = ImportReport { total, ending: Ending::of(&outcome) };
        context.print(&report, |out, ImportReport { total, .. }| {
            super::cgp::write_frames(out, &total.frames)?;
            total.notes.iter().try_for_each(|note| writeln!(out, "{}", Plain(note)))?;
            let gaps = total.gaps.len() as u64;
            write_totals(out, "Imported", total.appended, total.duplicates, gaps)?;
            out.flush()?;
            outcome.as_ref().err().into_iter().for_each(complain);
            Ok(())
        })?;
        Ok(outcome.map_or_else(|error| Answer::of_error(&error), |()| Answer::Yes))
    }
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Default, Serialize)]
struct CheckReport {
    /// How many files were held to a format.
    files: u64,
    faults: Vec<Fault>,
}

impl Check {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        files::check_present(&self.inputs.files)?;
        let mut report = CheckReport::default();
        self.inputs.for_each(|name, input, options| {
            if let Some(faults) = whyledger::check(input, options)? {
                report.files += 1;
                report.faults.extend_from_slice(Error::Refused(faults).in_file(name).faults());
            }
            Ok(())
        })?;
        if report.files == 0 {
            return Err(Error::Invalid("there is no file of a known format to check".into()));
        }
        context.print(&report, |out, CheckReport { files, faults }| {
            faults.iter().try_for_each(|fault| writeln!(out, "{}", Plain(fault)))?;
            writeln!(
                out,
                "Checked {}: {}.",
                counted(*files, "file"),
                counted(faults.len(), "fault")
            )
        })?;
        Ok(Answer::of(report.faults.is_empty()))
    }
}
