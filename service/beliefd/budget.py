"""Owns a worker's memory and a request's time: what things take, and who may have how much.

Heavy work shares a few slots, so that small queries never wait.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from beliefd.errors import OutOfTime, TooComplex, Unavailable
from beliefd.jit import clock
from beliefd.limits import MEBIBYTE, Limits

HEAVY_SLOTS = 2
# Each waiter occupies a thread, and some threads must stay free for light work.
MAX_WAITING = 3
LONGEST_WAIT_SECONDS = 10.0
# Light work takes up to this much in each thread, without a reservation.
LIGHT_BYTES = 24 * MEBIBYTE


class BytesPer:
    """Every estimate of memory. Only a plan's workspace is known exactly."""

    PLAN_CELL = 8
    RANKED_STATE = 4
    # An option in one row of a policy: its chances of gain and loss, and the arrays on the way to a choice.
    POLICY_CELL = 160
    # A joint state of the variables that link slices: in helpers' tables and in messages.
    LINKED_CELL = 160
    # A slice's kind and log evidence, with the arrays on the way to them, and each of its findings.
    SLICE, SLICE_FINDING = 64, 16
    # A byte of a series' answer, and a cell of each series' state, in the copies on their way out.
    SLICE_TEXT_BYTE, STATE_CELL = 3, 48

    # A compiled model's Python objects, with their entries in the indexes.
    VARIABLE = 1200
    STATE = 150
    # A model that is read back from the store, for each byte of its structure.
    STORED_JSON_BYTE = 12

    # One name and number in an answer, as Python objects and then as JSON.
    ANSWER_ENTRY = 90
    CASE = 10 * ANSWER_ENTRY
    EXPLANATION = 5 * ANSWER_ENTRY
    # Names are shared among a joint's rows, so each costs less than a number would.
    JOINT_NAME, JOINT_ROW = 60, 300
    # In an array, and in a JSON answer. Beside its states, a sample has an object or a weight.
    SAMPLED_STATE, NAMED_STATE = 2, 70
    NAMED_SAMPLE, SAMPLE_WEIGHT = 210, 32
    PARAMETER, NAMED_PARAMETER = 70, 10 * ANSWER_ENTRY
    # Several arrays have a number for each pair of a target's state and a candidate's.
    STATE_PAIR = 48
    # In a batch from a table: a number in the answer with its digits, a finding, a measurement under a class.
    BATCH_CELL, BATCH_FINDING, BATCH_LIKELIHOOD = 64, 12, 40

    # A byte of a file that is read. To fit, each cell, two bytes at the least, is held several times over.
    FILE_BYTE, FITTED_FILE_BYTE = 6, 10
    # What a file becomes as Python objects.
    JSON_VALUE, JSON_LIST, JSON_OBJECT = 40, 80, 200
    NAME, XML_ELEMENT = 80, 512
    # In an exported file: a number, what stands around a parent's name, and a labelled row's own words.
    WRITTEN_NUMBER, WRITTEN_PARENT, WRITTEN_ROW = 20, 20, 40
    # An entry of an edited network's tables, in the copies that are checked and stored. Measured: 36 to 44.
    EDITED_CELL = 48
    # A cell of stored training rows that is worked on, and an entry of a table that is fitted.
    STORED_CELL, FITTED_ENTRY = 24, 150
    # A number in the tables that `structure=auto` tunes, with its shift and the optimiser's past steps.
    TUNED_CELL = 400
    # A row's share of one fold, while it is dealt and scored.
    DEALT_ROW = 200


class Deadline:
    """`at` is on the clock that kernels read."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.at = clock() + limits.query_seconds

    @property
    def seconds_left(self) -> float:
        return self.at - clock()

    def check(self) -> None:
        """For between pieces of work. Whether a piece was finished is for that piece to say."""
        if clock() > self.at:
            raise self.exceeded()

    def exceeded(self) -> OutOfTime:
        seconds = self._limits.query_seconds
        return OutOfTime(
            f"The work was stopped at the time limit of {seconds:g} s. Ask for less at a time.",
            estimate={"seconds": seconds, "is_lower_bound": True},
            budget={"memory_bytes": self._limits.memory_bytes, "seconds": seconds},
        )


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.light_cells = min(LIGHT_BYTES, limits.memory_bytes) / 8
        self._changed = threading.Condition()
        self._bytes_by_thread: dict[int, int] = {}
        self._waiting = 0

    @property
    def bytes_left(self) -> int:
        """The most that this thread could reserve, beside what it holds."""
        return self.limits.memory_bytes - self._bytes_by_thread.get(threading.get_ident(), 0)

    def is_light(self, nbytes: int) -> bool:
        return nbytes <= 8 * self.light_cells

    def reserve(self, nbytes: int) -> AbstractContextManager[None]:
        """Counts that much against the worker's memory meanwhile, unless it is light."""
        return nullcontext() if self.is_light(nbytes) else self.heavy(nbytes)

    @contextmanager
    def heavy(self, nbytes: int) -> Iterator[None]:
        """Holds a slot and that much memory. A thread that has a slot already keeps to that one."""
        thread = threading.get_ident()
        with self._changed:
            held = self._bytes_by_thread.get(thread)
            needed = (held or 0) + nbytes
            self.check_memory(needed)
            if not self._has_space(thread, nbytes):
                self._wait_for_space(thread, nbytes)
            self._bytes_by_thread[thread] = needed
        try:
            yield
        finally:
            with self._changed:
                if held is None:
                    del self._bytes_by_thread[thread]
                else:
                    self._bytes_by_thread[thread] = held
                self._changed.notify_all()

    def check_memory(self, nbytes: int) -> None:
        allowed = self.limits.memory_bytes
        if nbytes > allowed:
            raise TooComplex(
                f"This needs about {nbytes / MEBIBYTE:,.0f} MiB of working memory, and the budget is "
                f"{allowed / MEBIBYTE:,.0f} MiB. Ask for less at a time.",
                estimate={"memory_bytes": nbytes},
                budget={"memory_bytes": allowed, "seconds": self.limits.query_seconds},
            )

    def _has_space(self, thread: int, nbytes: int) -> bool:
        has_slot = thread in self._bytes_by_thread or len(self._bytes_by_thread) < HEAVY_SLOTS
        return has_slot and sum(self._bytes_by_thread.values()) + nbytes <= self.limits.memory_bytes

    def _wait_for_space(self, thread: int, nbytes: int) -> None:
        patience = min(LONGEST_WAIT_SECONDS, self.limits.query_seconds) if self._waiting < MAX_WAITING else 0
        self._waiting += 1
        try:
            if not self._changed.wait_for(lambda: self._has_space(thread, nbytes), patience):
                raise Unavailable("This worker is busy with other heavy requests. Try again shortly.")
        finally:
            self._waiting -= 1
