//! Reads a provider's envelopes and judges their frames.

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::{
    Input,
    cgp::{Envelope, Frame, Judge, Key, Weighed},
};
use whyledger_ledger::Identity;
use whyledger_schema::{
    Code, Fault, Hash, Place, Producer, Seq,
    cgp::{FrameVerdict, Judged, frame_record_id},
    json::{self, excerpt},
    time::{self, Micros},
};
use whyledger_views::terminal::counted;

use super::trust::TrustBook;
use crate::{Error, Imported, Ledger, Result};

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
pub(super) struct Arrival<'s> {
    pub place: Place,
    pub weighed: Weighed<'s>,
    /// Each frame's judgement, and the id of its record.
    pub frames: Vec<(Judged, String)>,
}

/// The envelopes of one provider.
pub(super) struct Delivery<'d> {
    pub local_id: &'d str,
    pub producer: Producer,
    pub identity: &'d Identity,
    envelopes: Vec<(Place, Envelope<'d>)>,
}

impl Ledger {
    pub(crate) fn import_cgp(&self, input: &Input<'_>, local_id: Option<&str>) -> Result<Imported> {
        let why = "say which provider sent these frames, by your own id for it: --provider, or the parameter \"provider\"";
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
        Err(self.refuse(vec![Fault::new(Code::Forbidden, "", why)]))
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
