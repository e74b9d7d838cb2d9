"""Training rows as the store keeps them. This is a storage format: every later release must read it.

A chunk is Arrow IPC, compressed with Zstandard. Release 0.1.0 wrote the file format. The stream format holds
the same, and polars reads and writes it without waking its threads. Either has one row of lists:

- `texts`: every column's texts, one column after another, with null or `?` for a missing value. Texts are
  trimmed, but for ` ?`, which stands for a question mark that is a value;
- `sizes`: how many of the texts each column has;
- `coded`: whether each column has codes. One that does not has a text for each row;
- `codes`: for each column that has them, each row's position among that column's texts.
"""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from beliefd.caller import check_caller
from beliefd.data.column import NULL_TEXT, Column
from beliefd.data.dictionary import Dictionary
from beliefd.data.kernels import code_type
from beliefd.data.table import Table

MAX_ROWS = 1 << 16
MAX_CELLS = 1 << 21
# A cell that is spelled out takes about ten times the memory of a code while it is being packed.
MAX_SPELLED_CELLS = 1 << 18
MAX_SPELLED_BYTES = 1 << 23
MAX_MERGED_BYTES = 1 << 21
ALWAYS_CODED = 255
IPC_FILE_OPENING = b"ARROW1"


class Chunk(NamedTuple):
    """Its bytes are packed, or fetched from the store, only when they are read."""

    row_count: int
    read: Callable[[], bytes]


def pack(table: Table) -> list[Chunk]:
    packer = _Packer(table)
    return [
        Chunk(min(packer.step, table.height - start), partial(packer.chunk, start))
        for start in range(0, table.height, packer.step)
    ]


class _Packer:
    """A column is coded if its values are few beside a chunk's rows. Every chunk then repeats them."""

    def __init__(self, table: Table) -> None:
        step = max(1, min(MAX_ROWS, MAX_CELLS // len(table.names), table.height))
        self._height, self._columns = table.height, list(table.columns.values())
        self._coded = [len(column.used) <= max(ALWAYS_CODED, step // 4) for column in self._columns]
        self.step = min(step, MAX_SPELLED_CELLS // max(self._coded.count(False), 1) + 1)
        spelled = {
            each.dictionary for each, coded in zip(self._columns, self._coded, strict=True) if not coded
        }
        text_bytes = sum(int(dictionary.texts.estimated_size()) for dictionary in spelled)
        self.step = min(self.step, MAX_SPELLED_BYTES * table.height // (text_bytes + 1) + 1)
        # A run of columns shares one Series, since making one costs more than filling it.
        self._parts: list[pl.Series | list[Column]] = []
        pairs = zip(self._coded, self._columns, strict=True)
        for (is_coded, _), run in groupby(pairs, lambda pair: (pair[0], pair[1].dictionary)):
            columns = [column for _, column in run]
            self._parts.append(_values(columns) if is_coded else columns)

    def chunk(self, start: int) -> bytes:
        rows, height = slice(start, start + self.step), min(self.step, self._height - start)
        coded = [column.renumbered for column in compress(self._columns, self._coded)]
        own_sizes = [1 + len(values) for values, _ in coded]
        sizes = np.full(len(self._columns), height, np.uint32)
        sizes[self._coded] = own_sizes
        codes = np.empty((len(coded), height), dtype=np.min_scalar_type(max(own_sizes, default=0)))
        for own, (_, positions) in zip(codes, coded, strict=True):
            np.add(positions[rows], 1, out=own, casting="unsafe")
        texts = pl.concat([_spelled(part, rows) if isinstance(part, list) else part for part in self._parts])
        lists = {"sizes": sizes, "coded": np.array(self._coded), "codes": codes.ravel()}
        series = {"texts": texts} | {name: pl.Series(values) for name, values in lists.items()}
        frame = pl.DataFrame([pl.Series(name, [values]) for name, values in series.items()])
        output = io.BytesIO()
        frame.write_ipc_stream(output, compression="zstd", compat_level=pl.CompatLevel.oldest())
        return output.getvalue()


def _values(columns: list[Column]) -> pl.Series:
    """Of columns that share a dictionary: for each a null, which is its missing value, then the others."""
    texts = columns[0].dictionary.texts
    null = np.array([len(texts)])
    codes = np.concatenate([part for column in columns for part in (null, column.renumbered[0])])
    return texts.clone().append(NULL_TEXT)[codes]


def _spelled(columns: list[Column], rows: slice) -> pl.Series:
    """The cells of columns that share a dictionary, one column after another."""
    if len(columns) == 1:
        return columns[0].raw(rows)
    return Column(columns[0].dictionary, np.concatenate([each.codes[rows] for each in columns])).raw()


def _frame(chunk: bytes) -> pl.DataFrame:
    return pl.read_ipc(chunk) if chunk.startswith(IPC_FILE_OPENING) else pl.read_ipc_stream(chunk)


def merged(chunks: Iterable[Chunk]) -> list[Chunk]:
    """The same rows packed together, or none if they prove too large for that to be worth it."""
    read, widths, nbytes = [], set(), 0
    for chunk in chunks:
        read.append(chunk.read())
        frame = _frame(read[-1])
        widths.add(len(frame["sizes"][0]))
        if (nbytes := nbytes + int(frame.estimated_size())) > MAX_MERGED_BYTES or len(widths) > 1:
            return []
    return pack(unpack(read, list(map(str, range(widths.pop())))))


def unpack(chunks: Iterable[bytes], names: Sequence[str]) -> Table:
    """The chunks' rows in order, numbered from 1."""
    texts, blocks, offset = [], [], 0
    for chunk in chunks:
        check_caller()
        lists = {series.name: series[0] for series in _frame(chunk)}
        sizes, coded = lists["sizes"].to_numpy(), lists["coded"].to_numpy()
        height = len(lists["codes"]) // coded.sum() if coded.any() else sizes[0]
        block = np.empty((len(names), height), dtype=code_type(offset + len(lists["texts"])))
        block[coded] = lists["codes"].to_numpy().reshape(-1, height)
        block[~coded] = np.arange(height)
        block += (offset + sizes.cumsum() - sizes).astype(block.dtype)[:, None]
        blocks.append(block)
        texts.append(lists["texts"])
        offset += len(lists["texts"])
    dictionary = Dictionary(pl.concat(texts, rechunk=True).fill_null(""))
    codes = np.concatenate(blocks, axis=1)
    columns = {name: Column(dictionary, row) for name, row in zip(names, codes, strict=True)}
    return Table(columns, np.arange(1, codes.shape[1] + 1, dtype=np.int32))
