"""The arithmetic of scoring predictions. It knows classes by position, and nothing of models or tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from beliefd.data.weights import are_counts
from beliefd.model.probabilities import Floats
from beliefd.queries.classify import best_states

# One certain mistake would otherwise make the log loss infinite.
SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
# Past this many classes, the confusion matrix leaves out its zeros.
MAX_CLASSES_IN_FULL = 100
CALIBRATION_EDGES = np.linspace(0, 1, 11)
UNANSWERED = -1


@dataclass(frozen=True, eq=False)
class Weights:
    """How much each row counts. Every count and mean of a score is taken here."""

    values: np.ndarray

    @classmethod
    def of_rows(cls, weights: np.ndarray | None, rows: int) -> "Weights":
        """With none, each of that many rows counts once."""
        return cls(np.ones(rows, np.int64) if weights is None else weights)

    def of(self, rows: np.ndarray) -> "Weights":
        return Weights(self.values[rows])

    @property
    def total(self) -> float:
        return self.values.sum().item()

    def sum(self, by_row: np.ndarray) -> float:
        return float((self.values * by_row).sum())

    def mean(self, by_row: np.ndarray) -> float:
        return self.sum(by_row) / self.total

    def standard_error(self, by_row: np.ndarray) -> float | None:
        """Of the mean. Fractions do not count cases, so they give Kish's effective number of them."""
        cases = self.total if are_counts(self.values) else 1 / np.square(self.values / self.total).sum()
        if cases <= 1:
            return None
        return math.sqrt(self.mean((by_row - self.mean(by_row)) ** 2) / (cases - 1))

    def counts(self, groups: np.ndarray, size: int = 0) -> np.ndarray:
        return np.bincount(groups, self.values, size).astype(self.values.dtype)

    def sums(self, groups: np.ndarray, by_row: np.ndarray) -> np.ndarray:
        return np.bincount(groups, self.values * by_row)


class Block(NamedTuple):
    """Some rows' probabilities of a model's classes: all NaN for a row that it holds impossible."""

    rows: np.ndarray
    probabilities: Floats


