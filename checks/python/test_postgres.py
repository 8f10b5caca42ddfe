"""Several nodes on one real PostgreSQL."""

import http.client
import json
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import Whyledger
from postgres import OWNER, Cutter, Node, Postgres, wait_until

ROOT = Path(__file__).parents[2]


def record(name, *parents, by="tool:test", details=None, **members):
    provenance = {"producedBy": by, "producedAt": "2026-03-05T12:00:00Z", "rationale": "A test"}
    provenance |= {"derivedFrom": parents, "details": details or {}}
    return {"id": name, "value": f"value of {name}.", "confidence": 1, "provenance": provenance} | members


def append(node, *records, org="default"):
    node(f"--org={org}", "append", "-", stdin=json.dumps(records))


def failure(node, *arguments, stdin=""):
    done = subprocess.run(
        [*node.command, *arguments], input=stdin, capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    return done.stdout + done.stderr


def holds(folder, text):
    return subprocess.run(["grep", "-rqF", text, folder], check=False).returncode == 0


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def nodes(postgres, tmp_path):
    return [Node(tmp_path, name, postgres.url) for name in "abc"]


def test_the_suites_of_the_store_and_the_queries_pass_on_it(postgres):
    """What is left out meddles with a ledger's own files."""
    files = ["backups::", "crashes::", "damage::", "tampering::", "published::", "on_files"]
    command = [
        "cargo",
        "test",
        "--workspace",
        "--test=commit_path",
        "--test=it",
        "--no-run",
        "--message-format=json",
    ]
    built = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    suites = [one for one in built if one.get("executable") and "/cli/" not in one["manifest_path"]]
    assert len(suites) == 2
    for suite in suites:
        command = [suite["executable"], *(f"--skip={name}" for name in files)]
        environment = os.environ | {"WHYLEDGER_TEST_POSTGRES": postgres.url}
        subprocess.run(command, cwd=Path(suite["manifest_path"]).parent, env=environment, check=True)
    assert int(postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'whyledger_commits'")) > 80


def test_nodes_that_start_at_once_share_one_ledger_and_its_key_stays_out(postgres, nodes, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: append(node, record(node.cache.name)), nodes))
    assert len({node("checkpoint") for node in nodes}) == 1
    assert json.loads(nodes[0]("--json", "verify"))["records"] == 4
    secret = (tmp_path / "key").read_text()
    dump = postgres.run("pg_dump", postgres.url)
    assert secret.split("+", 4)[4].strip() not in dump and secret[-30:-1].encode().hex() not in dump

    keyless = Whyledger(tmp_path, "--data", postgres.url, "--cache", tmp_path / "d")
    assert "WHYLEDGER_KEY" in failure(keyless, "--org=new", "token", "create", "--role=admin")
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("WHYLEDGER_KEY", secret)
        append(keyless, record("d"))
        assert keyless("checkpoint") == nodes[1]("checkpoint")
    postgres.sql("INSERT INTO whyledger_migrations VALUES (2)")
    assert "format 2" in failure(nodes[0], "show", "a")


def test_the_tables_take_only_appends_and_erasures_and_verify_sees_the_rest(postgres, nodes):
    append(nodes[0], record("a"))
    forgery = "UPDATE whyledger_commits SET bytes = set_byte(bytes, length(bytes) - 3, 88) WHERE position > 0"
    for statement in [
        forgery,
        "UPDATE whyledger_commits SET org = 'other'",
        "UPDATE whyledger_commits SET erased = '{[0,70)}'",
        "DELETE FROM whyledger_commits",
        "TRUNCATE whyledger_commits",
        "UPDATE whyledger_heads SET position = 0",
        "DELETE FROM whyledger_heads",
        "DELETE FROM whyledger_notes",
    ]:
        with pytest.raises(subprocess.CalledProcessError):
            postgres.sql(statement)
    fork = (
        "INSERT INTO whyledger_commits SELECT org, position + 1, next, previous, bytes FROM whyledger_commits"
    )
    assert postgres.sql(fork) == "INSERT 0 0"
    nodes[0]("verify")
    postgres.sql(f"SET session_replication_role = replica; {forgery}")
    assert all("record 1" in failure(node, "verify") for node in nodes[:2])


def test_a_write_a_right_and_an_erasure_reach_every_node_at_once(postgres, nodes):
    admin = nodes[0]("token", "create", "--role=admin").strip()
    with nodes[0] as a, nodes[1] as b:
        for number in range(100):
            writer, reader = (a, b) if number % 2 else (b, a)
            assert writer.send(admin, "/v1/records", record(f"r{number}"))[0] == 201
            for node in (writer, reader):
                assert node.send(admin, f"/v1/record?id=r{number}")[0] == 200
        made = json.loads(a.send(admin, "/v1/token", {"role": "reader"})[1])
        assert "value of r1." in b.send(made["token"], "/v1/record?id=r1")[1]
        change = {"level": "restricted", "previousLevel": "internal", "reason": "Private"}
        a.send(admin, "/v1/records", record("hide", "r1", by="reviewer:r", details=change, kind="visibility"))
        assert json.loads(b.send(made["token"], "/v1/record?id=r1")[1])["hidden"]
        a.send(admin, "/v1/token/revoke", {"id": made["id"]})
        assert b.send(made["token"], "/v1/record?id=r2")[0] == 401

        assert holds(b.cache, "value of r2.")
        a.send(admin, "/v1/erase", {"id": "r2", "by": "reviewer:r", "reason": "Asked", "yes": True})
        wait_until(lambda: not holds(b.cache, "value of r2."))
        assert (
            postgres.sql("SELECT count(*) FROM whyledger_commits WHERE position('value of r2.' IN bytes) > 0")
            == "0"
        )
        assert all(json.loads(node("--json", "verify"))["ok"] for node in nodes)

        postgres.crash()
        assert [b.send(admin, path)[0] for path in ("/v1/record?id=r3", "/readyz", "/healthz")] == [
            503,
            503,
            200,
        ]
        postgres.start()
        assert [b.send(admin, path)[0] for path in ("/v1/record?id=r3", "/readyz")] == [200, 200]


def test_a_node_gives_up_on_a_frozen_connection(postgres, nodes):
    admin = nodes[0]("token", "create", "--role=admin").strip()
    with nodes[0] as node:
        assert node.send(admin, "/v1/records", record("a"))[0] == 201
        others = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        frozen = postgres.sql(others).split()
        subprocess.run(["kill", "-STOP", *frozen], check=False)
        try:
            wait_until(lambda: node.send(admin, "/v1/record?id=a")[0] == 200)
        finally:
            subprocess.run(["kill", "-CONT", *frozen], check=False)


def test_a_writer_that_freezes_holds_up_no_other_organization_and_its_own_not_for_long(postgres, nodes):
    append(nodes[0], record("a"))
    lock = (
        "SELECT pg_advisory_lock('whyledger_heads'::regclass::oid::int, hashtext('default')), pg_sleep(600)"
    )
    with (
        subprocess.Popen(["psql", postgres.url, "-c", lock], stdout=subprocess.DEVNULL) as frozen,
        ThreadPoolExecutor() as pool,
    ):
        try:
            wait_until(
                lambda: postgres.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "1"
            )
            waiting = [pool.submit(append, node, record(node.cache.name, "a")) for node in nodes[1:]]
            append(nodes[0], record("x"), org="other")
            assert not any(one.done() for one in waiting)
            assert [one.result(60) for one in waiting] == [None, None]
        finally:
            frozen.send_signal(signal.SIGINT)
    assert json.loads(nodes[0]("--json", "impact", "a"))["count"] == 3


def test_a_database_that_has_gone_back_in_time_stops_writes_and_the_cache_saves_the_rest(
    postgres, nodes, tmp_path
):
    append(nodes[0], record("old"))
    postgres.run("pg_dump", "--clean", "--file=dump", postgres.url)
    append(nodes[0], record("new"))
    newest = tmp_path / "newest"
    newest.write_text(nodes[0]("checkpoint"))
    postgres.run("psql", postgres.url, "--file=dump", "--set=ON_ERROR_STOP=1")
    assert "back in time" in failure(nodes[0], "append", "-", stdin=json.dumps(record("other")))
    # A node that never saw the lost records cannot know, and its longer history deceives nobody who did.
    append(nodes[1], *(record(f"fork-{number}") for number in range(5)))
    assert "back in time" in failure(nodes[0], "append", "-", stdin=json.dumps(record("other")))
    rescued = Whyledger(tmp_path, "--data", tmp_path / "rescued", "--key-file", tmp_path / "key")
    rescued("restore", nodes[0].cache, "--checkpoint", newest)
    assert "value of new." in rescued("show", "new")


def test_copy_moves_a_ledger_there_and_back_with_its_root(postgres, nodes, tmp_path):
    files = Whyledger(tmp_path, "--data", tmp_path / "files", "--key-file", tmp_path / "key")
    files("demo")
    files("--org=demo", "erase", "--id=cv", "--by=reviewer:r", "--reason=Asked", "--yes")
    files("append", "-", "--batch=1", stdin=json.dumps([record(f"r{number}") for number in range(600)]))
    before = [files(f"--org={org}", "checkpoint") for org in ("demo", "default")]
    files("copy", postgres.url)
    assert [nodes[0](f"--org={org}", "checkpoint") for org in ("demo", "default")] == before
    assert "takes no writes" in failure(files, "append", "-", stdin=json.dumps(record("fork")))
    assert "takes no writes" in failure(files, "copy", tmp_path / "second")

    token = nodes[1]("token", "create", "--role=admin").strip()
    with nodes[1] as node:
        assert node.send(token, "/v1/records", record("later", "r1"))[0] == 201
        nodes[0]("backup", tmp_path / "backup")
        nodes[0]("copy", tmp_path / "files")
        assert "takes no writes" in node.send(token, "/v1/records", record("fork"))[1]
    assert (
        files("checkpoint")
        == nodes[0]("checkpoint")
        == Whyledger(tmp_path, "--data", tmp_path / "backup")("checkpoint")
    )
    append(files, record("last", "later"))
    assert json.loads(files("--json", "verify"))["ok"]


def test_tls_is_verified(postgres, tmp_path):
    make = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make += " -addext basicConstraints=CA:FALSE -out data/server.crt -keyout data/server.key"
    subprocess.run(make.split(), cwd=postgres.folder, user=OWNER, check=True, capture_output=True)
    postgres.sql("ALTER ROLE test PASSWORD 'hidden'")
    (postgres.folder / "data/pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
    postgres.crash()
    postgres.start("-c ssl=on")
    url, roots = postgres.url.replace("test@", "test:hidden@"), postgres.folder / "data/server.crt"
    append(Node(tmp_path, "a", f"{url}?sslmode=verify-full&sslrootcert={roots}"), record("a"))
    for query, words in [
        ("?sslmode=require", "certificate"),
        ("", "no encryption"),
        ("?sslmode=yes", "sslmode"),
    ]:
        said = failure(Node(tmp_path, "a", url + query), "show", "a")
        assert words in said and "hidden" not in said


def test_kills_cuts_and_a_failover_lose_and_duplicate_nothing(postgres, tmp_path):
    rng, is_done, told = random.Random(1), threading.Event(), {}
    with ExitStack() as stack:
        standby = stack.enter_context(Postgres(primary=postgres))
        postgres.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        postgres.sql("SELECT pg_reload_conf()")
        wait_until(lambda: postgres.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
        cutters = [Cutter(server.port, rng, one_in=15) for server in (postgres, standby)]
        url = f"postgres://test@{','.join(f'127.0.0.1:{cutter.port}' for cutter in cutters)}/postgres"
        nodes = [Node(tmp_path, name, url) for name in "abc"]
        token = nodes[0]("token", "create", "--role=admin").strip()
        for node in nodes:
            stack.enter_context(node)

        def write(writer):
            """Batches of three in a chain, each sent to one node after another until it is acknowledged."""
            number = 0
            while not is_done.is_set():
                names = [f"{writer}-{number + index}" for index in range(-1, 3)]
                batch = [
                    record(name, *[parent] * (name != f"{writer}-0")) for parent, name in pairwise(names)
                ]
                try:
                    status, reply = rng.choice(nodes).send(token, "/v1/records", batch)
                except OSError, http.client.HTTPException:
                    status = 503
                if status >= 500:
                    time.sleep(0.02)
                    continue
                assert status in (200, 201), reply
                told.update((one["id"], one["hash"]) for one in json.loads(reply)["receipts"])
                number += 3

        def after_progress():
            before = len(told)
            wait_until(lambda: len(told) > before + 150)

        def kill_some():
            for _ in range(50 if "WHYLEDGER_LONG" in os.environ else 5):
                after_progress()
                node = rng.choice(nodes)
                node.kill()
                assert node.start().is_ready()

        with ThreadPoolExecutor(6) as pool:
            writers = [pool.submit(write, writer) for writer in range(6)]
            try:
                kill_some()
                postgres.crash()
                standby.run("pg_ctl", "promote", "-D", "data", "--wait")
                kill_some()
            finally:
                is_done.set()
                for writer in writers:
                    writer.result()

        newcomer = Node(tmp_path, "d", standby.url)
        stored = json.loads(newcomer("--json", "find"))["records"]
        assert len({one["id"] for one in stored}) == len(stored) and len(stored) % 3 == 0
        assert told.items() <= {one["id"]: one["hash"] for one in stored}.items()
        assert {node.send(token, "/v1/checkpoint")[1] for node in nodes} == {newcomer("checkpoint")}
        assert all(json.loads(node("--json", "verify"))["ok"] for node in [*nodes, newcomer])
        assert all(cutter.cuts > 0 for cutter in cutters)
        print(
            f"{len(told)} acknowledged, {len(stored)} stored, {sum(cutter.cuts for cutter in cutters)} commits cut"
        )
