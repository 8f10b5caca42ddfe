//! The standard's names for documents, events and what a turn keeps private.

use whyledger_schema::{json, named_enum};

/// What a document is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A session with its events.
    Session,
    /// One event in an envelope.
    Event,
    /// Several events in an envelope.
    Batch,
    /// A participant's description of itself.
    Manifest,
}

impl Shape {
    /// What `document`, which is valid JSON, is meant to be; `None` if it is not Content Telemetry.
    pub fn of(document: &str) -> Option<Self> {
        let [mut version, mut session_id, mut start, mut id, mut participant] = [false; 5];
        for (name, value) in json::members(document.trim_ascii_start()) {
            match &*name {
                "document_type" => match json::text(value).as_deref() {
                    Some("session") => return Some(Self::Session),
                    Some("event") => return Some(Self::Event),
                    Some("event_batch") => return Some(Self::Batch),
                    _ => {}
                },
                "schema_version" => version = true,
                "session_id" => session_id = true,
                "started_at" => start = true,
                "id" => id = true,
                "roles" | "operator" => participant = true,
                _ => {}
            }
        }
        // Either shape may have the other's members as extensions, and a broken one lacks some.
        if session_id && start {
            Some(Self::Session)
        } else if participant && (version || id) {
            Some(Self::Manifest)
        } else {
            (version || session_id).then_some(Self::Session)
        }
    }
}

named_enum! {
    /// What an event reports.
    pub enum EventType {
        /// Content was fetched.
        Retrieved = "content_retrieved",
        /// Content entered a model's context.
        Grounded = "content_grounded",
        /// An output credits content.
        Cited = "content_cited",
        /// Content, or a reference to it, was shown or played to someone.
        Presented = "content_presented",
        /// Someone acted on a presentation.
        Engaged = "content_engaged",
        /// A turn of a conversation began.
        TurnStarted = "turn_started",
        /// A turn of a conversation ended.
        TurnCompleted = "turn_completed",
    }
}

/// The members that a turn may not have at this privacy level.
pub fn withheld_at(privacy_level: &str) -> &'static [&'static str] {
    match privacy_level {
        "intent" => &["query_text", "response_text"],
        "minimal" => &[
            "query_text",
            "response_text",
            "query_intent",
            "topics",
            "response_type",
            "response_mode",
            "model_id",
            "ad_rendered",
        ],
        _ => &[],
    }
}
