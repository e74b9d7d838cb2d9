import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import pytest

from beliefd.learning.counts import class_moments


def rows_of(**by_class):
    return [{"x": value, "class": name} for name, values in by_class.items() for value in values]


def share(first, second):
    return pytest.approx(first / (first + second), abs=1e-12)


@pytest.mark.parametrize("prior", [{"u": 0.8, "v": 0.2}, {"u": 0.8}, [0.8, 0.2]])
def test_the_m_estimate_uses_the_declared_prior(api, prior):
    api.train(rows_of(a="uuv", b="vv"), m=5, attributes={"x": {"states": ["u", "v"], "prior": prior}})
    assert api.classify(x="u")["a"] == share(3 / 5 * (2 + 4) / 8, 2 / 5 * (0 + 4) / 7)


def test_a_declared_state_that_never_occurs_counts_in_the_smoothing(api):
    api.train(rows_of(a="uuv", b="vv"), attributes={"x": {"states": ["w", "v", "u"]}})
    assert api.states("x") == ["w", "v", "u"]
    assert api.classify(x="w")["a"] == share(3 / 5 * 1 / 6, 2 / 5 * 1 / 5)


def test_missing_values_are_skipped_but_their_rows_count_for_the_class(api):
    api.train(rows_of(a=["u", None, "?", ""], b=["u", "v"]), m=0)
    assert api.classify(x="u")["a"] == share(4 / 6, 2 / 6 * 1 / 2)
    assert api.classify(x=None)["a"] == share(4, 2)


def test_a_class_with_no_values_takes_the_prior_even_without_smoothing(api):
    api.train(rows_of(a="uuuv", b=[None]), m=0)
    assert api.classify(x="u")["a"] == share(4 / 5 * 3 / 4, 1 / 5 * 1 / 2)


def test_a_class_with_few_numbers_borrows_from_the_column(api):
    api.train(rows_of(a=[1.5, 2.5], b=[5.0], c=[None]))
    spread = np.std([1.5, 2.5, 5.0])
    scores = [2 * NormalDist(2, 0.5).pdf(3), NormalDist(5, spread).pdf(3), NormalDist(3, spread).pdf(3)]
    assert list(api.classify(x=3).values()) == pytest.approx([score / sum(scores) for score in scores])


def test_a_class_whose_numbers_never_vary_borrows_one_from_the_nearest_class(api):
    api.train(rows_of(a=[0.1] * 3, b=[0.0, 0.3, 0.9]))
    own = NormalDist(0.1, math.sqrt(np.mean((np.array([0.0, 0.3, 0.9]) - 0.1) ** 2) / 3))
    other = NormalDist(0.4, np.std([0.0, 0.3, 0.9]))
    assert api.classify(x=0.1)["a"] == share(own.pdf(0.1), other.pdf(0.1))
    api.train(rows_of(a=[0.5] * 20, b=[1.5] * 20, c=[1000.5] * 20), numeric=["x"])
    assert api.classify(x=0.5)["a"] > 0.999


def test_a_constant_column_says_nothing(api):
    api.train(rows_of(a=[0.5] * 3, b=[0.5]))
    assert api.classify(x=0.5)["a"] == api.classify(x=1e9)["a"] == share(3, 1)


def test_five_thousand_attributes_give_finite_answers(api):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 2, (12, 5000))
    cells[:2] = [[0], [1]]
    lines = [",".join([*(f"x{column}" for column in range(5000)), "class"])]
    lines += [",".join([*map(str, row), "ab"[number % 2]]) for number, row in enumerate(cells)]
    api.put("\n".join(lines), target="class")
    asked = rng.integers(0, 2, 5000)
    first, second = (np.log(((cells[start::2] == asked).sum(axis=0) + 1) / 8).sum() for start in (0, 1))
    answer = api.classify(**{f"x{column}": int(value) for column, value in enumerate(asked)})
    assert math.log(answer["a"] / answer["b"]) == pytest.approx(first - second, abs=1e-7)


@pytest.mark.parametrize("count", [1, 50, 40_000])
def test_sums_of_floats_are_exact(count):
    rng = np.random.default_rng(count)
    numbers = rng.normal(size=count) * 10.0 ** rng.choice([-320, -8, 0, 0, 0, 9, 140], count)
    numbers[::7] = np.nextafter(2, 0)
    classes = rng.integers(0, 2, count, np.int32)
    for position, moments in enumerate(class_moments(numbers, classes, 3)):
        own = [int(Fraction(number) * 2**1074) for number in numbers[classes == position]]
        assert moments.count == len(own)
        assert moments.total * 2**1074 == sum(own)
        assert moments.squares * 4**1074 == sum(number * number for number in own)


def test_counts_are_given_by_class_attribute_and_value(api):
    api.put(
        "sky,wind,note,class\nsun,1.5,go go out,y\nsun,2.5,,y\nrain,4,stay in now,n\nfog,9,,", target="class"
    )
    counts = api.get("/counts")
    assert (counts["rows"], counts["classes"]) == (4, {"y": 2, "n": 1})
    attributes = {name: each["counts"] for name, each in counts["attributes"].items()}
    assert attributes["sky"] == {"y": {"sun": 2, "rain": 0}, "n": {"sun": 0, "rain": 1}}
    assert attributes["wind"]["y"] == {"count": 2, "mean": 2.0, "variance": 0.25}
    assert attributes["note"]["y"] == {"go": 2, "out": 1}
