//! A ledger as a provider: it answers queries with its records, as signed frames.

use std::io::{BufRead, Read, Write};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::cgp::{
    serve::{self, Attester, Origin, Reply, Request, Uris},
    types::{
        ContextFrame, ContextQuery, ContextQueryResult, ErrorCode, FrameId, FrameVerdict,
        Representation, Verdict, VerifyRequest, VerifyResponse,
    },
};
use whyledger_ledger::{Entries, ProducerKey, SigningKey};
use whyledger_query::{AsOf, Direction, View};
use whyledger_schema::{BodyState, Hash, RecordRef, Visibility, json::write_value, time};

use super::{check_name, search::Search};
use crate::{Error, Ledger, Result};

const FRAMES: usize = 10_000;
const LINE_BYTES: usize = 16 << 20;

/// How a ledger serves frames.
#[derive(Clone, Debug)]
pub struct ProviderOptions {
    /// The name that it declares, and signs under.
    pub name: String,
    /// The highest level of record that it serves.
    pub clearance: Visibility,
    /// Whether each frame comes with its proof. Without, a host derives them from the whole result.
    pub inline_proofs: bool,
}

impl Default for ProviderOptions {
    fn default() -> Self {
        Self { name: "whyledger".into(), clearance: Visibility::default(), inline_proofs: true }
    }
}

/// What a host needs in order to trust a provider.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderIdentity {
    /// The name that it declares.
    pub name: String,
    /// What its attestations call its key.
    pub key_id: String,
    /// The Ed25519 public key, in hex.
    pub public_key: String,
}

/// Answers a host from a ledger as that stands at each request.
pub struct Provider {
    ledger: Ledger,
    options: ProviderOptions,
    attester: Attester,
    uris: Uris,
}

impl Ledger {
    /// This ledger as a provider that signs with `key`. The protocol signs a bare Merkle root, so
    /// a key that has signed checkpoints is refused.
    pub fn provider(&self, key: &ProducerKey, options: ProviderOptions) -> Result<Provider> {
        check_name("a provider's declared name", &options.name)?;
        if self
            .keys()?
            .all
            .iter()
            .any(|own| SigningKey::from_seed(&key.seed()).verifier(own.name()) == *own)
        {
            return Err(Error::Invalid("that key signs checkpoints; frames need another".into()));
        }
        let attester = Attester::new(options.name.clone(), key.seed());
        Ok(Provider { ledger: self.clone(), options, attester, uris: Uris::new(self.origin()) })
    }
}

impl Provider {
    /// Its name and its public key.
    pub fn identity(&self) -> ProviderIdentity {
        let key = self.attester.key().clone();
        let name = self.options.name.clone();
        ProviderIdentity { name, key_id: key.key_id, public_key: key.public_key }
    }

    fn view(&self) -> Result<View> {
        let clearance = self.options.clearance.min(self.ledger.access.grant.clearance);
        Ok(self.ledger.view()?.for_reader(clearance, false))
    }

    /// The best records that fit the query's budget, signed once over their root. A record that is
    /// hidden, erased or superseded is never among them.
    pub fn query(&self, query: &ContextQuery) -> Result<ContextQueryResult> {
        let as_of = query.as_of.as_deref().map(time::instant).transpose();
        let as_of = as_of.map_err(|why| Error::Invalid(format!("as_of: {why}")))?;
        let view =
            &as_of.into_iter().try_fold(self.view()?, |view, at| view.as_of(AsOf::Time(at)))?;
        let ranked = Search { view, uris: &self.uris, query, as_of }.ranked()?;
        let (mut frames, mut tokens, mut reader) = (Vec::new(), query.max_tokens, view.reader());
        for (seq, score) in &ranked {
            if frames.len() == FRAMES.min(query.max_frames as usize) {
                break;
            }
            let (record, _) = reader.read(*seq)?;
            // It may have been erased since it was ranked, and most that cannot fit plainly cannot.
            if !matches!(record.stamp.body, BodyState::Present(_))
                || serve::least_cost(&record) > tokens
            {
                continue;
            }
            let frame = self.frame(view, &record, *score)?;
            if let Some(left) = tokens.checked_sub(frame.token_cost) {
                tokens = left;
                frames.push(frame);
            }
        }
        let dropped = Some((ranked.len() - frames.len()) as u32).filter(|dropped| *dropped > 0);
        let mut result = ContextQueryResult::unattested(frames, dropped.is_some(), dropped);
        self.attester.sign(&mut result, self.options.inline_proofs);
        self.ledger.record_reads()?;
        Ok(result)
    }

