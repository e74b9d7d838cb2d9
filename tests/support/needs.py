"""What a test needs from the machine. Without it the test skips and says why, which fails the run in CI."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path


def missing(what):
    # The benchmarks use these helpers too, and have no pytest.
    import pytest

    pytest.skip(f"needs {what}")


def program(name):
    return find_program(name) or missing(name)


def find_program(name):
    # Debian keeps servers off an ordinary user's PATH.
    servers = ["/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *servers]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def children_of(process_id):
    listing = subprocess.run(["ps", "-A", "-o", "ppid=,pid="], capture_output=True, text=True, check=True)
    pairs = [map(int, line.split()) for line in listing.stdout.splitlines()]
    return [child for parent, child in pairs if parent == process_id]


@contextmanager
def listening_process(command, port, **options):
    process = subprocess.Popen(command, **options)

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listening)
        yield
    finally:
        process.terminate()
        process.wait()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return result
