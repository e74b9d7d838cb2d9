"""The k best assignments, from one maximising pass.

Every assignment is a better one with one more detour, taken further down than its earlier ones. A detour's
loss is exact, so a queue of them yields the assignments in order (Lawler's method, without solving again).
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from service.engine.encoding import Encoded
from service.engine.graph import is_determined, parents_in
from service.engine.kernels.narrowing import narrow
from service.engine.kernels.structures import MAXIMUM
from service.engine.kernels.tracing import complete_best
from service.engine.propagation import Finished, Propagation
from service.engine.solver import Explanation, Solver

# Products below which a better plan is not worth looking for.
CHEAP_MAXIMUM = 2e5


def best(solver: Solver, case: Encoded, wanted: np.ndarray, count: int) -> list[Explanation]:
    propagation = Propagation(solver, case, wanted, MAXIMUM, hasty=True)
    if propagation.products > CHEAP_MAXIMUM or not propagation.is_affordable:
        propagation = Propagation(solver, case, _with_their_consequences(case, wanted), MAXIMUM)
    explanations = []
    with propagation.run(in_logs=True) as run:
        log_best = propagation.log_total + float(np.sum(case.log_scale))
        for states, loss in ranked_assignments(run, wanted, count) if run else ():
            explanations.append(Explanation(states, log_best - loss))
            solver.check_time()
    return explanations


def _with_their_consequences(case: Encoded, maximised: np.ndarray) -> np.ndarray:
    """Adds each variable that the maximised ones determine. Its sum has one term, so is also its maximum,
    and it need not go first, which for a long formula would tie all the inputs together.
    """
    domains = narrow(case.graph, case.findings, 0, maximised, False)
    is_settled = domains.variables["live"] == 1
    is_settled[maximised] = True
    consequences = []
    for variable in domains.relevant[~is_settled[domains.relevant]].tolist():
        if is_settled[parents_in(case.graph, variable)].all() and is_determined(case.graph, variable):
            is_settled[variable] = True
            consequences.append(variable)
    return np.concatenate([maximised, np.array(consequences, np.int64)])


def ranked_assignments(run: Finished, variables: np.ndarray, most: int) -> Iterator[tuple[list[int], float]]:
    """The variables' states, and how far the assignment's log total falls short of the best."""
    first_slots = run.graph.variables["first_slot"][variables]
    chosen = np.zeros(len(run.graph.variables), np.int64)
    step, option, loss = int(run.plan.totals["upward_steps"][0]), 0, 0.0
    queue: list[tuple[float, int, float, np.ndarray, np.ndarray]] = []
    arrival, shortlist = count(), _Shortlist(most)

    def offer(base_loss: float, base: np.ndarray, detours: np.ndarray) -> None:
        if len(detours):
            heapq.heappush(queue, (base_loss + detours["loss"][0], next(arrival), base_loss, base, detours))

    for still_wanted in reversed(range(most)):
        detours = complete_best(run.plan, run.work, step, option, chosen)
        yield run.domains.live_states[first_slots + chosen[variables]].tolist(), loss
        detours = detours[shortlist.admits(loss + detours["loss"])]
        offer(loss, chosen, detours[np.argsort(detours["loss"], kind="stable")[:still_wanted]])
        if not queue:
            return
        loss, _, base_loss, base, detours = heapq.heappop(queue)
        offer(base_loss, base, detours[1:])
        chosen, step, option = base.copy(), int(detours["step"][0]), int(detours["option"][0])


class _Shortlist:
    """Turns away a detour once enough others are known to be as good, so that memory follows their number."""

    def __init__(self, size: int) -> None:
        self._size, self._cutoff = size, np.inf
        self._losses: list[float] = []

    def admits(self, losses: np.ndarray) -> np.ndarray:
        is_admitted = losses < self._cutoff
        self._losses += losses[is_admitted].tolist()
        if len(self._losses) > 2 * self._size:
            self._losses = sorted(self._losses)[: self._size]
            self._cutoff = self._losses[-1]
        return is_admitted
