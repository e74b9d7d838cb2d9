"""Broken, unsupported and hostile files."""

import gzip
import tracemalloc

import pytest

from beliefd.errors import InvalidModel, InvalidRequest, MalformedBody, Problem, TooLarge, UnsupportedModel
from beliefd.limits import Limits
from tests.formats.samples import BIF, DNE, DNE_ROWS, NET, SAMPLES, UAI, XDSL, XMLBIF, changed
from tests.formats.support import export, read, table_of

NOISY_MAX = (
    '<noisymax id="G"><state id="on"/><state id="off"/><parents>A</parents><strengths>1 0</strengths>'
    "<parameters>0.5 0.5 0 1 0 1</parameters></noisymax></nodes>"
)


def short(value):
    return value[:30] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (changed(BIF, "0.2, 0.8", "0.2, O.8"), 17, "expected a number or ';', but found 'O.8'"),
        (changed(BIF, "0.2, 0.8", "0.2.8"), 17, "found '0.2.8'"),
        (changed(BIF, "0.2, 0.8", "NaN, NaN"), 17, "found 'NaN'"),
        (changed(BIF, "0.2, 0.8", "0.2, 0.7, 0.1"), 17, "expected 2 numbers"),
        (changed(BIF, "0.2, 0.8;", "0.2, 0.8"), 18, "expected a number or ';'"),
        (changed(BIF, "(yes, mid)", "(yes, mud)"), 17, "expected a state of 'B'.*'mud'"),
        (changed(BIF, "(yes, mid)", "(yes)"), 17, "a state for each parent"),
        (changed(BIF, "(yes, mid)", "(yes, low)"), 17, "already has this entry"),
        (changed(BIF, "(yes, mid) 0.2, 0.8;", ""), 14, r"\(A = yes, B = mid\) is missing"),
        (changed(BIF, "0.2, 0.8", "0.2, 0.9"), 14, r"\(A = yes, B = mid\) sums to 1.1"),
        (changed(BIF, "[ 3 ]", "[ 4 ]"), 7, "expected 4 states for 'B', but found 3"),
        (changed(BIF, "| A, B", "| A, Bb"), 14, "expected a declared variable, but found 'Bb'"),
        (changed(BIF, "probability ( B", "probabilty ( B"), 13, "found 'probabilty'"),
        (BIF + "probability ( A ) { table 1 0; }", 22, "already has a table, on line 12"),
        (BIF + BIF, 22, "a second network"),
        (changed(XMLBIF, "0.3 0.2", "0.3 x"), 7, "entry 3 is 'x'"),
        (changed(XMLBIF, "0.3 0.2", "0.5"), 7, "expected 3 numbers for 'B', but found 2"),
        (changed(XMLBIF, "B</FOR>", "B</FOR><ENTRY/>"), 7, "expected <GIVEN> or <TABLE>"),
        (changed(XMLBIF, "B</FOR>", "B</FOUR>"), 7, "mismatched tag"),
        (changed(XDSL, "A B", "A Z"), 6, "found 'Z'"),
        (changed(XDSL, "</nodes>", NOISY_MAX, ">1 0<", ">1 1<"), 8, "strengths of 'G'"),
        (changed(XDSL, "</nodes>", NOISY_MAX, "0 1 0 1<", "0 1<"), 8, "expected 6 parameters"),
        (changed(NET, "(1 0)))", "(1 0))"), 10, r"expected a number or '\)'"),
        (changed(NET, '"The A";', '"The A"'), 2, "expected ';'"),
        (changed(NET, "experience = 10", "data = (1 0 0)"), 7, "'data' is given twice"),
        (changed(NET, "potential (B) { data = (0.5 0.3 0.2); experience = 10; }", ""), 3, "no table for 'B'"),
        (changed(DNE, "(1, 0)))", "(1, 0))))"), 9, "expected ';', but found '\\)'"),
        (changed(DNE, "(1, 0)", "(@imposs, @imposs)"), 8, "Row 6 of 'C'.* can occur"),
        (changed(DNE, "(1, 0)", "(1, @undef)"), 9, "Row 6 of 'C'.* both numbers and marks"),
        (changed(DNE, "(1, 0)", "(@other, @other)"), 9, "found '@other'"),
        (changed(DNE, DNE_ROWS, "((0.1, 0.9), (0.2, 0.8), (0.3, 0.7))"), 9, "expected 12 numbers"),
        (changed(DNE, "(low, mid, high)", "(low, mid, high); numstates = 2"), 7, "'numstates'"),
        (changed(DNE, "node C", "nod C"), 8, "expected 'node NAME {'.*found 'nod'"),
        (changed(DNE, "(0.25, 0.75)", "(, 0.75)"), 5, "expected a number, but found ','"),
        (changed(DNE, "(on, off)", "((on, off)"), 8, "one list in parentheses as the states of 'C'"),
        (changed(UAI, "3 0 1 2", "3 0 1 3"), 7, "a variable from 0 to 2, but found 3"),
        (changed(UAI, "12 0.1", "11 0.1"), 10, "size of 12, but found 11"),
        (changed(UAI, "1 1 #", "1 0 #", "3 0.5 0.3 0.2", "2 1 0"), 8, "not a Bayesian network"),
        (UAI + "7", 11, "expected the end of the file"),
    ],
    ids=short,
)
def test_a_broken_file_gets_its_line_and_what_was_expected(text, line, words):
    with pytest.raises(InvalidModel, match=f"^Line {line}: .*{words}") as refusal:
        read(text)
    assert refusal.value.extra["line"] == line


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (changed(BIF, "discrete [ 2 ] { on, off }", "continuous"), "'C' is a continuous node"),
        (changed(BIF, "  (yes, low)", "property function max; (yes, low)"), "'C' has a 'function' property"),
        (changed(XMLBIF, "nature", "gaussian"), "'A' is a node of type 'gaussian'"),
        (changed(XDSL, "</nodes>", '<equation id="E"/></nodes>'), "'E' is an equation node"),
        (changed(XDSL, "</nodes>", '<noisyadder id="N"/></nodes>'), "'N' is a node of type 'noisyadder'"),
        (changed(NET, "discrete node", "continuous node"), "'C' is a continuous node"),
        (changed(NET, "discrete node", "function"), "'C' is a function node"),
        (NET + "instance I : Other () {}", "'I' is an instance"),
        (changed(NET, "data = (0.5 0.3 0.2)", "model_data = (if (A == 1, 0, 1))"), "'B' is an equation node"),
        (changed(NET, "(C | A B)", "(C A | B)"), "'C' shares a potential with 'A'"),
        (changed(DNE, "NATURE", "ADVERSARY"), "'A' is a node of kind 'ADVERSARY'"),
        (changed(DNE, "(A, B);", "(A, B); delays = ((0), (1));"), "'C' is a temporal node"),
        (changed(DNE, "TRUE; states = (low, mid, high)", "FALSE"), "'B' is a continuous node"),
        (changed(DNE, "probs = (0.25, 0.75)", 'equation = "A () = yes"'), "'A' is an equation node"),
        (changed(DNE, "(A, B)", "(A, NOTE1)"), "'C' has the constant parent 'NOTE1'"),
        ("MARKOV 2 2 2 1 2 0 1 4 1 2 3 4", "not a Bayesian network"),
    ],
    ids=short,
)
def test_other_kinds_of_node_are_named_as_unsupported(text, words):
    with pytest.raises(UnsupportedModel, match=words):
        read(text)


