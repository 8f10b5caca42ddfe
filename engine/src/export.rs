//! Exports: which records go out, and in what form.

use std::io::Write;

use whyledger_ledger::Checkpoint;
use whyledger_query::{Direction, SeqSet, View, Walk};
use whyledger_schema::{Seq, named_enum};

use crate::{Error, Ledger, Result, Scope, access::Right, bundle, questions::resolve};

/// Output is handed on in pieces of about this size.
const PIECE_BYTES: usize = 128 << 10;

named_enum! {
    /// The form of an export.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ExportFormat {
        /// NDJSON with a checkpoint and proof, which verifies with no ledger at hand.
        #[default]
        Bundle = "bundle",
    }
}

/// Which records an export holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Selection {
    /// The whole ledger.
    #[default]
    All,
    /// This record and all that it derives from, with their successors, gaps and erasures.
    Why(String),
}

/// What to export, and how.
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// Which records.
    pub selection: Selection,
    /// In what form.
    pub format: ExportFormat,
    /// An earlier signed checkpoint that a partial bundle should be able to prove that it extends.
    pub extends: Option<String>,
}

/// An export that is ready to be written. It holds no lock.
pub struct Export {
    pub(crate) view: View,
    pub(crate) checkpoint: String,
    pub(crate) scope: Scope,
    pub(crate) root: Option<Seq>,
    /// `None` for the whole ledger.
    pub(crate) members: Option<SeqSet>,
    /// The size of the earlier checkpoint.
    pub(crate) extends: Option<Seq>,
    format: ExportFormat,
}

impl Ledger {
    /// Chooses the records of an export, under a fresh checkpoint.
    pub fn export(&self, options: &ExportOptions) -> Result<Export> {
        self.access.require(Right::Audit)?;
        let earlier =
            options.extends.as_deref().map(|note| Checkpoint::verify(note, self.key())).transpose();
        let extends = earlier
            .map_err(|error| Error::Invalid(format!("the earlier checkpoint: {error}")))?
            .map(|earlier| earlier.size);
        let (snapshot, checkpoint) = self.log().checkpoint()?;
        let view = View::new(self.log(), snapshot, self.access.grant.clearance);
        let (scope, root, members) = match &options.selection {
            Selection::All => (Scope::Ledger, None, None),
            Selection::Why(id) => {
                let root = resolve(&view, id)?;
                let chain = Walk::new([root], Direction::Up).reach(&view)?;
                (Scope::Why, Some(root), Some(with_attachments(&view, chain)?))
            }
        };
        Ok(Export { view, checkpoint, scope, root, members, extends, format: options.format })
    }
}

/// `members`, with record 0 and all that supersedes or targets any of them, or those in turn.
fn with_attachments(view: &View, mut members: SeqSet) -> Result<SeqSet> {
    members.insert(0);
    let mut added: Vec<_> = members.iter().collect();
    while !added.is_empty() {
        added = view.marks_on(&added)?;
        added.retain(|mark| members.insert(*mark));
    }
    Ok(members)
}

impl Export {
    /// The number of records.
    pub fn count(&self) -> u64 {
        self.members.as_ref().map_or(self.view.size(), |members| members.iter().count() as u64)
    }

    pub(crate) fn seqs(&self) -> Box<dyn Iterator<Item = Seq> + '_> {
        match &self.members {
            Some(members) => Box::new(members.iter()),
            None => Box::new(0..self.view.size()),
        }
    }

    /// Writes the export as a stream. `progress` is told how many records are done.
    pub fn write_to(&self, out: &mut dyn Write, progress: &dyn Fn(u64)) -> Result<()> {
        let (mut piece, mut done) = (Vec::with_capacity(2 * PIECE_BYTES), 0);
        let mut record_written = |piece: &mut Vec<u8>| {
            done += 1;
            if piece.len() >= PIECE_BYTES {
                out.write_all(piece)?;
                piece.clear();
                progress(done);
            }
            Ok(())
        };
        match self.format {
            ExportFormat::Bundle => bundle::write(self, &mut piece, &mut record_written)?,
        }
        out.write_all(&piece)?;
        Ok(out.flush()?)
    }
}
