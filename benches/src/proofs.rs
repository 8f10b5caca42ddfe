//! Inclusion proofs and full verification, beside Tessera's on the log that it was loaded with.

use std::hint::black_box;

use whyledger::{Ledger, VerifyOptions};

use crate::{
    Result, Setup,
    outside::Outside::Tessera,
    report::{Unit, medians, row, time},
    workload::{Parsed, lines},
};

const PROOFS: usize = 20_000;

pub fn run(setup: &Setup, ledger: &Ledger) -> Result {
    let (workload, file, key) = (&setup.workload, setup.workload_file(), ledger.key()?);
    if !Tessera.can_hold(&workload.ndjson) {
        return Ok(());
    }
    let (all, root) = (Vec::from_iter(lines(&workload.ndjson)), Tessera.contents(&workload.ndjson));
    let [ours, theirs, verify, fsck] = medians(setup.arguments.rounds, |round| {
        let mut rng = fastrand::Rng::with_seed(round as u64);
        let mut id =
            || Ok(serde_json::from_str::<Parsed<'_>>(all[rng.usize(..all.len())])?.id.to_owned());
        let ids = (0..2 * PROOFS).map(|_| id()).collect::<Result<Vec<_>>>()?;
        let (checked, timed) = ids.split_at(PROOFS);
        for id in checked {
            ledger.prove(id)?.verify(&ledger.get(id)?.hash(), &key)?;
        }
        let verify = || match ledger.verify(&VerifyOptions::default())? {
            report if report.ok => Ok(()),
            report => Err(format!("verification failed: {:?}", report.faults).into()),
        };
        Ok([
            time(PROOFS, || {
                Ok(timed
                    .iter()
                    .try_for_each(|id| ledger.prove(id).map(|proof| drop(black_box(proof))))?)
            })?,
            Tessera.run(setup, ("prove", &file, PROOFS), root)?,
            time(workload.records, verify)?,
            Tessera.run(setup, ("fsck", &file, 0), root)?,
        ])
    })?;
    row("Inclusion proof", Unit::Latency, "Tessera", [ours, theirs]);
    row("Verify the ledger", Unit::Rate, "Tessera's fsck", [verify, fsck]);
    Ok(())
}
