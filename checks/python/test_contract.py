"""schemathesis finds no server error and no breach of the OpenAPI document."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

# Not positive_data_acceptance: a schema cannot say that a parent exists, so valid data may be refused.
OPTIONS = [
    "--checks=all",
    "--exclude-checks=positive_data_acceptance",
    "--suppress-health-check=filter_too_much",
    "--max-examples=50",
    "--seed=1",
]
# Revoking may end the run's own token, so it runs apart. The feed never ends; cli/tests has it.
ROUTES = ["--exclude-path-regex=^/v1/(feed|token/revoke)$", "--include-path=/v1/token/revoke"]


@pytest.mark.parametrize("routes", ROUTES)
def test_the_server_keeps_its_contract(whyledger, routes):
    whyledger("demo")
    with whyledger.serving() as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server['url']}/openapi.json"]
        token = f"--header=Authorization: Bearer {server['tokens']['demo']}"
        subprocess.run([*command, token, routes, *OPTIONS], cwd=whyledger.folder, timeout=600, check=True)
    assert json.loads(whyledger("--org", "demo", "--json", "verify"))["ok"]
