//! Chooses and ranks the records that answer a query.

use foldhash::HashMap;
use memchr::memmem::Finder;
use whyledger_formats::cgp::{
    serve::{Uris, frame_kind},
    types::ContextQuery,
};
use whyledger_formats::telemetry::{self, EventType};
use whyledger_query::{Direction, Filter, SeqSet, View, Walk};
use whyledger_schema::cgp::FrameVerdict;
use whyledger_schema::{
    BodyState, Control, Kind, RecordRef, Seq,
    time::{self, Micros},
};

use crate::{Error, Result};

/// Words are looked for in this many of the newest records, since no index holds them.
const SEARCHED_RECORDS: Seq = 250_000;
const WORDS: usize = 32;
const ANCHORS: usize = 256;
/// The most ancestors, and the most children, that the anchors bring.
const RELATIVES: usize = 10_000;

pub(super) struct Search<'s> {
    pub view: &'s View,
    pub uris: &'s Uris,
    pub query: &'s ContextQuery,
    pub as_of: Option<Micros>,
}

impl Search<'_> {
    /// The records that may be served, best first, each with a score from 0 to 1. What the anchors
    /// reach comes before what only has the words. A query with neither gets the newest.
    pub fn ranked(&self) -> Result<Vec<(Seq, f32)>> {
        let given = self.query.query_text.as_deref().filter(|text| !text.trim().is_empty());
        let text = given.unwrap_or(&self.query.goal);
        let mut scores = self.by_words(&words(text))?;
        scores.extend(self.by_anchors(text)?);
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        Ok(ranked)
    }

    fn may_serve(&self, record: &RecordRef<'_>) -> bool {
        let (header, kinds) = (&record.stated.header, &self.query.kinds);
        let produced_at = || header.produced_at.and_then(time::micros);
        matches!(record.stamp.body, BodyState::Present(_))
            && record.successor.is_none()
            && !Kind::of(header.kind).is_bookkeeping()
            // A source document only repeats the records that were made of it.
            && !is_document(record.control)
            // Signing these would vouch for a forgery, or hand out a conversation.
            && !is_unverified(record.control)
            && header.kind != telemetry::kind_of(Some(EventType::TurnStarted))
            && (kinds.is_empty() || kinds.contains(&frame_kind(header.kind)))
            && self.as_of.is_none_or(|as_of| produced_at().is_none_or(|at| at <= as_of))
    }

    /// Up to 0.5, by the share of the words that a record has; a rare word weighs more.
    fn by_words(&self, words: &[String]) -> Result<HashMap<Seq, f32>> {
        if words.is_empty() && !self.query.anchors.is_empty() {
            return Ok(HashMap::default());
        }
        let finders: Vec<_> = words.iter().map(Finder::new).collect();
        let (mut found, mut text, mut searched) = (Vec::new(), String::new(), 0.0_f32);
        let newest = self.view.size().saturating_sub(SEARCHED_RECORDS)..self.view.size();
        self.view.reader().for_each(newest, |record, _| {
            if self.may_serve(record) {
                searched += 1.0;
                fill_lower_case(record, &mut text);
                let has = |(bit, word): (usize, &Finder<'_>)| {
                    u32::from(word.find(text.as_bytes()).is_some()) << bit
                };
                let held: u32 = finders.iter().enumerate().map(has).sum();
                found.extend((held != 0 || words.is_empty()).then_some((record.stamp.seq, held)));
            }
            Ok::<_, Error>(true)
        })?;
        let weight = |bit| {
            let holders = found.iter().filter(|(_, held)| held >> bit & 1 == 1).count();
            (1.0 + searched / holders.max(1) as f32).ln()
        };
        let weights: Vec<_> = (0..words.len()).map(weight).collect();
        let sum = |held: u32| {
            let counted = weights.iter().enumerate().filter(|(bit, _)| held >> bit & 1 == 1);
            counted.fold(0.0, |sum, (_, weight)| sum + weight)
        };
        let most = sum(u32::MAX).max(f32::MIN_POSITIVE);
        Ok(found.iter().map(|(seq, held)| (*seq, 0.5 * sum(*held) / most)).collect())
    }

    /// Above 0.5, by the distance from an anchor: a record's URI or id, or a subject. An id in the
    /// query's text is an anchor too.
    fn by_anchors(&self, text: &str) -> Result<Vec<(Seq, f32)>> {
        let (view, mut starts) = (self.view, SeqSet::default());
        for anchor in self.query.anchors.iter().take(ANCHORS) {
            starts.extend(view.seq_of(self.uris.id_in(anchor).as_ref().unwrap_or(anchor))?);
            let about = Filter { subject: Some(anchor.clone()), ..Filter::default() };
            starts.extend(view.matches::<Vec<Seq>>(&about)?);
        }
        for word in text.split_whitespace().take(ANCHORS) {
            starts.extend(view.seq_of(word.trim_matches(|c| "\"'`(),.;?!".contains(c)))?);
        }
        let mut depths = HashMap::default();
        for (direction, deepest) in [(Direction::Up, u32::MAX), (Direction::Down, 1)] {
            let mut walk = Walk::new(starts.iter(), direction);
            for _ in 0..RELATIVES {
                let Some(step) = walk.next(view)? else { break };
                let depth = step.depth.unwrap_or_default();
                if depth > deepest {
                    break;
                }
                let nearest = depths.entry(step.seq).or_insert(depth);
                *nearest = depth.min(*nearest);
            }
        }
        let mut scores = Vec::new();
        view.reader().for_each(depths.keys().copied(), |record, _| {
            let seq = record.stamp.seq;
            scores.extend(
                self.may_serve(record).then(|| (seq, 0.5 + 0.5 / (1 + depths[&seq]) as f32)),
            );
            Ok::<_, Error>(true)
        })?;
        Ok(scores)
    }
}

fn is_document(control: &str) -> bool {
    control.contains("document") && Control::parse(control).is_ok_and(|control| control.document)
}

/// Each word of three bytes or more, once, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= 3) {
        let word = word.to_lowercase();
        if words.len() < WORDS && !words.contains(&word) {
            words.push(word);
        }
    }
    words
}

/// All of a record that words are looked for in.
fn fill_lower_case(record: &RecordRef<'_>, text: &mut String) {
    let (header, body) = (&record.stated.header, &record.body);
    text.clear();
    text.extend([header.id, "\n", header.kind, "\n", header.producer, "\n"]);
    for json in [body.value, body.rationale, body.subjects, body.labels] {
        // Many encoders write letters as escapes.
        let parsed =
            json.contains("\\u").then(|| serde_json::from_str::<serde_json::Value>(json).ok());
        match parsed.flatten() {
            Some(value) => text.push_str(&value.to_string()),
            None => text.push_str(json),
        }
    }
    if text.is_ascii() { text.make_ascii_lowercase() } else { *text = text.to_lowercase() }
}

fn is_unverified(control: &str) -> bool {
    let judged =
        control.contains("\"frame\"").then(|| Control::parse(control).ok()?.frame).flatten();
    judged.is_some_and(|judged| {
        judged.verdict != FrameVerdict::Valid || judged.content_matches != Some(true)
    })
}
