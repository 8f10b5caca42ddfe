//! An answer as a picture, for a notebook. It needs only the answer's records, and no ledger.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use maud::html;
use whyledger_schema::{Gap, Record};

use super::{
    diagram::{self, Edge},
    lineage,
    page::STYLE,
    parts::{Shown, counted},
};

/// The most records in a picture.
pub const DRAWN: usize = 40;

/// HTML that shows the first of an answer's `count` records. The drawing is an image, so its style
/// cannot reach the page around it.
pub fn picture(records: &[Record], count: usize, root: Option<&str>, gaps: &[Gap]) -> String {
    let records = &records[..records.len().min(DRAWN)];
    let indexes: HashMap<_, _> = records.iter().map(|record| record.id()).zip(0..).collect();
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (to, record) in records.iter().enumerate() {
        let own = gaps.iter().filter(|gap| gap.record.as_deref() == Some(record.id()));
        let shown = Shown::with_gaps(record.clone(), own.cloned().collect());
        nodes.push(lineage::node(&shown, root == Some(record.id()), false));
        for parent in record.derived_from().chain(record.late_parents()) {
            let is_dashed = || record.inferred_parents().any(|id| id == parent);
            edges.extend(indexes.get(parent).map(|from| Edge {
                from: *from,
                to,
                is_dashed: is_dashed(),
            }));
        }
    }
    let style =
        format!("{STYLE} svg {{ background: var(--page); font-family: system-ui, sans-serif; }}");
    let drawing = (!nodes.is_empty()).then(|| diagram::svg(&nodes, &edges, Some(&style)));
    let drawing = drawing.map(|(svg, left_out)| (svg.into_string(), left_out));
    let page = html! {
        @if let Some((svg, _)) = &drawing {
            img alt="Lineage graph" style="max-width:100%" src={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(svg)) };
        }
        p {
            (counted(count, "record")) " and " (counted(gaps.len(), "gap")) "."
            @if let Some((_, left_out)) = drawing {
                @if count > records.len() { " The first " (records.len()) " are drawn." }
                @if left_out > 0 { " The drawing leaves out " (counted(left_out, "arrow")) "." }
            }
        }
    };
    page.into_string()
}
