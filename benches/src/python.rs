//! The Python package beside `sqlite3` and ML Metadata. `peers/embedded.py` does the timing.

use std::{
    collections::HashMap,
    process::{Command, Stdio},
};

use crate::{
    Result, Setup,
    report::{Unit, row},
};

pub fn run(setup: &Setup) -> Result {
    let (arguments, workload) = (&setup.arguments, setup.workload_file());
    let output = Command::new(&arguments.python)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/embedded.py"))
        .args([&workload, setup.folder.path(), &arguments.metadata])
        .args(
            [arguments.batch as u64, arguments.rounds as u64, arguments.recipe.seed]
                .map(|number| number.to_string()),
        )
        .stderr(Stdio::inherit())
        .output()?;
    let figures: HashMap<&str, HashMap<&str, f64>> = serde_json::from_slice(&output.stdout)?;
    for (key, task, unit) in [
        ("append", "Python: batched append of dictionaries", Unit::Rate),
        ("why", "Python: why, with bodies as Python values", Unit::Latency),
    ] {
        let of = |side| [figures[key]["ours"], figures[key][side]];
        row(task, unit, "sqlite3 and orjson", of("sqlite"));
        row("The same", unit, "ML Metadata", of("metadata"));
    }
    Ok(())
}
