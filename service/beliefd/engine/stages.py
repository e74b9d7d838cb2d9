"""An influence diagram cut into a stage for each open decision, from its arcs alone.

Stages go last decision first. Once one is solved, a value function over its observations stands for all
the utilities that it could affect, and everything below the decision is barren. So each stage sees only a
small part of a long diagram.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Conditions
from beliefd.engine.encoding import Encoded, as_findings, encode
from beliefd.engine.graph import Factor, GraphBuilder, merged
from beliefd.errors import InvalidRequest
from beliefd.model.names import quoted
from beliefd.model.proposition import mentioned


class Stage(NamedTuple):
    decision: int
    # The requisite ones: of all that is known by then, what can change the best choice.
    observations: tuple[int, ...]
    # The variables whose tables are needed, and the other known ones that those read.
    needed: set[int]
    boundary: set[int]
    # Places among the model's utilities, which the value functions of the stages before this one continue.
    utilities: list[int]


class InfluenceDiagram:
    """A model's factors under one case's conditions. A decision that is observed has been made."""

    def __init__(self, compiled: CompiledModel, conditions: Conditions) -> None:
        assert compiled.network is not None and compiled.graph is not None
        self.compiled, self._network = compiled, compiled.network
        self._builder = GraphBuilder(compiled.graph)
        self.findings = as_findings(self._builder, conditions) if conditions.changes_graph else conditions
        self._helpers_below: dict[int, list[int]] = defaultdict(list)
        for helper, (parents, _) in self._builder.tables.items():
            for parent in parents:
                self._helpers_below[parent].append(helper)
        self._intervened = set(conditions.intervened)
        self.open = [each for each in self._network.decisions if each not in conditions.observed]
        # For each variable that an open decision can affect, the last such decision.
        self.follows: dict[int, int] = {}
        for decision in reversed(self.open):
            waiting = [decision]
            while waiting:
                if (variable := waiting.pop()) not in self.follows:
                    self.follows[variable] = decision
                    waiting += self._children(variable)
        required = (variable for proposition in conditions.required for variable in mentioned(proposition))
        self.check_knowable([*conditions.observed, *conditions.log_weights, *required], "A finding on")

    @cached_property
    def case(self) -> Encoded:
        """For solving. What follows a decision is known from the arcs, without it."""
        return encode(merged(self._builder.build()), self.findings)

    def _factor(self, variable: int) -> Factor:
        return self._builder.tables.get(variable) or self.compiled.factors[variable]

    def check_knowable(self, variables: Iterable[int], what: str) -> None:
        for variable in variables:
            if variable in self.follows:
                name, decision = (
                    self.compiled.labels[each][0] for each in (variable, self.follows[variable])
                )
                cause = (
                    f"{quoted(name)} is a decision, so it is either made or open."
                    if name == decision
                    else f"{what} {quoted(name)} could only follow the decision {quoted(decision)}, "
                    "which is open."
                )
                raise InvalidRequest(
                    f"{cause} Give the choice for {quoted(decision)} in evidence, or leave "
                    f"{quoted(name)} out.",
                    variable=name,
                    decision=decision,
                )

    def stages(
        self, check: Callable[[Stage], object], seen_first: Sequence[int] = ()
    ) -> tuple[list[Stage], list[int]]:
        """And the utilities that no open decision affects. `seen_first` is known to every decision.

        `check` may refuse each stage as it is found, since finding all of a long horizon's can take minutes.
        """
        # Nothing is forgotten: a variable is known from the first decision that has it as a parent.
        turns = {decision: turn for turn, decision in enumerate(self._network.decisions)}
        known_from = turns.copy()
        for decision, turn in turns.items():
            for parent in self._network.parent_positions[decision]:
                known_from.setdefault(parent, turn)
        known_from |= dict.fromkeys([*self.findings.observed, *seen_first], -1)

        scopes = [parents for parents, _ in self.compiled.payoffs]
        by_decision: dict[int | None, list[int]] = defaultdict(list)

        def assign(utility: int) -> None:
            owners = [self.follows[parent] for parent in scopes[utility] if parent in self.follows]
            by_decision[max(owners, key=turns.__getitem__, default=None)].append(utility)

        for utility in range(len(scopes)):
            assign(utility)
        stages = []
        for decision in reversed(self.open):
            utilities = by_decision[decision]
            starts = [parent for utility in utilities for parent in scopes[utility]]
            needed, visited = self._bayes_ball(starts, turns[decision], turns, known_from)
            observations = tuple(sorted(visited - self.findings.observed.keys() - {decision}))
            stages.append(Stage(decision, observations, needed, (visited | {decision}) - needed, utilities))
            check(stages[-1])
            scopes.append(observations)
            assign(len(scopes) - 1)
        return stages, by_decision[None]

    def _bayes_ball(
        self, starts: list[int], turn: int, turns: dict[int, int], known_from: dict[int, int]
    ) -> tuple[set[int], set[int]]:
        """Shachter's: the tables and the known variables on which these variables' distribution depends."""
        needed: set[int] = set()
        passed_down: set[int] = set()
        visited: set[int] = set()
        waiting = [(variable, True) for variable in starts]
        while waiting:
            variable, from_child = waiting.pop()
            if known_from.get(variable, turn + 1) <= turn:
                visited.add(variable)
                goes_up = not from_child
            elif variable in self.follows and turns[self.follows[variable]] > turn:
                continue  # barren, now that its decision is solved
            else:
                # Weights on a variable act as an observed child does.
                goes_up = from_child or variable in self.findings.log_weights
                if variable not in passed_down:
                    passed_down.add(variable)
                    waiting += [(child, False) for child in self._children(variable)]
            if goes_up and variable not in needed:
                needed.add(variable)
                waiting += [(parent, True) for parent in self._factor(variable).parents]
        return needed, visited

    def _children(self, variable: int) -> Sequence[int]:
        children = self.compiled.children[variable] if variable < len(self.compiled.children) else []
        if not self._builder.tables:
            return children
        return [child for child in children if child not in self._intervened] + self._helpers_below[variable]
