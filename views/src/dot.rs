//! Records as a Graphviz graph. Arrows lead from a parent to what derives from it.

use std::io::{self, Write};

use whyledger_schema::{ProducerType, Record};

use crate::{terminal::clipped, text::missing_body};

/// Starts the graph.
pub const START: &str = "digraph lineage {\n  node [shape=box, fontname=\"Helvetica\"];\n";
/// Ends it.
pub const END: &str = "}\n";

/// Appends a record's node and the edges into it.
pub fn write_record(record: &Record, out: &mut Vec<u8>) -> io::Result<()> {
    let confidence =
        record.confidence().map_or("not stated".into(), |confidence| confidence.to_string());
    let rationale = record.rationale();
    let lines = [
        clipped(record.id(), 80).to_string(),
        format!("{} by {}", record.kind(), clipped(record.produced_by(), 60)),
        format!(
            "confidence {confidence}{}",
            if record.superseded_by().is_some() { ", superseded" } else { "" }
        ),
        clipped(rationale.as_deref().or(missing_body(record)).unwrap_or_default(), 60).to_string(),
    ];
    // In a label, Graphviz also reads entities such as `&lt;`.
    let label = lines.map(|line| escaped(&line).replace('&', "&amp;")).join("\\n");
    let is_persons = matches!(
        ProducerType::of(record.produced_by()),
        Some(ProducerType::Reviewer | ProducerType::User)
    );
    let style = match (is_persons, record.superseded_by().is_some()) {
        (false, false) => "",
        (true, false) => ", style=rounded",
        (false, true) => ", style=dashed",
        (true, true) => ", style=\"rounded,dashed\"",
    };
    let id = escaped(record.id());
    writeln!(out, "  \"{id}\" [label=\"{label}\"{style}];")?;
    for parent in record.derived_from() {
        let note = if record.supersedes() == Some(parent) {
            " [label=\"superseded by\", style=bold]"
        } else {
            ""
        };
        writeln!(out, "  \"{}\" -> \"{id}\"{note};", escaped(parent))?;
    }
    let mut late = record.late_parents();
    late.try_for_each(|parent| {
        writeln!(out, "  \"{}\" -> \"{id}\" [label=\"late\", style=dotted];", escaped(parent))
    })
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
