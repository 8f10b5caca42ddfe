//! Who may write and read: tokens, the roster, and producers' keys.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::{Args, Subcommand};
use serde_json::json;
use whyledger::{
    Error, Grant, Producer, RegisteredKey, Result, Role, Seq, Visibility, listing,
    time::{self, Micros},
    views::terminal::Plain,
};

use crate::{
    context::{Answer, Context, say},
    files::Destination,
};

#[derive(Args)]
pub struct Token {
    #[command(subcommand)]
    action: TokenAction,
}

#[derive(Subcommand)]
enum TokenAction {
    /// Make a token and print it, once
    Create {
        /// reader: queries; writer: also append; auditor: also gaps, export and tiles; admin: all
        #[arg(long)]
        role: Role,
        /// A producer that it may write as; * stands for any text. A writer needs one
        #[arg(long = "producer", value_name = "PATTERN", num_args = 1..)]
        producers: Vec<String>,
        /// public, internal or restricted [default: restricted for an admin, otherwise internal]
        #[arg(long, value_name = "LEVEL")]
        clearance: Option<Visibility>,
        /// Bind a reader to this content owner: it sees that owner's telemetry and nothing else
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// When it ends: a time, or a span from now such as 90d or 12h
        #[arg(long, value_name = "WHEN", value_parser = time::deadline)]
        expires: Option<Micros>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token at once
    Revoke {
        /// Its id, as listed, or the token itself
        id: String,
    },
}

fn write_token(out: &mut dyn Write, token: &whyledger::Token) -> io::Result<()> {
    write!(
        out,
        "{}  {}  clearance {}  made {}",
        token.id, token.role, token.clearance, token.created_at
    )?;
    token.expires_at.iter().try_for_each(|at| write!(out, "  expires {at}"))?;
    token.owner.iter().try_for_each(|owner| write!(out, "  owner {}", Plain(owner)))?;
    token.producers.iter().try_for_each(|pattern| write!(out, "  {}", Plain(pattern)))?;
    writeln!(out, "{}", if token.revoked { "  REVOKED" } else { "" })
}

impl Token {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        match self.action {
            TokenAction::Create { role, producers, clearance, owner, expires } => {
                let made = context.writable_ledger()?.create_token(Grant {
                    producers,
                    owner,
                    expires,
                    ..Grant::new(role, clearance)
                })?;
                context.print(&made, |out, made| {
                    say(
                        "note",
                        &format_args!(
                            "this is token {}; it is stored only as a hash, so keep it now",
                            made.details.id
                        ),
                    );
                    writeln!(out, "{}", made.token)
                })
            }
            TokenAction::List => {
                let tokens = context.ledger()?.tokens()?;
                context.print(&listing::Tokens { tokens }, |out, list| {
                    list.tokens.iter().try_for_each(|token| write_token(out, token))
                })
            }
            TokenAction::Revoke { id } => {
                let ledger = context.ledger()?;
                let id = id.parse().or_else(|_| ledger.token_id_of(&id))?;
                context.print(&ledger.revoke_token(id)?, write_token)
            }
        }
    }
}

#[derive(Args)]
pub struct Roster {
    #[command(subcommand)]
    action: Option<RosterAction>,
}

#[derive(Subcommand)]
enum RosterAction {
    /// List the reviewers
    List,
    /// Add reviewers. From the first on, any other is refused
    Add {
        #[arg(required = true, value_name = "REVIEWER")]
        reviewers: Vec<Producer>,
    },
    /// Remove a reviewer; their records stay
    Remove { reviewer: Producer },
}

impl Roster {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = if matches!(self.action, Some(RosterAction::Add { .. })) {
            context.writable_ledger()?
        } else {
            context.ledger()?
        };
        match self.action {
            Some(RosterAction::Add { reviewers }) => {
                reviewers.iter().try_for_each(|reviewer| ledger.add_reviewer(reviewer))?
            }
            Some(RosterAction::Remove { reviewer }) => ledger.remove_reviewer(&reviewer)?,
            Some(RosterAction::List) | None => {}
        }
        context.print(&listing::Roster { reviewers: ledger.roster()? }, |out, roster| match roster
            .reviewers
            .as_deref()
        {
            None => writeln!(out, "There is no roster, so any reviewer may write."),
            Some([]) => writeln!(out, "The roster is empty, so no reviewer may write."),
            Some(reviewers) => {
                reviewers.iter().try_for_each(|reviewer| writeln!(out, "{}", Plain(reviewer)))
            }
        })
    }
}

#[derive(Args)]
pub struct ProducerKey {
    #[command(subcommand)]
    action: KeyAction,
}

#[derive(Subcommand)]
enum KeyAction {
    /// Write a new secret key to a file, and print its public key. Needs no ledger
    New {
        /// Where to keep the secret; it must not exist yet
        file: PathBuf,
    },
    /// Register a public key. From then on, the producer's records must be signed
    Add {
        /// Whose key it is
        producer: Producer,
        /// An Ed25519 public key, as 64 hex digits
        public_key: String,
    },
    /// List the registered keys
    List,
    /// Take a key out of service; what it signed stays good
    Revoke {
        /// Its id, as listed
        id: Seq,
    },
}

fn write_key(out: &mut dyn Write, key: &RegisteredKey) -> io::Result<()> {
    writeln!(
        out,
        "{}  {}  {}{}",
        key.id,
        Plain(&key.producer),
        key.public_key,
        if key.revoked { "  REVOKED" } else { "" }
    )
}

impl ProducerKey {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let key = match self.action {
            KeyAction::New { file } if file.symlink_metadata().is_ok() => {
                return Err(Error::Invalid(format!("{} exists already", file.display())));
            }
            KeyAction::New { file } => {
                let (key, mut destination) =
                    (whyledger::ProducerKey::generate(), Destination::create(&file)?);
                writeln!(destination.writer(), "{}", key.secret_hex())?;
                destination.finish(false)?;
                return context.print(&json!({"publicKey": key.public_hex()}), |out, _| {
                    writeln!(out, "{}", key.public_hex())
                });
            }
            KeyAction::List => {
                let keys = context.ledger()?.producer_keys()?;
                return context.print(&listing::ProducerKeys { keys }, |out, list| {
                    list.keys.iter().try_for_each(|key| write_key(out, key))
                });
            }
            KeyAction::Add { producer, public_key } => {
                context.writable_ledger()?.add_producer_key(&producer, &public_key)?
            }
            KeyAction::Revoke { id } => context.ledger()?.revoke_producer_key(id)?,
        };
        context.print(&key, write_key)
    }
}
