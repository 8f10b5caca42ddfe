//! The tree and the signed notes, against published vectors and a naive model.

use std::{convert::Infallible, fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use whyledger_ledger::{
    Checkpoint, InclusionProof, SigningKey, Tile, VerifierKey,
    merkle::{
        Frontier, Subtree, Subtrees, cover, prove_consistency, prove_inclusion, verify_consistency,
        verify_inclusion,
    },
};
use whyledger_schema::Hash;

/// Leaves, and the RFC's recursive definition of their root.
struct Naive(Vec<Hash>);

fn naive_root(leaves: &[Hash]) -> Hash {
    match leaves {
        [] => Hash::of(&[]),
        [leaf] => *leaf,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            Hash::of_node(&naive_root(left), &naive_root(right))
        }
    }
}

impl Subtrees for Naive {
    type Error = Infallible;

    fn subtree(&self, Subtree { start, level }: Subtree) -> Result<Hash, Infallible> {
        Ok(naive_root(&self.0[start as usize..][..1 << level]))
    }
}

fn shared(path: &str) -> Option<String> {
    let text =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path))
            .ok();
    if text.is_none() {
        eprintln!("skipped: ../shared/{path} is not there");
    }
    text
}

fn hash(base64: &Value) -> Option<Hash> {
    Some(Hash(BASE64_STANDARD.decode(base64.as_str()?).ok()?.try_into().ok()?))
}

fn proof(vector: &Value) -> Option<Vec<Hash>> {
    vector["proof"].as_array().into_iter().flatten().map(hash).collect()
}

fn check_vectors(file: &str, accepts: impl Fn(&Value) -> Option<bool>) {
    let Some(vectors) = shared(file) else { return };
    let mut valid = 0;
    for vector in vectors.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let is_accepted = accepts(&vector).unwrap_or(false);
        assert_eq!(is_accepted, vector["wantErr"] == false, "{}", vector["name"]);
        valid += usize::from(is_accepted);
    }
    assert_eq!((vectors.lines().count(), valid), (98, 6));
}

#[test]
fn published_inclusion_vectors() {
    check_vectors("data/merkle/inclusion.ndjson", |v| {
        Some(
            verify_inclusion(
                &hash(&v["leafHash"])?,
                v["leafIdx"].as_u64()?,
                v["treeSize"].as_u64()?,
                &proof(v)?,
                &hash(&v["root"])?,
            )
            .is_ok(),
        )
    });
}

#[test]
fn published_consistency_vectors() {
    check_vectors("data/merkle/consistency.ndjson", |v| {
        // Some vectors have short placeholders for roots, and are about the sizes alone.
        let root = |name: &str| {
            let bytes = BASE64_STANDARD.decode(v[name].as_str()?).ok()?;
            hash(&v[name]).or(Some(Hash::of(&[&bytes])))
        };
        Some(
            verify_consistency(
                (v["size1"].as_u64()?, &root("root1")?),
                (v["size2"].as_u64()?, &root("root2")?),
                &proof(v)?,
            )
            .is_ok(),
        )
    });
}

#[test]
fn the_worked_example_comes_out_byte_for_byte() {
    let Some(sheet) = shared("formats/transparency-log.md") else { return };
    let example = sheet.split_once("## 7. Worked example").unwrap().1;
    let file = example.split("```").nth(1).unwrap().trim_start();
    let keys: Vec<VerifierKey> =
        example.split('`').filter_map(|quoted| quoted.parse().ok()).collect();
    let [log, witness] = &keys[..] else { panic!("expected two keys") };

    let tree = Naive([b"a", b"b", b"c"].map(|entry| Hash::of_leaf(entry)).into());
    let key = SigningKey::from_seed(&[1; 32]);
    assert_eq!(key.verifier("example.org/ledger"), *log);
    let checkpoint = Checkpoint { origin: log.name().into(), size: 3, root: naive_root(&tree.0) };
    let ours = InclusionProof {
        index: 2,
        path: prove_inclusion(&tree, 2, 3).unwrap().unwrap(),
        checkpoint: checkpoint.sign(&[key]),
    };
    let theirs: InclusionProof = file.parse().unwrap();
    let cosignature = witness.signature_in(&theirs.checkpoint).unwrap().unwrap();
    assert_eq!(format!("{ours}{cosignature}\n"), file);
    assert_eq!(theirs.verify(&tree.0[2], log), Ok(checkpoint));
    assert!(theirs.verify(&tree.0[1], log).is_err());
    assert!(witness.signature_in(&theirs.checkpoint.replace("\n3\n", "\n4\n")).is_err());
}

