"""Appended rows in which columns have traded values, as when a file's header is in another order."""

from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np

from beliefd.data.column import Column
from beliefd.data.dictionary import Flags
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import NumericAttribute, TextAttribute
from beliefd.model.names import listed
from beliefd.model.network import Network
from beliefd.model.variable import Variable
from beliefd.model.words import length_in_words

SWAPPED = ("keep",)
SAMPLED_ROWS, MAX_SUSPECTS = 500, 30
USUAL_DEVIATIONS, MIN_NUMBERS_SEEN = 4.0, 3
MIN_NEW_CLASSES = 3

Measured = NumericAttribute | TextAttribute
Seen = Variable | Measured


class _Arrivals:
    """One column's new cells, beside what the model has `seen` in that column so far."""

    def __init__(self, seen: Seen, cells: Column) -> None:
        self.seen, self.cells = seen, cells
        self.states = set(seen.states) if isinstance(seen, Variable) else set()

    def would_hold(self, cells: Column) -> Flags:
        """For each cell, whether its value is usual here."""
        if isinstance(seen := self.seen, NumericAttribute):
            spread = seen.overall.variance**0.5 if seen.overall.count >= MIN_NUMBERS_SEEN else np.inf
            distances = np.abs(cells.dictionary.any_numbers[cells.codes] - seen.overall.mean)
            return distances <= USUAL_DEVIATIONS * spread
        values, codes = cells.distinct
        if isinstance(seen, TextAttribute):
            return np.array([*(length_in_words(value) > 1 for value in values), False])[codes]
        return np.array([*(seen.find_state(value) is not None for value in values), False])[codes]

    @cached_property
    def is_unusual(self) -> Flags:
        return ~self.would_hold(self.cells) & ~self.cells.dictionary.missing_among_numbers[self.cells.codes]

    def belong_in(self, other: "_Arrivals") -> Flags:
        """The rows whose value is unusual here but usual there."""
        # Between columns such as origin and destination, a value from the other one is no sign.
        are_alike = 2 * len(self.states & other.states) > min(len(self.states), len(other.states))
        return self.is_unusual & other.would_hold(self.cells) & (not are_alike)


def check_no_swap(model: Classifier | Network, table: Table) -> None:
    if table.height > SAMPLED_ROWS:
        table = table.take(np.linspace(0, table.height - 1, SAMPLED_ROWS).astype(np.intp))
    learned: list[Seen] = [each for each in model.variables if each.name in table.columns]
    target = None
    if isinstance(model, Classifier):
        measured = {each.name: each for each in model.attributes if isinstance(each, Measured)}
        learned = [*(each for each in learned if each.name not in measured), *measured.values()]
        target = model.target_name
    for columns, rows in _swaps([_Arrivals(each, table.columns[each.name]) for each in learned], target):
        names, row = [each.seen.name for each in columns], int(rows.argmax())
        raise AmbiguousInput(
            f"The columns {listed(names)} look swapped: in {table.place(row)} they hold "
            f"{listed([each.cells[row] for each in columns])}. Put each value under its own column's name, "
            "or set swapped=keep if the rows are right as they are.",
            variables=names,
            remedies=[{"swapped": "keep"}],
        )


def _swaps(columns: list[_Arrivals], target_name: str | None) -> Iterator[tuple[list[_Arrivals], Flags]]:
    """Columns that hold each other's values, and the rows that show it."""
    suspects = [each for each in columns if each.is_unusual.any()]
    suspects = sorted(suspects, key=lambda each: -each.is_unusual.sum())[:MAX_SUSPECTS]
    for first, second in combinations([each for each in suspects if each.states], 2):
        if (rows := first.belong_in(second) & second.belong_in(first)).any():
            yield [first, second], rows
    # Outliers can fall in each other's range by chance, so numbers and texts take most of the rows.
    moved = [each for each in suspects if _are_most(each.is_unusual)]
    homes = {each: [other for other in moved if _are_most(each.belong_in(other))] for each in moved}
    try:
        TopologicalSorter(homes).prepare()
    except CycleError as cycle:
        ring = sorted(cycle.args[1][1:], key=columns.index)
        yield ring, np.all([each.is_unusual for each in ring], axis=0)
    # Classes such as 0 and 1 pass for measurements, but measurements do not pass for classes.
    for target in (each for each in moved if each.seen.name == target_name):
        if len(target.cells.take(np.flatnonzero(target.is_unusual)).distinct[0]) >= MIN_NEW_CLASSES:
            for other in (each for each in columns if not each.states):
                if _are_most(rows := target.belong_in(other) & target.would_hold(other.cells)):
                    yield [other, target], rows


def _are_most(rows: Flags) -> bool:
    return bool(2 * rows.sum() > len(rows))
