"""Work that the time limit stops is refused, whatever any clock says afterwards."""

import gzip
import math
import time

import numpy as np
import pytest

from beliefd.jit import clock

OUTPUT = {"inputs": [], "outputs": [{"name": "V14"}]}
QUERIES = [
    ("/v1/models/m/posterior", {}),
    ("/v1/models/m/posterior", {"cases": [{"evidence": {"V14": state}} for state in ("true", "false") * 3]}),
    ("/v1/models/m/probability", {"event": "V14"}),
    ("/v1/models/m/classify", {"target": "V14"}),
    ("/v1/models/m/joint", {"variables": ["V14"]}),
    ("/v1/models/m/most-probable", {"top": 3}),
    ("/v1/models/m/sample", {"evidence": {"V14": True}, "seed": 1}),
    ("/v1/models/m/next-observation", {"target": "V14"}),
    ("/v1/models/m/explain", {"event": "V0", "evidence": {"V14": True}}),
    ("/v1/models/m/sensitivity", {"event": "V14"}),
    ("/v1/models/m/graph.svg", {}),
    ("/v2/models/m/infer", OUTPUT | {"id": "same"}),
]


def dense():
    """Its steps are long enough to read the clock."""
    chances = np.random.default_rng(0).random(2**14)
    wide = {
        "name": "V14",
        "parents": [f"V{n}" for n in range(14)],
        "table": np.c_[chances, 1 - chances].tolist(),
    }
    return {
        "kind": "network",
        "variables": [*({"name": f"V{n}", "table": [0.3, 0.7]} for n in range(14)), wide],
    }


def shift_monotonic(monkeypatch, seconds):
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + seconds)


@pytest.mark.parametrize("seconds", [-60, 60])
def test_no_answer_depends_on_pythons_own_clock(service, monkeypatch, seconds):
    client = service.store(dense()).client
    usual = [client.post(path, json=body).data for path, body in QUERIES]
    shift_monotonic(monkeypatch, seconds)
    for (path, body), expected in zip(QUERIES, usual, strict=True):
        answer = client.post(path, json=body)
        assert (answer.status_code, answer.data) == (200, expected), path


def test_barley_after_a_sleep(service, data_folder, monkeypatch):
    service.store(gzip.decompress((data_folder / "networks" / "barley.bif.gz").read_bytes()))
    usual = service.ask("posterior")["posteriors"]
    shift_monotonic(monkeypatch, -60)
    assert service.ask("posterior")["posteriors"] == usual
    assert all(math.fsum(shares.values()) == pytest.approx(1) for shares in usual.values())


def test_a_kernel_that_stops_says_so_itself(service, monkeypatch):
    client = service.store(dense()).client
    # The kernels then find the deadline past, while to Python it never is.
    monkeypatch.setattr("beliefd.budget.deadline.clock", lambda: clock() - 60)
    for path, body in QUERIES:
        answer = client.post(path, json=body)
        assert answer.status_code in (400, 422), path
        assert "stopped at the time limit" in answer.text, path
    service.example("burglary").refusal("most-probable", "too_complex", top=3)
