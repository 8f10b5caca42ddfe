//! Whose content an event is about.

use foldhash::HashMap;
use whyledger_schema::{Owner, json::excerpt};

use super::Event;

/// The registered owners, by what each has claimed.
#[derive(Debug, Default)]
pub struct Owners {
    /// In order of name.
    pub all: Vec<Owner>,
    by_domain: HashMap<String, usize>,
    /// Longest first.
    by_prefix: Vec<(String, usize)>,
}

/// Whose an event is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership<'a> {
    /// Nobody has registered for it yet.
    Unknown,
    /// One owner's.
    Of(&'a Owner),
    /// Its URL is one owner's and its id another's, so neither gets it.
    Disputed([&'a Owner; 2]),
}

impl Ownership<'_> {
    /// Whether the owner with this name has the event, or a claim to it.
    pub fn concerns(self, name: &str) -> bool {
        match self {
            Self::Unknown => false,
            Self::Of(owner) => owner.name == name,
            Self::Disputed(both) => both.iter().any(|owner| owner.name == name),
        }
    }
}

impl Owners {
    /// Arranges owners whose claims are distinct.
    pub fn new(mut all: Vec<Owner>) -> Self {
        all.sort_by(|a, b| a.name.cmp(&b.name));
        let mut owners = Self::default();
        for (index, owner) in all.iter().enumerate() {
            owners.by_domain.extend(owner.domains.iter().map(|domain| (domain.clone(), index)));
            owners.by_prefix.extend(owner.prefixes.iter().map(|prefix| (prefix.clone(), index)));
        }
        owners.by_prefix.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Self { all, ..owners }
    }

    /// The owner with this name.
    pub fn named(&self, name: &str) -> Option<&Owner> {
        self.all.iter().find(|owner| owner.name == name)
    }

    /// `owner` as it is to be registered, or why it cannot be.
    pub fn admit(&self, mut owner: Owner) -> Result<Owner, String> {
        for domain in &mut owner.domains {
            let bare = domain.trim().trim_start_matches("*.").trim_end_matches('.').to_lowercase();
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            if bare.is_empty() || !bare.chars().all(is_plain) {
                let example = "such as \"example.com\"; give an international one as xn--";
                return Err(format!("{} is not a domain, {example}", excerpt(domain)));
            }
            *domain = bare;
        }
        if owner.prefixes.iter().any(|prefix| prefix.trim().is_empty()) {
            return Err("an empty prefix would claim every content id".into());
        }
        for other in self.all.iter().filter(|other| other.name != owner.name) {
            let domain = owner.domains.iter().find(|domain| other.domains.contains(domain));
            let prefix = || owner.prefixes.iter().find(|prefix| other.prefixes.contains(prefix));
            if let Some(claim) = domain.or_else(prefix) {
                return Err(format!(
                    "{} is registered to {}",
                    excerpt(claim),
                    excerpt(&other.name)
                ));
            }
        }
        Ok(owner)
    }

    /// Goes by the nearest registered domain at or above the URL's host, and by the longest
    /// registered prefix of the content id. The two rank equally.
    pub fn of(&self, event: &Event) -> Ownership<'_> {
        let by_url = event.host().and_then(|host| {
            let above = std::iter::successors(Some(&*host), |host| Some(host.split_once('.')?.1));
            above.filter_map(|domain| self.by_domain.get(domain)).next().copied()
        });
        let by_id = event.content_id.as_ref().and_then(|id| {
            self.by_prefix.iter().find(|(prefix, _)| id.starts_with(prefix)).map(|claim| claim.1)
        });
        match (by_url, by_id) {
            _ if !event.is_about_content() => Ownership::Unknown,
            (Some(a), Some(b)) if a != b => Ownership::Disputed([&self.all[a], &self.all[b]]),
            (Some(index), _) | (_, Some(index)) => Ownership::Of(&self.all[index]),
            (None, None) => Ownership::Unknown,
        }
    }
}

impl Event {
    pub(super) fn host(&self) -> Option<String> {
        let url = fluent_uri::Uri::parse(self.url.as_deref()?).ok()?;
        Some(url.authority()?.host().trim_end_matches('.').to_ascii_lowercase())
    }
}
