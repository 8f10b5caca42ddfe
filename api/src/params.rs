//! A request's parameters, checked against those that its route declares.

use std::{fmt::Display, str::FromStr};

use serde_json::Value;
use whyledger::time::{self, Micros};

use crate::problem::Problem;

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

    /// `asOf` may also be spelt as the command line spells it.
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
    /// Reads the query string, and a JSON object if there is one. An unknown name is refused, since
    /// a misspelt filter would silently widen an answer.
    pub fn parse(declared: &[&[Param]], query: &str, json: &[u8]) -> Result<Self, Problem> {
        let declared = || declared.iter().copied().flatten();
        let mut params = Self::default();
        let in_query = form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| (name, value.into_owned()));
        for (name, value) in
            in_query.chain(json_pairs(json)?.into_iter().map(|(name, value)| (name.into(), value)))
        {
            let Some(param) = declared().find(|param| param.is_called(&name)) else {
                let known = declared().map(|param| param.name).collect::<Vec<_>>().join(", ");
                let name: String = name.chars().take(100).collect();
                return Err(Problem::bad_request(format!(
                    "unknown parameter {name:?}; this route takes [{known}]"
                )));
            };
            if !param.repeats && params.has(param) {
                return Err(Problem::bad_request(format!("\"{}\" is given twice", param.name)));
            }
            params.0.push((param.name, value));
        }
        match declared().find(|param| param.is_required && !params.has(param)) {
            Some(param) => Err(missing(param)),
            None => Ok(params),
        }
    }

    fn texts(&self, param: &Param) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(name, _)| *name == param.name).map(|(_, value)| &**value)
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

    pub fn instant(&self, param: &Param) -> Result<Option<Micros>, Problem> {
        self.texts(param)
            .next()
            .map(|text| time::instant(text).map_err(|why| invalid(param, &why)))
            .transpose()
    }
}

fn missing(param: &Param) -> Problem {
    Problem::bad_request(format!("\"{}\" is required", param.name))
}

fn invalid(param: &Param, why: &dyn Display) -> Problem {
    Problem::bad_request(format!("\"{}\": {why}", param.name))
}

/// An object's members as a query string would have them.
fn json_pairs(json: &[u8]) -> Result<Vec<(String, String)>, Problem> {
    if json.is_empty() {
        return Ok(Vec::new());
    }
    let object: serde_json::Map<String, Value> = serde_json::from_slice(json)
        .map_err(|error| Problem::bad_request(format!("the body is not a JSON object: {error}")))?;
    let mut pairs = Vec::new();
    for (name, value) in object {
        for value in if let Value::Array(values) = value { values } else { vec![value] } {
            match value {
                Value::Null => {}
                Value::String(text) => pairs.push((name.clone(), text)),
                Value::Bool(_) | Value::Number(_) => pairs.push((name.clone(), value.to_string())),
                _ => {
                    return Err(Problem::bad_request(
                        "a parameter is a string, a number, a boolean or a list of them",
                    ));
                }
            }
        }
    }
    Ok(pairs)
}
