//! An organization's roster of reviewers. Once it has one, no other reviewer may write.

use std::collections::BTreeSet;

use whyledger_ledger::Sealer;
use whyledger_query::{Topic, View};
use whyledger_schema::{Action, Control, Producer, ProducerType};

use crate::{Error, Ledger, Result, access::Right};

fn is_listed(view: &View, reviewer: &str) -> Result<bool> {
    Ok(view.is_switched_on([Action::RosterAdd, Action::RosterRemove], reviewer)?)
}

/// Removing the last reviewer leaves an empty roster, not none.
pub(crate) fn allows(view: &View, reviewer: &str) -> Result<bool> {
    Ok(!view.has_action(Action::RosterAdd)? || is_listed(view, reviewer)?)
}

impl Ledger {
    /// The reviewers on the roster; `None` if the organization has never had one.
    pub fn roster(&self) -> Result<Option<Vec<String>>> {
        let view = self.view_for(Right::Audit)?;
        let added = view.actions(Topic::Action(Action::RosterAdd))?;
        let ever: BTreeSet<_> =
            added.into_iter().filter_map(|(_, control)| control.producer).collect();
        let has_roster = !ever.is_empty();
        let listed = ever.into_iter().filter_map(|reviewer| {
            is_listed(&view, &reviewer).map(|is| is.then_some(reviewer)).transpose()
        });
        has_roster.then(|| listed.collect()).transpose()
    }

    /// Puts a reviewer on the roster. From the first one on, all others are refused.
    pub fn add_reviewer(&self, reviewer: &Producer) -> Result<()> {
        self.change_roster(Action::RosterAdd, reviewer, "A reviewer joins the roster")
    }

    /// Takes a reviewer off the roster. Their records stay.
    pub fn remove_reviewer(&self, reviewer: &Producer) -> Result<()> {
        self.change_roster(Action::RosterRemove, reviewer, "A reviewer leaves the roster")
    }

    fn change_roster(&self, action: Action, reviewer: &Producer, rationale: &str) -> Result<()> {
        self.require(Right::Administer)?;
        if ProducerType::of(reviewer.as_str()) != Some(ProducerType::Reviewer) {
            return Err(Error::Invalid(format!(
                "the roster lists reviewers, and {reviewer} is not one"
            )));
        }
        self.administer(|admission| {
            match (action, is_listed(&admission.view, reviewer.as_str())?) {
                (Action::RosterAdd, true) => Ok(()),
                (Action::RosterRemove, false) => {
                    Err(Error::NotFound(format!("{reviewer} is not on the roster")))
                }
                _ => {
                    let control = Control {
                        producer: Some(reviewer.to_string()),
                        ..Control::action(action, Vec::new())
                    };
                    admission
                        .write_own(&Sealer::audit_signal(action, None, rationale), control)
                        .map(drop)
                }
            }
        })
    }
}
