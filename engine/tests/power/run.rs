//! One schedule: a seeded script of operations, and the mishaps that meet it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use fastrand::Rng;
use whyledger::{EraseOptions, Ledger, Options, Producer, Signal, Target};

use crate::{
    calls::beneath,
    disk::{Disk, unpack},
    machine::{MACHINE, Machine, Mishap, Syncs},
    model::{Check, Erasure, Fate, Model, Record, secret},
};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Append(usize),
    Checkpoint,
    Erase(usize),
    RotateKey,
    Backup,
    Reopen,
    /// Opens the log alone, as a migration would leave it: without a head or an index.
    OpenBare,
}

/// Each operation at least once, among appends that roll segments and write and merge the index.
pub fn script(seed: u64) -> Vec<Operation> {
    use Operation::*;
    let rng = &mut Rng::with_seed(seed);
    let mut script =
        vec![Checkpoint, Erase(0), Erase(1), RotateKey, Backup, Backup, Reopen, OpenBare];
    script.extend((0..10).map(|_| Append([1, 1, 2, 3, 7][rng.usize(..5)])));
    rng.shuffle(&mut script);
    // A run of small commits, ahead of which the writer pads its segment.
    let singles = if is_roomy(seed) { 18 } else { 1 };
    [vec![Append(1); singles], script].concat()
}

fn is_roomy(seed: u64) -> bool {
    seed % 8 == 7
}

pub fn options(root: &Path, seed: u64) -> Options {
    let options = Options::new(root.join("data"))
        .sizes(if is_roomy(seed) { 20_000 } else { 2000 }, 1 + seed % 4);
    if seed % 2 == 1 { options.key_file(root.join("keys/own/signing")) } else { options }
}

pub fn with_machine<T>(work: impl FnOnce(&mut Machine) -> T) -> T {
    beneath(|| work(MACHINE.lock().as_mut().unwrap()))
}

fn files(folder: PathBuf) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

pub struct Run<'a> {
    root: &'a Path,
    seed: u64,
    rng: Rng,
    model: Model,
    ledger: Option<Ledger>,
    /// How many outcomes of power cuts have been checked.
    pub images: usize,
    pub steps: usize,
    pub segment_steps: Vec<usize>,
    pub syncs: Option<Syncs>,
}

impl<'a> Run<'a> {
    pub fn new(root: &'a Path, seed: u64) -> Self {
        Self {
            root,
            seed,
            rng: Rng::with_seed(seed),
            model: Model::default(),
            ledger: None,
            images: 0,
            steps: 0,
            segment_steps: Vec::new(),
            syncs: None,
        }
    }

    /// Runs the script up to the last power cut; there is one at its end too.
    pub fn through(&mut self, mishaps: BTreeMap<usize, Mishap>, luck: u64) -> Check {
        let live = self.root.join("live");
        beneath(|| unpack(&vec![(PathBuf::new(), None)], &live));
        let machine = beneath(|| Machine {
            syncs: self.syncs.take(),
            ..Machine::new(Disk::holding(&live), mishaps, luck)
        });
        *MACHINE.lock() = Some(machine);
        let outcome = self.play(&live);
        self.ledger = None;
        let machine = MACHINE.lock().take().unwrap();
        (self.steps, self.segment_steps, self.syncs) =
            (machine.step, machine.segment_steps, machine.syncs);
        outcome
    }

    fn play(&mut self, live: &Path) -> Check {
        for operation in script(self.seed) {
            let mishaps = with_machine(|machine| machine.mishaps.len());
            let outcome = self.perform(operation, live)?;
            let (state, has_mishap) =
                with_machine(|machine| (machine.state, machine.mishaps.len() < mishaps));
            let is_stopped = self.ledger.as_ref().is_some_and(Ledger::is_stopped);
            match outcome {
                Err(error) if !has_mishap => return Err(format!("{operation:?}: {error}").into()),
                _ if matches!(state, Some(Mishap::PowerCut | Mishap::Kill)) || is_stopped => {
                    self.ledger = None;
                    self.model.may_tear += 1;
                }
                _ => {}
            }
            // Closing a handle takes steps too.
            if with_machine(|machine| machine.state.take()) == Some(Mishap::PowerCut)
                && !self.reboot(live)?
            {
                return Ok(());
            }
        }
        with_machine(Machine::cut_power);
        self.ledger = None;
        self.reboot(live).map(drop)
    }

    /// Checks what the power cut may have left, and starts again from one of them if more is to go wrong.
    fn reboot(&mut self, live: &Path) -> Check<bool> {
        let (images, has_given_up) =
            with_machine(|machine| (std::mem::take(&mut machine.images), machine.has_given_up));
        self.model.may_tear += usize::from(has_given_up);
        let scratch = self.root.join("scratch");
        for image in &images {
            self.images += 1;
            self.model.check_files(image)?;
            beneath(|| {
                unpack(image, &scratch);
                self.model.clone().check_recovery(&options(&scratch, self.seed), &scratch)
            })?;
        }
        Ok(with_machine(|machine| {
            unpack(&images[0], live);
            machine.disk = Disk::holding(live);
            !machine.mishaps.is_empty()
        }))
    }

    /// What a caller learns from `outcome`; one that has died learns nothing.
    fn fate<T>(outcome: &whyledger::Result<T>) -> Fate {
        match outcome {
            _ if with_machine(|machine| machine.is_dead()) => Fate::Unknown,
            Ok(_) => Fate::Done,
            Err(error) if error.is_of_unknown_outcome() => Fate::Unknown,
            Err(_) => Fate::NotDone,
        }
    }