    fn frame(&self, view: &View, record: &RecordRef<'_>, score: f32) -> Result<ContextFrame> {
        let mut parents = Vec::new();
        for seq in
            view.neighbours(record.stamp.seq, Direction::Up)?.into_iter().take(serve::PARENTS)
        {
            let entry = view.snapshot().entry(seq)?;
            let (id, producer) = (entry.header.id, entry.header.producer);
            parents.push(Origin { id, hash: Hash(*entry.hash), producer });
        }
        Ok(serve::frame(record, &parents, &self.uris, score))
    }

    /// Whether frames that were served may still be used: a superseded record is stale, an erased
    /// one gone, and a hidden one unknown.
    pub fn verify(&self, request: &VerifyRequest) -> Result<VerifyResponse> {
        let view = self.view()?;
        let answer =
            |frame: &FrameId| Ok(FrameVerdict::new(frame.clone(), freshness(&view, frame)?));
        let verdicts = request.frames.iter().map(answer).collect::<Result<_>>()?;
        self.ledger.record_reads()?;
        Ok(VerifyResponse::new(verdicts))
    }

    /// Answers envelopes, one to a line, until `shutdown` or the end of the input. A bad line gets
    /// an error, and the connection goes on.
    pub fn serve(&self, mut input: impl BufRead, mut output: impl Write) -> Result<()> {
        let mut line = Vec::new();
        while (&mut input).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
            let reply = if line.len() > LINE_BYTES && !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
                let message = format!("a line has at most {} MiB", LINE_BYTES >> 20);
                Reply::Error { id: None, code: ErrorCode::BadRequest, message }
            } else if line.trim_ascii().is_empty() {
                line.clear();
                continue;
            } else {
                let Some(reply) = self.reply(&line) else { break };
                reply
            };
            line.clear();
            write_value(&mut line, &reply);
            line.push(b'\n');
            output.write_all(&line)?;
            output.flush()?;
            line.clear();
        }
        Ok(())
    }

    /// `None` ends the connection.
    fn reply(&self, line: &[u8]) -> Option<Reply> {
        let (id, request) = Request::read(line);
        let error = |code, message| Reply::Error { id: id.clone(), code, message };
        let answered = match request {
            Err(why) => Err(Error::Invalid(why)),
            Ok(Request::Shutdown) => return None,
            Ok(Request::Handshake { protocol_version }) => {
                Ok(self.attester.greet(&protocol_version))
            }
            Ok(Request::Query { query })
                if query.select_representation(&[Representation::Full]).is_none() =>
            {
                Ok(error(
                    ErrorCode::UnsupportedRepresentation,
                    "only full frames are served".into(),
                ))
            }
            Ok(Request::Query { query }) => {
                self.query(&query).map(|result| Reply::Frames { id: id.clone(), result })
            }
            Ok(Request::Verify { request }) => {
                self.verify(&request).map(|response| Reply::Verified { response })
            }
        };
        Some(answered.unwrap_or_else(|failure| match failure {
            Error::Invalid(why) => error(ErrorCode::BadRequest, why),
            failure => error(ErrorCode::Internal, failure.to_string()),
        }))
    }
}

/// The provider's id is passed over, because hosts differ on which of its two they send.
fn freshness(view: &View, frame: &FrameId) -> Result<Verdict> {
    let Some(mut seq) = view.seq_of(&frame.frame_id)? else { return Ok(Verdict::Unknown) };
    if view.kind(seq)?.is_bookkeeping() {
        return Ok(Verdict::Unknown);
    }
    let (asked, mut reader) = (seq, view.reader());
    match reader.read(seq)?.0.stamp.body {
        BodyState::Erased => return Ok(Verdict::Gone),
        BodyState::Hidden => return Ok(Verdict::Unknown),
        BodyState::Present(_) => {}
    }
    while let Some(successor) = view.marks(seq)?.successor {
        seq = successor;
    }
    let (newest, _) = reader.read(seq)?;
    let digest =
        matches!(newest.stamp.body, BodyState::Present(_)).then(|| serve::content(&newest).1);
    Ok(match &frame.content_digest {
        None if seq == asked => Verdict::Unknown,
        held if seq == asked && *held == digest => Verdict::Valid,
        _ => Verdict::Stale { replacement_digest: digest },
    })
}
