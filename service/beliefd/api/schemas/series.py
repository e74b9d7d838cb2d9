"""What the queries about a series take and answer."""

from typing import Any

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.queries import FINDING, TABLE_ONLY
from beliefd.api.schemas.query_answers import StampedSchema
from beliefd.api.schemas.uploads import TableFileSchema, TotalsSchema
from beliefd.data.declarations import CASES
from beliefd.data.options import Choice, names_option, text_option
from beliefd.data.sniffing import TABLE_FORMATS
from beliefd.schemas import BulkList, Names, about, optional

TARGETS = "All variables by default, except that filter leaves out the `last` ones."
AHEAD = "How many slices to predict after the last one."
STATE = "From an earlier answer of this version: carry on after its last observed slice."
SEQUENCE = "The column that tells series apart. Without it, the rows are one series."
COUNT = validate.Range(0, 2**53)


def _observations(**options: Any) -> BulkList:
    one = fields.Dict(allow_none=True, metadata={"additionalProperties": FINDING})
    return BulkList(
        one, metadata=about("An object like `evidence` for each slice; `{}` for a gap."), **options
    )


class SequenceRequestSchema(Schema):
    observations = _observations(required=True)


class SmoothRequestSchema(SequenceRequestSchema):
    targets = Names(**optional(TARGETS))


class FilterRequestSchema(SmoothRequestSchema):
    observations = _observations()
    ahead = fields.Integer(strict=True, validate=COUNT, metadata=about(AHEAD))
    state = fields.String(**optional(STATE))


class SequenceQuerySchema(TotalsSchema, TableFileSchema):
    """With a table as the body, the request's other fields are query parameters."""

    format = Choice(TABLE_FORMATS, "A table's format, in place of its opening.")
    sequence = text_option(f"{TABLE_ONLY} {SEQUENCE}")
    case = Choice(CASES, f"{TABLE_ONLY} Whether series' names that differ only in letter case are one.")
    keep = names_option(f"{TABLE_ONLY} Columns to pass through.")
    ignore = names_option(f"{TABLE_ONLY} Columns to pass over.")


class SmoothQuerySchema(SequenceQuerySchema):
    targets = names_option(f"{TABLE_ONLY} {TARGETS}")


class FilterQuerySchema(SmoothQuerySchema):
    ahead = fields.Integer(validate=COUNT, metadata=about(f"{TABLE_ONLY} {AHEAD}"))
    state = text_option(f"{TABLE_ONLY} {STATE}")


class SeriesAnswerSchema(StampedSchema):
    log_evidence_probability = fields.Float(required=True, metadata=about("Of all the readings so far."))


class SmoothAnswerSchema(SeriesAnswerSchema):
    slices = fields.List(
        fields.Dict(fields.String(), fields.Dict(fields.String(), fields.Float())), required=True
    )


class FilterAnswerSchema(SmoothAnswerSchema):
    first_slice = fields.Integer(required=True, metadata=about("The number of the first of `slices`."))
    state = fields.String(
        required=True, **optional("Send it back to carry on. Null once a `last` variable is observed.")
    )


class SequenceAnswerSchema(SeriesAnswerSchema):
    sequence = fields.List(fields.Dict(fields.String(), fields.String()), required=True)
    log_probability = fields.Float(required=True, metadata=about("Of the sequence, given the readings."))
    log_joint_probability = fields.Float(
        required=True, metadata=about("Of the sequence and the readings together.")
    )
