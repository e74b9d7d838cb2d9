import pytest

MODEL = "/v1/models/m"


def put(client, text, query=""):
    return client.put(f"{MODEL}?kind=joint{query}", data=text)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("A,B,probability\nx,p,0.1\nx,q,0.3\ny,q,0.6\n", ""),
        ("Probability;A;B\n0,1;x;p\n0,6;y;q\n0,3;x;q\n0;y;p\n", ""),
        ("A,B,probability\nx,p,10%\nx,q,30%\ny,q,60%\n", ""),
        ("A,B,probability\nx,p,1\nx,q,3\ny,q,6\n", "&normalize=true"),
        ("A,B,count\nx,p,1\nx,q,3\ny,q,2\ny,q,4\n", ""),
        ("A,B,count\nx,p,1\nX,q,3\ny,q,6\nTotal,,10\n", "&case=fold&totals=drop"),
        (",A,B,count\n0,x,p,1\n1,x,q,3\n3,y,q,6\n", ""),
        ("A,B,count\nx,p,1\nx,q,3\nx,Total,4\ny,q,6\ny,Total,6\n", "&totals=drop"),
        ("A,B,count\nx,p,1\nx,q,3\nx,All,4\ny,q,6\ny,All,6\nAll,p,1\nAll,q,9\nAll,All,10", "&totals=drop"),
        ("x,p,1\nx,q,3\ny,q,6\n", "&columns=A,B,count"),
    ],
)
def test_probabilities_and_counts_give_the_table(client, text, query):
    assert put(client, text, query).status_code == 201
    document = client.get(f"{MODEL}/export").json
    assert [variable["states"] for variable in document["variables"]] == [["x", "y"], ["p", "q"]]
    assert document["table"] == pytest.approx([0.1, 0.3, 0, 0.6])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A,weight\nx,1\n", "'probability' or 'count'"),
        ("A,count\n", "no rows"),
        ("A,count,probability\nx,1,1\n", "both"),
        ("A,probability\nx,0.5\ny,0.2\n", "sums to 0.7"),
        ("A,probability\nx,0.5\nx,0.5\n", "Line 3 repeats"),
        ("A,count\nx,2\ny,-1\n", "line 3"),
        ("A,count\nx,2\ny,many\n", "'many'"),
        ("A,B,count\nx,p,2\n?,q,1\n", "Line 3 has no state"),
        ("A,count\nx,2\ny,1\nTotal,3\n", "totals"),
    ],
)
def test_a_bad_table_is_refused_by_cause(client, text, named):
    answer = put(client, text)
    assert answer.status_code == 422
    assert named in answer.json["detail"]


def test_a_table_of_two_rows_and_their_sum_is_no_total(client):
    assert put(client, "A,count\nw,1\nx,1\ny,2\nz,4\n").status_code == 201


@pytest.mark.parametrize("width", [3, 40])
def test_an_export_uploads_again_with_every_state_in_order(client, width):
    variables = [{"name": f"V{n}", "states": ["=a", "NA", "never"]} for n in range(width)]
    rows = [
        {"assignment": {f"V{n}": ["NA", "=a"][n < split] for n in range(width)}, "probability": probability}
        for split, probability in [(0, 0.1), (1, 1 / 3), (2, 0.9 - 1 / 3)]
    ]
    digest = client.put(MODEL, json={"kind": "joint", "variables": variables, "rows": rows}).json["digest"]
    assert put(client, client.get(f"{MODEL}/export?format=csv").data).json["digest"] == digest


def test_a_state_named_all_is_no_margin_unless_it_sums_the_others(client):
    assert put(client, "A,B,count\nx,none,1\nx,some,3\nx,all,2\ny,some,6\ny,all,6\n").status_code == 201


def test_an_export_needs_a_name_for_its_column_of_probabilities(client):
    variables = [{"name": name} for name in ("probability", "Probability", "PROBABILITY", "count")]
    client.put(MODEL, json={"kind": "joint", "variables": variables, "table": [1 / 16] * 16})
    answer = client.get(f"{MODEL}/export?format=csv")
    assert answer.status_code == 422
    assert "Rename one" in answer.json["detail"]
