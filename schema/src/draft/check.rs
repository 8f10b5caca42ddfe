//! The rules of one record. Every fault is reported, not only the first.

use std::{borrow::Cow, collections::HashSet, hash::Hash};

use smallvec::SmallVec;

use super::{Author, Draft};
use crate::{
    Code, Content, Fault, Header, Kind, Parents, Producer, ProducerType, Salt, Visibility,
    content::Part,
    details,
    hashing::from_hex,
    json::{self, excerpt},
    limits,
    members::Members,
    time::{self, Micros},
};

const PRODUCER: &str = "/provenance/producedBy";
const PARENTS: &str = "/provenance/derivedFrom";

impl Draft {
    pub(crate) fn check(members: &Members<'_>, author: Author) -> Result<Self, Vec<Fault>> {
        if members.size_bytes > limits::RECORD_BYTES {
            return Err(vec![crate::input::too_large()]);
        }
        if !members.is_object {
            return Err(vec![Fault::new(Code::WrongType, "", "a record is a JSON object")]);
        }
        let mut checker =
            Checker { faults: members.faults.clone(), author, listed_positions: None };
        match checker.record(members) {
            Some(draft) if checker.faults.is_empty() => Ok(draft),
            _ => Err(checker.faults),
        }
    }
}

/// Each method returns `None` for what it cannot use, having noted the fault.
struct Checker {
    faults: Vec<Fault>,
    author: Author,
    listed_positions: Option<Box<[usize]>>,
}

/// An optional member that is `null` counts as absent.
fn given(json: Option<&str>) -> Option<&str> {
    json.filter(|json| *json != "null")
}

impl Checker {
    fn record(&mut self, members: &Members<'_>) -> Option<Draft> {
        let id = given(members.id).and_then(|id| self.id(id, || "/id".into()));
        let kind_name =
            given(members.kind).map_or(Some("signal".into()), |kind| self.text(kind, "/kind"));
        let kind = kind_name.as_ref().and_then(|name| self.kind(name));
        let value = self.required(members.value, "/value");
        let confidence = self.confidence(members.confidence);
        let visibility = given(members.visibility).and_then(|level| self.visibility(level));
        let supersedes =
            given(members.supersedes).and_then(|id| self.id(id, || "/supersedes".into()));
        let org = given(members.org).and_then(|org| self.text(org, "/org"));
        let salt = given(members.salt).and_then(|salt| self.salt(salt));
        if members.signature.is_some() {
            let why = "a signature is no member of a record; it stands alone, before the records that it covers";
            self.refuse::<()>(Code::UnknownMember, "/signature", why);
        }
        match members.provenance_is_object {
            Some(true) => {}
            Some(false) => {
                return self.refuse(Code::WrongType, "/provenance", "expected an object");
            }
            None => return self.required(None, "/provenance").and(None),
        }
        let producer = self.producer(members.produced_by);
        let produced_at = self.produced_at(members.produced_at);
        let rationale = self.rationale(members.rationale);

        let header = Header {
            id: id.as_deref().unwrap_or_default(),
            kind: kind_name.as_deref().unwrap_or_default(),
            producer: producer.as_ref().map_or("", |(name, _)| name),
            produced_at: produced_at.as_ref().map(|(text, _)| &**text),
            confidence,
            visibility: visibility.unwrap_or_default(),
        };
        let mut content = Content::starting(&header, supersedes.as_deref(), members.size_bytes);
        let parent_count =
            self.parents(given(members.derived_from), supersedes.as_deref(), &mut content);
        self.body_part(&mut content, Part::Value, value, "/value");
        self.body_part(&mut content, Part::Rationale, rationale, "/provenance/rationale");
        self.collection(&mut content, Part::Details, members.details, "/provenance/details", "{}");
        self.collection(&mut content, Part::Subjects, members.subjects, "/subjects", "[]");
        self.collection(&mut content, Part::Labels, members.labels, "/labels", "{}");
        self.labels(content.part(Part::Labels));
        self.subjects(&content, kind);

        let kind = kind?;
        let producer_type = producer.as_ref().map(|(_, producer_type)| *producer_type);
        self.kind_rule(kind, producer_type, parent_count, given(members.supersedes).is_some());
        let findings =
            details::check(kind, content.part(Part::Details), self.author, &mut self.faults);
        let sent_details =
            findings.needs_payload_hash.then(|| Box::<str>::from(content.part(Part::Details)));
        if let Some(sent) = &sent_details {
            content.replace(
                Part::Details,
                &details::with_payload_hash(sent, content.part(Part::Value)),
            );
        }
        Some(Draft {
            content,
            kind,
            producer_type: producer_type?,
            produced_at: produced_at.map(|(_, micros)| micros),
            org: org.map(Box::from),
            salt,
            findings,
            listed_positions: self.listed_positions.take(),
            sent_details,
        })
    }

