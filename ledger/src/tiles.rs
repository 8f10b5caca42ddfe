//! The log as C2SP tlog-tiles. Tiles are made from the log when they are asked for.

use std::{ops::Range, str::FromStr};

use whyledger_schema::hashing::Hasher;

use crate::{
    Entries, Result, Snapshot,
    merkle::{Subtree, Subtrees},
};

const HEIGHT: u32 = 8;
const WIDTH: u64 = 1 << HEIGHT;

/// A tile's path below `tile/`, such as `0/x001/000.p/5` or `entries/007`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// `None` for an entry bundle.
    level: Option<u32>,
    number: u64,
    width: u64,
}

impl Tile {
    fn path(self) -> String {
        let level = self.level.map_or("entries".into(), |level| level.to_string());
        let (mut groups, mut rest) = (format!("{:03}", self.number % 1000), self.number / 1000);
        while rest > 0 {
            (groups, rest) = (format!("x{:03}/{groups}", rest % 1000), rest / 1000);
        }
        let partial =
            if self.width == WIDTH { String::new() } else { format!(".p/{}", self.width) };
        format!("{level}/{groups}{partial}")
    }

    /// Its hashes or entries, by their index in their level, if a tree of `size` has them all.
    fn span(self, size: u64) -> Option<Range<u64>> {
        let start = self.number.checked_mul(WIDTH)?;
        let available = size.checked_shr(HEIGHT * self.level.unwrap_or(0))?;
        Some(start..start.checked_add(self.width)?).filter(|span| span.end <= available)
    }
}

impl FromStr for Tile {
    type Err = ();

    /// Each tile has one path: whatever is read must be spelt the same again.
    fn from_str(path: &str) -> Result<Self, ()> {
        let read = || {
            let (level, rest) = path.split_once('/')?;
            let level = if level == "entries" {
                None
            } else {
                Some(level.parse().ok().filter(|level| *level < 64)?)
            };
            let (groups, width) = match rest.split_once(".p/") {
                Some((groups, width)) => {
                    (groups, width.parse().ok().filter(|width| (1..WIDTH).contains(width))?)
                }
                None => (rest, WIDTH),
            };
            Some(Self { level, number: groups.replace(['x', '/'], "").parse().ok()?, width })
        };
        read().filter(|tile| tile.path() == path).ok_or(())
    }
}

impl Snapshot {
    /// A tile's bytes; `None` if the log has not reached its end yet.
    pub fn tile(&self, tile: Tile) -> Result<Option<Vec<u8>>> {
        let Some(span) = tile.span(self.size()) else { return Ok(None) };
        let (mut bytes, mut leaf, mut hasher) =
            (Vec::new(), Vec::new(), Hasher::new(self.identity().origin()));
        for index in span {
            if let Some(level) = tile.level.map(|level| HEIGHT * level) {
                bytes.extend(self.subtree(Subtree { start: index << level, level })?.0);
            } else {
                leaf.clear();
                self.leaf_of(&self.entry(index)?, &mut hasher)?.encode(&mut leaf);
                bytes.extend((leaf.len() as u16).to_be_bytes());
                bytes.extend_from_slice(&leaf);
            }
        }
        Ok(Some(bytes))
    }
}
