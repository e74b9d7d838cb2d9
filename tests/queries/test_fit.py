import gzip
import math
import random
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.enumeration import Oracle, Situation, total
from tests.support.random_models import random_network

PAIR = {
    "kind": "network",
    "structure_only": True,
    "variables": [{"name": "A"}, {"name": "B", "parents": ["A"]}],
}


def fit(service, data, parameters=""):
    response = service.send(f"fit?{parameters}", data)
    assert response.status_code in (200, 201), response.text
    return response.json


def exported(service):
    return service.client.get("/v1/models/m/export").json


def tables(service):
    found = {each["name"]: each["table"] for each in exported(service)["variables"] if "table" in each}
    return {name: table if isinstance(table[0], list) else [table] for name, table in found.items()}


def flat(rows):
    return [entry for row in rows for entry in row]


def blanked(csv, share, seed):
    rng, (header, *lines) = random.Random(seed), csv.splitlines()
    return "\n".join(
        [header, *(",".join("" if rng.random() < share else c for c in each.split(",")) for each in lines)]
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("prior", "strength"), [("uniform", 1), ("uniform", 0), ("current", 7.5)])
def test_complete_rows_give_the_closed_form(service, seed, prior, strength):
    rng = random.Random(seed)
    oracle = random_network(rng, gates=False)
    rows = [{name: rng.choice(states) for name, states in oracle.states.items()} for _ in range(25)]
    answer = service.store(oracle.document).send("fit", rows=rows, prior=prior, strength=strength).json
    learned, log_likelihood = tables(service), 0.0
    for variable in oracle.document["variables"]:
        name, states = variable["name"], variable["states"]
        for row, given in enumerate(oracle.assignments(variable["parents"])):
            counts = Counter(each[name] for each in rows if given.items() <= each.items())
            means = (
                variable["table"][row]
                if prior == "current" or not counts
                else [1 / len(states)] * len(states)
            )
            weights = [
                counts[s] + mean * strength / len(variable["table"])
                for s, mean in zip(states, means, strict=True)
            ]
            expected = [weight / sum(weights) for weight in weights] if sum(weights) else means
            assert learned[name][row] == pytest.approx(expected, abs=1e-12)
            log_likelihood += sum(count * math.log(expected[states.index(s)]) for s, count in counts.items())
    assert (answer["method"], answer["converged"]) == ("counting", True)
    assert answer["log_likelihood"] == pytest.approx(log_likelihood)


def test_a_structure_is_refused_until_it_is_fitted(service):
    assert "fit" in service.store(PAIR).refusal("posterior", "invalid_request")["detail"]
    assert fit(service, "a;B\nTRUE;true\nTRUE;false\nTRUE;true\n", "strength=0")["version"] == 2
    assert tables(service) == {"A": [[1, 0]], "B": [pytest.approx([2 / 3, 1 / 3]), [0.5, 0.5]]}
    assert service.ask("posterior")["posteriors"]["B"]["true"] == pytest.approx(2 / 3)


def test_em_reaches_the_known_optimum_when_only_a_child_has_gaps(service):
    rows = ["true,true"] * 3 + ["true,false", "false,true", "false,false"] + ["true,"] * 4 + ["false,?"] * 2
    answer = fit(service.store(PAIR), "\n".join(["A,B", *rows]), "strength=0&tolerance=1e-14")
    assert (answer["method"], answer["converged"]) == ("em", True)
    assert flat(tables(service)["A"] + tables(service)["B"]) == pytest.approx(
        [2 / 3, 1 / 3, 0.75, 0.25, 0.5, 0.5]
    )


@pytest.mark.parametrize("seed", range(15))
def test_em_reports_the_true_log_likelihood_and_never_loses_ground(service, seed):
    rng = random.Random(seed)
    oracle = random_network(rng, most=5)
    samples = service.store(oracle.document).ask("sample", count=30, seed=seed)["samples"]
    rows = samples[:1] + [
        {name: state for name, state in each.items() if rng.random() < 0.6} for each in samples
    ]
    rows = [row for row in rows if row]
    answer = service.send("fit", rows=rows).json
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(answer["objective"]))
    learned = tables(service)
    variables = [each | {"table": learned.get(each["name"])} for each in oracle.document["variables"]]
    fitted = Oracle({"kind": "network", "variables": variables}, oracle.formulas)
    expected = sum(math.log(total(fitted.worlds(Situation({"evidence": row})))) for row in rows)
    assert answer["log_likelihood"] == pytest.approx(expected)


