//! A record's lineage as a graph and as an outline. Both open folded, and unfold on demand.

use std::collections::{HashMap, HashSet};

use maud::{Html, html};
use whyledger_ledger::Result;
use whyledger_query::{Direction, SeqSet, View, Walk};
use whyledger_schema::Seq;

use super::{
    Page,
    diagram::{self, Edge, Node},
    fold::{Branch, Budget, unfold},
    links::{self, Address},
    parts::{self, Shown, counted, number},
};

const DIRECTIONS: [Direction; 2] = [Direction::Up, Direction::Down];
const FIRST_DRAWN: [Budget; 2] =
    [Budget { records: 24, depth: 7, fan: 6 }, Budget { records: 10, depth: 2, fan: 5 }];
const DRAWN_ON_DEMAND: Budget = Budget { records: 8, depth: 4, fan: 6 };
/// How often one graph unfolds. Beyond that, a fold leads to its record's own page.
pub const UNFOLDINGS: usize = 12;
const LISTED: Budget = Budget { records: 50, depth: 7, fan: 25 };
/// How far a chain is counted.
const COUNTED: usize = 10_000;
/// How many of a record's neighbours are named as shown elsewhere.
const REPEATS: usize = 8;

fn word(direction: Direction) -> &'static str {
    if direction == Direction::Up { "up" } else { "down" }
}

/// The size of a chain without its root, in words.
pub(super) fn size(view: &View, root: Seq, direction: Direction) -> Result<String> {
    let (mut walk, mut count) = (Walk::new([root], direction), 0);
    while count <= COUNTED + 1 && walk.next(view)?.is_some() {
        count += 1;
    }
    Ok(if count > COUNTED + 1 {
        format!("over {}", counted(COUNTED, "record"))
    } else {
        counted(count - 1, "record")
    })
}

/// The graph around `root`. With the `address` of a page, it also shows what rests on the root,
/// and its boxes are links. Each of `unfolded` adds more beyond that record.
pub(super) fn graph(
    view: &View,
    root: Seq,
    address: Option<&Address>,
    unfolded: &[Seq],
) -> Result<Html> {
    let mut sides = Vec::new();
    for (direction, budget) in
        DIRECTIONS.into_iter().zip(FIRST_DRAWN).take(1 + usize::from(address.is_some()))
    {
        let mut seen = SeqSet::default();
        let mut branches = unfold(view, (root, 0), direction, budget, &mut seen)?;
        for seq in unfolded.iter().take(UNFOLDINGS) {
            if seen.contains(*seq) {
                branches.extend(
                    unfold(view, (*seq, 0), direction, DRAWN_ON_DEMAND, &mut seen)?
                        .into_iter()
                        .skip(1),
                );
            }
        }
        sides.push((direction, branches, seen));
    }

    let (mut indexes, mut shown) = (HashMap::new(), Vec::new());
    for branch in sides.iter().flat_map(|(_, branches, _)| branches) {
        if *indexes.entry(branch.seq).or_insert(shown.len()) == shown.len() {
            shown.push(Shown::read(view, branch.seq)?);
        }
    }
    let inferred: Vec<HashSet<_>> =
        shown.iter().map(|shown| shown.record.inferred_parents().collect()).collect();
    let (mut nodes, mut edges) = (
        shown
            .iter()
            .map(|shown| node(shown, shown.record.seq() == root, address.is_some()))
            .collect::<Vec<_>>(),
        Vec::new(),
    );
    for (side, (direction, branches, seen)) in sides.iter().enumerate() {
        for branch in branches {
            let near = indexes[&branch.seq];
            let drawn: Vec<_> = branch
                .neighbours
                .iter()
                .filter(|seq| seen.contains(**seq))
                .map(|seq| indexes[seq])
                .collect();
            for far in drawn.iter().copied() {
                let (from, to) =
                    if *direction == Direction::Up { (far, near) } else { (near, far) };
                edges.push(Edge {
                    from,
                    to,
                    is_dashed: inferred[to].contains(shown[from].record.id()),
                });
            }
            let href = || {
                address.map(|address| match unfolded.len() < UNFOLDINGS {
                    true => address.and("open", &branch.seq.to_string()),
                    false => links::record(shown[near].record.id()),
                })
            };
            let folded = branch.neighbours.len() - drawn.len();
            nodes[near].folded[side] = (folded > 0).then(|| (folded, href()));
        }
    }
    Ok(diagram::draw("Lineage graph", &nodes, &edges))
}

