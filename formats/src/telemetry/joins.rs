//! Which events derive from which. More events can only add edges, never take one away, so the
//! graph is the same in whatever order they arrive.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{
    Event,
    EventType::{self, Cited, Engaged, Grounded, Presented, Retrieved},
    records::subject_of,
};

/// Of the earlier events under one key, only this many, the latest, are looked at. Without a limit
/// a session that uses one page in every turn would have edges by the square of its length.
pub const CANDIDATES: usize = 100;
/// How many of the other names that a session gives one piece of content are followed.
const ALIASES: usize = 8;

/// A name of a piece of content.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Name<'a> {
    Id(&'a str),
    Url(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    /// A session's event of this type with this id.
    Event(&'a str, EventType, &'a str),
    /// A session's events of this type about this content.
    Content(&'a str, EventType, Name<'a>),
    /// A session's groundings with this content hash.
    Hash(&'a str, &'a str),
    /// The reports of one fetch.
    Fetch(&'a str),
    /// An agent's engagements with this token.
    Token(&'a str),
}

/// An edge to a parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parent {
    /// Its index among the events.
    pub index: usize,
    /// Whether only their content connects the two, and no id.
    pub is_inferred: bool,
}

/// Events, arranged for finding each one's parents.
pub struct Joins<'a> {
    events: &'a [Event],
    /// In order of time.
    filed: HashMap<Key<'a>, Vec<usize>>,
    /// The names that some event of a session gives together with this one.
    aliases: HashMap<(&'a str, Name<'a>), BTreeSet<Name<'a>>>,
}

impl Event {
    fn names(&self) -> impl Iterator<Item = Name<'_>> {
        self.content_id
            .as_deref()
            .map(Name::Id)
            .into_iter()
            .chain(self.url.as_deref().map(Name::Url))
    }

    fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let scope = self.sender.session.as_deref().zip(self.kind);
        let only = |kind| scope.filter(|_| self.is(kind)).map(|(session, _)| session);
        let by_content = scope.filter(|(_, kind)| matches!(kind, Retrieved | Grounded));
        let keys = [
            scope
                .zip(self.id.as_deref())
                .map(|((session, kind), id)| Key::Event(session, kind, id)),
            only(Grounded)
                .zip(self.content_hash.as_deref())
                .map(|(session, hash)| Key::Hash(session, hash)),
            only(Engaged).and(self.token.as_deref()).map(Key::Token),
            self.fetch.as_deref().filter(|_| self.is(Retrieved)).map(Key::Fetch),
        ];
        let contents = self.names().filter_map(move |name| {
            by_content.map(|(session, kind)| Key::Content(session, kind, name))
        });
        keys.into_iter().flatten().chain(contents)
    }

    /// Whether two reports of one fetch are of the same resource; an id survives a redirect.
    pub(super) fn shares_a_name(&self, other: &Self) -> bool {
        self.names().any(|name| other.names().any(|others| others == name))
    }

    /// The parent that it names, as a gap calls it while it is missing.
    pub fn named_parent(&self) -> Option<String> {
        match (&self.sender.session, &self.refers_to, &self.sender.token) {
            _ if !self.is_about_content() => None,
            (Some(session), Some(id), _) => Some(format!("event {id} of {}", subject_of(session))),
            (_, _, token) => token.as_ref().map(|hash| format!("the presentation of token {hash}")),
        }
    }
}

impl<'a> Joins<'a> {
    /// Arranges `events`, which may be of any sessions.
    pub fn new(events: &'a [Event]) -> Self {
        let mut joins = Self { events, filed: HashMap::default(), aliases: HashMap::default() };
        let mut order: Vec<_> = (0..events.len()).collect();
        order.sort_by_key(|index| (events[*index].at, &events[*index].json));
        for (index, event) in order.into_iter().map(|index| (index, &events[index])) {
            event.keys().for_each(|key| joins.filed.entry(key).or_default().push(index));
            if let (Some(session), Some(id), Some(url)) =
                (&event.sender.session, &event.content_id, &event.url)
                && event.is_about_content()
            {
                let (id, url) = (Name::Id(id), Name::Url(url));
                joins.aliases.entry((session, id)).or_default().insert(url);
                joins.aliases.entry((session, url)).or_default().insert(id);
            }
        }
        joins
    }

