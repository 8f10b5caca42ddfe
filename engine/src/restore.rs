//! Restoring a backup. A restored ledger never signs a second history under a name that has signed one.

use std::{fs, path::Path};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Checkpoint, Entries, Note, Salvage, Sealer, copy, random_bytes, whole};
use whyledger_schema::{Action, Code, Control, Fault, Seq};

use crate::{
    Error, Ledger, LogError, Options, Result,
    backup::{seal_copy, verified},
};

/// How the name of a data folder starts in which a ledger is staged, and then the replaced one kept.
const ASIDE: &str = ".replaced-";
/// What must not be undone by going back in time.
const ENDINGS: [Action; 4] =
    [Action::Erase, Action::TokenRevoke, Action::ProducerKeyRevoke, Action::CgpRevoke];

/// What a restore did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// The organization.
    pub org: String,
    /// The records that came from the backup, all verified.
    pub records: u64,
    /// Whether it goes on under a new origin, and so with a new key.
    pub new_origin: bool,
    /// The key that verifies it from now on.
    pub key: String,
    /// How many erasures and revocations were made since the backup, and are made again.
    pub repeated: u64,
    /// The data folder that keeps the ledger that was replaced, if there was one.
    pub replaced: Option<String>,
}

impl Options {
    /// Puts this organization's backup in the folder `source` in the place of its ledger, once it
    /// verifies. With `newest`, the last checkpoint that the ledger ever gave out, it must extend
    /// that and keeps its origin; without, it goes on under a new one.
    pub fn restore(&self, source: impl AsRef<Path>, newest: Option<&str>) -> Result<Restored> {
        let source = Options::new(source).org(&self.org);
        if self.is_database() || source.is_database() {
            return Err(Error::Invalid("a restore is from a folder to a folder; `copy` then moves the ledger to a database".into()));
        }
        self.check_outside(&source.ledger_folder())?;
        let aside = self.folder.join(format!("{ASIDE}{}", const_hex::encode(random_bytes::<4>())));
        let staged = Options { folder: aside.clone(), ..self.clone() };
        let mut restored =
            Restored { org: self.org.clone(), new_origin: newest.is_none(), ..Restored::default() };
        let mut is_finished = false;
        let swapped = staged.fill_from(&source, newest).and_then(|records| {
            restored.records = records;
            whole::swap_in(&staged.ledger_folder(), &self.ledger_folder(), || {
                staged
                    .open_existing()?
                    .take_over(self, &mut restored)
                    .inspect(|()| is_finished = true)
            })
        });
        // After a swap that failed half way, the folder may hold the old ledger.
        if matches!(swapped, Ok(false)) || !is_finished {
            fs::remove_dir_all(&aside).ok();
        }
        Ok(Restored { replaced: swapped?.then(|| aside.display().to_string()), ..restored })
    }

    /// Copies all that the checkpoint of `source` covers. An interrupted backup may hold more.
    fn fill_from(&self, source: &Self, newest: Option<&str>) -> Result<u64> {
        let from = source.store(false)?;
        let witnessed = from.note(Note::Witnessed)?;
        let note = from.note(Note::Checkpoint)?.unwrap_or_default();
        let unusable = |why| {
            Fault::new(Code::BadCheckpoint, "", format!("the backup's log/checkpoint: {why}"))
        };
        let size = Checkpoint::parse_unverified(&note).map_err(unusable)?.size;
        let to = self.store(true)?;
        let mut turn = to.take_turn()?;
        copy::commits(&*from, size, &*to, &mut *turn)
            .map_err(|error| error.to_fault().map_or_else(|| error.into(), Error::from))?;
        seal_copy([source, self], &mut *turn, &note, witnessed)?;
        verified(&*to, newest)
    }

    /// A notice for each ledger of this organization that a restore has set aside.
    pub(crate) fn replaced_ledgers(&self) -> Vec<String> {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let aside = folders
            .filter(|folder| folder.file_name().as_encoded_bytes().starts_with(ASIDE.as_bytes()));
        let notice = |path: std::path::PathBuf| {
            format!(
                "a restore set a ledger aside in {}, where no erasure reaches; delete it once you have what you need",
                path.display()
            )
        };
        aside
            .map(|folder| folder.path().join(&self.org))
            .filter(|path| path.exists())
            .map(notice)
            .collect()
    }
}

impl Ledger {
    /// Readies a staged ledger to take the place of whatever is left at `live`.
    fn take_over(self, live: &Options, restored: &mut Restored) -> Result<()> {
        let folder = live.ledger_folder().join("log");
        let old = folder.is_dir().then(|| Salvage::scan(&folder)).transpose()?;
        let snapshot = self.log().snapshot()?;
        if restored.new_origin {
            self.take_new_origin()?;
        } else {
            self.log().check_signing_key(&snapshot)?;
            // The checkpoint that was given is not the newest if the replaced ledger has a later one.
            let signed = old.as_ref().and_then(|old| old.checkpoint.as_deref());
            if let Some(note) = signed.filter(|note| note.starts_with(self.origin())) {
                verified(self.log().store(), Some(note))?;
            }
        }
        if let Some(old) = old {
            let mut common = old.entries().take_while(|entry| entry.seq < snapshot.size());
            let parting = common.try_fold(None, |parting: Option<Seq>, entry| {
                Ok::<_, LogError>(
                    parting
                        .or((snapshot.entry(entry.seq)?.hash != entry.hash).then_some(entry.seq)),
                )
            })?;
            // A ledger that agrees in no record may be another one altogether.
            let agrees = old
                .entries()
                .next()
                .is_some_and(|first| first.seq < parting.unwrap_or(snapshot.size()));
            let shared = if agrees { parting.unwrap_or(snapshot.size()) } else { 0 };
            let later = old.entries().filter(|entry| entry.seq >= shared);
            restored.repeated =
                self.repeat(later.filter_map(|entry| entry.control().ok()), shared)?;
        }
        restored.key = self.key()?.to_string();
        self.close()
    }

    /// Makes the endings among `controls` again, for those targets that lie before the record `shared`.
    fn repeat(&self, controls: impl Iterator<Item = Control>, shared: Seq) -> Result<u64> {
        let ending = |mut control: Control| {
            control.targets.retain(|target| *target < shared);
            let action = control
                .action
                .filter(|action| ENDINGS.contains(action) && !control.targets.is_empty())?;
            let signal = Sealer::audit_signal(
                action,
                None,
                "It was done after the backup, and is done again",
            );
            Some((signal, Control { token: None, ..control }))
        };
        let endings: Vec<_> = controls.filter_map(ending).collect();
        self.administer(|admission| {
            endings.iter().try_for_each(|(signal, control)| {
                admission.write_own(signal, control.clone()).map(drop)
            })
        })?;
        self.finish_erasures().map(|()| endings.len() as u64)
    }
}
