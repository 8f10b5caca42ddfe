//! Every query against a naive model, on seeded random ledgers. Tiny segments and runs, two
//! handles and reopening bring the index's every path into play.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use whyledger::{
    AsOf, Checkpoint, Direction, EraseOptions, Filter, GapFilter, GuardOptions, Label, Ledger,
    Target, WalkOptions, merkle,
    petgraph::algo::{has_path_connecting, toposort},
    time,
};

use crate::support::*;

const KINDS: [&str; 5] = ["signal", "decision", "report", "acme.score", "outcome"];
const PRODUCERS: [&str; 4] = ["agent:a", "agent:b", "tool:t", "reviewer:r"];
const START: i64 = 1_700_000_000;

struct Node {
    seq: u64,
    kind: &'static str,
    producer: &'static str,
    second: i64,
    confidence: Option<f64>,
    subject: String,
    label: String,
    correct: bool,
    /// By index, the superseded one included.
    parents: BTreeSet<usize>,
    supersedes: Option<usize>,
    is_erased: bool,
}

/// Node `n` has the id `n`.
#[derive(Default)]
struct Model(Vec<Node>);

fn at(second: i64) -> i64 {
    (START + second) * time::SECOND
}

impl Model {
    fn grow(&mut self, rng: &mut Rng) -> Value {
        let index = self.0.len();
        let pick = |rng: &mut Rng| {
            let first = if rng.bool() { 0 } else { index.saturating_sub(6) };
            rng.usize(first..index)
        };
        let count = if index == 0 { 0 } else { [0, 1, 1, 1, 2, 2, 3, 12][rng.usize(..8)] };
        let mut parents: BTreeSet<_> = (0..count).map(|_| pick(rng)).collect();
        let producer = PRODUCERS[rng.usize(..PRODUCERS.len())];
        let may_supersede = |old: &usize| {
            self.successor(*old).is_none()
                && (producer == "reviewer:r" || self.0[*old].producer != "reviewer:r")
        };
        let supersedes = (index > 0 && rng.u8(..12) == 0).then(|| pick(rng)).filter(may_supersede);
        parents.extend(supersedes);
        let node = Node {
            seq: 0,
            kind: if parents.is_empty() { "signal" } else { KINDS[rng.usize(..KINDS.len())] },
            producer,
            second: index as i64 * 10 + if rng.u8(..15) == 0 { -rng.i64(0..500) } else { 0 },
            confidence: (rng.u8(..5) > 0).then(|| f64::from(rng.u8(..=10)) / 10.0),
            subject: format!("person:{}", rng.u8(..9)),
            label: format!("v{}", rng.u8(..3)),
            correct: rng.bool(),
            parents,
            supersedes,
            is_erased: false,
        };
        let json = json!({
            "id": index.to_string(), "kind": node.kind, "value": index % 3, "confidence": node.confidence, "subjects": [node.subject],
            "labels": {"model": node.label}, "supersedes": supersedes.map(|old| old.to_string()),
            "provenance": {"producedBy": producer, "producedAt": time::format(at(node.second)), "rationale": "r", "details": {"correct": node.correct},
                "derivedFrom": node.parents.iter().map(usize::to_string).collect::<Vec<_>>()}});
        self.0.push(node);
        json
    }

    fn successor(&self, index: usize) -> Option<usize> {
        self.0.iter().position(|node| node.supersedes == Some(index))
    }

