//! Holds a provider's messages to the protocol, more strictly than a host may.

use contextgraph_types::{
    Capabilities, ContextFrame, ContextQuery, ProvenanceAttestation, ProviderInfo, VerifyRequest,
    VerifyResponse, is_protocol_timestamp, is_well_formed_digest,
};
use serde::de::DeserializeOwned;
use whyledger_schema::{
    Code, Fault, Hash,
    cgp::FrameVerdict,
    hashing::from_hex,
    json::{self, excerpt},
    limits,
};

use super::{
    Claim, Envelope, Frame, FrameSet, Judge, Key, Weighed, frame::missing, result::Entry,
    serve::AttesterKey, shortfall,
};

const A_DIGEST: &str = "a digest is \"sha256:\" and 64 lower-case hex digits";
const A_TIME: &str = "a time is YYYY-MM-DDTHH:MM:SS, perhaps a fraction, and Z";

/// Gives every rule that the next envelope of a connection breaks. Signatures are held to the keys
/// that a handshake publishes, which says that they are well made and nothing of who made them.
pub(crate) fn checker() -> impl FnMut(&str) -> Vec<Fault> {
    let mut checker = Checker::default();
    move |envelope| {
        checker.envelope(envelope);
        std::mem::take(&mut checker.faults)
    }
}

#[derive(Default)]
struct Checker {
    faults: Vec<Fault>,
    /// What the last handshake declared.
    name: Option<String>,
    keys: Vec<Key>,
    judge: Judge,
}

impl Checker {
    fn add(&mut self, code: Code, pointer: impl Into<String>, why: impl Into<String>) {
        if self.faults.len() < limits::FAULTS {
            self.faults.push(Fault::new(code, pointer, why));
        }
    }

    fn demand(&mut self, holds: bool, [parent, member]: [&str; 2], why: &str) {
        if !holds {
            self.add(Code::InvalidValue, format!("{parent}/{member}"), why);
        }
    }

    fn typed<T: DeserializeOwned>(&mut self, json: &str, pointer: &str) -> Option<T> {
        serde_json::from_str(json)
            .map_err(|error| self.add(Code::InvalidDocument, pointer, json::cause(&error)))
            .ok()
    }

    fn required<T: DeserializeOwned>(&mut self, json: &str, parent: &str, name: &str) -> Option<T> {
        if json::member(json, name).is_none() {
            self.faults.push(super::frame::within(parent, missing(name)));
        }
        self.optional(json, parent, name)
    }

    fn optional<T: DeserializeOwned>(&mut self, json: &str, parent: &str, name: &str) -> Option<T> {
        self.typed(json::member(json, name)?, &format!("{parent}/{name}"))
    }

    fn envelope(&mut self, json: &str) {
        match Envelope::read(json) {
            Err(fault) => return self.faults.push(fault),
            Ok(Envelope::Ack(name)) => self.ack(json, &name),
            Ok(Envelope::Frames(set)) => self.result(&set),
            Ok(Envelope::Other) => self.other(json),
        }
        self.optional::<Option<String>>(json, "", "id");
    }

    fn other(&mut self, json: &str) {
        match &*super::type_of(json).unwrap_or_default() {
            "handshake" => {
                let version = self.required::<String>(json, "", "protocol_version");
                if let Some(Err(why)) = version.map(|version| super::check_version(&version)) {
                    self.add(Code::InvalidDocument, "/protocol_version", why);
                }
            }
            "query" => {
                let query = self.required::<ContextQuery>(json, "", "query");
                let as_of = query.and_then(|query| query.as_of);
                let is_time = as_of.is_none_or(|at| is_protocol_timestamp(&at));
                self.demand(is_time, ["/query", "as_of"], A_TIME);
            }
            "verify" => drop(self.required::<VerifyRequest>(json, "", "request")),
            "verified" => drop(self.required::<VerifyResponse>(json, "", "response")),
            "error" => drop(self.required::<String>(json, "", "message")),
            "shutdown" => {}
            other => {
                let why = format!("{} is none of: {}", excerpt(other), super::TYPES.join(", "));
                self.add(Code::InvalidValue, "/type", why)
            }
        }
    }

