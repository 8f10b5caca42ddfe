//! One frame with its evidence, as the protocol spells it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use whyledger_formats::cgp::{
    Judge, Kept,
    types::{InclusionProof, ProvenanceAttestation},
};
use whyledger_ledger::Entries;
use whyledger_schema::{
    BodyState, Code, Fault, Seq,
    cgp::FrameVerdict,
    json::{self, excerpt},
};

use super::{PRODUCER_PREFIX, TrustedKey, producer, recheck::recheck, trust::TrustBook};
use crate::{Chain, Error, Filter, Ledger, Result, questions::resolve};

/// All that anyone needs to verify one frame with the protocol's own tools.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameProof {
    /// The id of its record.
    pub id: String,
    /// The provider's local id.
    pub provider: String,
    /// The name that the provider declares, which its commitments cover; null if none was known.
    pub name: Option<String>,
    /// What its evidence came to when it arrived.
    pub verdict: FrameVerdict,
    /// Whether its digest is the SHA-256 of its text; null if it lacks either.
    pub content_matches: Option<bool>,
    /// When it arrived.
    pub received_at: String,
    /// The trusted key that its evidence names, as that stands now.
    pub key: Option<TrustedKey>,
    /// The frame, as it was received.
    #[schemars(with = "Value")]
    pub frame: Box<RawValue>,
    /// The signature of the frame itself.
    #[schemars(with = "Option<Value>")]
    pub attestation: Option<ProvenanceAttestation>,
    /// The signature of its result's root.
    #[schemars(with = "Option<Value>")]
    pub result_attestation: Option<ProvenanceAttestation>,
    /// Its path to that root.
    #[schemars(with = "Option<Value>")]
    pub inclusion_proof: Option<InclusionProof>,
}

impl Ledger {
    /// The latest `limit` imported frames, before the seq `before` if it is given, newest first.
    pub fn latest_frames(&self, before: Option<Seq>, limit: usize) -> Result<Chain> {
        let view = self.view()?;
        let providers =
            view.producers()?.into_keys().filter(|producer| producer.starts_with(PRODUCER_PREFIX));
        let filters: Vec<_> = providers
            .map(|producer| Filter { producer: Some(producer.into()), ..Filter::default() })
            .collect();
        Ok(view.latest_of(&filters, before.unwrap_or(Seq::MAX), limit, |record| {
            json::member(record.control, "frame").is_some()
        })?)
    }

    /// An imported frame with its signature and proof, which are checked again first.
    pub fn frame_proof(&self, id: impl AsRef<str>) -> Result<FrameProof> {
        let view = self.view()?;
        let seq = resolve(&view, id.as_ref())?;
        let (record, id) = (view.record(seq)?, excerpt(id.as_ref()));
        let absent = |why| Error::NotFound(format!("{id} {why}"));
        let judged = record.control().frame.ok_or_else(|| absent("is not an imported frame"))?;
        match record.body_state() {
            BodyState::Present(_) => {}
            BodyState::Erased => return Err(absent("was erased, and its evidence with it")),
            BodyState::Hidden => {
                return Err(absent("is above your clearance, and so is its evidence"));
            }
        }
        let bad = |why: String| Fault::new(Code::BadSignature, "", why).at_seq(seq);
        let body = record.body();
        let no_frame = || bad("its body is no frame".into());
        let kept = Kept::read(body.value, body.details).ok_or_else(no_frame)?;
        let book = TrustBook::of(&view, Some(&producer(&kept.provider)?))?;
        let key = judged.key.and_then(|id| book.get(id));
        let arrival = view.snapshot().entry(seq)?.recorded_at;
        recheck(&kept, &judged, key, arrival, &mut Judge::default()).map_err(bad)?;
        let (result_attestation, proof) = kept.inclusion.unzip();
        Ok(FrameProof {
            id: record.id().into(),
            provider: kept.provider,
            name: kept.name,
            verdict: judged.verdict,
            content_matches: judged.content_matches,
            received_at: record.recorded_at().into(),
            key: key.cloned(),
            frame: RawValue::from_string(body.value.into()).map_err(|_| no_frame())?,
            attestation: kept.attestation,
            result_attestation,
            inclusion_proof: proof.map(|proof| proof.to_wire()),
        })
    }
}
