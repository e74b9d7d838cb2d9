"""The ways that one network can be spelled."""

import re

import pytest

from beliefd.errors import AmbiguousInput
from tests.formats.samples import (
    BIF,
    BIF_ROWS,
    CHILD_FASTEST,
    CHILD_SLOWEST,
    DNE,
    DNE_ROWS,
    MEANING,
    NAMED,
    NET,
    SAMPLES,
    UAI,
    XDSL,
    XMLBIF,
    changed,
)
from tests.formats.support import export, meaning, read, table_of, upload

OLD_XMLBIF = changed(XMLBIF, "DEFINITION", "PROBABILITY", "OUTCOME", "VALUE", CHILD_FASTEST, CHILD_SLOWEST)
JAVABAYES = changed(BIF, BIF_ROWS, f"table {CHILD_SLOWEST};", "|", "", ",", "")
NET_NODES = NET.partition("\n")[2]
SPELLINGS = NAMED | {
    "bif table, child slowest": changed(BIF, BIF_ROWS, f"table {CHILD_SLOWEST};"),
    "bif quoted, no bars or commas": re.sub(r"\b([ABC]|yes|no|low|mid|high)\b", r'"\1"', JAVABAYES),
    "bif quoted labels": re.sub(r"\b(yes|no|low|mid|high)\b", r'"\1"', BIF),
    "bif labels without commas": changed(BIF, ",", ""),
    "bif default": changed(BIF, "(no, mid) 0.5, 0.5", "default 0.5 0.5", "table 0.25", "default 0.25"),
    "bif comments everywhere": changed(BIF, ", ", " /* ; } */, // )\n", "{", "/**/{"),
    "bif inside the network": changed(BIF, "Café {\n}", "Café {") + "}",
    "bif tables first": BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")],
    "bif text between blocks": "Made by hand.\n" + changed(BIF, "variable B", "It's B next;\nvariable B"),
    "bif no semicolon": changed(
        BIF, "  (yes, low)", "property x = 1\n(yes, low)", "  type", "property y\ntype"
    ),
    "bif exponents": changed(BIF, "0.25", "+2.5E-1", "0.75", ".75", " 1, 0", " 1., 0e0"),
    "bif labels in another case": changed(BIF, "(yes,", "(YES,"),
    "xmlbif 0.2": changed(OLD_XMLBIF, ' VERSION="0.3"', "", "<?xml version", "<?XML VERSION"),
    "xmlbif mixed tags, child slowest": OLD_XMLBIF,
    "xmlbif mixed tags, child fastest": changed(XMLBIF, "DEFINITION", "PROBABILITY"),
    "xmlbif namespace": changed(XMLBIF, "<BIF ", '<BIF xmlns="urn:x" '),
    "xmlbif lower case": changed(XMLBIF, "BIF", "bif", "TABLE", "table"),
    "xmlbif dtd": changed(XMLBIF, "<BIF ", "<!DOCTYPE BIF [<!-- it's ] --><!ELEMENT BIF (NETWORK)*>]><BIF "),
    "xmlbif half comment": changed(XMLBIF, "<!-- yes -->", "<!- yes->"),
    "net class": f"class Café {{ inputs = (); {NET_NODES} }} % class",
    "net without its header": NET_NODES,
    "net unquoted states": changed(NET, '"yes" "no"', "yes no"),
    "dne flat": changed(DNE, DNE_ROWS, f"({CHILD_FASTEST.replace(' ', ', ')})"),
    "dne without last numbers": changed(DNE, "(0.25, 0.75)", "(0.25)"),
    "dne titles for states": changed(DNE, "states = (yes, no)", 'statetitles = ("yes", "no")'),
    "dne inheritance": changed(
        DNE,
        "node A {",
        "define node Two { states = (yes, no); probs = (1, 0); }; node A (Two) {",
        "NATURE; states = (yes, no);",
        "NATURE;",
    ),
}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n \n{text}\n\n \t\n".encode(),
    "no-break spaces": lambda text: re.sub(r"(?<!<)(node|variable|table|12) ", "\\1\xa0", text).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_network(spelling):
    assert meaning(read(SPELLINGS[spelling])) == MEANING


