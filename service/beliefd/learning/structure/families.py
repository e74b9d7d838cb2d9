"""Rows laid out for scoring, and the scores of families: a variable with its parents."""

import math
from collections.abc import Sequence

import numpy as np

from beliefd.caller import check_caller, current_caller
from beliefd.jit import clock
from beliefd.learning.structure.kernels.climbing import MAX_PARENTS
from beliefd.learning.structure.kernels.scoring import (
    CELL,
    COLUMN,
    LOOSE_ROW,
    MAX_BITSET_CELLS,
    MAX_BITSET_STATES,
    MAX_FAMILY_CELLS,
    MAX_LOOSE_SHARE,
    PRIOR_ROWS,
    SCORING,
    Scorer,
    score_additions,
)
from beliefd.model.probabilities import Floats

_N_LOG_N = np.arange(1 << 14) * np.log(np.arange(1 << 14).clip(1))
# Bitsets start on cache lines, and fill whole vector loops.
WORDS_IN_A_BLOCK = 8

Parents = Sequence[int]


class Families:
    """`codes` is variables × rows, with -1 for an empty cell. Without `weights`, each row counts once."""

    def __init__(self, codes: np.ndarray, sizes: Sequence[int], weights: Floats | None, score: str) -> None:
        self.codes, self.sizes, self.weights, self.score = codes, sizes, weights, score
        count, rows = codes.shape
        self.total = rows if weights is None else float(weights.sum())
        columns, state = np.zeros(count, COLUMN), np.zeros(1, SCORING)
        with_bitsets = [size if weights is None and size <= MAX_BITSET_STATES else 0 for size in sizes]
        firsts = np.cumsum(with_bitsets) - with_bitsets
        bitsets = _bitsets(sum(with_bitsets), rows)
        self._counts = []
        for own, size, first, has_bitsets in zip(codes, sizes, firsts.tolist(), with_bitsets, strict=True):
            if has_bitsets:
                packed = np.packbits(
                    own == np.arange(size, dtype=own.dtype)[:, None], axis=1, bitorder="little"
                )
                bitsets[first : first + size].view(np.uint8)[:, : packed.shape[1]] = packed
                counts = np.bitwise_count(bitsets[first : first + size]).sum(axis=1)
            else:
                counts = np.bincount(own + 1, weights, size + 1)[1:]
            self._counts.append([each for each in counts.tolist() if each])
        columns["states"], columns["first_bitset"] = sizes, np.where(with_bitsets, firsts, -1)
        columns["entropy"], columns["has_gaps"] = list(map(_entropy, self._counts)), codes.min(axis=1) < 0
        columns["child_key"], columns["parent_key"] = np.random.default_rng(0).integers(1, 2**63, (2, count))
        state["is_bdeu"], state["deadline"], state["total"] = score == "bdeu", np.inf, self.total
        state["penalty"] = 0 if score == "bdeu" else math.log(max(self.total, 2)) / 2
        cells = np.zeros(2 * MAX_BITSET_CELLS + 2, CELL)
        cell_bitsets = _bitsets(len(cells), rows)
        cell_bitsets[-1], cells["rows"][-1] = ~np.uint64(0), rows
        self.scorer = Scorer(
            columns,
            codes,
            np.empty(0) if weights is None else weights,
            bitsets,
            _N_LOG_N,
            cells,
            cell_bitsets,
            np.empty(int(MAX_LOOSE_SHARE * rows), LOOSE_ROW),
            np.empty(rows, np.int32),
            np.empty(MAX_FAMILY_CELLS + max(sizes)),
            state,
        )
        self.state = state[0]
        if (caller := current_caller.get()) is not None:
            caller.watch(state["deadline"])

    def stop_at(self, deadline: float) -> None:
        """Past it, `is_late` is set, and nothing more is scored."""
        self.state["deadline"], self.state["is_late"] = deadline, clock() > deadline
        check_caller()

    @property
    def is_late(self) -> bool:
        return bool(self.state["is_late"])

    def additions(self, children: Sequence[int], parents: Sequence[Parents], is_wanted: np.ndarray) -> Floats:
        """For each child with its parents, the gain with each wanted variable too. Otherwise -inf."""
        gains = np.full(is_wanted.shape, -np.inf)
        score_additions(self.scorer, np.array(children, np.int64), padded(parents), is_wanted, gains)
        return gains

    def gains(self, children: Sequence[int], parents: Sequence[Parents]) -> Floats:
        """How much higher each child scores with its parents than with none."""
        places, lasts = np.arange(len(children)), [own[-1] if own else 0 for own in parents]
        is_wanted = np.zeros((len(children), len(self.sizes)), np.bool_)
        is_wanted[places, lasts] = has_any = np.array([bool(own) for own in parents], np.bool_)
        found = self.additions(children, [own[:-1] for own in parents], is_wanted)
        return np.where(has_any, found[places, lasts], 0.0)

    def score_without_arcs(self) -> float:
        if self.score == "bic":
            parameters = sum(self.sizes) - len(self.sizes)
            return float(-self.scorer.columns["entropy"].sum() - self.state["penalty"] * parameters)
        return sum(
            sum(_log_rising(PRIOR_ROWS / size, each) for each in counts)
            - _log_rising(PRIOR_ROWS, sum(counts))
            for size, counts in zip(self.sizes, self._counts, strict=True)
        )


def padded(parents: Sequence[Parents]) -> np.ndarray:
    """A row for each list, filled up with -1."""
    array = np.full((len(parents), MAX_PARENTS + 1), -1)
    array[np.arange(MAX_PARENTS + 1) < np.array([len(own) for own in parents], np.int64)[:, None]] = [
        parent for own in parents for parent in own
    ]
    return array


def _bitsets(count: int, rows: int) -> np.ndarray:
    words = -(-rows // (64 * WORDS_IN_A_BLOCK)) * WORDS_IN_A_BLOCK
    memory = np.zeros(count * words + WORDS_IN_A_BLOCK, np.uint64)
    return memory[-memory.ctypes.data // 8 % WORDS_IN_A_BLOCK :][: count * words].reshape(count, words)


def _entropy(counts: list[float]) -> float:
    total = sum(counts)
    return sum(count * math.log(total / count) for count in counts)


def _log_rising(start: float, count: float) -> float:
    return math.lgamma(start + count) - math.lgamma(start)
