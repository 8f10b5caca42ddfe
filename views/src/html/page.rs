//! What surrounds every page.

use maud::{DOCTYPE, Html, html};
use whyledger_schema::{Role, Visibility};

use super::parts::line;

pub(super) const STYLE: &str = include_str!("../../assets/console.css");

/// A file that pages refer to.
pub struct Asset {
    /// Where it is served.
    pub path: &'static str,
    /// Its media type.
    pub media_type: &'static str,
    /// Its content.
    pub text: &'static str,
}

/// All that a page loads.
pub const ASSETS: [Asset; 3] = [
    Asset { path: "/console.css", media_type: "text/css; charset=utf-8", text: STYLE },
    Asset {
        path: "/console.js",
        media_type: "text/javascript; charset=utf-8",
        text: include_str!("../../assets/console.js"),
    },
    Asset {
        path: "/icon.svg",
        media_type: "image/svg+xml",
        text: include_str!("../../assets/icon.svg"),
    },
];

/// An entry of the navigation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// Its address.
    pub path: &'static str,
    pub(super) title: &'static str,
    /// For a list of records: their kinds.
    pub kinds: &'static [&'static str],
    pub(super) about: &'static str,
}

impl Section {
    const fn new(path: &'static str, title: &'static str, about: &'static str) -> Self {
        Self { path, title, kinds: &[], about }
    }

    const fn of(self, kinds: &'static [&'static str]) -> Self {
        Self { kinds, ..self }
    }

    pub(super) const HOME: Self = Self::new("/", "Home", "");
    pub(super) const GAPS: Self = Self::new(
        "/gaps",
        "Gaps",
        "What is missing from the record. A reviewer can acknowledge a gap; nobody can remove one.",
    );
    pub(super) const AUDIT: Self = Self::new(
        "/audit",
        "Audit trail",
        "Every record by sequence number, the ledger's own included.",
    );
    pub(super) const PRODUCERS: Self = Self::new(
        "/producers",
        "Producers",
        "Who has written here, and how their stated confidence compares with the outcomes.",
    );
    pub(super) const COMPARE: Self =
        Self::new("/compare", "Compare", "Two chains side by side, and where they part.");
    pub(super) const DATASETS: Self =
        Self::new("/datasets", "Datasets and jobs", "What OpenLineage events report, by name.");
    pub(super) const FRAMES: Self = Self::new(
        "/frames",
        "Signed frames",
        "Context that providers served, and whether their signatures held.",
    );

    /// The sections that list records of some kinds.
    pub const LISTS: [Self; 5] = [
        Self::new("/decisions", "Decisions", "Decisions, answers, and reviewers' overrides.")
            .of(&["decision", "override", "answer"]),
        Self::new(
            "/reports",
            "Reports",
            "Each report opens on its synthesis and the signals beneath.",
        )
        .of(&["report"]),
        Self::new(
            "/memory",
            "Memory",
            "What agents have learnt. Each entry opens on the signals it came from.",
        )
        .of(&["memory"]),
        Self::new("/access", "Access decisions", "Each opens on its rule-by-rule trace.")
            .of(&["access"]),
        Self::new(
            "/investigations",
            "Investigations",
            "Each opens on its hypotheses, their evidence and the probes against them.",
        )
        .of(&["investigation"]),
    ];

    pub(super) fn of_kind(kind: &str) -> Option<Self> {
        Self::LISTS.into_iter().find(|section| section.kinds.contains(&kind))
    }

    /// Its own page.
    pub(super) fn page(self, body: Html) -> Page {
        let body = html! { header.title { h1 { (self.title) } p { (self.about) } } (body) };
        Page { title: self.title.into(), section: Some(self), body }
    }
}

/// Who is looking.
pub struct Visitor<'a> {
    /// The organization.
    pub org: &'a str,
    /// Its token's role.
    pub role: Role,
    /// Its token's clearance.
    pub clearance: Visibility,
    /// Whether it may audit gaps and export.
    pub audits: bool,
    /// Whether it may also acknowledge gaps, as some reviewer.
    pub acknowledges: bool,
}

/// A page, as yet without what surrounds it.
pub struct Page {
    pub(super) title: String,
    pub(super) section: Option<Section>,
    pub(super) body: Html,
}

impl Page {
    /// The whole document, with the navigation if someone is signed in.
    pub fn to_html(&self, visitor: Option<&Visitor<'_>>) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · whyledger" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/console.css";
                    script src="/console.js" defer {}
                }
                body.console[visitor.is_some()] {
                    @if let Some(visitor) = visitor {
                        header.side { a.skip href="#main" { "Skip to the page" } (self.navigation(visitor)) }
                    }
                    main #main .alone[visitor.is_none()] { (self.body) }
                }
            }
        };
        page.into_string()
    }

    fn navigation(&self, visitor: &Visitor<'_>) -> Html {
        let audit = [Section::GAPS, Section::AUDIT, Section::PRODUCERS, Section::COMPARE];
        let groups: [(_, &[_]); 4] = [
            ("", &[Section::HOME]),
            ("Records", &Section::LISTS),
            ("Oversight", &audit[usize::from(!visitor.audits)..]),
            ("Sources", &[Section::DATASETS, Section::FRAMES]),
        ];
        html! {
            a.brand href="/" { img src="/icon.svg" alt="" width="24" height="24"; "whyledger" }
            form.quick role="search" aria-label="Quick" action="/search" {
                input type="search" name="q" aria-label="An id, a subject, a producer or a label" placeholder="Id, subject, label…";
            }
            nav aria-label="Sections" {
                @for (heading, sections) in groups {
                    @if !heading.is_empty() { p { (heading) } }
                    @for section in sections {
                        a href=(section.path) aria-current=[(Some(*section) == self.section).then_some("page")] { (section.title) }
                    }
                }
            }
            form.visitor method="post" action="/sign-out" {
                p { strong { (visitor.org) } br; (visitor.role) ", cleared for " (visitor.clearance) }
                button.plain { "Sign out" }
            }
        }
    }
}

/// The page that asks for a token. `then` is where to go afterwards.
pub fn sign_in(then: &str, complaint: Option<&str>) -> Page {
    let body = html! {
        p.brand { img src="/icon.svg" alt="" width="24" height="24"; "whyledger" }
        form.card.stack method="post" action="/sign-in" {
            h1 { "Sign in" }
            @if let Some(complaint) = complaint { p.notice.gap role="alert" { (line(complaint)) } }
            input type="hidden" name="then" value=(then);
            input hidden autocomplete="username" value="whyledger";
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            button { "Sign in" }
            p.muted { "The token decides the organization and what you may see. An administrator makes one with " code { "whyledger token create" } "." }
        }
    };
    Page { title: "Sign in".into(), section: None, body }
}

/// The page that says why a request failed.
pub fn problem(title: &str, detail: &str) -> Page {
    let body = html! {
        header.title { h1 { (title) } }
        p.notice.gap { (super::parts::prose(detail)) }
        div.actions { a.button href="/" { "Back to the start" } a.button href="/sign-in" { "Use another token" } }
    };
    Page { title: title.into(), section: None, body }
}
