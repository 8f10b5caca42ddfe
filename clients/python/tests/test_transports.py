"""What only one of the two ways to a ledger has, and the command."""

import http.client
import json
import subprocess
import threading
import typing
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import whyledger
from conftest import run, serving, signal
from whyledger import replies


@contextmanager
def flaky(url, mishaps):
    """A proxy that meets each mishap in turn: a status of its own, or a reply that is lost."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, mishap = self.rfile.read(int(self.headers["content-length"])), mishaps.pop(0)
            status, reply = mishap, b"<html>"
            if isinstance(mishap, str):
                upstream = http.client.HTTPConnection(url.removeprefix("http://"))
                upstream.request("POST", self.path, body, dict(self.headers))
                response = upstream.getresponse()
                status, reply = response.status, response.read()
                upstream.close()
            if mishap != "lost":
                self.send_response(status)
                self.send_header("location", f"{url}{self.path}")
                self.end_headers()
                self.wfile.write(reply)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()
    assert mishaps == []


def test_a_retry_never_duplicates(url, token):
    with flaky(url, [503, "lost", "passed"]) as proxy:
        assert whyledger.connect(proxy, token).append(signal().to_dict() | {"id": None}).duplicate
    assert len(whyledger.connect(url, token).find()) == 1


@pytest.mark.parametrize("mishaps", [["lost"], [307], [503, 503]])
def test_what_may_have_happened_is_not_done_again(url, token, mishaps):
    with flaky(url, mishaps) as proxy, pytest.raises(whyledger.Unavailable):
        whyledger.connect(proxy, token, retries=1).request("POST", "/v1/token", role="reader")


def test_the_token_decides(url, token):
    admin = whyledger.connect(url, token)
    secret = admin.append(signal(visibility="restricted"))
    reader = whyledger.connect(url + "/", admin.request("POST", "/v1/token", role="reader")["token"] + "\n")
    assert (reader.get(secret).hidden, reader.lineage(secret)[0].value) == (True, None)
    with pytest.raises(whyledger.Forbidden):
        reader.append(signal())
    with pytest.raises(whyledger.Unauthenticated):
        whyledger.connect(url, token[:-4]).find()
    with pytest.raises(whyledger.Invalid, match="http://"):
        whyledger.connect(url.removeprefix("http://"), token)
    assert token not in repr(admin)


def test_tls_trusts_only_what_it_is_told_to(folder, token, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    make = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make += f" -addext basicConstraints=CA:FALSE -out {certificate} -keyout {key}"
    subprocess.run(make.split(), check=True, capture_output=True)
    with serving(folder, "--tls-cert", certificate, "--tls-key", key) as url:
        assert whyledger.connect(url, token, ca_file=certificate).verify()
        with pytest.raises(whyledger.Unavailable, match="certificate"):
            whyledger.connect(url, token, retries=0).verify()


def test_the_types_of_replies_have_the_keys_of_the_contract(url):
    with urllib.request.urlopen(f"{url}/openapi.json") as reply:
        schemas = json.load(reply)["components"]["schemas"]
    shapes = {
        name: set(shape.__annotations__)
        for name, shape in vars(replies).items()
        if typing.is_typeddict(shape)
    }
    assert shapes == {name: set(schemas[name]["properties"]) for name in shapes} != {}


def test_an_embedded_ledger_guards_its_folder(folder, monkeypatch):
    with pytest.raises(whyledger.NotFound, match="no ledger"):
        whyledger.open(folder, create=False)
    with pytest.raises(whyledger.Invalid, match="connect"):
        whyledger.open("postgres://")
    monkeypatch.chdir(folder.parent)
    with whyledger.open(folder.name, org="acme") as ledger:
        monkeypatch.chdir("/")
        ledger.append(signal(id="one"))
        with pytest.raises(whyledger.Invalid, match="belongs to a ledger"):
            ledger.export(folder / "acme/signing.key")
    assert (folder / "acme/log/checkpoint").read_text().splitlines()[1] == "2"
    assert [
        run(folder, "--org=acme", *words).returncode for words in (["why", "one"], ["why", "two"], ["what"])
    ] == [0, 1, 2]
