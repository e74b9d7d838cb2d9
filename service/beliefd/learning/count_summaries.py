"""A classifier's counts, by the names of its classes, attributes and values."""

from typing import Any

from beliefd.model.classifier import Classifier
from beliefd.model.classifier_attributes import (
    Attribute,
    BinnedAttribute,
    CategoricalAttribute,
    NumericAttribute,
    TextAttribute,
)


def shown_counts(model: Classifier) -> int:
    """About how many numbers `describe_counts` gives."""
    count = sum(len(text.counts.amounts) for text in model.texts)
    count += sum(each.size for each in (*model.pairs.values(), *model.shifts.values()))
    for attribute in model.attributes:
        if isinstance(attribute, CategoricalAttribute | BinnedAttribute):
            count += attribute.counts.size
        if isinstance(attribute, NumericAttribute):
            count += 3 * len(attribute.moments)
    return count


def describe_counts(model: Classifier) -> dict[str, Any]:
    classes = model.classes.states
    return {
        "target": model.target_name,
        "rows": model.row_count,
        "classes": dict(zip(classes, model.class_counts.tolist(), strict=True)),
        "attributes": {
            attribute.name: {"type": attribute.type, "counts": dict(zip(classes, rows, strict=True))}
            | _bins(attribute, classes)
            | _link(model, attribute.name)
            for attribute in model.attributes
            if attribute is not model.classes and (rows := _by_class(attribute))
        },
    }


def _bins(attribute: Attribute, classes: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(attribute, BinnedAttribute):
        return {}
    return {"bins": attribute.cuts, "bin_counts": dict(zip(classes, attribute.counts.tolist(), strict=True))}


def _link(model: Classifier, name: str) -> dict[str, Any]:
    described = model.link_with_shifts(name).describe() if name in model.tree else {}
    if name in model.pairs:
        states, parent_states = model.discrete[name].states, model.discrete[described["parent"]].states
        described["pair_counts"] = {
            label: {
                given: dict(zip(states, row, strict=True))
                for given, row in zip(parent_states, rows, strict=True)
            }
            for label, rows in zip(model.classes.states, model.pair_counts(name).tolist(), strict=True)
        }
    return described


def _by_class(attribute: Attribute) -> list[dict[str, Any]]:
    match attribute:
        case CategoricalAttribute():
            return [dict(zip(attribute.states, row, strict=True)) for row in attribute.counts.tolist()]
        case NumericAttribute(_, moments):
            gaussians = zip(moments, attribute.means.tolist(), attribute.variances.tolist(), strict=True)
            return [
                {"count": own.rows, "mean": mean, "variance": variance} for own, mean, variance in gaussians
            ]
        case TextAttribute(_, words, counts):
            return [
                dict(zip(map(words.__getitem__, own.tolist()), amounts.tolist(), strict=True))
                for own, amounts in counts.by_class()
            ]
    return []
