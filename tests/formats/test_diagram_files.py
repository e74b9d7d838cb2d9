"""Decisions and utilities in model files."""

import random
from itertools import product

import pytest

from beliefd.errors import InvalidModel, TooLarge, UnsupportedModel
from beliefd.formats.registry import write_model
from beliefd.limits import Limits
from tests.formats.samples import DIAGRAMS, DNE, MEANING, NET, XDSL, XMLBIF, changed
from tests.formats.support import export, meaning, network_of, read, upload
from tests.support.enumeration import Situation
from tests.support.strategies import DiagramOracle, TooManyStrategies

WITH_DECISIONS = ("xmlbif", "xdsl", "net")
XDSL_DIAGRAM, NET_DIAGRAM, DNE_DIAGRAM, XML_DIAGRAM = map(DIAGRAMS.get, ("xdsl", "net", "dne", "xmlbif"))
# On a wet forecast, take: 0.24 × 65 − 0.07 × 5. On a dry one, leave: 0.06 × 20 + 0.63 × 100.
BEST = 15.25 + 64.2


def decided(client, data):
    stored = client.put("/v1/models/m", data=data)
    assert stored.status_code in (200, 201), stored.json
    return client.post("/v1/models/m/decide", json={}).json


def weights(network):
    return {utility.name: utility.weight for utility in network.utilities}


def decision_names(network):
    return [network.variables[position].name for position in network.decisions]


def with_nodes(*nodes):
    return changed(XDSL_DIAGRAM, "</nodes>", "".join(nodes) + "</nodes>")


def mau(name, parents, numbers):
    return f'<mau id="{name}"><parents>{parents}</parents><weights>{numbers}</weights></mau>'


def maux(expression, parents="Comfort Bother"):
    return f'<maux id="M"><parents>{parents}</parents><expression>{expression}</expression></maux>'


@pytest.mark.parametrize("text", DIAGRAMS.values(), ids=DIAGRAMS)
def test_each_format_gives_the_expected_utility_worked_by_hand(client, text):
    answer = decided(client, text)
    assert (answer["decision"], answer["expected_utility"]) == ("Umbrella", pytest.approx(BEST))
    assert upload(text).warnings == []
    assert read(text).utilities[0].title == "How it feels"


@pytest.mark.parametrize(
    "text",
    [
        changed(DNE_DIAGRAM, "functable = (leave, take)", "functable = (@undef, nonsense)"),
        changed(DNE_DIAGRAM, "(#1, #0)", "(some, none)", "levels =", "states = (none, some); levels ="),
        changed(NET_DIAGRAM, "Forecast) { }", "Forecast) { data = ((1 1) (0 7)); }"),
        changed(XML_DIAGRAM, "<GIVEN>Forecast</GIVEN>", "<GIVEN>Forecast</GIVEN><TABLE>1 0 1 0</TABLE>"),
        changed(
            XML_DIAGRAM,
            "</NETWORK>",
            "<DEFINITION><FOR>Umbrella</FOR><GIVEN>Forecast</GIVEN></DEFINITION></NETWORK>",
        ),
    ],
    ids=["stale policy", "named levels", "net policy", "xml policy", "decision defined twice alike"],
)
def test_what_tools_also_write_changes_nothing(text):
    [plain] = [each for each in DIAGRAMS.values() if each[:8] == text[:8]]
    assert export(read(text)) == export(read(plain))


@pytest.mark.parametrize(
    "text",
    [
        changed(NET_DIAGRAM, "potential (Umbrella | Forecast) { }", ""),
        changed(XML_DIAGRAM, "<DEFINITION><FOR>Umbrella</FOR><GIVEN>Forecast</GIVEN></DEFINITION>", ""),
    ],
    ids=["net", "xmlbif"],
)
def test_a_decision_that_knows_nothing_needs_no_definition(client, text):
    assert decided(client, text)["expected_utility"] == pytest.approx(0.3 * 20 + 0.7 * 100)


def test_decisions_that_no_path_orders_go_in_the_files_order():
    more = 'decision Z { states = ("a" "b"); } decision A { states = ("a" "b"); }'
    assert decision_names(read(NET_DIAGRAM + more)) == ["Umbrella", "Z", "A"]


