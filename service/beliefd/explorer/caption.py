"""Says what a picture's numbers answer, so that it still does once it is saved or pasted."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from beliefd.engine.compile import CompiledModel
from beliefd.explorer.beliefs import is_measurement
from beliefd.explorer.diagram import Diagram, labels_of
from beliefd.model.domains import Ignored, Labels, UnseenValue, alternatives
from beliefd.queries.answers import Fields

# Of a model's title, or of a text that is classified.
MAX_CHARACTERS = 300


def caption_of(compiled: CompiledModel, diagram: Diagram, request: Fields, version: str) -> list[str]:
    """The version, and then a paragraph for each kind of condition. The request has been checked."""
    facts = [version, _opening(compiled.model.title or "")]
    drawn = sum(box.kind != "utility" for box in diagram.boxes)
    if drawn < (whole := len(compiled.variables) + len(compiled.measurements)):
        facts.append(f"{drawn:,} of {whole:,} variables")
    if slices := getattr(compiled.model, "slices", None):
        facts.append(f"unrolled to {slices:,} slice{'s' * (slices > 1)}")
    if not compiled.has_numbers:
        paragraphs = ["No probabilities yet."]
    else:
        paragraphs = list(_conditions(compiled, request)) or ["Nothing is observed."]
    return [" · ".join(filter(None, facts)), *paragraphs]


def _conditions(compiled: CompiledModel, request: Fields) -> Iterator[str]:
    index, labels = compiled.index, labels_of(compiled)
    for field, heading in (("evidence", "Evidence"), ("likelihood", "Likelihood"), ("do", "Set by do")):
        parts = []
        for name, value in (request.get(field) or {}).items():
            position = index.column(name)
            label = labels.get(index.names[position], index.names[position])
            if field == "likelihood":
                variable = compiled.variables[position]
                weights = (
                    f"{variable.states[variable.state(each)]} {value[each]}"
                    for each in sorted(value, key=variable.state)
                )
                parts.append(f"{label} ({', '.join(weights)})")
            elif value is not None and (values := list(_values(compiled, position, value))):
                parts.append(f"{label} = {' or '.join(values)}")
        if parts:
            yield f"{heading}: {'; '.join(parts)}"
    if (given := request.get("given")) is not None:
        yield f"Given: {given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)}"


def _values(compiled: CompiledModel, position: int, value: Any) -> Iterator[str]:
    """As they were read, and only those that counted."""
    domain = compiled.domains[position]
    if isinstance(domain, Labels):
        for each in alternatives(domain.variable.name, value):
            with suppress(UnseenValue):
                if (state := domain.parse(each)) is not None:
                    name = domain.variable.states[state]
                    yield f"{each} ({name})" if is_measurement(domain.variable, each) else name
    elif not isinstance(domain, Ignored) and (measured := domain.parse(value)) is not None:
        yield f"“{_opening(measured)}”" if isinstance(measured, str) else f"{measured:.15g}"


def _opening(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}…"
