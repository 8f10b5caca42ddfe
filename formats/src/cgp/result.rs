//! A result's frames, and the evidence that belongs to each.

use contextgraph_types::{FrameId, InclusionProof, ProvenanceAttestation};
use foldhash::HashMap;
use whyledger_ledger::BatchTree;
use whyledger_schema::{
    Code, Fault, Hash,
    json::{self, Scanner},
    limits,
};

use super::{
    Claim, Frame, Proof,
    frame::{missing, pick, repeated, within, wrong_type},
};

/// The most frames in one result.
pub const FRAMES: usize = 250_000;

/// A piece of evidence: absent, or there and perhaps unreadable. That never fails its result.
type Sent<T> = Option<Result<T, String>>;

/// One of `frame_attestations`.
#[derive(Debug)]
pub(super) struct Entry {
    pub frame: FrameId,
    pub attestation: Sent<Box<ProvenanceAttestation>>,
    pub proof: Sent<Proof>,
}

/// The result in a `frames` envelope.
#[derive(Debug)]
pub struct FrameSet<'a> {
    /// The envelope, as it was received.
    pub json: &'a str,
    /// In the order in which they came.
    pub frames: Vec<Frame<'a>>,
    pub(super) entries: Vec<Result<Entry, String>>,
    pub(super) root: Sent<Box<ProvenanceAttestation>>,
}

fn attestation(json: &str) -> Result<Box<ProvenanceAttestation>, String> {
    let read: ProvenanceAttestation =
        serde_json::from_str(json).map_err(|error| json::cause(&error))?;
    let ProvenanceAttestation {
        signed_commitment,
        key_id,
        algorithm,
        attester_id,
        signature,
        issued_at,
    } = &read;
    // A root's attestation is kept with each of its frames.
    let members = [signed_commitment, key_id, algorithm, attester_id, signature, issued_at];
    if read.uses_known_algorithm() && members.iter().any(|text| text.len() > limits::NAME_BYTES) {
        return Err(format!("a member has more than {} bytes", limits::NAME_BYTES));
    }
    Ok(read.into())
}

fn proof(json: &str, frame_count: usize) -> Result<Proof, String> {
    let sent: InclusionProof = serde_json::from_str(json).map_err(|error| json::cause(&error))?;
    if sent.leaf_count != frame_count {
        return Err(format!("leaf_count is not {frame_count}, the number of frames"));
    }
    Proof::from_wire(&sent)
        .ok_or_else(|| "the path is not of the length, sides and hashes that its leaf needs".into())
}

fn entry(json: &str, frame_count: usize) -> Result<Entry, String> {
    let [frame, own, sent] =
        pick(&mut Scanner::new(json), ["frame", "attestation", "inclusion_proof"])
            .map_err(|fault| fault.message)?;
    let frame = frame.ok_or_else(|| missing("frame").message)?;
    Ok(Entry {
        frame: serde_json::from_str(frame).map_err(|error| json::cause(&error))?,
        attestation: own.map(attestation),
        proof: sent.map(|sent| proof(sent, frame_count)),
    })
}

fn frames<'a>(scanner: &mut Scanner<'a>, whole: &'a str) -> Result<Vec<Frame<'a>>, Fault> {
    let mut frames = Vec::new();
    while scanner.has_element(frames.is_empty()).map_err(|_| wrong_type("frames", "a list"))? {
        if frames.len() == FRAMES {
            let why = format!("a result has at most {FRAMES} frames");
            return Err(Fault::new(Code::TooLarge, "/frames", why));
        }
        let locate = |fault| within(format_args!("/frames/{}", frames.len()), fault);
        frames.push(Frame::next(scanner, whole).map_err(locate)?);
    }
    Ok(frames)
}

impl<'a> FrameSet<'a> {
    /// Reads the result that comes next in `envelope`, in one pass.
    pub(super) fn next(scanner: &mut Scanner<'a>, envelope: &'a str) -> Result<Self, Fault> {
        let not_an_object = |_| Fault::new(Code::WrongType, "", "expected an object");
        let (mut found, mut entries, mut root, mut is_first) = (None, None, None, true);
        while let Some(key) = scanner.key(std::mem::take(&mut is_first)).map_err(not_an_object)? {
            if key == "frames" {
                found
                    .replace(frames(scanner, envelope)?)
                    .map_or(Ok(()), |_| Err(repeated(&key)))?;
                continue;
            }
            let value = scanner.value().map_err(not_an_object)?;
            // Evidence that is given twice is unreadable, which costs no frame its place.
            let once =
                |earlier: Option<&str>| Some(if earlier.is_some() { "false" } else { value });
            match &*key {
                "frame_attestations" => entries = once(entries),
                "result_attestation" => root = once(root),
                _ => {}
            }
        }
        let frames = found.ok_or_else(|| missing("frames"))?;
        let entries = match entries.unwrap_or("null") {
            "null" => Vec::new(),
            list if list.starts_with('[') => json::elements(list)
                .map(|json| entry(json, frames.len()))
                .take(2 * FRAMES)
                .collect(),
            _ => vec![Err("frame_attestations is not a list".into())],
        };
        let root = root.filter(|root| *root != "null").map(attestation);
        Ok(Self { json: envelope, frames, entries, root })
    }

    /// The provider's name as the entries give it, which is a claim that nothing has checked.
    pub fn claimed_name(&self) -> Option<&str> {
        let mut names = self.entries.iter().flatten().map(|entry| &*entry.frame.provider_id);
        names.find(|name| name.len() <= limits::NAME_BYTES)
    }

