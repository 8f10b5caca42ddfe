//! Which records an export holds, and whose bodies it leaves out.

use serde_json::Value;
use whyledger_query::{Direction, Filter, Label, SeqSet, Topic, View, Walk};
use whyledger_schema::{Action, BodyState, Kind, Seq, Signal, Visibility, time};

use crate::{
    Error, Result, Scope,
    questions::{check_filter, prepare, resolve},
};

/// Which records an export holds. A partial one also holds the records that supersede them, and a
/// partial bundle their gaps, erasures and other audit records.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Selection {
    /// The whole ledger.
    #[default]
    All,
    /// This record and all that it derives from.
    Why(String),
    /// The records that match. With a subject: also all that they derive from, but without the
    /// bodies of records about anyone else.
    Matching(Filter),
}

/// The outcome of a [`Selection`].
#[derive(Default)]
pub(crate) struct Members {
    pub scope: Scope,
    pub root: Option<Seq>,
    /// `None` for the whole ledger.
    pub chosen: Option<SeqSet>,
    /// The members that go without their body, whatever the reader's clearance.
    pub withheld: SeqSet,
    pub matches_nothing: bool,
}

impl Members {
    pub fn seqs<'a>(&'a self, view: &View) -> Box<dyn Iterator<Item = Seq> + 'a> {
        match &self.chosen {
            Some(chosen) => Box::new(chosen.iter()),
            None => Box::new(0..view.size()),
        }
    }

    pub fn count(&self, view: &View) -> u64 {
        self.chosen.as_ref().map_or(view.size(), |chosen| chosen.iter().count() as u64)
    }
}

impl Selection {
    /// The selection that a root and a filter ask for, of which at most one may be given.
    pub fn of(why: Option<String>, filter: Filter) -> Result<Self> {
        match (why, filter.is_empty()) {
            (None, true) => Ok(Self::All),
            (None, false) => Ok(Self::Matching(filter)),
            (Some(id), true) => Ok(Self::Why(id)),
            (Some(_), false) => {
                Err(Error::Invalid("export a why-chain or the records that match, not both".into()))
            }
        }
    }

    pub(super) fn check(&self, view: &View) -> Result<()> {
        match self {
            Self::All => Ok(()),
            Self::Why(id) => resolve(view, id).map(drop),
            Self::Matching(filter) => check_filter(filter),
        }
    }

    /// Adds the selection to its audit record's body, where erasure can reach it.
    pub(super) fn describe(&self, signal: Signal) -> Signal {
        let filter = match self {
            Self::All => return signal.detail("selection", "all"),
            Self::Why(id) => return signal.detail("selection", "why").detail("root", &**id),
            Self::Matching(filter) => filter,
        };
        let listed = |items: Vec<String>| (!items.is_empty()).then(|| Value::from(items));
        let conditions = [
            ("subject", filter.subject.clone().map(Value::from)),
            ("producer", filter.producer.clone().map(Value::from)),
            ("kinds", listed(filter.kinds.clone())),
            (
                "labels",
                listed(
                    filter
                        .labels
                        .iter()
                        .map(|Label(key, value)| format!("{key}={value}"))
                        .collect(),
                ),
            ),
            ("since", filter.since.map(|at| time::format(at).into())),
            ("until", filter.until.map(|at| time::format(at).into())),
        ];
        let given = conditions.into_iter().filter_map(|(name, value)| Some((name, value?)));
        // That someone asked about a subject says that the subject exists.
        let is_sensitive = filter.subject.is_some() || !filter.labels.is_empty();
        let signal = if is_sensitive { signal.visibility(Visibility::Restricted) } else { signal };
        given.fold(signal.detail("selection", "matching"), |signal, (name, value)| {
            signal.detail(name, value)
        })
    }

    pub(super) fn members(&self, view: &View, is_bundle: bool) -> Result<Members> {
        let ancestry = |starts: Vec<Seq>| Walk::new(starts, Direction::Up).reach(view);
        let (scope, root, chosen) = match self {
            Self::All => return Ok(Members::default()),
            Self::Why(id) => {
                let root = resolve(view, id)?;
                (Scope::Why, Some(root), ancestry(vec![root])?)
            }
            Self::Matching(filter) if filter.subject.is_some() => {
                (Scope::Selection, None, ancestry(view.matches(&*prepare(view, filter)?)?)?)
            }
            Self::Matching(filter) => {
                (Scope::Selection, None, view.matches(&*prepare(view, filter)?)?)
            }
        };
        let matches_nothing = chosen.iter().next().is_none();
        let chosen = with_attachments(view, &chosen, is_bundle)?;
        let withheld = match self {
            Self::Matching(Filter { subject: Some(subject), .. }) => {
                about_others(view, &chosen, subject)?
            }
            _ => SeqSet::default(),
        };
        Ok(Members { scope, root, chosen: Some(chosen), withheld, matches_nothing })
    }
}

/// Adds all that supersedes or targets any of `members`, or those in turn. Only a bundle takes the
/// audit and link records among them, and with them what it needs to check keys and signatures.
fn with_attachments(view: &View, chosen: &SeqSet, is_bundle: bool) -> Result<SeqSet> {
    let mut members: SeqSet = chosen.iter().collect();
    if is_bundle {
        members.insert(0);
        members.extend(view.actions(Topic::Action(Action::Keys))?.into_iter().map(|(seq, _)| seq));
    }
    let has_signatures = is_bundle
        && (view.has_action(Action::ProducerKeyAdd)? || view.has_action(Action::CgpTrust)?);
    let mut added: Vec<_> = members.iter().collect();
    while !added.is_empty() {
        let mut attached = Vec::new();
        for mark in view.marks_on(&added)? {
            let belongs = match view.kind(mark)? {
                // A successor comes without its ancestors, and so without its links to them.
                Kind::Link if is_bundle => {
                    view.control(mark)?.targets.first().is_some_and(|child| chosen.contains(*child))
                }
                _ => is_bundle || view.superseded(mark)?.is_some(),
            };
            attached.extend(belongs.then_some(mark));
        }
        for seq in added.iter().filter(|_| has_signatures) {
            let control = view.control(*seq)?;
            attached.extend(
                control
                    .signed
                    .map(|signed| signed.by)
                    .or(control.signature.map(|signature| signature.key))
                    .or(control.frame.and_then(|judged| judged.key)),
            );
        }
        attached.retain(|seq| members.insert(*seq));
        attached.sort_unstable();
        added = attached;
    }
    Ok(members)
}

/// The members that name another subject, even beside this one, and those that name nobody but
/// derive from such a member or from one whose body cannot be read.
fn about_others(view: &View, members: &SeqSet, subject: &str) -> Result<SeqSet> {
    let (mut others, mut unnamed) = (Vec::new(), SeqSet::default());
    view.reader().for_each(members.iter(), |record, _| {
        let mut subjects = record.body.subjects_of(Kind::of(record.stated.header.kind)).peekable();
        unnamed.extend(subjects.peek().is_none().then_some(record.stamp.seq));
        let is_others = !matches!(record.stamp.body, BodyState::Present(_))
            || subjects.any(|named| named != subject);
        others.extend(is_others.then_some(record.stamp.seq));
        Ok::<_, Error>(true)
    })?;
    Ok(Walk::new(others, Direction::Down).within(unnamed).reach(view)?)
}
