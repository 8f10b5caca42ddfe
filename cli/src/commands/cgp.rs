//! The Context Graph Protocol: trust, proofs and usage as a host, and serving as a provider.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::{Args, Subcommand};
use whyledger::{
    Producer, ProducerKey, Result, Visibility,
    cgp::{
        FrameProof, FrameUses, ImportedFrame, KeyStatus, Provider, ProviderOptions, TrustTerms,
        TrustedKey, Usage, UsageFilter,
    },
    time::{self, Micros},
    views::terminal::{Plain, clipped, counted},
};

use crate::context::{Answer, Context, say};

/// How many frames an import shows to a person.
const SHOWN: usize = 50;

#[derive(Args)]
pub struct Cgp {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Trust a provider's key; then `import --provider LOCAL_ID` checks its frames
    Trust {
        /// Your own id for the provider
        local_id: String,
        /// The name that it declares in its handshake
        #[arg(long, value_name = "DECLARED")]
        name: String,
        /// What its attestations call the key
        #[arg(long, value_name = "ID")]
        key_id: String,
        /// The Ed25519 public key, as 64 hex digits
        #[arg(long, value_name = "HEX")]
        public_key: String,
        /// The first time or day at which frames may arrive
        #[arg(long, value_name = "TIME", value_parser = time::earliest)]
        not_before: Option<Micros>,
        /// The last
        #[arg(long, value_name = "TIME", value_parser = time::latest)]
        not_after: Option<Micros>,
    },
    /// List the providers' keys that are or were trusted
    Keys,
    /// End the trust in a provider's key; the verdicts that it gave stay
    Revoke {
        /// Your own id for the provider
        local_id: String,
        /// What its attestations call the key
        #[arg(long, value_name = "ID")]
        key_id: String,
    },
    /// Check an imported frame again, and show its signature and inclusion proof
    Proof {
        /// The id of the frame's record
        id: String,
    },
    /// Record which frames were selected, rendered and cited; each stage implies those before it
    Use {
        /// Who used them
        #[arg(long, value_name = "PRODUCER")]
        by: Producer,
        /// The record of the answer that they were used for
        #[arg(long, value_name = "ID")]
        answer: Option<String>,
        /// The records of frames that were chosen for the prompt
        #[arg(long, value_name = "ID", num_args = 1..)]
        selected: Vec<String>,
        /// Those that were put before the model
        #[arg(long, value_name = "ID", num_args = 1..)]
        rendered: Vec<String>,
        /// Those that the answer cites
        #[arg(long, value_name = "ID", num_args = 1..)]
        cited: Vec<String>,
    },
    /// Show each provider's token total, the frames behind it, and how they were used
    Usage {
        /// Only this provider
        #[arg(long, value_name = "LOCAL_ID")]
        provider: Option<String>,
        /// Recorded at or after this time or day
        #[arg(long, value_name = "TIME", value_parser = time::earliest)]
        since: Option<Micros>,
        /// Recorded at or before this time or day
        #[arg(long, value_name = "TIME", value_parser = time::latest)]
        until: Option<Micros>,
        /// Leave out the frames
        #[arg(long)]
        totals: bool,
    },
    /// Be a provider on standard input and output, serving records as signed frames
    Serve {
        #[command(flatten)]
        signer: Signer,
        /// The highest level of record that is served: public, internal or restricted
        #[arg(long, value_name = "LEVEL", default_value_t)]
        clearance: Visibility,
        /// Send only the signed root, from which a host can derive each frame's proof
        #[arg(long)]
        no_inline_proofs: bool,
    },
    /// Print the name and the public key with which `cgp serve` signs
    Identity(Signer),
}

#[derive(Args)]
struct Signer {
    /// The name that the provider declares
    #[arg(long, default_value_t = ProviderOptions::default().name)]
    name: String,
    /// The secret key that signs frames, made if it is missing [default: beside the ledger's key]
    #[arg(long, value_name = "FILE", env = "WHYLEDGER_CGP_KEY_FILE")]
    signing_key: Option<PathBuf>,
}

impl Signer {
    fn provider(self, context: &mut Context, options: ProviderOptions) -> Result<Provider> {
        let ledger = context.ledger()?;
        let file = self.signing_key.unwrap_or_else(|| context.options().provider_key_file());
        let options = ProviderOptions { name: self.name, ..options };
        ledger.provider(&ProducerKey::read_or_create(&file)?, options)
    }
}

