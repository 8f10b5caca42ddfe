//! What a log says to a witness and keeps of its answer (C2SP tlog-witness). Carrying the request
//! is the caller's job.

use crate::{
    Checkpoint, Log, Note, NoteError, Result, Store, VerifierKey, merkle, note::encode_hash,
};

/// The newest checkpoint that each witness has cosigned, oldest first. Witnesses that cosigned the
/// same one share a note.
pub fn witnessed(store: &dyn Store) -> Result<Vec<String>> {
    // A witness can always be asked again, so a damaged file is as good as none.
    Ok(store
        .note(Note::Witnessed)?
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_default())
}

/// A request that a witness cosign the current checkpoint.
#[derive(Clone, Debug)]
pub struct WitnessRequest {
    /// What to post to the witness's `add-checkpoint`.
    pub body: String,
    /// The size of the checkpoint.
    pub size: u64,
    checkpoint: String,
}

impl Log {
    /// The request for a witness that last cosigned `old_size` records; `None` if the log has fewer.
    pub fn witness_request(&self, old_size: u64) -> Result<Option<WitnessRequest>> {
        let (snapshot, checkpoint) = self.checkpoint()?;
        let proof = if old_size == 0 {
            Some(Vec::new())
        } else {
            merkle::prove_consistency(&*snapshot, old_size, snapshot.size())?
        };
        Ok(proof.map(|proof| {
            let proof: String = proof.iter().map(|hash| encode_hash(hash) + "\n").collect();
            WitnessRequest {
                body: format!("old {old_size}\n{proof}\n{checkpoint}"),
                size: snapshot.size(),
                checkpoint,
            }
        }))
    }

    /// Keeps the cosignature in a witness's `answer`, in place of its earlier one.
    pub fn keep_cosignature(
        &self,
        request: &WitnessRequest,
        witness: &VerifierKey,
        answer: &str,
    ) -> Result<Result<(), NoteError>> {
        let answered = format!("{}{answer}", request.checkpoint);
        let line = match witness.signature_in(&answered) {
            Ok(Some(line)) => format!("{line}\n"),
            Ok(None) => {
                return Ok(Err("the answer holds no cosignature by the witness's key".into()));
            }
            Err(error) => return Ok(Err(error)),
        };
        let mut turn = self.store.take_turn()?;
        let without_witness = |note: String| match witness.signature_in(&note) {
            Ok(Some(earlier)) => note.replace(&format!("{earlier}\n"), ""),
            _ => note,
        };
        let own_line = format!("\u{2014} {}", self.identity().origin());
        let is_cosigned =
            |note: &String| note.lines().last().is_some_and(|last| !last.starts_with(&own_line));
        let mut notes: Vec<_> =
            witnessed(&*self.store)?.into_iter().map(without_witness).filter(is_cosigned).collect();
        match notes.iter_mut().find(|note| note.starts_with(&request.checkpoint)) {
            Some(note) => note.push_str(&line),
            None => notes.push(format!("{}{line}", request.checkpoint)),
        }
        notes.sort_by_key(|note| {
            Checkpoint::parse_unverified(note).ok().map(|checkpoint| checkpoint.size)
        });
        let json = serde_json::Value::from(notes).to_string();
        turn.keep_note(Note::Witnessed, &json).map(Ok)
    }
}
