"""Faults that users of similar tools report, each with the right value."""

import math
import random
import tracemalloc

import pytest

HALF = [0.5, 0.5]


def network(*variables):
    return {"kind": "network", "variables": list(variables)}


def children(prefix, count, parent, table):
    return [{"name": f"{prefix}{n}", "parents": [parent], "table": table} for n in range(count)]


def all_true(variables):
    return {each["name"]: True for each in variables}


def two_layers(causes, effects, fan_in, seed=0):
    rng, top = random.Random(seed), [{"name": f"C{n}", "table": [0.3, 0.7]} for n in range(causes)]
    rows = [[p, 1 - p] for p in (0.4 + 0.2 * n / 2**fan_in for n in range(2**fan_in))]
    below = [
        {"name": f"E{n}", "parents": [each["name"] for each in rng.sample(top, fan_in)], "table": rows}
        for n in range(effects)
    ]
    return top, below


@pytest.mark.parametrize("query", [{"targets": ["asia"]}, {"targets": ["smoke"]}, {}])
def test_impossible_evidence_is_noticed_whatever_is_asked(service, query):
    evidence = {"either": "yes", "smoke": "yes", "lung": "no", "xray": "no", "tub": "no"}
    problem = service.example("asia").refusal("posterior", "impossible_evidence", evidence=evidence, **query)
    assert sorted(problem["conflict"]) == ["either", "lung", "tub"]


def test_a_class_with_3000_observed_children_stays_finite(service):
    signs = children("A", 1500, "C", [[0.2, 0.8], [0.1, 0.9]]) + children(
        "B", 1500, "C", [[0.1, 0.9], [0.2, 0.8]]
    )
    answer = service.store(network({"name": "C", "table": [0.3, 0.7]}, *signs)).ask(
        "posterior", evidence=all_true(signs)
    )
    assert answer["posteriors"]["C"] == pytest.approx({"true": 0.3, "false": 0.7}, abs=1e-9)
    assert answer["log_evidence_probability"] == pytest.approx(1500 * math.log(0.02))
    assert answer["evidence_probability"] == 0


def test_tiny_is_not_impossible_when_one_last_finding_rules_out_the_leader(service):
    signs = children("A", 400, "C", [[0.5, 0.5], [0.05, 0.95]])
    last = {"name": "Last", "parents": ["Copy"], "table": [[0, 1], [0.25, 0.75]]}
    service.store(network({"name": "C", "table": HALF}, {"name": "Copy", "formula": "C"}, *signs, last))
    answer = service.ask("posterior", targets=["C"], evidence=all_true([*signs, last]))
    assert answer["posteriors"]["C"] == {"true": 0, "false": 1}
    assert answer["log_evidence_probability"] == pytest.approx(math.log(0.125) + 400 * math.log(0.05))
    evidence = all_true(signs)
    assert service.ask("probability", event="not C", evidence=evidence)["log_probability"] == pytest.approx(
        -400 * math.log(10)
    )
    rows = service.ask("joint", variables=["Last"], conditioned_on=["C"], evidence=evidence)["rows"]
    assert [row["probability"] for row in rows] == pytest.approx([0, 1, 0.25, 0.75])
    assert service.ask("sample", evidence=evidence | {"Last": True}, variables=["C"])["samples"] == [
        {"C": "false"}
    ]
    (biggest, *_) = service.ask("explain", event="C", evidence=evidence | {"Last": True})["findings"]
    assert (biggest["variable"], biggest["probability_without"]) == ("Last", pytest.approx(1))


