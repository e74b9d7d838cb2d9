"""Shows what a new version would change, before an alias moves to it."""

import time
from typing import Any

from flask import Response

from beliefd.api.blueprint import Blueprint
from beliefd.api.context import request, services
from beliefd.api.querying import stamped
from beliefd.api.resolving import ref_beside, resolve
from beliefd.api.schemas.diff import DiffAnswerSchema, DiffQuerySchema
from beliefd.errors import NotFound
from beliefd.model.names import quoted
from beliefd.queries.diff import diff
from beliefd.store.refs import Version

blueprint = Blueprint("diff", __name__, description="What changed between versions.")


@blueprint.operation("GET", "/v1/models/<ref>/diff", query=DiffQuerySchema, answer=DiffAnswerSchema)
def diff_versions(ref: str, query: dict[str, Any]) -> Response:
    """Compare a version with another

    Lists the variables, arcs and table entries that differ, and the marginals that moved most.
    """
    version, after = resolve(ref)
    earlier, before = resolve(_ref_to_compare(version, query.get("against")))
    request.version, started = version, time.perf_counter()
    changes = diff(before, after, query["top"], services().budget)
    return stamped(version, {"against": earlier.stamp, **changes}, started)


def _ref_to_compare(version: Version, against: str | None) -> str:
    if against is not None:
        return ref_beside(version, against)
    for previous in services().store.catalog.history(version.name, version.number, 1):
        return str(previous)
    raise NotFound(f"{quoted(version)} has no version before it. Name one to compare with in against.")