    #[cold]
    fn refuse<T>(
        &mut self,
        code: Code,
        pointer: impl Into<String>,
        why: impl Into<String>,
    ) -> Option<T> {
        self.keep(Err(Fault::new(code, pointer, why)))
    }

    fn keep<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(fault) if self.faults.len() < limits::FAULTS => self.faults.push(fault),
            Err(_) => {}
        }
        None
    }

    #[cold]
    fn wrong_type<T>(&mut self, json: &str, pointer: &str, expected: &str) -> Option<T> {
        self.refuse(
            Code::WrongType,
            pointer,
            format!("expected {expected}, found {}", json::type_name(json)),
        )
    }

    fn required<'a>(&mut self, json: Option<&'a str>, pointer: &str) -> Option<&'a str> {
        json.or_else(|| {
            let name = pointer.rsplit('/').next().unwrap_or_default();
            self.refuse(Code::MissingMember, pointer, format!("\"{name}\" is required"))
        })
    }

    fn text<'a>(&mut self, json: &'a str, pointer: &str) -> Option<Cow<'a, str>> {
        json::text(json).or_else(|| self.wrong_type(json, pointer, "a string"))
    }

    fn id<'a>(&mut self, json: &'a str, pointer: impl Fn() -> String) -> Option<Cow<'a, str>> {
        let id = json::text(json)
            .or_else(|| self.wrong_type(json, &pointer(), "an id, which is a string"))?;
        self.keep(
            crate::signal::check_id(&id).map_err(|why| Fault::new(Code::InvalidId, pointer(), why)),
        )?;
        Some(id)
    }

    fn kind(&mut self, name: &str) -> Option<Kind> {
        match self.keep(Kind::check(name))? {
            Kind::Link if self.author != Author::Ledger => {
                let why = "only importers write links; to add a parent, supersede the record";
                self.refuse(Code::Reserved, "/kind", why)
            }
            kind => Some(kind),
        }
    }

    fn confidence(&mut self, json: Option<&str>) -> Option<f64> {
        const POINTER: &str = "/confidence";
        let Some(json) = json else {
            let why =
                "\"confidence\" is required: a number from 0 to 1, or null for \"not stated\"";
            return self.refuse(Code::MissingMember, POINTER, why);
        };
        match given(Some(json))?.parse::<f64>() {
            // Adding zero turns -0 into 0, so that zero is hashed one way.
            Ok(confidence) if (0.0..=1.0).contains(&confidence) => Some(confidence + 0.0),
            Ok(confidence) => self.keep(Err(crate::signal::invalid_confidence(confidence))),
            Err(_) => self.wrong_type(json, POINTER, "a number from 0 to 1, or null"),
        }
    }

    fn salt(&mut self, json: &str) -> Option<Salt> {
        let salt = from_hex(&self.text(json, "/salt")?);
        salt.or_else(|| {
            self.refuse(
                Code::InvalidValue,
                "/salt",
                "a salt is 16 random bytes as 32 lower-case hex digits",
            )
        })
    }

    fn visibility(&mut self, json: &str) -> Option<Visibility> {
        let level = self.text(json, "/visibility")?.parse();
        self.keep(level.map_err(|why| Fault::new(Code::InvalidValue, "/visibility", why)))
    }

    fn producer<'a>(&mut self, json: Option<&'a str>) -> Option<(Cow<'a, str>, ProducerType)> {
        let json = self.required(json, PRODUCER)?;
        let producer = if json == "null" { "".into() } else { self.text(json, PRODUCER)? };
        let producer_type = self.keep(ProducerType::check(&producer))?;
        if self.author != Author::Ledger && producer.eq_ignore_ascii_case(Producer::LEDGER) {
            let why = format!("\"{}\" is the ledger itself", Producer::LEDGER);
            return self.refuse(Code::Reserved, PRODUCER, why);
        }
        Some((producer, producer_type))
    }

    fn produced_at<'a>(&mut self, json: Option<&'a str>) -> Option<(Cow<'a, str>, Micros)> {
        const POINTER: &str = "/provenance/producedAt";
        let json = self.required(json, POINTER)?;
        if json == "null" && self.author != Author::Caller {
            return None;
        }
        match self.text(json, POINTER)? {
            Cow::Borrowed(text) => self.keep(time::parse(text)),
            Cow::Owned(text) => {
                self.keep(time::parse(&text)).map(|(text, at)| (text.into_owned().into(), at))
            }
        }
    }

    fn rationale<'a>(&mut self, json: Option<&'a str>) -> Option<&'a str> {
        const POINTER: &str = "/provenance/rationale";
        let json = self.required(json, POINTER)?;
        if self.text(json, POINTER)?.chars().all(char::is_whitespace) {
            return self.refuse(Code::InvalidValue, POINTER, "the rationale is blank; say why");
        }
        Some(json)
    }

    /// Adds each parent once, then a superseded record that is not among them, and counts them.
    fn parents(
        &mut self,
        json: Option<&str>,
        supersedes: Option<&str>,
        content: &mut Content,
    ) -> Option<usize> {
        let faults_before = self.faults.len();
        let listed = json.and_then(|json| {
            if json.starts_with('[') {
                Some(json)
            } else {
                self.wrong_type(json, PARENTS, "a list of ids")
            }
        });
        let listed = json::elements(listed.unwrap_or_default()).enumerate();
        let mut ids = SmallVec::<_, 8>::new();
        for (index, id) in listed {
            ids.extend(self.id(id, || format!("{PARENTS}/{index}")));
        }
        let listed_count = ids.len();
        ids.extend(supersedes.map(Cow::Borrowed));
        let firsts = || {
            let mut repeats = Repeats::default();
            ids.iter().enumerate().filter(move |(_, id)| !repeats.seen(&***id))
        };
        let count = content.push_ids(Part::Parents, firsts().map(|(_, id)| &**id));
        if count != listed_count || supersedes.is_some() {
            let positions = firsts().map(|(position, _)| position);
            self.listed_positions = Some(positions.take_while(|at| *at < listed_count).collect());
        }
        (self.faults.len() == faults_before).then_some(count)
    }

    fn body_part(&mut self, content: &mut Content, part: Part, json: Option<&str>, pointer: &str) {
        let start = content.text.len();
        if json
            .and_then(|json| self.keep(json::compact(json, &mut content.text, pointer)))
            .is_none()
        {
            content.text.truncate(start);
        }
        content.close(part);
    }

    /// Adds an array or an object; one that is `empty` counts as absent.
    fn collection(
        &mut self,
        content: &mut Content,
        part: Part,
        json: Option<&str>,
        pointer: &str,
        empty: &str,
    ) {
        let json = given(json).and_then(|json| match json.starts_with(&empty[..1]) {
            true => Some(json),
            false => self.wrong_type(json, pointer, json::type_name(empty)),
        });
        let has_members = |json: &&str| json[1..].trim_ascii_start().len() > 1;
        self.body_part(content, part, json.filter(has_members), pointer);
    }

    /// A subject, or a label's key or value, that is the `index`th of its record.
    fn tag(&mut self, text: &str, index: usize, pointer: impl Fn() -> String) -> Option<()> {
        if text.len() > limits::NAME_BYTES || index >= limits::TAGS {
            let why = format!(
                "a record has at most {} subjects and as many labels, of {} bytes each",
                limits::TAGS,
                limits::NAME_BYTES
            );
            return self.refuse(Code::TooLarge, pointer(), why);
        }
        Some(())
    }

    fn labels(&mut self, json: &str) -> Option<()> {
        let mut repeats = Repeats::default();
        for (index, (key, value)) in json::members(json).enumerate() {
            let pointer = || json::pointer("/labels", &key);
            let text =
                json::text(value).or_else(|| self.wrong_type(value, &pointer(), "a string"))?;
            self.tag(&key, index, pointer)?;
            self.tag(&text, index, pointer)?;
            if repeats.seen(key.clone()) {
                return self.refuse(
                    Code::RepeatedMember,
                    pointer(),
                    format!("{} is given twice", excerpt(&key)),
                );
            }
        }
        Some(())
    }

    fn subjects(&mut self, content: &Content, kind: Option<Kind>) -> Option<()> {
        for (index, json) in json::elements(content.part(Part::Subjects)).enumerate() {
            let pointer = || format!("/subjects/{index}");
            let subject =
                json::text(json).or_else(|| self.wrong_type(json, &pointer(), "a string"))?;
            if subject.chars().all(char::is_whitespace) {
                return self.refuse(Code::InvalidValue, pointer(), "a subject cannot be blank");
            }
            self.tag(&subject, index, pointer)?;
            self.keep_out_of_id(content.id(), &subject)?;
        }
        let candidate = kind
            .filter(|kind| *kind == Kind::Assessment)
            .and_then(|_| content.detail("candidate"))?;
        self.keep_out_of_id(content.id(), &json::text(candidate)?)
    }

    fn keep_out_of_id(&mut self, id: &str, subject: &str) -> Option<()> {
        if id.contains(subject) && subject.chars().count() >= limits::SUBJECT_IN_ID_CHARS {
            let why = format!(
                "the id contains the subject {}; ids can never be erased, so choose another or leave it out",
                excerpt(subject)
            );
            return self.refuse(Code::IdContainsSubject, "/id", why);
        }
        Some(())
    }

    fn kind_rule(
        &mut self,
        kind: Kind,
        producer: Option<ProducerType>,
        parents: Option<usize>,
        supersedes: bool,
    ) {
        let rule = kind.rule();
        // The ledger also writes its audit records in the name of whoever asked for the action.
        if self.author != Author::Ledger && producer.is_some_and(|p| !rule.producers.contains(&p)) {
            let why = format!(
                "a record of kind \"{}\" needs a producer of type {}",
                rule.name,
                rule.producers_in_words()
            );
            self.refuse::<()>(Code::WrongProducer, PRODUCER, why);
        }
        let count = match (rule.parents, parents) {
            (Parents::Supersedes, _) if !supersedes => {
                let why = format!(
                    "a record of kind \"{}\" names the record that it supersedes",
                    rule.name
                );
                self.refuse::<()>(Code::MissingMember, "/supersedes", why);
                return;
            }
            (Parents::AtLeast(least), Some(count)) if count < least => count,
            (Parents::Exactly(exact), Some(count)) if count != exact => count,
            _ => return,
        };
        let why = format!(
            "a record of kind \"{}\" takes {} in derivedFrom, and this one has {count}",
            rule.name,
            rule.parents_in_words()
        );
        self.refuse::<()>(Code::ParentCount, PARENTS, why);
    }
}

/// Spots repeats, with no allocation for the short lists that most records have.
#[derive(Default)]
struct Repeats<T> {
    first: [Option<T>; 6],
    rest: Option<HashSet<T>>,
}

impl<T: Eq + Hash> Repeats<T> {
    #[inline]
    fn seen(&mut self, text: T) -> bool {
        match self
            .first
            .iter_mut()
            .find(|slot| slot.as_ref().is_none_or(|earlier| *earlier == text))
        {
            Some(slot) => slot.replace(text).is_some(),
            None => !self.rest.get_or_insert_default().insert(text),
        }
    }
}
