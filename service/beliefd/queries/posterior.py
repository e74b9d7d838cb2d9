"""The distribution of each target, given the conditions."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.solver import SolvedCases
from beliefd.model.probabilities import Floats
from beliefd.model.scale import Scale
from beliefd.queries.answers import Answer, AnswerColumn, Fields, exp_or_none, finite_or_none
from beliefd.queries.conditions import ParsedConditions, read_variables
from beliefd.queries.context import QueryContext
from beliefd.queries.methods import Inferred
from beliefd.queries.query import AboutMarginals

MOMENTS = ("mean", "sd")


class Posterior(AboutMarginals):
    def __init__(self, context: QueryContext, request: Fields) -> None:
        super().__init__(context, request)
        compiled = context.compiled
        if (names := request.get("targets")) is None:
            self.targets, self.labels = compiled.all_positions, compiled.state_positions
        else:
            self.targets = read_variables(context, names)
            self.labels = [compiled.state_positions[target] for target in self.targets]

    @property
    def width(self) -> int:  # type: ignore[override]
        return sum(len(states) for _, states in self.labels)

    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        log_evidence = inferred.log_evidence
        if parsed.is_weighted:
            log_evidence += parsed.log_scale
        elif log_evidence > -1e-15:
            log_evidence = 0.0
        answer = {
            "posteriors": self._by_name(inferred.values),
            "evidence_probability": None if parsed.is_weighted else math.exp(log_evidence),
            "log_evidence_probability": log_evidence,
        }
        if inferred.report:
            answer |= self._as_estimated(inferred, log_evidence)
        return parsed.annotate(answer)

    def _as_estimated(self, inferred: Inferred, log_evidence: float) -> Answer:
        fields = dict(inferred.report)
        if inferred.standard_errors is not None:
            fields["standard_errors"] = self._by_name(inferred.standard_errors)
            fields["log_evidence_standard_error"] = inferred.log_evidence_error
        if math.isnan(log_evidence):
            fields |= dict.fromkeys(
                ("evidence_probability", "log_evidence_probability", "log_evidence_standard_error")
            )
        return fields

    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        log_evidence = inferred.log_evidence + parsed.log_scale
        products = (exp_or_none(math.log(each) + log_evidence) if each else 0.0 for each in inferred.values)
        return {
            "unnormalized": self._by_name(products),
            "alpha": exp_or_none(-log_evidence),
            "log_alpha": 0 - log_evidence,
        }

    def columns(self, values: Floats) -> list[AnswerColumn]:
        headers = [f"{name}={state}" for name, states in self.labels for state in states]
        return list(zip(headers, values.T, strict=True))

    def _by_name(self, values: Iterable[float | None]) -> dict[str, dict[str, float | None]]:
        # Filling in a copy is twice as fast as dict(zip(…)), which has to grow.
        by_name: dict[str, dict[str, Any]] = {}
        numbers = iter(values)
        for name, states in self.labels:
            shares: dict[str, Any] = states.copy()
            by_name[name] = shares
            for state in states:
                shares[state] = next(numbers)
        return by_name


class PosteriorWithMoments(Posterior):
    """After the distributions, a case's values have the MOMENTS of each target that has numbers."""

    def __init__(self, context: QueryContext, request: Fields) -> None:
        super().__init__(context, request)
        self._scales: dict[str, tuple[Scale, slice]] = {}
        self._probability_count = 0
        for variable in map(context.compiled.variables.__getitem__, self.targets):
            start = self._probability_count
            self._probability_count += len(variable.states)
            if variable.scale is not None:
                self._scales[variable.name] = variable.scale, slice(start, self._probability_count)

    @property
    def width(self) -> int:  # type: ignore[override]
        return self._probability_count + len(MOMENTS) * len(self._scales)

    def infer(self, conditions: Conditions) -> Inferred:
        inferred = super().infer(conditions)
        return inferred._replace(values=self._with_moments(np.array([inferred.values]))[0].tolist())

    def infer_together(self, cases: Cases) -> SolvedCases:
        solved = super().infer_together(cases)
        return solved._replace(values=self._with_moments(solved.values))

    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        numbers = map(finite_or_none, inferred.values[self._probability_count :])
        moments = {name: {moment: next(numbers) for moment in MOMENTS} for name in self._scales}
        if inferred.standard_errors is not None:
            values, errors = np.array(inferred.values), np.array(inferred.standard_errors)
            for name, (scale, own) in self._scales.items():
                for moment, error in zip(MOMENTS, scale.moment_errors(values[own], errors[own]), strict=True):
                    moments[name][f"{moment}_standard_error"] = finite_or_none(error)
                    if not math.isfinite(error):
                        moments[name][moment] = None
        return super().describe(inferred, parsed) | {"moments": moments}

    def columns(self, values: Floats) -> list[AnswerColumn]:
        probabilities, moments = np.hsplit(values, [self._probability_count])
        headers = [f"{name}.{moment}" for name in self._scales for moment in MOMENTS]
        return [*super().columns(probabilities), *zip(headers, moments.T, strict=True)]

    def _with_moments(self, values: Floats) -> Floats:
        # The row of a case that has no answer may hold anything.
        with np.errstate(invalid="ignore", over="ignore"):
            moments = [each for scale, own in self._scales.values() for each in scale.moments(values[:, own])]
        return np.column_stack([values, *moments])


def posterior(context: QueryContext, request: Fields) -> Posterior:
    return (PosteriorWithMoments if request.get("moments") else Posterior)(context, request)
