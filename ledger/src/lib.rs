//! The log beneath whyledger: commit, recovery, id look-up, the Merkle tree, checkpoints and proofs.
//!
//! A [`Log`] keeps commits in a [`Store`] and derives an index from them. Readers work on an
//! immutable [`Snapshot`]; writers stage records in a [`Transaction`]. Applications use the
//! `whyledger` crate, which adds the rules.

mod audit;
mod checkpoints;
mod commit;
pub mod copy;
mod entry;
mod error;
mod files;
mod identity;
pub mod index;
mod keys;
mod log;
pub mod merkle;
mod note;
#[cfg(feature = "postgres")]
mod postgres;
mod producers;
mod proof_file;
mod seal;
mod snapshot;
mod store;
mod tiles;
mod transaction;
mod witness;

#[cfg(feature = "postgres")]
pub use self::postgres::{Database, PostgresStore};
pub use audit::{Audit, audit};
pub use commit::{COMMIT_BYTES, Position};
pub use entry::{BodyBuffer, Entries, Entry, Links, parents};
pub use error::{Damage, Error, Result};
pub use files::{FileStore, Salvage, whole};
pub use identity::Identity;
pub use keys::{KeySource, Keys};
pub use log::{Log, Settings};
pub use note::{Checkpoint, NoteError, SigningKey, VerifierKey};
pub use producers::{BatchTree, Gathering, ProducerKey, SignatureBook};
pub use proof_file::InclusionProof;
pub use seal::{Sealed, Sealer, random_bytes};
pub use snapshot::Snapshot;
pub use store::{Note, Store, Turn, check_format};
pub use tiles::Tile;
pub use transaction::{Parent, Transaction};
pub use witness::{WitnessRequest, witnessed};

/// The checksum that tells damage from data. It is no defence against forgery; the tree is.
#[inline]
fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot_with_seed(seed, bytes)
}

/// Asks for the cache line of `byte` without waiting for it.
#[inline(always)]
#[allow(unsafe_code)]
fn prefetch(byte: &u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults or changes anything.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::from_ref(byte).cast(),
        );
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::hint::black_box(*byte);
}
