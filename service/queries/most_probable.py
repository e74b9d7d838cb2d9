"""The most probable assignments of some variables, with the others summed out."""

import math

from service.engine.solver import Solver
from service.queries.assignments import count_up_to, named
from service.queries.conditions import Request, read_conditions, read_variables
from service.queries.conflicts import require_possible
from service.queries.question import Answer
from service.queries.results import check_row_count, room_for

ENTRIES_WORTH_ONE_EXPLANATION = 5


def most_probable(solver: Solver, request: Request) -> Answer:
    compiled, stated, top = solver.compiled, read_conditions(solver, request), request.get("top", 1)
    if "variables" in request:
        variables = read_variables(solver, request["variables"])
    else:
        variables = stated.unobserved(len(compiled.variables))
    check_row_count(solver, top, "Lower top.")
    log_total = solver.log_total(stated.conditions)
    require_possible(solver, stated.conditions, log_total)

    labels = [compiled.labels[variable] for variable in variables]
    top = count_up_to(labels, top)
    explanations = []
    with room_for(solver, top * (len(compiled.variables) + ENTRIES_WORTH_ONE_EXPLANATION)):
        for chosen, log_weight in solver.best(stated.conditions, variables, top):
            log_probability = min(log_weight - log_total, 0.0)
            explanations.append(
                {
                    "assignment": named(labels, chosen),
                    "probability": math.exp(log_probability),
                    "log_probability": log_probability,
                }
            )
    return stated.annotate({"explanations": explanations})
