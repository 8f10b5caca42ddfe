//! Uses a ledger in every way. A damaged one may answer with errors, but must answer.

use std::io;

use whyledger::{
    Direction, EraseOptions, ExportFormat, ExportOptions, Filter, GuardOptions, Ledger, Producer,
    Result, Selection, Signal, Target, VerifyOptions, WalkOptions,
    openlineage::Flow,
    verify_bundle,
    views::{text, tree},
};

/// How many of the newest records are asked about one by one.
const RECORDS: usize = 4;

fn newest_ids(ledger: &Ledger) -> Vec<String> {
    let records = ledger.records_from(0).unwrap_or_default();
    let shown = records.iter().filter(|record| text::write_record(&mut io::sink(), record).is_ok());
    let ids: Vec<_> = shown.filter(|record| record.kind() != "audit").map(|r| r.id()).collect();
    ids.into_iter().rev().take(RECORDS).map(Into::into).collect()
}

fn export(ledger: &Ledger, selection: Selection, format: ExportFormat) -> Result<Vec<u8>> {
    let (options, mut bytes) = (ExportOptions { selection, format, ..Default::default() }, vec![]);
    ledger.export(&options)?.write_to(&mut bytes, &|_| {})?;
    Ok(bytes)
}

pub fn ask(ledger: &Ledger) {
    let (ids, whole) = (newest_ids(ledger), WalkOptions::default());
    for id in &ids {
        for (direction, hinges) in
            [(Direction::Up, false), (Direction::Up, true), (Direction::Down, false)]
        {
            if let Ok(chain) = ledger.walk(id, direction, &WalkOptions { hinges, ..whole.clone() })
            {
                chain.to_json().ok();
                tree::write_chain(&mut io::sink(), &chain, !hinges, Some(80)).ok();
            }
        }
        ledger.path(id, &ids[0], None).ok();
        ledger.diff(id, &ids[0]).ok();
        ledger.frame_proof(id).ok();
    }
    for filter in [
        Filter::default(),
        Filter { kinds: vec!["signal".into()], since: Some(0), ..Filter::default() },
        Filter { producer: Some("agent:*".into()), ..Filter::default() },
    ] {
        ledger.find(&filter, &whole).map(|chain| chain.to_json()).ok();
        ledger.impact_of(&filter, &whole).ok();
    }
    let strictest = GuardOptions { strict: true, require_review: true, require_signed: true };
    ledger.guard(&ids, strictest).ok();
    ledger.gaps(&Default::default()).map(|gaps| text::write_gaps(&mut io::sink(), &gaps)).ok();
    ledger.stale(&whole).ok();
    ledger.calibration(true, None).ok();
    ledger.size().map(|size| ledger.prove_consistency(size / 2, size)).ok();
    ledger.frame_usage(&Default::default()).ok();
    ledger.content_usage(None, Default::default()).ok();
    ask_by_name(ledger);
}

fn ask_by_name(ledger: &Ledger) {
    let Ok(names) = ledger.search_names("", RECORDS) else { return };
    for flow in [Flow::Upstream, Flow::Downstream] {
        for dataset in &names.datasets {
            ledger.dataset_lineage(dataset, flow, None).ok();
            ledger.column_lineage(dataset, flow, &Default::default()).ok();
            ledger.dataset_versions(dataset, RECORDS, None).ok();
        }
        for job in &names.jobs {
            ledger.job_lineage(job, flow, None).ok();
            ledger.job_runs(job, RECORDS, None).ok();
        }
    }
}

/// Appends, exports and erases.
pub fn change(ledger: &Ledger) {
    let (ids, reviewer) = (newest_ids(ledger), Producer::reviewer("ana").unwrap());
    ledger.append(Signal::new(1, 1.0, Producer::tool("t").unwrap(), "r").derived_from(&ids)).ok();
    for format in [ExportFormat::Csv, ExportFormat::Prov, ExportFormat::Dot] {
        export(ledger, Selection::All, format).ok();
    }
    if let Some(id) = ids.first() {
        export(ledger, Selection::Why(id.clone()), ExportFormat::Ndjson).ok();
        let all = EraseOptions { with_derived: true, with_shared: true, skip_blocked: true };
        ledger.erase(&Target::Id(id.clone()), &reviewer, "asked", all).ok();
    }
}

/// What must hold of a ledger that only whyledger wrote, whatever it was given.
pub fn assert_sound(ledger: &Ledger) {
    ask(ledger);
    change(ledger);
    let report = ledger.verify(&VerifyOptions::default()).unwrap();
    assert!(report.ok, "{:?}", report.faults);
    let bundle = export(ledger, Selection::All, ExportFormat::Bundle).unwrap();
    let options = VerifyOptions { keys: &[ledger.key().unwrap()], ..VerifyOptions::default() };
    let report = verify_bundle(&bundle[..], &options).unwrap();
    assert!(report.ok, "{:?}", report.faults);
}
