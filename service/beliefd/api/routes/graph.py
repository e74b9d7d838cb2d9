"""A model as a picture."""

from typing import Any

from flask import Response

from beliefd.api.access import Access
from beliefd.api.answers import warnings_header
from beliefd.api.blueprint import TEXT, Blueprint
from beliefd.api.context import services
from beliefd.api.inputs import load_json, merged
from beliefd.api.resolving import resolve
from beliefd.api.schemas.graph import GraphQuerySchema, GraphRequestSchema
from beliefd.explorer.drawing import draw

blueprint = Blueprint("graph", __name__, access=Access.READ, description="Boxes with belief bars, as SVG.")

RULE = "/v1/models/<ref>/graph.svg"
SVG = "image/svg+xml"
# A GET has no body to document, but conditions that are sent in one must not be ignored.
IN_BODY = GraphRequestSchema()
# A browser that opens the picture alone adds a style of its own.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@blueprint.operation("GET", RULE, query=GraphQuerySchema, other_answers={SVG: TEXT})
def get_graph(ref: str, query: dict[str, Any]) -> Response:
    """Draw the graph, with each variable's prior

    For a large network, `focus` and `depth` draw a neighbourhood.
    """
    return _picture(ref, merged(query, load_json(IN_BODY)))


@blueprint.operation(
    "POST",
    RULE,
    query=GraphQuerySchema,
    body=GraphRequestSchema,
    example={"evidence": {"JohnCalls": True, "MaryCalls": True}},
    other_answers={SVG: TEXT},
)
def query_graph(ref: str, query: dict[str, Any], body: dict[str, Any]) -> Response:
    """Draw the graph, with each variable's posterior

    Conditions count wherever they are, in the drawing or outside it.
    """
    return _picture(ref, merged(query, body))


def _picture(ref: str, body: dict[str, Any]) -> Response:
    version, compiled = resolve(ref, body.get("slices"))
    digest = f"{version.digest}/{body.get('slices')}"
    picture, warnings = draw(compiled, body, services().budget, digest=digest, title=str(version))
    headers = {"Model-Version": str(version), "Content-Security-Policy": POLICY, **warnings_header(warnings)}
    return Response(picture, content_type=f"{SVG}; charset=utf-8", headers=headers)
