//! The `whyledger` command. It parses, calls the `whyledger` crate, and prints.

mod commands;
mod context;
pub mod files;
mod progress;

use std::{ffi::OsString, path::PathBuf};

use clap::Parser;
use whyledger::Error;

use crate::{commands::Command, context::Context};

/// An append-only provenance ledger: who said it, when, why and from what, with proof.
///
/// Exit 0 means yes. Exit 1 means no: refused, not found, or a guard or verification failed.
/// Exit 2 means that the command could not run. Start with `whyledger demo`.
#[derive(Parser)]
#[command(name = "whyledger", version)]
struct Cli {
    /// The folder that holds a ledger for each organization, or a postgres:// URL
    #[arg(long, global = true, env = "WHYLEDGER_DATA", hide_env_values = true, default_value = "./whyledger-data", value_name = "DIR", help_heading = GLOBAL)]
    data: PathBuf,
    /// The organization [default: default]
    #[arg(long, global = true, env = "WHYLEDGER_ORG", help_heading = GLOBAL)]
    org: Option<String>,
    /// Keep the signing key in this file, away from the data
    #[arg(long, global = true, env = "WHYLEDGER_KEY_FILE", value_name = "FILE", help_heading = GLOBAL)]
    key_file: Option<PathBuf>,
    /// With a database: the folder for this machine's cache of the log, and its index
    #[arg(long, global = true, env = "WHYLEDGER_CACHE", default_value = "./whyledger-cache", value_name = "DIR", help_heading = GLOBAL)]
    cache: PathBuf,
    /// Print one JSON document, on failure too
    #[arg(long, global = true, help_heading = GLOBAL)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const GLOBAL: &str = "Global options";

/// Runs the command, whose own name is the first of `arguments`, and gives its exit status.
pub fn run(arguments: &[OsString]) -> u8 {
    let Cli { data, org, key_file, cache, json, command } = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") =>
        {
            let error =
                Error::Invalid(error.to_string().trim().trim_start_matches("error: ").into());
            return Context::new(PathBuf::new(), None, None, PathBuf::new(), true)
                .conclude(Err(error));
        }
        Err(error) => error.exit(),
    };
    let mut context = Context::new(data, org, key_file, cache, json);
    let outcome = command.run(&mut context);
    context.conclude(outcome)
}
