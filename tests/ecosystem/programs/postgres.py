"""A PostgreSQL server on loopback, which a test can stop and start."""

import os
import subprocess
from contextlib import ExitStack
from itertools import count

from tests.ecosystem.programs.packaged import from_conda
from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.steps import step

PASSWORD = "not-for-any-log"


class Postgres:
    def __init__(self, folder):
        self._programs, self._folder = from_conda("postgresql"), folder
        # It refuses to run as root. In a user namespace it has another id, and can still read the cache.
        self._as_user = ["unshare", "--user", "--map-user=nobody"] if os.geteuid() == 0 else []
        (self._port,), self._names, self._process = free_ports(1), count(), ExitStack()
        (password := folder / "password").write_text(PASSWORD)
        options = ["--username=firstfault", f"--pwfile={password}", "--auth=scram-sha-256", "--encoding=UTF8"]
        step(*self._as_user, self._programs / "initdb", "--no-sync", *options, folder / "data")

    def start(self):
        options = ["-D", self._folder / "data", "-p", self._port, "-h", "127.0.0.1", "-k", ""]
        probe = [self._programs / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self._port}"]
        command = [*self._as_user, self._programs / "postgres", *options]
        self._process.enter_context(running(command, self._folder / "log", lambda: not subprocess.call(probe)))
        return self

    def kill(self):
        self._process.close()

    def new_database(self):
        """Returns its URL."""
        import psycopg

        server, name = f"postgresql://firstfault:{PASSWORD}@127.0.0.1:{self._port}", f"store_{next(self._names)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"
