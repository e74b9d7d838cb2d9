"""Naive Bayes classifiers. `learning.training` makes one from rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    Counts,
    IgnoredColumn,
    NumericAttribute,
    TextAttribute,
)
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
    def variables(self) -> tuple[Variable, ...]:
        """The target and the categorical attributes, in column order."""
        return tuple(
            Variable(attribute.name, attribute.states, case_matters=self.case == "keep")
            for attribute in self._with_states
        )

    @cached_property
    def network(self) -> Network:
        """The star around the target."""
        nodes = (
            Node(variable, (), CPT(self.class_probabilities[None]))
            if attribute is self.classes
            else Node(variable, (self.target_name,), CPT(attribute.likelihoods(self.m)))
            for variable, attribute in zip(self.variables, self._with_states, strict=True)
        )
        return Network(tuple(nodes), self.title, self.description)

    @property
    def _with_states(self) -> list[CategoricalAttribute]:
        return [each for each in self.attributes if isinstance(each, CategoricalAttribute) and each.states]

    @property
    def index(self) -> VariableIndex:
        return self.network.index

    @property
    def target_position(self) -> int:
        return self.index.exact[self.target_name]

    @cached_property
    def target(self) -> Variable:
        return self.variables[self.target_position]

    @cached_property
    def measurements(self) -> dict[str, NumericAttribute | TextAttribute]:
        """The attributes whose values become likelihoods on the class."""
        return {
            attribute.name: attribute
            for attribute in self.attributes
            if isinstance(attribute, NumericAttribute | TextAttribute)
        }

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
        return self.network.parameters + sum(attribute.parameters for attribute in self.measurements.values())

    def describe(self) -> dict[str, Any]:
        numbers = {variable.name: variable.named_numbers() for variable in self.variables}
        columns = [
            {
                "name": attribute.name,
                "type": attribute.type,
                "states": list(attribute.states) if isinstance(attribute, CategoricalAttribute) else [],
                "parents": []
                if attribute is self.classes or isinstance(attribute, IgnoredColumn)
                else [self.target_name],
                **({"bins": attribute.cuts} if isinstance(attribute, BinnedAttribute) else {}),
                **numbers.get(attribute.name, {}),
            }
            for attribute in self.attributes
        ]
        settings = {"weight": self.weight, "class_prior": self.class_prior}
        given = {key: value for key, value in settings.items() if value is not None}
        return {"target": self.target_name, **given, "variables": columns}
