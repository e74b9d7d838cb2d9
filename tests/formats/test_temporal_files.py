"""GeNIe's plates and Hugin's temporal clones."""

import json
import random

import pytest

from tests.formats.samples import changed
from tests.support.enumeration import Situation, distribution
from tests.support.temporal import RandomTemporal

EXPORT = "/v1/models/m/export?format=xdsl"
PLATE = """<smile version="1.0" id="Pump"><nodes>
<cpt id="Start" dynamic="anchor"><state id="old"/><state id="new"/><probabilities>.2 .8</probabilities></cpt>
<cpt id="Site"><state id="wet"/><state id="dry"/><probabilities>1 0</probabilities></cpt>
<cpt id="Pump" dynamic="plate"><state id="bad"/><state id="good"/><parents>Start Site</parents>
  <probabilities>0.5 0.5 0.4 0.6 0.1 0.9 0 1</probabilities></cpt>
<decision id="Fix" dynamic="plate"><state id="yes"/><state id="no"/></decision>
<utility id="Yield" dynamic="plate"><parents>Pump</parents><utilities>0 10</utilities></utility>
<mau id="Sum" dynamic="plate"><parents>Yield</parents><weights>2</weights></mau>
</nodes><dynamic numslices="3">
<cpt id="Pump" order="1"><parents>Pump</parents>
  <probabilities>0.9 0.1 0.3 0.7 1 0 0 1</probabilities></cpt>
<mau id="Sum" order="1"><parents>Sum</parents><weights>2 1</weights></mau>
</dynamic></smile>"""
CLONES = """class Pump { HR_DBN_Num_Slices = "3";
node Site { states = ("wet" "dry" "cold"); }
temporal Was : Pump { label = "Before"; }
node Pump { states = ("bad" "good"); }
utility Change { }
potential (Site) { data = (1 0 0); }
potential (Was) { data = (0.2 0.8); }
potential (Pump | Was Site) { data = (((0.9 0.1) (1 0) (1 0)) ((0.3 0.7) (0 1) (0 1))); }
potential (Change | Was Pump) { data = ((0 5) (-1 0)); }
}"""


def chances_of_a_bad_pump(first, slices):
    return [first] + (
        chances_of_a_bad_pump(0.9 * first + 0.3 * (1 - first), slices - 1) if slices > 1 else []
    )


def bad_pumps(service):
    posteriors = service.ask("posterior")["posteriors"]
    return [chances["bad"] for name, chances in posteriors.items() if name.startswith("Pump")]


def test_a_transition_leaves_out_the_anchors_and_a_running_total_counts_each_slice_once(service):
    expected = chances_of_a_bad_pump(0.2 * 0.5 + 0.8 * 0.1, 3)
    service.store(PLATE.encode())
    for _ in range(2):
        assert bad_pumps(service) == pytest.approx(expected)
        assert service.ask("decide")["expected_utility"] == pytest.approx(20 * (3 - sum(expected)))
        service.store(service.client.get(EXPORT).data)


def test_a_clone_is_the_moment_before_slice_0_and_then_its_master(service):
    bad = chances_of_a_bad_pump(0.2, 4)
    assert bad_pumps(service.store(CLONES.encode())) == pytest.approx(bad[1:])
    service.store(changed(CLONES, "utility", 'decision Wait { states = ("yes"); } utility'))
    changes = sum(5 * 0.1 * each - 0.3 * (1 - each) for each in bad[:3])
    assert service.ask("decide")["expected_utility"] == pytest.approx(changes)


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "words"),
    [
        (PLATE, '"Pump" order="1"', '"Pump" order="2"', 10, "'Pump' reaches back more than one slice"),
        (PLATE, "<weights>2 1", "<weights>2 0.9", 7, "'Yield' counts more in some slices"),
        (PLATE, 'order="1"><parents>Pump', 'order="1"><parents>Site', 10, "'Site' does not repeat"),
        (PLATE, 'order="1"><parents>Pump', 'order="1"><parents>Pimp', 10, "Did you mean 'Pump'"),
        (PLATE, '"Pump" order', '"Fix" order', 10, "expected a <cpt> with the id 'Fix'"),
        (PLATE, "0.3 0.7 1 0 0 1", "0.3 0.7", 11, "expected 8 numbers for 'Pump[t]'"),
        (PLATE, 'numslices="3"', 'numslices="-3"', 9, "expected a number of slices"),
        (PLATE, '"anchor"', '"first"', 2, "but found 'first'"),
        (PLATE, '"Site">', '"Site" dynamic="terminal">', 4, "cannot depend on 'Site'"),
        (CLONES, "node Pump", "temporal Once : Was { } node Pump", 4, "'Once' reaches back more than one"),
        (CLONES, "Was : Pump", "Was : Pimp", 3, "not of 'Pimp'"),
        (CLONES, "Was : Pump", "Was", 3, "expected ': NODE {'"),
    ],
)
def test_a_refusal_names_the_cause_and_the_line(client, file, old, new, line, words):
    problem = client.put("/v1/models/m", data=changed(file, old, new)).json
    assert words in problem["detail"]
    assert problem["line"] == line


@pytest.mark.parametrize("seed", range(40))
def test_an_export_as_xdsl_means_the_same(service, seed):
    model = RandomTemporal(random.Random(seed))
    if any(" " in name for name in model.states):
        assert "no spaces" in service.store(model.document).client.get(EXPORT).json["detail"]
        return
    service.store(service.store(model.document).client.get(EXPORT).data)
    worlds = model.unrolled(slices := model.most_slices(300)).worlds(Situation())
    for name, found in service.ask("posterior", slices=slices)["posteriors"].items():
        assert found == pytest.approx({state: distribution(worlds, [name])[state,] for state in found})


def test_what_xdsl_cannot_hold_is_refused_by_name(service):
    seen = {"name": "A", "table": [0.5, 0.5]}
    later = {"name": "D", "decision": True, "transition": {"parents": ["A"], "previous": ["A"]}}
    problem = service.store({"kind": "network", "variables": [seen, later]}).client.get(EXPORT).json
    assert (problem["code"], problem["variable"]) == ("unsupported_model", "D")


def test_public_plates_give_their_priors_before_and_after_an_export(service, data_folder):
    expectations = json.loads((data_folder / "models/expected.json").read_text())
    names = [name for name in expectations if name.startswith("temporal/")]
    assert names
    for name in names:
        data, expected = (data_folder / "models" / name).read_bytes(), expectations[name]
        for version in (data, service.store(data).client.get(EXPORT).data):
            priors = {
                f"{variable}[{number}]": prior
                for variable, each in expected["priors"].items()
                for number, prior in enumerate(each)
            }
            answer = service.store(version).ask("posterior", targets=[*priors], slices=expected["steps"])
            for variable, prior in priors.items():
                assert [*answer["posteriors"][variable].values()] == pytest.approx(prior, abs=1e-6), name


def test_a_public_plate_decides_as_its_unrolled_twin(service, data_folder):
    expected = json.loads((data_folder / "models/expected.json").read_text())
    service.store((data_folder / "models/temporal/upo_Veicolo.xdsl").read_bytes())
    for _ in range(2):
        found = service.ask("decide")["expected_utility"]
        assert found == pytest.approx(expected["decision/upo_Veicolo_unrolled.xdsl"]["expected_utility"])
        service.store(service.client.get(EXPORT).data)
