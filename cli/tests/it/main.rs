//! The binary and its server, as users run them.

mod cgp;
mod commands;
mod console;
mod documents;
mod endurance;
mod growth;
mod http;
mod isolation;
mod jobs;
mod limits;
mod mishaps;
mod openlineage;
mod operations;
mod saved;
mod support;
mod telemetry;
mod terminal;
