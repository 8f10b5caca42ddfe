//! Asks witnesses to cosign checkpoints. Each has a thread of its own, so one that is down delays
//! neither an append nor another witness.

use std::{collections::HashMap, error::Error, str::FromStr, sync::Arc, thread, time::Duration};

use whyledger::VerifierKey;

use crate::{
    metrics::WitnessLabels,
    orgs::{Org, Orgs},
};

const INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_BYTES: u64 = 64 << 10;

/// A witness, typed as `KEY@URL`: its cosigning key, and the prefix of its `add-checkpoint`.
#[derive(Clone, Debug)]
pub struct Witness {
    key: VerifierKey,
    url: String,
}

impl FromStr for Witness {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let at = text
            .find("@http")
            .ok_or("a witness is KEY@URL, such as NAME+ID+BASE64@https://witness.example")?;
        let key: VerifierKey = text[..at].parse().map_err(|error| format!("{error}"))?;
        if !key.is_witness() {
            return Err(format!("{key} is a log's key, not a witness's cosigning key"));
        }
        Ok(Self { key, url: format!("{}/add-checkpoint", text[at + 1..].trim_end_matches('/')) })
    }
}

/// What is known of one ledger at one witness.
#[derive(Default)]
struct Standing {
    /// The size that the witness last cosigned, as far as is known.
    size: u64,
    is_kept: bool,
    failures: u32,
    /// Rounds to sit out before trying again.
    resting: u32,
}

impl Witness {
    /// Runs until the server stops. Nothing waits for the thread, which may be in a slow request.
    pub(crate) fn start(self, orgs: Arc<Orgs>) -> std::io::Result<()> {
        crate::prepare_tls();
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0);
        let (agent, mut standings) =
            (config.build().new_agent(), HashMap::<String, Standing>::new());
        let work = move || {
            while !*orgs.stopping.borrow() {
                for org in orgs.all() {
                    self.visit(&agent, &org, standings.entry(org.ledger.org().into()).or_default());
                }
                thread::sleep(INTERVAL);
            }
        };
        thread::Builder::new().name("whyledger-witness".into()).spawn(work).map(drop)
    }

    fn visit(&self, agent: &ureq::Agent, org: &Org, standing: &mut Standing) {
        standing.resting = standing.resting.saturating_sub(1);
        if standing.resting > 0
            || standing.is_kept && org.ledger.size().is_ok_and(|size| size == standing.size)
        {
            return;
        }
        // The first answer may only tell the witness's size.
        let outcome = self
            .ask(agent, org, standing)
            .and_then(|()| if standing.is_kept { Ok(()) } else { self.ask(agent, org, standing) });
        match outcome.and_then(|()| {
            if standing.is_kept {
                Ok(())
            } else {
                Err("it keeps answering 409: the ledger may have forked".into())
            }
        }) {
            Ok(()) => {
                standing.failures = 0;
                org.metrics
                    .witnessed
                    .get_or_create(&WitnessLabels { witness: self.key.name().into() })
                    .set(standing.size as i64);
            }
            Err(cause) => {
                tracing::warn!(witness = self.key.name(), org = org.ledger.org(), %cause, "a witness did not cosign");
                standing.failures += 1;
                standing.resting = 2u32
                    .saturating_pow(standing.failures)
                    .min(LONGEST_PAUSE.div_duration_f32(INTERVAL) as u32);
            }
        }
    }

    fn ask(
        &self,
        agent: &ureq::Agent,
        org: &Org,
        standing: &mut Standing,
    ) -> Result<(), Box<dyn Error>> {
        let request = org.ledger.witness_request(standing.size)?;
        let mut response = agent.post(&self.url).send(&request.body)?;
        let answer = response.body_mut().with_config().limit(ANSWER_BYTES).read_to_string()?;
        (standing.size, standing.is_kept) = match response.status().as_u16() {
            200 => org
                .ledger
                .keep_cosignature(&request, &self.key, &answer)
                .map(|()| (request.size, true))?,
            409 => (
                answer
                    .trim()
                    .parse()
                    .map_err(|_| "it answered 409 with no size: the ledger may have forked")?,
                false,
            ),
            403 | 404 => {
                return Err(format!(
                    "it does not know the origin {} or its key",
                    org.ledger.origin()
                )
                .into());
            }
            status => return Err(format!("it answered {status}").into()),
        };
        Ok(())
    }
}
