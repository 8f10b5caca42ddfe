//! A layered graph as SVG. What feeds a box stands above it.

use std::{collections::HashSet, fmt::Write};

use dagre::{EdgeLabel, LayoutOptions, NodeLabel, graph::Graph};
use maud::{Html, html};
use textwrap::core::display_width;

use super::parts::Flag;
use crate::terminal::clipped;

const WIDTH: f64 = 196.0;
const HEIGHT: f64 = 62.0;
/// How many characters fit a box's line.
const TITLE_COLUMNS: usize = 21;
const NOTE_COLUMNS: usize = 28;
/// Layout takes far longer than in proportion to the edges, and more than this cannot be followed by eye.
const EXTRA_EDGES: usize = 40;

/// A box.
#[derive(Default)]
pub(super) struct Node {
    /// A small line above the title.
    pub heading: String,
    pub title: String,
    /// A small line beneath it.
    pub note: String,
    pub flags: Vec<Flag>,
    pub is_focus: bool,
    /// People and jobs are drawn with round ends.
    pub is_round: bool,
    pub href: Option<String>,
    /// How many more lie above it, and how many beneath, each with the address that shows them.
    pub folded: [Option<(usize, Option<String>)>; 2],
}

/// An arrow between two nodes, by their indexes.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub is_dashed: bool,
}

/// The start of `text` that fits.
fn fitted(text: &str, columns: usize) -> String {
    let cuts = (1..=columns).rev().map(|chars| clipped(text, chars).to_string());
    cuts.into_iter().find(|cut| display_width(cut) <= columns).unwrap_or_default()
}

/// Draws a graph in a frame that scrolls.
pub(super) fn draw(name: &str, nodes: &[Node], edges: &[Edge]) -> Html {
    let (svg, left_out) = svg(nodes, edges, None);
    html! {
        div.diagram tabindex="0" role="group" aria-label=(name) { (svg) }
        @if left_out > 0 { p.muted { (left_out) " further arrows between these boxes are not drawn." } }
    }
}

/// A graph's `svg` element, and how many edges it leaves out: if there are too many, the last,
/// unless they alone reach a node. With a `style`, it is a document of its own.
pub(super) fn svg(nodes: &[Node], edges: &[Edge], style: Option<&str>) -> (Html, usize) {
    let (mut reached, mut extra) = (HashSet::new(), 0);
    let is_drawn = |edge: &&Edge| {
        let is_needed = reached.insert(edge.from) | reached.insert(edge.to);
        extra += usize::from(!is_needed);
        is_needed || extra <= EXTRA_EDGES
    };
    let drawn: Vec<_> = edges.iter().filter(|edge| edge.from != edge.to).filter(is_drawn).collect();

    let mut graph: Graph<NodeLabel, EdgeLabel> = Graph::new();
    for index in 0..nodes.len() {
        graph.set_node(
            index.to_string(),
            Some(NodeLabel { width: WIDTH, height: HEIGHT, ..Default::default() }),
        );
    }
    for Edge { from, to, .. } in &drawn {
        graph.set_edge(from.to_string(), to.to_string(), Some(EdgeLabel::default()), None);
    }
    let options = LayoutOptions {
        nodesep: 18.0,
        ranksep: 40.0,
        edgesep: 14.0,
        marginx: 16.0,
        marginy: 36.0,
        ..Default::default()
    };
    dagre::layout(&mut graph, Some(options));

    let corner = |index: usize| {
        let centre =
            graph.node(&index.to_string()).and_then(|node| node.x.zip(node.y)).unwrap_or_default();
        [centre.0 - WIDTH / 2.0, centre.1 - HEIGHT / 2.0].map(f64::round)
    };
    let route = |edge: &Edge| {
        let points = graph
            .edge(&edge.from.to_string(), &edge.to.to_string(), None)
            .map_or(&[][..], |edge| &edge.points);
        points.iter().map(|point| [point.x, point.y]).collect::<Vec<_>>()
    };
    let routes: Vec<_> = drawn.iter().map(|edge| route(edge)).collect();
    let far = (0..nodes.len()).map(corner).map(|[x, y]| [x + WIDTH + 16.0, y + HEIGHT + 36.0]);
    let ends = far.chain(routes.iter().flatten().map(|[x, y]| [x + 16.0, *y]));
    let [width, height] = ends.fold([0.0; 2], |[w, h], [x, y]| [x.max(w).ceil(), y.max(h).ceil()]);

    let svg = html! {
        svg xmlns=[style.map(|_| "http://www.w3.org/2000/svg")] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
            @if let Some(style) = style { style { (style) } }
            defs { marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0 0L8 4L0 8z" {} } }
            @for (edge, points) in drawn.iter().zip(&routes) {
                path.edge.dashed[edge.is_dashed] d=(curve(corner(edge.from), points, corner(edge.to))) marker-end="url(#arrow)" {}
            }
            @for (index, node) in nodes.iter().enumerate() { (draw_node(node, corner(index))) }
        }
    };
    (svg, extra.saturating_sub(EXTRA_EDGES))
}

