"""Stores as each release left them, kept in `tests/data/stores/`. A file there is never changed or removed.

Before releasing a new migration, codec or chunk format, add a pair beside them:

    python -m tests.support.released_stores NAME
"""

import gzip
import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import psycopg

from beliefd import create_app
from beliefd.resources import EXAMPLES
from beliefd.store.backup import back_up
from beliefd.store.database import Database
from beliefd.store.schema import migrate
from tests.support.postgres import Cluster

FOLDER = Path(__file__).parents[1] / "data" / "stores"
EXAMPLE_NAMES = ("burglary", "college", "wumpus", "dentist", "die", "xyz", "xyz-m5", "xyz-raw")
UNLABELLED = {"kind": "naive_bayes", "target": "class", "rows": [{"x": "u", "class": "a"}, {"x": "v"}]}
# The models that format 1 lacks.
SINCE_FORMAT_2 = (
    "auto",
    "drilling",
    "impossible",
    "learned",
    "plant",
    "reviews",
    "tan",
    "unlabelled",
    "weather",
    "words",
)
RETRY = {"Idempotency-Key": "second part"}


def frozen(name):
    return gzip.decompress((FOLDER / name).read_bytes())


def thaw(release, url):
    """Fills a new database with the store that the release left."""
    if url.startswith("sqlite"):
        Path(url.removeprefix("sqlite:///")).write_bytes(frozen(f"{release}.sqlite.gz"))
    else:
        with psycopg.connect(url) as connection:
            connection.execute(frozen(f"{release}.postgres.gz"))


def example(name):
    return json.loads((EXAMPLES / f"{name}.json").read_text())


def with_gates():
    """The burglar alarm, with a node of every other kind, and all that a variable can say of itself."""
    document = example("burglary") | {"title": "Gates, 雨"}
    document["variables"][0] |= {"title": "Break-in", "description": "two\nlines", "position": [1.5, -2.0]}
    loud = {"Alarm": {"true": {"quiet": 0.125, "loud": 0.875}}, "JohnCalls": {}}
    weakest_last = {"absent": "false", "leak": {"true": 0.25, "false": 0.75}}
    document["variables"] += [
        {"name": "Awake", "noisy_or": {"leak": 0.01, "causes": {"MaryCalls": 0.8, "Earthquake": 0.3}}},
        {
            "name": "Noise",
            "states": ["quiet", "hum", "loud"],
            "noisy_max": {"absent": "quiet", "leak": {"quiet": 0.75, "hum": 0.25}, "causes": loud},
        },
        {
            "name": "Bark",
            "noisy_max": weakest_last | {"causes": {"Noise": {"loud": {"true": 1, "false": 0}}}},
        },
        {"name": "Calm", "parents": ["Noise"], "outcomes": ["true", "true", "false"]},
        {"name": "Worry", "formula": "(Noise in {hum, loud} -> Awake) and not Calm = true | 'Burglary'"},
    ]
    return document


def untrained():
    variables = [{"name": "Burglary"}, {"name": "Alarm", "parents": ["Burglary"]}]
    return {"kind": "network", "structure_only": True, "variables": variables}


def glued_dice():
    """Five dice that always agree, so few enough cells are possible to be held as rows."""
    faces, names = example("die")["variables"][0]["states"], "ABCDE"
    chances = (0.5, 0.25, 0.125, 0.0625, 0.03125, 0.03125)
    return {
        "kind": "joint",
        "variables": [{"name": name, "states": faces} for name in names],
        "rows": [
            {"assignment": dict.fromkeys(names, face), "probability": chance}
            for face, chance in zip(faces, chances, strict=True)
        ],
    }


def mixed_rows():
    """The xyz rows twenty times over, with gaps and a column of each type. The ids are too many to code."""
    words = ("one", "two", "three", "four")
    return [
        {
            "id": f"row {number} é",
            "x": None if number % 7 == 0 else "abAB"[row["x"] - 1],
            "y": f"{words[row['y'] - 1]} {words[row['x'] - 1]}",
            "z": row["z"] + number / 64,
            "class": row["class"],
        }
        for number, row in enumerate(example("xyz")["rows"] * 20)
    ]


X_PRIOR = {"a": 0.5, "b": 0.25, "A": 0.125, "B": 0.125}
MIXED_SETTINGS = {
    "kind": "naive_bayes",
    "target": "class",
    "m": 2,
    "case": "keep",
    "attributes": {
        "id": {"type": "ignored"},
        "x": {"states": list(X_PRIOR), "prior": X_PRIOR},
        "y": {"type": "text"},
    },
}


