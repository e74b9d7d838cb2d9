import itertools
import threading

import pytest
from sqlalchemy import select

from beliefd.store.backup import back_up, restore
from beliefd.store.database import Database
from beliefd.store.tables import metadata
from beliefd.store.urls import UnusableDatabase
from tests.support.samples import ask_coin, coin, heads_of, tagged_classifier, tagged_rows, tags_in
from tests.support.server import beliefd

# These run the command, which takes seconds to start.
pytestmark = pytest.mark.slow


def every_row(url):
    database = Database(url)
    with database.reading() as connection:
        rows = {name: sorted(connection.execute(select(table))) for name, table in metadata.tables.items()}
    database.close()
    return rows


def fill(client):
    for tenths in (1, 2, 3):
        client.put("/v1/models/coin", json=coin(tenths / 10))
    for version in (2, 1):
        client.put("/v1/models/coin/aliases/live", json={"version": version})
    client.delete("/v1/models/coin@3")
    client.put("/v1/models/gone", json=coin(0.5))
    client.delete("/v1/models/gone?all=true")
    client.put("/v1/models/tags", json=tagged_classifier())
    client.post("/v1/models/tags/rows", json={"rows": tagged_rows("third")}, headers={"Idempotency-Key": "k"})
    client.delete("/v1/models/tags@1")


@pytest.fixture
def backup(client, tmp_path):
    fill(client)
    back_up(client.application.services.store.database, tmp_path / "backup")
    return tmp_path / "backup"


def test_a_store_moves_whole_from_sqlite_to_postgres_and_back(make_client, postgres, tmp_path):
    urls = [f"sqlite:///{tmp_path}/first.db", postgres.new_database(), f"sqlite:///{tmp_path}/last.db"]
    fill(make_client(urls[0]))
    assert all(every_row(urls[0]).values())
    for step, (source, target) in enumerate(itertools.pairwise(urls)):
        file = tmp_path / f"backup {step}?%41"
        assert "Backed up 3 versions" in beliefd("backup", file, database=source).stdout
        restored = beliefd("restore", file, "--database", target)
        assert "Restored 3 versions" in restored.stdout
        assert postgres.password[:16] not in restored.stdout
        assert every_row(target) == every_row(urls[0])
    moved = make_client(urls[1])
    assert heads_of(ask_coin(moved, "coin@live")) == pytest.approx(0.1)
    assert tags_in(moved, "tags") == ["first", "second", "third"]
    assert [moved.put(f"/v1/models/{name}", json=coin(0.9)).json["version"] for name in ("coin", "gone")] == [
        4,
        2,
    ]


def test_a_backup_taken_during_writes_holds_one_moment(each_client, make_client, tmp_path):
    each_client.put("/v1/models/tags", json=tagged_classifier())
    done = threading.Event()

    def keep_writing():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count(2)):
            each_client.post("/v1/models/tags/rows", json={"rows": tagged_rows(f"v{number}")})
            each_client.put("/v1/models/tags/aliases/live", json={"version": number})
            each_client.delete(f"/v1/models/tags@{number - 1}")

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        for round in range(5):
            back_up(each_client.application.services.store.database, tmp_path / f"backup{round}")
    finally:
        done.set()
        writer.join()
    for round in range(5):
        url = f"sqlite:///{tmp_path}/restored{round}.db"
        restore(tmp_path / f"backup{round}", Database(url))
        restored = make_client(url)
        latest = restored.get("/v1/models/tags").json["version"]
        assert tags_in(restored, "tags")[2:] == [f"v{number}" for number in range(2, latest + 1)]
        assert restored.put("/v1/models/tags", json=coin(0.5)).json["version"] == latest + 1
    assert latest > 1


def test_restore_never_touches_a_store_that_has_models(backup, each_client, database_url):
    each_client.put("/v1/models/mine", json=coin(0.5))
    before = every_row(database_url)
    with pytest.raises(UnusableDatabase, match="already holds models"):
        restore(backup, each_client.application.services.store.database)
    assert every_row(database_url) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"heads", b"hexds", 1),
        lambda data: b"",
        lambda data: b"not a backup",
    ],
)
def test_a_damaged_backup_is_refused(backup, tmp_path, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(UnusableDatabase, match="damaged"):
        restore(backup, Database(f"sqlite:///{tmp_path}/new.db"))
    assert not (tmp_path / "new.db").exists()


def test_backup_neither_overwrites_a_file_nor_backs_up_a_mistyped_database(backup, tmp_path):
    before = backup.read_bytes()
    assert "new file" in beliefd("backup", backup).stderr
    assert backup.read_bytes() == before
    assert "no database" in beliefd("backup", tmp_path / "b", database=f"sqlite:///{tmp_path}/typo.db").stderr
    assert list(tmp_path.iterdir()) == [backup]
