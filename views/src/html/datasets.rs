//! Datasets, jobs and runs, by name.

use std::collections::BTreeMap;

use maud::{Html, html};
use whyledger_formats::openlineage::{
    State,
    answers::{
        ColumnLineage, Evidence, Matches, Name, NameLineage, RunDetails, RunSummary, Runs, Versions,
    },
};

use super::{
    Page, Section,
    diagram::{self, Edge, Node},
    lineage,
    links::{self, Address},
    parts::{badge, counted, empty, field, instant, line, pager, table},
};

/// How many boxes a graph has on each side of its target.
const DRAWN: usize = 30;
/// How many rows a table of neighbours or of columns has.
const LISTED: usize = 200;

fn name_link(path: &str, name: &Name) -> Html {
    html! { a.name href=(links::named(path, name)) { (line(&name.name)) } " " span.muted { (line(&name.namespace)) } }
}

fn names<'a>(path: &str, names: impl ExactSizeIterator<Item = &'a Name>) -> Html {
    let count = names.len();
    html! { @if count == 0 { (empty("None.")) } @else {
        ul.group { @for name in names.take(LISTED) { li { (name_link(path, name)) } } }
        @if count > LISTED { p.muted { "And " (count - LISTED) " more." } }
    } }
}

/// The datasets and jobs that match a search.
pub fn list(found: &Matches, address: &Address) -> Page {
    Section::DATASETS.page(html! {
        section.card { form.fields action="/datasets" { (field(address, "Name or namespace contains", "text", "search", "")) button { "Search" } } }
        div.pair { @for (path, noun, all) in [("/dataset", "dataset", &found.datasets), ("/job", "job", &found.jobs)] {
            section.card { h2 { (counted(all.len(), noun)) } (names(path, all.iter())) }
        } }
        @if found.truncated { p.muted { "There are more; narrow the search." } }
    })
}

/// What lies around a dataset or a job.
pub struct Around {
    /// The dataset or job.
    pub name: Name,
    /// What is upstream, and what is downstream.
    pub sides: [NameLineage; 2],
    /// How far they were followed.
    pub depth: u32,
    /// The page's address.
    pub address: Address,
}

/// The boxes of a graph, each under whether it is a job and its name.
#[derive(Default)]
struct Boxes<'a> {
    indexes: BTreeMap<(bool, &'a Name), usize>,
    nodes: Vec<Node>,
}

impl<'a> Boxes<'a> {
    fn index(&mut self, is_job: bool, name: &'a Name) -> usize {
        *self.indexes.entry((is_job, name)).or_insert_with(|| {
            self.nodes.push(Node {
                heading: if is_job { "Job" } else { "Dataset" }.into(),
                // The end of a path says more than its start.
                title: name
                    .name
                    .rsplit('/')
                    .find(|part| !part.is_empty())
                    .unwrap_or_default()
                    .into(),
                note: name.namespace.to_string(),
                is_focus: self.nodes.is_empty(),
                is_round: is_job,
                href: Some(links::named(if is_job { "/job" } else { "/dataset" }, name)),
                ..Node::default()
            });
            self.nodes.len() - 1
        })
    }
}

