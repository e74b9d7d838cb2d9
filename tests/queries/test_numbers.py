"""States that stand for numbers. Expected values are worked out by hand, or by enumeration."""

import csv
import io
import json
import math
import operator
import random
from pathlib import Path

import pytest

from tests.support.enumeration import Oracle, Situation, distribution

MODEL = "/v1/models/m"
LIVER = json.loads((Path(__file__).parents[2] / "examples" / "liver.json").read_text())
OUTSIDE, AMBIGUOUS = "unknown_state", "ambiguous_input"


def lone(states, table=None, **numbers):
    table = table or [1 / len(states)] * len(states)
    return {"kind": "network", "variables": [{"name": "X", "states": states, "table": table, **numbers}]}


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def found_by_every_route(service, states, number):
    """The position of the state that the number picks, or the code of its refusal."""

    def picked(response):
        answer = response.json
        if "code" in answer:
            return answer["code"]
        if "error" in answer:  # the inference protocol has no codes
            return OUTSIDE if "has no state" in answer["error"] else AMBIGUOUS
        shares = answer["outputs"][0]["data"] if "outputs" in answer else answer["posteriors"]["X"].values()
        return list(shares).index(1)

    tensor = {"name": "X", "datatype": "FP64", "shape": [1], "data": [number]}
    [row] = rows_of(service.send("posterior", f"X\n{number}\n"))
    found = {
        picked(service.send("posterior", evidence={"X": number})),
        picked(service.send("posterior", evidence={"X": [number, number]})),
        picked(service.send("posterior", do={"X": number})),
        picked(service.send("posterior", given=f"X = {number}")),
        picked(service.send("posterior", given={"X": number})),
        picked(service.client.post("/v2/models/m/infer", json={"inputs": [tensor]})),
        row["error"].partition(":")[0] or [float(row[f"X={state}"]) for state in states].index(1),
    }
    assert len(found) == 1, (number, found)
    return found.pop()


@pytest.mark.parametrize(
    ("states", "declared", "expected"),
    [
        ("a|b|c", {"intervals": [0, 1.2, 7, None]}, {-0.1: OUTSIDE, 0: 0, 1.2: 1, 6.9: 1, 7: 2, 1e300: 2}),
        ("a|b", {"intervals": [None, 0, 5]}, {-1e300: 0, 0: 1, 5: 1, 5.1: OUTSIDE}),
        ("a|b|c", {"intervals": [9, 5, 1, None]}, {9: 0, 5: 0, 4: 1, 1: 1, 0: 2, 10: OUTSIDE}),
        ("a|b|c", {"intervals": [0, 0, 5, 5]}, {0: 0, 1e-300: 1, 4.9: 1, 5: 2}),
        ("a|b|c", {"values": [3, 0.1, 3]}, {0.1: 1, 3: AMBIGUOUS, 1: OUTSIDE}),
        ("1|2|30", {"intervals": [0, 10, 20, 25]}, {1: 0, 2: AMBIGUOUS, 2.0000001: 0, 15: 1, 30: 2}),
        ("1|2", {"values": [0, 1]}, {0: 0, 1: AMBIGUOUS, 2: 1}),
        ("1|2|3", {}, {2: 1, 2.5: OUTSIDE}),
        ("12+|<5|5-12", {}, {4.9: 1, 5: 2, 11.9: 2, 12: 0}),
        ("<=5|5-12|>12", {}, {5: 0, 5.1: 1, 12: 1, 12.1: 2}),
        ("<7.5|>=7.5", {}, {7.4: 0, 7.5: 1}),
        ("<5|>5", {}, {5: OUTSIDE}),
        ("0-3_days|4-10_days|11-30_days", {}, {3: 0, 3.5: OUTSIDE, 4: 1, 30: 2, 31: OUTSIDE}),
        ("0-10|10-20|30-40", {}, {10: 1, 20: OUTSIDE, 40: 2}),
        ("-INFINITY to -5|-5 to 0|0|0 to 1e2", {}, {-6: 0, -5: 1, 0: 2, 0.1: 3, 100: 3}),
        ("30 to 20|20 to 10", {}, {30: 0, 20: 0, 10: 1}),
        ("[30;50[|[50;70[", {}, {30: 0, 50: 1, 70: OUTSIDE}),
        ("'(-inf--1.5]'|'(-1.5-8.7]'|'(8.7-inf)'", {}, {-1.5: 0, -1: 1, 8.7: 1, 8.8: 2}),
        ("(0,5]|(5,10]", {}, {0: OUTSIDE, 5: 0, 10: 1}),
        ("s2_52_66|s1_below_52|s3_66_up", {}, {51: 1, 52: 0, 66: 2}),
        ("s1_below_0_5|s2_0_5_1_25|s3_1_25_up", {}, {0.4: 0, 0.5: 1, 1.25: 2}),
        ("<1|1<=X<4|>=4", {}, {1: 1, 4: 2}),
        ("1|2–3|4 or more", {}, {1: 0, 3: 1, 9: 2, 1.5: OUTSIDE}),
    ],
)
def test_a_number_picks_the_state_that_holds_it(service, states, declared, expected):
    service.store(lone(states := states.split("|"), **declared))
    assert {number: found_by_every_route(service, states, number) for number in expected} == expected


