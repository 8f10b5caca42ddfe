"""Times the Python package beside sqlite3 and ML Metadata, and fails if their answers differ.

Usage: embedded.py WORKLOAD FOLDER BATCH ROUNDS SEED. It prints a JSON object of seconds for each operation.
"""

import gc
import hashlib
import json
import random
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
import whyledger
from ml_metadata import metadata_store
from ml_metadata.proto import metadata_store_pb2 as mlmd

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


class Metadata:
    """A record is an artifact, put out by an execution whose inputs are its parents."""

    def __init__(self, path: Path) -> None:
        config = mlmd.ConnectionConfig()
        config.sqlite.filename_uri = str(path)
        self.store = metadata_store.MetadataStore(config)
        self.record_type = self.store.put_artifact_type(mlmd.ArtifactType(name="record"))
        self.step_type = self.store.put_execution_type(mlmd.ExecutionType(name="step"))
        self.numbers: dict[str, int] = {}

    def append(self, records: list[Record]) -> None:
        artifacts, events, indexes = [], [], {}
        for index, record in enumerate(records):
            artifact = mlmd.Artifact(type_id=self.record_type, name=record["id"])
            artifact.custom_properties["json"].string_value = orjson.dumps(record)
            artifacts.append(artifact)
            indexes[record["id"]] = index
            events.append((index, index, mlmd.Event(type=mlmd.Event.OUTPUT)))
            for parent in record["provenance"]["derivedFrom"]:
                event = mlmd.Event(type=mlmd.Event.INPUT, artifact_id=self.numbers.get(parent))
                events.append((index, indexes.get(parent), event))
        steps = [mlmd.Execution(type_id=self.step_type) for _ in records]
        self.numbers.update(
            zip(indexes, self.store.put_lineage_subgraph(steps, artifacts, [], events)[1], strict=True)
        )

    def why(self, root: str) -> Answer:
        query = mlmd.LineageSubgraphQueryOptions(max_num_hops=100, direction="UPSTREAM")
        query.starting_artifacts.filter_query = f"id = {self.numbers[root]}"
        artifacts = self.store.get_lineage_subgraph(query, ["artifacts"]).artifacts
        records = (orjson.loads(artifact.custom_properties["json"].string_value) for artifact in artifacts)
        return [(record["id"], record["provenance"]["rationale"], record["value"]) for record in records]


def seconds(work: Callable[[Any], object], inputs: list[Any]) -> float:
    start = time.perf_counter()
    for one in inputs:
        work(one)
    return time.perf_counter() - start


def main(workload: Path, folder: Path, batch: int, rounds: int, rng: random.Random) -> None:
    records = [orjson.loads(line) for line in workload.read_bytes().splitlines()]
    gc.freeze()
    sides: dict[str, tuple[Any, list[Record], int]] = {
        "ours": (Ours(folder / "python-ledger"), records, QUESTIONS),
        "sqlite": (Sqlite(folder / "python.sqlite"), records, QUESTIONS),
        "metadata": (Metadata(folder / "metadata.sqlite"), records[:METADATA_RECORDS], METADATA_QUESTIONS),
    }
    # The sides take turns, a part of their records at a time.
    appends = dict.fromkeys(sides, 0.0)
    for part in range(rounds):
        for name, (side, own, _) in sides.items():
            share = own[len(own) * part // rounds : len(own) * (part + 1) // rounds]
            batches = [share[start : start + batch] for start in range(0, len(share), batch)]
            appends[name] += seconds(side.append, batches) / len(own)
    sides["sqlite"][0].database.executescript("ANALYZE; PRAGMA wal_checkpoint(TRUNCATE)")

    whys: dict[str, list[float]] = {name: [] for name in sides}
    decisions = {
        name: [one["id"] for one in own if one["kind"] == "decision"] for name, (_, own, _) in sides.items()
    }
    for _ in range(rounds):
        for name, (side, _, count) in sides.items():
            roots = rng.choices(decisions[name], k=count)
            whys[name].append(seconds(side.why, roots) / count)
            if any(sorted(side.why(root)) != sorted(sides["ours"][0].why(root)) for root in roots[:20]):
                sys.exit(f"the answers of {name} differ")
    print(
        json.dumps({"append": appends, "why": {name: statistics.median(all) for name, all in whys.items()}})
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), random.Random(sys.argv[5]))
