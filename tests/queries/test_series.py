"""filter, smooth and most-probable-sequence, against enumeration of the unrolled network, and hmmlearn."""

import math
import random

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from beliefd.engine.series import plans, shortcuts
from tests.support.enumeration import Situation, distribution, total
from tests.support.temporal import RandomTemporal, hidden_chain, holding, random_chain


@pytest.fixture(params=["plans", "one plan", "own matrices", "shared matrices"])
def each_way(request, monkeypatch):
    """A series short enough to enumerate earns no matrix or trimmed plan, and has few patterns."""
    if request.param == "one plan":
        monkeypatch.setattr(plans, "MAX_PATTERNS", 0)
    if request.param != "plans":
        monkeypatch.setattr(plans, "TRIMMING_FLOPS", 0)
    if "matrices" in request.param:
        monkeypatch.setattr(shortcuts, "MATRIX_CELL_FLOPS", -1e9)
        monkeypatch.setattr(plans, "MIN_SLICES_FOR_BASES", 0 if "shared" in request.param else math.inf)


def random_observations(rng, model, slices):
    def finding(states):
        return rng.sample(states, 2) if len(states) > 2 and rng.random() < 0.3 else rng.choice(states)

    share = rng.choice((0.2, 0.5))
    return [
        {name: finding(model.states[name]) for name in model.names_in(number, slices) if rng.random() < share}
        for number in range(slices)
    ]


def check_slice(found, worlds, model, number, names):
    assert found.keys() == set(names)
    for name, shares in found.items():
        expected = distribution(worlds, [model.name(name, number)])
        assert shares == pytest.approx({state: expected[state,] for state in model.states[name]}, abs=1e-12)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.usefixtures("each_way")
def test_random_networks_match_enumeration(service, seed):
    rng = random.Random(seed)
    model = RandomTemporal(rng)
    slices, _ = model.most_slices(600), service.store(model.document)
    everything = model.unrolled(slices).worlds(Situation())
    for _ in range(3):
        observations = random_observations(rng, model, slices)
        if not (worlds := holding(everything, model, observations)):
            check_refusals(service, model, everything, observations)
            continue
        # With only linked targets, every slice in the midst can take a matrix.
        for targets in (None, model.repeating[:1]):
            smoothed = service.ask("smooth", observations=observations, targets=targets)
            filtered = service.ask("filter", observations=observations, targets=targets or list(model.states))
            for number in range(slices):
                names = targets or model.names_in(number, slices)
                check_slice(smoothed["slices"][number], worlds, model, number, names)
                check_slice(
                    filtered["slices"][number],
                    holding(everything, model, observations[: number + 1]),
                    model,
                    number,
                    names,
                )
            for answer in (smoothed, filtered):
                assert answer["log_evidence_probability"] == pytest.approx(math.log(total(worlds)))
        best = service.ask("most-probable-sequence", observations=observations)
        ((_, weight),) = holding(worlds, model, best["sequence"])
        assert weight == pytest.approx(max(weight for _, weight in worlds))
        assert best["log_joint_probability"] == pytest.approx(math.log(weight))
        assert best["log_probability"] == pytest.approx(math.log(weight / total(worlds)), abs=1e-9)
        check_splits(service, rng, model, everything, observations)


def check_splits(service, rng, model, everything, observations):
    """Each call predicts the rest of the series."""
    observations = [
        {name: value for name, value in each.items() if model.times[name] != "last"} for each in observations
    ]
    state, done = None, 0
    while done < len(observations):
        end = rng.randint(done, len(observations))
        answer = service.ask(
            "filter", observations=observations[done:end], state=state, ahead=len(observations) - end
        )
        assert (answer["first_slice"], len(answer["slices"])) == (done, len(observations) - done)
        for number, found in enumerate(answer["slices"], start=done):
            worlds = holding(everything, model, observations[: min(number + 1, end)])
            check_slice(found, worlds, model, number, model.names_in(number, math.inf))
        expected = math.log(total(holding(everything, model, observations[:end])))
        assert answer["log_evidence_probability"] == pytest.approx(expected, abs=1e-12)
        state, done = answer["state"], end


