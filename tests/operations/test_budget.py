"""What one worker's threads may take between them."""

import gc
import time

import pytest

from beliefd.api.context import QUERIES_AT_ONCE
from beliefd.api.routes import queries
from beliefd.budget import Budget, Part, hold
from beliefd.errors import NotCompiled, TooComplex, Unavailable
from beliefd.limits import MEBIBYTE, Limits
from tests.support.samples import ask_coin, coin, in_parallel, refusal


@pytest.mark.parametrize(("nbytes", "most_at_once"), [(60, 1), (10, 2)])
def test_threads_together_stay_within_the_memory_limit(nbytes, most_at_once):
    budget, inside, crowds = Budget(Limits(memory_bytes=100)), set(), []

    def work(number):
        with budget.heavy(nbytes):
            inside.add(number)
            time.sleep(0.2)
            crowds.append(len(inside))
            inside.remove(number)

    in_parallel(work, range(4))
    assert (len(crowds), max(crowds)) == (4, most_at_once)


def test_work_that_could_fit_later_is_unavailable_and_work_that_never_could_is_too_complex():
    budget = Budget(Limits(memory_bytes=100, query_seconds=0.05))

    def refusal_of(nbytes):
        with pytest.raises((Unavailable, TooComplex)) as refused, budget.heavy(nbytes):
            pass
        return refused.type

    with budget.heavy(60):
        assert in_parallel(refusal_of, [60, 101]) == [Unavailable, TooComplex]


def test_a_request_that_waits_for_a_kernel_leaves_its_memory_to_others(client, monkeypatch):
    most_probable, held = queries.most_probable, []

    def lacking_a_kernel(context, request):
        def wait(_seconds):
            held.append(context.budget.nbytes)
            return True

        for part in (Part.INPUT, Part.MODEL):
            hold(part, MEBIBYTE)
        with context.budget.reserve(100 * MEBIBYTE):
            if not held:
                raise NotCompiled(wait)
            return most_probable(context, request)

    monkeypatch.setattr(queries, "most_probable", lacking_a_kernel)
    client.put("/v1/models/coin", json=coin(0.75))
    answer = client.post("/v1/models/coin/most-probable", json={})
    assert (held, answer.json["explanations"][0]["probability"]) == ([0], pytest.approx(0.75))


@pytest.mark.slow
def test_a_stored_model_that_outgrows_the_budget_is_still_served(make_client, tmp_path):
    database = f"sqlite:///{tmp_path}/store.db"
    causes = [{"name": f"C{number}", "table": [0.5, 0.5]} for number in range(19)]
    effect = {"name": "E", "parents": [each["name"] for each in causes], "table": [[0.5, 0.5]] * 2**19}
    network = {"kind": "network", "variables": [*causes, effect]}
    assert make_client(database).put("/v1/models/m", json=network).status_code == 201
    client = make_client(database, memory_bytes=24 << 20)
    assert client.get("/v1/models/m/export").json["variables"][-1]["table"] == effect["table"]
    assert client.post("/v1/models/m/posterior", json={"targets": ["C0"]}).status_code == 200
    assert client.application.services.budget.nbytes == 0


@pytest.mark.parametrize("coding", ["identity", "gzip"])
@pytest.mark.parametrize("query", ["", "?format=csv"])
@pytest.mark.parametrize("end", ["read", "closed", "dropped"])
def test_an_answer_holds_memory_but_no_slot_until_it_ends(client, coding, query, end):
    services = client.application.services
    client.put("/v1/models/coin", json=coin(0.5, padding=60))
    answer = client.post(
        f"/v1/models/coin/sample{query}", json={"count": 3000}, headers={"Accept-Encoding": coding}
    )
    assert services.budget.nbytes > 0
    assert all(services.query_slots.acquire(blocking=False) for _ in range(QUERIES_AT_ONCE))
    if end == "read":
        assert answer.data
    elif end == "closed":
        answer.close()
    else:
        del answer
        gc.collect()
    assert services.budget.nbytes == 0


def test_queries_take_slots_and_give_them_back_even_when_refused(make_client):
    client = make_client(query_seconds=1)
    client.put("/v1/models/coin", json=coin(0.5))
    for _ in range(QUERIES_AT_ONCE + 1):
        assert client.post("/v1/models/coin/posterior", json={"targets": ["Die"]}).status_code == 422
    for _ in range(QUERIES_AT_ONCE):
        client.application.services.query_slots.acquire()
    assert refusal(ask_coin(client, "coin")) == (503, "unavailable")
    assert client.get("/readyz").status_code == 200
