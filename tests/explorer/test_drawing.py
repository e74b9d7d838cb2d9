"""graph.svg."""

import random
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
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


def store(client, variables):
    answer = client.put("/v1/models/it", json={"kind": "network", "variables": variables})
    assert answer.status_code == 201, answer.text


def text_of(part):
    return " ".join("".join(part.itertext()).split())


def caption(answer):
    assert answer.status_code == 200, answer.text
    return [
        text_of(each) for each in ElementTree.fromstring(answer.text).findall("*[@class='caption']/{*}text")
    ]


def heading(box):
    return text_of(box.find("*[@class='heading']/{*}text"))


def frame(box):
    x, y = map(float, re.findall(r"[-\d.]+", box.get("transform")))
    return x, y, x + float(box[0].get("width")), y + float(box[0].get("height"))


def centres_of(drawn):
    """Once it is sure that no two overlap."""
    frames = {name: frame(box) for name, box in drawn.items()}
    for one, other in combinations(frames.values(), 2):
        assert max(one[0] - other[2], other[0] - one[2], one[1] - other[3], other[1] - one[3]) > 10
    return {
        name: ((left + right) / 2, (top + bottom) / 2) for name, (left, top, right, bottom) in frames.items()
    }


def test_the_caption_has_the_version_and_every_condition_drawn_or_not(client):
    client.put("/v1/models/it", data=(EXAMPLES / "burglary.json").read_bytes())
    assert caption(client.get("/v1/models/it/graph.svg")) == ["it@1", "Nothing is observed."]
    body = {
        "evidence": {"johncalls": True, "Burglary": None},
        "likelihood": {"MaryCalls": {"true": 0.9, "false": 0.25}},
        "do": {"Earthquake": False},
        "given": "Alarm or not MaryCalls",
    }
    assert caption(client.post("/v1/models/it/graph.svg?focus=Burglary&depth=0", json=body)) == [
        "it@1 · 1 of 5 variables",
        "Evidence: JohnCalls = true",
        "Likelihood: MaryCalls (true 0.9, false 0.25)",
        "Set by do: Earthquake = false",
        "Given: Alarm or not MaryCalls",
    ]
    answer = client.post("/v1/models/it/graph.svg", json={"given": {"Alarm": True}})
    assert caption(answer)[1] == 'Given: {"Alarm": true}'


def test_a_classifiers_caption_leaves_out_what_did_not_count(client):
    rows = "".join(f"{n},{n * 1.37},{'ab'[n % 2]},{'xy'[n > 20]}\n" for n in range(40))
    client.put("/v1/models/it?target=y&ignore=id", data=f"id,size,kind,y\n{rows}")
    answer = client.post("/v1/models/it/graph.svg", json={"evidence": {"id": 3, "size": 2.5, "kind": "new"}})
    assert caption(answer)[1].startswith("Evidence: size = 2.5") and ";" not in caption(answer)[1]


def test_a_variable_with_numbers_shows_its_mean_or_what_was_measured(client):
    client.put("/v1/models/it", data=(EXAMPLES / "liver.json").read_bytes())
    answer = client.post("/v1/models/it/graph.svg", json={"evidence": {"Age": 52}})
    means = {name: box.findtext("*[@class='mean number']") for name, box in boxes(answer).items()}
    # 0, 1 and 4 drinks with the chances 0.5, 0.3 and 0.2.
    assert means == {
        "Age": "measured 52",
        "Drinks": "mean 1.1 ± 1.51",
        "Disease": None,
        "Bilirubin": "no mean: open-ended",
    }
    assert caption(answer)[1] == "Evidence: Age = 52 (40-65)"


@pytest.mark.parametrize(
    "names",
    [
        [f"{'long_' * 30}{middle}{'_tail' * 30}" for middle in ("left", "right", "lift")],
        [f"{'x' * 150}{a}{'y' * 150}{b}{'z' * 150}{c}{'w' * 150}" for a in "01" for b in "01" for c in "01"],
        ["肺" * 200 + each + "癌" * 200 for each in "左右"],
    ],
)
def test_long_names_and_states_never_look_alike(client, names):
    store(client, [{"name": name, "states": names, "table": [1 / len(names)] * len(names)} for name in names])
    drawn = list(boxes(client.get("/v1/models/it/graph.svg")).values())
    assert len(set(map(heading, drawn))) == len(names)
    assert len({label.text for label in drawn[0].findall(".//*[@class='label']")}) == len(names)


def test_a_title_that_could_mean_another_variable_has_the_name_too(client):
    titles = {"a": "Fever", "b": "Fever", "c": "a", "d": "Has a cough"}
    store(client, [{"name": name, "title": title, "table": [0.5, 0.5]} for name, title in titles.items()])
    drawn = boxes(client.get("/v1/models/it/graph.svg")).values()
    assert list(map(heading, drawn)) == ["Fever (a)", "Fever (b)", "a (c)", "Has a cough"]


@pytest.mark.parametrize("file", ["net/hugin_chest_clinic.net", "xdsl/diag_HeparII.xdsl"])
def test_a_file_is_drawn_with_its_authors_titles_and_layout(client, data_folder, file):
    variables = client.put("/v1/models/it", data=(data_folder / "files" / file).read_bytes()).json[
        "variables"
    ]
    drawn = boxes(client.get("/v1/models/it/graph.svg"))
    assert [heading(box) for box in drawn.values()] == [each.get("title", each["name"]) for each in variables]
    saved, placed = (
        np.array([each["position"] for each in variables]),
        np.array([*centres_of(drawn).values()]),
    )
    assert min(np.corrcoef(saved[:, axis], placed[:, axis])[0, 1] for axis in (0, 1)) > 0.99


@pytest.mark.parametrize("seed", range(12))
def test_no_saved_positions_make_boxes_overlap_or_the_picture_vast(client, seed):
    rng, variables = random.Random(seed), []
    spread = [0, 1e-12, 3, 400, 1e300, 1.7e308][seed % 6]
    for number in range(7):
        parents = [f"v{rng.randrange(number)}"] if number else []
        variables.append({"name": f"v{number}", "parents": parents, "table": [0.5] * 2 ** (1 + len(parents))})
        if number != seed:
            variables[-1]["position"] = [rng.choice([spread, 5]) * rng.uniform(-1, 1), spread * rng.random()]
    store(client, variables)
    assert np.abs([*centres_of(boxes(client.get("/v1/models/it/graph.svg"))).values()]).max() < 5000
