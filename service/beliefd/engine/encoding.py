"""Conditions in the form that kernels read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.gates import add_proposition, as_helper
from beliefd.engine.graph import GraphBuilder, one_hot
from beliefd.engine.kernels.graphs.weights import level_weights
from beliefd.engine.kernels.structures import Findings, Graph
from beliefd.model.probabilities import Floats

NO_VARIABLES = np.empty(0, np.int64)
WEIGHTS_AT_A_TIME = 1 << 19


class Encoded(NamedTuple):
    graph: Graph
    findings: Findings
    # Weights were divided by their largest, so that none exceeds 1. This goes back onto each log evidence.
    log_scale: Floats

    def cases(self, rows: list[int] | np.ndarray | slice) -> "Encoded":
        observed, states, weighted, log_weights = self.findings
        findings = Findings(observed, states[rows], weighted, log_weights[rows])
        return Encoded(self.graph, findings, self.log_scale[rows])


def encode(graph: Graph, conditions: Conditions) -> Encoded:
    graph, conditions = _with_helpers(graph, conditions)
    states = np.array([list(conditions.observed.values())], np.int32)
    blocks = {variable: logs[None] for variable, logs in conditions.log_weights.items()}
    return _encoded(graph, list(conditions.observed), states, blocks)


def encode_cases(graph: Graph, cases: Cases) -> Encoded:
    graph, shared = _with_helpers(graph, cases.shared)
    shared = shared.copy()
    # A variable has one column of observations, so a second finding on it goes in as weights.
    for variable in shared.observed.keys() & cases.observed:
        is_observed = np.arange(graph.variables["states"][variable]) == shared.observed.pop(variable)
        shared.weigh(variable, np.where(is_observed, 0.0, -np.inf))
    states = np.empty((len(cases), len(cases.observed) + len(shared.observed)), np.int32)
    states[:, : len(cases.observed)] = cases.states
    states[:, len(cases.observed) :] = list(shared.observed.values())
    blocks = dict(cases.log_weights)
    for variable, logs in shared.log_weights.items():
        blocks[variable] = logs + (blocks[variable] if variable in blocks else np.zeros((len(cases), 1)))
    return _encoded(graph, [*cases.observed, *shared.observed], states, blocks)


def encode_in_blocks(graph: Graph, cases: Cases) -> Iterator[tuple[int, Encoded]]:
    """Each block with its first row. Every case has its own copy of the shared weights, which may be many."""
    size = max(len(cases), 1)
    if size * graph.slots > WEIGHTS_AT_A_TIME:
        weights = encode_cases(graph, cases.rows(slice(1))).findings.log_weights.size
        size = max(WEIGHTS_AT_A_TIME // weights, 1) if weights else size
    for first in range(0, max(len(cases), 1), size):
        yield first, encode_cases(graph, cases.rows(slice(first, first + size)))


def _encoded(graph: Graph, observed: list[int], states: np.ndarray, blocks: dict[int, Floats]) -> Encoded:
    """`blocks` holds a weighted variable's log weights, with a row for each case."""
    weighted, log_weights, log_scale = NO_VARIABLES, np.empty((len(states), 0)), np.zeros(len(states))
    if blocks:
        weighted = np.array(list(blocks), np.int64)
        log_weights = np.ascontiguousarray(np.concatenate(list(blocks.values()), axis=1, dtype=np.float64))
        level_weights(graph, weighted, log_weights, log_scale)
    return Encoded(graph, Findings(np.array(observed, np.int64), states, weighted, log_weights), log_scale)


def _with_helpers(graph: Graph, conditions: Conditions) -> tuple[Graph, Conditions]:
    if not conditions.changes_graph:
        return graph, conditions
    findings = as_findings(builder := GraphBuilder(graph), conditions)
    return builder.build(), findings


def as_findings(builder: GraphBuilder, conditions: Conditions) -> Conditions:
    """Puts interventions, policies and propositions into the graph, which leaves plain findings."""
    findings, states = (
        Conditions(conditions.observed.copy(), conditions.log_weights.copy()),
        builder.base.variables["states"],
    )
    for variable in conditions.intervened:
        builder.set(variable, (), np.ones(states[variable]))
    for policy in conditions.policies:
        builder.set(
            policy.decision, policy.observations, one_hot(policy.choices.clip(0), states[policy.decision])
        )
    for proposition in conditions.required:
        helper = as_helper(builder, add_proposition(builder, proposition))
        findings.restrict(helper.variable, helper.allowed)
    return findings
