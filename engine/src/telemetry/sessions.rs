//! Sessions as the standard's SDKs start, fill and end them, and the resolution of their tokens.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use whyledger_formats::{
    Format,
    telemetry::{self, Event, Resolution, SESSION, Sender, Session, TOKEN},
};
use whyledger_ledger::random_bytes;
use whyledger_query::{Filter, Topic, View};
use whyledger_schema::{Code, Fault, Time, json::excerpt};

use super::{fingerprint, gather, labelled, registry};
use crate::{Error, Imported, Ledger, Result, Right, import};

/// All that is said of a `ctx_token` that is not resolved, whatever the reason.
pub const UNRESOLVED: &str = "this token cannot be resolved";

/// What was made of telemetry, in the words that the standard's SDKs expect.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Received {
    /// The session that it is about, if any.
    pub session_id: Option<String>,
    /// The events that were new.
    pub events_created: u64,
    /// All that was stored.
    #[serde(flatten)]
    pub imported: Imported,
}

fn of_session(session: &str) -> Filter {
    labelled(vec![(SESSION, session.to_ascii_lowercase())])
}

fn documents_of(session: &str) -> Filter {
    Filter { kinds: vec!["evidence".into()], ..of_session(session) }
}

fn events(view: &View, filter: &Filter) -> Result<Vec<Event>> {
    Ok(gather(view, filter, Event::of_record)?.into_iter().map(|(_, event)| event).collect())
}

/// The agents that a session's documents have named, erased or not.
pub(super) fn agents_of(view: &View, session: &str) -> Result<BTreeSet<String>> {
    let naming = view.actions(Topic::Holding(&fingerprint(view, "agents", session)))?;
    Ok(naming
        .into_iter()
        .filter_map(|(_, control)| Some(control.producer?.strip_prefix("agent:")?.into()))
        .collect())
}

/// Whether an event has been erased of which this is the [gate](Event::gate).
fn has_lost(view: &View, gate: &str) -> Result<bool> {
    let mut events =
        view.candidates(Topic::Holding(&fingerprint(view, "gate", gate)), 0)?.into_iter();
    events.try_fold(false, |found, seq| Ok(found || view.marks(seq)?.erasure.is_some()))
}

fn rebuild(view: &View, id: &str) -> Result<Session> {
    let mut session = Session::default();
    let documents = gather(view, &documents_of(id), |record| {
        Sender::of_record(record).map(|_| session.merge(record.body.value))
    })?;
    let events = events(view, &of_session(id))?;
    if documents.is_empty() && events.is_empty() {
        return Err(Error::NotFound(format!("no session has the id {}", excerpt(id))));
    }
    session.fill("schema_version", "1.0");
    session.fill("session_id", id);
    session.add_events(events);
    Ok(session)
}

impl Ledger {
    /// Takes a session document, an event or a batch, as [`import`](Self::import) does.
    pub fn receive_telemetry(&self, json: &[u8]) -> Result<Received> {
        self.require(Right::Append)?;
        let bytes = import::read(json)?;
        let input = import::split(&bytes, Some(Format::Telemetry));
        self.import_telemetry(&input.map_err(|fault| self.refuse(vec![fault]))?)
    }

    fn read_request(&self, json: &[u8]) -> Result<Session> {
        self.require(Right::Append)?;
        let bytes = import::read(json)?;
        let mut session = import::as_text(&bytes)
            .and_then(Session::of_request)
            .map_err(|fault| self.refuse(vec![fault]))?;
        session.fill("schema_version", "1.0");
        Ok(session)
    }

    /// Starts a session that has the members of the JSON object `request`, and gives it an id.
    pub fn start_session(&self, request: &[u8]) -> Result<Received> {
        let mut session = self.read_request(request)?;
        let id = uuid::Builder::from_random_bytes(random_bytes()).into_uuid();
        session.fill("session_id", &id.to_string());
        session.fill("started_at", Time::now().as_str());
        self.receive_telemetry(session.to_json().get().as_bytes())
    }

    /// Ends the session that the JSON object `request` names. Its events may still come.
    pub fn end_session(&self, request: &[u8]) -> Result<Received> {
        let mut session = self.read_request(request)?;
        let missing =
            || self.refuse(vec![Fault::new(Code::MissingMember, "", "\"session_id\" is required")]);
        let known =
            rebuild(&self.omniscient_view()?, &session.text("session_id").ok_or_else(missing)?)?;
        for member in ["started_at", "ended_at"] {
            session.fill(member, &known.text(member).unwrap_or_else(|| Time::now().to_string()));
        }
        self.receive_telemetry(session.to_json().get().as_bytes())
    }

    /// A session's document, put together from all that was sent for it in any shape.
    pub fn session_document(&self, id: &str) -> Result<Box<RawValue>> {
        Ok(rebuild(&self.view()?, id)?.to_json())
    }

    /// What the holder of a `ctx_token` may know of its click. It is not found unless the agent has
    /// opted in and has bound the token to exactly one presentation; the error does not say which.
    pub fn resolve_ctx_token(&self, token: &str) -> Result<Resolution> {
        let (view, hash) = (self.view_for(Right::Report)?, telemetry::token_hash(token));
        let unknown = || Error::NotFound(UNRESOLVED.into());
        // The gates go by all that is known, not only by what this reader may see.
        let all = self.omniscient_view()?;
        let holders = events(&all, &labelled(vec![(TOKEN, hash.clone())]))?;
        let session = Event::session_of_token(&holders, &hash).ok_or_else(unknown)?;
        let agents = agents_of(&all, session)?;
        let mut choices = agents.iter().map(|agent| registry::is_resolving(&all, agent));
        if has_lost(&all, &hash)?
            || !choices
                .try_fold(!agents.is_empty(), |all, choice| choice.map(|is_on| all && is_on))?
        {
            return Err(unknown());
        }
        let is_turn = |event: &Event| !event.is_about_content();
        let mut known = events(&all, &of_session(session))?;
        // With a turn erased, its privacy level is not known, and so counts as minimal.
        let knows_levels = !has_lost(&all, session)?;
        known.retain(|event| is_turn(event) && knows_levels);
        known.extend(
            events(&view, &of_session(session))?.into_iter().filter(|event| !is_turn(event)),
        );
        Resolution::of(&hash, &known, &registry::owners(&view)?).ok_or_else(unknown)
    }
}
