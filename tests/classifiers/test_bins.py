"""Numbers that a Gaussian fits badly, and the tables on which that was first seen."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from beliefd.learning.folds import stratified_folds

FAULTS = Path(__file__).parents[1] / "data" / "faults"


def rows_of(classes, **columns):
    cells = zip(*(np.asarray(each).tolist() for each in columns.values()), strict=True)
    return [
        dict(zip(columns, row, strict=True)) | {"class": "ab"[c]}
        for row, c in zip(cells, classes, strict=True)
    ]


def mostly_zeros(count=4000, seed=0):
    """Class a has an amount in a tenth of its rows, and b in a fifth. Amounts are alike in both."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 2, count)
    amounts = np.round(rng.lognormal(3, 1, count), 2) * (rng.random(count) < 0.1 * (1 + classes))
    amounts[classes.argmax()] = 1e5
    return rows_of(classes, x=amounts)


def bins_in(api):
    return {each["name"]: each.get("bins") for each in api.get("")["variables"] if each["type"] == "numeric"}


def test_a_column_that_is_mostly_zero_answers_as_its_rows_show(api):
    api.train(mostly_zeros())
    assert api.classify(x=0)["b"] == pytest.approx(0.8 / 1.7, abs=0.03)
    for amount in (5, 50, 5000):
        assert api.classify(x=amount)["b"] == pytest.approx(2 / 3, abs=0.07)


