//! What the four published schemas demand of each object.

use super::{
    form::{Form, Form::*, Member, nullable, optional, required},
    syntax::Syntax,
};
use crate::telemetry::{EventType, Shape};

const NAME: Form = Spelt(Syntax::NotEmpty);
const UUID: Form = Spelt(Syntax::Uuid);
const TIME: Form = Spelt(Syntax::DateTime);
const URI: Form = Spelt(Syntax::Uri);
const HTTPS_URL: Form = Spelt(Syntax::HttpsUrl);
const CLICK_TOKEN: Form = Spelt(Syntax::ClickToken);
const SHA256: Form = Spelt(Syntax::Sha256);
const COUNT: Form = Integer(0.0, f64::INFINITY);
const CONFORMANCE_LEVEL: Form = OneOf(&["retrieval", "grounding", "citation"]);

pub(super) fn of_document(shape: Shape) -> &'static [Member] {
    match shape {
        Shape::Session => SESSION,
        Shape::Event | Shape::Batch => ENVELOPE,
        Shape::Manifest => MANIFEST,
    }
}

/// What an event of this type needs besides [`EVENT`], and what its `data` holds.
pub(super) fn of_event(event_type: EventType) -> (&'static [Member], &'static [Member]) {
    match event_type {
        EventType::Retrieved => (&[], RETRIEVAL),
        EventType::Grounded => (WITH_DATA, GROUNDING),
        EventType::Cited => (IN_AN_OUTPUT, CITATION),
        EventType::Presented => (IN_AN_OUTPUT, PRESENTATION),
        EventType::Engaged => (&[], ENGAGEMENT),
        EventType::TurnStarted | EventType::TurnCompleted => (&[], &[]),
    }
}

const SESSION: &[Member] = &[
    optional("document_type", OneOf(&["session"])),
    required("schema_version", Text),
    required("session_id", UUID),
    required("started_at", TIME),
    nullable("ended_at", TIME),
    optional("parent_session_id", UUID),
    optional("conformance_level", CONFORMANCE_LEVEL),
    nullable("agent_id", Text),
    nullable("content_scope", Text),
    nullable("manifest_ref", URI),
    nullable("data", Object(&[optional("access_context", Object(ACCESS_CONTEXT))])),
];

const ACCESS_CONTEXT: &[Member] =
    &[optional("identifiers", List(&Object(&[required("scheme", Text), required("value", Text)])))];

/// Its `document_type` is right, or it would not have been taken for an envelope.
const ENVELOPE: &[Member] = &[
    required("schema_version", Text),
    optional("session_id", UUID),
    optional("started_at", TIME),
    optional("parent_session_id", UUID),
    optional("ctx_token", CLICK_TOKEN),
    nullable("agent_id", Text),
    nullable("manifest_ref", URI),
];

pub(super) const EVENT: &[Member] = &[
    required("type", Text),
    required("timestamp", TIME),
    optional("id", UUID),
    nullable("turn_id", Text),
    optional("output_id", NAME),
    optional("output_element_id", NAME),
    optional("citation_id", UUID),
    optional("presentation_id", UUID),
    optional("ctx_token", CLICK_TOKEN),
    optional("source_role", OneOf(&["origin", "edge", "index", "agent"])),
    nullable("content_telemetry_id", UUID),
    nullable("content_url", URI),
    nullable("content_id", Text),
    nullable("license_ref", Text),
    nullable("terms_ref", Text),
];

const WITH_DATA: &[Member] = &[required("data", CheckedElsewhere)];

const IN_AN_OUTPUT: &[Member] = &[
    required("id", CheckedElsewhere),
    required("output_id", CheckedElsewhere),
    required("data", CheckedElsewhere),
];

const RETRIEVAL: &[Member] = &[
    optional("media_type", Text),
    optional("content_depth", Text),
    optional("purpose", Text),
    optional("user_agent", Text),
    optional("bot_name", Text),
    optional("verified", Flag),
    optional("cache_status", Text),
    optional("response_status", Integer(100.0, 599.0)),
    optional("response_bytes", COUNT),
    optional("ja4", Text),
    optional("asn", Integer(f64::NEG_INFINITY, f64::INFINITY)),
    optional("asn_org", Text),
    optional("country", Spelt(Syntax::Country)),
];

const GROUNDING: &[Member] = &[
    required("scope", OneOf(&["session", "turn"])),
    optional("cached", Flag),
    optional("provenance", OneOf(&["agent_fetched", "agent_cached", "third_party_sourced"])),
    optional("chars_ingested", COUNT),
    optional("tokens_ingested", COUNT),
    optional("media_type", Text),
    optional("content_version", Text),
    optional("content_last_modified", TIME),
    optional("content_hash", SHA256),
    optional("content_fingerprint", Object(FINGERPRINT)),
];

const FINGERPRINT: &[Member] =
    &[required("scheme", NAME), required("detected", Flag), optional("value", NAME)];

const CITATION: &[Member] = &[
    required(
        "citation_type",
        OneOf(&["direct_quote", "paraphrase", "reference", "contradiction", "unclassified"]),
    ),
    optional("position", OneOf(&["primary", "supporting", "mentioned", "unclassified"])),
    optional("media_type", Text),
    optional("excerpt_chars", COUNT),
    optional("excerpt_tokens", COUNT),
    optional("excerpt_hash", SHA256),
    optional("content_hash", SHA256),
    optional("url_verified", Flag),
];

const PRESENTATION: &[Member] = &[
    required("presentation_kind", OneOf(&["content", "source_reference"])),
    required("presentation_type", Text),
    optional("media_type", Text),
];

const ENGAGEMENT: &[Member] = &[optional("engagement_type", Text)];

pub(super) const TURN: &[Member] = &[
    required("privacy_level", OneOf(&["full", "summary", "intent", "minimal"])),
    nullable("query_text", Text),
    nullable("query_intent", Text),
    nullable("query_tokens", COUNT),
    nullable("response_text", Text),
    nullable("response_type", Text),
    nullable("response_mode", Text),
    nullable("response_tokens", COUNT),
    optional("topics", List(&Text)),
    optional("content_urls_retrieved", List(&URI)),
    optional("content_urls_cited", List(&URI)),
    nullable("model_id", Text),
    nullable("ad_rendered", Flag),
];

const MANIFEST: &[Member] = &[
    required("schema_version", Text),
    required("id", Spelt(Syntax::ManifestUrl)),
    required("roles", SetOf(&["content_owner", "agent", "platform"])),
    required("operator", Object(&[required("name", Text), optional("domain", Text)])),
    optional("keys", List(&Object(KEY))),
    optional("telemetry", Object(ENDPOINTS)),
    optional("domains", List(&Text)),
    optional("identifier_schemes", List(&Object(IDENTIFIER_SCHEME))),
];

const KEY: &[Member] = &[
    required("id", Text),
    required("type", OneOf(&["Ed25519"])),
    required("publicKey", Text),
    optional("expires", TIME),
];

const ENDPOINTS: &[Member] = &[
    required("endpoint", HTTPS_URL),
    optional("ctx_resolution", HTTPS_URL),
    optional("conformance_level", CONFORMANCE_LEVEL),
    optional("coverage", Map(&Object(COVERAGE))),
];

const COVERAGE: &[Member] = &[
    required("mode", OneOf(&["complete", "sampled", "aggregated", "selected"])),
    nullable("terms_ref", Text),
];

const IDENTIFIER_SCHEME: &[Member] = &[required("prefix", NAME), optional("resolution", HTTPS_URL)];
