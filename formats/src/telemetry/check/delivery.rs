//! The three shapes that deliver events, and what each asks of the events in it.

use super::{
    event::{self, Event},
    links::Links,
    path::Path,
    walker::{Object, Walker},
};
use crate::telemetry::{EventType, Shape};

pub(super) fn check(
    walker: &mut Walker,
    root: &Object<'_, '_>,
    shape: Shape,
    is_later_minor: bool,
) {
    let events_at = root.at.member("events");
    let mut envelope = Envelope::of(root);
    match shape {
        Shape::Event => {
            let json = walker.require(root, "event");
            let at = root.at.member("event");
            if let Some(event) = json.and_then(|j| event::check(walker, j, at, is_later_minor)) {
                envelope.admit(walker, &event);
            }
        }
        Shape::Batch => {
            let Some(events) = walker.require(root, "events") else { return };
            walker.refuse_empty_list(events, events_at);
            for (index, json) in walker.list(events, events_at) {
                let event = event::check(walker, json, events_at.element(index), is_later_minor);
                event.inspect(|event| envelope.admit(walker, event));
            }
        }
        _ => {
            let mut links = Links::default();
            for (index, json) in walker.list(root.get("events").unwrap_or("[]"), events_at) {
                let event = event::check(walker, json, events_at.element(index), is_later_minor);
                let Some(event) = event else { continue };
                require_presentation(walker, &event);
                links.add(walker, &event);
            }
            links.check(walker);
        }
    }
}

/// Without a click token on an envelope, only this ties an engagement to what was shown.
fn require_presentation(walker: &mut Walker, event: &Event<'_, '_>) {
    if event.is(EventType::Engaged) {
        walker.require(&event.object, "presentation_id");
    }
}

struct Envelope {
    has_click_token: bool,
    /// Whether an event other than a retrieval would be a new fault.
    owes_session: bool,
}

impl Envelope {
    fn of(root: &Object<'_, '_>) -> Self {
        Self {
            has_click_token: root.get("ctx_token").is_some(),
            owes_session: root.get("session_id").is_none(),
        }
    }

    fn admit(&mut self, walker: &mut Walker, event: &Event<'_, '_>) {
        if self.has_click_token {
            if !event.is(EventType::Engaged) {
                let why = "an envelope with \"ctx_token\" holds only content_engaged events";
                walker.breach(event.object.at, why);
            }
            return;
        }
        require_presentation(walker, event);
        if !event.is(EventType::Retrieved) && std::mem::take(&mut self.owes_session) {
            let why = "an envelope needs \"session_id\" or \"ctx_token\", unless all its events are retrievals";
            walker.breach(Path::Root, why);
        }
    }
}
