"""How a classifier is to be trained, from a document's fields and from query parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from marshmallow import Schema, ValidationError, fields, post_load, validate

from beliefd.data.declarations import CASES, RESETTABLE, TYPES, Declaration, TrainingSettings, checked_states
from beliefd.data.json_text import load_value
from beliefd.data.options import Choice, TableOptions, split_names
from beliefd.errors import InvalidModel, InvalidRequest
from beliefd.formats.documents.reading import Members, numbers, numbers_by_state, with_remainder
from beliefd.formats.documents.schemas import Described, States
from beliefd.model.classifier import UNIFORM
from beliefd.model.classifier_tree import STRUCTURES, Link
from beliefd.model.names import first_repeat, folded, listed, quoted
from beliefd.model.probabilities import RowChecker
from beliefd.model.variable import NUMBER_TYPES, Variable
from beliefd.model.words import SPLITTERS
from beliefd.schemas import BulkList, Flag, Names, Number, Text, must_be, optional

LARGEST_TUNING = 1e6
TYPE_OF_LIST = {"numeric": "numeric", "categorical": "categorical", "text": "text", "ignore": "ignored"}
# What the settings that are both fields and query parameters mean.
ABOUT = {
    "target": "The column to predict.",
    "structure": "`naive` by default. `tan` links the attributes in a tree. `auto` also tunes the tables to "
    "predict the target.",
    "m": "The weight of the prior, in rows. By default the number of states.",
    "case": "Whether values that differ only in letter case are one state.",
    "numeric": "Columns to learn as Gaussian.",
    "categorical": "Columns to learn as states.",
    "text": "Columns to learn as bags of words.",
    "ignore": "Columns to store without learning from them.",
    "weight": "A column that says how many rows each one stands for, whole or not.",
    "class_prior": "In place of the classes' frequencies: `uniform`, or probabilities by class. As a "
    "parameter, JSON or `yes:0.1,no:0.9`.",
}


@dataclass(frozen=True)
class TrainingOptions(TableOptions):
    target: str | None = None
    structure: str | None = None
    m: float | None = None
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    title: str | None = None
    description: str | None = None
    class_prior: str | Mapping[str, float] | None = None


class ClassPrior(fields.Raw):
    """Its names and their sum are checked once the classes are known."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str | dict[str, float]:
        if isinstance(value, str) and folded(value) == UNIFORM:
            return UNIFORM
        try:
            prior = self._parsed(value) if isinstance(value, str) else value
        except ValueError:
            prior = None
        if not (isinstance(prior, dict) and prior and set(map(type, prior.values())) <= NUMBER_TYPES):
            raise ValidationError(must_be('"uniform", or probabilities by class such as {"yes": 0.1}', value))
        if not all(0 <= chance <= 1 for chance in prior.values()):
            raise ValidationError("must hold probabilities, from 0 to 1.")
        return {name: float(chance) for name, chance in prior.items()}

    def _parsed(self, text: str) -> Any:
        if text.lstrip().startswith("{"):
            return load_value(text.encode(), "class_prior")
        pairs = [pair.rsplit(":", 1) for pair in text.split(",")]
        if (repeat := first_repeat([pair[0] for pair in pairs])) is not None:
            raise ValidationError(f"names {quoted(repeat)} twice.")
        return {name: float(chance) for name, chance in pairs}


class AttributeDocument(Schema):
    type = Choice((*TYPES, "ignore"), "Inferred from the values if it is left out.", allow_none=True)
    states = States(allow_none=True)
    prior = fields.Raw(
        **optional(
            "The m-estimate's p, by state or in the order of `states`. By default uniform.",
            type=["object", "array"],
        )
    )
    bins = BulkList(Number(), **optional("Where to cut a numeric column, in place of a Gaussian."))
    words = Choice(
        list(SPLITTERS),
        "How a text is split. `simple` is for the exports of versions that use it.",
        allow_none=True,
    )
    inferred = Flag(**optional("Appends check that the type still fits, and `retrain` chooses bins afresh."))


