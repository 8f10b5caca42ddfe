"""Chromium signs in to the console and walks its pages, on the demo and on real imported files.

With WHYLEDGER_SCREENSHOTS set to a folder, it also keeps a picture of each page there.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from conftest import Whyledger
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared/data"
AXE = (ROOT / "node_modules/axe-core/axe.min.js").read_text()
MARKUP = '"><img src=x onerror=alert(1)></title></svg><script>alert(2)</script>&lt;\u202e'
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 360, "height": 740}
LONG = 100_000


def address(path, **query):
    return f"{path}?{urlencode(query)}"


def record(name, parents=(), by="tool:pipeline", details=None, **members):
    provenance = {"producedBy": by, "producedAt": "2026-03-05T12:00:00Z", "rationale": f"Step {name}"}
    provenance |= {"derivedFrom": list(parents), "details": details or {}}
    return {"id": name, "value": {"n": 1}, "confidence": 0.5, "provenance": provenance} | members


def fill(whyledger):
    """The demo, real files of each format, markup wherever text can go, and two huge chains."""

    def run(*arguments, stdin=None):
        return whyledger("--org=demo", *arguments, stdin=stdin)

    whyledger("demo")
    step = [record(f"step-{n}", [f"step-{n - 1}"] * (n > 0)) for n in range(LONG)]
    wide = record("wide", [f"step-{n}" for n in range(LONG)])
    trace = {"sessionId": MARKUP, "ruleTrace": [{"rule": MARKUP, "result": MARKUP, "reason": MARKUP}]}
    hostile = record(MARKUP, ["cv"], f"reviewer:{MARKUP}", trace, kind="access", value={MARKUP: [MARKUP]})
    hostile |= {"subjects": [f"{MARKUP}!"], "labels": {MARKUP: MARKUP}}
    records = [*step, wide, hostile, record("hunch", by="agent:guesser")]
    run("append", "-", stdin="\n".join(map(json.dumps, records)))
    named = {"namespace": MARKUP, "name": MARKUP}
    event = {"eventTime": "2026-03-05T12:00:00Z", "run": {"runId": MARKUP}, "job": named, "outputs": [named]}
    run("import", "-", stdin=json.dumps(event))
    streams = [DATA / "openlineage" / name for name in ("marquez-food-delivery", "spark-dataproc-hive")]
    run("import", *streams, DATA / "content-telemetry/valid/session-engagement-types.json", DATA / "prov")
    key = json.loads((DATA / "cgp/example-key.json").read_text())
    terms = ["--name", key["provider_name"], "--key-id", key["key_id"], "--public-key", key["public_key"]]
    run("cgp", "trust", "repo", *terms)
    run("import", "--provider=repo", DATA / "cgp/stdio-transcript.ndjson")
    run("erase", "--id=code-sample", "--by=reviewer:privacy", "--reason=Asked by the candidate", "--yes")
    return run


class Console:
    def __init__(self, browser, run, announced):
        self.browser, self.run, self.url, self.link = browser, run, announced["url"], announced["link"]
        self.complaints = []

    def open(self, role=None, **options):
        """A page that is signed in: by the demo's link, or else by typing a new token of this role."""
        page = self.browser.new_context(base_url=self.url, **{"viewport": DESKTOP} | options).new_page()
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(error.message))
        page.on("dialog", lambda dialog: self.complaints.append(f"a script ran: {dialog.message}"))
        is_ours = (self.url, "file:", "data:")
        page.on("request", lambda sent: sent.url.startswith(is_ours) or self.complaints.append(sent.url))
        page.goto("/" if role else self.link)
        if role:
            page.get_by_label("Token").fill(self.run("token", "create", f"--role={role}").strip())
            page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="The ledger of demo")).to_be_visible()
        return page

    def first(self, *conditions):
        return json.loads(self.run("--json", "find", "--limit=1", *conditions))["records"][0]["id"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    whyledger = Whyledger(tmp_path_factory.mktemp("console"))
    run = fill(whyledger)
    command = [*whyledger.command, "--json", "demo", "--serve", "--listen=127.0.0.1:0", "--log=error"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            yield Console(browser, run, json.loads(server.stdout.readline()))
        finally:
            server.terminate()


@pytest.fixture
def console(served):
    served.complaints.clear()
    yield served
    for context in served.browser.contexts:
        context.close()
    assert served.complaints == []


def pages(console):
    """Each page's name, its address, and words that it must show."""
    table = {"namespace": "food_delivery", "name": "public.delivery_7_days"}
    job = {"namespace": "food_delivery", "name": "etl_delivery_7_days"}
    run = json.loads(console.run("--json", "job", "runs", *(f"--{k}={v}" for k, v in job.items())))["runs"][0]
    records = {
        "override-1": "Corrects",
        "decision-1": "It was corrected by override-1",
        "lag-lesson": "The signals it came from",
        "report-1": "Its synthesis, and the signals beneath",
        "panel-access": "no-conflict-of-interest",
        "pause-inquiry": "With the lag removed, the pauses are ordinary",
        "culture-fit": "No evidence was given for it",
        "code-sample": "Asked by the candidate",
        "quarterly-review": "The routine review",
        f"step-{LONG - 1}": "over 10,000 records",
        "wide": "Show 99,975 more",
    }
    return [
        ("home", "/", "Current checkpoint"),
        ("search", address("/search", subject="candidate:1041", since="2026-03-04"), "reconciliation-1"),
        ("decisions", "/decisions", "override-1"),
        ("reports", "/reports", "report-1"),
        ("memory", "/memory", "lag-lesson"),
        ("access", "/access", "panel-access"),
        ("investigations", "/investigations", "pause-inquiry"),
        *((f"record-{name}", address("/record", id=name), words) for name, words in records.items()),
        ("outline", address("/outline", id="report-1"), "interview-note"),
        ("gaps", "/gaps", "Nobody is named as its author"),
        ("audit", "/audit", "ledger.erase"),
        ("producers", address("/producers", upstream="true"), "Brier score"),
        ("compare", address("/compare", a="communication", b="communication-2"), "The chains part here"),
        ("datasets", "/datasets", "public.delivery_7_days"),
        ("dataset", address("/dataset", **table), "order_placed_on"),
        ("job", address("/job", **job), "Complete"),
        ("run", address("/run", id=run["runId"]), "public.orders_7_days"),
        ("run-record", address("/record", id=run["id"]), "INSERT INTO"),
        ("frames", "/frames", "Unattested"),
        (
            "frame",
            address("/record", id=console.first("--label=frame=repo-graph:retry-doc")),
            "Does not match its digest",
        ),
        ("click", address("/record", id=console.first("--kind=telemetry.engaged")), "telemetry.presented"),
        (
            "prov",
            address("/record", id=console.first("--producer=adapter:prov", "--kind=signal")),
            "Imported from",
        ),
        ("markup", address("/record", id=MARKUP), "<script>alert(2)</script>&lt;\\u{202e}"),
        ("markup-dataset", address("/dataset", namespace=MARKUP, name=MARKUP), "<script>alert(2)</script>"),
        ("markup-search", address("/search", subject=f"{MARKUP}!"), "<script>alert(2)</script>"),
    ]


def look_over(page, name):
    page.evaluate(AXE)
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [
        (rule["id"], rule["nodes"][0]["html"]) for rule in found if rule["impact"] in ("serious", "critical")
    ]
    if folder := os.environ.get("WHYLEDGER_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    assert serious == [], name
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} is too wide"
    assert page.locator("main img:not([src='/icon.svg']), main script").count() == 0, name


@pytest.mark.parametrize(("scheme", "viewport"), [("light", DESKTOP), ("dark", DESKTOP), ("light", PHONE)])
def test_every_page_shows_its_subject_and_is_accessible(console, scheme, viewport):
    page, look = console.open(color_scheme=scheme, viewport=viewport), f"{scheme}-{viewport['width']}"
    for name, path, words in pages(console):
        assert page.goto(path).status == 200, name
        expect(page.locator("main")).to_contain_text(words, use_inner_text=True)
        look_over(page, f"{look}-{name}")
    page.get_by_role("button", name="Sign out").click()
    look_over(page, f"{look}-sign-in")
    page.goto("/gaps")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def tab_to(page, selector):
    for _ in range(300):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def test_a_long_chain_unfolds_by_keyboard_and_its_address_keeps_the_view(console):
    page = console.open()
    tab_to(page, "input[name=q]")
    page.keyboard.type(f"step-{LONG - 1}\n")
    boxes, entries = page.locator("#graph .node"), page.locator(".outline").first.locator(".entry")
    expect(boxes).to_have_count(9)
    tab_to(page, "[data-redraws]")
    page.keyboard.press("Enter")
    expect(boxes).to_have_count(13)
    expect(entries).to_have_count(7)
    tab_to(page, "[data-unfolds]")
    page.keyboard.press("Enter")
    expect(entries).to_have_count(14)
    expect(page.locator(":focus")).to_have_text(f"step-{LONG - 9}")
    page.reload()
    expect(boxes).to_have_count(13)


def test_a_graph_pans_and_zooms_and_its_boxes_are_links(console):
    page = console.open(viewport=PHONE)
    page.goto("/record?id=override-1")
    diagram = page.locator(".diagram")
    width = diagram.evaluate("frame => frame.scrollWidth")
    page.get_by_role("button", name="Zoom in").click()
    assert diagram.evaluate("frame => frame.scrollWidth") > width
    page.locator(".node.focus").hover()
    box, left = page.locator(".node.focus").bounding_box(), diagram.evaluate("frame => frame.scrollLeft")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 60, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    assert diagram.evaluate("frame => frame.scrollLeft") < left
    page.locator(".node.superseded a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("decision-1")


def test_a_gap_is_filtered_and_acknowledged(console):
    page = console.open()
    page.get_by_role("link", name="Gaps", exact=True).click()
    page.get_by_label("Producer", exact=True).fill("agent:guesser")
    page.get_by_role("button", name="Filter").click()
    page.get_by_text("Acknowledge", exact=True).click()
    page.get_by_label("As reviewer").fill("reviewer:lead")
    page.get_by_label("Reason").fill("Not used")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row")).to_have_count(2)
    expect(page.get_by_role("row").last).to_contain_text("Acknowledged by reviewer:lead")


def test_a_reader_sees_no_restricted_body_and_no_audit(console):
    page = console.open("reader")
    page.goto("/record?id=communication")
    expect(page.locator(".node.hidden")).to_contain_text("Hidden")
    expect(page.get_by_role("button", name="Export")).to_have_count(0)
    expect(page.get_by_role("link", name="Gaps", exact=True)).to_have_count(0)
    assert "Transcribed" not in page.content()


def test_an_exported_explanation_stands_alone_and_its_proof_verifies(console, tmp_path):
    page = console.open()
    page.goto("/record?id=override-1")
    with page.expect_download() as explanation:
        page.get_by_role("button", name="Export an explanation").click()
    explanation.value.save_as(tmp_path / "why.html")
    page.goto((tmp_path / "why.html").as_uri())
    for words in [
        "What was decided",
        "Machines made 15, and people made 5",
        "This no longer stands",
        "erased",
    ]:
        expect(page.locator("main")).to_contain_text(words)
    look_over(page, "explanation")
    with page.expect_download() as proof:
        page.get_by_role("link", name="Save the proof").click()
    report = console.run("--json", "verify", proof.value.path(), "--key", console.run("key").strip())
    assert json.loads(report)["root"] == "override-1"
