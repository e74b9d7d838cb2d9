import csv
import io
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefd.data import chunks
from beliefd.data.csv import parsing, writing
from beliefd.data.csv.writing import write_csv
from beliefd.data.dictionary import FEW_WORDS, Dictionary
from beliefd.data.totals import SUM_LABEL, TOTAL_LABEL
from beliefd.errors import AmbiguousInput, MalformedBody
from tests.formats.support import cells_of, read_csv

ROWS = [("sun", "1", "yes"), ("light rain", None, "no"), ("fog", "3", None)]
CLEAN = "sky,wind,play\nsun,1,yes\nlight rain,,no\nfog,3,\n"


@pytest.fixture(params=["kernel", "polars"])
def either_parser(request, monkeypatch):
    if request.param == "polars":
        monkeypatch.setattr(parsing, "FEW_TEXTS", 0)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("expected", [(), ("play",)])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("play\n", "play\n---,----,--\n"),
        "| sky | wind | play |\n|:--|--:|---|\n| sun | 1 | yes |\n| light rain | | no |\n| fog | 3 | |\n",
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ", " ; ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n \t\n", "\n,,\n")),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("no\n", "no,,\n"),
        CLEAN.replace(",,", ",?,"),
        "Report\n\n" + CLEAN,
        "Report,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        '"sky","wind","play"\n"sun","1","yes"\n"light rain","","no"\n"fog","3",""\n',
        '"sky", "wind", "play"\n"sun" , 1, "yes"\n"light rain", , "no"\n"fog", 3, \n',
        "sky,wind,play\n'sun','1','yes'\n'light rain',?,'no'\n'fog','3',?\n",
        CLEAN + "sky,wind,play\n",
    ],
)
def test_every_spelling_gives_the_same_cells(text, expected):
    table = read_csv(text.encode(), expected=expected)
    assert (table.names, cells_of(table)) == (["sky", "wind", "play"], ROWS)


def test_rows_know_their_lines():
    table = read_csv(b'Title\n\na,b\n1,"two\nlines"\n\n2,5" disk\n3,x\n')
    assert table.lines.tolist() == [4, 7, 8]
    assert table.columns["b"].raw().to_list() == ["two\nlines", '5" disk', "x"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "empty"),
        ("a,a\n1,2\n", "two columns 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ('a,b,c\n"1,1",2,3\n4,5\n6,7,8\n', "Line 3 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ('a,b\n1,"2\n3,4\n5,6\n', "Line 2 opens a quote"),
        ('a,b\n1,2\n3,"cut sho', "Line 3 opens a quote"),
        ('a,b\n1,2\n3,"4\n', "Line 3 opens a quote"),
        ('a,b\n1,"2\n3,"4\n5,6\n', "Line 2 opens a quote"),
    ],
)
def test_a_broken_file_is_refused_by_line(text, named):
    with pytest.raises(MalformedBody, match=named):
        read_csv(text.encode(), expected=["a"])


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "expected"),
    [
        (["1,5", "2", "NA"], ";", None, [1.5, 2, np.nan]),
        (["1,234", "2,5"], ";", None, [1.234, 2.5]),
        (["1,234", "2,345"], ";", None, [1.234, 2.345]),
        (["1.234", "2.345"], ";", None, [1.234, 2.345]),
        (["1.234,5", "1 000", "−2,5"], ";", None, [1234.5, 1000, -2.5]),
        (["1,234", "2.5"], ",", None, [1234, 2.5]),
        (["1,234", "950"], ",", "point", [1234, 950]),
        (["1.234", "950"], ";", "comma", [1234, 950]),
        (["1,234", "950"], ",", None, None),
        (["1.234", "2,5"], ";", None, None),
    ],
)
def test_numbers_are_read_as_their_writer_meant(cells, separator, decimal, expected):
    text = f"x{separator}y\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
    table = read_csv(text.encode(), decimal=decimal)
    if expected is None:
        with pytest.raises(AmbiguousInput, match=r"line 2.*decimal="):
            table.numbers("x")
    else:
        numbers, bad = table.numbers("x")
        np.testing.assert_array_equal(numbers, expected)
        assert not len(bad)


def test_a_large_file_reads_as_a_small_one_does():
    rows = [(f"id{n}", "abc"[n % 3], None if n % 7 == 0 else f"{n}.25") for n in range(70_000)]
    text = "id,kind,size\n" + "".join(f" {a} ,{b},{c or ''}\n" for a, b, c in rows)
    table = read_csv(text.encode())
    assert cells_of(table) == rows
    assert table.distinct("kind")[0] == ["a", "b", "c"]


@pytest.mark.parametrize("count", [parsing.FEW_TEXTS, parsing.FEW_TEXTS + 1])
def test_a_file_may_have_any_number_of_different_cells(count):
    texts = [f"t{n}" for n in range(count)]
    rows = list(zip(texts, reversed(texts), strict=True))
    assert cells_of(read_csv("\n".join(map(",".join, [("a", "b"), *rows])).encode())) == rows


@pytest.mark.usefixtures("either_parser")
def test_a_header_may_be_put_above_a_file_with_a_byte_order_mark():
    assert cells_of(read_csv("x,y\n\ufeffa,b\na,c\n".encode())) == [("a", "b"), ("a", "c")]


