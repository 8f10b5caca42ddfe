//! Collects what a PROV-JSON document says about its entities, activities and agents.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::HashMap;
use whyledger_schema::{Code, Fault, ProducerType, json};

use super::names::{Scope, TERMS};

const NODES: [&str; 3] = ["entity", "activity", "agent"];
const FOLLOWED: [&str; 6] = [
    "wasDerivedFrom",
    "wasGeneratedBy",
    "used",
    "wasAttributedTo",
    "wasAssociatedWith",
    "wasEndedBy",
];
const NOT_FOLLOWED: [&str; 12] = [
    "actedOnBehalfOf",
    "wasInformedBy",
    "wasStartedBy",
    "wasInvalidatedBy",
    "hadMember",
    "specializationOf",
    "alternateOf",
    "wasInfluencedBy",
    "mentionOf",
    "hadDictionaryMember",
    "derivedByInsertionFrom",
    "derivedByRemovalFrom",
];

pub(super) fn is_known_key(key: &str) -> bool {
    ["prefix", "bundle"]
        .iter()
        .chain(&NODES)
        .chain(&FOLLOWED)
        .chain(&NOT_FOLLOWED)
        .any(|known| *known == key)
}

type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

/// An entity that the document declares, or says the origin of. Other things are named by IRI.
#[derive(Default)]
pub(super) struct Entity<'a> {
    pub iri: String,
    /// As first written.
    pub name: String,
    pub pointer: String,
    /// The attributes of each declaration.
    pub statements: Vec<&'a str>,
    pub derived_from: Vec<String>,
    pub generated_by: Vec<String>,
    pub generated_at: Vec<String>,
    pub attributed_to: Vec<String>,
}

#[derive(Default)]
pub(super) struct Activity {
    pub label: Option<String>,
    pub used: Vec<String>,
    pub agents: Vec<String>,
    pub ended_at: Vec<String>,
}

#[derive(Default)]
pub(super) struct Document<'a> {
    /// In the order in which they first appear.
    pub entities: Vec<Entity<'a>>,
    entity_indexes: HashMap<String, usize>,
    pub activities: HashMap<String, Activity>,
    /// The type of each agent that is not just an agent.
    pub agent_types: HashMap<String, ProducerType>,
    pub prefixes: BTreeSet<(String, String)>,
    /// How many statements under each key gave no lineage, and why.
    pub passed_over: BTreeMap<(String, &'static str), usize>,
}

fn object<'a>(json: &'a str, pointer: &str) -> Result<Members<'a>, Fault> {
    json.starts_with('{')
        .then(|| json::members(json).collect())
        .ok_or_else(|| wrong_type(json, pointer, "an object"))
}

fn wrong_type(json: &str, pointer: &str, expected: &str) -> Fault {
    Fault::new(
        Code::InvalidDocument,
        pointer,
        format!("PROV-JSON has {expected} here, not {}", json::type_name(json)),
    )
}

/// One value, or each of an array of them.
fn each(json: &str) -> impl Iterator<Item = &str> {
    json::elements(json).chain((!json.starts_with('[')).then_some(json))
}

/// The text of a string or of a typed literal.
fn literal(json: &str) -> Option<Cow<'_, str>> {
    json::text(json).or_else(|| json::text(json::member(json, "$")?))
}

/// One statement: the attributes of a node or a relation.
struct Statement<'a, 's> {
    attributes: Members<'a>,
    scope: &'s Scope<'s>,
    pointer: &'s str,
}

impl<'a> Statement<'a, '_> {
    fn values(&self, local: &str) -> impl Iterator<Item = (&str, &'a str)> {
        let attributes =
            self.attributes.iter().filter(move |(key, _)| self.scope.is_prov(key, local));
        attributes.flat_map(|(key, json)| each(json).map(move |value| (&**key, value)))
    }

    fn texts(&self, local: &str) -> impl Iterator<Item = String> {
        self.values(local).filter_map(|(_, value)| literal(value)).map(Cow::into_owned)
    }

    /// The names in a field of a relation.
    fn names(&self, local: &str) -> Result<Vec<Cow<'a, str>>, Fault> {
        let given = self.values(local).filter(|(_, value)| *value != "null");
        given
            .map(|(key, value)| {
                literal(value).ok_or_else(|| {
                    wrong_type(value, &json::pointer(self.pointer, key), "a qualified name")
                })
            })
            .collect()
    }

    fn iris(&self, local: &str) -> Result<Vec<String>, Fault> {
        Ok(self.names(local)?.iter().map(|name| self.scope.expand(name).into_owned()).collect())
    }
}

impl<'a> Document<'a> {
    pub fn parse(json: &'a str) -> Result<Self, Fault> {
        if let Some((key, _)) =
            json::members(json).find(|(key, _)| key == "@context" || key == "@graph")
        {
            let why = "this is PROV-JSONLD; convert it to PROV-JSON first";
            return Err(Fault::new(Code::InvalidDocument, json::pointer("", &key), why));
        }
        let mut document = Self::default();
        document.container(json, "", None)?;
        Ok(document)
    }

