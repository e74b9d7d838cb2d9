"""Learns a network's tables from data."""

from typing import Any

from flask import Response

from service.api.blueprint import FILE, TEXT, Blueprint
from service.api.body import read_body
from service.api.context import queued_if_large, services
from service.api.inputs import query_options, validated
from service.api.schemas import fitting as schemas
from service.api.summaries import derive, saved_answer
from service.errors import InvalidRequest
from service.learning.fitting import FitSettings, fit
from service.learning.observations import read_observations
from service.model.names import quoted
from service.model.network import Network
from service.store.refs import Version
from service.store.versions import Change

blueprint = Blueprint("fitting", __name__, description="Tables learned from data.")

REQUEST = schemas.FitRequestSchema()
SETTINGS = schemas.FitSettingsSchema()
# Each cell of a file, two bytes at the least, is held as a state several times over.
MEMORY_PER_BYTE = 10


@blueprint.operation(
    "POST",
    "/v1/models/<name>/fit",
    query=schemas.FitQuerySchema,
    headers=("Idempotency-Key", "If-Match"),
    body=schemas.FitRequestSchema,
    example={
        "rows": [{"College": True, "Study": True}, {"Party": False, "Fun": True}],
        "prior": "current",
        "strength": 100,
    },
    other_bodies={"text/csv": TEXT, "application/octet-stream": FILE},
    answer=schemas.FitAnswerSchema,
    statuses=(200, 201),
    path_examples={"name": "college"},
)
def fit_model(name: str) -> Response:
    """Learn a network's tables from rows, as a new version

    The body is CSV, ARFF or JSON. Complete rows are counted. Empty cells, and variables with no column, are
    filled in by EM.
    """
    # These load polars, which must not happen before gunicorn forks.
    from service.api.training_work import format_and_content
    from service.formats.classifier.more_rows import read_rows

    data, service = read_body(), services()
    options = query_options()
    format_name, content = format_and_content(data, options)
    given = {field: text for field in SETTINGS.fields if (text := options.text(field)) is not None}
    settings = validated(SETTINGS, given, noun="query parameter")
    if format_name == "json":
        settings |= validated(REQUEST, content)
        content = settings.pop("rows")
    report = {}

    def build(version: Version, model: Any) -> Change:
        if not isinstance(model, Network):
            raise InvalidRequest(
                f"{quoted(version)} is of kind {model.kind}, and only a network can be fitted."
            )
        source, ignored = (format_name, content), options.names("ignore")
        table = read_rows(source, options, model.index.names, None, ignored, model.variables)
        options.refuse_unused()
        fitted = fit(model, read_observations(model, table), FitSettings(**settings), service.budget)
        report.update(fitted.report)
        return Change(fitted.network, warnings=table.warnings + fitted.warnings)

    with queued_if_large(MEMORY_PER_BYTE * len(data)):
        saved = derive(name, build, options.text("base"))
    return saved_answer(saved, **report)
