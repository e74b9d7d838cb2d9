"""Naive Bayes classifiers, and those augmented with a tree. `learning.training` makes one from rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from beliefd.budget import BytesPer, Part, hold
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    Counts,
    Discrete,
    IgnoredColumn,
    NumericAttribute,
    TextAttribute,
    m_estimates,
)
from beliefd.model.classifier_tree import AUTO, NAIVE, Link, Ratios, States
from beliefd.model.distributions import CPT
from beliefd.model.network import Network, Node
from beliefd.model.probabilities import Floats
from beliefd.model.variable import Variable, VariableIndex

UNIFORM = "uniform"


@dataclass(frozen=True, eq=False)
class Classifier:
    """`attributes` has every column in order, the target among them."""

    kind: ClassVar[str] = "naive_bayes"

    target_name: str
    attributes: tuple[Attribute, ...]
    m: float | None = None
    # "fold", "keep", or None to refuse values that differ only in letter case.
    case: str | None = None
    # Rows with no class are stored too, and count here.
    row_count: int = 0
    # A hash of the rows that later rows can extend: see `data.dataset`.
    fingerprint: bytes = b""
    title: str | None = None
    description: str | None = None
    # The ignored column that holds the rows' weights.
    weight: str | None = None
    # In place of the classes' frequencies: UNIFORM, or a probability for each, in their order.
    class_prior: str | Mapping[str, float] | None = None
    # One of STRUCTURES. Any but the first has a link for each attribute that is learned from.
    structure: str = NAIVE
    tree: Mapping[str, Link] = field(default_factory=dict)
    # For each attribute with a parent: tallies by class, the parent's value and its own.
    pairs: Mapping[str, Counts] = field(default_factory=dict)
    # For `auto`, by attribute: a shift for each class and value that it had when it was tuned.
    shifts: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.attributes)

    @cached_property
    def classes(self) -> CategoricalAttribute:
        attribute = self.attributes[self.columns.index(self.target_name)]
        assert isinstance(attribute, CategoricalAttribute)
        return attribute

    @property
    def class_counts(self) -> Counts:
        return self.classes.counts[0]

    @property
    def class_probabilities(self) -> Floats:
        """With no evidence."""
        if self.class_prior is None:
            return self.classes.likelihoods(0)[0]
        if isinstance(self.class_prior, str):
            return np.full(len(self.class_counts), 1 / len(self.class_counts))
        return np.array(list(self.class_prior.values()))

    @cached_property
    def discrete(self) -> dict[str, Discrete]:
        """The attributes that have states. Bins are states only where they may have or be parents."""
        return {each.name: each for each in self._with_states if each is not self.classes}

    @cached_property
    def _with_states(self) -> list[Discrete]:
        return [
            each
            for each in self.attributes
            if (isinstance(each, CategoricalAttribute) and each.states)
            or (isinstance(each, BinnedAttribute) and self.structure != NAIVE)
        ]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The target and the discrete attributes, in column order."""
        return tuple(
            Variable(each.name, each.states, intervals=(None, *each.cuts, None))
            if isinstance(each, BinnedAttribute)
            else Variable(each.name, each.states, case_matters=self.case == "keep")
            for each in self._with_states
        )

    def parents_of(self, name: str) -> tuple[str, ...]:
        if name in self.pairs:
            return self.target_name, self._parent(name).name
        return () if name == self.target_name else (self.target_name,)

    def _parent(self, name: str) -> Discrete:
        parent = self.tree[name].parent
        assert parent is not None
        return self.discrete[parent]

    def pair_counts(self, name: str) -> Counts:
        """By class, the parent's state and the attribute's."""
        return self.pairs[name][:, self._parent(name).state_places][:, :, self.discrete[name].state_places]

    def pairs_by_place(self) -> dict[int, tuple[int, Counts]]:
        """Each child's parent and `pair_counts`, with places in `discrete` for names."""
        places = {name: place for place, name in enumerate(self.discrete)}
        return {
            places[name]: (places[self._parent(name).name], self.pair_counts(name)) for name in self.pairs
        }

    def shifts_of(self, name: str) -> Floats:
        """By class and value. Those that came after the tuning have 0."""
        shape = len(self.classes.states), len(self.discrete[name].values)
        if (tuned := self.shifts.get(name)) is None:
            return np.zeros(shape)
        return (
            tuned
            if tuned.shape == shape
            else np.pad(tuned, [(0, more) for more in np.subtract(shape, tuned.shape)])
        )

    def link_with_shifts(self, name: str) -> Link:
        """As a document gives it."""
        if name not in self.shifts:
            return self.tree[name]
        values = self.discrete[name].values
        named = {
            label: {value: shift for value, shift in zip(values, row, strict=False) if shift}
            for label, row in zip(self.classes.states, self.shifts[name].tolist(), strict=False)
            if any(row)
        }
        return replace(self.tree[name], shifts=named)

    @cached_property
    def network(self) -> Network:
        """The star around the target, with the arcs of any tree."""
        if self.structure == AUTO:
            tables = self._tuned_tables()
        else:
            tables = {name: self._counted_table(name) for name in self.discrete}
        tables[self.target_name] = self.class_probabilities
        nodes = (
            Node(each, self.parents_of(each.name), CPT(tables[each.name].reshape(-1, len(each.states))))
            for each in self.variables
        )
        return Network(tuple(nodes), self.title, self.description)

    def _counted_table(self, name: str) -> Floats:
        attribute = self.discrete[name]
        if name not in self.pairs:
            return m_estimates(attribute.counts, attribute.prior, self.m)
        pairs = self.pair_counts(name)
        return m_estimates(pairs, m_estimates(pairs.sum(axis=0), attribute.prior, self.m), self.m)

    def _tuned_tables(self) -> dict[str, Floats]:
        if not self.discrete:
            return {}
        ratios, tables = Ratios(States(list(self.discrete.values())), self.pairs_by_place()), {}
        for place, (name, attribute) in enumerate(self.discrete.items()):
            shifts = self.shifts_of(name)[:, attribute.state_places]
            tables[name] = np.exp(ratios.tuned_logs(place, self.tree[name], shifts))
        return tables

    @property
    def index(self) -> VariableIndex:
        return self.network.index

    @property
    def target_position(self) -> int:
        return self._with_states.index(self.classes)

    @cached_property
    def target(self) -> Variable:
        return self.variables[self.target_position]

    @cached_property
    def measurements(self) -> dict[str, NumericAttribute | TextAttribute]:
        """The attributes whose values become likelihoods on the class."""
        return {
            each.name: self._tuned(each) if isinstance(each, TextAttribute) else each
            for each in self.attributes
            if isinstance(each, NumericAttribute | TextAttribute) and each.name not in self.discrete
        }

    @property
    def texts(self) -> list[TextAttribute]:
        return [each for each in self.attributes if isinstance(each, TextAttribute)]

    def _tuned(self, text: TextAttribute) -> TextAttribute:
        if self.structure != AUTO or not text.words:
            return text
        # What is worked out once for each word takes less than two more classes would.
        hold(Part.MODEL, BytesPer.TUNED_WORD * (text.counts.class_count + 2) * len(text.words))
        return replace(text, tuned=Ratios(States([text]), {}).tuned_logs(0, self.tree[text.name])[:, 0])

    @cached_property
    def ignored(self) -> tuple[str, ...]:
        """The columns that say nothing: those set aside, and those that have had no value yet."""
        return tuple(
            attribute.name
            for attribute in self.attributes
            if isinstance(attribute, IgnoredColumn)
            or (isinstance(attribute, CategoricalAttribute) and not attribute.states)
        )

    @property
    def parameters(self) -> int:
        classes = len(self.classes.states)
        tables = (
            classes * (len(each.states) - 1) * (len(self._parent(name).states) if name in self.pairs else 1)
            for name, each in self.discrete.items()
        )
        return classes - 1 + sum(tables) + sum(each.parameters for each in self.measurements.values())

    def describe(self) -> dict[str, Any]:
        described = {variable.name: variable.describe(()) for variable in self.variables}
        columns = [
            {
                "name": attribute.name,
                "type": attribute.type,
                **described.get(attribute.name, {"states": ()}),
                "parents": () if isinstance(attribute, IgnoredColumn) else self.parents_of(attribute.name),
                **({"bins": attribute.cuts} if isinstance(attribute, BinnedAttribute) else {}),
            }
            for attribute in self.attributes
        ]
        settings = {"weight": self.weight, "class_prior": self.class_prior}
        given = {key: value for key, value in settings.items() if value is not None}
        return {"target": self.target_name, "structure": self.structure, **given, "variables": columns}
