//! Every route that needs a token.

mod admin;
pub(crate) mod audit;
mod cgp;
mod erasure;
mod log;
pub(crate) mod openlineage;
pub(crate) mod questions;
mod records;
mod telemetry;

use std::sync::LazyLock;

pub(crate) use self::records::append;
use crate::{
    params::{Form, Param},
    route::Route,
};

pub(crate) static ALL: LazyLock<Vec<Route>> = LazyLock::new(|| {
    [
        records::routes(),
        questions::routes(),
        audit::routes(),
        erasure::routes(),
        log::routes(),
        openlineage::routes(),
        telemetry::routes(),
        admin::routes(),
        cgp::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
});

pub(crate) const ID: Param =
    Param::new("id", Form::Text, "A record's id, or an imported record's qualified name");
const BY: Param = Param::new("by", Form::Text, "Who does this: a reviewer, or a named system");
const REASON: Param = Param::new("reason", Form::Text, "Why");
const LIMIT: Param = Param::new("limit", Form::Count, "The most to give; 1000 by default");
pub(crate) const NEXT: Param = Param::new("next", Form::Text, "The `next` of the page before");
