"""The ways to infer, of which a request chooses one: exactly, or by sampling with standard errors."""

import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from beliefd.budget import Deadline
from beliefd.engine.conditions import Conditions
from beliefd.engine.estimation.estimator import Estimate, Stop, estimate_event, estimate_marginals
from beliefd.engine.kernels.sampling.sweeps import RUNS
from beliefd.engine.solver import Positions
from beliefd.errors import InvalidRequest, TooComplex
from beliefd.jit import clock
from beliefd.model.proposition import AnyOf, OneOf, Proposition, negation
from beliefd.queries.answers import Answer, Fields
from beliefd.queries.conflicts import ConflictFinder, require_possible
from beliefd.queries.context import QueryContext

# Subtracting from 1 keeps twelve digits of a probability above this.
SAFE_FROM_COMPLEMENT = 1e-3
# A marginal above this has all its digits; the engine may round a smaller one to 0.
SAFE_MARGINAL = 1e-100
DEFAULT_SAMPLES = 50_000
# Of the time limit: what an estimate takes unless told otherwise, and the most, which leaves time to answer.
USUAL_SHARE, USABLE_SHARE = 0.05, 0.8
# How many times as long it goes on while its runs disagree.
PATIENCE = 10

Solved = TypeVar("Solved")


class Inferred(NamedTuple):
    """What one case comes to: marginals end to end, or an event's log probability alone."""

    log_evidence: float
    values: list[float]
    # An estimate has one for each probability, and says how it was made.
    standard_errors: list[float] | None = None
    report: Mapping[str, Any] = {}
    log_evidence_error: float | None = None
    warnings: tuple[str, ...] = ()


class Exact:
    """Impossible conditions raise, as they do under every method."""

    def __init__(self, context: QueryContext) -> None:
        self._solver = context.solver

    def marginals(self, conditions: Conditions, targets: Positions) -> Inferred:
        log_evidence, probabilities = self._solver.marginals(conditions, targets)
        require_possible(self._solver, conditions, log_evidence)
        return Inferred(log_evidence, probabilities)

    def event(self, conditions: Conditions, event: Proposition) -> Inferred:
        """The evidence with the event over the evidence without."""
        found = self.marginals(conditions, [event.variable] if isinstance(event, OneOf) else [])
        below = found.log_evidence
        if isinstance(event, OneOf):
            share = sum(compress(found.values, event.allowed.tolist())) / sum(found.values)
            if share > SAFE_MARGINAL:
                return Inferred(below, [min(math.log(share), 0.0)])
        elif isinstance(event, AnyOf) and all(isinstance(term, OneOf) for term in event.terms):
            # "None of them" is plain evidence, which simplifies a network where a chain of "or" entangles it.
            share = -math.expm1(self._solver.log_evidence(conditions.requiring(negation(event))) - below)
            if share > SAFE_FROM_COMPLEMENT:
                return Inferred(below, [math.log(share)])
        return Inferred(below, [min(self._solver.log_evidence(conditions.requiring(event)) - below, 0.0)])


