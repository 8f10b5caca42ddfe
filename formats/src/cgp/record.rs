//! A frame as a record. Its value is the frame as it came, and its details hold all the evidence,
//! so that it verifies with no other record's body, and its evidence is erased with it.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use contextgraph_types::ProvenanceAttestation;
use serde::Deserialize;
use whyledger_schema::{
    Author, Draft, Fault, Hash, Producer, Visibility,
    cgp::FrameVerdict,
    json::{write_integer, write_string, write_value},
    limits, time,
};

use super::{Claim, Frame, Proof, Weighed};

/// Why a frame's text does not count as the provider's, if it does not.
pub fn shortfall(verdict: FrameVerdict, content_matches: Option<bool>) -> Option<&'static str> {
    Some(match (verdict, content_matches) {
        (FrameVerdict::Valid, Some(true)) => return None,
        (FrameVerdict::Valid, Some(false)) => {
            "the signature holds, but the digest that it covers is not that of the frame's text"
        }
        (FrameVerdict::Valid, None) => "the signature holds, but the frame has no text",
        (FrameVerdict::ValidIdentityOnly, _) => {
            "the frame has no digest, so the signature covers its id and provenance but no text"
        }
        (FrameVerdict::Unattested, _) => "the provider sent no signature for the frame",
        (FrameVerdict::NoTrustedKey, _) => "the key that is named is not trusted for this provider",
        (FrameVerdict::KeyNotInService, _) => "the frame arrived outside its key's validity window",
        (FrameVerdict::UnusableEvidence, _) => {
            "the evidence is unreadable or empty, or is a proof with no root"
        }
        (FrameVerdict::UnknownAlgorithm, _) => "the signature is not Ed25519, so it is unchecked",
        (FrameVerdict::MalformedCommitment, _) => "the signed commitment or the proof is malformed",
        (FrameVerdict::CommitmentMismatch, _) => {
            "what arrived is not what was signed under the provider's name"
        }
        (FrameVerdict::MalformedKey, _) => "the trusted key is no Ed25519 key",
        (FrameVerdict::MalformedSignature, _) => "the signature is not 128 lower-case hex digits",
        (FrameVerdict::BadSignature, _) => "the signature was not made with the trusted key",
    })
}

/// Turns the frames of one result into records. It writes their JSON directly, since what they
/// share is most of it.
pub struct FrameWriter<'w> {
    result: &'w Weighed<'w>,
    /// From the start of the provenance up to the details that differ from frame to frame.
    shared: Vec<u8>,
    root: Vec<u8>,
    json: Vec<u8>,
}

