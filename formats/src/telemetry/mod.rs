//! Content Telemetry 1.0: how AI agents report their use of content.

mod check;
mod vocabulary;

pub use self::{
    check::{Reader, check},
    vocabulary::{EventType, Shape, withheld_at},
};
