"""A table's columns, as they are read."""

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.training import FileQuerySchema
from beliefd.data.json_rows import rows_field
from beliefd.data.options import text_option
from beliefd.data.reading import ROW_FORMATS
from beliefd.schemas import about


class ColumnsQuerySchema(FileQuerySchema):
    target = text_option("The name of any one column, which helps to find the header.")


class ColumnsRequestSchema(Schema):
    rows = rows_field(required=True)


class ColumnSummarySchema(Schema):
    name = fields.String(required=True)
    type = fields.String(
        required=True,
        validate=validate.OneOf(("categorical", "numeric", "text")),
        metadata=about("The type that the file declares, or else that its values suggest."),
    )
    distinct = fields.Integer(required=True, metadata=about("How many different texts its cells hold."))
    missing = fields.Integer(required=True, metadata=about("How many cells have no value."))
    examples = fields.List(fields.String(), required=True, metadata=about("Its first values, cut if long."))
    range = fields.List(
        fields.Float(), metadata=about("Its least and greatest number, unless the decimal mark is in doubt.")
    )


class ColumnsAnswerSchema(Schema):
    format = fields.String(required=True, validate=validate.OneOf(list(ROW_FORMATS)))
    rows = fields.Integer(required=True)
    columns = fields.List(fields.Nested(ColumnSummarySchema), required=True)
    warnings = fields.List(fields.String(), required=True)
