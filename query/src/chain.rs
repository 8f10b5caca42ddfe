//! The answer to `why` and `impact`: a walk's records, with their gaps and successors attached.

use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Error, Result};
use whyledger_schema::{
    Code, Gap, Kind, Record, RecordRef, Seq,
    json::{write_integer, write_string, write_value},
    json_schema::StoredRecord,
};

use crate::{AsOf, Direction, Marks, SeqSet, View, Walk};

/// A record in an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The record.
    pub seq: Seq,
    /// Its shortest distance from the start, if a walk found it.
    pub depth: Option<u32>,
}

impl From<Seq> for Step {
    fn from(seq: Seq) -> Self {
        Self { seq, depth: None }
    }
}

/// Where the next page of an answer starts. It pins the ledger's size, so that records appended
/// in between neither repeat nor skip any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page {
    pub(crate) size: Seq,
    /// In a walk, how many records come before; in a list, the first `seq`.
    pub(crate) start: u64,
}

impl Page {
    pub(crate) fn pin(page: Option<Self>, view: View) -> Result<View> {
        match page {
            Some(page) => view.as_of(AsOf::Seq(page.size.saturating_sub(1))),
            None => Ok(view),
        }
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.size, self.start)
    }
}

impl FromStr for Page {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let page = text.split_once('-').and_then(|(size, start)| {
            Some(Self { size: size.parse().ok()?, start: start.parse().ok()? })
        });
        page.ok_or("expected the \"next\" of an earlier answer")
    }
}

impl Serialize for Page {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How much of a walk is wanted. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct WalkOptions {
    /// Go no further than this many steps.
    pub depth: Option<u32>,
    /// Give at most this many records.
    pub limit: Option<usize>,
    /// Give only these kinds; the walk still passes through the others.
    pub kinds: Vec<String>,
    /// Answer as the ledger stood then.
    pub as_of: Option<AsOf>,
    /// Give only the records that every route from the start to its sources passes through.
    pub hinges: bool,
    /// Continue an earlier answer.
    pub next: Option<Page>,
}

/// Who erased a body, when and why.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Erasure {
    /// The id of the record whose body was erased.
    pub record: String,
    /// The position of the erasure's audit record.
    pub seq: Seq,
    /// Who erased it.
    pub by: String,
    /// When.
    pub at: String,
    /// Why; null if that is itself erased or hidden.
    pub reason: Option<String>,
}

/// What comes with a walk's records without being part of the walk.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Attached {
    /// The gaps of the records.
    pub gaps: Vec<Gap>,
    /// The records that supersede them, and those that supersede these in turn.
    #[schemars(with = "Vec<StoredRecord>")]
    pub successors: Vec<Record>,
    /// The erasures of their bodies.
    pub erasures: Vec<Erasure>,
    #[serde(skip)]
    seen_successors: SeqSet,
}

impl Attached {
    #[inline]
    fn add(&mut self, view: &View, seq: Seq, marks: &Marks) -> Result<()> {
        if marks.all.is_empty() {
            return Ok(());
        }
        for gap in &marks.gaps {
            self.gaps.push(view.gap(*gap)?);
        }
        if let Some(erasure) = marks.erasure {
            let record = view.id(seq)?.into();
            // One erasure may name thousands of records, so its own is read only once.
            let erasure = match self.erasures.last().filter(|last| last.seq == erasure) {
                Some(last) => Erasure { record, ..last.clone() },
                None => {
                    let audit = view.record(erasure)?;
                    let (by, at, reason) = (
                        audit.produced_by().into(),
                        audit.recorded_at().into(),
                        audit.rationale().map(Into::into),
                    );
                    Erasure { record, seq: erasure, by, at, reason }
                }
            };
            self.erasures.push(erasure);
        }
        let mut next = marks.successor;
        while let Some(successor) = next.filter(|successor| self.seen_successors.insert(*successor))
        {
            self.successors.push(view.record(successor)?);
            next = view.marks(successor)?.successor;
        }
        Ok(())
    }
}

/// The answer to a walk or a search. It holds positions; records are read as they are wanted.
pub struct Chain {
    /// The view that it was found in.
    pub view: View,
    /// Which way the walk went.
    pub direction: Direction,
    /// Where it started, if that was one record.
    pub root: Option<Seq>,
    /// The records, by depth and then by `seq`.
    pub steps: Vec<Step>,
    /// Whether a depth or a limit left records out.
    pub truncated: bool,
    /// The next page, if a limit left records out.
    pub next: Option<Page>,
    /// For stale records: the nearest superseded record beneath each step.
    pub rests_on: Option<Vec<Seq>>,
}