impl Around {
    fn graph(&self, is_job: bool) -> Html {
        let (mut boxes, mut edges, mut is_cut) = (Boxes::default(), Vec::new(), false);
        boxes.index(is_job, &self.name);
        for (side, is_up) in self.sides.iter().zip([true, false]) {
            let most = boxes.nodes.len() + DRAWN;
            let mut join = |boxes: &mut Boxes<'_>, near: usize, far: usize, is_dashed| {
                let (from, to) = if is_up { (far, near) } else { (near, far) };
                edges.push(Edge { from, to, is_dashed });
                is_cut |= boxes.nodes.len() >= most;
            };
            for dataset in side.datasets.iter().take_while(|dataset| dataset.depth == 0).take(DRAWN)
            {
                let far = boxes.index(false, &dataset.name);
                join(&mut boxes, 0, far, false);
            }
            for job in &side.jobs {
                let (nearer, farther) =
                    if is_up { (&job.outputs, &job.inputs) } else { (&job.inputs, &job.outputs) };
                let nearer: Vec<_> = nearer
                    .iter()
                    .filter_map(|name| boxes.indexes.get(&(false, name)).copied())
                    .collect();
                if nearer.is_empty() || boxes.nodes.len() >= most {
                    continue;
                }
                let (own, is_dashed) =
                    (boxes.index(true, &job.name), job.evidence != Evidence::Complete);
                if is_dashed {
                    boxes.nodes[own].heading = format!("Job · {}", job.evidence);
                }
                nearer.into_iter().for_each(|near| join(&mut boxes, near, own, is_dashed));
                for name in farther.iter().take(most - boxes.nodes.len()) {
                    let far = boxes.index(false, name);
                    join(&mut boxes, own, far, is_dashed);
                }
            }
        }
        edges.dedup_by_key(|edge| (edge.from, edge.to));
        let key = html! {
            "Data flows down. Jobs have round ends; a dashed arrow has no completed run behind it. "
            @if is_cut { "Only the nearest are drawn; choose a box to look from there. " }
            @if self.sides.iter().any(|side| side.truncated) {
                a href=(self.address.with("depth", &self.depth.saturating_mul(2).max(1).to_string())) { "Follow it further" }
            }
        };
        lineage::figure("Lineage", diagram::draw("Lineage graph", &boxes.nodes, &edges), key)
    }

    fn page(&self, is_job: bool, own: Html) -> Page {
        let body = html! {
            header.title { p { span.kind { (if is_job { "job" } else { "dataset" }) } " " (line(&self.name.namespace)) } h1.long[self.name.name.len() > 32] { (line(&self.name.name)) } }
            (self.graph(is_job))
            (own)
            div.pair { @for (side, heading) in self.sides.iter().zip(["Upstream", "Downstream"]) { section.card {
                h2 { (heading) }
                h3 { "Datasets" } (names("/dataset", side.datasets.iter().map(|dataset| &dataset.name)))
                h3 { "Jobs" } (names("/job", side.jobs.iter().map(|job| &job.name)))
            } } }
        };
        Page {
            title: crate::terminal::clipped(&self.name.name, 80).to_string(),
            section: Some(Section::DATASETS),
            body,
        }
    }

    /// A dataset's page. `columns` are those that feed its own directly.
    pub fn dataset(&self, versions: &Versions, columns: &ColumnLineage) -> Page {
        let version_rows = html! { @for version in &versions.versions { tr {
            td {
                a.name href=(links::record(&version.id)) { @match &version.dataset_version { Some(label) => (line(label)), None => "Why this version?" } }
                @if version.current { " " (badge(["good", "★", "Current"])) }
                @if version.dropped { " " (badge(["erased", "✕", "Dropped"])) }
            }
            (run_cells(&version.run))
        } } };
        let mut edges: Vec<_> = columns.edges.iter().collect();
        edges.sort_by_key(|edge| &edge.to);
        let column_rows = html! { @for edge in edges.iter().take(LISTED) { tr {
            td { code { (line(&edge.to.field)) } }
            td.wide { code { (line(&edge.from.field)) } " of " (name_link("/dataset", &edge.from.dataset)) }
            td { @for (applies, word) in [(edge.direct, "direct"), (edge.indirect, "indirect"), (edge.masking, "masked")] { @if applies { span.kind { (word) } " " } } }
        } } };
        self.page(false, html! {
            section.card {
                h2 { "Versions" }
                @if versions.versions.is_empty() { (empty("No known run writes it.")) }
                @else { (table("Versions", &["Version", "Written by", "State", "Started", "Ended"], version_rows)) }
                (pager(&self.address, "next", versions.next.clone()))
            }
            @if !edges.is_empty() { section.card { h2 { "Columns" } (table("Columns", &["Column", "Comes from", "How"], column_rows)) } }
        })
    }

    /// A job's page.
    pub fn job(&self, runs: &Runs) -> Page {
        self.page(true, html! { section.card { h2 { "Runs" } (run_table(&runs.runs)) (pager(&self.address, "next", runs.next.clone())) } })
    }
}

fn state(state: State) -> Html {
    badge(match state {
        State::Complete => ["good", "✓", "Complete"],
        State::Fail => ["gap", "▲", "Failed"],
        State::Abort => ["gap", "✕", "Aborted"],
        State::Other => ["hidden", "○", "Not started"],
        _ => ["superseded", "…", "Running"],
    })
}

fn run_cells(run: &RunSummary) -> Html {
    html! {
        td.wide { a.name href=(links::run(&run.run_id)) { (line(&run.job.name)) } div.gist { code { (line(&run.run_id)) } } }
        td { (state(run.state)) }
        td { (instant(run.started_at.as_deref())) }
        td { (instant(run.ended_at.as_deref())) }
    }
}

fn run_table(runs: &[RunSummary]) -> Html {
    let rows = html! { @for run in runs.iter().take(LISTED) { tr { (run_cells(run)) } } };
    if runs.is_empty() {
        empty("None.")
    } else {
        table("Runs", &["Run", "State", "Started", "Ended"], rows)
    }
}

/// A run's page.
pub fn run(details: &RunDetails) -> Page {
    let run = &details.run;
    let body = html! {
        header.title {
            p { span.kind { "run" } " " code { (line(&run.run_id)) } }
            h1 { (line(&run.job.name)) }
            div.actions { a.button href=(links::record(&run.id)) { "Its SQL and the versions it read" } }
        }
        section.card { dl.facts {
            dt { "State" } dd { (state(run.state)) }
            dt { "Job" } dd { (name_link("/job", &run.job)) }
            dt { "Started" } dd { (instant(run.started_at.as_deref())) }
            dt { "Ended" } dd { (instant(run.ended_at.as_deref())) }
            @if let Some(parent) = &run.parent { dt { "Launched by" } dd { code { (line(parent)) } } }
        } }
        div.pair { @for (heading, datasets) in [("Reads", &details.inputs), ("Writes", &details.outputs)] {
            section.card { h2 { (heading) } (names("/dataset", datasets.iter())) }
        } }
        @if !details.children.is_empty() { section.card { h2 { "Runs that it launched" } (run_table(&details.children)) } }
    };
    Page { title: "Run".into(), section: Some(Section::DATASETS), body }
}
