"""What there is to draw: a box for each variable and utility, and the arcs between them."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from beliefd.engine.compile import CompiledModel
from beliefd.model.classifier import Classifier
from beliefd.model.network import Utility
from beliefd.model.temporal import TemporalNetwork, in_slice
from beliefd.model.variable import Variable
from beliefd.queries.conditions import class_position


class Box(NamedTuple):
    # Its place in the model's summary, among the variables or the utilities.
    place: int
    name: str
    # Its title, if it has one.
    label: str
    states: Sequence[str]
    # "numeric" or "text" for a classifier's attribute that has a value instead of states.
    measured: str | None = None
    # Parents and children that lie outside the drawing.
    hidden_neighbours: int = 0
    kind: Literal["chance", "decision", "utility"] = "chance"
    # The slice of time that it is in, if it repeats.
    slice: int | None = None
    # Where its author put it.
    position: tuple[float, float] | None = None
    has_mean: bool = False


class Diagram(NamedTuple):
    boxes: list[Box]
    # Parent and child, as positions in `boxes`.
    arcs: list[tuple[int, int]]

    def crosses_time(self, parent: int, child: int) -> bool:
        before, after = self.boxes[parent].slice, self.boxes[child].slice
        return None not in (before, after) and before != after


def labels_of(compiled: CompiledModel) -> dict[str, str]:
    """By name, for those with a title. A title that could mean another has the name after it."""
    parts: list[Variable | Utility] = [
        *compiled.variables,
        *(compiled.network.utilities if compiled.network else ()),
    ]
    titles = {
        each.name: each.title
        for each in parts
        if each.title and each.title.strip() and each.title != each.name
    }
    uses = Counter([*titles.values(), *(each.name for each in parts)] if titles else ())
    return {name: f"{title} ({name})" if uses[title] > 1 else title for name, title in titles.items()}


def whole_diagram(compiled: CompiledModel) -> Diagram:
    labels = labels_of(compiled)

    def box_of(place: int, part: Variable | Utility, states: Sequence[str]) -> Box:
        label = " ".join(labels.get(part.name, part.name).split())
        return Box(place, part.name, label, states, position=part.position)

    boxes = [
        box_of(place, each, each.states)._replace(has_mean=each.is_measured and compiled.target is None)
        for place, each in enumerate(compiled.variables)
    ]
    parents_of = compiled.network.parent_positions if compiled.network else ()
    arcs = [(parent, child) for child, parents in enumerate(parents_of) for parent in parents]
    for name, attribute in compiled.measurements.items():
        arcs.append((class_position(compiled), len(boxes)))
        boxes.append(Box(len(boxes), name, name, (), attribute.type))
    if isinstance(compiled.model, Classifier):
        # Its summary is in the order of its columns, whatever their types.
        places = {each.name: place for place, each in enumerate(compiled.model.attributes)}
        boxes = [box._replace(place=places[box.name]) for box in boxes]
    if network := compiled.network:
        for decision in network.decisions:
            boxes[decision] = boxes[decision]._replace(kind="decision", has_mean=False)
        for place, utility in enumerate(network.utilities):
            arcs += [(compiled.index.exact[parent], len(boxes)) for parent in utility.parents]
            boxes.append(box_of(place, utility, ())._replace(kind="utility"))
    if isinstance(model := compiled.model, TemporalNetwork):
        names = {*model.index.names, *(each.name for each in model.utilities)}.difference(model.times)
        slices = {in_slice(name, number): number for name in names for number in range(model.slices)}
        boxes = [box._replace(slice=slices.get(box.name)) for box in boxes]
    return Diagram(boxes, arcs)


def neighbourhood(diagram: Diagram, focus: Collection[str], depth: int) -> Diagram:
    """The boxes within `depth` arcs of any in `focus`, whichever way the arcs point.

    They lose their saved positions, which may be far apart.
    """
    neighbours: list[list[int]] = [[] for _ in diagram.boxes]
    for parent, child in diagram.arcs:
        neighbours[parent].append(child)
        neighbours[child].append(parent)
    frontier = {position for position, box in enumerate(diagram.boxes) if box.name in focus}
    reached = set(frontier)
    while frontier and depth:
        frontier = {other for position in frontier for other in neighbours[position]} - reached
        reached |= frontier
        depth -= 1
    kept = {old: new for new, old in enumerate(sorted(reached))}
    boxes = [
        diagram.boxes[old]._replace(
            hidden_neighbours=sum(other not in kept for other in neighbours[old]), position=None
        )
        for old in kept
    ]
    arcs = [(kept[parent], kept[child]) for parent, child in diagram.arcs if parent in kept and child in kept]
    return Diagram(boxes, arcs)
