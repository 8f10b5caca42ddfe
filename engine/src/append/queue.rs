//! Group commit. Whoever finds nobody committing commits for all who are waiting.

use std::{
    cell::Cell,
    collections::VecDeque,
    mem,
    sync::{Arc, mpsc::sync_channel},
};

use parking_lot::Mutex;
use whyledger_ledger::Transaction;
use whyledger_schema::Receipt;

use super::{Admission, batch::Batch};
use crate::{Error, LogError, Result, access::Access, ledger::Shared};

/// Batches share a commit up to this size, far below a commit's limit, so none can overfill it for another.
const SHARED_BYTES: usize = 16 << 20;
/// How much may wait before a caller that does not block is turned away.
const WAITING_BATCHES: usize = 4096;
const WAITING_BYTES: usize = 256 << 20;

type Outcome = Result<Vec<Receipt>>;
type Done = Box<dyn FnOnce(Outcome) + Send>;

/// Runs a task on a thread that may block, such as one of an async runtime's blocking pool.
pub type Spawn = fn(Box<dyn FnOnce() + Send>);

/// How a job that has come first in the queue gets its commit.
enum Leader {
    /// Its caller is waiting, and is woken to commit.
    Caller(Box<dyn Fn() + Send>),
    Spawned(Spawn),
}

struct Job {
    batch: Batch,
    access: Arc<Access>,
    leader: Leader,
    done: Cell<Option<Done>>,
}

impl Job {
    /// Only the first answer counts.
    fn answer(&self, outcome: Outcome) {
        if let Some(done) = self.done.take() {
            done(outcome);
        }
    }
}

#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    waiting_bytes: usize,
    has_leader: bool,
}

impl State {
    /// Queues `job`, and tells whether its caller is to find a leader.
    fn push(&mut self, job: Job) -> bool {
        self.waiting_bytes += job.batch.size_bytes;
        self.waiting.push_back(job);
        !mem::replace(&mut self.has_leader, true)
    }

    /// The first job, and as many after it as may share its commit.
    fn take_jobs(&mut self) -> Vec<Job> {
        let totals = self.waiting.iter().scan(0, |bytes, job| {
            *bytes += job.batch.size_bytes;
            Some(*bytes)
        });
        let count = totals.take_while(|bytes| *bytes <= SHARED_BYTES).count().max(1);
        let jobs: Vec<_> = self.waiting.drain(..count).collect();
        self.waiting_bytes -= jobs.iter().map(|job| job.batch.size_bytes).sum::<usize>();
        jobs
    }
}

/// The right to commit. Dropping it passes it on, so that even a panic leaves nobody waiting.
struct Lead(Arc<Shared>);

impl Drop for Lead {
    fn drop(&mut self) {
        let mut state = self.0.queue.0.lock();
        match state.waiting.front().map(|job| &job.leader) {
            None => state.has_leader = false,
            Some(Leader::Caller(wake)) => wake(),
            Some(&Leader::Spawned(spawn)) => {
                drop(state);
                spawn_leader(spawn, self.0.clone());
            }
        }
    }
}

fn spawn_leader(spawn: Spawn, shared: Arc<Shared>) {
    spawn(Box::new(move || {
        let lead = Lead(shared.clone());
        let is_ours = |job: &Job| matches!(job.leader, Leader::Spawned(_));
        let mut finished = commit(&shared);
        while shared.queue.0.lock().waiting.front().is_some_and(is_ours) {
            finish(&shared, finished);
            finished = commit(&shared);
        }
        drop(lead);
        finish(&shared, finished);
    }));
}

/// Commits the jobs at the front of the queue.
fn commit(shared: &Shared) -> impl Iterator<Item = (Job, Outcome)> + use<> {
    let jobs = shared.queue.0.lock().take_jobs();
    let stage = |transaction: &mut Transaction<'_>| {
        let mut admission = Admission::new(shared, transaction, jobs[0].access.clone());
        let admit = |job: &Job| {
            admission.access = job.access.clone();
            admission.admit(&job.batch, false)
        };
        Ok::<_, LogError>(jobs.iter().map(admit).collect::<Vec<_>>())
    };
    // A caller who blocks may go on to read without catching up, so it waits for the cache too.
    let committed = shared.log.transact_untidily(stage, |outcomes| {
        for (job, outcome) in jobs.iter().zip(outcomes) {
            if matches!(job.leader, Leader::Spawned(_)) {
                job.answer(mem::replace(outcome, Ok(Vec::new())));
            }
        }
    });
    let outcomes = committed.unwrap_or_else(|error| {
        let error = Arc::new(error);
        jobs.iter().map(|_| Err(Error::Log(error.clone()))).collect()
    });
    jobs.into_iter().zip(outcomes)
}

/// Nobody else's answer waits for the index to be tidied.
fn finish(shared: &Shared, outcomes: impl Iterator<Item = (Job, Outcome)>) {
    outcomes.for_each(|(job, outcome)| job.answer(outcome));
    shared.log.tidy();
}

/// Commits `batch`, and waits for that.
pub(super) fn submit(shared: &Arc<Shared>, batch: Batch, access: Arc<Access>) -> Outcome {
    // `None` means that the batch is first in the queue, and its caller is to commit.
    let (wake, inbox) = sync_channel::<Option<Outcome>>(1);
    let reply = wake.clone();
    let leader = Leader::Caller(Box::new(move || drop(wake.send(None))));
    let done: Done = Box::new(move |outcome| drop(reply.send(Some(outcome))));
    let job = Job { batch, access, leader, done: Some(done).into() };
    let mut leads = shared.queue.0.lock().push(job);
    loop {
        if leads {
            let lead = Lead(shared.clone());
            let finished = commit(shared);
            drop(lead);
            finish(shared, finished);
        }
        match inbox.recv() {
            Ok(Some(outcome)) => return outcome,
            Ok(None) => leads = true,
            Err(_) => {
                return Err(
                    LogError::UnknownOutcome("the committing thread panicked".into()).into()
                );
            }
        }
    }
}

/// Queues `batch`, and has `done` called once it is committed or refused.
pub(super) fn submit_later(
    shared: &Arc<Shared>,
    batch: Batch,
    access: Arc<Access>,
    spawn: Spawn,
    done: Done,
) {
    let mut state = shared.queue.0.lock();
    if state.waiting.len() >= WAITING_BATCHES || state.waiting_bytes >= WAITING_BYTES {
        drop(state);
        return done(Err(Error::Overloaded));
    }
    if state.push(Job { batch, access, leader: Leader::Spawned(spawn), done: Some(done).into() }) {
        drop(state);
        spawn_leader(spawn, shared.clone());
    }
}
