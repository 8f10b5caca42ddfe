//! Stages a judged result: its envelope, its frames, and the note that it was served.
//!
//! A record stands for one frame with its text, its provenance and its verdict. If the frame comes
//! again with another of the last two, that is a new version beside the first, because an answer
//! must keep the verdict that its evidence had at the time.

use foldhash::HashSet;
use whyledger_formats::cgp::{FrameSet, FrameWriter, shortfall};
use whyledger_ledger::{Entries, Sealed, Sealer};
use whyledger_schema::{
    Action, Author, Control, Draft, GapCode, Seq, Visibility, cgp::Judged, json,
};

use super::{
    ImportedFrame,
    import::{Arrival, Delivery},
};
use crate::{
    Result,
    ahead::ahead,
    import::{Joiner, located},
};

/// Where a frame stands with the ledger.
#[derive(Clone, Copy)]
enum Standing {
    /// This version is new, and is as guarded as the one before it.
    New(Visibility),
    Known(Seq),
    Erased(Seq),
}

impl Standing {
    fn of(id: &str, may_be_stored: bool, joiner: &Joiner<'_, '_, '_>) -> Result<Self> {
        let admission = &*joiner.admission;
        let same = admission.transaction.find_if(id, may_be_stored)?.map(|entry| entry.seq);
        let nearest = match same {
            None => admission.view.latest_frame_version(id)?,
            same => same,
        };
        Ok(match nearest {
            None => Self::New(Visibility::default()),
            Some(seq) if admission.stored_marks(seq)?.erasure.is_some() => Self::Erased(seq),
            Some(seq) if same.is_some() => Self::Known(seq),
            Some(seq) => Self::New(admission.level(&admission.transaction.entry(seq)?)?),
        })
    }
}

impl Delivery<'_> {
    pub(super) fn stage(
        &self,
        arrival: &Arrival<'_>,
        joiner: &mut Joiner<'_, '_, '_>,
    ) -> Result<()> {
        let ids = || arrival.frames.iter().map(|(_, id)| &**id);
        let may_be_stored = joiner.admission.transaction.may_be_stored(ids())?;
        let standings = (ids().zip(may_be_stored))
            .map(|(id, may_be_stored)| Standing::of(id, may_be_stored, joiner))
            .collect::<Result<Vec<_>>>()?;

        let mut writer = FrameWriter::new(&arrival.weighed, self.local_id, &self.producer);
        let mut sealer = Sealer::new(self.identity.origin());
        let seal = |(index, standing): (usize, &Standing)| {
            let (Standing::New(level), (judged, id)) = (standing, &arrival.frames[index]) else {
                return Ok(None);
            };
            Ok(Some(sealer.seal(writer.draft(index, id, judged.verdict, *level)?)))
        };
        ahead(standings.iter().enumerate().map(seal), |records| {
            let (source, is_new) = self
                .keep_envelope(arrival.weighed.set, &standings, joiner)
                .map_err(|error| located(error, arrival.place, ""))?;
            let served = stage_frames(arrival, &standings, records, source, joiner)?;
            // An envelope that is judged again was still served only once.
            if is_new {
                let signal =
                    Sealer::audit_signal(Action::CgpServe, None, "A provider served frames");
                let control = Control {
                    producer: Some(self.producer.to_string()),
                    source: Some(source),
                    served,
                    ..Control::action(Action::CgpServe, Vec::new())
                };
                joiner.admission.write_own(&signal, control)?;
            }
            Ok(())
        })
    }

    /// The envelope's record, and whether that is new.
    fn keep_envelope(
        &self,
        set: &FrameSet<'_>,
        standings: &[Standing],
        joiner: &mut Joiner<'_, '_, '_>,
    ) -> Result<(Seq, bool)> {
        let (mut level, mut known, mut holds_erased) = (Visibility::default(), Vec::new(), false);
        let mut seen = HashSet::default();
        for standing in standings {
            match *standing {
                Standing::New(inherited) => level = level.max(inherited),
                Standing::Known(seq) => {
                    let entry = joiner.admission.transaction.entry(seq)?;
                    level = level.max(joiner.admission.level(&entry)?);
                    known.extend(seen.insert(seq).then_some(seq));
                }
                Standing::Erased(_) => holds_erased = true,
            }
        }
        let why = "A provider's answer, kept as it was received";
        let mut draft = self.envelope_draft(set.json, why, level)?;
        let purpose = ["document", self.local_id].join("/");
        let fingerprint = self.identity.fingerprint(&purpose, draft.body().value.as_bytes());
        let id = ["document", &fingerprint].join(":");
        if let Some(source) = joiner.find(&id)? {
            joiner.imported.duplicates += 1;
            return Ok((source, false));
        }
        if holds_erased {
            let why = "A provider's answer, not kept because it holds a frame that was erased";
            draft = self.envelope_draft("null", why, level)?;
        }
        draft.assign_id(&id);
        let record = joiner.admission.sealer.seal(draft);
        Ok((joiner.keep_sealed(&record, &known)?, true))
    }

    fn envelope_draft(&self, value: &str, why: &str, level: Visibility) -> Result<Draft> {
        let mut head = Vec::new();
        json::write_value(&mut head, &self.producer);
        let producer = String::from_utf8_lossy(&head);
        let record = format!(
            r#"{{"kind":"evidence","confidence":null,"visibility":"{level}","provenance":{{"producedBy":{producer},"producedAt":null,"rationale":"{why}"}},"value":{value}}}"#
        );
        Ok(Draft::parse(&record, Author::Importer)?)
    }
}

