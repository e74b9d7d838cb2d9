import json
import re
from pathlib import Path

import numpy as np
import pytest

from beliefd.errors import InvalidModel, InvalidRequest, MalformedBody, TooLarge
from beliefd.formats.documents.schemas import JointDocument, NetworkDocument
from beliefd.limits import Limits
from tests.formats.support import export, network_of, random_document, read, table_of, upload

EXAMPLES = Path(__file__).parents[2] / "examples"
FLU = {"name": "Flu", "table": [0.25, 0.75]}
SEASON = {"name": "Season", "states": ["winter", "spring", "summer"], "table": [0.5, 0.25, 0.25]}
FEVER = {"name": "Fever", "states": ["none", "mild", "high"]}


def joint_of(**fields):
    return {"kind": "joint", "variables": [{"name": "A"}, {"name": "B", "states": [1, 2, 3]}], **fields}


def given_flu(*rows):
    rows = [{"given": {"Flu": state}, "probabilities": chances} for state, chances in rows]
    return network_of(FLU, FEVER | {"parents": ["Flu"], "rows": rows})


def test_rows_go_by_their_labels_and_one_state_takes_the_remainder():
    network = read(given_flu((False, {"high": 0.125, "mild": 0.25}), ("true", {"none": 0.5, "high": 0.5})))
    assert table_of(network, "Fever") == [[0.5, 0, 0.5], [0.625, 0.25, 0.125]]


def test_binary_rounding_leaves_no_remainder_but_a_tiny_one_survives():
    rows = [{"probabilities": {"a": 0.7, "b": 0.2, "c": 0.1}}]
    assert table_of(read(network_of({"name": "X", "states": list("abcd"), "rows": rows})), "X")[0][3] == 0
    rows = [{"probabilities": {"true": 1 - 2**-53}}]
    assert table_of(read(network_of({"name": "X", "rows": rows})), "X")[0][1] == 2**-53


@pytest.mark.parametrize("shape", [(12,), (6, 2), (2, 3, 2)])
def test_a_table_may_be_flat_or_nested(shape):
    rows = np.array([[count / 8, 1 - count / 8] for count in range(6)])
    cold = {"name": "Cold", "parents": ["Flu", "Season"], "table": rows.reshape(shape).tolist()}
    assert table_of(read(network_of(cold, FLU, SEASON)), "Cold") == rows.tolist()


def test_numbers_and_booleans_become_text_as_states():
    network = read(network_of({"name": "X", "states": [1, 2.5, True, "None"], "outcomes": [2.5]}))
    assert network.variables[0].states == ("1", "2.5", "true", "None")
    assert table_of(network, "X") == [[0, 1, 0, 0]]


def test_noisy_or_follows_the_listed_order_of_parents():
    gate = {"name": "G", "parents": ["B", "Flu"], "noisy_or": {"causes": {"Flu": 0.5, "B": 0.25}}}
    network = read(network_of(FLU, FLU | {"name": "B"}, gate))
    assert [row[0] for row in table_of(network, "G")] == [0.625, 0.25, 0.5, 0]


def test_noisy_max_gives_remainders_to_the_absent_state():
    gate = {"absent": "none", "leak": {"mild": 0.5}, "causes": {"Flu": {"true": {"high": 0.5, "mild": 0.25}}}}
    network = read(network_of(FLU, FEVER | {"noisy_max": gate}))
    assert table_of(network, "Fever") == [[0.125, 0.375, 0.5], [0.5, 0.5, 0]]


def test_joint_rows_left_out_are_zero():
    rows = [
        {"assignment": {"B": 3, "A": False}, "probability": 3},
        {"assignment": {"A": True, "B": "2"}, "probability": 1},
    ]
    assert read(joint_of(rows=rows, normalize=True)).probabilities.tolist() == [0, 0.25, 0, 0, 0, 0.75]


def test_a_field_that_is_null_is_as_if_left_out():
    nulls = dict.fromkeys(["states", "title", "position", "parents", "rows", "formula", "noisy_or"])
    assert export(read(network_of(FLU | nulls, normalize=None))) == export(read(network_of(FLU)))


