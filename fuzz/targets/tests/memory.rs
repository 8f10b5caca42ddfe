//! An input that once took memory without bound. It has a process to itself, whose peak it reads.

#![cfg(target_os = "linux")]

use whyledger_fuzz_targets::TARGETS;

fn peak_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn an_index_that_places_a_record_in_a_distant_segment() {
    let index = TARGETS.iter().find(|target| target.name == "index").unwrap();
    let mut run = (index.seeds)().remove(0);
    // A run starts with its records' positions. This one is in segment 8,388,608.
    run[8..16].copy_from_slice(&(1u64 << 54).to_ne_bytes());
    (index.run)(&run);
    assert!(peak_mib() < 128, "{} MiB", peak_mib());
}
