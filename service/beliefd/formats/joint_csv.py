"""A joint table as CSV or another table: a column for each variable, and one of probabilities or counts."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from beliefd.data.column import Column
from beliefd.data.csv.reading import ROW_NAMES_LEFT_OUT
from beliefd.data.csv.writing import write_csv
from beliefd.data.options import TableOptions
from beliefd.data.reading import no_rows_hint, read_table
from beliefd.data.states import assign_states
from beliefd.data.table import Table
from beliefd.data.totals import margin_rows, without_totals
from beliefd.errors import InvalidModel, UnsupportedModel
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.joint import JointTable, checked_joint
from beliefd.model.names import folded, listed, quoted
from beliefd.model.probabilities import Floats, check_cell_count, without_rounding_negatives
from beliefd.model.variable import Variable

WEIGHT_NAMES = ("probability", "count")
EXPORTED_WEIGHT_NAMES = ("probability", "Probability", "PROBABILITY", "count")


@dataclass(frozen=True)
class JointOptions(ModelOptions, TableOptions):
    pass


def read(data: bytes, options: JointOptions, format_name: str) -> Upload:
    table = read_table(data, format_name, options, [*WEIGHT_NAMES, "column_1"])
    if not table.height:
        raise InvalidModel(f"The file has no rows below its header.{no_rows_hint(format_name)}")
    weight_name = _weight_column(table)
    names = [name for name in table.names if name != weight_name]
    # Alone beside the weights, the rows' names are the states of the one variable.
    if table.has_row_names and len(names) > 1:
        table.warnings.append(ROW_NAMES_LEFT_OUT)
        names = names[1:]
    margins = margin_rows(table, names, np.nan_to_num(_numbers(table, weight_name)))
    table = without_totals(table, names[-1], options.totals, margins)
    weights = _weights(table, weight_name)
    variables, columns = [], []
    for name in names:
        assigned = assign_states(table, name, case=options.case)
        for row in np.flatnonzero(assigned.codes < 0)[:1]:
            raise InvalidModel(
                f"{table.place(row).capitalize()} has no state for {quoted(name)}. Each row of a joint table "
                "needs one for every variable.",
                variable=name,
            )
        variables.append(Variable(name, assigned.states, case_matters=options.case == "keep"))
        columns.append(assigned.codes)
    assignments = np.stack(columns, axis=1)
    are_counts = folded(weight_name) == "count"
    weights, assignments = _without_repeats(table, weights, assignments, add_up=are_counts)
    joint, warnings = checked_joint(
        variables,
        weights,
        options.limits,
        assignments=assignments,
        title=options.title or None,
        description=options.description or None,
        normalize=options.normalize or are_counts,
    )
    return Upload(joint, table.warnings + warnings)


def _weight_column(table: Table) -> str:
    """A variable may have either name too, so long as its states are not all numbers."""
    found = [name for name in table.names if folded(name) in WEIGHT_NAMES]
    if not found or len(table.names) < 2:
        raise InvalidModel(
            "A joint table needs a column for each variable and one named 'probability' or 'count', but the "
            f"header has {listed(table.names)}. If the file has no header, list the names with columns=."
        )
    if len(found) > 1 and all(not len(table.numbers(name)[1]) for name in found):
        raise InvalidModel(f"The file has numbers under both {listed(found)}. Remove or rename one.")
    return found[0] if len(found) == 1 else min(reversed(found), key=lambda name: len(table.numbers(name)[1]))


def _numbers(table: Table, name: str) -> Floats:
    column = table.columns[name]
    percent = column.by_row(column.dictionary.words_matching("%$"))
    if not percent.any():
        return table.numbers(name)[0]
    bare = Column.of_series(column.raw().str.strip_chars_end("% \u00a0\u202f"))
    return replace(table, columns={name: bare}).numbers(name)[0] / np.where(percent, 100, 1)


def _weights(table: Table, name: str) -> Floats:
    column, weights = table.columns[name], without_rounding_negatives(_numbers(table, name))
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        raise InvalidModel(
            f"In {table.place(row)}, {quoted(name)} holds {quoted(column[row])}, but must be a number, "
            "0 or more."
        )
    return weights


def _without_repeats(
    table: Table, weights: Floats, assignments: np.ndarray, *, add_up: bool
) -> tuple[Floats, np.ndarray]:
    """Counts of one assignment add up, as in a log of batches. Two probabilities for it are a mistake."""
    order = np.lexsort(assignments.T[::-1])
    weights, assignments = weights[order], assignments[order]
    is_first = np.concatenate([[True], (assignments[1:] != assignments[:-1]).any(axis=1)])
    if not is_first.all():
        repeat = int(is_first.argmin())
        earlier, later = table.place(order[repeat - 1]), table.place(order[repeat])
        found = f"{later.capitalize()} repeats the states of {earlier}."
        if not add_up:
            raise InvalidModel(f"{found} Keep one, or add them up.")
        table.warnings.append(f"{found} Such counts were added up.")
    with np.errstate(over="ignore"):  # an infinite sum is refused with the table's other checks
        return np.add.reduceat(weights, np.flatnonzero(is_first)), assignments[is_first]


def write(joint: JointTable, limits: Limits) -> bytes:
    """States are read back in order of first appearance, so a sparse table opens with rows that show each."""
    check_cell_count(len(joint.probabilities) * len(joint.variables), "The joint table as CSV", limits)
    probabilities, assignments = joint.probabilities, joint.assignments
    if assignments is None:
        columns = [joint.states_of(position) for position in range(len(joint.variables))]
    else:
        probabilities, assignments = _with_opening_rows(joint.variables, probabilities, assignments)
        columns = list(assignments.T)
    cells = [
        (variable.name, pl.Series(variable.states, dtype=pl.String).gather(states))
        for variable, states in zip(joint.variables, columns, strict=True)
    ]
    taken = {variable.name for variable in joint.variables}
    if not (free := [name for name in EXPORTED_WEIGHT_NAMES if name not in taken]):
        raise UnsupportedModel(
            f"The column of probabilities needs one of the names {listed(EXPORTED_WEIGHT_NAMES)}, but "
            "variables have them all. Rename one, or export as json."
        )
    return write_csv([*cells, (free[0], probabilities)])


def _with_opening_rows(
    variables: tuple[Variable, ...], probabilities: Floats, assignments: np.ndarray
) -> tuple[Floats, np.ndarray]:
    last = np.array([len(variable.states) - 1 for variable in variables])
    highest = np.maximum.accumulate(assignments, axis=0)
    if (np.diff(highest, axis=0, prepend=-1) <= 1).all() and (highest[-1] == last).all():
        return probabilities, assignments
    opening = np.minimum(np.arange(last.max() + 1)[:, None], last)
    steps = assignments.max(axis=1)
    is_opening = (assignments == opening[steps]).all(axis=1)
    weights = np.zeros(len(opening))
    weights[steps[is_opening]] = probabilities[is_opening]
    return np.concatenate([weights, probabilities[~is_opening]]), np.concatenate(
        [opening, assignments[~is_opening]]
    )
