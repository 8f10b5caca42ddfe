//! Keeps a provider's frames as evidence.
//!
//! A record stands for one frame with its text, its provenance and its verdict. If the frame comes
//! again with another of the last two, that is a new version beside the first, because an answer
//! must keep the verdict that its evidence had at the time.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::{
    Input,
    cgp::{Envelope, Frame, FrameSet, FrameWriter, Judge, Key, Weighed, shortfall},
};
use whyledger_ledger::{Entries, Identity, Sealer};
use whyledger_schema::{
    Action, Author, Control, Draft, GapCode, Hash, Place, Producer, Seq, Visibility,
    cgp::{FrameVerdict, Judged, frame_record_id},
    json::{self, excerpt},
    time::{self, Micros},
};
use whyledger_views::terminal::counted;

use super::trust::TrustBook;
use crate::{
    Error, Imported, Ledger, Result,
    import::{Joiner, located},
};

/// What became of one frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportedFrame {
    /// The provider's id for it.
    pub frame_id: String,
    /// The id of its record, for others to derive from.
    pub id: String,
    /// What its evidence came to.
    pub verdict: FrameVerdict,
    /// Whether its digest is the SHA-256 of its text; null if it lacks either.
    pub content_matches: Option<bool>,
    /// Whether the record was there already.
    pub duplicate: bool,
    /// Whether the frame had been erased, and so was not stored again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

impl AsRef<str> for ImportedFrame {
    fn as_ref(&self) -> &str {
        &self.id
    }
}

/// What a provider's frames are judged by, at one instant.
#[derive(PartialEq)]
struct Trust {
    name: Option<String>,
    keys: Vec<Key>,
    /// The record that trusts each.
    records: Vec<Seq>,
}

impl Trust {
    fn at(book: &TrustBook, arrival: Micros) -> Self {
        let (keys, records) = book.trusted().map(|key| (key.at(arrival), key.id)).unzip();
        Self { name: book.keys.last().map(|key| key.name.clone()), keys, records }
    }
}

/// A result, with all worked out that needs no lock.
struct Arrival<'s> {
    place: Place,
    weighed: Weighed<'s>,
    /// Each frame's judgement, and the id of its record.
    frames: Vec<(Judged, String)>,
}

/// The envelopes of one provider.
struct Delivery<'d> {
    local_id: &'d str,
    producer: Producer,
    identity: &'d Identity,
    envelopes: Vec<(Place, Envelope<'d>)>,
}

impl Ledger {
    pub(crate) fn import_cgp(&self, input: &Input<'_>, local_id: Option<&str>) -> Result<Imported> {
        let why = "frames name no provider that can be believed, so give your own id for theirs as \"provider\"";
        let local_id = local_id.ok_or_else(|| Error::Invalid(why.into()))?;
        let producer = super::producer(local_id)?;
        self.check_may_import_as(&producer)?;
        let envelopes = input
            .read_each(|json| Envelope::read(json).map_err(|fault| vec![fault]))
            .map_err(|faults| self.refuse(faults))?;
        let places = input.documents.iter().map(|document| document.place);
        let (envelopes, identity) = (places.zip(envelopes).collect(), self.log().identity());
        let delivery = Delivery { local_id, producer, identity, envelopes };

        // Signatures are checked before the lock is taken, and again only if the trust has changed.
        let producer = &delivery.producer;
        let expected = Trust::at(&TrustBook::of(&self.view()?, Some(producer))?, time::now());
        let judged = delivery.judge(&expected);
        self.join(producer.as_str(), |joiner| {
            let book = TrustBook::of(&joiner.admission.view, Some(producer))?;
            let trust = Trust::at(&book, joiner.admission.transaction.recorded_at());
            let again = (trust != expected).then(|| delivery.judge(&trust));
            let arrivals = again.as_ref().unwrap_or(&judged);
            joiner.imported.notes = delivery.notes(&trust, arrivals);
            arrivals.iter().try_for_each(|arrival| delivery.stage(arrival, joiner))
        })
    }