class Shifts(fields.Raw):
    """There may be many, so they are checked in bulk."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, dict[str, float]]:
        rows: list[Any] = list(value.values()) if isinstance(value, dict) else [None]
        if not all(isinstance(row, dict) and set(map(type, row.values())) <= NUMBER_TYPES for row in rows):
            raise ValidationError(must_be('numbers by class and state, such as {"yes": {"sun": 0.5}}', value))
        if not all(abs(shift) <= LARGEST_TUNING for row in rows for shift in row.values()):
            raise ValidationError(f"must hold numbers from {-LARGEST_TUNING:g} to {LARGEST_TUNING:g}.")
        return {label: {state: shift + 0.0 for state, shift in row.items()} for label, row in value.items()}


class LinkDocument(Schema):
    parent = Text(**optional("The attribute that it depends on, beside the class."))
    weights = fields.List(
        Number(validate=validate.Range(0, LARGEST_TUNING)),
        validate=validate.Length(equal=2),
        **optional("For `auto`: the powers of the attribute's counts alone, and of those with its parent."),
    )
    shifts = Shifts(**optional("For `auto`: added to the logs, by class and state.", type="object"))

    @post_load
    def _link(self, given: Members, **_: Any) -> Link:
        weights = given.get("weights")
        return Link(given.get("parent"), weights and tuple(weights), given.get("shifts") or {})


class SettingsDocument(Described):
    target = Text(**optional(ABOUT["target"]))
    structure = Choice(STRUCTURES, ABOUT["structure"], allow_none=True)
    tree = fields.Dict(
        keys=Text(),
        values=fields.Nested(LinkDocument),
        **optional("By attribute, what `tan` or `auto` would otherwise choose. Exports have it."),
    )
    m = Number(allow_nan=True, **optional(ABOUT["m"]))
    case = Choice(CASES, ABOUT["case"], allow_none=True)
    numeric = Names(**optional(ABOUT["numeric"]))
    categorical = Names(**optional(ABOUT["categorical"]))
    text = Names(**optional(ABOUT["text"]))
    ignore = Names(**optional(ABOUT["ignore"]))
    weight = Text(**optional(ABOUT["weight"]))
    class_prior = ClassPrior(**optional(ABOUT["class_prior"], type=["object", "string"]))
    attributes = fields.Dict(keys=Text(), values=fields.Nested(AttributeDocument), allow_none=True)


def read_settings(document: Members, options: TrainingOptions, columns: Sequence[str]) -> TrainingSettings:
    """From what `SettingsDocument` has loaded. A query parameter wins over the field of the same name."""
    entries = document.get("attributes") or {}
    declarations = {name: _declaration(name, entry) for name, entry in entries.items()}
    listed_as: dict[str, str] = {}
    for key, type_name in TYPE_OF_LIST.items():
        for name in [*(document.get(key) or ()), *split_names(getattr(options, key), columns)]:
            if listed_as.setdefault(name, key) != key:
                raise InvalidRequest(f"{quoted(name)} is under both {listed_as[name]} and {key}. Keep one.")
            earlier = declarations.get(name, Declaration())
            kept = earlier if type_name == "categorical" else Declaration()
            declarations[name] = replace(kept, type=type_name, inferred=False)
    return TrainingSettings(
        options.target or document.get("target"),
        declarations,
        document.get("m") if options.m is None else options.m,
        options.case or document.get("case"),
        options.title or document.get("title"),
        options.description or document.get("description"),
        weight=options.weight or document.get("weight"),
        class_prior=options.class_prior or document.get("class_prior"),
        structure=options.structure or document.get("structure"),
        tree=document.get("tree"),
        reset=frozenset(key for key in RESETTABLE if key in document and document[key] is None),
    )


def _declaration(name: str, entry: Members) -> Declaration:
    place, inferred = f"Attribute {quoted(name)}", bool(entry.get("inferred"))
    type_name = "ignored" if entry.get("type") == "ignore" else entry.get("type")
    states, prior = entry.get("states"), entry.get("prior")
    if (bins := entry.get("bins")) is not None:
        _check_type(place, type_name, "numeric", "bins", states or prior)
        return Declaration("numeric", inferred=inferred, bins=_cuts(bins, place))
    if (words := entry.get("words")) is not None:
        _check_type(place, type_name, "text", "words", states or prior)
        return Declaration("text", words=words)
    if states is None and prior is None:
        return Declaration(type_name, inferred=inferred)
    if type_name not in (None, "categorical"):
        raise InvalidModel(f"{place} is {type_name}, so it has no states and no prior.", variable=name)
    if states is None:
        if not isinstance(prior, dict):
            raise InvalidRequest(f"{place} lists no states, so its 'prior' {must_be('an object', prior)}")
        states = prior
    variable = Variable(name, checked_states(list(states), place))
    return Declaration(
        "categorical", variable.states, None if prior is None else _prior(prior, variable, place)
    )


def _check_type(place: str, type_name: str | None, needed: str, field: str, states: Any) -> None:
    if states or type_name not in (None, needed):
        raise InvalidModel(f"{place} has {field!r}, so it must be {needed}, with no states and no prior.")


def _cuts(bins: list[Any], place: str) -> tuple[float, ...]:
    cuts = numbers(bins, f"{place}: 'bins'") + 0.0
    if not (cuts.ndim == 1 and np.isfinite(cuts).all() and (cuts[1:] > cuts[:-1]).all()):
        raise InvalidModel(f"{place}: 'bins' must list the cuts between bins, each above the one before.")
    return tuple(cuts.tolist())


def _prior(prior: Any, variable: Variable, place: str) -> tuple[float, ...]:
    place, size = f"{place}: 'prior'", len(variable.states)
    if isinstance(prior, list):
        row = numbers(prior, place)
    else:
        given = numbers_by_state(prior, variable, place)
        row = np.array(with_remainder(given, size) if len(given) >= size - 1 else [])
    if row.shape != (size,):
        raise InvalidModel(f"{place} needs a probability for each of {listed(variable.states)}.")
    return tuple(RowChecker().checked(row[None], lambda _: place, variable=variable.name)[0].tolist())
