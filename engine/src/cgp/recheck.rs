//! Checks providers' signatures again, from nothing but records.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::cgp::{Judge, Kept};
use whyledger_schema::{
    Control, Seq,
    cgp::{FrameVerdict, Judged},
    json::{self, excerpt},
    time::Micros,
};
use whyledger_views::terminal::counted;

use super::{KeyStatus, TrustedKey, local_id, trust::TrustBook};
use crate::Verification;

/// A provider's key, and how many of a bundle's frames it was shown to have signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Attestor {
    /// The binding of local id, name and key.
    #[serde(flatten)]
    pub key: TrustedKey,
    /// The frames whose signature held.
    pub frames: u64,
}

/// Holds a frame's body to what the ledger judged when it arrived at that instant.
pub(super) fn recheck(
    kept: &Kept<'_>,
    judged: &Judged,
    key: Option<&TrustedKey>,
    arrival: Micros,
    judge: &mut Judge,
) -> Result<(), String> {
    if kept.frame.content_matches() != judged.content_matches {
        return Err("what is recorded of its text and its digest is not so".into());
    }
    if !judged.verdict.is_signed() {
        return Ok(());
    }
    let key = key.ok_or("the record that trusts its key is not there")?;
    if key.provider != kept.provider || kept.name.as_ref() != Some(&key.name) {
        return Err("its key is trusted for another provider, or under another name".into());
    }
    match judge.verdict(kept.claim(), kept.frame.digest().is_some(), &[key.at(arrival)]).0 {
        verdict if verdict == judged.verdict => Ok(()),
        verdict => Err(format!("it is recorded as {}, but is {verdict}", judged.verdict)),
    }
}

/// Reads a bundle's records in order, so that a key is judged by `seq`.
#[derive(Debug, Default)]
pub(crate) struct Rechecker {
    book: TrustBook,
    judge: Judge,
    /// How many frames each key signed.
    signed: BTreeMap<Seq, u64>,
    /// The signed frames whose text the signature does not cover.
    unconfirmed: u64,
    /// The frames that are recorded as signed, but come without their body.
    withheld: u64,
    unsigned: u64,
}

#[derive(serde::Deserialize)]
struct Parts<'a> {
    #[serde(borrow)]
    value: &'a serde_json::value::RawValue,
    details: &'a serde_json::value::RawValue,
}

impl Rechecker {
    /// Takes in the next record, with its body as that is hashed.
    pub fn apply(
        &mut self,
        (seq, recorded_at): (Seq, Micros),
        producer: &str,
        control: &Control,
        body: Option<&str>,
    ) -> Result<(), String> {
        self.book.apply(seq, control);
        let Some(judged) = &control.frame else { return Ok(()) };
        let key = judged.key.and_then(|id| self.book.get(id));
        let is_trusted = |key: &TrustedKey| {
            key.status == KeyStatus::Trusted && key.provider == local_id(producer)
        };
        if judged.verdict.is_signed() && !key.is_some_and(is_trusted) {
            return Err("its key was not trusted for its provider when it arrived".into());
        }
        if let Some(body) = body {
            // Of a repeated member, another reader would be shown one that is not checked here.
            let parts: Parts<'_> = serde_json::from_str(body)
                .map_err(|why| format!("its body is no frame: {}", json::cause(&why)))?;
            let kept = Kept::read(parts.value.get(), parts.details.get());
            recheck(
                &kept.ok_or("its body is no frame")?,
                judged,
                key,
                recorded_at,
                &mut self.judge,
            )?;
        }
        match key.filter(|_| judged.verdict.is_signed()) {
            None => self.unsigned += 1,
            Some(_) if body.is_none() => self.withheld += 1,
            Some(key) => {
                *self.signed.entry(key.id).or_default() += 1;
                let is_confirmed =
                    (judged.verdict, judged.content_matches) == (FrameVerdict::Valid, Some(true));
                self.unconfirmed += u64::from(!is_confirmed);
            }
        }
        Ok(())
    }

