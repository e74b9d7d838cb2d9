"""Networks whose steps are large enough for every kind of tile, against NumPy's own contraction."""

import numpy as np
import pytest


def _dense_network(random, sizes, reach=None):
    """With a `reach`, parents are among so many variables before their child, which makes a long braid."""
    variables, operands = [], []
    for child, states in enumerate(sizes):
        earliest = max(child - reach, 0) if reach else 0
        parents = (earliest + random.permutation(child - earliest)[: random.integers(2, 4)]).tolist()
        table = random.random([*(sizes[parent] for parent in parents), states])
        table *= random.random(table.shape) > random.choice([0, 0.7])
        table[..., 0] += 0.01
        table /= table.sum(axis=-1, keepdims=True)
        operands += [table, [*parents, child]]
        variables.append(
            {
                "name": f"V{child}",
                "states": [f"s{state}" for state in range(states)],
                "parents": [f"V{parent}" for parent in parents],
                "table": table.reshape(-1, states).tolist(),
            }
        )
    return {"kind": "network", "variables": variables}, operands


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_marginals_joints_and_maxima_match_einsum(service, seed):
    random = np.random.default_rng(seed)
    sizes = random.permutation(
        [2, 2, 3, 4, 5, 7, 9, 12, *([13, 17], [2, 600], [2, 2, 2, 3, 3, 4])[seed % 3]]
    ).tolist()
    document, operands = _dense_network(random, sizes)
    last = len(sizes) - 1
    weights = random.random(sizes[last])
    conditions = {
        "likelihood": {f"V{last}": {f"s{state}": weight for state, weight in enumerate(weights.tolist())}}
    }

    def expected(*kept):
        table = np.einsum(*operands, weights, [last], list(kept), optimize=("greedy", 1 << 26))
        return (table / table.sum()).ravel()

    posteriors = service.store(document).ask("posterior", **conditions)["posteriors"]
    for variable, shares in enumerate(posteriors.values()):
        assert list(shares.values()) == pytest.approx(expected(variable), abs=1e-12)
    kept = random.permutation(last)[:2].tolist()
    names = [f"V{variable}" for variable in kept]
    rows = service.ask("joint", variables=names, **conditions)["rows"]
    assert [row["probability"] for row in rows] == pytest.approx(expected(*kept), abs=1e-12)
    best = service.ask("most-probable", variables=names, top=3, **conditions)["explanations"]
    assert [each["probability"] for each in best] == pytest.approx(np.sort(expected(*kept))[:-4:-1])


@pytest.mark.parametrize("seed", range(8))
def test_regrouped_plans_match_einsum(service, seed):
    """Braids have many large steps to regroup, whether one marginal is asked for, or all, or a joint."""
    random = np.random.default_rng(seed)
    sizes = random.choice([[2, 3, 4, 5, 7], [3, 4], [2, 5, 11], [4, 9]][seed % 4], 24).tolist()
    document, operands = _dense_network(random, sizes, reach=6)
    seen = [23, *random.permutation(23)[:2].tolist()]
    for variable in seen:
        operands += [np.arange(sizes[variable]) == 0, [variable]]
    evidence = {f"V{variable}": "s0" for variable in seen}

    def expected(*kept):
        table, axes = np.ones(()), []
        factors = sorted(zip(operands[::2], operands[1::2], strict=True), key=lambda each: each[1][-1])
        for place, (factor, scope) in enumerate(factors):
            needed = {*kept, *(variable for _, later in factors[place + 1 :] for variable in later)}
            left = sorted({*axes, *scope} & needed)
            table, axes = np.einsum(table, axes, factor, scope, left), left
        return np.einsum(table, axes, list(kept)).ravel()

    answer, total = service.store(document).ask("posterior", evidence=evidence), expected().item()
    assert answer["evidence_probability"] == pytest.approx(total, rel=1e-12)
    asked = [variable for variable in random.permutation(24).tolist() if variable not in seen][:2]
    for variable in asked:
        alone = service.ask("posterior", evidence=evidence, targets=[f"V{variable}"])
        for each in (answer, alone):
            shares = list(each["posteriors"][f"V{variable}"].values())
            assert shares == pytest.approx(expected(variable) / total, abs=1e-12)
    rows = service.ask("joint", variables=[f"V{variable}" for variable in asked], evidence=evidence)["rows"]
    assert [row["probability"] for row in rows] == pytest.approx(expected(*asked) / total, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_cases_that_share_a_plan_match_einsum(service, seed):
    """More cases than lanes, in runs of unlike shape, some of them impossible and some all but."""
    random = np.random.default_rng(seed)
    sizes = random.permutation([2, 2, 3, 3, 4, 5, 7, 9, 12]).tolist()
    document, operands = _dense_network(random, sizes)
    joint = np.einsum(*operands, list(range(len(sizes))), optimize="greedy")
    first, second, third, soft = random.permutation(len(sizes))[:4].tolist()
    cases, expected = [], []
    for count, observed in ((70, (first, second)), (3, (first,)), (5, (third,)), (21, (second, third, soft))):
        for _ in range(count):
            states = {variable: int(random.integers(sizes[variable])) for variable in observed}
            weights = random.random(sizes[soft]) ** random.choice([1, 1, 1, 100])
            findings = [weights, [soft]]
            for variable, state in states.items():
                findings += [np.arange(sizes[variable]) == state, [variable]]
            kept = [np.einsum(joint, range(len(sizes)), *findings, [each], optimize=True) for each in (0, 8)]
            expected.append(kept)
            likelihood = {f"s{state}": weight for state, weight in enumerate(weights.tolist())}
            evidence = {f"V{variable}": f"s{state}" for variable, state in states.items()}
            cases.append({"evidence": evidence, "likelihood": {f"V{soft}": likelihood}})

    results = service.store(document).ask("posterior", targets=["V0", "V8"], cases=cases)["results"]
    for result, tables in zip(results, expected, strict=True):
        if not tables[0].any():
            assert result["error"]["code"] == "impossible_evidence"
            continue
        assert result["log_evidence_probability"] == pytest.approx(np.log(tables[0].sum()))
        for shares, table in zip(result["posteriors"].values(), tables, strict=True):
            assert list(shares.values()) == pytest.approx(table / table.sum(), abs=1e-12)