    fn ack(&mut self, json: &str, name: &str) {
        if let Some(info) = self.required::<ProviderInfo>(json, "", "provider") {
            for (member, text) in [("name", &info.name), ("version", &info.version)] {
                self.demand(!text.trim().is_empty(), ["/provider", member], "it is blank");
            }
            let why =
                "its egress scopes are malformed, or leave the machine though egress is false";
            self.demand(info.data_flow.scopes_consistent(), ["/provider", "data_flow"], why);
        }
        if let Some(offered) = self.required::<Capabilities>(json, "", "capabilities") {
            let why = "compact and reference frames need the capability \"resolve\"";
            self.demand(offered.representations_consistent(), ["/capabilities", "resolve"], why);
        }
        self.name = Some(name.into());
        self.keys.clear();
        let published = self.optional::<Vec<AttesterKey>>(json, "", "attester_keys");
        for (index, key) in published.into_iter().flatten().enumerate() {
            if key.algorithm == contextgraph_types::ALGORITHM_ED25519 {
                let (public, why) =
                    (from_hex(&key.public_key), "expected 64 lower-case hex digits");
                self.demand(
                    public.is_some(),
                    [&format!("/attester_keys/{index}"), "public_key"],
                    why,
                );
                let key_id = key.key_id;
                self.keys.extend(public.map(|public| Key { key_id, public, is_in_service: true }));
            }
        }
    }

    fn result(&mut self, set: &FrameSet<'_>) {
        let result = json::member(set.json, "result").unwrap_or_default();
        self.required::<bool>(result, "/result", "truncated");
        self.optional::<Option<u32>>(result, "/result", "dropped_estimate");
        for (index, frame) in set.frames.iter().enumerate() {
            self.frame(frame, &format!("/result/frames/{index}"));
        }
        let name = self.name.clone().or(set.claimed_name().map(Into::into));
        let weighed = set.weigh(name.as_deref().unwrap_or_default());
        let at = "/result/result_attestation";
        match (&set.root, &weighed.tree) {
            (Some(Err(why)), _) => self.add(Code::InvalidDocument, at, why),
            // With no name, the root cannot be worked out.
            (Some(Ok(root)), Some(tree)) => {
                self.attestation(root, name.is_some().then_some(tree.root), at)
            }
            _ => {}
        }
        self.entries(&weighed);
    }

    fn frame(&mut self, received: &Frame<'_>, at: &str) {
        let Some(frame) = self.typed::<ContextFrame>(received.json, at) else { return };
        let label = frame.citation_label.as_deref().unwrap_or_default();
        for (member, text) in
            [("id", &*frame.id), ("title", &frame.title), ("citation_label", label)]
        {
            self.demand(!text.trim().is_empty(), [at, member], "it is missing or blank");
        }
        self.demand(frame.has_valid_score(), [at, "score"], "a score is from 0 to 1");
        if let Err(why) = frame.representation_invariants() {
            self.add(Code::InvalidDocument, at, why);
        }
        for member in frame.invalid_temporal_fields() {
            self.demand(false, [at, member], A_TIME);
        }
        let cost = frame.expected_inline_token_cost();
        let why = format!("a quarter of its text's bytes, rounded up, is {cost}");
        self.demand(frame.token_cost == cost, [at, "token_cost"], &why);
        let is_formed = frame.has_usable_content_digest();
        let why = if is_formed { "it is not the SHA-256 of the frame's text" } else { A_DIGEST };
        let holds = is_formed && received.content_matches() != Some(false);
        self.demand(holds, [at, "content_digest"], why);
        for (index, link) in frame.provenance.iter().enumerate() {
            let (at, is_file) = (&format!("{at}/provenance/{index}"), link.is_file_provenance());
            let holds = link.digest.as_deref().map_or(!is_file, is_well_formed_digest);
            self.demand(holds, [at, "digest"], A_DIGEST);
            let holds = !is_file || link.range.as_deref().is_none_or(is_line_range);
            self.demand(holds, [at, "range"], "a file's range is L<n> or L<n>-<m>, from 1");
        }
        for (index, edge) in frame.relations.iter().enumerate() {
            let at = &format!("{at}/relations/{index}");
            self.demand(edge.has_display_name(), [at, "display_name"], "it is missing or blank");
            self.demand(edge.has_target_uri(), [at, "target_uri"], "it is blank");
        }
    }

