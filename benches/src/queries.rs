//! Searches and gaps, through the library. Each side gives its whole answer as JSON.

use std::{collections::HashMap, hint::black_box};

use rusqlite::{Statement, ToSql, params_from_iter};
use serde_json::value::RawValue;
use whyledger::{
    Filter, GapFilter, GuardOptions, Label, Ledger, WalkOptions,
    time::{self, SECOND},
};

use crate::{
    Result, Setup,
    report::{Unit, expect_same, medians, row, time},
    sqlite::{Database, SEARCH_INDEXES, UNTIMED_BATCH, UP},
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

pub fn json_array(statement: &mut Statement<'_>, arguments: &[impl ToSql]) -> Result<Vec<u8>> {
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

/// One member of each element of an answer's list.
pub fn members(json: &[u8], (list, member): (&str, &str)) -> Result<Vec<String>> {
    type Object<'a> = HashMap<&'a str, &'a RawValue>;
    let elements: Vec<Object<'_>> = match json.starts_with(b"[") {
        true => serde_json::from_slice(json)?,
        false => serde_json::from_str(serde_json::from_slice::<Object<'_>>(json)?[list].get())?,
    };
    Ok(elements.iter().map(|element| element[member].get().to_owned()).collect())
}

impl Question<'_> {
    fn run(&self, setup: &Setup, database: &Database) -> Result {
        let (mut statement, mut found) = (database.connection.prepare(&self.sql)?, 0);
        for decision in setup.workload.sample(COMPARED, 0) {
            let ours = members(&(self.ours)(decision)?, self.list)?;
            found += ours.len();
            expect_same(
                self.task,
                ours,
                members(&json_array(&mut statement, &(self.arguments)(decision))?, self.list)?,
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

pub fn run(setup: &Setup, ledger: &Ledger) -> Result {
    let mut database = Database::create(&setup.fresh("sqlite")?.join("ledger.db"))?;
    database.append_stream(&setup.workload.ndjson, UNTIMED_BATCH)?;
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
    questions.iter().try_for_each(|question| question.run(setup, &database))
}