def test_options_may_come_in_the_query_string():
    document = {"variables": [{"name": "A", "table": [3, 1]}]}
    network = read(document, kind="network", normalize="true", title="Coin")
    assert (table_of(network, "A"), network.title) == ([[0.75, 0.25]], "Coin")


def test_rounding_is_rescaled_with_a_warning():
    assert "sums to 0.999" in upload(network_of(FEVER | {"table": [0.333] * 3})).warnings[0]


def many_tables(*rows):
    """Tables of different shapes, and then one with these rows."""
    return network_of(
        FLU, SEASON, {"name": "Cold", "parents": ["Season"], "table": rows}, FLU | {"name": "Z"}
    )


def test_each_table_is_judged_by_its_own_worst_row():
    document = many_tables([0.5, 0.501], [0.5, 0.5], [0.5, 0.495])
    document["variables"][0] = FLU | {"table": [0.25, 0.752]}
    uploaded = upload(document)
    assert uploaded.warnings == [
        "The table of 'Flu' sums to 1.002, and was rescaled to 1.",
        "Row 3 of 'Cold' (Season = summer) sums to 0.995, and was rescaled to 1.",
    ]
    assert table_of(uploaded.model, "Cold")[0] == pytest.approx([500 / 1001, 501 / 1001], rel=1e-12)
    assert table_of(uploaded.model, "Season") == [SEASON["table"]]


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize(
    ("bad", "normalize", "words"),
    [
        ([-1, 2], False, "holds -1"),
        ([2, -1], True, "holds -1"),
        ([0, 0], True, "sums to 0"),
        ([1, 1], False, "sums to 2"),
    ],
)
def test_a_bad_row_is_found_among_many_tables(row, bad, normalize, words):
    rows = [bad if count == row else [0.5, 0.5] for count in range(3)]
    with pytest.raises(InvalidModel, match=f"^Row {row + 1} of 'Cold' .* {words}") as refusal:
        read(many_tables(*rows) | {"normalize": normalize})
    assert refusal.value.extra["variable"] == "Cold"


def test_a_long_row_is_rescaled_only_once():
    weights = np.random.default_rng(1).random(200_000)
    variables = [{"name": "A", "states": list(range(400))}, {"name": "B", "states": list(range(500))}]
    exported = export(read(joint_of(variables=variables, table=weights.tolist(), normalize=True)))
    assert export(read(exported)) == exported


@pytest.mark.parametrize(
    ("parents", "cycle"),
    [
        ({"A": ["A"]}, "'A' → 'A'"),
        ({"Below": ["B"], "Top": [], "A": ["Top", "C"], "B": ["A"], "C": ["B"]}, "'B' → 'C' → 'A' → 'B'"),
    ],
)
def test_a_cycle_is_named_along_its_arcs_and_without_what_hangs_from_it(parents, cycle):
    variables = [{"name": name, "parents": own} for name, own in parents.items()]
    with pytest.raises(InvalidModel, match=f"cycle: {cycle}\\. "):
        read(network_of(*variables, structure_only=True))


