//! The published JSON Schemas, generated from the types and the table of kinds.

use schemars::{JsonSchema, Schema, schema_for};
use serde_json::{Map, Value, json};

use crate::{
    Control, DetailType, Fault, Gap, Hash, KINDS, Kind, KindRule, Parents, Producer, ProducerType,
    Receipt, Seq, Signal, Time, Visibility, kind::CUSTOM_PATTERN, limits, producer::type_pattern,
};

pub use crate::signature::Spelt as SignatureLine;

/// Every published schema, with its file name.
pub fn all() -> Vec<(&'static str, Schema)> {
    vec![
        ("signal.schema.json", signal()),
        ("signature.schema.json", schema_for!(SignatureLine)),
        ("record.schema.json", schema_for!(StoredRecord)),
        ("receipt.schema.json", schema_for!(Receipt)),
        ("gap.schema.json", schema_for!(Gap)),
        ("fault.schema.json", schema_for!(Fault)),
    ]
}

/// A record as it is sent, with the rules of each kind.
pub fn signal() -> Schema {
    let mut schema = schema_for!(Signal);
    schema.insert("allOf".into(), kind_rules());
    schema
}

/// The rules of each kind, as the schemas that a signal must all meet.
pub fn kind_rules() -> Value {
    let listed = || KINDS.iter().filter(|rule| !matches!(rule.kind, Kind::Link | Kind::Custom));
    let kinds = json!({"properties": {"kind": {"anyOf": [
        {"enum": listed().map(|rule| json!(rule.name)).chain([Value::Null]).collect::<Vec<_>>()},
        {"type": "string", "pattern": CUSTOM_PATTERN, "maxLength": limits::KIND_BYTES},
    ]}}});
    let rules = listed().filter_map(|rule| {
        let needs = requirements(rule);
        let is_kind = json!({"properties": {"kind": {"const": rule.name}}, "required": ["kind"]});
        (!needs.is_empty()).then(|| json!({"if": is_kind, "then": {"allOf": needs}}))
    });
    [kinds].into_iter().chain(rules).collect()
}

fn requirements(rule: &KindRule) -> Vec<Value> {
    let provenance = |name: &str, schema: Value, required: bool| {
        let required = if required { vec![name] } else { Vec::new() };
        json!({"properties": {"provenance": {"properties": {name: schema}, "required": required}}})
    };
    let supersedes =
        json!({"properties": {"supersedes": {"type": "string"}}, "required": ["supersedes"]});
    let at_least = |count: usize| provenance("derivedFrom", json!({"minItems": count}), count > 0);
    // A superseded record is a parent too, whether or not `derivedFrom` lists it.
    let enough = |count: usize| json!({"if": supersedes, "then": at_least(count - 1), "else": at_least(count)});
    let at_most = |count: usize| provenance("derivedFrom", json!({"maxItems": count}), false);

    let mut needs = match rule.parents {
        Parents::AtLeast(0) => Vec::new(),
        Parents::AtLeast(count) => vec![enough(count)],
        Parents::Exactly(0) => vec![at_most(0), json!({"not": supersedes})],
        Parents::Exactly(count) => vec![enough(count), at_most(count)],
        Parents::Supersedes => vec![supersedes.clone()],
    };
    if rule.producers != ProducerType::ALL {
        needs.push(provenance(
            "producedBy",
            json!({"pattern": type_pattern(rule.producers)}),
            true,
        ));
    }
    if !rule.details.is_empty() {
        let forms: Map<_, _> =
            rule.details.iter().map(|detail| (detail.name.into(), form(detail.form))).collect();
        let required: Vec<_> = rule
            .details
            .iter()
            .filter(|detail| detail.required)
            .map(|detail| detail.name)
            .collect();
        needs.push(provenance(
            "details",
            json!({"properties": forms, "required": required}),
            !required.is_empty(),
        ));
    }
    needs
}

fn form(detail_type: DetailType) -> Value {
    match detail_type {
        DetailType::Text => json!({"type": "string", "pattern": "\\S"}),
        DetailType::Any => json!(true),
        DetailType::Flag => json!({"type": "boolean"}),
        DetailType::Level => json!({"enum": Visibility::ALL}),
        DetailType::RuleTrace => json!({"type": "array", "minItems": 1, "items": {
            "type": "object",
            "properties": {
                "rule": form(DetailType::Text),
                "result": {"not": {"type": "null"}},
                "reason": {"type": ["string", "null"]},
            },
            "required": ["rule", "result"],
        }}),
    }
}

/// A record as it is read back. The body (value, subjects, labels, rationale and details) is left
/// out where it is erased or hidden.
#[derive(JsonSchema)]
#[schemars(rename = "Record", rename_all = "camelCase")]
#[expect(
    dead_code,
    reason = "describes what `Record::write_json` writes; a test holds them together"
)]
pub struct StoredRecord {
    id: String,
    kind: String,
    value: Option<Value>,
    subjects: Option<Vec<String>>,
    labels: Option<std::collections::BTreeMap<String, String>>,
    /// True in place of a body that was erased.
    erased: Option<bool>,
    /// True in place of a body above the reader's clearance.
    hidden: Option<bool>,
    confidence: Option<f64>,
    /// The level that applies now.
    visibility: Visibility,
    supersedes: Option<String>,
    provenance: StoredProvenance,
    /// The position in the ledger.
    seq: Seq,
    /// When the record was committed.
    recorded_at: Time,
    /// The leaf hash.
    hash: Hash,
    /// What the ledger keeps beside the body: an action, a source document, the sending token.
    control: Option<Control>,
    /// The id of the record that supersedes this one.
    superseded_by: Option<String>,
    /// Parents that an importer linked later.
    late_parents: Option<Vec<String>>,
    /// Parents, late or not, that an importer worked out where its source does not state them.
    inferred_parents: Option<Vec<String>>,
    /// In a walk, the shortest distance from its start.
    depth: Option<u32>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "part of `StoredRecord`")]
struct StoredProvenance {
    produced_by: Producer,
    /// Null where an imported document does not say.
    produced_at: Option<Time>,
    derived_from: Vec<String>,
    rationale: Option<String>,
    details: Option<Map<String, Value>>,
}