SHAPES = {
    "two humps": lambda rng, c: rng.normal(np.where(c, 0, rng.choice([-3, 3], len(c)))),
    "skewed": lambda rng, c: rng.lognormal(c, 1.5),
    "a code for unknown": lambda rng, c: np.where(rng.random(len(c)) < 0.02, -999, rng.normal(c)),
    "constant in a class": lambda rng, c: rng.normal(size=len(c)) * c,
    "vast": lambda rng, c: rng.lognormal(c, 1.5) * 1e140,
    "minute": lambda rng, c: rng.lognormal(c, 1.5) * 1e-300,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_are_binned_unless_declared_numeric(api, shape):
    rng = np.random.default_rng(1)
    classes = rng.integers(0, 2, 600)
    rows = rows_of(classes, x=SHAPES[shape](rng, classes), normal=rng.normal(classes).round(1))
    api.train(rows)
    assert bins_in(api)["x"] and bins_in(api)["normal"] is None
    api.train(rows, numeric=["x"])
    api.retrain(m=3)
    assert bins_in(api) == {"x": None, "normal": None}


def test_a_misfit_in_a_rare_class_is_seen(api):
    rng = np.random.default_rng(2)
    classes = (rng.random(20_000) < 0.01).astype(int)
    api.train(rows_of(classes, x=SHAPES["two humps"](rng, 1 - classes)))
    assert bins_in(api)["x"]


def test_a_bin_holds_its_lower_cut_and_is_smoothed_as_documented(api):
    rows = rows_of([0] * 4 + [1] * 2, x=[0, 0.5, 1, 7, 1, None])
    api.train(rows, attributes={"x": {"bins": [1]}})
    found = api.get("/counts")["attributes"]["x"]
    assert (found["bins"], found["bin_counts"]) == ([1], {"a": [2, 2], "b": [0, 1]})
    share = (3 + 1) / (5 + 2)
    a, b = 4 * (2 + 1 + 2 * share) / (4 + 2 + 2), 2 * (1 + 1 + share) / (1 + 2 + 1)
    assert api.classify(x=1)["a"] == api.classify(x=1e300)["a"] == pytest.approx(a / (a + b))
    answers = list(csv.DictReader(api.call("POST", "/classify", "x\n1\n?\n").splitlines()))
    assert [float(each["class=a"]) for each in answers] == pytest.approx([a / (a + b), 4 / 6])
    api.retrain(m=1)
    assert bins_in(api) == {"x": [1]}


@pytest.mark.parametrize("entry", [{"bins": [2, 1]}, {"bins": ["a"]}, {"bins": [1], "type": "text"}])
def test_bad_bins_are_refused(api, entry):
    assert "'bins'" in api.train(mostly_zeros(50), 422, attributes={"x": entry})["detail"]


def test_bins_are_fixed_until_retraining_and_survive_an_export(each_api):
    api, rows = each_api, mostly_zeros()
    more = [row | {"x": row["x"] + 1000, "class": "c"} for row in rows[:500]]
    whole = api.train(rows + more)["digest"]
    api.train(rows)
    first = bins_in(api)
    digest = api.append(more)["digest"]
    assert bins_in(api) == first
    assert sum(api.get("/counts")["attributes"]["x"]["bin_counts"]["c"]) == 500
    assert api.put(json.dumps(api.get("/export")), 200)["digest"] == digest != whole
    assert api.retrain()["digest"] == whole
    assert api.get("/diff")["tables"] == ["x"]


def test_an_append_that_a_gaussian_fits_badly_points_to_retraining(api):
    api.train(rows_of([0, 1, 0, 1], x=[0.5, 1.5, 2.5, 4]))
    [warning] = api.append(mostly_zeros())["warnings"]
    assert "Retrain" in warning
    api.retrain()
    assert bins_in(api)["x"]


def test_folds_choose_their_bins_without_the_rows_that_they_score(api):
    """On noise, nothing can truly beat a coin. Bins chosen on all of the rows seem to."""
    rng = np.random.default_rng(0)
    api.train(rows_of(rng.integers(0, 2, 100), **{f"x{n}": rng.lognormal(0, 2, 100) for n in range(300)}))
    report = api.evaluate({"folds": 5})
    assert report["accuracy"] < 0.62 and report["log_loss"] > math.log(2)


@pytest.mark.parametrize("declared", [{}, {"numeric": "rebate"}])
def test_a_number_that_is_constant_in_a_class_does_not_take_over(api, declared):
    api.put((FAULTS / "zero_variance.csv").read_bytes(), target="y", **declared)
    assert api.classify(rebate=0, colour="green", shape="long")["common"] > 0.99


def test_a_capital_gain_is_as_telling_as_the_rows_near_it(api, data_folder):
    api.put((data_folder / "tables" / "adult.csv").read_bytes(), target="class")
    assert 0.2 < api.classify(capital_gain=5000)[">50K"] < 0.4


def public_tables(folder):
    with (folder / "tables" / "SOURCES.tsv").open() as file:
        return {row["file"]: row["target"] for row in csv.DictReader(file, delimiter="\t")}


def test_every_public_table_trains_after_one_refusal_at_most(client, data_folder):
    for name, target in public_tables(data_folder).items():
        data, query = (data_folder / "tables" / name).read_bytes(), [("target", target)]
        answer = client.put("/v1/models/m", data=data, query_string=query)
        for problem in answer.json.get("problems", ()):
            [(key, value)] = problem["remedies"][0].items()
            query += [(key, each) for each in (value if isinstance(value, list) else [value])]
        assert client.put("/v1/models/m", data=data, query_string=query).status_code in (200, 201), name


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["arrhythmia.arff", "glass.csv", "spambase.arff", "adult.csv"])
def test_default_settings_do_as_well_as_naive_bayes_on_deciles(api, data_folder, name):
    pandas = pytest.importorskip("pandas")
    from sklearn.metrics import log_loss
    from sklearn.naive_bayes import CategoricalNB
    from sklearn.preprocessing import KBinsDiscretizer

    target = public_tables(data_folder)[name]
    api.put((data_folder / "tables" / name).read_bytes(), target=target)
    frame = pandas.DataFrame(api.get("/rows", limit=100_000)["rows"])
    classes, labels = pandas.factorize(frame.pop(target))
    numbers = frame[list(bins_in(api))].astype(float)
    numbers = numbers.fillna(numbers.median())
    states = [pandas.factorize(frame[name])[0] + 1 for name in frame if name not in numbers]
    chances, fold_of = np.zeros((len(classes), len(labels))), stratified_folds(classes, 10, seed=0)
    for fold in range(10):
        seen = fold_of != fold
        deciles = KBinsDiscretizer(10, encode="ordinal").fit(numbers[seen]).transform(numbers)
        cells = np.column_stack([deciles, *states]).astype(int)
        peer = CategoricalNB(min_categories=cells.max(axis=0) + 1).fit(cells[seen], classes[seen])
        chances[np.ix_(~seen, peer.classes_)] = peer.predict_proba(cells[~seen])
    report = api.evaluate({"folds": 10})
    assert report["accuracy"] >= (chances.argmax(axis=1) == classes).mean()
    assert report["log_loss"] <= log_loss(classes, chances)
