//! Seeded mutations. A random byte seldom leaves JSON well formed, so JSON changes by whole values.

use fastrand::Rng;
use serde_json::{Deserializer, Value};

const ODD_VALUES: &str = r#"[null, true, 0, -1, 1, 0.5, 1e308, 4294967295, 4294967296,
    9223372036854775807, 18446744073709551615, "", " ", ":", "/", "_:", "%", "é", "\u0000", "\u202e",
    "\ud83d\ude00", "0000-01-01T00:00:00+23:59", "9999-12-31T23:59:60.999999999-23:59",
    "2026-03-01T12:00:00", "sha256:", "https://", "https://[::", [], {}, [[]], [null], {"": {}}]"#;
const ODD_BYTES: [u8; 6] = [0, 1, 0x7f, 0x80, 0xff, b'\n'];

/// `input` with a few changes, which `seed` chooses.
pub fn mutate(input: &[u8], seed: u64) -> Vec<u8> {
    let (mut rng, mut bytes) = (Rng::with_seed(seed), input.to_vec());
    let values: Result<Vec<Value>, _> = Deserializer::from_slice(input).into_iter().collect();
    match values {
        Ok(values) if rng.u8(..8) > 0 => {
            let mut all = Value::Array(values);
            (0..rng.u8(1..4)).for_each(|_| change_json(&mut all, &mut rng));
            let lines = all.as_array().into_iter().flatten().map(|value| format!("{value}\n"));
            lines.collect::<String>().into()
        }
        _ => {
            (0..rng.u8(1..4)).for_each(|_| change_bytes(&mut bytes, &mut rng));
            bytes
        }
    }
}

fn change_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let Some(at) = rng.choice(0..bytes.len()) else { return };
    let span = at..bytes.len().min(at + rng.usize(1..9));
    match rng.u8(..12) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(span)),
        2 => bytes.insert(at, rng.u8(..)),
        3 | 4 => bytes[span].fill(ODD_BYTES[rng.usize(..ODD_BYTES.len())]),
        5 | 6 => {
            let to = rng.usize(..=bytes.len() - span.len());
            bytes.copy_within(span, to);
        }
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
}

/// A pointer to each value within `value`.
fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let members = value.as_object().into_iter().flatten();
    let members =
        members.map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member));
    let elements = value.as_array().into_iter().flatten().enumerate();
    for (step, child) in members.chain(elements.map(|(index, child)| (index.to_string(), child))) {
        let pointer = format!("{at}/{step}");
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

fn change_json(root: &mut Value, rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(root, "", &mut all);
    let Some(at) = rng.choice(&all) else { return };
    // The same member of another object is often valid here too, which makes cycles and conflicts.
    let (is_alike, name) = (rng.bool(), at.rsplit('/').next());
    let donors = all.iter().filter(|other| !is_alike || other.rsplit('/').next() == name);
    let donor = root.pointer(rng.choice(Vec::from_iter(donors)).unwrap()).unwrap().clone();
    let parent = root.pointer_mut(at.rsplit_once('/').unwrap().0).unwrap();
    match (rng.u8(..10), parent) {
        (0, Value::Array(elements)) => drop(elements.remove(rng.usize(..elements.len()))),
        (1 | 2, Value::Array(elements)) => {
            let copy = elements[rng.usize(..elements.len())].clone();
            elements.insert(rng.usize(..=elements.len()), copy);
        }
        (0, Value::Object(members)) => drop(members.remove(name.unwrap())),
        (1, Value::Object(members)) => {
            let name = rng.choice(&all).unwrap().rsplit('/').next().unwrap();
            members.insert(name.into(), donor);
        }
        _ => change_value(root.pointer_mut(at).unwrap(), donor, rng),
    }
}

fn change_value(value: &mut Value, donor: Value, rng: &mut Rng) {
    // A bundle holds bodies and control sections as strings.
    let inner = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    *value = match (inner, value.as_str(), rng.u8(..8)) {
        (Some(mut inner @ Value::Object(_)), ..) => {
            change_json(&mut inner, rng);
            inner.to_string().into()
        }
        (_, Some(text), 0) => {
            let mut bytes = text.into();
            change_bytes(&mut bytes, rng);
            String::from_utf8_lossy(&bytes).into()
        }
        (_, Some(text), 1) => format!("{text}{}", "é".repeat(rng.usize(..1100))).into(),
        (.., 0..4) => {
            let odd: Vec<Value> = serde_json::from_str(ODD_VALUES).unwrap();
            rng.choice(odd).unwrap()
        }
        _ => donor,
    };
}
