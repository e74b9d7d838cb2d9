"""/v2 in the hands of Triton's own client, at its default settings, against a real server."""

import numpy as np
import pytest
import tritonclient.http as triton

# Russell and Norvig's P(Burglary) given both calls, given John's alone, and given nothing.
BURGLARY = [0.284172, 0.016284, 0.001]


@pytest.fixture(scope="module")
def running(module_server):
    return module_server("--examples")


@pytest.fixture
def stock(running):
    with triton.InferenceServerClient(f"127.0.0.1:{running.port}") as client:
        yield client


def words(name, values, **options):
    tensor = triton.InferInput(name, [len(values)], "BYTES")
    return tensor.set_data_from_numpy(np.array(values, object), **options)


def test_tritonclient_reads_health_and_metadata(stock):
    assert stock.is_server_live() and stock.is_server_ready() and stock.is_model_ready("burglary", "1")
    assert not stock.is_model_ready("absent")
    assert stock.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert [each["shape"] for each in stock.get_model_metadata("burglary")["outputs"]] == [[-1, 2]] * 5


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient_gets_the_published_answers(stock, binary):
    calls = {"JohnCalls": ["true", "true", ""], "MaryCalls": ["true", "", ""]}
    inputs = [words(name, values, binary_data=binary) for name, values in calls.items()]
    outputs = None if binary else [triton.InferRequestedOutput("Burglary", binary_data=False)]
    answer = stock.infer("burglary", inputs, outputs=outputs)
    assert answer.as_numpy("Burglary")[:, 0] == pytest.approx(BURGLARY, abs=1e-6)


def test_numeric_tensors_classify_as_json_does(running, stock):
    rows = "size,kind,y\n1.5,1,a\n2.5,2,a\n4.5,2,b\n6.5,2,b\n"
    running.put("/v1/models/sizes?target=y", data=rows)
    size = triton.InferInput("size", [2], "FP32").set_data_from_numpy(np.array([3.1, np.nan], np.float32))
    kind = triton.InferInput("kind", [2, 1], "INT32").set_data_from_numpy(np.array([[1], [2]], np.int32))
    cases = [{"evidence": {"size": 3.1, "kind": 1}}, {"evidence": {"kind": 2}}]
    results = running.post("/v1/models/sizes/classify", json={"cases": cases}).json["results"]
    expected = np.array([list(each["probabilities"].values()) for each in results])
    assert stock.infer("sizes", [size, kind]).as_numpy("y") == pytest.approx(expected)


def test_a_bad_case_is_named_in_the_protocols_error(stock):
    with pytest.raises(triton.InferenceServerException, match=r"\[400\] unknown_state: Case 1.*'maybe'"):
        stock.infer("burglary", [words("Alarm", ["true", "maybe"])])


@pytest.mark.parametrize(
    "fault",
    [
        {"shape": [2]},
        {"shape": [1, 2]},
        {"data": [{}]},
        {"data": None},
        {"datatype": "FP32"},
        {"name": "Absent"},
        {"data": None, "parameters": {"binary_data_size": 9}},
    ],
)
def test_a_faulty_tensor_is_refused_by_name(running, fault):
    tensor = {"name": "Alarm", "shape": [1], "datatype": "BYTES", "data": ["true"], **fault}
    answer = running.post("/v2/models/burglary/infer", json={"inputs": [tensor]})
    assert answer.status_code == 400
    assert tensor["name"] in answer.json["error"]


@pytest.mark.parametrize("cases", [None, 0])
def test_no_inputs_is_one_case_and_no_cases_is_none(running, cases):
    inputs = [] if cases is None else [{"name": "Alarm", "shape": [0], "datatype": "BYTES", "data": []}]
    output = running.post("/v2/models/burglary/infer", json={"inputs": inputs}).json["outputs"][0]
    assert output["data"] == pytest.approx([0.001, 0.999] if cases is None else [])
