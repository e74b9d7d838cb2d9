"""Fitting a temporal network: against hmmlearn, and against expected counts by enumeration."""

import json
import math
import random
from collections import defaultdict

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from beliefd.engine.series import shortcuts
from tests.support.enumeration import Situation, total
from tests.support.temporal import RandomTemporal, hidden_chain, holding, random_chain

ONE_STEP = "strength=0&max_iterations=1&starts=1"
BARE_CHAIN = {"name": "A", "transition": {"previous": ["A"]}}


def fit(service, options, body):
    response = service.send(f"fit?{options}", body if isinstance(body, str) else json.dumps(body))
    assert response.status_code in (200, 201), response.text
    return response.json, {
        each["name"]: each for each in service.client.get("/v1/models/m/export").json["variables"]
    }


def structure(*variables):
    return {"kind": "network", "structure_only": True, "variables": variables}


def peer_with(tables, **options):
    peer = CategoricalHMM(len(tables[0]), n_features=len(tables[2][0]), init_params="", **options)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(np.array, tables)
    return peer


@pytest.mark.parametrize("lengths", [[40], [1500], [300, 1, 2, 700, 50]])
def test_each_step_is_that_of_hmmlearn(service, lengths):
    symbols = peer_with(random_chain(1, 3, 4)).sample(sum(lengths), random_state=0)[0]
    start = (np.full(3, 1 / 3), *random_chain(2, 3, 4, zeros=0.1)[1:])
    peer = peer_with(start, n_iter=8, tol=-1).fit(symbols, lengths)
    table = "id,Y\n" + "".join(
        map("{},{}\n".format, np.repeat(range(len(lengths)), lengths), symbols.ravel())
    )
    report, fitted = fit(
        service.store(hidden_chain(*start)), "sequence=id&strength=0&max_iterations=8&tolerance=0", table
    )
    assert (report["method"], report["iterations"], report["sequences"]) == ("em", 8, len(lengths))
    assert report["log_likelihood"] == pytest.approx(peer.score(symbols, lengths), rel=1e-10)
    np.testing.assert_allclose(fitted["X"]["table"], peer.startprob_, atol=1e-10)
    np.testing.assert_allclose(fitted["X"]["transition"]["table"], peer.transmat_, atol=1e-10)
    np.testing.assert_allclose(fitted["Y"]["table"], peer.emissionprob_, atol=1e-10)


@pytest.mark.parametrize("stay", [0.95, 0.1])
def test_a_bare_structure_finds_the_chain_that_made_the_series(service, stay):
    truth = peer_with(([0.5, 0.5], [[stay, 1 - stay], [1 - stay, stay]], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]))
    symbols = truth.sample(2000, random_state=0)[0]
    service.store(structure(BARE_CHAIN | {"states": ["a", "b"]}, {"name": "Y", "parents": ["A"]}))
    report, fitted = fit(service, "", "Y\n" + "".join(f"s{each}\n" for each in symbols.ravel()))
    assert (sorted(fitted["Y"]["states"]), report["structure_only"]) == (["s0", "s1", "s2"], False)
    assert report["log_likelihood"] > truth.score(symbols) - 1
    assert (np.diff(report["objective"]) > -1e-9).all()


def not_barren(model, oracle, seen):
    """A variable that bears on no finding, and on nothing linked, is summed out and not counted."""
    parents = {each["name"]: each["parents"] for each in oracle.document["variables"]}
    linked = [name for name, time in model.times.items() if time == "static"]
    linked += [
        name
        for each in model.document["variables"]
        for name in each.get("transition", {}).get("previous", ())
    ]
    found = [model.name(name, at) for at, each in enumerate(seen) for name in (*each, *linked)]
    for name in found:
        found += set(parents[name]).difference(found)
    return found


