//! What the holder of a `ctx_token` may learn of the click that it came with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use whyledger_schema::{json, time::Micros};

use super::{
    Event,
    EventType::{self, Cited, Engaged, Grounded, Presented, TurnCompleted, TurnStarted},
    Owners, Ownership,
};

/// Only these members leave, since any other could hold a session's id or a turn's text.
const MEMBERS: [&str; 7] =
    ["type", "timestamp", "content_url", "content_id", "source_role", "license_ref", "terms_ref"];
const DATA: [&str; 9] = [
    "scope",
    "cached",
    "content_version",
    "media_type",
    "citation_type",
    "position",
    "presentation_kind",
    "presentation_type",
    "engagement_type",
];

type Shown = Map<String, Value>;

/// What lay behind a click. It never holds a session's id or anything of a conversation's turns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Resolution {
    /// The agent's first report of the click.
    pub engagement: Shown,
    /// What was clicked; null if the agent has not reported it.
    pub presentation: Option<Shown>,
    /// The clicked content's retrievals, groundings, citations and presentations in that session.
    pub content: Vec<Shown>,
    /// The other sources behind the presentation's turn, of owners who have opted in.
    pub other_sources: Vec<Shown>,
    /// By type, all the events of other sources behind that turn; null if its privacy is minimal.
    pub other_counts: Option<BTreeMap<EventType, u64>>,
}

impl Event {
    /// The session of the one presentation that an agent bound a token to, given every event that
    /// has the token. A token seen on two presentations has none.
    pub fn session_of_token<'a>(events: &'a [Self], hash: &str) -> Option<&'a str> {
        let mut bindings = events
            .iter()
            .filter(|event| event.binds(hash))
            .map(|event| (event.sender.session.as_deref(), &event.refers_to));
        let first = bindings.next()?;
        first.0.filter(|_| bindings.all(|other| other == first))
    }

    fn binds(&self, hash: &str) -> bool {
        self.is(Engaged) && self.token.as_deref() == Some(hash) && self.refers_to.is_some()
    }

    fn shown(&self) -> Shown {
        let pick = |json: &str, names: &[&str]| {
            let is_plain = |value: &Value| value.is_string() || value.is_boolean();
            json::members(json)
                .filter(|(key, _)| names.contains(&&**key))
                .filter_map(|(key, value)| {
                    Some((key.into_owned(), serde_json::from_str(value).ok().filter(is_plain)?))
                })
                .collect::<Shown>()
        };
        let mut shown = pick(&self.json, &MEMBERS);
        let data = json::member(&self.json, "data").map(|data| pick(data, &DATA));
        shown.extend(data.map(|data| ("data".into(), data.into())));
        shown
    }
}

/// A turn: by its id, or else by when it began.
#[derive(Debug, PartialEq)]
pub(super) enum Turn<'a> {
    Named(&'a str),
    Since(Micros),
}

/// The turn that an event names, or else the one that was running. `starts` are in order of time.
pub(super) fn turn_of<'a>(event: &'a Event, starts: &[&'a Event]) -> Option<Turn<'a>> {
    let running = || {
        let start = match event.is(TurnStarted) {
            true => event,
            false => starts[..starts.partition_point(|start| start.at <= event.at)].last()?,
        };
        Some(start.turn.as_deref().map_or(Turn::Since(start.at), Turn::Named))
    };
    event.turn.as_deref().map(Turn::Named).or_else(running)
}

impl Resolution {
    /// Resolves the token with this hash among all the events of its session.
    pub fn of(hash: &str, session: &[Event], owners: &Owners) -> Option<Self> {
        let mut events: Vec<_> = session.iter().collect();
        events.sort_by_key(|event| (event.at, event.kind, &event.json));
        let engagement = *events.iter().find(|event| event.binds(hash))?;
        let is_clicked = |event: &&Event| event.is(Presented) && event.id == engagement.refers_to;
        let presentation = events.iter().copied().find(is_clicked);

        let named = presentation.unwrap_or(engagement);
        let is_same = |a: &Event, b: &Event| match (&a.content_id, &b.content_id) {
            (Some(a), Some(b)) => a == b,
            _ => a.shares_a_name(b),
        };
        // An event that gives both of the content's names connects those that give one each.
        let is_whole = |event: &&Event| event.content_id.is_some() && event.url.is_some();
        let wholes = presentation.into_iter().chain(events.iter().copied()).filter(is_whole);
        let clicked = wholes.into_iter().find(|event| is_same(event, named)).unwrap_or(named);
        let sources =
            events.iter().copied().filter(|event| event.is_about_content() && !event.is(Engaged));
        let (own, others): (Vec<_>, Vec<_>) = sources.partition(|event| is_same(event, clicked));

        let mut resolution = Self {
            engagement: engagement.shown(),
            presentation: presentation.map(Event::shown),
            content: own.into_iter().map(Event::shown).collect(),
            ..Self::default()
        };
        if let Some(behind) = presentation.and_then(|shown| behind(shown, &events, others)) {
            let counts = resolution.other_counts.insert(BTreeMap::new());
            behind
                .iter()
                .filter_map(|event| event.kind)
                .for_each(|kind| *counts.entry(kind).or_default() += 1);
            let has_opted_in =
                |event: &&Event| matches!(owners.of(event), Ownership::Of(owner) if owner.listed);
            resolution.other_sources =
                behind.into_iter().filter(has_opted_in).map(Event::shown).collect();
        }
        Some(resolution)
    }
}

/// Those of `others` that lie behind the turn of `presentation`, unless that turn's privacy is
/// minimal. A turn that states no level counts as minimal.
fn behind<'a>(
    presentation: &'a Event,
    events: &[&'a Event],
    mut others: Vec<&'a Event>,
) -> Option<Vec<&'a Event>> {
    let starts: Vec<_> = events.iter().copied().filter(|event| event.is(TurnStarted)).collect();
    let turn = turn_of(presentation, &starts)?;
    let is_in_turn = |event: &'a Event| turn_of(event, &starts).as_ref() == Some(&turn);
    let levels: Vec<_> = events
        .iter()
        .filter(|event| (event.is(TurnStarted) || event.is(TurnCompleted)) && is_in_turn(event))
        .filter_map(|event| {
            json::text(json::member(json::member(&event.json, "turn")?, "privacy_level")?)
        })
        .collect();
    if levels.is_empty() || levels.iter().any(|level| level == "minimal") {
        return None;
    }
    others.retain(|event| match event.kind {
        Some(Grounded) if !event.is_for_turn && event.at <= presentation.at => true,
        Some(Grounded | Cited | Presented) => is_in_turn(event),
        _ => false,
    });
    Some(others)
}