    /// Reads the document, or one of its bundles.
    fn container(
        &mut self,
        json: &'a str,
        pointer: &str,
        outer: Option<&Scope<'_>>,
    ) -> Result<(), Fault> {
        let members = object(json, pointer)?;
        let mut scope = Scope { outer, ..Scope::default() };
        for (key, prefixes) in members.iter().filter(|(key, _)| key == "prefix") {
            let pointer = json::pointer(pointer, key);
            for (prefix, iri) in object(prefixes, &pointer)? {
                let iri = json::text(iri)
                    .ok_or_else(|| wrong_type(iri, &json::pointer(&pointer, &prefix), "an IRI"))?;
                scope.prefixes.insert(
                    if prefix == "default" { String::new() } else { prefix.into() },
                    iri.into(),
                );
            }
        }
        self.prefixes.extend(scope.prefixes.clone());

        // Declarations first, so that records come in the order in which they are declared.
        let (nodes, others): (Members<'_>, Members<'_>) =
            members.into_iter().partition(|(key, _)| NODES.contains(&&**key));
        for (key, section) in nodes.into_iter().chain(others).filter(|(key, _)| key != "prefix") {
            let pointer = json::pointer(pointer, &key);
            if !is_known_key(&key) {
                self.pass_over(&key, "PROV-JSON does not define it");
                continue;
            }
            for (id, content) in object(section, &pointer)? {
                let pointer = json::pointer(&pointer, &id);
                match &*key {
                    "bundle" if outer.is_some() => {
                        return Err(Fault::new(
                            Code::InvalidDocument,
                            pointer,
                            "a bundle cannot hold another",
                        ));
                    }
                    "bundle" => self.container(content, &pointer, Some(&scope))?,
                    _ => each(content).try_for_each(|json| {
                        let statement = Statement {
                            attributes: object(json, &pointer)?,
                            scope: &scope,
                            pointer: &pointer,
                        };
                        self.statement(&key, &id, json, &statement)
                    })?,
                }
            }
        }
        Ok(())
    }

    fn statement(
        &mut self,
        key: &str,
        id: &str,
        json: &'a str,
        statement: &Statement<'a, '_>,
    ) -> Result<(), Fault> {
        let iri = || statement.scope.expand(id).into_owned();
        match key {
            "entity" => self.entity(id, statement).statements.push(json),
            "activity" => {
                let activity = self.activities.entry(iri()).or_default();
                activity.label = activity.label.take().or_else(|| statement.texts("label").next());
                activity.ended_at.extend(statement.texts("endTime"));
            }
            "agent" => {
                let is_person = |name: String| {
                    ["Person", "Organization"]
                        .iter()
                        .any(|term| statement.scope.is_prov(&name, term))
                };
                let exported = statement.attributes.iter().find_map(|(key, json)| {
                    let is_type = statement.scope.expand(key).strip_prefix(TERMS) == Some("type");
                    literal(json).filter(|_| is_type)?.parse().ok()
                });
                // Another ledger's reviewer is no reviewer of this one.
                let exported = exported.filter(|exported| *exported != ProducerType::Reviewer);
                let person = statement.texts("type").any(is_person).then_some(ProducerType::User);
                self.agent_types.extend(exported.or(person).map(|agent_type| (iri(), agent_type)));
            }
            "wasDerivedFrom" => {
                self.about_entity(key, statement, "generatedEntity", "usedEntity", |entity| {
                    &mut entity.derived_from
                })?
            }
            "wasAttributedTo" => {
                self.about_entity(key, statement, "entity", "agent", |entity| {
                    &mut entity.attributed_to
                })?
            }
            "wasGeneratedBy" => {
                self.about_entity(key, statement, "entity", "activity", |entity| {
                    &mut entity.generated_by
                })?
            }
            "used" => {
                self.about_activity(key, statement, statement.iris("entity")?, |activity| {
                    &mut activity.used
                })?
            }
            "wasAssociatedWith" => {
                self.about_activity(key, statement, statement.iris("agent")?, |activity| {
                    &mut activity.agents
                })?
            }
            "wasEndedBy" => self.about_activity(
                key,
                statement,
                statement.texts("time").collect(),
                |activity| &mut activity.ended_at,
            )?,
            _ => self.pass_over(key, "it does not state a derivation"),
        }
        Ok(())
    }

    fn entity(&mut self, name: &str, statement: &Statement<'_, '_>) -> &mut Entity<'a> {
        let index = *self
            .entity_indexes
            .entry(statement.scope.expand(name).into_owned())
            .or_insert_with_key(|iri| {
                self.entities.push(Entity {
                    iri: iri.clone(),
                    name: name.into(),
                    pointer: statement.pointer.into(),
                    ..Entity::default()
                });
                self.entities.len() - 1
            });
        &mut self.entities[index]
    }

    fn about_entity(
        &mut self,
        key: &str,
        statement: &Statement<'a, '_>,
        subject: &str,
        object: &str,
        list: impl for<'e> Fn(&'e mut Entity<'a>) -> &'e mut Vec<String>,
    ) -> Result<(), Fault> {
        let (names, objects) = (statement.names(subject)?, statement.iris(object)?);
        let is_generation = key == "wasGeneratedBy";
        if names.len() != 1 || objects.is_empty() && !is_generation {
            self.pass_over(key, "an end of the relation is missing or not single");
        }
        if let [name] = &names[..] {
            let entity = self.entity(name, statement);
            list(entity).extend(objects);
            entity.generated_at.extend(statement.texts("time").filter(|_| is_generation));
        }
        Ok(())
    }

    fn about_activity(
        &mut self,
        key: &str,
        statement: &Statement<'a, '_>,
        objects: Vec<String>,
        list: impl Fn(&mut Activity) -> &mut Vec<String>,
    ) -> Result<(), Fault> {
        match <[String; 1]>::try_from(statement.iris("activity")?) {
            Ok([activity]) if !objects.is_empty() => {
                list(self.activities.entry(activity).or_default()).extend(objects)
            }
            _ => self.pass_over(key, "an end of the relation is missing or not single"),
        }
        Ok(())
    }

    fn pass_over(&mut self, key: &str, why: &'static str) {
        *self.passed_over.entry((key.into(), why)).or_default() += 1;
    }
}
