"""Which arcs a network may have and must have, by position, and the refusal of rules that clash."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from beliefd.data.structure_options import StructureOptions
from beliefd.errors import InvalidRequest
from beliefd.learning.structure.kernels.climbing import MAX_PARENTS
from beliefd.learning.structure.kernels.scoring import MAX_FAMILY_CELLS
from beliefd.model.names import listed, quoted
from beliefd.model.variable import Variable, combinations

# Each variable's parents.
Graph = list[list[int]]


@dataclass(frozen=True)
class Constraints:
    required: Graph
    # By child and then parent: the arcs that the search may add.
    optional: np.ndarray
    max_parents: int = MAX_PARENTS

    @classmethod
    def none(cls, count: int) -> "Constraints":
        return cls([[] for _ in range(count)], ~np.eye(count, dtype=np.bool_))


def constraints_of(options: StructureOptions, variables: Sequence[Variable]) -> Constraints:
    names = [variable.name for variable in variables]
    positions = {name: position for position, name in enumerate(names)}
    for key in ("require", "forbid", "tiers"):
        if others := [name for each in getattr(options, key) for name in each if name not in positions]:
            raise InvalidRequest(
                f"'{key}' names {quoted(others[0])}, which is no variable, since that column is ignored, is "
                "empty or holds the weights.",
                variable=others[0],
            )
    tiers = np.full(len(names), np.nan)
    for number, tier in enumerate(options.tiers, start=1):
        for name in tier:
            if (earlier := tiers[positions[name]]) < number:
                raise InvalidRequest(
                    f"{quoted(name)} is in both tier {earlier:.0f} and tier {number}. Keep it in one.",
                    variable=name,
                )
            tiers[positions[name]] = number
    is_allowed = ~(tiers[:, None] < tiers)
    for parent, child in options.forbid:
        is_allowed[positions[child], positions[parent]] = False
    required: Graph = [[] for _ in names]
    for parent, child in dict.fromkeys(map(tuple, options.require)):
        source, sink = positions[parent], positions[child]
        if not is_allowed[sink, source]:
            is_backward = tiers[sink] < tiers[source]
            fault = "goes from a later tier to an earlier one" if is_backward else "is forbidden too"
            raise InvalidRequest(
                f"The required arc from {quoted(parent)} to {quoted(child)} {fault}. Remove one of the rules."
            )
        required[sink].append(source)
        is_allowed[sink, source] = False
    _check_no_cycle(required, names)
    max_parents = MAX_PARENTS if options.max_parents is None else min(options.max_parents, MAX_PARENTS)
    for variable, parents in zip(variables, required, strict=True):
        _check_family(variable, [variables[parent] for parent in parents], max_parents)
    varies = np.array([len(variable.states) > 1 for variable in variables])
    np.fill_diagonal(is_allowed, False)
    return Constraints([sorted(own) for own in required], is_allowed & varies & varies[:, None], max_parents)


def _check_no_cycle(required: Graph, names: Sequence[str]) -> None:
    try:
        TopologicalSorter({child: own for child, own in enumerate(required) if own}).prepare()
    except CycleError as error:
        cycle = [names[position] for position in error.args[1]]
        raise InvalidRequest(
            f"The required arcs form a cycle: {' → '.join(map(quoted, cycle))}. Remove one of them.",
            cycle=cycle,
        ) from None


def _check_family(variable: Variable, parents: Sequence[Variable], max_parents: int) -> None:
    if len(parents) > max_parents:
        fault = f"max_parents allows {max_parents}"
    elif (cells := combinations([variable, *parents])) > MAX_FAMILY_CELLS:
        fault = (
            f"its table would then have {cells:,} entries, and a learned one may have {MAX_FAMILY_CELLS:,}"
        )
    else:
        return
    raise InvalidRequest(
        f"{quoted(variable.name)} is required to have the parents {listed([each.name for each in parents])}, "
        f"but {fault}. Require fewer.",
        variable=variable.name,
    )
