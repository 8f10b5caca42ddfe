//! The terms in which constraints are stated.

use super::syntax::Syntax;

/// What a value must be.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// Anything, as far as this row goes: the value is checked where its meaning is known.
    CheckedElsewhere,
    Flag,
    /// A whole number from the first bound to the second.
    Integer(f64, f64),
    Text,
    Spelt(Syntax),
    OneOf(&'static [&'static str]),
    List(&'static Form),
    /// A list of one or more of these names, each at most once.
    SetOf(&'static [&'static str]),
    /// An object, which may also have members that are not listed.
    Object(&'static [Member]),
    /// An object whose members, whatever their names, have one form.
    Map(&'static Form),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    /// Optional, and may be `null`.
    Nullable,
}

pub(crate) struct Member {
    pub name: &'static str,
    pub presence: Presence,
    pub form: Form,
}

pub(crate) const fn required(name: &'static str, form: Form) -> Member {
    Member { name, presence: Presence::Required, form }
}

pub(crate) const fn optional(name: &'static str, form: Form) -> Member {
    Member { name, presence: Presence::Optional, form }
}

pub(crate) const fn nullable(name: &'static str, form: Form) -> Member {
    Member { name, presence: Presence::Nullable, form }
}