    /// The shortest distance to all that `starts` reach over the edges from child to parent that `follows`.
    fn reach(
        &self,
        starts: &[usize],
        direction: Direction,
        follows: impl Fn(usize, usize) -> bool,
    ) -> BTreeMap<usize, u32> {
        let mut depths: BTreeMap<_, _> = starts.iter().map(|start| (*start, 0)).collect();
        let mut edges: Vec<_> = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(child, node)| node.parents.iter().map(move |parent| (child, *parent)))
            .collect();
        edges.retain(|(child, parent)| follows(*child, *parent));
        if direction == Direction::Up {
            edges.reverse();
        }
        // Parents have lower indexes, so one pass in the right order settles every distance.
        for (from, to) in edges.into_iter().map(|(child, parent)| {
            if direction == Direction::Up { (child, parent) } else { (parent, child) }
        }) {
            if let Some(depth) = depths.get(&from).map(|depth| depth + 1) {
                depths.entry(to).and_modify(|known| *known = depth.min(*known)).or_insert(depth);
            }
        }
        depths
    }

    fn ancestors(&self, root: usize) -> BTreeMap<usize, u32> {
        self.reach(&[root], Direction::Up, |_, _| true)
    }

    fn in_walk_order(&self, depths: impl IntoIterator<Item = (usize, u32)>) -> Vec<(usize, u32)> {
        let mut steps: Vec<_> = depths.into_iter().collect();
        steps.sort_by_key(|(index, depth)| (*depth, self.0[*index].seq));
        steps
    }

    fn matches(&self, filter: &Filter) -> Vec<usize> {
        let is_match = |node: &Node| {
            filter
                .subject
                .as_ref()
                .is_none_or(|subject| *subject == node.subject && !node.is_erased)
                && filter.labels.iter().all(|label| label.1 == node.label && !node.is_erased)
                && filter.producer.as_ref().is_none_or(|producer| producer == node.producer)
                && (filter.kinds.is_empty() || filter.kinds.iter().any(|kind| kind == node.kind))
                && (filter.since.unwrap_or(i64::MIN)..=filter.until.unwrap_or(i64::MAX))
                    .contains(&at(node.second))
        };
        let mut found: Vec<_> =
            (0..self.0.len()).filter(|index| is_match(&self.0[*index])).collect();
        found.sort_by_key(|index| self.0[*index].seq);
        found
    }

    fn gaps(&self, index: usize) -> impl Iterator<Item = (String, &'static str)> {
        let node = &self.0[index];
        let is_inverted =
            node.parents.iter().any(|parent| node.second + 60 < self.0[*parent].second);
        let codes = [
            (node.parents.is_empty() && node.producer.starts_with("agent"), "ungrounded"),
            (is_inverted, "time-inversion"),
        ];
        codes
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(move |(_, code)| (index.to_string(), code))
    }
}

fn random_filter(rng: &mut Rng, records: usize) -> Filter {
    let mut sometimes = |choices: usize| (rng.u8(..3) == 0).then(|| rng.usize(..choices));
    Filter {
        subject: sometimes(9).map(|number| format!("person:{number}")),
        producer: sometimes(PRODUCERS.len()).map(|index| PRODUCERS[index].into()),
        kinds: [sometimes(KINDS.len()), sometimes(KINDS.len())]
            .into_iter()
            .flatten()
            .map(|index| KINDS[index].into())
            .collect(),
        labels: sometimes(3)
            .map(|number| Label("model".into(), format!("v{number}")))
            .into_iter()
            .collect(),
        since: sometimes(records).map(|index| at(index as i64 * 10) + index as i64 % 2),
        until: sometimes(records).map(|index| at(index as i64 * 10) - index as i64 % 2),
        ..Filter::default()
    }
}

/// Each record's index and depth, read from the JSON of every page in turn.
fn pages(mut options: WalkOptions, json: impl Fn(&WalkOptions) -> Vec<u8>) -> Vec<(usize, u32)> {
    let mut steps = Vec::new();
    loop {
        let page: Value = serde_json::from_slice(&json(&options)).unwrap();
        let records = page["records"].as_array().unwrap();
        assert_eq!(page["count"], records.len());
        steps.extend(records.iter().map(|record| {
            (
                record["id"].as_str().unwrap().parse::<usize>().unwrap(),
                record["depth"].as_u64().unwrap_or(0) as u32,
            )
        }));
        let Some(next) = page["next"].as_str() else { return steps };
        assert!(page["truncated"] == true && options.limit == Some(records.len()));
        options.next = Some(next.parse().unwrap());
    }
}

