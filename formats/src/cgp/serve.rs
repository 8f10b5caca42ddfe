//! A provider's side of the wire: requests, replies, and records as signed frames.

use contextgraph_types::{
    ALGORITHM_ED25519, Capabilities, ContextFrame, ContextQuery, ContextQueryResult, DataFlow,
    ErrorCode, FrameAttestation, FrameKind, PROTOCOL_VERSION, Provenance, ProviderInfo,
    QueryCapability, Relation, VerifyRequest, VerifyResponse, budget_tokens, frame_commitment,
    public_key_for, sign_commitment,
};
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use whyledger_schema::{
    Hash, Kind, RecordRef,
    json::{self, write_value},
    time,
};

use super::result::Tree;
use crate::prov::NOT_IN_NAMES;

/// The kinds of frame that records become.
const KINDS: [FrameKind; 4] =
    [FrameKind::Fact, FrameKind::Doc, FrameKind::Memory, FrameKind::Episode];
/// A frame names at most this many of its record's parents.
pub const PARENTS: usize = 64;

/// A key that a provider publishes in its handshake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttesterKey {
    /// What its attestations call it.
    pub key_id: String,
    /// Such as `ed25519`.
    pub algorithm: String,
    /// In hex.
    pub public_key: String,
}

/// What a host sends.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the protocol names the members")]
pub enum Request {
    Handshake { protocol_version: String },
    Query { query: ContextQuery },
    Verify { request: VerifyRequest },
    Shutdown,
}

impl Request {
    /// Reads a line, and gives the id that its reply must echo, even if the rest makes no sense.
    pub fn read(line: &[u8]) -> (Option<String>, Result<Self, String>) {
        let id = str::from_utf8(line).ok().and_then(|line| json::member(line.trim_start(), "id"));
        let request = serde_json::from_slice(line).map_err(|error| json::cause(&error));
        (id.and_then(json::text).map(Into::into), request)
    }
}

/// What a provider sends.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the protocol names the members")]
pub enum Reply {
    HandshakeAck {
        protocol_version: &'static str,
        provider: ProviderInfo,
        capabilities: Capabilities,
        attester_keys: [AttesterKey; 1],
    },
    Frames {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        result: ContextQueryResult,
    },
    Verified {
        response: VerifyResponse,
    },
    Error {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        code: ErrorCode,
        message: String,
    },
}

/// A provider's name and its secret key.
pub struct Attester {
    name: String,
    seed: [u8; 32],
    key: AttesterKey,
}

impl Attester {
    /// The provider that declares `name`, and signs with the Ed25519 key of this seed.
    pub fn new(name: String, seed: [u8; 32]) -> Self {
        let public_key = const_hex::encode(public_key_for(&seed));
        let key_id = format!("whyledger-{}", &public_key[..16]);
        Self {
            name,
            seed,
            key: AttesterKey { key_id, algorithm: ALGORITHM_ED25519.into(), public_key },
        }
    }

    /// Its public key.
    pub fn key(&self) -> &AttesterKey {
        &self.key
    }

    /// The reply to the handshake of a host that speaks `version`.
    pub fn greet(&self, version: &str) -> Reply {
        if let Err(message) = super::check_version(version) {
            return Reply::Error { id: None, code: ErrorCode::IncompatibleVersion, message };
        }
        Reply::HandshakeAck {
            protocol_version: PROTOCOL_VERSION,
            provider: ProviderInfo {
                name: self.name.clone(),
                version: env!("CARGO_PKG_VERSION").into(),
                data_flow: DataFlow { reads: true, ..DataFlow::default() },
            },
            capabilities: Capabilities {
                query: QueryCapability { kinds: KINDS.map(|kind| kind.to_string()).into() },
                correlation: true,
                graph: true,
                verify: true,
                ..Capabilities::default()
            },
            attester_keys: [self.key.clone()],
        }
    }

    /// Signs the root of the result's frames, once, and perhaps gives each frame its proof.
    pub fn sign(&self, result: &mut ContextQueryResult, with_proofs: bool) {
        let (name, frames) = (&self.name, &result.frames);
        let identities: Vec<_> =
            frames.iter().map(|frame| (&*frame.id, frame.content_digest.as_deref())).collect();
        let commitments: Vec<_> =
            frames.iter().map(|frame| Hash(frame_commitment(name, frame))).collect();
        let tree = Tree::new(&identities, &commitments);
        let entry = |(index, frame): (usize, &ContextFrame)| {
            FrameAttestation::proven(frame.identity(name), tree.proof(index).to_wire())
        };
        if with_proofs {
            result.frame_attestations = frames.iter().enumerate().map(entry).collect();
        }
        let now = time::format(time::now());
        result.result_attestation =
            Some(sign_commitment(&tree.root.0, &self.seed, &self.key.key_id, name, now));
    }
}

