"""Rows with counts or weights, and class priors."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from beliefd.learning.counts import class_moments

FREQUENCIES = """shift,machine,fault,count
day,old,yes,8
day,old,no,72
day,new,yes,1
day,new,no,99
night,old,yes,15
night,old,no,45
night,new,yes,3
night,new,no,57
"""
TYPES = {"target": "class", "numeric": "normal", "text": "note", "categorical": "colour,skewed"}


def mixed(size=150, *, whole=True):
    random = np.random.default_rng(3)
    classes = random.integers(3, size=size)
    words = np.array([f"word{number}" for number in range(30)])
    return pl.DataFrame(
        {
            "normal": (random.normal(classes) + 1e6).round(3),
            "skewed": random.lognormal(classes, 1.2).round(2),
            "colour": random.choice(["red", "green", "blue", ""], size),
            "note": [" ".join(random.choice(words[own * 5 :], 4)) for own in classes],
            "class": [f"c{own}" for own in classes],
            "n": random.integers(4, size=size) if whole else random.gamma(2, 0.5, size),
        }
    )


def repeated(frame):
    return frame[np.arange(frame.height).repeat(frame["n"])].drop("n")


def unstamped(answer, *others):
    return {key: value for key, value in answer.items() if key not in ("model", *others)}


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_close(list(found.values()), list(expected.values()))
    elif isinstance(expected, list):
        for own, other in zip(found, expected, strict=True):
            assert_close(own, other)
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected)


def test_a_frequency_table_gives_its_frequencies(api):
    assert api.put(FREQUENCIES, target="fault", weight="count")["weight"] == "count"
    assert api.classify()["yes"] == pytest.approx(27 / 300)
    assert api.get("/rows")["rows"][0] == {"shift": "day", "machine": "old", "fault": "yes", "count": 8}
    assert api.evaluate(FREQUENCIES)["support"] == {"yes": 27, "no": 273}
    assert api.evaluate(FREQUENCIES, ignore="count")["rows"] == 8
    assert api.evaluate({"folds": 10})["rows"] == 300


@pytest.mark.parametrize("declared", [{}, {"text": "note"}])
def test_counts_give_what_repeated_rows_give(api, declared):
    frame, found = mixed(), []
    for rows, weight in ((frame, {"weight": "n"}), (repeated(frame), {})):
        made = api.put(rows.write_csv(), target="class", **weight, **declared)
        found.append(
            [
                made["variables"][:5],
                made["warnings"],
                unstamped(api.get("/counts"), "rows"),
                unstamped(api.evaluate(rows.write_csv())),
                unstamped(api.evaluate({"folds": 3})),
            ]
        )
    assert found[0][0][1]["bins"]
    assert_close(*found)


def test_ids_are_judged_by_counts_but_not_by_fractions(api):
    rows = [{"id": f"p{row}", "class": "ab"[row % 2], "n": 3} for row in range(30)]
    api.train(rows, weight="n")
    assert "ids" in api.train([row | {"n": 2.5} for row in rows], 422, weight="n")["detail"]


def test_fractional_weights_match_scikit_learn(api):
    frame = mixed(whole=False)
    api.put(
        frame.write_csv(), target="class", weight="n", numeric="normal", text="note", ignore="skewed,colour"
    )
    weights, classes = frame["n"].to_numpy(), frame["class"].to_list()
    inputs = {
        "normal": frame.select("normal").to_numpy(),
        "note": CountVectorizer().fit_transform(frame["note"]),
    }
    for name, peer in (("normal", GaussianNB(var_smoothing=0)), ("note", MultinomialNB())):
        expected = peer.fit(inputs[name], classes, weights).predict_proba(inputs[name])
        found = api.classify_all(frame.select(name).to_dicts())
        assert np.allclose([[row[each] for each in peer.classes_] for row in found], expected, atol=1e-8)
    report = api.evaluate(frame.select("note", "class", w="n").write_csv(), weight="w")
    assert report["log_loss"] == pytest.approx(metrics.log_loss(classes, expected, sample_weight=weights))
    assert report["auc"] == pytest.approx(
        metrics.roc_auc_score(classes, expected, multi_class="ovr", sample_weight=weights)
    )
    assert api.evaluate({"folds": 3})["rows"] == pytest.approx(weights.sum())


def test_weighted_moments_are_exact():
    random = np.random.default_rng(0)
    numbers, weights = (
        random.normal(size=300) * 10.0 ** random.integers(-99, 99, 300),
        random.lognormal(0, 9, 300),
    )
    (found,) = class_moments(numbers, np.zeros(300, np.int32), 1, weights)
    pairs = [(Fraction(number), Fraction(weight)) for number, weight in zip(numbers, weights, strict=True)]
    assert [found.count, found.total, found.squares] == [
        sum(weight * number**power for number, weight in pairs) for power in range(3)
    ]


@pytest.mark.parametrize("whole", [True, False])
def test_the_digest_is_the_same_however_the_rows_came(api, whole):
    frame = mixed(whole=whole)
    digest = api.put(frame.write_csv(), weight="n", **TYPES)["digest"]
    api.put(frame[:40].write_csv(), weight="n", **TYPES)
    api.append(frame[40:90].write_csv())
    assert api.append({"rows": frame[90:].rename({"n": "w"}).to_dicts(), "weight": "w"})["digest"] == digest
    assert api.put(api.get("/export"), 200)["digest"] == api.retrain(200)["digest"] == digest


def test_rows_without_weights_count_once(api):
    api.put("x,class\na,p\nb,q\n", target="class")
    api.append("n,x,class\n5,a,q\n", weight="n")
    assert "counts once" in api.append("x,class\nb,p\n")["warnings"][0]
    assert [row["n"] for row in api.get("/rows")["rows"]] == [1, 1, 5, 1]
    assert api.get("/counts")["classes"] == {"p": 2, "q": 6}
    assert api.get("@1/rows")["rows"][0] == {"x": "a", "class": "p"}
    api.put("x,class,n\na,p,1\nb,q,1\na,q,5\nb,p,1\n", 200, target="class", weight="n")


def test_retraining_sets_and_removes_weights(api):
    api.put(FREQUENCIES, target="fault", categorical="count")
    assert "variables" in api.append(FREQUENCIES, 422, weight="count")["detail"]
    api.retrain(weight="count")
    assert api.classify()["yes"] == pytest.approx(0.09)
    api.retrain(422, numeric=["count"])
    api.retrain(weight=None)
    assert api.classify()["yes"] == 0.5
    assert "Train with weight=count" in api.append(FREQUENCIES, 422, weight="count")["detail"]
    assert "weights the rows otherwise" in api.evaluate({"folds": 2, "against": "2"}, 422)["detail"]


@pytest.mark.parametrize(
    ("cell", "fault"),
    [("-1", "negative"), ("", "missing"), ("NA", "missing"), ("few", "not a number"), ("1e16", "large")],
)
def test_a_bad_weight_is_refused_by_its_line(api, cell, fault):
    api.put(FREQUENCIES, target="fault", weight="count")
    bad = FREQUENCIES.replace(",99", f",{cell}")
    for refusal in (
        api.put(bad, 422, target="fault", weight="count"),
        api.append(bad, 422),
        api.evaluate(bad, 422),
    ):
        assert "line 5" in refusal["detail"]
        assert fault in refusal["detail"]


def test_odd_weights(api):
    assert "weight 0" in api.put("x,y,n\na,p,0\n", 422, target="y", weight="n")["detail"]
    assert api.put(FREQUENCIES, 422, target="fault", weight="cuont")["near_matches"] == ["count"]
    api.put(FREQUENCIES, 422, target="fault", weight="fault")
    assert "shares" in api.put("x,y,n\na,p,.2\nb,q,.3\na,q,.5\n", target="y", weight="n")["warnings"][0]
    api.put("x,y,n\na,p,4e12\nb,q,1e12\na,q,1e12\n", target="y", weight="n")
    assert api.evaluate({"folds": 5})["accuracy"] == pytest.approx(5 / 6)
    assert api.evaluate({"folds": 5, "against": "2"})["difference"]["accuracy"] == 0


@pytest.mark.parametrize("prior", ['{"yes": 0.3}', "no:0.7,YES:0.3"])
def test_a_class_prior_replaces_the_frequencies(api, prior):
    made = api.put(FREQUENCIES, target="fault", weight="count", class_prior=prior, m=0)
    assert made["class_prior"] == {"yes": 0.3, "no": 0.7}
    yes, no = 0.3 * 23 / 27, 0.7 * 117 / 273
    assert api.classify(machine="old")["yes"] == pytest.approx(yes / (yes + no))
    assert api.evaluate(FREQUENCIES)["baseline"]["brier"] == pytest.approx(0.09 * 0.91)
    assert api.put(api.get("/export"), 200)["digest"] == api.retrain(200)["digest"] == made["digest"]
    new_class = [{"shift": "day", "fault": "maybe"}]
    assert "'maybe' is new" in api.append(new_class, 422)["detail"]
    api.retrain(class_prior="uniform")
    api.append(new_class)
    assert api.classify()["maybe"] == pytest.approx(1 / 3)
    assert "class_prior" not in api.retrain(target="shift")


@pytest.mark.parametrize(
    "prior", [{"yse": 0.3}, {"yes": 0.5, "no": 0.6}, {"yes": -1}, [0.5, 0.5], "even", {"yes": True}]
)
def test_a_bad_class_prior_is_refused(api, prior):
    api.put(FREQUENCIES, target="fault", weight="count")
    assert "class_prior" in api.retrain(422, class_prior=prior)["detail"]


@pytest.mark.parametrize("structure", ["naive", "auto"])
@pytest.mark.parametrize("weight", [1e-320, 5e-324])
def test_the_tiniest_weights_still_give_the_classes_their_shares(api, structure, weight):
    rows = "".join(f"{row + 0.5},{'uv'[row % 2]},{'abbb'[row % 4]},{weight}\n" for row in range(40))
    api.put("x,kind,class,n\n" + rows, target="class", weight="n", structure=structure)
    assert api.classify() == pytest.approx({"a": 0.25, "b": 0.75})