    /// Adds to `report` what the frames prove.
    pub fn describe(&self, report: &mut Verification) {
        for (key, frames) in
            self.signed.iter().filter_map(|(id, n)| Some((self.book.get(*id)?, *n)))
        {
            report.proved.push(format!(
                "the provider {}, which declares the name {}, signed {} with the key {}, {}",
                excerpt(&key.provider),
                excerpt(&key.name),
                counted(frames, "frame"),
                excerpt(&key.key_id),
                key.public_key
            ));
            report.notices.extend((key.status == KeyStatus::Revoked).then(|| {
                let (key_id, provider) = (excerpt(&key.key_id), excerpt(&key.provider));
                format!("the key {key_id} of {provider} was revoked after its frames arrived")
            }));
            report.providers.push(Attestor { key: key.clone(), frames });
        }
        let shortfalls = [
            (self.unsigned, "who sent", "that no trusted key signed"),
            (self.unconfirmed, "the text of", "whose signature covers no digest of that text"),
            (self.withheld, "the signature of", "whose body is withheld"),
        ];
        for (count, what, which) in shortfalls.into_iter().filter(|(count, ..)| *count > 0) {
            report.not_proved.push(format!("{what} {} {which}", counted(count, "frame")));
        }
        report.not_proved.extend((!self.signed.is_empty()).then(|| {
            "that a provider's key is the one you expect; it is the one that the ledger's operator trusted".into()
        }));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{
        Code, Control, Format, Hash, ImportOptions, Ledger, Signal, VerifyOptions,
        cgp::{TrustTerms, producer, types::*},
        verify_bundle,
    };

    type Lie = fn(&Ledger, &mut Signal, &mut Control);

    /// What a bundle's faults are once its ledger has stored a changed copy of a valid frame.
    fn faults_after(lie: Lie) -> Vec<Code> {
        let folder = tempfile::tempdir().unwrap();
        let (ledger, key) =
            (Ledger::open(&folder).unwrap(), const_hex::encode(public_key_for(&[1; 32])));
        ledger.trust_provider("local", &key, TrustTerms::new("name", "k")).unwrap();
        let frames = ["a", "b"].map(|id| ContextFrame {
            content_digest: Some(Hash::of(&[b"text"]).to_string()),
            ..ContextFrame::full(id, FrameKind::Doc, id, "text", 1.0, 1)
        });
        let root = sign_commitment(&result_set_root("name", &frames), &[1; 32], "k", "", "");
        let envelope =
            json!({"type": "frames", "result": {"frames": frames, "result_attestation": root}});
        let options = ImportOptions { provider: Some("local".into()), ..Format::Cgp.into() };
        let real = ledger
            .get(&ledger.import(envelope.to_string().as_bytes(), options).unwrap().frames[0])
            .unwrap();

        let value: Value = real.value().unwrap().unwrap();
        let mut copy =
            Signal::new(value, None, producer("local").unwrap(), "A copy").kind("evidence");
        copy.provenance.details = serde_json::from_str(real.body().details).unwrap();
        let mut control = real.control();
        lie(&ledger, &mut copy, &mut control);
        ledger.administer(|admission| admission.write_own(&copy, control.clone())).unwrap();
        let mut bundle = Vec::new();
        ledger.export(&Default::default()).unwrap().write_to(&mut bundle, &|_| {}).unwrap();
        let options = VerifyOptions { keys: &[ledger.key().unwrap()], ..VerifyOptions::default() };
        verify_bundle(&bundle[..], &options)
            .unwrap()
            .faults
            .iter()
            .map(|fault| fault.code)
            .collect()
    }

    #[test]
    fn a_ledger_cannot_vouch_for_what_the_provider_did_not_sign() {
        assert_eq!(faults_after(|_, _, _| {}), []);
        let lies: [Lie; 9] = [
            |_, copy, _| copy.value["id"] = json!("c"),
            |_, copy, _| copy.value["content"] = json!("other"),
            |_, copy, _| copy.provenance.details["declaredName"] = json!("local"),
            |_, copy, _| copy.provenance.details["inclusionProof"]["leafIndex"] = json!(1),
            |_, copy, _| {
                copy.provenance.details["resultAttestation"]["signature"] = json!("0".repeat(128))
            },
            |_, copy, _| copy.provenance.produced_by = producer("twin").unwrap(),
            |_, _, control| control.frame.as_mut().unwrap().key = None,
            |ledger, _, _| drop(ledger.revoke_provider_key("local", "k").unwrap()),
            |ledger, _, control| {
                let key = ledger.provider_keys().unwrap().keys.remove(0).public_key;
                let ended = TrustTerms { not_after: Some(0), ..TrustTerms::new("name", "k") };
                control.frame.as_mut().unwrap().key =
                    Some(ledger.trust_provider("local", &key, ended).unwrap().id);
            },
        ];
        for (number, lie) in lies.into_iter().enumerate() {
            assert_eq!(faults_after(lie), [Code::BadSignature], "lie {number}");
        }
    }
}
