"""The explorer's page and files. They hold no data, so they need no key."""

from flask import Response, redirect

from beliefd.api.access import Access, needs
from beliefd.api.answers import STATIC, json_answer, link, static_file
from beliefd.api.blueprint import Blueprint
from beliefd.api.context import request
from beliefd.resources import EXAMPLES

blueprint = Blueprint("explorer", __name__)


@blueprint.get("/")
@needs(Access.OPEN)
def explorer_page() -> Response:
    if request.script_root and not request.environ.get("PATH_INFO"):
        # The page's links are relative, and from /prefix they would lead out of it.
        return redirect(link("/"))  # type: ignore[return-value]
    return static_file(STATIC, "index.html")


@blueprint.get("/explorer/<name>")
@needs(Access.OPEN)
def explorer_file(name: str) -> Response:
    return static_file(STATIC, name)


@blueprint.get("/explorer/examples")
@needs(Access.OPEN)
def list_examples() -> Response:
    """The page stores these as any client would, with PUT."""
    return json_answer({"examples": sorted(_example_files())})


@blueprint.get("/explorer/examples/<name>")
@needs(Access.OPEN)
def example_file(name: str) -> Response:
    return static_file(EXAMPLES, _example_files().get(name, name))


def _example_files() -> dict[str, str]:
    """By the name that each is stored under."""
    return {path.stem: path.name for path in EXAMPLES.glob("[!.]*.*")}
