//! From a frame's evidence and the trusted keys to its verdict.

use contextgraph_types::{AttestationVerdict, ProvenanceAttestation, verify_commitment};
use whyledger_schema::{Hash, cgp::FrameVerdict};

/// What a frame's evidence claims.
#[derive(Clone, Copy, Debug)]
pub enum Claim<'e> {
    /// There is none.
    Nothing,
    /// It cannot be read, is empty, or is a proof with no root.
    Unusable,
    /// This attestation signs this commitment or root; `None` where the proof was refused.
    Signed(&'e ProvenanceAttestation, Option<Hash>),
}

/// A key that is trusted for the provider at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// What attestations call it.
    pub key_id: String,
    /// The Ed25519 public key.
    pub public: [u8; 32],
    /// Whether the frame arrived within its validity window.
    pub is_in_service: bool,
}

/// Gives verdicts. The frames of a result share one signature, which is checked once.
#[derive(Debug, Default)]
pub struct Judge {
    /// The last key, message and attestation that were checked, and how that came out.
    last: Option<([u8; 32], Hash, ProvenanceAttestation, FrameVerdict)>,
}

impl Judge {
    /// The verdict on a claim, and which of `keys` it names.
    pub fn verdict(
        &mut self,
        claim: Claim<'_>,
        has_digest: bool,
        keys: &[Key],
    ) -> (FrameVerdict, Option<usize>) {
        let (attestation, expected) = match claim {
            Claim::Nothing => return (FrameVerdict::Unattested, None),
            Claim::Unusable => return (FrameVerdict::UnusableEvidence, None),
            Claim::Signed(attestation, _) if !attestation.uses_known_algorithm() => {
                return (FrameVerdict::UnknownAlgorithm, None);
            }
            Claim::Signed(attestation, expected) => (attestation, expected),
        };
        let Some(index) = keys.iter().position(|key| key.key_id == attestation.key_id) else {
            return (FrameVerdict::NoTrustedKey, None);
        };
        let verdict = match expected {
            _ if !keys[index].is_in_service => FrameVerdict::KeyNotInService,
            None => FrameVerdict::MalformedCommitment,
            Some(expected) => match self.signature(keys[index].public, expected, attestation) {
                FrameVerdict::Valid if !has_digest => FrameVerdict::ValidIdentityOnly,
                verdict => verdict,
            },
        };
        (verdict, Some(index))
    }

    fn signature(
        &mut self,
        key: [u8; 32],
        expected: Hash,
        attestation: &ProvenanceAttestation,
    ) -> FrameVerdict {
        if let Some(last) = &self.last
            && (last.0, last.1, &last.2) == (key, expected, attestation)
        {
            return last.3;
        }
        let verdict = match verify_commitment(&expected.0, attestation, &key) {
            AttestationVerdict::Valid => FrameVerdict::Valid,
            AttestationVerdict::ValidIdentityOnly => FrameVerdict::ValidIdentityOnly,
            AttestationVerdict::CommitmentMismatch { .. } => FrameVerdict::CommitmentMismatch,
            AttestationVerdict::BadSignature => FrameVerdict::BadSignature,
            AttestationVerdict::UnknownAlgorithm(_) => FrameVerdict::UnknownAlgorithm,
            AttestationVerdict::MalformedKey => FrameVerdict::MalformedKey,
            AttestationVerdict::MalformedSignature => FrameVerdict::MalformedSignature,
            AttestationVerdict::MalformedCommitment => FrameVerdict::MalformedCommitment,
        };
        self.last = Some((key, expected, attestation.clone(), verdict));
        verdict
    }
}
