"""`actions`: a choice that is put to a model with no decisions of its own."""

from collections.abc import Mapping

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.solver import SolvedCases
from beliefd.errors import InvalidRequest, Problem
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.proposition import TRUE, OneOf, Proposition
from beliefd.queries.answers import Fields
from beliefd.queries.context import QueryContext
from beliefd.queries.events import read_event

# What answers call the choice among them.
DECISION = "action"
# Expected payoffs this close, for the size of their terms, tie.
ROUNDING = 1e-13


class Actions:
    """Each action pays the sum of the payoffs whose propositions hold."""

    def __init__(self, context: QueryContext, given: Mapping[str, Mapping[str, float]]) -> None:
        self._solver, self.names = context.solver, tuple(given)
        self.texts = list(dict.fromkeys(text for payoffs in given.values() for text in payoffs))
        self.propositions = [_read(context, text) for text in self.texts]
        places = {text: place for place, text in enumerate(self.texts)}
        context.budget.check_memory(BytesPer.STATE_PAIR * len(given) * len(places))
        self.payoffs = np.zeros((len(places), len(given)))  # propositions × actions
        for action, payoffs in enumerate(given.values()):
            self.payoffs[[places[text] for text in payoffs], action] = list(payoffs.values())

    def chances(self, cases: Cases) -> SolvedCases:
        """Of each proposition. Tests of one variable all come from one pass."""
        tested = list(dict.fromkeys(each.variable for each in self.propositions if isinstance(each, OneOf)))
        log_evidence, marginals, refusals = self._solver.marginals_of_cases(cases, tested)
        counts = [self._solver.compiled.state_counts[variable] for variable in tested]
        by_variable = dict(zip(tested, np.split(marginals, np.cumsum(counts), axis=1), strict=False))
        chances = np.ones((len(cases), len(self.propositions)))
        for column, proposition in enumerate(self.propositions):
            if isinstance(proposition, OneOf):
                chances[:, column] = by_variable[proposition.variable] @ proposition.allowed
            elif proposition is not TRUE:
                above = self._solver.marginals_of_cases(cases.requiring(proposition), ())
                refusals |= above.refusals
                with np.errstate(invalid="ignore"):
                    chances[:, column] = np.exp(np.minimum(above.log_evidence - log_evidence, 0.0))
        return SolvedCases(log_evidence, chances, refusals)

    def best(self, chances: Floats) -> np.ndarray:
        """For each row, the first action that ties for the most. A payoff that all share plays no part."""
        regrets = chances @ (self.payoffs.max(axis=1, keepdims=True) - self.payoffs)
        return (regrets <= regrets.min(axis=1, keepdims=True) * (1 + ROUNDING)).argmax(axis=1)


def read_actions(context: QueryContext, request: Fields) -> Actions | None:
    """None for a model that brings its own decisions or utilities."""
    compiled, given = context.compiled, request.get("actions")
    if given is None:
        if compiled.decisions or compiled.payoffs:
            return None
        raise InvalidRequest(
            "The model has no decisions. State the choices and their payoffs in 'actions', as in "
            '{"treat": {"true": -10}, "wait": {"Flu": -100}}.'
        )
    if compiled.decisions:
        names = [compiled.index.names[decision] for decision in compiled.decisions]
        raise InvalidRequest(f"The model has decisions of its own, {listed(names)}, so leave out 'actions'.")
    return Actions(context, given)


def one_case(conditions: Conditions) -> Cases:
    return Cases(conditions, (), np.empty((1, 0), np.int32))


def _read(context: QueryContext, text: str) -> Proposition:
    try:
        return read_event(context, text)
    except Problem as problem:
        raise type(problem)(f"In actions, {quoted(text)}: {problem.detail}", **problem.extra) from None
