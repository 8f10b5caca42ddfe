//! The `.tlog-proof` file of C2SP: one record's inclusion, checkable offline.

use std::{fmt, str::FromStr};

use whyledger_schema::Hash;

use crate::{
    Checkpoint, NoteError, VerifierKey, merkle,
    note::{decode_decimal, decode_hash, encode_hash},
};

const FIRST_LINE: &str = "c2sp.org/tlog-proof@v1";

/// Proof that a record is in a signed checkpoint. Its text is a `.tlog-proof` file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InclusionProof {
    /// The record's `seq`.
    pub index: u64,
    /// The audit path, deepest first.
    pub path: Vec<Hash>,
    /// The signed checkpoint.
    pub checkpoint: String,
}

impl InclusionProof {
    /// Checks that the record with this `hash` is in a checkpoint that `key` signed.
    pub fn verify(&self, hash: &Hash, key: &VerifierKey) -> Result<Checkpoint, NoteError> {
        let checkpoint = Checkpoint::verify(&self.checkpoint, std::slice::from_ref(key))?;
        merkle::verify_inclusion(hash, self.index, checkpoint.size, &self.path, &checkpoint.root)
            .map_err(|error| NoteError(error.to_string()))?;
        Ok(checkpoint)
    }
}

impl fmt::Display for InclusionProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}\nindex {}", self.index)?;
        self.path.iter().try_for_each(|hash| writeln!(f, "{}", encode_hash(hash)))?;
        write!(f, "\n{}", self.checkpoint)
    }
}

impl FromStr for InclusionProof {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        let read = || {
            let (lines, checkpoint) =
                text.strip_prefix(FIRST_LINE)?.strip_prefix('\n')?.split_once("\n\n")?;
            let mut lines = lines.split('\n').peekable();
            lines.next_if(|line| line.starts_with("extra "));
            let index = decode_decimal(lines.next()?.strip_prefix("index ")?)?;
            Some(Self {
                index,
                path: lines.map(decode_hash).collect::<Option<_>>()?,
                checkpoint: checkpoint.into(),
            })
        };
        read().ok_or("this is not a .tlog-proof file".into())
    }
}
