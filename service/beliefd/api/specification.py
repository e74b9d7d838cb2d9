"""Writes openapi.yaml from the routes and their marshmallow schemas. `make openapi` runs it."""

import re
from typing import Any

import orjson
import yaml
from flask import Flask
from flask_smorest import Api

from beliefd.api import tour
from beliefd.api.answers import JSON
from beliefd.api.blueprint import TEXT
from beliefd.api.problems import PROBLEM_JSON
from beliefd.api.routes import BLUEPRINTS
from beliefd.api.schemas.problems import ProblemSchema
from beliefd.resources import SPECIFICATION
from beliefd.store.refs import ALIAS

API_VERSION = "1"
DESCRIPTION = """\
Exact answers from Bayesian networks, joint tables and classifiers, kept as immutable versions.

A body is read whatever its `Content-Type`, gzipped or not. A refusal is `application/problem+json` with a
stable `code`, and changes nothing.

The examples work in order on an empty service, after the uploads under *start here* on `/docs`
(`x-first-uploads` in this file). `beliefd serve --examples` has those models already.
"""
NAME = "[A-Za-z0-9._-]{1,128}"
# The description, pattern and default example of each part of a path.
PATH_PARAMETERS = {
    "ref": (
        "`name` for the latest version, `name@3`, or `name@production` for an alias.",
        rf"^{NAME}(@([0-9]{{1,18}}|{ALIAS.pattern}))?$",
        "burglary",
    ),
    "name": ("A model's name.", f"^{NAME}$", "burglary"),
    "alias": ("A name for one of a model's versions.", f"^{ALIAS.pattern}$", "production"),
}


class _Api(Api):
    DEFAULT_ERROR_RESPONSE_NAME = None

    def _register_responses(self) -> None:
        """Our errors are problems, so the library's own shape stays out."""


def specification() -> dict[str, Any]:
    app = Flask(__name__)
    app.config.update(API_TITLE="beliefd", API_VERSION=API_VERSION, OPENAPI_VERSION="3.1.0")
    api = _Api(app, spec_kwargs={"info": {"description": DESCRIPTION}, "security": [{"key": []}, {}]})
    api.spec.components.security_scheme(
        "key", {"type": "http", "scheme": "bearer", "description": "Needed once the service has keys."}
    )
    api.spec.components.response(
        "Refused", {"description": "Refused", "content": {PROBLEM_JSON: {"schema": ProblemSchema}}}
    )
    for blueprint in BLUEPRINTS:
        api.register_blueprint(blueprint)
    # Through JSON, which leaves only plain lists and objects, none of them shared.
    document = orjson.loads(orjson.dumps(api.spec.to_dict()))
    del document["components"]["schemas"]["PaginationMetadata"]
    _give_arrays_items(document["components"])
    paths = {path: _operations(path, item) for path, item in document.pop("paths").items()}
    described = [(path, operations) for path, operations in paths.items() if operations]
    document["paths"] = dict(sorted(described, key=lambda item: _place_on_page(item[1])))
    used = {tag for item in paths.values() for operation in item.values() for tag in operation["tags"]}
    document["tags"] = [tag for tag in document["tags"] if tag["name"] in used]
    document["tags"].sort(key=lambda tag: _section(tag["name"]))
    parts = ("openapi", "info", "security", "tags", "paths", "components")
    return {part: document[part] for part in parts} | {"x-first-uploads": tour.first_uploads()}


def _section(tag: str) -> int:
    return [*tour.SECTIONS, tag].index(tag)


def _place_on_page(operations: dict[str, Any]) -> tuple[int, bool]:
    """By section, and within one, what stores comes before what reads."""
    method, first = next(iter(operations.items()))
    return _section(first["tags"][0]), method != "put"


def _give_arrays_items(part: Any) -> None:
    """JSON Schema lets an array leave out `items`, but client generators do not."""
    if isinstance(part, dict):
        if isinstance(kinds := part.get("type"), str | list) and "array" in kinds:
            part.setdefault("items", {})
        part = list(part.values())
    for inner in part if isinstance(part, list) else ():
        _give_arrays_items(inner)


def _operations(path: str, item: dict[str, Any]) -> dict[str, Any]:
    """Those declared with `Blueprint.operation`, each with its own example of the path."""
    found = {parameter["name"]: parameter for parameter in item.pop("parameters", ())}
    operations = {method: operation for method, operation in item.items() if "operationId" in operation}
    for operation in operations.values():
        examples = operation.pop("x-path-examples")
        in_path = [_in_path(found[name], examples) for name in re.findall(r"{(\w+)}", path)]
        for parameter in operation["parameters"]:
            if "example" in parameter["schema"]:
                parameter["example"] = parameter["schema"].pop("example")
        if parameters := in_path + operation.pop("parameters"):
            operation["parameters"] = parameters
        if table := tour.TABLES.get(operation["operationId"]):
            _add_table(operation, *table)
        operation["responses"] = responses = operation.pop("responses")
        for response in responses.values():
            _keep_json_typed(response.get("content", {}))
        responses.setdefault("default", {"$ref": "#/components/responses/Refused"})
    return operations


def _add_table(operation: dict[str, Any], table: str, query: dict[str, str]) -> None:
    """A parameter's own example would be sent with the JSON body too, which refuses it."""
    body = operation["requestBody"]
    body["content"]["text/csv"] |= {"example": table} | ({"x-query": query} if query else {})
    if query:
        needs = " and ".join(f"`{name}={value}`" for name, value in query.items())
        body["description"] = f"The CSV example goes with the query parameter {needs}, which `/docs` adds."


def _keep_json_typed(content: dict[str, Any]) -> None:
    """openapi-fetch types an answer as the union of its media types, where `string` hides JSON's fields.

    So a text beside JSON gets two conditions that no object could meet. JSON Schema does not apply them to a
    string, while TypeScript reduces them to `never`, which drops out of the union.
    """
    for media_type in content.keys() - {JSON} if JSON in content else ():
        if content[media_type]["schema"] == TEXT:
            clash = [
                {"required": ["text"], "properties": {"text": {"const": each}}} for each in (True, False)
            ]
            content[media_type] = {"schema": {**TEXT, "allOf": clash}, "example": "…"}


def _in_path(parameter: dict[str, Any], examples: dict[str, Any]) -> dict[str, Any]:
    name = parameter["name"]
    if name not in PATH_PARAMETERS:
        return {**parameter, "example": examples[name]}
    description, pattern, example = PATH_PARAMETERS[name]
    return {
        **parameter,
        "description": description,
        "schema": {"type": "string", "pattern": pattern},
        "example": examples.get(name, example),
    }


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def as_yaml() -> str:
    text = yaml.dump(specification(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
    return f"# Made by `make openapi`, from the routes and their schemas.\n{text}"


if __name__ == "__main__":
    SPECIFICATION.write_text(as_yaml(), encoding="utf-8")
