"""What evaluate says beyond accuracy: scores, baselines, likelihoods and comparisons."""

import math

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import CategoricalNB

from beliefd.learning import evaluation
from beliefd.learning.folds import stratified_folds
from beliefd.learning.scores import Block, Scores, Weights

JOINT = {"kind": "joint", "variables": [{"name": "Rain"}, {"name": "Wet"}]}
WEATHER = "Rain,Wet\ntrue,true\nfalse,true\n?,true\nfalse,\ntrue,true\nfalse,false\n"


def network(rain=0.2, wet=((0.9, 0.1), (0.1, 0.9)), more=()):
    variables = [
        {"name": "Rain", "table": [rain, 1 - rain]},
        {"name": "Wet", "parents": ["Rain"], "table": wet},
    ]
    return {"kind": "network", "variables": [*variables, *more]}


def sample(class_count, size=400):
    """Few distinct rows, so that many probabilities tie."""
    rng = np.random.default_rng(class_count)
    classes = np.append(np.arange(class_count), rng.integers(0, 2 * class_count - 1, size) // 2)
    cells = (classes[:, None] + rng.integers(0, 3, (len(classes), 2))) % 4
    rows = [{"x": f"x{x}", "y": f"y{y}", "class": f"c{c}"} for (x, y), c in zip(cells, classes, strict=True)]
    return rows, cells, classes


def assert_matches(report, classes, chances, weights=None, auc=None):
    labels, options = range(chances.shape[1]), {"sample_weight": weights}
    areas = [metrics.roc_auc_score(classes == c, chances[:, c], **options) for c in set(classes)]
    assert report["auc"] == pytest.approx(auc or np.mean(areas))
    assert report["brier"] == pytest.approx(
        metrics.brier_score_loss(classes, chances, labels=labels, **options)
    )
    assert report["log_loss"] == pytest.approx(metrics.log_loss(classes, chances, labels=labels, **options))
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(classes, chances.argmax(1), **options))
    is_right, confidences = chances.argmax(1) == classes, chances.max(1)
    if weights is not None:
        is_right, confidences = is_right.repeat(weights), confidences.repeat(weights)
    observed, predicted = calibration_curve(is_right, confidences, n_bins=10)
    assert [each["observed"] for each in report["calibration"]] == pytest.approx(observed)
    assert [each["predicted"] for each in report["calibration"]] == pytest.approx(predicted)
    gaps = np.average(abs(observed - predicted), weights=[each["rows"] for each in report["calibration"]])
    assert report["calibration_error"] == pytest.approx(gaps)


@pytest.mark.parametrize(("class_count", "absent"), [(2, None), (4, None), (4, 1)])
def test_held_out_scores_and_their_baseline_match_scikit_learn(api, class_count, absent):
    rows, cells, classes = sample(class_count)
    api.train(rows[:200])
    held = [at for at in range(200, len(rows)) if classes[at] != absent]
    report = api.evaluate({"rows": [*(rows[at] for at in held), {"x": "x0"}]})
    for found, peer in ((report, CategoricalNB()), (report["baseline"], DummyClassifier())):
        chances = peer.fit(cells[:200], classes[:200]).predict_proba(cells[held])
        assert_matches(found, classes[held], chances)
        if absent is None:
            given = chances[:, 1] if class_count == 2 else chances
            assert found["auc"] == pytest.approx(
                metrics.roc_auc_score(classes[held], given, multi_class="ovr")
            )
    assert not any("baseline" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("p", "q"), [(1e15, 0.3), (1e15, 0.01), (0.01, 1e15), (1e-200, 1e-200)])
def test_the_auc_of_two_classes_does_not_depend_on_how_much_each_weighs(api, p, q):
    rows = [{"x": x, "class": label} for x, label in zip("aabbba", "pppqqq", strict=True)]
    api.train(rows)
    weighted = [{**row, "n": p if row["class"] == "p" else q} for row in rows]
    # Of the nine pairs of a p and a q, four are in order and four tie.
    assert api.evaluate({"rows": weighted}, weight="n")["auc"] == pytest.approx(6 / 9)


@pytest.mark.parametrize("cells_kept", [0, 10**6])
def test_folds_and_their_baseline_match_scikit_learn(api, monkeypatch, cells_kept):
    monkeypatch.setattr(evaluation, "CELLS_KEPT", cells_kept)
    monkeypatch.setattr(evaluation, "CELLS_AT_ONCE", 300)
    rows, cells, classes = sample(3)
    api.train(rows)
    report, fold_of = api.evaluate({"folds": 4}), stratified_folds(classes, 4, 0)
    for found, peer, auc in ((report, CategoricalNB(), None), (report["baseline"], DummyClassifier(), 0.5)):
        chances = np.zeros((len(rows), 3))
        for held in (fold_of == fold for fold in range(4)):
            chances[held] = peer.fit(cells[~held], classes[~held]).predict_proba(cells[held])
        assert_matches(found, classes, chances, auc=auc)


