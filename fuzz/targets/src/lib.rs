//! What is done with a mutated input, and what must hold. `fuzz/run` drives these targets with
//! libFuzzer, and this crate's test with a few seeded mutations.

mod bundle;
mod checksums;
mod imports;
mod mutation;
mod note;
mod questions;
mod records;
mod samples;
mod stored;

pub use mutation::mutate;
use whyledger::Format;

/// One parser under test.
pub struct Target {
    /// What `fuzz/run` calls it.
    pub name: &'static str,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Panics if the input shows a fault.
    pub run: fn(&[u8]),
}

/// Every target.
pub const TARGETS: [Target; 10] = [
    Target { name: "log", seeds: stored::log_seeds, run: stored::log },
    Target { name: "index", seeds: stored::index_seeds, run: stored::index },
    Target { name: "entry", seeds: stored::entry_seeds, run: stored::entry },
    Target { name: "note", seeds: note::seeds, run: note::run },
    Target { name: "bundle", seeds: bundle::seeds, run: bundle::run },
    Target { name: "records", seeds: records::seeds, run: records::run },
    Target {
        name: "prov",
        seeds: || samples::shared("prov"),
        run: |input| imports::run(Format::Prov, input),
    },
    Target {
        name: "openlineage",
        seeds: || samples::shared("openlineage"),
        run: |input| imports::run(Format::OpenLineage, input),
    },
    Target {
        name: "telemetry",
        seeds: || samples::shared("content-telemetry/valid"),
        run: |input| imports::run(Format::Telemetry, input),
    },
    Target {
        name: "cgp",
        seeds: || samples::shared("cgp"),
        run: |input| imports::run(Format::Cgp, input),
    },
];
