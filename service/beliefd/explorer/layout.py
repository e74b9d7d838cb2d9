"""Lays a diagram out once for each version, in bounded time and without holding up other requests."""

import graphlib
import signal
import sys
import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import orjson
from cachetools import LRUCache

from beliefd.budget import Budget
from beliefd.caller import run_while_wanted
from beliefd.errors import NotInstalled, TooComplex
from beliefd.explorer import placing
from beliefd.explorer.diagram import Diagram
from beliefd.explorer.measures import Card, cards_for
from beliefd.explorer.spreading import saved_centres
from beliefd.limits import MEBIBYTE

MAX_BOXES = 2_000
MAX_ARCS = 5_000
LONGEST_SECONDS = 10.0
# In the units of `_effort`. Quick work takes milliseconds, far less than starting a process.
QUICK_EFFORT = 300
MAX_EFFORT = 100_000
PROCESS_BYTES = 128 * MEBIBYTE
CACHE_BYTES = 32 * MEBIBYTE
SYSTEM_LIBRARIES = "libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1"
WAY_OUT = "Draw a neighbourhood: name a variable in focus=, with a small depth=."


class Layout(NamedTuple):
    diagram: Diagram
    cards: list[Card]
    placement: placing.Placement


def _nbytes(layout: Layout | None) -> int:
    if layout is None:
        return 1000
    arrows = sum(250 + len(line) for line, _ in layout.placement.arrows)
    states = sum(len(box.states) for box in layout.diagram.boxes)
    return min(1000 + 800 * len(layout.cards) + arrows + 160 * states, CACHE_BYTES)


# None stands for a layout that ran out of time, so that asking again costs nothing.
_layouts: LRUCache[Hashable, Layout | None] = LRUCache(CACHE_BYTES, _nbytes)
_layouts_lock = threading.Lock()
_graphviz_lock = threading.Lock()


def cached_layout(key: Hashable, make_diagram: Callable[[], Diagram], budget: Budget) -> Layout:
    """`key` says what the diagram is of. The least recently used layouts are forgotten first."""
    if placing.IMPORT_FAILURE:
        raise NotInstalled(
            f"This server cannot draw, because pygraphviz did not load: {placing.IMPORT_FAILURE}. Install "
            f"the system libraries that it needs, and restart beliefd. On Debian or Ubuntu: apt-get install "
            f"{SYSTEM_LIBRARIES}"
        )
    seconds = min(LONGEST_SECONDS, budget.limits.query_seconds)
    key = key, seconds
    try:
        layout = _recall(key)
    except KeyError:
        layout = _lay_out(key, make_diagram(), budget, seconds)
    if layout is None:
        raise TooComplex(
            f"Laying out this graph was stopped at the limit of {seconds:g} s. {WAY_OUT}",
            estimate={"seconds": seconds, "is_lower_bound": True},
            budget={"seconds": seconds},
        )
    return layout


def _recall(key: Hashable) -> Layout | None:
    with _layouts_lock:
        return _layouts[key]


def _remember(key: Hashable, layout: Layout | None) -> Layout | None:
    with _layouts_lock:
        _layouts[key] = layout
    return layout


def _lay_out(key: Hashable, diagram: Diagram, budget: Budget, seconds: float) -> Layout | None:
    _check_size(diagram)
    cards = cards_for(diagram.boxes)
    sizes = [(card.width, card.height) for card in cards]
    centres = saved_centres(diagram, sizes)
    task = sizes, diagram.arcs, [diagram.crosses_time(*arc) for arc in diagram.arcs], centres
    # Each arc of a saved layout is led round every box.
    effort = len(sizes) * len(diagram.arcs) if centres else _checked_effort(diagram)
    if effort <= QUICK_EFFORT:
        with _graphviz_lock:
            return _remember(key, Layout(diagram, cards, placing.place(*task)))
    with budget.heavy(min(PROCESS_BYTES, budget.bytes_left)):
        try:
            # It may have been made while this thread waited.
            return _recall(key)
        except KeyError:
            placement = _place_in_a_process(orjson.dumps(task), seconds)
            return _remember(key, placement and Layout(diagram, cards, placement))


def _place_in_a_process(task: bytes, seconds: float) -> placing.Placement | None:
    command = [sys.executable, "-P", placing.__file__, str(seconds)]
    finished = run_while_wanted(command, task)
    if finished.returncode == -signal.SIGALRM:
        return None
    finished.check_returncode()
    return placing.Placement(*orjson.loads(finished.stdout))


def _check_size(diagram: Diagram) -> None:
    boxes, arcs = len(diagram.boxes), len(diagram.arcs)
    if boxes > MAX_BOXES or arcs > MAX_ARCS:
        raise TooComplex(
            f"This drawing would have {boxes:,} variables and {arcs:,} arcs; the limits are {MAX_BOXES:,} "
            f"and {MAX_ARCS:,}. {WAY_OUT}",
            estimate={"variables": boxes, "arcs": arcs},
            budget={"variables": MAX_BOXES, "arcs": MAX_ARCS},
        )


def _checked_effort(diagram: Diagram) -> int:
    if (effort := _effort(diagram)) > MAX_EFFORT:
        raise TooComplex(
            f"This graph has too many long arcs to lay out. {WAY_OUT}",
            estimate={"layout_points": effort},
            budget={"layout_points": MAX_EFFORT},
        )
    return effort


def _effort(diagram: Diagram) -> int:
    """About how many points Graphviz must arrange: the boxes, and one wherever an arc passes a rank."""
    parents: dict[int, list[int]] = {box: [] for box in range(len(diagram.boxes))}
    for parent, child in diagram.arcs:
        parents[child].append(parent)
    order = list(graphlib.TopologicalSorter(parents).static_order())
    rank: dict[int, int] = {}
    for box in order:
        rank[box] = 1 + max((rank[parent] for parent in parents[box]), default=0)
    # Like Graphviz, move each box down to just above its highest child.
    highest_child: dict[int, int] = {}
    for box in reversed(order):
        rank[box] = highest_child.get(box, rank[box] + 1) - 1
        for parent in parents[box]:
            highest_child[parent] = min(highest_child.get(parent, rank[box]), rank[box])
    return len(parents) + sum(rank[child] - rank[parent] for parent, child in diagram.arcs)