def test_a_long_chain_of_unlikely_findings(service):
    hidden = [{"name": "H0", "table": HALF}]
    hidden += [
        {"name": f"H{n}", "parents": [f"H{n - 1}"], "table": [[0.9, 0.1], [0.2, 0.8]]} for n in range(1, 2000)
    ]
    seen = [
        {"name": f"S{n}", "parents": [f"H{n}"], "table": [[0.01, 0.99], [0.03, 0.97]]} for n in range(2000)
    ]
    belief, log_evidence = 0.5, 0.0
    for step in range(2000):
        belief = 0.9 * belief + 0.2 * (1 - belief) if step else belief
        chance = 0.01 * belief + 0.03 * (1 - belief)
        belief, log_evidence = 0.01 * belief / chance, log_evidence + math.log(chance)
    answer = service.store(network(*hidden, *seen)).ask("posterior", evidence=all_true(seen))
    assert answer["posteriors"]["H1999"]["true"] == pytest.approx(belief, abs=1e-10)
    assert answer["log_evidence_probability"] == pytest.approx(log_evidence)


def test_two_children_with_identical_tables_each_count_once(service):
    twins = children("T", 2, "C", [[0.9, 0.1], [0.3, 0.7]])
    answer = service.store(network({"name": "C", "table": HALF}, *twins)).ask(
        "posterior", evidence=all_true(twins)
    )
    assert answer["posteriors"]["C"]["true"] == pytest.approx(0.81 / 0.90)


def test_the_evidence_probability_of_separate_components_is_their_product(service):
    lone = {"name": "Lone", "states": ["only"], "table": [1]}
    service.store(network({"name": "A", "table": [0.2, 0.8]}, {"name": "B", "table": [0.3, 0.7]}, lone))
    answer = service.ask("posterior", evidence={"A": True, "B": False, "Lone": "only"})
    assert answer["evidence_probability"] == pytest.approx(0.14)
    assert answer["posteriors"]["Lone"] == {"only": 1}


def test_the_best_assignment_is_not_each_variables_own_best_state(service):
    service.store({"kind": "joint", "variables": [{"name": "A"}, {"name": "B"}], "table": [0.3, 0.3, 0.4, 0]})
    assert service.ask("most-probable")["explanations"][0]["assignment"] == {"A": "false", "B": "true"}
    assert service.ask("most-probable", variables=["A"])["explanations"][0]["assignment"] == {"A": "true"}


def test_a_query_that_only_its_evidence_makes_huge_is_refused_and_the_worker_lives(service):
    top, below = two_layers(causes=120, effects=300, fan_in=4)
    service.store(network(*top, *below))
    problem = service.refusal("posterior", "too_complex", targets=["C0"], evidence=all_true(below))
    assert problem["estimate"]["memory_bytes"] > problem["budget"]["memory_bytes"]
    assert "sampling" in problem["detail"]
    posteriors = service.ask("posterior")["posteriors"]
    assert [posteriors[each["name"]]["true"] for each in below] == pytest.approx(
        [0.4 + 0.2 * 0.7 * 15 / 16] * 300
    )
    estimate = service.ask(
        "posterior", targets=["C0"], evidence=all_true(below[:60]), method="sampling", seed=1
    )
    assert estimate["effective_sample_size"] > 200
    assert len(service.ask("sample", count=3)["samples"]) == 3


def test_the_time_limit_stops_the_work(make_service):
    top, below = two_layers(causes=18, effects=150, fan_in=3)
    service = make_service(query_seconds=0.2).store(network(*top, *below))
    cases = [{"evidence": all_true(below)}] * 2000
    assert "time limit" in service.refusal("posterior", "too_complex", targets=["C0"], cases=cases)["detail"]


def test_a_query_leaves_no_trace_on_the_next(service):
    before = service.example("burglary").ask("posterior", evidence={"JohnCalls": True})
    service.ask(
        "posterior",
        do={"Alarm": True},
        likelihood={"Burglary": {"true": 9, "false": 1}},
        given="Alarm or MaryCalls",
    )
    service.ask("sensitivity", event="Alarm", likelihood={"Burglary": {"true": 9, "false": 1}})
    assert service.ask("posterior", evidence={"JohnCalls": True}) == before


def test_every_class_ruled_out_suggests_smoothing(service):
    rows = [{"c": "a", "x": "p", "y": "r"}, {"c": "b", "x": "q", "y": "s"}]
    service.store({"kind": "naive_bayes", "target": "c", "m": 0, "rows": rows})
    assert (
        "smoothing"
        in service.refusal("classify", "impossible_evidence", evidence={"x": "p", "y": "s"})["detail"]
    )


