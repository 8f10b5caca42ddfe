//! The OpenAPI 3.1 document, generated from the table of routes and the types of their replies.

use std::sync::LazyLock;

use axum::http::Method;
use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use whyledger::{Signal, json_schema};

use crate::{
    outlet::{JSON, TEXT},
    params::{Form, Param},
    problem::{self, Problem},
    route::{Gives, Route, Takes},
    routes,
};

const SCHEMAS: &str = "/components/schemas";
const ERRORS: [(&str, &str); 12] = [
    ("400", "A parameter is unknown, missing or malformed"),
    ("401", "The token is missing, unknown, revoked or expired"),
    ("403", "The token's role, producers or organization do not allow this"),
    ("404", "There is no such record, gap, token or tile"),
    ("408", "The body came too slowly"),
    ("409", "The id has other content, the record has a successor, or a hold applies"),
    ("413", "A limit of size is exceeded"),
    ("415", "The content encoding is not gzip"),
    ("422", "The input breaks a rule"),
    ("429", "Too many connections or long replies"),
    ("503", "The server is overloaded; see Retry-After"),
    ("5XX", "The ledger cannot be used"),
];

pub(crate) static DOCUMENT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", document()));

fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = SCHEMAS.into());
    let mut generator = settings.into_generator();
    let open = |id: &str, summary: &str, media_type: &str| json!({"get": {"operationId": id, "summary": summary, "security": [], "responses": {"200": {"description": summary, "content": {media_type: {}}}}}});
    let mut paths = json!({"/healthz": open("getHealth", "Whether the server is up", TEXT), "/readyz": open("getReady", "Whether it can answer; 503 while it has lost its database", TEXT), "/openapi.json": open("getOpenapi", "This document", JSON)});
    for route in routes::ALL.iter() {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut generator);
    }
    let problem = generator.subschema_for::<Problem>();
    let error = |(status, about): (&str, &str)| {
        (
            status.to_owned(),
            json!({"description": about, "content": {problem::MEDIA_TYPE: {"schema": problem}}}),
        )
    };
    let mut schemas = generator.take_definitions(true);
    schemas["Signal"]["allOf"] = json_schema::kind_rules();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "whyledger",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "An append-only provenance ledger. The token decides the organization.",
            "license": {"name": "MIT OR Apache-2.0", "identifier": "MIT OR Apache-2.0"},
        },
        "security": [{"bearer": []}, {"apiKey": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
            "responses": ERRORS.into_iter().map(error).collect::<Map<_, _>>(),
            "schemas": schemas,
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let content = match route.gives {
        Gives::Json(schema) => json!({JSON: {"schema": schema(generator)}}),
        Gives::File(media_types) => {
            media_types.iter().map(|media_type| (*media_type, json!({}))).collect()
        }
    };
    let errors = ERRORS
        .into_iter()
        .map(|(status, _)| (status, json!({"$ref": format!("#/components/responses/{status}")})));
    let successes =
        [("200", "Done"), ("201", "Created")].into_iter().take(if route.creates { 2 } else { 1 });
    let responses: Value = successes
        .map(|(status, about)| (status, json!({"description": about, "content": content})))
        .chain(errors)
        .collect();
    let words = route
        .path
        .trim_start_matches("/v1")
        .split(['/', '-'])
        .filter(|word| !word.is_empty() && !word.starts_with('{'));
    let id = words.fold(route.method.as_str().to_lowercase(), |id, word| {
        id + &word[..1].to_uppercase() + &word[1..]
    });
    let mut operation = json!({"operationId": id, "summary": route.summary, "x-roles": route.right.roles(), "responses": responses});

    if route.is_open {
        operation["security"] = json!([{}, {"bearer": []}, {"apiKey": []}]);
    }

    let params: Vec<&Param> = route.params.iter().copied().flatten().collect();
    if route.method == Method::POST && route.takes == Takes::Params {
        let properties: Value = params.iter().map(|param| (param.name, schema(param))).collect();
        let required: Vec<_> =
            params.iter().filter(|param| param.is_required).map(|param| param.name).collect();
        let object = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        operation["requestBody"] =
            json!({"required": !required.is_empty(), "content": {JSON: {"schema": object}}});
        return operation;
    }
    let in_query = params.iter().map(|param| json!({"name": param.name, "in": "query", "required": param.is_required, "schema": schema(param)}));
    let rest = route.path.split(['{', '}']).nth(1);
    let in_path = rest.map(
        |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
    );
    operation["parameters"] = in_query.chain(in_path).collect();
    let body = match route.takes {
        Takes::Params | Takes::Form => return operation,
        Takes::File(media_type) => {
            json!({"required": true, "content": {media_type: {"schema": {"type": if media_type == JSON { "object" } else { "string" }}}}})
        }
        Takes::Batch => json!({"required": true, "content": {JSON: {"schema": {"type": "array"}}}}),
        Takes::Records => {
            let (signal, signature) = (
                generator.subschema_for::<Signal>(),
                generator.subschema_for::<json_schema::SignatureLine>(),
            );
            let records = json!({"anyOf": [signal, {"type": "array", "items": {"anyOf": [signal, signature]}}]});
            json!({"required": true, "description": "One record, an array, or NDJSON", "content": {JSON: {"schema": records}}})
        }
    };
    operation["requestBody"] = body;
    operation
}

fn schema(param: &Param) -> Value {
    let one = match param.form {
        Form::Text => json!({"type": "string"}),
        Form::Count => json!({"type": "integer", "minimum": 0}),
        Form::Flag => json!({"type": "boolean"}),
        Form::Time => json!({"type": "string", "format": "date-time"}),
        Form::OneOf(names) => json!({"type": "string", "enum": names()}),
    };
    let mut schema = if param.repeats { json!({"type": "array", "items": one}) } else { one };
    schema["description"] = param.about.into();
    schema
}