@pytest.mark.parametrize("seed", range(40))
def test_a_step_ties_the_expected_counts_of_the_unrolled_network(service, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(shortcuts, "MATRIX_CELL_FLOPS", -1e9)
    rng = random.Random(seed)
    model, share = RandomTemporal(rng, zeros=0), rng.choice((0.6, 1))
    own = {each["name"]: each for each in model.document["variables"]}
    rows, counts, oracles = [], defaultdict(float), []
    for series in range(6):
        slices, weight = rng.randint(1, model.most_slices(200)), rng.randint(1, 3)
        worlds = (oracle := model.unrolled(slices)).worlds(Situation())
        ((drawn, _),) = rng.choices(worlds, [chance for _, chance in worlds])
        seen = [
            {
                name: drawn[model.name(name, at)]
                for name in model.names_in(at, slices)
                if not series or rng.random() < share
            }
            for at in range(slices)
        ]
        rows += [each | {"id": series, "w": weight} for each in seen]
        oracles.append((seen, weight))
        worlds, counted = holding(worlds, model, seen), not_barren(model, oracle, seen)
        for variable in oracle.document["variables"]:
            for world, chance in worlds if "table" in variable and variable["name"] in counted else ():
                row = 0
                for parent in variable["parents"]:
                    row = row * len(oracle.states[parent]) + oracle.states[parent].index(world[parent])
                counts[id(variable["table"]), row, world[variable["name"]]] += weight * chance / total(worlds)
    response = service.store(model.document).send(
        f"fit?{ONE_STEP}", json.dumps({"rows": rows, "sequence": "id", "weight": "w"})
    )
    assert response.status_code in (200, 201), response.text
    for fitted in service.client.get("/v1/models/m/export").json["variables"]:
        before = own[fitted["name"]]
        for old, new in [(before, fitted), (before.get("transition", {}), fitted.get("transition"))]:
            for row, kept in enumerate(old.get("table", ())):
                expected = np.array([counts[id(old["table"]), row, state] for state in before["states"]])
                expected = expected / expected.sum() if expected.any() else kept
                assert np.reshape(new["table"], (-1, len(kept)))[row] == pytest.approx(expected, abs=1e-9)
    log_likelihood = sum(
        weight * service.ask("smooth", observations=seen)["log_evidence_probability"]
        for seen, weight in oracles
    )
    assert response.json["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-9)


def test_complete_series_are_counted_however_many_variables_link_the_slices(service):
    names = [f"V{number}" for number in range(60)]
    service.store(structure(*({"name": name, "transition": {"previous": [name]}} for name in names)))
    series = [("x", "up"), ("y", "down"), ("x", "up"), ("x", "down"), ("y", "up"), ("x", "up")]
    table = "".join(
        ",".join(cells) + "\n" for cells in [["id", *names], *([id, *[state] * 60] for id, state in series)]
    )
    report, fitted = fit(service, "sequence=id&strength=0", table)
    assert (report["method"], fitted["V7"]["states"]) == ("counting", ["up", "down"])
    assert fitted["V7"]["transition"]["table"] == [[0.5, 0.5], [1, 0]]
    assert report["log_likelihood"] == pytest.approx(60 * 4 * math.log(0.5))


def test_choices_are_given_and_not_learned(service):
    worn = {"name": "Worn", "states": ["y", "n"], "transition": {"previous": ["Mend"]}}
    service.store(structure(worn, {"name": "Mend", "parents": ["Worn"], "decision": True}))
    assert service.refusal("fit", "invalid_request", "Worn,Mend\ny,\nn,true\n")["decision"] == "Mend"
    for gap in ("", ",false\n"):
        report, fitted = fit(
            service, "strength=0&base=1", f"Worn,Mend\ny,true\nn,false\ny,true\nn,false\n{gap}"
        )
        assert fitted["Worn"]["transition"]["table"] == [
            [0, 1],
            [pytest.approx(1, abs=1e-5), pytest.approx(0, abs=1e-5)],
        ]
        assert report["log_likelihood"] == pytest.approx(0, abs=1e-4)


def test_what_the_series_say_nothing_about_keeps_its_numbers(service):
    document = hidden_chain(*random_chain(0, 2, 2))
    document["variables"] += hidden_chain(*random_chain(1, 2, 2), name="2")["variables"]
    report, fitted = fit(service.store(document), "", "Y\n0\n1\n?\n1\n")
    assert report["kept"]["tables"] == ["X2", "Y2", "X2[t]"]
    assert fitted["X2"]["transition"] == document["variables"][2]["transition"]


def test_a_blank_row_that_the_series_reach_is_learned(service):
    stuck = {"name": "B", "parents": ["A"], "table": [[1, 0], [0, 0]]}
    service.store({"kind": "network", "slices": 3, "variables": [{"name": "A", "table": [1, 0]}, stuck]})
    assert fit(service, "strength=0", "A,B\ntrue,true\ntrue,false\n")[1]["B"]["table"] == [[0.5, 0.5], [0, 0]]
    report, fitted = fit(service, "strength=0", "A,B\ntrue,true\nfalse,false\n")
    assert (fitted["B"]["table"], "can now occur" in report["warnings"][-1]) == ([[1, 0], [0, 1]], True)


@pytest.mark.parametrize(
    ("route", "table", "code", "words"),
    [
        ("fit", "A,B\ntrue,true\ntrue,false\n", "impossible_evidence", "slice 1 (line 3)"),
        ("fit", "A,S\ntrue,true\ntrue,false\n", "impossible_evidence", "'S[0]', 'S[1]'"),
        ("fit?weight=w", "A,w\ntrue,1\ntrue,2\n", "invalid_request", "line 3"),
        ("fit?keep_rows=true", "A\ntrue\n", "invalid_request", "keeps no rows"),
        ("fit", "A\n?\n", "invalid_request", "Every cell"),
        ("rows", "A\ntrue\n", "invalid_request", "keeps no rows"),
        ("retrain", "{}", "invalid_request", "keeps no rows"),
    ],
)
def test_refusals(service, route, table, code, words):
    service.store(structure(BARE_CHAIN, {"name": "B", "formula": "A"}, {"name": "S", "time": "static"}))
    assert words in service.refusal(route, code, table)["detail"]


def test_only_a_temporal_network_takes_series(service):
    assert (
        "transition"
        in service.example("college").refusal("fit?sequence=id", "invalid_request", "id,Fun\n1,true\n")[
            "detail"
        ]
    )
