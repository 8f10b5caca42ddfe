//! Writes a bundle.

use std::ops::Range;

use whyledger_ledger::{Entries, merkle::Subtrees};
use whyledger_query::Reader;
use whyledger_schema::{
    BodyState, Hash, Record, Seq,
    json::{write_string, write_value},
};

use super::{Preamble, Skip, SkipLine, VERSION};
use crate::{Export, Result};

/// Appends the bundle to `out`, which `record_written` may empty after each record.
pub(crate) fn write(
    export: &Export,
    out: &mut Vec<u8>,
    record_written: &mut dyn FnMut(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let view = &export.view;
    let root = export.root.map(|root| view.id(root)).transpose()?.map(Into::into);
    write_value(
        out,
        &Preamble {
            bundle: VERSION.into(),
            scope: export.scope,
            root,
            checkpoint: export.checkpoint.clone(),
        },
    );
    out.push(b'\n');

    let (mut reader, mut body, mut next) = (Reader::default(), String::new(), 0);
    for seq in export.seqs() {
        write_skips(export, next..seq, out)?;
        write_record(export, reader.read(view, seq)?, &mut body, out)?;
        record_written(out)?;
        next = seq + 1;
    }
    write_skips(export, next..view.size(), out)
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
