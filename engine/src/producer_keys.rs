//! Producers' keys. Once a producer has had one, all its records must be signed.

use std::io::Read;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{BatchTree, Entries, Gathering, ProducerKey, Sealer};
use whyledger_query::{Topic, View};
use whyledger_schema::{
    Action, Code, Control, Fault, Piece, Producer, Seq, Splitter, hashing::Hasher,
};

use crate::{Error, Ledger, Result, Right, append::Batch, import};

/// A producer's key, as the ledger knows it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegisteredKey {
    /// The `seq` of the record that registered it.
    pub id: Seq,
    /// Whose it is.
    pub producer: String,
    /// The Ed25519 public key, in hex.
    pub public_key: String,
    /// Whether it signs no more. What it signed before stays good.
    pub revoked: bool,
}

/// The keys of one producer, or of all.
pub(crate) fn of(view: &View, producer: Option<&str>) -> Result<Vec<RegisteredKey>> {
    let topic = producer.map_or(Topic::Action(Action::ProducerKeyAdd), |producer| {
        Topic::Naming(Action::ProducerKeyAdd, producer)
    });
    let key = |(id, control): (Seq, Control)| {
        let (producer, public_key) =
            (control.producer.unwrap_or_default(), control.public_key.unwrap_or_default());
        Ok(RegisteredKey { id, producer, public_key, revoked: view.marks(id)?.ending.is_some() })
    };
    view.actions(topic)?.into_iter().map(key).collect()
}

/// The tree of the batch that the record `by` signs. Its records follow in the same commit.
pub(crate) fn batch_tree(view: &View, by: Seq) -> Result<BatchTree> {
    let snapshot = view.snapshot();
    let holder = snapshot.entry(by)?;
    let incomplete = || holder.damage("not all that it signs is in its commit").into();
    let Some(signature) = holder.control()?.signature else { return Err(incomplete()) };
    let (mut gathering, mut hasher) =
        (Gathering::new(&signature), Hasher::new(snapshot.identity().origin()));
    for seq in by + 1..snapshot.size() {
        let entry = snapshot.entry(seq)?;
        if let Some(signed) = entry.control()?.signed.filter(|signed| signed.by == by)
            && let Some(tree) =
                gathering.add(signed.index, snapshot.leaf_of(&entry, &mut hasher)?.statement)
        {
            return Ok(tree);
        }
    }
    Err(incomplete())
}

/// Signs the records of one producer for the ledger of `origin`, with no ledger at hand. Takes what
/// [`Ledger::append_json`] takes, gives each record an id and a salt if it has none, and returns
/// NDJSON: the signature, then the records.
pub fn sign(records: impl Read, origin: &str, key: &ProducerKey) -> Result<Vec<u8>> {
    let (mut batch, mut sealer) = (Batch::default(), Sealer::new(origin));
    let mut json = import::read(records)?;
    import::as_text(&json)?;
    Splitter::default().split(&json, true, |piece| match piece {
        Piece::Signature(place, _) => batch.refusal.add(
            Fault::new(Code::InvalidValue, "/signature", "these records are signed already")
                .at(place),
            None,
        ),
        record => batch.push(record, None, &mut sealer),
    });
    let first = batch.items.first().map(|item| item.record.produced_by());
    if let Some(other) = batch.items.iter().find(|item| Some(item.record.produced_by()) != first) {
        batch.refusal.blame(
            other,
            Fault::new(
                Code::BadSignature,
                "/provenance/producedBy",
                "one signature covers the records of one producer",
            ),
        );
    }
    if batch.is_faulty() {
        return Err(Error::Refused(batch.refusal.faults));
    }
    json.clear();
    if first.is_some() {
        key.sign(&BatchTree::new(batch.items.iter().map(|item| item.record.statement)))
            .write_json(&mut json);
        json.push(b'\n');
    }
    for item in &batch.items {
        item.record.write_json(&item.record.salt, &mut json);
        json.push(b'\n');
    }
    Ok(json)
}

impl Ledger {
    /// Registers an Ed25519 public key (64 hex digits) for a producer. From here on the producer's
    /// records must be signed with a key in service. To rotate, add the new key and revoke the old.
    pub fn add_producer_key(&self, producer: &Producer, public_key: &str) -> Result<RegisteredKey> {
        self.require(Right::Administer)?;
        let public_key = public_key.trim().to_lowercase();
        if !ProducerKey::is_public_hex(&public_key) {
            return Err(Error::Invalid(
                "a producer's key is an Ed25519 public key, as 64 hex digits".into(),
            ));
        }
        self.administer(|admission| {
            match of(&admission.view, Some(producer.as_str()))?
                .into_iter()
                .find(|key| key.public_key == public_key)
            {
                Some(key) if key.revoked => {
                    Err(Error::Invalid("that key was revoked; make a new one".into()))
                }
                Some(key) => Ok(key),
                None => {
                    let signal = Sealer::audit_signal(
                        Action::ProducerKeyAdd,
                        None,
                        "A producer's key is registered",
                    );
                    let (producer, public_key) = (producer.to_string(), public_key.clone());
                    let control = Control::action(Action::ProducerKeyAdd, Vec::new());
                    let control = Control {
                        producer: Some(producer.clone()),
                        public_key: Some(public_key.clone()),
                        ..control
                    };
                    Ok(RegisteredKey {
                        id: admission.write_own(&signal, control)?.0,
                        producer,
                        public_key,
                        revoked: false,
                    })
                }
            }
        })
    }

    /// Takes a key out of service. What it signed before stays good.
    pub fn revoke_producer_key(&self, id: Seq) -> Result<RegisteredKey> {
        self.require(Right::Administer)?;
        self.administer(|admission| {
            let key = of(&admission.view, None)?.into_iter().find(|key| key.id == id);
            let key =
                key.ok_or_else(|| Error::NotFound(format!("no producer key has the id {id}")))?;
            if !key.revoked {
                let signal = Sealer::audit_signal(
                    Action::ProducerKeyRevoke,
                    None,
                    "A producer's key is revoked",
                );
                admission
                    .write_own(&signal, Control::action(Action::ProducerKeyRevoke, vec![id]))?;
            }
            Ok(RegisteredKey { revoked: true, ..key })
        })
    }

    /// Every producer key ever registered, oldest first.
    pub fn producer_keys(&self) -> Result<Vec<RegisteredKey>> {
        of(&self.view()?, None)
    }
}