/// Stages and reports each frame, given the records of those that are new. Gives each one's
/// position and cost.
fn stage_frames(
    arrival: &Arrival<'_>,
    standings: &[Standing],
    records: &mut dyn Iterator<Item = Result<Option<Sealed>>>,
    source: Seq,
    joiner: &mut Joiner<'_, '_, '_>,
) -> Result<Vec<(Seq, u32)>> {
    let mut served = Vec::with_capacity(standings.len());
    for ((index, frame), record) in arrival.weighed.set.frames.iter().enumerate().zip(records) {
        let ((judged, id), standing) = (&arrival.frames[index], standings[index]);
        let staged = record.and_then(|record| match (standing, record) {
            (Standing::Known(seq) | Standing::Erased(seq), _) => Ok((seq, true)),
            (Standing::New(_), record) => {
                stage_frame(&record.expect("a new frame is sealed"), judged, source, joiner)
            }
        });
        let (seq, duplicate) = staged
            .map_err(|error| located(error, arrival.place, &format!("/result/frames/{index}")))?;
        let erased = matches!(standing, Standing::Erased(_));
        served.push((seq, frame.token_cost));
        joiner.imported.duplicates += u64::from(duplicate);
        joiner.imported.frames.push(ImportedFrame {
            frame_id: frame.id().into(),
            id: if erased { joiner.admission.transaction.id(seq)? } else { id }.into(),
            verdict: judged.verdict,
            content_matches: judged.content_matches,
            duplicate,
            erased,
        });
    }
    Ok(served)
}

/// Stages a frame with its gap, unless it came earlier in the same result, and tells which.
fn stage_frame(
    record: &Sealed,
    judged: &Judged,
    source: Seq,
    joiner: &mut Joiner<'_, '_, '_>,
) -> Result<(Seq, bool)> {
    if let Some(twin) = joiner.admission.transaction.find_if(record.id(), false)? {
        return Ok((twin.seq, true));
    }
    let control = Control { source: Some(source), frame: Some(*judged), ..Control::default() };
    let seq = joiner.admission.stage_imported(record, control)?.seq;
    joiner.imported.appended += 1;
    if let Some(why) = shortfall(judged.verdict, judged.content_matches) {
        joiner.add_gap(seq, GapCode::Unverified, format!("{}: {why}", judged.verdict));
    }
    Ok((seq, false))
}
