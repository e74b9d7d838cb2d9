"""Headers, R's files, encodings and formats that are not read, on every route that meets them."""

import csv
import io
import random
import zipfile
from pathlib import Path

import pytest

from beliefd.data.csv.writing import write_csv
from tests.formats.support import cells_of, read_csv

FAULTS = Path(__file__).parent.parent / "data" / "faults"
MODEL = "/v1/models/m"
NETWORK = {
    "kind": "network",
    "variables": [
        {"name": "a", "states": ["u", "v"], "table": [0.5, 0.5]},
        {"name": "y", "states": ["yes", "no"], "table": [0.5, 0.5]},
    ],
}


def fault(name):
    return (FAULTS / name).read_bytes()


def classes(client):
    return client.get(f"{MODEL}/counts").json["classes"]


def answer_rows(answer):
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.text)))


@pytest.mark.parametrize(
    "data",
    [
        fault("rename_header.csv"),
        "size,kind\n1.5,A\n2.5,B\n",
        "a,kind\nu,A\nv,B\n",
        "y,a\nu,A\nv,B\n",
        "0,1\nu,A\nv,B\nu,A\n",
        "Report,\nc1,c2\nu,A\nv,B\nu,A\n",
    ],
)
def test_a_header_that_columns_would_rename_is_never_learned(client, data):
    answer = client.put(f"{MODEL}?target=y&columns=a,y", data=data).json
    assert answer["code"] == "ambiguous_input" and "header=true" in answer["detail"]
    client.put(f"{MODEL}?target=y&columns=a,y&header=true", data=data)
    assert set(classes(client)) == {"A", "B"}


@pytest.mark.parametrize("data", ["u,A\nv,B\n", "u,A\nv,B\nv,B\n", "1,A\n2,B\n3,B\n4,B\n", "u,y\nv,n\nu,n\n"])
def test_a_small_file_with_no_header_is_learned_whole(client, data):
    assert client.put(f"{MODEL}?target=y&columns=a,y", data=data).status_code == 201
    assert sum(classes(client).values()) == data.count("\n")


def test_every_route_tells_a_header_from_a_row(client):
    client.put(f"{MODEL}?target=y", data="a,y\nu,yes\nv,no\n")
    client.put("/v1/models/n", json=NETWORK)
    for route in ("m/rows", "m/evaluate", "m/classify", "n/fit", "n/posterior"):
        path = f"/v1/models/{route}?columns=a,y"
        assert "looks like a header" in client.post(path, data="c1,c2\nu,yes\n").text
        assert client.post(f"{path}&header=true", data="c1,c2\nu,yes\n").status_code < 300
        assert client.post(path, data="v,no\nu,yes\n").status_code < 300
    assert client.post(f"{MODEL}/rows?columns=a,y&header=false", data="w,maybe\nu,no\n").status_code == 201
    assert classes(client) == {"yes": 3, "no": 3, "maybe": 1}
    joint = client.put("/v1/models/j?kind=joint&columns=A,count", data="v,n\nx,1\ny,3\n")
    assert "looks like a header" in joint.text


def test_a_bare_na_among_quoted_words_is_missing(client):
    data = fault("r_missing_class.csv")
    digest = client.put(f"{MODEL}?target=y", data=data).json["digest"]
    assert (
        digest
        == client.put("/v1/models/x?target=y", data="a,y\nu,yes\nu,yes\nv,no\nv,\n,no\n").json["digest"]
    )
    assert client.post(f"{MODEL}/evaluate", data=data).json["rows"] == 4
    rows = answer_rows(client.post(f"{MODEL}/classify?keep=a", data=data))
    assert (rows[4]["a"], rows[4]["warnings"], float(rows[4]["y=no"])) == ("", "", 0.5)
    client.post(f"{MODEL}/rows", data=data)
    assert classes(client) == {"yes": 4, "no": 4}
    client.put("/v1/models/n", json=NETWORK)
    client.post("/v1/models/n/fit?strength=0", data=data)
    answer = client.post("/v1/models/n/probability", json={"event": "a = u"}).json
    assert answer["probability"] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('"a","b"\n"NA",NA\n"x,NA,y",NA\nNA,NA\n', [("NA", None), ("x,NA,y", None), (None, None)]),
        ('"a";"b"\r\nNA;1,5\r\n"u";NaN\r\n', [(None, "1,5"), ("u", "NaN")]),
        ("a,b\nNA,u\n", [("NA", "u")]),
        ('"a","b"\nNA,u\n', [("NA", "u")]),
        ('a,b\nNA,"u, v"\n', [("NA", "u, v")]),
    ],
)
def test_only_a_file_that_quotes_its_words_has_a_missing_na(text, cells):
    assert cells_of(read_csv(text.encode())) == cells


