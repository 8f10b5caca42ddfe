//! One event, and the rules that hold for it in a document of any shape.

use std::borrow::Cow;

use whyledger_schema::{Code, json};

use super::{
    constraints,
    path::Path,
    walker::{Object, Walker},
};
use crate::telemetry::{
    EventType::{self, *},
    withheld_at,
};

const RETIRED_TYPES: [&str; 2] = ["content_displayed", "content_reproduced"];

/// Members that only some types of event may have.
const PLACES: [(&str, &[EventType]); 4] = [
    ("presentation_id", &[Engaged]),
    ("ctx_token", &[Engaged]),
    ("citation_id", &[Presented]),
    ("turn", &[TurnStarted, TurnCompleted]),
];

/// An event whose type is acceptable.
pub(super) struct Event<'a, 'p> {
    pub object: Object<'a, 'p>,
    /// `None` for a type that a later version added.
    pub known_type: Option<EventType>,
}

impl<'a> Event<'a, '_> {
    pub fn is(&self, event_type: EventType) -> bool {
        self.known_type == Some(event_type)
    }

    /// The `content_id` or `content_url`, unless it is empty.
    pub fn identifier(&self, name: &str) -> Option<Cow<'a, str>> {
        self.object.text(name).filter(|text| !text.is_empty())
    }
}

pub(super) fn check<'a, 'p>(
    walker: &mut Walker,
    json: &'a str,
    at: Path<'p>,
    is_later_minor: bool,
) -> Option<Event<'a, 'p>> {
    let object = walker.object(json, at, constraints::EVENT)?;
    let type_name = object.text("type");
    let known_type = type_name.as_deref().and_then(EventType::named);
    let (needs, data_table) = known_type.map(constraints::of_event).unwrap_or_default();
    walker.members(&object, needs);
    if let Some(json) = object.get("data") {
        let data = walker.object(json, at.member("data"), data_table);
        data.inspect(|data| check_data(walker, data, known_type));
    }
    if let Some(json) = object.given("turn") {
        let turn = walker.object(json, at.member("turn"), constraints::TURN);
        turn.inspect(|turn| check_privacy(walker, turn));
    }

    let type_name = type_name?;
    let may_be_new = is_later_minor && !RETIRED_TYPES.contains(&&*type_name);
    if known_type.is_none() && !may_be_new {
        walker.invalid(&type_name, at.member("type"), either(EventType::ALL));
        return None;
    }
    let event = Event { object, known_type };
    check_places(walker, &event);
    check_content(walker, &event);
    Some(event)
}

fn either(types: &[EventType]) -> String {
    types.iter().map(|event_type| event_type.name()).collect::<Vec<_>>().join(" or ")
}

fn check_privacy(walker: &mut Walker, turn: &Object<'_, '_>) {
    let level = turn.text("privacy_level").unwrap_or_default();
    for name in withheld_at(&level).iter().filter(|name| turn.given(name).is_some()) {
        let why = format_args!("a turn at privacy level \"{level}\" cannot have \"{name}\"");
        walker.breach(turn.at.member(name), why);
    }
}

fn check_data(walker: &mut Walker, data: &Object<'_, '_>, known_type: Option<EventType>) {
    if data.get("ip_hash").is_some() {
        let why = "\"ip_hash\" is withdrawn, since a hashed address is still personal data";
        walker.breach(data.at.member("ip_hash"), why);
    }
    if known_type != Some(Grounded) {
        return;
    }
    let provenance = data.text("provenance").unwrap_or_default();
    let cached = match &*provenance {
        "agent_fetched" => Some("false"),
        "agent_cached" => Some("true"),
        _ => None,
    };
    if let Some(cached) = cached.filter(|cached| data.get("cached") != Some(cached)) {
        let why = format_args!("provenance \"{provenance}\" needs \"cached\" to be {cached}");
        walker.breach(data.at, why);
    }
    let fingerprint = data.get("content_fingerprint").unwrap_or_default();
    if json::member(fingerprint, "preserved_in_output").is_some() {
        walker.breach(
            data.at.member("content_fingerprint").member("preserved_in_output"),
            "\"preserved_in_output\" is withdrawn in version 1",
        );
    }
}

fn check_places(walker: &mut Walker, event: &Event<'_, '_>) {
    for (name, types) in PLACES {
        if event.object.given(name).is_some() && !types.iter().any(|place| event.is(*place)) {
            let why = format_args!("\"{name}\" belongs only on {} events", either(types));
            walker.breach(event.object.at.member(name), why);
        }
    }
}

/// An event about content says which content, and a retrieval also says who saw it.
fn check_content(walker: &mut Walker, event: &Event<'_, '_>) {
    let Some(event_type @ (Retrieved | Grounded | Cited | Presented | Engaged)) = event.known_type
    else {
        return;
    };
    let object = &event.object;
    if event_type == Retrieved && object.given("source_role").is_none() {
        let why = "a content_retrieved event needs \"source_role\", to say who observed it";
        walker.breach(object.at, why);
    }
    if event.identifier("content_url").or_else(|| event.identifier("content_id")).is_some() {
        return;
    }
    let why = format_args!("a {event_type} event needs \"content_url\" or \"content_id\"");
    // The schema itself demands one of a citation, though an empty string satisfies it.
    let breaks_schema =
        event_type == Cited && object.text("content_url").or(object.text("content_id")).is_none();
    match object.get("content_url") {
        _ if !breaks_schema => walker.breach(object.at, why),
        Some(_) => walker.refuse(Code::WrongType, object.at.member("content_url"), why),
        None => walker.refuse(Code::MissingMember, object.at, why),
    }
}
