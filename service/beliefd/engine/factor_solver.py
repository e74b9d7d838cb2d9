"""Answers from a model's compiled factors."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine import leave_one_out, ranking, sampling
from beliefd.engine.batching import NO_GRADIENT, Interventions, gradient_of_cases, solve_light_cases
from beliefd.engine.compile import CompiledModel
from beliefd.engine.conditions import Cases, Conditions, Finding
from beliefd.engine.encoding import Encoded, encode, encode_in_blocks
from beliefd.engine.graph import table_in
from beliefd.engine.kernels.answers.reading import read_marginals
from beliefd.engine.kernels.cases import solve_cases, solve_observed
from beliefd.engine.kernels.structures import Graph
from beliefd.engine.propagation import Finished, log_joint
from beliefd.engine.requisite import requisite_part
from beliefd.engine.solver import Explanation, Marginals, Positions, SolvedCases, Solver
from beliefd.engine.splitting import plan_in_parts
from beliefd.errors import OutOfTime, Problem, TooComplex
from beliefd.model.probabilities import Floats


def _marginals(targets: np.ndarray, run: Finished) -> Floats:
    found = np.zeros(run.graph.variables["states"][targets].sum())
    read_marginals(*run, 0, targets, found)
    return found


class FactorSolver(Solver):
    def __init__(self, compiled: CompiledModel, budget: Budget, deadline: Deadline, graph: Graph) -> None:
        super().__init__(compiled, budget, deadline)
        self.graph = graph

    def marginals(self, conditions: Conditions, targets: Positions) -> Marginals:
        most_cells, deadline = self.budget.light_cells, self.deadline.at
        if conditions.log_weights or conditions.changes_graph:
            case, wanted = encode(self.graph, conditions), np.array(targets, np.int64)
            row = solve_cases(case.graph, case.findings, wanted, NO_GRADIENT, most_cells, deadline)[0]
        else:
            observed = conditions.observed
            question = array("q", [*observed, *observed.values()])
            question.extend(targets)
            numbers = solve_observed(tuple(self.graph), question, len(observed), most_cells, deadline)
            if not math.isnan(numbers[0]):
                return numbers.pop(0), numbers
            case, wanted, row = encode(self.graph, conditions), np.array(targets, np.int64), np.array(numbers)
        if math.isnan(row[0]):
            self._heavy_marginals(case, wanted, row)
        return float(row[0] + case.log_scale[0]), row[1:].tolist()

    def marginals_of_cases(
        self, cases: Cases, targets: Positions, needs_evidence: bool = True
    ) -> SolvedCases:
        wanted, blocks = np.array(targets, np.int64), []
        refusals: dict[int, Problem] = {}
        graph, shared = self.graph, cases.shared
        if shared.intervened and not (shared.required or shared.policies):
            graph = self._interventions.graph_with(shared.intervened)
            cases = replace(cases, shared=replace(shared, intervened=()))
        for first, encoded in encode_in_blocks(graph, cases):
            part = None if needs_evidence else requisite_part(self, encoded, wanted)
            encoded = part.cases if part else encoded
            answers = solve_light_cases(self, encoded, wanted)
            if part:
                answers[~part.is_possible, 0] = -np.inf
            for row in np.flatnonzero(np.isnan(answers[:, 0])).tolist():
                try:
                    self._heavy_marginals(encoded.cases([row]), wanted, answers[row])
                except OutOfTime:
                    raise
                except TooComplex as problem:
                    refusals[first + row] = problem
            answers[:, 0] += encoded.log_scale
            blocks.append(answers)
        rows = np.concatenate(blocks)
        return SolvedCases(rows[:, 0], rows[:, 1:], refusals)

    @cached_property
    def _interventions(self) -> Interventions:
        return Interventions(self.graph)

    def gradient(self, conditions: Conditions) -> tuple[float, Floats]:
        """By the graph's values. The kernels' is by weighted entries, so the weights go back in."""
        case = encode(self.graph, conditions)
        (log_evidence,), gradient = gradient_of_cases(self, case, np.ones(1))
        if log_evidence > -math.inf:
            for variable, log_weights in conditions.log_weights.items():
                table_in(case.graph, variable, gradient)[:] *= np.exp(log_weights - log_weights.max())
        return float(log_evidence), gradient[: len(self.graph.values)]

    def log_evidence_without_each(self, conditions: Conditions, findings: Sequence[Finding]) -> Floats:
        return leave_one_out.in_one_pass(self, self.graph, conditions, findings)

    def _heavy_marginals(self, case: Encoded, targets: np.ndarray, answer: Floats) -> None:
        self.deadline.check()
        states = case.graph.variables["states"]
        ends = np.empty(len(states), np.int64)
        ends[targets] = 1 + states[targets].cumsum()
        for part in plan_in_parts(self, case, targets):
            found = part.mean(partial(_marginals, part.targets))
            answer[0] = part.log_evidence
            if found is None:
                return
            sizes = states[part.targets]
            columns = np.repeat(ends[part.targets] - sizes.cumsum(), sizes) + np.arange(len(found))
            answer[columns] = found

    def log_joint(self, conditions: Conditions, variables: Sequence[int]) -> Floats:
        return log_joint(self, encode(self.graph, conditions), variables)

    def best(self, conditions: Conditions, variables: Sequence[int], count: int) -> list[Explanation]:
        return ranking.best(
            self, encode(self.graph, conditions), conditions, np.asarray(variables, np.int64), count
        )

    def draw(self, conditions: Conditions, count: int, random: np.random.Generator) -> np.ndarray:
        return sampling.draw_exactly(self, encode(self.graph, conditions), count, random)
