"""A model as a picture: boxes with belief bars, and arcs."""

from collections.abc import Sequence

from beliefd.budget import Budget
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest
from beliefd.explorer.beliefs import Beliefs, beliefs_on
from beliefd.explorer.caption import caption_of
from beliefd.explorer.diagram import Diagram, neighbourhood, whole_diagram
from beliefd.explorer.layout import cached_layout
from beliefd.explorer.svg import write_svg
from beliefd.model.names import quoted
from beliefd.queries.answers import Fields
from beliefd.queries.context import QueryContext

DEFAULT_DEPTH = 1
CONDITIONS = ("evidence", "likelihood", "given", "do")


def draw(
    compiled: CompiledModel, request: Fields, budget: Budget, *, digest: str, title: str
) -> tuple[bytes, Sequence[str]]:
    """The SVG, and the warnings, of which it shows only a few."""
    focus = frozenset(_drawn_name(compiled, name) for name in request.get("focus", ()))
    if "depth" in request and not focus:
        raise InvalidRequest("'depth' counts arcs from a variable, so name one in 'focus'.")
    depth = request.get("depth", DEFAULT_DEPTH)

    def make_diagram() -> Diagram:
        whole = whole_diagram(compiled)
        return neighbourhood(whole, focus, depth) if focus else whole

    layout = cached_layout((digest, focus, depth), make_diagram, budget)
    # Conditions on a network with no tables yet are refused, as by any query.
    if compiled.has_numbers or any(map(request.get, CONDITIONS)):
        beliefs = beliefs_on(layout.diagram, QueryContext(compiled, budget), request)
    else:
        beliefs = Beliefs()
    caption = caption_of(compiled, layout.diagram, request, title)
    return write_svg(layout, beliefs, title, caption), beliefs.warnings


def _drawn_name(compiled: CompiledModel, name: str) -> str:
    if compiled.network and any(utility.name == name for utility in compiled.network.utilities):
        return name
    name = compiled.index.names[compiled.index.column(name)]
    if compiled.index.others.get(name) == "ignored":
        raise InvalidRequest(
            f"The column {quoted(name)} is ignored, so it is not in the graph.", variable=name
        )
    return name
