//! The records of one append, checked and hashed before any lock is taken.

use std::sync::Arc;

use whyledger_ledger::{Sealed, Sealer};
use whyledger_schema::{Entry, Fault, Place, limits};

/// A record, and where it stands in its input.
pub(crate) struct Item {
    pub record: Sealed,
    pub place: Place,
    pub file: Option<Arc<str>>,
}

impl Item {
    /// Turns a fault of this record into a fault of its input.
    pub fn locate(&self, fault: Fault) -> Fault {
        locate(fault, self.place, self.file.as_ref())
    }
}

fn locate(fault: Fault, place: Place, file: Option<&Arc<str>>) -> Fault {
    let mut fault = fault.at(place);
    fault.file = file.map(|file| file.to_string());
    fault
}

/// Why a batch is refused, and who sent the first faulty record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Refusal {
    pub faults: Vec<Fault>,
    pub producer: Option<String>,
}

impl Refusal {
    pub fn add(&mut self, fault: Fault, producer: Option<&str>) {
        if self.faults.is_empty() {
            self.producer = producer.map(Into::into);
        }
        if self.faults.len() < limits::FAULTS {
            self.faults.push(fault);
        }
    }

    pub fn blame(&mut self, item: &Item, fault: Fault) {
        self.add(item.locate(fault), Some(item.record.produced_by()));
    }
}

#[derive(Default)]
pub(crate) struct Batch {
    pub items: Vec<Item>,
    /// The faults found without looking at the ledger.
    pub refusal: Refusal,
    pub size_bytes: usize,
}

impl Batch {
    pub fn push(&mut self, entry: Entry, file: Option<&Arc<str>>, sealer: &mut Sealer) {
        match entry.draft {
            Ok(_) if self.is_faulty() => {}
            Ok(draft) => {
                self.size_bytes += draft.size_bytes();
                self.items.push(Item {
                    record: sealer.seal(draft),
                    place: entry.place,
                    file: file.cloned(),
                });
            }
            Err(faults) => {
                for fault in faults {
                    self.refusal
                        .add(locate(fault, entry.place, file), entry.refused_producer.as_deref());
                }
            }
        }
    }

    pub fn is_faulty(&self) -> bool {
        !self.refusal.faults.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && !self.is_faulty()
    }
}
