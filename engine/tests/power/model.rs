//! What a ledger has promised, kept naively, and the check that it has kept its promises.

use std::{collections::BTreeSet, fs, path::PathBuf};

use whyledger::{
    BodyState, Checkpoint, Direction, Filter, Ledger, Options, VerifyOptions, WalkOptions,
};

use crate::disk::Image;

pub type Check<T = ()> = Result<T, Box<dyn std::error::Error>>;

macro_rules! ensure {
    ($holds:expr, $($why:tt)+) => {
        if !$holds {
            return Err(format!($($why)+).into());
        }
    };
}

/// What the caller was told of an append or an erasure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Done,
    NotDone,
    Unknown,
}

/// Record `n` has the id `n`.
#[derive(Clone)]
pub struct Record {
    pub batch: usize,
    pub parents: Vec<usize>,
    pub subject: String,
}

pub fn secret(id: usize) -> String {
    format!("secret of {id}.")
}

#[derive(Clone)]
pub struct Erasure {
    pub fate: Fate,
    pub subject: String,
    /// How many records had been sent by then.
    pub sent: usize,
}

#[derive(Clone, Default)]
pub struct Model {
    pub records: Vec<Record>,
    pub batches: Vec<Fate>,
    pub erasures: Vec<Erasure>,
    /// The last that was given out.
    pub checkpoint: Option<String>,
    /// Whether it was given out with nothing amiss, and so is stored too.
    pub is_kept: bool,
    /// That of the last backup that was finished.
    pub backed_up: Option<String>,
    /// The torn commits that were reported, and that no erasure has set out to remove.
    pub set_aside: Vec<(PathBuf, Vec<u8>)>,
    /// How many crashes may have torn a commit.
    pub may_tear: usize,
    /// The texts and the index's files that erasures have promised to be rid of, in each folder.
    pub gone: Vec<(&'static str, Vec<u8>)>,
}

impl Model {
    pub fn stored(&self) -> Vec<usize> {
        (0..self.records.len())
            .filter(|id| self.batches[self.records[*id].batch] == Fate::Done)
            .collect()
    }

    pub fn targets(&self, erasure: &Erasure) -> Vec<usize> {
        (0..erasure.sent).filter(|id| self.records[*id].subject == erasure.subject).collect()
    }

    fn is_erased(&self, id: usize) -> bool {
        let erases =
            |erasure: &Erasure| id < erasure.sent && erasure.subject == self.records[id].subject;
        self.erasures.iter().any(|erasure| erasure.fate == Fate::Done && erases(erasure))
    }

    /// Before anything has opened them.
    pub fn check_files(&self, image: &Image) -> Check {
        for (path, bytes) in image.iter().filter_map(|(path, bytes)| Some((path, bytes.as_ref()?)))
        {
            let holds = |(folder, gone): &(&str, Vec<u8>)| {
                path.starts_with(folder) && memchr::memmem::find(bytes, gone).is_some()
            };
            ensure!(!self.gone.iter().any(holds), "{path:?} holds what was erased");
        }
        let file = |path: &PathBuf| {
            image.iter().find(|file| file.0 == *path).and_then(|file| file.1.as_ref())
        };
        for (path, bytes) in &self.set_aside {
            ensure!(file(path) == Some(bytes), "{path:?} was reported, and is not there");
            // Left in the segment, they could mix with the next commit. A few bytes may be that one's too.
            let mut segments = image
                .iter()
                .filter(|file| file.0.extension().is_some_and(|ending| ending == "log"));
            let holds = |file: &(PathBuf, Option<Vec<u8>>)| {
                memchr::memmem::find(file.1.as_ref().unwrap(), bytes).is_some()
            };
            ensure!(bytes.len() < 100 || !segments.any(holds), "{path:?} is still in the log");
        }
        if let Some(given) = self.checkpoint.as_ref().filter(|_| self.is_kept) {
            let kept = String::from_utf8(
                file(&"data/default/log/checkpoint".into()).ok_or("no checkpoint")?.clone(),
            )?;
            let size = |note| Checkpoint::parse_unverified(note).map(|checkpoint| checkpoint.size);
            ensure!(size(&kept)? >= size(given)?, "a checkpoint was given out, and is not kept");
        }
        Ok(())
    }