@pytest.mark.parametrize("format_name", [*SAMPLES, "json"])
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_line_ends_and_encodings_change_nothing(format_name, saved_as):
    text = SAMPLES.get(format_name) or export(read(BIF)).decode()
    network = read(SAVED_AS[saved_as](text))
    assert export(network) == export(read(text))
    assert network.title == (None if format_name == "uai" else "Café")


def test_another_encoding_is_named_by_option_or_declaration():
    assert read(changed(BIF, "Café", "Сеть").encode("cp1251"), encoding="cp1251").title == "Сеть"
    assert read(changed(XDSL, "Café", "Сеть", "ISO-8859-1", "windows-1251").encode("cp1251")).title == "Сеть"


@pytest.mark.parametrize(("text", "position"), [(XDSL, (20, 20)), (NET, (20, 20)), (DNE, (20, 20))])
def test_a_node_keeps_its_title_and_its_centre_with_y_downwards(text, position):
    variable = read(text).variables[0]
    assert (variable.title, variable.position) == ("The A", position)


def test_bif_names_may_hold_spaces_and_brackets_unquoted():
    network = read(changed(BIF, "low", "(0_ 1]", "mid", "very high", "high }", "f(x) }", "s, high", "s, f(x)",
                           "o, high", "o, f(x)", " B ", " Body mass "))  # fmt: skip
    assert network.variables[1].states == ("(0_ 1]", "very high", "f(x)")
    assert meaning(network)["C"] == (("on", "off"), ("A", "Body mass"), MEANING["C"][2])


def test_bif_rows_of_a_parent_with_many_states_may_come_in_any_order():
    rows = "".join(f"(s{state}) {state / 256}, {1 - state / 256};" for state in reversed(range(200)))
    network = read(
        f"variable P {{ type discrete [200] {{ {', '.join(f's{state}' for state in range(200))} }}; }}"
        f"variable C {{ type discrete [2] {{ a, b }}; }} probability (C | P) {{ {rows} }}"
        "probability (P) { table " + "0.005 " * 200 + "; }"
    )
    assert [row[0] * 256 for row in table_of(network, "C")] == list(range(200))


@pytest.mark.parametrize(
    ("scope", "table"),
    [("0 1 2", CHILD_FASTEST), ("2 0 1", CHILD_SLOWEST), ("0 2 1", "0.1 .2 .3 .9 .8 .7 .4 .5 1 .6 .5 0")],
)
@pytest.mark.parametrize("header", ["BAYES", "MARKOV"])
def test_uai_finds_the_child_wherever_it_is_in_the_scope(header, scope, table):
    network = read(changed(UAI, "BAYES", header, "3 0 1 2", f"3 {scope}", CHILD_FASTEST, table))
    assert meaning(network)["2"] == (("0", "1"), ("0", "1"), MEANING["C"][2])


def test_early_agrum_net_files_go_by_their_comments_or_else_by_an_option():
    rows = "(0.1 0.9) % A=yes B=low\n (0.4 0.6) % A=no B=low\n 0.2 0.8 0.5 0.5 0.3 0.7 1 0;}"
    text = changed(NET[: NET.index("((")], 'name = "Café"', 'software = "aGrUM 0.17.2"') + rows
    assert meaning(read(text)) == MEANING
    assert "first parent fastest" in upload(text).warnings[0]
    bare = re.sub("% A.*", "", text)
    with pytest.raises(AmbiguousInput, match="parent_order"):
        read(bare)
    assert meaning(read(bare, parent_order="first_fastest")) == MEANING


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ("subtype = boolean;", ("false", "true")),
        ("subtype = number; state_values = (1 2.5);", ("1", "2.5")),
        ("subtype = interval; state_values = (-infinity 0 5);", ("-infinity - 0", "0 - 5")),
    ],
)
def test_net_states_without_labels_are_named_by_their_values(fields, states):
    assert read(changed(NET, '("yes" "no");', f'("" ""); {fields}')).variables[0].states == states


