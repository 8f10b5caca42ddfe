//! The rules that tie the events of one session document together.

use std::{borrow::Cow, collections::hash_map::Entry};

use foldhash::HashMap;
use uuid::fmt::Hyphenated;
use whyledger_schema::json::excerpt;

use super::{event::Event, path::Path, syntax::uuid, walker::Walker};
use crate::telemetry::EventType;

const IDENTIFIERS: [&str; 2] = ["content_id", "content_url"];

/// What matters about an event at either end of a link.
struct End<'a, 'p> {
    at: Path<'p>,
    known_type: Option<EventType>,
    /// In the order of [`IDENTIFIERS`].
    content: [Option<Cow<'a, str>>; 2],
}

struct Link<'a, 'p> {
    child: End<'a, 'p>,
    member: &'static str,
    parent_id: Hyphenated,
    parent_type: EventType,
}

#[derive(Default)]
pub(super) struct Links<'a, 'p> {
    by_id: HashMap<Hyphenated, End<'a, 'p>>,
    /// Checked last, because a parent may come later in the list than its child.
    stated: Vec<Link<'a, 'p>>,
    presentation_by_token: HashMap<Cow<'a, str>, Hyphenated>,
}

impl<'a, 'p> Links<'a, 'p> {
    pub fn add(&mut self, walker: &mut Walker, event: &Event<'a, 'p>) {
        let (at, known_type) = (event.object.at, event.known_type);
        let end = || End { at, known_type, content: IDENTIFIERS.map(|n| event.identifier(n)) };
        let id_in = |member| uuid(&event.object.text(member)?);

        match id_in("id").map(|id| self.by_id.entry(id)) {
            Some(Entry::Vacant(place)) => _ = place.insert(end()),
            Some(Entry::Occupied(first)) => {
                let (id, first) = (first.key(), first.get().at.pointer());
                walker.breach(at.member("id"), format_args!("{id} is already the id of {first}"));
            }
            None => {}
        }

        let (member, parent_type) = match known_type {
            Some(EventType::Engaged) => ("presentation_id", EventType::Presented),
            Some(EventType::Presented) => ("citation_id", EventType::Cited),
            _ => return,
        };
        let Some(parent_id) = id_in(member) else { return };
        self.stated.push(Link { child: end(), member, parent_id, parent_type });

        if let Some(token) = event.object.text("ctx_token").filter(|_| event.is(EventType::Engaged))
        {
            let first = *self.presentation_by_token.entry(token).or_insert(parent_id);
            if first != parent_id {
                let why = format_args!("this click token already goes with presentation {first}");
                walker.breach(at.member("ctx_token"), why);
            }
        }
    }

    pub fn check(&self, walker: &mut Walker) {
        for Link { child, member, parent_id, parent_type } in &self.stated {
            let at = child.at.member(member);
            let parent = self.by_id.get(parent_id);
            let Some(parent) = parent.filter(|end| end.known_type == Some(*parent_type)) else {
                let why =
                    format_args!("no {parent_type} event of this session has the id {parent_id}");
                walker.breach(at, why);
                continue;
            };
            for (name, ends) in IDENTIFIERS.iter().zip(child.content.iter().zip(&parent.content)) {
                if let (Some(own), Some(other)) = ends
                    && own != other
                {
                    let (own, other) = (excerpt(own), excerpt(other));
                    let why = format_args!(
                        "this names a {parent_type} event about other content: its \"{name}\" is {other}, not {own}"
                    );
                    walker.breach(at, why);
                }
            }
        }
    }
}
