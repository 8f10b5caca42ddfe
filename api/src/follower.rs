//! A node answers a request only once it has all that the database had when the request came. The
//! requests that arrive meanwhile share the next question to the database.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::oneshot, task::spawn_blocking, time::timeout};
use whyledger::{Error, Ledger, LogError};

const PATIENCE: Duration = Duration::from_secs(20);

type Waiter = oneshot::Sender<Result<(), String>>;

/// The requests that wait; `None` while nobody is asking the database.
#[derive(Default)]
pub(crate) struct Follower(Arc<Mutex<Option<Vec<Waiter>>>>);

impl Follower {
    pub async fn catch_up(&self, ledger: &Ledger) -> Result<(), Error> {
        let (waiter, news) = oneshot::channel();
        let is_first = {
            let mut waiting = self.0.lock();
            let is_first = waiting.is_none();
            waiting.get_or_insert_default().push(waiter);
            is_first
        };
        if is_first {
            let (waiting, ledger) = (self.0.clone(), ledger.clone());
            spawn_blocking(move || {
                while let Some(waiters) = next(&waiting) {
                    let outcome = ledger.catch_up().map_err(|error| error.to_string());
                    waiters.into_iter().for_each(|waiter| drop(waiter.send(outcome.clone())));
                }
            });
        }
        let outcome = timeout(PATIENCE, news).await.ok().and_then(Result::ok);
        Ok(outcome
            .unwrap_or_else(|| Err("it does not answer".into()))
            .map_err(LogError::Database)?)
    }
}

fn next(waiting: &Mutex<Option<Vec<Waiter>>>) -> Option<Vec<Waiter>> {
    let mut waiting = waiting.lock();
    let waiters = waiting.take().filter(|waiters| !waiters.is_empty())?;
    *waiting = Some(Vec::new());
    Some(waiters)
}
