//! The `whyledger` crate as an application uses it.

mod access;
mod appending;
mod auditing;
mod backups;
mod cgp;
mod crashes;
mod damage;
mod erasure;
mod exports;
mod model;
mod openlineage;
mod prov;
mod published;
mod rules;
mod scale;
mod signatures;
mod support;
mod tampering;
mod telemetry;
