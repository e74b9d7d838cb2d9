"""Adds and deletes versions. Each write ends in one short transaction that holds its name's lock."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from beliefd.budget import BytesPer
from beliefd.caller import check_caller
from beliefd.data.fit_record import FitRecord
from beliefd.errors import Conflict, InvalidRequest, NotFound
from beliefd.model.kinds import Model
from beliefd.model.names import listed, quoted
from beliefd.store import chunks, codecs, contents, tables
from beliefd.store.catalog import Catalog, find, fit_fields, lock, require
from beliefd.store.chunks import Chunks, NewChunk
from beliefd.store.claims import Builders
from beliefd.store.contents import Contents, Stored
from beliefd.store.database import Database
from beliefd.store.refs import REF, Ref, Version, check_name, now, parse_ref
from beliefd.store.replays import (
    FirstAnswer,
    Idempotency,
    Safeguards,
    claim_delete,
    first_answer,
    forget_keys,
    record_answer,
)

_COUNT_UP = (
    update(tables.models)
    .where(tables.models.c.name == bindparam("model"))
    .values(last_version=tables.models.c.last_version + 1)
    .returning(tables.models.c.last_version)
)
_ADD_VERSION = insert(tables.versions)


class Change(NamedTuple):
    """A model to store. Its `chunks` follow those of any base version, or else replace them.

    `report` is whatever else the answer tells.
    """

    model: Model
    chunks: Sequence[NewChunk] = ()
    replaces_chunks: bool = False
    warnings: Sequence[str] = ()
    report: Mapping[str, Any] = {}
    # For a network that keeps its rows.
    record: FitRecord | None = None


Build = Callable[[Version, Model], Change]


class Saved(NamedTuple):
    """`created` is false when the version was already there: the same content, or a repeated request.

    `nbytes` is roughly the memory that a created version's model takes.
    """

    version: Version
    model: Model
    created: bool
    warnings: Sequence[str] = ()
    nbytes: int = 0
    report: Mapping[str, Any] = {}


class _Draft(NamedTuple):
    change: Change
    stored: Stored
    content: codecs.Content
    digest: str
    follows: int | None


class Versions:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog
        self._contents = Contents(database)
        self._chunks = Chunks(database)
        self._builders = Builders(database)
        # The update changes nothing, but takes the row's lock as `lock` does.
        counter = tables.models.c.last_version
        self._add_or_lock_name = (
            database.upsert(tables.models)
            .on_conflict_do_update(index_elements=["name"], set_={counter: counter})
            .returning(counter)
        )

    def put(self, name: str, change: Change, safeguards: Safeguards, loaded_file: str | None = None) -> Saved:
        """Stores the next version, unless the latest has the same content.

        `loaded_file` is the hash of a file loaded at start. It is stored only when it has changed, so that
        neither a restart nor an upgrade undoes a later write.
        """
        check_name(name)
        content, digest = codecs.encode(change.model, change.record)
        draft = _Draft(change, Stored(*content), content, digest, follows=None)
        with self._database.writing() as connection:
            last_number = connection.scalar(self._add_or_lock_name, {"name": name, "last_version": 0})
            if (answered := first_answer(connection, name, safeguards.idempotency)) is None:
                latest = find(connection, Ref(name)) if last_number else None
                safeguards.precondition.check(name, latest)
                if loaded_file and not _note_load(connection, name, loaded_file, draft, latest) and latest:
                    return Saved(latest, change.model, created=False)
                return _recorded(connection, _save(connection, name, latest, draft), safeguards.idempotency)
        return self._replayed(answered)

    def replay(self, name: str, idempotency: Idempotency | None) -> Saved | None:
        """What this very request saved before. Asking first spares the work of making it again."""
        if idempotency is None:
            return None
        with self._database.reading() as connection:
            first = first_answer(connection, name, idempotency)
        return first and self._replayed(first)

    def _replayed(self, first: FirstAnswer) -> Saved:
        warnings = first.told.pop("warnings", ())
        return Saved(first.version, self._catalog.load(first.version), False, warnings, report=first.told)

    def derive(self, name: str, build: Build, safeguards: Safeguards, base: str | None = None) -> Saved:
        """Stores what `build` makes of the latest version and its model, or of `base` (a number or alias).

        `build` never runs within a transaction, so slow training holds up no other write. If the base has
        moved meanwhile, it runs again under a claim on the name, so that no concurrent append is lost.
        """
        check_name(name)
        if base is not None and not REF.fullmatch(f"{name}@{base}"):
            raise InvalidRequest(f"base must be a version number or an alias, not {quoted(base)}.")
        ref = Ref(name) if base is None else parse_ref(f"{name}@{base}")
        subject = name if base is None else f"{name}@{base}"
        with self._builders.of(name) as builder:
            while True:
                if replayed := self.replay(name, safeguards.idempotency):
                    return replayed
                with self._database.reading() as connection:
                    expected = require(connection, ref)
                    is_ruled_out = not safeguards.precondition.allows(expected)
                try:
                    # One that is ruled out is refused under the lock, where it may yet prove to be a replay.
                    draft = None if is_ruled_out else self._draft(expected, build)
                except NotFound:
                    draft = None  # The base has just been deleted, and another may have taken its place.
                with self._database.writing() as connection:
                    lock(connection, name)
                    if first_answer(connection, name, safeguards.idempotency):
                        continue
                    latest = require(connection, Ref(name))
                    actual = latest if base is None else require(connection, ref)
                    safeguards.precondition.check(subject, actual)
                    if draft and actual == expected and builder.may_write(connection):
                        saved = _save(connection, name, latest, draft)
                        return _recorded(connection, saved, safeguards.idempotency)
                del draft
                builder.claim()

    def _draft(self, base: Version, build: Build) -> _Draft:
        change = build(base, codecs.decode(base.kind, self._contents.of(base, BytesPer.REBUILT_BYTE)))
        content, digest = codecs.encode(change.model, change.record)
        if change.replaces_chunks or not change.chunks:
            follows = None if change.replaces_chunks else base.last_chunks
            return _Draft(change, Stored(*content), content, digest, follows)
        new_chunks, follows = self._chunks.after_append(base, change.chunks)
        stored = self._contents.after_append(base, content)
        return _Draft(change._replace(chunks=new_chunks), stored, content, digest, follows)

    def delete(self, name: str, number: int | None, safeguards: Safeguards) -> None:
        """Deletes one version or, given no number, all of them."""
        ref = Ref(name, number)
        doomed = {"name": name} if number is None else {"name": name, "version": number}
        with self._database.writing() as connection:
            lock(connection, name)
            if not claim_delete(connection, name, safeguards.idempotency):
                return
            safeguards.precondition.check(name, require(connection, ref))
            pointing = select(tables.aliases.c.alias).filter_by(**doomed).order_by("alias")
            if in_the_way := connection.scalars(pointing).all():
                raise Conflict(
                    f"Nothing was deleted, because these aliases of {quoted(name)} point at what would go: "
                    f"{listed(in_the_way)}. Move or delete them first.",
                    aliases=in_the_way,
                )
            connection.execute(delete(tables.versions).filter_by(**doomed))
            if find(connection, Ref(name)) is None:
                forget_keys(connection, name)
            chunks.erase_unused(connection, name)
            contents.erase_unused(connection, name)
        self._database.erase_deleted()


def erase_left_behind(database: Database) -> None:
    """Finishes the deletes that went through a replica of release 0.1.0 while it was being replaced.

    It counts on a content going with its version, which no longer holds now that deltas need their bases.
    """
    with database.reading() as connection:
        names = contents.names_with_unused(connection)
    for name in names:
        with database.writing() as connection:
            lock(connection, name)
            contents.erase_unused(connection, name)
    if names:
        database.erase_deleted()


def _note_load(connection: Connection, name: str, file: str, draft: _Draft, latest: Version | None) -> bool:
    """Records what was loaded, and says whether it has changed since the last time."""
    before = connection.execute(select(tables.models).filter_by(name=name)).one()
    note = update(tables.models).filter_by(name=name).values(loaded_digest=draft.digest, loaded_file=file)
    connection.execute(note)
    if latest and before.loaded_digest and not before.loaded_file:
        # Release 0.1.0 noted only the digest, and the same file may now give another, since more of it is
        # read. In doubt, later writes stand.
        return latest.digest == before.loaded_digest
    return before.loaded_file != file and before.loaded_digest != draft.digest


def _save(connection: Connection, name: str, latest: Version | None, draft: _Draft) -> Saved:
    check_caller()
    model, new_chunks, replaces_chunks, warnings, report, record = draft.change
    if latest is not None and latest.digest == draft.digest and _has_rows_of(connection, latest, draft):
        return Saved(latest, model, False, warnings, report=report)
    if latest is not None and latest.is_fitted and record is None and not replaces_chunks:
        warnings = [*warnings, f"The rows that {latest} was fitted to stay with it. This version has none."]
    number = connection.execute(_COUNT_UP, {"model": name}).scalar_one()
    version = Version(name, number, draft.digest, model.kind, now(), number if new_chunks else draft.follows)
    connection.execute(_ADD_VERSION, dict(zip(tables.versions.c.keys(), version, strict=True)))
    contents.add(connection, name, number, draft.stored)
    chunks.add(connection, name, number, draft.follows, new_chunks)
    return Saved(version, model, True, warnings, draft.content.decoded_bytes, report)


def _has_rows_of(connection: Connection, latest: Version, draft: _Draft) -> bool:
    """A network's digest leaves out its rows. An upload that says nothing of them leaves them be."""
    if draft.change.record is None:
        return not (latest.is_fitted and draft.change.replaces_chunks)
    return fit_fields(connection, latest) == codecs.record_fields(draft.content.structure)


def _recorded(connection: Connection, saved: Saved, idempotency: Idempotency | None) -> Saved:
    if idempotency:
        version = saved.version
        pointing = select(tables.aliases.c.alias).filter_by(name=version.name, version=version.number)
        # Aliases move, and all else that describes a version stays as it is.
        aliases = list(connection.scalars(pointing.order_by("alias")))
        told = {"aliases": aliases, "warnings": saved.warnings, **saved.report}
        record_answer(connection, idempotency, FirstAnswer(version, told))
    return saved
