"""The best strategy of an influence diagram, by backward induction on the one engine."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.compile import Payoff
from beliefd.engine.conditions import Conditions, Policy
from beliefd.engine.encoding import Encoded, as_findings
from beliefd.engine.factor_solver import FactorSolver
from beliefd.engine.graph import GraphBuilder
from beliefd.engine.kernels.decisions import (
    ROUNDING,
    Question,
    Solution,
    add_payoff,
    part_for,
    solve_light_stage,
)
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.propagation import log_joint
from beliefd.engine.solver import Positions, Solver
from beliefd.engine.stages import Cut, InfluenceDiagram
from beliefd.model.probabilities import Floats

NO_PAYOFF = Payoff((), np.zeros(1))


class Outlook(NamedTuple):
    """`options` are for the first open decision, if it were made now; `best` is NONE if none is open."""

    log_evidence: float
    expected_utility: float
    options: list[float]
    best: int


class Strategy:
    """Solved when it is made. `payoffs` replace the model's."""

    def __init__(
        self, solver: Solver, diagram: InfluenceDiagram, cut: Cut, payoffs: Sequence[Payoff] = ()
    ) -> None:
        self._solver, self._diagram, (self._stages, self._unaffected) = solver, diagram, cut
        self._payoffs, self._constant = list(payoffs or diagram.compiled.payoffs), 0.0
        self._choices: list[np.ndarray] = []
        counts = diagram.compiled.state_counts
        # One stage is worked on at a time, but each leaves its policy and its value function.
        cells = max([stage.rows * counts[stage.decision] for stage in cut.stages], default=0)
        kept_rows = sum([stage.rows for stage in cut.stages[:-1]])
        with solver.budget.reserve(BytesPer.POLICY_CELL * cells + BytesPer.POLICY_ROW * kept_rows):
            for decision, seen, rows, needed, boundary, utilities in cut.stages:
                question = self._question([*needed, *boundary], len(needed), [*seen, decision], utilities)
                self._first, offset = self._solve(question, rows, counts[decision])
                self._constant += offset
                self._payoffs.append(Payoff(seen, self._first.values))
                self._choices.append(self._first.choices)

    def policies(self) -> tuple[Policy, ...]:
        """In the order of the decisions."""
        solved = zip(self._stages, self._choices, strict=True)
        return tuple(Policy(stage.decision, stage.observations, choices) for stage, choices in solved)[::-1]

    def outlook(self) -> Outlook:
        """Weighs what the first decision can get by the chance of each thing that it may see."""
        count, rows, others = len(self._diagram.case.graph.variables), 1, self._unaffected
        seen: Sequence[int] = ()
        if self._stages:  # whose last value function is weighed here
            seen, rows, others = self._stages[-1].observations, self._stages[-1].rows, others[:-1]
        with self._solver.budget.reserve(BytesPer.POLICY_CELL * rows):
            now, offset = self._solve(self._question(np.arange(count), count, seen, others), rows, 1)
        if (peak := max(now.log_chances.tolist())) == -math.inf:
            return Outlook(peak, math.nan, [], NONE)
        chances = np.exp(now.log_chances - peak)
        chances /= (total := chances.sum())
        log_evidence = peak + math.log(total) + self._diagram.case.log_scale.item()
        rest = self._constant + offset + float(chances.dot(now.values))
        if not self._stages:
            return Outlook(log_evidence, rest, [], NONE)
        regrets = chances.dot(self._first.regrets).tolist()
        least = min(regrets) * (1 + ROUNDING)
        best = next(option for option, regret in enumerate(regrets) if regret <= least)
        options = [rest + each for each in chances.dot(self._first.options).tolist()]
        return Outlook(log_evidence, rest + float(chances.dot(self._first.values)), options, best)

    def _question(
        self, members: Positions, with_tables: int, asked: Sequence[int], utilities: list[int]
    ) -> Question:
        parents, tables = list[int](), []
        for scope, table in map(self._payoffs.__getitem__, utilities) if utilities else [NO_PAYOFF]:
            parents += scope
            parents.append(NONE)
            tables.append(table)
        members, asked_array = np.asarray(members, np.int64), np.array(asked, np.int64)
        return Question(
            members, with_tables, asked_array, np.array(parents, np.int64), np.concatenate(tables)
        )

    def _solve(self, question: Question, rows: int, options: int) -> tuple[Solution, float]:
        """And the offset that its expected utilities lack."""
        solver, (graph, findings, _), shape = self._solver, self._diagram.case, (rows, options)
        solver.deadline.check()
        solution = Solution(
            np.zeros(shape), np.zeros(shape), np.empty(rows), np.empty(rows, np.int64), np.empty(rows)
        )
        offset = solve_light_stage(
            graph, findings, question, solution, solver.budget.light_cells, solver.deadline.at
        )
        if math.isnan(offset):
            solution.options[:] = solution.regrets[:] = 0.0
            graph, findings, targets, scales, offset = part_for(graph, findings, question)
            for child, scale in enumerate(scales.tolist(), len(question.members)):
                targets[-1] = child
                add_payoff(solution, log_joint(solver, Encoded(graph, findings, np.zeros(1)), targets), scale)
        return solution, offset


def following_best_strategy(
    solver: Solver, conditions: Conditions, about: Positions | None = None
) -> Conditions:
    """The conditions, with a policy for each open decision. Those that are made are interventions.

    A question `about` variables that no open decision affects needs no policies.
    """
    network = solver.compiled.network
    if network is None or not network.decisions or conditions.policies:
        return conditions
    followed, diagram = conditions.copy(), InfluenceDiagram(solver.compiled, conditions)
    made = [decision for decision in network.decisions if decision in conditions.observed]
    followed.intervened = tuple(dict.fromkeys([*conditions.intervened, *made]))
    if about is None or not diagram.follows.keys().isdisjoint(about):
        followed.policies = Strategy(solver, diagram, diagram.cut(solver)).policies()
    return followed


def payoff_chances(solver: Solver, conditions: Conditions, payoffs: Iterable[Payoff]) -> Iterator[Floats]:
    """The probability of each entry of each table, under conditions that settle every decision."""
    assert solver.compiled.graph is not None
    # The policies go into the graph once, not once for each utility.
    builder = GraphBuilder(solver.compiled.graph)
    findings = as_findings(builder, conditions)
    settled = FactorSolver(solver.compiled, solver.budget, solver.deadline, builder.build())
    for payoff in payoffs:
        solver.deadline.check()
        logs = settled.log_joint(findings, payoff.parents)
        weights = np.exp(logs - logs.max())
        yield weights / weights.sum()
