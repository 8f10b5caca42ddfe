//! Group commit. A caller that finds nobody committing commits for all who are waiting.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        mpsc::{SyncSender, sync_channel},
    },
};

use parking_lot::Mutex;
use whyledger_ledger::Log;
use whyledger_schema::Receipt;

use super::{Admission, batch::Batch};
use crate::{Error, LogError, Result, access::Access};

/// Batches share a commit up to this size, far below a commit's limit, so none can overfill it for another.
const SHARED_BYTES: usize = 16 << 20;

type Outcome = Result<Vec<Receipt>>;

enum Message {
    Done(Outcome),
    /// The receiver's batch is first in the queue, and it is to commit.
    Lead,
}

struct Job {
    batch: Batch,
    access: Arc<Access>,
    reply: SyncSender<Message>,
}

#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    has_leader: bool,
}

/// Passes the lead on when dropped, so that even a panic leaves nobody waiting for good.
struct Lead<'a>(&'a Queue);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.has_leader =
            state.waiting.front().is_some_and(|next| next.reply.send(Message::Lead).is_ok());
    }
}

impl Queue {
    pub(super) fn submit(&self, log: &Arc<Log>, batch: Batch, access: Arc<Access>) -> Outcome {
        let (reply, inbox) = sync_channel(1);
        let mut state = self.0.lock();
        state.waiting.push_back(Job { batch, access, reply });
        let mut leads = !std::mem::replace(&mut state.has_leader, true);
        drop(state);
        loop {
            if leads {
                self.lead(log);
            }
            match inbox.recv() {
                Ok(Message::Done(outcome)) => return outcome,
                Ok(Message::Lead) => leads = true,
                Err(_) => {
                    return Err(
                        LogError::UnknownOutcome("the committing thread panicked".into()).into()
                    );
                }
            }
        }
    }

    fn lead(&self, log: &Arc<Log>) {
        let lead = Lead(self);
        let jobs = self.take_jobs();
        let committed = log.transact(|transaction| {
            let mut admission = Admission::new(log, transaction, jobs[0].access.clone());
            let admit = |job: &Job| {
                admission.access = job.access.clone();
                admission.admit(&job.batch, false)
            };
            Ok::<_, LogError>(jobs.iter().map(admit).collect::<Vec<_>>())
        });
        drop(lead);
        let outcomes = committed.unwrap_or_else(|error| {
            let error = Arc::new(error);
            jobs.iter().map(|_| Err(Error::Log(error.clone()))).collect()
        });
        for (job, outcome) in jobs.iter().zip(outcomes) {
            // Each caller waits until it has its outcome, so there is always a receiver.
            job.reply.send(Message::Done(outcome)).ok();
        }
    }

    /// The first job, and as many after it as may share its commit.
    fn take_jobs(&self) -> Vec<Job> {
        let mut state = self.0.lock();
        let mut bytes = 0;
        let fits = |job: &&Job| {
            bytes += job.batch.size_bytes;
            bytes <= SHARED_BYTES
        };
        let count = state.waiting.iter().take_while(fits).count().max(1);
        state.waiting.drain(..count).collect()
    }
}