def check_refusals(service, model, everything, observations):
    bad = next(
        end for end in range(len(observations)) if not holding(everything, model, observations[: end + 1])
    )
    for query in ("smooth", "most-probable-sequence", "filter"):
        problem = service.refusal(query, "impossible_evidence", observations=observations)
        assert problem["slice"] == bad
    clash = [(each["slice"], each["variable"]) for each in problem["findings"]]
    for left_out in (None, *clash):
        kept = [
            {name: value for name, value in each.items() if left_out != (number, name) in clash}
            for number, each in enumerate(observations)
        ]
        assert bool(holding(everything, model, kept)) == (left_out is not None)
    (found,) = service.ask("filter", observations=[{}], state=problem["state"])["slices"]
    check_slice(
        found, holding(everything, model, observations[:bad]), model, bad, model.names_in(bad, math.inf)
    )


@pytest.mark.parametrize(
    ("states", "zeros"),
    [(2, 0), (5, 0.4), (11, 0.4), (40, 0.2), pytest.param(730, 0.2, marks=pytest.mark.slow)],
)
def test_a_hidden_markov_chain_matches_hmmlearn(service, states, zeros):
    peer = CategoricalHMM(states, n_features=6, implementation="scaling")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = tables = random_chain(states, states, 6, zeros)
    symbols = peer.sample(1000 if states < 100 else 20, random_state=0)[0]
    observations = [{"Y": symbol} for symbol in symbols.ravel().tolist()]
    smoothed = service.store(hidden_chain(*tables)).ask("smooth", observations=observations, targets=["X"])
    log_evidence, expected = peer.score_samples(symbols)
    assert smoothed["log_evidence_probability"] == pytest.approx(log_evidence, rel=1e-12)
    np.testing.assert_allclose(
        [list(each["X"].values()) for each in smoothed["slices"]], expected, atol=1e-10
    )
    best = service.ask("most-probable-sequence", observations=observations)
    path, (start, moves, emissions) = np.array([int(each["X"]) for each in best["sequence"]]), tables
    steps = [start[path[:1]], moves[path[:-1], path[1:]], emissions[path, symbols.ravel()]]
    expected = pytest.approx(peer.decode(symbols)[0], rel=1e-12)
    assert (best["log_joint_probability"], np.log(np.concatenate(steps)).sum()) == (expected, expected)


@pytest.mark.parametrize("seed", range(30))
def test_matrices_give_a_long_series_what_plans_do(service, monkeypatch, seed):
    """Plans are held to enumeration above. A long series has more kinds of slice than a short one can."""
    rng = random.Random(seed)
    model = RandomTemporal(rng)
    drawn = service.store(model.document).ask("sample", slices=150, seed=seed)["samples"][0]
    observations = [
        {name: drawn[model.name(name, at)] for name in model.names_in(at, 150) if rng.random() < 0.5}
        for at in range(150)
    ]
    found = []
    for flops in (1e9, -1e9):
        monkeypatch.setattr(shortcuts, "MATRIX_CELL_FLOPS", flops)
        numbers = [service.ask("most-probable-sequence", observations=observations)["log_joint_probability"]]
        for query in ("filter", "smooth"):
            answer = service.ask(query, observations=observations, targets=model.repeating[:2])
            numbers += [p for each in answer["slices"] for shares in each.values() for p in shares.values()]
        found.append(numbers)
    np.testing.assert_allclose(*found, atol=1e-9)


def test_many_chains_that_run_apart_are_each_as_they_would_be_alone(service):
    """Their joint has 3^7 states, and their sensors' gaps make more patterns than get a plan."""
    rng, chains = random.Random(0), [hidden_chain(*random_chain(seed, 3, 3), name=seed) for seed in range(7)]
    observations = [{f"Y{at}": rng.randrange(3) for at in range(7) if rng.random() < 0.6} for _ in range(80)]
    service.store({"kind": "network", "variables": [each for chain in chains for each in chain["variables"]]})
    together = {query: service.ask(query, observations=observations) for query in ("filter", "smooth")}
    log_best = service.ask("most-probable-sequence", observations=observations)["log_probability"]
    for at, chain in enumerate(chains):
        own = [{f"Y{at}": each.get(f"Y{at}")} for each in observations]
        log_best -= service.store(chain).ask("most-probable-sequence", observations=own)["log_probability"]
        for query, answer in together.items():
            for alone, found in zip(
                service.ask(query, observations=own)["slices"], answer["slices"], strict=True
            ):
                assert all(found[name] == pytest.approx(shares) for name, shares in alone.items())
    assert log_best == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("slices", [40, 3000])
