//! The keys that the operator trusts, each for one provider's local id.

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::cgp::Key;
use whyledger_ledger::{ProducerKey, Sealer};
use whyledger_query::{Topic, View};
use whyledger_schema::{
    Action, Control, Producer, Seq,
    cgp::TrustTerms,
    hashing::from_hex,
    json::excerpt,
    named_enum,
    time::{self, Micros},
};

use super::{check_name, local_id, producer};
use crate::{Error, Ledger, Result, Right};

named_enum! {
    /// Where a trusted key stands.
    pub enum KeyStatus {
        /// It is trusted within its window.
        Trusted = "trusted",
        /// A later record gives it another window.
        Replaced = "replaced",
        /// It is trusted no more. The verdicts that it gave stay on record.
        Revoked = "revoked",
    }
}

/// A provider's key, as the ledger knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrustedKey {
    /// The `seq` of the record that trusts it.
    pub id: Seq,
    /// The provider's local id.
    pub provider: String,
    /// The name that the provider declares.
    pub name: String,
    /// What the provider calls the key.
    pub key_id: String,
    /// The Ed25519 public key, in hex.
    pub public_key: String,
    /// The first instant at which a frame may arrive.
    pub not_before: Option<String>,
    /// The last.
    pub not_after: Option<String>,
    /// Where it stands.
    pub status: KeyStatus,
    #[serde(skip)]
    terms: TrustTerms,
}

/// Providers' keys.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TrustedKeys {
    /// Oldest first.
    pub keys: Vec<TrustedKey>,
}

impl TrustedKey {
    /// The key as a judge needs it, for a frame that arrives at this instant.
    pub(super) fn at(&self, arrival: Micros) -> Key {
        Key {
            key_id: self.key_id.clone(),
            public: from_hex(&self.public_key).unwrap_or_default(),
            is_in_service: self.terms.covers(arrival),
        }
    }
}

/// What the records so far say of providers' keys. A ledger and a bundle are read alike.
#[derive(Debug, Default)]
pub(super) struct TrustBook {
    /// In order.
    pub keys: Vec<TrustedKey>,
}

impl TrustBook {
    /// The keys of one provider, or of all.
    pub fn of(view: &View, producer: Option<&Producer>) -> Result<Self> {
        let mut records = Vec::new();
        for action in [Action::CgpTrust, Action::CgpRevoke] {
            records.extend(view.actions(match producer {
                Some(producer) => Topic::Naming(action, producer.as_str()),
                None => Topic::Action(action),
            })?);
        }
        records.sort_by_key(|(seq, _)| *seq);
        let mut book = Self::default();
        records.iter().for_each(|(seq, control)| book.apply(*seq, control));
        Ok(book)
    }

    /// Takes in the next record's control section.
    pub fn apply(&mut self, seq: Seq, control: &Control) {
        let status = match control.action {
            Some(Action::CgpTrust) => KeyStatus::Replaced,
            Some(Action::CgpRevoke) => KeyStatus::Revoked,
            _ => return,
        };
        for key in self.keys.iter_mut().filter(|key| control.targets.contains(&key.id)) {
            key.status = status;
        }
        if let (Some(terms), Some(producer), Some(public_key), KeyStatus::Replaced) =
            (&control.trust, &control.producer, &control.public_key, status)
        {
            self.keys.push(TrustedKey {
                id: seq,
                provider: local_id(producer).into(),
                name: terms.name.clone(),
                key_id: terms.key_id.clone(),
                public_key: public_key.clone(),
                not_before: terms.not_before.map(time::format),
                not_after: terms.not_after.map(time::format),
                status: KeyStatus::Trusted,
                terms: (**terms).clone(),
            });
        }
    }

    pub fn get(&self, id: Seq) -> Option<&TrustedKey> {
        self.keys.binary_search_by_key(&id, |key| key.id).ok().map(|index| &self.keys[index])
    }

    pub fn trusted(&self) -> impl Iterator<Item = &TrustedKey> {
        self.keys.iter().filter(|key| key.status == KeyStatus::Trusted)
    }

