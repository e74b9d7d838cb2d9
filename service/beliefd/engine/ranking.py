"""The best assignments of some variables, with the others summed out."""

from operator import attrgetter

import numpy as np

from beliefd.budget import BytesPer
from beliefd.engine.encoding import Encoded
from beliefd.engine.graph import parents_in
from beliefd.engine.kernels.answers.detours import rank_assignments
from beliefd.engine.kernels.structures import MAXIMUM
from beliefd.engine.propagation import Propagation, domains_of
from beliefd.engine.solver import Explanation, Solver

# Products below which a better plan is not worth looking for.
CHEAP_MAXIMUM = 2e5


def best(solver: Solver, case: Encoded, wanted: np.ndarray, count: int) -> list[Explanation]:
    propagation = Propagation(solver, case, wanted, MAXIMUM, single_trial=True)
    if propagation.flops > CHEAP_MAXIMUM or not propagation.is_affordable:
        propagation = Propagation(solver, case, _with_their_consequences(case, wanted), MAXIMUM)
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
