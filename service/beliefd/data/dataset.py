"""The rows that a model has learned from, and a hash of them that an append extends without reading them.

Each cell becomes eight bytes, row after row. SHA-256 is chained over fixed blocks of that stream, and the
fingerprint is the chain's last link followed by the unfinished block. So it does not depend on where one
upload ended and the next began.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b, sha256
from itertools import pairwise
from typing import Protocol

import numpy as np

from beliefd.budget import BytesPer, Part, hold
from beliefd.caller import check_caller
from beliefd.data.chunks import Chunk, pack, unpack
from beliefd.data.kernels import fill_column
from beliefd.data.table import Table
from beliefd.data.threads import map_on_threads
from beliefd.data.weights import weighted
from beliefd.model.probabilities import Floats

LINK_BYTES = 32
BLOCK_BYTES = 8192
CELLS_AT_ONCE = 1 << 17
PART_BYTES, PART_BYTES_FOR_A_COLUMN = 1 << 23, 1 << 13
WORD = np.dtype("<u8")
MISSING = 2**64 - 1

# A number for each row; or a word for each value, and each row's code.
Cells = tuple[np.ndarray, np.ndarray | None]


class Learned(Protocol):
    """What a model holds of its data set, so that its digest covers the rows. The store has the chunks."""

    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def row_count(self) -> int: ...
    @property
    def fingerprint(self) -> bytes: ...
    @property
    def weight(self) -> str | None: ...


@dataclass(frozen=True)
class DataSet:
    """`chunks` are those at hand: a version's stored ones to read, or new ones to store after those."""

    columns: tuple[str, ...]
    row_count: int = 0
    fingerprint: bytes = b""
    chunks: Sequence[Chunk] = ()
    # The column that holds the rows' weights, if they have any.
    weight: str | None = None

    @classmethod
    def of(cls, model: Learned, chunks: Sequence[Chunk] = ()) -> "DataSet":
        return cls(model.columns, model.row_count, model.fingerprint, chunks, model.weight)

    def extended(self, table: Table, cells: Sequence[Cells]) -> "DataSet":
        """With the table's rows at the end. `cells` are its columns as the model understands them."""
        fingerprint = _chained(self.fingerprint, cells, table.height)
        chunks = [*self.chunks, *pack(table)]
        return replace(self, row_count=self.row_count + table.height, fingerprint=fingerprint, chunks=chunks)

    def packed(self) -> list[tuple[bytes, int]]:
        """Each chunk with its row count, as the store takes them."""
        cells = len(self.columns) * sum(chunk.row_count for chunk in self.chunks)
        return map_on_threads(lambda chunk: (chunk.read(), chunk.row_count), self.chunks, cells)

    def table(self) -> Table:
        table = unpack((chunk.read() for chunk in self.chunks), self.columns)
        texts = table.columns[self.columns[0]].dictionary.texts
        hold(
            Part.MODEL,
            BytesPer.STORED_TEXT * len(texts) + BytesPer.UNPACKED_BYTE * int(texts.estimated_size()),
        )
        return weighted(table, self.weight)

    def parts(self, cell_bytes: int, start: int = 0, end: int | None = None) -> Iterator[Table]:
        """A range of the rows to write out, a few at a time. Each cell takes `cell_bytes` and its text."""
        first, end = 0, self.row_count if end is None else end
        for chunk in self.chunks:
            if first < end and start < first + chunk.row_count:
                yield from self._parts_of(chunk, slice(max(start - first, 0), end - first), cell_bytes)
            first += chunk.row_count

    def _parts_of(self, chunk: Chunk, rows: slice, cell_bytes: int) -> Iterator[Table]:
        width = len(self.columns)
        unpacked_bytes = BytesPer.UNPACKED_CELL * width * chunk.row_count
        hold(Part.EXPORT, unpacked_bytes)
        table = unpack([chunk.read()], self.columns).take(rows)
        columns = list(table.columns.values())
        lengths = columns[0].dictionary.texts.str.len_bytes().to_numpy().astype(np.int64)
        text_bytes = sum(lengths[column.codes] + len(name) for name, column in table.columns.items())
        ends = np.cumsum(BytesPer.UNPACKED_BYTE * text_bytes + cell_bytes * width)
        # Each part has a cost for each column, so a wide table's parts must be larger.
        part_bytes = min(max(PART_BYTES, PART_BYTES_FOR_A_COLUMN * width), int(ends[-1]))
        hold(Part.EXPORT, unpacked_bytes + BytesPer.UNPACKED_BYTE * int(lengths.sum()) + part_bytes)
        cuts = np.flatnonzero(np.diff((ends - 1) // part_bytes)) + 1
        for low, high in pairwise([0, *cuts.tolist(), table.height]):
            check_caller()
            yield table.take(slice(low, high))


def _number_words(numbers: Floats) -> np.ndarray:
    words = (numbers + 0.0).view(np.uint64)
    words[np.isnan(numbers)] = MISSING
    return words


def text_word(value: str) -> bytes:
    return blake2b(value.encode(), digest_size=WORD.itemsize).digest()


def text_cells(words: Iterable[bytes], codes: np.ndarray) -> Cells:
    return np.frombuffer(b"".join([*words, MISSING.to_bytes(WORD.itemsize)]), WORD).copy(), codes


def _chained(fingerprint: bytes, columns: Sequence[Cells], height: int) -> bytes:
    link, rest = fingerprint[:LINK_BYTES] or bytes(LINK_BYTES), fingerprint[LINK_BYTES:]
    step = max(CELLS_AT_ONCE // len(columns), 512)
    for start in range(0, height, step):
        rows = slice(start, min(start + step, height))
        cells = np.empty((rows.stop - start, len(columns)), dtype=WORD)
        for position, (values, codes) in enumerate(columns):
            if codes is None:
                cells[:, position] = _number_words(values[rows])
            else:
                fill_column(cells, position, values, codes[rows])
        stream = rest + cells.data
        whole = len(stream) - len(stream) % BLOCK_BYTES
        for offset in range(0, whole, BLOCK_BYTES):
            link = sha256(link + stream[offset : offset + BLOCK_BYTES]).digest()
        rest = stream[whole:]
    return link + rest
