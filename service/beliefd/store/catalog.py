"""Finds and lists versions. Nothing here is cached, which is what keeps replicas in step."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select

from beliefd.data.fit_record import FitRecord
from beliefd.errors import NotFound
from beliefd.model.kinds import Model
from beliefd.model.names import NameIndex, listed, quoted
from beliefd.store import codecs
from beliefd.store.contents import Contents, structure_of
from beliefd.store.database import Database
from beliefd.store.lookups import Lookup
from beliefd.store.refs import Ref, Version, check_name, parse_ref
from beliefd.store.tables import aliases, models, versions

_OF_NAME = select(versions).where(versions.c.name == bindparam("name"))
LATEST = _OF_NAME.order_by(versions.c.version.desc()).suffix_with("LIMIT 1")
BY_NUMBER = _OF_NAME.where(versions.c.version == bindparam("number"))
BY_ALIAS = _OF_NAME.join(aliases).where(aliases.c.alias == bindparam("alias"))
_LOCK = select(models.c.name).where(models.c.name == bindparam("name")).with_for_update()
NAMES_COMPARED = 1000


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database, self._contents = database, Contents(database)
        self._latest, self._by_number, self._by_alias = map(Lookup, (LATEST, BY_NUMBER, BY_ALIAS))

    def resolve(self, text: str) -> Version:
        ref = name, number, alias = parse_ref(text)
        statement = self._by_alias if alias else self._latest if number is None else self._by_number
        row = self._database.lookup(statement, {"name": name, "number": number, "alias": alias})
        if row is None:
            with self._database.reading() as connection:
                raise not_found(connection, ref)
        return Version._make(row)

    def load(self, version: Version) -> Model:
        return codecs.decode(version.kind, self._contents.of(version))

    def fit_record(self, version: Version) -> FitRecord | None:
        """Of a network that keeps its rows. Versions with one digest may differ in this."""
        return codecs.decode_record(self._contents.of(version)) if version.is_fitted else None

    def fit_fields(self, version: Version) -> dict[str, Any] | None:
        """As much of that record as describes it."""
        if not version.is_fitted:
            return None
        with self._database.reading() as connection:
            return fit_fields(connection, version)

    def latest_versions(self, after: str, limit: int, search: str = "") -> list[Version]:
        """The latest version of each model, by name. The name has every word of `search` in it."""
        others = versions.alias()
        newest = select(func.max(others.c.version)).where(others.c.name == models.c.name).scalar_subquery()
        page = (
            select(models.c.name, newest.label("version"))
            .where(models.c.name > after, newest.is_not(None))
            .where(*(models.c.name.icontains(word, autoescape=True) for word in search.split()))
            .order_by(models.c.name)
            .limit(limit)
            .subquery()
        )
        latest = (versions.c.name == page.c.name) & (versions.c.version == page.c.version)
        with self._database.reading() as connection:
            rows = connection.execute(select(versions).join(page, latest).order_by(page.c.name))
            return [Version._make(row) for row in rows]

    def history(self, name: str, before: int | None, limit: int) -> list[Version]:
        """A model's versions, newest first."""
        check_name(name)
        page = _OF_NAME if before is None else _OF_NAME.where(versions.c.version < before)
        with self._database.reading() as connection:
            require(connection, Ref(name))
            rows = connection.execute(page.order_by(versions.c.version.desc()).limit(limit), {"name": name})
            return [Version._make(row) for row in rows]

    def aliases_of(self, some: Sequence[Version]) -> list[list[str]]:
        found = defaultdict(list)
        of_names = select(aliases).where(aliases.c.name.in_({version.name for version in some}))
        with self._database.reading() as connection:
            for name, alias, number in connection.execute(of_names.order_by(aliases.c.alias)):
                found[name, number].append(alias)
        return [found[version.name, version.number] for version in some]

    def check_reachable(self) -> None:
        self._database.lookup(self._latest, {"name": ""})


def fit_fields(connection: Connection, version: Version) -> dict[str, Any] | None:
    structure = structure_of(connection, version)
    return None if structure is None else codecs.record_fields(structure)


def find(connection: Connection, ref: Ref) -> Version | None:
    statement = BY_ALIAS if ref.alias else LATEST if ref.number is None else BY_NUMBER
    row = connection.execute(statement, ref._asdict()).first()
    return None if row is None else Version._make(row)


def require(connection: Connection, ref: Ref) -> Version:
    if (version := find(connection, ref)) is None:
        raise not_found(connection, ref)
    return version


def lock(connection: Connection, name: str) -> None:
    """Makes every other writer of this name wait until the transaction ends."""
    if connection.scalar(_LOCK, {"name": name}) is None:
        raise not_found(connection, Ref(name))


def not_found(connection: Connection, ref: Ref) -> NotFound:
    name = quoted(ref.name)
    latest = find(connection, Ref(ref.name))
    if latest is None or ref == Ref(ref.name):
        in_use = select(models.c.name).where(exists().where(versions.c.name == models.c.name))
        names = connection.scalars(in_use.limit(NAMES_COMPARED)).all()
        near = NameIndex(names).near(ref.name)
        hint = f"Did you mean {listed(near)}?" if near else f"PUT /v1/models/{ref.name} stores one."
        return NotFound(f"There is no model {name}. {hint}")
    if ref.alias is None:
        return NotFound(f"{name} has no version {ref.number}. Its latest is {latest.number}.")
    known = connection.scalars(select(aliases.c.alias).filter_by(name=ref.name).order_by("alias")).all()
    hint = f"It has {listed(known)}." if known else "The name alone means its latest version."
    return NotFound(f"{name} has no alias {quoted(ref.alias)}. {hint}")
