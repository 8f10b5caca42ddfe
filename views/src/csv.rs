//! Records as CSV that a spreadsheet opens safely.

use std::borrow::Cow;

use whyledger_schema::{BodyState, Record, json};

const COLUMNS: [&str; 19] = [
    "seq",
    "id",
    "kind",
    "value",
    "confidence",
    "producedBy",
    "producedAt",
    "rationale",
    "derivedFrom",
    "details",
    "subjects",
    "labels",
    "visibility",
    "supersedes",
    "supersededBy",
    "lateParents",
    "body",
    "recordedAt",
    "hash",
];

/// Appends rows of RFC 4180 CSV.
pub struct CsvWriter(csv_core::Writer);

impl CsvWriter {
    /// Appends the header, after the byte-order mark by which Excel knows UTF-8.
    pub fn start(out: &mut Vec<u8>) -> Self {
        out.extend_from_slice("\u{feff}".as_bytes());
        let mut writer =
            Self(csv_core::WriterBuilder::new().terminator(csv_core::Terminator::CRLF).build());
        writer.row(COLUMNS, out);
        writer
    }

    /// Appends one record. A string value is given as its text, and any other as JSON.
    pub fn record(&mut self, record: &Record, out: &mut Vec<u8>) {
        let (body, rationale) = (record.body(), record.rationale().unwrap_or_default());
        let value = json::text(body.value);
        let is_number = value.is_none() && body.value.starts_with('-');
        let value = value.unwrap_or(body.value.into());
        let state = match record.body_state() {
            BodyState::Present(_) => "present",
            BodyState::Erased => "erased",
            BodyState::Hidden => "hidden",
        };
        let cells: [&str; COLUMNS.len()] = [
            &record.seq().to_string(),
            &as_text(record.id()),
            &as_text(record.kind()),
            &if is_number { Cow::Borrowed(&*value) } else { as_text(&value) },
            &record.confidence().map(|confidence| confidence.to_string()).unwrap_or_default(),
            record.produced_by(),
            record.produced_at().unwrap_or_default(),
            &as_text(&rationale),
            &list(record.derived_from()),
            body.details,
            body.subjects,
            body.labels,
            record.visibility().name(),
            &as_text(record.supersedes().unwrap_or_default()),
            &as_text(record.superseded_by().unwrap_or_default()),
            &list(record.late_parents()),
            state,
            record.recorded_at(),
            &record.hash().to_string(),
        ];
        self.row(cells, out);
    }

    fn row(&mut self, cells: [&str; COLUMNS.len()], out: &mut Vec<u8>) {
        let mut end = out.len();
        // At worst every byte is a quote, and each cell gains two more and a separator.
        out.resize(end + cells.iter().map(|cell| 2 * cell.len() + 4).sum::<usize>(), 0);
        for (index, cell) in cells.into_iter().enumerate() {
            if index > 0 {
                end += self.0.delimiter(&mut out[end..]).1;
            }
            end += self.0.field(cell.as_bytes(), &mut out[end..]).2;
        }
        end += self.0.terminator(&mut out[end..]).1;
        out.truncate(end);
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> Cow<'_, str> {
    let starts_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts_formula { format!("'{cell}").into() } else { cell.into() }
}

/// Ids may hold any separator, so a list of them is JSON.
fn list<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    let mut json = Vec::new();
    for id in ids {
        json.push(if json.is_empty() { b'[' } else { b',' });
        json::write_string(&mut json, id);
    }
    json.extend((!json.is_empty()).then_some(b']'));
    String::from_utf8(json).unwrap_or_default()
}
