//! Producers and times, as a Rust program makes and reads them.

use std::time::{Duration, SystemTime};

use whyledger_schema::{
    Code, Producer, ProducerType, Time, json_schema,
    time::{self, DAY, SECOND},
};

#[test]
fn a_producer_is_its_type_and_its_name() {
    let makers = [
        Producer::agent,
        Producer::reviewer,
        Producer::adapter,
        Producer::system,
        Producer::tool,
        Producer::user,
    ];
    for (make, producer_type) in makers.into_iter().zip(ProducerType::ALL) {
        let (producer, text) = (make("a:b").unwrap(), format!("{producer_type}:a:b"));
        assert_eq!([producer.as_str(), &producer.to_string()], [&text; 2]);
        assert_eq!(ProducerType::of(&text), Some(*producer_type));
        assert_eq!(text.parse(), Ok(producer));
        assert_eq!(make("a\u{7}").unwrap_err().code, Code::InvalidProducer);
        assert_eq!(
            producer_type.name().parse::<Producer>().unwrap_err().code,
            Code::AnonymousProducer
        );
    }
}

#[test]
fn a_time_is_spelt_in_rfc_3339() {
    let time = Time::try_from(SystemTime::UNIX_EPOCH + Duration::from_secs(86_401)).unwrap();
    assert_eq!([time.as_str(), &time.to_string()], ["1970-01-02T00:00:01Z"; 2]);
    assert_eq!(time::instant(time.as_str()), Ok(DAY + SECOND));
    assert_eq!(time::format(DAY + SECOND + 1), "1970-01-02T00:00:01.000001Z");
}

#[test]
fn now_and_a_deadline_follow_the_system_clock() {
    let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as time::Micros;
    let before = clock();
    let read = [time::now(), time::deadline("2d").unwrap() - 2 * DAY];
    let during = before..=clock();
    assert!(read.iter().all(|now| during.contains(now)), "{read:?} outside {during:?}");
    assert_eq!(time::deadline("1970-01-02T00:00Z"), Ok(DAY));
}

#[test]
fn a_time_that_is_nearly_rfc_3339_is_rewritten() {
    for (sent, kept) in [
        ("2026-03-01 12:00:00Z", "2026-03-01T12:00:00Z"),
        ("2026-03-01T12:00:00,5Z", "2026-03-01T12:00:00.5Z"),
        ("2026-03-01T12:00:00+00:00:30", "2026-03-01T11:59:30Z"),
        ("2026-03-01T12:00:00.5+01:00:30", "2026-03-01T10:59:30.5Z"),
        ("2026-03-01T12:00+00:00", "2026-03-01T12:00:00Z"),
        ("20260228T2400Z", "2026-03-01T00:00:00Z"),
    ] {
        assert_eq!(sent.parse::<Time>().unwrap().as_str(), kept);
    }
}

#[test]
fn a_time_has_at_most_100_bytes_and_no_year_before_0() {
    let padded = |bytes| time::parse(&format!("{:bytes$}", "2026-03-01T12:00Z")).is_ok();
    assert_eq!([99, 100, 101, 102].map(padded), [true, true, false, false]);
    assert_eq!(time::parse("-000001-03-01T12:00Z").unwrap_err().code, Code::InvalidTime);
}

#[test]
fn the_json_schema_defines_producers_and_times() {
    let mut schemas = json_schema::all().into_iter();
    let (_, signal) = schemas.find(|(file, _)| file.starts_with("signal.")).unwrap();
    let defined = &signal.as_value()["$defs"];
    assert_eq!(defined["Producer"]["pattern"], "^(agent|reviewer|adapter|system|tool|user):");
    assert_eq!(defined["Time"]["format"], "date-time");
}