def test_normalize_rescales_weights_but_never_a_markov_network():
    weights = changed(UAI, "0.25 0.75", "1 3")
    assert table_of(read(weights, normalize="true"), "0") == [[0.25, 0.75]]
    with pytest.raises(UnsupportedModel, match="do not sum to 1"):
        read(changed(weights, "BAYES", "MARKOV"), normalize="true")


@pytest.mark.parametrize("format_name", SAMPLES)
def test_a_file_cut_off_anywhere_is_refused(format_name):
    data = SAMPLES[format_name].rstrip("\n;").encode()
    for length in range(len(data)):
        with pytest.raises(Problem):
            read(data[:length])


@pytest.mark.parametrize(
    ("data", "parameters", "problem", "words"),
    [
        (" \n", {}, MalformedBody, "empty"),
        ("hello", {}, MalformedBody, "does not open like"),
        ("{hello}", {}, MalformedBody, "not valid JSON"),
        (b"PK\x03\x04", {}, MalformedBody, "zip archive"),
        ("network,class\n1,2\n", {}, InvalidRequest, r"\?target=COLUMN"),
        (BIF, {"format": "dot"}, InvalidRequest, "'format' must be one of"),
        (BIF, {"format": "xdsl"}, InvalidModel, "expected an XML element"),
        (BIF, {"kind": "joint"}, InvalidRequest, "of kind 'network'"),
        (BIF, {"target": "A"}, InvalidRequest, "takes no parameter 'target'"),
        (BIF, {"normalize": "maybe"}, InvalidRequest, "true or false"),
        (BIF, {"encoding": "rot13"}, InvalidRequest, "no text encoding named 'rot13'"),
        (BIF, {"encoding": "ascii"}, MalformedBody, "Line 1 is not text"),
    ],
    ids=short,
)
def test_options_that_do_not_fit_the_file_are_refused(data, parameters, problem, words):
    with pytest.raises(problem, match=words):
        read(data, **parameters)


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "{secret}"'])
def test_xml_entities_are_neither_expanded_nor_fetched(tmp_path, entity):
    (secret := tmp_path / "secret.txt").write_text("hidden")
    doctype = f"<!DOCTYPE BIF [<!ENTITY e {entity.format(secret=secret.as_uri())}>]><BIF "
    with pytest.raises(InvalidModel, match=r"Line 2: .*entities are never expanded"):
        read(changed(XMLBIF, "<BIF ", doctype, "Café", "&e;"))


