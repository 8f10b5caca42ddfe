//! What every command has: the ledger's place, standard output, and one way to end.

use std::{
    io::{self, BufWriter, ErrorKind, IsTerminal, Write},
    path::PathBuf,
};

use serde::Serialize;
use serde_json::json;
use whyledger::{
    DEFAULT_ORG, Error, Ledger, LogError, Options, Result,
    views::terminal::{Plain, Screen},
};

use crate::progress::Progress;

/// How a command that ran came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    /// It could not go on, and has said why itself.
    Failed,
}

impl Answer {
    pub fn of(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }

    pub fn of_error(error: &Error) -> Self {
        if matches!(error, Error::Refused(_) | Error::NotFound(_)) {
            Self::No
        } else {
            Self::Failed
        }
    }
}

pub struct Context {
    pub data: PathBuf,
    /// As given, if it was.
    pub org: Option<String>,
    pub key_file: Option<PathBuf>,
    pub cache: PathBuf,
    pub json: bool,
    pub out: Output,
    ledger: Option<Ledger>,
}

type Stdout = Box<dyn Write + Send>;

/// Standard output. A reader that has gone, as `head` does, is no failure and changes no exit status.
pub struct Output {
    stdout: BufWriter<Stdout>,
    has_written: bool,
    is_closed: bool,
}

impl Output {
    fn attempt(
        &mut self,
        write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>,
    ) -> io::Result<()> {
        match if self.is_closed { Ok(()) } else { write(&mut self.stdout) } {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
            written => written?,
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_written = true;
        self.attempt(|stdout| stdout.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush)
    }
}

/// A line on standard error, where nothing can be done about a failure.
pub fn say(label: &str, text: &dyn std::fmt::Display) {
    writeln!(io::stderr(), "{label}: {}", Plain(text)).ok();
}

/// Tells a person what went wrong.
pub fn complain(error: &Error) {
    match error.faults() {
        [] if matches!(error, Error::Log(error) if matches!(**error, LogError::Damaged(_))) => {
            say("error", error);
            say(
                "hint",
                &"`whyledger salvage` exports the undamaged records, and `whyledger restore` puts a backup in place",
            );
        }
        [] => say("error", error),
        faults => faults.iter().for_each(|fault| say("refused", fault)),
    }
}

impl Context {
    pub fn new(
        data: PathBuf,
        org: Option<String>,
        key_file: Option<PathBuf>,
        cache: PathBuf,
        json: bool,
    ) -> Self {
        let stdout: Stdout = match io::stdout() {
            stdout if stdout.is_terminal() => Box::new(Screen::new(stdout)),
            stdout => Box::new(stdout),
        };
        let out = Output {
            stdout: BufWriter::with_capacity(64 << 10, stdout),
            has_written: false,
            is_closed: false,
        };
        Self { data, org, key_file, cache, json, out, ledger: None }
    }

    pub fn options(&self) -> Options {
        let options = Options::new(&self.data).org(self.org.as_deref().unwrap_or(DEFAULT_ORG));
        // The text of a key is no argument, where every user of the machine could read it.
        let options = std::env::var("WHYLEDGER_KEY")
            .into_iter()
            .fold(options.cache(&self.cache), Options::key_text);
        self.key_file.iter().fold(options, Options::key_file)
    }

    /// The ledger, which must exist.
    pub fn ledger(&mut self) -> Result<Ledger> {
        self.open(Options::open_existing).map_err(|error| self.with_other_orgs(error))
    }

    /// The ledger, made if there is none.
    pub fn writable_ledger(&mut self) -> Result<Ledger> {
        self.open(Options::open)
    }

    fn open(&mut self, open: fn(&Options) -> Result<Ledger>) -> Result<Ledger> {
        let _progress = Progress::start("Rebuilding the index");
        Ok(self.ledger.insert(open(&self.options())?).clone())
    }

    /// A missing ledger is most often a forgotten `--org`.
    pub fn with_other_orgs(&self, error: Error) -> Error {
        let is_missing =
            matches!(&error, Error::Log(error) if matches!(**error, LogError::Missing(_)));
        match self.options().orgs() {
            Ok(orgs) if is_missing && !orgs.is_empty() => {
                Error::Invalid(format!("{error}, or --org chooses among: {}", orgs.join(", ")))
            }
            _ => error,
        }
    }

    /// Prints `value` as JSON, or has `text` print it for a person.
    pub fn print<T: Serialize>(
        &mut self,
        value: &T,
        text: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
    ) -> Result<Answer> {
        if self.json {
            serde_json::to_writer(&mut self.out, value).map_err(io::Error::from)?;
            writeln!(self.out)?;
        } else {
            text(&mut self.out, value)?;
        }
        Ok(Answer::Yes)
    }

    /// Reports a failure, signs what was written, and gives the exit status.
    pub fn conclude(mut self, outcome: Result<Answer>) -> u8 {
        let answer = outcome
            .and_then(|answer| Ok(self.out.flush().map(|()| answer)?))
            .unwrap_or_else(|error| {
                if self.json && !self.out.has_written {
                    writeln!(
                        self.out,
                        "{}",
                        json!({"error": error.to_string(), "faults": error.faults()})
                    )
                    .ok();
                } else {
                    self.out.flush().ok();
                    complain(&error);
                }
                Answer::of_error(&error)
            });
        self.out.flush().ok();
        if let Some(ledger) = self.ledger.take() {
            ledger.notices().into_iter().flatten().for_each(|notice| say("notice", &notice));
            ledger.close().unwrap_or_else(|error| {
                say(
                    "warning",
                    &format_args!(
                        "the records are stored, but no checkpoint covers them yet: {error}"
                    ),
                )
            });
        }
        answer as u8
    }
}