fn check_walks(ledger: &Ledger, model: &Model, rng: &mut Rng) {
    let (root, direction) =
        (rng.usize(..model.0.len()), if rng.bool() { Direction::Up } else { Direction::Down });
    let last = rng.bool().then(|| rng.u64(model.0[root].seq..ledger.size().unwrap()));
    let filter = random_filter(rng, model.0.len());
    let options = WalkOptions {
        depth: rng.bool().then(|| rng.u32(..4)),
        limit: rng.bool().then(|| rng.usize(7..40)),
        kinds: random_filter(rng, 1).kinds,
        as_of: last.map(AsOf::Seq),
        ..WalkOptions::default()
    };
    let is_known = |index: usize| last.is_none_or(|last| model.0[index].seq <= last);
    let expected = |starts: &[usize], direction| {
        let mut depths = model.reach(starts, direction, |child, _| is_known(child));
        depths.retain(|index, depth| {
            options.depth.is_none_or(|most| *depth <= most)
                && (options.kinds.is_empty()
                    || options.kinds.iter().any(|kind| kind == model.0[*index].kind))
        });
        model.in_walk_order(depths)
    };
    let walked = pages(options.clone(), |options| {
        ledger.walk(root.to_string(), direction, options).unwrap().to_json().unwrap()
    });
    assert_eq!(walked, expected(&[root], direction));

    let matches: Vec<_> =
        model.matches(&filter).into_iter().filter(|index| is_known(*index)).collect();
    let found = pages(options.clone(), |options| {
        let mut json = Vec::new();
        ledger.find_json(&filter, options, &mut json, |_| Ok::<_, whyledger::Error>(())).unwrap();
        assert_eq!(json, ledger.find(&filter, options).unwrap().to_json().unwrap());
        json
    });
    assert!(found.iter().map(|step| &step.0).eq(&matches), "{filter:?}");
    if !filter.is_empty() {
        assert_eq!(
            pages(options.clone(), |options| ledger
                .impact_of(&filter, options)
                .unwrap()
                .to_json()
                .unwrap()),
            expected(&matches, Direction::Down)
        );
    }
}

