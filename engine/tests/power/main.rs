//! The ledger on a simulated disk, with a power cut or a failure at every step of I/O.
//! `WHYLEDGER_SEEDS=A..B` runs those scripts in full; without it, a sample of one runs.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod calls;
mod disk;
mod machine;
mod model;
mod run;

use std::{collections::BTreeMap, ops::Range};

use fastrand::Rng;
use libc::{EIO, ENOSPC};
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;
use whyledger::{ExportOptions, Signal, VerifyOptions};

use crate::{
    disk::Disk,
    machine::{MACHINE, Machine, Mishap, Mishap::*, Syncs},
    run::Run,
};

const MISHAPS: [Mishap; 7] =
    [PowerCut, Kill, Lost(EIO), Landed(EIO), Lost(ENOSPC), Landed(ENOSPC), Full];

/// There is one machine, so the tests take turns.
fn turn() -> (TempDir, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock();
    (tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap(), turn)
}

fn long_seeds() -> Option<Range<u64>> {
    let seeds = std::env::var("WHYLEDGER_SEEDS").ok()?;
    seeds.split_once("..").map(|(start, end)| start.parse().unwrap()..end.parse().unwrap())
}

/// `mishap` at `step`, and a power cut later: during the recovery, or well after it.
fn schedule(step: usize, mishap: Mishap, luck: u64) -> BTreeMap<usize, Mishap> {
    let rng = &mut Rng::with_seed(luck);
    let most = [8, 30, 120][rng.usize(..3)];
    BTreeMap::from([(step, mishap), (step + rng.usize(1..most), PowerCut)])
}

#[test]
fn no_mishap_at_any_step_breaks_a_promise() {
    let (root, _turn) = turn();
    let (mut schedules, mut images, mut all_steps) = (0, 0, 0);
    for seed in long_seeds().unwrap_or(0..2) {
        let mut clean = Run::new(root.path(), seed);
        clean.through(BTreeMap::new(), seed).unwrap();
        all_steps += clean.steps;
        let cases = (0..clean.steps).flat_map(|step| MISHAPS.map(|mishap| (step, mishap)));
        for (luck, (step, mishap)) in
            (seed << 32..).zip(cases).step_by(if long_seeds().is_some() { 1 } else { 8 })
        {
            let (mut run, mishaps) = (Run::new(root.path(), seed), schedule(step, mishap, luck));
            let outcome = run.through(mishaps.clone(), luck);
            outcome.unwrap_or_else(|why| {
                panic!("seed {seed}, {mishaps:?}: {why}\n{:?}", run::script(seed))
            });
            (schedules, images) = (schedules + 1, images + run.images);
        }
    }
    println!("{schedules} schedules over {all_steps} steps, {images} disks checked");
}

#[test]
fn removing_any_one_sync_breaks_a_promise() {
    let (root, _turn) = turn();
    let segment_steps = Vec::from_iter((0..7).map(|seed| {
        let mut clean = Run::new(root.path(), seed);
        clean.through(BTreeMap::new(), seed).map(|()| clean.segment_steps).unwrap()
    }));
    let attempt = |luck: u64, removed: Option<&String>| {
        let (mut run, rng) = (Run::new(root.path(), luck % 7), &mut Rng::with_seed(!luck));
        // Most syncs matter after a mishap in a commit, or while the ledger is being made.
        let in_commit = *rng.choice(&segment_steps[luck as usize % 7]).unwrap();
        let step = [in_commit, in_commit, rng.usize(..45), rng.usize(..300)][rng.usize(..4)];
        run.syncs = Some(Syncs { removed: removed.cloned(), ..Syncs::default() });
        let mishap = [Kill, Kill, Landed(EIO), PowerCut][rng.usize(..4)];
        let outcome = run.through(schedule(step, mishap, luck), luck);
        (outcome, run.syncs.unwrap().seen)
    };
    let mut syncs = std::collections::BTreeSet::new();
    for luck in 0..if long_seeds().is_some() { 400 } else { 1 } {
        let (outcome, seen) = attempt(luck, None);
        outcome.unwrap();
        syncs.extend(seen);
    }
    // The syncs of recovery need the long run to be met, and to be missed.
    assert!(syncs.len() >= 5, "{syncs:?}");
    println!("{syncs:?}");
    let mut needless = Vec::new();
    for sync in &syncs {
        match (0..20_000).find_map(|luck| Some((luck, attempt(luck, Some(sync)).0.err()?))) {
            Some((luck, why)) => {
                attempt(luck, None).0.unwrap();
                println!("without {sync}, schedule {luck}: {why}");
            }
            None => needless.push(sync),
        }
    }
    assert_eq!(needless, [""; 0]);
}

#[test]
fn a_disk_that_is_read_only_or_full_is_read_verified_and_exported() {
    let (root, _turn) = turn();
    let options = run::options(root.path(), 0);
    let signal =
        |id: u8| Signal::new(id, 1.0, "tool:test".parse().unwrap(), "A test").id(id.to_string());
    options.open().unwrap().append_all((0..30).map(signal)).unwrap();
    let own = root.path().join("data/default");
    for (mishap, words) in [(Full, "No space"), (ReadOnly, "ead-only")] {
        // A crash has left a torn commit, and no index.
        std::fs::remove_dir_all(own.join("index")).ok();
        std::fs::write(own.join("log/00000001.log"), "torn").unwrap();
        let machine =
            calls::beneath(|| Machine::new(Disk::holding(root.path()), [(0, mishap)].into(), 0));
        *MACHINE.lock() = Some(machine);
        let ledger = options.open_existing().unwrap();
        assert_eq!(ledger.get("7").unwrap().value().unwrap(), Some(7));
        assert!(ledger.verify(&VerifyOptions::default()).unwrap().ok);
        assert!(ledger.export(&ExportOptions::default()).unwrap().unrecorded().is_some());
        let error = ledger.append(signal(30)).unwrap_err();
        assert!(error.to_string().contains(words) && !error.is_of_unknown_outcome(), "{error}");
        *MACHINE.lock() = None;
    }
    options.open().unwrap().append(signal(30)).unwrap();
}
