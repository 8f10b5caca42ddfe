"""PostgreSQL from Debian's packages on loopback, nodes that serve from it, and a proxy that cuts connections."""

import http.client
import json
import os
import selectors
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from conftest import Whyledger

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
# PostgreSQL refuses to run as root.
OWNER = 65534 if os.getuid() == 0 else None
# No test cuts its power, and a disk takes long to make and remove so many files.
MEMORY = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 4 << 30 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Postgres:
    def __init__(self, primary=None):
        self.folder, self.port = Path(tempfile.mkdtemp(dir=MEMORY)), free_port()
        self.url = f"postgres://test@127.0.0.1:{self.port}/postgres"
        os.chown(self.folder, OWNER or -1, -1)
        if primary:
            self.run("pg_basebackup", "-D", "data", "-d", primary.url, "-R", "--checkpoint=fast")
        else:
            self.run(
                "initdb", "-D", "data", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync"
            )

    def run(self, program, *arguments):
        command = [PROGRAMS / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=OWNER, check=True, capture_output=True, text=True
        ).stdout

    def start(self, settings=""):
        settings += f" -p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self.run("pg_ctl", "start", "-D", "data", "--wait", "--log=log", "-o", settings)

    def crash(self):
        self.run("pg_ctl", "stop", "-D", "data", "--wait", "--mode=immediate")

    def sql(self, statement):
        return self.run("psql", "-XAt", self.url, "-c", statement).strip()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *failure):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)


class Node(Whyledger):
    """A machine with a cache of its own, and the key that all share."""

    def __init__(self, folder, name, url):
        super().__init__(folder, "--data", url, "--cache", folder / name, "--key-file", folder / "key")
        self.cache, self.port, self.server = folder / name, free_port(), None

    def start(self):
        command = [*self.command, "--json", "serve", f"--listen=127.0.0.1:{self.port}", "--log=off"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE)
        return self

    def is_ready(self):
        return "url" in json.loads(self.server.stdout.readline())

    def kill(self):
        self.server.kill()
        self.server.communicate()

    def send(self, token, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                "POST" if body else "GET", path, body and json.dumps(body), {"x-api-key": token}
            )
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def __enter__(self):
        assert self.start().is_ready()
        return self

    def __exit__(self, *failure):
        self.kill()


class Cutter:
    """A proxy to `port` that cuts one commit in `one_in`: within it, or just before its answer."""

    def __init__(self, port, rng, one_in):
        self.target, self.rng, self.one_in, self.cuts = port, rng, one_in, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            threading.Thread(target=self.relay, args=self.listener.accept()[:1], daemon=True).start()

    def relay(self, client):
        try:
            with client, socket.create_connection(("127.0.0.1", self.target)) as server:
                self.pass_on(client, server)
        except OSError:
            return

    def pass_on(self, client, server):
        with selectors.DefaultSelector() as sockets:
            sockets.register(client, selectors.EVENT_READ, server)
            sockets.register(server, selectors.EVENT_READ, client)
            while True:
                for ready, _ in sockets.select():
                    data = ready.fileobj.recv(1 << 16)
                    is_commit = ready.fileobj is client and b"\xffwhyl\xfe" in data
                    is_cut = is_commit and self.rng.randrange(self.one_in) == 0
                    ready.data.sendall(data[: self.rng.choice([len(data) // 2, None])] if is_cut else data)
                    self.cuts += is_cut
                    if is_cut or not data:
                        return