def test_a_noisy_or_of_100_causes_and_a_disjunction_of_200(service):
    causes = [{"name": f"C{n}", "table": [0.01, 0.99]} for n in range(200)]
    gate = {"name": "E", "noisy_or": {"leak": 0.1, "causes": {f"C{n}": 0.5 for n in range(100)}}}
    service.store(network(*causes, gate, {"name": "Any", "formula": " or ".join(all_true(causes))}))
    answer = service.ask("posterior", targets=["C0"], evidence={"E": True})
    assert answer["evidence_probability"] == pytest.approx(1 - 0.9 * 0.995**100)
    assert answer["posteriors"]["C0"]["true"] == pytest.approx(
        0.01 * (1 - 0.45 * 0.995**99) / (1 - 0.9 * 0.995**100)
    )
    assert service.ask("probability", event=" or ".join(all_true(causes)))["probability"] == pytest.approx(
        1 - 0.99**200
    )
    (best,) = service.ask("most-probable", variables=list(all_true(causes)), evidence={"Any": True})[
        "explanations"
    ]
    assert best["probability"] == pytest.approx(0.01 * 0.99**199 / (1 - 0.99**200))


def test_a_sparse_table_over_40_variables_and_a_dense_one_of_a_million_cells(service):
    rng, names = random.Random(0), [f"V{n}" for n in range(40)]
    worlds = [{name: rng.choice(("true", "false")) for name in names} for _ in range(10_000)]
    rows = [{"assignment": world, "probability": 1 + place} for place, world in enumerate(worlds)]
    service.store(
        {"kind": "joint", "variables": [{"name": name} for name in names], "rows": rows, "normalize": True}
    )
    weight = sum(
        row["probability"] for row in rows if "true" in (row["assignment"]["V0"], row["assignment"]["V39"])
    )
    assert service.ask("probability", event="V0 or V39")["probability"] == pytest.approx(
        weight / (10_000 * 10_001 / 2)
    )
    assert service.ask("most-probable")["explanations"][0]["assignment"] == worlds[-1]
    assert not service.ask("independence", x=names[:20], y=names[20:])["independent"]

    dice = [{"name": f"D{n}", "states": list("0123456789")} for n in range(6)]
    service.store({"kind": "joint", "variables": dice, "table": list(range(10**6)), "normalize": True})
    expected = sum(range(3, 500_000, 10)) / sum(range(3, 10**6, 10))
    assert service.ask("probability", event="D0 < 5", evidence={"D5": 3})["probability"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("far", [2, 1000, 1e5])
@pytest.mark.parametrize("fixed", [{"evidence": {"y": "p"}}, {"given": "y = p or o = a and o = b"}])
def test_a_value_far_outside_the_only_possible_class_costs_no_digits(service, far, fixed):
    rows = [
        {"u": u, "o": o, "y": y} for u, o, y in ((0, "a", "p"), (0, "a", "p"), (1, "b", "n"), (2, "b", "n"))
    ]
    service.store(
        {"kind": "naive_bayes", "target": "y", "attributes": {"u": {"type": "numeric"}}, "rows": rows}
    )
    known = fixed | {"evidence": fixed.get("evidence", {}) | {"u": far}}
    exact = pytest.approx(0.75, abs=1e-11)
    assert service.ask("posterior", **known)["posteriors"]["o"]["a"] == exact
    assert service.ask("most-probable", variables=["o"], **known)["explanations"][0]["probability"] == exact
    assert service.ask("probability", event="o = a", cases=[known])["results"][0]["probability"] == exact
    assert service.ask("sensitivity", event="o = a", **known)["probability"] == exact
    assert (
        service.ask("joint", variables=["o"], conditioned_on=["y"], evidence={"u": far})["rows"][0][
            "probability"
        ]
        == exact
    )
    assert (
        float(service.send("probability?event=o=a", f"u,y\n{far},p\n").text.split()[1].partition(",")[0])
        == exact
    )
    known["evidence"]["o"] = "b"
    findings = service.ask("explain", event="o = a", **known)["findings"]
    assert (findings[0]["variable"], findings[0]["probability_without"]) == ("o", exact)
    assert set(
        service.ask("classify", target="o", steps=True, evidence={"u": far})["steps"]["a"]["likelihoods"]
    ) == {"u"}


def test_rounding_in_the_slope_by_a_tiny_entry_is_not_a_derivative(service):
    service.store(
        network(
            {"name": "A", "table": [1e-18, 1]},
            {"name": "B", "parents": ["A"], "table": [[0.3, 0.7], [0.6, 0.4]]},
            {"name": "C", "parents": ["B"], "table": [[0.9, 0.1], [0.2, 0.8]]},
            {"name": "D", "parents": ["A"], "table": [[0.7, 0.3], [0, 1]]},
        )
    )
    parameters = service.ask("sensitivity", event="B", evidence={"C": True, "D": True}, top=100)["parameters"]
    assert [each["derivative"] for each in parameters if each["variable"] == "A"] == [0]


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        ("probability", {"event": "true", "steps": True, "cases": [{}] * 300}),
        ("sensitivity", {"event": "E"}),
        ("fit", {"rows": [{"C0": True}]}),
    ],
)
def test_work_outside_the_engine_counts_against_the_memory_limit(make_service, query, fields):
    causes = [f"C{n}" for n in range(16)]
    blocks = [f"variable {name} {{ type discrete [2] {{ true, false }}; }}" for name in [*causes, "E"]]
    blocks += [f"probability ({name}) {{ table 0.5, 0.5; }}" for name in causes]
    blocks += [f"probability (E | {', '.join(causes)}) {{ default 0.5, 0.5; }}"]
    service = make_service(memory_bytes=8 << 20).store("\n".join(["network wide {}", *blocks]))
    service.refusal(query, "too_complex", **fields)
    assert service.ask("probability", event="E")["probability"] == pytest.approx(0.5)


