//! Whole ledgers: `backup`, `restore`, `copy` and `salvage`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use whyledger::{
    Checkpoint, Error, Options, Result,
    views::terminal::{Plain, counted},
};

use crate::{
    context::{Answer, Context, say},
    files::{self, Destination},
    progress::Progress,
};

#[derive(Serialize)]
struct Ledgers<T> {
    ledgers: Vec<T>,
    /// Why the others were left out.
    errors: Vec<String>,
}

/// Does `work` for the organization that was named, or else for each in `folder`. One that fails
/// does not keep the others from it.
fn for_each_org<T: Serialize>(
    context: &mut Context,
    folder: &Options,
    work: impl Fn(Options) -> Result<T>,
    tell: impl Fn(&T) -> String,
) -> Result<Answer> {
    let mut orgs = context.org.clone().map_or_else(|| folder.orgs(), |org| Ok(vec![org]))?;
    if orgs.is_empty() {
        orgs.push(whyledger::DEFAULT_ORG.into());
    }
    let (mut report, mut answer) =
        (Ledgers { ledgers: Vec::new(), errors: Vec::new() }, Answer::Yes);
    let progress = Progress::start("Copying and verifying");
    for org in orgs {
        match work(context.options().org(&org)) {
            Ok(done) => report.ledgers.push(done),
            Err(error) => {
                answer = Answer::of_error(&error);
                report.errors.push(format!("{org}: {error}"));
            }
        }
    }
    drop(progress);
    context.print(&report, |out, report| {
        report.errors.iter().for_each(|error| say("error", error));
        report.ledgers.iter().try_for_each(|done| writeln!(out, "{}", tell(done)))
    })?;
    Ok(answer)
}

#[derive(Args)]
pub struct Backup {
    /// The backup's folder. It gets every organization, unless --org names one
    #[arg(value_name = "DEST")]
    destination: PathBuf,
}

impl Backup {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let work = |options: Options| options.open_existing()?.backup(&self.destination);
        for_each_org(context, &context.options(), work, |done| {
            let (records, new) =
                (counted(done.records, "record"), counted(done.copied_bytes, "byte"));
            format!(
                "{}: the backup has {records}, all verified. Copied {new} of the log.",
                done.org
            )
        })
    }
}

#[derive(Args)]
pub struct Restore {
    /// The backup's folder. Every organization in it is restored, unless --org names one
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// The last checkpoint that the ledger gave out, kept outside it. A backup that extends it keeps
    /// its origin and key; without it, the ledger goes on under new ones
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Restore {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let (backup, newest) = (
            Options::new(&self.source),
            self.checkpoint.as_deref().map(files::read_text).transpose()?,
        );
        if let Some(note) = &newest {
            Checkpoint::parse_unverified(note).map_err(|why| Error::Invalid(why.to_string()))?;
            if context.org.is_none() && backup.orgs()?.len() > 1 {
                return Err(Error::Invalid(
                    "a checkpoint is one organization's; name it with --org".into(),
                ));
            }
        }
        for_each_org(
            context,
            &backup,
            |options| options.restore(&self.source, newest.as_deref()),
            |done| {
                let mut lines = vec![format!(
                    "{}: restored {}, all verified.",
                    done.org,
                    counted(done.records, "record")
                )];
                lines.extend(done.new_origin.then(|| format!("It goes on under a new origin. Give its verifiers and witnesses this key:\n  {}", done.key)));
                lines.extend((done.repeated > 0).then(|| {
                    format!(
                        "Erasures, revocations, restrictions and holds since the backup, made again: {}.",
                        done.repeated
                    )
                }));
                lines.extend(done.replaced.iter().map(|folder| {
                    format!("The ledger that it replaces has {} that the backup lacks, and is kept in {}.", counted(done.left_behind, "record"), Plain(folder))
                }));
                lines.join("\n")
            },
        )
    }
}

#[derive(Args)]
pub struct Copy {
    /// A data folder or a postgres:// URL. It gets every organization, unless --org names one, and
    /// takes their writes from then on
    #[arg(value_name = "DEST")]
    destination: PathBuf,
}

impl Copy {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        // No erasure would reach a cache that no node uses.
        let cache = tempfile::Builder::new().prefix("whyledger-copy-").tempdir_in(".")?;
        let (source, destination) =
            (context.options(), Options::new(&self.destination).cache(cache.path()));
        let work = |options: Options| options.open_existing()?.move_to(&destination);
        for_each_org(context, &source, work, |done| {
            let key = match source.clone().org(&done.org).key_with_data() {
                Some(file) if destination.is_database() => format!(
                    "Its signing key is only in {}: keep that, and give it to each node.",
                    Plain(file.display())
                ),
                Some(_) => "Its signing key has gone along.".into(),
                None => "It needs the same signing key as before.".into(),
            };
            format!(
                "{}: moved {}, all verified. The old copy takes no more writes.\n{key}",
                done.org,
                counted(done.records, "record")
            )
        })
    }
}

#[derive(Args)]
pub struct Salvage {
    /// Where to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Salvage {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        if files::is_standard_stream(&self.output) {
            return Err(Error::Invalid(
                "standard output has the report, so -o must name a file".into(),
            ));
        }
        context.options().check_outside(&self.output)?;
        let mut file = Destination::create(&self.output)?;
        let report = context
            .options()
            .salvage(file.writer())
            .map_err(|error| context.with_other_orgs(error))?;
        file.finish(true)?;
        context.print(&report, |out, report| {
            report.faults.iter().try_for_each(|fault| writeln!(out, "{}", Plain(fault)))?;
            writeln!(
                out,
                "Exported {} to {}.",
                counted(report.records, "record"),
                Plain(self.output.display())
            )
        })?;
        Ok(Answer::of(report.faults.is_empty()))
    }
}
