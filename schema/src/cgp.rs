//! What control sections hold of the Context Graph Protocol.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Seq, named_enum, time::Micros};

named_enum! {
    /// What a frame's evidence came to when it arrived. The names are the protocol's.
    pub enum FrameVerdict {
        /// A trusted key signed its id, its digest and its provenance.
        Valid = "Valid",
        /// The same, but it has no digest, so no text is covered.
        ValidIdentityOnly = "ValidIdentityOnly",
        /// It came with no signature.
        Unattested = "Unattested",
        /// Its evidence cannot be read, is empty, or is a proof with no root.
        UnusableEvidence = "UnusableEvidence",
        /// The algorithm is not Ed25519, so it is neither attested nor forged.
        UnknownAlgorithm = "UnknownAlgorithm",
        /// No key of that id is trusted for the provider.
        NoTrustedKey = "NoTrustedKey",
        /// It arrived outside its key's validity window.
        KeyNotInService = "KeyNotInService",
        /// The signed commitment is malformed, or the proof is refused.
        MalformedCommitment = "MalformedCommitment",
        /// It is not what was signed.
        CommitmentMismatch = "CommitmentMismatch",
        /// The key is no Ed25519 key.
        MalformedKey = "MalformedKey",
        /// The signature is not 128 lower-case hex digits.
        MalformedSignature = "MalformedSignature",
        /// The signature is forged, or another key's.
        BadSignature = "BadSignature",
    }
}

impl FrameVerdict {
    /// Whether a trusted key's signature held, whatever it covers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Valid | Self::ValidIdentityOnly)
    }
}

/// How the ledger judged an imported frame. Only its importer can write this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judged {
    /// What its evidence came to.
    pub verdict: FrameVerdict,
    /// Whether its digest is the SHA-256 of its text; null if it lacks either.
    pub content_matches: Option<bool>,
    /// The record that trusts the key which its evidence names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Seq>,
}

/// The terms on which a provider's key is trusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrustTerms {
    /// The name that the provider declares, and signs under.
    pub name: String,
    /// What its attestations call the key.
    pub key_id: String,
    /// The first instant at which a frame may arrive, in microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Micros>,
    /// The last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_after: Option<Micros>,
}

impl TrustTerms {
    /// Terms with no window.
    pub fn new(name: impl Into<String>, key_id: impl Into<String>) -> Self {
        Self { name: name.into(), key_id: key_id.into(), not_before: None, not_after: None }
    }

    /// Whether the key is in service for a frame that arrives at this instant.
    pub fn covers(&self, at: Micros) -> bool {
        self.not_before.is_none_or(|first| first <= at)
            && self.not_after.is_none_or(|last| at <= last)
    }
}

/// The id of one version of a frame, from two keyed hashes: of the frame and its text, and of how
/// it arrived this time.
pub fn frame_record_id(frame: &str, version: &str) -> String {
    ["frame:", &frame[..20], "-", &version[..12]].concat()
}

/// What the ids of all versions of a frame begin with.
pub fn frame_stem(record_id: &str) -> &str {
    record_id.split('-').next().unwrap_or_default()
}
