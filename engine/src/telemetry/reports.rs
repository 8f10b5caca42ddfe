//! What content owners are shown. A token bound to an owner reaches nothing but this, for that owner.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use whyledger_formats::telemetry::{self, ADAPTER, Event, EventType, Owners, Ownership, Usage};
use whyledger_query::{Filter, View, WalkOptions};
use whyledger_schema::{Seq, json::excerpt, time::Micros};

use super::{gather, registry, sessions::agents_of};
use crate::{Error, Ledger, Result, Right};

/// A span of time, both ends included; an end that is missing is open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    /// Its first instant.
    pub since: Option<Micros>,
    /// Its last instant.
    pub until: Option<Micros>,
}

/// An event about an owner's content.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OwnedEvent {
    /// The id of its record.
    pub record: String,
    /// Its session.
    pub session_id: Option<String>,
    /// The agent that its document names, or else its session.
    pub agent_id: Option<String>,
    /// The SHA-256 of the token with which a destination reported it.
    pub ctx_token_hash: Option<String>,
    /// The event, as it is stored.
    #[schemars(with = "Value")]
    pub event: Box<RawValue>,
}

/// A page of an owner's events, in the order of the ledger.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct OwnedEvents {
    /// The events.
    pub events: Vec<OwnedEvent>,
    /// Where the next page starts, if there is one.
    pub next: Option<Seq>,
}

fn content_events(Period { since, until }: Period) -> Filter {
    use EventType::*;
    let kinds = [Retrieved, Grounded, Cited, Presented, Engaged];
    let kinds = kinds.into_iter().map(|kind| telemetry::kind_of(Some(kind)).into()).collect();
    Filter { kinds, producer: Some(ADAPTER.into()), since, until, ..Filter::default() }
}

impl Ledger {
    /// The view, the owners, and the one owner that is asked for or that the token is bound to.
    fn report_for<'a>(&'a self, asked: Option<&'a str>) -> Result<(View, Owners, Option<&'a str>)> {
        let (view, bound) = (self.view_for(Right::Report)?, self.access.grant.owner.as_deref());
        if let Some(bound) = bound.filter(|bound| asked.is_some_and(|asked| asked != *bound)) {
            return Err(Error::Forbidden(format!("this token sees only {}", excerpt(bound))));
        }
        let owners = registry::owners(&view)?;
        let name = bound.or(asked);
        name.iter().try_for_each(|name| registry::check_registered(&owners, name))?;
        Ok((view, owners, name))
    }

    /// How each owner's content was used, or one owner's, by the events whose timestamps lie in
    /// `period`. It counts occurrences, however many events report each.
    pub fn content_usage(&self, owner: Option<&str>, period: Period) -> Result<Usage> {
        let (view, owners, only) = self.report_for(owner)?;
        let mut filter = content_events(period);
        filter.kinds.push(telemetry::kind_of(Some(EventType::TurnStarted)).into());
        let events = gather(&view, &filter, |record| {
            let event = Event::of_record(record)?;
            let is_wanted = only.is_none_or(|name| owners.of(&event).concerns(name));
            (is_wanted || event.is(EventType::TurnStarted)).then_some(event)
        })?;
        let events: Vec<_> = events.into_iter().map(|(_, event)| event).collect();
        Ok(Usage::count(&events, &owners, only))
    }

    /// At most `limit` of the events about one owner's content, from the position `from` onwards.
    pub fn owner_events(
        &self,
        owner: Option<&str>,
        period: Period,
        from: Seq,
        limit: usize,
    ) -> Result<OwnedEvents> {
        let (view, owners, name) = self.report_for(owner)?;
        let name = name.ok_or_else(|| Error::Invalid("name the content owner".into()))?;
        let (filter, mut page) = (content_events(period), OwnedEvents::default());
        let mut options = WalkOptions {
            limit: Some(limit.max(1000)),
            next: Some(view.page_from(from)),
            ..WalkOptions::default()
        };
        while options.next.is_some() && page.next.is_none() {
            options.next = view.for_each_match(&filter, &options, |record, _| {
                let is_its = |event: &Event| matches!(owners.of(event), Ownership::Of(owner) if owner.name == name);
                let Some(Event { sender, json, .. }) = Event::of_record(record).filter(is_its) else { return Ok(()) };
                if page.events.len() == limit {
                    page.next.get_or_insert(record.stamp.seq);
                    return Ok(());
                }
                let of_session = sender.session.as_ref().map(|session| agents_of(&view, session)).transpose()?;
                page.events.push(OwnedEvent {
                    record: record.stated.header.id.into(),
                    session_id: sender.session,
                    agent_id: sender.agent.or_else(|| of_session?.pop_first()),
                    ctx_token_hash: sender.token,
                    event: RawValue::from_string(json).unwrap_or_default(),
                });
                Ok::<_, Error>(())
            })?;
        }
        Ok(page)
    }
}
