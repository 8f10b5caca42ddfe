"""Appending, each question, export, erasure and import."""

import base64
import json
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas
import pytest
import whyledger
from conftest import run, signal

DATA = Path(__file__).parents[4] / "shared/data"


def ids(chain):
    return [record.id for record in chain]


@pytest.fixture
def hiring(ledger):
    """cv <- score <- report, and an ungrounded hunch that the report also rests on."""
    cv = signal("9 years", id="cv", subjects="person:1041", labels={"team": "a"})
    score = signal(4.5, cv, id="score", by="agent:scorer")
    hunch = signal("nice", id="hunch", by="agent:guesser")
    ledger.append([signal("hire", score, hunch, id="report", kind="report"), score, hunch, cv])
    return ledger


def test_dictionaries_signals_and_text_are_appended_once(ledger):
    first = signal()
    receipt = ledger.append(first)
    assert (receipt.id, receipt.duplicate, first.receipt) == (first.id, False, receipt)
    assert ledger.append(first).duplicate
    plain = signal().to_dict() | {"id": None}
    plain["provenance"]["derivedFrom"] = [receipt]
    second = ledger.append(plain)
    (third,) = ledger.append_json(
        json.dumps(signal(2, ledger.get(second), produced_at="2026-01-01T00:00Z").to_dict())
    )
    assert ids(ledger.lineage(third)) == [third.id, second["id"], first.id]
    assert [gap["code"] for gap in third.gaps] == ["time-inversion"]
    assert ledger.get(third)["hash"] == third.hash == pickle.loads(pickle.dumps(third)).hash
    assert (plain["id"], ledger.append([])) == (None, [])


def test_failures_are_told_apart_and_carry_their_faults(hiring):
    with pytest.raises(whyledger.Refused) as refused:
        hiring.append([signal(id="fine"), signal(1, "nowhere")])
    copy = pickle.loads(pickle.dumps(refused.value))
    assert [(fault["code"], fault["index"]) for fault in copy.faults] == [("missing-parent", 1)]
    assert hiring.gaps(code="refused")[0]["rules"] == ["missing-parent"]
    for error, words, call in [
        (whyledger.NotFound, "fine", lambda: hiring.get("fine")),
        (whyledger.Conflict, "cv", lambda: hiring.append(signal("other", id="cv"))),
        (whyledger.Refused, "anonymous", lambda: hiring.append(signal(by="agent:unknown"))),
        (whyledger.Invalid, "subjct", lambda: hiring.find(subjct="person:1041")),
        (whyledger.Invalid, "empty list", lambda: hiring.find(kind=[])),
        (whyledger.Refused, "two keys", lambda: hiring.append(signal({1: 1, "1": 2}))),
        (whyledger.Invalid, "reprot", lambda: hiring.lineage("report", kind="reprot")),
        (TypeError, "Signal or a dict", lambda: hiring.append("text")),
    ]:
        with pytest.raises(error, match=words):
            call()
    hiring.close()
    with pytest.raises(whyledger.Invalid, match="closed"):
        hiring.get("cv")


def test_answers_are_those_of_the_command(hiring, folder):
    hiring.append(signal(2, "cv", id="score-2", by="agent:scorer", supersedes="score"))
    hiring.erase("hunch", by="reviewer:privacy", reason="Asked", yes=True)
    for chain, command in [
        (hiring.lineage("report"), "why report"),
        (hiring.lineage("report", depth=1, kind=["signal"]), "why report --depth=1 --kind=signal"),
        (hiring.lineage("report", hinges=True), "why report --hinges"),
        (hiring.impact("cv"), "impact cv"),
        (hiring.impact(subject="person:1041"), "impact --subject=person:1041"),
        (hiring.find(label={"team": "a"}), "find --label=team=a"),
        (hiring.find(kind="audit"), "find --kind=audit"),
        (hiring.path("report", "cv"), "path report cv"),
        (hiring.stale(), "stale"),
    ]:
        expected = json.loads(run(folder, "--json", *command.split()).stdout)
        assert [record.to_dict() for record in chain] == expected["records"] != []
        assert [record.to_dict() for record in chain.successors] == expected["successors"]
        assert (chain.root, chain.count, chain.truncated) == (
            expected["root"],
            expected["count"],
            expected["truncated"],
        )
        assert (chain.gaps, chain.erasures, chain.rests_on) == (
            expected["gaps"],
            expected["erasures"],
            expected.get("restsOn", {}),
        )
    assert hiring.diff("score", "score-2") == json.loads(
        run(folder, "--json", "diff", "score", "score-2").stdout
    )
    hiring.append(signal(1, "score", kind="outcome", details={"correct": True}))
    assert [score["producer"] for score in hiring.calibration()["producers"]] == ["agent:scorer"]


def test_an_answer_is_whole_unless_a_page_is_asked_for(ledger):
    root = ledger.append(signal())
    receipts = ledger.append(signal(n, root) for n in range(2500))
    assert len(ledger.impact(root)) == ledger.impact(root, count=True).count == 2501
    page = ledger.find(limit=2000)
    assert ids(page) + ids(ledger.find(next=page.next)) == [root.id, *ids(receipts)]
    assert ids(ledger.find(as_of=root.seq)) == [root.id]


