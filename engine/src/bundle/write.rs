//! Writes a bundle.

use std::ops::Range;

use whyledger_ledger::{Entries, merkle::Subtrees};
use whyledger_schema::{
    BodyState, Hash, Record, Seq,
    json::{write_string, write_value},
};

use super::{Preamble, Skip, SkipLine, VERSION};
use crate::{Export, Result, export::Sink};

pub(crate) fn write(export: &Export, sink: &mut Sink<'_>) -> Result<()> {
    let preamble = Preamble {
        bundle: VERSION.into(),
        scope: export.members.scope,
        root: export.members.root.map(|root| export.view.id(root)).transpose()?.map(Into::into),
        unrecorded: export.unrecorded().is_some(),
        checkpoint: export.checkpoint.clone(),
    };
    write_value(&mut sink.piece, &preamble);
    sink.piece.push(b'\n');

    let (mut body, mut next) = (String::new(), 0);
    export.for_each(sink, |record, out| {
        write_skips(export, next..record.seq(), out)?;
        next = record.seq() + 1;
        write_record(export, record, &mut body, out)
    })?;
    write_skips(export, next..export.view.size(), &mut sink.piece)
}

/// A stretch is split at the earlier checkpoint's size, so that the verifier passes through its root.
fn write_skips(export: &Export, left_out: Range<Seq>, out: &mut Vec<u8>) -> Result<()> {
    let split = export.extends.filter(|size| left_out.contains(size)).unwrap_or(left_out.start);
    for stretch in [left_out.start..split, split..left_out.end]
        .into_iter()
        .filter(|stretch| !stretch.is_empty())
    {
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
    record: &Record,
    body: &mut String,
    out: &mut Vec<u8>,
) -> Result<()> {
    let snapshot = export.view.snapshot();
    let entry = snapshot.entry(record.seq())?;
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
    match record.body_state() {
        BodyState::Present(salt) => {
            member(out, r#","salt":"#, const_hex::Buffer::<16>::new().format(&salt));
            body.clear();
            record.body().spell(|text| body.push_str(text));
            member(out, r#","body":"#, body);
        }
        state => {
            out.extend_from_slice(if state == BodyState::Erased {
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
