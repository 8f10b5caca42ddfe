//! Durable appends, from JSON, queryable on return.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
};

use whyledger::{Ledger, StreamOptions};

use crate::{
    Result, Setup,
    report::{Unit, medians, row, time},
    sqlite::Database,
    workload::lines,
};

const SINGLES: usize = 10_000;

fn size_bytes(path: &Path) -> Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| size_bytes(&entry?.path())).sum()
    } else {
        Ok(fs::metadata(path)?.len())
    }
}

/// An empty folder, with nothing of the last round still being written to the disk.
fn fresh(setup: &Setup, name: &str) -> Result<std::path::PathBuf> {
    let folder = setup.path(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;
    std::process::Command::new("sync").status()?;
    Ok(folder)
}

/// Loads the workload into both, and leaves them loaded.
pub fn batched(setup: &Setup) -> Result<(Ledger, Database)> {
    let (workload, batch_records, mut database) = (&setup.workload, setup.arguments.batch, None);
    let figures = medians(setup.arguments.rounds, |_| {
        let folder = fresh(setup, "ledger")?;
        // Closing is timed too: it waits for the index's merges and signs a checkpoint.
        let ours = time(workload.records, || {
            let ledger = Ledger::open(&folder)?;
            ledger.append_stream(
                [Ok((String::new(), &workload.ndjson[..]))],
                StreamOptions { batch_records },
                drop,
            )?;
            Ok(ledger.close()?)
        })?;
        database = None;
        let database =
            database.insert(Database::create(&fresh(setup, "sqlite")?.join("ledger.db"))?);
        Ok([
            ours,
            time(workload.records, || database.append_stream(&workload.ndjson, batch_records))?,
        ])
    })?;
    row(&format!("Append, {batch_records} records to a sync"), Unit::Rate, "SQLite", figures);

    let database = database.ok_or("no round ran")?;
    database.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    let sizes = [
        size_bytes(&setup.path("ledger"))?,
        size_bytes(&setup.path("sqlite"))?,
        workload.ndjson.len() as u64,
    ];
    let [ours, theirs, input] = sizes.map(|bytes| bytes as f64 / workload.records as f64);
    row("Disk per record, index included", Unit::Bytes, "SQLite", [ours, theirs]);
    row("The same", Unit::Bytes, "The input", [ours, input]);
    Ok((Ledger::open(setup.path("ledger"))?, database))
}

pub fn singles(setup: &Setup) -> Result {
    let records: Vec<_> = lines(&setup.workload.ndjson).take(SINGLES).collect();
    let [ours, theirs, bare] = medians(setup.arguments.rounds, |_| {
        let folder = fresh(setup, "singles")?;
        let (ledger, mut database) =
            (Ledger::open(&folder)?, Database::create(&folder.join("ledger.db"))?);
        let (file, mut offset) = (File::create(folder.join("bare"))?, 0);
        (0..records.len() as u64 / 4)
            .try_for_each(|page| file.write_all_at(&[0; 4096], page * 4096))?;
        file.sync_all()?;
        let mut write_and_sync = |json: &&str| {
            file.write_all_at(json.as_bytes(), offset)?;
            offset += json.len() as u64;
            Ok(file.sync_data()?)
        };
        Ok([
            time(records.len(), || {
                Ok(records.iter().try_for_each(|json| ledger.append_json(json).map(drop))?)
            })?,
            time(records.len(), || records.iter().try_for_each(|json| database.append_one(json)))?,
            time(records.len(), || records.iter().try_for_each(&mut write_and_sync))?,
        ])
    })?;
    row("Append, one record to a sync", Unit::Latency, "SQLite", [ours, theirs]);
    row("The same", Unit::Latency, "A bare write and sync", [ours, bare]);
    Ok(())
}
