"""Cuts a batch down to the part of the network that its findings do not separate from the targets.

The rest only scales each case's evidence. Where that is not asked for, it is enough to know whether it is 0,
which bits can tell far sooner than numbers.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.graph import GraphBuilder, merged
from beliefd.engine.kernels.graphs.supports import WORD
from beliefd.engine.kernels.planning.packing import pack
from beliefd.engine.kernels.planning.plans import LIGHT_FLOPS, PLANNING_FLOPS, make_plan
from beliefd.engine.kernels.planning.sharing import LANE_PRODUCT
from beliefd.engine.kernels.running.possibility import find_possible
from beliefd.engine.kernels.structures import MARGINALS, NONE, Graph
from beliefd.engine.propagation import domains_of
from beliefd.engine.solver import Positions, Solver

# The rest must have this share of the tables, and this many cases × tables, to repay the cutting.
MIN_REST_SHARE, MIN_REST_WORK = 0.25, 30_000
# A large table counts as one more for each so many of its cells.
CELLS_PER_TABLE = 200
# The words of cases that are checked at once, and what a product on them costs in ordinary ones.
MAX_WORDS, BITS_PRODUCT = 16, 10
# In ordinary products: reading a table into bits, for each variable of each row and for each entry.
READ_VARIABLE, READ_ENTRY = 50, 2
# And solving in lanes, beside the plan's products: to start, and for each table of each case.
LANES_START, LANE_TABLE = 2e5, 100


class Requisite(NamedTuple):
    # They give the same marginals as the whole, where that is possible.
    cases: Encoded
    is_possible: np.ndarray


def requisite_part(solver: Solver, cases: Encoded, targets: np.ndarray) -> Requisite | None:
    """None if it would save little."""
    graph, findings = cases.graph, cases.findings
    if len(findings.weighted) or not len(findings.states):
        return None
    least_rest = MIN_REST_WORK / len(findings.states)
    if len(graph.variables) + len(graph.values) / CELLS_PER_TABLE < least_rest:
        return None
    known, others = _by_gaps(cases)
    relevant = domains_of(known, np.append(others, targets), drop_states=False).relevant
    scopes = _scopes(graph, relevant)
    part = _linked(scopes, targets.tolist(), set(known.findings.observed.tolist()))
    rest = list(scopes.keys() - part)
    if _as_tables(graph, rest) < max(MIN_REST_SHARE * _as_tables(graph, relevant), least_rest):
        return None
    has_zeros = graph.variables["has_zeros"][rest].any()
    is_possible = which_are_possible(solver, cases) if has_zeros else np.ones(len(findings.states), np.bool_)
    if is_possible is None:
        return None
    # The part's tables name some observed variables whose own tables are not in it. Those are cut off.
    named = {variable for owner in part for variable in scopes[owner]}.union(targets.tolist())
    builder = GraphBuilder(merged(graph))
    for variable in named - part:
        builder.set(variable, (), np.ones(graph.variables["states"][variable]))
    is_named = np.array([variable in named for variable in findings.observed.tolist()], np.bool_)
    return Requisite(_with_columns(cases._replace(graph=builder.build()), is_named), is_possible)


def which_are_possible(solver: Solver, cases: Encoded) -> np.ndarray | None:
    """For cases with no weights. None if that would take longer than planning each, or solving them all."""
    count, (known, others) = len(cases.findings.states), _by_gaps(cases)
    domains = domains_of(known, others, drop_states=False)
    to_beat = count * PLANNING_FLOPS * len(domains.relevant)
    uses = BITS_PRODUCT * max(count / (MAX_WORDS * WORD), 1.0)
    plan = make_plan(cases.graph, domains, NO_VARIABLES, MARGINALS, uses, min(to_beat, LIGHT_FLOPS))
    if (flops := plan.totals["flops"].item()) > LIGHT_FLOPS:
        return None
    pack(plan, MARGINALS)
    cells = int(plan.totals["cells"].item())
    words = min(MAX_WORDS, -(-count // WORD), int(solver.budget.light_cells // (cells + cases.graph.slots)))
    if not words or BITS_PRODUCT * flops * count / (words * WORD) > to_beat:
        return None
    # Bits read each table whole, where numbers need only the rows that the findings pick.
    in_lanes = LANES_START + count * (LANE_PRODUCT * flops + LANE_TABLE * len(domains.relevant))
    if -(-count // (words * WORD)) * _reading_flops(cases.graph, domains.relevant) > in_lanes:
        return None
    work, is_possible = np.empty((cells, words), np.uint64), np.empty(count, np.bool_)
    for first in range(0, count, words * WORD):
        solver.deadline.check()
        rows = slice(first, first + words * WORD)
        find_possible(cases.graph, plan, cases.cases(rows).findings, work, is_possible[rows])
    return is_possible


def _reading_flops(graph: Graph, owners: np.ndarray) -> int:
    tables = graph.variables
    by_row = READ_VARIABLE * (tables["scope_end"] - tables["scope_start"]) + READ_ENTRY * tables["states"]
    return int(tables["rows"][owners] @ by_row[owners])


def _as_tables(graph: Graph, owners: Positions) -> float:
    return len(owners) + graph.variables["rows"][owners] @ graph.variables["states"][owners] / CELLS_PER_TABLE


def _by_gaps(cases: Encoded) -> tuple[Encoded, np.ndarray]:
    """The first case with just the variables that every case observes, and the other observed variables."""
    is_whole = cases.findings.states.min(axis=0) != NONE
    return _with_columns(cases.cases([0]), is_whole), cases.findings.observed[~is_whole]


def _with_columns(cases: Encoded, is_kept: np.ndarray) -> Encoded:
    observed, states = cases.findings.observed[is_kept], cases.findings.states.compress(is_kept, axis=1)
    return cases._replace(findings=cases.findings._replace(observed=observed, states=states))


def _scopes(graph: Graph, owners: np.ndarray) -> dict[int, list[int]]:
    scopes, bounds = graph.scopes.tolist(), graph.variables[["scope_start", "scope_end"]][owners].tolist()
    return {owner: scopes[start:end] for owner, (start, end) in zip(owners.tolist(), bounds, strict=True)}


def _linked(scopes: dict[int, list[int]], targets: list[int], known: Collection[int]) -> set[int]:
    """The tables that a chain of variables which are not known links to a target."""
    tables_of = defaultdict(list)
    for owner, scope in scopes.items():
        for variable in scope:
            if variable not in known:
                tables_of[variable].append(owner)
    part, waiting = set(), list(targets)
    while waiting:
        for owner in tables_of.pop(waiting.pop(), ()):
            if owner not in part:
                part.add(owner)
                waiting += scopes[owner]
    return part
