"""Training rows as the store keeps them. This is a storage format: every later release must read it.

A chunk is an Arrow IPC file, compressed with Zstandard, that holds one row of lists:

- `texts`: every column's texts, one column after another, with null or `?` for a missing value;
- `sizes`: how many of the texts each column has;
- `coded`: whether each column has codes. One that does not has a text for each row;
- `codes`: for each column that has them, each row's position among that column's texts.
"""

import io
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from service.tables.column import Column
from service.tables.pool import Pool
from service.tables.table import Table

MOST_ROWS = 1 << 16
MOST_CELLS = 1 << 21
# A cell that is spelled out takes about ten times the room of a code while it is being packed.
MOST_SPELLED_CELLS = 1 << 18
ALWAYS_CODED = 255


def pack(table: Table) -> list[tuple[bytes, int]]:
    """Each chunk with its row count."""
    step = max(1, min(MOST_ROWS, MOST_CELLS // len(table.names), table.height))
    columns = list(table.columns.values())
    coded = [len(column.used) <= max(ALWAYS_CODED, step // 4) for column in columns]
    step = min(step, MOST_SPELLED_CELLS // max(coded.count(False), 1) + 1)
    # A run of coded columns shares one Series, since making one costs more than filling it.
    runs: list[list[str | None] | Column] = []
    for column, is_coded in zip(columns, coded, strict=True):
        if not is_coded:
            runs.append(column)
        elif runs and isinstance(runs[-1], list):
            runs[-1] += [None, *column.distinct[0]]
        else:
            runs.append([None, *column.distinct[0]])
    parts = [pl.Series(run, dtype=pl.String) if isinstance(run, list) else run for run in runs]
    sizes = np.array(
        [len(each.distinct[0]) + 1 if is_coded else 0 for each, is_coded in zip(columns, coded, strict=True)]
    )
    all_codes = [column.distinct[1] for column, is_coded in zip(columns, coded, strict=True) if is_coded]

    def chunk(start: int) -> tuple[bytes, int]:
        rows, height = slice(start, start + step), min(step, table.height - start)
        codes = np.empty((len(all_codes), height), dtype=np.min_scalar_type(sizes.max()))
        for position, column_codes in enumerate(all_codes):
            np.add(column_codes[rows], 1, out=codes[position], casting="unsafe")
        lists = {
            "texts": pl.concat([part.raw(rows) if isinstance(part, Column) else part for part in parts]),
            "sizes": pl.Series(np.where(coded, sizes, height).astype(np.uint32)),
            "coded": pl.Series(coded),
            "codes": pl.Series(codes.ravel()),
        }
        output = io.BytesIO()
        frame = pl.DataFrame({name: values.implode() for name, values in lists.items()})
        frame.write_ipc(output, compression="zstd", compat_level=pl.CompatLevel.oldest())
        return output.getvalue(), height

    starts = range(0, table.height, step)
    if len(starts) == 1:
        return [chunk(0)]
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(chunk, starts))


def unpack(chunks: Iterable[bytes], names: Sequence[str]) -> Table:
    """The chunks' rows in order, numbered from 1."""
    texts, blocks, offset = [], [], 0
    for chunk in chunks:
        lists = {series.name: series[0] for series in pl.read_ipc(chunk)}
        sizes, coded = lists["sizes"].to_numpy(), lists["coded"].to_numpy()
        height = len(lists["codes"]) // coded.sum() if coded.any() else sizes[0]
        block = np.empty((len(names), height), dtype=np.min_scalar_type(offset + len(lists["texts"])))
        block[coded] = lists["codes"].to_numpy().reshape(-1, height)
        block[~coded] = np.arange(height)
        block += (offset + sizes.cumsum() - sizes).astype(block.dtype)[:, None]
        blocks.append(block)
        texts.append(lists["texts"])
        offset += len(lists["texts"])
    pool, codes = Pool(pl.concat(texts, rechunk=True).fill_null("")), np.concatenate(blocks, axis=1)
    columns = {name: Column(pool, row) for name, row in zip(names, codes, strict=True)}
    return Table(columns, np.arange(1, codes.shape[1] + 1, dtype=np.int32))
