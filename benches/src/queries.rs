//! Questions, through the library. Each side gives its whole answer as JSON, unless a row says ids.

use std::hint::black_box;

use rusqlite::{Statement, params_from_iter};
use serde_json::Value;
use whyledger::{
    Chain, Direction, Filter, GapFilter, GuardOptions, Label, Ledger, WalkOptions,
    time::{self, SECOND},
};

use crate::{
    Result, Setup,
    report::{Unit, expect_same, medians, row, time},
    sqlite::{DOWN, Database, SEARCH_INDEXES, UP},
    workload::Decision,
};

const QUERIES: usize = 20_000;
const REPLY_BYTES: usize = 96 << 10;
const COMPARED: usize = 500;
const PRODUCER: &str = "agent:report-writer";
/// The workload has a record each second, so this holds about 100 of that producer's.
const SPAN: time::Micros = 2000 * SECOND;

/// One question, as each side asks it about a decision.
struct Question<'a> {
    task: &'a str,
    ours: &'a dyn Fn(&Decision) -> Result<Vec<u8>>,
    /// Each row is one JSON value.
    sql: String,
    arguments: fn(&Decision) -> Vec<String>,
    /// Where our answer lists them, and the member that names each.
    list: (&'a str, &'a str),
}

fn json_array(statement: &mut Statement<'_>, arguments: &[String]) -> Result<Vec<u8>> {
    let (mut rows, mut json) =
        (statement.query(params_from_iter(arguments))?, Vec::with_capacity(REPLY_BYTES));
    json.push(b'[');
    while let Some(row) = rows.next()? {
        json.extend((json.len() > 1).then_some(b','));
        json.extend_from_slice(row.get_ref(0)?.as_bytes()?);
    }
    json.push(b']');
    Ok(json)
}

fn names(json: &[u8], (list, member): (&str, &str)) -> Result<Vec<String>> {
    let answer: Value = serde_json::from_slice(json)?;
    let list = answer.as_array().or(answer[list].as_array()).ok_or("the answer has no list")?;
    Ok(list.iter().map(|element| element[member].to_string()).collect())
}

impl Question<'_> {
    fn run(&self, setup: &Setup, database: &Database) -> Result {
        let (mut statement, mut found) = (database.connection.prepare(&self.sql)?, 0);
        for decision in setup.workload.sample(COMPARED, 0) {
            let ours = names(&(self.ours)(decision)?, self.list)?;
            found += ours.len();
            expect_same(
                self.task,
                ours,
                names(&json_array(&mut statement, &(self.arguments)(decision))?, self.list)?,
            )?;
        }
        let figures = medians(setup.arguments.rounds, |round| {
            let decisions = setup.workload.sample(QUERIES, round as u64 + 1);
            let arguments: Vec<_> = decisions.iter().copied().map(self.arguments).collect();
            Ok([
                time(QUERIES, || {
                    decisions.iter().try_for_each(|decision| {
                        (self.ours)(decision).map(|json| drop(black_box(json)))
                    })
                })?,
                time(QUERIES, || {
                    arguments.iter().try_for_each(|given| {
                        json_array(&mut statement, given).map(|json| drop(black_box(json)))
                    })
                })?,
            ])
        })?;
        row(
            &format!("{} ({:.2} to an answer)", self.task, found as f64 / COMPARED as f64),
            Unit::Latency,
            "SQLite",
            figures,
        );
        Ok(())
    }
}

