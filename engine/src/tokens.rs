//! Tokens. Each is an audit record that holds only its hash, so making or revoking one takes
//! effect in every process at once.

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Sealer, random_bytes};
use whyledger_query::{Topic, View};
use whyledger_schema::{
    Action, Control, Grant, Hash, Producer, ProducerType, Role, Seq, Visibility, json::excerpt,
    time,
};

use crate::{
    Error, Ledger, Result,
    access::{Access, Right},
    options::is_org,
    telemetry,
};

const PREFIX: &str = "wl_";
const MAX_PATTERNS: usize = 1000;

/// A token as the ledger knows it, without its secret.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// The `seq` of the record that made it, by which records and `revoke` name it.
    pub id: Seq,
    /// What it may do.
    pub role: Role,
    /// The highest level of body that it may read.
    pub clearance: Visibility,
    /// The producers that it may write as.
    pub producers: Vec<String>,
    /// The content owner that it is bound to.
    pub owner: Option<String>,
    /// When it was made.
    pub created_at: String,
    /// When it ends, if it does.
    pub expires_at: Option<String>,
    /// Whether it was revoked.
    pub revoked: bool,
}

/// A token that has just been made. Its secret is never shown again.
#[derive(Clone, Serialize, JsonSchema)]
pub struct NewToken {
    /// The secret, to send as `Authorization: Bearer`.
    pub token: String,
    /// What the ledger keeps of it.
    #[serde(flatten)]
    pub details: Token,
}

impl Token {
    /// The organization whose ledger can check this secret.
    pub fn org_of(secret: &str) -> Option<&str> {
        Some(secret.strip_prefix(PREFIX)?.rsplit_once('_')?.0).filter(|org| is_org(org))
    }

    fn read(view: &View, id: Seq, grant: Grant) -> Result<Self> {
        let Grant { role, clearance, producers, owner, expires } = grant;
        let (created_at, revoked) =
            (view.record(id)?.recorded_at().into(), view.marks(id)?.ending.is_some());
        Ok(Self {
            id,
            role,
            clearance,
            producers,
            owner,
            created_at,
            expires_at: expires.map(time::format),
            revoked,
        })
    }
}

/// A secret that nobody can guess: 32 random bytes, in hex.
pub fn random_name() -> String {
    const_hex::encode(random_bytes::<32>())
}

fn fingerprint(secret: &str) -> String {
    const_hex::encode(Hash::of(&[secret.as_bytes()]).0)
}

fn check(grant: &Grant) -> Result<(), String> {
    let could_match = |pattern: &str| match pattern.split_once('*') {
        Some((start, _)) => {
            ProducerType::of(start).is_some()
                || ProducerType::ALL.iter().any(|t| t.name().starts_with(start))
        }
        None => pattern.parse::<Producer>().is_ok(),
    };
    let is_usable = |pattern: &&String| {
        pattern.len() <= whyledger_schema::limits::NAME_BYTES && could_match(pattern)
    };
    if let Some(pattern) = grant.producers.iter().find(|pattern| !is_usable(pattern)) {
        return Err(format!(
            "no producer can match {}; a pattern is like \"agent:scorer\" or \"agent:*\"",
            excerpt(pattern)
        ));
    }
    match (grant.role, grant.producers.len()) {
        (role, _) if grant.owner.is_some() && role != Role::Reader => {
            Err("a token that is bound to a content owner has the role reader".into())
        }
        (Role::Writer, 0) => {
            Err("a writer needs at least one producer pattern, such as \"agent:*\"".into())
        }
        (_, count) if count > MAX_PATTERNS => {
            Err(format!("a token has at most {MAX_PATTERNS} producer patterns"))
        }
        _ if grant.expires.is_some_and(|expires| expires <= time::now()) => {
            Err("the expiry is in the past".into())
        }
        _ => Ok(()),
    }
}

impl Ledger {
    /// Makes a token.
    pub fn create_token(&self, grant: Grant) -> Result<NewToken> {
        self.require(Right::Administer)?;
        check(&grant).map_err(Error::Invalid)?;
        if grant.clearance > self.access.grant.clearance {
            return Err(Error::Forbidden("a token cannot grant a clearance above its own".into()));
        }
        if let Some(name) = &grant.owner {
            telemetry::check_registered(&telemetry::owners(&self.view()?)?, name)?;
        }
        let token = format!("{PREFIX}{}_{}", self.org(), random_name());
        let signal = Sealer::audit_signal(
            Action::TokenCreate,
            None,
            &format!("A token with the role {} is made", grant.role),
        );
        let control = Control {
            fingerprint: Some(fingerprint(&token)),
            grant: Some(grant.clone()),
            ..Control::action(Action::TokenCreate, Vec::new())
        };
        let (id, _) = self.administer(|admission| admission.write_own(&signal, control.clone()))?;
        Ok(NewToken { token, details: Token::read(&self.view_for(Right::Administer)?, id, grant)? })
    }

    /// Makes an admin token, unless the ledger has ever had a token.
    pub fn first_token(&self) -> Result<Option<NewToken>> {
        self.tokens()?
            .is_empty()
            .then(|| self.create_token(Grant::new(Role::Admin, None)))
            .transpose()
    }

    /// The id of the token with this secret.
    pub fn token_id_of(&self, secret: &str) -> Result<Seq> {
        let made = self
            .view_for(Right::Administer)?
            .actions(Topic::Naming(Action::TokenCreate, &fingerprint(secret)))?
            .pop();
        made.map(|(id, _)| id).ok_or_else(|| {
            Error::NotFound("that is neither a token of this ledger nor the id of one".into())
        })
    }

    /// Every token ever made, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let view = self.view_for(Right::Administer)?;
        let made = view.actions(Topic::Action(Action::TokenCreate))?;
        made.into_iter()
            .filter_map(|(id, control)| Some(Token::read(&view, id, control.grant?)))
            .collect()
    }

    /// Ends a token. Revoking it again does nothing.
    pub fn revoke_token(&self, id: Seq) -> Result<Token> {
        self.require(Right::Administer)?;
        self.administer(|admission| {
            let view = &admission.view;
            let grant = if id < view.size() { view.control(id)?.grant } else { None };
            let token = Token::read(
                view,
                id,
                grant.ok_or_else(|| Error::NotFound(format!("no token has the id {id}")))?,
            )?;
            if !token.revoked {
                let signal = Sealer::audit_signal(Action::TokenRevoke, None, "A token is revoked");
                admission.write_own(&signal, Control::action(Action::TokenRevoke, vec![id]))?;
            }
            Ok(Token { revoked: true, ..token })
        })
    }

    /// A handle that can do only what this token allows, and marks what it writes with the token.
    /// The token is checked now, so take a new handle for each request, and call
    /// [`record_reads`](Self::record_reads) before passing on what it has read.
    pub fn authenticate(&self, secret: &str) -> Result<Self> {
        let view = View::latest(self.log(), Visibility::Public)?;
        let made = view.actions(Topic::Naming(Action::TokenCreate, &fingerprint(secret)))?.pop();
        let Some((id, Control { grant: Some(grant), .. })) = made else {
            return Err(Error::Unauthenticated);
        };
        if view.marks(id)?.ending.is_some()
            || grant.expires.is_some_and(|expires| expires <= time::now())
        {
            return Err(Error::Unauthenticated);
        }
        Ok(self.with_access(Access::of_token(id, grant)))
    }
}