def test_a_file_may_have_few_cells_that_are_very_long():
    rows = [(letter * 100_000, "x") for letter in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    assert cells_of(read_csv("\n".join(map(",".join, [("a", "b"), *rows])).encode())) == rows


def test_a_file_means_the_same_to_the_kernel_and_to_polars(monkeypatch):
    def outcome(data, few_texts):
        monkeypatch.setattr(parsing, "FEW_TEXTS", few_texts)
        try:
            table = read_csv(data, expected=["a"])
        except MalformedBody as problem:
            return problem.detail
        return table.names, cells_of(table), table.lines.tolist(), table.warnings, table.hollow_line

    rng = random.Random(0)
    usual = ["x", "é", "1", "", "?", "NA", " x ", '"x"', '"x,y"', '""', '"a""b"', "'x'", "'=1"]
    odd = [
        '"',
        '"x',
        'x"',
        '"x"y',
        ' "x"',
        '"x\ny"',
        '"\\""',
        "'",
        ",",
        "\n",
        "\r",
        "\t",
        "\0",
        "\x1c",
        "\u2028",
    ]
    for _ in range(200):
        width, end = rng.randint(1, 3), rng.choice(["\n", "\r\n", "\r"])
        rows = [rng.choices(usual * 8 + odd, k=width) for _ in range(3)]
        lines = map(rng.choice(",;").join, ["abc"[:width], *rng.choices(rows, k=5)])
        data = (end.join(lines) + rng.choice([end, ""])).encode()
        assert outcome(data, len(data)) == outcome(data, 0), data


def test_few_numbers_are_written_as_many_are(monkeypatch):
    rng = np.random.default_rng(0)
    numbers = np.append(rng.normal(size=300) * 10.0 ** rng.integers(-25, 25, 300), [0, 1, 5e-324, np.nan])
    tables = [[("x", numbers)], [("x", numbers), ("none", [None] * 304)], [("x", np.array([-np.inf, 1]))]]
    few = list(map(write_csv, tables))
    monkeypatch.setattr(writing, "FEW_NUMBERS", 0)
    assert few == list(map(write_csv, tables))


def test_no_written_cell_can_run_as_a_formula():
    risky = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    written = write_csv([("=name", risky), ("n", np.array([-1.5, np.nan, 1e-300, 1 / 3, 0, 2]))])
    rows = list(csv.reader(io.StringIO(written.decode())))
    assert [row[0] for row in rows] == [f"'{text}" for text in ["=name", *risky]]
    assert [row[1] for row in rows[1:5]] == ["-1.5", "", "1e-300", repr(1 / 3)]


CELL = st.text("ab1 ,;\t\"'=-\n\ré", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4))
def test_what_is_written_reads_back(rows):
    written = write_csv([(name, [row[position] for row in rows]) for position, name in enumerate("xy")])
    assert cells_of(read_csv(written, expected=["y"])) == rows


def test_single_dashes_under_the_header_are_values():
    assert cells_of(read_csv(b"a,b\n-,-\n+,-\n")) == [("-", "-"), ("+", "-")]


@pytest.mark.parametrize(
    ("data", "named"),
    [(b'a,b\n"say \\"hi\\" now",x\n', "backslash"), (CLEAN.encode("utf-16-le"), "encoding=utf-16-le")],
)
def test_another_dialect_is_named(data, named):
    with pytest.raises(MalformedBody, match=named):
        read_csv(data)


def test_points_that_may_group_thousands_need_a_sign_either_way():
    with pytest.raises(AmbiguousInput, match=r"1\.2 or 1200"):
        read_csv(b"a;b\n1.200;x\n950;y\n").numbers("a")
    assert read_csv(b"a;b\n1.200;0.5\n950;1\n").numbers("a")[0].tolist() == [1.2, 950]
    assert read_csv(b"a,b\n1.200,x\n950,y\n").numbers("a")[0].tolist() == [1.2, 950]


@pytest.mark.parametrize("count", [126, 127, 128, 255, 256, 33_000])
def test_values_keep_their_rows_however_many_there_are(count):
    # The opening rows repeat, so that the column is pooled however many values follow.
    words = ["w0"] * 50 + [f"w{n}" for n in range(count)] + ["?", " w1"]
    table = read_csv(("word,same\n" + "".join(f"{word},x\n" for word in words)).encode())
    values, codes = table.distinct("word")
    assert values == [f"w{n}" for n in range(count)]
    assert codes.tolist() == [*[0] * 50, *range(count), -1, 1]
    stored = chunks.unpack([chunk.read() for chunk in chunks.pack(table)], table.names)
    assert cells_of(stored) == [(None if word == "?" else word.strip(), "x") for word in words]


@pytest.mark.parametrize("others", [0, FEW_WORDS])
def test_few_words_and_many_are_searched_alike(others):
    texts = [
        "N/A",
        "nA",
        "nab",
        "ИТОГО",
        "Grand Total:",
        "East total",
        "totally",
        "1 234,5",
        "−2",
        "3rd",
        "7",
    ]
    dictionary = Dictionary.of_texts([*texts, *(f"word{number}" for number in range(others))])

    def found(flags):
        return dictionary.texts_at(np.flatnonzero(flags))

    assert found(dictionary.missing_among_numbers) == ["N/A", "nA"]
    assert found(dictionary.words_matching(TOTAL_LABEL)) == ["ИТОГО", "Grand Total:"]
    assert found(dictionary.words_matching(SUM_LABEL)) == ["ИТОГО", "Grand Total:", "East total"]
    assert dictionary.any_numbers[~np.isnan(dictionary.any_numbers)].tolist() == [1234.5, -2, 7]
