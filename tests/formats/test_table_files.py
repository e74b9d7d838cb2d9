"""Workbooks, Parquet and JSON Lines give what the same rows give as CSV, on every route."""

import csv
import datetime
import decimal
import io
import json
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

# Each workbook or Parquet file is read by a process of its own.
pytestmark = pytest.mark.slow

NAMES = ["sky", "wind", "depth", "day", "ok", "y"]
DAY, NEXT_DAY = datetime.date(2024, 1, 2), datetime.date(2024, 1, 3)
ROWS = [
    ["sun", 1, 0.123456789012, DAY, True, "a"],
    ["NA", 2, 1.5e-12, DAY, False, "b"],
    ["007", None, 2, NEXT_DAY, True, "a"],
    ["sun", 2, None, None, None, "b"],
    ["sun", 1, 3.25, NEXT_DAY, False, "b"],
]
CSV = """sky,wind,depth,day,ok,y
sun,1,0.123456789012,2024-01-02,true,a
NA,2,1.5e-12,2024-01-02,false,b
007,,2,2024-01-03,true,a
sun,2,,,,b
sun,1,3.25,2024-01-03,false,b
"""
MODEL = "/v1/models/m"


def workbook(hidden=(), **sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(at, 0, row)
            if name in hidden:
                sheet.hide()
    return output.getvalue()


def parquet(frame):
    output = io.BytesIO()
    frame.write_parquet(output)
    return output.getvalue()


def as_xlsx(names, rows):
    return workbook(data=[names, *rows], empty=[])


def as_parquet(names, rows):
    """With a gap, pandas makes whole numbers floats, and the gap NaN."""
    frame = pl.DataFrame(rows, schema=names, orient="row")
    return parquet(frame.with_columns(pl.selectors.numeric().cast(float).fill_null(float("nan"))))


def as_jsonl(names, rows):
    return "".join(json.dumps(dict(zip(names, row, strict=True)), default=str) + "\n" for row in rows)


each_format = pytest.mark.parametrize("written", [as_xlsx, as_parquet, as_jsonl])


def stored_rows(client, data, query="target=y"):
    answer = client.put(f"{MODEL}?{query}", data=data)
    assert answer.status_code in (200, 201), answer.text
    return client.get(f"{MODEL}/rows?format=csv").text


def refusal(client, data, query="target=y"):
    answer = client.put(f"{MODEL}?{query}", data=data).json
    return f"{answer['code']}: {answer['detail']}"


@each_format
def test_a_classifier_is_the_same_as_from_csv(client, written):
    def answers(name, data):
        path = f"/v1/models/{name}"
        trained = client.put(f"{path}?target=y", data=data).json
        scores = client.post(f"{path}/evaluate", data=data).json
        batch = client.post(f"{path}/classify?keep=wind", data=data).text
        grown = client.post(f"{path}/rows", data=data).json
        assert scores["rows"] == 5 and batch.count("\n") == 6 and grown["version"] == 2
        return trained["digest"], trained["warnings"], scores["log_loss"], batch, grown["digest"]

    assert answers("file", written(NAMES, ROWS)) == answers("csv", CSV)


@each_format
def test_joint_tables_fits_and_batches(client, written):
    counts = [["yes", "yes", 18], ["yes", "no", 2], ["no", "yes", 8], ["no", "no", 72]]
    client.put(f"{MODEL}?kind=joint", data=written(["Rain", "Wet", "count"], counts))
    cases = written(["Wet"], [["yes"], ["no"]])
    for route, column in (("probability?event=Rain", "probability"), ("posterior?targets=Rain", "Rain=yes")):
        rows = csv.DictReader(io.StringIO(client.post(f"{MODEL}/{route}", data=cases).text))
        assert [float(row[column]) for row in rows] == pytest.approx([18 / 26, 2 / 74])
    client.put("/v1/models/n", json={"kind": "network", "variables": [{"name": "A", "table": [0.5, 0.5]}]})
    client.post("/v1/models/n/fit?strength=0", data=written(["A"], [[True], [True], [True], [False]]))
    assert client.post("/v1/models/n/probability", json={"event": "A"}).json["probability"] == 0.75


@each_format
def test_a_decimal_mark_for_text_leaves_numbers_alone(client, written):
    data = written(["n", "t", "y"], [[1.234, "1,234", "a"], [2.5, "1.000", "b"]])
    stored_rows(client, data, "target=y&numeric=n,t&decimal=comma")
    rows = client.get(f"{MODEL}/rows").json["rows"]
    assert [(row["n"], row["t"]) for row in rows] == [(1.234, 1.234), (2.5, 1000)]


@each_format
def test_a_refusal_names_the_row(client, written):
    data = written(["n", "y"], [["1", "a"], ["2", "b"], ["lots", "a"]])
    place = {as_xlsx: "row 4", as_parquet: "row 3", as_jsonl: "line 3"}[written]
    assert place in refusal(client, data, "target=y&numeric=n").lower()


@each_format
def test_any_text_may_name_a_column(client, written):
    assert stored_rows(client, written(["*", "^a$", "y"], [["u", 2, "p"]])) == "*,^a$,y\nu,2,p\n"


@each_format
def test_too_many_cells_are_refused(make_client, written):
    data = written(["a", "y"], [["u", "v"]] * 100)
    assert refusal(make_client(table_cells=150), data).startswith("too_large")


def test_titles_and_empty_rows_in_a_sheet_are_skipped(client):
    rows = {1: [None, "Report"], 3: [None, "a", "y"], 4: [None, "u", "p"], 6: [None, "v", "q"]}
    assert stored_rows(client, workbook(data=rows)) == "a,y\nu,p\nv,q\n"
    assert "Row 6 has only empty cells" in client.post(f"{MODEL}/classify", data=workbook(data=rows)).text


def test_text_in_a_sheet_that_may_group_thousands_needs_a_decimal_mark(client):
    query = "target=y&numeric=n"
    typed = as_xlsx(["n", "y"], [["1.234", "p"], [950, "q"]])
    assert refusal(client, typed, query).startswith("ambiguous_input: Row 2 holds '1.234' as text")
    assert stored_rows(client, typed, f"{query}&decimal=comma") == "n,y\n1234,p\n950,q\n"
    assert (
        stored_rows(client, as_xlsx(["n", "y"], [[1.234, "p"], [950, "q"]]), query) == "n,y\n1.234,p\n950,q\n"
    )


def test_a_folder_of_tables_is_loaded_at_the_start(server, tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    files = {"a.csv": CSV.encode(), "b.jsonl": as_jsonl(NAMES, ROWS).encode()}
    files |= {"c.xlsx": as_xlsx(NAMES, ROWS), "d.parquet": as_parquet(NAMES, ROWS)}
    for name, data in files.items():
        (folder / name).write_bytes(data)
        (folder / name).with_suffix(".options").write_text("target=y")
    (folder / "cases.xlsx").write_bytes(files["c.xlsx"])
    models = server(load=folder).get("/v1/models").json["models"]
    assert [model["name"] for model in models] == ["a", "b", "c", "d"]
    assert len({model["digest"] for model in models}) == 1


def test_a_sheet_is_never_chosen_by_a_guess(client):
    sheets = {"old": [["a", "y"], ["u", "p"]], "new": [["a", "y"], ["v", "q"]]}
    assert refusal(client, workbook(**sheets)).startswith("ambiguous_input: The workbook has cells in")
    assert "'old', 'new'" in refusal(client, workbook(**sheets), "target=y&sheet=newer")
    assert stored_rows(client, workbook(**sheets), "target=y&sheet=new") == "a,y\nv,q\n"
    answer = client.put(f"{MODEL}?target=y", data=workbook(hidden=["new"], **sheets)).json
    assert "not the hidden 'new'" in answer["warnings"][0]


def test_an_open_document_sheet_is_read(client):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ("ay", "up")
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert stored_rows(client, output.getvalue()) == "a,y\nu,p\n"


def test_small_files_that_expand_vastly_are_refused(make_client):
    client = make_client(body_bytes=1 << 20)
    far_corner = workbook(data={0: ["a", "y"], 1_000_000: [*[None] * 16_000, 1]})
    long_text = "x" * 30_000
    for data in (
        far_corner,
        as_xlsx(["a", "y"], [[long_text, "p"]] * 100),
        as_xlsx(["a", "y"], [[1, 1]] * 20_000),
        as_parquet(["a", "y"], [[long_text, "p"]] * 100),
        parquet(pl.select(y=pl.repeat(True, 60_000_000))),
        "".join(f'{{"k{at}": 1}}\n' for at in range(8000)),
    ):
        assert len(data) < 1 << 20
        assert refusal(client, data).startswith("too_large")


@pytest.mark.parametrize("written", [as_xlsx, as_parquet])
def test_a_damaged_file_is_refused(client, written):
    data = written(NAMES, ROWS)
    for damaged in (data[:-40], data.replace(b"\0", b"").replace(b"\n", b"")):
        assert refusal(client, damaged).startswith("malformed_body")


def test_parquet_values_are_spelled_as_people_write_them(client):
    frame = pl.DataFrame(
        {
            "big": [2**63 - 1, 2**63 - 2],
            "single": pl.Series([0.1, 2], dtype=pl.Float32),
            "money": [decimal.Decimal("1.25"), decimal.Decimal("2.00")],
            "day": [datetime.datetime(2024, 1, 2), None],
            "at": [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4)],
            "tags": [["u", "v"], None],
            "y": pl.Series(["p", "q"], dtype=pl.Categorical),
            "__index_level_0__": [7, 9],
        }
    )
    assert "lists or objects under 'tags'" in refusal(client, parquet(frame))
    assert stored_rows(client, parquet(frame), "target=y&ignore=tags&categorical=big").splitlines() == [
        "big,single,money,day,at,tags,y",
        '9223372036854775807,0.1,1.25,2024-01-02,2024-01-02 00:00:00,"[""u"",""v""]",p',
        "9223372036854775806,2,2,,2024-01-02 03:04:00,,q",
    ]


def test_json_lines_may_change_their_keys_and_types(client):
    lines = [
        *['{"a": 1, "y": "p"}'] * 200,
        "",
        '{"y": "q", "a": "NaN x", "late": 2.0}\r',
        '{"a": 100000000000000000000000000000000000000001, "y": true, "late": NaN}',
        '{"a": 0.5, "Y": "p", "late": 9007199254740993}',
    ]
    rows = stored_rows(client, "\n".join(lines), "target=y&categorical=a,late").splitlines()
    assert rows[:2] == ["a,y,late", "1,p,"]
    assert rows[-3:] == ["NaN x,q,2", f"{10**41 + 1},true,", "0.5,p,9007199254740993"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('{"a": 1, "y": ', "Line 4 is not a JSON object"),
        ('{"a": tru, "y": "p"}', "Line 4 is not a JSON object"),
        ("// the end", "Line 4 is not a JSON object"),
        ("[1]", "Line 4 is not a JSON object"),
        ('{"a": 1, "a": 2, "y": "p"}', "'a' is given twice in line 4"),
        ('{"a": {"b": 1}, "y": "p"}', "under 'a' in line 4"),
    ],
)
def test_a_bad_json_line_is_named(client, line, named):
    assert named in refusal(client, '{"a": 1, "y": "p"}\n\n{"a": 2, "y": "q"}\n' + line)


