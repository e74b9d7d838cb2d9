import math

import numpy as np
import pytest

from beliefd.learning.folds import stratified_folds

NETWORK = {
    "kind": "network",
    "variables": [
        {"name": "Rain", "table": [0.2, 0.8]},
        {"name": "Wet", "parents": ["Rain"], "table": [[0.9, 0.1], [0.1, 0.9]]},
    ],
}
JOINT = {"kind": "joint", "variables": [{"name": "Rain"}, {"name": "Wet"}], "table": [0.18, 0.02, 0.08, 0.72]}
SMALL = "x,y,class\nu,p,a\nu,p,a\nv,q,b\nv,q,b\n"


@pytest.mark.parametrize("model", [NETWORK, JOINT])
def test_any_kind_of_model_is_scored_on_a_target(api, model):
    api.put(model)
    report = api.evaluate(
        "n,rain,wet\n1,true,true\n2,false,true\n3,false,?\n4,,true\n", target="Rain", ignore="n"
    )
    assert report["accuracy"] == pytest.approx(2 / 3)
    assert report["log_loss"] == pytest.approx(-math.log(18 / 26 * 8 / 26 * 0.8) / 3)
    assert report["confusion"] == {"true": {"true": 1, "false": 0}, "false": {"true": 1, "false": 1}}
    assert len(report["warnings"]) == 1
    assert "line 2" in api.evaluate("Rain,Wet\ntrue,damp\n", 422, target="Rain")["detail"]
    assert "line 2" in api.evaluate("Rain,Wet\nsome,true\n", 422, target="Rain")["detail"]
    assert "no stored rows" in api.evaluate({"folds": 2, "target": "Rain"}, 422)["detail"]


def test_new_classes_and_impossible_rows_count_as_wrong(api):
    api.put(SMALL, target="class", m=0)
    report = api.evaluate("x,y,class\nu,p,a\nu,q,a\nu,p,c\n")
    assert report["accuracy"] == pytest.approx(1 / 3)
    assert report["log_loss"] == pytest.approx(2 / 3 * 52 * math.log(2))
    assert report["precision"] == {"a": 0.5, "b": None, "c": None}
    assert report["recall"] == {"a": 0.5, "b": None, "c": 0}
    new_class, impossible, worse = report["warnings"]
    assert "'c'" in new_class and "line 3" in impossible and "baseline" in worse


def test_values_that_the_model_never_saw_are_named(api):
    api.put(SMALL, target="class")
    [warning] = api.evaluate("x,y,class\nu,p,a\nw,q,b\n")["warnings"]
    assert "'x'" in warning
    assert "'w'" in warning


def test_folds_are_stratified():
    classes = np.repeat([0, 1, 2], [70, 23, 7])
    fold_of = stratified_folds(classes, 10, seed=1)
    assert np.bincount(fold_of).tolist() == [10] * 10
    assert all(np.ptp(np.bincount(fold_of[classes == each], minlength=10)) <= 1 for each in range(3))


def test_folds_follow_their_seed_and_never_see_their_own_rows(api):
    rng = np.random.default_rng(0)
    rows = [{"who": f"p{n}", "x": rng.normal(), "class": "ab"[n % 2]} for n in range(200)]
    api.train(rows, categorical=["who"], m=0.001)
    assert api.evaluate({"rows": rows})["accuracy"] == 1
    first, again, other = (api.evaluate({"folds": 5, "seed": seed}) for seed in (1, 1, 2))
    assert first == again
    assert first["log_loss"] != other["log_loss"]
    assert first["accuracy"] < 0.65


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "either"),
        ({"folds": 2, "rows": []}, "either"),
        ({"folds": 1}, "folds"),
        ({"folds": 5}, "only 4"),
        ({"folds": 2, "target": "x"}, "Retrain"),
        ({"rows": [{"x": "u"}]}, "nothing to score"),
        ("x,z,class\nu,p,a\n", "no column 'z'"),
    ],
)
def test_a_bad_evaluation_is_refused_by_cause(api, body, named):
    api.put(SMALL, target="class")
    assert named in api.evaluate(body, 422)["detail"]


@pytest.mark.parametrize("spellings", [("caf\u00e9", "cafe\u0301"), ("2", "2.0"), ("TRUE", "true")])
def test_two_spellings_of_a_new_class_are_one_class(api, spellings):
    api.put(SMALL, target="class")
    report = api.evaluate("x,y,class\nu,p,a\n" + "".join(f"u,p,{label}\n" for label in spellings))
    assert report["support"] == {"a": 1, "b": 0, spellings[0]: 2}


def test_a_target_given_two_ways_is_refused(api):
    rows = [{"x": "a", "class": "p"}]
    api.train(rows)
    assert "'target'" in api.evaluate({"rows": rows, "target": "x"}, 422, target="class")["detail"]
