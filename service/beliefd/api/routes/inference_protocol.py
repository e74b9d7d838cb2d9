"""The Open Inference Protocol's REST routes, with the binary tensor data extension."""

import time
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple

import orjson
from flask import Response
from marshmallow import Schema

from beliefd.api.access import Access
from beliefd.api.answers import JSON_OPTIONS, json_answer
from beliefd.api.blueprint import Blueprint
from beliefd.api.context import record_engine_time, request, services
from beliefd.api.inference_protocol.adapter import describe_tensors, infer
from beliefd.api.inference_protocol.tensors import read_tensors
from beliefd.api.inputs import parse_json, read_body, refuse_query_parameters
from beliefd.api.resolving import context_at, resolve
from beliefd.api.schemas import inference_protocol as schemas
from beliefd.api.schemas.queries import UnrollingSchema
from beliefd.errors import MalformedBody, Problem
from beliefd.model.names import quoted
from beliefd.schemas import validated

JSON_LENGTH = "Inference-Header-Content-Length"
MAX_VERSIONS_LISTED = 1000
MODEL, VERSION = "/models/<name>", "/models/<name>/versions/<version>"
UNROLLING = UnrollingSchema()
FIRST = {"version": "1"}
EXAMPLE = {
    "inputs": [
        {"name": "JohnCalls", "shape": [2], "datatype": "BYTES", "data": ["true", "true"]},
        {"name": "MaryCalls", "shape": [2], "datatype": "BYTES", "data": ["true", ""]},
    ],
    "outputs": [{"name": "Burglary"}],
}


class Inference(NamedTuple):
    """A request's JSON, and the binary tensors after it."""

    fields: dict[str, Any]
    binary: memoryview


def _load_inference(schema: Schema) -> Inference:
    refuse_query_parameters()
    body = read_body()
    stated = request.headers.get(JSON_LENGTH, str(len(body)))
    if not (stated.isdecimal() and len(stated) < 19 and int(stated) <= len(body)):
        raise MalformedBody(f"{JSON_LENGTH} is {quoted(stated)}, but the body has {len(body):,} bytes.")
    return Inference(validated(schema, parse_json(body[: int(stated)])), memoryview(body)[int(stated) :])


def _error_answer(problem: Problem) -> Response:
    """The protocol's clients expect one string, and 400 for a request that cannot be answered."""
    status = 400 if problem.status == 422 else problem.status
    return json_answer({"error": f"{problem.code}: {problem.detail}"}, status)


blueprint = Blueprint(
    "inference",
    __name__,
    url_prefix="/v2",
    access=Access.READ,
    ignores_query=True,
    render_problem=_error_answer,
    problem_shape=schemas.InferenceErrorSchema,
    description="The Open Inference Protocol, for the clients of Triton, KServe and the like.",
)


@blueprint.operation("GET", "", answer=schemas.InferenceServerSchema)
def get_server_metadata() -> Response:
    """Name this server and its extensions"""
    return json_answer({"name": "beliefd", "version": _release(), "extensions": ["binary_tensor_data"]})


@blueprint.operation("GET", "/health/live", access=Access.OPEN, answer=schemas.ServerHealthSchema)
def check_server_live() -> Response:
    """Say that the server is live"""
    return json_answer({"live": True})


@blueprint.operation("GET", "/health/ready", access=Access.OPEN, answer=schemas.ServerHealthSchema)
def check_server_ready() -> Response:
    """Say whether the server is ready"""
    services().store.catalog.check_reachable()
    return json_answer({"live": True, "ready": True})


@blueprint.operation("GET", MODEL, answer=schemas.InferenceModelSchema)
def get_model_metadata(name: str) -> Response:
    """List the latest version's input and output tensors"""
    version, compiled = resolve(name)
    history = services().store.catalog.history(version.name, None, MAX_VERSIONS_LISTED)
    return json_answer(
        {
            "name": version.name,
            "versions": [str(each.number) for each in reversed(history)],
            "platform": f"beliefd_{version.kind}",
            **describe_tensors(compiled),
        }
    )


@blueprint.operation("GET", VERSION, answer=schemas.InferenceModelSchema, path_examples=FIRST)
def get_version_metadata(name: str, version: str) -> Response:
    """List a version's input and output tensors

    `version` is a number or an alias.
    """
    return get_model_metadata(f"{name}@{version}")


@blueprint.operation("GET", f"{MODEL}/ready", answer=schemas.ModelReadySchema)
def check_model_ready(name: str) -> Response:
    """Say whether the latest version can answer

    A network with no tables yet cannot, and is an error.
    """
    version, context = context_at(name)
    return json_answer({"name": version.name, "ready": context.solver is not None})


@blueprint.operation("GET", f"{VERSION}/ready", answer=schemas.ModelReadySchema, path_examples=FIRST)
def check_version_ready(name: str, version: str) -> Response:
    """Say whether a version can answer"""
    return check_model_ready(f"{name}@{version}")


@blueprint.operation(
    "POST",
    f"{MODEL}/infer",
    body=schemas.InferenceRequestSchema,
    load=_load_inference,
    example=EXAMPLE,
    answer=schemas.InferenceResponseSchema,
)
def infer_with_model(name: str, body: Inference) -> Response:
    """Ask the latest version for posteriors

    Send an input for each observed variable, with an empty string in the cases that do not observe it. Each
    output is a variable's posterior, shaped cases × states.
    """
    fields, binary = body
    slices = {key: value for key, value in fields.get("parameters", {}).items() if key == "slices"}
    version, context = context_at(
        name, validated(UNROLLING, slices, noun="parameter")["slices"] if slices else None
    )
    started = time.perf_counter()
    inferred = infer(context, fields, read_tensors(fields["inputs"], binary, context.limits.cases))
    record_engine_time(started)
    document = {
        "model_name": version.name,
        "model_version": str(version.number),
        "id": fields.get("id", request.id),
        "parameters": {"digest": version.digest}
        | ({"warnings": inferred.warnings} if inferred.warnings else {}),
        "outputs": inferred.outputs,
    }
    if not inferred.binary:
        return json_answer(document)
    header = orjson.dumps(document, option=JSON_OPTIONS)
    data = b"".join([header, *inferred.binary])
    return Response(data, content_type="application/octet-stream", headers={JSON_LENGTH: str(len(header))})


@blueprint.operation(
    "POST",
    f"{VERSION}/infer",
    body=schemas.InferenceRequestSchema,
    load=_load_inference,
    example=EXAMPLE,
    answer=schemas.InferenceResponseSchema,
    path_examples=FIRST,
)
def infer_with_version(name: str, version: str, body: Inference) -> Response:
    """Ask a version for posteriors"""
    return infer_with_model(f"{name}@{version}", body)


@cache
def _release() -> str:
    return metadata.version("beliefd")