def test_weights_multiply_along_chains_and_add_across_them():
    text = with_nodes(mau("Top", "Inner Bother", "3 10"), mau("Inner", "Comfort Bother", "0.5 -2"))
    assert weights(read(text)) == {"Comfort": 1.5, "Bother": 4}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("Comfort+Bother", {"Comfort": 1, "Bother": 1}),
        ("2 * (Comfort - Bother/4)\n + -.5e1*Bother", {"Comfort": 2, "Bother": -5.5}),
        ("Sum(Comfort, Bother * 3)", {"Comfort": 1, "Bother": 3}),
        ("Comfort", {"Comfort": 1, "Bother": 0}),
    ],
)
def test_an_expression_that_is_a_weighted_sum_is_read(expression, expected):
    assert weights(read(with_nodes(maux(expression)))) == expected


def test_an_expressions_constant_is_paid_too(client):
    answer = decided(client, with_nodes(maux("Comfort + Bother - 7"), mau("Top", "M", "2")))
    assert answer["expected_utility"] == pytest.approx(2 * (BEST - 7))


@pytest.mark.parametrize(
    "expression",
    [
        *("Comfort*Bother", "Min(Comfort,Bother)", "Comfort^2", "Comfort**2", "1/Comfort", "Comfort/0", ""),
        *("Comfort+Other", "Comfort+", "Comfort Bother", "Comfort,Bother"),
        *[pytest.param(sign * 5000 + "Comfort", id=f"deep {sign}") for sign in "(-"],
    ],
)
def test_any_other_expression_is_refused_by_name(expression):
    with pytest.raises(UnsupportedModel, match=r"'M' combines utilities by .* no weighted sum"):
        read(with_nodes(maux(expression)))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (changed(XDSL_DIAGRAM, "70 20 0 100", "70 20 0"), 7, "expected 4 numbers for 'Comfort', but found 3"),
        (changed(XDSL_DIAGRAM, "70 20 0 100", "70 20 0 1e200"), 7, "'Comfort' holds something"),
        (changed(XDSL_DIAGRAM, "Rain Umbrella", "Rain Umbrela"), 7, "Did you mean 'Umbrella'"),
        (changed(XDSL_DIAGRAM, "Rain Umbrella", "Rain Rain"), 7, "'Rain' is listed twice"),
        (changed(XDSL_DIAGRAM, "Rain Umbrella", "Bother"), 7, "has the utility node 'Bother' as a parent"),
        (changed(XDSL_DIAGRAM, '"Bother"', '"Comfort"'), 8, "'Comfort' is declared twice"),
        (with_nodes(mau("M", "Comfort Bother", "1")), 9, "expected 2 weights for 'M', but found 1"),
        (
            with_nodes(mau("M", "Comfort Rain", "1 1")),
            9,
            "'M' combines utilities in a way that depends on 'Rain'",
        ),
        (with_nodes(mau("M", "Cost", "1")), 9, "expected a declared utility, but found 'Cost'"),
        (with_nodes(mau("M", "N", "1"), mau("N", "M", "1")), 9, "is part of its own sum"),
        (changed(NET_DIAGRAM, "data = (-5 0);", ""), 11, "the utility 'Bother' has no table"),
        (changed(NET_DIAGRAM, "data = (-5 0)", "model_data = (1)"), 11, "'Bother' is an equation node"),
        (NET_DIAGRAM + "potential (Bother) { data = (1); }", 12, "'Bother' already has a table, on line 11"),
        (NET_DIAGRAM + "potential (Umbrella | Rain) { }", 12, "'Umbrella' is already defined, on line 9"),
        (changed(NET_DIAGRAM, "(Umbrella | Forecast)", "(Umbrella | Bother)"), 9, "utility node 'Bother'"),
        (changed(DNE_DIAGRAM, "(#1, #0)", "(#2, #0)"), 9, "utility 'Bother', but entry 1 is '#2'"),
        (changed(DNE_DIAGRAM, "(0, 100))", "(@undef, 100))"), 7, "'Comfort', but entry 3 is '@undef'"),
        (changed(DNE_DIAGRAM, "(#1, #0)", "(@undef, @undef)"), 9, "the utility 'Bother' has no table"),
        (changed(DNE_DIAGRAM, "(Forecast);", "(Forecast); delays = ((1));"), 6, "'Umbrella' is a temporal"),
        (changed(XML_DIAGRAM, "<TABLE>-5 0</TABLE>", ""), 12, "the utility 'Bother' has no table"),
        (changed(XML_DIAGRAM, "-5 0", "-5 none"), 12, "entry 2 is 'none'"),
        (
            changed(XML_DIAGRAM, "<FOR>Bother", "<FOR>Comfort"),
            12,
            "'Comfort' already has a table, on line 10",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 80 else "",
)
def test_a_bad_diagram_is_refused_with_its_cause_and_line(text, line, words):
    with pytest.raises((InvalidModel, UnsupportedModel), match=words) as refusal:
        read(text)
    assert refusal.value.extra["line"] == line


