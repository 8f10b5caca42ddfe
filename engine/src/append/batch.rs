//! The records of one append, checked and hashed before any lock is taken.

use std::sync::Arc;

use whyledger_ledger::{BatchTree, Sealed, Sealer};
use whyledger_schema::{Code, Entry, Fault, Hash, Piece, Place, SignatureLine, limits};

/// A record, and where it stands in its input.
pub(crate) struct Item {
    pub record: Sealed,
    pub place: Place,
    pub file: Option<Arc<str>>,
    /// The signature that covers it, and its index among the signed statements.
    pub signed: Option<(Arc<SignedGroup>, u32)>,
}

/// Records of one producer under a signature that has been checked. Whether its key is in service
/// is for admission to say.
pub(crate) struct SignedGroup {
    pub line: SignatureLine,
    pub root: Hash,
    /// Each record's id and statement.
    pub statements: Vec<(String, Hash)>,
}

fn locate(fault: Fault, place: Place, file: Option<&Arc<str>>) -> Fault {
    let mut fault = fault.at(place);
    fault.file = file.map(|file| Box::from(&**file));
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

    /// Adds a fault of `item`, as a fault of the input that it stands in.
    pub fn blame(&mut self, item: &Item, fault: Fault) {
        self.add(locate(fault, item.place, item.file.as_ref()), Some(item.record.produced_by()));
    }
}

/// A signature whose records have not all come yet.
pub(super) struct OpenGroup {
    line: SignatureLine,
    place: Place,
    file: Option<Arc<str>>,
    first_item: usize,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub items: Vec<Item>,
    /// The faults found without looking at the ledger.
    pub refusal: Refusal,
    pub size_bytes: usize,
    pub(super) open_group: Option<OpenGroup>,
}

impl Batch {
    pub fn push(&mut self, piece: Piece, file: Option<&Arc<str>>, sealer: &mut Sealer) {
        match piece {
            Piece::Signature(place, line) => {
                self.end_input();
                self.open_group = Some(OpenGroup {
                    line,
                    place,
                    file: file.cloned(),
                    first_item: self.items.len(),
                });
            }
            Piece::Record(Entry { draft: Ok(_), .. }) if self.is_faulty() => {}
            Piece::Record(Entry { draft: Ok(draft), place, .. }) => {
                let lacks_choices = draft.id().is_empty() || draft.salt().is_none();
                self.size_bytes += draft.size_bytes();
                let item =
                    Item { record: sealer.seal(draft), place, file: file.cloned(), signed: None };
                if lacks_choices && self.open_group.is_some() {
                    self.refusal.blame(
                        &item,
                        Fault::new(
                            Code::BadSignature,
                            "",
                            "a signed record has its own id and salt",
                        ),
                    );
                }
                self.items.push(item);
                self.close_full_group();
            }
            Piece::Record(Entry { draft: Err(faults), place, refused_producer }) => {
                faults.into_iter().for_each(|fault| {
                    self.refusal.add(locate(fault, place, file), refused_producer.as_deref())
                });
            }
        }
    }

    /// Refuses a signature that is still waiting for records.
    pub fn end_input(&mut self) {
        if let Some(group) = self.open_group.take() {
            let (count, found) = (group.line.count, self.items.len() - group.first_item);
            self.refuse_group(
                &group,
                format!("the signature covers {count} records, but {found} follow it"),
            );
        }
    }

    fn close_full_group(&mut self) {
        let is_full = |group: &mut OpenGroup| {
            self.items.len() - group.first_item == group.line.count as usize
        };
        let Some(group) = self.open_group.take_if(is_full) else { return };
        let items = &mut self.items[group.first_item..];
        let tree = BatchTree::new(items.iter().map(|item| item.record.statement));
        if items.iter().any(|item| item.record.produced_by() != items[0].record.produced_by()) {
            return self
                .refuse_group(&group, "one signature covers the records of one producer".into());
        }
        if !tree.is_signed_by(&group.line) {
            let why = "the signature does not hold: these are not the records that were signed, or not for this ledger";
            return self.refuse_group(&group, why.into());
        }
        let statements =
            items.iter().map(|item| (item.record.id().into(), item.record.statement)).collect();
        let signed = Arc::new(SignedGroup { line: group.line, root: tree.root(), statements });
        items
            .iter_mut()
            .zip(0..)
            .for_each(|(item, index)| item.signed = Some((signed.clone(), index)));
    }

    fn refuse_group(&mut self, group: &OpenGroup, why: String) {
        // A faulty record never became an item, which is fault enough.
        if !self.is_faulty() {
            let fault = locate(
                Fault::new(Code::BadSignature, "/signature", why),
                group.place,
                group.file.as_ref(),
            );
            self.refusal
                .add(fault, self.items.get(group.first_item).map(|item| item.record.produced_by()));
        }
    }

    pub fn is_faulty(&self) -> bool {
        !self.refusal.faults.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && !self.is_faulty()
    }
}
