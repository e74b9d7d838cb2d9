"""The questions about a series of slices, for temporal networks."""

import time
from functools import partial

from flask import Response

from beliefd.api.access import Access
from beliefd.api.answers import csv_answer
from beliefd.api.blueprint import TABLE, Blueprint
from beliefd.api.context import record_engine_time, services
from beliefd.api.querying import TableOfCases, load_cases, stamped, table_options
from beliefd.api.resolving import as_temporal, resolve_temporal
from beliefd.api.schemas import series as schemas
from beliefd.budget import Deadline
from beliefd.data.csv.writing import write_csv
from beliefd.data.options import TableOptions, noting_assumptions, possible_names, split_names
from beliefd.engine.series.slicing import SlicedModel
from beliefd.errors import InvalidRequest
from beliefd.model.kinds import Model
from beliefd.queries.answers import Fields
from beliefd.queries.batches import kept_names
from beliefd.queries.context import NO_TABLES_YET
from beliefd.queries.series import readings, writing
from beliefd.queries.series.following import BestSequence, Filter, SeriesContext, SeriesQuery, Smooth
from beliefd.queries.series.state import read_state
from beliefd.store.refs import Version

blueprint = Blueprint(
    "series", __name__, access=Access.READ, description="A temporal network, followed through time."
)

UMBRELLAS = [{"Umbrella": True}, {"Umbrella": True}, {}, {"Umbrella": False}]
operation = partial(
    blueprint.operation, "POST", other_bodies=TABLE, other_answers=TABLE, path_examples={"ref": "weather"}
)


@operation(
    "/v1/models/<ref>/filter",
    query=schemas.FilterQuerySchema,
    body=schemas.FilterRequestSchema,
    load=partial(load_cases, schemas.FilterQuerySchema()),
    example={"observations": UMBRELLAS, "targets": ["Rain"], "ahead": 1},
    answer=schemas.FilterAnswerSchema,
)
def query_filter(ref: str, body: Fields | TableOfCases) -> Response:
    """Each slice given those up to it, and then some predictions

    Send `state` back to carry on, on any replica. A table with a slice in each row is answered as CSV.
    """
    return _run(ref, Filter, body)


@operation(
    "/v1/models/<ref>/smooth",
    query=schemas.SmoothQuerySchema,
    body=schemas.SmoothRequestSchema,
    load=partial(load_cases, schemas.SmoothQuerySchema()),
    example={"observations": UMBRELLAS, "targets": ["Rain"]},
    answer=schemas.SmoothAnswerSchema,
)
def query_smooth(ref: str, body: Fields | TableOfCases) -> Response:
    """Each slice given all of them

    Takes a table, as `filter` does.
    """
    return _run(ref, Smooth, body)


@operation(
    "/v1/models/<ref>/most-probable-sequence",
    query=schemas.SequenceQuerySchema,
    body=schemas.SequenceRequestSchema,
    load=partial(load_cases, schemas.SequenceQuerySchema()),
    example={"observations": UMBRELLAS},
    answer=schemas.SequenceAnswerSchema,
)
def query_most_probable_sequence(ref: str, body: Fields | TableOfCases) -> Response:
    """The most probable states of all that was not observed, in all slices together

    Takes a table, as `filter` does.
    """
    return _run(ref, BestSequence, body)


def _run(ref: str, kind: type[SeriesQuery], body: Fields | TableOfCases) -> Response:
    if isinstance(body, TableOfCases):
        return _run_on_table(ref, kind, body)
    version, context = _context_at(ref, kind)
    started, state = time.perf_counter(), read_state(body.get("state"), context.sliced, version.digest)
    observations = body.get("observations", [])
    found = readings.from_objects(
        context.sliced.model, observations, state.slices, context.budget, context.deadline
    )
    query = kind(context, body, found, state)
    with writing.reserve_for(query):
        return stamped(version, writing.as_document(query), started)


def _run_on_table(ref: str, kind: type[SeriesQuery], body: TableOfCases) -> Response:
    given, format_name = table_options(body)
    version, context = _context_at(ref, kind)
    model, sequence, keep = context.sliced.model, given.get("sequence"), given.get("keep", ())
    state = read_state(given.get("state"), context.sliced, version.digest)
    with noting_assumptions() as assumptions:
        options = TableOptions.of(given, context.budget.limits, assumptions)
        table = readings.read_series_table(
            body.data, format_name, options, model, sequence, possible_names(keep)
        )
        started = time.perf_counter()
        found = readings.from_table(model, table, sequence, state.slices, context.deadline)
    if "state" in given and len(found.labels) > 1:
        raise InvalidRequest(f"A 'state' carries on one series, but the table has {len(found.labels):,}.")
    targets = {"targets": split_names(given["targets"], model.index.names)} if "targets" in given else {}
    query = kind(context, {**given, **targets}, found, state)
    kept = kept_names(table, split_names(keep, table.names))
    with writing.reserve_for(query):
        passed = dict.fromkeys(filter(None, [sequence, *(name for name in table.names if name in kept)]))
        columns = writing.as_table(query, list(passed))
        record_engine_time(started)
        return csv_answer(version, write_csv(columns))


def _context_at(ref: str, kind: type[SeriesQuery]) -> tuple[Version, SeriesContext]:
    budget = services().budget

    def build(version: Version, model: Model) -> SlicedModel:
        if (temporal := as_temporal(version, model, "This query")).structure_only:
            raise InvalidRequest(NO_TABLES_YET)
        return SlicedModel(temporal, budget.limits, written_out=kind.maximises)

    version, sliced = resolve_temporal(ref, "for maxima" if kind.maximises else "for sums", build)
    return version, SeriesContext(sliced, version.digest, budget, Deadline(budget.limits))
