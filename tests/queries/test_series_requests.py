"""What a series' queries take and refuse: states, tables, decisions and limits."""

import base64
import csv
import dataclasses
import io
import math
import tracemalloc

import numpy as np
import polars as pl
import pytest

from beliefd.queries.series.state import State
from tests.support.temporal import hidden_chain, random_chain

SEEN, UNSEEN = {"Umbrella": True}, {"Umbrella": False}
# A fault never mends, and the alarm never lies.
MACHINE = hidden_chain([1, 0], [[0.9, 0.1], [0, 1]], np.eye(2))
REPAIRS = {
    "kind": "network",
    "variables": [
        {
            "name": "Load",
            "table": [0.5, 0.5],
            "transition": {"previous": ["Load"], "table": [[0.8, 0.2], [0.4, 0.6]]},
        },
        {"name": "Worn", "table": [0.2, 0.8], "transition": {"formula": "(Worn or Load) and not Mend[t-1]"}},
        {"name": "Noise", "parents": ["Worn"], "table": [[0.9, 0.1], [0.3, 0.7]]},
        {"name": "Mend", "parents": ["Noise"], "decision": True},
    ],
}


def rows_of(response):
    assert (response.status_code, response.mimetype) == (200, "text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def rain(slices):
    return [each["Rain"]["true"] for each in slices]


def test_the_umbrella_world_gives_the_textbook_numbers(service):
    """Russell and Norvig's."""
    filtered = service.example("weather").ask("filter", observations=[SEEN, SEEN], ahead=40)["slices"]
    assert rain(filtered[:2] + filtered[-1:]) == pytest.approx([0.818, 0.883, 0.5], abs=1e-3)
    assert rain(service.ask("smooth", observations=[SEEN, SEEN])["slices"]) == pytest.approx(
        [0.883] * 2, abs=1e-3
    )
    best = service.ask("most-probable-sequence", observations=[SEEN, SEEN, UNSEEN, SEEN, SEEN])
    assert best["sequence"] == [{"Rain": state} for state in ("true", "true", "false", "true", "true")]


def test_a_series_may_be_empty_or_ask_for_nothing(service):
    assert service.example("weather").ask("smooth", observations=[])["slices"] == []
    assert service.ask("most-probable-sequence", observations=[])["sequence"] == []
    assert service.ask("filter", observations=[SEEN, None], targets=[])["slices"] == [{}, {}]
    state = service.ask("filter", observations=[SEEN])["state"]
    assert service.ask("filter", state=state)["state"] == state


def test_findings_are_read_as_evidence_is(service):
    level = {
        "name": "100%",
        "states": ["%s", "high"],
        "intervals": [0, 5, None],
        "parents": ["X"],
        "table": [[1, 0], [0, 1]],
    }
    service.store({"kind": "network", "variables": [MACHINE["variables"][0], level]})
    slices = service.ask("filter", observations=[{"100%": 2.5}, {" x": 0}, {"X": None, "100%": "7"}])[
        "slices"
    ]
    assert [each["100%"]["%s"] for each in slices] == [1, 1, 0]


@pytest.mark.parametrize(
    ("observation", "code"),
    [
        ({"Umbrela": True}, "unknown_variable"),
        ({"Umbrella": "maybe"}, "unknown_state"),
        ({"Umbrella": {"true": 1}}, "invalid_request"),
        ({"Umbrella": []}, "invalid_request"),
        ({"Umbrella": True, "umbrella": True}, "invalid_request"),
        ("Umbrella", "invalid_request"),
    ],
)
def test_a_bad_reading_names_its_slice_in_the_whole_series(service, observation, code):
    state = service.example("weather").ask("filter", observations=[SEEN] * 3)["state"]
    assert service.refusal("filter", code, observations=[SEEN, observation], state=state)["slice"] == 4


def test_first_and_last_variables_belong_to_the_ends(service):
    ends = [
        {"name": "Start", "time": "first", "table": [0.5, 0.5]},
        {"name": "End", "time": "last", "formula": "X = 1"},
    ]
    service.store({"kind": "network", "variables": MACHINE["variables"] + ends})
    assert service.refusal("smooth", "invalid_request", observations=[{}, {"Start": True}])["slice"] == 1
    assert service.refusal("smooth", "invalid_request", observations=[{"End": True}, {}])["slice"] == 0
    assert service.ask("filter", observations=[{}, {"End": True}])["state"] is None
    service.refusal("filter", "invalid_request", observations=[{}, {"End": True}], ahead=1)


def test_a_state_carries_on_in_another_replica_but_not_in_another_version(make_service):
    first, second = (make_service().example("weather") for _ in range(2))
    whole, early = (first.ask("filter", observations=[SEEN, UNSEEN, SEEN][:end]) for end in (3, 2))
    late = second.ask("filter", observations=[SEEN], state=early["state"])
    assert rain(late["slices"]) == pytest.approx(rain(whole["slices"][2:]))
    assert (
        "another version"
        in second.store(MACHINE).refusal("filter", "invalid_request", state=early["state"])["detail"]
    )


def test_a_damaged_state_is_refused(service):
    answer = service.example("weather").ask("filter", observations=[SEEN])
    state, sound = answer["state"], State(1, -1.0, np.array([0.5, 0.5]))
    texts = ["", "é", "a", state[:-4], state + "AAAA", base64.b64encode(bytes(60)).decode()]
    texts += [state[:at] + "AB"[state[at] == "A"] + state[at + 1 :] for at in range(len(state))]
    faults = [
        {"message": np.array(each, float)}
        for each in ([np.nan, 1], [0, 0], [1, -0.5], [1], [1, 0, 0], [1, -np.inf])
    ]
    faults += [
        {"slices": -1},
        {"slices": 2**62},
        {"log_evidence": np.nan},
        {"message": None},
        {"open_decisions": (0,)},
    ]
    texts += [dataclasses.replace(sound, **fault).written(answer["model"]["digest"]) for fault in faults]
    for text in texts:
        assert "damaged" in service.refusal("filter", "invalid_request", state=text)["detail"]
    service.ask("filter", state=sound.written(answer["model"]["digest"]))


def test_an_impossible_reading_names_what_clashes_however_long_the_series(service):
    observations = [{"Y": 0}] * 200 + [{"Y": 1}, {}, {"Y": 0}, {"Y": 1}]
    problem = service.store(MACHINE).refusal("filter", "impossible_evidence", observations=observations)
    assert (problem["slice"], problem["conflict"]) == (202, ["Y"])
    assert "'Y[200]', 'Y[202]'" in problem["detail"]
    again = service.refusal("filter", "impossible_evidence", observations=[{"Y": 0}], state=problem["state"])
    assert (again["slice"], again["state"]) == (202, problem["state"])
    carried = service.ask("filter", observations=[{}, {"Y": 1}], state=problem["state"])
    assert carried["log_evidence_probability"] == pytest.approx(199 * math.log(0.9) + math.log(0.1))
    assert service.refusal("filter", "impossible_evidence", "Y\n0\n1\n0\n")["slice"] == 2


@pytest.mark.parametrize("query", ["filter", "smooth", "most-probable-sequence"])
def test_a_table_of_interleaved_series_is_answered_as_each_is_alone(service, query):
    series = {"a": [0, None, 1], "b": [0, 1, 0, 0], "c": [0]}
    table = "unit,slice,Y\na,1,0\nb,2,0\nb,3,1\na,4,\nc,5,0\nb,6,0\n\na,7,1\nb,8,0\n"
    rows = rows_of(service.store(MACHINE).send(f"{query}?sequence=unit&keep=slice", table))
    assert [(row["unit"], row["slice"], row["input_slice"]) for row in rows] == list(
        zip("abbacbab", "00110223", "12345678", strict=True)
    )
    for unit in "ac":
        answer = service.ask(query, observations=[{"Y": each} for each in series[unit]])
        own = [row for row in rows if row["unit"] == unit]
        assert float(own[-1]["log_evidence_probability"]) == pytest.approx(answer["log_evidence_probability"])
        assert own[-1].get("state") == answer.get("state")
        if "sequence" in answer:
            assert [row["X"] for row in own] == [each["X"] for each in answer["sequence"]]
        else:
            assert [float(row["X=1"]) for row in own] == pytest.approx(
                [each["X"]["1"] for each in answer["slices"]]
            )
    failed = [
        row["input_slice"]
        for row in rows
        if row["error"].startswith("impossible_evidence: In slice 2 of 'b' (line 7)")
    ]
    assert failed == list("68" if query == "filter" else "2368")
    assert failed == [row["input_slice"] for row in rows if not row.get("X=1", row.get("X"))]


def test_each_series_of_a_table_has_its_own_predictions(service):
    table = "id,day,Umbrella\na,Mon,true\nb,Mon,false\na,Tue,true\n"
    rows = rows_of(service.example("weather").send("filter?sequence=id&keep=day&ahead=1&targets=Rain", table))
    assert [row["id"] + row["slice"] + row["day"] for row in rows] == ["a0Mon", "b0Mon", "b1", "a1Tue", "a2"]
    expected = service.ask("filter", observations=[SEEN, SEEN], ahead=1)
    assert (float(rows[-1]["Rain=true"]), rows[-2]["state"]) == (
        pytest.approx(rain(expected["slices"])[2]),
        expected["state"],
    )
    service.refusal(f"filter?sequence=id&ignore=day&state={expected['state']}", "invalid_request", table)


def test_two_spellings_of_a_name_are_one_series_if_that_is_meant(service):
    table = "id,Umbrella\n\u00e9,true\ne\u0301,true\n\u00c9,true\n"
    for case, slices in (("fold", "012"), ("keep", "010")):
        rows = rows_of(service.example("weather").send(f"smooth?sequence=id&case={case}", table))
        assert [row["slice"] for row in rows] == list(slices)


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "table",
    [
        "Umbrella\ntrue\n\n\nfalse\n\n",
        "Umbrella\r\ntrue\r\n?\r\n?\r\nfalse\r\n",
        'Umbrella\r\r\ntrue\r\r\n""\r\r\n""\r\r\nfalse\r\r\n',
        "Rain,Umbrella\n,true\n,\n\n,\n,false\n",
        "Rain;Umbrella\n;true\n;\n;\n;false",
        '{"Umbrella": true}\n{}\n{"Umbrella": null}\n{"Umbrella": false}\n',
        parquet(Umbrella=[True, None, None, False]),
    ],
    ids=range(7),
)
def test_an_empty_row_is_a_slice_with_no_readings(service, table):
    expected = service.example("weather").ask("smooth", observations=[SEEN, {}, {}, UNSEEN])["slices"]
    assert [float(row["Rain=true"]) for row in rows_of(service.send("smooth", table))] == pytest.approx(
        rain(expected)
    )