def test_samples_given_the_child_of_many_causes_come_within_the_time_limit(make_service):
    causes = [{"name": f"C{n}", "table": HALF} for n in range(18)]
    names = [cause["name"] for cause in causes]
    # Only a false first cause lets the effect be true.
    effect = {"name": "E", "parents": names, "table": [[0, 1]] * 2**17 + [HALF] * 2**17}
    service = make_service(query_seconds=5).store(network(*causes, effect))
    samples = service.ask("sample", count=20_000, variables=["C0", "C17"], evidence={"E": True}, seed=1)
    assert {sample["C0"] for sample in samples["samples"]} == {"false"}
    assert sum(sample["C17"] == "true" for sample in samples["samples"]) == pytest.approx(10_000, abs=400)


def test_a_long_batch_about_a_wide_variable_stays_within_the_memory_limit(make_service):
    states = [f"s{n}" for n in range(2000)]
    wide = {"name": "W", "states": states, "table": [1 / 2000] * 2000}
    sign = {"name": "S", "parents": ["W"], "table": [[1, 0]] * 500 + [[0, 1]] * 1500}
    service = make_service(memory_bytes=32 << 20).store(network(wide, sign))
    tracemalloc.start()
    answer = service.send("probability?event=W in {s1, s2, s1999}", "S\n" + "true\nfalse\nfalse\n" * 1500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    chances = [float(line.partition(",")[0]) for line in answer.text.splitlines()[1:]]
    assert chances == pytest.approx([2 / 500, 1 / 1500, 1 / 1500] * 1500)
    assert peak < 32 << 20


def test_helpers_ranked_with_the_best_assignments_count_against_the_memory_limit(make_service):
    service = make_service(memory_bytes=64 << 20)
    service.store(network(*({"name": f"V{n}", "table": [0.7, 0.3]} for n in range(15))))
    given = " or ".join(f"(V{n % 7} and V{(n + 1) % 7})" for n in range(1000))
    service.refusal("most-probable", "too_complex", top=20_000, given=given)
    assert service.ask("most-probable", given=given)["explanations"][0]["assignment"]["V14"] == "true"