def test_a_question_mark_beside_a_bare_na_passes_through():
    assert read_csv(b'"a","b"\n"?","u"\nNA,"v"\n').columns["a"].raw().to_list() == ["?", None]


def test_an_na_that_is_written_reads_back_as_a_value():
    parts = write_csv([("a", ["it'"]), ("b", ["x"])]) + write_csv([("a", ["NA"]), ("b", ["1"])], False)
    assert cells_of(read_csv(parts)) == [("it'", "x"), ("NA", "1")]


def test_unnamed_columns_at_the_end_are_named_for_their_positions(client):
    answer = client.put(f"{MODEL}?target=kind", data=fault("unnamed_tail.csv")).json
    assert [each["name"] for each in answer["variables"]] == ["kind", "note", "column_3", "column_4"]


@pytest.mark.parametrize(
    "text", ["a,b,\nu,v,\nu,v,w,\nu,v,\n", "a,b,\nu,v\nu,v,w\nu,v\n", "a,b\n3,5,u\n1,5,v\n"]
)
def test_a_value_that_runs_over_makes_no_new_column(client, text):
    assert client.put(f"{MODEL}?target=b", data=text).json["code"] == "malformed_body"


R_TEXT = fault("r_rownames.txt").decode()


@pytest.mark.parametrize(
    "text",
    [
        *(R_TEXT.replace(" ", separator) for separator in " ,;\t|"),
        *(R_TEXT.replace(" ", separator).replace('"', "") for separator in " ,\t"),
        R_TEXT.replace(".", ","),
        R_TEXT.replace('\n"', '\n"car '),
        '"",' + R_TEXT.replace(" ", ",").replace('\n"', '\n"car '),
        "," + R_TEXT.replace(" ", ",").replace('"', ""),
    ],
)
def test_the_names_of_rows_are_not_learned_from(client, text):
    plain = "size,colour,y\n1.5,red,a\n2.5,blue,b\n1.25,red,a\n2.75,blue,b\n"
    digest = client.put("/v1/models/x?target=y", data=plain).json["digest"]
    assert client.put(f"{MODEL}?target=y", data=text).json.get("digest") == digest
    assert client.post(f"{MODEL}/evaluate", data=text).json["accuracy"] == 1
    rows = answer_rows(client.post(f"{MODEL}/classify?keep=column_1", data=text))
    assert [row["column_1"][-1] + row["label"] for row in rows] == ["1a", "2b", "3a", "4b"]


def test_an_unnamed_first_column_whose_values_repeat_is_kept():
    assert read_csv(b'"","y"\n' + b'"0","a"\n"1","b"\n' * 3).names == ["column_1", "y"]
    joined = b'"","y"\n' + b"".join(b'"%d","a"\n' % row for row in range(1, 9)) * 2
    assert read_csv(joined).names == ["y"]


def test_a_public_file_from_r(data_folder):
    table = read_csv((data_folder / "tables" / "ozone_r.txt").read_bytes())
    assert table.names[:2] == ["date", "maxO3"] and table.columns["maxO3"].raw()[0] == "87"
    assert set(table.distinct("vent")[0]) == {"Nord", "Sud", "Est", "Ouest"}


def test_a_blank_line_among_cases_of_one_column_moves_no_answer(client):
    client.put(MODEL, json=NETWORK)
    assert "Line 3 has only empty cells" in client.post(f"{MODEL}/posterior", data="a\nu\n\nv\n").text
    assert len(answer_rows(client.post(f"{MODEL}/posterior", data="a\n\nu\n\nv\n\n"))) == 2


CITIES = "a,y\nМосква,p\nТверь,q\n"
ARFF = "@relation r\n@attribute a {Москва}\n@attribute y {p}\n@data\nМосква,p\n"
BIF = "network n {}\nvariable a { type discrete [2] {Москва, b}; }\nprobability (a) { table 0.5, 0.5; }\n"
XMLBIF = (
    "<BIF><NETWORK><VARIABLE><NAME>a</NAME><OUTCOME>Москва</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>"
    "<DEFINITION><FOR>a</FOR><TABLE>0.5 0.5</TABLE></DEFINITION></NETWORK></BIF>"
)


