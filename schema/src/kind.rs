//! The kinds of record and their rules: the one table behind validation, JSON Schema and docs.

use crate::{
    Code, Fault,
    ProducerType::{self, Adapter, Agent, Reviewer, System, Tool},
    json::excerpt,
    limits,
    names::nearest,
};

/// How many parents a kind takes. A superseded record counts as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parents {
    /// This many or more.
    AtLeast(usize),
    /// No more and no fewer.
    Exactly(usize),
    /// Any number, but `supersedes` is required.
    Supersedes,
}

/// The form of a member of `provenance.details`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DetailType {
    /// A string that is not blank.
    Text,
    /// Any JSON.
    Any,
    /// `true` or `false`.
    Flag,
    /// A visibility level.
    Level,
    /// A list of one or more `{rule, result, reason?}`.
    RuleTrace,
}

/// A member of `provenance.details` that a kind gives a meaning.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// Its name.
    pub name: &'static str,
    /// Its form.
    pub form: DetailType,
    /// Whether a record without it is refused.
    pub required: bool,
}

/// One row of [`KINDS`].
#[derive(Debug)]
pub struct KindRule {
    /// The kind.
    pub kind: Kind,
    /// Its name; empty for [`Kind::Custom`].
    pub name: &'static str,
    /// Who may produce it.
    pub producers: &'static [ProducerType],
    /// How many parents it takes.
    pub parents: Parents,
    /// What it needs in `provenance.details`.
    pub details: &'static [Detail],
    /// What it is for.
    pub meaning: &'static str,
}

const ANYONE: &[ProducerType] = ProducerType::ALL;

const fn needs(name: &'static str, form: DetailType) -> Detail {
    Detail { name, form, required: true }
}

const fn text(name: &'static str) -> Detail {
    needs(name, DetailType::Text)
}

const fn optional(name: &'static str) -> Detail {
    Detail { required: false, ..text(name) }
}

macro_rules! kinds {
    ($($kind:ident $name:literal: $producers:expr, $parents:expr, $details:expr, $meaning:literal;)+) => {
        /// What a record is, which decides the rules that it must meet.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $meaning] $kind,)+
        }

        /// The rules of every kind, in the order of [`Kind`].
        pub const KINDS: &[KindRule] = {
            use Parents::*;
            &[$(KindRule {
                kind: Kind::$kind,
                name: $name,
                producers: $producers,
                parents: $parents,
                details: &$details,
                meaning: $meaning,
            },)+]
        };

        impl Kind {
            /// The kind of this name; any name that is not listed is [`Kind::Custom`].
            pub fn of(name: &str) -> Self {
                match name { $($name => Self::$kind,)+ _ => Self::Custom }
            }
        }
    };
}

kinds! {
    Signal "signal": ANYONE, AtLeast(0), [], "A value with a confidence; the default";
    Input "input": ANYONE, AtLeast(0), [], "What a person or program asked for";
    ToolCall "tool_call": ANYONE, AtLeast(0), [], "A call to a tool, or its result";
    Evidence "evidence": &[Adapter, Tool], AtLeast(0),
        [optional("sourceUri"), optional("payloadHash")],
        "Outside data; with neither detail, `payloadHash` is computed from `value`";
    Normalized "normalized": &[Adapter], AtLeast(1), [text("rule")], "Evidence in a standard form";
    Memory "memory": &[Agent], AtLeast(1), [text("skillId")], "What an agent keeps for later";
    Synthesis "synthesis": ANYONE, AtLeast(1), [], "Several signals combined";
    Answer "answer": ANYONE, AtLeast(1), [], "A reply to an input";
    Report "report": ANYONE, AtLeast(1), [], "A write-up for people";
    Decision "decision": ANYONE, AtLeast(1), [], "A choice that was acted on";
    Assessment "assessment": ANYONE, AtLeast(1), [text("candidate"), text("organization")],
        "A judgement of a person, derived from what supports it; `candidate` counts as a subject";
    Note "note": &[Reviewer], AtLeast(0), [text("sessionId"), text("actionId")],
        "A reviewer's remark";
    Override "override": &[Reviewer], Supersedes,
        [text("capability"), needs("previousState", DetailType::Any), text("justification")],
        "A reviewer's reversal of the record that it supersedes";
    Visibility "visibility": &[Reviewer], Exactly(1),
        [needs("level", DetailType::Level), needs("previousLevel", DetailType::Level), text("reason")],
        "A change to who may read its parent; `previousLevel` must be the current level";
    Access "access": &[Reviewer], AtLeast(0),
        [text("sessionId"), needs("ruleTrace", DetailType::RuleTrace)],
        "An access decision; `ruleTrace` is `[{rule, result, reason?}]`";
    Investigation "investigation": ANYONE, AtLeast(0), [], "A question being looked into";
    Hypothesis "hypothesis": ANYONE, AtLeast(0), [],
        "A possible answer, derived from its investigation and evidence";
    Probe "probe": ANYONE, AtLeast(1), [], "A test of the hypothesis that it derives from";
    Reconciliation "reconciliation": ANYONE, AtLeast(2), [], "The settling of records that disagree";
    Outcome "outcome": ANYONE, AtLeast(1), [needs("correct", DetailType::Flag)],
        "Whether its parents proved right";
    Audit "audit": &[Reviewer, System], Exactly(0), [text("action")],
        "An action on the record; no part of any walk";
    Link "link": &[Adapter], Exactly(0), [], "A parent learnt late; only importers write it";
    Custom "": ANYONE, AtLeast(0), [], "A dotted name of your own, such as `acme.score`";
}

/// What [`Kind::check`] accepts as a custom kind, for JSON Schema.
pub(crate) const CUSTOM_PATTERN: &str = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+$";

impl Kind {
    /// This kind's row of [`KINDS`].
    pub fn rule(self) -> &'static KindRule {
        &KINDS[self as usize]
    }

    /// Whether records of this kind speak about the lineage instead of being part of it.
    pub fn is_bookkeeping(self) -> bool {
        matches!(self, Self::Audit | Self::Link)
    }

    /// The kind of this name, provided that it is listed or is a well-formed dotted name.
    pub fn check(name: &str) -> Result<Self, Fault> {
        let kind = Self::of(name);
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        };
        let is_dotted = || {
            name.len() <= limits::KIND_BYTES && name.contains('.') && name.split('.').all(is_word)
        };
        if kind != Self::Custom || is_dotted() {
            return Ok(kind);
        }
        let why = format!(
            "{} is not a kind; the nearest is \"{}\", and a kind of your own is words joined by \
             dots, such as \"acme.score\", in at most {} bytes",
            excerpt(name),
            nearest(name, KINDS.iter().map(|rule| rule.name).filter(|name| !name.is_empty())),
            limits::KIND_BYTES,
        );
        Err(Fault::new(Code::UnknownKind, "/kind", why))
    }
}

impl KindRule {
    /// The producers that this kind accepts, in words.
    pub fn producers_in_words(&self) -> String {
        if self.producers == ANYONE {
            return "any".into();
        }
        self.producers.iter().map(|t| t.name()).collect::<Vec<_>>().join(" or ")
    }

    /// The parents that this kind takes, in words.
    pub fn parents_in_words(&self) -> String {
        match self.parents {
            Parents::AtLeast(0) => "any".into(),
            Parents::AtLeast(count) => format!("{count} or more"),
            Parents::Exactly(0) => "none".into(),
            Parents::Exactly(count) => format!("exactly {count}"),
            Parents::Supersedes => "supersedes one".into(),
        }
    }
}
