//! The organizations of one data folder. A token names its own, and reaches no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::{HeaderMap, StatusCode, header};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};
use whyledger::{DEFAULT_ORG, Error, Ledger, LogError, Options, Seq, Token, telemetry::UNRESOLVED};

use crate::{console::Sessions, follower::Follower, limits, metrics::Metrics, problem::Problem};

pub(crate) const API_KEY: &str = "x-api-key";

/// One organization's ledger, and its share of the server.
pub(crate) struct Org {
    /// With every right; requests get a handle of their own.
    pub ledger: Ledger,
    pub metrics: Metrics,
    /// A permit for each byte of request bodies in memory.
    pub buffered_bytes: Arc<Semaphore>,
    follower: Follower,
    streams: Mutex<HashMap<Option<Seq>, usize>>,
}

/// One of a token's long replies.
pub(crate) struct StreamPermit(Arc<Org>, Option<Seq>);

impl Org {
    /// Each long reply holds a thread or a connection, so no token may have them all.
    pub fn stream_permit(self: &Arc<Self>, ledger: &Ledger) -> Result<StreamPermit, Problem> {
        let mut streams = self.streams.lock();
        let count = streams.entry(ledger.token_id()).or_default();
        if *count >= limits::STREAMS_PER_TOKEN {
            let why = format!(
                "a token may receive at most {} long replies at once",
                limits::STREAMS_PER_TOKEN
            );
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        *count += 1;
        Ok(StreamPermit(self.clone(), ledger.token_id()))
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        self.0.streams.lock().entry(self.1).and_modify(|count| *count -= 1);
    }
}

/// What all requests share.
pub(crate) struct Orgs {
    options: Options,
    open: RwLock<HashMap<String, Arc<Org>>>,
    /// Held while a ledger is opened, so that each is opened once.
    opening: Mutex<()>,
    pub patience: Duration,
    pub sessions: Sessions,
    /// Turns true when the server is to stop.
    pub stopping: watch::Sender<bool>,
}

/// The token of a request.
pub(crate) fn secret(headers: &HeaderMap) -> Result<&str, Problem> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = text(header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let bearer =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
    let missing = || {
        Problem::new(StatusCode::UNAUTHORIZED, "send a token, as \"Authorization: Bearer TOKEN\"")
    };
    bearer.or_else(|| text(API_KEY)).map(str::trim).ok_or_else(missing)
}

impl Orgs {
    pub fn new(options: Options, patience: Duration, sessions: Sessions) -> Self {
        Self {
            options: options.caller_catches_up(),
            open: RwLock::default(),
            opening: Mutex::default(),
            patience,
            sessions,
            stopping: watch::Sender::new(false),
        }
    }

    /// The organization, opened if it is not yet, or anew if it writes no more. It may block.
    pub fn open(&self, name: &str) -> Result<Arc<Org>, Error> {
        let usable = || self.open.read().get(name).cloned();
        let usable = || usable().filter(|org| !org.ledger.is_stopped());
        if let Some(org) = usable() {
            return Ok(org);
        }
        let _opening = self.opening.lock();
        if let Some(org) = usable() {
            return Ok(org);
        }
        let ledger = self.options.clone().org(name).open_existing()?;
        ledger.notices()?.iter().for_each(|notice| tracing::warn!(org = name, "{notice}"));
        let buffered_bytes = Arc::new(Semaphore::new(limits::BUFFERED_BYTES));
        let org = Arc::new(Org {
            ledger,
            metrics: Metrics::new(),
            buffered_bytes,
            streams: Mutex::default(),
            follower: Follower::default(),
        });
        self.open.write().insert(name.into(), org.clone());
        Ok(org)
    }

    /// The organization that `secret` names, and a handle with its rights. Whether an organization
    /// exists, or what state it is in, is nothing that an unchecked token learns.
    pub async fn authenticate(
        self: &Arc<Self>,
        secret: &str,
    ) -> Result<(Arc<Org>, Ledger), Problem> {
        let name = Token::org_of(secret).ok_or(Error::Unauthenticated)?;
        let org = self.ready(name).await;
        match org.and_then(|org| Ok((org.ledger.authenticate(secret)?, org))) {
            Ok((ledger, org)) => Ok((org, ledger)),
            Err(Error::Log(error)) if !matches!(*error, LogError::Missing(_)) => {
                Err(Problem::internal(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the token cannot be checked",
                    &error,
                ))
            }
            Err(_) => Err(Error::Unauthenticated.into()),
        }
    }

    /// An organization, and a handle for someone without a token. That it does not exist looks
    /// like a `ctx_token` that it does not know.
    pub async fn admit_stranger(
        self: &Arc<Self>,
        name: Option<String>,
    ) -> Result<(Arc<Org>, Ledger), Problem> {
        let org = self.ready(name.as_deref().unwrap_or(DEFAULT_ORG)).await;
        let org = org.map_err(|_| Error::NotFound(UNRESOLVED.into()))?;
        Ok((org.clone(), org.ledger.for_stranger()))
    }

    /// The organization, once nothing that it has to catch up on can block.
    async fn ready(self: &Arc<Self>, name: &str) -> Result<Arc<Org>, Error> {
        let known = self.open.read().get(name).cloned();
        if let Some(org) = known {
            if org.ledger.is_in_database() {
                org.follower.catch_up(&org.ledger).await?;
            }
            if !org.ledger.needs_reindexing() {
                return Ok(org);
            }
        }
        let (orgs, name) = (self.clone(), name.to_owned());
        let open = move || {
            orgs.open(&name)
                .and_then(|org| org.ledger.catch_up().and(org.ledger.size()).map(|_| org))
        };
        tokio::task::spawn_blocking(open).await.unwrap_or(Err(Error::Unauthenticated))
    }

    /// Fails unless its database, if it has one, answers for some organization.
    pub async fn check_ready(&self) -> Result<(), Problem> {
        let mut outcome = Ok(());
        for org in self.all().into_iter().filter(|org| org.ledger.is_in_database()).take(2) {
            outcome = org.follower.catch_up(&org.ledger).await;
            if outcome.is_ok() {
                break;
            }
        }
        Ok(outcome?)
    }

    /// Those that are open.
    pub fn all(&self) -> Vec<Arc<Org>> {
        self.open.read().values().cloned().collect()
    }
}
