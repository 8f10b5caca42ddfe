//! How content was used, counted by occurrences: several events can report one.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_schema::json;

use super::{Event, EventType, Owners, Ownership, resolution::turn_of};

/// How often each thing happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
    /// Finished fetches, however many observers reported each. A 304 or an agent's cache hit is none.
    pub retrieved: u64,
    /// Those of them that the origin or its edge reported.
    pub corroborated: u64,
    /// Groundings: one for each version and session, or each turn where the scope is the turn.
    pub grounded: u64,
    /// Citations that credit the source: one for each output element.
    pub cited: u64,
    /// Citations that contradict it.
    pub contradicted: u64,
    /// Renderings.
    pub presented: u64,
    /// Actions: one for each type of action and presentation.
    pub engaged: u64,
    /// Those of them that led to the content: `link_click` and `agent_navigate`.
    pub traffic: u64,
}

/// The use of one piece of content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ContentUsage {
    /// Its id, or else its URL.
    pub content: String,
    /// The URLs that it was reported under.
    pub urls: BTreeSet<String>,
    /// Its counts.
    #[serde(flatten)]
    pub counts: Counts,
}

/// The use of one owner's content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OwnerUsage {
    /// Its name; if nobody has registered for the content, its host or the start of its ids.
    pub owner: String,
    /// Whether it is a registered owner.
    pub registered: bool,
    /// The counts of all its content.
    #[serde(flatten)]
    pub counts: Counts,
    /// The events left out because their URL and their id belong to different owners.
    pub disputed: u64,
    /// In order of name.
    pub content: Vec<ContentUsage>,
}

/// A usage report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Usage {
    /// The registered owners first, each lot in order of name.
    pub owners: Vec<OwnerUsage>,
}

/// A session and an event's id in it.
type EventName<'a> = (Option<&'a str>, &'a str);

impl Usage {
    /// Counts `events` for the owner named `only`, or else for all.
    pub fn count(events: &[Event], owners: &Owners, only: Option<&str>) -> Self {
        let mut shares: BTreeMap<(bool, String), (Vec<&Event>, u64)> = owners
            .all
            .iter()
            .map(|owner| ((false, owner.name.clone()), Default::default()))
            .collect();
        for event in events.iter().filter(|event| event.is_about_content()) {
            match owners.of(event) {
                Ownership::Of(owner) => {
                    shares.entry((false, owner.name.clone())).or_default().0.push(event)
                }
                Ownership::Disputed(both) => both.iter().for_each(|owner| {
                    shares.entry((false, owner.name.clone())).or_default().1 += 1
                }),
                Ownership::Unknown if only.is_some() => {}
                Ownership::Unknown => shares.entry((true, site(event))).or_default().0.push(event),
            }
        }
        shares.retain(|(_, name), _| only.is_none_or(|only| only == name));
        let context = Context::of(events);
        let usage =
            |((is_unknown, owner), (events, disputed)): ((bool, String), (Vec<&Event>, u64))| {
                let (counts, content) = count_share(&events, &context);
                OwnerUsage { owner, registered: !is_unknown, counts, disputed, content }
            };
        Self { owners: shares.into_iter().map(usage).collect() }
    }
}

fn site(event: &Event) -> String {
    let prefix = || Some(event.content_id.as_ref()?.split_inclusive(':').next()?.to_owned());
    event.host().or_else(prefix).or_else(|| event.url.clone()).unwrap_or_default()
}

/// What counting one owner's events needs to know of the others.
#[derive(Default)]
struct Context<'a> {
    /// The one presentation of each token; `None` where a token was seen on several.
    presentations: HashMap<&'a str, Option<EventName<'a>>>,
    /// The starts of each session's turns, in order of time.
    starts: HashMap<Option<&'a str>, Vec<&'a Event>>,
}

impl<'a> Context<'a> {
    fn of(events: &'a [Event]) -> Self {
        let mut context = Self::default();
        for event in events {
            let session = event.sender.session.as_deref();
            if let (true, Some(token), Some(id)) =
                (event.is(EventType::Engaged), &event.token, &event.refers_to)
            {
                let named = (session, &**id);
                context
                    .presentations
                    .entry(token)
                    .or_insert(Some(named))
                    .take_if(|known| *known != named);
            } else if event.is(EventType::TurnStarted) {
                context.starts.entry(session).or_default().push(event);
            }
        }
        context
            .starts
            .values_mut()
            .for_each(|starts| starts.sort_by_key(|start| (start.at, &start.json)));
        context
    }
}

impl Event {
    /// Where its URL's id is looked for, nearest first: its fetch, its session, and anywhere.
    fn circles(&self) -> impl Iterator<Item = &str> {
        [self.fetch.as_deref(), self.sender.session.as_deref(), Some("")].into_iter().flatten()
    }
}

/// The one id of each URL in each circle, for the events that give only the URL; `None` where it has several.
fn ids_by_url<'a>(events: &[&'a Event]) -> HashMap<(&'a str, &'a str), Option<&'a str>> {
    let mut ids = HashMap::default();
    for event in events {
        if let Some((url, id)) = event.url.as_deref().zip(event.content_id.as_deref()) {
            event.circles().for_each(|circle| {
                _ = ids.entry((circle, url)).or_insert(Some(id)).take_if(|known| *known != id)
            });
        }
    }
    ids
}

