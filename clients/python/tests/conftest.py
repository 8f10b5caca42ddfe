"""The installed package is tested. A test that takes `ledger` runs embedded, and again over HTTP."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import whyledger

COMMAND = Path(sys.executable).with_name("whyledger")


def signal(value=1, *parents, by="tool:test", **members):
    return whyledger.Signal(value, 0.5, by, "A test", derived_from=parents, **members)


def run(folder, *arguments):
    return subprocess.run(
        [COMMAND, "--data", folder, *arguments], capture_output=True, text=True, check=False
    )


@contextmanager
def serving(folder, *options):
    command = [COMMAND, "--data", folder, "--json", "serve", "--listen=127.0.0.1:0", "--log=error", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def token(folder):
    with whyledger.open(folder) as ledger:
        return ledger.request("POST", "/v1/token", role="admin")["token"]


@pytest.fixture
def url(folder, token):
    with serving(folder) as url:
        yield url


@pytest.fixture(params=["embedded", "http"])
def ledger(request, folder, token):
    is_embedded = request.param == "embedded"
    with (
        whyledger.open(folder)
        if is_embedded
        else whyledger.connect(request.getfixturevalue("url"), token) as ledger
    ):
        yield ledger
