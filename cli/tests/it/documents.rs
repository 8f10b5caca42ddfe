//! The commands in the README and the docs work, and print what is shown.

use std::{fs, path::Path, process::Command};

use crate::support::*;

const MARK: &str = "<<next command>>";

#[test]
fn every_console_block_runs() {
    let pages = ["answers", "auditing", "cgp", "console", "openlineage", "reliability", "security"]
        .map(|name| format!("docs/{name}.md"));
    for page in pages.iter().map(String::as_str).chain(["README.md"]) {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        let blocks: String = text
            .split("```console")
            .skip(1)
            .map(|block| block.split("\n```").next().unwrap())
            .collect();
        let steps: Vec<Vec<&str>> =
            blocks.split("\n$ ").skip(1).map(|step| step.lines().collect()).collect();
        let script: String =
            steps.iter().map(|step| format!("{}\necho '{MARK}'\n", step[0])).collect();

        let shell = Shell::new();
        let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        let output = Command::new("bash")
            .args(["-euo", "pipefail", "-c", &script])
            .current_dir(shell.path(""))
            .env_clear()
            .env("PATH", path)
            .output()
            .unwrap();
        assert!(
            output.status.success() && steps.len() > 3,
            "{page}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        for (step, printed) in
            steps.iter().zip(String::from_utf8(output.stdout).unwrap().split(MARK))
        {
            for expected in &step[1..] {
                assert!(
                    printed.lines().any(|line| line == *expected),
                    "{page}: `{}` does not print\n{expected}\nbut{printed}",
                    step[0]
                );
            }
        }
    }
}
