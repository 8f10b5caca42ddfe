//! `checkpoint`, `key` and `prove`: each prints just its text, ready for a file.

use clap::{Args, Subcommand};
use serde_json::json;
use whyledger::{Error, Result, listing::KeyList};

use crate::context::{Answer, Context};

#[derive(Args)]
pub struct Checkpoint {
    /// The newest that a witness has cosigned, instead of the newest
    #[arg(long)]
    witnessed: bool,
}

impl Checkpoint {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let note =
            if self.witnessed { ledger.witnessed_checkpoint()? } else { ledger.checkpoint()? };
        let parsed = whyledger::Checkpoint::parse_unverified(&note)
            .map_err(|error| Error::Invalid(error.to_string()))?;
        let report = json!({"checkpoint": note, "origin": parsed.origin, "size": parsed.size, "root": parsed.root});
        context.print(&report, |out, _| write!(out, "{note}"))
    }
}

#[derive(Args)]
pub struct Key {
    #[command(subcommand)]
    action: Option<Action>,
    /// Every key that the ledger has had, oldest first
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Take a new key. The earlier ones sign beside it until they are retired
    Rotate,
    /// Stop signing with every key but the newest
    Retire,
}

impl Key {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let keys = match self.action {
            None => ledger.keys()?,
            Some(Action::Rotate) => ledger.rotate_key()?,
            Some(Action::Retire) => ledger.retire_keys()?,
        };
        context.print(&KeyList::from(keys), |out, keys| {
            writeln!(out, "{}", if self.all { keys.all.join("\n") } else { keys.key.clone() })
        })
    }
}

#[derive(Args)]
pub struct Prove {
    /// The record's id
    id: String,
}

impl Prove {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let ledger = context.ledger()?;
        let (record, proof) = (ledger.get(&self.id)?, ledger.prove(&self.id)?.to_string());
        context.print(
            &json!({"id": record.id(), "seq": record.seq(), "hash": record.hash(), "proof": proof}),
            |out, _| write!(out, "{proof}"),
        )
    }
}
