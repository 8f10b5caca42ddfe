//! Importing one root-signed result with all its proofs, beside working out its root alone.

use std::hint::black_box;

use contextgraph_types::{
    ContextFrame, ContextQueryResult, FrameKind, Provenance, budget_tokens, public_key_for,
    result_set_root, sign_commitment, verify_frame_inclusion,
};
use serde_json::json;
use whyledger::{
    Format, Hash, ImportOptions, Imported, Ledger,
    cgp::{FrameVerdict, TrustTerms},
};

use crate::{
    Arguments, Result,
    report::{Unit, medians, row, time},
};

const FRAMES: usize = 10_000;
const LOCAL_ID: &str = "docs";
const NAME: &str = "repo-graph";
const KEY_ID: &str = "key-1";
const SEED: [u8; 32] = [7; 32];
const WORDS: [&str; 12] = [
    "retry", "policy", "backoff", "request", "limit", "the", "of", "each", "attempt", "client",
    "doubles", "timeout",
];

/// A frame of the size of the protocol's own examples, with one link.
fn frame(random: &mut fastrand::Rng) -> ContextFrame {
    let text = (0..20).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ");
    let name = format!("{:012x}", random.u64(..1 << 48));
    let (uri, cost) = (format!("file:///repo/docs/{name}.md"), budget_tokens(&text));
    ContextFrame {
        content_digest: Some(Hash::of(&[text.as_bytes()]).to_string()),
        uri: Some(uri.clone()),
        recorded_at: Some("2026-07-20T18:00:00Z".into()),
        provenance: vec![Provenance {
            kind: "file".into(),
            uri: Some(uri),
            range: Some("L1-20".into()),
            digest: Some(Hash::of(&[name.as_bytes()]).to_string()),
            method: Some("file-read".into()),
            by: Some(NAME.into()),
        }],
        citation_label: Some(format!("{name}.md L1-20")),
        ..ContextFrame::full(format!("doc:{name}"), FrameKind::Doc, name, text, random.f32(), cost)
    }
}

pub fn signed_result(count: usize, seed: u64) -> Result<(Vec<ContextFrame>, Vec<u8>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut result = ContextQueryResult::unattested(
        (0..count).map(|_| frame(&mut random)).collect(),
        false,
        None,
    );
    let root = result_set_root(NAME, &result.frames);
    result.result_attestation =
        Some(sign_commitment(&root, &SEED, KEY_ID, NAME, "2026-08-29T12:00:00Z"));
    let envelope = format!(r#"{{"type":"frames","result":{}}}"#, json!(result));
    Ok((result.frames, envelope.into()))
}

/// Fails the run unless every frame is valid, and the crate accepts a sample of the stored proofs.
fn expect_proofs(ledger: &Ledger, imported: &Imported, frames: &[ContextFrame]) -> Result {
    let mut is_sound = imported.frames.len() == frames.len()
        && imported.gaps.is_empty()
        && imported.frames.iter().all(|frame| frame.verdict == FrameVerdict::Valid);
    for (stored, frame) in imported.frames.iter().zip(frames).step_by(97) {
        let kept = ledger.frame_proof(stored)?;
        is_sound &=
            kept.inclusion_proof.zip(kept.result_attestation).is_some_and(|(proof, root)| {
                verify_frame_inclusion(NAME, frame, &proof, &root, &public_key_for(&SEED))
                    .is_valid()
            });
    }
    if is_sound { Ok(()) } else { Err("a frame or its proof is not valid".into()) }
}

/// The seconds for the import into a new ledger, sync included, and for the crate's root.
fn measure(arguments: &Arguments, count: usize) -> Result<[f64; 2]> {
    let (frames, envelope) = signed_result(count, arguments.recipe.seed)?;
    let key: String = public_key_for(&SEED).iter().map(|byte| format!("{byte:02x}")).collect();
    medians(arguments.rounds, |_| {
        let folder = tempfile::tempdir_in(&arguments.folder)?;
        let (ledger, mut imported) = (Ledger::open(&folder)?, Imported::default());
        ledger.trust_provider(LOCAL_ID, &key, TrustTerms::new(NAME, KEY_ID))?;
        let options = ImportOptions { provider: Some(LOCAL_ID.into()), ..Format::Cgp.into() };
        let ours = time(1, || {
            imported = ledger.import(&envelope[..], options)?;
            Ok(())
        })?;
        expect_proofs(&ledger, &imported, &frames)?;
        let theirs = time(1, || {
            black_box(result_set_root(NAME, black_box(&frames)));
            Ok(())
        })?;
        Ok([ours, theirs])
    })
}

pub fn run(arguments: &Arguments) -> Result {
    let (small, large) = (measure(arguments, FRAMES)?, measure(arguments, 10 * FRAMES)?);
    let peer = "`contextgraph-types`, the root alone";
    row("Import 10,000 root-signed frames with all proofs", Unit::Latency, peer, small);
    row("Import 100,000", Unit::Latency, peer, large);
    row("The same", Unit::Latency, "Ten times our import of 10,000", [large[0], 10.0 * small[0]]);
    Ok(())
}
