//! Export and verification of the whole ledger, beside copying and hashing the same bytes.

use std::{
    fs::{self, File},
    hint::black_box,
    io::{Read, Write},
    path::Path,
};

use sha2::{Digest, Sha256};
use whyledger::{ExportFormat, ExportOptions, Ledger, Verification, VerifyOptions, verify_bundle};

use crate::{
    Result, Setup,
    report::{Unit, medians, row, time},
};

const PEER: &str = "Copy and SHA-256";

fn copy_and_hash(from: &Path, to: &Path) -> Result {
    let (mut from, mut to, mut hasher, mut piece) =
        (File::open(from)?, File::create(to)?, Sha256::new(), vec![0; 256 << 10]);
    while let count @ 1.. = from.read(&mut piece)? {
        hasher.update(&piece[..count]);
        to.write_all(&piece[..count])?;
    }
    black_box(hasher.finalize());
    Ok(())
}

fn expect_ok(report: &Verification, records: usize) -> Result {
    if report.ok && report.records >= records as u64 {
        Ok(())
    } else {
        Err(format!("verification failed: {:?}", report.faults).into())
    }
}

pub fn run(setup: &Setup, ledger: &Ledger) -> Result {
    let (records, file, copy) = (setup.workload.records, setup.path("export"), setup.path("copy"));
    let mut bundle_floor = 0.0;
    // The bundle comes last, so that its file is there to be verified.
    for format in ExportFormat::ALL.iter().copied().rev() {
        let figures = medians(setup.arguments.rounds, |_| {
            fs::remove_file(&file).ok();
            let export = || {
                Ok(ledger
                    .export(&ExportOptions { format, ..ExportOptions::default() })?
                    .write_to(&mut File::create(&file)?, &|_| {})?)
            };
            let figures = [time(records, export)?, time(records, || copy_and_hash(&file, &copy))?];
            fs::remove_file(&copy)?;
            Ok(figures)
        })?;
        row(&format!("Export to a file, {format}"), Unit::Rate, PEER, figures);
        bundle_floor = figures[1];
    }
    let keys = [ledger.key()?];
    let options = VerifyOptions { keys: &keys, ..VerifyOptions::default() };
    let [bundle] = medians(setup.arguments.rounds, |_| {
        Ok([time(records, || expect_ok(&verify_bundle(File::open(&file)?, &options)?, records))?])
    })?;
    row("Verify the bundle", Unit::Rate, PEER, [bundle, bundle_floor]);
    Ok(fs::remove_file(&file)?)
}
