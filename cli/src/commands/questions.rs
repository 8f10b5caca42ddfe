//! Questions about the lineage.

use std::io::Write;

use clap::Args;
use terminal_size::terminal_size_of;
use whyledger::{
    AsOf, Chain, Direction, Filter, Label, Page, Result, WalkOptions,
    time::{self, Micros},
    views::{reports, text, tree},
};

use crate::context::{Answer, Context};

const PIECE_BYTES: usize = 64 << 10;

/// `find`'s filters, less the kind.
#[derive(Args)]
#[group(id = "filter")]
pub struct FilterArgs {
    /// About this subject
    #[arg(long)]
    subject: Option<String>,
    /// By this producer, such as agent:scorer
    #[arg(long)]
    producer: Option<String>,
    /// With this label; repeat it to require several
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<Label>,
    /// Produced at or after this time, or this day in UTC
    #[arg(long, value_name = "TIME", value_parser = time::earliest)]
    since: Option<Micros>,
    /// Produced at or before this time, or this day in UTC
    #[arg(long, value_name = "TIME", value_parser = time::latest)]
    until: Option<Micros>,
}

impl FilterArgs {
    pub fn with_kinds(self, kinds: Vec<String>) -> Filter {
        let Self { subject, producer, labels, since, until } = self;
        Filter { subject, producer, kinds, labels, since, until, ..Filter::default() }
    }
}

#[derive(Args)]
struct Moment {
    /// Answer as the ledger stood at this seq, or at this time or day of recording
    #[arg(long, value_name = "SEQ|TIME")]
    as_of: Option<AsOf>,
}

#[derive(Args)]
struct Listing {
    /// Give only this kind; repeat it for several
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    #[command(flatten)]
    moment: Moment,
    /// Give at most this many records
    #[arg(long)]
    limit: Option<usize>,
    /// Go on where a limit cut the last answer short
    #[arg(long, value_name = "PAGE")]
    next: Option<Page>,
    /// Give only the count
    #[arg(long)]
    count: bool,
}

impl Listing {
    fn options(&self, depth: Option<u32>, hinges: bool) -> WalkOptions {
        WalkOptions {
            depth,
            limit: self.limit,
            kinds: self.kinds.clone(),
            as_of: self.moment.as_of,
            hinges,
            next: self.next,
        }
    }

    /// A tree needs every record on the way from its start.
    fn walk_shape(&self, hinges: bool) -> Shape {
        self.or_count(Shape::Walk {
            is_connected: self.kinds.is_empty() && self.next.is_none() && !hinges,
        })
    }

    fn or_count(&self, shape: Shape) -> Shape {
        if self.count { Shape::Count } else { shape }
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Count,
    List,
    Walk { is_connected: bool },
}

/// Prints the JSON that `write` appends to a buffer, piece by piece.
fn print_json(
    context: &mut Context,
    write: impl FnOnce(&mut Vec<u8>, &mut dyn FnMut(&mut Vec<u8>) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut json = Vec::new();
    write(&mut json, &mut |json| {
        if json.len() >= PIECE_BYTES {
            context.out.write_all(json)?;
            json.clear();
        }
        Ok(())
    })?;
    json.push(b'\n');
    Ok(context.out.write_all(&json)?)
}

pub fn print_chain(context: &mut Context, chain: &Chain, shape: Shape) -> Result<Answer> {
    match (context.json, shape) {
        (false, Shape::Count) => writeln!(context.out, "{}", chain.count())?,
        (false, Shape::List) => reports::write_list(&mut context.out, chain)?,
        (false, Shape::Walk { is_connected }) => {
            let width = terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
            tree::write_chain(&mut context.out, chain, is_connected, width)?
        }
        (true, Shape::Count) => print_json(context, |json, _| Ok(chain.write_count_json(json)?))?,
        (true, _) => print_json(context, |json, drain| chain.write_json(json, drain))?,
    }
    Ok(Answer::Yes)
}

#[derive(Args)]
pub struct Show {
    /// The record's id, or an imported record's qualified name
    id: String,
}

impl Show {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let record = context.ledger()?.get(self.id)?;
        context.print(&record, text::write_record)
    }
}

#[derive(Args)]
pub struct Why {
    /// The record's id, or an imported record's qualified name
    id: String,
    /// Go no further than this many steps
    #[arg(long)]
    depth: Option<u32>,
    /// Only the records that every route to the sources passes through
    #[arg(long)]
    hinges: bool,
    #[command(flatten)]
    listing: Listing,
}

impl Why {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let chain = context.ledger()?.walk(
            self.id,
            Direction::Up,
            &self.listing.options(self.depth, self.hinges),
        )?;
        print_chain(context, &chain, self.listing.walk_shape(self.hinges))
    }
}

#[derive(Args)]
pub struct Impact {
    /// The record to start from; leave it out to start from all that match the filters
    #[arg(conflicts_with_all = ["filter", "from_kinds"])]
    id: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Start from records of this kind; --kind filters the answer instead
    #[arg(long = "from-kind", value_name = "KIND", value_delimiter = ',')]
    from_kinds: Vec<String>,
    /// Go no further than this many steps
    #[arg(long)]
    depth: Option<u32>,
    #[command(flatten)]
    listing: Listing,
}

impl Impact {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let (ledger, options) = (context.ledger()?, self.listing.options(self.depth, false));
        let chain = match self.id {
            Some(id) => ledger.walk(id, Direction::Down, &options)?,
            None => ledger.impact_of(&self.filter.with_kinds(self.from_kinds), &options)?,
        };
        print_chain(context, &chain, self.listing.walk_shape(false))
    }
}

#[derive(Args)]
pub struct Find {
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    listing: Listing,
}

impl Find {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let (ledger, options) = (context.ledger()?, self.listing.options(None, false));
        let filter = self.filter.with_kinds(self.listing.kinds.clone());
        if context.json && !self.listing.count {
            return print_json(context, |json, drain| {
                ledger.find_json(&filter, &options, json, drain)
            })
            .map(|()| Answer::Yes);
        }
        print_chain(context, &ledger.find(&filter, &options)?, self.listing.or_count(Shape::List))
    }
}

#[derive(Args)]
pub struct Path {
    /// The id at one end
    from: String,
    /// The id at the other; either may derive from the other
    to: String,
    #[command(flatten)]
    moment: Moment,
}

impl Path {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let path = context.ledger()?.path(self.from, self.to, self.moment.as_of)?;
        print_chain(context, &path, Shape::Walk { is_connected: true })
    }
}

#[derive(Args)]
pub struct Diff {
    /// The id of the first chain's root
    a: String,
    /// The id of the second chain's root
    b: String,
}

impl Diff {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let diff = context.ledger()?.diff(self.a, self.b)?;
        context.print(&diff, reports::write_diff)
    }
}

#[derive(Args)]
pub struct Stale {
    #[command(flatten)]
    listing: Listing,
}

impl Stale {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let stale = context.ledger()?.stale(&self.listing.options(None, false))?;
        print_chain(context, &stale, self.listing.or_count(Shape::List))
    }
}

#[derive(Args)]
pub struct Calibration {
    /// An outcome also judges all that its parents derive from
    #[arg(long)]
    upstream: bool,
    #[command(flatten)]
    moment: Moment,
}

impl Calibration {
    pub fn run(self, context: &mut Context) -> Result<Answer> {
        let calibration = context.ledger()?.calibration(self.upstream, self.moment.as_of)?;
        context.print(&calibration, reports::write_calibration)
    }
}