def test_a_hidden_class_is_found_from_random_starts(service):
    children = [{"name": f"X{n}", "parents": ["H"], "table": [[0.9, 0.1], [0.15, 0.85]]} for n in range(5)]
    service.store({"kind": "network", "variables": [{"name": "H", "table": [0.3, 0.7]}, *children]})
    csv = service.send(
        "sample?format=csv", count=5000, seed=1, variables=[each["name"] for each in children]
    ).text
    bare = [{"name": "H"}, *({"name": each["name"], "parents": ["H"]} for each in children)]
    answer = fit(service.store({"kind": "network", "structure_only": True, "variables": bare}), csv)
    assert (answer["starts"], answer["converged"]) == (5, True)
    assert "'H'" in answer["warnings"][0]
    assert sorted(tables(service)["H"][0]) == pytest.approx([0.3, 0.7], abs=0.03)
    assert sorted(row[0] for row in tables(service)["X2"]) == pytest.approx([0.15, 0.9], abs=0.03)
    assert fit(service, csv, "base=2")["digest"] == answer["digest"]


def test_em_recovers_alarm_with_a_fifth_of_the_cells_blanked(make_service, data_folder):
    service = make_service(query_seconds=300)
    service.store(gzip.decompress((data_folder / "networks" / "alarm.bif.gz").read_bytes()))
    truth, variables = tables(service), service.client.get("/v1/models/m").json["variables"]
    visits = {
        each["name"]: [row["probability"] for row in service.ask("joint", variables=each["parents"])["rows"]]
        for each in variables
        if each["parents"]
    }
    csv = blanked(service.send("sample?format=csv", count=50_000, seed=3).text, 0.2, seed=4)
    answer = fit(service.store({"kind": "network", "structure_only": True, "variables": variables}), csv)
    assert answer["converged"]
    assert all(later >= earlier for earlier, later in pairwise(answer["objective"]))
    for name, rows in tables(service).items():
        for row, true_row, share in zip(rows, truth[name], visits.get(name, [1]), strict=True):
            assert share < 0.05 or row == pytest.approx(true_row, abs=0.04), name


def test_bad_rows_are_refused_with_their_place_and_store_nothing(service):
    service.store(PAIR)
    assert "line 3" in service.refusal("fit", "unknown_state", "A,B\ntrue,true\ntrue,flase\n")["detail"]
    assert "'id'" in service.refusal("fit", "unknown_variable", "id,A,B\n1,true,true\n")["detail"]
    service.refusal("fit?strength=-1", "invalid_request", "A,B\ntrue,true\n")
    service.refusal("fit?priors=current", "invalid_request", "A,B\ntrue,true\n")
    assert fit(service, "id,A,B\n1,true,true\n", "ignore=id")["version"] == 2
    service.example("dentist").refusal("fit", "invalid_request", "Cavity\ntrue\n")


@pytest.mark.parametrize("last_row", ["true,true", "true,"])
def test_a_row_that_contradicts_a_formula_is_named(service, last_row):
    service.store(PAIR | {"variables": [{"name": "A"}, {"name": "B", "formula": "A"}]})
    problem = service.refusal("fit", "impossible_evidence", f"A,B\ntrue,true\ntrue,false\n{last_row}\n")
    assert "line 3" in problem["detail"]
    assert problem["conflict"] == ["A", "B"]


def test_a_formula_needs_no_column(service):
    service.store(PAIR | {"variables": [*PAIR["variables"], {"name": "Both", "formula": "A and B"}]})
    assert fit(service, "A,B\ntrue,true\nfalse,true\n")["method"] == "counting"


EVERY_PRIOR = ["", "prior=current", "strength=0", "strength=50&starts=3&seed=7"]


@pytest.mark.parametrize("parameters", EVERY_PRIOR)
@pytest.mark.parametrize(
    ("csv", "method"),
    [
        ("smoke,lung\nyes,yes\nyes,no\nno,no\n", "counting"),
        ("smoke,lung,xray\nyes,yes,\nyes,no,\nno,no,?\n", "counting"),
        ("smoke,lung\nyes,yes\nyes,no\nno,no\nno,\n,no\n", "em"),
    ],
)
def test_variables_with_nothing_observed_below_keep_their_tables(service, csv, method, parameters):
    before = tables(service.example("asia"))
    answer, after = fit(service, csv, parameters), tables(service)
    others = [name for name in before if name not in ("smoke", "lung")]
    assert (answer["method"], answer["kept"]) == (method, {"tables": others, "rows": {}})
    assert all(after[name] == before[name] for name in others)
    assert after["lung"][0][0] > before["lung"][0][0]
    assert "'dysp'" in answer["warnings"][0]


@pytest.mark.parametrize("parameters", EVERY_PRIOR)
@pytest.mark.parametrize("more", ["", "yes,\n", "no,\n", ",yes\n,no\n"])
def test_a_row_that_the_data_never_shows_keeps_its_numbers(service, more, parameters):
    answer = fit(service.example("asia"), f"smoke,lung\nyes,yes\nyes,no\n{more}", parameters)
    assert tables(service)["lung"][1] == [0.01, 0.99]
    assert answer["kept"]["rows"] == {"lung": 1}


