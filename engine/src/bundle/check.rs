//! Checks a bundle's lines against each other and its checkpoint, with nothing but the ledger's key.

use std::collections::BTreeMap;

use foldhash::HashMap;
use whyledger_ledger::{
    Checkpoint, Keys, SignatureBook, VerifierKey,
    merkle::{Frontier, cover, verify_inclusion},
};
use whyledger_query::SeqSet;
use whyledger_schema::{
    Action, Code, Control, Fault, Hash, Seq,
    hashing::{Hasher, Leaf},
    json::{self, excerpt},
};
use whyledger_views::terminal::counted;

use super::{
    Preamble, Skip, VERSION,
    line::{Line, RecordLine, malformed},
    read::not_a_bundle,
};
use crate::{
    Result, Scope, Verification, VerifyOptions, Withheld,
    cgp::Rechecker,
    verify::{Anchors, History},
};

const UNRECORDED: &str = "the ledger could not be written, so it has no record of this export";

pub(super) struct Checker {
    report: Verification,
    checkpoint: Checkpoint,
    /// The given key that signed the checkpoint.
    key: VerifierKey,
    /// The given keys, and those that the bundle's records name.
    keys: Keys,
    anchors: Anchors,
    roots: BTreeMap<Seq, Option<Hash>>,
    last_callers: Option<Seq>,
    book: SignatureBook,
    frames: Rechecker,
    hasher: Hasher,
    frontier: Frontier,
    records: HashMap<Box<str>, (Seq, Hash)>,
    /// The records whose stated ancestors are all in the bundle.
    grounded: SeqSet,
    /// The late links: each child, its parent, and the link's line.
    links: Vec<(Seq, Seq, u64)>,
    /// The lines of records marked as erased, until an erasure accounts for them.
    unexplained: BTreeMap<Seq, u64>,
    parent_hashes: Vec<Hash>,
}

impl Checker {
    pub fn start(line: &[u8], options: &VerifyOptions<'_>) -> Result<Self> {
        let unknown = || not_a_bundle(line);
        let line = std::str::from_utf8(line).ok().and_then(|line| json::parse(line).ok());
        let line = line.ok_or_else(unknown)?;
        let version = json::member(line, "bundle").and_then(json::text).ok_or_else(unknown)?;
        if version != VERSION {
            let why = format!(
                "this release reads bundles of format {VERSION:?}, not {}",
                excerpt(&version)
            );
            return Err(Fault::new(Code::InvalidDocument, "/bundle", why).into());
        }
        let preamble: Preamble = serde_json::from_str(line).map_err(|error| malformed(&error))?;
        if preamble.root.is_some() != (preamble.scope == Scope::Why) {
            return Err(Fault::new(
                Code::InvalidDocument,
                "/root",
                "a why-bundle, and no other, names its root",
            )
            .into());
        }
        let checkpoint = Checkpoint::verify(&preamble.checkpoint, options.keys);
        let checkpoint = checkpoint
            .map_err(|error| Fault::new(Code::BadCheckpoint, "/checkpoint", error.to_string()))?;
        let has_signed =
            |key: &&VerifierKey| matches!(key.signature_in(&preamble.checkpoint), Ok(Some(_)));
        let key = options.keys.iter().find(has_signed).unwrap_or(&options.keys[0]);
        let anchors = Anchors::new(options, preamble.witnessed)?;
        Ok(Self {
            report: Verification {
                scope: preamble.scope,
                root: preamble.root,
                notices: preamble.unrecorded.then(|| UNRECORDED.into()).into_iter().collect(),
                ..Verification::default()
            },
            key: key.clone(),
            keys: Keys { in_service: vec![key.clone()], all: options.keys.to_vec() },
            roots: anchors.sizes().map(|size| (size, None)).collect(),
            anchors,
            last_callers: None,
            book: SignatureBook::default(),
            frames: Rechecker::default(),
            hasher: Hasher::new(&checkpoint.origin),
            checkpoint,
            frontier: Frontier::default(),
            records: HashMap::default(),
            grounded: SeqSet::default(),
            links: Vec::new(),
            unexplained: BTreeMap::new(),
            parent_hashes: Vec::new(),
        })
    }

    pub fn origin(&self) -> &str {
        &self.checkpoint.origin
    }

    /// The report, given how checking the lines ended and the number of the line after the last.
    pub fn conclude(mut self, checked: Result<(), Fault>, end: u64) -> Verification {
        let fault = checked.and_then(|()| self.finish()).err();
        self.report.faults.extend(
            fault.map(|fault| if fault.line.is_some() { fault } else { fault.on_line(end) }),
        );
        self.report.conclude()
    }

