//! Erasure, and what holds it back.

use std::io::{self, Write};

use clap::Args;
use whyledger::{
    EraseOptions, EraseReport, Producer, Result, Target, listing,
    views::terminal::{Plain, counted},
};

use crate::context::{Answer, Context};

/// How many ids of each list a person is shown.
const SHOWN: usize = 50;

#[derive(Args)]
#[group(required = true, multiple = false)]
struct TargetArgs {
    /// Every record about this subject
    #[arg(long)]
    subject: Option<String>,
    /// This record
    #[arg(long)]
    id: Option<String>,
}

impl TargetArgs {
    fn target(self) -> Result<Target> {
        Target::of(self.subject, self.id)
    }
}

#[derive(Args)]
struct Account {
    /// Who does this: a reviewer, or a named system
    #[arg(long, value_name = "PRODUCER", requires = "reason")]
    by: Option<Producer>,
    /// Why
    #[arg(long, requires = "by")]
    reason: Option<String>,
}

impl Account {
    fn given(self) -> Result<(Producer, String)> {
        self.by.zip(self.reason).ok_or_else(|| {
            whyledger::Error::Invalid(
                "this goes on record, so give --by PRODUCER and --reason TEXT".into(),
            )
        })
    }
}

#[derive(Args)]
pub struct Erase {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
    /// Also erase what derives from the records
    #[arg(long)]
    with_derived: bool,
    /// Also erase records that are about other subjects too
    #[arg(long)]
    with_shared: bool,
    /// Erase the rest even if a hold or the retention keeps some
    #[arg(long)]
    skip_blocked: bool,
    /// Erase, for good; without it, only preview
    #[arg(long)]
    yes: bool,
}

impl Erase {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let Self { target, account, with_derived, with_shared, skip_blocked, yes } = self;
        let (ledger, target, options) = (
            context.ledger()?,
            target.target()?,
            EraseOptions { with_derived, with_shared, skip_blocked },
        );
        let report = if yes {
            let (by, reason) = account.given()?;
            ledger.erase(&target, &by, &reason, options)?
        } else {
            ledger.preview_erasure(&target, options)?
        };
        context.print(&report, write_report)
    }
}

fn write_report(out: &mut dyn Write, report: &EraseReport) -> io::Result<()> {
    let going: Vec<_> = report
        .records
        .iter()
        .map(|record| format!("{}  [{}]  {}", record.id, record.kind, record.producer))
        .collect();
    let verb = if report.preview { "These bodies would go" } else { "These bodies are gone" };
    let sections = [
        (&*format!("{verb}; ids, kinds, producers, times, confidences and edges stay"), &going),
        ("These derive from them and stay; --with-derived takes them too", &report.derived),
        (
            "These are about other subjects too and stay; --with-shared takes them too",
            &report.shared,
        ),
        ("These are under a legal hold", &report.held),
        ("These are younger than the minimum retention", &report.retained),
    ];
    for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        writeln!(out, "{title}:")?;
        lines.iter().take(SHOWN).try_for_each(|line| writeln!(out, "  {}", Plain(line)))?;
        if lines.len() > SHOWN {
            writeln!(out, "  and {} more, which --json lists", lines.len() - SHOWN)?;
        }
    }
    let bodies = format!(
        "{} and {}",
        counted(going.len(), "record"),
        counted(report.audit_records, "audit record")
    );
    match (report.preview, report.held.is_empty() && report.retained.is_empty()) {
        _ if going.is_empty() && report.audit_records == 0 => {
            writeln!(out, "There is nothing to erase.")
        }
        (true, true) => {
            writeln!(out, "This is a preview. Add --yes to erase the bodies of {bodies} for good.")
        }
        (true, false) => writeln!(
            out,
            "This is a preview. While any are kept, --yes refuses; --skip-blocked erases the other {bodies}."
        ),
        (false, _) => writeln!(out, "Erased the bodies of {bodies}."),
    }
}

fn write_holds(out: &mut dyn Write, verb: &str, holds: &[whyledger::Hold]) -> io::Result<()> {
    for hold in holds {
        let (what, name) = hold
            .record
            .as_ref()
            .map_or(("subject", hold.subject.as_deref()), |id| ("record", Some(id)));
        let (name, reason) = (
            Plain(name.unwrap_or("(withheld)")),
            Plain(hold.reason.as_deref().unwrap_or("(withheld)")),
        );
        writeln!(
            out,
            "{verb} {what} {name}, placed by {} at {}: {reason}",
            Plain(&hold.by),
            hold.at
        )?;
        if let Some(records) = hold.records {
            writeln!(out, "It keeps {} now, and any that come later.", counted(records, "record"))?;
        }
    }
    if holds.is_empty() { writeln!(out, "No holds.") } else { Ok(()) }
}

#[derive(Args)]
pub struct Hold {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
}

impl Hold {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let (by, reason) = self.account.given()?;
        let hold = context.ledger()?.hold(&self.target.target()?, &by, &reason)?;
        context.print(&hold, |out, hold| write_holds(out, "Hold on", std::slice::from_ref(hold)))
    }
}

#[derive(Args)]
pub struct Release {
    #[command(flatten)]
    hold: Hold,
}

impl Release {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let (by, reason) = self.hold.account.given()?;
        let holds = context.ledger()?.release(&self.hold.target.target()?, &by, &reason)?;
        context.print(&listing::Holds { holds }, |out, list| {
            write_holds(out, "Released the hold on", &list.holds)
        })
    }
}

#[derive(Args)]
pub struct Holds;

impl Holds {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let holds = context.ledger()?.holds()?;
        context
            .print(&listing::Holds { holds }, |out, list| write_holds(out, "Hold on", &list.holds))
    }
}

#[derive(Args)]
pub struct Retention {
    /// Set it: how many days a body must be kept after it is recorded; 0 for no minimum
    days: Option<u32>,
    #[command(flatten)]
    account: Account,
}

impl Retention {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let days = match self.days {
            Some(days) => {
                let ((by, reason), ledger) = (self.account.given()?, context.writable_ledger()?);
                ledger.set_retention(days, &by, &reason).and_then(|()| ledger.retention())?
            }
            None => context.ledger()?.retention()?,
        };
        context.print(&listing::Retention { days }, |out, _| match days {
            Some(days) => writeln!(out, "Bodies are kept for at least {}.", counted(days, "day")),
            None => writeln!(out, "There is no minimum retention."),
        })
    }
}
