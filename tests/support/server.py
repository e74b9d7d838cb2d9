"""`beliefd` as a real process."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.http import Client
from tests.support.needs import children_of, eventually

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "beliefd"]
FIRST_START_SECONDS = 600


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BELIEFD_")}
    ours = {f"BELIEFD_{name.upper()}": str(value) for name, value in settings.items()}
    return {**inherited, "PYTHONPATH": str(ROOT / "service"), **ours}


def beliefd(*arguments, **settings):
    """Runs a command that is expected to end."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=120,
    )


class Server(Client):
    """`beliefd serve`, and a client of it. Each keyword is a BELIEFD_* variable."""

    package_folder = ROOT / "service"

    def __init__(self, folder, *arguments, **settings):
        super().__init__("", key=settings.get("write_keys", "").split(",")[0])
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.arguments = list(map(str, arguments))
        self.settings = {
            "database": f"sqlite:///{self.folder}/beliefd.db",
            "port": 0,
            "workers": 1,
            **settings,
        }
        self.process = None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def port(self):
        return self.settings["port"]

    def command(self):
        return [*COMMAND, "serve", *self.arguments]

    def launch(self):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                self.command(),
                env={
                    **environment(**self.settings),
                    "TMPDIR": str(self.folder),
                    "PYTHONPATH": str(self.package_folder),
                },
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait_until_ready(self):
        def announced():
            assert self.process.poll() is None, self.log
            return re.search(r"Listening (?:on|at:) http://\S+:(\d+)", self.log)

        # A restart then keeps the port.
        self.settings["port"] = int(eventually(announced, FIRST_START_SECONDS)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        """Gracefully, returning the exit code."""
        self.close()
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """`kill -9` of the master and its workers."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def worker_ids(self):
        return children_of(self.process.pid)


class PlainGunicorn(Server):
    """`gunicorn 'beliefd:create_app()'`. Arguments are gunicorn's own."""

    def command(self):
        options = ["--bind", f"127.0.0.1:{self.port}", "--no-control-socket", *self.arguments]
        return [sys.executable, "-m", "gunicorn", *options, "beliefd:create_app()"]

    def launch(self):
        # Compiling would outlast the time that gunicorn gives a worker to start.
        subprocess.run([*COMMAND, "warm-up"], env=environment(), check=True)
        return super().launch()