class Estimating:
    """Exact where there is time for that, and otherwise an estimate.

    `auto` gives an exact answer most of the time limit. `sampling` gives it half of an estimate's own time.
    """

    def __init__(self, context: QueryContext, request: Fields) -> None:
        self._context, self._solver, self._request = context, context.solver, request
        self.exact, self._seed, self._is_auto = Exact(context), seed_of(request), request["method"] == "auto"
        if "count" in request:
            context.check_row_count(request["count"], "Lower count, or set seconds in its place.")
        self._usable_seconds = USABLE_SHARE * context.limits.query_seconds
        self._seconds = min(
            request.get("seconds", USUAL_SHARE * context.limits.query_seconds), self._usable_seconds
        )
        # How many estimates share the request's time, and how many of them are still to come.
        self.cases = self.cases_left = 1
        self.tries_exact = True
        self._started = clock()

    def marginals(self, conditions: Conditions, targets: Positions) -> Inferred:
        if found := self.attempt(partial(self.exact.marginals, conditions, targets)):
            return self.as_exact(found)
        return self.estimate(conditions, partial(estimate_marginals, self._solver, conditions, targets))

    def event(self, conditions: Conditions, event: Proposition) -> Inferred:
        if found := self.attempt(partial(self.exact.event, conditions, event)):
            return self.as_exact(found)
        found = self.estimate(conditions, partial(estimate_event, self._solver, conditions, event))
        [share] = found.values
        return found._replace(values=[min(math.log(share), 0.0) if share else -math.inf])

    def attempt(self, solve: Callable[[], Solved], cases: int = 1) -> Solved | None:
        """Exact work on so many cases, or None if it is too complex, or takes the estimates' time."""
        self._started, deadline = clock(), self._context.deadline
        # Rows always give an exact answer, and only such an answer has steps.
        if self._context.compiled.graph is None or self._request.get("steps"):
            return solve()
        if not self.tries_exact:
            return None
        left, needed = deadline.seconds_left / self.cases_left, cases * self._seconds
        seconds = max(left - 2 * needed, left / 2) if self._is_auto else min(needed, left) / 2
        self._solver.deadline = Deadline(replace(self._context.limits, query_seconds=seconds))
        try:
            return solve()
        except TooComplex:
            deadline.check()
            return None
        finally:
            self._solver.deadline = deadline

    def as_exact(self, found: Inferred) -> Inferred:
        """To `sampling`, in the shape of an estimate: it is as good as any number of samples."""
        if self._is_auto:
            return found._replace(report={"method": "exact"})
        count = self._request.get("count", DEFAULT_SAMPLES)
        return found._replace(
            standard_errors=[0.0] * len(found.values),
            report=self._report(count, count),
            log_evidence_error=0.0,
        )

    def estimate(self, conditions: Conditions, estimator: Callable[[Stop, int], Estimate | None]) -> Inferred:
        stop = self._stop()
        if (found := estimator(stop, self._seed)) is None:
            raise ConflictFinder(self._solver).problem(conditions)
        # Runs move together, so the last move may go a little past the count.
        count = self._request.get("count", DEFAULT_SAMPLES)
        count = count if 0 <= found.samples - count < RUNS else found.samples
        report, errors = self._report(count, min(found.effective_sample_size, count)), found.standard_errors
        warnings: tuple[str, ...] = ()
        if 0 < stop.tolerance <= errors.max(initial=0.0):
            warnings = (
                f"The estimate stopped with standard errors of up to {errors.max():.2g}, over the tolerance.",
            )
        return Inferred(
            found.log_evidence,
            found.values.tolist(),
            errors.tolist(),
            report,
            found.log_evidence_error,
            warnings,
        )

    def _report(self, count: int, effective: float) -> Answer:
        return {
            "method": "sampling",
            "count": count,
            "seed": self._seed,
            "effective_sample_size": float(effective),
        }

    def _stop(self) -> Stop:
        """When one estimate ends: by the clock, or by a count or predicted work, which a seed repeats."""
        request, now = self._request, clock()
        seconds = min(self._seconds, self._usable_seconds / self.cases)
        # The part of each case's share that it may not use is kept to the end, and not shared out again.
        shares = USABLE_SHARE * self.cases_left + (1 - USABLE_SHARE) * self.cases
        at = now + USABLE_SHARE * self._context.deadline.seconds_left / shares
        if "seconds" in request:
            at = min(at, max(self._started + seconds, now + seconds / 2))
        count, tolerance, work = request.get("count", math.inf), request.get("tolerance", 0.0), math.inf
        if not any(field in request for field in ("seconds", "count", "tolerance")):
            count, work = DEFAULT_SAMPLES, seconds
        return Stop(at, now + PATIENCE * seconds, seconds, work, count, tolerance)


Method = Exact | Estimating


def method_for(context: QueryContext, request: Fields) -> Method:
    method = request.get("method", "exact")
    if method == "exact":
        if "count" in request or "seed" in request or "seconds" in request or "tolerance" in request:
            raise InvalidRequest(
                'count, seed, seconds and tolerance belong with "method": "sampling" or "auto". Add that, or '
                "leave them out."
            )
        return Exact(context)
    if method == "sampling" and request.get("steps"):
        raise InvalidRequest("An estimate has no steps to show. Leave out either steps or method.")
    return Estimating(context, request)


def seed_of(request: Fields) -> int:
    """A fresh one unless given. Answers state it, so that any run can be repeated."""
    return request["seed"] if "seed" in request else secrets.randbits(32)
