"""An influence diagram cut into a stage for each open decision, from its arcs alone.

Stages go last decision first. Once one is solved, a value function over its observations stands for all
the utilities that it could affect, and everything below the decision is barren. So each stage sees only a
small part of a long diagram.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from beliefd.budget import BytesPer
from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Conditions
from beliefd.engine.encoding import Encoded, as_findings, encode
from beliefd.engine.graph import GraphBuilder, merged
from beliefd.engine.solver import Solver
from beliefd.errors import InvalidRequest, TooComplex
from beliefd.model.names import listed, quoted
from beliefd.model.proposition import mentioned

# In place of a decision's turn.
BEFORE_ALL = -1


class Stage(NamedTuple):
    decision: int
    # The requisite ones: of all that is known by then, what can change the best choice.
    observations: tuple[int, ...]
    # Of its policy: one for each combination of those.
    rows: int
    # The variables whose tables are needed, and the other known ones that those read.
    needed: set[int]
    boundary: set[int]
    # Places among the model's utilities, which the value functions of the stages before this one continue.
    utilities: list[int]


class Cut(NamedTuple):
    stages: list[Stage]
    # The utilities that no open decision affects. The first decision's value function is the last of them.
    unaffected: list[int]


class InfluenceDiagram:
    """A model's factors under one case's conditions. A decision that is observed has been made."""

    def __init__(self, compiled: CompiledModel, conditions: Conditions) -> None:
        assert compiled.network is not None and compiled.graph is not None
        self.compiled, self._network = compiled, compiled.network
        self._builder, self.findings = GraphBuilder(compiled.graph), conditions
        self._factors, self._children = compiled.factors, compiled.children
        if conditions.changes_graph:
            self.findings = as_findings(self._builder, conditions)
            self._take_new_tables()
        self.open = [each for each in self._network.decisions if each not in conditions.observed]
        # For each variable that an open decision can affect, the last such decision.
        self.follows: dict[int, int] = {}
        for decision in reversed(self.open):
            waiting = [decision]
            for variable in waiting:
                if variable not in self.follows:
                    self.follows[variable] = decision
                    waiting += self._children[variable]
        required = (variable for proposition in conditions.required for variable in mentioned(proposition))
        self.check_knowable([*conditions.observed, *conditions.log_weights, *required], "A finding on")

    def _take_new_tables(self) -> None:
        """An intervention's replaces a variable's own, and a proposition's are those of new variables."""
        self._factors, self._children = factors, children = self._factors.copy(), self._children.copy()
        for variable, factor in sorted(self._builder.tables.items()):
            if variable == len(factors):
                factors.append(factor)
                children.append([])
            else:
                for parent in factors[variable].parents:
                    children[parent] = [child for child in children[parent] if child != variable]
                factors[variable] = factor
            for parent in factor.parents:
                children[parent] = [*children[parent], variable]

    @cached_property
    def case(self) -> Encoded:
        """For solving. What follows a decision is known from the arcs, without it."""
        return encode(merged(self._builder.build()), self.findings)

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

    def cut(self, solver: Solver, seen_first: Sequence[int] = ()) -> Cut:
        """`seen_first` is known to every decision.

        Too large a policy is refused as soon as it is found, since all of a long horizon's can take minutes.
        """
        # Nothing is forgotten: a variable is known from the first decision that has it as a parent.
        turns = {decision: turn for turn, decision in enumerate(self._network.decisions)}
        known_from, parents = turns.copy(), self._network.parent_positions
        for decision, turn in turns.items():
            for parent in parents[decision]:
                known_from.setdefault(parent, turn)
        known_from |= dict.fromkeys([*self.findings.observed, *seen_first], BEFORE_ALL)
        affected_in = {variable: turns[decision] for variable, decision in self.follows.items()}

        # A utility belongs to the turn of the last open decision that affects it.
        scopes: list[Sequence[int]] = []
        by_turn: dict[int, list[int]] = defaultdict(list)

        def add_utility(scope: Sequence[int]) -> None:
            last = BEFORE_ALL
            for parent in scope:
                if affected_in.get(parent, last) > last:
                    last = affected_in[parent]
            by_turn[last].append(len(scopes))
            scopes.append(scope)

        for payoff in self.compiled.payoffs:
            add_utility(payoff.parents)
        stages, counts, limits = [], self.compiled.state_counts, solver.limits
        most_entries = min(limits.table_cells, limits.memory_bytes // BytesPer.POLICY_CELL)
        for decision in reversed(self.open):
            solver.deadline.check()
            utilities = by_turn[turn := turns[decision]]
            starts = [parent for utility in utilities for parent in scopes[utility]]
            needed, known = self._bayes_ball(starts, turn, known_from, affected_in)
            observations = tuple(sorted(known.difference(self.findings.observed, (decision,))))
            rows = math.prod(map(counts.__getitem__, observations))
            known.add(decision)
            stages.append(Stage(decision, observations, rows, needed, known - needed, utilities))
            if rows * counts[decision] > most_entries:
                raise _too_large(solver, stages[-1], most_entries)
            add_utility(observations)
        return Cut(stages, by_turn[BEFORE_ALL])

    def _bayes_ball(
        self, from_children: list[int], turn: int, known_from: dict[int, int], affected_in: dict[int, int]
    ) -> tuple[set[int], set[int]]:
        """Shachter's: the tables and the known variables on which these variables' distribution depends."""
        needed: set[int] = set()
        passed_down: set[int] = set()
        known: set[int] = set()
        from_parents: list[int] = []
        while from_children or from_parents:
            from_child = bool(from_children)
            variable = (from_children or from_parents).pop()
            if variable in known_from and known_from[variable] <= turn:
                known.add(variable)
                goes_up = not from_child
            elif variable in affected_in and affected_in[variable] > turn:
                continue  # barren, now that its decision is solved
            else:
                # Weights on a variable act as an observed child does.
                goes_up = from_child or variable in self.findings.log_weights
                if variable not in passed_down:
                    passed_down.add(variable)
                    from_parents += self._children[variable]
            if goes_up and variable not in needed:
                needed.add(variable)
                from_children += self._factors[variable].parents
        return needed, known


def _too_large(solver: Solver, stage: Stage, most_entries: int) -> TooComplex:
    compiled, limits = solver.compiled, solver.limits
    name, *seen = (compiled.labels[each][0] for each in (stage.decision, *stage.observations))
    nbytes = stage.rows * compiled.state_counts[stage.decision] * BytesPer.POLICY_CELL
    return TooComplex(
        f"The policy for {quoted(name)} depends on {listed(seen)}, which makes over {most_entries:,} "
        "entries: too many to hold. Give some of those in evidence.",
        variable=name,
        estimate={"memory_bytes": min(nbytes, 2**63 - 1)},
        budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
    )
