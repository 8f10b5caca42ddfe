//! Stages the records of an import beside those that the ledger already has.

use foldhash::HashMap;
use serde::Serialize;
use whyledger_ledger::{Entries, Identity, Sealed, Sealer};
use whyledger_query::SeqSet;
use whyledger_schema::{
    Action, Author, Control, GapCode, Kind, Producer, Seq, Signal, Visibility, json,
};

use super::Imported;
use crate::{
    Result,
    append::{Admission, NewGap},
};

/// An id that is keyed, so that it cannot confirm a guess at `content` once that is erased.
fn keyed_id(identity: &Identity, purpose: &str, content: &[u8]) -> String {
    format!("{purpose}:{}", identity.fingerprint(purpose, content))
}

/// The id of a source document, which is the same however the document is spelt.
pub(crate) fn document_id(identity: &Identity, json: &str) -> String {
    keyed_id(identity, "document", &json::canonical(json))
}

/// One commit of an import in the making.
pub(crate) struct Joiner<'j, 't, 'a> {
    pub admission: &'j mut Admission<'t, 'a>,
    /// The importer, which stands as the producer of links.
    pub(super) adapter: Producer,
    /// The late parents staged so far.
    pub(super) linked: HashMap<Seq, Vec<Seq>>,
    /// For each record looked at so far, its gaps that are about a parent, committed and staged,
    /// by their code and the parent's fingerprint.
    pub(super) absences: HashMap<Seq, HashMap<(GapCode, String), Seq>>,
    /// Under a missing parent's fingerprint, each staged gap that awaits it, and that gap's record.
    pub(super) awaiting: HashMap<String, Vec<(Seq, Seq)>>,
    /// The parents whose awaited links have been given out.
    pub(super) supplied: SeqSet,
    pub imported: Imported,
}

impl<'j, 't, 'a> Joiner<'j, 't, 'a> {
    pub(super) fn new(admission: &'j mut Admission<'t, 'a>, adapter: Producer) -> Self {
        let (linked, absences, awaiting, supplied, imported) = Default::default();
        Self { admission, adapter, linked, absences, awaiting, supplied, imported }
    }

    /// Unstages all that has been staged.
    pub fn start_over(&mut self) {
        self.admission.roll_back_to(self.admission.view.size());
        (self.linked, self.absences, self.awaiting, self.supplied, self.imported) =
            Default::default();
    }

    /// An id for `content`; see [`keyed_id`].
    pub fn id_for(&self, purpose: &str, content: &[u8]) -> String {
        keyed_id(self.admission.view.snapshot().identity(), purpose, content)
    }

    /// The id of a source document.
    pub fn document_id(&self, json: &str) -> String {
        document_id(self.admission.view.snapshot().identity(), json)
    }

    /// The record with this id, committed or staged, unless it is one that no lineage can hold.
    pub fn find(&self, id: &str) -> Result<Option<Seq>> {
        let entry = self.admission.transaction.find(id)?;
        Ok(entry
            .filter(|entry| !Kind::of(entry.header.kind).is_bookkeeping())
            .map(|entry| entry.seq))
    }

    /// Stages a source document under the id `id`. It shows all that it describes, so it is as
    /// guarded as any of the `known` records that it describes again, and is erased with them.
    pub fn keep_document<T: Serialize>(
        &mut self,
        document: Signal<T>,
        id: &str,
        control: Control,
        known: &[Seq],
    ) -> Result<Seq> {
        let draft = document.id(id).visibility(self.level_of(known)?).to_draft(Author::Importer)?;
        let record = self.admission.sealer.seal(draft);
        self.stage_document(&record, control, known)
    }

    /// As [`keep_document`](Self::keep_document), for one that is sealed already at the right level.
    pub fn keep_sealed(&mut self, document: &Sealed, known: &[Seq]) -> Result<Seq> {
        self.stage_document(document, Control::default(), known)
    }

    fn stage_document(&mut self, record: &Sealed, control: Control, known: &[Seq]) -> Result<Seq> {
        let source =
            self.admission.stage_imported(record, Control { document: true, ..control })?.seq;
        self.imported.appended += 1;
        self.describe(source, known).map(|()| source)
    }

    /// The highest level of these records, and at least the default.
    pub fn level_of(&self, seqs: &[Seq]) -> Result<Visibility> {
        seqs.iter().try_fold(Visibility::default(), |level, seq| {
            Ok(level.max(self.admission.level(&self.admission.transaction.entry(*seq)?)?))
        })
    }

    /// Notes that the document `source` describes these records again.
    pub fn describe(&mut self, source: Seq, known: &[Seq]) -> Result<()> {
        if !known.is_empty() {
            let signal =
                Sealer::audit_signal(Action::Describe, None, "A document describes them again");
            let control = Control::action(Action::Describe, known.to_vec());
            self.admission.write_own(&signal, Control { source: Some(source), ..control })?;
        }
        Ok(())
    }

    /// Stages a new record, whose parents are all there.
    pub fn append<T: Serialize>(&mut self, signal: &Signal<T>, control: Control) -> Result<Seq> {
        let record = self.admission.sealer.seal(signal.to_draft(Author::Importer)?);
        self.imported.appended += 1;
        Ok(self.admission.stage_imported(&record, control)?.seq)
    }

    /// Notes what the input does not say of a record.
    pub fn add_gap(&mut self, target: Seq, code: GapCode, message: String) {
        self.admission.add_gap(NewGap { code, target, message, fingerprint: None });
    }

    pub(super) fn write_gaps(&mut self) -> Result<()> {
        self.imported.gaps.extend(self.admission.write_gaps()?);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Imported> {
        self.write_gaps()?;
        Ok(self.imported)
    }
}
