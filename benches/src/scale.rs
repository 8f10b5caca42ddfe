//! Ten times the records: the cost of each, memory, and the first answer of a fresh process.

use std::{
    fs,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use whyledger::{Direction, Ledger, Role};

use crate::{
    Result, Setup,
    client::{Server, load},
    report::{Unit, medians, row, time},
    sqlite::{Database, UNTIMED_BATCH, UP},
    walks::{Wanted, time_ours},
    workload::{Recipe, Workload},
};

const PEER: &str = "A tenth of the records";
const WALKS: usize = 100_000;
const PROCESSES: usize = 200;
const KILLS: usize = 11;

/// The bytes of a process's heap and of its mapped files that are in memory.
fn memory(pid: u32) -> Option<[f64; 2]> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let bytes = |name| {
        Some(1024.0 * status.split(name).nth(1)?.split_whitespace().next()?.parse::<f64>().ok()?)
    };
    Some([bytes("RssAnon:")?, bytes("RssFile:")?])
}

/// The command's seconds for each record, and its memory at the most.
fn append(setup: &Setup) -> Result<[f64; 3]> {
    setup.fresh("ledger")?;
    let (mut command, mut peaks) = (setup.command("ledger"), [0.0_f64; 2]);
    command
        .args(["append", "--batch", &setup.arguments.batch.to_string()])
        .arg(setup.workload_file());
    let seconds = time(setup.workload.records, || {
        let mut process = command.stdout(Stdio::null()).spawn()?;
        while let Some(now) = memory(process.id()) {
            peaks = [0, 1].map(|which| peaks[which].max(now[which]));
            sleep(Duration::from_millis(5));
        }
        if process.wait()?.success() { Ok(()) } else { Err("the append failed".into()) }
    })?;
    Ok([seconds, peaks[0], peaks[1]])
}

fn roots(setup: &Setup, count: usize, seed: u64) -> Vec<&str> {
    setup.workload.sample(count, seed).into_iter().map(|decision| &*decision.id).collect()
}

fn serve(setup: &Setup, ledger: &Ledger) -> Result<[f64; 2]> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let server = Server::whyledger(setup, "ledger", ledger, Role::Reader)?;
    runtime.block_on(async {
        let mut connections =
            futures_util::future::try_join_all((0..16).map(|_| server.connect())).await?;
        load(&mut connections, &roots(setup, WALKS, 0), async |connection, id| {
            connection.get(&format!("/v1/lineage?id={id}")).await.map(drop)
        })
        .await
    })?;
    Ok(memory(server.process.id()).ok_or("the server has ended")?)
}

fn memory_rows(task: &str, large: &[f64], small: &[f64]) {
    row(&format!("Heap, {task}"), Unit::Bytes, PEER, [large[0], small[0]]);
    row(&format!("Mapped files in memory, {task}"), Unit::Bytes, PEER, [large[1], small[1]]);
}

pub fn run(small: &Setup) -> Result {
    let (rounds, recipe) = (small.arguments.rounds, small.arguments.recipe);
    let mut large =
        Setup::new(&small.arguments, Recipe { records: 10 * recipe.records, ..recipe })?;
    Database::create(&large.path("ledger.db"))?
        .append_stream(&std::mem::take(&mut large.workload.ndjson), UNTIMED_BATCH)?;
    let figures = medians(rounds, |_| {
        Ok(<[f64; 6]>::try_from([append(&large)?, append(small)?].as_flattened())?)
    })?;
    row("Append by the command", Unit::Rate, PEER, [figures[0], figures[3]]);
    memory_rows("appending", &figures[1..3], &figures[4..]);

    let ledgers = [Ledger::open(large.path("ledger"))?, Ledger::open(small.path("ledger"))?];
    let why = |wanted, count, seed| {
        let of = |side: usize| {
            time_ours(
                &ledgers[side],
                Direction::Up,
                wanted,
                &roots([&large, small][side], count, seed),
            )
        };
        Ok([of(0)?, of(1)?])
    };
    row(
        "Why with bodies, the first 1,000 after opening",
        Unit::Latency,
        PEER,
        why(Wanted::Bodies, 1000, 0)?,
    );
    why(Wanted::Bodies, 10 * WALKS, 1)?;
    for (wanted, task) in
        [(Wanted::Numbers, "Why, as numbers"), (Wanted::Bodies, "Why, with bodies")]
    {
        row(
            task,
            Unit::Latency,
            PEER,
            medians(rounds, |round| why(wanted, WALKS, 2 + round as u64))?,
        );
    }
    memory_rows("serving", &serve(&large, &ledgers[0])?, &serve(small, &ledgers[1])?);
    drop(ledgers);
    fresh_processes(&large, recipe)
}

fn fresh_processes(setup: &Setup, small: Recipe) -> Result {
    let ask = |command: &mut Command| match command.output()? {
        output if output.status.success() && output.stdout.len() > 10_000 => Ok(()),
        output => Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    };
    let ours = |id: &&str| ask(setup.command("ledger").args(["why", "--json", id]));
    let theirs = |id: &&str| {
        let sql = format!("{UP} SELECT json FROM walk CROSS JOIN records USING (seq)")
            .replace("?1", &format!("'{id}'"));
        ask(Command::new("sqlite3").arg(setup.path("ledger.db")).arg(sql))
    };
    let figures = medians(setup.arguments.rounds, |round| {
        let ids = roots(setup, PROCESSES, round as u64);
        // Both files may have left the page cache while the other was loaded.
        ids.iter().try_for_each(|id| ours(id).and(theirs(id)))?;
        Ok([
            time(PROCESSES, || ids.iter().try_for_each(ours))?,
            time(PROCESSES, || ids.iter().try_for_each(theirs))?,
        ])
    })?;
    row("Why as a fresh process", Unit::Latency, "The sqlite3 shell", figures);

    let figures = medians(KILLS, |kill| {
        let (file, id) = (setup.path("more.ndjson"), roots(setup, PROCESSES, 0)[kill]);
        let more =
            Recipe { records: small.records / 2, seed: small.seed + 1 + kill as u64, ..small };
        fs::write(&file, Workload::generate(more).ndjson)?;
        let mut writer = setup.command("ledger");
        let mut writer = writer
            .args(["append", "--batch", &setup.arguments.batch.to_string()])
            .arg(&file)
            .stdout(Stdio::null())
            .spawn()?;
        sleep(Duration::from_millis(50 + 13 * kill as u64));
        writer.kill()?;
        if writer.wait()?.code().is_some() {
            return Err("the append ended before it was killed; use more records".into());
        }
        Ok([time(1, || ours(&id))?, time(1, || theirs(&id))?])
    })?;
    row(
        "The same, after SIGKILL of a bulk append",
        Unit::Latency,
        "The shell, with no kill",
        figures,
    );
    Ok(())
}