def test_a_row_may_be_blank_only_if_no_choice_lets_it_occur():
    def text(rows):
        more = (
            "<VARIABLE><NAME>Wet</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>"
            "<VARIABLE><NAME>Copy</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>"
            "<DEFINITION><FOR>Copy</FOR><GIVEN>Umbrella</GIVEN><TABLE>1 0 0 1</TABLE></DEFINITION>"
            f"<DEFINITION><FOR>Wet</FOR><GIVEN>Umbrella</GIVEN><GIVEN>Copy</GIVEN><TABLE>{rows}</TABLE>"
        )
        return changed(XML_DIAGRAM, "</NETWORK>", more + "</DEFINITION></NETWORK>")

    assert read(text("1 0  0 0  0 0  0 1")).nodes[3].impossible_rows == (1, 2)
    with pytest.raises(InvalidModel, match="Row 4 of 'Wet'"):
        read(text("1 0  0 0  0 0  0 0"))


def test_with_no_decision_utilities_that_add_are_kept():
    result = upload(NET + "utility U { } potential (U | A) { data = (-5 10); }")
    assert (result.model.utilities[0].table.tolist(), result.warnings) == ([-5, 10], [])
    for format_name in WITH_DECISIONS:
        assert read(export(result.model, format_name)).utilities[0].table.tolist() == [-5, 10]
    for format_name in ("bif", "uai"):
        assert export(result.model, format_name) == export(read(NET), format_name)


GOOD_UTILITY = '<utility id="U"><parents>A</parents><utilities>1 2</utilities></utility>'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (changed(XDSL, "</nodes>", GOOD_UTILITY + maux("U*U", "U") + "</nodes>"), "no weighted sum"),
        (changed(XDSL, "</nodes>", GOOD_UTILITY * 2 + "</nodes>"), "declared twice"),
        (
            changed(XMLBIF, "</NETWORK>", '<VARIABLE TYPE="utility"><NAME>U</NAME></VARIABLE></NETWORK>'),
            "no table",
        ),
        (NET + "utility U { } potential (U | A) { data = (1e200 10); }", "is past"),
        (NET + "utility U { } potential (U | Z) { data = (1 10); }", "found 'Z'"),
        (changed(DNE, "NOTE1 { kind = CONSTANT", 'U { kind = UTILITY; equation = "U () = 1"'), "equation"),
    ],
    ids=lambda value: value if len(value) < 80 else "",
)
def test_with_no_decision_utilities_that_cannot_be_read_are_all_left_out(text, cause):
    result = upload(text)
    [warning] = result.warnings
    assert (meaning(result.model), result.model.utilities) == (MEANING, ())
    assert warning.startswith("These utility nodes were left out: 'U'")
    assert cause in warning


def random_diagram(seed):
    """Listed in any order, with weights, and with no arcs for what a decision remembers."""
    draw, variables = random.Random(seed), []

    def family(fewest, most):
        parents = draw.sample(variables, min(draw.randint(fewest, most), len(variables)))
        return [each["name"] for each in parents], list(product(*[each["states"] for each in parents]))

    decisions = draw.sample(range(6), draw.randint(1, 3))
    for place in range(6):
        parents, rows = family(0, 1 if place in decisions else 2)
        variable = {
            "name": f"V{place}",
            "states": ["a", "b", "c"][: draw.choice([2, 2, 3])],
            "parents": parents,
        }
        counts = [[draw.randint(1, 9) for _ in variable["states"]] for _ in rows]
        table = [[count / sum(row) for count in row] for row in counts]
        variables.append(variable | ({"decision": True} if place in decisions else {"table": table}))
    utilities = []
    for name in ["Total", "U1", "U2"][: draw.randint(1, 3)]:
        parents, rows = family(0, 3)
        table, weight = [draw.randint(-99, 99) for _ in rows], draw.choice([1, 1, -2, 0.25])
        utilities.append({"name": name, "parents": parents, "table": table, "weight": weight})
    draw.shuffle(variables)
    return network_of(*variables, utilities=utilities)


