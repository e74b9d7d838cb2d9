"""A throwaway Postgres cluster on loopback, and PgBouncer before it."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.support.needs import children_of, free_port, listening_process, program

# Postgres will not run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


class Cluster:
    def __init__(self, parent=None):
        self.programs = Path(program("initdb")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="beliefd-postgres-", dir=parent))
        self.port = free_port()
        # With characters that URLs and config files treat specially.
        self.password = f"{secrets.token_hex(8)}%@/x"
        (self.folder / "password").write_text(self.password)
        if OWNER:
            shutil.chown(self.folder, OWNER)
        self._run(
            "initdb", "-D", "data", "-U", "beliefd", "--pwfile=password", "--auth=scram-sha-256",
            "--encoding=UTF8", "--no-locale", "--no-sync", "--wal-segsize=1",
        )  # fmt: skip
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-D", "data", "-w", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-D", "data", "-w", "-m", mode)

    def remove(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @contextmanager
    def frozen(self):
        """Its processes stand still, while the kernel goes on accepting connections and packets."""
        parent = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(parent, signal.SIGSTOP)
        children = children_of(parent)

        def tell(processes, what):
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(process, what)

        try:
            tell(children, signal.SIGSTOP)
            yield
        finally:
            tell([*children, parent], signal.SIGCONT)

    @contextmanager
    def pooled(self, url):
        """Yields the same database's URL through PgBouncer, which deals out processes by transaction."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        (self.folder / "users").write_text(f'"beliefd" "{self.password}"\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {self.folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\n"
        )
        with listening_process([program("pgbouncer"), "--quiet", settings], port, user=OWNER):
            yield url.replace(f":{self.port}/", f":{port}/")

    def url(self, name):
        return f"postgres://beliefd:{quote(self.password, safe='')}@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _run(self, name, *arguments):
        subprocess.run(
            [self.programs / name, *arguments],
            cwd=self.folder,
            user=OWNER,
            check=True,
            stdout=subprocess.DEVNULL,
        )
