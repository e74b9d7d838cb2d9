import numpy as np
import pytest

from beliefd.errors import InvalidRequest, TooLarge, UnsupportedModel
from tests.formats.support import (
    NAMES,
    ODD_PHRASES,
    WRITTEN_FORMATS,
    enumerated_marginals,
    export,
    meaning,
    network_of,
    random_document,
    read,
)

PLAIN_NAMES = ["Rain", "wet_grass", "X1", "X2", "Alarm", "z"]
PLAIN_STATES = ["low", "mid", "high", "s_1"]


def plain_network(seed):
    document = random_document(seed, PLAIN_NAMES, PLAIN_STATES, fewest_states=2)
    document["variables"][0] |= {"title": "A title", "description": "Words, more.", "position": [3, -4.5]}
    return read(document | {"title": "My net", "description": "About it."})


def many_causes(count, states=("true", "false")):
    causes = [{"name": f"C{cause}", "states": ["no", "yes"], "table": [0.9, 0.1]} for cause in range(count)]
    gate = {"leak": 0.125, "causes": {cause["name"]: 0.5 / (1 + place) for place, cause in enumerate(causes)}}
    return read(network_of(*causes, {"name": "Effect", "states": states, "noisy_or": gate}))


@pytest.mark.parametrize("format_name", WRITTEN_FORMATS)
def test_export_then_import_keeps_awkward_names_and_every_digit(format_name):
    for seed in range(60):
        network = read(random_document(seed, NAMES.get(format_name, ODD_PHRASES)))
        expected = meaning(network)
        if format_name == "uai":
            index = {name: str(position) for position, name in enumerate(expected)}
            expected = {
                index[name]: (tuple(map(str, range(len(states)))), tuple(map(index.get, parents)), rows)
                for name, (states, parents, rows) in expected.items()
            }
        assert meaning(read(export(network, format_name))) == expected, seed


@pytest.mark.parametrize("format_name", ["bif", "xmlbif", "xdsl", "net"])
def test_titles_descriptions_and_positions_survive(format_name):
    text = 'Says "hi"; 50% {or} <more> // é\nsecond line'
    first = {"name": "A", "table": [0.5, 0.5], "title": "The A", "description": text, "position": [10, -20]}
    second = {"name": "B", "table": [0.5, 0.5], "position": [300, 41]}
    network = read(network_of(first, second, title="My net", description=text))
    again = read(export(network, format_name))
    assert (again.title, again.description, again.variables) == ("My net", text, network.variables)


@pytest.mark.parametrize("format_name", ["bif", "xmlbif", "net"])
def test_a_structure_is_exported_without_tables(format_name):
    variables = [{"name": "A"}, {"name": "B", "parents": ["A"]}]
    network = read(network_of(*(each | {"states": ["on", "off"]} for each in variables), structure_only=True))
    assert export(read(export(network, format_name), structure_only="true")) == export(network)


@pytest.mark.parametrize("format_name", ["xdsl", "uai"])
def test_a_format_that_needs_tables_says_so(format_name):
    with pytest.raises(UnsupportedModel, match="needs a table for 'A'"):
        export(read(network_of({"name": "A"}, structure_only=True)), format_name)


@pytest.mark.parametrize(
    ("format_name", "name", "state", "named"),
    [
        ("net", "light-on", "a", "'light-on'"),
        ("net", "A", " a", "' a' of 'A'"),
        ("xdsl", "wet grass", "a", "'wet grass'"),
        ("xmlbif", "A", "a\x01", r"'a\\x01' of 'A'"),
        ("xmlbif", "A ", "a", "'A '"),
    ],
)
def test_a_name_that_a_format_cannot_hold_is_named(format_name, name, state, named):
    network = read(network_of({"name": name, "states": [state], "table": [1]}))
    with pytest.raises(UnsupportedModel, match=named):
        export(network, format_name)
    assert meaning(read(export(network, "bif"))) == meaning(network)