    /// The parents of the event at `index`, each once.
    pub fn parents(&self, index: usize) -> Vec<Parent> {
        let child = &self.events[index];
        let (stated, inferred) = match child.kind {
            Some(Retrieved) => (self.nearer_observers(child), Vec::new()),
            Some(Grounded) => (Vec::new(), self.about_the_same(child, Retrieved)),
            Some(Presented) if child.refers_to.is_some() => (self.named(child, Cited), Vec::new()),
            Some(Cited | Presented) => (Vec::new(), self.groundings(child)),
            Some(Engaged) => (self.presentations(child), Vec::new()),
            _ => return Vec::new(),
        };
        let mark = |is_inferred| move |index| Parent { index, is_inferred };
        let mut parents: Vec<_> = stated
            .into_iter()
            .map(mark(false))
            .chain(inferred.into_iter().map(mark(true)))
            .collect();
        parents.sort_unstable();
        parents.dedup();
        parents
    }

    fn under(&self, key: Key<'a>) -> impl Iterator<Item = usize> {
        self.filed.get(&key).into_iter().flatten().copied().take(CANDIDATES)
    }

    fn no_later(&self, child: &Event, key: Key<'a>) -> impl Iterator<Item = usize> {
        let filed = self.filed.get(&key).map_or(&[][..], Vec::as_slice);
        let count = filed.partition_point(|index| self.events[*index].at <= child.at);
        filed[count.saturating_sub(CANDIDATES)..count].iter().copied()
    }

    fn named(&self, child: &'a Event, kind: EventType) -> Vec<usize> {
        let name = child.sender.session.as_deref().zip(child.refers_to.as_deref());
        name.into_iter()
            .flat_map(|(session, id)| self.under(Key::Event(session, kind, id)))
            .collect()
    }

    /// A destination knows only the token, which the agent's own engagement binds to a presentation.
    fn presentations(&self, child: &'a Event) -> Vec<usize> {
        let agents = child.sender.token.iter().flat_map(|token| self.under(Key::Token(token)));
        let engagements = agents.map(|index| &self.events[index]).chain([child]);
        engagements.flat_map(|engagement| self.named(engagement, Presented)).collect()
    }

    /// One fetch has several observers, and what each got came by way of those nearer the origin.
    fn nearer_observers(&self, child: &'a Event) -> Vec<usize> {
        let reports = child.fetch.iter().flat_map(|fetch| self.under(Key::Fetch(fetch)));
        let is_nearer =
            |other: &Event| other.distance < child.distance && other.shares_a_name(child);
        reports.filter(|index| is_nearer(&self.events[*index])).collect()
    }

    fn groundings(&self, child: &'a Event) -> Vec<usize> {
        let mut groundings = self.about_the_same(child, Grounded);
        groundings.retain(|index| {
            let grounding = &self.events[*index];
            let turns = grounding.turn.as_ref().zip(child.turn.as_ref());
            !grounding.is_for_turn || turns.is_none_or(|(its, childs)| its == childs)
        });
        if let (Some(session), Some(hash)) = (&child.sender.session, &child.content_hash) {
            groundings.extend(self.no_later(child, Key::Hash(session, hash)));
        }
        groundings
    }

    /// The session's events of one type, up to the child's time, about the child's content. Two ids
    /// that differ name different content, whatever the URLs.
    fn about_the_same(&self, child: &'a Event, kind: EventType) -> Vec<usize> {
        let Some(session) = child.sender.session.as_deref() else { return Vec::new() };
        let aliases = child.names().next().and_then(|name| self.aliases.get(&(session, name)));
        let names = child.names().chain(aliases.into_iter().flatten().copied().take(ALIASES));
        let agrees = |index: &usize| {
            let ids = self.events[*index].content_id.as_ref().zip(child.content_id.as_ref());
            ids.is_none_or(|(its, childs)| its == childs)
        };
        names
            .flat_map(|name| self.no_later(child, Key::Content(session, kind, name)))
            .filter(agrees)
            .collect()
    }
}
