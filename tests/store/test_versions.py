import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import select

from beliefd.errors import Conflict, InvalidModel, NotFound
from beliefd.model.network import Network, Node
from beliefd.model.variable import Variable
from beliefd.store.replays import Idempotency, Safeguards
from beliefd.store.store import Store
from beliefd.store.tables import chunks, models
from beliefd.store.versions import Change
from tests.support.samples import in_parallel

# The store does not look inside models or chunks, so a title stands for what was learnt from the rows.
START = Network((Node(Variable("A")),), title="start")
# Too many rows for their chunk to be merged with others.
FULL = 5000


def append(store, text, replaces=False, base=None, idempotency=None):
    def build(_version, model):
        return Change(replace(model, title=f"{model.title} {text}"), [(text.encode(), FULL)], replaces)

    return store.versions.derive("m", build, Safeguards(idempotency=idempotency), base)


def rows(store, ref):
    return [chunk.read().decode() for chunk in store.chunks.of(store.catalog.resolve(ref))]


def all_chunks(store):
    with store.database.reading() as connection:
        return sorted(chunk.decode() for chunk in connection.scalars(select(chunks.c.data)))


@pytest.fixture
def store(store):
    store.versions.put("m", Change(START, [(b"a", 2), (b"b", 3)]), Safeguards())
    return store


def test_versions_share_their_chunks(store):
    append(store, "c")
    append(store, "d")
    assert [rows(store, ref) for ref in ("m@1", "m@2", "m")] == [["a", "b"], ["a", "b", "c"], list("abcd")]
    assert all_chunks(store) == list("abcd")
    assert [chunk.row_count for chunk in store.chunks.of(store.catalog.resolve("m"))] == [2, 3, FULL, FULL]


def test_building_on_an_earlier_base_undoes_an_append(store):
    store.aliases.point("m", "good", 1, Safeguards())
    append(store, "bad")
    assert append(store, "c", base="1").version.number == 3
    append(store, "d", base="good")
    assert (rows(store, "m@3"), rows(store, "m@4")) == (["a", "b", "c"], ["a", "b", "d"])


def test_a_change_with_no_new_chunks_keeps_the_rows(store):
    store.versions.derive(
        "m", lambda _version, model: Change(replace(model, title="retrained")), Safeguards()
    )
    assert rows(store, "m@2") == ["a", "b"]


def test_deleting_erases_just_the_rows_that_no_version_uses(store):
    append(store, "c")
    append(store, "d")
    append(store, "x", replaces=True)
    store.versions.delete("m", 1, Safeguards())
    store.versions.delete("m", 3, Safeguards())
    assert all_chunks(store) == ["a", "b", "c", "x"]
    assert (rows(store, "m@2"), rows(store, "m")) == (["a", "b", "c"], ["x"])
    store.versions.delete("m", None, Safeguards())
    assert all_chunks(store) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_deleted_rows_leave_no_trace_in_sqlites_files(store):
    def on_disk():
        files = Path(store.database.url.database).parent.glob("beliefd.db*")
        return b"".join(file.read_bytes() for file in files if not file.name.endswith("-shm"))

    append(store, "private-matter")
    assert b"private-matter" in on_disk()
    store.versions.delete("m", 2, Safeguards())
    assert b"private-matter" not in on_disk()


def test_reading_rows_of_a_version_deleted_meanwhile_fails_rather_than_comes_up_short(store):
    first, second = store.chunks.of(store.catalog.resolve("m"))
    assert first.read() == b"a"
    store.versions.delete("m", None, Safeguards())
    with pytest.raises(NotFound):
        second.read()


def test_concurrent_appends_all_land_each_on_top_of_the_last(store):
    saved = in_parallel(lambda number: append(store, str(number)), range(20))
    assert sorted(each.version.number for each in saved) == list(range(2, 22))
    appended = rows(store, "m")[2:]
    assert sorted(map(int, appended)) == list(range(20))
    assert store.catalog.load(store.catalog.resolve("m")).title.split()[1:] == appended


def test_a_build_that_is_overtaken_runs_again_outside_any_transaction_and_is_not_overtaken_twice(store):
    other, bases, late = Store(store.database.url), [], []

    def build(version, model):
        bases.append(version.number)
        if len(bases) == 1:
            append(other, "quick")
        else:
            other.aliases.point("m", "live", 1, Safeguards())
            late.append(threads.submit(append, other, "late"))
            assert not wait(late, 0.3).done
        return Change(replace(model, title=f"{model.title} slow"))

    with closing(other.database), ThreadPoolExecutor(1) as threads:
        store.versions.derive("m", build, Safeguards())
        assert (bases, late[0].result().model.title) == ([1, 2], "start quick slow late")


def test_the_claim_of_a_worker_that_died_lapses(store):
    with store.database.writing() as connection:
        connection.execute(models.update().values(claimed_until=time.time_ns() // 1000 + 200_000))
    assert append(store, "c").version.number == 2


def test_a_request_repeated_with_its_key_appends_once(store):
    saved = in_parallel(lambda _: append(store, "c", idempotency=Idempotency("key", "request")), range(8))
    assert {each.version.number for each in saved} == {2}
    assert sum(each.created for each in saved) == 1
    assert rows(store, "m") == ["a", "b", "c"]


def test_a_key_is_refused_for_another_request_or_once_its_version_is_deleted(store):
    append(store, "c", idempotency=Idempotency("key", "request"))
    with pytest.raises(Conflict, match="different request"):
        append(store, "d", idempotency=Idempotency("key", "other"))
    store.versions.delete("m", 2, Safeguards())
    with pytest.raises(Conflict, match="since been deleted"):
        append(store, "c", idempotency=Idempotency("key", "request"))


def test_a_build_that_fails_uses_no_number(store):
    def refuse(_version, _model):
        raise InvalidModel("no")

    with pytest.raises(InvalidModel):
        store.versions.derive("m", refuse, Safeguards())
    assert append(store, "c").version.number == 2


@pytest.mark.parametrize("noted_file", ["first", None], ids=["by this release", "by 0.1.0"])
def test_an_upgrade_does_not_load_an_unchanged_file_over_later_writes(store, noted_file):
    def put(title, loaded_file=None):
        return store.versions.put("m", Change(replace(START, title=title)), Safeguards(), loaded_file).created

    assert put("as it was read", "first") and put("a later write")
    with store.database.writing() as connection:
        connection.execute(models.update().values(loaded_file=noted_file))
    assert not put("as it is read now", "first")
    assert not put("as it is read now", "first")
    assert put("an edited file", "second")
