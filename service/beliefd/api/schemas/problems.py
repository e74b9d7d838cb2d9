"""What a refusal holds. This only describes: problems are written without passing through it."""

from marshmallow import INCLUDE, Schema, fields

from beliefd.errors import Problem
from beliefd.schemas import about


def _names(description: str) -> fields.Field:
    return fields.List(fields.String(), metadata=about(description))


def _objects(description: str) -> fields.Field:
    return fields.List(fields.Dict(), metadata=about(description))


class ProblemSchema(Schema):
    """A refusal (RFC 9457). Optional members come with the codes that they name, and there may be more."""

    class Meta:
        unknown = INCLUDE

    title = fields.String(required=True)
    status = fields.Integer(required=True)
    code = fields.String(
        required=True, metadata={"enum": sorted({kind.code for kind in Problem.__subclasses__()})}
    )
    detail = fields.String(required=True, metadata=about("The cause, the place and the way out."))
    variable = fields.String(metadata=about("The variable or column at fault."))
    near_matches = _names("`unknown_variable`, `unknown_state`: what may have been meant.")
    conflict = _names("`impossible_evidence`: the variables whose findings clash.")
    estimate = fields.Dict(metadata=about("`too_complex`: what the work would take, such as `memory_bytes`."))
    budget = fields.Dict(metadata=about("`too_complex`: what it may take."))
    remedies = _objects("Sets of options, any one of which settles the doubt.")
    problems = _objects("Everything that a training set needs settled, each with its `remedies`.")
    readings = _objects("`ambiguous_input`: the requests that an `event` could stand for.")
    sheets = _names("The sheets of a workbook.")
    line = fields.Integer(metadata=about("The place in a file."))
    column = fields.Integer(metadata=about("The place in a proposition."))
    dependents = _names("`invalid_model`: the variables that an edit would break.")
    aliases = _names("`conflict`: those in the way of a delete.")
    version = fields.Integer(
        allow_none=True, metadata=about("`precondition_failed`: the version that is there.")
    )
    allowed = _names("`method_not_allowed`: the methods of this path.")
