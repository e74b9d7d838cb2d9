"""What lets the examples of `/docs` run from top to bottom on an empty service."""

from typing import Any

import orjson

from beliefd.api.answers import JSON
from beliefd.resources import EXAMPLES

# Any other follows these.
SECTIONS = (
    "models",
    "aliases",
    "diff",
    "queries",
    "graph",
    "series",
    "inference",
    "training",
    "evaluation",
    "fitting",
)

CALLS = "JohnCalls,MaryCalls\ntrue,true\ntrue,\nfalse,false\n"
DAYS = "Umbrella\ntrue\ntrue\n?\nfalse\n"
LABELLED = "x,y,z,class\n1,3,2,A\n4,2,4,B\n3,3,3,C\n"
# By operation: a table for its body, and the query parameters that stand in for the fields of a JSON body.
TABLES: dict[str, tuple[str, dict[str, str]]] = {
    "query_posterior": (CALLS, {"targets": "Burglary"}),
    "query_probability": (CALLS, {"event": "Burglary or Earthquake"}),
    "query_classify": (CALLS, {"target": "Burglary"}),
    "query_decide": (CALLS, {"actions": '{"go home": {"true": -50}, "stay": {"Burglary": -2000}}'}),
    "query_filter": (DAYS, {}),
    "query_smooth": (DAYS, {}),
    "query_most_probable_sequence": (DAYS, {}),
    "append_rows": (LABELLED, {}),
    "evaluate": (LABELLED, {}),
    "fit_model": ("Burglary,Earthquake\nfalse,false\nfalse,true\ntrue,false\n", {"prior": "current"}),
    "describe_columns": ("outlook,wind\nsun,3.5\nrain,12\n", {}),
}


def example_model(name: str) -> Any:
    return orjson.loads((EXAMPLES / f"{name}.json").read_bytes())


def first_uploads() -> list[dict[str, Any]]:
    """The models that the other examples ask about. OpenAPI gives `put_model` room for just one."""
    rows = example_model("xyz")["rows"]
    table = "".join(f"{','.join(map(str, cells))}\n" for cells in [rows[0], *(row.values() for row in rows)])
    uploads = [
        ("burglary", "Store a network", {}, JSON, example_model("burglary")),
        ("weather", "Store a temporal network", {}, JSON, example_model("weather")),
        ("xyz", "Train a classifier on a CSV", {"target": "class"}, "text/csv", table),
    ]
    return [dict(zip(("name", "summary", "query", "type", "body"), each, strict=True)) for each in uploads]
