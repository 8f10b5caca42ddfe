"""Runs the binary that WHYLEDGER_BIN names, in a folder of each test's own."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest


class Whyledger:
    def __init__(self, folder, *place):
        self.folder = folder
        self.command = [os.environ["WHYLEDGER_BIN"], *(place or ["--data", str(folder / "data")])]

    def __call__(self, *arguments, stdin=None):
        done = subprocess.run(
            [*self.command, *arguments], input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True
        )
        return done.stdout

    @contextmanager
    def serving(self):
        """Gives the server's url and its new tokens, and sees that it stops cleanly."""
        serve = [*self.command, "--json", "serve", "--listen=127.0.0.1:0", "--log=error"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
            try:
                yield json.loads(server.stdout.readline())
            finally:
                server.terminate()
        assert server.returncode == 0


@pytest.fixture
def whyledger(tmp_path):
    return Whyledger(tmp_path)
