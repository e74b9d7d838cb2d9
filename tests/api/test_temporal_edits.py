"""PATCH and diff on temporal networks. An edit must give the digest of the document that it describes."""

import copy

import pytest
from sqlalchemy import select

from beliefd.store.tables import chunks

STAYS, HALF = [[0.7, 0.3], [0.3, 0.7]], [0.5, 0.5]
FOUR = [*STAYS, HALF, HALF]
BASE = {
    "kind": "network",
    "slices": 3,
    "variables": [
        {"name": "Rain", "table": HALF, "transition": {"previous": ["Rain"], "table": STAYS}},
        {"name": "Coat", "parents": ["Rain"], "table": STAYS},
        {
            "name": "Wet",
            "table": HALF,
            "transition": {"noisy_or": {"causes": {"Wet": 0.5, "Rain[t-1]": 0.9}}},
        },
    ],
    "utilities": [
        {
            "name": "Mood",
            "parents": ["Wet"],
            "table": [0, 1],
            "transition": {"previous": ["Wet"], "table": [0, 1, 2, 3]},
        }
    ],
}
SEASON = {"name": "Season", "time": "static", "table": HALF}
THREE = [[0.5, 0.25, 0.25]] * 3


@pytest.fixture
def api(client):
    assert client.put("/v1/models/m", json=BASE).status_code == 201
    return client


def document_with(changes):
    """By name, the fields that replace their like, or None."""
    document = copy.deepcopy(BASE) | {"slices": changes.get("slices", 3)}
    for field in ("variables", "utilities"):
        entries = {each["name"]: each for each in document[field]}
        for name, entry in changes.get(field, {}).items():
            entries[name] = entry and entries.get(name, {"name": name}) | entry
        document[field] = list(filter(None, entries.values()))
    return document


def variables(**entries):
    return {"variables": entries}


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        ({}, None),
        ({"slices": 9}, None),
        (variables(Rain={"table": [0.1, 0.9], "title": "R"}), None),
        (variables(Rain={"transition": None}), None),
        (variables(Coat={"time": "last"}), None),
        (variables(Coat=None), None),
        (variables(Coat={"transition": {"previous": ["Coat"], "table": FOUR}}), None),
        (variables(Coat={"transition": {"formula": "Coat or Rain"}}), None),
        (variables(New={"table": HALF, "transition": {"previous": ["New"], "table": STAYS}}), None),
        ({"variables": {"Wet": None}, "utilities": {"Mood": None}}, None),
        ({"utilities": {"Mood": {"transition": None, "time": "last"}}}, None),
        ({"utilities": {"Mood": {"weight": 2}}}, None),
        (
            variables(
                rain={"transition": {"rows": [{"given": {"Rain": False}, "probabilities": {"true": 0.5}}]}}
            ),
            variables(Rain={"transition": {"previous": ["Rain"], "table": [STAYS[0], HALF]}}),
        ),
        (
            {
                "utilities": {
                    "Mood": {
                        "transition": {"rows": [{"given": {"Wet": True, "Wet[t-1]": False}, "value": 7}]}
                    }
                }
            },
            {"utilities": {"Mood": {"transition": {"previous": ["Wet"], "table": [0, 7, 2, 3]}}}},
        ),
        (
            variables(
                Season=SEASON, Rain={"parents": ["Season"], "table": STAYS, "transition": {"table": FOUR}}
            ),
            variables(
                Season=SEASON,
                Rain={
                    "parents": ["Season"],
                    "table": STAYS,
                    "transition": {"previous": ["Rain"], "table": FOUR},
                },
            ),
        ),
        (
            variables(
                Rain={
                    "states": [*"abc"],
                    "table": THREE[0],
                    "transition": {"previous": ["Rain"], "table": THREE},
                },
                Coat={"table": FOUR[:3]},
                Wet={"transition": {"previous": ["Wet"], "table": STAYS}},
            ),
            None,
        ),
    ],
)
def test_an_edit_gives_the_document_that_it_describes(api, edit, changes):
    edited = api.patch("/v1/models/m", json=edit).json
    assert (
        edited.get("digest") == api.put("/v1/models/n", json=document_with(changes or edit)).json["digest"]
    ), edited


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (variables(Rain=None, Coat=None), "'Wet[t]'"),
        (variables(Rain={"states": ["false", "true"], "table": HALF}, Coat={"table": STAYS}), "'Rain[t]'"),
        (variables(Season=SEASON, Rain={"parents": ["Season"], "table": STAYS}), "'Rain[t]'"),
        (variables(Rain={"transition": {"previous": ["Coat"]}}), "'Rain[t]'"),
        (variables(Rain={"time": "static"}), "no transition"),
        (variables(Coat={"transition": {"previous": ["Coat"]}}), "no table"),
        (variables(Rian={"transition": None}), "Did you mean 'Rain'"),
        ({"slices": 10**9}, "Lower 'slices'"),
    ],
)
def test_no_transition_keeps_numbers_that_were_for_something_else(api, edit, words):
    assert words in api.patch("/v1/models/m", json=edit).json["detail"]


def test_an_edit_makes_a_network_temporal_and_ordinary_again(client):
    client.put("/v1/models/m", json={"kind": "network", "variables": [{"name": "Rain", "table": HALF}]})
    digest = client.post("/v1/models/m/fit", data="Rain\ntrue\n").json["digest"]
    edited = client.patch(
        "/v1/models/m", json=variables(Rain={"transition": {"previous": ["Rain"], "table": STAYS}})
    ).json
    assert (edited["slices"], "keeps no rows" in edited["warnings"][0]) == (2, True)
    assert client.get("/v1/models/m/diff").json["tables"] == ["Rain[t]"]
    assert (
        client.patch("/v1/models/m", json=variables(Rain={"transition": None}) | {"slices": None}).json[
            "digest"
        ]
        == digest
    )


def test_diff_compares_each_table_once(api):
    edit = variables(
        Rain={"transition": {"table": [[0.9, 0.1], STAYS[1]]}},
        Coat={"time": "last"},
        Wet={"transition": None},
    )
    api.patch("/v1/models/m", json=edit | {"slices": 4})
    diff = api.get("/v1/models/m/diff").json
    assert (diff["tables"], diff["entries_changed"], diff["slices"]) == (
        ["Rain[t]", "Wet[t]"],
        2,
        {"before": 3, "after": 4},
    )
    assert diff["entries"][0]["given"] == {"Rain[t-1]": "true"}
    assert [(each["variable"], each["time"]["after"]) for each in diff["variables"]["changed"]] == [
        ("Coat", "last")
    ]
    assert (diff["variables"]["added"], diff["variables"]["removed"]) == ([], [])
    assert diff["arcs"]["removed"] == [{"from": f"{name}[t-1]", "to": "Wet[t]"} for name in ("Rain", "Wet")]
    assert {each["variable"]: each["distance"] for each in diff["marginals"]}["Rain[1]"] == pytest.approx(0.1)


def test_a_network_that_is_made_temporal_does_not_keep_its_rows_from_being_erased(client):
    client.put("/v1/models/m", json={"kind": "network", "variables": [{"name": "Rain", "table": HALF}]})
    client.post("/v1/models/m/fit", data="Rain\ntrue\n")
    edit = variables(Rain={"transition": {"previous": ["Rain"], "table": STAYS}})
    warnings = client.patch("/v1/models/m", json=edit).json["warnings"]
    assert client.delete("/v1/models/m@2").status_code == 204
    with client.application.services.store.database.reading() as connection:
        assert connection.scalars(select(chunks.c.added_by)).all() == []
    assert len(warnings) == 1
