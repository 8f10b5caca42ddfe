//! Other people's formats, a module each. A reader turns documents into records, and leaves to the
//! ledger what only the ledger knows: which records exist already.

pub mod cgp;
mod constraints;
pub mod openlineage;
pub mod prov;
mod records;
pub mod telemetry;

use whyledger_schema::{Code, Fault, Place, json, limits, named_enum};

named_enum! {
    /// A format that can be imported.
    #[non_exhaustive]
    pub enum Format {
        /// OpenLineage events.
        OpenLineage = "openlineage",
        /// Content Telemetry 1.x.
        Telemetry = "telemetry",
        /// W3C PROV-JSON.
        Prov = "prov",
        /// Context Graph Protocol envelopes.
        Cgp = "cgp",
    }
}

impl Format {
    /// Whether a document looks like one of this format, valid or not.
    pub fn recognises(self, document: &str) -> bool {
        match self {
            Self::Telemetry => telemetry::Shape::of(document).is_some(),
            Self::OpenLineage => openlineage::recognises(document),
            Self::Prov => prov::recognises(document),
            Self::Cgp => cgp::recognises(document),
        }
    }
}

/// One JSON value of an input.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    /// Its text, whose syntax is sound.
    pub json: &'a str,
    /// Where it stands.
    pub place: Place,
}

/// The documents of one file or request.
#[derive(Debug)]
pub struct Input<'a> {
    /// The format of them all.
    pub format: Format,
    /// One or more.
    pub documents: Vec<Document<'a>>,
}

impl<'a> Input<'a> {
    /// Splits one document, an array, or NDJSON. If no format is given, the first document tells it.
    pub fn split(text: &'a str, format: Option<Format>) -> Result<Self, Fault> {
        let documents: Vec<_> =
            json::values(text)?.into_iter().map(|(place, json)| Document { json, place }).collect();
        let unknown = |why| Fault::new(Code::UnknownFormat, "", why);
        let first = documents.first().ok_or_else(|| unknown("there is no document here".into()))?;
        let told = || Format::ALL.iter().copied().find(|format| format.recognises(first.json));
        let format = format.or_else(told).ok_or_else(|| {
            let names = Format::ALL.iter().map(|format| format.name()).collect::<Vec<_>>();
            unknown(format!(
                "this is in none of the formats {}; whyledger's own records go to `append`",
                names.join(", ")
            ))
        })?;
        Ok(Self { format, documents })
    }

    /// Reads every document, or else gives the faults of all that fail, each at its place.
    pub fn read_each<T>(
        &self,
        mut read: impl FnMut(&'a str) -> Result<T, Vec<Fault>>,
    ) -> Result<Vec<T>, Vec<Fault>> {
        let (mut all, mut faults) = (Vec::new(), Vec::new());
        for Document { json, place } in &self.documents {
            match read(json) {
                Ok(one) => all.push(one),
                Err(found) => faults.extend(found.into_iter().map(|fault| fault.at(*place))),
            }
            if faults.len() >= limits::FAULTS {
                faults.truncate(limits::FAULTS);
                break;
            }
        }
        if faults.is_empty() { Ok(all) } else { Err(faults) }
    }

    /// Every rule of the format that the documents break.
    pub fn check(&self) -> Vec<Fault> {
        match self.format {
            Format::Telemetry => {
                self.check_each(|json| telemetry::check(json, telemetry::Reader::Strict))
            }
            Format::Prov => self.check_each(|json| prov::read(json).err().into_iter().collect()),
            Format::OpenLineage => self.check_each(openlineage::check),
            Format::Cgp => self.check_each(cgp::checker()),
        }
    }

    fn check_each(&self, mut check: impl FnMut(&str) -> Vec<Fault>) -> Vec<Fault> {
        let check = |json| match check(json) {
            faults if faults.is_empty() => Ok(()),
            faults => Err(faults),
        };
        self.read_each(check).err().unwrap_or_default()
    }
}
