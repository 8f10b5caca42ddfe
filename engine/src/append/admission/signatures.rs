//! Admits a signed record: its key must be in service, and its batch's signature is stored once.

use std::sync::Arc;

use whyledger_ledger::Sealer;
use whyledger_schema::{
    Action, BatchSignature, Code, Control, Draft, Fault, Signed, json::excerpt,
};

use super::Admission;
use crate::{Result, append::batch::SignedGroup, producer_keys};

impl Admission<'_, '_> {
    /// What a new record's control section says of its signature, or else why it is refused.
    #[inline]
    pub(super) fn check_signature(
        &mut self,
        record: &Draft,
        signed: Option<&(Arc<SignedGroup>, u32)>,
    ) -> Result<Result<Option<Signed>, Fault>> {
        let has_keys = match self.has_producer_keys {
            Some(known) => known,
            None => *self.has_producer_keys.insert(self.view.has_action(Action::ProducerKeyAdd)?),
        };
        if !has_keys && signed.is_none() {
            return Ok(Ok(None));
        }
        let producer = record.produced_by();
        if !self.producer_keys.contains_key(producer) {
            self.producer_keys
                .insert(producer.into(), producer_keys::of(&self.view, Some(producer))?);
        }
        let keys = &self.producer_keys[producer];
        let refuse = |code, why: String| Ok(Err(Fault::new(code, "/provenance/producedBy", why)));
        let Some((group, index)) = signed else {
            let why = || {
                format!("{} has a registered key, so its records must be signed", excerpt(producer))
            };
            return if keys.is_empty() { Ok(Ok(None)) } else { refuse(Code::Unsigned, why()) };
        };
        if let Some((by, _)) =
            self.signatures.get(&group.line.value).filter(|(_, staged)| Arc::ptr_eq(staged, group))
        {
            return Ok(Ok(Some(Signed { by: *by, index: *index })));
        }

        let public_key = const_hex::encode(group.line.key);
        let Some(key) = keys.iter().find(|key| !key.revoked && key.public_key == public_key) else {
            return refuse(
                Code::BadSignature,
                format!("the key {public_key} is not in service for {}", excerpt(producer)),
            );
        };
        let mut signature = BatchSignature {
            key: key.id,
            count: group.line.count,
            root: group.root,
            value: const_hex::encode(group.line.value),
            retried: Vec::new(),
        };
        for (index, (id, statement)) in (0..).zip(&group.statements) {
            signature.retried.extend(self.transaction.find(id)?.map(|_| (index, *statement)));
        }
        let signal = Sealer::audit_signal(
            Action::Signature,
            None,
            "A producer signs the records that follow",
        );
        let (by, _) = self.write_own(
            &signal,
            Control {
                signature: Some(signature.into()),
                ..Control::action(Action::Signature, Vec::new())
            },
        )?;
        self.signatures.insert(group.line.value, (by, group.clone()));
        Ok(Ok(Some(Signed { by, index: *index })))
    }
}