@pytest.mark.parametrize(
    ("method", "path", "text"),
    [
        ("PUT", "x?target=y", CITIES),
        ("PUT", "x?kind=joint", "a,count\nМосква,1\n"),
        ("PUT", "x?target=y", '{"a": "Москва", "y": "p"}\n' * 2),
        *(("PUT", "x?", text) for text in (ARFF, BIF, XMLBIF)),
        ("PUT", "x?", '{"kind": "naive_bayes", "target": "y", "rows": [{"a": "Москва", "y": "p"}]}'),
        *(("POST", f"m/{route}?", CITIES) for route in ("rows", "evaluate", "classify")),
        ("POST", "m/rows?", ARFF),
        ("POST", "m/rows?", '{"rows": [{"a": "Москва", "y": "p"}]}'),
        ("POST", "m/retrain?", '{"title": "Москва"}'),
        ("POST", "n/fit?", "a\nМосква\n"),
        ("PUT", "x?target=Москва", "a,Москва\nu,p\n"),
    ],
)
def test_an_answer_says_that_it_took_windows_1252(client, method, path, text):
    client.put(f"{MODEL}?target=y", data=CITIES)
    client.put("/v1/models/n", data=BIF)

    def sent(encoding, query=""):
        return client.open(f"/v1/models/{path}{query}", method=method, data=text.encode(encoding))

    guessed = sent("cp1251").text
    assert guessed.count("read as Windows-1252, which gives 'Ìîñêâà'") == 1 and "encoding=" in guessed
    for answer in (sent("cp1251", "&encoding=cp1251"), sent("utf-8"), sent("utf-16")):
        assert answer.status_code < 300 and "Windows-1252" not in answer.text, answer.text


def zipped():
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("rows.csv", "a,y\nu,p\n")
    return output.getvalue()


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (fault("other_format.dsc"), "DSC"),
        (fault("other_format.elv"), "Elvira"),
        (random.Random(1).randbytes(2000), ".neta, save it as .dne"),
        (b"\x01\x00\x00\x00bnet a, b;", ".neta, save it as .dne"),
        ("net Lawn\n{\n HEADER = { ID = Lawn; };\n};", ".xdsl"),
        ('<?xml version="1.0"?>\n<ProbModelXML formatVersion="1.0">a, b</ProbModelXML>', "neither XMLBIF"),
        ("<html><body>a, b</body></html>", "HTML"),
        ("digraph g {\n a -> b;\n}", "braces"),
        (b"RDX3\nX\n\0\0\0\3", "write.csv"),
        (b"%PDF-1.7\n1 0 obj, a;", "PDF"),
        (zipped(), "zip archive"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_format_that_is_not_read_is_named(client, data, named):
    client.put(f"{MODEL}?target=y", data=CITIES)
    puts = [client.put(f"{MODEL}{query}", data=data) for query in ("", "?target=y", "?kind=joint")]
    for answer in [*puts, *(client.post(f"{MODEL}/{route}", data=data) for route in ("rows", "classify"))]:
        detail = answer.json["detail"]
        assert answer.json["code"] == "malformed_body" and named in detail
        assert "Parquet" in detail and "target=" not in detail
    assert "XDSL, NET, DNE" in puts[0].json["detail"]


@pytest.mark.parametrize("name", ["<DATE>", "<5", "PAR1", "PARENT", "size {cm}", "belief network"])
def test_a_header_that_resembles_another_format_is_csv(client, name):
    assert client.put(f"{MODEL}?target=y", data=f"{name},y\nu,p\n").status_code == 201


DOSES = {"kind": "network", "variables": [{"name": "mg", "states": [1, 2.5, 1000], "table": [0.5, 0.3, 0.2]}]}


@pytest.mark.parametrize(
    ("cells", "query", "chances"),
    [
        (["1,000", "1"], "&decimal=point", [1, 0]),
        (["1,000", "1"], "&decimal=comma", [0, 0]),
        (["1.000", "1"], "&decimal=comma", [1, 0]),
        (["1.000", "1"], "", [0, 0]),
        (["1,000", "2.5"], "", [1, 0]),
        (["1,000", "2,5"], "", [0, 0]),
    ],
)
def test_a_column_says_whether_a_mark_in_a_states_number_groups_thousands(client, cells, query, chances):
    client.put("/v1/models/doses", json=DOSES)
    text = "id,mg\n" + "".join(f'a,"{cell}"\n' for cell in cells)
    answer = client.post(
        f"/v1/models/doses/posterior?targets=mg&keep=id{query}", data=text, content_type="text/csv"
    )
    assert [float(row["mg=1000"]) for row in csv.DictReader(answer.text.splitlines())] == chances


def test_a_number_that_could_name_either_of_two_states_is_refused(client):
    client.put("/v1/models/doses", json=DOSES)
    alone = client.post("/v1/models/doses/posterior", json={"evidence": {"mg": "1,000"}})
    in_file = client.post(
        "/v1/models/doses/posterior?keep=id", data='id,mg\na,"1,000"\nb,1\n', content_type="text/csv"
    )
    for answer in (alone, in_file):
        assert answer.status_code == 422
        assert "could be" in answer.json["detail"]
