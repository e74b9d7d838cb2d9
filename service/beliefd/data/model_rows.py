"""Rows for a model that already exists, to append, to evaluate on or to fit to."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from beliefd.data.column import Column
from beliefd.data.dataset import Learned
from beliefd.data.declarations import column_named
from beliefd.data.dictionary import Dictionary
from beliefd.data.odd_rows import NO_HEADER
from beliefd.data.options import TableOptions, possible_names, split_names
from beliefd.data.reading import no_rows_hint, read_table
from beliefd.data.sniffing import TABLE_FORMATS
from beliefd.data.table import Table
from beliefd.data.totals import without_totals
from beliefd.data.weights import weighted, with_weights_in
from beliefd.errors import InvalidRequest, UnknownVariable
from beliefd.model.classifier import Classifier
from beliefd.model.names import NameIndex, listed, quoted
from beliefd.model.spellings import MISSING_MARK
from beliefd.model.variable import Variable


def read_rows(
    content: Any,
    format_name: str,
    options: TableOptions,
    columns: Sequence[str],
    variables: Sequence[Variable],
    target: str | None = None,
    unread: Collection[str] = (),
    weight: str | None = None,
    unwanted: Collection[str] = (),
    *,
    takes_new_states: bool = False,
) -> Table:
    """The rows under the model's own names for its columns, less those to ignore. They have any target.

    `unread` are the columns that the model stores without learning from them. The weights are taken out of
    the column that the options name, or else the model's own, `weight`, if the rows have it. Any of
    the `unwanted` columns that they have is ignored.
    """
    expected = [*columns, *filter(None, [options.weight, weight])]
    passed_over = [*possible_names(options.ignore), *unwanted, *(name for name in unread if name != weight)]
    table = read_table(content, format_name, options, expected, unread=passed_over, variables=variables)
    table.warnings[:0] = options.assumptions
    if not table.height:
        raise InvalidRequest(f"There are no rows.{no_rows_hint(format_name)}")
    ignored, own = split_names(options.ignore, table.names), NameIndex(table.names)
    ignored += [name for name in unwanted if own.find(name) is not None]
    weight = _weight_column(table, options.weight, weight, ignored, NameIndex(columns), unread)
    table = _renamed(table, columns, ignored, weight, is_csv=format_name in ("csv", "xlsx"))
    if format_name != "arff":  # which tells the state from a missing value by its quotes
        marked = [each.name for each in variables if MISSING_MARK in each.states]
        table = table.with_question_marks([name for name in marked if name in table.columns])
    if target is not None and target not in table.columns:
        if format_name != "json":
            raise InvalidRequest(f"The rows have no column for the target {quoted(target)}. Add it.")
        table = with_empty(table, [*table.names, target])
    # To any other network, the label of a row of totals is an unknown state.
    filled = [name for name in table.names if name != weight] if takes_new_states or options.totals else []
    if (target or filled) and format_name in TABLE_FORMATS:
        table = without_totals(table, target or filled[-1], options.totals)
    if weight is None:
        return table
    others = {name: column for name, column in table.columns.items() if name != weight}
    return replace(weighted(table, weight), columns=others)


def _weight_column(
    table: Table,
    named: str | None,
    usual: str | None,
    ignored: Collection[str],
    columns: NameIndex,
    unread: Collection[str],
) -> str | None:
    """As the table spells it."""
    own = NameIndex(table.names)
    if named is None:
        position = None if usual is None else own.find(usual)
        return None if position is None or position in map(own.find, ignored) else own.names[position]
    name = column_named(named, own)
    if (position := columns.find(name)) is not None and columns.names[position] not in unread:
        raise InvalidRequest(
            f"{quoted(name)} is one of the model's variables, so it cannot also hold the weights. Name "
            "another column in 'weight'.",
            variable=name,
        )
    return name


def rows_to_append(content: Any, format_name: str, options: TableOptions, model: Classifier) -> Table:
    """With all of the model's columns, in its order."""
    target, unread = model.target_name, model.ignored
    table = read_rows(
        content, format_name, options, model.columns, model.variables, target, unread, model.weight
    )
    absent = [name for name in model.columns if name not in table.columns and name not in model.ignored]
    if absent and format_name not in ("json", "jsonl"):
        raise InvalidRequest(
            f"The file has no column {listed(absent)}. Add it, with empty cells if its values are unknown."
        )
    check_weights_to_append(table, options.weight, model)
    return with_empty(with_weights_in(table, model.weight) if model.weight else table, model.columns)


def check_weights_to_append(table: Table, named: str | None, model: Learned) -> None:
    """For rows from `read_rows`, whose weights were in the column `named`. It may add to their warnings."""
    if (name := model.weight) is None:
        if named is not None and NameIndex(model.columns).find(named) is not None:
            raise InvalidRequest(
                f"The stored rows were not weighted by their {quoted(named)}. Train with weight={named} "
                "first, or send the new rows' weights under another name."
            )
    elif name in table.columns:
        raise InvalidRequest(
            f"The model keeps its weights in {quoted(name)}, and the rows have that column beside the one "
            f"that 'weight' names. Leave 'weight' out, or set ignore={name}."
        )
    elif table.weights is None:
        table.warnings.append(f"The rows have no column of weights, {quoted(name)}, so each counts once.")


def _renamed(
    table: Table, columns: Sequence[str], ignored: Collection[str], weight: str | None, *, is_csv: bool
) -> Table:
    index, own = NameIndex(columns), NameIndex(table.names)
    left_out = {column_named(name, own) for name in ignored} - {weight}
    renamed: dict[str, Column] = {}
    for given, column in table.columns.items():
        if given in left_out:
            continue
        try:
            name = given if given == weight else column_named(given, index)
        except UnknownVariable as problem:
            is_headless = is_csv and all(index.find(name) is None for name in table.names)
            way = NO_HEADER if is_headless else f"Rename it, or pass it over with ignore={given}."
            detail = problem.detail.replace("There is no", "The model has no", 1)
            raise UnknownVariable(f"{detail} {way}", **problem.extra) from None
        if renamed.setdefault(name, column) is not column:
            raise InvalidRequest(f"The rows name the column {quoted(name)} twice. Keep one.")
    return replace(table, columns=renamed)


def with_empty(table: Table, names: Sequence[str]) -> Table:
    empty = Column(Dictionary.of_texts([""]), np.zeros(table.height, dtype=np.int8))
    return replace(table, columns={name: table.columns.get(name, empty) for name in names})
