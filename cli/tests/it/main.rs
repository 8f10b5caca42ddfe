//! The binary and its server, as users run them.

mod cgp;
mod commands;
mod console;
mod documents;
mod endurance;
mod http;
mod isolation;
mod jobs;
mod mishaps;
mod openlineage;
mod operations;
mod support;
mod telemetry;
