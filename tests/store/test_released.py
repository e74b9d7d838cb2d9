"""What any release stored must open, whole. Expected values are the uploads, or are worked out from them."""

import json
import math
import statistics
from collections import Counter

import pytest

from beliefd.store.backup import restore
from beliefd.store.database import Database
from tests.support import released_stores as stores
from tests.support.enumeration import Oracle, Situation, distribution

RELEASES = sorted(path.name.removesuffix(".sqlite.gz") for path in stores.FOLDER.glob("*.sqlite.gz"))
TEXTBOOK = json.loads((stores.FOLDER.parent / "textbook_cases.json").read_text())
ROWS = stores.mixed_rows()
GAUSSIAN = {"type": "numeric", "inferred": True}
TRAINING_SETS = {2: ROWS[:285], 3: ROWS, 4: ROWS, 5: [row for row in ROWS if row["class"] != "C"]}


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def api(release, database_url, make_client):
    """This code, on the database that the release left."""
    stores.thaw(release, database_url)
    return make_client(database_url)


def get(api, path):
    answer = api.get(f"/v1/models{path}")
    assert answer.status_code == 200, answer.text
    return answer.json


def ask(api, ref, query, **body):
    answer = api.post(f"/v1/models/{ref}/{query}", json=body)
    assert answer.status_code == 200, answer.text
    return answer.json


def test_the_examples_give_their_published_answers(api):
    cases = [case for case in TEXTBOOK if case.get("model") in stores.EXAMPLE_NAMES]
    assert {case["model"] for case in cases} == set(stores.EXAMPLE_NAMES)
    for case in cases:
        answer = ask(api, case["model"], case["query"], **case["body"])
        for pointer, expected in case["expect"].items():
            found = answer
            for step in pointer.split("/")[1:]:
                found = found[int(step) if isinstance(found, list) else step]
            assert found == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected)


def test_exports_hold_all_that_was_uploaded(api):
    uploads = {"alarm@1": stores.untrained(), "alarm@2": stores.with_gates(), "dice": stores.glued_dice()}
    for ref, document in (uploads | {"dentist": stores.example("dentist")}).items():
        exported = get(api, f"/{ref}/export")
        for given, found in zip(document.pop("variables"), exported["variables"], strict=True):
            assert {key: found[key] for key in given} == given
        assert {key: exported[key] for key in document} == document
    assert get(api, "/mixed@3/export")["attributes"]["x"]["states"] == list(stores.X_PRIOR)
    for version, rows in TRAINING_SETS.items():
        assert get(api, f"/mixed@{version}/export")["rows"] == rows


def test_gates_and_sparse_tables_answer_as_enumeration_does(api):
    def worry(world):
        is_alert = world["Noise"] == "quiet" or world["Awake"] == "true"
        return (is_alert and world["Calm"] == "false") or world["Burglary"] == "true"

    network = stores.with_gates()
    for variable in network["variables"]:
        if outcomes := variable.get("outcomes"):
            variable["table"] = [[state == "true", state == "false"] for state in outcomes]
        elif "table" in variable and "parents" not in variable:
            variable["table"] = [variable["table"]]
    for ref, oracle, evidence in [
        ("alarm@production", Oracle(network, {"Worry": worry}), {"JohnCalls": "true"}),
        ("dice", Oracle(stores.glued_dice()), {"A": ["2", "3"]}),
    ]:
        worlds = oracle.worlds(Situation({"evidence": evidence}))
        posteriors = ask(api, ref, "posterior", evidence=evidence)["posteriors"]
        for name, states in oracle.states.items():
            expected = distribution(worlds, [name])
            assert posteriors[name] == pytest.approx({state: expected[state,] for state in states}, rel=1e-9)


def test_numbers_in_names_are_read_from_what_was_stored_without_them(api):
    assert get(api, "/die")["variables"][0]["values"] == [1, 2, 3, 4, 5, 6]
    moments = ask(api, "die", "posterior", moments=True)["moments"]
    assert moments["Die"] == pytest.approx({"mean": 3.5, "sd": math.sqrt(35 / 12)})


def assert_classifies_as(api, ref, rows, m):
    """By the textbook's formulas, for one value of each type."""
    scores = {}
    for label in {row["class"] for row in rows}:
        own = [row for row in rows if row["class"] == label]
        xs, zs = [row["x"] for row in own if row["x"]], [row["z"] for row in own]
        words = Counter(word for row in own for word in row["y"].split())
        scores[label] = (
            len(own)
            * (xs.count("A") + m * stores.X_PRIOR["A"])
            / (len(xs) + m)
            * math.prod((words[word] + 1) / (words.total() + 4) for word in ("two", "four"))
            * statistics.NormalDist(statistics.fmean(zs), statistics.pstdev(zs)).pdf(5.5)
        )
    found = ask(api, ref, "classify", evidence={"x": "A", "y": "two four", "z": 5.5})["probabilities"]
    assert found == pytest.approx({label: score / sum(scores.values()) for label, score in scores.items()})


def test_classifiers_answer_and_can_be_built_on(api):
    for version, rows in TRAINING_SETS.items():
        assert_classifies_as(api, f"mixed@{version}", rows, m=2 if version <= 3 else 1)
    retried = api.post("/v1/models/mixed/rows", json={"rows": ROWS[270:285]}, headers=stores.RETRY)
    assert (retried.status_code, retried.json["version"]) == (200, 2)
    appended = api.post("/v1/models/mixed/rows?base=2", json={"rows": ROWS[285:]}).json
    assert (appended["version"], appended["digest"]) == (6, get(api, "/mixed@3")["digest"])
    assert api.post("/v1/models/mixed/retrain", json={"m": 3, "drop": {"class": "C"}}).status_code == 201
    assert_classifies_as(api, "mixed", TRAINING_SETS[5], m=3)


