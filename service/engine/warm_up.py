"""Compiles the kernels, or loads them from the cache, before the first request needs them."""

import numpy as np

from service.engine.arcs import shortest_open_path
from service.engine.budget import Budget
from service.engine.compile import compile_model
from service.engine.conditions import Conditions
from service.engine.encoding import encode
from service.engine.factor_solver import FactorSolver
from service.engine.kernels.answers.slopes import covary, subtract_slopes
from service.engine.leave_one_out import Finding, log_totals_in_one_pass
from service.limits import Limits
from service.model.distributions import Table
from service.model.network import Network, Node
from service.model.variable import Variable


def warm_up() -> None:
    """Asks a tiny network one question of each kind, by the light path and by the heavy one."""
    cause = Node(Variable("cause"), (), Table(np.array([[0.5, 0.5]])))
    effect = Node(Variable("effect"), ("cause",), Table(np.array([[0.9, 0.1], [0.2, 0.8]])))
    network = Network((cause, effect))
    compiled, conditions = compile_model(network), Conditions({1: 0})
    assert compiled.graph is not None
    budget = Budget(Limits(query_seconds=np.inf))
    solver = FactorSolver(compiled, budget, compiled.graph)
    for light_cells in (budget.light_cells, 0.0):
        budget.light_cells = light_cells
        solver.marginals(conditions, [0])
        solver.marginals(Conditions(log_weights={1: np.zeros(2)}), [0])
        solver.gradient(encode(compiled.graph, conditions), np.ones(1))
    subtract_slopes(np.ones(1), np.ones(1), 1.0)
    covary(np.ones(1), np.ones(1), np.ones(1, np.int64))
    log_totals_in_one_pass(solver, Conditions(), [Finding(1, np.zeros(2))])
    shortest_open_path(network, [0], [1], [])
    solver.log_joint(conditions, [0])
    solver.best(conditions, [0], 2)
    solver.draw(conditions, 1, np.random.default_rng(0))