@pytest.mark.parametrize(
    ("query", "table", "code", "words"),
    [
        ("", "Umbrella\ntrue\n\ntrue\n\ntrue\n", "ambiguous_input", "Every other line"),
        ("", "Umbrella\ntrue\nperhaps\n", "unknown_state", "slice 1 (line 3)"),
        ("", "day,Umbrella\n1,true\n", "unknown_variable", "'day'"),
        ("?sequence=id", "Umbrella\ntrue\n", "invalid_request", "no such column"),
        ("?sequence=id", "id,Umbrella\na,true\n,true\n", "invalid_request", "line 3"),
        ("?sequence=rain", "Rain,Umbrella\ntrue,true\n", "invalid_request", "model's variables"),
        ("?sequence=id", "id,Umbrella\na,true\nA,true\n", "ambiguous_input", "letter case"),
        ("?sequence=id", "id,Umbrella\na,true\na,true\nTotal,\n", "ambiguous_input", "totals"),
        ("?keep=day", "Umbrella\ntrue\n", "invalid_request", "keep"),
    ],
)
def test_a_faulty_table_is_refused_by_its_place(service, query, table, code, words):
    assert words in service.example("weather").refusal(f"filter{query}", code, table)["detail"]


def test_decisions_that_are_given_have_been_made(service):
    observations = [
        {"Noise": True, "Mend": False},
        {"Noise": True, "Mend": True},
        {"Noise": False, "Mend": False},
    ]
    evidence = {
        f"{name}[{at}]": value for at, each in enumerate(observations) for name, value in each.items()
    }
    expected = service.store(REPAIRS).ask("posterior", evidence=evidence, slices=3)
    smoothed = service.ask("smooth", observations=observations)
    assert smoothed["slices"][1]["Load"] == pytest.approx(expected["posteriors"]["Load[1]"])
    # Worn[1] holds unless both Worn[0] and Load[1] do not, and mending then leaves Worn[2] false.
    by_hand = (0.2 * 0.9 * 0.9 + 0.8 * 0.3 * (0.6 * 0.9 + 0.4 * 0.3)) * 0.7
    for query in ("filter", "smooth", "most-probable-sequence"):
        assert service.ask(query, observations=observations)["log_evidence_probability"] == pytest.approx(
            math.log(by_hand)
        )