    pub fn line(&mut self, line: &Result<Line<'_>, Fault>, number: u64) -> Result<(), Fault> {
        let expected = self.frontier.size();
        let checked = match line {
            Ok(Line::Record(record)) => self.record(record, number),
            Ok(Line::Skip(skip)) => self.skip(skip),
            Err(fault) => Err(fault.clone()),
        };
        if let Some(root) = self.roots.get_mut(&self.frontier.size()) {
            *root = Some(self.frontier.root());
        }
        checked.map_err(|fault| fault.at_seq(expected).on_line(number))
    }

    fn expect(&self, from: Seq, to: Seq) -> Result<(), Fault> {
        let why = match self.frontier.size() {
            expected if from != expected => {
                format!("the record is missing or out of order: this line holds record {from}")
            }
            _ if to > self.checkpoint.size => {
                format!("the checkpoint covers only {}", counted(self.checkpoint.size, "record"))
            }
            _ => return Ok(()),
        };
        Err(Fault::new(Code::Incomplete, "", why))
    }

    fn skip(&mut self, Skip { from, to, hashes }: &Skip) -> Result<(), Fault> {
        if self.report.scope == Scope::Ledger {
            return Err(Fault::new(
                Code::Incomplete,
                "/skip",
                "a bundle of the whole ledger leaves nothing out",
            ));
        }
        self.expect(*from, *to)?;
        if from >= to || cover(*from..*to).count() != hashes.len() {
            return Err(Fault::new(
                Code::Altered,
                "/skip/hashes",
                "the hashes do not fit the stretch that is left out",
            ));
        }
        cover(*from..*to).zip(hashes).for_each(|(subtree, hash)| {
            self.frontier.push_subtree(subtree.level, *hash, |_, _| {})
        });
        Ok(())
    }

    fn record(&mut self, record: &RecordLine<'_>, number: u64) -> Result<(), Fault> {
        let seq = record.seq;
        self.expect(seq, seq.saturating_add(1))?;
        let is_grounded = self.find_parents(record)?;
        let leaf = Leaf {
            seq,
            recorded_at: record.recorded_at,
            statement: record.statement,
            ancestry: self.hasher.ancestry(self.parent_hashes.iter().map(|hash| &hash.0)),
            control: &record.control,
            extensions: &record.extensions,
        };
        if self.hasher.leaf(&leaf) != record.hash {
            return Err(Fault::new(
                Code::Altered,
                "",
                format!("{} does not match its hash", excerpt(&record.id)),
            ));
        }
        if self.records.insert((*record.id).into(), (seq, record.hash)).is_some() {
            return Err(Fault::new(
                Code::Conflict,
                "/id",
                format!("two records have the id {}", excerpt(&record.id)),
            ));
        }
        self.frontier.push(record.hash);
        self.report.records += 1;
        if is_grounded {
            self.grounded.insert(seq);
        }
        if let Some(erased) = record.withheld {
            self.report.withheld.push(Withheld { id: record.id.to_string(), seq, erased });
            self.unexplained.extend(erased.then_some((seq, number)));
        }
        let control = Control::parse(&record.control)
            .map_err(|error| Fault::new(Code::InvalidDocument, "/control", json::cause(&error)))?;
        self.apply_control(seq, &control, number);
        self.frames
            .apply(
                (seq, record.recorded_at),
                &record.producer,
                &control,
                record.frame_body.as_deref(),
            )
            .map_err(|why| Fault::new(Code::BadSignature, "", why))?;
        self.check_signature(record, &control)
    }

    /// Fills `parent_hashes`, and tells whether all the record's stated ancestors are in the bundle.
    fn find_parents(&mut self, record: &RecordLine<'_>) -> Result<bool, Fault> {
        let (ids, given) = (&record.parents, record.parent_hashes.as_deref());
        let disagrees = || {
            Fault::new(Code::Altered, "/parentHashes", "the hashes are not those of the parents")
        };
        if given.is_some_and(|given| given.len() != ids.len()) {
            return Err(disagrees());
        }
        self.parent_hashes.clear();
        let mut is_grounded = true;
        for (index, id) in ids.iter().enumerate() {
            let present = self.records.get(&**id);
            is_grounded &= present.is_some_and(|(seq, _)| self.grounded.contains(*seq));
            self.parent_hashes.push(match (present, given.map(|given| given[index])) {
                (Some((_, hash)), Some(given)) if *hash != given => return Err(disagrees()),
                (Some((_, hash)), _) => *hash,
                (None, Some(given)) => given,
                (None, None) => {
                    let why = format!("its parent {} is not in the bundle", excerpt(id));
                    return Err(Fault::new(
                        Code::Incomplete,
                        format!("/provenance/derivedFrom/{index}"),
                        why,
                    ));
                }
            });
        }
        Ok(is_grounded)
    }