    /// The records that gave this same key a window, which its revocation ends together.
    fn windows_of(&self, key: &TrustedKey) -> Vec<Seq> {
        let is_same =
            |other: &&TrustedKey| other.key_id == key.key_id && other.status != KeyStatus::Revoked;
        self.keys.iter().filter(is_same).map(|key| key.id).collect()
    }
}

fn check_terms(terms: &TrustTerms, public_key: &str) -> Result<()> {
    check_name("a provider's declared name", &terms.name)?;
    check_name("a key's id", &terms.key_id)?;
    let why = match terms.not_before.zip(terms.not_after) {
        Some((first, last)) if first > last => "the key's window ends before it begins",
        _ if !ProducerKey::is_public_hex(public_key) => {
            "a provider's key is an Ed25519 public key as 64 hex digits, and not a weak one"
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(why.into()))
}

impl Ledger {
    /// Trusts an Ed25519 public key (64 hex digits) for the provider with this local id, and binds
    /// that id to the name in `terms`. Trusting the same key again gives it a new window.
    pub fn trust_provider(
        &self,
        local_id: &str,
        public_key: &str,
        terms: TrustTerms,
    ) -> Result<TrustedKey> {
        self.require(Right::Administer)?;
        let (producer, public_key) = (producer(local_id)?, public_key.trim().to_lowercase());
        check_terms(&terms, &public_key)?;
        self.administer(|admission| {
            let mut book = TrustBook::of(&admission.view, Some(&producer))?;
            if let Some(other) = book.trusted().find(|key| key.name != terms.name) {
                return Err(Error::Invalid(format!(
                    "{} is trusted under the name {}; revoke its keys first, or choose another local id",
                    excerpt(local_id),
                    excerpt(&other.name)
                )));
            }
            let replaced = match book.trusted().find(|key| key.key_id == terms.key_id) {
                Some(key) if key.public_key != public_key => {
                    return Err(Error::Invalid(format!(
                        "another key is trusted as {}; a new key takes a new id, or revoke that one first",
                        excerpt(&key.key_id)
                    )));
                }
                Some(key) if key.terms == terms => return Ok(key.clone()),
                same => same.map(|key| key.id),
            };
            let control = Control {
                producer: Some(producer.to_string()),
                public_key: Some(public_key.clone()),
                trust: Some(terms.clone().into()),
                ..Control::action(Action::CgpTrust, Vec::from_iter(replaced))
            };
            let signal = Sealer::audit_signal(Action::CgpTrust, None, "A provider's key is trusted");
            book.apply(admission.write_own(&signal, control.clone())?.0, &control);
            Ok(book.keys.pop().expect("it was just added"))
        })
    }

    /// Ends the trust in a provider's key. The verdicts that it gave stay on record.
    pub fn revoke_provider_key(&self, local_id: &str, key_id: &str) -> Result<TrustedKey> {
        self.require(Right::Administer)?;
        let producer = producer(local_id)?;
        self.administer(|admission| {
            let book = TrustBook::of(&admission.view, Some(&producer))?;
            let key = book.keys.iter().rfind(|key| key.key_id == key_id).ok_or_else(|| {
                Error::NotFound(format!("{} has no key {}", excerpt(local_id), excerpt(key_id)))
            })?;
            if key.status != KeyStatus::Revoked {
                let signal =
                    Sealer::audit_signal(Action::CgpRevoke, None, "A provider's key is revoked");
                let control = Control::action(Action::CgpRevoke, book.windows_of(key));
                let producer = Some(producer.to_string());
                admission.write_own(&signal, Control { producer, ..control })?;
            }
            Ok(TrustedKey { status: KeyStatus::Revoked, ..key.clone() })
        })
    }

    /// Every provider's key that was ever trusted, oldest first.
    pub fn provider_keys(&self) -> Result<TrustedKeys> {
        Ok(TrustedKeys { keys: TrustBook::of(&self.view()?, None)?.keys })
    }
}
