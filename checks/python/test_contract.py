"""schemathesis finds no server error and no breach of the OpenAPI document."""

import json
import subprocess
import sys
from pathlib import Path

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "missing_required_header",
    "unsupported_method",
    "ignored_auth",
]
# The feed never ends, and revoking a random id would end the run's own token. cli/tests has both.
LEFT_OUT = "^/v1/(feed|token/revoke)$"


def test_the_server_keeps_its_contract(whyledger):
    whyledger("demo")
    serve = [*whyledger.command, "--json", "serve", "--listen", "127.0.0.1:0", "--log", "error"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        try:
            announced = json.loads(server.stdout.readline())
            options = {
                "--header": f"Authorization: Bearer {announced['tokens']['demo']}",
                "--checks": ",".join(CHECKS),
                "--exclude-path-regex": LEFT_OUT,
                "--max-examples": "50",
                "--seed": "1",
            }
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{announced['url']}/openapi.json"]
            arguments = [word for option in options.items() for word in option]
            run = subprocess.run([*command, *arguments], cwd=whyledger.folder, timeout=600, check=False)
        finally:
            server.terminate()
    assert (run.returncode, server.returncode) == (0, 0)
    assert json.loads(whyledger("--org", "demo", "--json", "verify"))["ok"]