    /// Compares `ledger` with the model. What it shows of an unknown outcome is promised from then on.
    pub fn check_answers(&mut self, ledger: &Ledger) -> Check {
        let mut found = Vec::new();
        for id in 0..self.records.len() {
            found.push(match ledger.get(id.to_string()) {
                Err(whyledger::Error::NotFound(_)) => None,
                record => Some(record?),
            });
        }
        for (batch, fate) in self.batches.iter_mut().enumerate() {
            let own = self.records.iter().zip(&found).filter(|(record, _)| record.batch == batch);
            let there: BTreeSet<_> = own.map(|(_, found)| found.is_some()).collect();
            ensure!(there.len() == 1, "batch {batch} is there in part");
            ensure!(
                *fate == Fate::Unknown || there.contains(&(*fate == Fate::Done)),
                "batch {batch} was said to be {fate:?}"
            );
            *fate = if there.contains(&true) { Fate::Done } else { *fate };
        }
        let is_zeroed = |id: &usize| {
            found[*id].as_ref().is_none_or(|record| record.body_state() == BodyState::Erased)
        };
        for index in 0..self.erasures.len() {
            if self.targets(&self.erasures[index]).iter().all(is_zeroed) {
                self.erasures[index].fate = Fate::Done;
            }
        }
        let stored = self.stored();
        for id in stored.iter().copied() {
            let value = found[id].as_ref().unwrap().value::<String>()?;
            let expected = (!self.is_erased(id)).then(|| secret(id));
            ensure!(
                value.as_deref().map(str::trim_end) == expected.as_deref(),
                "record {id} has {value:?}"
            );
        }
        let ids = |chain: whyledger::Chain| {
            chain.ids().map(|id| Ok(id?.parse()?)).collect::<Check<BTreeSet<usize>>>()
        };
        if let Some(last) = stored.last() {
            let mut expected = BTreeSet::from([*last]);
            for id in (0..=*last).rev() {
                if expected.contains(&id) {
                    expected.extend(&self.records[id].parents);
                }
            }
            ensure!(
                ids(ledger.walk(last.to_string(), Direction::Up, &WalkOptions::default())?)?
                    == expected,
                "why {last} differs"
            );
            let subject = &self.records[*last].subject;
            let expected = stored
                .iter()
                .copied()
                .filter(|id| self.records[*id].subject == *subject && !self.is_erased(*id));
            let filter = Filter { subject: Some(subject.clone()), ..Filter::default() };
            ensure!(
                ids(ledger.find(&filter, &WalkOptions::default())?)? == expected.collect(),
                "the search for {subject} differs"
            );
        }
        Ok(())
    }

    /// Opens what a power cut has left in `root`, and holds it to every promise.
    pub fn check_recovery(mut self, options: &Options, root: &std::path::Path) -> Check {
        let ledger = options.open()?;
        self.check_answers(&ledger)?;
        let report = ledger.verify(&VerifyOptions {
            checkpoint: self.checkpoint.as_deref(),
            ..VerifyOptions::default()
        })?;
        ensure!(report.ok, "{:?}", report.faults);
        ledger.append(whyledger::Signal::new(1, 1.0, "tool:test".parse()?, "It takes writes"))?;
        ensure!(ledger.notices()?.len() <= self.may_tear, "a torn commit has come back");
        ledger.close()?;
        if let Some(checkpoint) = &self.backed_up {
            let restored = root.join("restored");
            Options::new(&restored).restore(root.join("backup"), None)?;
            let report = Options::new(&restored).verify(&VerifyOptions {
                checkpoint: Some(checkpoint),
                ..VerifyOptions::default()
            })?;
            ensure!(report.ok, "the backup: {:?}", report.faults);
            fs::remove_dir_all(restored)?;
        }
        Ok(())
    }
}
