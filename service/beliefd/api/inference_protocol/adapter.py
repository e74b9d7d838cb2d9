"""A model's tensors as the protocol describes them, and the answer to an inference request."""

from typing import Any, NamedTuple

import numpy as np
import orjson

from beliefd.api.inference_protocol.tensors import BYTES, TensorTable, Values
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest
from beliefd.model.names import MAX_LISTED, first_repeat, quoted
from beliefd.queries.classify import Classify
from beliefd.queries.conditions import parse_conditions
from beliefd.queries.context import QueryContext
from beliefd.queries.posterior import Posterior
from beliefd.queries.table_cases import SolvedTable, solve_table

Document = dict[str, Any]
# To pass over one of these would answer another question than the one that was asked.
UNSUPPORTED_PARAMETERS = ("evidence", "likelihood", "do", "classification", "shared_memory_region")


class Outputs(NamedTuple):
    outputs: list[Document]
    # The bytes of the outputs that were asked for in binary, in order.
    binary: list[bytes]
    warnings: str


def describe_tensors(compiled: CompiledModel) -> Document:
    # A classifier takes numbers as numbers, whatever its structure.
    binned = {each.name for each in compiled.variables if compiled.target is not None and each.intervals}
    inputs = [
        {"name": name, "datatype": "FP64", "shape": [-1]}
        if name in binned
        else {"name": name, "datatype": BYTES, "shape": [-1], "parameters": _state_names(states)}
        for position, (name, states) in enumerate(compiled.labels)
        if position != compiled.target
    ]
    inputs += [
        {"name": name, "datatype": "FP64" if kind == "numeric" else BYTES, "shape": [-1]}
        for name, kind in compiled.index.others.items()
        if kind != "ignored"
    ]
    outputs = [_output(compiled, name, -1) for name in _default_outputs(compiled)]
    return {"inputs": inputs, "outputs": outputs}


def infer(context: QueryContext, request: Document, tensors: dict[str, Values]) -> Outputs:
    compiled, parameters = context.compiled, request.get("parameters", {})
    wanted = request.get("outputs") or [{"name": name} for name in _default_outputs(compiled)]
    _check_parameters([request, *wanted])
    table = TensorTable(tensors)
    solved, warnings = _solve(context, [output["name"] for output in wanted], table, parameters.get("given"))
    outputs, binary, start = [], [], 0
    for asked in wanted:
        output = _output(compiled, asked["name"], table.height)
        end = start + output["shape"][1]
        numbers, start = np.ascontiguousarray(solved.values[:, start:end], "<f8").ravel(), end
        if asked.get("parameters", {}).get("binary_data", parameters.get("binary_data_output")):
            output["parameters"]["binary_data_size"] = numbers.nbytes
            binary.append(numbers.tobytes())
        else:
            output["data"] = numbers
        outputs.append(output)
    return Outputs(outputs, binary, warnings)


def _solve(
    context: QueryContext, names: list[str], table: TensorTable, given: Any
) -> tuple[SolvedTable, str]:
    compiled, index = context.compiled, context.compiled.index
    targets = [index.names[index.position(name)] for name in names]
    if (repeat := first_repeat(targets)) is not None:
        raise InvalidRequest(f"The output {quoted(repeat)} is asked for twice.")
    if not isinstance(given, str | None):
        raise InvalidRequest("The parameter 'given' must be a proposition in a string.")
    # As in `classify`, a labelled record can be sent as it is.
    is_classifying = [index.exact[name] for name in targets] == [compiled.target]
    query = Classify(context, {}) if is_classifying else Posterior(context, {"targets": targets})
    solved = solve_table(query, parse_conditions(context, {"given": given}), table, table.names)
    if solved.problems:
        # A tensor has no place for an error, so one bad case refuses them all.
        case = min(solved.problems)
        problem, others = solved.problems[case], len(solved.problems) - 1
        more = f" {others:,} later cases fail too." if others > 1 else ""
        raise type(problem)(f"Case {case} (counting from 0): {problem.detail}{more}", **problem.extra)
    warned = sorted(solved.warnings)
    warnings = [f"Case {case}: {' '.join(solved.warnings[case])}" for case in warned[:MAX_LISTED]]
    if len(warned) > MAX_LISTED:
        warnings.append(f"In all, {len(warned):,} cases have warnings.")
    return solved, " ".join(warnings)


def _check_parameters(holders: list[Document]) -> None:
    for holder in holders:
        for name in UNSUPPORTED_PARAMETERS:
            if holder.get("parameters", {}).get(name):
                raise InvalidRequest(
                    f"The parameter {quoted(name)} is not supported here. Observations go in input tensors "
                    "and a proposition in 'given'; the routes under /v1 take every kind of condition."
                )


def _default_outputs(compiled: CompiledModel) -> list[str]:
    return [name for position, (name, _) in enumerate(compiled.labels) if compiled.target in (None, position)]


def _output(compiled: CompiledModel, name: str, cases: int) -> Document:
    states = compiled.labels[compiled.index.position(name)][1]
    return {
        "name": name,
        "datatype": "FP64",
        "shape": [cases, len(states)],
        "parameters": _state_names(states),
    }


def _state_names(states: tuple[str, ...]) -> Document:
    """A parameter cannot be a list, so this is one in a string of JSON."""
    return {"states": orjson.dumps(states).decode()}
