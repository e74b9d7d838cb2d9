"""The fields of model documents, which marshmallow loads and openapi.yaml shows.

Marshmallow takes microseconds for each value, so it is given each variable but not each cell. Tables and rows
pass through it whole, to be checked against their variables by the readers.
"""

from functools import cache
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.model.names import quoted
from beliefd.model.temporal import TIMES
from beliefd.model.variable import NUMBER_TYPES, ROLES
from beliefd.schemas import BulkDict, BulkList, Flag, Names, Number, Text, about, must_be, optional, validated

STATE = {"type": ["string", "number", "boolean"]}
STATE_IN_WORDS = "text, a number or true or false"


class States(BulkList):
    """Numbers, true and false become text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(fields.Raw(metadata=STATE), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        for position, state in enumerate(super()._deserialize(value)):
            if not isinstance(state, (str, int, float)):
                raise ValidationError({position: [f"is wrong: a state {must_be(STATE_IN_WORDS, state)}"]})
        return tuple([state if isinstance(state, str) else str(state).lower() for state in value])


class Position(BulkList):
    def __init__(self, **options: Any) -> None:
        super().__init__(Number(), validate=validate.Length(equal=2), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if not (isinstance(value, list) and len(value) == 2 and NUMBER_TYPES.issuperset(map(type, value))):
            raise ValidationError(must_be("two numbers", value))
        return value[0] + 0.0, value[1] + 0.0  # floats, and never -0.0


class NumberTuple(fields.List):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        return tuple(super()._deserialize(value, *arguments, **options))


class Rows(BulkList):
    """Rows with the same keys and types of value pass or fail alike, so only the first of each is loaded."""

    def __init__(self, schema: type[Schema], **options: Any) -> None:
        super().__init__(fields.Nested(schema), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        shapes = set()
        for position, row in enumerate(super()._deserialize(value)):
            shape = (*row, *map(type, row.values())) if isinstance(row, dict) else None
            if shape not in shapes:
                shapes.add(shape)
                try:
                    self.inner.deserialize(row)
                except ValidationError as error:
                    raise ValidationError({position: error.messages}) from None
        return value


class Variables(BulkList):
    """Refuses the first faulty variable, by its name."""

    def __init__(self, schema: type[Schema], noun: str = "Variable", **options: Any) -> None:
        super().__init__(fields.Nested(schema), **{"required": True, **options})
        self.entry_schema, self.noun = schema, noun

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        return [self._entry(entry, count) for count, entry in enumerate(super()._deserialize(value), start=1)]

    def _entry(self, entry: Any, count: int) -> dict[str, Any]:
        members = entry if isinstance(entry, dict) else {}
        place = f"{self.noun} {quoted(name) if isinstance(name := members.get('name'), str) else count}"
        return _loaded(self.entry_schema, entry, place)


class Edits(BulkDict):
    """As `Variables`, keyed by name, and with null for one that is removed."""

    def __init__(self, schema: type[Schema], noun: str) -> None:
        meaning = f"By name: the fields to replace, a new {noun.lower()}, or null to remove one."
        super().__init__(keys=Text(), values=fields.Nested(schema, allow_none=True), metadata=about(meaning))
        self.entry_schema, self.noun = schema, noun

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        if isinstance(value, list):
            raise ValidationError("must be an object, keyed by name. A whole document is stored with PUT.")
        return {
            name: None if entry is None else _loaded(self.entry_schema, entry, f"{self.noun} {quoted(name)}")
            for name, entry in super()._deserialize(value).items()
        }


def _loaded(schema: type[Schema], entry: Any, place: str) -> dict[str, Any]:
    return validated(_instance(schema), entry, place=place)


@cache
def _instance(schema: type[Schema]) -> Schema:
    return schema()


def _table(description: str) -> BulkList:
    return BulkList(fields.Raw(metadata={"type": ["number", "array"]}), **optional(description))


def _by_state(description: str) -> BulkDict:
    return BulkDict(keys=Text(), values=Number(), metadata=about(description))


def _assignment(**settings: Any) -> BulkDict:
    return BulkDict(keys=Text(), values=fields.Raw(metadata=STATE), **settings)


class Described(Schema):
    title = Text(allow_none=True)
    description = Text(allow_none=True)


# Each field is read into the attribute of `Variable` that has its name, and written from it, in this order.
class VariableDocument(Schema):
    name = Text(required=True)
    states = States(**optional("By default, true and false."))
    title = Text(allow_none=True)
    description = Text(allow_none=True)
    position = Position(**optional("x and y in a drawing, y downwards."))
    intervals = NumberTuple(
        Number(allow_none=True),
        **optional("The states' bounds: one more than the states, null for an open end."),
    )
    values = NumberTuple(Number(), **optional("A number for each state."))
    role = Text(
        validate=validate.OneOf(ROLES), **optional("What `next-observation` asks about, or may ask for.")
    )
    cost = Number(**optional("Of observing it."))
    case_matters = Flag(**optional("A value must match a state's letter case, as after `case=keep`."))


VARIABLE_FIELDS = tuple(VariableDocument().fields)


class TableRow(Schema):
    given = _assignment(metadata=about("A state for each parent."))
    probabilities = _by_state("One state left out takes the remainder.")


# NaN is let through wherever a probability goes, to be refused as a fault of the model.
class NoisyOrGate(Schema):
    leak = Number(allow_nan=True, metadata=about("The chance of being on when no cause is. By default 0."))
    causes = fields.Dict(
        keys=Text(),
        values=Number(allow_nan=True),
        metadata=about("For each parent, the chance that it alone turns the variable on."),
    )


class NoisyMaxGate(Schema):
    absent = fields.Raw(
        required=True, metadata=about("The weakest state, first or last. It takes each remainder.", **STATE)
    )
    leak = _by_state("The chance of each state when no cause acts.")
    causes = fields.Dict(
        keys=Text(),
        values=BulkDict(keys=Text(), values=_by_state("The chance of drawing each state.")),
        metadata=about("By parent, then by its state. A parent state left out has no effect."),
    )


class DistributionDocument(Schema):
    parents = Names(allow_none=True)
    table = _table("A row for each combination of parent states, last fastest.")
    rows = Rows(TableRow, allow_none=True)
    outcomes = BulkList(
        fields.Raw(metadata={"type": [*STATE["type"], "null"]}),
        **optional("The certain state for each row of the table, or null for one that cannot occur."),
    )
    formula = Text(**optional("A proposition; the variable is true just when it holds."))
    noisy_or = fields.Nested(NoisyOrGate, allow_none=True)
    noisy_max = fields.Nested(NoisyMaxGate, allow_none=True)
    decision = Flag(**optional("It is chosen, knowing its parents and all that earlier decisions knew."))


def _time() -> Text:
    meaning = "`static` is one for all slices, `first` feeds slice 0, and `last` reads the last slice."
    return Text(validate=validate.OneOf(TIMES), **optional(f"{meaning} By default it repeats in each."))


def _transition(schema: type[Schema]) -> fields.Nested:
    return fields.Nested(schema, **optional("What holds from slice 1 on. It makes the network temporal."))


def _slices() -> fields.Integer:
    meaning = "How many slices of a temporal network the other queries see. By default 2."
    return fields.Integer(strict=True, validate=validate.Range(1, 2**53), **optional(meaning))


class TransitionArcs(Schema):
    parents = Names(**optional("In its own slice. By default those of slice 0, less any that are `first`."))
    previous = Names(**optional("Its parents in the slice before, which come after the others."))


class TransitionDocument(TransitionArcs, DistributionDocument):
    pass


class NodeDocument(DistributionDocument, VariableDocument):
    time = _time()
    transition = _transition(TransitionDocument)


class UtilityRow(Schema):
    given = _assignment(metadata=about("A state for each parent."))
    value = Number(required=True, allow_nan=True, metadata=about("The payoff."))


class PayoffsDocument(Schema):
    parents = Names(allow_none=True)
    table = _table("A payoff for each combination of parent states, last fastest.")
    rows = Rows(UtilityRow, allow_none=True)


class UtilityTransitionDocument(TransitionArcs, PayoffsDocument):
    pass


class UtilityDocument(PayoffsDocument, Described):
    name = Text(required=True)
    time = _time()
    transition = _transition(UtilityTransitionDocument)
    weight = Number(**optional("What it is multiplied by in the sum. By default 1."))
    position = Position(allow_none=True)


class ModelDocument(Described):
    normalize = Flag(**optional("The numbers are weights, to be rescaled."))


class NetworkDocument(ModelDocument):
    kind = Text(required=True, validate=validate.OneOf(["network"]))
    slices = _slices()
    variables = Variables(NodeDocument)
    utilities = Variables(UtilityDocument, "Utility", required=False, allow_none=True)
    structure_only = Flag(**optional("Tables may be left out, to be fitted later."))


class NodeEdit(NodeDocument):
    name = Text(metadata=about("The same as its key. It confirms that a new variable is meant."))


class UtilityEdit(UtilityDocument):
    name = Text(metadata=about("The same as its key. It confirms that a new utility is meant."))


class NetworkEdit(ModelDocument):
    slices = _slices()
    variables = Edits(NodeEdit, "Variable")
    utilities = Edits(UtilityEdit, "Utility")
    structure_only = Flag(**optional("Tables may be left out. By default, only if the base lacks some."))


class JointRow(Schema):
    assignment = _assignment(required=True)
    probability = Number(required=True, allow_nan=True)


class JointDocument(ModelDocument):
    kind = Text(required=True, validate=validate.OneOf(["joint"]))
    variables = Variables(VariableDocument)
    table = _table("Every cell, last variable fastest.")
    rows = Rows(JointRow, **optional("A row left out is 0."))
