"""Declares a route, who may call it, and what it takes and gives. One declaration loads and documents."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from http import HTTPStatus
from typing import Any

import flask_smorest
from flask import Response
from marshmallow import Schema

from beliefd.api.access import Access, View, access_for, needs
from beliefd.api.answers import JSON
from beliefd.api.context import real_request
from beliefd.api.inputs import load_json, load_query, refuse_query_parameters
from beliefd.api.problems import problem_answer
from beliefd.api.sending import count_answer
from beliefd.errors import NotCompiled, Problem

# A marshmallow schema or a JSON Schema.
Shape = Schema | type[Schema] | dict[str, Any]

TEXT = {"type": "string"}
FILE = {"type": "string", "format": "binary"}
TABLE = {"text/csv": TEXT}
HEADERS = {
    "If-Match": "Go ahead only if the base, or what would be replaced, has this ETag, digest or number.",
    "If-None-Match": "`*`: go ahead only if there is nothing to replace.",
    "Idempotency-Key": "A repeat of this request with this key gets the first answer, and changes nothing.",
}
WRITE_HEADERS = ("Idempotency-Key", "If-Match")


class Blueprint(flask_smorest.Blueprint):
    """`access` holds for every operation that states none. Without either, GET reads and the rest write.

    `render_problem` gives the blueprint's errors another shape, which `problem_shape` documents.
    An operation that declares no `query` refuses any, unless the blueprint `ignores_query`.
    """

    def __init__(
        self,
        name: str,
        import_name: str,
        *,
        access: Access | None = None,
        render_problem: Callable[[Problem], Response] = problem_answer,
        problem_shape: Shape | None = None,
        ignores_query: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(name, import_name, **options)
        self.access = access
        self.render_problem = render_problem
        self.problem_shape = problem_shape
        self.ignores_query = ignores_query

    def operation(
        self,
        method: str,
        rule: str,
        *,
        access: Access | None = None,
        query: Schema | type[Schema] | None = None,
        headers: Sequence[str] = (),
        body: Shape | None = None,
        load: Callable[[Schema], Any] = load_json,
        example: Any = None,
        other_bodies: Mapping[str, Shape] | None = None,
        answer: Shape | None = None,
        other_answers: Mapping[str, Shape] | None = None,
        statuses: Sequence[int] = (200,),
        path_examples: Mapping[str, Any] | None = None,
    ) -> Callable[[View], View]:
        """Registers a view. If it has a parameter `query` or `body`, that is loaded by the schema here.

        `load` reads a body that may be more than JSON. A view that takes a file reads it itself.

        The view's name is the operationId, and its docstring the summary and description. `body` and
        `answer` are JSON; the `other_` ones go by media type. The example should work after the uploads
        in `tour.py`, with `path_examples` in place of the default model, burglary. A CSV's is there too.
        """

        def register(view: View) -> View:
            if (stated := self.access if access is None else access) is not None:
                needs(stated)(view)
            parameters: list[dict[str, Any]] = [{"in": "query", "schema": query}] if query else []
            parameters += [
                {"in": "header", "name": name, "description": HEADERS[name], "schema": TEXT}
                for name in headers
            ]
            answers = _content(answer, other_answers)
            responses: dict[str, Any] = {
                str(status): {
                    "description": HTTPStatus(status).phrase,
                    **({"content": answers} if answers else {}),
                }
                for status in statuses
            }
            if self.problem_shape is not None:
                responses["default"] = {
                    "description": "Refused",
                    "content": _content(self.problem_shape, None),
                }
            doc: dict[str, Any] = {
                "operationId": view.__name__,
                "parameters": parameters,
                "responses": responses,
                "x-path-examples": dict(path_examples or {}),
            }
            if bodies := _content(body, other_bodies):
                if "text/csv" in bodies:
                    # A body's type is never looked at, and this is the one that client generators know.
                    bodies.setdefault("application/octet-stream", {"schema": FILE})
                if example is not None:
                    next(iter(bodies.values()))["example"] = example
                doc["requestBody"] = {"required": True, "content": bodies}
            if (needed := access_for(view, method)) is Access.OPEN:
                doc["security"] = []
            answering = self._with_inputs(view, query, body, load, is_write=needed is Access.WRITE)
            # The library's decorator only adds attributes, so it need not be called with each request.
            self.add_url_rule(rule, view_func=wraps(self.doc(**doc)(view))(answering), methods=[method])
            return view

        return register

    def _with_inputs(
        self,
        view: Callable[..., Any],
        query: Any,
        body: Any,
        load: Callable[[Schema], Any],
        *,
        is_write: bool,
    ) -> Callable[..., Any]:
        wanted = inspect.signature(view).parameters
        query_schema = _instance(query) if "query" in wanted else None
        body_schema = _instance(body) if "body" in wanted else None

        def loading(**arguments: Any) -> Any:
            if query_schema:
                arguments["query"] = load_query(query_schema)
            elif query is None and not self.ignores_query:
                refuse_query_parameters()
            if body_schema:
                arguments["body"] = load(body_schema)
            return view(**arguments)

        def answering(**arguments: Any) -> Any:
            while True:
                try:
                    response = loading(**arguments)
                    break
                except NotCompiled as early:  # only just after a start with an empty cache of kernels
                    wait = early.wait
                real_request().stand_aside(wait)
            # By now the parsed body and the work are freed.
            count_answer(response, is_write=is_write)
            return response

        return answering


def _instance(schema: Schema | type[Schema]) -> Schema:
    return schema() if isinstance(schema, type) else schema


def _content(json: Shape | None, others: Mapping[str, Shape] | None) -> dict[str, Any]:
    shapes = {**({} if json is None else {JSON: json}), **(others or {})}
    return {media_type: {"schema": shape} for media_type, shape in shapes.items()}
