//! The control section: whatever replay needs, kept apart from the body so that erasure never
//! changes a right or a rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Code, Hash, Seq,
    cgp::{Judged, TrustTerms},
    named_enum,
    time::Micros,
};

named_enum! {
    /// Who may read a body. A reader below the level gets the record without it.
    #[derive(Default)]
    pub enum Visibility {
        /// Every reader.
        Public = "public",
        /// Readers inside the organization; the default.
        #[default]
        Internal = "internal",
        /// Readers with the highest clearance.
        Restricted = "restricted",
    }
}

named_enum! {
    /// What a token may do.
    pub enum Role {
        /// Queries.
        Reader = "reader",
        /// Queries and appends.
        Writer = "writer",
        /// Queries, the gap audit and exports.
        Auditor = "auditor",
        /// Everything.
        Admin = "admin",
    }
}

named_enum! {
    /// What the ledger did, in an audit or link record of its own.
    #[non_exhaustive]
    pub enum Action {
        /// Record 0, which fixes the organization, the origin and the key.
        Create = "ledger.create",
        /// Something is missing from its target, or a batch was refused.
        Gap = "ledger.gap",
        /// A reviewer accepts the targeted gap.
        Acknowledge = "ledger.acknowledge",
        /// The first target gains a late parent; further targets are the gaps that this closes.
        Link = "ledger.link",
        /// A token is made.
        TokenCreate = "ledger.token.create",
        /// The targeted token ends.
        TokenRevoke = "ledger.token.revoke",
        /// A reviewer joins the roster.
        RosterAdd = "ledger.roster.add",
        /// A reviewer leaves the roster.
        RosterRemove = "ledger.roster.remove",
        /// The keys that sign checkpoints change.
        Keys = "ledger.keys",
        /// A producer's key is registered; from here on its records must be signed.
        ProducerKeyAdd = "ledger.producer-key.add",
        /// The targeted producer key signs no more.
        ProducerKeyRevoke = "ledger.producer-key.revoke",
        /// A producer's signature over records that follow in the same commit.
        Signature = "ledger.signature",
        /// A token read restricted bodies.
        Read = "ledger.read",
        /// Records were exported.
        Export = "ledger.export",
        /// The targets' bodies are erased.
        Erase = "ledger.erase",
        /// The target, or a subject, may not be erased.
        Hold = "ledger.hold",
        /// The targeted holds end.
        Release = "ledger.release",
        /// A restore gives the targets a higher level again, which they had been given since the backup.
        Restrict = "ledger.restrict",
        /// Bodies must be kept for a number of days.
        Retention = "ledger.retention",
        /// A content owner is registered, in the place of any earlier one of its name.
        Owner = "ledger.owner",
        /// An agent lets its `ctx_token`s be resolved.
        ResolutionOn = "ledger.resolution.on",
        /// An agent's `ctx_token`s are resolved no more.
        ResolutionOff = "ledger.resolution.off",
        /// A later document describes the targets again, and so holds what their bodies do.
        Describe = "ledger.describe",
        /// A provider's key is trusted. A target is the same key, with the window that this replaces.
        CgpTrust = "ledger.cgp.trust",
        /// The targeted provider's key is trusted no more.
        CgpRevoke = "ledger.cgp.revoke",
        /// A provider served a result.
        CgpServe = "ledger.cgp.serve",
    }
}

impl Action {
    /// How every action of the ledger's own begins; callers may not use it.
    pub const PREFIX: &str = "ledger.";
}

named_enum! {
    /// What is missing.
    #[non_exhaustive]
    pub enum GapCode {
        /// A batch was refused.
        Refused = "refused",
        /// An agent's or a system's record has no parents.
        Ungrounded = "ungrounded",
        /// A record was produced over a minute before a parent, or over a minute after it was recorded.
        TimeInversion = "time-inversion",
        /// An imported document names no producer.
        Unattributed = "unattributed",
        /// An imported document names a parent that is not known.
        Dangling = "dangling",
        /// An imported edge would close a cycle.
        Cycle = "cycle",
        /// Imported evidence did not verify.
        Unverified = "unverified",
    }
}

named_enum! {
    /// Where a gap stands.
    pub enum GapStatus {
        /// Nobody has dealt with it.
        Open = "open",
        /// A reviewer has accepted it.
        Acknowledged = "acknowledged",
        /// The missing parent arrived.
        Closed = "closed",
    }
}

