"""Runs the binary that WHYLEDGER_BIN names, in a folder of each test's own."""

import os
import subprocess

import pytest


class Whyledger:
    def __init__(self, folder):
        self.folder = folder
        self.command = [os.environ["WHYLEDGER_BIN"], "--data", str(folder / "data")]

    def __call__(self, *arguments, stdin=None):
        done = subprocess.run(
            [*self.command, *arguments], input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True
        )
        return done.stdout


@pytest.fixture
def whyledger(tmp_path):
    return Whyledger(tmp_path)
