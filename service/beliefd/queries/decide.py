"""What to do, and what that is worth: by a model's own decisions, or by a request's `actions`."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.conditions import Cases, Conditions, Policy
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.solver import SolvedCases
from beliefd.engine.stages import InfluenceDiagram
from beliefd.engine.strategy import Strategy, following_best_strategy, payoff_chances
from beliefd.model.probabilities import Floats
from beliefd.queries.actions import DECISION, Actions, one_case, read_actions
from beliefd.queries.answers import Answer, AnswerColumn, Fields, Scope, every_assignment
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.conflicts import require_possible
from beliefd.queries.context import QueryContext
from beliefd.queries.methods import Inferred
from beliefd.queries.query import Query

# A case's values are its expected utility, the place of its best option or NONE, and then a number for each
# option of every decision: NaN but for the first that is open.
OPTIONS = 2
TERM = ("utility", "given", "probability", "payoff")


def decide(context: QueryContext, request: Fields) -> Query:
    actions = read_actions(context, request)
    return _ByStrategy(context, request) if actions is None else _ByActions(context, request, actions)


class _Decide(Query):
    follows_strategy = False

    def __init__(self, context: QueryContext, request: Fields, decisions: Scope) -> None:
        super().__init__(context, request)
        self.decisions = decisions
        self.starts = list(accumulate((len(choices) for _, choices in decisions), initial=OPTIONS))
        self.width = self.starts[-1]
        self.options = [(turn, choice) for turn, (_, choices) in enumerate(decisions) for choice in choices]

    @property
    def can_share_work(self) -> bool:
        return super().can_share_work and not self.request.get("policies")

    @abstractmethod
    def awaiting(self, turn: int, conditions: Conditions) -> list[str]: ...

    def describe(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        expected, best = inferred.values[:OPTIONS]
        answer: Answer = {
            "expected_utility": expected,
            "decision": None,
            "options": {},
            "best": None,
            "awaiting": [],
        }
        if best != NONE:
            turn, choice = self.options[int(best)]
            name, choices = self.decisions[turn]
            options = dict(zip(choices, inferred.values[self.starts[turn] :], strict=False))
            awaiting = self.awaiting(turn, parsed.conditions)
            answer |= {"decision": name, "options": options, "best": choice, "awaiting": awaiting}
        return parsed.annotate(answer | dict(inferred.report))

    def columns(self, values: Floats) -> list[AnswerColumn]:
        chosen = np.nan_to_num(values[:, 1], nan=NONE).astype(np.intp)
        names = np.array(
            [*((self.decisions[turn][0], choice) for turn, choice in self.options), (None, None)], object
        )
        headers = [f"{name}={choice}" for name, choice in names[:-1]]
        return [
            ("decision", names[chosen, 0].tolist()),
            ("best", names[chosen, 1].tolist()),
            ("expected_utility", values[:, 0]),
            *zip(headers, values.T[OPTIONS:], strict=True),
        ]


class _ByStrategy(_Decide):
    def __init__(self, context: QueryContext, request: Fields) -> None:
        assert context.compiled.network is not None
        self._network = context.compiled.network
        super().__init__(
            context, request, [context.compiled.labels[each] for each in self._network.decisions]
        )

    def infer(self, conditions: Conditions) -> Inferred:
        solver, diagram = self.context.solver, InfluenceDiagram(self.context.compiled, conditions)
        cut = diagram.cut(solver)
        if self.request.get("policies"):
            rows = sum(stage.rows for stage in cut.stages)
            self.context.check_row_count(rows, "Leave out policies, or give more evidence.")
        strategy = Strategy(solver, diagram, cut)
        outlook = strategy.outlook()
        require_possible(solver, conditions, outlook.log_evidence)
        values = [outlook.expected_utility, NONE] + [math.nan] * len(self.options)
        if diagram.open:
            start = self.starts[self._network.decisions.index(diagram.open[0])]
            values[1] = start - OPTIONS + outlook.best
            values[start : start + len(outlook.options)] = outlook.options
        report = (
            {"policies": dict(map(self._in_words, strategy.policies()))}
            if self.request.get("policies")
            else {}
        )
        return Inferred(outlook.log_evidence, values, report=report)

    def infer_together(self, cases: Cases) -> SolvedCases:
        return self.each_alone(cases)

    def awaiting(self, turn: int, conditions: Conditions) -> list[str]:
        parents = self._network.parent_positions[self._network.decisions[turn]]
        return [self._network.index.names[parent] for parent in parents if parent not in conditions.observed]

    @property
    def entries_in_steps(self) -> int:
        most_options = max((len(choices) for _, choices in self.decisions), default=0)
        payoffs = self.context.compiled.payoffs
        return most_options * sum(len(table) * (len(parents) + len(TERM)) for parents, table in payoffs)

    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        """For each option of the first open decision, the terms of its sum."""
        if (best := int(inferred.values[1])) == NONE:
            return {}
        turn, _ = self.options[best]
        context, (_, choices) = self.context, self.decisions[turn]
        terms = len(choices) * sum(len(table) for _, table in context.compiled.payoffs)
        context.check_row_count(terms, "Leave out steps.")
        steps = {}
        with context.reserve(self.entries_in_steps, BytesPer.ANSWER_ENTRY):
            for state, choice in enumerate(choices):
                made = parsed.conditions.copy()
                made.observe(self._network.decisions[turn], state, len(choices))
                steps[choice] = list(self._terms(following_best_strategy(context.solver, made)))
        return steps

    def _terms(self, conditions: Conditions) -> Iterator[Answer]:
        compiled = self.context.compiled
        every_chance = payoff_chances(self.context.solver, conditions, compiled.payoffs)
        for utility, (parents, table), chances in zip(
            self._network.utilities, compiled.payoffs, every_chance, strict=True
        ):
            assignments = every_assignment([compiled.labels[parent] for parent in parents])
            for given, chance, payoff in zip(assignments, chances.tolist(), table.tolist(), strict=True):
                if chance:
                    yield dict(zip(TERM, (utility.name, given, chance, payoff), strict=True))

    def _in_words(self, policy: Policy) -> tuple[str, list[Answer]]:
        """A combination that cannot occur has no choice."""
        labels = self.context.compiled.labels
        name, choices = labels[policy.decision]
        row_bytes = BytesPer.JOINT_NAME * len(policy.observations) + BytesPer.JOINT_ROW
        with self.context.reserve(len(policy.choices), row_bytes):
            seen = every_assignment([labels[each] for each in policy.observations])
            named = map([*choices, None].__getitem__, policy.choices.tolist())
            return name, [
                {"given": given, "choice": choice} for given, choice in zip(seen, named, strict=True)
            ]


class _ByActions(_Decide):
    def __init__(self, context: QueryContext, request: Fields, actions: Actions) -> None:
        super().__init__(context, request, [(DECISION, actions.names)])
        self._actions = actions
        # As in `classify`, a labelled record can be sent as it is.
        self.unseen = NONE if context.compiled.target is None else context.compiled.target

    def infer(self, conditions: Conditions) -> Inferred:
        [log_evidence], [values], refusals = self.infer_together(one_case(conditions))
        for problem in refusals.values():
            raise problem
        require_possible(self.context.solver, conditions, log_evidence)
        policy = [{"given": {}, "choice": self._actions.names[int(values[1])]}]
        report = {"policies": {DECISION: policy}} if self.request.get("policies") else {}
        return Inferred(float(log_evidence), values.tolist(), report=report)

    def infer_together(self, cases: Cases) -> SolvedCases:
        solved = self._actions.chances(cases)
        options, best = solved.values @ self._actions.payoffs, self._actions.best(solved.values)
        return solved._replace(values=np.column_stack([options[np.arange(len(best)), best], best, options]))

    def awaiting(self, turn: int, conditions: Conditions) -> list[str]:
        return []

    def steps(self, inferred: Inferred, parsed: ParsedConditions) -> Answer:
        """For each action, the terms of its sum."""
        given = self.request["actions"]
        [chances] = self._actions.chances(one_case(parsed.conditions)).values.tolist()
        chance_of = dict(zip(self._actions.texts, chances, strict=True))
        return {
            action: [
                {"when": text, "probability": chance_of[text], "payoff": payoff}
                for text, payoff in payoffs.items()
            ]
            for action, payoffs in given.items()
        }
