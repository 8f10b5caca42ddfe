//! Backups: copies that verify, grow with the ledger, and can never fork it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Entries, Note, Store, Turn, copy, whole};
use whyledger_query::View;
use whyledger_schema::Visibility;

use crate::{
    Error, Ledger, LogError, Options, Result, Right, VerifyOptions,
    erasure::erasures_from,
    ledger::{PROVIDER_KEY, SIGNING_KEY},
    verify::verify_store,
};

/// What a backup did.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    /// The organization.
    pub org: String,
    /// The records that the backup holds, all verified.
    pub records: u64,
    /// How much of the log was new to it.
    pub copied_bytes: u64,
    /// Its signed checkpoint.
    pub checkpoint: String,
}

/// The number of records, provided that they verify.
pub(crate) fn verified(store: &dyn Store, checkpoint: Option<&str>) -> Result<u64> {
    let report = verify_store(store, &VerifyOptions { checkpoint, ..VerifyOptions::default() })?;
    if report.ok { Ok(report.records) } else { Err(Error::Refused(report.faults)) }
}

/// Completes a copy whose commits are there: the keys that are kept with the data, then the
/// checkpoint, and then cosignatures that are no newer than that.
pub(crate) fn seal_copy(
    [from, to]: [&Options; 2],
    turn: &mut dyn Turn,
    checkpoint: &str,
    witnessed: Option<String>,
) -> Result<()> {
    for name in [SIGNING_KEY, PROVIDER_KEY] {
        whole::copy_secret(&from.ledger_folder().join(name), &to.ledger_folder().join(name))?;
    }
    turn.keep_note(Note::Checkpoint, checkpoint)?;
    Ok(witnessed.map_or(Ok(()), |notes| turn.keep_note(Note::Witnessed, &notes))?)
}

impl Ledger {
    /// Brings the backup in the folder `destination` up to date, erasures included, while others
    /// write. The ledger is verified first and the backup afterwards; damage is [`Error::Refused`].
    /// An interrupted backup still restores to where the last one ended.
    pub fn backup(&self, destination: impl AsRef<Path>) -> Result<Backup> {
        self.require(Right::Administer)?;
        let (source, target) = (self.log().store(), Options::new(destination).org(self.org()));
        self.shared.options.check_outside(&target.ledger_folder())?;
        verified(source, None)?;
        let store = target.store(true)?;
        let mut turn = store.take_turn()?;
        if store.note(Note::Copy)?.is_none() {
            if store.head() != Default::default() {
                let folder = target.ledger_folder();
                return Err(Error::Invalid(format!(
                    "{} is a ledger, not a backup",
                    folder.display()
                )));
            }
            turn.keep_note(Note::Copy, copy::MARK)?;
        }
        let (mut copied_bytes, witnessed) = (0, source.note(Note::Witnessed)?);
        let (snapshot, checkpoint) = loop {
            let (snapshot, checkpoint) = self.log().checkpoint()?;
            copied_bytes += copy::commits(source, snapshot.size(), &*store, &mut *turn)?;
            // An erasure meanwhile may have zeroed a body as it was copied, and must come along.
            if erasures_from(&self.omniscient_view()?, snapshot.size())?.0.is_none() {
                break (snapshot, checkpoint);
            }
        };
        seal_copy([&self.shared.options, &target], &mut *turn, &checkpoint, witnessed)?;

        let view = View::new(self.log(), snapshot.clone(), Visibility::Public);
        if let (Some(last), mut targets) = erasures_from(&view, store.erased_through() + 1)? {
            targets.sort_unstable();
            let bodies = targets.into_iter().map(|seq| Ok(snapshot.entry(seq)?.body_span()));
            turn.erase(&bodies.collect::<Result<Vec<_>, LogError>>()?)?;
            whole::remove_derived(&target.ledger_folder().join("index"))?;
            turn.mark_erased_through(last)?;
        }
        Ok(Backup {
            org: self.org().into(),
            records: verified(&*store, None)?,
            copied_bytes,
            checkpoint,
        })
    }
}
