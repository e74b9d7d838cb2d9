"""Explains impossible conditions by a minimal set of findings that clash."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from beliefd.engine.conditions import Conditions
from beliefd.engine.solver import Solver
from beliefd.errors import ImpossibleEvidence, OutOfTime, TooComplex
from beliefd.model.names import listed
from beliefd.model.proposition import Proposition, mentioned

# All that is known of one variable, or one compound proposition.
Claim = int | Proposition
Part = TypeVar("Part")


def require_possible(solver: Solver, conditions: Conditions, log_evidence: float) -> None:
    if log_evidence == -math.inf:
        raise ConflictFinder(solver).problem(conditions)


def minimal_clash(
    parts: list[Part], clash: Callable[[list[Part]], bool], gives_up: Callable[[], bool]
) -> list[Part]:
    """Some of the parts that still clash, the earlier preferred, found by halving (Junker's QuickXplain)."""

    def enough(needed: list[Part], rest: list[Part]) -> list[Part]:
        if len(rest) <= 1 or gives_up():
            return rest
        early, late = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        if clash(needed + early):
            return enough(needed, early)
        from_late = enough(needed + early, late)
        if clash(needed + from_late):
            return from_late
        return enough(needed + from_late, early) + from_late

    return enough([], parts)


class ConflictFinder:
    """Remembers the clashes it has found, as the bad cases of a batch tend to share a few."""

    MAX_REMEMBERED = 64

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        # Better a list with some to spare than none at all.
        self._seconds_to_spare = solver.deadline.seconds_left / 2
        self._gave_up = False
        self._known: list[tuple[Conditions, ImpossibleEvidence]] = []

    def problem(self, conditions: Conditions) -> ImpossibleEvidence:
        for known, problem in self._known:
            if (
                known.intervened == conditions.intervened
                and known.observed.items() <= conditions.observed.items()
            ):
                return problem
        excluding = [variable for variable, logs in conditions.log_weights.items() if logs.min() == -math.inf]
        findings: list[Claim] = [*sorted({*conditions.observed, *excluding}), *conditions.required]
        self._gave_up = False
        clash = minimal_clash(findings, partial(self._clash, conditions), self._gives_up)
        problem, subset = self._described(conditions, clash), _only(conditions, clash)
        if not (subset.log_weights or subset.required) and len(self._known) < self.MAX_REMEMBERED:
            self._known.append((subset, problem))
        return problem

    def _clash(self, conditions: Conditions, findings: list[Claim]) -> bool:
        if self._gives_up():
            return False
        try:
            return self._solver.log_evidence(_only(conditions, findings)) == -math.inf
        except OutOfTime:
            raise
        except TooComplex:
            self._gave_up = True
            return False  # unproven, so more findings are kept; those reported still clash

    def _gives_up(self) -> bool:
        is_late = self._solver.deadline.seconds_left < self._seconds_to_spare
        self._gave_up |= is_late
        return is_late

    def _described(self, conditions: Conditions, clash: list[Claim]) -> ImpossibleEvidence:
        compiled = self._solver.compiled
        variables = {
            each for part in clash for each in ([part] if isinstance(part, int) else mentioned(part))
        }
        names = [compiled.variables[variable].name for variable in sorted(variables)]
        if len(names) > 1:
            detail = f"The findings on {listed(names)} cannot all hold: together they have probability 0."
        else:
            detail = f"What is stated{f' of {listed(names)}' if names else ''} has probability 0."
        if conditions.intervened:
            detail = f"{detail[:-1]} under the intervention."
        if compiled.way_out:
            detail += f" {compiled.way_out}"
        elif self._gave_up:
            detail += " Narrowing them down was too much work, so some may play no part."
        else:
            detail += " Remove or change one of them." if len(names) > 1 else " Remove or change it."
        return ImpossibleEvidence(detail, conflict=names)


def _only(conditions: Conditions, findings: list[Claim]) -> Conditions:
    variables = [finding for finding in findings if isinstance(finding, int)]
    return conditions.only(variables, [finding for finding in findings if not isinstance(finding, int)])
