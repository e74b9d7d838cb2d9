"""Exact, repeatable draws from the posterior."""

from dataclasses import dataclass

import numpy as np

from service.engine.solver import Solver
from service.queries.assignments import Labels, named
from service.queries.conditions import Request, Stated, read_conditions, read_variables
from service.queries.conflicts import require_possible
from service.queries.estimation import seed_of
from service.queries.question import Answer
from service.queries.results import check_row_count, room_for

# What one state of one sample takes: in an array, and as an entry of a JSON answer.
BYTES_PER_STATE = 2
BYTES_PER_NAMED_STATE = 70
STATES_WORTH_ONE_SAMPLE = 3


@dataclass(frozen=True)
class Draws:
    labels: Labels
    states: np.ndarray  # samples × labels
    seed: int
    stated: Stated


def draw(solver: Solver, request: Request) -> Draws:
    compiled, stated = solver.compiled, read_conditions(solver, request)
    count, seed = _read_count(solver, request), seed_of(request)
    shown = read_variables(solver, request["variables"]) if "variables" in request else None
    require_possible(solver, stated.conditions, solver.log_total(stated.conditions))
    with room_for(solver, count * len(compiled.variables), BYTES_PER_STATE):
        states = solver.draw(stated.conditions, count, np.random.default_rng(seed))
    if shown is None:
        return Draws(compiled.labels, states, seed, stated)
    return Draws([compiled.labels[variable] for variable in shown], states[:, shown], seed, stated)


def sample(solver: Solver, request: Request) -> Answer:
    width = len(request.get("variables", solver.compiled.variables))
    with room_for(
        solver, _read_count(solver, request) * (width + STATES_WORTH_ONE_SAMPLE), BYTES_PER_NAMED_STATE
    ):
        draws = draw(solver, request)
        samples = [named(draws.labels, row.tolist()) for row in draws.states]
    return draws.stated.annotate({"seed": draws.seed, "samples": samples})


def _read_count(solver: Solver, request: Request) -> int:
    count: int = request.get("count", 1)
    check_row_count(solver, count, "Lower count.")
    return count
