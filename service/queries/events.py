"""Reads an event: something that holds in some worlds and not in others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from service.engine.solver import Solver
from service.model.proposition import AllOf, OneOf, Proposition, joined
from service.model.proposition_binding import read_proposition
from service.queries.values import alternatives


def read_event(solver: Solver, event: str | Mapping[str, Any]) -> Proposition:
    """A proposition, or an object like `evidence`."""
    index = solver.compiled.index
    if isinstance(event, str):
        if event not in solver.propositions:
            solver.propositions[event] = read_proposition(event, index, solver.limits)
        return solver.propositions[event]
    tests = []
    for name, value in event.items():
        position = index.position(name)
        if value is not None:
            variable = index.variables[position]
            allowed = np.zeros(len(variable.states), np.bool_)
            for each in alternatives(name, value):
                allowed[variable.state(each)] = True
            tests.append(OneOf(position, allowed))
    return joined(AllOf, tests)
