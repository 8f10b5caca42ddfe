//! A walk as an indented tree. Each record is shown once, at its shortest distance from the start.

use std::{collections::HashMap, fmt::Display, io::Write};

use textwrap::{Options, WordSeparator, WordSplitter, core::Word};
use whyledger_query::{Chain, Direction, SeqSet, Step};
use whyledger_schema::{Record, Seq};

use crate::{
    Error,
    terminal::{Plain, counted},
    text::{gap_line, gist, headline, write_brief},
};

/// Deeper records are not indented further, or a long chain's output would be quadratic.
const MAX_INDENT: usize = 20;

/// A record that is waiting to be written.
struct Branch {
    seq: Seq,
    depth: u32,
    is_last: bool,
    edge: Edge,
}

/// How a record came by a parent.
#[derive(Clone, Copy, Default)]
struct Edge {
    is_late: bool,
    is_inferred: bool,
}

impl Edge {
    /// The edges to those parents of `record` that its producer did not simply state.
    fn unusual_of(record: &Record) -> HashMap<&str, Self> {
        let mut edges: HashMap<_, Self> = HashMap::new();
        record.late_parents().for_each(|id| edges.entry(id).or_default().is_late = true);
        record.inferred_parents().for_each(|id| edges.entry(id).or_default().is_inferred = true);
        edges
    }

    fn remark(self) -> &'static str {
        match (self.is_inferred, self.is_late) {
            (true, true) => "  (inferred, linked late)",
            (true, false) => "  (inferred)",
            (false, true) => "  (linked late)",
            (false, false) => "",
        }
    }
}

/// Writes a chain: as a tree if it holds every record on the way, or else as a list. A tree's lines
/// are wrapped to `width` columns, if that is given.
pub fn write_chain(
    out: &mut dyn Write,
    chain: &Chain,
    is_connected: bool,
    width: Option<usize>,
) -> Result<(), Error> {
    if is_connected {
        write_tree(out, chain, width)?;
    } else {
        chain.records().try_for_each(|record| Ok::<_, Error>(write_brief(out, &record?)?))?;
    }
    let attached = chain.attached()?;
    let members: SeqSet = chain.steps.iter().map(|step| step.seq).collect();
    let mut outside = attached
        .successors
        .iter()
        .filter(|successor| !members.contains(successor.seq()))
        .peekable();
    if outside.peek().is_some() {
        writeln!(out, "\nLater corrections:")?;
        outside.try_for_each(|successor| write_brief(out, successor))?;
    }
    writeln!(out)?;
    for erasure in &attached.erasures {
        let (record, by) = (Plain(&erasure.record), Plain(&erasure.by));
        writeln!(
            out,
            "{record} was erased by {by} at {}: {}",
            erasure.at,
            Plain(erasure.reason.as_deref().unwrap_or("(reason withheld)"))
        )?;
    }
    write!(out, "{}, {}", counted(chain.count(), "record"), counted(attached.gaps.len(), "gap"))?;
    match chain.next {
        Some(next) => writeln!(out, "; cut short by the limit, go on with --next {next}.")?,
        None if chain.truncated => writeln!(out, "; more lie beyond this depth.")?,
        None => writeln!(out, ".")?,
    }
    Ok(())
}

fn write_tree(out: &mut dyn Write, chain: &Chain, width: Option<usize>) -> Result<(), Error> {
    let view = &chain.view;
    // The rails take at most a third of a line.
    let max_indent = width.map_or(MAX_INDENT, |width| (width / 9).clamp(1, MAX_INDENT));
    let by_word = width.map(|width| Options::new(width).word_splitter(WordSplitter::NoHyphenation));
    let fields = WordSeparator::Custom(|line| Box::new(line.split_inclusive("  ").map(Word::from)));
    let by_field = by_word.clone().map(|options| options.word_separator(fields));
    let depths: HashMap<Seq, u32> =
        chain.steps.iter().map(|step| (step.seq, step.depth.unwrap_or(0))).collect();
    let starts = chain.steps.iter().take_while(|step| step.depth == Some(0)).collect::<Vec<_>>();
    let start =
        |step: &&Step| Branch { seq: step.seq, depth: 0, is_last: true, edge: Edge::default() };
    let mut waiting: Vec<_> = starts.iter().rev().map(start).collect();
    let (mut shown, mut reader) = (SeqSet::default(), view.reader());
    // For each level above the current record: whether its line goes on below.
    let mut rails: Vec<bool> = Vec::new();

    while let Some(Branch { seq, depth, is_last, edge }) = waiting.pop() {
        rails.truncate((depth as usize).saturating_sub(1).min(max_indent - 1));
        let mut lead = draw(&rails);
        if depth > 0 {
            lead += if is_last { "└─ " } else { "├─ " };
            rails.push(!is_last);
        }
        if depth as usize > max_indent {
            lead += &format!("(depth {depth}) ");
        }
        let late = edge.remark();
        if depths[&seq] != depth || !shown.insert(seq) {
            let place = if shown.contains(seq) { "above" } else { "below" };
            let pointer = format_args!("{}  (shown {place}){late}", Plain(view.id(seq)?));
            write_line(out, [&lead, &draw(&rails)], &pointer, by_field.as_ref())?;
            continue;
        }

        let mut next = view.neighbours(seq, chain.direction)?;
        next.retain(|seq| depths.contains_key(seq));
        let (record, marks) = reader.read(seq)?;
        let record = &Record::from(&record);
        let beneath = draw(&rails) + &draw(&[!next.is_empty()]);
        write_line(
            out,
            [&lead, &beneath],
            &format_args!("{}{late}", headline(record)),
            by_field.as_ref(),
        )?;
        let mut remark =
            |text: &dyn Display| write_line(out, [&beneath, &beneath], text, by_word.as_ref());
        remark(&gist(record))?;
        if let Some(successor) = record.superseded_by() {
            remark(&format_args!("! superseded by {}", Plain(successor)))?;
        }
        for gap in &marks.gaps {
            remark(&format_args!("! {}", gap_line(&view.gap(*gap)?)))?;
        }
        let unusual = Edge::unusual_of(record);
        for (index, neighbour) in next.iter().copied().rev().enumerate() {
            let edge = match chain.direction {
                Direction::Up => unusual.get(view.id(neighbour)?).copied(),
                Direction::Down => {
                    Edge::unusual_of(&view.record(neighbour)?).get(record.id()).copied()
                }
            };
            let edge = edge.unwrap_or_default();
            waiting.push(Branch { seq: neighbour, depth: depth + 1, is_last: index == 0, edge });
        }
    }
    Ok(())
}

fn draw(rails: &[bool]) -> String {
    rails.iter().map(|goes_on| if *goes_on { "│  " } else { "   " }).collect()
}

/// Writes `text` after the first margin, and what does not fit after the second.
fn write_line(
    out: &mut dyn Write,
    [first, later]: [&str; 2],
    text: &dyn Display,
    wrapping: Option<&Options<'_>>,
) -> std::io::Result<()> {
    let Some(options) = wrapping else { return writeln!(out, "{first}{text}") };
    let options = options.clone().initial_indent(first).subsequent_indent(later);
    writeln!(out, "{}", textwrap::fill(&text.to_string(), options))
}
