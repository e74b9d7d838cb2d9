"""Rows drawn from known networks, a client that learns from them, and scores worked out the plain way."""

import json
import math
from collections import Counter

import numpy as np
import polars as pl


class Learner:
    """One model, named m. Each call checks its status and gives the answer's JSON."""

    def __init__(self, client):
        self.client = client

    def call(self, method, path, body=None, status=(200, 201), **query):
        body = body.write_csv() if isinstance(body, pl.DataFrame) else body
        data = body if isinstance(body, str | bytes | None) else json.dumps(body)
        query = {key: each if isinstance(each, str) else json.dumps(each) for key, each in query.items()}
        answer = self.client.open(f"/v1/models/m{path}", method=method, query_string=query, data=data)
        assert answer.status_code in status, answer.text
        return answer.json if answer.is_json else answer.text

    def learn(self, body, **query):
        return self.call("PUT", "", body, kind="network", **query)

    def post(self, path, body=None, **query):
        return self.call("POST", f"/{path}", body, **query)

    def refusal(self, body, **query):
        """Its detail, once it is sure that nothing was stored."""
        problem = self.call("PUT", "", body, (400, 413, 422), kind="network", **query)
        self.call("GET", "", status=[404])
        return problem["detail"]


def drawn(parents, rows, seed=0, states=None, sharpness=0.5):
    """From random tables. `parents` lists each variable after its own."""
    random, codes = np.random.default_rng(seed), {}
    states = states or {name: int(random.integers(2, 4)) for name in parents}
    for name, own in parents.items():
        table = random.dirichlet(np.full(states[name], sharpness), [states[each] for each in own])
        running = table[tuple(codes[each] for each in own)].cumsum(axis=-1)
        codes[name] = (running[..., :-1] < random.random((rows, 1))).sum(axis=1)
    return pl.DataFrame({name: [f"s{code}" for code in own] for name, own in codes.items()})


def noisy_or(parents, rows, seed=1, noise=0.1):
    """A root is on in two rows of five. Any other is the OR of its parents, but for some flips."""
    random, columns = np.random.default_rng(seed), {}
    for name, own in parents.items():
        is_on = np.any([columns[each] for each in own], axis=0)
        columns[name] = is_on ^ (random.random(rows) < (noise if own else 0.4))
    return pl.DataFrame(columns)


def with_gaps(frame, shares, seed=0):
    random = np.random.default_rng(seed)
    return frame.with_columns(
        pl.when(pl.Series(random.random(frame.height) >= share)).then(pl.col(name))
        for name, share in shares.items()
    )


def family_bic(frame, child, parents):
    entries = Counter(frame.select(*parents, child).iter_rows())
    rows = Counter()
    for entry, count in entries.items():
        rows[entry[:-1]] += count
    free = (frame[child].n_unique() - 1) * math.prod(frame[each].n_unique() for each in parents)
    fit = sum(count * math.log(count / rows[entry[:-1]]) for entry, count in entries.items())
    return fit - free * math.log(frame.height) / 2


def arcs_of(answer):
    return {(parent, each["name"]) for each in answer["variables"] for parent in each["parents"]}


def links_of(answer):
    return {"".join(sorted(arc)) for arc in arcs_of(answer)}


def variable_in(answer, name):
    return next(each for each in answer["variables"] if each["name"] == name)
