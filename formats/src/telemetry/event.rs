//! What the ledger acts on in one event.

use whyledger_schema::{
    Time, json,
    time::{self, Micros},
};

use super::{EventType, name, redact::TOKEN_HASH, uuid};

/// What a document says of all its events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sender {
    /// The `session_id`, in lower case.
    pub session: Option<String>,
    /// The `agent_id`.
    pub agent: Option<String>,
    /// The hash of the `ctx_token` with which a destination reports a click.
    pub token: Option<String>,
}

/// One event. UUIDs are in lower case, and an empty name is none.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// Who reports it.
    pub sender: Sender,
    /// `None` for a type that a later minor version adds.
    pub kind: Option<EventType>,
    /// Its `id`.
    pub id: Option<String>,
    /// The instant of its `timestamp`.
    pub(super) at: Micros,
    pub(super) turn: Option<String>,
    /// A presentation's citation, or an engagement's presentation.
    pub(super) refers_to: Option<String>,
    /// The hash of the `ctx_token` that the agent issued for an engagement's presentation.
    pub(super) token: Option<String>,
    /// The `content_telemetry_id`, which each observer of one fetch reports.
    pub(super) fetch: Option<String>,
    /// Without the parameters that carry a token.
    pub(super) url: Option<String>,
    pub(super) content_id: Option<String>,
    pub(super) content_hash: Option<String>,
    /// How many steps its observer stands from the content's origin.
    pub(super) distance: u8,
    /// Whether a grounding is for its own turn alone.
    pub(super) is_for_turn: bool,
    /// Its JSON.
    pub json: String,
}

/// The values of `source_role`, from the content's origin outwards.
const OBSERVERS: [&str; 4] = ["origin", "edge", "index", "agent"];

impl Event {
    /// Reads an event that has been checked.
    pub fn read(json: &str, sender: Sender) -> Self {
        let mut event = Self { sender, json: json.into(), ..Self::default() };
        for (key, value) in json::members(json) {
            let text = || json::text(value).unwrap_or_default();
            match &*key {
                "type" => event.kind = EventType::named(&text()),
                "timestamp" => {
                    event.at = time_of(&text())
                        .and_then(|at| time::micros(at.as_str()))
                        .unwrap_or(Micros::MAX)
                }
                "id" => event.id = uuid(value),
                "turn_id" => event.turn = name(value),
                "citation_id" | "presentation_id" => {
                    event.refers_to = uuid(value).or(event.refers_to.take())
                }
                TOKEN_HASH => event.token = name(value),
                "content_telemetry_id" => event.fetch = uuid(value),
                "content_url" => event.url = name(value).map(without_click_parameters),
                "content_id" => event.content_id = name(value),
                "source_role" => {
                    let text = text();
                    event.distance =
                        OBSERVERS.iter().take_while(|role| **role != text).count() as u8
                }
                "data" => {
                    event.content_hash = json::member(value, "content_hash").and_then(name);
                    event.is_for_turn =
                        json::member(value, "scope").and_then(json::text).as_deref()
                            == Some("turn");
                }
                _ => {}
            }
        }
        event
    }

    /// Whether it is of this type.
    pub fn is(&self, kind: EventType) -> bool {
        self.kind == Some(kind)
    }

    /// Whether it is one of the five that are about content.
    pub fn is_about_content(&self) -> bool {
        self.kind.is_some()
            && !self.is(EventType::TurnStarted)
            && !self.is(EventType::TurnCompleted)
    }

    /// Whether it is a retrieval that the content's origin or its edge observed.
    pub fn is_owners_side(&self) -> bool {
        self.is(EventType::Retrieved) && self.distance < 2
    }

    pub(super) fn is_agents_own(&self) -> bool {
        OBSERVERS.get(usize::from(self.distance)) == Some(&"agent")
    }

    /// A member that is a string.
    pub(super) fn text(&self, member: &str) -> Option<String> {
        json::member(&self.json, member).and_then(name)
    }

    /// A member of `data`, as JSON.
    pub(super) fn datum(&self, member: &str) -> Option<&str> {
        json::member(json::member(&self.json, "data")?, member)
    }

    /// Where it stands in an order that puts every parent before its children.
    pub fn rank(&self) -> (Option<EventType>, u8) {
        (self.kind, if self.is(EventType::Retrieved) { self.distance } else { 0 })
    }
}

/// RFC 3339 allows any number of decimals, and a record's time has at most nine. It is `None` only
/// in the last day of the year 9999.
pub(super) fn time_of(timestamp: &str) -> Option<Time> {
    let Some((whole, rest)) = timestamp.split_once('.') else { return timestamp.parse().ok() };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    format!("{whole}.{}{}", &rest[..digits.min(9)], &rest[digits..]).parse().ok()
}

/// A landing page's address is the content's, whichever click led there.
fn without_click_parameters(url: String) -> String {
    let Some((page, rest)) = url.split_once('?').filter(|(_, rest)| rest.contains("ctx_")) else {
        return url;
    };
    let (query, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
    let is_kept = |pair: &&str| !pair.starts_with("ctx_token=") && !pair.starts_with("ctx_iss=");
    let query = query.split('&').filter(is_kept).collect::<Vec<_>>().join("&");
    [page, if query.is_empty() { "" } else { "?" }, &query, fragment].concat()
}
