//! Real processes that are killed, and a real disk that fills. `WHYLEDGER_LONG` runs 1,000 rounds of kills.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::Value;
use whyledger::{Ledger, Receipt};

use crate::support::*;

const BATCH: usize = 5;
/// A ledger is verified and begun anew after this many rounds.
const ROUNDS_PER_LEDGER: usize = 25;

fn ids_of(writer: &str, batch: usize) -> Vec<String> {
    (0..BATCH).map(|index| format!("{writer}{}", batch * BATCH + index)).collect()
}

/// The receipts that a killed `append --json` had printed in full.
fn printed(output: &[u8]) -> Vec<Receipt> {
    let text = String::from_utf8_lossy(output);
    let starts = text.match_indices(r#"{"id":"#).map(|(at, _)| &text[at..]);
    starts
        .filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok())
        .collect()
}

/// Posts batches until the server is gone.
fn post_all(server: &Server, token: &str, writer: &str) -> Vec<Receipt> {
    let post = |batch| {
        let ndjson: String =
            ids_of(writer, batch).iter().map(|id| record(id, &[]).to_string()).collect();
        let reply =
            server.send("POST", "/v1/records", &[("x-api-key", token)], ndjson.as_bytes()).ok()?;
        Some(serde_json::from_value::<Vec<Receipt>>(reply.json(201)["receipts"].take()).unwrap())
    };
    (0..).map_while(post).flatten().collect()
}

/// Kills a server with three clients and two commands, each at its own moment, and gives what each was told.
fn round(shell: &Shell, token: &str, round: usize) -> Vec<(String, Vec<Receipt>)> {
    let (rng, server) = (&mut fastrand::Rng::with_seed(round as u64), shell.serve("--log error"));
    let names = Vec::from_iter((0..5).map(|writer| format!("{round}-{writer}-")));
    let start = |(name, file): (&String, &str)| {
        shell.write(file, chain(name, 600));
        let output = fs::File::create(shell.path(&format!("{file}.out"))).unwrap();
        shell
            .command(&format!("--json append {file} --batch {BATCH}"))
            .stdout(output)
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut commands = Vec::from_iter(names.iter().zip(["a", "b"]).map(start));
    let mut victims = vec![server.process.id(), commands[0].id(), commands[1].id()];
    rng.shuffle(&mut victims);
    let posted = thread::scope(|scope| {
        let clients = Vec::from_iter(
            names[2..].iter().map(|name| scope.spawn(|| post_all(&server, token, name))),
        );
        for victim in victims {
            thread::sleep(Duration::from_micros(rng.u64(..25_000)));
            assert!(
                Command::new("kill")
                    .args(["-KILL", &victim.to_string()])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        Vec::from_iter(clients.into_iter().map(|client| client.join().unwrap()))
    });
    commands.iter_mut().for_each(|command| drop(command.wait()));
    let printed = ["a.out", "b.out"].map(|file| printed(&fs::read(shell.path(file)).unwrap()));
    names.into_iter().zip(printed.into_iter().chain(posted)).collect()
}

#[test]
fn a_kill_loses_nothing_acknowledged_and_leaves_no_batch_in_part() {
    let rounds =
        if std::env::var_os("WHYLEDGER_LONG").is_some() { 1000 } else { ROUNDS_PER_LEDGER };
    let mut acknowledged = 0;
    for first in (0..rounds).step_by(ROUNDS_PER_LEDGER) {
        let shell = Shell::new();
        let token = shell.token("--role admin");
        let told = Vec::from_iter(
            (first..first + ROUNDS_PER_LEDGER).flat_map(|number| round(&shell, &token, number)),
        );
        let ledger = Ledger::open(shell.path("whyledger-data")).unwrap();
        for (writer, receipts) in told {
            for receipt in &receipts {
                assert_eq!(ledger.get(receipt).unwrap().hash(), receipt.hash);
            }
            let stored =
                (0..).take_while(|number| ledger.get(format!("{writer}{number}")).is_ok()).count();
            assert!(stored % BATCH == 0 && stored >= receipts.len(), "{writer}");
            acknowledged += receipts.len();
        }
        assert_eq!(shell.json("verify")["ok"], true);
    }
    assert!(acknowledged > 10 * rounds);
    println!("{rounds} rounds of three kills, {acknowledged} records acknowledged");
}

/// The test runs itself again in a namespace of its own, where it may mount a small disk.
#[test]
fn a_full_disk_gives_a_clear_error_and_writes_resume_once_there_is_room() {
    let Some(disk) = std::env::var_os("SMALL_DISK") else {
        let (folder, own) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
        let script = r#"mount -t tmpfs -o size=1m tmpfs "$SMALL_DISK" && exec "$@""#;
        let within = || {
            let mut command = Command::new("unshare");
            command
                .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
                .env("SMALL_DISK", folder.path());
            command
        };
        if !within().arg("true").status().is_ok_and(|status| status.success()) {
            return eprintln!("skipped: no disk can be mounted here");
        }
        let output = within().arg(own).arg(thread::current().name().unwrap()).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("ok. 1 passed"), "{report}");
    };
    let (shell, disk) = (Shell::new(), std::path::PathBuf::from(disk));
    std::os::unix::fs::symlink(&disk, shell.path("whyledger-data")).unwrap();
    shell.append(chain("a", 3));
    let server = shell.serve("");
    assert!(fs::write(disk.join("filler"), vec![0; 2 << 20]).is_err());
    let (token, more) = (server.admin(), chain("b", 100));
    assert_eq!(
        server.post(token, "/v1/records", &more).json(507)["detail"],
        "the disk is full, and nothing was stored; the server's log has the cause"
    );
    shell.write("more", &more);
    let (code, report): (_, Value) = shell.outcome("append more");
    assert!(code == 2 && report.to_string().contains("No space left"), "{report}");
    assert_eq!(server.get(token, "/v1/lineage?id=a2").json(200)["count"], 3);
    assert_eq!(shell.json("verify")["ok"], true);

    fs::remove_file(disk.join("filler")).unwrap();
    server.post(token, "/v1/records", &more).json(201);
    drop(server);
    assert!(
        Command::new("mount").args(["-o", "remount,ro"]).arg(&disk).status().unwrap().success()
    );
    assert_eq!(
        (shell.json("why b99")["count"].clone(), shell.json("verify")["ok"].clone()),
        (100.into(), true.into())
    );
}

#[test]
fn a_server_takes_up_a_ledger_that_is_restored_beneath_it() {
    let shell = Shell::new();
    shell.append(chain("a", 3));
    shell.token("--org other --role reader");
    let server = shell.serve("");
    let token = server.tokens["default"].as_str().unwrap();
    assert_eq!(shell.json("backup safe")["ledgers"].as_array().unwrap().len(), 2);
    shell.append(record("lost", &[]));
    assert_eq!(shell.json("--org default restore safe")["ledgers"][0]["newOrigin"], true);
    wait_until(|| server.get(token, "/v1/record?id=lost").status == 404);
    server.post(token, "/v1/records", record("b", &["a2"])).json(201);
    assert_eq!(shell.json("why b")["count"], 4);
    assert_eq!(shell.json("salvage -o all.ndjson")["records"], shell.json("verify")["records"]);
    assert_eq!(shell.outcome("restore nowhere").0, 2);
}
