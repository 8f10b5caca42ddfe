//! The Context Graph Protocol. Every provider here has a local id that differs from its name.

mod checking;
mod keeping;
mod published;
mod serving;
mod usage;
mod verdicts;

use serde_json::{Value, json};
use whyledger::{
    EraseOptions, EraseReport, Format, Hash, ImportOptions, Imported, Ledger, Target,
    cgp::{FrameVerdict, TrustTerms, types::*},
};

use crate::support::*;

const LOCAL: &str = "docs";
const NAME: &str = "repo-graph";
const KEY_ID: &str = "key-1";
const SEED: [u8; 32] = [1; 32];

fn public(seed: &[u8; 32]) -> String {
    const_hex::encode(public_key_for(seed))
}

fn trust(ledger: &Ledger, local_id: &str, seed: &[u8; 32]) {
    ledger.trust_provider(local_id, &public(seed), TrustTerms::new(NAME, KEY_ID)).unwrap();
}

fn trusting() -> Fixture {
    let fixture = Fixture::new();
    trust(&fixture, LOCAL, &SEED);
    fixture
}

fn link(uri: &str) -> Provenance {
    serde_json::from_value(json!({"type": "derivation", "uri": uri})).unwrap()
}

fn frame(id: &str) -> ContextFrame {
    let text = format!("the text of {id}");
    ContextFrame {
        content_digest: Some(Hash::of(&[text.as_bytes()]).to_string()),
        citation_label: Some(id.into()),
        provenance: vec![link(&format!("urn:source:{id}"))],
        ..ContextFrame::full(id, FrameKind::Doc, "A title", &text, 0.9, budget_tokens(&text))
    }
}

fn frames(ids: &[&str]) -> Vec<ContextFrame> {
    ids.iter().map(|id| frame(id)).collect()
}

fn signature(commitment: &[u8; 32], seed: &[u8; 32]) -> ProvenanceAttestation {
    sign_commitment(commitment, seed, KEY_ID, "anyone", NOON)
}

fn unsigned(frames: &[ContextFrame]) -> Value {
    json!({"type": "frames", "result": {"frames": frames, "truncated": false}})
}

fn root_signed(frames: &[ContextFrame], seed: &[u8; 32]) -> Value {
    let mut envelope = unsigned(frames);
    envelope["result"]["result_attestation"] =
        json!(signature(&result_set_root(NAME, frames), seed));
    envelope
}

/// Signed over the root, with an entry and a proof for each frame, in the order of the leaves.
fn with_proofs(frames: &[ContextFrame]) -> Value {
    let (identities, leaves): (Vec<_>, Vec<_>) =
        result_set_commitments(NAME, frames).into_iter().unzip();
    let entry = |(leaf, id)| FrameAttestation::proven(id, inclusion_proof(&leaves, leaf).unwrap());
    let mut envelope = root_signed(frames, &SEED);
    envelope["result"]["frame_attestations"] =
        json!(Vec::from_iter(identities.into_iter().enumerate().map(entry)));
    envelope
}

fn each_signed(frames: &[ContextFrame]) -> Value {
    let entry = |frame: &ContextFrame| {
        FrameAttestation::signed(
            frame.identity(NAME),
            signature(&frame_commitment(NAME, frame), &SEED),
        )
    };
    let mut envelope = unsigned(frames);
    envelope["result"]["frame_attestations"] = json!(Vec::from_iter(frames.iter().map(entry)));
    envelope
}

fn changed(mut envelope: Value, pointer: &str, value: Value) -> Value {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    match envelope.pointer_mut(parent).expect(pointer) {
        Value::Array(elements) => elements[name.parse::<usize>().unwrap()] = value,
        object => object[name] = value,
    }
    envelope
}

fn try_import(
    ledger: &Ledger,
    local_id: &str,
    input: impl ToString,
) -> whyledger::Result<Imported> {
    let options = ImportOptions { provider: Some(local_id.into()), ..Format::Cgp.into() };
    ledger.import(input.to_string().as_bytes(), options)
}

#[track_caller]
fn import(ledger: &Ledger, input: impl ToString) -> Imported {
    try_import(ledger, LOCAL, input).unwrap()
}

fn verdicts(imported: &Imported) -> Vec<FrameVerdict> {
    imported.frames.iter().map(|frame| frame.verdict).collect()
}

fn erase(ledger: &Ledger, id: &str) -> EraseReport {
    ledger.erase(&Target::Id(id.into()), &reviewer(), "Asked", EraseOptions::default()).unwrap()
}

/// Has `contextgraph-types` verify what the ledger kept of one frame, and nothing else.
#[track_caller]
fn assert_verifies_alone(ledger: &Ledger, id: &str, key: &[u8]) {
    let kept = ledger.frame_proof(id).unwrap();
    let (frame, name) = (serde_json::from_str(kept.frame.get()).unwrap(), kept.name.unwrap());
    let (proof, root) = (kept.inclusion_proof.unwrap(), kept.result_attestation.unwrap());
    assert!(verify_frame_inclusion(&name, &frame, &proof, &root, key).signature_verifies());
    let report = check_bundle(ledger, bundle(ledger, Some(id)));
    assert_sound(&report);
    assert_eq!(report.providers.iter().map(|signer| signer.frames).collect::<Vec<_>>(), [1]);
}
