//! Who produced a record.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Code, Fault, json::excerpt, limits, named_enum, names::nearest};

const POINTER: &str = "/provenance/producedBy";
const ANONYMOUS_NAMES: [&str; 6] = ["", "system", "unknown", "anonymous", "none", "null"];

named_enum! {
    /// What sort of actor a producer is.
    pub enum ProducerType {
        /// A model or an autonomous program.
        Agent = "agent",
        /// A person who checks or overrules.
        Reviewer = "reviewer",
        /// A connector that brings in outside data.
        Adapter = "adapter",
        /// A named service acting by itself.
        System = "system",
        /// A tool that an agent calls.
        Tool = "tool",
        /// A person who uses the application.
        User = "user",
    }
}

/// A producer's type and name. The colon comes so early that a plain loop beats a search.
#[inline]
fn split(producer: &str) -> Option<(&str, &str)> {
    producer
        .bytes()
        .position(|byte| byte == b':')
        .map(|colon| (&producer[..colon], &producer[colon + 1..]))
}

impl ProducerType {
    /// The type of a stored producer such as `agent:scorer`.
    pub fn of(producer: &str) -> Option<Self> {
        Self::named(split(producer)?.0)
    }

    /// The type of `producer`, provided that it is well formed and has a real name.
    pub(crate) fn check(producer: &str) -> Result<Self, Fault> {
        let invalid = |why: String| Err(Fault::new(Code::InvalidProducer, POINTER, why));
        let (prefix, name) = split(producer).unwrap_or(("", producer));
        let trimmed = name.trim();
        let is_anonymous = ANONYMOUS_NAMES.iter().any(|n| n.eq_ignore_ascii_case(trimmed));
        if is_anonymous || Self::named(producer).is_some() {
            let why = format!(
                "{} names nobody; give a type and a real name, such as \"system:scheduler\"",
                excerpt(producer)
            );
            return Err(Fault::new(Code::AnonymousProducer, POINTER, why));
        }
        let Some(producer_type) = Self::named(prefix) else {
            let types = Self::ALL.iter().map(|t| t.name());
            let guess = if prefix.is_empty() { "agent" } else { nearest(prefix, types.clone()) };
            return invalid(format!(
                "{} must start with a type ({}) and a colon, such as {}",
                excerpt(producer),
                types.collect::<Vec<_>>().join(", "),
                excerpt(&format!("{guess}:{name}")),
            ));
        };
        if producer.len() > limits::NAME_BYTES {
            return invalid(format!("a producer has at most {} bytes", limits::NAME_BYTES));
        }
        if trimmed.len() != name.len() || crate::json::has_control(name) {
            return invalid(format!(
                "the name in {} has a control character, or white space around it",
                excerpt(producer)
            ));
        }
        Ok(producer_type)
    }
}

/// A type and a name, such as `agent:scorer`. An anonymous one cannot be constructed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Producer(String);

impl Producer {
    /// The producer of the audit records that the ledger writes itself.
    pub const LEDGER: &str = "system:whyledger";

    /// The producer of this type and name.
    pub fn new(producer_type: ProducerType, name: &str) -> Result<Self, Fault> {
        format!("{producer_type}:{name}").try_into()
    }

    /// A model or an autonomous program.
    pub fn agent(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::Agent, name)
    }

    /// A person who checks or overrules.
    pub fn reviewer(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::Reviewer, name)
    }

    /// A connector that brings in outside data.
    pub fn adapter(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::Adapter, name)
    }

    /// A named service acting by itself.
    pub fn system(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::System, name)
    }

    /// A tool that an agent calls.
    pub fn tool(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::Tool, name)
    }

    /// A person who uses the application.
    pub fn user(name: &str) -> Result<Self, Fault> {
        Self::new(ProducerType::User, name)
    }

    /// The type, a colon and the name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Producer {
    type Error = Fault;

    fn try_from(producer: String) -> Result<Self, Fault> {
        ProducerType::check(&producer)?;
        Ok(Self(producer))
    }
}

impl FromStr for Producer {
    type Err = Fault;

    fn from_str(producer: &str) -> Result<Self, Fault> {
        producer.to_owned().try_into()
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A regular expression for the start of a producer of one of these types.
pub(crate) fn type_pattern(types: &[ProducerType]) -> String {
    format!("^({}):", types.iter().map(|t| t.name()).collect::<Vec<_>>().join("|"))
}

impl JsonSchema for Producer {
    fn schema_name() -> Cow<'static, str> {
        "Producer".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A type and a name, such as agent:scorer.",
            "type": "string",
            "pattern": type_pattern(ProducerType::ALL),
            "maxLength": limits::NAME_BYTES,
            "not": {"pattern": format!("^[a-z]+:({})$", ANONYMOUS_NAMES.join("|"))},
        })
    }
}
