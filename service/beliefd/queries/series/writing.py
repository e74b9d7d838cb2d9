"""A series' answer as JSON or as a table. It may have a million slices, so none is made into objects."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import compress

import numpy as np
import orjson
import polars as pl

from beliefd.budget import BytesPer
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import number_rows
from beliefd.queries.answers import Answer, AnswerColumn
from beliefd.queries.batches import free_name
from beliefd.queries.series.following import Filter, SeriesQuery

NUMBERS_AT_A_TIME = 1 << 15
# No name can be taken for this, since JSON escapes control characters.
BLANK = b"\0"


def reserve_for(query: SeriesQuery) -> AbstractContextManager[None]:
    """The memory of the answer, whose text is held a few times over before it is sent."""
    text = 0
    for name, states in query.labels:
        lengths = [
            len(state.encode()) + BytesPer.WRITTEN_NUMBER * (not query.maximises) + 6 for state in states
        ]
        text += len(name.encode()) + 6 + (max(lengths) if query.maximises else sum(lengths))
    carried = len(query.series.starts) * query.sliced.size * BytesPer.STATE_CELL * isinstance(query, Filter)
    return query.context.budget.reserve(BytesPer.SLICE_TEXT_BYTE * text * len(query.series) + carried)


def as_document(query: SeriesQuery) -> Answer:
    """For one series."""
    query.solve()
    for _, problem in query.problems():
        raise problem
    if query.maximises:
        return {"sequence": _listed(_assignments(query)), **query.totals(0)}
    answer = {"slices": _listed(_distributions(query)), **query.totals(0)}
    if isinstance(query, Filter):
        answer |= {"first_slice": query.start.slices, "state": query.state_of(0)}
    return answer


def _listed(pieces: Iterator[bytes]) -> orjson.Fragment:
    return orjson.Fragment(b"[%s]" % b",".join(pieces))


def _blocks(query: SeriesQuery) -> Iterator[slice]:
    step = NUMBERS_AT_A_TIME // (1 + sum(query.widths)) + 1
    for start in range(0, len(query.values), step):
        query.context.deadline.check()
        yield slice(start, start + step)


def _distributions(query: SeriesQuery) -> Iterator[bytes]:
    """Each slice's numbers go into a form that has the names of the targets that it tells of."""
    forms = [_form(name, states) for name, states in query.labels]
    for block in _blocks(query):
        is_told = ~np.isnan(values := query.values[block])
        told_targets = is_told.take(query.columns, axis=1)
        shapes, rows = number_rows(told_targets.T, len(values))
        by_shape = [b"{%s}" % b",".join(compress(forms, told_targets[row].tolist())) for row in rows.tolist()]
        text = orjson.dumps(values[is_told], option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        numbers = text.split(b",") if text else []
        yield b",".join([by_shape[shape] for shape in shapes.tolist()]) % tuple(numbers)


def _form(name: str, states: Sequence[str]) -> bytes:
    """A target's member of a JSON object, with `%s` for each number."""
    text = orjson.dumps({name: dict.fromkeys(states, orjson.Fragment(BLANK))})[1:-1]
    return text.replace(b"%", b"%%").replace(BLANK, b"%s")


def _assignments(query: SeriesQuery) -> Iterator[bytes]:
    """As in `most-probable`, of the variables that were not observed."""
    series = query.series
    columns = [query.targets.index(variable) for variable in series.variables]
    state_counts = np.array([query.sliced.state_counts[variable] for variable in series.variables])
    for block in _blocks(query):
        states = np.nan_to_num(query.values[block], nan=NONE).astype(np.int32)
        is_observed = (series.findings[block] != NONE) & (series.findings[block] < state_counts)
        states[:, columns] = np.where(is_observed, NONE, states[:, columns])
        numbers, rows = number_rows(states.T, len(states))
        written = [
            orjson.dumps(
                {name: own[at] for (name, own), at in zip(query.labels, row, strict=True) if at != NONE}
            )
            for row in states[rows].tolist()
        ]
        yield b",".join([written[number] for number in numbers.tolist()])


def as_table(query: SeriesQuery, kept: Sequence[str]) -> list[AnswerColumn]:
    """A row for each of the table's, in its order, with each series' predictions after its last.

    A lone series that is impossible is refused. Among several, it gets an `error`, and the rest are answered.
    """
    query.solve()
    readings, series, table = query.readings, query.series, query.readings.table
    assert table is not None
    owners = np.repeat(np.arange(len(series.starts)), series.lengths)
    numbers = np.arange(len(series)) - series.starts[owners]
    is_read = numbers < readings.series.lengths[owners]
    sources = readings.rows[np.cumsum(is_read) - 1]
    order = np.argsort(sources, kind="stable")
    errors: list[str | None] = [None] * len(series)
    for own, problem in query.problems():
        if not readings.labels:
            raise problem
        rows = query.rows_of(own)
        first = query.failures[own] if isinstance(query, Filter) else rows.start
        errors[first : rows.stop] = [f"{problem.code}: {problem.detail}"] * (rows.stop - first)
    answers = [
        ("slice", query.start.slices + numbers),
        *_values(query),
        *_totals(query, owners, is_read),
        ("error", _texts(errors)),
    ]
    answers = [
        (name, column[order] if isinstance(column, np.ndarray) else column.gather(order))
        for name, column in answers
    ]
    answers.insert(-1, ("warnings", [" ".join(table.warnings) or None] + [None] * (len(series) - 1)))
    taken = {name for name, _ in answers}
    passed = []
    for name in kept:
        cells = table.columns[name].raw().gather(sources[order])
        # A prediction is in a series, but has no row of its own from which to keep anything else.
        if not (readings.labels and name == kept[0]):
            cells = cells.scatter(np.flatnonzero(~is_read[order]), None)
        passed.append((free_name(name, taken), cells))
    return passed + answers


def _values(query: SeriesQuery) -> Iterator[AnswerColumn]:
    if not query.maximises:
        headers = [f"{name}={state}" for name, states in query.labels for state in states]
        yield from zip(headers, query.values.T, strict=True)
        return
    taken = {"slice", "warnings", "error", *query.TOTALS}
    for (name, states), chosen in zip(query.labels, query.values.T, strict=True):
        places = np.nan_to_num(chosen, nan=len(states)).astype(np.int64)
        yield free_name(name, taken), _texts([*states, None]).gather(places)


def _totals(query: SeriesQuery, owners: np.ndarray, is_read: np.ndarray) -> Iterator[AnswerColumn]:
    """From `filter`, of the slices so far, with the state where they end. Otherwise, of the whole series."""
    series, count = query.series, len(query.series.starts)
    if not isinstance(query, Filter):
        totals = {own: query.totals(own) for own in range(count) if own not in query.failures}
        for name in query.TOTALS:
            by_series = np.array([totals[own][name] if own in totals else np.nan for own in range(count)])
            yield name, by_series[owners]
        return
    logs = np.concatenate([query.log_evidences[query.rows_of(own)].cumsum() for own in range(count)])
    logs = np.minimum(logs + query.start.log_evidence, 0.0)
    yield "log_evidence_probability", np.where(is_read & (logs > -np.inf), logs, np.nan)
    states: list[str | None] = [None] * len(series)
    for own in range(count):
        states[query.failures.get(own, series.ends[own] - query.ahead)] = query.state_of(own)
    yield "state", _texts(states)


def _texts(texts: Sequence[str | None]) -> pl.Series:
    return pl.Series(values=texts, dtype=pl.String)
