//! Exports: each is a stream, and each is itself on record.

mod selection;

use std::{collections::BTreeSet, io::Write, path::Path};

use base64::{prelude::BASE64_STANDARD, write::EncoderWriter};
use whyledger_formats::prov;
use whyledger_ledger::{Checkpoint, Sealer, witnessed};
use whyledger_query::View;
use whyledger_schema::{Action, Control, Kind, Producer, RecordRef, Seq, Visibility, named_enum};
use whyledger_views::{csv::CsvWriter, dot, html::explanation::Explanation};

pub(crate) use self::selection::Members;
pub use self::selection::Selection;
use crate::{Error, Ledger, LogError, Result, access::Right, bundle};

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
        /// A record to a line, as it is read back.
        Ndjson = "ndjson",
        /// A record to a row, safe to open in a spreadsheet.
        Csv = "csv",
        /// W3C PROV-JSON.
        Prov = "prov",
        /// A Graphviz graph.
        Dot = "dot",
        /// One printable page that explains the records in plain words, with their bundle inside it.
        Html = "html",
        /// A Parquet table with a row for each record.
        Parquet = "parquet",
        /// A Parquet table with a row for each of their edges.
        ParquetEdges = "parquet-edges",
    }
}

impl ExportFormat {
    /// The format that a file's name asks for. Any other ending may hold a bundle, which is JSON too.
    pub fn of_file(path: &Path) -> Self {
        let ending = path.extension().unwrap_or_default();
        let is_named = |format: &Self| ending.eq_ignore_ascii_case(format.media_type().1);
        [Self::Csv, Self::Dot, Self::Html, Self::Parquet]
            .into_iter()
            .find(is_named)
            .unwrap_or_default()
    }

    fn holds_bundle(self) -> bool {
        matches!(self, Self::Bundle | Self::Html)
    }

    /// PROV and DOT hold the lineage alone, without audit and link records.
    fn is_graph(self) -> bool {
        matches!(self, Self::Prov | Self::Dot)
    }

    /// Its media type, and the usual ending of a file's name.
    pub fn media_type(self) -> (&'static str, &'static str) {
        match self {
            Self::Bundle => ("application/x-ndjson", "bundle"),
            Self::Ndjson => ("application/x-ndjson", "ndjson"),
            Self::Csv => ("text/csv; charset=utf-8", "csv"),
            Self::Prov => ("application/json", "json"),
            Self::Dot => ("text/vnd.graphviz; charset=utf-8", "dot"),
            Self::Parquet => ("application/vnd.apache.parquet", "parquet"),
            Self::ParquetEdges => ("application/vnd.apache.parquet", "edges.parquet"),
            Self::Html => ("text/html; charset=utf-8", "html"),
        }
    }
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
    /// Who exports, for the audit record; otherwise it is in the ledger's own name.
    pub by: Option<Producer>,
    /// Why, for the audit record.
    pub reason: Option<String>,
}

/// An export that is on record and ready to be written. It holds no lock.
pub struct Export {
    pub(crate) view: View,
    pub(crate) members: Members,
    /// For a bundle.
    pub(crate) checkpoint: String,
    pub(crate) witnessed: Vec<String>,
    /// The sizes of the earlier and the cosigned checkpoints.
    pub(crate) anchors: BTreeSet<Seq>,
    format: ExportFormat,
    unrecorded: Option<String>,
}

impl Ledger {
    /// Records an export and chooses its records. From a ledger that cannot be written it goes
    /// ahead, and [`Export::unrecorded`] says why.
    pub fn export(&self, options: &ExportOptions) -> Result<Export> {
        options.selection.check(&self.view_for(Right::Audit)?)?;
        let keys = self.keys()?;
        let earlier =
            options.extends.as_deref().map(|note| Checkpoint::verify(note, &keys.all)).transpose();
        let earlier =
            earlier.map_err(|error| Error::Invalid(format!("the earlier checkpoint: {error}")))?;
        let unrecorded = match self.record_export(options) {
            Err(Error::Log(error)) if !matches!(*error, LogError::Key { .. }) => {
                Some(error.to_string())
            }
            recorded => recorded.map(|()| None)?,
        };
        let is_bundle = options.format.holds_bundle();
        // Read before the checkpoint is made, so that none is newer than it.
        let witnessed = witnessed(self.log().store())?;
        let (snapshot, checkpoint) = if is_bundle {
            self.log().checkpoint()?
        } else {
            (self.log().snapshot()?, String::new())
        };
        let view = self.access.restrict(View::new(self.log(), snapshot, Visibility::Public));
        let members = options.selection.members(&view, is_bundle)?;
        let cosigned = witnessed.iter().filter_map(|note| Checkpoint::parse_unverified(note).ok());
        let anchors =
            earlier.into_iter().chain(cosigned).map(|checkpoint| checkpoint.size).collect();
        Ok(Export {
            view,
            members,
            checkpoint,
            witnessed,
            anchors,
            format: options.format,
            unrecorded,
        })
    }

    fn record_export(&self, options: &ExportOptions) -> Result<()> {
        let reason = options.reason.as_deref().unwrap_or("Records are exported");
        let signal = Sealer::audit_signal(Action::Export, options.by.as_ref(), reason)
            .detail("format", options.format.name());
        let signal = options.selection.describe(signal);
        self.administer(|admission| {
            if options.format.holds_bundle() {
                // A bundle that cannot be signed is not exported, and so must not be on record.
                self.log().check_signing_key(admission.view.snapshot())?;
            }
            if options.by.is_some() {
                admission.check_on_behalf(&signal)?;
            }
            admission.write_own(&signal, Control::action(Action::Export, Vec::new())).map(drop)
        })
    }
}

