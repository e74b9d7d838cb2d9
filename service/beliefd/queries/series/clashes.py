"""Explains an impossible reading by a minimal set of findings that clash, in its slice and before it."""

from dataclasses import replace

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import SlicedModel
from beliefd.engine.series.solver import SeriesSolver
from beliefd.errors import ImpossibleEvidence, Problem, TooComplex
from beliefd.model.names import listed
from beliefd.model.temporal import in_slice
from beliefd.queries.conflicts import minimal_clash
from beliefd.queries.series.readings import Readings

# The findings of earlier slices than these are taken as a whole.
SLICES_SEARCHED = 50


def explain_clash(
    sliced: SlicedModel, readings: Readings, row: int, budget: Budget, deadline: Deadline
) -> Problem:
    """`row` is the first of its series that is impossible."""
    series, (own, number) = readings.series, readings.locate(row)
    start = max(int(series.starts[own]), row + 1 - SLICES_SEARCHED)
    seconds_to_spare, past = deadline.seconds_left / 2, series.past
    if start > series.starts[own]:
        earlier = series.part(series.starts[own], start, past)
        past = SeriesSolver(sliced, earlier, budget, deadline).filter(()).messages[0]
    window = series.part(start, row + 1, past)

    def clash(cells: list[int]) -> bool:
        findings = np.full(window.findings.shape, NONE, np.int32)
        findings.flat[cells] = window.findings.flat[cells]
        try:
            solver = SeriesSolver(sliced, replace(window, findings=findings), budget, deadline)
            return bool(solver.filter(()).log_evidences[-1] == -np.inf)
        except TooComplex:
            return False  # unproven, so more findings are kept; those reported still clash

    # The latest come first, so that a clash within the one slice is found if there is one.
    latest_first = np.flatnonzero(window.findings != NONE)[::-1].tolist()
    first_slice, found = number - (row - start), []
    for cell in sorted(minimal_clash(latest_first, clash, lambda: deadline.seconds_left < seconds_to_spare)):
        offset, column = divmod(cell, len(series.variables))
        found.append(
            {"slice": first_slice + offset, "variable": sliced.model.index.names[series.variables[column]]}
        )
    names = listed([in_slice(each["variable"], each["slice"]) for each in found])
    if len(found) > 1:
        detail = f"The findings on {names} cannot all hold: together they have probability 0"
    else:
        detail = f"What is stated of {names} has probability 0"
    if past is not None:
        detail += f", given the slices before {first_slice}"
    conflict = list(dict.fromkeys(each["variable"] for each in found))
    return readings.at(row, ImpossibleEvidence(f"{detail}.", conflict=conflict, findings=found))
