"""Shows how a table is read, before anything is learned from it."""

from flask import Response

from beliefd.api.access import Access
from beliefd.api.answers import json_answer
from beliefd.api.blueprint import TABLE, Blueprint
from beliefd.api.context import queued_if_large, services
from beliefd.api.inputs import read_body
from beliefd.api.schemas import columns as schemas
from beliefd.api.uploads import rows_body
from beliefd.budget import BytesPer, Part, hold
from beliefd.data.options import Given, possible_names
from beliefd.data.reading import no_rows_hint, read_table
from beliefd.errors import InvalidRequest
from beliefd.learning.column_summaries import describe_column
from beliefd.model.variable import check_variable_count

blueprint = Blueprint("columns", __name__, access=Access.READ, description="How a table is read.")

REQUEST, QUERY = schemas.ColumnsRequestSchema(), schemas.ColumnsQuerySchema()


@blueprint.operation(
    "POST",
    "/v1/columns",
    query=QUERY,
    body=REQUEST,
    example={"rows": [{"outlook": "sun", "wind": 3.5}, {"outlook": "rain", "wind": 12}]},
    other_bodies=TABLE,
    answer=schemas.ColumnsAnswerSchema,
)
def describe_columns(query: Given) -> Response:
    """Describe a table's columns, as an upload would read them

    The body is a table, ARFF or JSON. Nothing is stored.
    """
    data, limits = read_body(), services().limits
    with (
        queued_if_large(BytesPer.FILE_BYTE * len(data)),
        rows_body(data, REQUEST, query, QUERY, limits) as body,
    ):
        expected = [query["target"]] if "target" in query else []
        unread = possible_names(body.options.ignore)
        table = read_table(body.content, body.format, body.options, expected, unread=unread)
        if not table.height:
            raise InvalidRequest(f"The table has no rows.{no_rows_hint(body.format)}")
        check_variable_count(len(table.names), limits)
        hold(Part.ANSWER, BytesPer.CASE * len(table.names))
        columns = [describe_column(table, name) for name in table.names]
    warnings = body.options.assumptions + table.warnings
    return json_answer(
        {"format": body.format, "rows": table.height, "columns": columns, "warnings": warnings}
    )
