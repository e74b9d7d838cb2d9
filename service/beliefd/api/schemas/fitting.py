"""Learning a network's tables."""

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.models import BaseQuerySchema, SavedModelSchema
from beliefd.api.schemas.series import SEQUENCE
from beliefd.api.schemas.training import DropSchema, FileQuerySchema
from beliefd.api.schemas.uploads import TotalsSchema
from beliefd.data.declarations import CASES
from beliefd.data.json_rows import rows_field
from beliefd.data.options import Choice, Switch, text_option
from beliefd.data.structure_options import SCORES
from beliefd.formats.classifier_settings import ABOUT
from beliefd.formats.documents.schemas import Described
from beliefd.formats.network_table import StructureFields
from beliefd.learning.fitting import PRIORS
from beliefd.schemas import Flag, Names, about

KEEP_ROWS = "Whether the version stores the rows, so that more can join them. True by default."


def _setting(kind: type[fields.Field], lowest: float, highest: float, description: str) -> fields.Field:
    return kind(validate=validate.Range(lowest, highest), metadata=about(description))


class FitSettingsSchema(Schema):
    prior = Choice(
        PRIORS, "The prior's centre in rows that the data shows: `uniform` (default) or `current`."
    )
    strength = _setting(
        fields.Float, 0, 1e15, "The prior's equivalent sample size: 1 by default, 0 for none."
    )
    seed = _setting(fields.Integer, 0, 2**63 - 1, "For EM's random starts. 0 by default.")
    starts = _setting(fields.Integer, 1, 1000, "Runs of EM, where it starts at random. 5 by default.")
    max_iterations = _setting(fields.Integer, 1, 100_000, "For each run of EM. 500 by default.")
    tolerance = _setting(fields.Float, 0, 1e6, "EM stops below this gain for each row. 1e-6 by default.")


class FitOptionsSchema(FitSettingsSchema):
    weight = text_option(ABOUT["weight"])
    sequence = text_option(f"For a temporal network. {SEQUENCE}")
    case = Choice(CASES, f"{ABOUT['case']} For variables that take their states from the rows.")


class FitQuerySchema(FitOptionsSchema, TotalsSchema, BaseQuerySchema, FileQuerySchema):
    """The settings may also be fields of a JSON body."""

    keep_rows = Switch(KEEP_ROWS)


class FitRequestSchema(FitOptionsSchema):
    rows = rows_field(required=True)
    keep_rows = Flag(metadata=about(KEEP_ROWS))


class RefitSchema(FitSettingsSchema, DropSchema):
    relearn = Names(metadata=about("Variables whose edited rows are to be learned again."))


class RelearnSchema(StructureFields, Described, FitSettingsSchema, DropSchema):  # type: ignore[misc]
    """For a network whose arcs were learned. `seed` is the search's."""


class LearnedArcSchema(Schema):
    source = fields.String(required=True, data_key="from")
    to = fields.String(required=True)
    strength = fields.Float(required=True, metadata=about("What the score would lose without it."))
    direction_settled = fields.Boolean(
        required=True,
        metadata=about("Whether it points this way in every graph with the same independences."),
    )


class StructureScoreSchema(Schema):
    name = fields.String(required=True, validate=validate.OneOf(SCORES))
    value = fields.Float(required=True, metadata=about("A natural log. Higher is better."))


class UntouchedSchema(Schema):
    tables = fields.List(fields.String(), required=True, metadata=about("Whole tables, by variable."))
    rows = fields.Dict(
        values=fields.Integer(),
        required=True,
        metadata=about("For other variables, how many rows."),
    )


class FitAnswerSchema(SavedModelSchema):
    """The report is for a network. A replay whose Idempotency-Key was stored by release 0.1.0 lacks it."""

    rows = fields.Float(metadata=about("All that the tables were fitted to, by weight."))
    sequences = fields.Integer(metadata=about("For a temporal network, how many series there were."))
    method = fields.String(validate=validate.OneOf(("counting", "em")))
    log_likelihood = fields.Float(metadata=about("Of the rows under the new tables; a natural log."))
    kept = fields.Nested(UntouchedSchema, metadata=about("What the data does not settle."))
    left_uniform = fields.Nested(UntouchedSchema, metadata=about("The same, where there was no table."))
    converged = fields.Boolean()
    iterations = fields.Integer()
    starts = fields.Integer()
    objective = fields.List(
        fields.Float(),
        metadata=about("The log-likelihood plus the prior's term, after each iteration."),
    )
    arcs = fields.List(fields.Nested(LearnedArcSchema), metadata=about("Of a search, the strongest first."))
    score = fields.Nested(StructureScoreSchema)
    arcs_thinned = fields.Integer(metadata=about("How many were left out to keep queries within the limits."))
    stopped_at_time_limit = fields.Boolean(metadata=about("If so, the same rows may give another network."))
