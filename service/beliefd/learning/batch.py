"""One upload's rows on their way into a classifier: checked, counted and hashed."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from beliefd.caller import check_caller
from beliefd.data.dataset import Cells, DataSet, text_cells, text_word
from beliefd.data.doubts import Doubts
from beliefd.data.kernels import Codes, code_type
from beliefd.data.states import Assigned, assign_states
from beliefd.data.table import Table
from beliefd.data.weights import are_counts, repeated_rows, without_weightless
from beliefd.errors import AmbiguousInput, InvalidModel, TooLarge
from beliefd.learning.column_types import check_inferred_numbers, check_inferred_states, check_not_row_numbers
from beliefd.learning.counts import ClassCounter
from beliefd.learning.kernels import find_bins
from beliefd.learning.plain_numbers import plainly, read_numbers, with_plain_numbers
from beliefd.limits import Limits
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    Discrete,
    NumericAttribute,
    TextAttribute,
)
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.variable import state_key

MAX_CLASSES = 10_000
MAX_WARNINGS = 30


@dataclass(frozen=True)
class Trained:
    """`table` has the rows as they were given, but with numbers in their plain spelling."""

    model: Classifier
    table: Table
    # Its chunks are those to store.
    data_set: DataSet
    warnings: list[str]


def first_warnings(warnings: list[str]) -> list[str]:
    more = len(warnings) - MAX_WARNINGS
    return [*warnings[:MAX_WARNINGS], f"There are {more:,} more warnings."] if more > 0 else warnings


class TrainingBatch:
    """Rows with no class or no weight are stored, but not learned from.

    Checks go on past a fault, to find the others.
    """

    def __init__(
        self,
        table: Table,
        target: CategoricalAttribute,
        case: str | None,
        guessed: set[str],
        doubts: Doubts,
        *,
        appending: bool,
    ) -> None:
        table = with_plain_numbers(table, [name for name in table.names if name in guessed], doubts)
        self.table, self.case, self.appending, self._doubts = table, case, appending, doubts
        self.warnings = list(table.warnings)
        # The columns whose types no one has vouched for.
        self.guessed = guessed
        self._numbers: dict[str, Floats] = {}
        self._bins: dict[tuple[str, tuple[float, ...]], Codes] = {}
        self._states: dict[CategoricalAttribute, Codes] = {}
        # Columns often have the same few states.
        self._state_word = lru_cache(lambda value: text_word(state_key(value)))
        self.classes = self._assign(target, without_weightless(table))
        if len(self.classes.states) > MAX_CLASSES:
            raise TooLarge(
                f"The target {quoted(target.name)} has {len(self.classes.states):,} different values; the "
                f"limit is {MAX_CLASSES:,} classes. Check that it is the right column."
            )
        is_unlabelled = self.classes.codes < 0
        counting = np.arange(table.height) if table.weights is None else np.flatnonzero(table.weights)
        unlabelled = counting[is_unlabelled]
        is_whole = len(counting) == table.height and not len(unlabelled)
        self._rows = slice(None) if is_whole else counting[~is_unlabelled]
        self.labelled = table if is_whole else table.take(self._rows)
        # The class of each of those rows.
        self.labels = self.classes.codes if is_whole else self.classes.codes[~is_unlabelled]
        if len(unlabelled):
            self.warnings.append(
                f"{len(unlabelled):,} {'row has' if len(unlabelled) == 1 else 'rows have'} no class in "
                f"{quoted(target.name)} (first in {table.place(unlabelled[0])}): stored, but not learned "
                "from."
            )

    def labelled_numbers(self, name: str) -> Floats:
        """All missing if the column is at fault."""
        if name not in self._numbers:
            with self._doubts.noted():
                self._numbers[name] = read_numbers(self.table, name, appending=self.appending)
        if name not in self._numbers:
            self._numbers[name] = np.full(self.table.height, np.nan)
        return self._numbers[name][self._rows]

    def codes(self, attribute: Discrete) -> Codes:
        """Each labelled row's bin, or its place among values that include the rows'. -1 is missing."""
        name = attribute.name
        if isinstance(attribute, BinnedAttribute):
            if (key := (name, attribute.cuts)) not in self._bins:
                bins = np.zeros(self.labelled.height, np.int32)
                find_bins(np.array(attribute.cuts, np.float64), self.labelled_numbers(name), bins)
                self._bins[key] = bins.astype(code_type(len(attribute.cuts) + 1))
            return self._bins[key]
        if attribute not in self._states:
            known, declared = attribute.values, attribute.states_declared
            assigned = assign_states(self.labelled, name, known, case=self.case, declared=declared)
            self._states[attribute] = assigned.codes
        return self._states[attribute]

    def added_to(self, model: Classifier, limits: Limits) -> Trained:
        counted = self.counted(model, limits)
        self._check_guesses(model, counted)
        self._doubts.refuse_any()
        if model.weight is not None and self.table.weights is not None:
            self._numbers[model.weight] = self.table.weights.astype(np.float64)
        cells = [self._cells(attribute) for attribute in model.attributes]
        plain = {name: plainly(self.table.columns[name], numbers) for name, numbers in self._numbers.items()}
        table = replace(self.table, columns={**self.table.columns, **plain})
        data_set = DataSet.of(model).extended(table, cells)
        warnings = first_warnings(self.warnings)
        return Trained(replace(counted, fingerprint=data_set.fingerprint), table, data_set, warnings)

    def counted(self, model: Classifier, limits: Limits) -> Classifier:
        counter = self._counter(limits)
        attributes: list[Attribute] = []
        for attribute in model.attributes:
            check_caller()
            match attribute:
                case CategoricalAttribute(name) if name == model.target_name:
                    attribute = counter.target(attribute, self.classes.states)
                case CategoricalAttribute():
                    assigned = self._assign(attribute, self.labelled)
                    attribute = counter.categorical(attribute, assigned)
                    self._states[attribute] = assigned.codes
                case BinnedAttribute(name):
                    attribute = counter.binned(attribute, self.labelled_numbers(name), self.codes(attribute))
                case NumericAttribute(name):
                    attribute = counter.numeric(attribute, self.labelled_numbers(name))
                case TextAttribute(name):
                    attribute = counter.text(attribute, self.labelled.columns[name])
            attributes.append(attribute)
        counted = replace(model, attributes=tuple(attributes), row_count=model.row_count + self.table.height)
        return self.with_pairs(counted, limits) if model.pairs else counted

    def with_pairs(self, model: Classifier, limits: Limits) -> Classifier:
        """Counts each attribute together with its parent, once both have been counted alone."""
        counter, pairs = self._counter(limits), {}
        for name, link in model.tree.items():
            if link.parent is not None:
                both = (model.discrete[name], model.discrete[link.parent])
                assigned = (Assigned(each.values, self.codes(each)) for each in both)
                pairs[name] = counter.pairs(name, model.pairs.get(name), *assigned)
        return replace(model, pairs=pairs)

    def _counter(self, limits: Limits) -> ClassCounter:
        return ClassCounter(self.labels, len(self.classes.states), limits, self.labelled.weights)

    def _assign(self, attribute: CategoricalAttribute, table: Table) -> Assigned:
        name, known, declared = attribute.name, attribute.values, attribute.states_declared
        column = table.columns[name]
        try:
            assigned = assign_states(table, name, known, case=self.case, declared=declared)
        except AmbiguousInput as problem:
            self._doubts.add(problem)
            assigned = assign_states(table, name, known, case="keep")
        if declared and (new := assigned.states[len(known) :]):
            found = (
                f"In {table.place(column.first_row(new[0]) or 0)}, {quoted(name)} holds {quoted(new[0])}, "
                f"which is not among its declared states, {listed(known)}."
            )
            if not self.appending or attribute.prior is not None:
                way = "retrain with a prior that covers it" if self.appending else "add it to the states"
                self._doubts.add(InvalidModel(f"{found} Correct it, or {way}.", variable=name))
            self.warnings.append(f"{found} The states now include {listed(new)}.")
        return assigned

    def _check_guesses(self, before: Classifier, after: Classifier) -> None:
        grown = [
            new
            for old, new in zip(before.attributes, after.attributes, strict=True)
            if isinstance(old, CategoricalAttribute) and isinstance(new, CategoricalAttribute)
            if new.name in self.guessed and len(new.values) > len(old.values)
        ]
        # Fractions are no evidence that a value recurs, so rows that have them count once each, on average.
        rows, weights = after.class_counts.sum().item(), self.table.weights
        has_fractions = rows % 1 or not (weights is None or are_counts(weights))
        scale = min(after.row_count / rows, sys.float_info.max) if has_fractions else 1.0
        copies = repeated_rows(None if has_fractions or not self.guessed else weights)
        if grown:
            self.warnings += check_inferred_states(
                grown, self.table, self._doubts, scale, appending=self.appending
            )
        for name, numbers in self._numbers.items():
            if name in self.guessed:
                with self._doubts.noted():
                    self.warnings += check_inferred_numbers(name, numbers[copies])
        first, *others = after.attributes
        if isinstance(first, NumericAttribute) and first.name in self.guessed and len(others) > 1:
            with self._doubts.noted():
                check_not_row_numbers(first, self._numbers[first.name][copies])
        classes, rows = len(after.classes.states), round(rows * scale)
        if not self.appending and classes > max(20, rows / 2):
            self.warnings.append(
                f"The target {quoted(after.target_name)} has {classes:,} classes in {rows:,} rows. Check "
                "that it is the right column."
            )

    def _cells(self, attribute: Attribute) -> Cells:
        if attribute.name in self._numbers:
            return self._numbers[attribute.name], None
        values, codes = self.table.columns[attribute.name].distinct
        is_categorical = isinstance(attribute, CategoricalAttribute)
        return text_cells(map(self._state_word if is_categorical else text_word, values), codes)