@pytest.mark.parametrize(
    ("document", "problem", "words"),
    [
        (
            network_of(FLU | {"parent": ["X"]}),
            InvalidRequest,
            "'Flu' has the unknown field 'parent'.*'parents'",
        ),
        (network_of(FLU, normalise=True), InvalidRequest, "unknown field 'normalise'"),
        (network_of(FLU, normalize="no"), InvalidRequest, "'normalize' must be true or false"),
        ({"variables": [FLU]}, InvalidRequest, "needs a 'kind'"),
        ({"kind": "network"}, InvalidRequest, "needs the field 'variables'"),
        (network_of({"table": [1]}), InvalidRequest, "Variable 1 needs the field 'name'"),
        (network_of(FLU | {"table": [True, False]}), InvalidRequest, "'Flu': entry 1 must be a number"),
        (network_of(FLU | {"table": [0.5, "0.5"]}), InvalidRequest, "entry 2 must be a number"),
        (network_of(FLU | {"states": "ab"}), InvalidRequest, "'states' must be a list"),
        (network_of(FLU | {"states": [None, 1]}), InvalidRequest, "a state must be text"),
        (network_of(FLU | {"position": [1]}), InvalidRequest, "'position' must be two numbers"),
        (network_of(FLU | {"states": [1, "1"]}), InvalidModel, "state '1' twice"),
        (network_of(FLU | {"table": [float("nan"), 1]}), InvalidModel, "'Flu' holds nan"),
        (network_of(FLU | {"table": [-0.5, 1.5]}), InvalidModel, "'Flu' holds -0.5"),
        (network_of(FLU | {"table": [[1, 0], [1]]}), InvalidModel, "2 entries in row 1 but 1 in row 2"),
        (network_of(FLU | {"formula": "true"}), InvalidModel, "has 'table' and 'formula'"),
        (network_of(FLU | {"parents": ["Flue"]}), InvalidModel, "no variable 'Flue'.*'Flu'"),
        (network_of({"name": "Flu"}), InvalidModel, "structure_only"),
        (network_of(FLU, FEVER | {"parents": ["Flu"], "table": [[0.5] * 2] * 3}), InvalidModel, "2 × 3"),
        (given_flu(("true", {"none": 1, "mild": 0})), InvalidModel, r"\(Flu = false\) is missing"),
        (
            given_flu(*[("true", {"none": 1, "mild": 0})] * 2),
            InvalidModel,
            "Row 2 of 'Fever' is given the same",
        ),
        (given_flu(("true", {"none": 1})), InvalidModel, "leaves out 'mild', 'high'"),
        (given_flu(("true", {"none": 1, "None": 0})), InvalidModel, "one state of 'Fever' twice"),
        (given_flu(("maybe", {})), InvalidModel, "Row 1 of 'Fever'.*no state 'maybe'"),
        (given_flu(*[(s, {"none": 1, "mild": 0.5}) for s in (True, False)]), InvalidModel, "sums to 1.5"),
        (given_flu(("true", {"none": 3, "mild": 1})) | {"normalize": True}, InvalidModel, "no remainder"),
        (network_of(FLU, FEVER | {"noisy_max": {"absent": "mild"}}), InvalidModel, "first or last"),
        (network_of(FLU, FEVER | {"noisy_max": {}}), InvalidRequest, "needs the field 'absent'"),
        (network_of(FLU, {"name": "G", "parents": ["Flu"], "noisy_or": {}}), InvalidModel, "same causes"),
        (network_of(FLU, {"name": "G", "noisy_or": {"causes": {"Flu": 1, "flu": 0}}}), InvalidModel, "twice"),
        (
            network_of(FLU, {"name": "G", "noisy_or": {"lek": 0.1}}),
            InvalidRequest,
            "Variable 'G': 'noisy_or' has the unknown field 'lek'. Did you mean 'leak'",
        ),
        (
            network_of(FLU, {"name": "G", "noisy_or": {"causes": {"_schema": "1"}}}),
            InvalidRequest,
            "Variable 'G': 'noisy_or.causes._schema' must be a number",
        ),
        (network_of(FLU, 3), InvalidRequest, "Variable 2 must be an object"),
        (network_of(FLU | {"parents": ["A", 1]}), InvalidRequest, r"'Flu': 'parents\[1\]' must be text"),
        (
            joint_of(rows=[{"assignment": {}, "probability": chance} for chance in (0.5, 0.5, "0")]),
            InvalidRequest,
            r"'rows\[2\].probability' must be a number",
        ),
        (joint_of(), InvalidModel, "as 'table' or as 'rows'"),
        (joint_of(table=[[0.1, 0.1], [0.2, 0.2], [0.2, 0.2]]), InvalidModel, "nested as 3 × 2"),
        (joint_of(rows=[{"assignment": {"A": True}, "probability": 1}]), InvalidModel, "no state for 'B'"),
        (joint_of(rows=[{"assignment": {"C": 1}, "probability": 1}]), InvalidModel, "Row 1 names 'C'"),
        ('{"kind": "joint",\n "table": [1,]}', MalformedBody, "line 2"),
        ('{"kind": "joint", "title": "\\ud800"}', MalformedBody, "line 1"),
        ('{"kind": "joint", "table": ' + "[" * 900 + "]" * 900 + "}", MalformedBody, "nested too deeply"),
        (
            '{"variables": [{"name": "a:b", "name": "c"}]}',
            InvalidRequest,
            "'name' is given twice in /variables/0",
        ),
        ('{"title": 1, "title": "\\u003a"}', InvalidRequest, "'title' is given twice"),
        ("[{}]", InvalidRequest, "must be a JSON object"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_faulty_document_is_refused_with_its_place(document, problem, words):
    with pytest.raises(problem, match=words):
        read(document)


def test_a_gate_is_measured_before_its_rows_are_made():
    wide = {"name": "Wide", "states": list(range(200)), "outcomes": [0]}
    gate = {"name": "G", "states": list(range(200)), "noisy_max": {"absent": 0, "causes": {"Wide": {}}}}
    with pytest.raises(TooLarge, match="40,000 numbers"):
        read(network_of(wide, gate), Limits(table_cells=1000))


def stored_documents():
    examples = [json.loads(path.read_text()) for path in sorted(EXAMPLES.glob("*.json"))]
    bits = [{"name": f"X{count}", "states": [0, 1]} for count in range(40)]
    rows = [{"assignment": {bit["name"]: state for bit in bits}, "probability": 0.5} for state in (1, 0)]
    described = FLU | {"title": "", "description": 'a\n"b"', "position": [1.5, -2]}
    return [
        *[example for example in examples if example["kind"] != "naive_bayes"],
        *map(random_document, range(20)),
        {"kind": "joint", "variables": bits, "rows": rows},
        network_of(
            described, {"name": "B", "parents": ["Flu"]}, structure_only=True, title="T", description="D"
        ),
    ]


def test_an_export_uploads_again_as_the_very_same_model(client):
    for document in stored_documents():
        first = client.put("/v1/models/m", json=document)
        again = client.put("/v1/models/m", data=client.get("/v1/models/m/export").data)
        assert (first.status_code, again.status_code) == (201, 200), first.json
        assert again.json["digest"] == first.json["digest"]


def test_the_published_schemas_accept_what_is_read_and_written():
    schemas = {"network": NetworkDocument(), "joint": JointDocument()}
    for document in stored_documents():
        schema = schemas[document["kind"]]
        assert schema.validate(document) == schema.validate(json.loads(export(read(document)))) == {}


def test_the_documents_in_the_manual_are_valid():
    manual = (EXAMPLES.parent / "docs/models.md").read_text()
    models = [read(text) for text in re.findall(r"```json\n(.*?)```", manual, re.DOTALL)]
    assert [model.kind for model in models] == ["network", "joint", "joint"]


GENES = {"joint": "gene,count\nAa,1\naa,3\nBb,4\n", "network": "gene,y\nAa,u\naa,v\nBb,u\n"}


@pytest.mark.parametrize("kind", GENES)
def test_an_export_keeps_that_letter_case_matters(client, kind):
    first = client.put(f"/v1/models/m?kind={kind}&case=keep", data=GENES[kind])
    again = client.put("/v1/models/again", data=client.get("/v1/models/m/export").data)
    assert again.json["digest"] == first.json["digest"]
    assert client.post("/v1/models/again/posterior", json={"evidence": {"gene": "bb"}}).status_code == 422


def test_an_edit_keeps_that_letter_case_matters(client):
    client.put("/v1/models/m?kind=network&case=keep", data=GENES["network"])
    assert client.patch("/v1/models/m", json={"variables": {"gene": {"title": "Gene"}}}).status_code == 201
    assert client.post("/v1/models/m/posterior", json={"evidence": {"gene": "bb"}}).status_code == 422
