"""Entropy and mutual information of several targets together, in bits.

Their joint distribution grows exponentially, so it is built whole only while it is small. Otherwise each
candidate meets just its *boundary*: the targets that d-separate it from the others. The others add nothing,
since I(targets; candidate) = I(boundary; candidate).
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.conditions import Cases, Conditions
from beliefd.engine.encoding import as_findings
from beliefd.engine.graph import GraphBuilder
from beliefd.engine.solver import Solver
from beliefd.errors import TooComplex
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats

# Bits below this are rounding, left by a candidate that is independent of the targets.
NOISE = 1e-15
# Up to this many assignments of the targets, finding boundaries costs more than it saves.
FEW_ASSIGNMENTS = 64
# About how many cases of one shape cost as much as one joint table.
CASES_PER_JOINT = 8
# On the hopeful side: the deadline stops what this lets through.
CELLS_PER_SECOND = 5e6
# So many have more assignments than any limit allows, so a boundary need grow no further.
HOPELESS_TARGETS = 62

Boundary = frozenset[int]


def information(
    solver: Solver, conditions: Conditions, targets: list[int], candidates: list[int]
) -> tuple[float | None, list[float]] | None:
    """The targets' entropy, if it is within reach, and what each candidate tells of them.

    No target may be observed, or be a candidate. None if the conditions are impossible.
    """
    targets = [target for target in targets if solver.compiled.state_counts[target] > 1]
    if len(targets) == 1 or assignments_of(solver, targets) <= FEW_ASSIGNMENTS:
        found = _by_cases(solver, conditions, targets, candidates)
        return found and (_entropy(found[0]), found[1])

    boundaries, cliques = boundaries_of(solver, conditions, targets, candidates)
    _check_within_reach(solver, boundaries)
    if solver.log_evidence(conditions) == -math.inf:
        return None
    groups: dict[Boundary, list[int]] = defaultdict(list)
    for candidate, boundary in boundaries.items():
        if boundary:
            groups[boundary].append(candidate)
    bits = dict.fromkeys(candidates, 0.0)
    for boundary, group in groups.items():
        bits.update(zip(group, _about(solver, conditions, sorted(boundary), group), strict=True))
    return _joint_entropy(solver, conditions, targets, cliques), list(bits.values())


def _about(solver: Solver, conditions: Conditions, targets: list[int], candidates: list[int]) -> list[float]:
    """Under possible conditions, by whichever way is cheaper."""
    assignments = assignments_of(solver, targets)
    cells = assignments * sum(solver.compiled.state_counts[each] for each in candidates)
    if assignments > CASES_PER_JOINT * len(candidates) or cells > _most_cells(solver):
        return [_by_joint(solver, conditions, targets, candidate) for candidate in candidates]
    found = _by_cases(solver, conditions, targets, candidates)
    assert found is not None
    return found[1]


def _by_cases(
    solver: Solver, conditions: Conditions, targets: list[int], candidates: list[int]
) -> tuple[Floats, list[float]] | None:
    """One propagation for each assignment of the targets gives its chance, and every candidate's given it."""
    state_counts = solver.compiled.state_counts
    counts = np.array([state_counts[candidate] for candidate in candidates], np.int64)
    shape = [state_counts[target] for target in targets]
    states = np.indices(shape, np.int32).reshape(len(shape), math.prod(shape)).T
    cases = Cases(conditions, targets, states)
    with solver.budget.reserve(len(cases) * int(counts.sum()) * BytesPer.STATE_PAIR):
        log_evidences, given_targets, refusals = solver.marginals_of_cases(cases, candidates)
        if refusals:
            raise next(iter(refusals.values()))
        if log_evidences.max() == -math.inf:
            return None
        beliefs = normalised(log_evidences)
        by_state = bits_by_state(given_targets.T * beliefs, beliefs)
    bits = np.add.reduceat(by_state, np.cumsum(counts) - counts)
    return beliefs, np.where(bits > NOISE, bits, 0.0).tolist()


def _by_joint(solver: Solver, conditions: Conditions, targets: list[int], candidate: int) -> float:
    with solver.budget.reserve(assignments_of(solver, [candidate, *targets]) * BytesPer.STATE_PAIR):
        joint = _joint(solver, conditions, candidate, targets)
        bits = float(bits_by_state(joint, joint.sum(axis=0)).sum())
    return bits if bits > NOISE else 0.0


def _joint(solver: Solver, conditions: Conditions, variable: int, others: list[int]) -> Floats:
    """A row for each of the variable's states."""
    logs = solver.log_joint(conditions, [variable, *others])
    return normalised(logs).reshape(solver.compiled.state_counts[variable], -1)


def bits_by_state(joint: Floats, beliefs: Floats) -> Floats:
    """`joint` has a row for each state of a candidate, and a column for each of the `beliefs`."""
    matters = joint > 1e-300
    ratios = np.divide(joint, beliefs, out=np.ones_like(joint), where=matters)
    np.divide(ratios, joint.sum(axis=1, keepdims=True), out=ratios, where=matters)
    return (joint * np.log2(ratios, out=ratios)).sum(axis=1)


def normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def _entropy(probabilities: Floats) -> float:
    possible = probabilities[probabilities > 0]
    return 0 - float(possible @ np.log2(possible))