pub(super) fn node(shown: &Shown, is_focus: bool, is_linked: bool) -> Node {
    let record = &shown.record;
    let is_persons = parts::actor(record.produced_by()).0;
    Node {
        heading: format!(
            "{} · {}",
            if is_persons { "Person" } else { "Machine" },
            record.kind().rsplit('.').next().unwrap_or_default()
        ),
        title: shown.caption().into(),
        note: record.produced_by().into(),
        flags: shown.flags.clone(),
        is_focus,
        is_round: is_persons,
        href: is_linked.then(|| links::record(record.id())),
        folded: Default::default(),
    }
}

/// What lies beyond `root` as nested lists, each record once, without its first `skip` neighbours.
pub(super) fn outline(view: &View, root: Seq, direction: Direction, skip: usize) -> Result<Html> {
    let branches = unfold(view, (root, skip), direction, LISTED, &mut SeqSet::default())?;
    if branches[0].neighbours.is_empty() {
        let up = "It rests on nothing else in the ledger.";
        return Ok(parts::empty(if direction == Direction::Up {
            up
        } else {
            "Nothing rests on it yet."
        }));
    }
    let outline = Outline {
        view,
        direction,
        shown: Shown::all(view, branches.iter().map(|branch| branch.seq))?,
        branches,
    };
    Ok(html! { div.outline { (outline.list(0, skip)?) } })
}

struct Outline<'a> {
    view: &'a View,
    direction: Direction,
    branches: Vec<Branch>,
    shown: Vec<Shown>,
}

impl Outline<'_> {
    /// The budget's depth bounds the recursion.
    fn list(&self, index: usize, skip: usize) -> Result<Html> {
        let (branch, own) = (&self.branches[index], &self.shown[index]);
        let is_child =
            |seq: &&Seq| branch.children.iter().any(|child| self.branches[*child].seq == **seq);
        let repeats: Vec<_> = branch.neighbours[skip.min(branch.passed)..branch.passed]
            .iter()
            .filter(|seq| !is_child(seq))
            .collect();
        let folded = branch.neighbours.len() - branch.passed;
        Ok(html! { ul {
            @for child in branch.children.iter().copied() {
                li {
                    (self.shown[child].summary())
                    (self.remark(own, &self.shown[child]))
                    @if !self.branches[child].neighbours.is_empty() { (self.list(child, 0)?) }
                }
            }
            @if !repeats.is_empty() {
                li.muted { "Also, as shown elsewhere: "
                    @for (at, seq) in repeats.iter().take(REPEATS).enumerate() {
                        @if at > 0 { ", " }
                        @if let Some(shown) = self.shown.iter().find(|shown| shown.record.seq() == **seq) { (shown.link()) }
                    }
                    @if repeats.len() > REPEATS { " and " (repeats.len() - REPEATS) " more" }
                }
            }
            @if folded > 0 {
                @let pairs = [("id", self.view.id(branch.seq)?), ("direction", word(self.direction)), ("skip", &branch.passed.to_string())];
                li { a.button href=(links::to("/outline", pairs)) data-unfolds { "Show " (number(folded)) " more" } }
            }
        } })
    }

    /// What is unusual about the edge between two records.
    fn remark(&self, near: &Shown, far: &Shown) -> Html {
        let (child, parent) =
            if self.direction == Direction::Up { (near, far) } else { (far, near) };
        let is_inferred = child.record.inferred_parents().any(|id| id == parent.record.id());
        html! { @if is_inferred { div.muted { "This connection is inferred, not stated." } } }
    }
}

/// More of an outline, as a page of its own. The console's script puts it in the place of the fold.
pub fn outline_page(view: &View, root: Seq, direction: Direction, skip: usize) -> Result<Page> {
    let shown = Shown::read(view, root)?;
    let heading = if direction == Direction::Up { "Upstream of " } else { "Downstream of " };
    let body = html! {
        header.title { h1 { (heading) (shown.link()) } }
        section.card { (outline(view, root, direction, skip)?) }
    };
    Ok(Page { title: format!("{heading}{}", shown.caption()), section: None, body })
}

/// The graph with its heading, controls and key.
pub(super) fn figure(heading: &str, graph: Html, key: Html) -> Html {
    html! { section.card #graph {
        div.bar {
            h2 { (heading) }
            div.zoom hidden {
                button.plain type="button" data-zoom="0.8" aria-label="Zoom out" { "−" }
                button.plain type="button" data-zoom="1.25" aria-label="Zoom in" { "+" }
                button.plain type="button" data-zoom="fit" { "Fit" }
            }
        }
        (graph)
        p.key { (key) }
    } }
}