#[test]
fn every_proof_of_every_small_tree_holds_and_none_survives_damage() {
    let tree = Naive((0..70u8).map(|entry| Hash::of_leaf(&[entry])).collect());
    let roots: Vec<_> = (0..=tree.0.len()).map(|size| naive_root(&tree.0[..size])).collect();
    let damaged = |proof: &[Hash]| {
        let flipped = (0..proof.len())
            .map(|at| [&proof[..at], &[Hash::of(&[&proof[at].0])], &proof[at + 1..]].concat());
        let shorter = proof.split_last().map(|(_, rest)| rest.to_vec());
        flipped.chain(shorter).chain([[proof, &[roots[1]]].concat()]).collect::<Vec<_>>()
    };
    let mut frontier = Frontier::default();
    for size in 1..=tree.0.len() as u64 {
        let root = &roots[size as usize];
        frontier.push(tree.0[size as usize - 1]);
        assert_eq!(frontier.root(), *root);
        for index in 0..size {
            let (leaf, path) =
                (&tree.0[index as usize], prove_inclusion(&tree, index, size).unwrap().unwrap());
            assert_eq!(verify_inclusion(leaf, index, size, &path, root), Ok(()));
            assert!(
                damaged(&path)
                    .iter()
                    .all(|path| verify_inclusion(leaf, index, size, path, root).is_err())
            );

            let (old, path) = (
                (index + 1, &roots[index as usize + 1]),
                prove_consistency(&tree, index + 1, size).unwrap().unwrap(),
            );
            assert_eq!(verify_consistency(old, (size, root), &path), Ok(()));
            assert!(
                damaged(&path)
                    .iter()
                    .all(|path| verify_consistency(old, (size, root), path).is_err())
            );

            let mut resumed = Frontier::of(&tree, index).unwrap();
            cover(index..size).for_each(|part| {
                resumed.push_subtree(part.level, tree.subtree(part).unwrap(), |_, _| {})
            });
            assert_eq!(resumed, frontier);
        }
    }
}

#[test]
fn a_checkpoint_needs_its_own_key_and_an_exact_form() {
    let (key, other) = (SigningKey::from_seed(&[7; 32]), SigningKey::from_seed(&[8; 32]));
    let (ours, theirs) = ([key.verifier("log")], [other.verifier("log")]);
    let checkpoint = Checkpoint { origin: "log".into(), size: 5, root: Hash::of(&[]) };
    let note = checkpoint.sign(&[key]);
    assert_eq!(Checkpoint::verify(&note, &ours).as_ref(), Ok(&checkpoint));
    assert!(Checkpoint::verify(&note, &theirs).is_err());
    for at in 0..note.len() {
        let mut bytes = note.clone().into_bytes();
        bytes[at] ^= 1;
        assert!(Checkpoint::verify(&String::from_utf8_lossy(&bytes), &ours).is_err(), "byte {at}");
    }
    assert!(ours[0].to_string().replace("log+", "gol+").parse::<VerifierKey>().is_err());
}

#[test]
fn a_tile_has_one_path() {
    for path in ["0/000", "1/x001/000.p/3", "entries/x002/x500/042", "63/007.p/255"] {
        assert!(path.parse::<Tile>().is_ok(), "{path}");
    }
    for path in [
        "0/0",
        "00/000",
        "0/x000/000",
        "0/001/000",
        "64/000",
        "0/000.p/0",
        "0/000.p/256",
        "0/000.p/01",
        "0/+00",
        "data/000",
        "",
    ] {
        assert!(path.parse::<Tile>().is_err(), "{path}");
    }
}