def test_one_json_line_is_told_from_a_json_body(client):
    row = '{"a": "u", "y": "p"}'
    assert stored_rows(client, row + "\n") == "a,y\nu,p\n"
    assert client.post(f"{MODEL}/rows", data=row + "\n").json["version"] == 2
    assert client.post(f"{MODEL}/rows?format=jsonl", data=row).json["version"] == 3
    assert client.post(f"{MODEL}/rows", data=f'{{"rows": [{row}]}}\n').json["version"] == 4
    assert client.post(f"{MODEL}/evaluate", data='{"folds": 2}\n').json["folds"] == 2
    assert client.post(f"{MODEL}/classify", data='{"a": "u"}\n').text.startswith("label,")
    assert client.post(f"{MODEL}/classify", data='{"target": "y"}\n').json["label"] == "p"
    assert client.post(f"{MODEL}/classify", data='{"a": null}\n{"a": "u"}\n').text.count("\n") == 3


def test_the_process_that_reads_packed_files_imports_neither_numba_nor_the_models():
    modules = ", ".join(f"beliefd.data.packed.{name}" for name in ("child", "parquet", "workbook"))
    command = [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    imported = subprocess.check_output(command, env=environment, text=True).split()
    assert "fastexcel" in imported and not {"numba", "beliefd.model.variable"} & set(imported)