    fn apply_control(&mut self, seq: Seq, control: &Control, number: u64) {
        match (control.action, control.targets.first(), control.parent) {
            (None, ..) => self.last_callers = Some(seq),
            (Some(Action::Erase), ..) => {
                for target in &control.targets {
                    self.unexplained.remove(target);
                }
            }
            (Some(Action::Link), Some(child), Some(parent)) => {
                self.links.push((*child, parent, number))
            }
            _ => self.keys.apply(control),
        }
    }

    fn check_signature(&mut self, record: &RecordLine<'_>, control: &Control) -> Result<(), Fault> {
        let bad = |why| Fault::new(Code::BadSignature, "", why);
        let signature =
            self.book.apply(record.seq, [&record.kind, &record.producer], control).map_err(bad)?;
        match (signature.zip(control.signed), &record.signature_path) {
            (None, None) => Ok(()),
            (Some((signature, signed)), Some(path)) => {
                self.report.signed += 1;
                let statement = Hash::of_leaf(&record.statement.0);
                verify_inclusion(
                    &statement,
                    signed.index.into(),
                    signature.count.into(),
                    path,
                    &signature.root,
                )
                .map_err(|_| bad("it is not among the statements that its producer signed"))
            }
            _ => Err(bad("a signed record, and no other, has a signaturePath")),
        }
    }

    fn finish(&mut self) -> Result<(), Fault> {
        let size = self.frontier.size();
        if size < self.checkpoint.size {
            let why = format!(
                "the bundle is cut off here; its checkpoint covers {}",
                counted(self.checkpoint.size, "record")
            );
            return Err(Fault::new(Code::Incomplete, "", why).at_seq(size));
        }
        if self.frontier.root() != self.checkpoint.root {
            return Err(Fault::new(
                Code::Altered,
                "",
                "the records and the proof do not lead to the root that was signed",
            ));
        }
        if let Some((seq, line)) = self.unexplained.pop_first() {
            let why = "its body is missing, and no erasure in the bundle accounts for that";
            return Err(Fault::new(Code::Altered, "/erased", why).at_seq(seq).on_line(line));
        }
        self.check_chain()?;
        self.describe();
        self.frames.describe(&mut self.report);
        let history = History {
            size,
            last_callers: self.last_callers,
            roots: &self.roots,
            keys: &self.keys.all,
        };
        self.anchors.check(&history, &mut self.report);
        Ok(())
    }

    /// A why-bundle must hold its root, every ancestor, and the ancestors of every late parent.
    fn check_chain(&self) -> Result<(), Fault> {
        let Some(root) = &self.report.root else { return Ok(()) };
        if !self.records.get(&**root).is_some_and(|(seq, _)| self.grounded.contains(*seq)) {
            let why = format!("{} or one of its ancestors is left out", excerpt(root));
            return Err(Fault::new(Code::Incomplete, "/root", why).on_line(1));
        }
        match self.links.iter().find(|(_, parent, _)| !self.grounded.contains(*parent)) {
            Some((child, _, line)) => {
                let why = "its late parent, or an ancestor of that, is left out";
                Err(Fault::new(Code::Incomplete, "", why).at_seq(*child).on_line(*line))
            }
            None => Ok(()),
        }
    }

    fn describe(&mut self) {
        let Verification { proved, not_proved, records, root, scope, withheld, .. } =
            &mut self.report;
        let (records, size) = (counted(*records, "record"), self.checkpoint.size);
        proved.push(format!(
            "its {records} are unchanged, and are in the checkpoint of {size} signed by {}",
            self.key
        ));
        match (scope, root) {
            (Scope::Ledger, _) => proved.push("it is the whole ledger up to that checkpoint: there are no other records".into()),
            (_, Some(root)) => {
                proved.push(format!("no stated ancestor of {} is left out", excerpt(root)));
                not_proved.push("that the ledger has no other successors, gaps or late links for these records; only a whole ledger shows that".into());
            }
            _ => not_proved.push("that these are all the records that match, or all that relate to them; only a whole ledger shows that".into()),
        }
        if !withheld.is_empty() {
            not_proved.push(format!("what the {} withheld said", counted(withheld.len(), "body")));
        }
    }
}