@pytest.mark.parametrize(
    "states",
    [
        *("1-2|2-1", "1-1|2-2", "1-3|2-4", "<=5|>=5", "0-5|3", "1|1.0", "01|02", "2020-01|2020-02"),
        *("2020-1-5|2020-2-5", "a10_6|a5_2", "1_2|3_4", "(0,1)|(1,2)", "<=50K|>50K", "0-10%|10-20%"),
        *("1-6 days|7-9 weeks", "0-5|none", "1,000-2,000|2,000-3,000", "s1_below_5|s2_6_up", "1e999|1"),
    ],
)
def test_names_that_are_in_doubt_give_no_numbers(service, states):
    service.store(lone(states.split("|")))
    assert service.client.get(MODEL).json["variables"][0].keys() == {"name", "states", "parents"}
    service.refusal("posterior", OUTSIDE, evidence={"X": 1.5})


@pytest.mark.parametrize(
    ("states", "shown"),
    [
        (["3", "1.5"], {"values": [3, 1.5]}),
        (["<5", "5-12", "12+"], {"intervals": [None, 5, 12, None]}),
        (["12+", "5-12", "<5"], {"intervals": [None, 12, 5, None]}),
        (["4-9", "0-3"], {"ranges": [[4, 9, "both"], [0, 3, "both"]]}),
        (["<=1", ">1"], {"intervals": [None, 1, None], "ranges": [[None, 1, "high"], [1, None, "neither"]]}),
    ],
)
def test_numbers_in_names_are_shown_and_never_stored(service, states, shown):
    summary = service.store(lone(states)).client.get(MODEL).json
    [variable] = summary["variables"]
    if "ranges" in variable:
        variable["ranges"] = [[each["low"], each["high"], each["closed"]] for each in variable["ranges"]]
    assert variable == {"name": "X", "states": states, "parents": [], **shown}
    exported = service.client.get(f"{MODEL}/export").json
    assert not exported["variables"][0].keys() & shown.keys()
    assert service.client.put("/v1/models/again", json=exported).json["digest"] == summary["digest"]


def test_refusals_say_what_would_do(service):
    service.store(lone(["1", "2"], intervals=[0, 10, 20]))
    outside = service.refusal("posterior", OUTSIDE, evidence={"X": 21})
    assert "[0, 20]" in outside["detail"] and outside["range"] == [0, 20]
    assert service.refusal("posterior", AMBIGUOUS, evidence={"X": 2})["values"] == ["2", "1"]
    assert service.ask("posterior", evidence={"X": "2"})["posteriors"]["X"]["2"] == 1
    assert service.ask("posterior", given="X = '2'")["posteriors"]["X"]["2"] == 1
    service.refusal("posterior", OUTSIDE, evidence={"X": True})
    inside = service.refusal("probability", "invalid_request", event="X > 12")
    assert "'>= 10' or '> 20'" in inside["detail"] and inside["bounds"] == [10, 20]