impl<'w> FrameWriter<'w> {
    /// A writer for the provider of the local id `provider`, which stands as `producer`.
    pub fn new(result: &'w Weighed<'w>, provider: &str, producer: &Producer) -> Self {
        let (mut shared, mut root) = (br#","provenance":{"producedBy":"#.to_vec(), Vec::new());
        write_string(&mut shared, producer.as_str());
        shared.extend_from_slice(br#","details":{"provider":"#);
        write_string(&mut shared, provider);
        shared.extend_from_slice(br#","declaredName":"#);
        write_value(&mut shared, &Some(result.name).filter(|name| !name.is_empty()));
        write_value(&mut root, &result.set.root_attestation());
        Self { result, shared, root, json: Vec::new() }
    }

    /// The record of the result's `index`th frame.
    pub fn draft(
        &mut self,
        index: usize,
        id: &str,
        verdict: FrameVerdict,
        level: Visibility,
    ) -> Result<Draft, Vec<Fault>> {
        let (frame, evidence) = (&self.result.set.frames[index], self.result.evidence(index));
        let uri = frame.uri.as_deref().filter(|uri| !uri.trim().is_empty());
        let out = &mut self.json;
        let put = |out: &mut Vec<u8>, pieces: &[&str]| {
            pieces.iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()))
        };
        out.clear();
        put(out, &[r#"{"id":""#, id, r#"","kind":"evidence","confidence":null,"visibility":""#]);
        put(out, &[level.name(), r#"","value":"#, frame.json, r#","labels":{"#]);
        for (key, value) in [(r#""frame":"#, Some(frame.id())), (r#""uri":"#, uri)] {
            if let Some(value) = value.filter(|value| value.len() <= limits::NAME_BYTES) {
                put(out, &[if out.ends_with(b"{") { "" } else { "," }, key]);
                write_string(out, value);
            }
        }
        out.push(b'}');
        out.extend_from_slice(&self.shared);
        if let Some(uri) = uri {
            put(out, &[r#","sourceUri":"#]);
            write_string(out, uri);
        }
        if let Some(attestation) = evidence.attestation {
            put(out, &[r#","attestation":"#]);
            write_value(out, attestation);
        }
        if let Some(proof) = evidence.proof {
            put(out, &[r#","resultAttestation":"#]);
            out.extend_from_slice(&self.root);
            write_proof(out, &proof);
        }
        put(out, &[r#"},"producedAt":"#]);
        write_value(out, &frame.recorded_at.as_deref().filter(|at| time::parse(at).is_ok()));
        let text = match frame.content_matches() {
            Some(true) => "its text matches its digest",
            _ => "its text is not confirmed",
        };
        put(out, &[r#","rationale":"A provider's frame: "#, verdict.name(), "; ", text, r#""}}"#]);
        Draft::parse(str::from_utf8(out).expect("it is made of texts"), Author::Importer)
    }
}

/// The hashes are packed, which takes under half the room of the protocol's own spelling.
fn write_proof(out: &mut Vec<u8>, proof: &Proof) {
    out.extend_from_slice(br#","inclusionProof":{"leafIndex":"#);
    write_integer(out, proof.index);
    out.extend_from_slice(br#","leafCount":"#);
    write_integer(out, proof.count);
    out.extend_from_slice(br#","path":""#);
    let packed: Vec<_> = proof.path.iter().map(|hash| hash.0).collect();
    out.extend_from_slice(STANDARD.encode(packed.as_flattened()).as_bytes());
    out.extend_from_slice(br#""}"#);
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PackedProof<'a> {
    leaf_index: u64,
    leaf_count: u64,
    #[serde(borrow)]
    path: Cow<'a, str>,
}

impl PackedProof<'_> {
    fn unpack(self) -> Option<Proof> {
        let packed = STANDARD.decode(&*self.path).ok()?;
        let (hashes, []) = packed.as_chunks() else { return None };
        let path = hashes.iter().copied().map(Hash).collect();
        Some(Proof { index: self.leaf_index, count: self.leaf_count, path })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    provider: String,
    declared_name: Option<String>,
    attestation: Option<ProvenanceAttestation>,
    result_attestation: Option<ProvenanceAttestation>,
    #[serde(borrow)]
    inclusion_proof: Option<PackedProof<'a>>,
}

/// A frame and its evidence, read back from a record's body.
#[derive(Debug)]
pub struct Kept<'a> {
    /// The frame.
    pub frame: Frame<'a>,
    /// The provider's local id.
    pub provider: String,
    /// Its declared name, if that was known.
    pub name: Option<String>,
    /// The frame's own signature.
    pub attestation: Option<ProvenanceAttestation>,
    /// The signature of its result's root, and its path to that.
    pub inclusion: Option<(ProvenanceAttestation, Proof)>,
}

impl<'a> Kept<'a> {
    /// Reads a body's value and details, unless they are not those of a frame.
    pub fn read(value: &'a str, details: &str) -> Option<Self> {
        let details: Details<'_> = serde_json::from_str(details).ok()?;
        let proof = details.inclusion_proof.and_then(PackedProof::unpack);
        Some(Self {
            frame: Frame::read(value).ok()?,
            provider: details.provider,
            name: details.declared_name,
            attestation: details.attestation,
            inclusion: details.result_attestation.zip(proof),
        })
    }

    /// What its evidence claims, with every hash worked out again.
    pub fn claim(&self) -> Claim<'_> {
        let commitment = self.frame.commitment(self.name.as_deref().unwrap_or_default());
        match (&self.attestation, &self.inclusion) {
            (Some(own), _) => Claim::Signed(own, Some(commitment)),
            (None, Some((root, proof))) => Claim::Signed(root, proof.root_from(&commitment)),
            (None, None) => Claim::Nothing,
        }
    }
}
