"""The Context Graph Protocol's public conformance suite passes against `whyledger cgp serve`."""

import json
import os
import subprocess

# The provider takes no embeddings, and its provenance names no files.
NOT_APPLICABLE = {"embedding-fingerprint", "provenance-fixture-consistency"}


def record(name, kind, parents):
    """A record that the suite's query finds."""
    provenance = {
        "producedBy": "tool:test",
        "producedAt": "2026-03-01T12:00:00Z",
        "rationale": "Something for a conformance probe",
        "derivedFrom": parents,
    }
    return {"id": name, "kind": kind, "value": name, "confidence": 1, "provenance": provenance}


def test_the_provider_conforms(whyledger):
    derived = [record(f"signal {number}", "signal", ["source"]) for number in range(10)]
    whyledger("append", "-", stdin=json.dumps([record("source", "input", []), *derived]))
    suite = [os.environ["CONTEXTGRAPH_INSPECT"], "stdio", "--json", "--", *whyledger.command, "cgp", "serve"]
    run = subprocess.run(suite, stdout=subprocess.PIPE, encoding="utf-8", timeout=120, check=False)
    # The report follows a summary for a person.
    checks = json.loads(run.stdout[run.stdout.index("{\n") :])["checks"]
    assert run.returncode == 0, checks
    assert {check["name"] for check in checks if check["status"] != "pass"} == NOT_APPLICABLE
    assert not [check for check in checks if "returned 0 frames" in check["evidence"]]
