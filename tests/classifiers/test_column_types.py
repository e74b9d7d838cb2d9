import random

import pytest


def rows_of(values, name="x"):
    return [{name: value, "class": "ab"[number % 2]} for number, value in enumerate(values)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 2.5], "numeric"),
        ([3 * n for n in range(21)], "numeric"),
        ([*range(20)] * 2, "categorical"),
        ([1.0, 2.0, 1.0], "categorical"),
        (["1.5", "NA", "n/a", "NaN", "null", "?"], "numeric"),
        (["1e-3", "-.5", "+2"], "numeric"),
        (["1,200.5", "950"], "numeric"),
        ([f"{n:03}" for n in range(30)] * 3, "categorical"),
        (["win money now", "see you at noon", "cheap pills"], "text"),
        (["no known savings", "all paid back duly"] * 3, "categorical"),
        ([None, None], "categorical"),
        ([True, False], "categorical"),
    ],
)
def test_an_undeclared_column_gets_its_type_from_its_values(api, values, expected):
    assert api.train(rows_of(values))["warnings"] == []
    assert api.types() == {"x": expected, "class": "categorical"}


@pytest.mark.parametrize(
    ("values", "states"),
    [
        (["None", "NA", "some"], ["None", "NA", "some"]),
        ([1, "NA", 0], ["1", "0"]),
        (["True", "FALSE", True, " true ", False], ["True", "FALSE"]),
        ([2, 2.0, "2", 3], ["2", "3"]),
        (["caf\u00e9", "cafe\u0301"], ["caf\u00e9"]),
        (["1 200", "1200", "950"], ["1200", "950"]),
        ([">=7.5", "Asy/Patch", "(1, 2]"], [">=7.5", "Asy/Patch", "(1, 2]"]),
    ],
)
def test_states_keep_their_first_spelling_and_order(api, values, states):
    api.train(rows_of(values))
    assert api.states("x") == states


def test_the_target_is_categorical_whatever_it_holds(api):
    api.put("x,class\nu,0.5\nv,1.5\nu,NA\n", target="class")
    assert api.states("class") == ["0.5", "1.5"]
    assert "always categorical" in api.put("x,class\nu,1\n", 422, target="class", numeric="class")["detail"]


@pytest.mark.parametrize("slip", ["light rain.", "light  rain", "ｌight rain"])
def test_a_slip_of_typing_is_not_silently_a_new_state(api, slip):
    assert "how it is typed" in api.train(rows_of(["light rain", slip]), 422)["detail"]
    api.train(rows_of(["light rain", slip]), case="fold")
    assert api.states("x") == ["light rain"]


def test_values_that_differ_only_in_case_need_a_decision(api):
    rows = rows_of(["Aa", "aa", "AA", "aa"])
    problem = api.train(rows, 422)
    assert (problem["code"], problem["values"]) == ("ambiguous_input", ["Aa", "aa"])
    assert "row 2" in problem["detail"]
    api.train(rows, case="fold")
    assert api.states("x") == ["Aa"]
    api.train(rows, attributes={"x": {"states": ["AA", "Aa", "aa"]}})
    assert api.states("x") == ["AA", "Aa", "aa"]
    api.train(rows, case="keep")
    assert api.states("x") == ["Aa", "aa", "AA"]


@pytest.mark.parametrize(
    ("name", "values", "named", "way_on"),
    [
        ("x", [1.5, 2.5, "tall", 3.5], "'tall' (first in row 3)", "categorical"),
        ("x", [85, 90, 86, "high", 80, 70], "'high'", "categorical"),
        ("x", [1.5, 2.5, "inf"], "'inf'", "ignore"),
        ("x", [f"${n}.99" for n in range(30)] * 2, "amounts", "categorical"),
        ("x", ["2024-01-05", "5/1/2024"] * 2, "dates", "categorical"),
        ("who", [f"user{n}" for n in range(12)], "ids", "ignore"),
        ("id", list(range(6)), "ids", "ignore"),
        ("PassengerId", [7 * n for n in range(50)], "ids", "numeric"),
    ],
)
def test_what_would_be_learned_wrongly_is_refused_with_a_way_on(api, name, values, named, way_on):
    problem = api.train(rows_of(values, name), 422)
    assert (problem["code"], problem["variable"]) == ("ambiguous_input", name)
    assert named in problem["detail"]
    assert f"{way_on}={name}" in problem["detail"]
    api.train(rows_of(values, name), **{way_on: [name]})
    assert api.types()[name].startswith(way_on)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (["2", "4", "more"] * 5, "'more'"),
        (list(range(1990, 2020)), "counts up"),
        ([5, 9, 2, 7, 11], "5 states"),
    ],
)
def test_a_doubtful_column_is_learned_and_named(api, values, named):
    [warning] = api.train(rows_of(values))["warnings"]
    assert named in warning


def test_a_row_with_no_class_is_stored_and_counted_but_not_learned_from(api):
    [warning] = api.train([*rows_of("uv"), {"x": "w"}, {"x": "u", "class": "?"}])["warnings"]
    assert "2 rows have no class" in warning
    assert api.states("x") == ["u", "v"]
    assert api.get("/rows")["rows"][2] == {"x": "w", "class": None}


SALES = "region,units,price,class\nnorth,10,1.5,a\nsouth,20,2.5,b\nnorth,30,3.5,a\nsouth,15,1.25,b\n"