def test_nothing_is_said_of_what_follows_an_open_decision(service):
    answer = service.store(REPAIRS).ask("filter", observations=[{"Noise": True}], ahead=2)
    assert [list(each) for each in answer["slices"]] == [["Load", "Worn", "Noise"], ["Load"], ["Load"]]
    later = {"observations": [{"Mend": True}, {"Noise": True}], "state": answer["state"]}
    for query, body in [
        ("filter", later),
        ("filter", {"ahead": 2, "targets": ["Worn"]}),
        ("smooth", {"observations": [{}, {"Noise": True}]}),
        ("most-probable-sequence", {"observations": [{"Noise": True}]}),
    ]:
        assert service.refusal(query, "invalid_request", **body)["decision"] == "Mend"


def test_only_a_temporal_network_with_its_tables_is_followed(service):
    assert "transition" in service.example("burglary").refusal("filter", "invalid_request")["detail"]
    service.store(
        {
            "kind": "network",
            "structure_only": True,
            "variables": [{"name": "A", "transition": {"previous": ["A"]}}],
        }
    )
    assert "fit" in service.refusal("smooth", "invalid_request", observations=[{}])["detail"]


def chains(count):
    documents = [hidden_chain(*random_chain(at, 2, 2), name=at) for at in range(count)]
    return {
        "kind": "network",
        "variables": [each for document in documents for each in document["variables"]],
    }


def test_what_would_not_fit_the_limits_is_refused(make_service):
    service = make_service(memory_bytes=32 << 20).store(chains(100))
    for query in ("filter", "smooth", "most-probable-sequence"):
        assert "'X0'" in service.refusal(query, "too_complex", observations=[{}])["detail"]
    service.ask("posterior", targets=["X0[1]"])
    service.store(chains(12)).refusal("smooth", "too_complex", observations=[{}] * 2000, targets=["X0"])
    service.refusal("filter", "too_large", ahead=10**12)
    make_service(query_seconds=1e-9).example("weather").refusal("filter", "too_complex", ahead=100)


def test_filtering_keeps_no_message_for_each_slice(service):
    service.store(chains(8)).ask("filter", ahead=1)
    tracemalloc.start()
    service.ask("filter", observations=[{}] * 4000, targets=[])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 2**8 * 8 / 4
