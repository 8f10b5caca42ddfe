"""Times the Python package beside sqlite3 and ML Metadata, and fails if their answers differ.

Usage: embedded.py WORKLOAD FOLDER METADATA_PYTHON BATCH ROUNDS SEED. It prints a JSON object of seconds for
each operation.
"""

import gc
import hashlib
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import batched
from pathlib import Path
from typing import Any

import orjson
import whyledger

Record = dict[str, Any]
Answer = list[tuple[str, str, Any]]
"""Each record's id, rationale and value."""

QUESTIONS = 20_000
# ML Metadata would take an hour over all of it, so it gets a small store and few questions.
METADATA_RECORDS, METADATA_QUESTIONS = 20_000, 100


class Ours:
    def __init__(self, path: Path) -> None:
        self.ledger = whyledger.open(path)

    def append(self, records: list[Record]) -> None:
        self.ledger.append(records)

    def why(self, root: str) -> Answer:
        return [(record.id, record.rationale, record.value) for record in self.ledger.lineage(root)]


class Sqlite:
    """The tables and settings of the Rust peer. What a question reads has columns of its own."""

    def __init__(self, path: Path) -> None:
        self.database, self.size, self.previous = sqlite3.connect(path), 0, b""
        self.database.executescript("""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -2000000;
            PRAGMA mmap_size = 8000000000; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 65536;
            CREATE TABLE records (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, rationale TEXT, value BLOB,
                hash BLOB, rest BLOB);
            CREATE TABLE edges (child INTEGER, parent INTEGER, PRIMARY KEY (child, parent)) WITHOUT ROWID;
            CREATE INDEX edges_by_parent ON edges (parent, child);""")

    def append(self, records: list[Record]) -> None:
        rows, edges, older, seqs = [], [], [], {}
        for seq, record in enumerate(records, self.size):
            provenance, seqs[record["id"]] = record["provenance"], seq
            value, rest = orjson.dumps(record["value"]), orjson.dumps(record | {"value": None})
            self.previous = hashlib.sha256(self.previous + value + rest).digest()
            rows.append((seq, record["id"], provenance["rationale"], value, self.previous, rest))
            for parent in provenance["derivedFrom"]:
                edges.append((seq, seqs[parent])) if parent in seqs else older.append((seq, parent))
        with self.database:
            self.database.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", rows)
            self.database.executemany("INSERT INTO edges VALUES (?, ?)", edges)
            self.database.executemany("INSERT INTO edges SELECT ?, seq FROM records WHERE id = ?", older)
        self.size += len(records)

    def why(self, root: str) -> Answer:
        query = """WITH RECURSIVE walk(seq) AS (SELECT seq FROM records WHERE id = ?
            UNION SELECT parent FROM walk CROSS JOIN edges ON child = walk.seq)
            SELECT id, rationale, value FROM walk CROSS JOIN records USING (seq)"""
        return [(id, why, orjson.loads(value)) for id, why, value in self.database.execute(query, [root])]


def seconds(work: Callable[[Any], object], inputs: list[Any]) -> float:
    start = time.perf_counter()
    for one in inputs:
        work(one)
    return time.perf_counter() - start


def decisions(records: list[Record]) -> list[str]:
    return [one["id"] for one in records if one["kind"] == "decision"]


def time_metadata(python: str, file: Path, ours: Ours, job: dict[str, Any]) -> Any:
    command = [python, Path(__file__).with_name("metadata.py"), file]
    figures = json.loads(subprocess.check_output(command, input=orjson.dumps(job)))
    for root, answer in zip(job["roots"], figures["answers"], strict=True):
        if sorted(map(tuple, answer)) != sorted(ours.why(root)):
            sys.exit("the answers of ML Metadata differ")
    return figures


def main(workload: Path, folder: Path, python: str, batch: int, rounds: int, seed: int) -> None:
    records, rng = [orjson.loads(line) for line in workload.read_bytes().splitlines()], random.Random(seed)
    gc.freeze()
    ours, sqlite = Ours(folder / "python-ledger"), Sqlite(folder / "python.sqlite")
    sides: dict[str, Ours | Sqlite] = {"ours": ours, "sqlite": sqlite}
    # The sides take turns, a part of the records at a time.
    appends = dict.fromkeys(sides, 0.0)
    for part in range(rounds):
        share = records[len(records) * part // rounds : len(records) * (part + 1) // rounds]
        batches = [list(one) for one in batched(share, batch)]
        for name, side in sides.items():
            appends[name] += seconds(side.append, batches) / len(records)
    sqlite.database.executescript("ANALYZE; PRAGMA wal_checkpoint(TRUNCATE)")

    timings: dict[str, list[float]] = {name: [] for name in sides}
    every_root = decisions(records)
    for _ in range(rounds):
        for name, side in sides.items():
            roots = rng.choices(every_root, k=QUESTIONS)
            timings[name].append(seconds(side.why, roots) / QUESTIONS)
        if any(sorted(sqlite.why(root)) != sorted(ours.why(root)) for root in roots[:20]):
            sys.exit("the answers of sqlite3 differ")
    whys = {name: statistics.median(each) for name, each in timings.items()}

    few = records[:METADATA_RECORDS]
    job = {"batches": list(batched(few, batch)), "roots": rng.choices(decisions(few), k=METADATA_QUESTIONS)}
    metadata = time_metadata(python, folder / "metadata.sqlite", ours, job)
    appends["metadata"], whys["metadata"] = metadata["append"], metadata["why"]
    print(json.dumps({"append": appends, "why": whys}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], *map(int, sys.argv[4:]))