fn count_share<'a>(events: &[&'a Event], context: &Context<'a>) -> (Counts, Vec<ContentUsage>) {
    let ids = ids_by_url(events);
    let mut by_content: BTreeMap<&str, Vec<&Event>> = BTreeMap::new();
    // A destination names the landing page, and its click is one with the agent's report of it.
    let mut clicked = HashMap::default();
    let content_of = |event: &'a Event| {
        let url = event.url.as_deref();
        event
            .content_id
            .as_deref()
            .or_else(|| event.circles().find_map(|circle| *ids.get(&(circle, url?))?))
            .or(url)
            .unwrap_or_default()
    };
    for event in events.iter().filter(|event| event.sender.token.is_none()) {
        if let Some(token) = event.token.as_deref() {
            let content = clicked.entry(token).or_insert(content_of(event));
            *content = content_of(event).min(content);
        }
    }
    for event in events {
        let agents = event.sender.token.as_deref().and_then(|token| clicked.get(token).copied());
        by_content.entry(agents.unwrap_or_else(|| content_of(event))).or_default().push(event);
    }
    let mut total = Counts::default();
    let usage = |(content, events): (&str, Vec<&'a Event>)| {
        let counts = count_content(&events, context);
        total.add(counts);
        let urls = events.iter().filter_map(|event| event.url.clone()).collect();
        ContentUsage { content: content.into(), urls, counts }
    };
    let content = by_content.into_iter().map(usage).collect();
    (total, content)
}

/// Counts the events about one piece of content.
fn count_content<'a>(events: &[&'a Event], context: &Context<'a>) -> Counts {
    let (mut counts, mut seen) = (Counts::default(), HashSet::default());
    // For each fetch, by its observer nearest the origin: that one's distance, whether it brought
    // nothing, and whether that is the owner's side.
    let mut fetches: HashMap<_, (u8, bool, bool)> = HashMap::default();
    for (index, event) in events.iter().enumerate() {
        let (session, own) = (event.sender.session.as_deref(), event.id.as_deref());
        let datum = |name| event.datum(name).and_then(json::text).map(String::from);
        let mut is_new = |scope: Option<&'a str>, parts: [Option<String>; 3]| {
            u64::from(seen.insert((event.kind, scope, parts)))
        };
        match event.kind {
            Some(EventType::Retrieved) => {
                let is_cached = |status: String| status.eq_ignore_ascii_case("hit");
                if event.is_agents_own() && datum("cache_status").is_some_and(is_cached) {
                    continue;
                }
                let fetch = match (event.fetch.as_deref(), own) {
                    (None, None) => Err(index),
                    (None, Some(id)) => Ok((session, id)),
                    (Some(fetch), _) => Ok((None, fetch)),
                };
                let status = event.datum("response_status").and_then(|status| status.parse().ok());
                let report = (event.distance, status == Some(304.0), event.is_owners_side());
                let nearest = fetches.entry(fetch).or_insert(report);
                *nearest = report.min(*nearest);
            }
            Some(EventType::Grounded) => {
                let starts = context.starts.get(&session).map_or(&[][..], Vec::as_slice);
                let turn = event.is_for_turn.then(|| format!("{:?}", turn_of(event, starts)));
                counts.grounded += is_new(session, [turn, datum("content_version"), None]);
            }
            Some(EventType::Cited) => {
                let against = datum("citation_type").filter(|kind| kind == "contradiction");
                let count =
                    if against.is_some() { &mut counts.contradicted } else { &mut counts.cited };
                *count += is_new(
                    session,
                    [event.text("output_id"), event.text("output_element_id"), against],
                );
            }
            Some(EventType::Presented) => {
                counts.presented += is_new(session, [event.id.clone(), None, None])
            }
            Some(EventType::Engaged) => {
                let token = event.sender.token.as_deref();
                let bound = token.and_then(|token| *context.presentations.get(token)?);
                let (session, name) = bound
                    .or(event.refers_to.as_deref().map(|id| (session, id)))
                    .unwrap_or((None, token.unwrap_or_default()));
                let action = datum("engagement_type");
                let is_traffic = matches!(action.as_deref(), Some("link_click" | "agent_navigate"));
                let new = is_new(session, [Some(name.into()), action, None]);
                counts.engaged += new;
                counts.traffic += new * u64::from(is_traffic);
            }
            _ => {}
        }
    }
    for (_, _, is_corroborated) in fetches.into_values().filter(|(_, is_empty, _)| !is_empty) {
        counts.retrieved += 1;
        counts.corroborated += u64::from(is_corroborated);
    }
    counts
}

impl Counts {
    /// Each count with its name.
    pub fn named(&self) -> [(&'static str, u64); 8] {
        [
            ("retrieved", self.retrieved),
            ("corroborated", self.corroborated),
            ("grounded", self.grounded),
            ("cited", self.cited),
            ("contradicted", self.contradicted),
            ("presented", self.presented),
            ("engaged", self.engaged),
            ("traffic", self.traffic),
        ]
    }

    fn add(&mut self, other: Self) {
        self.retrieved += other.retrieved;
        self.corroborated += other.corroborated;
        self.grounded += other.grounded;
        self.cited += other.cited;
        self.contradicted += other.contradicted;
        self.presented += other.presented;
        self.engaged += other.engaged;
        self.traffic += other.traffic;
    }
}
