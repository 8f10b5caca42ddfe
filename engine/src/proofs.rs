//! Checkpoints and proofs, in the formats that other people's verifiers read.

use whyledger_ledger::{InclusionProof, VerifierKey, merkle};
use whyledger_schema::Hash;

use crate::{Error, Ledger, Result, questions::resolve};

impl Ledger {
    /// The public key that checks this ledger's checkpoints and bundles.
    pub fn key(&self) -> &VerifierKey {
        &self.log().identity().key
    }

    /// A signed checkpoint of every record committed by now. Keep one outside the ledger, and no
    /// history before it can be rewritten unnoticed.
    pub fn checkpoint(&self) -> Result<String> {
        Ok(self.log().checkpoint()?.1)
    }

    /// Proof that a record is in the current checkpoint.
    pub fn prove(&self, id: impl AsRef<str>) -> Result<InclusionProof> {
        let index = resolve(&self.view()?, id.as_ref())?;
        let (snapshot, checkpoint) = self.log().checkpoint()?;
        let path = merkle::prove_inclusion(&*snapshot, index, snapshot.size())?
            .ok_or_else(|| Error::no_record(id.as_ref()))?;
        Ok(InclusionProof { index, path, checkpoint })
    }

    /// Proof that the first `new_size` records extend the first `old_size`, for
    /// [`merkle::verify_consistency`].
    pub fn prove_consistency(&self, old_size: u64, new_size: u64) -> Result<Vec<Hash>> {
        let snapshot = self.log().snapshot()?;
        let proof = if new_size <= snapshot.size() {
            merkle::prove_consistency(&*snapshot, old_size, new_size)?
        } else {
            None
        };
        proof.ok_or_else(|| {
            Error::Invalid(format!("sizes must meet 0 < old <= new <= {}", snapshot.size()))
        })
    }
}
