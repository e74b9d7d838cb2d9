"""What differs between two versions. Everything is matched by name, so a mere reordering is no change."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from beliefd.budget import Budget
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest, TooComplex
from beliefd.model.kinds import Model
from beliefd.model.temporal import NOW, TemporalNetwork, name_of
from beliefd.model.variable import Variable
from beliefd.queries.answers import Answer
from beliefd.queries.changed_entries import changed_entries
from beliefd.queries.conditions import ParsedConditions
from beliefd.queries.context import QueryContext
from beliefd.queries.posterior import Posterior

# Two orders of summing the same numbers differ by less than this.
ROUNDING = 1e-12


def diff(before: CompiledModel, after: CompiledModel, top: int, budget: Budget) -> Answer:
    old, new = _columns(before), _columns(after)
    written = _as_written(before), _as_written(after)
    old_arcs, new_arcs = map(_arcs, written)
    entries = changed_entries(*written, top, budget.limits)
    warnings = []
    try:
        moved = sorted(_moved_marginals(before, after, budget), key=lambda each: -each["distance"])[:top]
    except (TooComplex, InvalidRequest) as problem:
        moved, warnings = [], [f"The marginals were not compared. {problem.detail}"]
    return {
        "variables": {
            "added": [name for name in new if name not in old],
            "removed": [name for name in old if name not in new],
            "changed": list(_changed_variables(before, after)),
        },
        "arcs": {
            "added": [{"from": arc[0], "to": arc[1]} for arc in new_arcs if arc not in old_arcs],
            "removed": [{"from": arc[0], "to": arc[1]} for arc in old_arcs if arc not in new_arcs],
        },
        **entries | _changes_in_time(before.model, after.model, entries["tables"]),
        "marginals": moved,
        "warnings": warnings,
    }


def _as_written(compiled: CompiledModel) -> CompiledModel:
    """A temporal network's tables are compared once each, as `Rain` and `Rain[t]`, and not slice by slice."""
    if not isinstance(model := compiled.model, TemporalNetwork):
        return compiled
    return CompiledModel(model, model.index, network=model.template)


def _changes_in_time(before: Model, after: Model, tables: list[str]) -> Answer:
    temporal = [model for model in (before, after) if isinstance(model, TemporalNetwork)]
    # A transition that only one of them has is a changed table too.
    transitions = Counter(name_of(each) + NOW for model in temporal for each in model.transitions)
    tables = [*tables, *(name for name, count in transitions.items() if count == 1)]
    changes: Answer = {
        "tables": [
            name for name in dict.fromkeys(tables) if all(name not in model.previous for model in temporal)
        ]
    }
    old, new = (getattr(model, "slices", None) for model in (before, after))
    return changes if old == new else changes | {"slices": {"before": old, "after": new}}


def _columns(compiled: CompiledModel) -> dict[str, tuple[str, ...]]:
    """A classifier's numeric and text attributes have no states."""
    return dict(_as_written(compiled).labels) | dict.fromkeys(compiled.measurements, ())


def _changed_variables(before: CompiledModel, after: CompiledModel) -> Iterator[Answer]:
    old = _columns(before)
    earlier, later = ({each.name: each for each in _as_written(model).variables} for model in (before, after))
    old_times, times = (getattr(each.model, "times", {}) for each in (before, after))
    for name, states in _columns(after).items():
        traits = _changed_traits(earlier[name], later[name]) if name in earlier and name in later else {}
        if name in old and old_times.get(name) != times.get(name):
            traits["time"] = {"before": old_times.get(name), "after": times.get(name)}
        if traits or (name in old and set(states) != set(old[name])):
            yield {"variable": name, "before": old[name], "after": states, **traits}


def _changed_traits(old: Variable, new: Variable) -> Answer:
    earlier = _traits(old)
    return {
        trait: {"before": getattr(old, trait), "after": getattr(new, trait)}
        for trait, meaning in _traits(new).items()
        if meaning != earlier[trait]
    }


def _traits(variable: Variable) -> dict[str, object]:
    """In a form that the order of its states does not change."""
    return {
        "intervals": dict(zip(variable.states, map(set, pairwise(variable.intervals or ())), strict=False)),
        "values": dict(zip(variable.states, variable.values or (), strict=False)),
        "role": variable.role,
        "cost": variable.cost,
    }


def _arcs(compiled: CompiledModel) -> dict[tuple[str, str], None]:
    nodes = compiled.network.nodes if compiled.network else ()
    utilities = compiled.network.utilities if compiled.network else ()
    arcs = [(parent, node.variable.name) for node in nodes for parent in node.parents]
    return dict.fromkeys(arcs + [(parent, each.name) for each in utilities for parent in each.parents])


def _marginals(compiled: CompiledModel, budget: Budget) -> dict[str, dict[str, float]]:
    return Posterior(QueryContext(compiled, budget), {}).answer(ParsedConditions())["posteriors"]


def _moved_marginals(before: CompiledModel, after: CompiledModel, budget: Budget) -> Iterator[Answer]:
    """`distance` is total variation: the most by which any set of states' probability moved."""
    earlier = _marginals(before, budget)
    for name, new in _marginals(after, budget).items():
        if (old := earlier.get(name)) is not None:
            distance = sum(abs(new.get(state, 0.0) - old.get(state, 0.0)) for state in old | new) / 2
            if distance > ROUNDING:
                yield {"variable": name, "distance": distance, "before": old, "after": new}
