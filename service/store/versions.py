"""Adds and deletes versions. Each write is one transaction that holds its name's lock."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from service.errors import Conflict, InvalidRequest, NotFound
from service.model.names import listed, quoted
from service.store import chunks, codecs, tables
from service.store.catalog import Catalog, find, lock, require
from service.store.chunks import NewChunk
from service.store.database import Database
from service.store.refs import ALWAYS, REF, Precondition, Ref, Version, check_name, now, parse_ref


class Change(NamedTuple):
    """A model made from a base version. Its `chunks` follow the base's, or else replace them."""

    model: Any
    chunks: Sequence[NewChunk] = ()
    replaces_chunks: bool = False
    warnings: Sequence[str] = ()


class Saved(NamedTuple):
    """`created` is false when the version was already there: the same content, or a repeated request.

    `nbytes` is roughly the memory that a created version's model takes.
    """

    version: Version
    model: Any
    created: bool
    warnings: Sequence[str] = ()
    nbytes: int = 0


class Idempotency(NamedTuple):
    """Hashes of a client's key and of the request that it came with."""

    key: str
    request: str


class _Draft(NamedTuple):
    change: Change
    content: codecs.Content
    digest: str
    follows: int | None


class Versions:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog

    def put(
        self,
        name: str,
        model: Any,
        new_chunks: Sequence[NewChunk] = (),
        *,
        precondition: Precondition = ALWAYS,
        loaded_at_start: bool = False,
    ) -> Saved:
        """Stores the next version, unless the latest has the same content.

        A file loaded at start is stored only when it has changed, so a restart undoes no later write.
        """
        check_name(name)
        draft = _Draft(Change(model, new_chunks), *codecs.encode(model), follows=None)
        with self._database.writing() as connection:
            first = self._database.upsert(tables.models).values(name=name, last_version=0)
            connection.execute(first.on_conflict_do_nothing())
            lock(connection, name)
            latest = find(connection, Ref(name))
            precondition.check(name, latest)
            if loaded_at_start:
                differs = tables.models.c.loaded_digest.is_distinct_from(draft.digest)
                note = (
                    update(tables.models)
                    .filter_by(name=name)
                    .where(differs)
                    .values(loaded_digest=draft.digest)
                )
                if not connection.execute(note).rowcount and latest is not None:
                    return Saved(latest, model, created=False)
            return _save(connection, name, latest, draft)

    def derive(
        self,
        name: str,
        build: Callable[[Version, Any], Change],
        *,
        base: str | None = None,
        precondition: Precondition = ALWAYS,
        idempotency: Idempotency | None = None,
    ) -> Saved:
        """Stores what `build` makes of the latest version and its model, or of `base` (a number or alias).

        `build` first runs with no lock held, so slow training holds up no one. If the base has moved by
        then it runs once more, under the lock, so that no concurrent append is lost.
        """
        check_name(name)
        if base is not None and not REF.fullmatch(f"{name}@{base}"):
            raise InvalidRequest(f"base must be a version number or an alias, not {quoted(base)}.")
        ref = Ref(name) if base is None else parse_ref(f"{name}@{base}")
        with self._database.reading() as connection:
            repeated = _made_before(connection, name, idempotency)
            expected = repeated or require(connection, ref)
        if repeated:
            return Saved(repeated, self._catalog.load(repeated), created=False)
        try:
            draft = self._draft(expected, build)
        except NotFound:
            draft = None  # The base has just been deleted, and another may have taken its place.
        with self._database.writing() as connection:
            lock(connection, name)
            if repeated := _made_before(connection, name, idempotency):
                return Saved(repeated, self._catalog.load(repeated), created=False)
            latest = require(connection, Ref(name))
            precondition.check(name, latest)
            actual = latest if base is None else require(connection, ref)
            if draft is None or actual != expected:
                draft = self._draft(actual, build)
            saved = _save(connection, name, latest, draft)
            if idempotency:
                connection.execute(
                    insert(tables.idempotency_keys),
                    {"name": name, "version": saved.version.number, **idempotency._asdict()},
                )
            return saved

    def _draft(self, base: Version, build: Callable[[Version, Any], Change]) -> _Draft:
        change = build(base, self._catalog.load(base))
        follows = None if change.replaces_chunks else base.last_chunks
        return _Draft(change, *codecs.encode(change.model), follows)

    def delete(self, name: str, number: int | None, precondition: Precondition = ALWAYS) -> None:
        """Deletes one version or, given no number, all of them."""
        ref = Ref(name, number)
        doomed = {"name": name} if number is None else {"name": name, "version": number}
        with self._database.writing() as connection:
            lock(connection, name)
            precondition.check(name, require(connection, ref))
            pointing = select(tables.aliases.c.alias).filter_by(**doomed).order_by("alias")
            if in_the_way := connection.scalars(pointing).all():
                raise Conflict(
                    f"Nothing was deleted, because these aliases of {quoted(name)} point at what would go: "
                    f"{listed(in_the_way)}. Move or delete them first.",
                    aliases=in_the_way,
                )
            connection.execute(delete(tables.versions).filter_by(**doomed))
            if find(connection, Ref(name)) is None:
                connection.execute(delete(tables.idempotency_keys).filter_by(name=name))
            chunks.erase_unused(connection, name)
        self._database.erase_deleted()


def _save(connection: Connection, name: str, latest: Version | None, draft: _Draft) -> Saved:
    model, new_chunks, _, warnings = draft.change
    if latest is not None and latest.digest == draft.digest:
        return Saved(latest, model, False, warnings)
    counter = tables.models.c.last_version
    count_up = update(tables.models).filter_by(name=name).values(last_version=counter + 1)
    number = connection.execute(count_up.returning(counter)).scalar_one()
    version = Version(name, number, draft.digest, model.kind, now(), number if new_chunks else draft.follows)
    connection.execute(insert(tables.versions), dict(zip(tables.versions.c.keys(), version, strict=True)))
    connection.execute(insert(tables.contents), {"name": name, "version": number, **draft.content._asdict()})
    chunks.add(connection, name, number, draft.follows, new_chunks)
    return Saved(version, model, True, warnings, draft.content.decoded_bytes)


def _made_before(connection: Connection, name: str, idempotency: Idempotency | None) -> Version | None:
    if idempotency is None:
        return None
    row = connection.execute(
        select(tables.idempotency_keys).filter_by(name=name, key=idempotency.key)
    ).first()
    if row is None:
        return None
    if row.request != idempotency.request:
        raise Conflict(
            f"This Idempotency-Key made version {row.version} from a different request. Use a new key."
        )
    if (version := find(connection, Ref(name, row.version))) is None:
        raise Conflict(
            f"This Idempotency-Key made version {row.version}, which has since been deleted. "
            "Use a new key to make the change again."
        )
    return version