impl Cgp {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        match self.action {
            Action::Trust { local_id, name, key_id, public_key, not_before, not_after } => {
                let terms = TrustTerms { name, key_id, not_before, not_after };
                let key =
                    context.writable_ledger()?.trust_provider(&local_id, &public_key, terms)?;
                context.print(&key, write_key)
            }
            Action::Keys => {
                let keys = context.ledger()?.provider_keys()?;
                context.print(&keys, |out, list| match &list.keys[..] {
                    [] => writeln!(out, "No provider's key is trusted."),
                    keys => keys.iter().try_for_each(|key| write_key(out, key)),
                })
            }
            Action::Revoke { local_id, key_id } => {
                let key = context.ledger()?.revoke_provider_key(&local_id, &key_id)?;
                context.print(&key, write_key)
            }
            Action::Proof { id } => {
                let proof = context.ledger()?.frame_proof(id)?;
                context.print(&proof, write_proof)
            }
            Action::Use { by, answer, selected, rendered, cited } => {
                let uses = FrameUses { answer, selected, rendered, cited };
                let recorded = context.ledger()?.record_frame_uses(&by, &uses)?;
                context.print(&recorded, |out, recorded| {
                    writeln!(
                        out,
                        "Recorded the use of {}.",
                        counted(recorded.receipts.len(), "frame")
                    )
                })
            }
            Action::Usage { provider, since, until, totals } => {
                let filter = UsageFilter { provider, since, until, totals_only: totals };
                let usage = context.ledger()?.frame_usage(&filter)?;
                context.print(&usage, write_usage)
            }
            Action::Serve { signer, clearance, no_inline_proofs } => {
                let options = ProviderOptions {
                    clearance,
                    inline_proofs: !no_inline_proofs,
                    ..ProviderOptions::default()
                };
                let provider = signer.provider(context, options)?;
                if io::IsTerminal::is_terminal(&io::stdin()) {
                    say("note", &"waiting for a host's envelopes, one to a line");
                }
                provider.serve(io::stdin().lock(), &mut context.out).map(|()| Answer::Yes)
            }
            Action::Identity(signer) => {
                let identity = signer.provider(context, ProviderOptions::default())?.identity();
                context.print(&identity, |out, identity| {
                    let name = super::demo::quoted(&identity.name);
                    let (key_id, key) = (&identity.key_id, &identity.public_key);
                    writeln!(out, "--name {} --key-id {key_id} --public-key {key}", Plain(name))
                })
            }
        }
    }
}

fn write_key(out: &mut dyn Write, key: &TrustedKey) -> io::Result<()> {
    let [provider, name, key_id] = [&key.provider, &key.name, &key.key_id].map(Plain);
    write!(out, "{provider}  declares {name}  key {key_id}  {}", key.public_key)?;
    key.not_before.iter().try_for_each(|at| write!(out, "  from {at}"))?;
    key.not_after.iter().try_for_each(|at| write!(out, "  until {at}"))?;
    match key.status {
        KeyStatus::Trusted => writeln!(out),
        ended => writeln!(out, "  {}", ended.name().to_uppercase()),
    }
}

fn text_check(content_matches: Option<bool>) -> &'static str {
    match content_matches {
        Some(true) => "text matches its digest",
        Some(false) => "text does NOT match its digest",
        None => "no text or no digest",
    }
}

/// The first frames of an import, a line each.
pub fn write_frames(out: &mut dyn Write, frames: &[ImportedFrame]) -> io::Result<()> {
    for frame in frames.iter().take(SHOWN) {
        let (name, text) = (clipped(&frame.frame_id, 200), text_check(frame.content_matches));
        let erased = if frame.erased { "; erased earlier, so not stored again" } else { "" };
        writeln!(out, "{}  {name}\n    {}; {text}{erased}", frame.id, frame.verdict)?;
    }
    match frames.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "And {}, which --json lists.", counted(more, "more frame")),
    }
}

fn write_proof(out: &mut dyn Write, proof: &FrameProof) -> io::Result<()> {
    let mut row = |name: &str, text: &str| writeln!(out, "{name:<15}{}", Plain(text));
    row("verdict", &format!("{}; {}", proof.verdict, text_check(proof.content_matches)))?;
    row("provider", &proof.provider)?;
    row("declared name", proof.name.as_deref().unwrap_or("not known"))?;
    row("received at", &proof.received_at)?;
    // The key that verified says who signed; an attestation's own account of that is not signed.
    if let Some(key) = proof.key.as_ref().filter(|_| proof.verdict.is_signed()) {
        row("signed by", &format!("{}  {}  ({})", key.key_id, key.public_key, key.status))?;
    }
    for (name, sent) in [("commitment", &proof.attestation), ("root", &proof.result_attestation)] {
        if let Some(sent) = sent {
            row(name, &sent.signed_commitment)?;
            row("  signature", &sent.signature)?;
        }
    }
    let Some(inclusion) = &proof.inclusion_proof else { return Ok(()) };
    row("leaf", &format!("index {} of {}", inclusion.leaf_index, inclusion.leaf_count))?;
    (inclusion.path.iter()).try_for_each(|step| {
        row(if step.sibling_is_left { "  left" } else { "  right" }, &step.sibling)
    })
}

fn write_usage(out: &mut dyn Write, usage: &Usage) -> io::Result<()> {
    let stages = |[selected, rendered, cited]: [u64; 3]| {
        format!("{selected} selected, {rendered} rendered, {cited} cited")
    };
    for provider in &usage.providers {
        writeln!(
            out,
            "{}: {} for {} in {}; {}",
            Plain(&provider.provider),
            counted(provider.token_cost, "token"),
            counted(provider.frames_served, "frame"),
            counted(provider.results, "result"),
            stages([provider.selected, provider.rendered, provider.cited])
        )?;
        for used in &provider.frames {
            match &used.frame {
                Some(frame) => {
                    let digest = frame.content_digest.as_deref().unwrap_or("no digest");
                    writeln!(out, "  {}  {}", clipped(&frame.frame_id, 200), clipped(digest, 200))?
                }
                None => writeln!(out, "  {}  (erased or hidden)", used.records[0])?,
            }
            writeln!(
                out,
                "    {}, served {}; {}",
                counted(used.token_cost, "token"),
                counted(used.served, "time"),
                stages([used.selected, used.rendered, used.cited])
            )?;
        }
    }
    writeln!(out, "In all: {}.", counted(usage.token_cost, "token"))
}
