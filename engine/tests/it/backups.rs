//! Backing up and restoring. `tests/power` cuts the power in the middle of a backup.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use tempfile::tempdir;
use whyledger::{
    BodyState, Code, EraseOptions, Grant, Ledger, Options, Role, Target, VerifyOptions, Visibility,
    verify_bundle,
};

use crate::support::*;

fn erase(ledger: &Ledger, id: &str) {
    ledger.erase(&Target::Id(id.into()), &reviewer(), "Asked", EraseOptions::default()).unwrap();
}

#[test]
fn a_backup_grows_with_the_ledger_while_others_write_and_erase() {
    let (folder, backup, is_done) =
        (tempdir().unwrap(), tempdir().unwrap(), AtomicBool::new(false));
    let options = Options::new(&folder).sizes(4000, 8);
    let ledger = options.open().unwrap();
    let mut copied = 0;
    thread::scope(|scope| {
        scope.spawn(|| {
            let other = options.open().unwrap();
            for n in 0..150 {
                other.append_json(record(&format!("r{n}."), &[]).to_string()).unwrap();
                (n % 10 == 9).then(|| erase(&other, &format!("r{}.", n - 7)));
            }
            is_done.store(true, Relaxed);
        });
        while !is_done.load(Relaxed) {
            copied += ledger.backup(&backup).unwrap().copied_bytes;
        }
    });
    let last = ledger.backup(&backup).unwrap();
    let segments = files(&backup)
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "log"));
    assert_eq!(
        copied + last.copied_bytes,
        segments
            .map(|file| stored_records(&fs::read(file).unwrap()).last().unwrap().commit.end as u64)
            .sum::<u64>()
    );
    assert_eq!((last.records, last.checkpoint), (166, ledger.checkpoint().unwrap()));
    assert!(any_file_holds(&backup, "value of r3.") && !any_file_holds(&backup, "value of r2."));
}

#[test]
fn a_backup_is_read_but_never_written_and_takes_no_other_history() {
    let (ledger, backup, other) =
        (Fixture::with([record("a", &[])]), tempdir().unwrap(), Fixture::new());
    ledger.backup(&backup).unwrap();
    let copy = Ledger::open(&backup).unwrap();
    assert!(
        copy.append_json(record("b", &[]).to_string())
            .unwrap_err()
            .to_string()
            .contains("no writes")
    );
    assert_sound(&check_bundle(&ledger, bundle(&copy, Some("a"))));
    assert!(other.backup(&backup).unwrap_err().to_string().contains("another ledger"));
    assert!(ledger.backup(&other.folder).unwrap_err().to_string().contains("not a backup"));
    assert!(ledger.backup(&ledger.folder).is_err());

    ledger.add([record("b", &[])]);
    let (before, mut log) =
        (fs::read(segment(&backup)).unwrap(), fs::read(segment(&ledger.folder)).unwrap());
    *log.last_mut().unwrap() ^= 1;
    fs::write(segment(&ledger.folder), log).unwrap();
    assert_eq!(refusal(ledger.backup(&backup)), [Code::Altered]);
    assert_eq!(fs::read(segment(&backup)).unwrap(), before);
}

#[test]
fn a_restored_ledger_keeps_its_origin_only_if_it_proves_itself() {
    let (ledger, backup, [proved, unproved]) = (
        Fixture::with([record("a", &[])]),
        tempdir().unwrap(),
        [(); 2].map(|()| tempdir().unwrap()),
    );
    let then = ledger.backup(&backup).unwrap().checkpoint;
    assert!(!Options::new(&proved).restore(&backup, Some(&then)).unwrap().new_origin);
    assert_eq!(Ledger::open(&proved).unwrap().checkpoint().unwrap(), then);

    ledger.add([record("lost", &[])]);
    let newest = ledger.checkpoint().unwrap();
    assert_eq!(
        refusal(Options::new(&unproved).restore(&backup, Some(&newest))),
        [Code::Inconsistent]
    );
    assert_eq!(
        refusal(Options::new(&ledger.folder).restore(&backup, Some(&then))),
        [Code::Inconsistent]
    );
    assert!(files(&unproved).is_empty() && ledger.notices().unwrap().is_empty());

    Options::new(&unproved).restore(&backup, None).unwrap();
    let restored = Ledger::open(&unproved).unwrap();
    restored.append_json(record("b", &["a"]).to_string()).unwrap();
    restored.rotate_key().unwrap();
    assert!(restored.checkpoint().unwrap().starts_with(&format!("{}~", ledger.origin())));
    let (trail, keys) = (bundle(&restored, None), [restored.key().unwrap()]);
    assert_sound(
        &verify_bundle(
            trail.as_bytes(),
            &VerifyOptions { keys: &keys, checkpoint: Some(&then), ..Default::default() },
        )
        .unwrap(),
    );
    assert!(!check_bundle(&ledger, trail).ok);
}

