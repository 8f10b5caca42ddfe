//! Keeps refusals from filling the disk: past a rate, a token's are merged into one entry with a count.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use parking_lot::Mutex;
use whyledger_ledger::Sealer;
use whyledger_schema::{Action, Code, Control, GapCode, Seq, Signal};

use super::Admission;
use crate::{Result, access::Access, ledger::Shared};

const ENTRIES_PER_WINDOW: u32 = 60;
const WINDOW: Duration = Duration::from_secs(60);
/// How long merged refusals wait to be written, unless the gaps are asked for sooner.
pub(crate) const MERGE_FOR: Duration = Duration::from_secs(5);

/// One or more refusals: who, and which rules, but none of the refused content.
#[derive(Clone, Debug, Default)]
pub(super) struct Refused {
    pub rules: BTreeSet<Code>,
    pub producer: Option<String>,
    pub token: Option<Seq>,
    pub count: u64,
}

impl Refused {
    pub fn entry(&self) -> (Signal, Control) {
        let names = self.rules.iter().map(|rule| rule.name()).collect::<Vec<_>>().join(", ");
        let batches = if self.count > 1 {
            format!("{} batches were", self.count)
        } else {
            "a batch was".into()
        };
        let control = Control {
            code: Some(GapCode::Refused),
            rules: self.rules.iter().copied().collect(),
            producer: self.producer.clone(),
            token: self.token,
            count: Some(self.count).filter(|count| *count > 1),
            ..Control::action(Action::Gap, Vec::new())
        };
        (
            Sealer::audit_signal(Action::Gap, None, &format!("{batches} refused: {names}"))
                .detail("code", GapCode::Refused.name()),
            control,
        )
    }
}

struct Window {
    since: Instant,
    entries: u32,
    merged: Option<(Instant, Refused)>,
}

/// Each token's recent refusals, in this process.
#[derive(Default)]
pub(crate) struct Refusals(Mutex<HashMap<Seq, Window>>);

impl Refusals {
    /// Gives `refused` back if it may have an entry of its own, and otherwise keeps it.
    pub(super) fn pass(&self, refused: Refused) -> Option<Refused> {
        let Some(token) = refused.token else { return Some(refused) };
        let mut windows = self.0.lock();
        let window = windows.entry(token).or_insert_with(|| Window {
            since: Instant::now(),
            entries: 0,
            merged: None,
        });
        if window.since.elapsed() >= WINDOW {
            (window.since, window.entries) = (Instant::now(), 0);
        }
        if window.entries < ENTRIES_PER_WINDOW {
            window.entries += 1;
            return Some(refused);
        }
        window.merge(refused);
        None
    }
}

impl Window {
    fn merge(&mut self, refused: Refused) {
        match &mut self.merged {
            Some((_, merged)) => {
                merged.count += refused.count;
                merged.rules.extend(refused.rules);
                merged.producer.take_if(|producer| Some(&*producer) != refused.producer.as_ref());
            }
            none => *none = Some((Instant::now(), refused)),
        }
    }
}

impl Shared {
    /// Writes the merged refusals that have waited at least `age`.
    pub fn write_merged_refusals(&self, age: Duration) -> Result<()> {
        let take = |window: &mut Window| {
            window.merged.take_if(|(since, _)| since.elapsed() >= age).map(|(_, merged)| merged)
        };
        let due: Vec<_> = self.refusals.0.lock().values_mut().filter_map(take).collect();
        if due.is_empty() {
            return Ok(());
        }
        let written = self.log.transact(|transaction| {
            let mut admission = Admission::new(self, transaction, Access::owner().into());
            due.iter()
                .map(Refused::entry)
                .try_for_each(|(signal, control)| admission.write_own(&signal, control).map(drop))
        });
        written.inspect_err(|_| {
            let mut windows = self.refusals.0.lock();
            for refused in due {
                refused
                    .token
                    .and_then(|token| windows.get_mut(&token))
                    .into_iter()
                    .for_each(|window| window.merge(refused.clone()));
            }
        })
    }
}