def test_every_score_follows_the_weights():
    rng = np.random.default_rng(0)
    classes, chances, weights = rng.integers(0, 3, 90), rng.dirichlet([1] * 3, 90), rng.integers(1, 5, 90)
    scores, block = Scores("abc", classes, Weights(weights)), Block(np.arange(90), chances)
    scores.add(*block)
    assert_matches(scores.summary(scores.auc([block])), classes, chances, weights)


def test_an_impossible_row_is_a_certain_mistake_and_a_new_class_has_no_chance(api):
    api.put("x,y,class\nu,p,a\nu,p,a\nv,q,b\n", target="class", m=0)
    report = api.evaluate("x,y,class\nu,p,a\nv,q,b\nu,q,a\n,,b\n")
    classes, chances = [0, 1, 0, 1], [0, 1, 1, 1 / 3]
    assert report["brier"] == pytest.approx(metrics.brier_score_loss(classes, chances))
    assert report["auc"] == pytest.approx(metrics.roc_auc_score(classes, chances))
    assert sum(each["rows"] for each in report["calibration"]) == 3
    report = api.evaluate("x,y,class\nu,p,a\nv,q,b\nu,p,c\n")
    assert_matches(report, np.arange(3), np.eye(3)[[0, 1, 0]])
    report = api.evaluate("x,y,class\nu,q,a\n")
    assert (report["auc"], report["calibration"], report["calibration_error"]) == (None, [], None)


def test_a_fold_is_scored_as_a_model_trained_on_the_other_rows_would_be(api):
    rng = np.random.default_rng(0)
    classes = np.append([0, 1], rng.random(198) < 0.3).astype(int)
    numbers = rng.normal(classes)
    numbers[7] = 40  # which alone has the column cut into bins
    rows = [
        {"x": x, "rare": f"r{rng.integers(150)}", "class": "ab"[c]}
        for x, c in zip(numbers, classes, strict=True)
    ]
    for at, row in enumerate(rows):
        row["rare"] = [None, row["rare"].upper(), row["rare"]][min(at % 5, 2)]
    settings = {"categorical": ["rare"], "case": "fold"}
    api.train(rows, **settings)
    assert "bins" in api.get("")["variables"][0]
    report, fold_of, losses = api.evaluate({"folds": 2}), stratified_folds(classes, 2, 0), []
    for fold in range(2):
        api.train([rows[at] for at in np.flatnonzero(fold_of != fold)], **settings)
        losses.append(
            api.evaluate({"rows": [rows[at] for at in np.flatnonzero(fold_of == fold)]})["log_loss"]
        )
    assert report["log_loss"] == pytest.approx(np.mean(losses))


def test_folds_keep_a_gaussian_that_appends_have_outgrown(api):
    rng = np.random.default_rng(0)
    rows = [{"x": rng.lognormal(n % 2, 2), "class": "ab"[n % 2]} for n in range(300)]
    api.train(rows[:10])
    api.append(rows[10:])
    outgrown = api.evaluate({"folds": 3})["log_loss"]
    api.train(rows, numeric=["x"])
    assert outgrown == api.evaluate({"folds": 3})["log_loss"]


def test_a_model_worse_than_its_baseline_is_called_so_and_the_way_on_works(api):
    rng = np.random.default_rng(0)
    classes = rng.random(600) < 0.2
    hints = classes ^ (rng.random(600) < 0.35)
    api.train(
        [dict.fromkeys("uvwxyz", bool(h)) | {"class": bool(c)} for h, c in zip(hints, classes, strict=True)]
    )
    [warning] = api.evaluate({"folds": 5})["warnings"]
    assert all(word in warning for word in ("worse than the baseline", "accuracy", "log_loss", "=auto"))
    api.retrain(structure="auto")
    report = api.evaluate({"folds": 5}, against=1)
    assert report["warnings"] == []
    assert report["against"] == api.call("POST", "@1/evaluate", {"folds": 5})
    assert report["difference"]["log_loss"] < 0


@pytest.mark.parametrize(
    "model",
    [
        network(),
        JOINT | {"table": [0.18, 0.02, 0.08, 0.72]},
        "Rain,Wet,probability\ntrue,true,0.18\ntrue,false,0.02\nfalse,true,0.08\nfalse,false,0.72\n",
    ],
)
def test_a_model_with_no_target_gives_the_likelihood_of_the_rows(api, model):
    api.put(model, **({"kind": "joint"} if isinstance(model, str) else {}))
    report = api.evaluate(WEATHER)
    assert report["log_likelihood"] == pytest.approx(math.log(0.18 * 0.08 * 0.26 * 0.8 * 0.18 * 0.72))
    assert report["mean_log_likelihood"] == pytest.approx(report["log_likelihood"] / 6)
    assert (report["impossible_rows"], report["warnings"]) == (0, [])
    assert "line 3" in api.evaluate("Rain,Wet\ntrue,true\ntrue,damp\n", 422)["detail"]
    assert "nothing to score" in api.evaluate({"rows": [{"Rain": None}]}, 422)["detail"]
    baseline = api.evaluate(WEATHER, target="Rain")["baseline"]
    assert baseline["log_loss"] == pytest.approx(-math.log(0.2**2 * 0.8**3) / 5)