#[test]
fn a_restore_checks_first_and_repeats_the_erasures_and_revocations_since() {
    let (ledger, backup) =
        (Fixture::with([record("a", &[]), record("b", &["a"])]), tempdir().unwrap());
    let token = ledger.create_token(Grant::new(Role::Reader, None)).unwrap();
    ledger.backup(&backup).unwrap();
    ledger.add([record("later", &[])]);
    ["a", "later"].into_iter().for_each(|id| erase(&ledger, id));
    ledger.revoke_token(token.details.id).unwrap();
    let (options, bad) = (Options::new(&ledger.folder), copy_folder(backup.path()));
    let damage = |folder: &std::path::Path, at: usize| {
        let mut log = fs::read(segment(folder)).unwrap();
        log[at] ^= 1;
        fs::write(segment(folder), log).unwrap();
    };
    damage(bad.path(), 900);
    assert_eq!(refusal(options.restore(&bad, None)), [Code::Altered]);
    assert!(ledger.get("later").is_ok() && !ledger.is_stopped());

    damage(ledger.folder.path(), 80);
    let report = options.restore(&backup, None).unwrap();
    assert!(
        ledger
            .append_json(record("c", &[]).to_string())
            .unwrap_err()
            .to_string()
            .contains("reopen")
    );
    let restored = options.open().unwrap();
    assert_eq!(
        (report.records, report.repeated, why(&restored, "b")),
        (4, 2, vec!["b".into(), "a".into()])
    );
    assert!(
        !any_file_holds(&ledger.folder, "value of a")
            && restored.authenticate(&token.token).is_err()
    );
    assert!(restored.notices().unwrap()[0].contains(&report.replaced.unwrap()));
    assert_sound(&verify_folder(&ledger.folder));
}

#[test]
fn another_ledger_is_not_replaced() {
    let (ledger, other, backup) =
        (Fixture::new(), Fixture::with([record("x", &[])]), tempdir().unwrap());
    ledger.backup(&backup).unwrap();
    assert!(
        Options::new(&other.folder)
            .restore(&backup, None)
            .unwrap_err()
            .to_string()
            .contains("another ledger")
    );
    assert!(other.get("x").is_ok());
}

#[test]
fn restoring_the_wrong_backup_first_undoes_no_erasure_restriction_or_hold() {
    let (ledger, [first, second]) = (Fixture::new(), [(); 2].map(|()| tempdir().unwrap()));
    ledger.backup(&first).unwrap();
    ledger.add(["a", "b", "c"].map(|id| record(id, &[])));
    ledger.backup(&second).unwrap();
    erase(&ledger, "a");
    ledger.add([level_change("hide", "b", "internal", "restricted")]);
    let [kept, released] = [Target::Subject("someone".into()), Target::Id("c".into())];
    for target in [&kept, &released] {
        ledger.hold(target, &reviewer(), "A case").unwrap();
    }
    ledger.release(&released, &reviewer(), "Closed").unwrap();

    let options = Options::new(&ledger.folder);
    assert_eq!(options.restore(&first, None).unwrap().left_behind, 8);
    assert!(ledger.get("b").unwrap_err().to_string().contains("reopen"));
    options.restore(&second, None).unwrap();
    let restored = options.open().unwrap();
    assert_eq!(restored.get("a").unwrap().body_state(), BodyState::Erased);
    assert_eq!(restored.get("b").unwrap().visibility(), Visibility::Restricted);
    assert_eq!(
        (
            restored.holds().unwrap().len(),
            restored.release(&kept, &reviewer(), "Closed").unwrap().len()
        ),
        (1, 1)
    );
    assert_sound(&check_bundle(&restored, bundle(&restored, Some("b"))));
}

#[test]
fn what_a_restore_replaces_signs_no_more() {
    let (ledger, backup) = (Fixture::new(), tempdir().unwrap());
    let newest = ledger.backup(&backup).unwrap().checkpoint;
    ledger.add([record("unsigned", &[])]);
    let replaced =
        Options::new(&ledger.folder).restore(&backup, Some(&newest)).unwrap().replaced.unwrap();
    assert!(ledger.checkpoint().is_err() && Ledger::open(replaced).unwrap().checkpoint().is_err());
}

#[test]
fn a_damaged_key_does_not_reach_the_backup() {
    let (ledger, backup) = (Fixture::new(), tempdir().unwrap());
    ledger.backup(&backup).unwrap();
    fs::write(ledger.folder.path().join("default/signing.key"), "").unwrap();
    assert!(ledger.backup(&backup).unwrap_err().to_string().contains("signing key"));
    Ledger::open(&backup).unwrap().check_key().unwrap();
}
