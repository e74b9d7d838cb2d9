"""graph.svg."""

from xml.etree import ElementTree

import pytest

from beliefd.resources import EXAMPLES


def boxes(answer):
    assert answer.status_code == 200, answer.text
    return {
        box.get("data-variable"): box
        for box in ElementTree.fromstring(answer.text).findall("*[@data-variable]")
    }


def store_chain(client, length):
    variables = [{"name": f"v{n}", "parents": [f"v{n - 1}"] if n else []} for n in range(length)]
    client.put("/v1/models/chain", json={"kind": "network", "structure_only": True, "variables": variables})
    return "/v1/models/chain/graph.svg"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_every_kind_of_model_is_drawn(client, path):
    summary = client.put("/v1/models/it", data=path.read_bytes()).json
    if "slices" in summary:
        summary = client.get(f"/v1/models/it?slices={summary['slices']}").json
    expected = [each["name"] for each in summary["variables"] if each.get("type") != "ignored"]
    assert list(boxes(client.get("/v1/models/it/graph.svg"))) == expected


def test_evidence_outside_a_neighbourhood_still_counts(client):
    client.put("/v1/models/it", data=(EXAMPLES / "burglary.json").read_bytes())
    body = {"evidence": {"JohnCalls": True, "MaryCalls": True}}
    drawn = boxes(client.post("/v1/models/it/graph.svg?focus=burglary", json=body))
    assert list(drawn) == ["Burglary", "Alarm"]
    row = drawn["Burglary"].find("*[@data-state='true']")
    assert float(row.get("data-probability")) == pytest.approx(0.284172, abs=1e-6)


def test_a_graph_past_the_limit_is_refused_but_its_parts_are_drawn(client):
    path = store_chain(client, 2001)
    assert client.get(path).json["code"] == "too_complex"
    assert len(boxes(client.get(f"{path}?focus=v1000&depth=100"))) == 201


def test_a_layout_is_stopped_at_the_time_limit(make_client):
    client = make_client(query_seconds=0.001)
    assert "was stopped" in client.get(store_chain(client, 1500)).json["detail"]