def searched_diagrams(count):
    """Each with the most that any of its strategies is worth."""
    for document in map(random_diagram, range(count)):
        try:
            yield read(document), float(DiagramOracle(document).best(Situation(), set()))
        except TooManyStrategies:
            continue


def test_export_then_import_keeps_the_expected_utility_and_the_order_of_decisions(client):
    diagrams = list(searched_diagrams(50))
    assert len(diagrams) > 20
    for (network, best), format_name in product(diagrams, WITH_DECISIONS):
        data = export(network, format_name)
        assert decided(client, data)["expected_utility"] == pytest.approx(best, abs=1e-9)
        assert decision_names(again := read(data)) == decision_names(network)
        assert format_name != "xdsl" or weights(again) == weights(network)


@pytest.mark.slow
def test_pyagrum_solves_our_file_as_it_stands_to_the_same_expected_utility(tmp_path):
    gum = pytest.importorskip("pyagrum")
    compared = 0
    for network, best in searched_diagrams(200):
        (path := tmp_path / "diagram.bifxml").write_bytes(export(network, "xmlbif"))
        inference = gum.ShaferShenoyLIMIDInference(gum.loadID(str(path)))
        inference.makeInference()
        # Where its junction tree falls into pieces, pyAgrum may miss the best strategy of any file.
        if (tree := inference.junctionTree()).sizeEdges() == tree.size() - 1:
            assert inference.MEU()["mean"] == pytest.approx(best, rel=1e-6, abs=1e-6)
            compared += 1
    assert compared > 30


def test_we_solve_pyagrums_file_to_the_same_expected_utility(client, tmp_path):
    gum = pytest.importorskip("pyagrum")
    gum.initRandom(3)
    theirs = gum.fastID("a[3]->b->*d[4]->$u<-a;c[3]->u;d->$v")
    theirs.saveBIFXML(str(path := tmp_path / "diagram.bifxml"))
    (inference := gum.ShaferShenoyLIMIDInference(theirs)).makeInference()
    expected = inference.MEU()["mean"]
    assert decided(client, path.read_bytes())["expected_utility"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("format_name", WITH_DECISIONS)
def test_a_utility_keeps_its_title_description_and_position(format_name):
    about = {"title": "The U", "description": "<Pay> & more", "position": [30, 200]}
    decision = {"name": "D", "decision": True, "position": [10, 20]}
    network = read(
        network_of(decision, utilities=[{"name": "U", "parents": ["D"], "table": [1, 2], **about}])
    )
    assert read(export(network, format_name)).describe() == network.describe()


@pytest.mark.parametrize("format_name", ["bif", "uai"])
def test_a_format_with_no_decisions_names_those_that_have_them(format_name):
    with pytest.raises(UnsupportedModel, match=r"'Umbrella'\. Export as json, xmlbif, xdsl or net"):
        export(read(NET_DIAGRAM), format_name)


@pytest.mark.parametrize("format_name", ["xdsl", "net"])
def test_a_utility_name_that_a_format_cannot_hold_is_named(format_name):
    with pytest.raises(UnsupportedModel, match=r"the utility name 'Much bother'.* as json\."):
        export(read(changed(XML_DIAGRAM, "Bother", "Much bother")), format_name)


@pytest.mark.parametrize("format_name", WITH_DECISIONS)
def test_too_many_arcs_of_memory_are_refused(format_name):
    network = read(network_of(*[{"name": f"D{count}", "decision": True} for count in range(200)]))
    with pytest.raises(TooLarge, match="remembers"):
        write_model(network, format_name, Limits(body_bytes=100_000))
