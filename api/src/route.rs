//! What a route declares about itself.

use axum::{body::Bytes, http::Method};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use whyledger::{Ledger, Right};

use crate::{
    outlet::Outlet,
    params::{Form, Param, Params},
    problem::Problem,
};

pub(crate) const ORG: Param =
    Param::new("org", Form::Text, "Without a token: the organization, if it is not `default`");

pub(crate) type Outcome = Result<(), Problem>;
pub(crate) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// An authenticated request.
pub(crate) struct Call {
    /// Limited to what the token allows.
    pub ledger: Ledger,
    pub params: Params,
    pub body: Bytes,
    /// Its route's.
    pub path: &'static str,
    /// What stands in the path where the route has a name in braces.
    pub segment: String,
}

/// How a route is answered.
#[derive(Clone, Copy)]
pub(crate) enum Handler {
    /// On a thread that may block.
    Blocking(fn(&Call, &mut Outlet) -> Outcome),
    /// Tried first on the connection's own task, which saves two thread switches; see [`Outlet::is_hurried`].
    Quick(fn(&Call, &mut Outlet) -> Outcome),
    Append,
    Feed,
    Metrics,
}

/// What a route takes as its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    /// Nothing, or for a POST its parameters as a JSON object.
    Params,
    /// A browser's form: for a GET in the query string, and for a POST as the body.
    Form,
    Records,
    /// A JSON array, whose faulty elements are reported in the answer.
    Batch,
    /// A file of this media type.
    File(&'static str),
}

/// What a route replies with when it succeeds.
#[derive(Clone, Copy)]
pub(crate) enum Gives {
    Json(SchemaOf),
    File(&'static [&'static str]),
}

pub(crate) struct Route {
    pub method: Method,
    /// As OpenAPI spells it. `{path}` takes the rest of the path, and any other name one segment.
    pub path: &'static str,
    pub summary: &'static str,
    pub right: Right,
    pub params: &'static [&'static [Param]],
    pub takes: Takes,
    pub gives: Gives,
    /// Whether it may reply 201 as well as 200.
    pub creates: bool,
    /// Whether it is answered without a token too, for the organization in the parameter `org`.
    pub is_open: bool,
    pub handler: Handler,
}

impl Route {
    pub fn get(path: &'static str, right: Right, summary: &'static str, handler: Handler) -> Self {
        let gives = Gives::File(&[crate::outlet::TEXT]);
        Self {
            method: Method::GET,
            path,
            summary,
            right,
            params: &[],
            takes: Takes::Params,
            gives,
            creates: false,
            is_open: false,
            handler,
        }
    }

    pub fn post(path: &'static str, right: Right, summary: &'static str, handler: Handler) -> Self {
        Self { method: Method::POST, ..Self::get(path, right, summary, handler) }
    }

    pub fn params(self, params: &'static [&'static [Param]]) -> Self {
        Self { params, ..self }
    }

    pub fn takes(self, takes: Takes) -> Self {
        Self { takes, ..self }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        Self { gives: Gives::Json(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub fn gives_file(self, media_types: &'static [&'static str]) -> Self {
        Self { gives: Gives::File(media_types), ..self }
    }

    pub fn open(self) -> Self {
        Self { is_open: true, params: &[&[ORG]], ..self }
    }

    pub fn creates(self) -> Self {
        Self { creates: true, ..self }
    }
}