def reviews():
    """What format 2 added to classifiers: bins, a declared Gaussian, words with marks, and a state `?`."""
    rows = [
        {
            "text": ("खाना बुरा", "非常好")[n % 2],
            "tip": n * (n % 2),
            "wait": n % 7 + 0.5,
            "mood": "?" if n % 3 else "calm",
            "class": "ab"[n % 2],
        }
        for n in range(60)
    ]
    attributes = {"text": {"type": "text"}, "wait": {"type": "numeric"}, "mood": {"states": ["calm", "?"]}}
    return {"kind": "naive_bayes", "target": "class", "attributes": attributes, "rows": rows}


def drilling():
    """What format 2 added to networks: decisions, utilities, numbers, roles and costs."""
    document = example("wildcatter")
    oil, _, seismic, _ = document["variables"]
    oil |= {"intervals": [0, 1, 100, None], "role": "target"}
    seismic |= {"values": [1, 2, 3, 0], "role": "observation", "cost": 10}
    document["utilities"][0] |= {"table": [5, 0], "weight": -2, "title": "Seismic fee", "position": [3, 4]}
    return document


def fault_counts(*counts):
    """A frequency table."""
    pairs = product(("old", "new"), ("yes", "no"))
    return [
        {"machine": machine, "shift": "day" if machine == "old" else "night", "fault": fault, "count": count}
        for (machine, fault), count in zip(pairs, counts, strict=True)
    ]


def many_words(start, end):
    """Enough of them that an append is stored as a delta."""
    return [{"text": f"word{n} word{n + 1} thing{n % 2}", "class": "ab"[n % 2]} for n in range(start, end)]


def fill(client):
    def send(method, path, body=None, headers=None):
        answer = client.open(f"/v1/models/{path}", method=method, json=body, headers=headers)
        assert answer.status_code in (200, 201, 204), answer.text

    for name in EXAMPLE_NAMES:
        send("PUT", name, example(name))
    send("PUT", "dice", glued_dice())
    for document in (untrained(), with_gates(), example("burglary"), example("college")):
        send("PUT", "alarm", document)
    for version in (3, 2):
        send("PUT", "alarm/aliases/production", {"version": version})
    send("DELETE", "alarm@4")

    rows = mixed_rows()
    send("PUT", "mixed", MIXED_SETTINGS | {"rows": rows[:270]})
    send("POST", "mixed/rows", {"rows": rows[270:285]}, RETRY)
    send("POST", "mixed/rows", {"rows": rows[285:]})
    send("POST", "mixed/retrain", {"m": 1})
    send("POST", "mixed/retrain", {"drop": {"class": "C"}})
    send("DELETE", "mixed@1")

    send("PUT", "reviews", reviews())
    send("PUT", "drilling", drilling())
    impossible_row = (FOLDER.parent / "faults" / "imposs_row.dne").read_bytes()
    assert client.put("/v1/models/impossible", data=impossible_row).status_code == 201
    send("PUT", "unlabelled", UNLABELLED, RETRY)

    counted = {"rows": fault_counts(23, 117, 4, 156), "weight": "count"}
    settings = {"kind": "naive_bayes", "target": "fault", **counted}
    send("PUT", "tan", settings | {"structure": "tan", "m": 0, "class_prior": {"yes": 0.5, "no": 0.5}})
    send("PUT", "auto", settings | {"structure": "auto"})
    send("PUT", "learned", {"kind": "network", **counted, "require": [["machine", "fault"]]})
    variables = [{"name": "machine"}, {"name": "fault", "parents": ["machine"]}]
    send("PUT", "plant", {"kind": "network", "structure_only": True, "variables": variables})
    for _ in range(2):  # The second begins from a network that has learned from rows.
        send("POST", "plant/fit?weight=count&ignore=shift&strength=0", {"rows": counted["rows"]})
    send("PUT", "weather", example("weather"))
    send("PUT", "words?text=text", {"kind": "naive_bayes", "target": "class", "rows": many_words(0, 600)})
    for number in range(600, 603):
        send("POST", "words/rows", {"rows": many_words(number, number + 1)})
    send("DELETE", "words@1")


def _filled(url):
    migrate(database := Database(url))
    app = create_app(database=url)
    fill(app.test_client())
    app.services.store.database.close()
    return database


def _postgres_dump():
    cluster = Cluster()
    try:
        _filled(url := cluster.new_database()).close()
        command = [cluster.programs / "pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines(keepends=True)
    finally:
        cluster.remove()
    # Comments, psql's commands and settings depend on the version of Postgres.
    return b"".join(line for line in lines if not line.startswith((b"--", b"\\", b"SET ", b"SELECT ", b"\n")))


def freeze(name):
    with tempfile.TemporaryDirectory() as folder:
        back_up(_filled(f"sqlite:///{folder}/store.db"), backup := Path(folder, "backup"))
        files = {"sqlite.gz": backup.read_bytes(), "postgres.gz": _postgres_dump()}
    for extension, data in files.items():
        with (FOLDER / f"{name}.{extension}").open("xb") as file:
            file.write(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    freeze(*sys.argv[1:])
