"""The Python prov library reads our PROV export, and what it writes imports as the same graph."""

import json
import os
from pathlib import Path

import pytest
from prov.model import ProvAttribution, ProvDerivation, ProvDocument, ProvEntity, ProvGeneration

SHARED = Path(__file__).parents[3] / "shared/data/prov"
AWKWARD_IDS = ["plain", "with space & é", "https://example.org/a#b", "prov:x", "_:blank", "a:b c", "50%"]


def fill_with_demo(whyledger):
    whyledger("demo")
    erase = ["erase", "--id", "cv", "--by", "reviewer:privacy", "--reason", "On request", "--yes"]
    whyledger("--org", "demo", *erase)


def fill_with_awkward_ids(whyledger):
    def record(index):
        provenance = {
            "producedBy": "tool:a/b c",
            "producedAt": "2026-03-01T12:00:00.5+05:30",
            "rationale": 'Quotes " and \\',
            "derivedFrom": AWKWARD_IDS[max(0, index - 2) : index],
        }
        return {"id": AWKWARD_IDS[index], "value": [index], "confidence": None, "provenance": provenance}

    whyledger("--org", "demo", "append", "-", stdin=json.dumps([record(n) for n in range(len(AWKWARD_IDS))]))


def fill_with_real_documents(whyledger):
    if not SHARED.exists() and not os.environ.get("CI"):
        pytest.skip("../shared is not there")
    whyledger("--org", "demo", "import", str(SHARED))


def records(whyledger, org, *filters):
    return json.loads(whyledger("--org", org, "--json", "find", *filters))["records"]


def edges(found, name=str):
    return {
        (name(record["id"]), name(parent))
        for record in found
        for parent in record["provenance"]["derivedFrom"] + record.get("lateParents", [])
    }


@pytest.mark.parametrize("fill", [fill_with_demo, fill_with_awkward_ids, fill_with_real_documents])
def test_the_export_is_the_same_graph_to_prov_and_to_a_second_ledger(whyledger, fill):
    fill(whyledger)
    ours = records(whyledger, "demo")
    exported = whyledger("--org", "demo", "export", "--format", "prov", "-o", "-")
    document = ProvDocument.deserialize(content=exported, format="json")

    ids = {e.identifier.uri: min(e.get_attribute("whyledger:id")) for e in document.get_records(ProvEntity)}
    assert sorted(ids.values()) == sorted(record["id"] for record in ours)
    derivations = {(ids[d.args[0].uri], ids[d.args[1].uri]) for d in document.get_records(ProvDerivation)}
    assert derivations == edges(ours) and derivations
    producers = {
        ids[a.args[0].uri]: document.get_record(a.args[1])[0].label
        for a in document.get_records(ProvAttribution)
    }
    gaps = json.loads(whyledger("--org", "demo", "--json", "gaps", "--code", "unattributed"))["gaps"]
    unattributed = {gap["record"] for gap in gaps}
    assert producers == {r["id"]: r["provenance"]["producedBy"] for r in ours if r["id"] not in unattributed}
    timed = {ids[generation.args[0].uri] for generation in document.get_records(ProvGeneration)}
    assert timed == {record["id"] for record in ours if record["provenance"]["producedAt"]}

    for org, text in [("direct", exported), ("rewritten", document.serialize(format="json"))]:
        whyledger("--org", org, "import", "-", stdin=text)
        copies = records(whyledger, org, "--kind", "signal")
        assert {record["id"] for record in copies} == set(ids)
        assert edges(copies, ids.get) == edges(ours)
