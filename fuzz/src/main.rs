//! Every target in one libFuzzer binary, since building takes longer than a short run.
//! `WHYLEDGER_FUZZ` names the target, and its seeds are written to the folder `WHYLEDGER_FUZZ_SEEDS`.

#![no_main]

use std::{env, fs, path::Path, sync::LazyLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use whyledger_fuzz_targets::{TARGETS, Target, mutate};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("WHYLEDGER_FUZZ").expect("WHYLEDGER_FUZZ names a target");
    TARGETS.iter().find(|target| target.name == name).expect("there is no such target")
});

fn write_seeds() {
    let Some(folder) = env::var_os("WHYLEDGER_FUZZ_SEEDS") else { return };
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).unwrap();
    }
}

fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.run)(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    // libFuzzer's own mutations learn from comparisons; ours keep JSON well formed.
    let ours = seed.is_multiple_of(2).then(|| mutate(&buffer[..size], seed.into()));
    match ours.filter(|mutant| mutant.len() <= most) {
        Some(mutant) => {
            buffer[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(buffer, size, most),
    }
});
