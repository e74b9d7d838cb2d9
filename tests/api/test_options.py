"""Query options as people type them, on each route that takes a file."""

import pytest

WEATHER = '"sky, at noon",wind,id,play\nsun,weak,a,yes\nrain,strong,b,no\nsun,strong,c,yes\n'
ROWS = {"rows": [{"wind": "weak", "play": "yes"}]}


@pytest.fixture
def trained(client):
    assert client.put("/v1/models/w?target=play&ignore=id", data=WEATHER).status_code == 201
    return client


def ignored(answer):
    return [each["name"] for each in answer.json["variables"] if each["type"] == "ignored"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("ignore=wind, id", ["wind", "id"]),
        ("ignore=wind&ignore=id", ["wind", "id"]),
        ("ignore=sky, at noon&ignore=id", ["sky, at noon", "id"]),
        ("ignore=id&format=CSV&case=Fold&header&target=play", ["id"]),
    ],
)
def test_lists_choices_and_flags_are_taken_as_typed(client, query, names):
    assert ignored(client.put(f"/v1/models/w?target=play&{query}", data=WEATHER)) == names


def test_a_name_with_a_comma_stays_whole_in_appends_and_batches(trained):
    table = '"sky, at noon",wind,"note, free",play\nsun,weak,x,yes\n'
    assert trained.post("/v1/models/w/rows?ignore=note, free", data=table).status_code == 201
    answer = trained.post("/v1/models/w/classify?keep=note, free", data=table)
    assert '"note, free"' in answer.text.splitlines()[0]


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("rows?sheet=a", WEATHER, "takes no parameter 'sheet'"),
        ("rows?decimal=comma", ROWS, "takes no parameter 'decimal'"),
        ("rows?totals=drop", ROWS, "takes no parameter 'totals'"),
        ("rows?case=fold&case=keep", WEATHER, "'case' is given as 'fold', 'keep'"),
        ("rows?header=maybe", WEATHER, "'header' must be true or false"),
        ("rows?decimal=dot", WEATHER, "'decimal' must be one of 'point', 'comma'"),
        ("retrain?m=nan", {}, "'m'"),
        ("retrain?ignroe=id", {}, "Did you mean 'ignore'"),
        ("evaluate?ignore=id", {"folds": 2}, "takes no parameter 'ignore'"),
        ("fit?totals=drop", ROWS, "takes no parameter 'totals'"),
        ("classify?sheet=a", WEATHER, "takes no parameter 'sheet'"),
    ],
)
def test_a_wrong_option_is_refused_by_name(trained, path, body, named):
    answer = trained.post(f"/v1/models/w/{path}", **{"data" if isinstance(body, str) else "json": body})
    assert (answer.status_code, answer.json["code"]) == (422, "invalid_request")
    assert named in answer.json["detail"]
    assert trained.get("/v1/models/w").json["version"] == 1


def test_a_refusal_tells_once_which_encoding_was_assumed(trained):
    answer = trained.post("/v1/models/w/rows", data="größe,play\n1,yes\n".encode("cp1252"))
    assert answer.json["detail"].count("read as Windows-1252") == 1
