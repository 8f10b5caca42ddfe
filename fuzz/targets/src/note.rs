//! Keys, checkpoints, proofs and tiles' paths.

use std::sync::LazyLock;

use whyledger::{Checkpoint, Hash, InclusionProof, ProducerKey, VerifierKey, merkle, read_text};

use crate::samples;

const CHECKPOINT: &str = "checks/vectors/forged/later.checkpoint";
const KEY_FILES: [&str; 2] = ["checks/vectors/forged/key", "checks/vectors/forged/witness.key"];

static KEYS: LazyLock<[VerifierKey; 2]> =
    LazyLock::new(|| KEY_FILES.map(|file| samples::text(file).trim().parse().unwrap()));
static SIGNED: LazyLock<Checkpoint> =
    LazyLock::new(|| Checkpoint::verify(&samples::text(CHECKPOINT), &*KEYS).unwrap());

pub fn seeds() -> Vec<Vec<u8>> {
    let checkpoint = samples::text(CHECKPOINT);
    let proof = InclusionProof { index: 5, path: vec![SIGNED.root; 6], checkpoint };
    let files = KEY_FILES.into_iter().chain([CHECKPOINT, "checks/vectors/honest/agent.secret"]);
    let texts = [&proof.to_string(), "0/x001/000.p/5", "entries/007"];
    files.map(samples::bytes).chain(texts.map(Into::into)).collect()
}

pub fn run(input: &[u8]) {
    let Ok(note) = read_text(input) else { return };
    ProducerKey::from_secret_hex(&note);
    note.trim().parse::<whyledger_ledger::Tile>().ok();
    KEYS[1].signature_in(&note).ok();
    if let Ok(key) = note.trim().parse::<VerifierKey>() {
        assert_eq!(key.to_string().parse(), Ok(key));
    }
    if let Ok(checkpoint) = Checkpoint::verify(&note, &*KEYS) {
        assert_eq!(checkpoint, *SIGNED, "an altered checkpoint verifies");
    }
    if let Ok(proof) = note.parse::<InclusionProof>() {
        assert_eq!(proof.to_string().parse().as_ref(), Ok(&proof));
        assert!(proof.verify(&Hash([0; 32]), &KEYS[0]).is_err(), "a false proof verifies");
        // Unsigned, a size can be anything.
        if let Ok(Checkpoint { size, root, .. }) = Checkpoint::parse_unverified(&proof.checkpoint) {
            merkle::verify_inclusion(&root, proof.index, size, &proof.path, &root).ok();
            merkle::verify_consistency((proof.index, &root), (size, &root), &proof.path).ok();
        }
    }
}