def test_the_guard_is_false_until_its_gap_is_acknowledged(hiring):
    (gap,) = hiring.gaps("report")
    assert hiring.guard("score") and not hiring.guard() and hiring.guard("report").gaps == [gap]
    assert hiring.acknowledge(gap, by="reviewer:lead", reason="Known")["status"] == "acknowledged"
    assert hiring.guard("report") and not hiring.guard("report", strict=True)


def test_an_export_verifies_until_it_is_changed(hiring, tmp_path):
    bundle, earlier = tmp_path / "trail", hiring.checkpoint()
    hiring.append(signal("x" * 600_000, "report", id="large"))
    hiring.export(bundle, why="large", checkpoint=earlier)
    assert whyledger.verify(bundle, hiring.key(), checkpoint=earlier)["root"] == "large"
    assert hiring.verify(checkpoint=earlier) and hiring.prove("cv").startswith("c2sp.org/tlog-proof")
    forged = whyledger.verify(bundle.read_bytes().replace(b"9 years", b"8 years"), [hiring.key()])
    assert not forged and forged.faults[0]["code"] == "altered"
    with pytest.raises(whyledger.NotFound):
        hiring.export(bundle, why="nothing")
    assert whyledger.verify(bundle, hiring.key())
    hiring.export(tmp_path / "one.csv", subject="person:1041")
    assert "cv" in set(pandas.read_csv(tmp_path / "one.csv")["id"])
    with pytest.raises(FileNotFoundError, match="absent"):
        whyledger.verify(tmp_path / "absent", hiring.key())


def test_erasure_previews_and_obeys_a_hold(hiring):
    account = {"subject": "person:1041", "by": "reviewer:privacy", "reason": "Asked"}
    assert hiring.erase(**account)["preview"] and hiring.get("cv").value == "9 years"
    hold = hiring.hold(**account)
    with pytest.raises(whyledger.Conflict):
        hiring.erase(**account, yes=True)
    assert [ended["seq"] for ended in hiring.release(**account)] == [hold["seq"]]
    assert hiring.erase(**account, yes=True)["erased"] == 1
    record = hiring.get("cv")
    assert (record.erased, record.value, record.rationale, record.subjects) == (True, None, None, [])
    assert hiring.verify()


def test_a_producer_with_a_key_must_sign(ledger, folder, tmp_path):
    public = run(folder, "producer-key", "new", tmp_path / "secret").stdout.strip()
    ledger.request("POST", "/v1/producer-key/add", producer="tool:test", publicKey=public)
    with pytest.raises(whyledger.Refused, match="unsigned"):
        ledger.append(signal())
    ledger.append_json(
        whyledger.sign([signal(), signal()], ledger.origin(), (tmp_path / "secret").read_text())
    )
    assert ledger.verify()["signed"] == 2


def test_documents_are_imported_and_asked_about(ledger):
    column = {"fields": {"x": {"inputFields": [{"namespace": "db", "name": "raw", "field": "y"}]}}}
    run_id = "0190a1b2-0000-7000-8000-000000000001"
    event = {"eventType": "COMPLETE", "eventTime": "2026-03-05T12:00:00Z", "run": {"runId": run_id}}
    event |= {"job": {"namespace": "etl", "name": "clean"}, "inputs": [{"namespace": "db", "name": "raw"}]}
    event |= {"outputs": [{"namespace": "db", "name": "tidy", "facets": {"columnLineage": column}}]}
    assert ledger.import_(event)["appended"] > 0 == ledger.import_([event], "openlineage")["appended"]
    assert ledger.dataset_lineage("db", "tidy")["datasets"][0]["name"] == "raw"
    assert ledger.job_lineage("etl", "clean", "downstream")["datasets"][0]["name"] == "tidy"
    assert ledger.column_lineage("db", "tidy", field="x")["columns"][0]["field"] == "y"
    assert ledger.dataset_versions("db", "tidy")[0]["run"] == ledger.job_runs("etl", "clean")[0]
    assert ledger.run(run_id)["inputs"] == event["inputs"] == ledger.search_names("ra")["datasets"]
    ledger.import_(DATA / "content-telemetry/valid/session-engagement-types.json")
    ledger.import_((DATA / "cgp/stdio-transcript.ndjson").read_bytes(), provider="repo")
    assert ledger.content_usage()["owners"] and ledger.frame_usage("repo")["tokenCost"] > 0


def test_a_chain_is_a_table_and_a_picture(hiring):
    hiring.append(signal(1, "report", id="</svg><script>"))
    chain = hiring.lineage("</svg><script>")
    table = pandas.DataFrame(chain.to_rows())
    assert list(table["depth"]) == [0, 1, 2, 2, 3] and table["produced_at"].dt.year.min() >= 2026
    html = chain._repr_html_()
    picture = ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]*)', html)[1]))
    words = {text.text for text in picture.findall(".//{*}text")}
    assert {*ids(chain), "▲ Gap"} <= words and len(picture.findall("{*}path")) == 4
    assert "<script>" not in html and "0 records" in hiring.find(subject="nobody")._repr_html_()
