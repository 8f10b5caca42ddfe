//! Verifying a ledger, and the report that any verification gives.

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Checkpoint, Store, VerifierKey, audit};
use whyledger_schema::{Code, Fault, Hash, Seq, named_enum};
use whyledger_views::terminal::counted;

use crate::{Error, Ledger, LogError, Options, Result, access::Right};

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

/// What else a verification should hold its subject to.
#[derive(Clone, Default)]
pub struct VerifyOptions<'a> {
    /// An earlier signed checkpoint that the history must extend.
    pub checkpoint: Option<&'a str>,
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

/// The earlier checkpoint that a history is held to.
pub(crate) fn earlier_checkpoint(
    options: &VerifyOptions<'_>,
    key: &VerifierKey,
) -> Result<Option<Checkpoint>, Fault> {
    let earlier = options.checkpoint.map(|note| Checkpoint::verify(note, key)).transpose();
    earlier.map_err(|error| {
        Fault::new(Code::BadCheckpoint, "", format!("the earlier checkpoint: {error}"))
    })
}

impl Verification {
    /// Holds a history of `size` records, whose root at the earlier size was `root`, to `earlier`.
    pub(crate) fn hold_to(&mut self, earlier: Option<&Checkpoint>, size: Seq, root: Option<Hash>) {
        let Some(earlier) = earlier else {
            let caveat = "that the key's holder has not rewritten or rolled back the history; check against a checkpoint kept elsewhere";
            return self.not_proved.push(caveat.into());
        };
        let signed = counted(earlier.size, "record");
        let why = match root {
            Some(root) if root == earlier.root => {
                return self
                    .proved
                    .push(format!("the history extends the earlier checkpoint of {signed}"));
            }
            Some(_) => {
                format!("a fork: the first {signed} are not those of the earlier checkpoint")
            }
            None if size < earlier.size => format!(
                "a rollback, or an export that predates the checkpoint: that has {signed}, and this history {size}"
            ),
            None => format!(
                "this bundle holds no proof about the first {signed}; export it again with that checkpoint"
            ),
        };
        self.faults.push(Fault::new(Code::Inconsistent, "", why));
    }

    pub(crate) fn conclude(mut self) -> Self {
        self.ok = self.faults.is_empty();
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

fn verify_store(
    store: &dyn Store,
    key: Option<&VerifierKey>,
    options: &VerifyOptions<'_>,
) -> Result<Verification> {
    let earlier_size = options
        .checkpoint
        .and_then(|note| Checkpoint::parse_unverified(note).ok())
        .map(|earlier| earlier.size);
    let audit = audit(store, earlier_size, options.progress.unwrap_or(&|_| {}))?;
    let mut report = Verification {
        records: audit.size,
        faults: audit.faults,
        notices: store.notices()?,
        ..Verification::default()
    };
    let Some(own_key) = &audit.key else { return Ok(report.conclude()) };

    report.proved.push(format!(
        "all {} match their hashes, in order, with none missing",
        counted(audit.size, "record")
    ));
    report.proved.push(format!("the first {} are signed by {own_key}", audit.signed));
    if audit.erased > 0 {
        report
            .notices
            .push(format!("{} erased, each under an audit record", counted(audit.erased, "body")));
    }
    match key {
        Some(key) if key != own_key => report.faults.push(Fault::new(
            Code::BadCheckpoint,
            "",
            format!("this ledger's key is {own_key}"),
        )),
        None if options.checkpoint.is_none() => report
            .not_proved
            .push("that this is the key you expect; it was read from the ledger itself".into()),
        _ => {}
    }
    match earlier_checkpoint(options, own_key) {
        Ok(earlier) => report.hold_to(earlier.as_ref(), audit.size, audit.root_at),
        Err(fault) => report.faults.push(fault),
    }
    Ok(report.conclude())
}

impl Ledger {
    /// Computes every hash of the ledger again from the log's bytes. Damage is in the report, not an error.
    pub fn verify(&self, options: &VerifyOptions<'_>) -> Result<Verification> {
        self.access.require(Right::Audit)?;
        verify_store(self.log().store(), None, options)
    }
}

impl Options {
    /// As [`Ledger::verify`], but also for a ledger too damaged to open. If `key` is given, it must
    /// be the ledger's.
    pub fn verify(
        &self,
        key: Option<&VerifierKey>,
        options: &VerifyOptions<'_>,
    ) -> Result<Verification> {
        match self.store(false) {
            Ok(store) if store.head() == Default::default() && store.checkpoint()?.is_none() => {
                Err(LogError::Missing(self.ledger_folder()).into())
            }
            Ok(store) => verify_store(&*store, key, options),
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
