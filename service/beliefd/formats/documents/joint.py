"""A joint table as a JSON document."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from beliefd.errors import InvalidModel
from beliefd.formats.documents import reading
from beliefd.formats.documents.reading import AssignmentReader, Members
from beliefd.formats.documents.schemas import JointDocument
from beliefd.formats.documents.writing import dump, variable_members, without_nulls
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.model.joint import JointTable, checked_joint
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable

DOCUMENT = JointDocument()


def read(document: Members, options: ModelOptions) -> Upload:
    document, variables = reading.load(DOCUMENT, {"kind": "joint", **document}, options.limits)
    settings = reading.settings(document, options, "normalize")
    match reading.one_of(document, ("table", "rows"), "The document"):
        case "table":
            weights, assignments = _table(document["table"], variables), None
        case "rows":
            weights, assignments = _rows(document["rows"], variables)
        case _:
            raise InvalidModel("A joint table needs its probabilities, as 'table' or as 'rows'.")
    return Upload(*checked_joint(variables, weights, options.limits, assignments=assignments, **settings))


def _table(table: list[Any], variables: Sequence[Variable]) -> Floats:
    weights = reading.numbers(table, "The table")
    reading.check_nesting(weights, variables, "The table")
    return weights.ravel()


def _rows(rows: list[Members], variables: Sequence[Variable]) -> tuple[Floats, np.ndarray]:
    reader = AssignmentReader(variables)
    assignments = [
        reader.states(row["assignment"], f"Row {count}") for count, row in enumerate(rows, start=1)
    ]
    weights = [row["probability"] for row in rows]
    return np.array(weights, dtype=np.float64), np.array(assignments, dtype=np.int32)


def write(joint: JointTable) -> bytes:
    members = without_nulls(kind=joint.kind, title=joint.title, description=joint.description)
    members["variables"] = [variable_members(variable) for variable in joint.variables]
    if joint.assignments is None:
        members["table"] = joint.probabilities
    else:
        names = [variable.name for variable in joint.variables]
        columns = [
            np.array(variable.states, dtype=object)[states].tolist()
            for variable, states in zip(joint.variables, joint.assignments.T, strict=True)
        ]
        members["rows"] = [
            {"assignment": dict(zip(names, states, strict=True)), "probability": probability}
            for probability, *states in zip(joint.probabilities.tolist(), *columns, strict=True)
        ]
    return dump(members)
