//! Whether a person stood behind a decision, and whether they signed.

use whyledger_ledger::Result;
use whyledger_schema::{ProducerType, Seq};

use crate::{Direction, Filter, SeqSet, View, Walk};

/// The decisions that lack a review, by `seq`.
#[derive(Clone, Debug, Default)]
pub struct Reviews {
    /// No reviewer is in their chain.
    pub unreviewed: Vec<Seq>,
    /// A reviewer's record in their chain is not signed.
    pub unsigned: Vec<Seq>,
}

impl View {
    /// Looks at the chains of `roots`. With none, looks at every decision, or at its latest
    /// correction if it has one.
    pub fn reviews(&self, roots: &[Seq]) -> Result<Reviews> {
        let (roots, scope): (Vec<_>, Box<dyn Iterator<Item = Seq>>) = match roots {
            [] => (self.current_decisions()?, Box::new(0..self.horizon)),
            roots => {
                let chains = Walk::new(roots.iter().copied(), Direction::Up).reach(self)?;
                (roots.to_vec(), Box::new(chains.iter().collect::<Vec<_>>().into_iter()))
            }
        };
        let (mut in_scope, mut by_reviewers, mut unsigned) =
            (SeqSet::default(), Vec::new(), Vec::new());
        for seq in scope {
            in_scope.insert(seq);
            if self.traits(seq)?.producer_type() == Some(ProducerType::Reviewer) {
                by_reviewers.push(seq);
                unsigned.extend(self.control(seq)?.signed.is_none().then_some(seq));
            }
        }
        // One walk down from the reviewers serves every root, however much their chains overlap.
        let reviewed =
            Walk::new(by_reviewers, Direction::Down).within(in_scope.clone()).reach(self)?;
        let tainted = Walk::new(unsigned, Direction::Down).within(in_scope).reach(self)?;
        Ok(Reviews {
            unreviewed: roots.iter().copied().filter(|root| !reviewed.contains(*root)).collect(),
            unsigned: roots.into_iter().filter(|root| tainted.contains(*root)).collect(),
        })
    }

    fn current_decisions(&self) -> Result<Vec<Seq>> {
        let (mut current, mut seen) = (SeqSet::default(), SeqSet::default());
        for mut seq in
            self.matches::<Vec<_>>(&Filter { kinds: vec!["decision".into()], ..Filter::default() })?
        {
            while seen.insert(seq) {
                match self.marks(seq)?.successor {
                    Some(successor) => seq = successor,
                    None => current.extend([seq]),
                }
            }
        }
        Ok(current.iter().collect())
    }
}