fn check_routes(ledger: &Ledger, model: &Model, rng: &mut Rng) {
    let (a, b) = (rng.usize(..model.0.len()), rng.usize(..model.0.len()));
    let (above_a, above_b, [id_a, id_b]) =
        (model.ancestors(a), model.ancestors(b), [a, b].map(|index| index.to_string()));
    let lazy = ledger.lineage(&id_a).unwrap().map(|record| {
        record.map(|record| (record.id().parse().unwrap(), record.depth().unwrap())).unwrap()
    });
    assert_eq!(lazy.collect::<Vec<_>>(), model.in_walk_order(above_a.clone()));
    assert_eq!(
        ledger.get(&id_a).unwrap().superseded_by().map(|id| id.parse().unwrap()),
        model.successor(a)
    );
    let connects = ledger
        .view()
        .unwrap()
        .with_graph(|graph| has_path_connecting(graph, model.0[a].seq, model.0[b].seq, None));
    assert_eq!(connects.unwrap(), above_a.contains_key(&b));

    let path: Vec<usize> = ledger
        .path(&id_a, &id_b, None)
        .iter()
        .flat_map(ids)
        .map(|id| id.parse().unwrap())
        .collect();
    assert_eq!(
        path.len(),
        above_a.get(&b).or(above_b.get(&a)).map_or(0, |steps| *steps as usize + 1)
    );
    assert!(
        path.windows(2)
            .all(|pair| model.0[pair[0].max(pair[1])].parents.contains(&pair[0].min(pair[1])))
    );
    assert!(path.is_empty() || (path[0], path[path.len() - 1]) == (a, b));

    let is_hinge = |hinge: usize| {
        let around = model.reach(&[a], Direction::Up, |_, parent| parent != hinge);
        hinge == a || !around.keys().any(|index| model.0[*index].parents.is_empty())
    };
    let hinges = WalkOptions { hinges: true, ..WalkOptions::default() };
    let found = pages(hinges, |options| {
        ledger.walk(&id_a, Direction::Up, options).unwrap().to_json().unwrap()
    });
    assert_eq!(
        found,
        model.in_walk_order(above_a.clone().into_iter().filter(|(index, _)| is_hinge(*index)))
    );

    let diff = ledger.diff(&id_a, &id_b).unwrap();
    let only = |own: &BTreeMap<usize, u32>,
                other: &BTreeMap<usize, u32>,
                alone: &[whyledger::Record],
                paired: Vec<&whyledger::Record>| {
        let listed: Vec<usize> =
            alone.iter().chain(paired).map(|record| record.id().parse().unwrap()).collect();
        assert!(
            listed.iter().all(|index| own.contains_key(index))
                && listed.iter().collect::<BTreeSet<_>>().len() == listed.len()
        );
        assert!(own.keys().all(|index| other.contains_key(index) || listed.contains(index)));
        assert!(listed[..alone.len()].iter().all(|index| !other.contains_key(index)));
    };
    only(
        &above_a,
        &above_b,
        &diff.dropped,
        diff.changed.iter().map(|change| &change.from).collect(),
    );
    only(&above_b, &above_a, &diff.added, diff.changed.iter().map(|change| &change.to).collect());
    assert_eq!(
        diff.shared,
        above_a.keys().filter(|index| above_b.contains_key(index)).count() as u64
    );

    let gaps = ledger.gaps_for(&id_a, &GapFilter::default()).unwrap().gaps;
    let expected: BTreeSet<_> = above_a.keys().flat_map(|index| model.gaps(*index)).collect();
    assert_eq!(
        gaps.into_iter().map(|gap| (gap.record.unwrap(), gap.code.name())).collect::<BTreeSet<_>>(),
        expected
    );
    let guard = ledger
        .guard(&[&id_a], GuardOptions { require_review: true, ..GuardOptions::default() })
        .unwrap();
    assert_eq!(
        guard.ok,
        expected.is_empty() && above_a.keys().any(|index| model.0[*index].producer == "reviewer:r")
    );
}

fn check_whole_ledger(ledger: &Ledger, model: &Model) {
    let all = 0..model.0.len();
    let superseded: Vec<_> =
        all.clone().filter(|index| model.successor(*index).is_some()).collect();
    let mut stale = model.reach(&superseded, Direction::Down, |child, parent| {
        model.0[child].supersedes != Some(parent) && model.0[child].kind != "outcome"
    });
    stale.retain(|_, depth| *depth > 0);
    let in_pages = WalkOptions { limit: Some(50), ..WalkOptions::default() };
    assert_eq!(
        pages(in_pages, |options| ledger.stale(options).unwrap().to_json().unwrap()),
        model.in_walk_order(stale)
    );
    assert_eq!(
        ledger.gaps(&GapFilter::default()).unwrap().summary.total,
        all.clone().flat_map(|index| model.gaps(index)).count() as u64
    );

    let latest =
        |index| std::iter::successors(Some(index), |index| model.successor(*index)).last().unwrap();
    let decisions: BTreeSet<_> =
        all.clone().filter(|index| model.0[*index].kind == "decision").map(latest).collect();
    let is_reviewed = |index: &usize| {
        model.ancestors(*index).keys().any(|index| model.0[*index].producer == "reviewer:r")
    };
    let guard = ledger
        .guard(&[""; 0], GuardOptions { require_review: true, require_signed: true, strict: false })
        .unwrap();
    let listed = [guard.unsigned, guard.unreviewed]
        .map(|ids| ids.iter().map(|id| id.parse().unwrap()).collect::<BTreeSet<usize>>());
    assert_eq!(listed, <[BTreeSet<usize>; 2]>::from(decisions.into_iter().partition(is_reviewed)));

    let is_retired = |outcome: usize| {
        std::iter::successors(model.successor(outcome), |index| model.successor(*index)).any(
            |index| model.0[index].kind == "outcome" || model.0[index].producer == "reviewer:r",
        )
    };
    for upstream in [false, true] {
        let mut errors = BTreeMap::<&str, Vec<f64>>::new();
        for outcome in
            all.clone().filter(|index| model.0[*index].kind == "outcome" && !is_retired(*index))
        {
            let judged = model.reach(&[outcome], Direction::Up, |child, parent| {
                model.0[child].supersedes != Some(parent) && (upstream || child == outcome)
            });
            for node in
                judged.keys().filter(|index| **index != outcome).map(|index| &model.0[*index])
            {
                let error = node.confidence.map(|confidence| {
                    (confidence - f64::from(u8::from(model.0[outcome].correct))).powi(2)
                });
                error.inspect(|error| errors.entry(node.producer).or_default().push(*error));
            }
        }
        let scores = ledger.calibration(upstream, None).unwrap().producers;
        assert!(
            scores
                .iter()
                .map(|score| (&*score.producer, score.count))
                .eq(errors.iter().map(|(name, errors)| (*name, errors.len() as u64)))
        );
        assert!(scores.iter().zip(errors.values()).all(|(score, errors)| {
            (score.brier - errors.iter().sum::<f64>() / errors.len() as f64).abs() < 1e-9
        }));
    }
    let view = ledger.view().unwrap();
    assert_eq!(
        view.with_graph(|graph| toposort(graph, None)).unwrap().unwrap().len() as u64,
        view.size()
    );
}

