//! whyledger over HTTP. It parses, calls the `whyledger` crate, and replies.
//!
//! One table of routes drives the router, the checks on parameters and roles, and `/openapi.json`.

mod body;
mod console;
mod dispatch;
pub mod embedded;
mod feed;
mod follower;
pub mod limits;
mod linger;
mod metrics;
mod openapi;
mod orgs;
mod outlet;
mod params;
mod problem;
mod route;
mod routes;
mod server;
mod witness;

pub use problem::Problem;
pub use server::{Server, Settings, prepare_tls};
pub use witness::Witness;
