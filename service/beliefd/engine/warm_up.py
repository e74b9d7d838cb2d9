"""Calls each of the engine's kernels once, which compiles it or loads it from the cache."""

import numpy as np

from beliefd.budget import Budget, Deadline
from beliefd.engine.arcs import shortest_open_path
from beliefd.engine.compile import compile_model
from beliefd.engine.conditions import Conditions, Finding
from beliefd.engine.encoding import NO_VARIABLES, encode
from beliefd.engine.estimation.estimator import Stop, estimate_marginals
from beliefd.engine.factor_solver import FactorSolver
from beliefd.engine.graph import EMPTY
from beliefd.engine.kernels.answers.derivatives import covary, subtract_gradients
from beliefd.engine.kernels.planning.narrowing import narrow
from beliefd.engine.kernels.planning.plans import make_plan
from beliefd.engine.kernels.running.execution import run, run_plan
from beliefd.engine.kernels.running.loops import new_scratch
from beliefd.engine.kernels.structures import (
    AXIS,
    DOMAIN,
    MARGINALS,
    STEP,
    TENSOR,
    TOTALS,
    Domains,
    Graph,
    Plan,
)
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
NETWORK = Network((CAUSE, EFFECT, Node(Variable("choice"), (), Decision())))
SEEN = Conditions({1: 0})
UNHURRIED = Limits(query_seconds=np.inf)


def _solver(limits: Limits = UNHURRIED, *, is_heavy: bool = False) -> FactorSolver:
    compiled, budget = compile_model(NETWORK), Budget(limits)
    if is_heavy:
        budget.light_cells = 0.0
    assert compiled.graph is not None
    return FactorSolver(compiled, budget, Deadline(UNHURRIED), compiled.graph)


def _no_domains(graph: Graph) -> Domains:
    variables = np.zeros(len(graph.variables), DOMAIN)
    return Domains(variables, NO_VARIABLES, np.empty(0, np.int32), NO_VARIABLES, True)


def posteriors() -> None:
    """Begins with the planner, which gives another process the time to compile the rest in `running`."""
    solver = _solver()
    make_plan(solver.graph, _no_domains(solver.graph), NO_VARIABLES, MARGINALS, 1.0, 0.0)
    solver.marginals(SEEN, [0])
    _solver(is_heavy=True).marginals(SEEN, [0])
    starved = _solver(Limits(memory_bytes=1))
    Propagation(starved, encode(starved.graph, SEEN), [0], MARGINALS).fit_memory()


def running() -> None:
    """With a plan of no steps, so that it needs no planner. What `posteriors` will need soonest is first."""
    axes, steps = np.empty(0, np.int32), np.empty(0, STEP)
    plan = Plan(np.empty(0, AXIS), np.zeros(1, TENSOR), axes, steps, np.zeros(1, TOTALS))
    plan.totals["lanes"] = 1
    domains, findings = _no_domains(EMPTY), encode(EMPTY, Conditions()).findings
    work, deadline = np.empty(1), Deadline(UNHURRIED).at
    run(EMPTY, domains, plan, findings, 0, work, new_scratch(1), False, deadline)
    narrow(EMPTY, findings, 0, NO_VARIABLES, True)
    run_plan(EMPTY, domains, plan, findings, work, False, deadline)


def cases() -> None:
    for solver in (_solver(), _solver(is_heavy=True)):
        solver.marginals(Conditions(log_weights={1: np.zeros(2)}), [0])
        solver.gradient(SEEN)
    solver = _solver()
    which_are_possible(solver, encode(solver.graph, SEEN))


def other_queries() -> None:
    solver = _solver()
    subtract_gradients(np.ones(1), np.ones(1), 1.0)
    covary(np.ones(1), np.ones(1), np.ones(1, np.int64))
    solver.log_evidence_without_each(Conditions(), [Finding(1, np.zeros(2))])
    shortest_open_path(NETWORK, [0], [1], [])
    solver.log_joint(SEEN, [0])
    solver.best(SEEN, [0], 2)


def sampling() -> None:
    solver = _solver()
    solver.draw(SEEN, 1, np.random.default_rng(0))
    estimate_marginals(solver, SEEN, [0], Stop(np.inf, np.inf, 1.0, np.inf, 1000, 0.0), 0)


def decisions() -> None:
    for solver in (_solver(), _solver(is_heavy=True)):
        diagram = InfluenceDiagram(solver.compiled, SEEN)
        Strategy(solver, diagram, diagram.cut(solver))


def series() -> None:
    chain = SlicedModel(TemporalNetwork(Network((CAUSE, EFFECT)), {}, 1), UNHURRIED)
    findings = Series([1], np.zeros((1, 1), np.int32))
    SeriesSolver(chain, findings, Budget(UNHURRIED), Deadline(UNHURRIED)).filter([0])


def warm_up() -> None:
    """For a program that uses the engine alone, as a benchmark does."""
    for part in (posteriors, cases, other_queries, sampling, decisions, series):
        part()