#[test]
fn every_query_answers_like_the_model() {
    for seed in 0..10 {
        println!("seed {seed}");
        let (mut rng, mut model, folder) =
            (Rng::with_seed(seed), Model::default(), tempfile::tempdir().unwrap());
        let options = place(&folder).sizes(30_000, [2, 5, 24][seed as usize % 3]);
        let other_cache = tempfile::tempdir().unwrap();
        let mut handles =
            [options.open().unwrap(), options.clone().cache(other_cache.path()).open().unwrap()];
        let mut checkpoints = Vec::new();
        while model.0.len() < 400 {
            let mut batch: Vec<_> =
                (0..[1, 1, 2, 5, 30][rng.usize(..5)]).map(|_| model.grow(&mut rng)).collect();
            rng.shuffle(&mut batch);
            for receipt in handles[rng.usize(..2)].append_json(ndjson(batch)).unwrap() {
                model.0[receipt.id.parse::<usize>().unwrap()].seq = receipt.seq;
            }
            let (ledger, victim) = (&mut handles[rng.usize(..2)], rng.usize(..model.0.len()));
            match rng.u8(..12) {
                0 => *ledger = options.open().unwrap(),
                1 => checkpoints
                    .push(Checkpoint::parse_unverified(&ledger.checkpoint().unwrap()).unwrap()),
                2 => {
                    ledger
                        .erase(
                            &Target::Id(victim.to_string()),
                            &reviewer(),
                            "r",
                            EraseOptions::default(),
                        )
                        .unwrap();
                    model.0[victim].is_erased = true;
                }
                _ => {}
            }
            for ledger in &handles {
                check_walks(ledger, &model, &mut rng);
            }
            check_routes(&handles[rng.usize(..2)], &model, &mut rng);
        }

        let ledger = &handles[0];
        check_whole_ledger(ledger, &model);
        for index in (0..model.0.len()).step_by(17) {
            let id = index.to_string();
            let now = ledger
                .prove(&id)
                .unwrap()
                .verify(&ledger.get(&id).unwrap().hash(), &ledger.key().unwrap())
                .unwrap();
            for old in &checkpoints {
                merkle::verify_consistency(
                    (old.size, &old.root),
                    (now.size, &now.root),
                    &ledger.prove_consistency(old.size, now.size).unwrap(),
                )
                .unwrap();
            }
            assert_sound(&check_bundle(ledger, bundle(ledger, Some(&id))));
        }
        assert_sound(&check_bundle(ledger, bundle(ledger, None)));
        assert_sound(&verify_folder(&folder));
    }
}
