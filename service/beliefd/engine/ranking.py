"""The best assignments of some variables, with the others summed out."""

from operator import attrgetter

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.bounding import FEW_BRANCHES, search_best
from beliefd.engine.conditions import Conditions
from beliefd.engine.encoding import Encoded
from beliefd.engine.graph import parents_in
from beliefd.engine.kernels.answers.detours import rank_assignments
from beliefd.engine.kernels.structures import MARGINALS, MAXIMUM
from beliefd.engine.propagation import FLOPS_PER_SECOND, SLOWNESS_OF_LOGS, Propagation, domains_of
from beliefd.engine.solver import Explanation, Solver

# Products below which a better plan is not worth looking for.
CHEAP_MAXIMUM = 2e5
# Products above which a search is tried first, for this share of the time, among up to so many variables.
COSTLY_MAXIMUM, BRANCHING_SHARE, MOST_SEARCHED = 1e8, 1 / 3, 2000


def best(
    solver: Solver, case: Encoded, conditions: Conditions, wanted: np.ndarray, count: int
) -> list[Explanation]:
    """`case` is the conditions, encoded."""
    propagation = Propagation(solver, case, wanted, MAXIMUM, single_trial=True)
    if propagation.flops > CHEAP_MAXIMUM or not propagation.is_affordable:
        propagation = Propagation(solver, case, _with_their_consequences(case, wanted), MAXIMUM)
    propagation.fit_memory()
    if len(wanted) and (seconds := _seconds_to_search(solver, case, propagation, wanted)):
        searched = search_best(solver, conditions, wanted.tolist(), count, seconds)
        if searched is not None:
            return searched
    found: list[Explanation] = []
    # Helpers are ranked along with the variables that the caller reserved memory for.
    with (
        solver.budget.reserve(BytesPer.RANKED_STATE * count * len(propagation.targets)),
        propagation.runs(in_logs=True) as runs,
    ):
        for run in runs:
            log_best = propagation.weighted_log_evidence
            if len(found) == count and log_best <= found[-1].log_weight:
                continue
            states, losses, was_stopped = rank_assignments(
                run.graph, run.domains, run.plan, run.work, propagation.targets, count, solver.deadline.at
            )
            if was_stopped:
                raise solver.deadline.exceeded()
            found += map(Explanation, states[:, : len(wanted)].tolist(), (log_best - losses).tolist())
            found = sorted(found, key=attrgetter("log_weight"), reverse=True)[:count]
    return found


def _seconds_to_search(solver: Solver, case: Encoded, maximum: Propagation, wanted: np.ndarray) -> float:
    """How long branch and bound may be tried in place of the plan: 0 if it has no hope of being quicker."""
    seconds = solver.deadline.seconds_left
    if maximum.is_affordable:
        if maximum.flops < COSTLY_MAXIMUM:
            return 0.0
        seconds = min(seconds, SLOWNESS_OF_LOGS * maximum.flops / FLOPS_PER_SECOND)
    if len(wanted) > MOST_SEARCHED:
        return 0.0
    branch = Propagation(solver, case, wanted, MARGINALS, single_trial=True)
    has_hope = (
        branch.is_affordable and FEW_BRANCHES * branch.flops / FLOPS_PER_SECOND < BRANCHING_SHARE * seconds
    )
    return BRANCHING_SHARE * seconds if has_hope else 0.0


def _with_their_consequences(case: Encoded, maximised: np.ndarray) -> np.ndarray:
    """Adds each variable that the maximised ones determine. Its sum has one term, so is also its maximum,
    and it need not go first, which for a long formula would tie all the inputs together.
    """
    domains = domains_of(case, maximised, drop_states=False)
    is_settled = domains.variables["live"] == 1
    is_settled[maximised] = True
    may_follow = ~is_settled & case.graph.variables["is_determined"]
    consequences = []
    for variable in domains.relevant[may_follow[domains.relevant]].tolist():
        if is_settled[parents_in(case.graph, variable)].all():
            is_settled[variable] = True
            consequences.append(variable)
    return np.concatenate([maximised, np.array(consequences, np.int64)])
