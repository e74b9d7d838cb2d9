"""/v2 over HTTP, one case and many, with JSON and with binary tensors, against pyAgrum in process.

The client writes each request and reads each answer within the time, as a caller would have to.
"""

import struct
from functools import partial

import numpy as np
import orjson

from benchmarks import agrum
from benchmarks.harness import Row, median_over
from benchmarks.workloads import workload

LEAST_RATIO = 2
# The peer is timed on no more cases than this, and scaled up.
CASES_FOR_THE_PEER = 300
JSON_LENGTH = "Inference-Header-Content-Length"


def run(context):
    sizes = [("alarm", 1), ("munin", 1), ("alarm", 1000), ("hepar2", 1000), ("alarm", 100_000)]
    for name, count in [("alarm", 1), ("alarm", 50)] if context.quick else sizes:
        yield from _rows(context, workload(context, name), count)


def _rows(context, load, count):
    rng, server = context.random(load.name, "v2", count), context.server
    server.put(load.name, load.path.read_bytes())
    columns = load.observed(rng, "random")
    target = rng.choice([name for name in load.names if name not in columns])
    repeats = 31 if count == 1 else 3
    cases = [{name: world[name] for name in columns} for world in load.worlds(rng, repeats * count)]
    batches = [cases[start : start + count] for start in range(0, len(cases), count)]
    peer, theirs, expected = agrum.fastest(
        load.path, [(target, batch[:CASES_FOR_THE_PEER]) for batch in batches], agrum.in_a_loop
    )
    theirs = theirs and theirs * max(1, count / CASES_FOR_THE_PEER)
    tensors = [{name: [case[name] for case in batch] for name in columns} for batch in batches]
    for encoding, infer in (("JSON", _infer_in_json), ("binary", _infer_in_binary)):
        with server.watching_memory() as watch:
            ours, answers = median_over(
                tensors, partial(infer, server, f"/v2/models/{load.name}/infer", target)
            )
        for answer, rows in zip(answers, expected or (), strict=bool(expected)):
            assert len(answer) == count
            agrum.check_close(answer[: len(rows)].ravel(), np.ravel(rows))
        case = f"{load.name}, {count:,} {'case' if count == 1 else 'cases'}, {encoding}"
        note = f"peer timed on {CASES_FOR_THE_PEER}" if count > CASES_FOR_THE_PEER else ""
        yield Row("Inference protocol", case, ours, peer, theirs, LEAST_RATIO, watch.peak_bytes, note)


def _input(name, values, **more):
    return {"name": name, "shape": [len(values)], "datatype": "BYTES", **more}


def _infer_in_json(server, path, target, tensors):
    inputs = [_input(name, values, data=values) for name, values in tensors.items()]
    answer = server.request("POST", path, orjson.dumps({"inputs": inputs, "outputs": [{"name": target}]}))
    (output,) = orjson.loads(answer)["outputs"]
    return np.reshape(output["data"], output["shape"])


def _infer_in_binary(server, path, target, tensors):
    inputs, parts = [], []
    for name, values in tensors.items():
        packed = {value: struct.pack("<I", len(value.encode())) + value.encode() for value in set(values)}
        parts.append(b"".join(map(packed.get, values)))
        inputs.append(_input(name, values, parameters={"binary_data_size": len(parts[-1])}))
    outputs = [{"name": target, "parameters": {"binary_data": True}}]
    header = orjson.dumps({"inputs": inputs, "outputs": outputs})
    answer = server.request("POST", path, b"".join([header, *parts]), f"{JSON_LENGTH}: {len(header)}\r\n")
    # The JSON is one line.
    header, _, numbers = answer.partition(b"\n")
    return np.frombuffer(numbers).reshape(orjson.loads(header)["outputs"][0]["shape"])
