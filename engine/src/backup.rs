//! Backups: copies that verify, grow with the ledger, and can never fork it.

use std::{path::Path, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Entries, Note, Store, Turn, copy, whole};
use whyledger_query::View;
use whyledger_schema::Visibility;

use crate::{
    Error, Ledger, LogError, Options, Result, Right, VerifyOptions,
    erasure::erasures_from,
    options::{PROVIDER_KEY, SIGNING_KEY},
    verify::verify_store,
};

const MOVED: &str = "This ledger has moved, or is moving here, and takes no writes. The move is ";

/// What a backup or a move did.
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

fn mark(store: &dyn Store) -> Result<String> {
    Ok(store.note(Note::Copy)?.unwrap_or_default())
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
    // The provider's key never changes.
    let is_due = |name: &&str| *name == SIGNING_KEY || !to.ledger_folder().join(name).exists();
    for name in
        [SIGNING_KEY, PROVIDER_KEY].into_iter().filter(|name| !to.is_database() && is_due(name))
    {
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
        let target = Options::new(destination).org(self.org());
        if target.is_database() {
            return Err(Error::Invalid(
                "a backup goes to a folder; `copy` moves a ledger to a database".into(),
            ));
        }
        if mark(self.log().store())?.starts_with(MOVED) {
            return Err(Error::Invalid("this ledger has moved; back it up where it is now".into()));
        }
        self.update_copy(&target, &*self.start_copy(&target, copy::MARK)?)
    }

    /// Moves the ledger to `destination`, a folder or a database, with the same root, while others
    /// write. It then takes writes there, and here no more. After a failure, do it again.
    pub fn move_to(&self, destination: &Options) -> Result<Backup> {
        let (own, target) = (mark(self.log().store())?, &destination.clone().org(self.org()));
        // The two share a mark from when one stops taking writes until the other starts.
        let theirs = || target.store(false).and_then(|store| mark(&*store)).ok();
        if !(own.is_empty() || own.starts_with(MOVED) && theirs().as_ref() == Some(&own)) {
            return Err(LogError::Copy.into());
        }
        let store = self.start_copy(target, MOVED)?;
        let early = self.update_copy(target, &*store)?;
        if own.is_empty() {
            let shared = format!("{MOVED}{}\n", crate::random_name());
            store.take_turn()?.keep_note(Note::Copy, &shared)?;
            self.log().retire(&shared)?;
        }
        let last = self.update_copy(target, &*store)?;
        store.take_turn()?.keep_note(Note::Copy, "")?;
        Ok(Backup { copied_bytes: early.copied_bytes + last.copied_bytes, ..last })
    }

    /// Verifies the ledger, and opens a copy whose mark starts with `sort`, or an empty store that it marks so.
    fn start_copy(&self, target: &Options, sort: &str) -> Result<Arc<dyn Store>> {
        self.require(Right::Administer)?;
        self.shared.options.check_outside(&target.ledger_folder())?;
        let report = self.verify(&VerifyOptions::default())?;
        if !report.ok {
            return Err(Error::Refused(report.faults));
        }
        // A damaged key must not take the place of the copy's.
        self.shared.options.key_with_data().map_or(Ok(()), |_| self.check_key())?;
        let store = target.store(true)?;
        let mut turn = store.take_turn()?;
        if !mark(&*store)?.starts_with(sort) {
            if store.head() != Default::default() {
                let what =
                    if sort == MOVED { "a ledger or a backup" } else { "a ledger, not a backup," };
                return Err(Error::Invalid(format!(
                    "the destination has {what} of {}",
                    self.org()
                )));
            }
            turn.keep_note(Note::Copy, sort)?;
        }
        drop(turn);
        Ok(store)
    }

    fn update_copy(&self, target: &Options, store: &dyn Store) -> Result<Backup> {
        let (source, mut turn) = (self.log().store(), store.take_turn()?);
        let (mut copied_bytes, witnessed) = (0, source.note(Note::Witnessed)?);
        let (snapshot, checkpoint) = loop {
            let (snapshot, checkpoint) = self.log().checkpoint()?;
            copied_bytes += copy::commits(source, snapshot.size(), store, &mut *turn)?;
            // An erasure meanwhile may have zeroed a body as it was copied, and must come along.
            if erasures_from(&self.omniscient_view()?, snapshot.size())?.0.is_none() {
                break (snapshot, checkpoint);
            }
        };
        seal_copy([&self.shared.options, target], &mut *turn, &checkpoint, witnessed)?;

        let view = View::new(self.log(), snapshot.clone(), Visibility::Public);
        if let (Some(last), mut targets) = erasures_from(&view, store.erased_through() + 1)? {
            targets.sort_unstable();
            let bodies = targets.into_iter().map(|seq| Ok(snapshot.entry(seq)?.body_span()));
            turn.erase(&bodies.collect::<Result<Vec<_>, LogError>>()?)?;
            whole::remove_derived(&target.ledger_folder().join("index"))?;
            turn.mark_erased_through(last)?;
        }
        store.check_cache()?;
        Ok(Backup {
            org: self.org().into(),
            records: verified(store, None)?,
            copied_bytes,
            checkpoint,
        })
    }
}