def test_a_column_mixes_names_gaps_and_numbers_as_their_writer_typed_them(service):
    service.store(lone(["low", "high"], intervals=[0, 100, 2000]))
    body = "id;X\na;1,5\nb;high\nc;NA\nd;1.200\ne;1.999,5\nf;tall\ng;-3\n"
    rows = rows_of(service.send("posterior?keep=id", body))
    assert [row["X=low"] and float(row["X=low"]) for row in rows] == [1, 0, 0.5, 0, 0, "", ""]
    assert [row["error"].partition(":")[0] for row in rows[-2:]] == [OUTSIDE] * 2
    service.refusal("posterior", AMBIGUOUS, evidence={"X": "1,200"})
    assert service.ask("posterior", evidence={"X": "1,5"})["posteriors"]["X"]["low"] == 1
    tensor = {"name": "X", "datatype": "BYTES", "shape": [3], "data": ["150", "low", ""]}
    answer = service.client.post("/v2/models/m/infer", json={"inputs": [tensor]}).json
    assert answer["outputs"][0]["data"] == [0, 1, 1, 0, 0.5, 0.5]


def test_fit_and_evaluate_count_raw_numbers(service):
    service.store(lone(["<5", "5-12", "12+"]))
    generator = random.Random(1)
    numbers = [generator.uniform(0, 20) for _ in range(5000)]
    body = "X\n" + "\n".join(map(repr, numbers))
    assert service.send("fit?strength=0", body).status_code == 201
    counts = [sum(low <= each < high for each in numbers) for low, high in [(0, 5), (5, 12), (12, 21)]]
    fitted = service.ask("posterior")["posteriors"]["X"]
    assert list(fitted.values()) == pytest.approx([count / 5000 for count in counts])
    assert service.send("evaluate?target=X", body).json["accuracy"] == pytest.approx(max(counts) / 5000)
    service.store(lone(["0-5", "5-9"]))
    assert "line 3" in service.refusal("fit", OUTSIDE, "X\n1\n10\n")["detail"]


def test_joint_tables_and_classifiers_take_numbers(service):
    service.store(
        {"kind": "joint", "variables": [{"name": "X", "states": ["0-5", "5-9"]}], "table": [0.2, 0.8]}
    )
    assert service.ask("probability", event="X = 7")["probability"] == pytest.approx(0.8)
    service.client.put(f"{MODEL}?target=y", data="age,y\n20-29,a\n20-29,a\n30-39,b\n30-39,b\n")
    assert len(service.client.get(MODEL).json["variables"][0]["ranges"]) == 2
    assert service.ask("classify", evidence={"age": 29})["probabilities"]["a"] == pytest.approx(0.75)
    unseen = service.ask("classify", evidence={"age": 45})
    assert unseen["probabilities"]["a"] == pytest.approx(0.5) and "[30, 39]" in unseen["warnings"][0]


@pytest.mark.parametrize(
    ("event", "holds"),
    [
        ("Bilirubin >= 7", lambda world: world["Bilirubin"] == "high"),
        ("Bilirubin > 7", lambda world: world["Bilirubin"] == "high"),
        ("Bilirubin <= 1.2", lambda world: world["Bilirubin"] == "normal"),
        ("Bilirubin < -3", lambda world: False),
        ("Drinks > 1 or Age < 40", lambda world: world["Drinks"] == "four" or world["Age"] == "18-40"),
        (
            "Drinks >= 1 and not Disease",
            lambda world: world["Drinks"] != "none" and world["Disease"] == "absent",
        ),
        (
            "Drinks < 2.5 and Age in {20, 70}",
            lambda world: world["Drinks"] != "four" and world["Age"] != "40-65",
        ),
    ],
)
def test_thresholds_match_enumeration(service, event, holds):
    document = json.loads(json.dumps(LIVER))
    for variable in document["variables"]:
        table = variable["table"]
        variable["table"] = [table] if "parents" not in variable else table
        if variable["name"] == "Disease":
            variable["table"] = [row for rows in table for row in rows]
    names = [variable["name"] for variable in document["variables"]]
    shares = distribution(Oracle(document).worlds(Situation({})), names)
    expected = sum(share for states, share in shares.items() if holds(dict(zip(names, states, strict=True))))
    assert service.example("liver").ask("probability", event=event)["probability"] == pytest.approx(expected)


