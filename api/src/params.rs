//! A request's parameters, checked against those that its route declares.

use std::{borrow::Cow, fmt::Display, str::FromStr};

use axum::http::Method;
use serde_json::Value;
use whyledger::time::Micros;

use crate::{
    problem::Problem,
    route::{Route, Takes},
};

/// What a parameter holds, for the OpenAPI document.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Text,
    Count,
    Flag,
    Time,
    OneOf(fn() -> Value),
}

#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub name: &'static str,
    pub form: Form,
    pub about: &'static str,
    pub is_required: bool,
    pub repeats: bool,
}

impl Param {
    pub const fn new(name: &'static str, form: Form, about: &'static str) -> Self {
        Self { name, form, about, is_required: false, repeats: false }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// A JSON value of the right type, as a query string would have it.
    fn texts_of(&self, value: Value) -> Result<Vec<String>, Problem> {
        let text = |value| match (self.form, value) {
            (Form::Count, Value::Number(number)) => Ok(number.to_string()),
            (Form::Flag, Value::Bool(flag)) => Ok(flag.to_string()),
            (Form::Count, _) => Err(invalid(self, &"expected a number")),
            (Form::Flag, _) => Err(invalid(self, &"expected true or false")),
            (_, Value::String(text)) => Ok(text),
            _ => Err(invalid(self, &"expected a string")),
        };
        match (self.repeats, value) {
            (true, Value::Array(values)) => values.into_iter().map(text).collect(),
            (true, _) => Err(invalid(self, &"expected a list")),
            (false, value) => text(value).map(|text| vec![text]),
        }
    }

    /// In a query string, `asOf` may also be spelt as the command line spells it.
    fn is_called(&self, name: &str) -> bool {
        let letters = name.bytes().filter(|byte| !b"-_".contains(byte));
        letters
            .map(|byte| byte.to_ascii_lowercase())
            .eq(self.name.bytes().map(|byte| byte.to_ascii_lowercase()))
    }
}

/// The parameters that were given, by their declared names.
#[derive(Default)]
pub(crate) struct Params(Vec<(&'static str, String)>);

impl Params {
    /// Those of a request for `route`.
    pub fn of(route: &Route, query: &str, body: &[u8]) -> Result<Self, Problem> {
        let is_post = route.method == Method::POST;
        // Other people's clients may add parameters of their own, and these routes have none to misspell.
        let is_foreign = is_post && route.params.is_empty() && !route.path.starts_with("/v1");
        let query = if is_foreign { "" } else { query };
        match route.takes {
            Takes::Form => {
                Self::of_form(route.params, if is_post { body } else { query.as_bytes() })
            }
            Takes::Params => Self::parse(route.params, query, body),
            _ => Self::parse(route.params, query, &[]),
        }
    }

    /// Reads the query string, and a JSON object if there is one. An unknown name is refused, since
    /// a misspelt filter would silently widen an answer.
    pub fn parse(declared: &[&[Param]], query: &str, json: &[u8]) -> Result<Self, Problem> {
        Self::read(declared, form_urlencoded::parse(query.as_bytes()), json)
    }

    /// Reads what a browser sends for a form, in which a field that is left empty is not given.
    pub fn of_form(declared: &[&[Param]], form: &[u8]) -> Result<Self, Problem> {
        // Mail and chat programs add these to a link that is shared.
        let is_ours = |name: &str| !name.starts_with("utm_");
        Self::read(
            declared,
            form_urlencoded::parse(form).filter(|(name, value)| !value.is_empty() && is_ours(name)),
            &[],
        )
    }

    fn read<'a>(
        declared: &[&[Param]],
        pairs: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
        json: &[u8],
    ) -> Result<Self, Problem> {
        let declared = || declared.iter().copied().flatten();
        let unknown = |name: &str| {
            let known = declared().map(|param| param.name).collect::<Vec<_>>().join(", ");
            let name: String = name.chars().take(100).collect();
            Problem::bad_request(format!("unknown parameter {name:?}; this route takes [{known}]"))
        };
        let mut params = Self::default();
        for (name, value) in pairs {
            params.add(
                declared().find(|param| param.is_called(&name)).ok_or_else(|| unknown(&name))?,
                value.into_owned(),
            )?;
        }
        for (name, value) in json_object(json)? {
            let param =
                declared().find(|param| param.name == name).ok_or_else(|| unknown(&name))?;
            param.texts_of(value)?.into_iter().try_for_each(|text| params.add(param, text))?;
        }
        match declared().find(|param| param.is_required && !params.has(param)) {
            Some(param) => Err(missing(param)),
            None => Ok(params),
        }
    }

    fn add(&mut self, param: &Param, text: String) -> Result<(), Problem> {
        if !param.repeats && self.has(param) {
            return Err(Problem::bad_request(format!("\"{}\" is given twice", param.name)));
        }
        self.0.push((param.name, text));
        Ok(())
    }

    fn texts(&self, param: &Param) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(name, _)| *name == param.name).map(|(_, value)| &**value)
    }

    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        self.0.clone()
    }

    pub fn has(&self, param: &Param) -> bool {
        self.texts(param).next().is_some()
    }

    pub fn all<T: FromStr<Err: Display>>(&self, param: &Param) -> Result<Vec<T>, Problem> {
        self.texts(param).map(|text| text.parse().map_err(|why| invalid(param, &why))).collect()
    }

    pub fn get<T: FromStr<Err: Display>>(&self, param: &Param) -> Result<Option<T>, Problem> {
        self.texts(param)
            .next()
            .map(|text| text.parse().map_err(|why| invalid(param, &why)))
            .transpose()
    }

    pub fn need<T: FromStr<Err: Display>>(&self, param: &Param) -> Result<T, Problem> {
        self.get(param)?.ok_or_else(|| missing(param))
    }

    pub fn flag(&self, param: &Param) -> Result<bool, Problem> {
        Ok(self.get(param)?.unwrap_or(false))
    }

    pub fn instant(
        &self,
        param: &Param,
        read: fn(&str) -> Result<Micros, String>,
    ) -> Result<Option<Micros>, Problem> {
        let read = |text: &str| {
            let hint = if text.contains(' ') { "; in a query string, write + as %2B" } else { "" };
            read(text).map_err(|why| invalid(param, &format_args!("{why}{hint}")))
        };
        self.texts(param).next().map(read).transpose()
    }
}

fn missing(param: &Param) -> Problem {
    Problem::bad_request(format!("\"{}\" is required", param.name))
}

fn invalid(param: &Param, why: &dyn Display) -> Problem {
    Problem::bad_request(format!("\"{}\": {why}", param.name))
}

fn json_object(json: &[u8]) -> Result<serde_json::Map<String, Value>, Problem> {
    let json = if json.is_empty() { b"{}" } else { json };
    serde_json::from_slice(json)
        .map_err(|error| Problem::bad_request(format!("the body is not a JSON object: {error}")))
}