    /// The attestation of the root, if there is one that can be read.
    pub fn root_attestation(&self) -> Option<&ProvenanceAttestation> {
        self.root.as_ref()?.as_deref().ok()
    }

    /// Works out the commitments and the tree under the provider's declared name, and gives each
    /// frame the first entry that names its whole triple. It takes O(n log n).
    pub fn weigh<'s>(&'s self, name: &'s str) -> Weighed<'s> {
        let commitments: Vec<_> = self.frames.iter().map(|frame| frame.commitment(name)).collect();
        let identities: Vec<_> =
            self.frames.iter().map(|frame| (frame.id(), frame.digest())).collect();
        let tree = self.root_attestation().map(|_| Tree::new(&identities, &commitments));
        let signed = self.root_attestation().and_then(|root| root.signed_commitment.parse().ok());

        let mut named = HashMap::default();
        for (index, entry) in self.entries.iter().enumerate() {
            if let Ok(entry @ Entry { frame, .. }) = entry
                && frame.provider_id == name
            {
                let identity = (&*frame.frame_id, frame.content_digest.as_deref());
                named.entry(identity).or_insert((index, entry));
            }
        }
        let entries = identities.iter().map(|identity| named.get(identity).copied()).collect();
        Weighed { set: self, name, commitments, tree, signed, entries }
    }
}

/// The tree over a result's frames. It is built once, and each proof is then read off it.
#[derive(Debug)]
pub(super) struct Tree {
    nodes: BatchTree,
    /// Each frame's leaf.
    leaves: Vec<u32>,
    pub root: Hash,
}

impl Tree {
    /// The leaves are in order of id and digest, and equal ones in order of arrival.
    pub fn new(identities: &[(&str, Option<&str>)], commitments: &[Hash]) -> Self {
        let mut order: Vec<_> = (0..identities.len()).collect();
        order.sort_by_key(|frame| identities[*frame]);
        let mut leaves = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(frame, leaf)| leaves[*frame] = leaf);
        let nodes = BatchTree::new(order.iter().map(|frame| commitments[*frame]));
        let root = match commitments {
            [] => Hash(contextgraph_types::merkle_root(&[])),
            _ => nodes.root(),
        };
        Self { nodes, leaves, root }
    }

    pub fn proof(&self, frame: usize) -> Proof {
        let (leaf, count) = (self.leaves[frame], self.leaves.len() as u64);
        Proof { index: leaf.into(), count, path: self.nodes.path(leaf).unwrap_or_default() }
    }
}

/// A result, as that of a provider with a certain name.
#[derive(Debug)]
pub struct Weighed<'s> {
    /// The result.
    pub set: &'s FrameSet<'s>,
    /// The declared name.
    pub name: &'s str,
    /// Each frame's commitment.
    pub commitments: Vec<Hash>,
    /// There is one if a root is attested.
    pub(super) tree: Option<Tree>,
    /// The root that is attested.
    pub(super) signed: Option<Hash>,
    /// Each frame's entry, and the position of that.
    pub(super) entries: Vec<Option<(usize, &'s Entry)>>,
}

/// All that one frame needs in order to be verified alone.
#[derive(Debug)]
pub struct Evidence<'s> {
    /// The signature of the frame itself.
    pub attestation: Option<&'s ProvenanceAttestation>,
    /// Its path to the root that its result attests.
    pub proof: Option<Proof>,
}

impl<'s> Weighed<'s> {
    /// What speaks for a frame. Its own signature wins, then a proof that was sent, and otherwise
    /// the root over all the frames that came.
    pub fn claim(&self, frame: usize) -> Claim<'s> {
        let commitment = self.commitments[frame];
        match (self.entries[frame].map(|(_, entry)| entry), &self.set.root) {
            (Some(Entry { attestation: Some(Ok(own)), .. }), _) => {
                Claim::Signed(own, Some(commitment))
            }
            (Some(Entry { attestation: None, proof: Some(sent), .. }), Some(Ok(root))) => {
                Claim::Signed(root, sent.as_ref().ok().and_then(|sent| sent.root_from(&commitment)))
            }
            (None, Some(Ok(root))) => Claim::Signed(root, self.tree.as_ref().map(|tree| tree.root)),
            (None, None) => Claim::Nothing,
            _ => Claim::Unusable,
        }
    }

    /// What is worth keeping with a frame. A proof is kept only if it leads to the attested root.
    pub fn evidence(&self, frame: usize) -> Evidence<'s> {
        let entry = self.entries[frame].map(|(_, entry)| entry);
        let sent = || {
            let sent = entry?.proof.as_ref()?.as_ref().ok()?;
            (sent.root_from(&self.commitments[frame])? == self.signed?).then(|| sent.clone())
        };
        let whole = self.tree.as_ref().filter(|tree| Some(tree.root) == self.signed);
        Evidence {
            attestation: (entry.and_then(|entry| entry.attestation.as_ref()?.as_deref().ok()))
                .filter(|own| own.uses_known_algorithm()),
            proof: (whole.map(|tree| tree.proof(frame)).or_else(sent)).filter(|_| {
                self.set.root_attestation().is_some_and(|root| root.uses_known_algorithm())
            }),
        }
    }

    /// The positions of the entries that speak for no frame: they cannot be read, name none of
    /// this result, or come after another for the same.
    pub fn unused_entries(&self) -> impl Iterator<Item = usize> + use<> {
        let mut is_used = vec![false; self.set.entries.len()];
        self.entries.iter().flatten().for_each(|(index, _)| is_used[*index] = true);
        (0..is_used.len()).filter(move |index| !is_used[*index])
    }
}
