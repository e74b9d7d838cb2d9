"""One question asked of many cases: a list in a request, or the rows of a table."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from beliefd.budget import BytesPer
from beliefd.caller import check_caller
from beliefd.data.table import Table
from beliefd.engine.conditions import grouped
from beliefd.errors import AmbiguousInput, InvalidRequest, OutOfTime, Problem, TooComplex, UnknownVariable
from beliefd.model.names import NameIndex, listed, quoted
from beliefd.queries.answers import Answer, AnswerColumn, Fields
from beliefd.queries.conditions import ParsedConditions, parse_conditions
from beliefd.queries.conflicts import ConflictFinder
from beliefd.queries.methods import Estimating, Inferred
from beliefd.queries.query import Query
from beliefd.queries.table_cases import solve_table, with_question_mark_states


def answer_one(query: Query) -> Answer:
    return query.answer(parse_conditions(query.context, query.request, unseen=query.unseen))


def answer_cases(query: Query, cases: Sequence[Fields | Problem]) -> list[Answer]:
    """An answer for each case in order, or its error in its place."""
    context, request = query.context, query.request
    shared = parse_conditions(context, request, unseen=query.unseen)
    # Each case holds its own copy of the shared conditions.
    entries = query.width + shared.conditions.size
    entries += query.entries_in_steps if request.get("steps") else 0
    results: list[Answer] = [{}] * len(cases)
    waiting: dict[int, ParsedConditions] = {}
    with context.reserve(len(cases), BytesPer.CASE + entries * BytesPer.ANSWER_ENTRY):
        for place, case in enumerate(cases):
            context.deadline.check()
            if isinstance(case, Problem):
                results[place] = {"error": case.as_document()}
                continue
            try:
                parsed = parse_conditions(context, case, base=shared, unseen=query.unseen)
                if not query.can_share_work:
                    results[place] = query.answer(parsed)
                else:
                    waiting[place] = parsed
            except OutOfTime:
                raise
            except Problem as problem:
                results[place] = {"error": problem.as_document()}
        if isinstance(query.method, Estimating):
            _answer_or_estimate(query, query.method, waiting, results)
        else:
            _answer_together(query, waiting, results)
    return results


def _answer_or_estimate(
    query: Query, method: Estimating, waiting: dict[int, ParsedConditions], results: list[Answer]
) -> None:
    """Whatever can be is solved together first, so that only the rest share the time that is left."""
    query.method = method.exact
    method.attempt(partial(_answer_together, query, waiting, results, method.as_exact), len(waiting))
    query.method = method
    refused = {place for place in waiting if results[place].get("error", {}).get("code") == TooComplex.code}
    hard = [place for place in waiting if place in refused or not results[place]]
    for done, place in enumerate(hard):
        method.cases, method.cases_left, method.tries_exact = (
            len(hard),
            len(hard) - done,
            place not in refused,
        )
        try:
            results[place] = query.answer(waiting[place])
        except OutOfTime:
            raise
        except Problem as problem:
            results[place] = {"error": problem.as_document()}


def _answer_together(
    query: Query,
    waiting: dict[int, ParsedConditions],
    results: list[Answer],
    mark: Callable[[Inferred], Inferred] | None = None,
) -> None:
    places, conflicts = list(waiting), ConflictFinder(query.context.solver)
    for members, cases in grouped([parsed.conditions for parsed in waiting.values()]):
        logs, values, refusals = query.solve(cases)
        for row, found in enumerate(map(Inferred, logs.tolist(), map(np.ndarray.tolist, values))):
            check_caller()
            place = places[members[row]]
            if row not in refusals and found.log_evidence > -math.inf:
                results[place] = query.describe(mark(found) if mark else found, waiting[place])
            else:
                problem = refusals.get(row) or conflicts.problem(waiting[place].conditions)
                results[place] = {"error": problem.as_document()}


def answer_table(
    query: Query, table: Table, keep: Sequence[str], unread: Sequence[str]
) -> list[AnswerColumn]:
    """The kept columns, the answers' columns, then `warnings` and `error`. Any of `unread` are kept too."""
    index = query.context.compiled.index
    columns = {name: index.find(name) for name in table.names}
    kept = kept_names(table, keep)
    passing = NameIndex(list(dict.fromkeys(unread)))
    kept.update(
        name
        for name, at in columns.items()
        if (passing.find(name) is not None if at is None else index.names[at] in passing.exact)
    )
    if strangers := [name for name, at in columns.items() if at is None and name not in kept]:
        near = index.near(strangers[0])
        hint = f" Did you mean {listed(near)}?" if near else ""
        raise UnknownVariable(
            f"The model has no variable for the column {listed(strangers)}.{hint} To pass a column "
            "through, name it in keep=. If the file has no header, list its columns' names with columns=.",
            near_matches=near,
        )
    if table.hollow_line is not None and not kept:
        # Skipping it, or answering it, could put every later answer beside the wrong case.
        raise AmbiguousInput(
            f"{table.unit.capitalize()} {table.hollow_line:,} has only empty cells, so it could be a case "
            "or a gap. Remove it, write ? in a cell to make it a case, or name a column that "
            "identifies the rows in keep=."
        )
    shared = parse_conditions(query.context, query.request, unseen=query.unseen)
    query.needs_evidence = False
    cases = with_question_mark_states(table, query.context.compiled.index)
    solved = solve_table(query, shared, cases, [name for name, at in columns.items() if at is not None])

    warnings: list[str | None] = [" ".join(shared.warnings) or None] * table.height
    for row, own in solved.warnings.items():
        warnings[row] = " ".join([*shared.warnings, *own])
    if table.warnings:  # those about the file as a whole are told once
        warnings[0] = " ".join(filter(None, [*table.warnings, warnings[0]]))
    errors: list[str | None] = [None] * table.height
    for row, problem in solved.problems.items():
        errors[row] = f"{problem.code}: {problem.detail}"
    answers = [*query.columns(solved.values), ("warnings", warnings), ("error", errors)]
    taken = {name for name, _ in answers}
    passed = [(free_name(name, taken), table.columns[name].raw()) for name in table.names if name in kept]
    return passed + answers


def kept_names(table: Table, keep: Sequence[str]) -> set[str]:
    names, kept = NameIndex(table.names), set()
    for name in keep:
        if (position := names.find(name)) is None:
            raise InvalidRequest(
                f"keep names {quoted(name)}, but the file's columns are {listed(table.names)}."
            )
        kept.add(table.names[position])
    return kept


def free_name(name: str, taken: set[str]) -> str:
    """A kept column named, say, `label` must not be mistaken for the answer's."""
    while name in taken:
        name = f"input_{name}"
    taken.add(name)
    return name
