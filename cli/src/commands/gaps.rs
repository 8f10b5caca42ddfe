//! What is missing: `gaps` and `guard`.

use clap::{Args, Subcommand};
use whyledger::{
    GapCode, GapFilter, GapStatus, GuardOptions, Page, Producer, Result, Seq,
    time::{self, Micros},
    views::{
        terminal::Plain,
        text::{gap_line, write_gaps},
    },
};

use crate::context::{Answer, Context};

#[derive(Args)]
pub struct Gaps {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only the gaps in this record's why-chain
    #[arg(long = "for", value_name = "ID")]
    root: Option<String>,
    /// Only this code: refused, ungrounded, time-inversion, unattributed, dangling, cycle or unverified
    #[arg(long = "code", value_name = "CODE", value_delimiter = ',')]
    codes: Vec<GapCode>,
    /// Only this status: open, acknowledged or closed
    #[arg(long = "status", value_name = "STATUS", value_delimiter = ',')]
    statuses: Vec<GapStatus>,
    /// Only those of this producer
    #[arg(long)]
    producer: Option<String>,
    /// Recorded at or after this time, or this day in UTC
    #[arg(long, value_name = "TIME", value_parser = time::earliest)]
    since: Option<Micros>,
    /// Recorded at or before this time, or this day in UTC
    #[arg(long, value_name = "TIME", value_parser = time::latest)]
    until: Option<Micros>,
    /// Give at most this many; the summary counts them all
    #[arg(long)]
    limit: Option<usize>,
    /// Go on where a limit cut the last answer short
    #[arg(long, value_name = "PAGE")]
    next: Option<Page>,
}

#[derive(Subcommand)]
enum Action {
    /// Record that a reviewer accepts a gap. It stays on record for good
    Ack {
        /// The gap's number
        seq: Seq,
        /// The reviewer, such as reviewer:ana
        #[arg(long, value_name = "PRODUCER")]
        by: Producer,
        /// Why the gap is acceptable
        #[arg(long)]
        reason: String,
    },
}

impl Gaps {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let Self { action, root, codes, statuses, producer, since, until, limit, next } = self;
        if let Some(Action::Ack { seq, by, reason }) = action {
            return context.print(&ledger.acknowledge(seq, &by, &reason)?, |out, gap| {
                writeln!(out, "{}", gap_line(gap))
            });
        }
        let filter =
            GapFilter { codes, statuses, producer, since, until, limit, next, newest_first: false };
        context.print(
            &root.map_or_else(|| ledger.gaps(&filter), |id| ledger.gaps_for(id, &filter))?,
            write_gaps,
        )
    }
}

#[derive(Args)]
pub struct Guard {
    /// The records whose why-chains are checked [default: the whole ledger]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Acknowledged gaps count too
    #[arg(long)]
    strict: bool,
    /// So does a decision with no reviewer in its chain
    #[arg(long)]
    require_review: bool,
    /// So does a decision with a reviewer's unsigned record in its chain
    #[arg(long)]
    require_signed: bool,
}

impl Guard {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let Self { ids, strict, require_review, require_signed } = self;
        let guard = context
            .ledger()?
            .guard(&ids, GuardOptions { strict, require_review, require_signed })?;
        context.print(&guard, |out, guard| {
            if !guard.gaps.gaps.is_empty() {
                write_gaps(out, &guard.gaps)?;
            }
            guard
                .unreviewed
                .iter()
                .try_for_each(|id| writeln!(out, "{}: no reviewer is in its chain", Plain(id)))?;
            guard.unsigned.iter().try_for_each(|id| {
                writeln!(out, "{}: a reviewer's record in its chain is not signed", Plain(id))
            })?;
            writeln!(out, "{}", if guard.ok { "The guard passes." } else { "The guard fails." })
        })?;
        Ok(Answer::of(guard.ok))
    }
}