    /// The outer error is a broken promise, and the inner one is the ledger's own.
    fn perform(&mut self, operation: Operation, live: &Path) -> Check<whyledger::Result<()>> {
        let own = live.join("data/default");
        if self.ledger.is_none() {
            let (before, mishaps) =
                (files(own.join("log")), with_machine(|machine| machine.mishaps.len()));
            let ledger = match options(live, self.seed).open() {
                Ok(ledger) => self.ledger.insert(ledger),
                Err(error) => return Ok(Err(error)),
            };
            if !with_machine(|machine| machine.is_dead()) {
                self.model.check_answers(ledger)?;
            }
            // An erasure that is done again after a crash removes what is set aside.
            if self.model.erasures.is_empty()
                && with_machine(|machine| machine.mishaps.len()) == mishaps
            {
                let is_new = |file: &(PathBuf, Vec<u8>)| {
                    file.0.to_string_lossy().contains("torn-") && !before.contains(file)
                };
                let torn = files(own.join("log")).into_iter().filter(is_new);
                self.model.set_aside.extend(
                    torn.map(|(path, bytes)| (path.strip_prefix(live).unwrap().into(), bytes)),
                );
            }
        }
        let ledger = self.ledger.clone().unwrap();
        let outcome = match operation {
            Operation::Append(count) => self.append(&ledger, count),
            Operation::Erase(person) => self.erase(&ledger, person, &own)?,
            Operation::RotateKey => ledger.rotate_key().map(drop),
            Operation::Checkpoint => ledger.checkpoint().map(|note| {
                self.model.checkpoint = Some(note);
                self.model.is_kept = with_machine(|machine| machine.mishaps.len() == 2);
            }),
            Operation::Backup => ledger.backup(live.join("backup")).map(|backup| {
                self.model.backed_up = Some(backup.checkpoint);
                let texts = self.model.gone.iter().filter(|gone| gone.1.starts_with(b"secret"));
                self.model
                    .gone
                    .extend(Vec::from_iter(texts.map(|gone| ("backup", gone.1.clone()))));
            }),
            Operation::Reopen | Operation::OpenBare => {
                self.ledger = None;
                let closed = ledger.close();
                if matches!(operation, Operation::OpenBare) {
                    fs::remove_dir_all(own.join("index"))
                        .and_then(|()| fs::remove_file(own.join("log/head")))
                        .ok();
                }
                closed
            }
        };
        Ok(outcome)
    }

    fn append(&mut self, ledger: &Ledger, count: usize) -> whyledger::Result<()> {
        let (model, rng, mut known) = (&mut self.model, &mut self.rng, Vec::new());
        known.extend(model.stored());
        let signals = Vec::from_iter((0..count).map(|_| {
            let (id, subject) = (model.records.len(), format!("person:{}", rng.usize(..2)));
            let parents = rng.choose_multiple(known.iter().copied(), 2);
            let value = secret(id) + &" ".repeat([0, 0, 0, 300, 2000][rng.usize(..5)]);
            let signal = Signal::new(value, 0.5, Producer::tool("test").unwrap(), "A test")
                .id(id.to_string());
            let signal =
                signal.subject(&subject).derived_from(parents.iter().map(usize::to_string));
            model.records.push(Record { batch: model.batches.len(), parents, subject });
            known.push(id);
            signal
        }));
        let outcome = ledger.append_all(signals);
        model.batches.push(Self::fate(&outcome));
        outcome.map(drop)
    }

    fn erase(
        &mut self,
        ledger: &Ledger,
        person: usize,
        own: &Path,
    ) -> Check<whyledger::Result<()>> {
        let (subject, runs) = (format!("person:{person}"), files(own.join("index")));
        self.model.set_aside.clear();
        let outcome = ledger.erase(
            &Target::Subject(subject.clone()),
            &Producer::reviewer("r")?,
            "Asked",
            EraseOptions::default(),
        );
        // Its record is committed first, so even one that fails may take effect.
        let fate = if Self::fate(&outcome) == Fate::Done { Fate::Done } else { Fate::Unknown };
        let erasure = Erasure { fate, subject, sent: self.model.records.len() };
        if let (Fate::Done, Ok(report)) = (fate, &outcome) {
            let (stored, has_given_up) =
                (self.model.stored(), with_machine(|machine| machine.has_given_up));
            // Sectors that a failed sync has left unwritten are beyond reach, unless a record lies there.
            let reached = self
                .model
                .targets(&erasure)
                .into_iter()
                .filter(|id| stored.contains(id) || report.erased > 0 && !has_given_up);
            self.model.gone.extend(Vec::from_iter(reached.map(|id| ("data", secret(id).into()))));
            let seqs = report
                .records
                .iter()
                .map(|record| Ok(ledger.get(&record.id)?.seq()))
                .collect::<Check<Vec<_>>>()?;
            let covers = |path: &Path| {
                let (start, end) =
                    path.file_name()?.to_str()?.strip_suffix(".run")?.split_once('-')?;
                let records = start.parse().ok()?..end.parse().ok()?;
                Some(seqs.iter().any(|seq| records.contains(seq)))
            };
            let whole = runs.into_iter().filter(|(path, bytes)| {
                covers(path) == Some(true) && bytes.iter().any(|byte| *byte != 0)
            });
            self.model.gone.extend(whole.map(|(_, bytes)| ("data", bytes)));
        }
        self.model.erasures.push(erasure);
        if !with_machine(|machine| machine.is_dead()) && !ledger.is_stopped() {
            self.model.check_answers(ledger)?;
        }
        Ok(outcome.map(drop))
    }
}