pub fn run(setup: &Setup, ledger: &Ledger, database: &Database) -> Result {
    database.connection.execute_batch(SEARCH_INDEXES)?;
    let all = WalkOptions::default();
    let find = |filter: Filter| {
        let mut json = Vec::with_capacity(REPLY_BYTES);
        ledger.find_json(&filter, &all, &mut json, |_| Ok::<_, whyledger::Error>(()))?;
        Ok(json)
    };
    let (records, gaps) = (("records", "id"), ("gaps", "record"));
    let gap_sql = format!(
        "{UP} SELECT json_object('code', code, 'record', id, 'status', status, 'producer', producer)
         FROM walk CROSS JOIN gaps USING (seq) CROSS JOIN records USING (seq)"
    );
    let by_id: fn(&Decision) -> Vec<String> = |decision| vec![decision.id.clone()];
    let questions = [
        Question {
            task: "Why, with bodies",
            ours: &|decision| Ok(ledger.walk(&decision.id, Direction::Up, &all)?.to_json()?),
            sql: format!("{UP} SELECT json FROM walk CROSS JOIN records USING (seq)"),
            arguments: by_id,
            list: records,
        },
        Question {
            task: "Find by subject",
            ours: &|decision| find(Filter { subject: Some(decision.subject.clone()), ..Filter::default() }),
            sql: "SELECT json FROM subjects CROSS JOIN records USING (seq) WHERE subject = ?".into(),
            arguments: |decision| vec![decision.subject.clone()],
            list: records,
        },
        Question {
            task: "Find by label",
            ours: &|decision| find(Filter { labels: vec![Label("team".into(), decision.team.clone())], ..Filter::default() }),
            sql: "SELECT json FROM labels CROSS JOIN records USING (seq) WHERE key = 'team' AND value = ?".into(),
            arguments: |decision| vec![decision.team.clone()],
            list: records,
        },
        Question {
            task: "Find by producer and time",
            ours: &|decision| {
                let (since, until) = (Some(decision.produced_at), Some(decision.produced_at + SPAN));
                find(Filter { producer: Some(PRODUCER.into()), since, until, ..Filter::default() })
            },
            sql: format!("SELECT json FROM records WHERE producer = '{PRODUCER}' AND produced_at BETWEEN ? AND ?"),
            arguments: |decision| [0, SPAN].map(|later| format!("{}Z", &time::format(decision.produced_at + later)[..19])).into(),
            list: records,
        },
        Question {
            task: "Gaps of one chain",
            ours: &|decision| Ok(serde_json::to_vec(&ledger.gaps_for(&decision.id, &GapFilter::default())?)?),
            sql: gap_sql.clone(),
            arguments: by_id,
            list: gaps,
        },
        Question {
            task: "Guard of one chain",
            ours: &|decision| Ok(serde_json::to_vec(&ledger.guard(&[&decision.id], GuardOptions::default())?)?),
            sql: gap_sql + " WHERE status = 'open'",
            arguments: by_id,
            list: gaps,
        },
    ];
    questions.iter().try_for_each(|question| question.run(setup, database))?;

    let roots = |round: usize| {
        setup
            .workload
            .sample(QUERIES, 100 + round as u64)
            .into_iter()
            .map(|decision| &*decision.id)
            .collect()
    };
    walks(setup, ledger, database, ("Why", Direction::Up, UP), roots)?;
    walks(setup, ledger, database, ("Impact", Direction::Down, DOWN), |_| {
        vec![&*setup.workload.models[0]; 5]
    })
}

/// Walks that give each record as its number.
fn walks<'a>(
    setup: &Setup,
    ledger: &Ledger,
    database: &Database,
    (task, direction, sql): (&str, Direction, &str),
    roots: impl Fn(usize) -> Vec<&'a str>,
) -> Result {
    let walk = |root: &str| -> Result<Chain> {
        Ok(ledger.walk(root, direction, &WalkOptions::default())?)
    };
    let (first, mut ids) = (
        roots(0)[0],
        database
            .connection
            .prepare(&format!("{sql} SELECT id FROM walk CROSS JOIN records USING (seq)"))?,
    );
    let ours: Vec<String> =
        walk(first)?.ids().map(|id| id.map(Into::into)).collect::<std::result::Result<_, _>>()?;
    let task = format!("{task}, {} records, as numbers", ours.len());
    expect_same(
        &task,
        ours,
        ids.query_map([first], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?,
    )?;

    let mut statement = database.connection.prepare(&format!("{sql} SELECT seq FROM walk"))?;
    let mut theirs = |root: &&str| {
        black_box(
            statement
                .query_map([root], |row| row.get(0))?
                .collect::<rusqlite::Result<Vec<i64>>>()?,
        );
        Ok(())
    };
    let figures = medians(setup.arguments.rounds, |round| {
        let roots = roots(round);
        Ok([
            time(roots.len(), || {
                roots.iter().try_for_each(|root| walk(root).map(|chain| drop(black_box(chain))))
            })?,
            time(roots.len(), || roots.iter().try_for_each(&mut theirs))?,
        ])
    })?;
    row(&task, Unit::Latency, "SQLite", figures);
    Ok(())
}