def test_histories_and_aliases_are_kept_and_no_number_is_used_again(api):
    assert [each["version"] for each in get(api, "/alarm/versions")["versions"]] == [3, 2, 1]
    assert [move["version"] for move in get(api, "/alarm/aliases/production")["history"]] == [2, 3]
    assert api.put("/v1/models/alarm", json=stores.with_gates()).json["version"] == 5


@pytest.mark.parametrize("release", RELEASES[1:])
def test_what_format_2_added_is_kept(api):
    assert get(api, "/reviews/export")["rows"] == stores.reviews()["rows"]
    tips = get(api, "/reviews/counts")["attributes"]["tip"]
    assert tips["bin_counts"] == {"a": [30, 0], "b": [0, 30]}
    # Each class's 30 texts are alike, with 2 and 5 words of the 7 that are known.
    odds = ((30 + 1) / (60 + 7)) / (1 / (150 + 7))
    found = ask(api, "reviews", "classify", evidence={"text": "बुरा"})["probabilities"]
    assert found["a"] == pytest.approx(odds / (odds + 1))
    assert api.post("/v1/models/reviews/retrain").status_code == 200
    assert api.post("/v1/models/impossible/posterior", json={"do": {"A": "a1"}}).status_code == 422
    replayed = api.put("/v1/models/unlabelled", json=stores.UNLABELLED, headers=stores.RETRY)
    assert replayed.status_code == 200 and "no class" in replayed.json["warnings"][0]
    # Raiffa's answer.
    assert ask(api, "drilling", "decide")["options"] == pytest.approx({"yes": 22.5, "no": 20})
    assert ask(api, "drilling", "probability", event="Oil >= 100")["probability"] == pytest.approx(0.2)
    exported, uploaded = get(api, "/drilling/export"), stores.drilling()
    for part in ("variables", "utilities"):
        for kept, given in zip(exported[part], uploaded[part], strict=True):
            assert all(kept[field] == value for field, value in given.items() if field != "table")


@pytest.mark.parametrize("release", RELEASES[1:])
def test_learned_and_temporal_models_are_kept_and_go_on_learning(api):
    old = {"machine": "old"}
    even = ask(api, "tan", "classify", evidence=old)["probabilities"]["yes"]
    assert even == pytest.approx((23 / 27) / (23 / 27 + 117 / 273))
    assert ask(api, "auto", "classify")["probabilities"]["yes"] == pytest.approx(27 / 300)
    assert ask(api, "auto", "classify", evidence=old)["probabilities"]["yes"] > 0.1
    assert api.post("/v1/models/learned/retrain").status_code == 200
    for name in ("learned", "plant"):
        api.post(f"/v1/models/{name}/rows", json={"rows": stores.fault_counts(7, 3, 0, 0)})
        found = ask(api, name, "posterior", evidence=old)["posteriors"]["fault"]["yes"]
        assert found == pytest.approx(30 / 150, abs=0.002)
    # Russell and Norvig's second day.
    days = ask(api, "weather", "filter", observations=[{"Umbrella": True}] * 2)["slices"]
    assert days[1]["Rain"]["true"] == pytest.approx(0.883357, abs=1e-6)
    assert get(api, "/words/rows")["rows"] == stores.many_words(0, 603)
    assert get(api, "/words/counts")["attributes"]["text"]["counts"]["a"]["thing0"] == 302


def test_retraining_brings_a_format_1_classifier_up_to_date(client):
    """The digests are those that 0.1.0 gave these files. The settings say how it learned them."""
    faults = stores.FOLDER.parent / "faults"
    for name, attributes, digest, evidence, label, chance in [
        ("hindi", {"review": {"words": "simple"}}, "e3f6e68fff7f0a85", {"review": "बुरा खारा"}, "bad", 0.79),
        ("zero_variance", {"rebate": GAUSSIAN}, "f8853dd84ec8dcbc", {"rebate": 0}, "common", 0.96),
    ]:
        client.put("/v1/models/m?target=y", data=(faults / f"{name}.csv").read_bytes())
        document = get(client, "/m/export")
        document["attributes"] |= attributes
        assert client.put("/v1/models/m", json=document).json["digest"].startswith(digest)
        assert client.post("/v1/models/m/retrain").status_code == 201
        assert ask(client, "m", "classify", evidence=evidence)["probabilities"][label] > chance


def test_every_export_uploads_again_to_its_stored_digest(api, release):
    names = [model["name"] for model in get(api, "")["models"]]
    later = () if release == "format-1" else stores.SINCE_FORMAT_2
    assert names == sorted([*stores.EXAMPLE_NAMES, "alarm", "dice", "mixed", *later])
    for name in names:
        for version in get(api, f"/{name}/versions")["versions"]:
            document = get(api, f"/{name}@{version['version']}/export")
            assert api.put("/v1/models/again", json=document).json["digest"] == version["digest"]


def test_its_backup_can_be_restored(release, database_url, make_client, tmp_path):
    (backup := tmp_path / "backup").write_bytes(stores.frozen(f"{release}.sqlite.gz"))
    restore(backup, database := Database(database_url))
    database.close()
    assert get(make_client(database_url), "/mixed@3/export")["rows"] == ROWS
