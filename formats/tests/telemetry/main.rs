//! The Content Telemetry validator, against the standard's fixtures, schemas and rules.

mod constraints;
mod differential;
mod fixtures;
mod rules;
mod support;