@pytest.mark.parametrize(
    ("fields", "states", "outcomes"),
    [
        ("states = (x, y); functable = (y, #0);", ("x", "y"), [1, 0]),
        ("numstates = 2; functable = (#1, #1);", ("state0", "state1"), [1, 1]),
        ("levels = (5, 0); functable = (0, 5.0);", ("5", "0"), [1, 0]),
        ("discrete = FALSE; levels = (0, 1, 9); functable = (1, 0.5);", ("0 to 1", "1 to 9"), [1, 0]),
        ("discrete = FALSE; levels = (9, 1, 0); functable = (1, 0);", ("9 to 1", "1 to 0"), [0, 1]),
        ("discrete = FALSE; levels = (0, 0, 9); functable = (0, 9);", ("0", "0 to 9"), [0, 1]),
    ],
)
def test_dne_function_tables_name_states_or_values(fields, states, outcomes):
    node = read(changed(DNE, "node NOTE1", f"node F {{ parents = (A); {fields} }}; node NOTE1")).nodes[-1]
    assert (node.variable.states, node.distribution.outcomes.tolist()) == (states, outcomes)


def test_dne_strings_continue_over_lines_and_hold_escaped_bytes():
    network = read(changed(DNE, '"The A"', '"0\\E2\\80\\939 \\"a\\"\\n\\\n\t\t\\| b"'))
    assert network.variables[0].title == '0–9 "a"\n b'


def test_pgmpys_reversed_uai_tables_need_their_order_named():
    text = changed(UAI, "3 0 1 2", "3 1 0 2", CHILD_FASTEST, CHILD_SLOWEST)
    with pytest.raises(AmbiguousInput, match="pgmpy"):
        read(text)
    assert [row[0] for row in table_of(read(text, parent_order="first_fastest"), "2")] == [
        0.1,
        0.4,
        0.2,
        0.5,
        0.3,
        1,
    ]


def test_agrums_xdsl_is_read_in_its_own_order_as_far_as_that_is_known():
    rows = "0.1 0.9 0.4 0.6 0.2 0.8 0.5 0.5 0.3 0.7 1 0"
    text = changed(XDSL, "<genie", '<genie app="aGrUM 3.3.1"', CHILD_FASTEST, rows)
    assert meaning(read(text)) == MEANING
    with pytest.raises(AmbiguousInput, match="parent_order"):
        read(changed(text, "3.3.1", "4.0.0"))
    assert meaning(read(changed(text, rows, CHILD_FASTEST), parent_order="last_fastest")) == MEANING


@pytest.mark.parametrize(("text", "root"), [(XMLBIF, "<BIF "), (XDSL, "<smile ")], ids=["xmlbif", "xdsl"])
def test_a_comment_may_mention_another_format(text, root):
    commented = changed(text, root, f"<!-- once <smile > and <BIF > -->{root}")
    assert meaning(read(commented)) == MEANING


def test_the_order_of_parents_holds_for_a_deterministic_node_too():
    states = '<state id="x"/><state id="y"/>'
    roots = [f'<cpt id="{name}">{states}<probabilities>.5 .5</probabilities></cpt>' for name in "AB"]
    copy = f'<deterministic id="C">{states}<parents>A B</parents><resultingstates>x y x y</resultingstates>'
    text = f"<smile><nodes>{''.join(roots)}{copy}</deterministic></nodes></smile>"
    assert table_of(read(text, parent_order="first_fastest"), "C") == [[1, 0], [1, 0], [0, 1], [0, 1]]
