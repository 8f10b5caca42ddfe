//! Writes a bundle.

use std::{collections::hash_map::Entry, ops::Range};

use foldhash::HashMap;
use whyledger_ledger::{BatchTree, Entries, merkle::Subtrees};
use whyledger_schema::{
    BodyState, Hash, RecordRef, Seq,
    json::{write_string, write_value},
    time::Micros,
};

use super::{Preamble, Skip, SkipLine, VERSION};
use crate::{Export, Result, export::Sink, producer_keys::batch_tree};

pub(crate) fn write(export: &Export, sink: &mut Sink<'_>) -> Result<()> {
    let preamble = Preamble {
        bundle: VERSION.into(),
        scope: export.members.scope,
        root: export.members.root.map(|root| export.view.id(root)).transpose()?.map(Into::into),
        unrecorded: export.unrecorded().is_some(),
        checkpoint: export.checkpoint.clone(),
        witnessed: export.witnessed.clone(),
    };
    write_value(&mut sink.piece, &preamble);
    sink.piece.push(b'\n');

    let (mut scratch, mut next) = (Scratch::default(), 0);
    export.for_each(sink, |record, out| {
        write_skips(export, next..record.stamp.seq, out)?;
        next = record.stamp.seq + 1;
        write_record(export, record, &mut scratch, out)
    })?;
    write_skips(export, next..export.view.size(), &mut sink.piece)
}

/// What is kept from one record to the next.
#[derive(Default)]
struct Scratch {
    body: String,
    /// The trees of the signed batches in the current commit, and that commit's time.
    trees: (Micros, HashMap<Seq, BatchTree>),
}

/// A stretch is split at each anchor's size, so that the verifier passes through its root.
fn write_skips(export: &Export, left_out: Range<Seq>, out: &mut Vec<u8>) -> Result<()> {
    if left_out.is_empty() {
        return Ok(());
    }
    let (mut from, splits) =
        (left_out.start, export.anchors.range(left_out.start + 1..left_out.end));
    for to in splits.copied().chain([left_out.end]) {
        let stretch = std::mem::replace(&mut from, to)..to;
        let skip = Skip {
            from: stretch.start,
            to: stretch.end,
            hashes: export.view.snapshot().covering(stretch)?,
        };
        write_value(out, &SkipLine { skip });
        out.push(b'\n');
    }
    Ok(())
}

fn write_record(
    export: &Export,
    record: &RecordRef<'_>,
    scratch: &mut Scratch,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (snapshot, Scratch { body, trees }) = (export.view.snapshot(), scratch);
    let entry = snapshot.entry(record.stamp.seq)?;
    let links = entry.links()?;
    let member = |out: &mut Vec<u8>, name: &str, text: &str| {
        out.extend_from_slice(name.as_bytes());
        write_string(out, text);
    };

    record.write_open_statement(out);
    if !links.control.is_empty() {
        member(out, r#","control":"#, links.control);
    }
    if !links.extensions.is_empty() {
        member(out, r#","extensions":"#, &const_hex::encode(links.extensions));
    }
    if export
        .members
        .chosen
        .as_ref()
        .is_some_and(|members| links.parents().any(|parent| !members.contains(parent)))
    {
        let hashes = links
            .parents()
            .map(|parent| Ok(Hash(*snapshot.entry(parent)?.hash)))
            .collect::<Result<Vec<_>>>()?;
        out.extend_from_slice(br#","parentHashes":"#);
        write_value(out, &hashes);
    }
    if let Some(signed) = links
        .control
        .contains("\"signed\"")
        .then(|| entry.control())
        .transpose()?
        .and_then(|control| control.signed)
    {
        if trees.0 != entry.recorded_at {
            *trees = (entry.recorded_at, HashMap::default());
        }
        let tree = match trees.1.entry(signed.by) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(batch_tree(&export.view, signed.by)?),
        };
        out.extend_from_slice(br#","signaturePath":"#);
        write_value(out, &tree.path(signed.index));
    }
    match record.stamp.body {
        BodyState::Present(salt) => {
            member(out, r#","salt":"#, const_hex::Buffer::<16>::new().format(&salt));
            body.clear();
            record.body.spell(|text| body.push_str(text));
            member(out, r#","body":"#, body);
        }
        _ => {
            // An erasure that is newer than the checkpoint is not in the bundle to account for it.
            out.extend_from_slice(if export.view.marks(entry.seq)?.erasure.is_some() {
                br#","erased":true"#
            } else {
                br#","hidden":true"#
            });
            out.extend_from_slice(br#","bodyDigest":"#);
            Hash(*entry.body_digest).write_json(out);
        }
    }
    out.extend_from_slice(b"}\n");
    Ok(())
}
