"""From a query's body, which is one case, a list of them or a table, to its answer."""

import re
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flask import Response
from marshmallow import Schema

from beliefd.api.answers import csv_answer, json_answer
from beliefd.api.context import record_engine_time, services
from beliefd.api.inputs import (
    load_query,
    parse_json,
    parse_json_parameter,
    query_parameters,
    read_body,
    refuse_query_parameters,
)
from beliefd.api.resolving import context_at, unread_columns
from beliefd.api.schemas.queries import ConditionsSchema
from beliefd.data.csv.writing import write_csv
from beliefd.data.json_outline import Outline
from beliefd.data.options import Given, TableOptions, noting_assumptions, possible_names, split_names
from beliefd.data.reading import check_options, format_of, read_table
from beliefd.data.sniffing import TABLE_FORMATS, is_one_json_row, sniff, unread_format
from beliefd.errors import InvalidRequest, MalformedBody, Problem, TooLarge
from beliefd.model.names import quoted
from beliefd.queries.answers import Answer, Fields
from beliefd.queries.batches import answer_cases, answer_one, answer_table
from beliefd.queries.context import QueryContext
from beliefd.queries.query import Query
from beliefd.schemas import validated
from beliefd.store.refs import Version

CONDITIONS = ConditionsSchema(exclude=["slices"])
# After any byte order mark and blanks, in UTF-8 or UTF-16, JSON opens with a bracket. A CSV header such as
# "[mm],height" may too, but not with a bracket that holds JSON.
OPENS_AS_JSON = re.compile(rb"[\xef\xbb\xbf\xff\xfe\x00\s]*+(?:\{|\[[\s\x00]*+[\[\]{\"\d]|\Z)")
ONE_LINE = re.compile(rb"[^\r\n]*+\s*+")
# The fields that a query parameter spells as JSON: the first always, the second if it opens with a brace.
OBJECTS, PROPOSITIONS = ("evidence", "likelihood", "do", "actions"), ("event", "given")


class TableOfCases(NamedTuple):
    """A body with a case in each row. The schema's fields are then query parameters."""

    data: bytes
    schema: Schema
    query_schema: Schema


def stamped(version: Version, answer: Answer, started: float) -> Response:
    record_engine_time(started)
    return json_answer({"model": version.stamp, **answer})


def run_query(ref: str, query: Callable[[QueryContext, Fields], Answer], body: Fields) -> Response:
    version, context = context_at(ref, body.get("slices"))
    started = time.perf_counter()
    return stamped(version, query(context, body), started)


def load_cases(query_schema: Schema, schema: Schema) -> Fields | TableOfCases:
    data, names = read_body(_count_cases), list(query_parameters())
    if "format" in names or _is_table(data, schema):
        return TableOfCases(data, schema, query_schema)
    if names and not data:
        raise InvalidRequest(
            f"The body is empty, and query parameters such as {quoted(names[0])} go with a table of cases. "
            "Send the table, or a JSON body with no query parameters."
        )
    if names:
        refuse_query_parameters()
    return validated(schema, parse_json(data))


def run_on_cases(
    ref: str, query: Callable[[QueryContext, Fields], Query], body: Fields | TableOfCases
) -> Response:
    """For the queries that take one case, a list of them, or a table."""
    if isinstance(body, TableOfCases):
        return _run_on_table(ref, query, body)
    version, context = context_at(ref, body.get("slices"))
    started = time.perf_counter()
    if "cases" not in body:
        return stamped(version, answer_one(query(context, body)), started)
    results = answer_cases(query(context, body), _checked_cases(context, body["cases"]))
    return stamped(version, {"results": results}, started)


def _checked_cases(context: QueryContext, cases: Any) -> list[Fields | Problem]:
    if not isinstance(cases, list):
        raise InvalidRequest("Field 'cases': Must be a list of objects, each holding one case's conditions.")
    _check_case_count(len(cases))
    return [_checked_case(context, case) for case in cases]


