"""Turns a model into what is stored, and back. Each kind of model has a module here with:

- `encode(model) -> (structure, arrays)`: a JSON object, and NumPy arrays of numbers by name;
- `decode(structure, arrays) -> model`, where the arrays are read-only.

The digest covers all of both. Models with one digest share a place in the cache, so these must decide
every answer. What a release has stored must always decode: `tests/store/test_released.py` holds a sample.
Any new kind or field needs a new `FORMAT`, or an older replica would pass over it and answer wrongly.
"""

import hashlib
import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import orjson

from beliefd.budget import BytesPer
from beliefd.data.fit_record import FitRecord
from beliefd.errors import Unavailable
from beliefd.model.classifier import Classifier
from beliefd.model.joint import JointTable
from beliefd.model.kinds import Model
from beliefd.model.network import Network
from beliefd.store.codecs import classifier, fit_record, joint, network
from beliefd.store.codecs.variable import Arrays

FORMAT = 2
CODECS: dict[str, ModuleType] = {Network.kind: network, JointTable.kind: joint, Classifier.kind: classifier}
ALIGNMENT = 8


class Content(NamedTuple):
    """A version's model as the database holds it."""

    format: int
    structure: bytes
    arrays: bytes

    @property
    def decoded_bytes(self) -> int:
        """Roughly the memory that the model takes."""
        return len(self.arrays) + BytesPer.STORED_JSON_BYTE * len(self.structure)


def encode(model: Model, record: FitRecord | None = None) -> tuple[Content, str]:
    """The content, and the digest of what the model means. A record goes after the model."""
    structure, arrays = CODECS[model.kind].encode(model)
    stored = orjson.dumps({"model": structure, "arrays": _layout(arrays)})
    content = Content(FORMAT, stored, b"".join(_buffers(arrays)))
    digest = hashlib.sha256(orjson.dumps([model.kind, orjson.Fragment(stored)]))
    digest.update(content.arrays)
    if record is not None:
        structure, arrays = fit_record.encode(record)
        own = orjson.dumps(structure | {"arrays": _layout(arrays), "offset": len(content.arrays)})
        content = Content(
            FORMAT, stored[:-1] + b',"fit":' + own + b"}", b"".join([content.arrays, *_buffers(arrays)])
        )
    return content, digest.hexdigest()


def check_format(stored_format: int) -> None:
    """Before anything is made of a content's bytes, since a later format may lay them out in any way."""
    if stored_format > FORMAT:
        raise Unavailable("This version was stored by a newer release of beliefd. Upgrade this replica.")


def decode(kind: str, content: Content) -> Model:
    stored = orjson.loads(content.structure)
    # A copy, or the model would keep a record's arrays in memory too.
    data = content.arrays[: stored["fit"]["offset"]] if "fit" in stored else content.arrays
    return CODECS[kind].decode(stored["model"], _arrays(stored["arrays"], data, 0))


def decode_record(content: Content) -> FitRecord | None:
    stored = orjson.loads(content.structure).get("fit")
    return stored and fit_record.decode(stored, _arrays(stored["arrays"], content.arrays, stored["offset"]))


def record_fields(structure: bytes) -> dict[str, Any] | None:
    """From a content's `structure`: what tells its fit from another."""
    return orjson.loads(structure).get("fit", {}).get("fields")


def _layout(arrays: Arrays) -> list[Any]:
    return [[name, array.dtype.newbyteorder("<").str, array.shape] for name, array in arrays.items()]


def _arrays(layout: list[Any], data: bytes, offset: int) -> Arrays:
    arrays = {}
    for name, dtype, shape in layout:
        arrays[name] = array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes + -array.nbytes % ALIGNMENT
    return arrays


def _buffers(arrays: Arrays) -> Iterator[bytes | memoryview]:
    """Little-endian on every machine, and padded so that each array can be used where it lies."""
    for array in arrays.values():
        yield np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % ALIGNMENT)