@pytest.mark.parametrize(
    "line", ["Total,75,8.75,", ",75,8.75,", ",75,8.75,TOTAL", "Total:,75,8.75,4", "Average,,2,"]
)
def test_a_row_of_totals_is_refused_or_dropped(api, line):
    digest = api.put(SALES, target="class")["digest"]
    assert "Line 6 looks like a row of totals" in api.put(SALES + line, 422, target="class")["detail"]
    assert "Line 6 looks like a row of totals" in api.append(SALES + line, 422)["detail"]
    assert api.put(SALES + line, 200, target="class", totals="drop")["digest"] == digest


def test_a_row_that_only_resembles_totals_is_an_example(api):
    api.put(SALES + "north,75,8.75,a", target="class")
    api.put("kind,class\npartial,a\ntotal,b\npartial,b\ntotal,a\n", target="class")
    api.put(SALES + "Total,75,8.75,c", target="class", totals="keep")
    assert api.states("class") == ["a", "b", "c"]


@pytest.mark.parametrize("target", ["class", "a", "north"])
def test_a_missing_header_is_refused(api, target):
    headless = SALES.partition("\n")[2]
    assert "columns=" in api.put(headless, 422, target=target)["detail"]
    digest = api.put(headless, target="class", columns="region,units,price,class")["digest"]
    assert api.put(SALES, 200, target="class")["digest"] == digest
    assert "columns=" in api.append(headless, 422)["detail"]


@pytest.mark.parametrize("options", [{}, {"columns": "sender,spam"}])
def test_a_target_may_be_named_after_one_of_its_classes(api, options):
    api.put("sender,spam\nknown,ham\nunknown,spam\nknown,ham\n", target="spam", **options)
    assert api.get("/counts")["classes"] == {"ham": 2, "spam": 1}


def test_a_header_is_never_learned_as_a_row(api):
    text = "sky,class\n" + "sun,a\nrain,b\n" * 5
    assert "looks like a header" in api.put(text, 422, target="b", columns="a,b")["detail"]
    api.put(text, target="class", columns="sky,class")
    assert api.states("class") == ["a", "b"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"rows": []}, "no rows"),
        ({"rows": [{"x": 1}, 3]}, "Row 2"),
        ({"rows": [{"x": [1], "class": "a"}]}, "Row 1: 'x'"),
        ({"rows": [{"x": 1, "class": None}]}, "nothing to learn"),
        ({"rows": [{"x": 1e200, "class": "a"}], "numeric": ["x"]}, "larger than"),
        ({"target": "clas"}, "Did you mean 'class'"),
        ({"target": None}, "column to predict"),
        ({"m": -1}, "m must be"),
        ({"case": "upper"}, "'case'"),
        ({"smoothing": 1}, "unknown field 'smoothing'"),
        ({"attributes": {"y": {"type": "numeric"}}}, "no column 'y'"),
        ({"attributes": {"x": {"type": "numeric"}}}, "row 1"),
        ({"attributes": {"x": {"type": "date"}}}, "'date'"),
        ({"attributes": {"x": {"states": ["u"]}}}, "row 2"),
        ({"attributes": {"x": {"states": ["u", "v", "u"]}}}, "twice"),
        ({"attributes": {"x": {"prior": {"u": 0.9, "v": 0.9}}}}, "sums to 1.8"),
        ({"numeric": ["x"], "text": ["x"]}, "both"),
    ],
)
def test_a_bad_document_is_refused_by_cause(api, fields, named):
    assert named in api.train(**{"rows": rows_of("uv"), **fields}, status=422)["detail"]
    api.get("", 404)


def test_too_many_classes_or_cells_are_refused(make_api):
    api = make_api(table_cells=100)
    api.put("x,class\n" + "".join(f"u,c{n}\n" for n in range(10_001)), 413, target="class")
    api.put("x,class\n" + "".join(f"u{n},c{n}\n" for n in range(11)), 413, target="class", categorical="x")


@pytest.mark.parametrize(("span", "warned"), [(200, True), (1000, True), (10**7, False)])
def test_whole_numbers_that_never_repeat_are_suspected_unless_chance_explains_it(api, span, warned):
    numbers = random.Random(1).sample(range(1, span + 1), 200)
    assert any("ignore=x" in warning for warning in api.train(rows_of(numbers))["warnings"]) == warned


def days_with(odd_row):
    return [*({"weather": "sun", "test1": "a", "class": "yes"} for _ in range(4)), odd_row]


@pytest.mark.parametrize(
    ("odd_row", "slip"),
    [
        ({"wether": "rain", "test1": "b", "class": "no"}, "wether"),
        ({"weather": "rain", "test1": "b", "calss": "no"}, "calss"),
    ],
)
def test_a_misspelt_key_is_refused_unless_it_is_declared(api, odd_row, slip):
    assert f"Row 5 has the key '{slip}'" in api.train(days_with(odd_row), 422)["detail"]
    api.train(days_with(odd_row), attributes={slip: {}})
    assert slip in api.types()


@pytest.mark.parametrize(
    "odd_row",
    [
        {"weather": "rain", "test2": "b", "class": "no"},
        {"wind": "low", "test1": "b", "class": "no"},
        {"weather": "rain", "leather": "wet", "class": "no"},
        {"Weather": "rain", "test1": "b", "class": "no"},
    ],
)
def test_a_rare_key_that_is_no_slip_is_learned(api, odd_row):
    api.train(days_with(odd_row))
    assert {key.lower() for key in odd_row} <= api.types().keys()