def _count_cases(data: bytes) -> None:
    """Before they are parsed, which would take far longer."""
    outline = Outline.of(memoryview(data)[len(BOM_UTF8) * data.startswith(BOM_UTF8) :])
    if outline and (cases := outline.long_list("cases")):
        _check_case_count(cases.length)


def _check_case_count(count: int) -> None:
    if count > (most := services().limits.cases):
        raise TooLarge(f"There are {count:,} cases; the limit is {most:,}. Split them, or send a CSV.")


def _checked_case(context: QueryContext, case: Any) -> Fields | Problem:
    if not isinstance(case, dict):
        return InvalidRequest('A case must be an object of conditions, such as {"evidence": {...}}.')
    if len(case) == 1 and isinstance(case.get("evidence"), dict):
        return case  # the usual case, in which the schema would find nothing more to check
    context.deadline.check()
    try:
        return validated(CONDITIONS, case)
    except InvalidRequest as problem:
        return InvalidRequest(problem.detail)  # a fresh one holds no frames


def _is_table(body: bytes, schema: Schema) -> bool:
    if not OPENS_AS_JSON.match(body):
        return True
    has_lines = b"\n" in body or b"\r" in body
    return has_lines and (is_one_json_row(body, schema.fields) or sniff(body) == "jsonl")


def _format_of(body: TableOfCases, given: Given) -> str:
    format_name = format_of(body.data, given, body.schema.fields)
    if format_name not in (*TABLE_FORMATS, "json"):
        raise unread_format(format_name, ("json", *TABLE_FORMATS))
    if format_name in ("csv", "json") and ONE_LINE.fullmatch(body.data) and "columns" not in given:
        raise MalformedBody(
            "The body is neither a JSON object nor a CSV with rows under its header. "
            "For a file, use `--data-binary @file`: `curl -d @file` strips line ends."
        )
    return "csv" if format_name == "json" else format_name


def table_options(body: TableOfCases) -> tuple[Given, str]:
    """The query parameters, and the table's format."""
    given = load_query(body.query_schema)
    format_name = _format_of(body, given)
    check_options(given, body.query_schema.fields, format_name)
    return given, format_name


def _run_on_table(ref: str, query: Callable[[QueryContext, Fields], Query], body: TableOfCases) -> Response:
    given, format_name = table_options(body)
    if given.get("method", "exact") != "exact" or given.get("steps"):
        raise InvalidRequest("A CSV has no room for steps or standard errors. Send the rows as JSON cases.")
    version, context = context_at(ref, given.get("slices"))
    index, keep = context.compiled.index, given.get("keep", ())
    unread = unread_columns(version, index)
    asked = query(context, validated(body.schema, _fields_in(given, index.names), noun="query parameter"))
    with noting_assumptions() as assumptions:
        table = read_table(
            body.data,
            format_name,
            TableOptions.of(given, context.limits, assumptions),
            index.names,
            unread=[*possible_names(keep), *unread],
            variables=index.variables,
            keeps_empty_records=True,
        )
        if not table.height:
            raise MalformedBody("The table has a header and no rows. Add a row for each case.")
        table.warnings[:0] = assumptions
        started = time.perf_counter()
        columns = answer_table(asked, table, split_names(keep, table.names), unread)
    record_engine_time(started)
    return csv_answer(version, write_csv(columns))


def _fields_in(given: Given, variables: Sequence[str]) -> dict[str, Any]:
    """The request's fields, as query parameters spell them."""
    fields = {name: given[name] for name in ("target", "moments", *PROPOSITIONS, *OBJECTS) if name in given}
    for name, text in fields.items():
        if name in OBJECTS or (name in PROPOSITIONS and text.startswith("{")):
            fields[name] = parse_json_parameter(name, text)
    if "targets" in given:
        fields["targets"] = split_names(given["targets"], variables)
    return fields
