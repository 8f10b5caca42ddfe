//! Verifying a ledger, and the report that any verification gives.

mod anchors;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Note, Store, VerifierKey, audit, witnessed};
use whyledger_schema::{Code, Fault, Seq, named_enum};
use whyledger_views::terminal::counted;

pub(crate) use self::anchors::{Anchors, History};
use crate::{Error, Ledger, LogError, Options, Result, Right, cgp::Attestor};

named_enum! {
    /// What a verification covers.
    #[derive(Default)]
    pub enum Scope {
        /// Every record of a ledger.
        #[default]
        Ledger = "ledger",
        /// One record and all that it derives from.
        Why = "why",
        /// Some records.
        Selection = "selection",
    }
}

/// What a verification holds a ledger or a bundle to.
#[derive(Clone, Copy, Default)]
pub struct VerifyOptions<'a> {
    /// The ledger's keys, as you know them. One must have signed; a bundle needs at least one.
    pub keys: &'a [VerifierKey],
    /// An earlier signed checkpoint that the history must extend.
    pub checkpoint: Option<&'a str>,
    /// Witnesses that must each have cosigned the history.
    pub witnesses: &'a [VerifierKey],
    /// Told how many records are done.
    pub progress: Option<&'a dyn Fn(u64)>,
}

/// A record that a bundle holds without its body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Withheld {
    /// Its id.
    pub id: String,
    /// Its position.
    pub seq: Seq,
    /// Whether the body was erased, rather than kept from this reader.
    pub erased: bool,
}

/// What a verification found.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verification {
    /// Whether nothing is wrong.
    pub ok: bool,
    /// The records that were checked, audit records included.
    pub records: u64,
    /// How many of them their producers signed.
    pub signed: u64,
    /// The providers' keys whose signatures of a bundle's frames were checked again.
    pub providers: Vec<Attestor>,
    /// All that is wrong, each with its position.
    pub faults: Vec<Fault>,
    /// What was covered.
    pub scope: Scope,
    /// The id that a why-bundle explains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The records of a bundle that came without their bodies.
    pub withheld: Vec<Withheld>,
    /// What this proves, if nothing is wrong.
    pub proved: Vec<String>,
    /// What it cannot prove.
    pub not_proved: Vec<String>,
    /// What else an operator should know.
    pub notices: Vec<String>,
}

impl Verification {
    pub(crate) fn conclude(mut self) -> Self {
        self.ok = self.faults.is_empty();
        if self.signed > 0 {
            self.proved.push(format!(
                "producers signed {}, each with a key that was then in service",
                counted(self.signed, "record")
            ));
        }
        self.not_proved.push(
            "that what a producer said is true, or that everything that happened was recorded"
                .into(),
        );
        if !self.ok {
            (self.proved, self.not_proved) = (Vec::new(), Vec::new());
        }
        self
    }
}

pub(crate) fn verify_store(store: &dyn Store, options: &VerifyOptions<'_>) -> Result<Verification> {
    let anchors = Anchors::new(options, witnessed(store)?)?;
    let checkpoint = store.note(Note::Checkpoint)?.unwrap_or_default();
    let audit = audit(store, anchors.sizes(), options.progress.unwrap_or(&|_| {}))?;
    let (records, signed, notices) = (audit.size, audit.signed, store.notices()?);
    let mut report =
        Verification { records, signed, faults: audit.faults, notices, ..Verification::default() };
    let Some(keys) = &audit.keys else { return Ok(report.conclude()) };

    report.proved.push(format!(
        "all {} match their hashes, in order, with none missing",
        counted(records, "record")
    ));
    report.proved.push(format!(
        "the first {} are in a checkpoint signed by {}",
        audit.checkpointed, keys.in_service[0]
    ));
    if audit.erased > 0 {
        report
            .notices
            .push(format!("{} erased, each under an audit record", counted(audit.erased, "body")));
    }
    if options.keys.is_empty() {
        report
            .not_proved
            .push("that this is the key you expect; it was read from the ledger itself".into());
    } else if let Err(error) = whyledger_ledger::Checkpoint::verify(&checkpoint, options.keys) {
        report.faults.push(Fault::new(Code::BadCheckpoint, "", error.to_string()));
    }
    anchors.check(
        &History {
            size: records,
            last_callers: audit.last_callers,
            roots: &audit.roots,
            keys: &keys.all,
        },
        &mut report,
    );
    Ok(report.conclude())
}

impl Ledger {
    /// Computes every hash of the ledger again from the log's bytes. Damage is in the report, not an error.
    pub fn verify(&self, options: &VerifyOptions<'_>) -> Result<Verification> {
        self.require(Right::Audit)?;
        let mut report = verify_store(self.log().store(), options)?;
        if !report.ok || !self.is_in_database() {
            return Ok(report);
        }
        // An erasure in progress makes a database and its cache differ, until it is finished in both.
        let compare = || self.catch_up().and_then(|()| Ok(self.log().store().check_cache()?));
        match compare().or_else(|_| compare()).or_else(|_| compare()) {
            Err(Error::Log(error)) if error.to_fault().is_some() => {
                report.faults.extend(error.to_fault())
            }
            compared => compared?,
        }
        report.ok = report.faults.is_empty();
        Ok(if report.ok {
            report
        } else {
            Verification { proved: Vec::new(), not_proved: Vec::new(), ..report }
        })
    }
}

impl Options {
    /// As [`Ledger::verify`], but also for a ledger too damaged to open.
    pub fn verify(&self, options: &VerifyOptions<'_>) -> Result<Verification> {
        match self.store(false) {
            Ok(store)
                if store.head() == Default::default()
                    && store.note(Note::Checkpoint)?.is_none() =>
            {
                Err(self.missing().into())
            }
            Ok(store) => match verify_store(&*store, options)? {
                report if report.ok && self.is_database() => self.open_existing()?.verify(options),
                report => Ok(report),
            },
            Err(Error::Log(error)) => match &*error {
                LogError::Damaged(damage) => {
                    Ok(Verification { faults: vec![damage.to_fault()], ..Verification::default() })
                }
                _ => Err(Error::Log(error)),
            },
            Err(error) => Err(error),
        }
    }
}
