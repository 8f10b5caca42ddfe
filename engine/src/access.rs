//! What a handle may do. Embedded, whoever can write the files is trusted; over HTTP the token decides.

use std::sync::Arc;

use whyledger_ledger::Sealer;
use whyledger_query::{Reads, View};
use whyledger_schema::{Action, Control, Grant, Role, Seq, Visibility};

use crate::{Error, Ledger, Result};

/// What an operation needs of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// Get reports on the use of content. It is the only right of a token bound to a content owner.
    Report,
    /// Ask questions, and get checkpoints and proofs.
    Query,
    /// Append records.
    Append,
    /// Audit gaps, export, verify, and fetch tiles.
    Audit,
    /// Erase, import PROV, and manage tokens, keys, holds and the roster.
    Administer,
}

impl Right {
    /// The roles that have it.
    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Report | Self::Query => Role::ALL,
            Self::Append => &[Role::Writer, Role::Admin],
            Self::Audit => &[Role::Auditor, Role::Admin],
            Self::Administer => &[Role::Admin],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Access {
    /// The record that made the token, if a token is in use.
    pub token: Option<Seq>,
    pub grant: Grant,
    /// The restricted bodies that the token has read and that are not on record yet.
    reads: Option<Arc<Reads>>,
}

impl Access {
    pub fn owner() -> Self {
        Self { token: None, grant: Grant::new(Role::Admin, None), reads: None }
    }

    pub fn of_token(id: Seq, grant: Grant) -> Self {
        Self {
            token: Some(id),
            reads: (grant.clearance == Visibility::Restricted).then(Arc::default),
            grant,
        }
    }

    pub fn is_admin(&self) -> bool {
        self.grant.role == Role::Admin
    }

    #[inline]
    pub fn may_write_as(&self, producer: &str) -> bool {
        self.is_admin() || self.grant.producers.iter().any(|pattern| matches(pattern, producer))
    }

    /// `view` as this handle may see it.
    #[inline]
    pub fn restrict(&self, view: View) -> View {
        let audits = Right::Audit.roles().contains(&self.grant.role);
        view.for_reader(self.grant.clearance, audits).noting(self.reads.clone())
    }
}

impl Ledger {
    /// Fails unless this handle has the right. Every method checks for itself; this is for
    /// refusing a request before its body is read.
    #[inline]
    pub fn require(&self, right: Right) -> Result<()> {
        let Grant { role, ref owner, .. } = self.access.grant;
        if owner.is_some() && right != Right::Report {
            let why = "a token that is bound to a content owner gets only that owner's telemetry";
            return Err(Error::Forbidden(why.into()));
        }
        if right.roles().contains(&role) {
            return Ok(());
        }
        let roles = right.roles().iter().map(|role| role.name()).collect::<Vec<_>>().join(" or ");
        Err(Error::Forbidden(format!("this needs the role {roles}, and the token's is {role}")))
    }

    /// A handle for someone without a token, who can resolve a `ctx_token` and do nothing else.
    pub fn for_stranger(&self) -> Self {
        // No owner has the empty name.
        let grant = Grant { owner: Some(String::new()), ..Grant::new(Role::Reader, None) };
        self.with_access(Access { token: None, grant, reads: None })
    }

    /// The same handle, but free to write as an importer does: as whomever a document names. Whether
    /// the token may send that document has been settled.
    pub(crate) fn as_importer(&self) -> Self {
        let Access { token, grant, reads } = &*self.access;
        let grant = Grant { producers: vec!["*".into()], ..grant.clone() };
        self.with_access(Access { token: *token, grant, reads: reads.clone() })
    }

    pub(crate) fn with_access(&self, access: Access) -> Self {
        Self { shared: self.shared.clone(), access: Arc::new(access) }
    }

    /// The ledger with nothing hidden, for decisions whose grounds the reader is not shown.
    pub(crate) fn omniscient_view(&self) -> Result<View> {
        Ok(View::latest(self.log(), Visibility::Restricted)?)
    }

    /// What this handle may do.
    pub fn grant(&self) -> &Grant {
        &self.access.grant
    }

    /// Whether it may acknowledge gaps, as one reviewer or another.
    pub fn may_acknowledge(&self) -> bool {
        let may_fit = |pattern: &String| {
            pattern.starts_with("reviewer:")
                || pattern.split_once('*').is_some_and(|(start, _)| "reviewer:".starts_with(start))
        };
        self.require(Right::Audit).is_ok()
            && (self.access.is_admin() || self.grant().producers.iter().any(may_fit))
    }

    /// The id of the token that this handle acts under.
    pub fn token_id(&self) -> Option<Seq> {
        self.access.token
    }

    /// Whether [`record_reads`](Self::record_reads) has anything to write.
    pub fn has_unrecorded_reads(&self) -> bool {
        self.access.reads.as_ref().is_some_and(|reads| !reads.lock().is_empty())
    }

    /// Writes one audit entry for the restricted bodies that this handle's token has read since
    /// the last. Call it before passing them on, and pass nothing on if it fails.
    pub fn record_reads(&self) -> Result<()> {
        let mut read = self
            .access
            .reads
            .as_ref()
            .map(|reads| std::mem::take(&mut *reads.lock()))
            .unwrap_or_default();
        if read.is_empty() {
            return Ok(());
        }
        read.sort_unstable();
        read.dedup();
        let signal = Sealer::audit_signal(Action::Read, None, "A token reads restricted bodies");
        let control = Control { read, ..Control::action(Action::Read, Vec::new()) };
        self.administer(|admission| admission.write_own(&signal, control.clone()).map(drop))
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, text, fits) in [
            ("agent:scorer", "agent:scorer", true),
            ("agent:scorer", "agent:scorer2", false),
            ("agent:*", "agent:x", true),
            ("agent:*", "reviewer:agent:x", false),
            ("*:ci-*-eu", "tool:ci-7-eu", true),
            ("*:ci-*-eu", "tool:ci-eu", false),
            ("a*a", "a", false),
        ] {
            assert_eq!(super::matches(pattern, text), fits, "{pattern} on {text}");
        }
    }
}