class Scores:
    """A few numbers for each row's prediction. Labels that the model lacks come last, with probability 0."""

    def __init__(self, labels: Sequence[str], actual: np.ndarray, weights: Weights) -> None:
        self.labels, self.actual, self.weights = labels, actual, weights
        self.predicted = np.full(len(actual), UNANSWERED)
        # The probabilities of the actual class and the predicted one, and the sum of the squares of all.
        # They start as a certain mistake, which is what a row with no answer counts as.
        self._chances, self._confidences = np.zeros(len(actual)), np.zeros(len(actual))
        self._squares = np.ones(len(actual))

    def add(self, rows: np.ndarray, probabilities: Floats) -> None:
        """One row of probabilities may stand for all of the rows."""
        size, actual = probabilities.shape[1], self.actual[rows]
        places = np.broadcast_to(np.arange(len(probabilities)), len(rows))
        is_answered = ~np.isnan(probabilities[places, 0])
        rows, places, actual = rows[is_answered], places[is_answered], actual[is_answered]
        self.predicted[rows] = best_states(probabilities)[places]
        self._confidences[rows] = probabilities[places, self.predicted[rows]]
        self._chances[rows] = np.where(actual < size, probabilities[places, np.minimum(actual, size - 1)], 0)
        self._squares[rows] = np.square(probabilities).sum(axis=1)[places]

    @property
    def is_right(self) -> np.ndarray:
        return self.predicted == self.actual

    @property
    def is_binary(self) -> bool:
        return len(self.labels) <= 2

    def by_row(self) -> dict[str, np.ndarray]:
        """The scores that are means over the rows."""
        errors = (self._squares - self._chances**2).clip(0) + (1 - self._chances) ** 2
        return {
            "accuracy": self.is_right.astype(float),
            "log_loss": 0.0 - np.log(self._chances.clip(SMALLEST_PROBABILITY, 1)),
            # Two classes have the same error, and by custom it counts once.
            "brier": errors / 2 if self.is_binary else errors,
        }

    def summary(self, auc: float | None) -> dict[str, Any]:
        means = {name: self.weights.mean(values) for name, values in self.by_row().items()}
        return {**means, "auc": auc, **self._calibration(), **self._precision_and_recall()}

    @property
    def support(self) -> np.ndarray:
        return self.weights.counts(self.actual, len(self.labels))

    def confusion(self) -> dict[str, dict[str, float]]:
        labels, answered = self.labels, self.predicted != UNANSWERED
        zeros: dict[str, float] = dict.fromkeys(labels if len(labels) <= MAX_CLASSES_IN_FULL else (), 0)
        confusion = {label: zeros.copy() for label in labels}
        pairs, groups = np.unique((self.actual * len(labels) + self.predicted)[answered], return_inverse=True)
        for pair, count in zip(
            pairs.tolist(), self.weights.of(answered).counts(groups).tolist(), strict=True
        ):
            confusion[labels[pair // len(labels)]][labels[pair % len(labels)]] = count
        return confusion

    def auc(self, blocks: Iterable[Block]) -> float | None:
        """The mean over the rows' classes of the area under the ROC curve, each against the rest.

        The blocks are those that were added. Each row is ranked among the members of every other class, whose
        probabilities are known by now, so that rows × classes numbers are never needed at once.
        """
        if len(present := np.flatnonzero(self.support).tolist()) < 2:
            return None
        order = self._chances.argsort()  # np.lexsort takes several times as long as these two
        order = order[self.actual[order].argsort(kind="stable")]
        # Each class is summed by itself, or a light one would be lost in the rounding of a heavy one.
        ranks = []
        for own in np.split(order, self.actual[order].searchsorted(present[1:])):
            running = np.append(0, self.weights.values[own].cumsum())
            ranks.append((self._chances[own], running / running[-1]))
        wins, contests = np.zeros((2, len(self.labels)))
        for rows, probabilities in blocks:
            actual, weights = self.actual[rows], self.weights.of(rows)
            is_unanswered, zeros = np.isnan(probabilities[:, 0]), np.zeros(len(rows))
            for label, (members, shares) in zip(present, ranks, strict=True):
                given = probabilities[:, label] if label < probabilities.shape[1] else zeros
                given, rivals = np.where(is_unanswered, 1.0, given), np.flatnonzero(actual != label)
                # Sorting them and then searching is several times as fast as searching at random.
                rivals = rivals[given[rivals].argsort()]
                below = shares[members.searchsorted(given[rivals], "left")]
                not_above = shares[members.searchsorted(given[rivals], "right")]
                theirs = weights.of(rivals)
                wins[label] += theirs.sum(1 - (below + not_above) / 2)  # a tie is half a win
                contests[label] += theirs.total
        return float((wins[present] / contests[present]).mean())

    def _calibration(self) -> dict[str, Any]:
        answered = self.predicted != UNANSWERED
        weights, confidences = self.weights.of(answered), self._confidences[answered]
        bins = CALIBRATION_EDGES[1:-1].searchsorted(confidences)
        counts = weights.counts(bins)
        expected, right = weights.sums(bins, confidences), weights.sums(bins, self.is_right[answered])
        return {
            "calibration": [
                {
                    "bounds": CALIBRATION_EDGES[at : at + 2].round(6).tolist(),
                    "rows": counts[at].item(),
                    "predicted": float(expected[at] / counts[at]),
                    "observed": float(right[at] / counts[at]),
                }
                for at in np.flatnonzero(counts)
            ],
            "calibration_error": float(abs(expected - right).sum() / counts.sum()) if counts.any() else None,
        }

    def _precision_and_recall(self) -> dict[str, Any]:
        size, answered, is_right = len(self.labels), self.predicted != UNANSWERED, self.is_right
        right = self.weights.of(is_right).counts(self.actual[is_right], size)
        chosen = self.weights.of(answered).counts(self.predicted[answered], size)
        return {"precision": self._shares(right, chosen), "recall": self._shares(right, self.support)}

    def _shares(self, parts: np.ndarray, wholes: np.ndarray) -> dict[str, float | None]:
        return {
            label: part / whole if whole else None
            for label, part, whole in zip(self.labels, parts.tolist(), wholes.tolist(), strict=True)
        }
