"""The best strategy of an influence diagram, by backward induction on the one engine."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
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
from beliefd.engine.stages import InfluenceDiagram, Stage
from beliefd.errors import TooComplex
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats

NO_PAYOFF = Payoff((), np.zeros(1))


class Outlook(NamedTuple):
    """`options` are for the first open decision, if it were made now; `best` is NONE if none is open."""

    log_evidence: float
    expected_utility: float
    options: list[float]
    best: int


def policy_size(solver: Solver, stage: Stage) -> int:
    """Refuses one that is too large to hold."""
    compiled, limits = solver.compiled, solver.limits
    solver.deadline.check()
    size = math.prod([compiled.state_counts[each] for each in (*stage.observations, stage.decision)])
    if size > (most := min(limits.table_cells, limits.memory_bytes // BytesPer.POLICY_CELL)):
        name, *seen = (compiled.labels[each][0] for each in (stage.decision, *stage.observations))
        raise TooComplex(
            f"The policy for {quoted(name)} depends on {listed(seen)}, which makes over {most:,} "
            "entries: too many to hold. Give some of those in evidence.",
            variable=name,
            estimate={"memory_bytes": min(size * BytesPer.POLICY_CELL, 2**63 - 1)},
            budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
        )
    return size


class Strategy:
    """Solved when it is made. `policies` are in the order of the decisions. `payoffs` replace the model's."""

    def __init__(
        self,
        solver: Solver,
        diagram: InfluenceDiagram,
        seen_first: Sequence[int] = (),
        payoffs: Sequence[Payoff] = (),
    ) -> None:
        self._solver, self._diagram = solver, diagram
        self.stages, self._unaffected = diagram.stages(partial(policy_size, solver), seen_first)
        self._payoffs, self._constant = list(payoffs or diagram.compiled.payoffs), 0.0
        self.policies: list[Policy] = []
        sizes = [policy_size(solver, stage) for stage in self.stages]
        for stage, size in zip(self.stages, sizes, strict=True):
            options = diagram.compiled.state_counts[stage.decision]
            members, asked = [*stage.needed, *stage.boundary], [*stage.observations, stage.decision]
            question = self._question(members, len(stage.needed), asked, stage.utilities)
            self._first, offset = self._solve(question, size // options, options)
            self._constant += offset
            self._payoffs.append(Payoff(stage.observations, self._first.values))
            self.policies.append(Policy(stage.decision, stage.observations, self._first.choices))
        self.policies.reverse()

    def outlook(self) -> Outlook:
        """Weighs what the first decision can get by the chance of each thing that it may see."""
        count = len(self._diagram.case.graph.variables)
        seen, rows = (self.stages[-1].observations, len(self._first.values)) if self.stages else ((), 1)
        # The first stage's value function is the last, and is weighed here.
        others = self._unaffected[:-1] if self.stages else self._unaffected
        now, offset = self._solve(self._question(np.arange(count), count, seen, others), rows, 1)
        if (peak := max(now.log_chances.tolist())) == -math.inf:
            return Outlook(peak, math.nan, [], NONE)
        chances = np.exp(now.log_chances - peak)
        chances /= (total := chances.sum())
        log_evidence = peak + math.log(total) + self._diagram.case.log_scale.item()
        rest = self._constant + offset + float(chances @ now.values)
        if not self.stages:
            return Outlook(log_evidence, rest, [], NONE)
        regrets = (chances @ self._first.regrets).tolist()
        least = min(regrets) * (1 + ROUNDING)
        best = next(option for option, regret in enumerate(regrets) if regret <= least)
        options = [rest + each for each in (chances @ self._first.options).tolist()]
        return Outlook(log_evidence, rest + float(chances @ self._first.values), options, best)

    def _question(
        self, members: Positions, with_tables: int, asked: Sequence[int], utilities: list[int]
    ) -> Question:
        payoffs = [self._payoffs[each] for each in utilities] or [NO_PAYOFF]
        parents = [parent for payoff in payoffs for parent in (*payoff.parents, NONE)]
        tables = np.concatenate([payoff.table for payoff in payoffs])
        return Question(
            np.asarray(members), with_tables, np.array(asked, np.int64), np.array(parents), tables
        )

    def _solve(self, question: Question, rows: int, options: int) -> tuple[Solution, float]:
        """And the offset that its expected utilities lack."""
        solver, (graph, findings, _) = self._solver, self._diagram.case
        solver.deadline.check()
        with solver.budget.reserve(rows * options * BytesPer.POLICY_CELL):
            shape = (rows, options)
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
                    add_payoff(
                        solution, log_joint(solver, Encoded(graph, findings, np.zeros(1)), targets), scale
                    )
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
        followed.policies = tuple(Strategy(solver, diagram).policies)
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
