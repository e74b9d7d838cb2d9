"""Learns a network's tables from data."""

from flask import Response

from beliefd.api import network_rows
from beliefd.api.blueprint import TABLE, WRITE_HEADERS, Blueprint
from beliefd.api.context import queued_if_large, services
from beliefd.api.inputs import merged, read_body
from beliefd.api.resolving import as_temporal
from beliefd.api.schemas import fitting as schemas
from beliefd.api.summaries import answer_derived
from beliefd.api.uploads import rows_body
from beliefd.budget import fitting_bytes
from beliefd.data.options import Given
from beliefd.errors import InvalidRequest
from beliefd.model.kinds import Model
from beliefd.model.names import quoted
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork
from beliefd.store.refs import Version
from beliefd.store.versions import Change

blueprint = Blueprint("fitting", __name__, description="Tables learned from data.")

REQUEST, QUERY = schemas.FitRequestSchema(), schemas.FitQuerySchema()


@blueprint.operation(
    "POST",
    "/v1/models/<name>/fit",
    query=QUERY,
    headers=WRITE_HEADERS,
    body=REQUEST,
    example={
        "rows": [{"Alarm": True, "JohnCalls": True}, {"Earthquake": False, "MaryCalls": True}],
        "prior": "current",
        "strength": 100,
    },
    other_bodies=TABLE,
    answer=schemas.FitAnswerSchema,
    statuses=(200, 201),
)
def fit_model(name: str, query: Given) -> Response:
    """Learn a network's tables from rows, as a new version

    The body is a table, ARFF or JSON. Complete rows are counted. Empty cells, and variables with no column,
    are filled in by EM. What the rows say nothing about keeps its numbers. The version keeps these rows, in
    place of any before them; `rows` adds more. For a temporal network each row is a slice, and none is kept.
    """
    data, budget = read_body(), services().budget

    def build(version: Version, model: Model) -> Change:
        if isinstance(model, TemporalNetwork) or "sequence" in given:
            return network_rows.fitted_to_series(as_temporal(version, model, "'sequence'"), body, given)
        if not isinstance(model, Network):
            raise InvalidRequest(
                f"{quoted(version)} is of kind {model.kind}, and only a network can be fitted."
            )
        return network_rows.fitted(version, model, body, given)

    with rows_body(data, REQUEST, query, QUERY, budget.limits) as body:
        given = merged({key: query[key] for key in REQUEST.fields if key in query}, body.fields)
        with queued_if_large(fitting_bytes(len(data), budget.limits)):
            return answer_derived(name, build, query.get("base"))
