"""What a drawing takes."""

from typing import Any

from marshmallow import Schema, fields, pre_load, validate

from beliefd.api.schemas.queries import ConditionsSchema, slices_parameter
from beliefd.schemas import about


class GraphQuerySchema(Schema):
    slices = slices_parameter()
    focus = fields.List(fields.String(), metadata=about("Draw only these variables and their neighbours."))
    depth = fields.Integer(
        validate=validate.Range(0, 1_000_000),
        metadata=about("How many arcs from `focus` to go, either way. 1 by default."),
    )


class GraphRequestSchema(ConditionsSchema, GraphQuerySchema):
    @pre_load
    def _one_focus_as_list(self, data: dict[str, Any], **_options: Any) -> dict[str, Any]:
        return {**data, "focus": [data["focus"]]} if isinstance(data.get("focus"), str) else data
