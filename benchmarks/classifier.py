"""Training, classifying, appending and evaluating over HTTP, beside pandas and scikit-learn in process.

Words are timed against two peers: the usual pipeline with `OrdinalEncoder`, and the quicker one that lets
pandas code them as it reads.
"""

import io
import statistics
from dataclasses import replace
from functools import partial

import numpy as np
import orjson
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.harness import Row, median_of, median_over, timed

PEER = "pandas + scikit-learn"
CODES_PEER = "pandas' category codes + scikit-learn"
ATTRIBUTES = 20
TARGET = "?target=class"
CLASSES = np.array(["high", "low", "middle"])


def run(context):
    rng = np.random.default_rng(context.random("classifier").getrandbits(32))
    large = 20_000 if context.quick else 1_000_000
    server, rows = context.server, categorical_rows(rng, large)
    server.put("warm", as_csv(rows[:5000]), TARGET)
    for count in (1000, large):
        row, pipeline = train(
            server, "words", rows[:count], categorical_peer(), 4 if count == large else None
        )
        yield row
        data = as_csv(rows[:count])
        seconds, coded = median_of(partial(CodedPeer, data), 3)
        yield beside_codes(row, seconds)
    yield train(server, "numbers", numeric_rows(rng, large // 5), GaussianNB(var_smoothing=0), None)[0]
    cases = categorical_rows(rng, large // 10)
    yield classify_one(server, pipeline, cases[: 20 if context.quick else 200])
    for count in (1000, len(cases)):
        yield from classify_file(server, pipeline, coded, cases[:count], 3 if count == len(cases) else None)
    yield from evaluate_held_out(server, pipeline, coded, cases)
    for count in (1000, len(cases)):
        yield cross_validate(server, cases[:count])
    yield append(server, rows, cases)


def categorical_rows(rng, count):
    """Each attribute has 2 to 12 states, and leans a little towards the class."""
    classes = rng.integers(len(CLASSES), size=count)
    columns = {}
    for number in range(ATTRIBUTES):
        size = 2 + number % 11
        codes = np.where(rng.random(count) < 0.1, classes % size, rng.integers(size, size=count))
        columns[f"a{number}"] = pd.Categorical.from_codes(codes, [f"v{state}" for state in range(size)])
    return pd.DataFrame({**columns, "class": CLASSES[classes]})


def numeric_rows(rng, count):
    classes = rng.integers(len(CLASSES), size=count)
    columns = {f"a{number}": rng.normal(0.2 * classes).round(5) for number in range(ATTRIBUTES)}
    return pd.DataFrame({**columns, "class": CLASSES[classes]})


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def categorical_peer():
    return make_pipeline(OrdinalEncoder(), CategoricalNB())


class CodedPeer:
    """Trains on a file's category codes, and reads later files with the same categories."""

    def __init__(self, data):
        frame = pd.read_csv(io.BytesIO(data), dtype="category")
        self.types = frame.dtypes.to_dict()
        codes = self._codes(frame)
        self.model = CategoricalNB().fit(codes[:, :-1], codes[:, -1])

    def read(self, data):
        return self._codes(pd.read_csv(io.BytesIO(data), dtype=self.types))

    def score(self, data):
        codes = self.read(data)
        return self.model.score(codes[:, :-1], codes[:, -1])

    @staticmethod
    def _codes(frame):
        """Stored by column, which is how `CategoricalNB` goes through them."""
        return np.array([column.cat.codes for _, column in frame.items()]).T


def beside_codes(row, seconds):
    return replace(row, case=f"{row.case}, against codes", peer=CODES_PEER, theirs=seconds)


def read_labelled(data):
    frame = pd.read_csv(io.BytesIO(data))
    return frame.drop(columns="class"), frame["class"]


def assert_agreement(answers, expected):
    found = [[answer["probabilities"][name] for name in CLASSES] for answer in answers]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def train(server, name, rows, peer, target):
    """Leaves the model stored under `name`, and gives the peer's too."""
    data, repeats = as_csv(rows), 3 if len(rows) > 10_000 else 15
    with server.watching_memory() as memory:
        seconds = [timed(server.put, name, data, TARGET)[0]]
    seconds += [timed(server.put, f"{name}-{len(rows)}-{n}", data, TARGET)[0] for n in range(1, repeats)]
    theirs = [timed(lambda: peer.fit(*read_labelled(data)))[0] for _ in range(repeats)]
    some = rows[:20].drop(columns="class")
    answer = server.ask(name, "classify", {"cases": [{"evidence": row} for row in some.to_dict("records")]})
    assert_agreement(answer["results"], peer.predict_proba(some))
    peak = memory.peak_bytes if len(rows) > 10_000 else None
    return Row(
        "Upload, store and train",
        f"{len(rows):,} × {ATTRIBUTES} {name}",
        statistics.median(seconds),
        PEER,
        statistics.median(theirs),
        target,
        peak,
        f"peak memory is {peak / len(data):.1f}× the file" if peak else "",
    ), peer


def classify_one(server, pipeline, rows):
    cases = rows.drop(columns="class").to_dict("records")
    ours, answers = median_over(cases, lambda case: server.ask("words", "classify", {"evidence": case}))
    frames = [pd.DataFrame([case]) for case in cases]
    theirs, expected = median_over(frames, pipeline.predict_proba)
    assert_agreement(answers, np.concatenate(expected))
    return Row("Classify", "one case", ours, "scikit-learn", theirs, 5)


def classify_file(server, pipeline, coded, rows, target):
    data = as_csv(rows.drop(columns="class"))
    ours, answer = median_of(lambda: server.request("POST", "/v1/models/words/classify", data))

    def peer_seconds(predict):
        def as_answer():
            probabilities = predict()
            frame = pd.DataFrame(probabilities, columns=[f"class={name}" for name in CLASSES])
            return as_csv(frame.assign(label=CLASSES[probabilities.argmax(axis=1)]))

        seconds, theirs = median_of(as_answer, 3)
        found, expected = (pd.read_csv(io.BytesIO(each)).filter(like="class=") for each in (answer, theirs))
        np.testing.assert_allclose(found[expected.columns], expected, rtol=0, atol=1e-9)
        return seconds

    theirs = peer_seconds(lambda: pipeline.predict_proba(pd.read_csv(io.BytesIO(data))))
    row = Row("Classify", f"a CSV of {len(rows):,} rows", ours, PEER, theirs, target)
    return row, beside_codes(row, peer_seconds(lambda: coded.model.predict_proba(coded.read(data))))


def evaluate_held_out(server, pipeline, coded, rows):
    data = as_csv(rows)
    ours, answer = median_of(lambda: server.request("POST", "/v1/models/words/evaluate", data))
    theirs, accuracy = median_of(lambda: pipeline.score(*read_labelled(data)), 3)
    quicker, same_accuracy = median_of(partial(coded.score, data), 3)
    np.testing.assert_allclose([accuracy, same_accuracy], orjson.loads(answer)["accuracy"], rtol=0, atol=1e-9)
    row = Row("Evaluate", f"{len(rows):,} held-out rows", ours, PEER, theirs)
    return row, beside_codes(row, quicker)


def cross_validate(server, rows):
    data = as_csv(rows)
    server.put("folds", data, TARGET)
    cells, classes = read_labelled(data)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    ours, answer = median_of(lambda: server.ask("folds", "evaluate", {"folds": 10}), 3)
    theirs, predicted = timed(lambda: cross_val_predict(categorical_peer(), cells, classes, cv=folds))
    # The two deal their folds differently, so they agree only roughly.
    assert abs(answer["accuracy"] - (predicted == classes).mean()) < 0.03
    return Row("Evaluate", f"10 folds of {len(rows):,} rows", ours, "scikit-learn", theirs)


def append(server, rows, more):
    server.put("small", as_csv(rows[:1000]), TARGET)
    seconds = {"words": [], "small": []}
    for start in range(0, 300, 10):
        data = as_csv(more[start : start + 10])
        for name, times in seconds.items():
            times.append(timed(server.request, "POST", f"/v1/models/{name}/rows", data)[0])
    assert orjson.loads(server.request("GET", "/v1/models/words/counts"))["rows"] == len(rows) + 300
    ours, theirs = map(statistics.median, seconds.values())
    return Row("Append", f"10 rows to {len(rows):,}", ours, "the same append to 1,000", theirs, 0.5)
