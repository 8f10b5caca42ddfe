//! Content Telemetry: owners, their reports, sessions and tokens.

use std::io::{self, Write};

use clap::{ArgAction, Args, Subcommand, builder::BoolishValueParser};
use whyledger::{
    Owner, Result,
    telemetry::{Counts, Period, Registry, Usage},
    time::{self, Micros},
    views::terminal::{self, Plain},
};

use crate::context::{Answer, Context};

#[derive(Args)]
pub struct Telemetry {
    #[command(subcommand)]
    action: Action,
}

#[derive(Args)]
struct When {
    /// Only events at or after this time or day
    #[arg(long, value_name = "TIME", value_parser = time::earliest)]
    since: Option<Micros>,
    /// Only events at or before this time or day
    #[arg(long, value_name = "TIME", value_parser = time::latest)]
    until: Option<Micros>,
}

#[derive(Subcommand)]
enum Action {
    /// Count how each owner's content was used
    Usage {
        /// Only this registered owner
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        #[command(flatten)]
        when: When,
    },
    /// Print the events about one owner's content, one to a line
    Events {
        /// The registered owner
        #[arg(long, value_name = "NAME")]
        owner: String,
        #[command(flatten)]
        when: When,
    },
    /// Print a session's document, put together from all that was sent
    Session {
        /// Its session_id
        id: String,
    },
    /// Register a content owner whose claims you have verified, in place of its earlier registration
    Owner {
        /// What reports and tokens call it
        name: String,
        /// A domain of its own, with all beneath it
        #[arg(long = "domain", value_name = "DOMAIN")]
        domains: Vec<String>,
        /// How its content ids start, such as ft:
        #[arg(long = "prefix", value_name = "PREFIX")]
        prefixes: Vec<String>,
        /// It agrees to be listed among the other sources when a token is resolved
        #[arg(long)]
        listed: bool,
    },
    /// Record that an agent lets its ctx_tokens be resolved, or no longer does
    Resolution {
        /// Its agent_id
        agent: String,
        /// on or off
        #[arg(value_name = "on|off", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        is_on: bool,
    },
    /// List the content owners, and the agents whose tokens are resolved
    Registry,
    /// Print what the holder of a ctx_token may know of its click
    Resolve {
        /// The ctx_token
        token: String,
    },
}

impl Telemetry {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let period = |When { since, until }| Period { since, until };
        match self.action {
            Action::Usage { owner, when } => {
                let usage = context.ledger()?.content_usage(owner.as_deref(), period(when))?;
                context.print(&usage, write_usage)
            }
            Action::Events { owner, when } => {
                let page =
                    context.ledger()?.owner_events(Some(&owner), period(when), 0, usize::MAX)?;
                context.print(&page, |out, page| {
                    page.events.iter().try_for_each(|event| write_json(out, event))
                })
            }
            Action::Session { id } => {
                let document = context.ledger()?.session_document(&id)?;
                context.print(&document, write_json)
            }
            Action::Owner { name, domains, prefixes, listed } => {
                let owner = Owner { name, domains, prefixes, listed };
                let owner = context.writable_ledger()?.register_owner(owner)?;
                context.print(&owner, write_owner)
            }
            Action::Resolution { agent, is_on } => {
                let ledger = context.writable_ledger()?;
                ledger.set_token_resolution(&agent, is_on)?;
                context.print(&ledger.telemetry_registry()?, write_registry)
            }
            Action::Registry => {
                let registry = context.ledger()?.telemetry_registry()?;
                context.print(&registry, write_registry)
            }
            Action::Resolve { token } => {
                let resolution = context.ledger()?.resolve_ctx_token(&token)?;
                context.print(&resolution, write_json)
            }
        }
    }
}

fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    writeln!(out, "{}", terminal::Json(&serde_json::to_string(value)?))
}

fn write_owner(out: &mut dyn Write, owner: &Owner) -> io::Result<()> {
    write!(out, "{}", Plain(&owner.name))?;
    owner.domains.iter().try_for_each(|domain| write!(out, "  domain {}", Plain(domain)))?;
    owner.prefixes.iter().try_for_each(|prefix| write!(out, "  prefix {}", Plain(prefix)))?;
    writeln!(out, "{}", if owner.listed { "  listed" } else { "" })
}

fn write_registry(out: &mut dyn Write, registry: &Registry) -> io::Result<()> {
    registry.owners.iter().try_for_each(|owner| write_owner(out, owner))?;
    match Vec::from_iter(registry.resolving_agents.iter().map(String::as_str)).join(", ") {
        none if none.is_empty() => writeln!(out, "No agent's tokens are resolved."),
        agents => writeln!(out, "Tokens are resolved for: {}", Plain(agents)),
    }
}

fn write_usage(out: &mut dyn Write, usage: &Usage) -> io::Result<()> {
    let write_counts = |out: &mut dyn Write, counts: &Counts| {
        counts
            .named()
            .into_iter()
            .try_for_each(|(name, count)| write!(out, "{count:>0$}  ", name.len()))
    };
    Counts::default().named().into_iter().try_for_each(|(name, _)| write!(out, "{name}  "))?;
    writeln!(out, "owner, and its content")?;
    for owner in &usage.owners {
        write_counts(out, &owner.counts)?;
        write!(
            out,
            "{}{}",
            Plain(&owner.owner),
            if owner.registered { "" } else { " (not registered)" }
        )?;
        match owner.disputed {
            0 => writeln!(out)?,
            count => writeln!(out, " (and {count} disputed with another owner)")?,
        }
        for content in &owner.content {
            write_counts(out, &content.counts)?;
            writeln!(out, "  {}", Plain(&content.content))?;
        }
    }
    Ok(())
}
