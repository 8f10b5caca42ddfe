"""Times Ladybug for the benchmark.

Usage: graph.py TASK FOLDER FILE NUMBER. It prints the seconds for each operation, and an answer for the
benchmark to compare with its own.
"""

import csv
import hashlib
import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ladybug

READ_BACK_STEP = 997
TABLES = """CREATE NODE TABLE Record (id STRING PRIMARY KEY, json STRING);
    CREATE REL TABLE DerivedFrom (FROM Record TO Record)"""
APPEND_ONE = """CREATE (child:Record {id: $id, json: $json})
    WITH child UNWIND $parents AS wanted MATCH (parent:Record {id: wanted})
    CREATE (child)-[:DerivedFrom]->(parent)"""


def column(connection: ladybug.Connection, query: Any, **parameters: Any) -> list[Any]:
    result: Any = connection.execute(query, parameters)
    return [row[0] for row in result.get_all()]


def write_csv(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None).writerows(rows)
    return path


def append(connection: ladybug.Connection, folder: Path, lines: list[str], batch: int) -> tuple[float, str]:
    """Batches are one bulk load, of files that are written off the clock."""
    records = [(record["id"], record["provenance"]["derivedFrom"]) for record in map(json.loads, lines)]
    connection.execute(TABLES)
    if batch == 1:
        linked, alone = APPEND_ONE, APPEND_ONE.splitlines()[0]
        start = time.perf_counter()
        for (own, parents), line in zip(records, lines, strict=True):
            row = {"id": own, "json": line}
            connection.execute(*((linked, row | {"parents": parents}) if parents else (alone, row)))
        seconds = time.perf_counter() - start
    else:
        nodes = write_csv(folder / "nodes.csv", zip((own for own, _ in records), lines, strict=True))
        edges = write_csv(folder / "edges.csv", ((own, one) for own, parents in records for one in parents))
        start = time.perf_counter()
        for table, file in [("Record", nodes), ("DerivedFrom", edges)]:
            connection.execute(f"COPY {table} FROM '{file}' (DELIM='\\t', QUOTE='~', AUTO_DETECT=false)")
        connection.execute("CHECKPOINT")
        seconds = time.perf_counter() - start
        nodes.unlink()
        edges.unlink()
    read = "MATCH (record:Record {id: $id}) RETURN record.json"
    return seconds / len(lines), "".join(
        column(connection, read, id=own)[0] for own, _ in records[::READ_BACK_STEP]
    )


def walk(connection: ladybug.Connection, task: str, roots: list[str], depth: int) -> tuple[float, str]:
    """The root is left out of what is timed. The answer is the sorted ids of the first root's walk."""
    direction, _, wanted = task.partition("-")
    edges = f"[:DerivedFrom* SHORTEST 1..{depth}]"
    match = "MATCH (:Record {id: $id})" + (f"-{edges}->" if direction == "up" else f"<-{edges}-")
    connection.execute(f"CALL var_length_extend_max_depth={depth}")
    ids = column(connection, f"{match}(found:Record) RETURN found.id", id=roots[0])
    query = f"{match}(found:Record) RETURN " + ("id(found)" if wanted == "seq" else f"found.{wanted}")
    # The same questions fill its buffer pool first.
    sizes = [len(column(connection, query, id=root)) for root in roots]
    if sizes[0] != len(ids):
        sys.exit(f"{sizes[0]} rows for {len(ids)} records")
    start = time.perf_counter()
    for root in roots:
        # The rows stay in its own memory: turning them into Python's would be most of the time.
        connection.execute(query, {"id": root})
    return (time.perf_counter() - start) / len(roots), "".join(sorted([*ids, roots[0]]))


def main() -> None:
    task, folder, file, number = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4])
    connection, lines = ladybug.Connection(ladybug.Database(folder / "graph")), file.read_text().splitlines()
    seconds, answer = (
        append(connection, folder, lines, number)
        if task == "append"
        else walk(connection, task, lines, number)
    )
    print(seconds, hashlib.sha256(answer.encode()).hexdigest())


if __name__ == "__main__":
    main()
