//! `serve`.

use std::{collections::BTreeMap, io::Write, path::PathBuf, time::Duration};

use clap::{Args, builder::BoolishValueParser};
use serde_json::json;
use tracing::level_filters::LevelFilter;
use whyledger::{DEFAULT_ORG, Ledger, Result};
use whyledger_api::{Server, Settings, Witness, limits};

use crate::context::{Answer, Context};

#[derive(Args)]
pub struct Serve {
    /// The host and port
    #[arg(long, env = "WHYLEDGER_LISTEN", default_value = "127.0.0.1:7447", value_name = "ADDR")]
    listen: String,
    /// A PEM certificate chain, to serve HTTPS
    #[arg(long, env = "WHYLEDGER_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM key of that certificate
    #[arg(long, env = "WHYLEDGER_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen beyond loopback without TLS, as behind a proxy that ends it
    #[arg(long, env = "WHYLEDGER_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new())]
    allow_plaintext: bool,
    /// A witness to cosign checkpoints; repeat it, or separate them with commas
    #[arg(
        long = "witness",
        env = "WHYLEDGER_WITNESS",
        value_name = "KEY@URL",
        value_delimiter = ','
    )]
    witnesses: Vec<Witness>,
    /// The most open connections
    #[arg(long, env = "WHYLEDGER_MAX_CONNECTIONS", default_value_t = limits::CONNECTIONS, value_name = "COUNT")]
    max_connections: usize,
    /// How long a client may take over its headers, or pause in a body
    #[arg(long, env = "WHYLEDGER_TIMEOUT", default_value_t = limits::PATIENCE.as_secs(), value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// What goes to standard error, a JSON object to a line: error, warn, info (each request too) or off
    #[arg(long, env = "WHYLEDGER_LOG", default_value = "info", value_name = "LEVEL")]
    log: LevelFilter,
}

impl Serve {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let server = self.bind(context)?;
        let (termination, url, tokens) =
            (server.termination()?, server.url(), first_tokens(context)?);
        context.print(&json!({"url": url, "tokens": tokens}), |out, _| {
            tokens.iter().try_for_each(|(org, token)| {
                writeln!(out, "Admin token for {org}, shown only this once: {token}")
            })?;
            writeln!(out, "Listening on {url}")
        })?;
        context.out.flush()?;
        server.run(termination).map(|()| Answer::Yes)
    }

    /// Starts the log, and takes the port.
    pub fn bind(self, context: &Context) -> Result<Server> {
        let Self {
            listen,
            tls_cert,
            tls_key,
            allow_plaintext,
            witnesses,
            max_connections,
            timeout,
            log,
        } = self;
        tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_target(false)
            .with_max_level(log)
            .with_writer(std::io::stderr)
            .init();
        let patience = Duration::from_secs(timeout);
        let tls = tls_cert.zip(tls_key);
        Server::bind(
            context.options(),
            Settings { listen, tls, allow_plaintext, witnesses, max_connections, patience },
        )
    }
}

/// An admin token for each organization that has never had a token. An empty folder gets a ledger.
fn first_tokens(context: &Context) -> Result<BTreeMap<String, String>> {
    let mut orgs = context.options().orgs()?;
    orgs.extend(context.org.clone().or(orgs.is_empty().then(|| DEFAULT_ORG.into())));
    let prepare = |ledger: Ledger| {
        // A node's key comes from outside, and it would otherwise take writes that it cannot sign.
        if ledger.is_in_database() {
            ledger.check_key()?;
        }
        ledger.first_token()
    };
    let mut tokens = BTreeMap::new();
    for org in &orgs {
        match context.options().org(org).open().and_then(prepare) {
            Ok(made) => tokens.extend(made.map(|made| (org.clone(), made.token))),
            Err(error)
                if orgs.iter().all(|other| other == org) || context.org.as_ref() == Some(org) =>
            {
                return Err(error);
            }
            // One damaged ledger must not keep the others from being served.
            Err(cause) => tracing::error!(org, %cause, "a ledger cannot be prepared"),
        }
    }
    Ok(tokens)
}
