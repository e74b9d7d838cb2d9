"""`structure=auto` over HTTP, beside a scaled, one-hot logistic regression in process, on the same folds.

Its constants were tuned on the tables that tables/SOURCES.tsv lists in the data folder, with an eye on
scikit-learn's own. Those of R's mlbench are held out: tune nothing on them. Both sides are timed from a CSV's
bytes to a model.
"""

import csv
import io
import statistics
import subprocess
import warnings
from itertools import islice

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, has_r_package, timed

PEER = "pandas + logistic regression"
TARGET, FOLDS = "class", 5
BUNDLED = ("iris", "wine", "breast_cancer", "digits")
# Each with its target: all that have classes, but for Glass, which is among the public tables.
HELD_OUT = {
    "BreastCancer": "Class",
    "DNA": "Class",
    "HouseVotes84": "Class",
    "Ionosphere": "Class",
    "LetterRecognition": "lettr",
    "PimaIndiansDiabetes2": "diabetes",
    "Satellite": "classes",
    "Shuttle": "Class",
    "Sonar": "Class",
    "Soybean": "Class",
    "Vehicle": "Class",
    "Vowel": "Class",
    "Zoo": "type",
}
# Unordered levels become words: many are digits, which the regression would take for amounts.
AS_CSV = """
rows <- get(data(list = commandArgs(TRUE), package = "mlbench"))
for (name in names(rows)) if (is.factor(rows[[name]]) && !is.ordered(rows[[name]]))
  levels(rows[[name]]) <- paste0("level", seq_len(nlevels(rows[[name]])))
write.csv(rows, row.names = FALSE)
"""


def run(context):
    for group, tables in (
        ("bundled", bundled_tables()),
        ("public", public_tables(context.data / "tables")),
        ("held-out", held_out_tables()),
    ):
        found = [compare(context, *each) for each in islice(tables, 1 if context.quick else None)]
        for name, seconds, scores in found:
            yield Row(
                f"Train auto, {group} tables", name, seconds[0], PEER, seconds[1], 2, note=noted(scores)
            )
        if found:
            _, seconds, scores = map(np.array, zip(*found, strict=True))
            ours, theirs = np.exp(np.log(seconds).mean(axis=0))
            means = np.column_stack(
                [np.exp(np.log(scores[..., 0]).mean(axis=0)), scores[..., 1].mean(axis=0)]
            )
            yield Row("Train auto", f"mean of the {group} tables", ours, PEER, theirs, 2, note=noted(means))


def noted(scores):
    (loss, accuracy), (their_loss, their_accuracy), (half, _), (naive_half, _) = scores
    return (
        f"log loss {loss:.3f}, {loss / their_loss:.2f} of the peer's; accuracy {accuracy:.3f} against "
        f"{their_accuracy:.3f}; with half hidden, {half / naive_half:.2f} of naive Bayes's log loss"
    )


def bundled_tables():
    for name in BUNDLED:
        cells, classes = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, cells, classes


def public_tables(folder):
    if not (sources := folder / "SOURCES.tsv").exists():
        warnings.warn(f"There is no {sources}, so only scikit-learn's tables are used.", stacklevel=1)
        return
    for source in csv.DictReader(sources.read_text().splitlines(), delimiter="\t"):
        path = folder / source["file"]
        if path.suffix == ".arff":
            rows = path.read_text().lower().partition("@data")[2]
            frame = pd.read_csv(io.StringIO(rows), header=None, na_values="?", comment="%").add_prefix("x")
            target = frame.columns[-1]
        else:
            frame = pd.read_csv(path, sep="," if path.suffix == ".csv" else " ", na_values=" ")
            target = source["target"]
        ignored = [*source["columns to ignore"].split(","), "date"]
        frame = frame.dropna(subset=target).dropna(axis=1, how="all").drop(columns=ignored, errors="ignore")
        yield path.stem, frame.drop(columns=target), frame[target]


def held_out_tables():
    if not has_r_package("mlbench"):
        warnings.warn("R's mlbench is not installed, so no table is held out.", stacklevel=1)
        return
    for name, target in HELD_OUT.items():
        frame = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", AS_CSV, name])))
        yield name, frame.drop(columns=[target, "Id"], errors="ignore"), frame[target]


def regression(data):
    cells = pd.read_csv(io.BytesIO(data))
    classes, numeric = cells.pop(TARGET), list(cells.select_dtypes("number"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(cells, classes)


def compare(context, name, cells, classes):
    """Both sides' seconds. Then the log loss and accuracy of each, and of auto and naive with half hidden."""
    rng = np.random.default_rng(context.random("augmented", name).getrandbits(32))
    server, classes = context.server, ("is " + classes.astype(str)).to_numpy()
    halves = cells.mask(rng.random(cells.shape).argsort(axis=1) < cells.shape[1] // 2)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        folds = list(
            StratifiedKFold(FOLDS, shuffle=True, random_state=rng.integers(2**31)).split(cells, classes)
        )
    labelled = pd.concat([cells, pd.Series(classes, cells.index, name=TARGET)], axis=1)
    seconds, answers = [], [[], [], [], []]

    def classified(structure, cases):
        data = cases.to_csv(index=False, na_rep="?").encode()  # or a case with nothing known is an empty line
        answer = pd.read_csv(io.BytesIO(server.request("POST", f"/v1/models/{structure}/classify", data)))
        chances = answer.filter(like=f"{TARGET}=").rename(columns=lambda each: each.partition("=")[2])
        return chances.set_axis(cases.index)

    for training, held_out in folds:
        data = labelled.iloc[training].to_csv(index=False).encode()
        server.put("naive", data, f"?target={TARGET}")
        ours, _ = timed(server.put, "auto", data, f"?target={TARGET}&structure=auto")
        # More threads only slow it down on tables of this size.
        with threadpool_limits(1):
            theirs, peer = timed(regression, data)
        seconds.append((ours, theirs))
        whole, half = cells.iloc[held_out], halves.iloc[held_out]
        expected = pd.DataFrame(peer.predict_proba(whole), whole.index, peer.classes_)
        found = classified("auto", whole), expected, classified("auto", half), classified("naive", half)
        for kept, chances in zip(answers, found, strict=True):
            kept.append(chances)
    scores = [scored(pd.concat(each).loc[cells.index].fillna(0), classes) for each in answers]
    return name, list(map(statistics.median, zip(*seconds, strict=True))), scores


def scored(chances, classes):
    own = (chances.to_numpy() * (chances.columns.to_numpy() == classes[:, None])).sum(axis=1)
    return -np.log(own.clip(1e-15)).mean(), (chances.idxmax(axis=1) == classes).mean()
