"""What a file or a request declares about a table's columns, and about how to learn from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from beliefd.data.dictionary import WHITE_SPACE
from beliefd.errors import InvalidModel, InvalidRequest, UnknownVariable
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    NumericAttribute,
    TextAttribute,
)
from beliefd.model.classifier_tree import NAIVE, Link
from beliefd.model.names import NameIndex, first_repeat, listed, quoted

TYPES = ("categorical", "numeric", "text", "ignored")
CASES = ("fold", "keep")
RESETTABLE = ("m", "case", "title", "description", "weight", "class_prior", "structure")
LARGEST_M = 1e15
USUAL_SPLITTING = "unicode"


@dataclass(frozen=True)
class Declaration:
    """A column's type, or None to infer it. `prior` follows `states`."""

    type: str | None = None
    states: tuple[str, ...] | None = None
    prior: tuple[float, ...] | None = None
    inferred: bool = False
    # A numeric column's cuts, or None for a Gaussian. If it `is_open`, its values decide between the two.
    bins: tuple[float, ...] | None = None
    is_open: bool = False
    # How a text is split, if not in the usual way.
    words: str | None = None


# Numbers, of whatever shape they turn out to have.
OPEN_NUMBERS = Declaration("numeric", inferred=True, is_open=True)
IGNORED = Declaration("ignored")


@dataclass(frozen=True)
class TrainingSettings:
    """None leaves a setting as it was, or at its default."""

    target: str | None = None
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    m: float | None = None
    case: str | None = None
    title: str | None = None
    description: str | None = None
    # The column of the rows' weights.
    weight: str | None = None
    # UNIFORM, or probabilities by class.
    class_prior: str | Mapping[str, float] | None = None
    # One of STRUCTURES, and the attributes' links if they are not to be chosen.
    structure: str | None = None
    tree: Mapping[str, Link] | None = None
    # Those of `RESETTABLE` that go back to their defaults instead of staying as they were.
    reset: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.m is not None and not (math.isfinite(self.m) and 0 <= self.m <= LARGEST_M):
            raise InvalidModel(f"m must be from 0, for no smoothing, to {LARGEST_M:g}, but is {self.m:g}.")

    def spelled_as(self, columns: Sequence[str]) -> "TrainingSettings":
        """With every name as the columns spell it."""
        index = NameIndex(columns)
        declarations: dict[str, Declaration] = {}
        target = None if self.target is None else column_named(self.target, index)
        for given, declaration in self.declarations.items():
            if (name := column_named(given, index)) in declarations:
                raise InvalidRequest(f"The column {quoted(name)} is declared twice. Keep one.")
            declarations[name] = declaration
        if (weight := None if self.weight is None else column_named(self.weight, index)) is not None:
            declarations[weight] = declarations.get(weight, IGNORED)
        return replace(self, target=target, declarations=declarations, weight=weight)

    def reopened(self) -> "TrainingSettings":
        """Without what earlier training chose for itself: bins, the tree, and how to split words."""
        declarations = {
            name: OPEN_NUMBERS if each.type == "numeric" and each.inferred else replace(each, words=None)
            for name, each in self.declarations.items()
        }
        return replace(self, declarations=declarations, tree=None)

    def over(self, base: "TrainingSettings", columns: Sequence[str]) -> "TrainingSettings":
        """These settings, with the base's wherever these are silent."""
        own, base = self.spelled_as(columns), base.spelled_as(columns)
        declarations = {**base.declarations, **own.declarations}
        target = own.target or base.target
        # A column that becomes the target loses a type, or a prior, that no target can have.
        if target and target in base.declarations and target not in own.declarations:
            declarations[target] = Declaration(states=declarations[target].states)
        kept = {
            key: getattr(base, key)
            for key in RESETTABLE
            if getattr(own, key) is None and key not in own.reset
        }
        if target != base.target:
            kept.pop("class_prior", None)
        return replace(own, target=target, declarations=declarations, **kept)


def column_named(name: str, index: NameIndex) -> str:
    if (position := index.find(name)) is None:
        near = index.near(name)
        hint = f"Did you mean {listed(near)}?" if near else f"The columns are {listed(index.names)}."
        raise UnknownVariable(f"There is no column {quoted(name)}. {hint}", near_matches=near)
    return index.names[position]


def settings_of(model: Classifier) -> TrainingSettings:
    """The settings under which the model's rows give that same model."""
    declarations = {attribute.name: declaration_of(attribute) for attribute in model.attributes}
    return TrainingSettings(
        model.target_name,
        declarations,
        model.m,
        model.case,
        model.title,
        model.description,
        weight=model.weight,
        class_prior=model.class_prior,
        structure=None if model.structure == NAIVE else model.structure,
        tree=None
        if model.structure == NAIVE
        else {name: model.link_with_shifts(name) for name in model.tree},
    )


def declaration_of(attribute: Attribute) -> Declaration:
    match attribute:
        case CategoricalAttribute():
            states = attribute.states if attribute.states_declared else None
            return Declaration(attribute.type, states, attribute.prior, attribute.inferred)
        case BinnedAttribute():
            return Declaration(attribute.type, inferred=attribute.inferred, bins=attribute.cuts)
        case NumericAttribute():
            return Declaration(attribute.type, inferred=attribute.inferred)
        case TextAttribute() if attribute.splitting != USUAL_SPLITTING:
            return Declaration(attribute.type, words=attribute.splitting)
    return Declaration(attribute.type)


def checked_states(texts: list[str], place: str) -> tuple[str, ...]:
    states = tuple(text.strip(WHITE_SPACE) for text in texts)
    if not states or "" in states:
        raise InvalidModel(f"{place} needs at least one state, and none can be empty, which means missing.")
    if (repeat := first_repeat(states)) is not None:
        raise InvalidModel(f"{place} lists the state {quoted(repeat)} twice.")
    return states
