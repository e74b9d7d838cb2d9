"""Training rows: immutable chunks that a model's versions share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from beliefd.data.chunks import Chunk, merged
from beliefd.store.database import Database
from beliefd.store.lineage import erase_unreached, within_lineage
from beliefd.store.refs import Version, just_deleted
from beliefd.store.tables import chunks, versions

# A chunk's bytes, and how many rows they hold.
NewChunk = tuple[bytes, int]

# Small chunks merge once that makes each this many times larger, so a row is copied only a few times.
GROWTH = 5
MAX_MERGED_ROWS = 4096

# A row of `LINEAGE`.
Link = Row[Any, Any, Any, Any]
LINEAGE = (
    select(chunks.c.added_by, chunks.c.position, chunks.c.row_count, chunks.c.follows)
    .where(within_lineage(chunks.c.added_by, chunks.c.follows))
    .order_by(chunks.c.added_by, chunks.c.position)
)
ADD = insert(chunks)


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, version: Version) -> list[Chunk]:
        """The version's chunks in order, each fetched when it is read."""
        return [Chunk(link.row_count, partial(self._fetch, version, link)) for link in self._lineage(version)]

    def after_append(self, base: Version, new: Sequence[NewChunk]) -> tuple[Sequence[NewChunk], int | None]:
        """What to store for these new chunks, and what that follows.

        Each chunk has a cost to read, so a small one may take in copies of the small ones before it. Earlier
        versions keep their own.
        """
        if len(new) == 1 and (tail := _tail_to_merge(self._lineage(base), new[0][1])):
            earlier = [Chunk(link.row_count, partial(self._fetch, base, link)) for link in tail]
            if together := merged([*earlier, Chunk(new[0][1], lambda: new[0][0])]):
                return [(chunk.read(), chunk.row_count) for chunk in together], tail[0].follows
        return new, base.last_chunks

    def _lineage(self, version: Version) -> Sequence[Link]:
        if version.last_chunks is None:
            return []
        with self._database.reading() as connection:
            links = connection.execute(LINEAGE, {"name": version.name, "last": version.last_chunks}).all()
        if not links:
            raise just_deleted(version)
        return links

    def _fetch(self, version: Version, link: Link) -> bytes:
        one = select(chunks.c.data).filter_by(
            name=version.name, added_by=link.added_by, position=link.position
        )
        with self._database.reading() as connection:
            data = connection.scalar(one)
        if data is None:
            raise just_deleted(version)
        return data


def _tail_to_merge(links: Sequence[Link], new_rows: int) -> Sequence[Link]:
    """The longest that grows enough. Chunks that came several at once are full, and are left alone."""
    total, largest, start = new_rows, new_rows, len(links)
    for place, link in reversed(list(enumerate(links))):
        total, largest = total + link.row_count, max(largest, link.row_count)
        if link.position or total > MAX_MERGED_ROWS:
            break
        if total >= GROWTH * largest:
            start = place
    return links[start:]


def add(connection: Connection, name: str, number: int, follows: int | None, new: Sequence[NewChunk]) -> None:
    link = {"name": name, "added_by": number, "follows": follows}
    for position, (data, row_count) in enumerate(new):
        connection.execute(ADD, link | {"position": position, "row_count": row_count, "data": data})


def erase_unused(connection: Connection, name: str) -> None:
    ends = connection.scalars(select(versions.c.last_chunks).filter_by(name=name)).all()
    erase_unreached(connection, chunks.c.added_by, chunks.c.follows, name, ends)
