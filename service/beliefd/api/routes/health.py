"""What load balancers, Prometheus and client generators ask for."""

from flask import Response
from marshmallow import Schema, fields
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from beliefd.api.access import Access
from beliefd.api.answers import json_answer, link
from beliefd.api.blueprint import TEXT, Blueprint
from beliefd.api.context import services
from beliefd.resources import SPECIFICATION

blueprint = Blueprint(
    "operations", __name__, ignores_query=True, description="Health, metrics and this specification."
)


class HealthSchema(Schema):
    status = fields.String(required=True)


@blueprint.operation("GET", "/healthz", access=Access.OPEN, answer=HealthSchema)
def check_alive() -> Response:
    """Say that the process is alive"""
    return json_answer({"status": "ok"})


@blueprint.operation("GET", "/readyz", access=Access.OPEN, answer=HealthSchema)
def check_ready() -> Response:
    """Say whether queries can be answered

    503 while the database cannot be reached.
    """
    services().store.catalog.check_reachable()
    return json_answer({"status": "ok"})


@blueprint.operation("GET", "/metrics", other_answers={"text/plain": TEXT})
def get_metrics() -> Response:
    """Report Prometheus metrics, summed over this replica's workers"""
    return Response(services().metrics.report(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@blueprint.operation("GET", "/openapi.yaml", access=Access.OPEN, other_answers={"application/yaml": {}})
def get_specification() -> Response:
    """Download this specification"""
    text = SPECIFICATION.read_bytes()
    if prefix := link(""):
        text += f"servers:\n- url: {prefix}\n".encode()
    return Response(text, content_type="application/yaml")