    fn entries(&mut self, weighed: &Weighed<'_>) {
        let (set, at) = (weighed.set, |index| format!("/result/frame_attestations/{index}"));
        for index in weighed.unused_entries() {
            let unused =
                "it names no frame of this result by name, id and digest, or names one again";
            let why = set.entries[index].as_ref().err().map_or(unused, |why| why);
            self.add(Code::InvalidDocument, at(index), why);
        }
        for (frame, entry) in weighed.entries.iter().enumerate() {
            let why = "a frame that is signed needs one, or the signature covers none of its text";
            let holds =
                entry.is_none() && set.root.is_none() || set.frames[frame].digest().is_some();
            self.demand(holds, [&format!("/result/frames/{frame}"), "content_digest"], why);
            if let Some((index, entry)) = entry {
                self.entry(entry, weighed.commitments[frame], weighed, &at(*index));
            }
        }
    }

    fn entry(&mut self, entry: &Entry, commitment: Hash, weighed: &Weighed<'_>, at: &str) {
        let own = &format!("{at}/attestation");
        match &entry.attestation {
            Some(Ok(attestation)) => self.attestation(attestation, Some(commitment), own),
            Some(Err(why)) => self.add(Code::InvalidDocument, own, why),
            None if entry.proof.is_none() => {
                self.add(Code::InvalidDocument, at, "it has neither a signature nor a proof")
            }
            None => {}
        }
        let why = match &entry.proof {
            Some(Err(why)) => why,
            Some(Ok(_)) if weighed.set.root.is_none() => "the result has no result_attestation",
            Some(Ok(proof)) if proof.root_from(&commitment) != weighed.signed => {
                "it does not lead from its frame to the attested root"
            }
            _ => return,
        };
        self.add(Code::InvalidDocument, format!("{at}/inclusion_proof"), why);
    }

    fn attestation(&mut self, sent: &ProvenanceAttestation, expected: Option<Hash>, at: &str) {
        self.demand(sent.has_well_formed_issued_at(), [at, "issued_at"], A_TIME);
        let verdict = match sent.signed_commitment.parse::<Hash>() {
            Err(_) => FrameVerdict::MalformedCommitment,
            Ok(signed) if expected.is_some_and(|expected| expected != signed) => {
                FrameVerdict::CommitmentMismatch
            }
            Ok(_) if !sent.uses_known_algorithm() => return,
            Ok(_) if from_hex::<64>(&sent.signature).is_none() => FrameVerdict::MalformedSignature,
            Ok(_) if self.keys.is_empty() => return,
            Ok(signed) => self.judge.verdict(Claim::Signed(sent, Some(signed)), true, &self.keys).0,
        };
        let why = match verdict {
            FrameVerdict::NoTrustedKey => Some("the handshake publishes no key of this key_id"),
            FrameVerdict::BadSignature | FrameVerdict::MalformedKey => {
                Some("the signature was not made with the key that the handshake publishes")
            }
            verdict => shortfall(verdict, Some(true)),
        };
        why.into_iter().for_each(|why| self.add(Code::BadSignature, at, why));
    }
}

fn is_line_range(range: &str) -> bool {
    let line = |digits: &str| {
        let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u64>().ok().filter(|line| is_plain && *line > 0)
    };
    let Some(lines) = range.strip_prefix('L') else { return false };
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    line(first).zip(line(last)).is_some_and(|(first, last)| first <= last)
}
