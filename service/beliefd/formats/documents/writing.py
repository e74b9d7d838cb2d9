"""How every kind of document is laid out."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import orjson

from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.schemas import VARIABLE_FIELDS
from beliefd.model.variable import Variable


def without_nulls(**members: Any) -> Members:
    return {key: value for key, value in members.items() if value is not None}


def variable_members(variable: Variable) -> Members:
    members = {name: value for name in VARIABLE_FIELDS if (value := getattr(variable, name)) is not None}
    if not variable.case_matters:
        del members["case_matters"]
    return members


def dump(members: Members) -> bytes:
    """JSON with a line for each field, and for each variable or row."""
    # Each piece is copied out at once, because orjson gives even a short one a buffer of kilobytes.
    output = BytesIO()
    for count, (key, value) in enumerate(members.items()):
        output.write(b"%s\n  %s: " % (b"," if count else b"{", _compact(key)))
        if isinstance(value, list) and value:
            for line, entry in enumerate(value):
                output.write(b",\n    " if line else b"[\n    ")
                _write_entry(entry, output)
            output.write(b"\n  ]")
        else:
            output.write(_compact(value))
    output.write(b"\n}\n")
    return output.getvalue()


def _write_entry(entry: Any, output: BytesIO) -> None:
    """Labelled rows come from an iterator, so that only one at a time is held as objects."""
    if not (isinstance(entry, dict) and (isinstance(entry.get("rows"), Iterator) or "transition" in entry)):
        output.write(_compact(entry))
        return
    for count, (key, value) in enumerate(entry.items()):
        output.write(b"%s%s:" % (b"," if count else b"{", _compact(key)))
        if isinstance(value, Iterator):
            for line, row in enumerate(value):
                output.writelines((b",\n      " if line else b"[\n      ", _compact(row)))
            output.write(b"]")
        else:
            _write_entry(value, output)
    output.write(b"}")


def _compact(value: Any) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)
