"""DuckDB reads the exported tables, and finds in them what the ledger answers."""

import json

import duckdb

WHY = """WITH RECURSIVE chain(id) AS (SELECT ? UNION SELECT parent FROM chain JOIN edges ON child = id)
    SELECT id, value, confidence, rationale, epoch_us(recorded_at) > 0, body FROM chain JOIN records USING (id)"""


def test_duckdb_walks_the_same_chain(whyledger, tmp_path):
    def run(*arguments, stdin=None):
        return whyledger("--org=demo", *arguments, stdin=stdin)

    whyledger("demo")
    run("erase", "--id=cv", "--by=reviewer:r", "--reason=Asked", "--yes")
    # Enough for several row groups.
    provenance = {"producedBy": "tool:t", "producedAt": "2026-03-05T12:00:00+01:00", "rationale": "Größe"}
    run(
        "append",
        "-",
        stdin=json.dumps([{"value": "x" * 1_000_000, "confidence": None, "provenance": provenance}] * 70),
    )
    run("export", "-o", tmp_path / "all.parquet")
    database = duckdb.connect()
    for table, name in [("records", "all.parquet"), ("edges", "all.edges.parquet")]:
        database.read_parquet(str(tmp_path / name)).create_view(table)

    def row(one):
        body = "erased" if one.get("erased") else "present"
        return one["id"], one.get("value"), one["confidence"], one["provenance"].get("rationale"), True, body

    found = [
        (id, value and json.loads(value), *rest)
        for id, value, *rest in database.execute(WHY, ["override-1"]).fetchall()
    ]
    assert sorted(found) == sorted(map(row, json.loads(run("--json", "why", "override-1"))["records"]))
    assert database.sql("SELECT parent FROM edges WHERE child = 'override-1' AND supersedes").fetchall() == [
        ("decision-1",)
    ]
    large = (
        "SELECT count(*), min(length(value)), min(epoch(produced_at)) FROM records WHERE rationale = 'Größe'"
    )
    assert database.sql(large).fetchall() == [(70, 1_000_002, 1772708400)]
    run("export", "--subject=nobody", "-o", tmp_path / "all.parquet")
    assert database.sql("SELECT count(*) FROM records").fetchall() == [(0,)]
