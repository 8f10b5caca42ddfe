//! Writes records as PROV-JSON. The format groups statements by relation, so the records are
//! passed over once for each [`Section`].

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use whyledger_schema::{
    BodyState, Control, ProducerType, RecordRef,
    json::{self, write_integer, write_string, write_value},
};

use super::{ADAPTER, names::TERMS};

/// The prefixes that the export keeps for itself, or that PROV does.
const OWN_PREFIXES: [&str; 7] = ["whyledger", "producer", "prov", "xsd", "xsi", "default", "_"];
pub(crate) const NOT_IN_NAMES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A top-level member of the document that has statements for each record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// The records.
    Entity,
    /// Their parents.
    Derivation,
    /// Their producers.
    Attribution,
    /// Their times.
    Generation,
}

impl Section {
    /// Each, in the order in which they are written.
    pub const ALL: [Self; 4] =
        [Self::Entity, Self::Derivation, Self::Attribution, Self::Generation];
}

/// One PROV-JSON document in the making. It remembers only the producers and the prefixes.
#[derive(Debug, Default)]
pub struct Writer {
    section: Option<Section>,
    statements: u64,
    is_section_empty: bool,
    /// Each with its qualified name.
    producers: BTreeMap<String, Rc<str>>,
    agents: BTreeSet<Rc<str>>,
    schemes: BTreeSet<String>,
    /// Those of imported documents, so that their qualified names go on working.
    prefixes: BTreeMap<String, String>,
}

impl Writer {
    /// Ends the last section and starts this one.
    pub fn start(&mut self, section: Section, out: &mut Vec<u8>) {
        let key = match section {
            Section::Entity => "entity",
            Section::Derivation => "wasDerivedFrom",
            Section::Attribution => "wasAttributedTo",
            Section::Generation => "wasGeneratedBy",
        };
        out.extend_from_slice(if self.section.is_none() { b"{" } else { b"\n}," });
        write_string(out, key);
        out.extend_from_slice(b":{");
        (self.section, self.is_section_empty) = (Some(section), true);
    }

    /// Appends what the current section says of `record`.
    pub fn record(&mut self, record: &RecordRef<'_>, out: &mut Vec<u8>) {
        let name = self.name(record.stated.header.id);
        match self.section {
            Some(Section::Entity) | None => self.entity(&name, record, out),
            Some(Section::Derivation) => {
                let late = record
                    .late_parents
                    .iter()
                    .map(|parent| (&**parent, r#","whyledger:late":true"#));
                let revision = r#","prov:type":{"$":"prov:Revision","type":"prov:QUALIFIED_NAME"}"#;
                let stated = record.stated.parents.iter().copied().map(|parent| {
                    (parent, if record.stated.supersedes == Some(parent) { revision } else { "" })
                });
                for (parent, more) in stated.chain(late) {
                    let parent = self.name(parent);
                    self.relation(
                        [("prov:generatedEntity", &name), ("prov:usedEntity", &parent)],
                        more,
                        out,
                    );
                }
            }
            Some(Section::Attribution) => {
                let producer = record.stated.header.producer;
                if producer == ADAPTER {
                    let control = Control::parse(record.control).unwrap_or_default();
                    self.prefixes.extend(control.prefixes);
                    // The importer only stands in for an agent that its document did not name.
                    if control.source.is_some() {
                        return;
                    }
                }
                let agent = self.agent(producer);
                self.relation([("prov:entity", &name), ("prov:agent", &agent)], "", out);
            }
            Some(Section::Generation) => {
                record.stated.header.produced_at.inspect(|time| {
                    self.relation([("prov:entity", &name), ("prov:time", time)], "", out)
                });
            }
        }
    }

    /// Appends the agents and the prefixes, and ends the document. Ids that are not IRIs are put in
    /// a namespace of the ledger's `origin`.
    pub fn finish(mut self, origin: &str, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\n},\"agent\":{");
        self.is_section_empty = true;
        for (producer, agent) in std::mem::take(&mut self.producers) {
            let is_person = matches!(
                ProducerType::of(&producer),
                Some(ProducerType::Reviewer | ProducerType::User)
            );
            self.key(&agent, out);
            out.extend_from_slice(br#"{"prov:type":{"type":"prov:QUALIFIED_NAME","$":"#);
            write_string(out, if is_person { "prov:Person" } else { "prov:SoftwareAgent" });
            out.extend_from_slice(br#"},"prov:label":"#);
            write_string(out, &producer);
            out.extend_from_slice(br#","whyledger:type":"#);
            write_string(out, producer.split(':').next().unwrap_or_default());
            out.push(b'}');
        }
        let ledger =
            format!("urn:whyledger:{}", origin.strip_prefix("whyledger/").unwrap_or(origin));
        let imported = self.prefixes.iter().filter(|(prefix, _)| is_free_prefix(prefix));
        let mut prefixes: BTreeMap<_, _> = imported
            .map(|(prefix, start)| (&**prefix, start.clone()))
            .chain(self.schemes.iter().map(|scheme| (&**scheme, format!("{scheme}:"))))
            .collect();
        prefixes.insert("default", format!("{ledger}/record/"));
        prefixes.insert("producer", format!("{ledger}/producer/"));
        prefixes.insert("whyledger", TERMS.into());
        out.extend_from_slice(b"\n},\"prefix\":");
        write_value(out, &prefixes);
        out.extend_from_slice(b"}\n");
    }

    /// The qualified name of an id.
    fn name<'a>(&mut self, id: &'a str) -> Cow<'a, str> {
        self.as_iri(id).map_or_else(|| utf8_percent_encode(id, NOT_IN_NAMES).into(), Cow::from)
    }

    /// The qualified name of a producer: its own name if that is an IRI which no other has.
    fn agent(&mut self, producer: &str) -> Rc<str> {
        if let Some(agent) = self.producers.get(producer) {
            return agent.clone();
        }
        let (producer_type, name) = producer.split_once(':').unwrap_or(("", producer));
        let agent: Rc<str> = match self.as_iri(name).filter(|iri| !self.agents.contains(*iri)) {
            Some(iri) => iri.into(),
            None => format!("producer:{producer_type}/{}", utf8_percent_encode(name, NOT_IN_NAMES))
                .into(),
        };
        self.agents.insert(agent.clone());
        self.producers.insert(producer.into(), agent.clone());
        agent
    }

    /// An IRI is its own qualified name, with its scheme as its prefix.
    fn as_iri<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let is_foreign = |c: char| c.is_whitespace() || "<>\"{}|\\^`".contains(c);
        let (scheme, _) = text.split_once(':').filter(|(scheme, rest)| {
            is_free_prefix(scheme) && !rest.is_empty() && !rest.contains(is_foreign)
        })?;
        if !self.schemes.contains(scheme) {
            self.schemes.insert(scheme.into());
        }
        Some(text)
    }

