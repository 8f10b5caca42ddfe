//! The peers that are programs in other languages. Each times itself, and prints that and an answer.

use std::{path::Path, process::Command};

use whyledger::{Hash, merkle::Frontier};

use crate::{Result, Setup, workload::lines};

/// An entry of Tessera's has a 16-bit length.
const TESSERA_BYTES: usize = u16::MAX as usize;
/// The peers read back every record of this many.
const READ_BACK_STEP: usize = 997;

#[derive(Clone, Copy)]
pub enum Outside {
    Tessera,
    Immudb,
    Ladybug,
}

impl Outside {
    pub fn name(self) -> &'static str {
        ["tessera", "immudb", "ladybug"][self as usize]
    }

    pub fn can_hold(self, ndjson: &[u8]) -> bool {
        !matches!(self, Self::Tessera) || lines(ndjson).all(|line| line.len() <= TESSERA_BYTES)
    }

    /// What it must answer once it holds `ndjson`: the tree's root, or a digest of some records.
    pub fn contents(self, ndjson: &[u8]) -> Hash {
        let lines = lines(ndjson).map(str::as_bytes);
        let Self::Tessera = self else {
            return Hash::of(&Vec::from_iter(lines.step_by(READ_BACK_STEP)));
        };
        let mut tree = Frontier::default();
        lines.for_each(|line| tree.push(Hash::of_leaf(line)));
        tree.root()
    }

    /// The seconds for each operation of `task`, on the peer's own folder.
    pub fn run(
        self,
        setup: &Setup,
        (task, file, number): (&str, &Path, usize),
        expected: Hash,
    ) -> Result<f64> {
        let is_python = matches!(self, Self::Ladybug);
        let mut command =
            Command::new(if is_python { &setup.arguments.python } else { &setup.arguments.logs });
        match is_python {
            true => command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/peers/graph.py"), task]),
            false => command.arg(format!("{}-{task}", self.name())),
        };
        command.arg(setup.path(self.name())).arg(file).arg(number.to_string());
        let output = command.output()?;
        match String::from_utf8_lossy(&output.stdout).trim().split_once(' ') {
            Some((seconds, answer)) if format!("sha256:{answer}").parse() == Ok(expected) => {
                Ok(seconds.parse()?)
            }
            _ => Err(format!(
                "{} {task}: expected the answer {expected}, not {output:?}",
                self.name()
            )
            .into()),
        }
    }
}
