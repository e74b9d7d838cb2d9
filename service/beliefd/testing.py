"""A pytest plugin. Every pytest run beside an installed beliefd imports it, so it imports next to nothing."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

# With no cache, a start compiles every kernel.
START_SECONDS = 900
STOP_SECONDS = 60


@pytest.fixture(scope="session")
def beliefd_settings() -> dict[str, Any]:
    """The settings of the service at `beliefd_url`, named as for `create_app`. Override it to give some."""
    return {}


@pytest.fixture(scope="session")
def beliefd_url(beliefd_settings: dict[str, Any], tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of a throwaway beliefd, such as http://127.0.0.1:43210, that lasts for the session."""
    folder = tmp_path_factory.mktemp("beliefd")
    defaults = {"database": f"sqlite:///{folder}/beliefd.db", "port": 0, "workers": 1}
    given = {name: value for name, value in beliefd_settings.items() if value is not None}
    environment = _environment(defaults | given)
    with (log := folder / "log").open("w") as output:
        service = subprocess.Popen(
            # -P, or a module in the project's own folder could stand in for one of ours.
            [sys.executable, "-P", "-m", "beliefd", "serve"],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield _address_once_ready(service, log)
    finally:
        service.terminate()
        try:
            service.wait(STOP_SECONDS)
        finally:
            service.kill()


def _environment(settings: Mapping[str, Any]) -> dict[str, str]:
    """Without the caller's own BELIEFD_* variables, which may name a database that matters."""
    from beliefd.settings import as_variables

    inherited = {name: text for name, text in os.environ.items() if not name.startswith("BELIEFD_")}
    return inherited | as_variables(settings)


def _address_once_ready(service: subprocess.Popen, log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while service.poll() is None and time.monotonic() < deadline:
        text = log.read_text("utf-8", "replace")
        # It listens before it has every kernel, and a test's client may give up on a request that waits.
        is_warm = text.count("Requests may wait") == text.count("Requests no longer wait")
        if is_warm and (found := re.search(r'Listening on (http://[^"]+)"', text)):
            return found[1]
        time.sleep(0.05)
    pytest.fail(f"beliefd did not start. Its log:\n{log.read_text('utf-8', 'replace')}", pytrace=False)
