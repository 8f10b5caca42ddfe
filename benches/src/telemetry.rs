//! Content Telemetry: validation beside Python's jsonschema, and import at two sizes.

use std::{fs, path::Path, process::Command};

use fastrand::Rng;
use serde_json::{Value, json};
use whyledger::{Format, Ledger};

use crate::{
    Result, Setup,
    report::{Unit, expect_same, medians, row, time},
};

const EVENTS_PER_TURN: usize = 7;
const VALIDATED_SESSIONS: usize = 500;
const IMPORTED_EVENTS: usize = 14_000;

fn uuid(random: &mut Rng) -> String {
    format!("{:08x}-0000-4000-8000-{:012x}", random.u32(..), random.u64(..1 << 48))
}

/// A turn in which one of a million pages is fetched, grounded, cited, presented and clicked.
fn turn(random: &mut Rng, number: usize) -> [Value; EVENTS_PER_TURN] {
    let (citation, presentation, page) = (uuid(random), uuid(random), random.u32(..1_000_000));
    let mut events = [
        json!({"type": "turn_started", "turn": {"privacy_level": "intent", "query_intent": "comparison"}}),
        json!({"type": "content_retrieved", "source_role": "agent", "content_telemetry_id": uuid(random)}),
        json!({"type": "content_grounded", "data": {"scope": "turn", "cached": false, "chars_ingested": page}}),
        json!({"type": "content_cited", "id": citation, "output_id": "response:1", "data": {"citation_type": "paraphrase"}}),
        json!({"type": "content_presented", "id": presentation, "citation_id": citation, "output_id": "response:1",
            "data": {"presentation_kind": "source_reference", "presentation_type": "link"}}),
        json!({"type": "content_engaged", "presentation_id": presentation, "data": {"engagement_type": "link_click"}}),
        json!({"type": "turn_completed", "turn": {"privacy_level": "intent", "response_tokens": 410}}),
    ];
    for (index, event) in events.iter_mut().enumerate() {
        let at = 1_780_000_000 + (number * EVENTS_PER_TURN + index) as i64;
        event["timestamp"] = whyledger::time::format(at * whyledger::time::SECOND).into();
        event["turn_id"] = number.to_string().into();
        if event["turn"].is_null() {
            event["content_url"] =
                format!("https://site{}.example/articles/{page}", page % 50).into();
        }
    }
    events
}

fn session(random: &mut Rng, turns: usize) -> Value {
    let events: Vec<_> = (0..turns).flat_map(|number| turn(random, number)).collect();
    json!({"schema_version": "1.0", "session_id": uuid(random), "agent_id": "assistant",
        "started_at": events[0]["timestamp"], "events": events})
}

pub fn run(setup: &Setup) -> Result {
    let random = &mut Rng::with_seed(setup.arguments.recipe.seed);
    validate(setup, random)?;
    for (shape, is_one_session) in [("sessions of 28 events", false), ("one session", true)] {
        let inputs = [10 * IMPORTED_EVENTS, IMPORTED_EVENTS].map(|events| {
            let turns = if is_one_session { events / EVENTS_PER_TURN } else { 4 };
            let sessions = 0..events / EVENTS_PER_TURN / turns;
            (events, sessions.map(|_| format!("{}\n", session(random, turns))).collect::<String>())
        });
        let figures = medians(setup.arguments.rounds, |_| {
            let [large, small] = inputs.each_ref().map(|(events, ndjson)| {
                let folder = tempfile::tempdir_in(setup.folder.path())?;
                let ledger = Ledger::open(&folder)?;
                time(*events, || {
                    Ok(ledger.import(ndjson.as_bytes(), Format::Telemetry).map(drop)?)
                })
            });
            Ok([large?, small?])
        })?;
        let task = format!("Import 140,000 telemetry events, {shape}");
        row(&task, Unit::Rate, "The same, of 14,000", figures);
    }
    Ok(())
}

/// One session in fifty has a time that is none, and both sides must find the same ones.
fn validate(setup: &Setup, random: &mut Rng) -> Result {
    let mut ndjson = String::new();
    for _ in 0..VALIDATED_SESSIONS {
        let mut session = session(random, 4);
        if random.u8(..50) == 0 {
            session["events"][4 * EVENTS_PER_TURN - 1]["timestamp"] = "2026-02-30T00:00:00Z".into();
        }
        ndjson += &format!("{session}\n");
    }
    let (file, here) = (setup.path("sessions.ndjson"), Path::new(env!("CARGO_MANIFEST_DIR")));
    fs::write(&file, &ndjson)?;
    let schema = here.join("../../shared/data/content-telemetry/schema/telemetry-session.json");
    let events = VALIDATED_SESSIONS * 4 * EVENTS_PER_TURN;
    let figures = medians(setup.arguments.rounds, |_| {
        let mut faults = Vec::new();
        let ours = time(events, || {
            faults.extend(
                whyledger::check(ndjson.as_bytes(), Format::Telemetry)?.into_iter().flatten(),
            );
            Ok(())
        })?;
        let mut python = Command::new(&setup.arguments.python);
        let output = python.arg(here.join("peers/validate.py")).args([&schema, &file]).output()?;
        let printed = String::from_utf8(output.stdout)?;
        let mut words = printed.split_whitespace();
        let seconds =
            words.next().ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
        let lines = faults.iter().filter_map(|fault| Some(fault.line?.to_string())).collect();
        expect_same("validation", lines, words.map(Into::into).collect())?;
        Ok([ours, seconds.parse::<f64>()? / events as f64])
    })?;
    row("Validate telemetry events", Unit::Rate, "Python jsonschema", figures);
    Ok(())
}