/// The answer to a walk or a search. With `count`, it has neither records nor attachments.
#[derive(JsonSchema)]
#[schemars(rename = "Chain", rename_all = "camelCase")]
#[expect(
    dead_code,
    reason = "describes what `Chain::write_json` writes; a test holds them together"
)]
pub struct ChainJson {
    /// The id at the start; null if there is no single one.
    root: Option<String>,
    /// The number of records in this answer.
    count: u64,
    /// Whether a depth or a limit left records out.
    truncated: bool,
    /// What to send as `next` for the following page.
    next: Option<String>,
    /// Each once, by depth and then by seq.
    records: Option<Vec<StoredRecord>>,
    /// For each stale record's id, the id of the nearest superseded record beneath it.
    rests_on: Option<BTreeMap<String, String>>,
    #[schemars(flatten)]
    attached: Option<Attached>,
}

impl View {
    /// Walks from `root`.
    pub fn chain(self, root: Seq, direction: Direction, options: &WalkOptions) -> Result<Chain> {
        let hinges = options.hinges.then(|| self.hinges(root)).transpose()?;
        let chain =
            self.collect(Walk::new([root], direction), direction, hinges.as_ref(), options)?;
        Ok(Chain { root: Some(root), ..chain })
    }

    /// The view that `options` ask for.
    pub fn narrowed(self, options: &WalkOptions) -> Result<Self> {
        let view = Page::pin(options.next, self)?;
        match options.as_of {
            Some(moment) => view.as_of(moment),
            None => Ok(view),
        }
    }

    /// Walks down from all of `starts` at once.
    pub fn impact_of(self, starts: Vec<Seq>, options: &WalkOptions) -> Result<Chain> {
        self.collect(Walk::new(starts, Direction::Down), Direction::Down, None, options)
    }

    fn collect(
        self,
        mut walk: Walk,
        direction: Direction,
        only: Option<&SeqSet>,
        options: &WalkOptions,
    ) -> Result<Chain> {
        let (mut steps, mut truncated, mut next) = (Vec::with_capacity(32), false, None);
        let (skipped, mut passed) = (options.next.map_or(0, |page| page.start), 0);
        while let Some(step) = walk.next(&self)? {
            if options.depth.is_some_and(|depth| step.depth > Some(depth)) {
                truncated = true;
                break;
            }
            if only.is_some_and(|only| !only.contains(step.seq))
                || !options.kinds.is_empty() && !self.is_of_kinds(step.seq, &options.kinds)?
            {
                continue;
            }
            if options.limit == Some(steps.len()) {
                (truncated, next) =
                    (true, Some(Page { size: self.horizon, start: passed.max(skipped) }));
                break;
            }
            steps.extend((passed >= skipped).then_some(step));
            passed += 1;
        }
        Ok(Chain { truncated, next, ..Chain::of(self, direction, steps) })
    }

    pub(crate) fn is_of_kinds(&self, seq: Seq, kinds: &[String]) -> Result<bool> {
        let name = match self.kind(seq)? {
            Kind::Custom => self.entry(seq)?.header.kind,
            kind => kind.rule().name,
        };
        Ok(kinds.iter().any(|kind| kind == name))
    }
}

impl Chain {
    pub(crate) fn of(view: View, direction: Direction, steps: Vec<Step>) -> Self {
        Self { view, direction, root: None, steps, truncated: false, next: None, rests_on: None }
    }

    /// The number of records.
    pub fn count(&self) -> usize {
        self.steps.len()
    }

    /// The ids of the records, which costs less than reading them.
    pub fn ids(&self) -> impl Iterator<Item = Result<&str>> {
        /// How many records ahead of its turn each is asked of memory.
        const AHEAD: usize = 32;
        let snapshot = self.view.snapshot();
        let warm = |step: &Step| {
            snapshot.position(step.seq).into_iter().for_each(|at| snapshot.warm_head(at))
        };
        self.steps.iter().take(AHEAD).for_each(warm);
        self.steps.iter().enumerate().map(move |(index, step)| {
            self.steps.get(index + AHEAD).inspect(|later| warm(later));
            self.view.id(step.seq)
        })
    }

    /// The records, each with its depth.
    pub fn records(&self) -> impl Iterator<Item = Result<Record>> {
        self.view.records(self.steps.iter().copied())
    }

