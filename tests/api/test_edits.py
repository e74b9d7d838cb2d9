"""PATCH, and exports with labelled rows. An edit is right if it has the digest of the same upload."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.random_models import random_network

URL = "/v1/models/m"
VARIABLES = {
    "Flu": {"table": [0.1, 0.9], "title": "Influenza", "position": [1, 2], "role": "target"},
    "Level": {"states": ["low", "high"], "intervals": [0, 5, 10], "table": [0.25, 0.75]},
    "Cough": {"parents": ["Flu", "Level"], "table": [[0.95, 0.05], [0.8, 0.2], [0.6, 0.4], [0.1, 0.9]]},
    "Never": {"table": [0, 1]},
    "Blank": {"parents": ["Never"], "table": [[0, 0], [0.3, 0.7]]},
    "Copy": {"parents": ["Never", "Flu"], "outcomes": [None, None, True, False]},
    "Ill": {"parents": ["Cough", "Flu"], "formula": "Flu or Cough"},
    "Tired": {"parents": ["Flu", "Cough"], "noisy_or": {"leak": 0.5, "causes": {"Flu": 0.5, "Cough": 0.75}}},
    "Fever": {
        "states": ["none", "high"],
        "noisy_max": {"absent": "none", "causes": {"Flu": {"true": {"high": 0.5}}}},
    },
    "Treat": {"parents": ["Cough"], "decision": True},
}
UTILITIES = {"Health": {"parents": ["Flu", "Treat"], "table": [5, -10, -1, 0], "weight": 2, "title": "Well"}}
HALVES = [0.5, 0.5]


def document(changes=None, **top):
    """The network above, with whole entries replaced, added or removed."""
    entries = copy.deepcopy(VARIABLES | UTILITIES) | (changes or {})
    listed = [{"name": name, **entry} for name, entry in entries.items() if entry is not None]
    return {
        "kind": "network",
        "title": "Clinic",
        "variables": [entry for entry in listed if entry["name"] not in ("Health", "Price")],
        "utilities": [entry for entry in listed if entry["name"] in ("Health", "Price")],
        **top,
    }


def row(chance, **given):
    return {"given": given, "probabilities": {"true": chance}}


def changed(name, **fields):
    return {name: (VARIABLES | UTILITIES)[name] | fields}


def variables(**entries):
    return {"variables": entries}


def versions(client):
    return [each["version"] for each in client.get(f"{URL}/versions").json["versions"]]


@pytest.fixture
def clinic(client):
    assert client.put(URL, json=document()).status_code == 201
    return client


COUGH = changed("Cough", table=[[0.95, 0.05], [0.8, 0.2], [0.25, 0.75], [0.1, 0.9]])
EDITS = {
    "a row": (variables(Cough={"rows": [row(0.25, Flu="false", Level="low")]}), COUGH),
    "a row by number and boolean": (variables(cough={"rows": [row(0.25, level=3.5, Flu=False)]}), COUGH),
    "a root's row": (variables(Flu={"rows": [row(0.5)]}), changed("Flu", table=HALVES)),
    "a tiny chance": (variables(Flu={"rows": [row(1e-30)]}), changed("Flu", table=[1e-30, 1])),
    "fields": (variables(Flu={"title": None, "cost": 3}), changed("Flu", title=None, cost=3)),
    "fields beside blank rows": (
        variables(Blank={"title": "b"}, Copy={"title": "c"}, Ill={"title": "i"}, Fever={"title": "f"}),
        {name: VARIABLES[name] | {"title": name[0].lower()} for name in ("Blank", "Copy", "Ill", "Fever")},
    ),
    "a blank row filled": (
        variables(Blank={"rows": [row(0.5, Never=True)]}),
        changed("Blank", table=[HALVES, [0.3, 0.7]]),
    ),
    "a certain row of outcomes": (
        variables(Copy={"rows": [row(1, Never=False, Flu=False)]}),
        changed("Copy", outcomes=[None, None, True, True]),
    ),
    "an uncertain row of outcomes": (
        variables(Copy={"rows": [row(0.5, Never=False, Flu=False)]}),
        changed("Copy", outcomes=None, table=[[0, 0], [0, 0], [1, 0], HALVES]),
    ),
    "a row of a formula": (
        variables(Ill={"rows": [row(0.5, Flu=False, Cough=True)]}),
        changed("Ill", formula=None, table=[[1, 0], HALVES, [1, 0], [0, 1]]),
    ),
    "a row of a gate": (
        variables(Tired={"rows": [row(0, Flu=False, Cough=False)]}),
        {"Tired": {"parents": ["Flu", "Cough"], "table": [15 / 16, 1 / 16, 0.75, 0.25, 7 / 8, 1 / 8, 0, 1]}},
    ),
    "a formula for a table": (variables(Blank={"formula": "Flu"}), {"Blank": {"formula": "Flu"}}),
    "a table for a decision": (
        variables(Treat={"table": [HALVES, HALVES]}),
        changed("Treat", decision=None, table=[HALVES, HALVES]),
    ),
    "a decision's parents": (variables(Treat={"parents": None}), changed("Treat", parents=[])),
    "states with their tables": (
        variables(Level={"states": ["any"], "intervals": None, "table": [1]}, Cough={"table": HALVES * 2}),
        {"Level": {"states": ["any"], "table": [1]}} | changed("Cough", table=HALVES * 2),
    ),
    "states under a formula and a gate": (
        variables(Cough={"states": ["no", "yes"], "table": HALVES * 4}),
        changed("Cough", states=["no", "yes"], table=HALVES * 4),
    ),
    "a parent removed": (
        variables(Level=None, Cough={"parents": ["Flu"], "rows": [row(1, Flu=True), row(0, Flu=False)]}),
        {"Level": None, "Cough": {"parents": ["Flu"], "table": [1, 0, 0, 1]}},
    ),
    "new variables": (
        variables(Cough2={"table": HALVES}, Coughs={"name": "Coughs", "formula": "Cough2"}),
        {"Cough2": {"table": HALVES}, "Coughs": {"formula": "Cough2"}},
    ),
    "weights": (variables(Flu={"table": [3, 3]}) | {"normalize": True}, changed("Flu", table=HALVES)),
    "a utility's row": (
        {"utilities": {"Health": {"rows": [{"given": {"Flu": True, "Treat": False}, "value": -7}]}}},
        changed("Health", table=[5, -7, -1, 0]),
    ),
    "a utility's weight": ({"utilities": {"Health": {"weight": None}}}, changed("Health", weight=1)),
    "one utility for another": (
        {"utilities": {"Health": None, "Price": {"parents": ["Treat"], "table": [-1, 0]}}},
        {"Health": None, "Price": {"parents": ["Treat"], "table": [-1, 0]}},
    ),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_stores_what_the_whole_document_would(clinic, case):
    edit, changes = EDITS[case]
    answer = clinic.patch(URL, json=edit)
    assert answer.status_code == 201, answer.text
    assert answer.json["digest"] == clinic.put("/v1/models/whole", json=document(changes)).json["digest"]


def test_the_title_changes_and_tables_can_be_left_to_be_fitted(clinic):
    edit = variables(Flu={"table": None}) | {"title": None, "description": "d", "structure_only": True}
    clinic.patch(URL, json=edit)
    answer = clinic.patch(URL, json=variables(Age={"parents": ["Flu"]}))
    changes = changed("Flu", table=None, states=["true", "false"]) | {"Age": {"parents": ["Flu"]}}
    whole = document(changes, title=None, description="d", structure_only=True)
    assert answer.json["digest"] == clinic.put("/v1/models/whole", json=whole).json["digest"]
    assert clinic.patch(URL, json=variables(Other={"title": "t"})).json["code"] == "unknown_variable"


@pytest.mark.parametrize(
    "edit",
    [
        {},
        variables(Flu={}, Cough={"rows": []}, Blank={"decision": False}),
        variables(Cough={"parents": ["flu", "level"], "rows": [row(0.95, Flu=True, Level=0)]}),
        variables(Tired={"rows": [row(0.75, Flu=True, Cough=False)]}),
        variables(Tired={"noisy_or": {"leak": 0.5, "causes": {"Cough": 0.75, "Flu": 0.5}}}),
        variables(Ill={"formula": "Flu or Cough"}),
        {"variables": VARIABLES, "utilities": UTILITIES},
    ],
)
def test_an_edit_that_changes_nothing_makes_no_version(clinic, edit):
    answer = clinic.patch(URL, json=edit)
    assert (answer.status_code, answer.json["version"], answer.json["warnings"]) == (200, 1, [])


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (variables(Tired={"rows": [row(0, Flu=True, Cough=True)]}), "in place of its 'noisy_or'"),
        (variables(Tired={"noisy_or": {"causes": {"Flu": 0.9}}}), "no longer depends on 'Cough'"),
        (variables(Cuogh={"parents": [], "table": HALVES}), "new variable, beside 'Cough'"),
        (variables(Flu={"table": [0.5, 0.499]}), "rescaled"),
    ],
)
def test_a_surprise_is_warned_of(clinic, edit, words):
    (warning,) = clinic.patch(URL, json=edit).json["warnings"]
    assert words in warning


ONE_ROW = {"rows": [row(0.5, Flu=True, Level="low")]}


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        (variables(Cuogh=ONE_ROW), "unknown_variable", "Did you mean 'Cough'"),
        (variables(Nevr={"table": HALVES}), "unknown_variable", "Did you mean 'Never'"),
        (variables(Nevr=None), "unknown_variable", "Did you mean 'Never'"),
        (variables(Xyz={"title": "t"}), "unknown_variable", "To add it"),
        (variables(Health=None), "unknown_variable", "under 'utilities'"),
        ({"utilities": {"Helth": {"weight": 1}}}, "unknown_variable", "Did you mean 'Health'"),
        (variables(Flu={"titel": "t"}), "invalid_request", "Did you mean 'title'"),
        (variables(Flu={}, flu=None), "invalid_request", "twice"),
        (variables(Flu={"name": "Grippe"}), "invalid_request", "cannot rename"),
        (variables(Flu=0), "invalid_request", "must be an object"),
        ({"variables": [{"name": "Flu"}]}, "invalid_request", "PUT"),
        (variables(Treat=None), "invalid_model", "parent of 'Health'"),
        (variables(Never=None), "invalid_model", "parent of 'Blank', 'Copy'"),
        (variables(Never={"states": ["false", "true"]}), "invalid_model", "'Never', 'Blank', 'Copy'"),
        (variables(Treat={"states": ["a", "b"]}), "invalid_model", "numbers of 'Health'"),
        (variables(Level={"states": ["high", "low"]}), "invalid_model", "intervals or values"),
        (variables(Cough={"parents": ["Level", "Flu"]}), "invalid_model", "parents of 'Cough' change"),
        (variables(Cough={"parents": ["Level", "Flu"], **ONE_ROW}), "invalid_model", "all of its rows"),
        ({"utilities": {"Health": {"parents": ["Treat", "Flu"]}}}, "invalid_model", "parents of 'Health'"),
        (variables(Flu={"parents": ["Ill"], "table": HALVES * 2}), "invalid_model", "cycle"),
        (variables(Flu={"table": None}), "invalid_model", "no table for 'Flu'"),
        (variables(Flu={"table": HALVES, "rows": []}), "invalid_model", "Keep one"),
        (variables(Tired={"noisy_or": {"leak": 0.1}}), "invalid_model", "same causes as parents"),
        (variables(Never={"table": HALVES}), "invalid_model", "can occur"),
        (variables(Treat={"rows": [row(1, Cough=True)]}), "invalid_model", "is missing"),
        (variables(Cough={"rows": [row(0.5, Flu=True)]}), "invalid_model", "no state for 'Level'"),
        (variables(Cough={"rows": [row(0.5, Flu=True, Level=11)]}), "invalid_model", "no state for 11"),
        (variables(Cough={"rows": [row(1.5, Flu=True, Level=1)]}), "invalid_model", "sums to 1.5"),
        (variables(Cough={"rows": ONE_ROW["rows"] * 2}), "invalid_model", "earlier row"),
    ],
)
def test_a_bad_edit_is_named_and_stores_nothing(clinic, edit, code, words):
    answer = clinic.patch(URL, json=edit).json
    assert answer["code"] == code and words in answer["detail"], answer
    assert versions(clinic) == [1]


def test_a_gate_too_wide_to_write_out_is_refused(client):
    names = [f"C{number}" for number in range(70)]
    gate = {"name": "G", "noisy_or": {"causes": dict.fromkeys(names, 0.5)}}
    roots = [{"name": name, "table": HALVES} for name in names]
    client.put(URL, json={"kind": "network", "variables": [*roots, gate]})
    answer = client.patch(URL, json=variables(G={"rows": [row(0.5, **dict.fromkeys(names, False))]})).json
    assert answer["code"] == "too_large" and "new 'noisy_or'" in answer["detail"]


def test_only_a_networks_name_takes_an_edit(clinic):
    clinic.put("/v1/models/c?target=y", data="a,y\nu,p\nv,q\n")
    clinic.put("/v1/models/j", json={"kind": "joint", "variables": [{"name": "A"}], "table": HALVES})
    for ref, words in (("c", "c/retrain"), ("j", "PUT"), ("m@1", "m?base=1")):
        answer = clinic.patch(f"/v1/models/{ref}", json={"title": "t"})
        assert answer.status_code == 422 and words in answer.json["detail"]
    assert clinic.patch("/v1/models/none", json={}).status_code == 404
    assert "PATCH" in clinic.options(URL).headers["Allow"]
    assert 'method="PATCH"' in clinic.get("/metrics").text
    for path in ("c/export?tables=rows", "m/export?tables=rows&format=bif", "m/export?tables=row"):
        assert clinic.get(f"/v1/models/{path}").json["code"] == "invalid_request"


def test_base_if_match_and_replays(each_client):
    first = each_client.put(URL, json=document())
    once = {"Idempotency-Key": "once", "If-Match": first.headers["ETag"]}
    removed = each_client.patch(URL, json=variables(Fever=None), headers=once)
    again = each_client.patch(URL, json=variables(Fever=None), headers=once)
    assert (removed.status_code, again.status_code, again.json) == (201, 200, removed.json)
    assert each_client.patch(URL, json={"title": "t"}, headers=once).status_code == 409
    assert each_client.patch(URL, json={"title": "t"}, headers={"If-Match": '"1"'}).status_code == 412
    branched = each_client.patch(f"{URL}?base=1", json={"title": "t"}, headers={"If-Match": '"1"'})
    assert branched.json["variables"] == first.json["variables"]
    assert versions(each_client) == [3, 2, 1]


def test_concurrent_edits_of_one_table_all_land(each_client):
    states = list("abcdefgh")
    root = {"name": "A", "states": states, "table": [1 / 8] * 8}
    child = {"name": "B", "parents": ["A"], "table": HALVES * 8}
    each_client.put(URL, json={"kind": "network", "variables": [root, child]})

    def edit(state):
        client = each_client.application.test_client()
        return client.patch(URL, json=variables(B={"rows": [row(1, A=state)]})).status_code

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(edit, states)) == [201] * 8
    assert each_client.get(f"{URL}/export").json["variables"][1]["table"] == [[1, 0]] * 8


@pytest.mark.parametrize("seed", [None, *range(12)])
def test_labelled_rows_upload_again_and_paste_into_an_edit(client, seed):
    first = client.put(URL, json=document() if seed is None else random_network(random.Random(seed)).document)
    assert first.status_code == 201
    exported = client.get(f"{URL}/export?tables=rows")
    assert b'"table"' not in exported.data
    assert client.put("/v1/models/again", data=exported.data).json["digest"] == first.json["digest"]
    edit = {
        field: {each["name"]: {"rows": each["rows"][::2]} for each in exported.json[field] if "rows" in each}
        for field in exported.json.keys() & {"variables", "utilities"}
    }
    assert client.patch(URL, json=edit).status_code == 200


@pytest.mark.parametrize("limit", [{"memory_bytes": 1_000_000}, {"body_bytes": 100_000}])
def test_labelled_rows_past_a_limit_are_refused(make_client, limit):
    client, names = make_client(**limit), [f"Cause{number}" for number in range(11)]
    wide = {"name": "Wide", "parents": names, "table": HALVES * 2**11}
    client.put(
        URL, json={"kind": "network", "variables": [*({"name": n, "table": HALVES} for n in names), wide]}
    )
    assert client.get(f"{URL}/export?tables=rows").json["code"] == "too_large"
    assert client.get(f"{URL}/export").status_code == 200


def test_one_row_of_munin_changes_and_changes_back(client, data_folder):
    first = client.put(URL, data=(data_folder / "networks/munin.bif.gz").read_bytes()).json
    largest = max(
        client.get(f"{URL}/export?tables=rows").json["variables"], key=lambda each: len(each["rows"])
    )
    name, old = largest["name"], largest["rows"][20]
    new = old | {"probabilities": dict.fromkeys(largest["states"], 1 / len(largest["states"]))}
    assert client.patch(URL, json={"variables": {name: {"rows": [new]}}}).json["digest"] != first["digest"]
    assert client.patch(URL, json={"variables": {name: {"rows": [old]}}}).json["digest"] == first["digest"]
