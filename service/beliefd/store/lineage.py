"""Chunks and contents each point back at the earlier ones that they build on."""

from collections.abc import Iterable

from sqlalchemy import Column, ColumnElement, Connection, bindparam, delete, select


def within_lineage(own: Column[int], earlier: Column[int]) -> ColumnElement[bool]:
    """Picks the rows of the parameter `name` that the parameter `last` leads back to, reading no others."""
    of_name = own.table.c.name == bindparam("name")
    walk = select(own.label("own"), earlier.label("earlier")).where(of_name, own == bindparam("last"))
    lineage = walk.cte(recursive=True)
    lineage = lineage.union(select(own, earlier).where(of_name, own == lineage.c.earlier))
    return of_name & own.in_(select(lineage.c.own))


def erase_unreached(
    connection: Connection, own: Column[int], earlier: Column[int], name: str, ends: Iterable[int | None]
) -> None:
    links = {row[0]: row[1] for row in connection.execute(select(own, earlier).filter_by(name=name))}
    for link in ends:
        while link in links:
            link = links.pop(link)
    if links:
        one = delete(own.table).filter_by(name=name).where(own == bindparam("unused"))
        connection.execute(one, [{"unused": link} for link in links])
