//! Holds values against their forms, and collects the faults.

use std::{borrow::Cow, fmt::Display};

use foldhash::{HashMap, HashMapExt, HashSet};
use whyledger_schema::{
    Code, Fault,
    json::{self, excerpt},
    limits,
};

use super::{
    form::{Form, Member, Presence},
    path::Path,
};

/// Room for the members of nearly any event, so that its map seldom grows.
const USUAL_MEMBERS: usize = 14;

/// An object's members as JSON text, and its place.
pub(crate) struct Object<'a, 'p> {
    members: HashMap<Cow<'a, str>, &'a str>,
    pub at: Path<'p>,
}

impl<'a> Object<'a, '_> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.members.get(name).copied()
    }

    /// The member, unless it is `null`.
    pub fn given(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|json| *json != "null")
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        json::text(self.get(name)?)
    }
}

/// A method returns `None` for what it cannot use, having noted the fault.
#[derive(Default)]
pub(crate) struct Walker {
    faults: Vec<Fault>,
}

impl Walker {
    pub fn into_faults(self) -> Vec<Fault> {
        self.faults
    }

    #[cold]
    pub fn refuse(&mut self, code: Code, at: Path<'_>, why: impl Display) {
        if self.faults.len() < limits::FAULTS {
            self.faults.push(Fault::new(code, at.pointer(), why.to_string()));
        }
    }

    /// Notes the breach of a rule that the schemas do not state.
    pub fn breach(&mut self, at: Path<'_>, why: impl Display) {
        self.refuse(Code::InvalidDocument, at, why);
    }

    fn wrong_type(&mut self, json: &str, at: Path<'_>, expected: &str) {
        let why = format_args!("expected {expected}, found {}", json::type_name(json));
        self.refuse(Code::WrongType, at, why);
    }

    pub fn invalid(&mut self, text: &str, at: Path<'_>, expected: impl Display) {
        let why = format_args!("expected {expected}, found {}", excerpt(text));
        self.refuse(Code::InvalidValue, at, why);
    }

    pub fn require<'a>(&mut self, object: &Object<'a, '_>, name: &str) -> Option<&'a str> {
        let json = object.get(name);
        if json.is_none() {
            self.refuse(Code::MissingMember, object.at, format_args!("\"{name}\" is required"));
        }
        json
    }

    /// `json`, if it has the type that [`json::type_name`] calls `expected`.
    fn typed<'a>(&mut self, json: &'a str, at: Path<'_>, expected: &str) -> Option<&'a str> {
        if json::type_name(json) != expected {
            self.wrong_type(json, at, expected);
            return None;
        }
        Some(json)
    }

    pub fn open<'a, 'p>(&mut self, json: &'a str, at: Path<'p>) -> Option<Object<'a, 'p>> {
        let listed = json::members(self.typed(json, at, "an object")?);
        let mut members = HashMap::with_capacity(USUAL_MEMBERS);
        for (name, value) in listed {
            if members.insert(name.clone(), value).is_some() {
                let why = format_args!("{} is given twice", excerpt(&name));
                self.refuse(Code::RepeatedMember, at.member(&name), why);
            }
        }
        Some(Object { members, at })
    }

    pub fn object<'a, 'p>(
        &mut self,
        json: &'a str,
        at: Path<'p>,
        table: &[Member],
    ) -> Option<Object<'a, 'p>> {
        self.open(json, at).inspect(|object| self.members(object, table))
    }

    pub fn members(&mut self, object: &Object<'_, '_>, table: &[Member]) {
        for Member { name, presence, form } in table {
            let json = match presence {
                Presence::Required => self.require(object, name),
                Presence::Optional => object.get(name),
                Presence::Nullable => object.given(name),
            };
            if let Some(json) = json {
                self.value(json, object.at.member(name), form);
            }
        }
    }

    /// The elements of what should be an array, with their indexes.
    pub fn list<'a>(
        &mut self,
        json: &'a str,
        at: Path<'_>,
    ) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        json::elements(self.typed(json, at, "an array").unwrap_or_default()).enumerate()
    }

    pub fn refuse_empty_list(&mut self, json: &str, at: Path<'_>) {
        if json.strip_prefix('[').is_some_and(|rest| rest.trim_ascii_start() == "]") {
            self.refuse(Code::InvalidValue, at, "the list cannot be empty");
        }
    }

    fn text<'a>(&mut self, json: &'a str, at: Path<'_>) -> Option<Cow<'a, str>> {
        json::text(self.typed(json, at, "a string")?)
    }

    fn value(&mut self, json: &str, at: Path<'_>, form: &Form) {
        match *form {
            Form::CheckedElsewhere => {}
            Form::Flag => _ = self.typed(json, at, "a boolean"),
            Form::Text => _ = self.typed(json, at, "a string"),
            Form::Integer(least, most) => self.integer(json, at, least, most),
            Form::Spelt(syntax) => {
                if let Some(text) = self.text(json, at).filter(|text| !syntax.allows(text)) {
                    self.invalid(&text, at, syntax.in_words());
                }
            }
            Form::OneOf(names) => self.one_of(json, at, names),
            Form::SetOf(names) => self.set_of(json, at, names),
            Form::List(form) => {
                for (index, element) in self.list(json, at) {
                    self.value(element, at.element(index), form);
                }
            }
            Form::Object(table) => _ = self.object(json, at, table),
            Form::Map(form) => {
                self.open(json, at);
                for (name, value) in json::members(json) {
                    self.value(value, at.member(&name), form);
                }
            }
        }
    }

    fn integer(&mut self, json: &str, at: Path<'_>, least: f64, most: f64) {
        // To JSON Schema `1.0` is an integer, and so are digits beyond the range of a float.
        let is_whole = |number: &f64| number.fract() == 0.0 || !json.contains(['.', 'e', 'E']);
        let (bound, limit) = match json.parse().ok().filter(is_whole) {
            None => return self.wrong_type(json, at, "an integer"),
            Some(number) if number < least => ("at least", least),
            Some(number) if number > most => ("at most", most),
            Some(_) => return,
        };
        self.refuse(Code::InvalidValue, at, format_args!("expected {bound} {limit}"));
    }

    fn one_of(&mut self, json: &str, at: Path<'_>, names: &[&str]) {
        if let Some(text) = self.text(json, at).filter(|text| !names.contains(&&**text)) {
            self.invalid(&text, at, format_args!("\"{}\"", names.join("\" or \"")));
        }
    }

    fn set_of(&mut self, json: &str, at: Path<'_>, names: &[&str]) {
        self.refuse_empty_list(json, at);
        let mut seen = HashSet::default();
        for (index, element) in self.list(json, at) {
            self.one_of(element, at.element(index), names);
            if let Some(name) = json::text(element).and_then(|name| seen.replace(name)) {
                let why = format_args!("{} is listed twice", excerpt(&name));
                self.refuse(Code::InvalidValue, at, why);
            }
        }
    }
}