    /// The gaps, successors and erasures of the records.
    pub fn attached(&self) -> Result<Attached> {
        let (mut attached, mut marks) = (Attached::default(), Marks::default());
        for step in &self.steps {
            self.view.read_marks(step.seq, &mut marks)?;
            attached.add(&self.view, step.seq, &marks)?;
        }
        Ok(attached)
    }

    /// Appends `{root, count, truncated}` alone.
    pub fn write_count_json(&self, out: &mut Vec<u8>) -> Result<()> {
        self.write_root(out).map(|()| write_summary(out, self.count(), self.truncated, self.next))
    }

    fn write_root(&self, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(br#"{"root":"#);
        match self.root {
            Some(root) => write_string(out, self.view.id(root)?),
            None => out.extend_from_slice(b"null"),
        }
        Ok(())
    }

    /// Appends the whole answer as JSON. `drain` is shown `out` after each record, and may empty it.
    pub fn write_json<E: From<Error>>(
        &self,
        out: &mut Vec<u8>,
        mut drain: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.write_root(out)?;
        let mut list = RecordList::start(out);
        self.view.reader().for_each(self.steps.iter().copied(), |record, marks| {
            list.add(&self.view, record, marks, out)?;
            drain(out).map(|()| true)
        })?;
        Ok(self.write_ending(&list, out)?)
    }

    fn write_ending(&self, list: &RecordList, out: &mut Vec<u8>) -> Result<()> {
        list.finish(out)?;
        if let Some(causes) = &self.rests_on {
            let pairs = self.ids().zip(causes).map(|(id, cause)| Ok((id?, self.view.id(*cause)?)));
            out.extend_from_slice(br#","restsOn":"#);
            write_value(out, &pairs.collect::<Result<BTreeMap<_, _>>>()?);
        }
        write_summary(out, self.count(), self.truncated, self.next);
        Ok(())
    }

    /// The records, and the answer's JSON without them, in one pass.
    pub fn read(&self) -> Result<(Vec<Record>, Vec<u8>)> {
        let (mut records, mut out) = (Vec::with_capacity(self.count()), Vec::with_capacity(256));
        self.write_root(&mut out)?;
        let mut list = RecordList::start(&mut out);
        self.view.reader().for_each(self.steps.iter().copied(), |record, marks| {
            records.push(record.into());
            list.attached.add(&self.view, record.stamp.seq, marks).map(|()| true)
        })?;
        self.write_ending(&list, &mut out)?;
        Ok((records, out))
    }

    /// The whole answer as JSON.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(768 * self.count().min(1024) + 128);
        self.write_json(&mut out, |_| Ok::<_, Error>(()))?;
        Ok(out)
    }
}

/// The `records` of an answer's JSON, and their attachments.
pub(crate) struct RecordList {
    pub count: usize,
    attached: Attached,
}

impl RecordList {
    pub fn start(out: &mut Vec<u8>) -> Self {
        out.extend_from_slice(br#","records":["#);
        Self { count: 0, attached: Attached::default() }
    }

    #[inline]
    pub fn add(
        &mut self,
        view: &View,
        record: &RecordRef<'_>,
        marks: &Marks,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if self.count > 0 {
            out.push(b',');
        }
        self.count += 1;
        record.write_json(out);
        self.attached.add(view, record.stamp.seq, marks)
    }

    pub fn finish(&self, out: &mut Vec<u8>) -> Result<()> {
        out.push(b']');
        // The attachments join the answer's own object, so their braces go.
        let joint = out.len();
        serde_json::to_writer(&mut *out, &self.attached).map_err(|_| {
            // Only a forger who mends checksums can store such a record.
            let forged =
                self.attached.successors.iter().find(|one| serde_json::to_vec(one).is_err());
            Error::damage(Code::Altered, forged.map(Record::seq), None, "it is not JSON")
        })?;
        out[joint] = b',';
        out.pop();
        Ok(())
    }
}

/// Ends an answer's JSON.
pub(crate) fn write_summary(out: &mut Vec<u8>, count: usize, truncated: bool, next: Option<Page>) {
    out.extend_from_slice(br#","count":"#);
    write_integer(out, count as u64);
    out.extend_from_slice(br#","truncated":"#);
    write_value(out, &truncated);
    if let Some(next) = next {
        out.extend_from_slice(br#","next":"#);
        write_value(out, &next);
    }
    out.push(b'}');
}
