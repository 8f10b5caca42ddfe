//! Keys, checkpoints, proofs and tiles, in the formats that other people's verifiers read.

use whyledger_ledger::{
    InclusionProof, Keys, Sealer, Tile, VerifierKey, WitnessRequest, merkle, random_bytes,
    witnessed,
};
use whyledger_schema::{Action, Control, Hash, hashing::BRANCH, json::excerpt};

use crate::{Error, Ledger, Result, Right, questions::resolve};

impl Ledger {
    /// The ledger's unique name, to which producers' signatures are bound. Its checkpoints have the
    /// same, with a suffix once it has been restored under a new origin.
    pub fn origin(&self) -> &str {
        self.log().identity().origin()
    }

    /// The public key that checks this ledger's checkpoints and bundles from now on.
    pub fn key(&self) -> Result<VerifierKey> {
        Ok(self.keys()?.in_service.swap_remove(0))
    }

    /// The keys in service, and all that ever were.
    pub fn keys(&self) -> Result<Keys> {
        Ok(self.log().snapshot()?.keys()?)
    }

    /// Fails unless this handle has the secret of the current key.
    pub fn check_key(&self) -> Result<()> {
        Ok(self.log().check_signing_key(&*self.log().snapshot()?)?)
    }

    /// Makes a new signing key. The earlier ones sign beside it until they are
    /// [retired](Self::retire_keys), so that verifiers and witnesses have time to change over.
    pub fn rotate_key(&self) -> Result<Keys> {
        self.require(Right::Administer)?;
        // A wrong key file would otherwise be given the only key that can sign.
        self.check_key()?;
        let new = self.log().add_signing_key(self.key()?.name())?;
        self.change_keys("The ledger takes a new key", |keys| keys.insert(0, new.clone()))
    }

    /// Takes every key but the newest out of service. What they signed still verifies with them.
    pub fn retire_keys(&self) -> Result<Keys> {
        self.require(Right::Administer)?;
        self.change_keys("The ledger retires its earlier keys", |keys| keys.truncate(1))
    }

    /// Goes on under a name that has signed nothing, so that no other history can contradict it.
    pub(crate) fn take_new_origin(&self) -> Result<Keys> {
        let origin = format!("{}{BRANCH}{}", self.origin(), const_hex::encode(random_bytes::<8>()));
        let new = self.log().add_signing_key(&origin)?;
        self.change_keys("The ledger is restored, and goes on under a new origin", |keys| {
            *keys = vec![new.clone()]
        })
    }

    fn change_keys(&self, rationale: &str, change: impl Fn(&mut Vec<VerifierKey>)) -> Result<Keys> {
        self.administer(|admission| {
            let before = admission.view.snapshot().keys()?.in_service;
            let mut after = before.clone();
            change(&mut after);
            if after != before {
                let control = Control {
                    keys: after.iter().map(VerifierKey::to_string).collect(),
                    ..Control::action(Action::Keys, Vec::new())
                };
                admission
                    .write_own(&Sealer::audit_signal(Action::Keys, None, rationale), control)?;
            }
            Ok(())
        })?;
        self.checkpoint()?;
        self.keys()
    }

    /// A signed checkpoint of every record committed by now, with any cosignatures that it has.
    /// Keep one outside the ledger, and no history before it can be rewritten unnoticed.
    pub fn checkpoint(&self) -> Result<String> {
        let (_, checkpoint) = self.log().checkpoint()?;
        Ok(witnessed(self.log().store())?
            .pop()
            .filter(|cosigned| cosigned.starts_with(&checkpoint))
            .unwrap_or(checkpoint))
    }

    /// The newest checkpoint that a witness has cosigned.
    pub fn witnessed_checkpoint(&self) -> Result<String> {
        witnessed(self.log().store())?
            .pop()
            .ok_or_else(|| Error::NotFound("no witness has cosigned a checkpoint yet".into()))
    }

    /// What to send a witness that last cosigned `old_size` records.
    pub fn witness_request(&self, old_size: u64) -> Result<WitnessRequest> {
        let ahead = || {
            Error::Invalid(format!(
                "the witness has seen {old_size} records, more than this ledger has: it was rolled back or forked"
            ))
        };
        self.log().witness_request(old_size)?.ok_or_else(ahead)
    }

    /// Checks and keeps the cosignature in a witness's answer.
    pub fn keep_cosignature(
        &self,
        request: &WitnessRequest,
        witness: &VerifierKey,
        answer: &str,
    ) -> Result<()> {
        self.require(Right::Administer)?;
        self.log()
            .keep_cosignature(request, witness, answer)?
            .map_err(|error| Error::Invalid(error.to_string()))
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

    /// A C2SP tile or entry bundle, by its path below `tile/`, such as `0/000.p/12`.
    pub fn tile(&self, path: &str) -> Result<Vec<u8>> {
        let view = self.view_for(Right::Audit)?;
        let tile = path.parse::<Tile>().ok().map(|tile| view.snapshot().tile(tile)).transpose()?;
        tile.flatten()
            .ok_or_else(|| Error::NotFound(format!("the log has no tile {}", excerpt(path))))
    }
}
