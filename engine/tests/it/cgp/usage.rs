//! Usage and attribution.

use whyledger::{
    Code, Producer,
    cgp::{FrameUses, UsageFilter},
    time,
};

use super::*;

#[test]
fn a_total_walks_back_to_its_triples() {
    let (ledger, mut sent) = (Fixture::new(), frames(&["a", "b", "c"]));
    sent.iter_mut().zip([1, 10, 100]).for_each(|(frame, cost)| frame.token_cost = cost);
    let first = root_signed(&sent[..2], &SEED);
    import(&ledger, &first);
    // Judging an envelope again, or resending it, serves nothing.
    trust(&ledger, LOCAL, &SEED);
    import(&ledger, &first);
    import(&ledger, &first);
    let between = time::now();
    std::thread::sleep(std::time::Duration::from_millis(2));
    let second = import(&ledger, root_signed(&sent[1..], &SEED));
    try_import(&ledger, "twin", &first).unwrap();

    let report = |since, until| {
        let filter = UsageFilter { provider: Some(LOCAL.into()), since, until, totals_only: false };
        let usage = ledger.frame_usage(&filter).unwrap();
        let row = |row: &whyledger::cgp::FrameUsage| {
            (row.frame.clone().map(|frame| frame.frame_id).unwrap_or_default(), row.token_cost)
        };
        (usage.token_cost, Vec::from_iter(usage.providers[0].frames.iter().map(row)))
    };
    assert_eq!(
        report(None, None),
        (121, vec![("a".into(), 1), ("b".into(), 20), ("c".into(), 100)])
    );
    assert_eq!(report(None, Some(between)), (11, vec![("a".into(), 1), ("b".into(), 10)]));
    assert_eq!(report(Some(between + 1), None), (110, vec![("b".into(), 10), ("c".into(), 100)]));
    let all = ledger.frame_usage(&UsageFilter::default()).unwrap();
    let triple =
        json!({"providerId": "twin", "frameId": "a", "contentDigest": sent[0].content_digest});
    assert_eq!((all.token_cost, json!(all.providers[1].frames[0].frame)), (132, triple));

    erase(&ledger, &second.frames[0].id);
    assert_eq!(
        report(None, None),
        (121, vec![("a".into(), 1), (String::new(), 20), ("c".into(), 100)])
    );
}

#[test]
fn a_frame_counts_once_for_an_answer_at_its_furthest_stage() {
    let (ledger, by) = (trusting(), Producer::agent("helper").unwrap());
    let imported = import(&ledger, root_signed(&frames(&["a", "b", "c", "d"]), &SEED));
    let [a, b, c] = [0, 1, 2].map(|index| imported.frames[index].id.clone());
    ledger.add([record("one", &[&a]), record("two", &[&a])]);
    let for_answer = |id: &str| FrameUses { answer: Some(id.into()), ..FrameUses::default() };
    let early = FrameUses {
        selected: vec![a.clone(), b.clone(), c],
        rendered: vec![b],
        ..for_answer("one")
    };
    for (uses, is_retry) in [
        (&early, false),
        (&early, true),
        (&FrameUses { cited: vec![a.clone()], ..for_answer("one") }, false),
        (&FrameUses { rendered: vec![a.clone()], ..for_answer("two") }, false),
    ] {
        let receipts = ledger.record_frame_uses(&by, uses).unwrap().receipts;
        assert!(receipts.iter().all(|receipt| receipt.duplicate == is_retry));
        assert!(why(&ledger, &receipts[0].id).contains(&a));
    }
    let usage = ledger.frame_usage(&UsageFilter::default()).unwrap().providers.remove(0);
    let stages = usage.frames.iter().map(|frame| [frame.selected, frame.rendered, frame.cited]);
    assert_eq!(Vec::from_iter(stages), [[2, 2, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0]]);
    assert_eq!([usage.selected, usage.rendered, usage.cited], [4, 3, 1]);

    let no_frame = FrameUses { cited: vec!["two".into()], ..for_answer("one") };
    assert_eq!(refusal(ledger.record_frame_uses(&by, &no_frame)), [Code::InvalidValue]);
    assert!(ledger.record_frame_uses(&by, &for_answer("one")).is_err());
}
