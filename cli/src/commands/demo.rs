//! `demo`: a hiring decision that uses every kind, and an LLM agent's answer.

use std::{borrow::Cow, io::Write};

use clap::Args;
use serde_json::json;
use whyledger::{
    Direction, Error, Grant, Ledger, Producer, Result, Role, Signal, WalkOptions, time,
    views::terminal::Plain,
};
use whyledger_api::limits;

use super::{
    questions::{Shape, print_chain},
    serve::Serve,
};
use crate::context::{Answer, Context};

const ORG: &str = "demo";
const HIRING: &str = include_str!("hiring.ndjson");
const REPORT: &str = "report-1";
const ANSWER: &str = "answer-1";

#[derive(Args)]
pub struct Demo {
    /// Then serve it, and print a link that opens the console signed in
    #[arg(long)]
    serve: bool,
    #[command(flatten, next_help_heading = "With --serve")]
    server: Serve,
}

/// An agent's run, as a first program would record it.
fn record_agent_run(ledger: &Ledger) -> Result<()> {
    let agent = Producer::agent("assistant")?;
    let question = Signal::new(
        "Do I need an umbrella in Oslo?",
        1.0,
        Producer::user("visitor")?,
        "Typed in the chat",
    );
    let question = ledger.append(question.kind("input"))?;
    let mut calls = Vec::new();
    for (tool, result) in
        [("geocode", json!({"lat": 59.9, "lon": 10.7})), ("forecast", json!({"rain": 0.9}))]
    {
        let call = Signal::new(result, None, Producer::tool(tool)?, "Called by the assistant")
            .kind("tool_call");
        calls.push(ledger.append(call.derived_from([calls.last().unwrap_or(&question)]))?);
    }
    let answer = Signal::new(
        "Yes: rain is very likely.",
        0.9,
        agent,
        "The forecast gives a 90% chance of rain",
    );
    ledger
        .append(answer.id(ANSWER).kind("answer").derived_from(&calls).derived_from([&question]))
        .map(drop)
}

/// `word` as a shell would need it typed.
pub fn quoted(word: &str) -> Plain<Cow<'_, str>> {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:+=".contains(c));
    Plain(if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() })
}

impl Demo {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        context.org = Some(ORG.into());
        let ledger = context.writable_ledger()?;
        ledger.append_json(HIRING)?;
        match ledger.get(ANSWER) {
            Err(Error::NotFound(_)) => record_agent_run(&ledger)?,
            found => drop(found?),
        }
        if self.serve {
            return serve(self.server, context, &ledger);
        }
        let chain = ledger.walk(REPORT, Direction::Up, &WalkOptions::default())?;
        if !context.json {
            writeln!(context.out, "Why did the report on candidate:1041 say what it did?\n")?;
        }
        print_chain(context, &chain, Shape::Walk { is_connected: true })?;
        if !context.json {
            write_suggestions(context, &ledger)?;
        }
        Ok(Answer::Yes)
    }
}

fn serve(arguments: Serve, context: &mut Context, ledger: &Ledger) -> Result<Answer> {
    let server = arguments.bind(context)?;
    let expires = Some(time::now() + limits::SESSION.as_micros() as time::Micros);
    let token = ledger.create_token(Grant { expires, ..Grant::new(Role::Admin, None) })?.token;
    let (termination, link) = (server.termination()?, server.sign_in_link(&token));
    context.print(&json!({"url": server.url(), "link": link}), |out, _| {
        writeln!(
            out,
            "Open the console, signed in as an admin of the demo; Ctrl-C stops it:\n{link}"
        )
    })?;
    context.out.flush()?;
    server.run(termination).map(|()| Answer::Yes)
}

fn write_suggestions(context: &mut Context, ledger: &Ledger) -> Result<()> {
    let program =
        if std::env::var_os("CARGO").is_some() { "cargo run -q --release --" } else { "whyledger" };
    // A database's URL may hold a password.
    let is_database = context.options().is_database();
    let data = if is_database { "URL".into() } else { context.data.display().to_string() };
    let home = if is_database { "the database".into() } else { context.data.join(ORG) };
    let place = if data == "./whyledger-data" {
        String::new()
    } else {
        format!(" --data {}", quoted(&data))
    };
    let verify = format!("verify trail.bundle --key {}", ledger.key()?);
    let suggestions = [
        ("why override-1", "a reviewer reversed the decision"),
        ("why answer-1", "an LLM agent's answer, from its tool calls"),
        ("impact --label model=v7", "what did that model touch?"),
        ("gaps", "what is missing?"),
        ("calibration --upstream", "whose confidence held up?"),
        ("export --why decision-1 -o trail.bundle", "the trail, with proof"),
        (&verify, "check it, with no ledger at hand"),
        ("demo --serve", "the same in a browser"),
    ];
    writeln!(context.out, "\nThe ledger is in {}. Try next:", Plain(home.display()))?;
    for (command, purpose) in suggestions {
        writeln!(context.out, "  {program}{place} --org {ORG} {command:<40} # {purpose}")?;
    }
    Ok(())
}
