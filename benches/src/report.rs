//! Timing, and the table of results.

use std::time::Instant;

use crate::Result;

pub fn header() {
    println!("| Task | whyledger | Peer | Peer's figure | Ratio |\n|---|--:|---|--:|--:|");
}

/// What a figure is. The ratio is above 1 where whyledger is ahead.
#[derive(Clone, Copy)]
pub enum Unit {
    /// Seconds for each.
    Latency,
    /// Seconds for each, shown as how many in a second.
    Rate,
    Bytes,
}

impl Unit {
    fn show(self, figure: f64) -> String {
        match self {
            Self::Latency if figure < 1e-6 => format!("{:.2} µs", figure * 1e6),
            Self::Latency if figure < 1e-3 => format!("{:.1} µs", figure * 1e6),
            Self::Latency => format!("{:.2} ms", figure * 1e3),
            Self::Rate if figure > 1e-4 => format!("{:.0}/s", 1.0 / figure),
            Self::Rate => format!("{:.1}k/s", 1e-3 / figure),
            Self::Bytes if figure < 1e6 => format!("{figure:.0} B"),
            Self::Bytes => format!("{:.1} MB", figure / 1e6),
        }
    }
}

pub fn row(task: &str, unit: Unit, peer: &str, [ours, theirs]: [f64; 2]) {
    println!(
        "| {task} | {} | {peer} | {} | {:.2} |",
        unit.show(ours),
        unit.show(theirs),
        theirs / ours
    );
}

/// A row for each peer that could do the task, the best first. `figures` start with whyledger's.
pub fn rows(task: &str, unit: Unit, peers: &[&str], figures: &[f64]) {
    let mut others =
        Vec::from_iter(peers.iter().zip(&figures[1..]).filter(|peer| peer.1.is_finite()));
    others.sort_by(|a, b| a.1.total_cmp(b.1));
    for (rank, (peer, theirs)) in others.into_iter().enumerate() {
        row(if rank == 0 { task } else { "The same" }, unit, peer, [figures[0], *theirs]);
    }
}

/// The figure of a peer that cannot do a task.
pub const UNABLE: f64 = f64::INFINITY;

/// The seconds that `work` takes for each of `count` things.
pub fn time(count: usize, work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() / count as f64)
}

/// Runs `round` that many times, and gives the median of each of its figures.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut(usize) -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let mut figures = (0..rounds.max(1)).map(&mut round).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|index| {
        figures.sort_by(|a, b| a[index].total_cmp(&b[index]));
        figures[figures.len() / 2][index]
    }))
}

/// Fails the run unless both sides give the same answer, in any order.
pub fn expect_same(task: &str, mut ours: Vec<String>, mut theirs: Vec<String>) -> Result {
    ours.sort();
    theirs.sort();
    if ours == theirs {
        Ok(())
    } else {
        Err(format!("{task}: the answers differ ({} against {})", ours.len(), theirs.len()).into())
    }
}
