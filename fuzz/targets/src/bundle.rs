//! Bundles, as they come and with each record's hash mended, as a forger would.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Deserializer, Value};
use whyledger::{Hash, VerifierKey, VerifyOptions, Visibility, time, verify_bundle};
use whyledger_schema::{
    Header,
    hashing::{Hasher, Leaf, from_hex},
};

use crate::samples;

const FOLDERS: [&str; 3] =
    ["checks/vectors/honest", "checks/vectors/forged", "migrations/format-1"];

static KEYS: LazyLock<Vec<VerifierKey>> = LazyLock::new(|| {
    let keys = FOLDERS.map(|folder| samples::text(&format!("{folder}/key"))).concat();
    keys.lines().map(|key| key.parse().unwrap()).collect()
});
static SIGNED_HASHES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut lines: Vec<_> = seeds().iter().flat_map(|seed| mended(seed)).collect();
    lines.iter_mut().map(|line| line["hash"].take()).collect()
});

pub fn seeds() -> Vec<Vec<u8>> {
    let whole = FOLDERS.map(|folder| format!("{folder}/ledger.bundle"));
    let partial = [FOLDERS[0], FOLDERS[2]].map(|folder| format!("{folder}/why.bundle"));
    whole.iter().chain(&partial).map(|path| samples::bytes(path)).collect()
}

pub fn run(input: &[u8]) {
    let options = VerifyOptions { keys: &KEYS, ..VerifyOptions::default() };
    let is_verified = |bundle: &[u8]| verify_bundle(bundle, &options).unwrap().ok;
    let lines = mended(input);
    let forged: String = lines.iter().map(|line| format!("{line}\n")).collect();
    if is_verified(input) | is_verified(forged.as_bytes()) {
        let altered = lines.iter().find(|line| !SIGNED_HASHES.contains(&line["hash"]));
        assert_eq!(altered, None, "an altered record verifies");
    }
}

fn mended(bundle: &[u8]) -> Vec<Value> {
    let values = Deserializer::from_slice(bundle).into_iter();
    let mut lines: Vec<Value> = values.map_while(Result::ok).collect();
    let origin = lines.first().and_then(|line| line["checkpoint"].as_str()?.lines().next());
    let Some(origin) = origin.filter(|origin| origin.len() < 1024) else { return lines };
    let (mut hasher, mut hashes) = (Hasher::new(origin), HashMap::new());
    for line in &mut lines {
        if let Some(hash) = hash_of(line, &mut hasher, &hashes) {
            line["hash"] = hash.to_string().into();
            hashes.insert(line["id"].clone(), hash);
        }
    }
    lines
}

fn hash_of(line: &Value, hasher: &mut Hasher, earlier: &HashMap<Value, Hash>) -> Option<Hash> {
    fn name(value: &Value) -> Option<&str> {
        value.as_str().filter(|name| name.len() <= whyledger::limits::NAME_BYTES)
    }
    let (hash, provenance) = (|value: &Value| value.as_str()?.parse().ok(), &line["provenance"]);
    let header = Header {
        id: name(&line["id"])?,
        kind: name(&line["kind"])?,
        producer: name(&provenance["producedBy"])?,
        produced_at: name(&provenance["producedAt"]),
        confidence: line["confidence"].as_f64(),
        visibility: Visibility::named(line["visibility"].as_str()?)?,
    };
    let body = hash(&line["bodyDigest"]).or_else(|| {
        Some(Hasher::spelt_body(&from_hex(line["salt"].as_str()?)?, line["body"].as_str()?))
    })?;
    let parents = provenance["derivedFrom"].as_array()?;
    let parent_hashes: Vec<Hash> = (parents.iter().enumerate())
        .map(|(index, id)| earlier.get(id).copied().or_else(|| hash(&line["parentHashes"][index])))
        .collect::<Option<_>>()?;
    let (supersedes, ids) = (name(&line["supersedes"]), parents.iter().filter_map(name));
    let leaf = Leaf {
        seq: line["seq"].as_u64()?,
        recorded_at: time::micros(line["recordedAt"].as_str()?)?,
        statement: hasher.statement(&header, supersedes, ids, &body),
        ancestry: hasher.ancestry(parent_hashes.iter().map(|hash| &hash.0)),
        control: line["control"].as_str().unwrap_or_default(),
        extensions: &[],
    };
    Some(hasher.leaf(&leaf))
}