@pytest.mark.parametrize("format_name", WRITTEN_FORMATS)
@pytest.mark.parametrize("causes", [24, 100])
def test_a_gate_too_large_to_expand_is_refused(format_name, causes):
    with pytest.raises(TooLarge, match="'Effect'"):
        export(many_causes(causes, ("false", "true")), format_name)


def test_xdsl_keeps_large_gates_compact():
    assert len(export(many_causes(100), "xdsl")) < 50_000
    network = many_causes(10)
    assert b"<noisymax" in (data := export(network, "xdsl"))
    assert meaning(read(data)) == meaning(network)
    wide = {"name": "Wide", "states": list(range(600)), "outcomes": [0]}
    network = read(network_of(wide, {"name": "Odd", "parents": ["Wide"], "outcomes": [False, True] * 300}))
    assert b"<deterministic" in (data := export(network, "xdsl"))
    assert meaning(read(data)) == meaning(network)


def test_a_format_of_another_kind_of_model_is_refused():
    with pytest.raises(InvalidRequest, match="Its formats are 'json', 'csv'"):
        export(read({"kind": "joint", "variables": [{"name": "A"}], "table": [1, 0]}), "bif")


@pytest.mark.parametrize(("format_name", "extension"), [("bif", "bif"), ("xmlbif", "bifxml"), ("net", "net")])
def test_pyagrum_reads_our_files_to_the_same_marginals(tmp_path, format_name, extension):
    """It takes XDSL's parents in the wrong order, even from GeNIe, so pgmpy judges that format."""
    gum = pytest.importorskip("pyagrum")
    path = tmp_path / f"model.{extension}"
    for seed in range(8):
        network = plain_network(seed)
        path.write_bytes(export(network, format_name))
        inference = gum.LazyPropagation(gum.loadBN(str(path)))
        for name, marginal in enumerated_marginals(network).items():
            np.testing.assert_allclose(inference.posterior(name).toarray(), marginal, atol=1e-6)


@pytest.mark.parametrize("format_name", ["bif", "xmlbif", "xdsl", "net"])
@pytest.mark.slow
def test_pgmpy_reads_our_files_to_the_same_marginals(tmp_path, format_name):
    reader = getattr(pytest.importorskip("pgmpy.readwrite"), f"{format_name.upper()}Reader")
    elimination = pytest.importorskip("pgmpy.inference").VariableElimination
    for seed in range(1 if format_name == "bif" else 3):  # pgmpy takes seconds over each BIF file
        (path := tmp_path / "model").write_bytes(export(network := plain_network(seed), format_name))
        inference = elimination(reader(str(path)).get_model())
        for name, marginal in enumerated_marginals(network).items():
            np.testing.assert_allclose(
                inference.query([name], show_progress=False).values, marginal, atol=1e-9
            )


@pytest.mark.parametrize("extension", ["bif", "bifxml", "xdsl", "net", "uai"])
def test_we_read_pyagrums_files_to_the_same_marginals(tmp_path, extension):
    gum = pytest.importorskip("pyagrum")
    gum.initRandom(7)
    theirs = gum.fastBN("a[3]->c[2]<-b[3]->d[4]<-c;a->d")
    gum.saveBN(theirs, str(path := tmp_path / f"model.{extension}"))
    marginals, inference = enumerated_marginals(read(path.read_bytes())), gum.LazyPropagation(theirs)
    for name in theirs.names():
        ours = marginals[str(theirs.idFromName(name)) if extension == "uai" else name]
        np.testing.assert_allclose(ours, inference.posterior(name).toarray(), atol=1e-5)


@pytest.mark.parametrize("format_name", WRITTEN_FORMATS)
def test_a_table_may_have_more_parents_than_an_array_has_dimensions(format_name):
    parents = [{"name": f"P{count}", "states": ["only"], "table": [1]} for count in range(70)]
    parents[3] = {"name": "P3", "table": [0.5, 0.5]}
    rows = [[0.1, 0.9], [0.3, 0.7]]
    child = {"name": "C", "parents": [parent["name"] for parent in parents], "table": rows}
    again = read(export(read(network_of(*parents, child)), format_name))
    assert again.nodes[-1].distribution.rows.tolist() == rows
