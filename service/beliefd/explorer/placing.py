"""Asks Graphviz where boxes and arcs go. It is given sizes and numbers, never a user's text.

This imports nothing else of ours, so that it starts quickly as a program: `layout` runs it as one for large
graphs, because Graphviz holds the interpreter's lock and cannot be interrupted.
"""

import json
import math
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Its Linux wheel loads system libraries that a small server may lack, and only drawing should fail there.
try:
    import pygraphviz
except ImportError as error:
    IMPORT_FAILURE: str | None = str(error)
else:
    IMPORT_FAILURE = None

POINTS_PER_INCH = 72
SCREEN_SHAPE = 1.4
# Width over height, past which the graph is also tried from left to right.
TOO_WIDE = 2.6
# The limits on passes cost little in looks, and keep a thousand boxes under a second.
SETTINGS = "nodesep=0.25 ranksep=0.5 nslimit=4 nslimit1=4 mclimit=0.5 pack=14"
LEAVES_IN_A_RANK = 4
ARROW_HALF_WIDTH = 0.42
# Boxes times arcs. Past this, leading each arc round the boxes of a saved layout takes seconds.
MAX_DETOURS = 12_000
SHAPES = 'node [shape=box fixedsize=true label=""] edge [arrowsize=0.8]'

Point = tuple[float, float]
Pairs = Sequence[tuple[int, int]]


class Placement(NamedTuple):
    width: float
    height: float
    # Each box's top left corner.
    corners: list[Point]
    # Each arc's line and its arrowhead, as SVG path data.
    arrows: list[tuple[str, str]]


def place(sizes: Pairs, arcs: Pairs, across: Sequence[bool], centres: Sequence[Point] | None) -> Placement:
    """The arcs that go `across` time lie level where they can, so that time runs from left to right.

    Given the boxes' `centres`, only the arcs are left to place.
    """
    if centres:
        return _run("nop", _pinned_source(sizes, arcs, centres), sizes, arcs)
    placements = [_run("dot", _source(sizes, arcs, across, "TB"), sizes, arcs)]
    if arcs and not any(across) and len(sizes) > 8 and placements[0].width > TOO_WIDE * placements[0].height:
        placements.append(_run("dot", _source(sizes, arcs, across, "LR"), sizes, arcs))
    return min(placements, key=lambda each: max(each.width, SCREEN_SHAPE * each.height))


def _run(engine: str, source: str, sizes: Pairs, arcs: Pairs) -> Placement:
    graph = pygraphviz.AGraph(string=source)
    graph.layout(engine)
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return round(float(x) - left, 1), round(top - float(y), 1)

    centres = [point(graph.get_node(box).attr["pos"]) for box in range(len(sizes))]
    corners = [
        (x - width / 2, y - height / 2) for (x, y), (width, height) in zip(centres, sizes, strict=True)
    ]
    arrows = []
    for parent, child in arcs:
        tip, *curve = map(point, graph.get_edge(parent, child).attr["pos"].split())
        arrows.append(_arrow(curve, tip))
    graph.close()
    return Placement(right - left, top - bottom, corners, arrows)


def _arrow(curve: list[Point], tip: Point) -> tuple[str, str]:
    """A curve is its start, then three points for each cubic Bézier piece."""
    start, *rest = (f"{x},{y}" for x, y in curve)
    (x, y), (tip_x, tip_y) = curve[-1], tip
    across_x, across_y = (tip_y - y) * ARROW_HALF_WIDTH, (x - tip_x) * ARROW_HALF_WIDTH
    head = f"M{tip_x},{tip_y}L{x + across_x:.1f},{y + across_y:.1f} {x - across_x:.1f},{y - across_y:.1f}Z"
    return f"M{start}C{' '.join(rest)}", head


def _source(sizes: Pairs, arcs: Pairs, across: Sequence[bool], direction: str) -> str:
    lines = [f"{SETTINGS} rankdir={direction}" + ("" if arcs else " packmode=array_it")]
    lines += ["nodesep=0.5"] * any(across)
    lines += _boxes(sizes)
    for (parent, child), length, crosses_time in zip(arcs, _staggered_lengths(arcs), across, strict=True):
        lines.append(f"{parent} -> {child} [minlen={0 if crosses_time else length}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _pinned_source(sizes: Pairs, arcs: Pairs, centres: Sequence[Point]) -> str:
    lines = [
        f'splines={"true" if len(sizes) * len(arcs) <= MAX_DETOURS else "line"} esep="+7" sep="+9"',
        *_boxes(sizes),
    ]
    lines += [f'{box} [pos="{x:.1f},{-y:.1f}"]' for box, (x, y) in enumerate(centres)]
    lines += [f"{parent} -> {child}" for parent, child in arcs]
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _boxes(sizes: Pairs) -> Iterator[str]:
    yield SHAPES
    for box, (width, height) in enumerate(sizes):
        yield f"{box} [width={width / POINTS_PER_INCH:.4f} height={height / POINTS_PER_INCH:.4f}]"


def _staggered_lengths(arcs: Pairs) -> list[int]:
    """Spreads one parent's many leaves over several ranks, which would else be one long row."""
    degree = Counter(box for arc in arcs for box in arc)
    leaves = Counter(parent for parent, child in arcs if degree[child] == 1)
    placed: Counter[int] = Counter()
    lengths = []
    for parent, child in arcs:
        is_crowded = degree[child] == 1 and leaves[parent] > LEAVES_IN_A_RANK
        ranks = min(math.ceil(math.sqrt(leaves[parent] / 2)), 6) if is_crowded else 1
        lengths.append(1 + placed[parent] % ranks)
        placed[parent] += is_crowded
    return lengths


if __name__ == "__main__":
    # Ends this process even if the worker that started it is killed first.
    signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1]))
    json.dump(place(*json.load(sys.stdin)), sys.stdout)