/// A gap, as the audit shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    /// What is missing.
    pub code: GapCode,
    /// The id of the record that has the gap; null for a refusal.
    pub record: Option<String>,
    /// The position of the gap's own audit record.
    pub seq: Seq,
    /// Where the gap stands.
    pub status: GapStatus,
    /// Who produced the record, or tried to.
    pub producer: Option<String>,
    /// When the gap was recorded.
    pub recorded_at: String,
    /// What is missing, for a person; null if erased or hidden.
    pub message: Option<String>,
    /// The rules that a refused batch broke.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Code>,
    /// How many refusals this entry stands for, if they came too fast to have one each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The token that sent the record, or the refused batch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Seq>,
    /// The reviewer who acknowledged the gap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<String>,
}

/// What a token grants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// What it may do.
    pub role: Role,
    /// The highest level of body that it may read.
    pub clearance: Visibility,
    /// The producers that it may write as; `*` stands for any text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub producers: Vec<String>,
    /// The content owner that it is bound to. It then sees that owner's telemetry and nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// When it ends, in microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Micros>,
}

impl Grant {
    /// A grant that never ends and writes as nobody. An admin's clearance is `restricted`, and any
    /// other role's `internal`, unless one is given.
    pub fn new(role: Role, clearance: Option<Visibility>) -> Self {
        let usual = if role == Role::Admin { Visibility::Restricted } else { Visibility::Internal };
        Self {
            role,
            clearance: clearance.unwrap_or(usual),
            producers: Vec::new(),
            owner: None,
            expires: None,
        }
    }
}

/// A content owner, and the claims to content that the operator has verified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    /// What reports and tokens call it.
    pub name: String,
    /// Its domains, each with all beneath it.
    pub domains: Vec<String>,
    /// How its content ids start.
    pub prefixes: Vec<String>,
    /// Whether it agrees to be listed among the other sources when a `ctx_token` is resolved.
    pub listed: bool,
}

/// A record's place in a batch that its producer signed. The signature is stored once, in the
/// audit record `by`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Signed {
    /// The record that holds the signature.
    pub by: Seq,
    /// Which of the signed statements this record is, counted from 0.
    pub index: u32,
}

/// A producer's signature over the Merkle root of a batch's statements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BatchSignature {
    /// The record that registered the key.
    pub key: Seq,
    /// How many statements were signed.
    pub count: u32,
    /// Their root.
    pub root: Hash,
    /// The Ed25519 signature, in hex.
    pub value: String,
    /// The index and hash of each statement that was a retry, and so has no record here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retried: Vec<(u32, Hash)>,
}

/// A record's control section. It is hashed as compact JSON; most records have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Control {
    /// What the ledger did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    /// The records that the action, or a visibility level, applies to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Seq>,
    /// A gap's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<GapCode>,
    /// The rules that a refused batch broke.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Code>,
    /// The producer of a refused batch, of a key, or on the roster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producer: Option<String>,
    /// A link's late parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Seq>,
    /// Hex that stands for a secret: a token's SHA-256, or the keyed hash of a held subject or of
    /// the id that a gap awaits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// What a new token grants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// A content owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Box<Owner>>,
    /// The minimum retention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<u32>,
    /// The ledger's organization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org: Option<String>,
    /// The verifier keys that sign checkpoints from here on, newest first. Their name is the origin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// A producer's Ed25519 key, in hex.
    #[serde(rename = "publicKey", skip_serializing_if = "Option::is_none")]
    pub public_key: Option<String>,
    /// A producer's signature over a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Box<BatchSignature>>,
    /// The records whose restricted bodies were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<Seq>,
    /// How many refusals one entry stands for, if more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The level that a `visibility` record sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Visibility>,
    /// The result of an `outcome` record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correct: Option<bool>,
    /// Whether the record is a source document that an importer kept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub document: bool,
    /// The document that an imported record came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Seq>,
    /// The parents that an importer worked out, where the source does not state them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inferred: Vec<Seq>,
    /// A source document's prefixes, each with the start of the ids that it abbreviates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prefixes: Vec<(String, String)>,
    /// Which signature covers the record, if its producer signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
    /// The token that sent the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Seq>,
    /// How an imported frame was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<Judged>,
    /// The terms on which a provider's key is trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Box<TrustTerms>>,
    /// The record and the token cost of each frame of a result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub served: Vec<(Seq, u32)>,
}

impl Control {
    /// The control section of one of the ledger's own actions.
    pub fn action(action: Action, targets: Vec<Seq>) -> Self {
        Self { action: Some(action), targets, ..Self::default() }
    }

    /// Reads stored text; empty text is the empty section.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        if text.is_empty() { Ok(Self::default()) } else { serde_json::from_str(text) }
    }

    /// The text that is stored and hashed.
    pub fn to_text(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        serde_json::to_string(self).expect("plain data always serialises")
    }
}
