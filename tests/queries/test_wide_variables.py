"""Variables whose states fill one word of bits or spill into more, among many zeros, against NumPy."""

import csv
import io

import numpy as np
import pytest

SIZES = [(63, 64, 65), (130, 1, 65), (65, 129, 3), (2, 3, 3000)]


def _sparse_rows(random, count, states):
    """No row allows any of a third of the states, and only a lone row allows many of the rest."""
    usable = random.permutation(states)[states // 3 :]
    rows = np.zeros((count, states))
    for row in rows:
        allowed = random.choice(usable, 5) if count > 1 else usable
        row[allowed] = random.random(len(allowed)) + 0.1
    return rows / rows.sum(axis=1, keepdims=True)


def _store_chain(service, random, sizes):
    tables = [_sparse_rows(random, *shape) for shape in zip((1, *sizes[:2]), sizes, strict=True)]
    return _store_tables(service, tables)


def _store_tables(service, tables):
    """A → B → C. Returns their tables."""
    variables = [
        {
            "name": name,
            "states": [f"s{state}" for state in range(table.shape[1])],
            "parents": parents,
            "table": table.tolist(),
        }
        for name, parents, table in zip("ABC", ([], ["A"], ["B"]), tables, strict=True)
    ]
    service.store({"kind": "network", "variables": variables})
    return tables


def _marginals(joint):
    return np.concatenate([joint.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]) / joint.sum()


@pytest.mark.parametrize("sizes", SIZES)
def test_states_ruled_out_in_any_word_leave_the_rest_right(service, sizes):
    random = np.random.default_rng(sizes)
    a, b, c = _store_chain(service, random, sizes)
    for count in (1, 2, 30, 200):
        allowed = random.choice(np.flatnonzero(a @ b @ c), count)
        joint = np.einsum("a,ab,bc,c->abc", a[0], b, c, np.isin(np.arange(sizes[2]), allowed))
        evidence = {"C": [f"s{state}" for state in allowed]}

        answer = service.ask("posterior", evidence=evidence)
        shares = [share for each in answer["posteriors"].values() for share in each.values()]
        assert answer["evidence_probability"] == pytest.approx(joint.sum())
        assert shares == pytest.approx(_marginals(joint), abs=1e-12)

        best = service.ask("most-probable", evidence=evidence, top=10)["explanations"]
        expected = np.sort(joint[joint > 0])[::-1][:10] / joint.sum()
        assert [each["probability"] for each in best] == pytest.approx(expected)

        for sample in service.ask("sample", evidence=evidence, count=50, seed=1)["samples"]:
            assert joint[tuple(int(sample[name][1:]) for name in "ABC")] > 0


@pytest.mark.parametrize("sizes", SIZES)
def test_rows_with_gaps_under_an_intervention_and_a_proposition(service, sizes):
    """Both add tables of the query's own, which the rows' lanes then read."""
    random = np.random.default_rng(sizes)
    _, b, c = _store_chain(service, random, sizes)
    forced = sizes[0] - 1
    possible = np.flatnonzero(b[forced] @ c)
    b_state, c_state = b[forced].argmax(), possible[0]
    joint = b[forced][:, None] * c
    joint *= (np.arange(sizes[1]) == b_state)[:, None] | (np.arange(sizes[2]) != c_state)
    states = random.permutation([*random.choice(possible, 70), *random.choice(sizes[2], 10), *[None] * 10])

    shared = f'do={{"A":"s{forced}"}}&given=B = s{b_state} or C != s{c_state}'
    cells = ["?" if each is None else f"s{each}" for each in states]
    response = service.send(f"posterior?targets=B&{shared}", "\n".join(["C", *cells]))
    assert response.status_code == 200, response.text
    for state, row in zip(states, csv.DictReader(io.StringIO(response.text)), strict=True):
        expected = joint.sum(axis=1) if state is None else joint[:, state]
        if expected.any():
            shares = [float(row[f"B=s{each}"]) for each in range(sizes[1])]
            assert shares == pytest.approx(expected / expected.sum(), abs=1e-12)
        else:
            assert row["error"].startswith("impossible_evidence")


@pytest.mark.parametrize("sizes", [(9, 129, 16), (20, 300, 140), (8, 2100, 9)])
def test_rows_that_sum_over_more_states_than_a_tile_usually_takes(service, sizes):
    random = np.random.default_rng(sizes)
    tables = [
        random.dirichlet(np.ones(states), rows) for rows, states in zip((1, *sizes[:2]), sizes, strict=True)
    ]
    a, b, c = _store_tables(service, tables)
    body = "\n".join(["C", *(f"s{state}" for state in range(sizes[2]))])
    _, *rows = csv.reader(io.StringIO(service.send("posterior?targets=A", body).text))
    joint = (a.T * (b @ c)).T
    shares = [list(map(float, row[: sizes[0]])) for row in rows]
    np.testing.assert_allclose(shares, joint / joint.sum(axis=1, keepdims=True), atol=1e-12)