def test_an_external_dtd_is_not_fetched(tmp_path):
    (dtd := tmp_path / "bif.dtd").write_text('<!ATTLIST VARIABLE TYPE CDATA "gaussian">')
    text = changed(XMLBIF, "<BIF ", f'<!DOCTYPE BIF SYSTEM "{dtd.as_uri()}"><BIF ')
    assert export(read(text)) == export(read(XMLBIF))


def sixty_parents(last_states):
    parents = "".join(f"variable P{parent} {{ type discrete [2] {{a, b}}; }}" for parent in range(60))
    names = ", ".join(f"P{parent}" for parent in range(60))
    return (
        f"{parents} variable C {{ type discrete [1] {{a}}; }} probability (C | {names}) {{ {last_states} }}"
    )


HOSTILE = {
    "default over 2^60 rows": sixty_parents("default 1;"),
    "no table over 2^60 rows": sixty_parents(""),
    "bif states": changed(BIF, "[ 3 ]", "[ 999999999999 ]"),
    "uai variables": "BAYES 999999999999 2",
    "uai states": "BAYES 1 999999999999 1 1 0 999999999999 1",
    "dne states": "bnet N { node A { numstates = 40000000; }; };",
    "dne blocks": "bnet N {" + "a {" * 1_000_000,
    "net parentheses": "net {} potential (A) { data = " + "(" * 3_000_000,
    "xml elements": "<BIF>" + "<a>" * 3_000_000,
    "xml attribute defaults": '<!DOCTYPE BIF [<!ATTLIST a b CDATA "'
    + "x" * 100_000
    + '">]><BIF>'
    + "<a/>" * 9999,
    "json lists": '{"table":' + "[" * 1_000_000,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_sizes_are_refused_in_little_memory(name):
    read(BIF)
    tracemalloc.start()
    try:
        with pytest.raises(Problem):
            read(HOSTILE[name])
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("format_name", SAMPLES)
@pytest.mark.parametrize("limits", [Limits(variables=2), Limits(table_cells=16)], ids=["variables", "cells"])
def test_the_limits_hold_in_every_format(format_name, limits):
    with pytest.raises(TooLarge):
        read(SAMPLES[format_name], limits)


def test_json_that_would_outgrow_the_memory_limit_is_refused_unparsed():
    with pytest.raises(TooLarge, match="more values than fit"):
        read('{"table": [' + "[]," * 10_000, Limits(memory_bytes=1 << 20))


@pytest.mark.parametrize(
    "text",
    [
        changed(BIF, "low, mid, high }", "ab, " * 20_000 + "}"),
        changed(NET, '"low"', "ab " * 20_000),
        changed(DNE, "(A, B)", f"({'ab, ' * 20_000})"),
        changed(XDSL, "A B", "ab " * 20_000),
        "BAYES 1 20000 1 1 0 20000 1" + " 0" * 19_999,
    ],
    ids=["bif", "net", "dne", "xdsl", "uai"],
)
def test_more_names_than_fit_in_memory_are_refused(text):
    with pytest.raises(TooLarge, match="more names than fit"):
        read(text, Limits(memory_bytes=1 << 20))


def test_a_gzip_bomb_is_refused_and_a_gzipped_file_is_read(make_client):
    client = make_client(body_bytes=100_000)
    assert client.put("/v1/models/m", data=gzip.compress(BIF.encode() + b" " * 10_000_000)).status_code == 413
    assert client.put("/v1/models/m", data=gzip.compress(BIF.encode())).status_code == 201