    /// A token that may not write a provider's frames learns nothing of them, not even their ids.
    fn check_may_import_as(&self, producer: &Producer) -> Result<()> {
        if self.access.may_write_as(producer.as_str()) {
            return Ok(());
        }
        let why = format!("this token may not write as {}", excerpt(producer.as_str()));
        Err(self.refuse(vec![crate::Fault::new(crate::Code::Forbidden, "", why)]))
    }
}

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
            None => admission.view.frame_versions(id)?.pop(),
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
    /// The name is the operator's, or else the handshake's, or else the one that the entries claim.
    fn judge<'s>(&'s self, trust: &'s Trust) -> Vec<Arrival<'s>> {
        let (mut declared, mut arrivals) = (None, Vec::new());
        for (place, envelope) in &self.envelopes {
            match envelope {
                Envelope::Ack(name) => declared = Some(&**name),
                Envelope::Frames(set) => {
                    let name = trust.name.as_deref().or(declared).or(set.claimed_name());
                    let weighed = set.weigh(name.unwrap_or_default());
                    let frames = self.judge_frames(&weighed, trust);
                    arrivals.push(Arrival { place: *place, weighed, frames });
                }
                Envelope::Other => {}
            }
        }
        arrivals
    }

    fn judge_frames(&self, weighed: &Weighed<'_>, trust: &Trust) -> Vec<(Judged, String)> {
        let (mut judge, mut scratch) = (Judge::default(), Vec::new());
        let judge_one = |(index, frame): (usize, &Frame<'_>)| {
            let (verdict, key) =
                judge.verdict(weighed.claim(index), frame.digest().is_some(), &trust.keys);
            let public = key.map(|key| &trust.keys[key].public);
            let id = self.id_of(frame, &weighed.commitments[index], verdict, public, &mut scratch);
            let key = key.map(|key| trust.records[key]);
            (Judged { verdict, content_matches: frame.content_matches(), key }, id)
        };
        weighed.set.frames.iter().enumerate().map(judge_one).collect()
    }

    fn id_of(
        &self,
        frame: &Frame<'_>,
        commitment: &Hash,
        verdict: FrameVerdict,
        key: Option<&[u8; 32]>,
        scratch: &mut Vec<u8>,
    ) -> String {
        scratch.clear();
        json::write_value(scratch, &(self.local_id, frame.id(), frame.digest()));
        scratch.extend(frame.content_hash.iter().flat_map(|hash| hash.0));
        let stem = self.identity.fingerprint("frame", scratch);
        // Part of the stem enters here too, or two providers' versions of a frame could be matched.
        scratch.clear();
        for piece in [&stem.as_bytes()[..16], &commitment.0, verdict.name().as_bytes()] {
            scratch.extend_from_slice(piece);
        }
        scratch.extend(key.into_iter().flatten());
        frame_record_id(&stem, &self.identity.fingerprint("version", scratch))
    }

    fn stage(&self, arrival: &Arrival<'_>, joiner: &mut Joiner<'_, '_, '_>) -> Result<()> {
        let ids = || arrival.frames.iter().map(|(_, id)| &**id);
        let may_be_stored = joiner.admission.transaction.may_be_stored(ids())?;
        let standings = (ids().zip(may_be_stored))
            .map(|(id, may_be_stored)| Standing::of(id, may_be_stored, joiner))
            .collect::<Result<Vec<_>>>()?;
        let (source, is_new) = self
            .keep_envelope(arrival.weighed.set, &standings, joiner)
            .map_err(|error| located(error, arrival.place, ""))?;

        let mut writer = FrameWriter::new(&arrival.weighed, self.local_id, &self.producer);
        let (frames, mut served) = (&arrival.weighed.set.frames, Vec::new());
        for (index, (judged, id)) in arrival.frames.iter().enumerate() {
            let (seq, duplicate) = match standings[index] {
                Standing::Known(seq) | Standing::Erased(seq) => (seq, true),
                Standing::New(level) => (writer.draft(index, id, judged.verdict, level))
                    .map_err(Error::from)
                    .and_then(|draft| stage_frame(draft, judged, source, joiner))
                    .map_err(|error| {
                        located(error, arrival.place, &format!("/result/frames/{index}"))
                    })?,
            };
            let erased = matches!(standings[index], Standing::Erased(_));
            served.push((seq, frames[index].token_cost));
            joiner.imported.duplicates += u64::from(duplicate);
            joiner.imported.frames.push(ImportedFrame {
                frame_id: frames[index].id().into(),
                id: if erased { joiner.admission.transaction.id(seq)? } else { id }.into(),
                verdict: judged.verdict,
                content_matches: judged.content_matches,
                duplicate,
                erased,
            });
        }
        // An envelope that is judged again was still served only once.
        if is_new {
            let signal = Sealer::audit_signal(Action::CgpServe, None, "A provider served frames");
            let control = Control {
                producer: Some(self.producer.to_string()),
                source: Some(source),
                served,
                ..Control::action(Action::CgpServe, Vec::new())
            };
            joiner.admission.write_own(&signal, control)?;
        }
        Ok(())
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
        let source = joiner.admission.stage_imported(&record, Control::default())?.seq;
        joiner.imported.appended += 1;
        joiner.describe(source, &known)?;
        // Each frame is counted as it is staged.
        joiner.imported.duplicates -= known.len() as u64;
        Ok((source, true))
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

    fn notes(&self, trust: &Trust, arrivals: &[Arrival<'_>]) -> Vec<String> {
        let (provider, mut notes) = (excerpt(self.local_id), Vec::new());
        if arrivals.is_empty() {
            notes.push("there is no envelope of type \"frames\" here".into());
        } else if trust.keys.is_empty() {
            notes.push(format!(
                "no key is trusted for {provider}; once one is, import this again to have it judged"
            ));
        }
        let differing = self.envelopes.iter().find_map(|(_, envelope)| match envelope {
            Envelope::Ack(declared) => {
                trust.name.as_ref().filter(|name| *name != declared).zip(Some(declared))
            }
            _ => None,
        });
        notes.extend(differing.map(|(name, declared)| {
            let (name, declared) = (excerpt(name), excerpt(declared));
            format!(
                "a handshake declares {declared}, but {provider} is trusted as {name}, which counts"
            )
        }));
        let unused: usize =
            arrivals.iter().map(|arrival| arrival.weighed.unused_entries().count()).sum();
        notes.extend((unused > 0).then(|| {
            let entries = counted(unused, "entry");
            format!("{entries} of frame_attestations spoke for no frame; `check` says why")
        }));
        notes
    }
}

/// Stages a frame with its gap, unless it came earlier in the same result, and tells which.
fn stage_frame(
    draft: Draft,
    judged: &Judged,
    source: Seq,
    joiner: &mut Joiner<'_, '_, '_>,
) -> Result<(Seq, bool)> {
    if let Some(twin) = joiner.admission.transaction.find_if(draft.id(), false)? {
        return Ok((twin.seq, true));
    }
    let record = joiner.admission.sealer.seal(draft);
    let control = Control { source: Some(source), frame: Some(*judged), ..Control::default() };
    let seq = joiner.admission.stage_imported(&record, control)?.seq;
    joiner.imported.appended += 1;
    if let Some(why) = shortfall(judged.verdict, judged.content_matches) {
        joiner.add_gap(seq, GapCode::Unverified, format!("{}: {why}", judged.verdict));
    }
    Ok((seq, false))
}
