//! Restoring a backup. A restored ledger never signs a second history under a name that has signed one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{
    Checkpoint, Entries, Note, Salvage, Sealer, Snapshot, copy, random_bytes, whole,
};
use whyledger_schema::{Action, Code, Control, Fault, Seq};

use crate::{
    Error, Ledger, Options, Result,
    backup::{seal_copy, verified},
};

/// How the name of a data folder starts in which a ledger is staged, and then the replaced one kept.
const ASIDE: &str = ".replaced-";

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
    /// How many erasures, revocations, restrictions and holds since the backup are made again.
    pub repeated: u64,
    /// How many records of the replaced ledger the backup lacks.
    pub left_behind: u64,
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
        // An interrupted backup may hold more than verifies.
        let filled = staged.fill_from(&source, newest, true).or_else(|_| {
            fs::remove_dir_all(&aside).ok();
            staged.fill_from(&source, newest, false)
        });
        let swapped = filled.and_then(|records| {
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

    /// Copies all that the checkpoint of `source` covers, and `with_tail` what lies beyond.
    fn fill_from(&self, source: &Self, newest: Option<&str>, with_tail: bool) -> Result<u64> {
        if !source.ledger_folder().join("log").is_dir() {
            return Err(Error::Invalid(format!(
                "there is no backup in {}",
                source.ledger_folder().display()
            )));
        }
        let from = source.store(false)?;
        let witnessed = from.note(Note::Witnessed)?;
        let note = from.note(Note::Checkpoint)?.unwrap_or_default();
        let unusable = |why| {
            Fault::new(Code::BadCheckpoint, "", format!("the backup's log/checkpoint: {why}"))
        };
        let size = Checkpoint::parse_unverified(&note).map_err(unusable)?.size;
        let to = self.store(true)?;
        let mut turn = to.take_turn()?;
        copy::commits(&*from, if with_tail { Seq::MAX } else { size }, &*to, &mut *turn)
            .map_err(|error| error.to_fault().map_or_else(|| error.into(), Error::from))?;
        seal_copy([source, self], &mut *turn, &note, witnessed)?;
        verified(&*to, newest)
    }

    /// The folders of this organization's ledgers that restores have set aside.
    fn set_aside(&self) -> impl Iterator<Item = PathBuf> {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let aside = folders
            .filter(|folder| folder.file_name().as_encoded_bytes().starts_with(ASIDE.as_bytes()));
        aside.map(|folder| folder.path().join(&self.org)).filter(|path| path.exists())
    }

    pub(crate) fn replaced_ledgers(&self) -> Vec<String> {
        let notice = |path: PathBuf| {
            format!(
                "a restore set a ledger aside in {}, where no erasure reaches; delete it once you have what you need",
                path.display()
            )
        };
        self.set_aside().map(notice).collect()
    }
}

/// How many records `old` has in common with `snapshot`, from the first.
fn shared_records(old: &Salvage, snapshot: &Snapshot) -> Result<Seq> {
    let mut agrees = false;
    for entry in old.entries().take_while(|entry| entry.seq < snapshot.size()) {
        if snapshot.entry(entry.seq)?.hash != entry.hash {
            return Ok(if agrees { entry.seq } else { 0 });
        }
        agrees = true;
    }
    Ok(if agrees { snapshot.size() } else { 0 })
}

impl Ledger {
    /// Readies a staged ledger to take the place of whatever is left at `live`.
    fn take_over(self, live: &Options, restored: &mut Restored) -> Result<()> {
        let (snapshot, staged) = (self.log().snapshot()?, &self.shared.options);
        if restored.new_origin {
            // The new key needs none of the old, so a damaged file is no obstacle.
            staged
                .key_with_data()
                .filter(|_| self.check_key().is_err())
                .map(fs::remove_file)
                .transpose()?;
            self.take_new_origin()?;
        } else {
            self.check_key()?;
        }
        let mut done = BTreeSet::new();
        let earlier = live.set_aside().filter(|folder| *folder != staged.ledger_folder());
        for folder in
            earlier.chain([live.ledger_folder()]).filter(|folder| folder.join("log").is_dir())
        {
            let old = Salvage::scan(&folder.join("log"))?;
            let shared = shared_records(&old, &snapshot)?;
            let later = || old.entries().filter(|entry| entry.seq >= shared);
            if folder == live.ledger_folder() {
                restored.left_behind = later().count() as u64;
                if shared == 0 && restored.left_behind > 0 {
                    return Err(Error::Invalid(format!(
                        "{} holds another ledger; move it away, or restore elsewhere",
                        folder.display()
                    )));
                }
            }
            // The checkpoint that was given is not the newest if a replaced ledger has a later one.
            let own = format!("{}\n", self.key()?.name());
            if let Some(note) = old.checkpoint.as_deref().filter(|note| note.starts_with(&own)) {
                verified(self.log().store(), Some(note))?;
            }
            if shared > 0 {
                restored.repeated += self.repeat(
                    later().filter_map(|entry| Some((entry.seq, entry.control().ok()?))),
                    shared,
                    &mut done,
                )?;
            }
        }
        restored.key = self.key()?.to_string();
        self.checkpoint().and_then(|_| self.close())
    }

    /// Does again what the `later` records did that going back in time must not undo, to the first
    /// `shared` records, unless it is `done` already.
    fn repeat(
        &self,
        later: impl Iterator<Item = (Seq, Control)>,
        shared: Seq,
        done: &mut BTreeSet<String>,
    ) -> Result<u64> {
        let (view, mut again) = (self.omniscient_view()?, BTreeMap::new());
        for (seq, mut control) in later {
            if control.action == Some(Action::Release) {
                control.targets.iter().for_each(|hold| drop(again.remove(hold)));
            }
            let is_by_subject =
                control.action == Some(Action::Hold) && control.fingerprint.is_some();
            control.targets.retain(|target| *target < shared);
            let action = match (control.action, control.level) {
                (_, Some(level)) => {
                    control.targets.retain(|target| {
                        !view.record(*target).is_ok_and(|record| record.visibility() >= level)
                    });
                    Action::Restrict
                }
                (
                    Some(
                        action @ (Action::Erase
                        | Action::Hold
                        | Action::TokenRevoke
                        | Action::ProducerKeyRevoke
                        | Action::CgpRevoke),
                    ),
                    _,
                ) => action,
                _ => continue,
            };
            if is_by_subject || !control.targets.is_empty() {
                let signal = Sealer::audit_signal(
                    action,
                    None,
                    "It was done after the backup, and is done again",
                );
                again.insert(
                    seq,
                    (
                        signal,
                        Control { action: Some(action), token: None, signed: None, ..control },
                    ),
                );
            }
        }
        again.retain(|_, (_, control)| done.insert(control.to_text()));
        self.administer(|admission| {
            again.values().try_for_each(|(signal, control)| {
                admission.write_own(signal, control.clone()).map(drop)
            })
        })?;
        self.finish_erasures().map(|()| again.len() as u64)
    }
}
