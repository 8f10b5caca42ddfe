//! Content owners, and the agents that let their tokens be resolved. Each change is an audit record.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::telemetry::Owners;
use whyledger_ledger::Sealer;
use whyledger_query::{Topic, View};
use whyledger_schema::{Action, Control, Owner, check_id, json::excerpt, limits};

use crate::{Error, Ledger, Result, Right};

/// What the operator has registered.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registry {
    /// The content owners, in order of name.
    pub owners: Vec<Owner>,
    /// The `agent_id`s whose tokens may be resolved.
    pub resolving_agents: BTreeSet<String>,
}

pub(crate) fn owners(view: &View) -> Result<Owners> {
    let registered = view.actions(Topic::Action(Action::Owner))?.into_iter();
    let latest: BTreeMap<_, _> = registered
        .filter_map(|(_, control)| control.owner.map(|owner| (owner.name.clone(), *owner)))
        .collect();
    Ok(Owners::new(latest.into_values().collect()))
}

pub(crate) fn check_registered(owners: &Owners, name: &str) -> Result<()> {
    let unknown =
        || Error::NotFound(format!("no content owner is registered as {}", excerpt(name)));
    owners.named(name).map(drop).ok_or_else(unknown)
}

pub(super) fn is_resolving(view: &View, agent: &str) -> Result<bool> {
    view.is_switched_on([Action::ResolutionOn, Action::ResolutionOff], &producer(agent))
        .map_err(Into::into)
}

fn producer(agent: &str) -> String {
    format!("agent:{agent}")
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let why = |_| format!("a name has 1 to {} bytes and no control character", limits::NAME_BYTES);
    names.into_iter().try_for_each(check_id).map_err(why).map_err(Error::Invalid)
}

impl Ledger {
    /// The content owners, and the agents that have opted in to the resolution of their tokens.
    pub fn telemetry_registry(&self) -> Result<Registry> {
        let view = self.view_for(Right::Audit)?;
        let mut resolving_agents = BTreeSet::new();
        for (_, control) in view.actions(Topic::Action(Action::ResolutionOn))? {
            let agent = control.producer.as_deref().and_then(|name| name.strip_prefix("agent:"));
            if let Some(agent) = agent
                && is_resolving(&view, agent)?
            {
                resolving_agents.insert(agent.into());
            }
        }
        Ok(Registry { owners: owners(&view)?.all, resolving_agents })
    }

    /// Registers a content owner, in the place of any earlier registration under its name. Verify
    /// its claims first: a manifest proves none. Events that came before are its own as well.
    pub fn register_owner(&self, owner: Owner) -> Result<Owner> {
        self.require(Right::Administer)?;
        let claims = owner.domains.iter().chain(&owner.prefixes);
        check_names(claims.clone().chain([&owner.name]).map(String::as_str))?;
        if claims.count() > limits::TAGS {
            let why = format!("an owner has at most {} domains and prefixes", limits::TAGS);
            return Err(Error::Invalid(why));
        }
        self.administer(|admission| {
            let owners = owners(&admission.view)?;
            let owner = owners.admit(owner.clone()).map_err(Error::Invalid)?;
            if owners.named(&owner.name) != Some(&owner) {
                let signal =
                    Sealer::audit_signal(Action::Owner, None, "A content owner is registered");
                let control = Control::action(Action::Owner, Vec::new());
                admission
                    .write_own(&signal, Control { owner: Some(owner.clone().into()), ..control })?;
            }
            Ok(owner)
        })
    }

    /// Records that the agent with this `agent_id` opts in to the resolution of its tokens, or out.
    pub fn set_token_resolution(&self, agent: &str, is_on: bool) -> Result<()> {
        self.require(Right::Administer)?;
        check_names([agent])?;
        let (action, rationale) = match is_on {
            true => (Action::ResolutionOn, "An agent lets its tokens be resolved"),
            false => (Action::ResolutionOff, "An agent's tokens are resolved no more"),
        };
        self.administer(|admission| {
            if is_resolving(&admission.view, agent)? != is_on {
                let control = Control {
                    producer: Some(producer(agent)),
                    ..Control::action(action, Vec::new())
                };
                admission.write_own(&Sealer::audit_signal(action, None, rationale), control)?;
            }
            Ok(())
        })
    }
}