@pytest.mark.parametrize("parameters", ["", "prior=current", "strength=0&starts=3&seed=7"])
@pytest.mark.parametrize("column", ["lung", "xray", "dysp"])
def test_hidden_tables_that_the_data_cannot_identify_are_kept(service, column, parameters):
    before = tables(service.example("asia"))
    answer = fit(service, f"{column}\n" + "yes\n" * 300 + "no\n" * 700, parameters)
    after = tables(service)
    assert [name for name in before if after[name] != before[name]] == [column]
    assert len(answer["kept"]["tables"]) == 7
    assert service.ask("posterior")["posteriors"][column]["yes"] == pytest.approx(0.3, abs=0.005)
    assert after[column][0][0] > after[column][-1][0]


@pytest.mark.parametrize("columns", [["xray", "dysp"], ["asia", "smoke", "xray", "dysp"]])
def test_a_networks_own_samples_leave_it_much_as_it_was(service, columns):
    before = service.example("asia").ask("posterior")["posteriors"]
    fit(service, service.send("sample?format=csv", count=5000, seed=1, variables=columns).text)
    for name, shares in service.ask("posterior")["posteriors"].items():
        assert shares == pytest.approx(before[name], abs=0.03), name


def test_a_hidden_variable_that_the_data_identifies_is_learned(service):
    def network(share):
        signs = [{"name": f"X{n}", "parents": ["H"], "table": [[0.9, 0.1], [0.2, 0.8]]} for n in range(4)]
        root, copy = {"name": "H", "table": [share, 1 - share]}, {"name": "Copy", "formula": "H"}
        return {"kind": "network", "variables": [root, copy, *signs]}

    for columns in (["X0", "X1", "X2", "X3"], ["Copy"]):
        csv = (
            service.store(network(0.3)).send("sample?format=csv", count=5000, seed=1, variables=columns).text
        )
        fit(service.store(network(0.8)), csv)
        assert tables(service)["H"][0] == pytest.approx([0.3, 0.7], abs=0.04)


@pytest.mark.parametrize("has_tables", [False, True])
@pytest.mark.parametrize("parents", [{"H": [], "A": ["H"], "B": ["H"]}, {"A": [], "H": ["A"], "B": ["H"]}])
def test_a_blank_hidden_variable_still_carries_a_dependence(service, parents, has_tables):
    variables = [
        {"name": name, "parents": own} | ({"table": [[0.5, 0.5]] * 2 ** len(own)} if has_tables else {})
        for name, own in parents.items()
    ]
    service.store({"kind": "network", "structure_only": not has_tables, "variables": variables})
    fit(service, "A,B\n" + "true,true\n" * 100 + "false,false\n" * 900)
    assert service.ask("probability", event="A and B")["probability"] == pytest.approx(0.1, abs=0.005)


def test_no_dependence_is_made_up_between_columns_never_seen_together(service):
    csv = "A,B\n" + "true,\nfalse,\n" * 50 + ",true\n" * 80 + ",false\n" * 20
    fit(service.store(PAIR), csv, "strength=0")
    assert flat(tables(service)["B"]) == pytest.approx([0.8, 0.2] * 2)


def test_a_structure_has_no_numbers_to_keep(service):
    answer = fit(service.store(PAIR), "A\ntrue\n", "strength=0")
    assert tables(service) == {"A": [[1, 0]], "B": [[0.5, 0.5]] * 2}
    assert (answer["kept"]["tables"], answer["left_uniform"]["tables"]) == ([], ["B"])


def test_a_kept_zero_gives_way_to_a_case_that_it_rules_out(service):
    variables = [
        {"name": "A", "table": [0.5, 0.5]},
        {"name": "Copy", "formula": "A"},
        {"name": "B", "parents": ["A"], "table": [[0.6, 0.4], [0, 1]]},
    ]
    fit(service.store({"kind": "network", "variables": variables}), "A,Copy,B\ntrue,true,true\n,false,true\n")
    assert tables(service)["B"][1][0] == pytest.approx(2 / 3)


@pytest.mark.parametrize("tiny", [1e-250, 1e-310, 5e-324])
def test_em_starts_from_entries_however_small(service, tiny):
    variables = [
        {"name": "A", "table": [0.5, 0.5]},
        {"name": "B", "parents": ["A"], "table": [[1, tiny]] * 2},
    ]
    service.store({"kind": "network", "variables": variables})
    answer = fit(service, "B\n" + "true\nfalse\nfalse\n" * 40, "strength=0")
    assert answer["log_likelihood"] == pytest.approx(40 * math.log(1 / 3) + 80 * math.log(2 / 3))


def test_em_that_runs_out_of_time_says_that_it_has_not_converged(service, monkeypatch):
    monkeypatch.setattr("beliefd.learning.em.SPARE_SECONDS", 1000)
    answer = fit(service.store(PAIR), "A,B\ntrue,true\n,false\n")
    assert (answer["version"], answer["converged"]) == (2, False)