/// The URIs of one ledger's records.
#[derive(Clone, Debug)]
pub struct Uris(String);

impl Uris {
    /// Those of the ledger of this origin.
    pub fn new(origin: &str) -> Self {
        Self(format!("whyledger://{}/", origin.strip_prefix("whyledger/").unwrap_or(origin)))
    }

    fn of(&self, id: &str) -> String {
        format!("{}{}", self.0, utf8_percent_encode(id, NOT_IN_NAMES))
    }

    /// The id that `uri` stands for, if it is one of this ledger's.
    pub fn id_in(&self, uri: &str) -> Option<String> {
        percent_decode_str(uri.strip_prefix(&self.0)?).decode_utf8().ok().map(Into::into)
    }
}

/// The kind of frame that a record of the kind `name` becomes.
pub fn frame_kind(name: &str) -> FrameKind {
    match Kind::of(name) {
        Kind::Evidence | Kind::Input | Kind::Report => FrameKind::Doc,
        Kind::Memory => FrameKind::Memory,
        Kind::ToolCall | Kind::Note | Kind::Access | Kind::Probe => FrameKind::Episode,
        _ => FrameKind::Fact,
    }
}

/// A frame's text, and the digest of that. It holds all that a reader might rely on, since no other
/// member is signed, and nothing that can change, so that the digest stays good.
pub fn content(record: &RecordRef<'_>) -> (String, String) {
    let (header, mut text) = (&record.stated.header, Vec::new());
    text.extend_from_slice(br#"{"kind":"#);
    write_value(&mut text, &header.kind);
    for piece in [r#","value":"#, record.body.value, r#","rationale":"#, record.body.rationale] {
        text.extend_from_slice(piece.as_bytes());
    }
    text.extend_from_slice(br#","confidence":"#);
    write_value(&mut text, &header.confidence);
    text.extend_from_slice(br#","producedBy":"#);
    write_value(&mut text, &header.producer);
    text.extend_from_slice(br#","producedAt":"#);
    write_value(&mut text, &header.produced_at);
    text.push(b'}');
    let digest = Hash::of(&[&text]).to_string();
    (String::from_utf8(text).expect("it is made of texts"), digest)
}

/// A record's frame costs at least this, which is known without making it.
pub fn least_cost(record: &RecordRef<'_>) -> u32 {
    budget_tokens(record.body.value) + budget_tokens(record.body.rationale)
}

/// What every reader may know of a record, and a provenance link says.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    /// Its id.
    pub id: &'a str,
    /// Its hash in the ledger.
    pub hash: Hash,
    /// Its producer.
    pub producer: &'a str,
}

/// A record as a frame. Its provenance links name its parents and then itself, each by its hash in
/// the ledger, which commits to all that it derives from.
pub fn frame(
    record: &RecordRef<'_>,
    parents: &[Origin<'_>],
    uris: &Uris,
    score: f32,
) -> ContextFrame {
    let (header, (text, digest)) = (&record.stated.header, content(record));
    let link = |kind: &str, origin: &Origin<'_>| Provenance {
        kind: kind.into(),
        uri: Some(uris.of(origin.id)),
        range: None,
        digest: Some(origin.hash.to_string()),
        method: None,
        by: Some(origin.producer.into()),
    };
    let relation = |parent: &Origin<'_>| Relation {
        rel: "whyledger.derived_from".into(),
        target_uri: uris.of(parent.id),
        display_name: Some(format!("record {}", parent.id)),
    };
    let own = Origin { id: header.id, hash: record.stamp.hash, producer: header.producer };
    let (title, cost) = (format!("{} {}", header.kind, header.id), budget_tokens(&text));
    ContextFrame {
        content_digest: Some(digest),
        uri: Some(uris.of(header.id)),
        valid_from: header
            .produced_at
            .and_then(time::micros)
            .map(time::format)
            .filter(|at| !at.starts_with('-')),
        recorded_at: Some(record.recorded_at.into()),
        provenance: (parents.iter().map(|parent| link("whyledger.parent", parent)))
            .chain([link("whyledger.record", &own)])
            .collect(),
        citation_label: Some(format!("{title}, by {}", header.producer)),
        relations: parents.iter().map(relation).collect(),
        ..ContextFrame::full(header.id, frame_kind(header.kind), title, text, score, cost)
    }
}