def test_a_sparse_joint_table_scores_repeated_and_impossible_rows(api):
    names = [f"v{n}" for n in range(30)]
    lines = [[*names, "probability"], [*"a" * 30, "0.75"], [*"b" * 30, "0.25"]]
    api.put("\n".join(map(",".join, lines)), kind="joint")
    report = api.evaluate("v0,v1\nb,b\na,\nb,b\na,b\n,a\n")
    assert (report["log_likelihood"], report["impossible_rows"]) == (None, 1)
    assert report["log_likelihood_of_possible_rows"] == pytest.approx(2 * math.log(0.75 * 0.25))
    assert "line 5" in report["warnings"][0]
    assert api.evaluate("v0,v1\nb,b\na,\nb,b\nb,a\n", target="v0")["accuracy"] == 0.75


def test_versions_are_compared_row_by_row(api):
    api.put(network(rain=0.5))
    api.put(network(rain=0.05, more=[{"name": "Cold", "table": [0.5, 0.5]}]))
    report = api.evaluate(
        "Rain,Wet,Cold\ntrue,true,true\nfalse,true,true\nfalse,true,\n", target="Rain", against=1
    )
    assert (report["model"]["version"], report["against"]["model"]["version"]) == (2, 1)
    gaps = np.log([0.9, 0.1, 0.1]) - np.log([45 / 140, 95 / 140, 95 / 140])
    difference = report["difference"]
    assert difference["log_loss"] == pytest.approx(gaps.mean())
    assert difference["standard_errors"]["log_loss"] == pytest.approx(gaps.std(ddof=1) / math.sqrt(3))
    assert (difference["rows_gained"], difference["rows_lost"]) == (2, 1)
    difference = api.evaluate({"rows": [{"Rain": True}], "against": "m@1"})["difference"]
    assert difference["log_likelihood"] == pytest.approx(math.log(0.05 / 0.5))
    assert "'Cold'" in api.evaluate("Rain,Cold\ntrue,true\n", 422, against=1)["detail"]
    assert "'m@1'" in api.evaluate("Rain,Cold\ntrue,true\n", 422, against=1, target="Cold")["detail"]
    api.evaluate(WEATHER, 404, against=9)


def test_versions_that_cannot_be_compared_are_refused(api):
    for cut in (1, 2):
        variable = {"name": "X", "states": ["low", "high"], "intervals": [0, cut, 3], "table": [0.5, 0.5]}
        api.put({"kind": "network", "variables": [variable]})
    assert "other states" in api.evaluate("X\n0.5\n1.5\n", 422, against=1)["detail"]
    assert "other classes" in api.evaluate("X\n0.5\n1.5\n", 422, against=1, target="X")["detail"]
    api.put("X,class\nu,a\nu,a\nv,b\nv,b\n", target="class")
    assert "no stored rows" in api.evaluate({"folds": 2}, 422, against=1)["detail"]
    assert "classifier" in api.call("POST", "@1/evaluate", "X\n1\n", 422, against=3)["detail"]
    api.append([{"X": "u", "class": "c"}])
    assert "other rows" in api.evaluate({"folds": 2}, 422, against=3)["detail"]
    assert api.evaluate("X,class\nu,a\nv,b\n", against=3)["difference"]["brier"] is None


def test_full_rows_are_scored_even_where_the_prior_is_out_of_reach(api):
    side = 40
    variables = []
    for row, column in np.ndindex(side, side):
        parents = [f"v{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        table = [[0.8 - 0.1 * at, 0.2 + 0.1 * at] for at in range(2 ** len(parents))]
        variables.append({"name": f"v{row}_{column}", "parents": parents, "table": table})
    api.put({"kind": "network", "variables": variables})
    report = api.evaluate({"rows": [{each["name"]: True for each in variables}]}, target="v39_39")
    assert report["log_loss"] == pytest.approx(-math.log(0.8))
    assert report["baseline"] is None
    assert "no baseline" in report["warnings"][0]


def test_a_model_with_decisions_needs_a_target(api):
    api.put(
        network(more=[{"name": "Coat", "states": ["on", "off"], "decision": True}])
        | {"utilities": [{"name": "Comfort", "parents": ["Coat"], "table": [1, 0]}]}
    )
    assert "'target'" in api.evaluate(WEATHER, 422)["detail"]
    assert api.evaluate(WEATHER, target="Rain")["baseline"]["accuracy"] == pytest.approx(3 / 5)
