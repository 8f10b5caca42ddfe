//! Why and impact, through the library, beside each peer that can walk a graph.

use std::{fs, hint::black_box};

use whyledger::{Direction, Hash, Ledger, WalkOptions};

use crate::{
    Result, Setup,
    appends::Loaded,
    outside::Outside::Ladybug,
    postgres,
    queries::{json_array, members},
    report::{UNABLE, Unit, expect_same, medians, rows, time},
    sqlite::{DOWN, UP},
    workload::Shape,
};

/// A round reads about this many bytes of records, and has at most this many walks.
const ROUND_BYTES: usize = 300 << 20;
const WALKS: usize = 20_000;
/// The peers in another process get one walk in this many.
const SLOW_SHARE: usize = 20;
const COMPARED: usize = 200;

/// What a walk gives of each record.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Numbers,
    Ids,
    Bodies,
}

/// The seconds that whyledger takes for each of `roots`.
pub fn time_ours(
    ledger: &Ledger,
    direction: Direction,
    wanted: Wanted,
    roots: &[&str],
) -> Result<f64> {
    let (all, mut out) = (WalkOptions::default(), Vec::new());
    time(roots.len(), || {
        roots.iter().try_for_each(|root| {
            let chain = black_box(ledger.walk(root, direction, &all)?);
            out.clear();
            match wanted {
                Wanted::Numbers => {}
                Wanted::Ids => chain
                    .ids()
                    .try_for_each(|id| id.map(|id| out.extend_from_slice(id.as_bytes())))?,
                Wanted::Bodies => drop(black_box(chain.to_json()?)),
            }
            black_box(&out);
            Ok(())
        })
    })
}

pub fn run(setup: &Setup, loaded: &Loaded) -> Result {
    for wanted in [Wanted::Numbers, Wanted::Ids, Wanted::Bodies] {
        compare(setup, loaded, Direction::Up, wanted)?;
    }
    [Wanted::Numbers, Wanted::Ids]
        .into_iter()
        .try_for_each(|wanted| compare(setup, loaded, Direction::Down, wanted))
}

fn compare(setup: &Setup, loaded: &Loaded, direction: Direction, wanted: Wanted) -> Result {
    let (Loaded { ledger, sqlite, postgres: session }, workload) = (loaded, &setup.workload);
    let roots = |count: usize, seed: u64| match direction {
        Direction::Up if workload.decisions.is_empty() => vec![&*workload.sink; count],
        Direction::Up => {
            Vec::from_iter(workload.sample(count, seed).into_iter().map(|one| &*one.id))
        }
        Direction::Down => vec![&*workload.source; count],
    };
    let (task, on_sqlite, way) =
        if direction == Direction::Up { ("Why", UP, "up") } else { ("Impact", DOWN, "down") };
    let prepare = |column: &str| {
        let sql = match column {
            "seq" => format!("{on_sqlite} SELECT seq FROM walk"),
            _ => format!("{on_sqlite} SELECT {column} FROM walk CROSS JOIN records USING (seq)"),
        };
        let on_postgres =
            session.runtime.block_on(session.client.prepare(&postgres::walk(direction, column)))?;
        let ask = move |root: &str| {
            session.runtime.block_on(session.client.query(&on_postgres, &[&root]))
        };
        Result::Ok((sqlite.connection.prepare(&sql)?, ask))
    };
    let sorted_ids = |root: &str| {
        let chain = ledger.walk(root, direction, &WalkOptions::default())?;
        let mut ids = chain.ids().map(|id| Ok(id?.to_owned())).collect::<Result<Vec<_>>>()?;
        ids.sort();
        Result::Ok(ids)
    };
    let size = sorted_ids(roots(1, 0)[0])?.len();
    let count = (ROUND_BYTES / size / (workload.ndjson.len() / workload.records)).clamp(1, WALKS);
    // A round of short walks must last long enough to outweigh the caches that the peers have emptied.
    let count = if size < 100 { 5 * count } else { count };

    let (mut statement, ask) = prepare("id")?;
    for root in roots(count.div_ceil(SLOW_SHARE).min(COMPARED), 0) {
        let theirs =
            statement.query_map([root], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        expect_same(task, sorted_ids(root)?, theirs)?;
        expect_same(task, sorted_ids(root)?, ask(root)?.iter().map(|row| row.get(0)).collect())?;
    }

    let (column, words) =
        [("seq", "as numbers"), ("id", "as ids"), ("json", "with bodies")][wanted as usize];
    let (mut statement, ask) = prepare(column)?;
    let first = roots(1, 0)[0];
    if [statement.query_map([first], |_| Ok(()))?.count(), ask(first)?.len()] != [size; 2] {
        return Err(format!("{task}, {words}: the answers differ in size").into());
    }
    if wanted == Wanted::Bodies {
        let ours = ledger.walk(first, direction, &WalkOptions::default())?.to_json()?;
        let theirs = json_array(&mut statement, &[first])?;
        expect_same(task, members(&ours, ("records", "value"))?, members(&theirs, ("", "value"))?)?;
    }
    let mut on_sqlite = |root: &&str| {
        match wanted {
            Wanted::Numbers => drop(black_box(
                statement
                    .query_map([root], |row| row.get(0))?
                    .collect::<rusqlite::Result<Vec<i64>>>()?,
            )),
            _ => drop(black_box(json_array(&mut statement, &[root])?)),
        }
        Ok(())
    };
    let on_ladybug = |roots: &[&str]| {
        let (file, task) = (setup.path("roots"), format!("{way}-{column}"));
        fs::write(&file, roots.join("\n"))?;
        // It needs a bound on the depth, and has none that a chain fits.
        let depth = match setup.arguments.recipe.shape {
            Shape::Chain => return Ok(UNABLE),
            Shape::Layers => 255,
            _ => 30,
        };
        Ladybug.run(
            setup,
            (&task, &file, depth),
            Hash::of(&[sorted_ids(roots[0])?.concat().as_bytes()]),
        )
    };
    let figures = medians(setup.arguments.rounds, |round| {
        let roots = roots(count, (100 * (1 + wanted as usize) + round) as u64);
        let few = &roots[..count.div_ceil(SLOW_SHARE)];
        Ok([
            time_ours(ledger, direction, wanted, &roots)?,
            time(count, || roots.iter().try_for_each(&mut on_sqlite))?,
            time(few.len(), || Ok(few.iter().try_for_each(|root| ask(root).map(drop))?))?,
            on_ladybug(&few[..few.len().min(COMPARED)])?,
        ])
    })?;
    rows(
        &format!("{task}, {size} records, {words}"),
        Unit::Latency,
        &["SQLite", "PostgreSQL", "Ladybug"],
        &figures,
    );
    Ok(())
}
