"""A version's encoded model: whole, or after an append as a delta. Deltas know nothing of the codecs.

A delta is a Zstandard frame with an earlier content as its prefix. `depth` counts the appends since a whole
one. The base of depth n is n with its lowest bit cleared, so opening a version takes at most log2(n) + 1
deltas, and a row is repeated in no more than that many.

Only appends make deltas. A base that outlives its version therefore tells of no row that is not still held.
"""

import sys
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, func, insert, select

from beliefd.budget import BytesPer, Part, hold
from beliefd.store.codecs import Content, check_format
from beliefd.store.database import Database
from beliefd.store.lineage import erase_unreached, within_lineage
from beliefd.store.refs import Version, just_deleted
from beliefd.store.tables import contents, versions

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SMALLEST_WITH_DELTAS = 4096
# The best length of a match depends on how sparse the numbers are. Each is tried until a delta is small.
SHORTEST_MATCHES, SMALL_DELTA_BYTES = (256, 2048, 32), 2048
SMALLEST_WINDOW_LOG, LARGEST_WINDOW_LOG = 10, 31

# A row of `LINEAGE`.
Link = Row[Any, Any, Any, Any, Any]
LINEAGE = (
    select(
        contents.c.version,
        contents.c.depth,
        contents.c.format,
        func.length(contents.c.structure).label("structure_bytes"),
        func.length(contents.c.arrays).label("array_bytes"),
    )
    .where(within_lineage(contents.c.version, contents.c.base))
    .order_by(contents.c.version)
)
STRUCTURES = LINEAGE.with_only_columns(contents.c.format, contents.c.structure)
ONE = select(contents.c.format, contents.c.structure, contents.c.arrays).filter_by(
    name=bindparam("name"), version=bindparam("number")
)
ADD = insert(contents)


class Stored(NamedTuple):
    """A row of the table."""

    format: int
    structure: bytes
    arrays: bytes
    base: int | None = None
    depth: int = 0


class Contents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, version: Version, copies: int = BytesPer.OPENED_BYTE) -> Content:
        """Counts that many copies of it against the budget, before it is fetched."""
        return self._joined(version, self._lineage(version), copies)

    def after_append(self, base: Version, content: Content) -> Stored:
        """How to store what an append has made of `base`."""
        nbytes = len(content.structure) + len(content.arrays)
        if nbytes < SMALLEST_WITH_DELTAS:
            return Stored(*content)
        lineage = self._lineage(base)
        depth = lineage[-1].depth + 1
        lineage = [link for link in lineage if link.depth <= depth & (depth - 1)]
        earlier = self._joined(base, lineage, BytesPer.REBUILT_BYTE)
        structure = _delta(earlier.structure, content.structure)
        arrays = _delta(earlier.arrays, content.arrays)
        if 2 * (len(structure) + len(arrays)) > nbytes:
            return Stored(*content)
        return Stored(content.format, structure, arrays, lineage[-1].version, depth)

    def _lineage(self, version: Version) -> Sequence[Link]:
        """The whole content, and then each delta."""
        with self._database.reading() as connection:
            lineage = connection.execute(LINEAGE, {"name": version.name, "last": version.number}).all()
        if not lineage:
            raise just_deleted(version)
        check_format(lineage[-1].format)
        return lineage

    def _joined(self, version: Version, lineage: Sequence[Link], copies: int) -> Content:
        whole, *deltas = lineage
        copies = BytesPer.REBUILT_BYTE if deltas else copies
        _hold(whole.structure_bytes, whole.array_bytes, copies)
        with self._database.reading() as connection:
            found = [
                connection.execute(ONE, {"name": version.name, "number": link.version}).first()
                for link in lineage
            ]
        rows = [Content(*row) for row in found if row]
        if len(rows) < len(lineage):
            raise just_deleted(version)
        del found
        content = rows.pop(0)
        for delta in rows:
            content = Content(
                delta.format,
                _applied(content.structure, delta.structure),
                _applied(content.arrays, delta.arrays),
            )
        _hold(len(content.structure), len(content.arrays), copies)
        return content


def structure_of(connection: Connection, version: Version) -> bytes | None:
    """Without the arrays, which may be far larger."""
    parts = connection.execute(STRUCTURES, {"name": version.name, "last": version.number}).all()
    if not parts:
        return None
    check_format(parts[-1].format)
    return reduce(_applied, (part.structure for part in parts))


def add(connection: Connection, name: str, number: int, stored: Stored) -> None:
    connection.execute(ADD, {"name": name, "version": number, **stored._asdict()})


def erase_unused(connection: Connection, name: str) -> None:
    numbers = connection.scalars(select(versions.c.version).filter_by(name=name)).all()
    erase_unreached(connection, contents.c.version, contents.c.base, name, numbers)


def names_with_unused(connection: Connection) -> Sequence[str]:
    """Those with a content that is neither a version's nor the base of another."""
    later, own = contents.alias(), contents.c
    unused = select(own.name).where(
        ~exists().where(versions.c.name == own.name, versions.c.version == own.version),
        ~exists().where(later.c.name == own.name, later.c.version > own.version, later.c.base == own.version),
    )
    return connection.scalars(unused.distinct()).all()


def _hold(structure_bytes: int, array_bytes: int, copies: int) -> None:
    hold(Part.MODEL, copies * (structure_bytes + array_bytes) + BytesPer.STORED_JSON_BYTE * structure_bytes)


def _delta(earlier: bytes, later: bytes) -> bytes:
    window_log = min(max((len(earlier) + len(later)).bit_length(), SMALLEST_WINDOW_LOG), LARGEST_WINDOW_LOG)
    parameter, prefix = zstd.CompressionParameter, _prefix(earlier)
    tried = []
    for shortest in SHORTEST_MATCHES:
        options: dict[int, int] = {
            parameter.window_log: window_log,
            parameter.enable_long_distance_matching: True,
            parameter.ldm_min_match: shortest,
            parameter.checksum_flag: True,
        }
        tried.append(zstd.compress(later, options=options, zstd_dict=prefix))
        if len(tried[-1]) <= SMALL_DELTA_BYTES:
            break
    return min(tried, key=len)


def _applied(earlier: bytes, delta: bytes) -> bytes:
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: LARGEST_WINDOW_LOG}
    return zstd.decompress(delta, _prefix(earlier), options)


def _prefix(earlier: bytes) -> Any:
    """The library wants at least eight bytes. Stored deltas were made with this padding, so it must stay."""
    return zstd.ZstdDict(earlier.ljust(8), is_raw=True).as_prefix
