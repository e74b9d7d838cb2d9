"""Files as real tools wrote them, against answers that others computed."""

import json
import math

import pytest

from tests.formats.support import export, meaning, read

FOLDERS = ("bif", "xmlbif", "xdsl", "net", "dne", "uai")
UNSUPPORTED = ("temporal", "equation nodes", "disconnected")


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_public_file_is_read_rightly_or_refused_as_expected(client, data_folder, folder):
    expectations = json.loads((data_folder / "files/expected.json").read_text())
    names = [name for name in expectations if name.startswith(f"{folder}/")]
    assert names
    for name in names:
        expected = expectations[name]
        stored = client.put("/v1/models/m", data=(data_folder / "files" / name).read_bytes())
        allowed = {"read": (200, 201), "refuse": (422,), "read or refuse": (200, 201, 422)}
        assert stored.status_code in allowed[expected["expect"]], (name, stored.json)
        if stored.status_code == 422:
            assert stored.json["line"] > 0, name
            because = expected.get("because", "")
            if any(kind in because for kind in UNSUPPORTED) and "without tables" not in because:
                assert stored.json["code"] == "unsupported_model", name
                assert stored.json["variable"] in stored.json["detail"]
        if "priors" in expected:
            assert len(stored.json["variables"]) == expected["variables"], name
            answer = client.post("/v1/models/m/posterior", json={"targets": list(expected["priors"])}).json
            for variable, prior in expected["priors"].items():
                found = list(answer["posteriors"][variable].values())
                assert found == pytest.approx(prior, abs=1e-4), (name, variable)


@pytest.mark.parametrize(
    "twins",
    [
        ("xdsl/LandUseChange.xdsl", "net/LandUseChange.net", "dne/LandUseChange.dne"),
        ("xdsl/noisymax_CancerOR2.xdsl", "xdsl/noisymax_CancerOR2_CPT.xdsl"),
        ("bif/javabayes_dog-problem.bif", "xmlbif/javabayes02_dog-problem.xml"),
    ],
)
def test_one_network_is_the_same_from_each_of_its_files(data_folder, twins):
    first, *others = [meaning(read((data_folder / "files" / name).read_bytes())) for name in twins]
    for other in others:
        assert other.keys() == first.keys()
        for name, (states, parents, rows) in first.items():
            assert other[name] == (states, parents, [pytest.approx(row, abs=1e-7) for row in rows])


@pytest.mark.parametrize("name", ["dne/old_asia.dnet", "dne/camml_numstates.dne"])
def test_neticas_asia_gives_the_published_chance_of_dyspnoea(client, data_folder, name):
    client.put("/v1/models/asia", data=(data_folder / "files" / name).read_bytes())
    answer = client.post("/v1/models/asia/posterior", json={"targets": ["Dyspnea"]}).json
    assert answer["posteriors"]["Dyspnea"]["Present"] == pytest.approx(0.4359706, abs=1e-6)


def test_neticas_saved_beliefs_are_reproduced(client, data_folder):
    client.put("/v1/models/cancer", data=(data_folder / "files/dne/makebelieve_Cancer.dne").read_bytes())
    posteriors = client.post("/v1/models/cancer/posterior", json={}).json["posteriors"]
    assert posteriors["Xray"]["positive"] == pytest.approx(0.209443, abs=1e-6)
    assert posteriors["Dyspnoea"]["True"] == pytest.approx(0.3047215, abs=1e-6)


@pytest.mark.parametrize("name", ["Pedigree_11", "Promedus_13", "Promedus_15", "Promedus_24"])
def test_competition_networks_give_their_published_answers(client, data_folder, name):
    def words(suffix):
        return (data_folder / f"files/uai/uai2014/{name}.uai{suffix}").read_text().split()

    assert client.put("/v1/models/m", data=" ".join(words(""))).status_code == 201
    pairs = words(".evid")[1:]
    evidence = dict(zip(pairs[::2], pairs[1::2], strict=True))
    answer = client.post("/v1/models/m/posterior", json={"evidence": evidence}).json
    assert answer["log_evidence_probability"] / math.log(10) == pytest.approx(
        float(words(".PR")[1]), abs=1e-4
    )
    published = iter(words(".MAR")[1:])
    for variable in range(int(next(published))):
        marginal = [float(next(published)) for _ in range(int(next(published)))]
        assert list(answer["posteriors"][str(variable)].values()) == pytest.approx(marginal, abs=2e-6)


def test_gates_from_genie_stay_compact(data_folder):
    for name, field in [("noisymax_OR_10", b'"noisy_max"'), ("determ_Asia", b'"outcomes"')]:
        assert field in export(read((data_folder / f"files/xdsl/{name}.xdsl").read_bytes()))


def test_public_diagrams_give_their_expected_utilities_and_keep_them_through_exports(client, data_folder):
    expectations = json.loads((data_folder / "models/expected.json").read_text())
    names = [name for name in expectations if "expected_utility" in expectations[name]]
    assert names
    for name in names:
        data = (data_folder / "models" / name).read_bytes()
        for version in (data, *[export(read(data), each) for each in ("json", "xmlbif", "xdsl", "net")]):
            assert client.put("/v1/models/m", data=version).status_code in (200, 201), name
            found = client.post("/v1/models/m/decide", json={}).json["expected_utility"]
            assert found == pytest.approx(expectations[name]["expected_utility"], rel=1e-5), name


def test_public_files_with_decisions_or_numbers_open(data_folder):
    paths = list(data_folder.glob("models/*/*"))
    assert paths
    for path in paths:
        in_percentages = {"normalize": "true"} if path.name == "mikailo.bifxml" else {}
        assert read(path.read_bytes(), **in_percentages).variables, path.name