def test_a_state_far_below_the_least_float_can_turn_out_to_be_the_only_one(service, is_static, slices):
    document = hidden_chain([0.5, 0.5], np.eye(2), [[1, 0], [1e-30, 1]])
    if is_static:
        document["variables"][0] |= {"time": "static", "transition": None}
    observations = [{"Y": 0}] * slices + [{"Y": 1}]
    log_evidence = pytest.approx(math.log(0.5) + slices * math.log(1e-30), rel=1e-12)
    early = service.store(document).ask("filter", observations=observations[:-1])
    assert early["slices"][-1]["X"] == {"0": 1, "1": 0}
    assert early["slices"][7]["X"]["1"] == pytest.approx(1e-240, rel=1e-9, abs=0)
    late = service.ask("filter", observations=observations[-1:], state=early["state"])
    assert (late["slices"][0]["X"], late["log_evidence_probability"]) == ({"0": 0, "1": 1}, log_evidence)
    smoothed = service.ask("smooth", observations=observations)
    assert all(each["X"] == {"0": 0, "1": 1} for each in smoothed["slices"])
    best = service.ask("most-probable-sequence", observations=observations)
    assert (best["sequence"], best["log_joint_probability"]) == ([{"X": "1"}] * (slices + 1), log_evidence)


@pytest.mark.usefixtures("each_way")
def test_a_state_that_underflows_within_one_slice_is_kept(service):
    sensors = [{"name": f"S{at}", "parents": ["X"], "table": [[1, 0], [1e-200, 1]]} for at in range(3)]
    document = hidden_chain([0.5, 0.5], np.eye(2), np.eye(2))
    service.store({"kind": "network", "variables": document["variables"][:1] + sensors})
    observations = [{"S0": True, "S1": True, "S2": True}] * 4 + [{"S0": False}]
    for query, ordered in (
        ("filter", observations),
        ("smooth", observations),
        ("smooth", observations[::-1]),
    ):
        answer = service.ask(query, observations=ordered, targets=["X"])
        assert answer["slices"][-1]["X"]["1"] == 1
        assert answer["log_evidence_probability"] == pytest.approx(math.log(0.5) + 12 * math.log(1e-200))


def test_names_that_look_like_the_blanks_of_an_answer_stay_as_they_are(service):
    name, states = "100%s", ["%", "a\\u0000%d"]
    moves = {"previous": [name], "table": [[0, 1], [1, 0]]}
    variable = {"name": name, "states": states, "table": [1, 0], "transition": moves}
    answer = service.store({"kind": "network", "variables": [variable]}).ask("smooth", observations=[{}, {}])
    assert answer["slices"] == [{name: dict(zip(states, each, strict=True))} for each in ((1, 0), (0, 1))]


@pytest.mark.slow
def test_a_million_slices_neither_underflow_nor_drift(service):
    """Unchanging readings lead to the leading eigenvector, and multiply the evidence by its eigenvalue."""
    values, vectors = np.linalg.eig(np.diag([0.9, 0.2]) @ [[0.7, 0.3], [0.3, 0.7]])
    leading, count = vectors[:, values.argmax()], 1_000_000
    start = service.example("weather").ask("filter", observations=[{"Umbrella": True}] * 100)
    answer = service.send(f"filter?targets=Rain&state={start['state']}", "Umbrella\n" + "true\n" * count)
    number, rain, _, log_evidence, *_ = answer.text[-1000:].splitlines()[-1].split(",")
    assert (int(number), float(rain)) == (count + 99, pytest.approx(leading[0] / leading.sum(), rel=1e-14))
    expected = start["log_evidence_probability"] + count * math.log(values.max())
    assert float(log_evidence) == pytest.approx(expected, rel=1e-10)
