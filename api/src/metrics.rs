//! One organization's figures, for Prometheus. A token sees only its own organization's.

use std::time::Duration;

use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use crate::route::Route;

pub(crate) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    method: &'static str,
    route: &'static str,
    status: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(crate) struct WitnessLabels {
    pub witness: String,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<RequestLabels, Histogram>,
    records: Gauge,
    pub appended: Counter,
    pub witnessed: Family<WitnessLabels, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("whyledger");
        let requests: Family<_, _> = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.0001, 4.0, 9))) as fn() -> _,
        );
        let (records, appended, witnessed) =
            (Gauge::default(), Counter::default(), Family::default());
        registry.register_with_unit(
            "request_duration",
            "Time until a reply starts",
            Unit::Seconds,
            requests.clone(),
        );
        registry.register(
            "records",
            "Records in the ledger, audit records included",
            records.clone(),
        );
        registry.register(
            "appended_records",
            "New records that this server has committed",
            appended.clone(),
        );
        registry.register(
            "witnessed_records",
            "Records that a witness has cosigned",
            witnessed.clone(),
        );
        Self { registry, requests, records, appended, witnessed }
    }

    pub fn observe(&self, route: &'static Route, status: u16, took: Duration) {
        let labels = RequestLabels { method: route.method.as_str(), route: route.path, status };
        self.requests.get_or_create(&labels).observe(took.as_secs_f64());
    }

    pub fn encode(&self, records: u64) -> String {
        self.records.set(records as i64);
        let mut text = String::new();
        text::encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}