def _joint_entropy(
    solver: Solver, conditions: Conditions, targets: list[int], cliques: set[Boundary]
) -> float | None:
    """By the chain rule: each target given those neighbours that it has when it is eliminated."""
    if any(assignments_of(solver, clique) > _most_cells(solver) for clique in cliques):
        return None
    neighbours: dict[int, set[int]] = {target: {target} for target in targets}
    for clique in cliques:
        for target in clique:
            neighbours[target] |= clique
    waiting = sorted((len(own), target) for target, own in neighbours.items())
    terms, cells = [], 0
    while waiting:
        count, target = heapq.heappop(waiting)
        if len(neighbours.get(target, ())) != count:
            continue
        size = assignments_of(solver, neighbours[target])
        cells += size
        if size > _most_cells(solver) or cells / CELLS_PER_SECOND > solver.deadline.seconds_left / 10:
            return None
        others = neighbours.pop(target) - {target}
        terms.append((target, sorted(others), size))
        for other in others:
            neighbours[other] = (neighbours[other] | others) - {target}
            heapq.heappush(waiting, (len(neighbours[other]), other))
    entropy = 0.0
    for target, given, size in terms:
        with solver.budget.reserve(size * BytesPer.STATE_PAIR):
            joint = _joint(solver, conditions, target, given)
            entropy += max(_entropy(joint) - _entropy(joint.sum(axis=0)), 0.0)
    return entropy


def boundaries_of(
    solver: Solver, conditions: Conditions, targets: list[int], candidates: list[int]
) -> tuple[dict[int, Boundary], set[Boundary]]:
    """Each candidate's, and the sets of targets over which the targets' own distribution factorises.

    Among the ancestors of the targets and findings, tables tie the unknown variables into regions, each
    bounded by the targets in those tables. Any other variable is barren, and has its parents' boundaries.
    """
    compiled, every = solver.compiled, frozenset(targets)
    if compiled.graph is None:
        return dict.fromkeys(candidates, every), {every}
    findings = as_findings(builder := GraphBuilder(compiled.graph), conditions)

    def parents(variable: int) -> Sequence[int]:
        return (builder.tables.get(variable) or compiled.factors[variable]).parents

    families: dict[int, list[int]] = {}
    tables_of: dict[int, list[int]] = defaultdict(list)
    waiting = [*targets, *findings.observed, *findings.log_weights]
    while waiting:
        if (owner := waiting.pop()) not in families:
            families[owner] = [each for each in (owner, *parents(owner)) if each not in findings.observed]
            waiting += parents(owner)
            for variable in families[owner]:
                tables_of[variable].append(owner)

    found: dict[int, Boundary] = dict.fromkeys(findings.observed, frozenset())
    found |= {target: frozenset([target]) for target in targets}
    cliques = set()
    while families:
        waiting, region = families.popitem()[1], set()
        while waiting:
            region.add(variable := waiting.pop())
            if variable not in every:
                waiting += (each for owner in tables_of.pop(variable, ()) for each in families.pop(owner, ()))
        cliques.add(boundary := every & region)
        found |= dict.fromkeys(region - boundary, boundary)

    waiting = list(candidates)
    while waiting:
        if waiting[-1] in found:
            waiting.pop()
        elif missing := [parent for parent in parents(waiting[-1]) if parent not in found]:
            waiting += missing
        else:
            variable = waiting.pop()
            above = [found[parent] for parent in parents(variable)]
            widest = max(above, key=len, default=frozenset())
            found[variable] = widest if len(widest) > HOPELESS_TARGETS else widest.union(*above)
    return {candidate: found[candidate] for candidate in candidates}, cliques


def _check_within_reach(solver: Solver, boundaries: dict[int, Boundary]) -> None:
    compiled, limits = solver.compiled, solver.limits
    sizes = {boundary: assignments_of(solver, boundary) for boundary in set(boundaries.values())}
    cells = {each: sizes[boundary] * compiled.state_counts[each] for each, boundary in boundaries.items()}
    largest, seconds = max(cells.values(), default=0), sum(cells.values()) / CELLS_PER_SECOND
    if largest <= _most_cells(solver) and seconds <= solver.deadline.seconds_left:
        return
    worst = max(cells, key=cells.__getitem__)
    name, *targets = (compiled.labels[each][0] for each in (worst, *sorted(boundaries[worst])))
    raise TooComplex(
        f"{quoted(name)} bears on too many targets at once to go through their combinations: "
        f"{listed(targets)}. Name fewer in targets, or leave such variables out of candidates.",
        variable=name,
        estimate={"memory_bytes": min(largest * BytesPer.STATE_PAIR, 2**63 - 1), "seconds": seconds},
        budget={"memory_bytes": limits.memory_bytes, "seconds": limits.query_seconds},
    )


def assignments_of(solver: Solver, variables: Iterable[int]) -> int:
    """How many they have, up to a number that is past any limit."""
    count = 1
    for variable in variables:
        count = min(count * solver.compiled.state_counts[variable], 2**HOPELESS_TARGETS)
    return count


def _most_cells(solver: Solver) -> int:
    return solver.limits.memory_bytes // BytesPer.STATE_PAIR