/// Collects output, and hands it on piece by piece.
pub(crate) struct Sink<'a> {
    pub piece: Vec<u8>,
    out: &'a mut dyn Write,
    progress: &'a dyn Fn(u64),
    /// How many times each record is written.
    passes: u64,
    written: u64,
}

impl Sink<'_> {
    pub fn record_written(&mut self) -> Result<()> {
        self.written += 1;
        if self.piece.len() >= PIECE_BYTES {
            self.out.write_all(&self.piece)?;
            self.piece.clear();
            (self.progress)(self.written / self.passes);
        }
        Ok(())
    }
}

impl Export {
    /// The number of records that it writes.
    pub fn count(&self) -> Result<u64> {
        if !self.format.is_graph() {
            return Ok(self.members.count(&self.view));
        }
        self.members
            .seqs(&self.view)
            .try_fold(0, |count, seq| Ok(count + u64::from(!self.view.kind(seq)?.is_bookkeeping())))
    }

    /// Whether its filter matched no record, which may be a slip of the pen.
    pub fn matches_nothing(&self) -> bool {
        self.members.matches_nothing
    }

    /// Why the export could not be put on record, if it could not.
    pub fn unrecorded(&self) -> Option<&str> {
        self.unrecorded.as_deref()
    }

    /// Writes the export. Memory does not grow with it, beyond a bit per record of a partial one.
    /// `progress` is told how many records are done.
    pub fn write_to(&self, out: &mut dyn Write, progress: &dyn Fn(u64)) -> Result<()> {
        self.write_as(self.format, out, progress)
    }

    /// As [`write_to`](Self::write_to), for the edges that go with a Parquet table of records.
    pub fn write_edges_to(&self, out: &mut dyn Write) -> Result<()> {
        self.write_as(ExportFormat::ParquetEdges, out, &|_| {})
    }

    fn write_as(
        &self,
        format: ExportFormat,
        out: &mut dyn Write,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let passes = if format == ExportFormat::Prov { prov::Section::ALL.len() as u64 } else { 1 };
        let mut sink =
            Sink { piece: Vec::with_capacity(2 * PIECE_BYTES), out, progress, passes, written: 0 };
        match format {
            ExportFormat::Html => return self.explain(sink.out, progress),
            ExportFormat::Bundle => bundle::write(self, &mut sink)?,
            ExportFormat::Ndjson => self.for_each(&mut sink, |record, out| {
                record.write_json(out);
                out.push(b'\n');
                Ok(())
            })?,
            ExportFormat::Csv => {
                let mut csv = CsvWriter::start(&mut sink.piece);
                self.for_each(&mut sink, |record, out| {
                    csv.record(&record.into(), out);
                    Ok(())
                })?;
            }
            #[cfg(feature = "parquet")]
            ExportFormat::Parquet | ExportFormat::ParquetEdges => {
                use whyledger_views::parquet::{Table, Writer};
                let mut writer = Writer::new(if format == ExportFormat::Parquet {
                    Table::Records
                } else {
                    Table::Edges
                })?;
                self.for_each(&mut sink, |record, out| Ok(writer.record(record, out)?))?;
                writer.finish(&mut sink.piece)?;
            }
            #[cfg(not(feature = "parquet"))]
            ExportFormat::Parquet | ExportFormat::ParquetEdges => {
                return Err(Error::Invalid(
                    "this needs the feature \"parquet\" of the crate whyledger".into(),
                ));
            }
            ExportFormat::Prov => self.write_prov(&mut sink)?,
            ExportFormat::Dot => {
                sink.piece.extend_from_slice(dot::START.as_bytes());
                self.for_each(&mut sink, |record, out| {
                    Ok(dot::write_record(&record.into(), out)?)
                })?;
                sink.piece.extend_from_slice(dot::END.as_bytes());
            }
        }
        sink.out.write_all(&sink.piece)?;
        Ok(sink.out.flush()?)
    }

    fn explain(&self, out: &mut dyn Write, progress: &dyn Fn(u64)) -> Result<()> {
        let (view, Members { root, withheld, .. }) = (&self.view, &self.members);
        let (records, key) =
            (self.members.seqs(view).collect(), view.snapshot().keys()?.in_service.swap_remove(0));
        Explanation { view, root: *root, records, withheld, key }.write(out, |out| {
            let mut base64 = EncoderWriter::new(out, &BASE64_STANDARD);
            self.write_as(ExportFormat::Bundle, &mut base64, progress)?;
            Ok::<_, Error>(base64.finish().map(drop)?)
        })?;
        Ok(out.flush()?)
    }

    fn write_prov(&self, sink: &mut Sink<'_>) -> Result<()> {
        let mut writer = prov::Writer::default();
        for section in prov::Section::ALL {
            writer.start(section, &mut sink.piece);
            self.for_each(sink, |record, out| {
                writer.record(record, out);
                Ok(())
            })?;
        }
        writer.finish(self.view.snapshot().identity().origin(), &mut sink.piece);
        Ok(())
    }

    /// Shows `write` each record as this export may have it.
    pub(crate) fn for_each(
        &self,
        sink: &mut Sink<'_>,
        mut write: impl FnMut(&RecordRef<'_>, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let is_graph = self.format.is_graph();
        self.view.reader().withholding(&self.members.withheld).for_each(
            self.members.seqs(&self.view),
            |record, _| {
                if !(is_graph && Kind::of(record.stated.header.kind).is_bookkeeping()) {
                    write(record, &mut sink.piece)?;
                }
                sink.record_written().map(|()| true)
            },
        )?;
        Ok(())
    }
}
