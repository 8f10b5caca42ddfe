//! Bringing records in: `append` and `sign`.

use std::{io::Write, num::NonZeroUsize, path::PathBuf};

use clap::Args;
use serde::Serialize;
use whyledger::{
    Error, Fault, Gap, ProducerKey, Receipt, Result, StreamOptions, VerifierKey,
    views::{
        terminal::{Plain, counted},
        text::gap_line,
    },
};

use crate::{
    context::{Answer, Context, complain, say},
    files,
    progress::Progress,
};

/// How many receipts and gaps a person is shown.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Append {
    /// The inputs; - is standard input. A child may come before its parents
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Commit after this many records; use 1 for a pipe that stays open
    #[arg(long, value_name = "RECORDS", default_value = "10000")]
    batch: NonZeroUsize,
}

/// How an append or an import ended.
#[derive(Serialize)]
pub struct Ending {
    faults: Vec<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Ending {
    pub fn of(outcome: &Result<()>) -> Self {
        let error = outcome.as_ref().err();
        Self {
            faults: error.map(|error| error.faults().to_vec()).unwrap_or_default(),
            error: error.map(Error::to_string),
        }
    }
}

#[derive(Default, Serialize)]
struct Tally {
    appended: u64,
    duplicates: u64,
    #[serde(skip)]
    gaps: u64,
    #[serde(skip)]
    first_receipts: Vec<Receipt>,
    #[serde(skip)]
    first_gaps: Vec<Gap>,
}

impl Tally {
    fn count(&self) -> u64 {
        self.appended + self.duplicates
    }

    fn add(&mut self, receipt: Receipt) {
        *(if receipt.duplicate { &mut self.duplicates } else { &mut self.appended }) += 1;
        if !receipt.duplicate {
            self.gaps += receipt.gaps.len() as u64;
            self.first_gaps
                .extend(receipt.gaps.iter().take(SHOWN - self.first_gaps.len()).cloned());
        }
        self.first_receipts.extend((self.first_receipts.len() < SHOWN).then_some(receipt));
    }

    fn write(&self, out: &mut dyn Write) -> std::io::Result<()> {
        for receipt in self.first_receipts.iter().filter(|_| self.count() <= SHOWN as u64) {
            writeln!(
                out,
                "{}  seq {}{}",
                Plain(&receipt.id),
                receipt.seq,
                if receipt.duplicate { "  (there already)" } else { "" }
            )?;
        }
        for gap in &self.first_gaps {
            writeln!(
                out,
                "{}: {}",
                Plain(gap.record.as_deref().unwrap_or_default()),
                gap_line(gap)
            )?;
        }
        write_totals(out, "Appended", self.appended, self.duplicates, self.gaps)
    }
}

pub fn write_totals(
    out: &mut dyn Write,
    verb: &str,
    appended: u64,
    duplicates: u64,
    gaps: u64,
) -> std::io::Result<()> {
    write!(out, "{verb} {}", counted(appended, "record"))?;
    if duplicates > 0 {
        write!(out, "; {duplicates} there already")?;
    }
    if gaps > 0 {
        write!(out, "; {} recorded, see `whyledger gaps`", counted(gaps, "gap"))?;
    }
    writeln!(out, ".")
}

impl Append {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        files::check_present(&self.files)?;
        let (ledger, is_json, out) = (context.writable_ledger()?, context.json, &mut context.out);
        let (progress, mut tally, mut json, mut printed) =
            (Progress::start("Appending"), Tally::default(), Vec::new(), Ok(()));
        // Receipts are printed as they come, so that memory does not grow with the input.
        out.write_all(if is_json { br#"{"receipts":["# } else { b"" })?;
        let inputs = self.files.iter().map(|path| files::open(path));
        let outcome = ledger.append_stream(
            inputs,
            StreamOptions { batch_records: self.batch.get() },
            |receipts| {
                for receipt in receipts {
                    if is_json {
                        json.extend((tally.count() > 0).then_some(b','));
                        serde_json::to_writer(&mut json, &receipt)
                            .expect("a receipt is plain data");
                    }
                    tally.add(receipt);
                }
                printed = std::mem::replace(&mut printed, Ok(()))
                    .and_then(|()| out.write_all(&json))
                    .and_then(|()| out.flush());
                json.clear();
                progress.set(tally.count());
            },
        );
        drop(progress);
        printed?;

        if is_json {
            let members = |json: serde_json::Result<String>| {
                json.map(|json| json[1..json.len() - 1].to_owned()).map_err(std::io::Error::from)
            };
            writeln!(
                out,
                "],{},{}}}",
                members(serde_json::to_string(&tally))?,
                members(serde_json::to_string(&Ending::of(&outcome)))?
            )?;
        } else if let Err(error) = &outcome {
            complain(error);
            match tally.count() {
                _ if error.is_of_unknown_outcome() => say(
                    "stored",
                    &format_args!(
                        "the first {} of the input, and perhaps one more batch",
                        counted(tally.count(), "record")
                    ),
                ),
                0 => say("stored", &"nothing of the input"),
                count => say(
                    "stored",
                    &format_args!(
                        "the first {} of the input, and none after",
                        counted(count, "record")
                    ),
                ),
            }
        } else {
            tally.write(out)?;
        }
        Ok(outcome.map_or_else(|error| Answer::of_error(&error), |()| Answer::Yes))
    }
}

#[derive(Args)]
pub struct Sign {
    /// The records of one producer; - is standard input
    file: PathBuf,
    /// The producer's secret key, as `producer-key new` wrote it
    #[arg(long, env = "WHYLEDGER_PRODUCER_KEY_FILE", value_name = "FILE")]
    secret: PathBuf,
    /// The verifier key of the ledger that the records are for [default: the local ledger's]
    #[arg(long, value_name = "VKEY")]
    key: Option<VerifierKey>,
}

impl Sign {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let unusable = || {
            Error::Invalid(format!(
                "{}: a producer's secret key is 64 hex digits",
                self.secret.display()
            ))
        };
        let secret =
            ProducerKey::from_secret_hex(&files::read_text(&self.secret)?).ok_or_else(unusable)?;
        let key = self.key.map_or_else(|| context.ledger()?.key(), Ok)?;
        let (name, input) = files::open(&self.file)?;
        let lines =
            whyledger::sign(input, key.name(), &secret).map_err(|error| error.in_file(&name))?;
        if context.json {
            let elements: Vec<_> = lines.trim_ascii_end().split(|byte| *byte == b'\n').collect();
            [b"[", &elements.join(&b',')[..], b"]\n"]
                .iter()
                .try_for_each(|piece| context.out.write_all(piece))?;
        } else {
            context.out.write_all(&lines)?;
        }
        Ok(Answer::Yes)
    }
}
