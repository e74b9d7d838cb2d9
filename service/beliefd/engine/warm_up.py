"""Compiles the kernels, or loads them from the cache, before the first request needs them."""

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.arcs import shortest_open_path
from beliefd.engine.compile import compile_model
from beliefd.engine.conditions import Conditions, Finding
from beliefd.engine.encoding import encode
from beliefd.engine.estimation.estimator import Stop, estimate_marginals
from beliefd.engine.factor_solver import FactorSolver
from beliefd.engine.kernels.answers.derivatives import covary, subtract_gradients
from beliefd.engine.kernels.structures import MARGINALS
from beliefd.engine.propagation import Propagation
from beliefd.engine.requisite import which_are_possible
from beliefd.engine.series.slicing import Series, SlicedModel
from beliefd.engine.series.solver import SeriesSolver
from beliefd.engine.stages import InfluenceDiagram
from beliefd.engine.strategy import Strategy
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision
from beliefd.model.network import Network, Node
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable

CAUSE = Node(Variable("cause"), (), CPT(np.array([[0.5, 0.5]])))
EFFECT = Node(Variable("effect"), ("cause",), CPT(np.array([[0.9, 0.1], [0.2, 0.8]])))


def warm_up() -> None:
    """Asks a tiny network one question of each kind, by the light path and by the heavy one."""
    choice = Node(Variable("choice"), (), Decision())
    network = Network((CAUSE, EFFECT, choice))
    compiled, conditions = compile_model(network), Conditions({1: 0})
    assert compiled.graph is not None
    budget = Budget(Limits(query_seconds=np.inf))
    solver = FactorSolver(compiled, budget, Deadline(budget.limits), compiled.graph)
    which_are_possible(solver, encode(compiled.graph, conditions))
    for light_cells in (budget.light_cells, 0.0):
        budget.light_cells = light_cells
        solver.marginals(conditions, [0])
        solver.marginals(Conditions(log_weights={1: np.zeros(2)}), [0])
        solver.gradient(conditions)
        Strategy(solver, diagram := InfluenceDiagram(compiled, conditions), diagram.cut(solver))
    starved = FactorSolver(compiled, Budget(Limits(memory_bytes=1)), solver.deadline, compiled.graph)
    Propagation(starved, encode(compiled.graph, conditions), [0], MARGINALS).fit_memory()
    subtract_gradients(np.ones(1), np.ones(1), 1.0)
    covary(np.ones(1), np.ones(1), np.ones(1, np.int64))
    solver.log_evidence_without_each(Conditions(), [Finding(1, np.zeros(2))])
    shortest_open_path(network, [0], [1], [])
    solver.log_joint(conditions, [0])
    solver.best(conditions, [0], 2)
    solver.draw(conditions, 1, np.random.default_rng(0))
    estimate_marginals(solver, conditions, [0], Stop(np.inf, np.inf, 1.0, np.inf, 1000, 0.0), 0)


def warm_up_series() -> None:
    budget = Budget(Limits(query_seconds=np.inf))
    chain = SlicedModel(TemporalNetwork(Network((CAUSE, EFFECT)), {}, 1), budget.limits)
    SeriesSolver(chain, Series([1], np.zeros((1, 1), np.int32)), budget, Deadline(budget.limits)).filter([0])