/// A smooth line from the foot of one box, past the layers between, to the head of another.
fn curve(from: [f64; 2], points: &[[f64; 2]], to: [f64; 2]) -> String {
    // The layout gives a point on each box, one between each two layers, and one in each layer that is passed.
    let (first, last) = (points.first().unwrap_or(&from), points.last().unwrap_or(&to));
    let down = if from[1] <= to[1] { 1.0 } else { -1.0 };
    let port = |corner: [f64; 2], near: &[f64; 2], side: f64| {
        let centre = corner[0] + WIDTH / 2.0;
        [centre + (near[0] - centre) * 0.6, corner[1] + HEIGHT / 2.0 * (1.0 + side)]
    };
    let passed =
        points.get(2..points.len().saturating_sub(2)).unwrap_or_default().iter().step_by(2);
    let passed = passed.flat_map(|[x, y]| [-down, down].map(|side| [*x, y + side * HEIGHT / 2.0]));
    let [mut x, mut y] = port(from, first, down);
    let mut path = format!("M{x:.0} {y:.0}");
    for next in passed.chain([port(to, last, -down)]) {
        let middle = y.midpoint(next[1]);
        write!(path, "C{x:.0} {middle:.0} {:.0} {middle:.0} {0:.0} {:.0}", next[0], next[1]).ok();
        [x, y] = next;
    }
    path
}

fn draw_node(node: &Node, [x, y]: [f64; 2]) -> Html {
    let flags: Vec<_> = node.flags.iter().map(|flag| flag.spelt()).collect();
    let classes: String = flags.iter().map(|[class, ..]| format!(" {class}")).collect();
    let words: Vec<_> = flags.iter().map(|[_, sign, word]| format!("{sign} {word}")).collect();
    let whole = [&node.title, &node.heading, &node.note]
        .into_iter()
        .chain(&words)
        .filter(|text| !text.is_empty());
    let face = html! {
        title { @for (index, text) in whole.enumerate() { @if index > 0 { ", " } (clipped(text, 200)) } }
        rect width=(WIDTH) height=(HEIGHT) rx=(if node.is_round { 22 } else { 5 }) {}
        text.small x="14" y="18" { (fitted(&node.heading, NOTE_COLUMNS)) }
        text.title x="14" y="35" { (fitted(&node.title, TITLE_COLUMNS)) }
        @if words.is_empty() { text.small x="14" y="51" { (fitted(&node.note, NOTE_COLUMNS)) } }
        @else { text.flag x="14" y="51" { (fitted(&words.join("  "), NOTE_COLUMNS)) } }
    };
    html! { g transform={ "translate(" (x) " " (y) ")" } {
        g class={ "node" (classes) @if node.is_focus { " focus" } } {
            @match &node.href { Some(href) => a href=(href) { (face) }, None => (face) }
        }
        @for (folded, top) in node.folded.iter().zip([-24.0, HEIGHT + 2.0]) {
            @if let Some((count, href)) = folded {
                @let pill = html! {
                    title { (count) " more next to " (clipped(&node.title, 200)) }
                    rect x="0" y=(top) width="84" height="22" rx="11" {}
                    text x="42" y=(top + 15.0) { "+" (super::parts::number(count)) }
                };
                g.more { @match href { Some(href) => a href=(href) data-redraws { (pill) }, None => (pill) } }
            }
        }
    } }
}