    fn separate(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if std::mem::take(&mut self.is_section_empty) {
            b"\n"
        } else {
            b",\n"
        });
    }

    fn key(&mut self, key: &str, out: &mut Vec<u8>) {
        self.separate(out);
        write_string(out, key);
        out.push(b':');
    }

    fn relation(&mut self, fields: [(&str, &str); 2], more: &str, out: &mut Vec<u8>) {
        self.statements += 1;
        self.separate(out);
        out.extend_from_slice(b"\"_:s");
        write_integer(out, self.statements);
        out.extend_from_slice(b"\":");
        for (opening, (field, value)) in (*b"{,").into_iter().zip(fields) {
            out.push(opening);
            write_string(out, field);
            out.push(b':');
            write_string(out, value);
        }
        out.extend_from_slice(more.as_bytes());
        out.push(b'}');
    }

    fn entity(&mut self, name: &str, record: &RecordRef<'_>, out: &mut Vec<u8>) {
        self.key(name, out);
        out.extend_from_slice(br#"{"whyledger:seq":"#);
        write_integer(out, record.stamp.seq);
        let (body, rationale, hash) =
            (record.body, json::text(record.body.rationale), record.stamp.hash.to_string());
        let withheld = match record.stamp.body {
            BodyState::Present(_) => "",
            BodyState::Erased => "erased",
            BodyState::Hidden => "hidden",
        };
        // PROV has no nested values, so JSON is carried as its text.
        let texts = [
            ("id", record.stated.header.id),
            ("kind", record.stated.header.kind),
            ("value", body.value),
            ("rationale", rationale.as_deref().unwrap_or_default()),
            ("details", body.details),
            ("subjects", body.subjects),
            ("labels", body.labels),
            ("withheld", withheld),
            ("visibility", record.stamp.level.name()),
            ("recordedAt", record.recorded_at),
            ("hash", &hash),
        ];
        for (term, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            [r#","whyledger:"#, term, r#"":"#]
                .iter()
                .for_each(|piece| out.extend_from_slice(piece.as_bytes()));
            write_string(out, text);
        }
        if let Some(confidence) = record.stated.header.confidence {
            out.extend_from_slice(br#","whyledger:confidence":{"type":"xsd:double","$":""#);
            write_value(out, &confidence);
            out.extend_from_slice(br#""}"#);
        }
        out.push(b'}');
    }
}

fn is_free_prefix(prefix: &str) -> bool {
    prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        && !OWN_PREFIXES.contains(&prefix)
}
