//! Each fuzz target on a few mutations of its seeds, the same ones every time.

use std::{panic::catch_unwind, thread};

use whyledger_fuzz_targets::{TARGETS, Target, mutate};

const MUTATIONS: usize = 60;

fn assert_survives(target: &Target) {
    let (seeds, mut rng) = ((target.seeds)(), fastrand::Rng::with_seed(0));
    if seeds.is_empty() {
        return eprintln!("skipped {}: ../shared/data is not there", target.name);
    }
    for number in 0..MUTATIONS {
        let input = mutate(rng.choice(&seeds).unwrap(), rng.u64(..));
        let outcome = catch_unwind(|| (target.run)(&input));
        assert!(outcome.is_ok(), "{}, mutation {number}: {}", target.name, input.escape_ascii());
    }
}

#[test]
fn every_target_survives_seeded_mutations() {
    // They mostly wait for the disk.
    thread::scope(|scope| {
        for target in &TARGETS {
            scope.spawn(|| assert_survives(target));
        }
    });
}

#[test]
fn no_forged_value_that_is_not_json_causes_a_panic() {
    let entry = TARGETS.iter().find(|target| target.name == "entry").unwrap();
    for (seq, mut input) in (entry.seeds)().into_iter().enumerate() {
        // An entry ends with its value.
        *input.last_mut().unwrap() = b'!';
        assert!(catch_unwind(|| (entry.run)(&input)).is_ok(), "record {seq}");
    }
}