def test_a_threshold_on_whole_numbers_is_exact_or_refused(service):
    members = {"4-6": [4, 5, 6], "0-2": [0, 1, 2], "3": [3]}
    service.store(lone(list(members), table := [0.5, 0.3, 0.2]))
    for sign, compare in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
        for threshold in range(-1, 8):
            truths = [{compare(each, threshold) for each in own} for own in members.values()]
            answer = service.send("probability", event=f"X {sign} {threshold}").json
            if {True, False} in truths:
                assert answer["code"] == "invalid_request"
            else:
                expected = sum(share for share, truth in zip(table, truths, strict=True) if True in truth)
                assert answer["probability"] == pytest.approx(expected)


def test_formulas_and_actions_take_thresholds(service):
    document = lone(["a", "b"], [0.2, 0.8], intervals=[0, 7, 9])
    document["variables"].append({"name": "High", "formula": "X >= 7"})
    assert service.store(document).ask("probability", event="High")["probability"] == pytest.approx(0.8)
    assert service.ask("decide", actions={"go": {"X < 7": 10}})["expected_utility"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("declared", "mean", "sd"),
    [
        ({"values": [0, 4]}, 3, math.sqrt(3)),
        ({"values": [1e15, 1e15 + 4]}, 1e15 + 3, math.sqrt(3)),
        ({"values": [-1e308, 1e308]}, 5e307, math.sqrt(0.75) * 1e308),
        # Together they are uniform on 0 to 4.
        ({"intervals": [0, 1, 4]}, 2, 4 / math.sqrt(12)),
        ({"intervals": [4e12 + 4, 4e12 + 3, 4e12]}, 4e12 + 2, 4 / math.sqrt(12)),
        ({"intervals": [0, 1, None]}, None, None),
    ],
)
def test_moments(service, declared, mean, sd):
    service.store(lone(["a", "b"], [0.25, 0.75], **declared))
    expected = {"mean": mean and pytest.approx(mean, rel=1e-15), "sd": sd and pytest.approx(sd)}
    assert service.ask("posterior", moments=True, steps=True)["moments"]["X"] == expected
    assert service.ask("posterior", moments=True, cases=[{}])["results"][0]["moments"]["X"] == expected
    [row] = rows_of(service.send("posterior?moments=true", "X\n?\n"))
    assert {key: float(row[f"X.{key}"]) if row[f"X.{key}"] else None for key in ("mean", "sd")} == expected
    assert "moments" not in service.ask("posterior")


def test_moments_follow_each_case_and_estimates(service):
    cases = [{"evidence": {"Bilirubin": 3}}, {"evidence": {"Bilirubin": -1}}, {"given": "false"}, {}]
    known, outside, impossible, prior = service.example("liver").ask("posterior", moments=True, cases=cases)[
        "results"
    ]
    assert known["moments"]["Bilirubin"] == pytest.approx({"mean": 4.1, "sd": 5.8 / math.sqrt(12)})
    assert (outside["error"]["code"], impossible["error"]["code"]) == (OUTSIDE, "impossible_evidence")
    assert prior["moments"].keys() == {"Age", "Drinks", "Bilirubin"}
    drinks = {"mean": 1.1, "sd": math.sqrt(3.5 - 1.1**2)}
    assert prior["moments"]["Drinks"] == pytest.approx(drinks)
    estimate = service.ask("posterior", moments=True, method="sampling", seed=1)
    errors = {"mean_standard_error": 0, "sd_standard_error": 0}
    assert estimate["moments"]["Drinks"] == pytest.approx(drinks | errors, abs=0.03)
    assert estimate["standard_errors"].keys() == estimate["posteriors"].keys()


@pytest.mark.parametrize("states", ["absent|present", "Off|On", "0|1", "F|T", "no|yes", "false|true"])
def test_booleans_match_every_pair_that_gates_know(service, states):
    service.store(lone(states.split("|"), [0.25, 0.75]))
    for event, chance in [("X", 0.75), ("X = false", 0.25), ({"X": True}, 0.75), ({"X": "FALSE"}, 0.25)]:
        assert service.ask("probability", event=event)["probability"] == pytest.approx(chance)


@pytest.mark.parametrize("states", ["0|1|2", "f|s|t"])
def test_counts_and_letters_are_no_booleans(service, states):
    service.store(lone(states.split("|"))).refusal("posterior", OUTSIDE, evidence={"X": True})
