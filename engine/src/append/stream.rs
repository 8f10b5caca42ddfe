//! Appends input of any length in batches. The caller's thread reads, checks and hashes the next
//! batch while another commits the last, and a third tidies the index.

use std::{
    io::{ErrorKind, Read},
    sync::{
        Arc,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread,
};

use whyledger_ledger::{COMMIT_BYTES, Sealer, Transaction};
use whyledger_schema::{Receipt, Splitter};

use super::{Admission, batch::Batch};
use crate::{Error, Ledger, LogError, Result, access::Right, text};

const READ_BYTES: usize = 256 << 10;
const BATCH_BYTES: usize = 16 << 20;

/// How a stream is cut into batches.
#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    /// A batch is committed when it has this many records, or 16 MiB of them, or its input ends.
    pub batch_records: usize,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self { batch_records: 10_000 }
    }
}

/// A batch, and whether more input may follow it.
type Cut = (Batch, bool);

impl Ledger {
    /// Appends the records of `inputs` (each a name for messages, and JSON, a JSON array or NDJSON)
    /// in batches, and gives `committed` the receipts of each once it is durable.
    ///
    /// A child may come before its parents: its batch grows until it holds them. The first refusal
    /// ends the stream. What is stored is then exactly the records that `committed` was given,
    /// which are the first of the input.
    pub fn append_stream<R: Read>(
        &self,
        inputs: impl IntoIterator<Item = std::io::Result<(String, R)>>,
        options: StreamOptions,
        mut committed: impl FnMut(Vec<Receipt>) + Send,
    ) -> Result<()> {
        self.require(Right::Append)?;
        let (cuts, to_commit) = sync_channel(2);
        let (spent, to_drop) = sync_channel(4);
        thread::scope(|scope| {
            let (untidy, to_tidy) = sync_channel(1);
            scope.spawn(|| to_tidy.into_iter().for_each(|()| self.log().tidy()));
            let committed = move |receipts| {
                untidy.try_send(()).ok();
                committed(receipts);
            };
            let committer = scope.spawn(|| self.commit_cuts(to_commit, spent, committed));
            let sealer = Sealer::new(self.origin());
            let read = Cutter {
                options,
                sealer,
                batch: Batch::default(),
                cuts,
                to_drop,
                has_ended: false,
            }
            .read_all(inputs);
            committer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(read)
        })
    }

    fn commit_cuts(
        &self,
        cuts: Receiver<Cut>,
        spent: SyncSender<Batch>,
        mut committed: impl FnMut(Vec<Receipt>),
    ) -> Result<()> {
        let (mut waiting, mut tried_records) = (Batch::default(), 0);
        for (mut batch, more_may_follow) in cuts {
            if !waiting.is_empty() {
                waiting.items.append(&mut batch.items);
                batch = Batch {
                    items: std::mem::take(&mut waiting.items),
                    size_bytes: waiting.size_bytes + batch.size_bytes,
                    ..batch
                };
            }
            // A batch that has outgrown a commit waits no longer: its refusal names what it lacks.
            let may_wait = more_may_follow && batch.size_bytes < COMMIT_BYTES;
            // Trying again only at twice the size keeps a long wait linear.
            if batch.is_empty()
                || may_wait && !batch.is_faulty() && batch.items.len() < 2 * tried_records
            {
                waiting = batch;
                continue;
            }
            let stage = |transaction: &mut Transaction<'_>| {
                let mut admission = Admission::new(&self.shared, transaction, self.access.clone());
                Ok::<_, LogError>(admission.admit(&batch, may_wait))
            };
            let receipts = self.log().transact_untidily(stage, |_| {})??;
            waiting.items = batch.items.split_off(receipts.len());
            waiting.size_bytes = waiting.items.iter().map(|item| item.record.size_bytes()).sum();
            tried_records = waiting.items.len();
            committed(receipts);
            // Memory is freed faster by the thread that allocated it.
            spent.try_send(batch).ok();
        }
        Ok(())
    }
}

struct Cutter {
    options: StreamOptions,
    sealer: Sealer,
    batch: Batch,
    cuts: SyncSender<Cut>,
    to_drop: Receiver<Batch>,
    /// Set once a batch is faulty, or the committer has stopped.
    has_ended: bool,
}

impl Cutter {
    fn read_all<R: Read>(
        mut self,
        inputs: impl IntoIterator<Item = std::io::Result<(String, R)>>,
    ) -> Result<()> {
        for input in inputs {
            // Each input ends a batch, so that a faulty file takes no earlier one with it.
            self.cut(true);
            if self.has_ended {
                return Ok(());
            }
            let (name, input) = input?;
            self.read(&name.as_str().into(), text::utf8(input))
                .map_err(|error| Error::Io(error).in_file(&name))?;
        }
        self.cut(false);
        Ok(())
    }

    fn read(&mut self, name: &Arc<str>, mut input: impl Read) -> std::io::Result<()> {
        let (mut splitter, mut buffer) = (Splitter::default(), vec![0; READ_BYTES]);
        let (mut filled, mut unfinished) = (0, 0);
        while !self.has_ended {
            buffer.resize(buffer.len().max(filled + READ_BYTES / 2), 0);
            let count = match input.read(&mut buffer[filled..]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                count => count?,
            };
            filled += count;
            // A long record is parsed again only when twice as much of it has come.
            if count > 0 && unfinished > READ_BYTES / 4 && filled < 2 * unfinished {
                continue;
            }
            let used = splitter.split(&buffer[..filled], count == 0, |piece| {
                if !self.has_ended {
                    self.batch.push(piece, Some(name), &mut self.sealer);
                    let is_full = self.batch.items.len() >= self.options.batch_records
                        || self.batch.size_bytes >= BATCH_BYTES;
                    // The records under one signature are never parted.
                    if is_full && self.batch.open_group.is_none()
                        || self.batch.size_bytes >= COMMIT_BYTES
                    {
                        self.cut(true);
                    }
                }
            });
            buffer.copy_within(used..filled, 0);
            (filled, unfinished) = (filled - used, filled - used);
            if self.batch.is_faulty() {
                self.cut(true);
            }
            if count == 0 {
                break;
            }
        }
        Ok(())
    }

    fn cut(&mut self, more_may_follow: bool) {
        self.batch.end_input();
        if self.has_ended || self.batch.is_empty() && more_may_follow {
            return;
        }
        let items = Vec::with_capacity(self.batch.items.len());
        let batch = std::mem::replace(&mut self.batch, Batch { items, ..Batch::default() });
        self.has_ended = batch.is_faulty() | self.cuts.send((batch, more_may_follow)).is_err();
        self.to_drop.try_iter().for_each(drop);
    }
}
