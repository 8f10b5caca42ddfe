//! The commands.

mod admin;
mod append;
mod backup;
mod cgp;
mod demo;
mod erase;
mod export;
mod gaps;
mod import;
mod openlineage;
mod proofs;
mod questions;
mod serve;
mod telemetry;

use whyledger::Result;

use crate::context::{Answer, Context};

macro_rules! commands {
    ($($(#[$doc:meta])* $name:ident($arguments:ty),)+) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$doc])* $name($arguments),)+
        }

        impl Command {
            pub fn run(self, context: &mut Context) -> Result<Answer> {
                match self { $(Self::$name(arguments) => arguments.run(context),)+ }
            }
        }
    };
}

commands! {
    /// Fill the organization "demo" with a worked hiring decision, and show its why-chain
    Demo(demo::Demo),
    /// Append records from JSON, a JSON array or NDJSON
    Append(append::Append),
    /// Import files of another format, or folders of them
    Import(import::Import),
    /// Validate files of another format strictly; needs no ledger and stores nothing
    Check(import::Check),
    /// Ask about OpenLineage datasets by name: lineage, versions, search
    Dataset(openlineage::Dataset),
    /// Ask about OpenLineage jobs by name: lineage, runs
    Job(openlineage::Job),
    /// Show the OpenLineage columns upstream or downstream of a dataset's
    Column(openlineage::Column),
    /// Report on Content Telemetry, and register content owners
    Telemetry(telemetry::Telemetry),
    /// Show one record
    Show(questions::Show),
    /// Show a record and all that it derives from
    Why(questions::Why),
    /// Show all that derives from a record, or from the records that match
    Impact(questions::Impact),
    /// Find records by subject, producer, kind, label and time
    Find(questions::Find),
    /// Show a shortest path between two records
    Path(questions::Path),
    /// Compare two why-chains
    Diff(questions::Diff),
    /// List what still rests on a superseded record
    Stale(questions::Stale),
    /// Score each producer's confidence against outcomes
    Calibration(questions::Calibration),
    /// List what is missing, or acknowledge a gap
    Gaps(gaps::Gaps),
    /// Exit 1 if a chain has an open gap
    Guard(gaps::Guard),
    /// Export records as a verifiable bundle, NDJSON, CSV, PROV-JSON, DOT or an explanation in HTML
    Export(export::Export),
    /// Verify the ledger, or a bundle with no ledger at hand
    Verify(export::Verify),
    /// Make a verified backup, or bring one up to date, while others write
    Backup(backup::Backup),
    /// Verify a backup, and put it in the place of the ledger
    Restore(backup::Restore),
    /// Move ledgers between a folder and PostgreSQL, with the same root
    Copy(backup::Copy),
    /// Export the undamaged records of a damaged ledger as NDJSON
    Salvage(backup::Salvage),
    /// Print the signed checkpoint
    Checkpoint(proofs::Checkpoint),
    /// Print the verifier key, or rotate it
    Key(proofs::Key),
    /// Print a record's inclusion proof, as a .tlog-proof
    Prove(proofs::Prove),
    /// Erase the bodies of a subject's records, or of one record; previews until given --yes
    Erase(erase::Erase),
    /// Place a legal hold, which keeps records from being erased
    Hold(erase::Hold),
    /// End a legal hold
    Release(erase::Release),
    /// List the legal holds in force
    Holds(erase::Holds),
    /// Show or set how long bodies must be kept
    Retention(erase::Retention),
    /// Make, list and revoke tokens for HTTP
    Token(admin::Token),
    /// Keep a list of the reviewers who may write
    Roster(admin::Roster),
    /// Make, register and revoke the keys with which producers sign
    ProducerKey(admin::ProducerKey),
    /// Sign one producer's records, to be appended afterwards
    Sign(append::Sign),
    /// Context Graph Protocol: trust providers, prove frames, report usage, or be a provider
    Cgp(cgp::Cgp),
    /// Serve every organization in the data folder over HTTP, with the console
    Serve(serve::Serve),
}
