//! A set of records whose memory follows its members, not the size of the ledger.

use foldhash::HashMap;
use whyledger_schema::Seq;

const BLOCK_BITS: Seq = 512;

/// A bit set kept in blocks, each made when it gets its first member.
#[derive(Clone, Debug, Default)]
pub struct SeqSet {
    /// Each block's number, and its bits.
    blocks: Vec<(Seq, [u64; 8])>,
    /// From a block's number to its index. Empty while there are few enough blocks to scan.
    directory: HashMap<Seq, usize>,
    /// The block last written. Related records lie near each other.
    recent: usize,
}

impl SeqSet {
    const SCANNED_BLOCKS: usize = 8;

    #[inline]
    fn block(&self, number: Seq) -> Option<usize> {
        match self.blocks.get(self.recent) {
            Some((recent, _)) if *recent == number => Some(self.recent),
            _ if self.directory.is_empty() => {
                self.blocks.iter().position(|block| block.0 == number)
            }
            _ => self.directory.get(&number).copied(),
        }
    }

    fn add_block(&mut self, number: Seq) -> usize {
        self.blocks.push((number, [0; 8]));
        if self.blocks.len() > Self::SCANNED_BLOCKS {
            let unlisted = self.blocks.iter().enumerate().skip(self.directory.len());
            self.directory.extend(unlisted.map(|(index, block)| (block.0, index)));
        }
        self.blocks.len() - 1
    }

    /// Adds `seq`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, seq: Seq) -> bool {
        self.recent =
            self.block(seq / BLOCK_BITS).unwrap_or_else(|| self.add_block(seq / BLOCK_BITS));
        let word = &mut self.blocks[self.recent].1[(seq % BLOCK_BITS / 64) as usize];
        let before = *word;
        *word |= 1 << (seq % 64);
        *word != before
    }

    /// Removes `seq`, and tells whether it was there.
    pub fn remove(&mut self, seq: Seq) -> bool {
        let was_member = self.contains(seq);
        if let Some(block) = self.block(seq / BLOCK_BITS) {
            self.blocks[block].1[(seq % BLOCK_BITS / 64) as usize] &= !(1 << (seq % 64));
        }
        was_member
    }

    /// Whether `seq` is a member.
    #[inline]
    pub fn contains(&self, seq: Seq) -> bool {
        let block = self.block(seq / BLOCK_BITS);
        block.is_some_and(|block| {
            self.blocks[block].1[(seq % BLOCK_BITS / 64) as usize] >> (seq % 64) & 1 == 1
        })
    }

    /// The members, in order.
    pub fn iter(&self) -> impl Iterator<Item = Seq> + '_ {
        let mut blocks: Vec<_> = self.blocks.iter().collect();
        blocks.sort_unstable_by_key(|block| block.0);
        let words = blocks
            .into_iter()
            .flat_map(|(number, words)| (number * BLOCK_BITS..).step_by(64).zip(*words));
        words.flat_map(|(first, mut bits)| {
            std::iter::from_fn(move || {
                let seq = (bits != 0).then(|| first + Seq::from(bits.trailing_zeros()));
                bits &= bits.wrapping_sub(1);
                seq
            })
        })
    }
}

impl Extend<Seq> for SeqSet {
    fn extend<I: IntoIterator<Item = Seq>>(&mut self, seqs: I) {
        for seq in seqs {
            self.insert(seq);
        }
    }
}

impl FromIterator<Seq> for SeqSet {
    fn from_iter<I: IntoIterator<Item = Seq>>(seqs: I) -> Self {
        let mut set = Self::default();
        set.extend(seqs);
        set
    }
}
