//! What a handle may do. Embedded, whoever can write the files is trusted; over HTTP the token decides.

use whyledger_schema::{Grant, Role, Seq, Visibility};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Right {
    Query,
    Append,
    Audit,
    Administer,
}

#[derive(Debug)]
pub(crate) struct Access {
    /// The record that made the token, if a token is in use.
    pub token: Option<Seq>,
    pub grant: Grant,
}

impl Access {
    pub fn owner() -> Self {
        let grant = Grant {
            role: Role::Admin,
            clearance: Visibility::Restricted,
            producers: Vec::new(),
            expires: None,
        };
        Self { token: None, grant }
    }

    pub fn is_admin(&self) -> bool {
        self.grant.role == Role::Admin
    }

    #[inline]
    pub fn require(&self, right: Right) -> Result<()> {
        let needed = match (right, self.grant.role) {
            (Right::Query, _)
            | (_, Role::Admin)
            | (Right::Append, Role::Writer)
            | (Right::Audit, Role::Auditor) => return Ok(()),
            (Right::Append, _) => "writer or admin",
            (Right::Audit, _) => "auditor or admin",
            (Right::Administer, _) => "admin",
        };
        Err(Error::Forbidden(format!(
            "this needs the role {needed}, and the token's is {}",
            self.grant.role
        )))
    }

    #[inline]
    pub fn may_write_as(&self, producer: &str) -> bool {
        self.is_admin() || self.grant.producers.iter().any(|pattern| matches(pattern, producer))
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
