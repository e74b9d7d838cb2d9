"""Classifiers: their settings and tallies. The rows are stored apart, as chunks.

A field that format 1 lacked is left out wherever it says what that format meant, so that no digest changes.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

import numpy as np

from beliefd.data.weights import LARGEST_COUNT, are_counts, whole_if_possible
from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    IgnoredColumn,
    Moments,
    NumericAttribute,
    TextAttribute,
)
from beliefd.model.classifier_tree import AUTO, NAIVE, Link
from beliefd.model.word_counts import WordCounts
from beliefd.store.codecs.variable import Arrays, Structure

# Past this, a text column is stored without its zeros. Those of format 1, split simply, never were.
MOST_CELLS_IN_FULL = 1 << 14
SPARSE_PARTS = ("sizes", "classes", "amounts")


def encode(model: Classifier) -> tuple[Structure, Arrays]:
    columns: list[Structure] = []
    sparse: Arrays = {}
    tallies = []
    for attribute in model.attributes:
        column: Structure = {"name": attribute.name, "type": attribute.type}
        match attribute:
            case CategoricalAttribute(_, values, counts, states_declared, prior, inferred):
                column |= {
                    "values": values,
                    "declared": states_declared,
                    "prior": prior,
                    "inferred": inferred,
                }
                tallies.append(counts.ravel())
            case TextAttribute(_, words, counts, splitting):
                column["words"] = words
                if splitting != "simple":
                    column["splitting"] = splitting
                if splitting == "simple" or counts.cell_count <= MOST_CELLS_IN_FULL:
                    tallies.append(counts.table().ravel())
                else:
                    sparse |= {f"{part} {len(columns)}": getattr(counts, part) for part in SPARSE_PARTS}
            case NumericAttribute(_, moments, inferred):
                column["moments"] = [[_exact(own.count), str(own.total), str(own.squares)] for own in moments]
                if not inferred:
                    column["declared"] = True
                if isinstance(attribute, BinnedAttribute):
                    column["cuts"] = attribute.cuts
                    tallies.append(attribute.counts.ravel())
            case IgnoredColumn():
                pass
            case _:
                assert_never(attribute)
        columns.append(column)
    structure: Structure = {
        "title": model.title,
        "description": model.description,
        "target": model.target_name,
        "m": None if model.m is None else model.m + 0.0,
        "case": model.case,
        "row_count": model.row_count,
        "class_count": len(model.classes.values),
        "columns": columns,
    }
    settings = {"weight": model.weight, "class_prior": model.class_prior}
    structure |= {key: value for key, value in settings.items() if value is not None}
    arrays = {
        "tallies": whole_if_possible(np.concatenate(tallies)) if model.weight else np.concatenate(tallies),
        "fingerprint": np.frombuffer(model.fingerprint, np.uint8),
        **sparse,
    }
    if model.structure != NAIVE:
        tree = {name: link.describe() for name, link in model.tree.items()}
        structure |= {"structure": model.structure, "tree": tree}
        arrays["pairs"] = _narrowed(np.concatenate([np.empty(0, np.int64), *model.pairs.values()], axis=None))
    if model.structure == AUTO:
        arrays["shifts"] = np.concatenate([np.empty(0), *map(model.shifts_of, model.discrete)], axis=None)
    return structure, arrays


def _narrowed(tallies: np.ndarray) -> np.ndarray:
    """Pairs have many cells, each with few rows."""
    tallies = whole_if_possible(tallies) if tallies.dtype.kind == "f" else tallies
    return tallies.astype(np.min_scalar_type(tallies.max(initial=0))) if are_counts(tallies) else tallies


def _exact(count: int | Fraction) -> int | str:
    return int(count) if count.denominator == 1 and count < LARGEST_COUNT else str(count)


def decode(structure: Structure, arrays: Arrays) -> Classifier:
    attributes: list[Attribute] = []
    tallies, widths = arrays["tallies"], {}
    for position, column in enumerate(structure["columns"]):
        if f"sizes {position}" in arrays:
            counts = WordCounts(
                structure["class_count"], *(arrays[f"{part} {position}"] for part in SPARSE_PARTS)
            )
            attributes.append(
                TextAttribute(column["name"], tuple(column["words"]), counts, column["splitting"])
            )
            continue
        height = 1 if column["name"] == structure["target"] else structure["class_count"]
        width = widths[column["name"]] = (
            len(column["cuts"]) + 1
            if "cuts" in column
            else len(column.get("values") or column.get("words") or ())
        )
        attributes.append(_attribute(column, tallies[: height * width].reshape(height, width)))
        tallies = tallies[height * width :]
    tree = {
        name: Link(link.get("parent"), tuple(link.get("weights", ())) or None)
        for name, link in structure.get("tree", {}).items()
    }
    tallies, class_count = arrays.get("pairs", tallies), structure["class_count"]
    pairs = _parted(
        tallies.astype(np.int64) if tallies.dtype.kind == "u" else tallies,
        {
            name: (class_count, widths[link.parent], widths[name])
            for name, link in tree.items()
            if link.parent is not None
        },
    )
    model = Classifier(
        structure["target"],
        tuple(attributes),
        structure["m"],
        structure["case"],
        structure["row_count"],
        arrays["fingerprint"].tobytes(),
        structure["title"],
        structure["description"],
        weight=structure.get("weight"),
        class_prior=structure.get("class_prior"),
        structure=structure.get("structure", NAIVE),
        tree=tree,
        pairs=pairs,
    )
    if "shifts" not in arrays:
        return model
    return replace(
        model,
        shifts=_parted(arrays["shifts"], {name: (class_count, widths[name]) for name in model.discrete}),
    )


def _parted(numbers: np.ndarray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    parts = {}
    for name, shape in shapes.items():
        parts[name], numbers = numbers[: math.prod(shape)].reshape(shape), numbers[math.prod(shape) :]
    return parts


def _attribute(column: Structure, tallies: np.ndarray) -> Attribute:
    name = column["name"]
    match column["type"]:
        case "categorical":
            prior = None if column["prior"] is None else tuple(column["prior"])
            values = tuple(column["values"])
            return CategoricalAttribute(name, values, tallies, column["declared"], prior, column["inferred"])
        case "text":
            return TextAttribute(
                name, tuple(column["words"]), WordCounts.of_table(tallies), column.get("splitting", "simple")
            )
        case "numeric":
            moments = [
                Moments(
                    Fraction(count) if isinstance(count, str) else count, Fraction(total), Fraction(squares)
                )
                for count, total, squares in column["moments"]
            ]
            if "cuts" in column:
                cuts = tuple(column["cuts"])
                return BinnedAttribute(name, tuple(moments), "declared" not in column, cuts, tallies)
            return NumericAttribute(name, tuple(moments), "declared" not in column)
    return IgnoredColumn(name)
