//! Who is signed in. A browser holds only a random name for its token, which opens the console and
//! not the API, and means nothing once it signs out or the server stops.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, HeaderName, header};
use parking_lot::Mutex;
use whyledger::Hash;

use crate::limits::{SESSION, SESSIONS_PER_TOKEN};

const COOKIE: &str = "whyledger";

struct Session {
    token: String,
    since: Instant,
    /// A ticket begins sessions, and is none itself.
    is_ticket: bool,
}

pub(crate) struct Sessions {
    /// By the hashes of their names, so that looking one up takes no telltale time.
    open: Mutex<HashMap<Hash, Session>>,
    is_tls: bool,
}

fn cookie_of(headers: &HeaderMap) -> Option<Hash> {
    let cookies =
        headers.get_all(header::COOKIE).into_iter().filter_map(|value| value.to_str().ok());
    let name = cookies
        .flat_map(|all| all.split(';'))
        .find_map(|one| one.trim().strip_prefix(COOKIE)?.strip_prefix('='));
    Some(Hash::of(&[name?.as_bytes()]))
}

impl Sessions {
    pub fn new(is_tls: bool) -> Self {
        Self { open: Mutex::default(), is_tls }
    }

    /// Gives a new name to a token that has been checked. Its oldest ends if it has too many.
    fn add(&self, token: &str, is_ticket: bool) -> String {
        let (mut open, name) = (self.open.lock(), whyledger::random_name());
        open.retain(|_, session| session.since.elapsed() < SESSION);
        let own: Vec<_> = open
            .iter()
            .filter(|(_, session)| session.token == token && !session.is_ticket)
            .collect();
        let oldest = own.iter().min_by_key(|(_, session)| session.since).map(|(name, _)| **name);
        oldest.filter(|_| own.len() >= SESSIONS_PER_TOKEN).and_then(|oldest| open.remove(&oldest));
        open.insert(
            Hash::of(&[name.as_bytes()]),
            Session { token: token.into(), since: Instant::now(), is_ticket },
        );
        name
    }

    fn find(&self, name: Hash, is_ticket: bool) -> Option<String> {
        let is_good = |session: &&Session| {
            session.is_ticket == is_ticket && session.since.elapsed() < SESSION
        };
        self.open.lock().get(&name).filter(is_good).map(|session| session.token.clone())
    }

    pub fn ticket(&self, token: &str) -> String {
        self.add(token, true)
    }

    /// The token that a ticket stands for.
    pub fn redeem(&self, ticket: &str) -> Option<String> {
        self.find(Hash::of(&[ticket.as_bytes()]), true)
    }

    /// The token that a request's cookie stands for.
    pub fn token(&self, headers: &HeaderMap) -> Option<String> {
        self.find(cookie_of(headers)?, false)
    }

    /// Signs a browser in, and gives the header that tells it so.
    pub fn begin(&self, token: &str, headers: &HeaderMap) -> (HeaderName, String) {
        self.end(headers);
        self.set_cookie(&self.add(token, false), SESSION, headers)
    }

    /// Signs a browser out, and gives the header that tells it so.
    pub fn end(&self, headers: &HeaderMap) -> (HeaderName, String) {
        cookie_of(headers).and_then(|name| self.open.lock().remove(&name));
        self.set_cookie("", Duration::ZERO, headers)
    }

    /// It is `Lax` so that a link from elsewhere opens signed in; no GET changes anything.
    fn set_cookie(&self, name: &str, life: Duration, headers: &HeaderMap) -> (HeaderName, String) {
        // Behind a proxy that ends TLS, only the browser knows.
        let is_tls = self.is_tls
            || headers
                .get(header::ORIGIN)
                .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let (seconds, secure) = (life.as_secs(), if is_tls { "; Secure" } else { "" });
        (
            header::SET_COOKIE,
            format!("{COOKIE}={name}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
        )
    }
}
