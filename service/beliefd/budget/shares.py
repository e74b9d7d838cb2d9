"""Who may have how much of a worker's memory.

Each request has a `Share` of the one budget, from its body's first byte to its answer's last. Heavy work
also takes one of a few slots, so that small queries never wait.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from functools import partial

from beliefd.budget.estimates import BytesPer
from beliefd.caller import wait_while_wanted
from beliefd.errors import Problem, TooComplex, TooLarge, Unavailable
from beliefd.limits import MEBIBYTE, Limits

HEAVY_SLOTS = 2
# Each waiter occupies a thread, and some threads must stay free for light work.
MAX_WAITING = 3
LONGEST_WAIT_SECONDS = 10.0
# Work up to this size needs no slot, and a kernel takes this much without asking.
LIGHT_BYTES = 24 * MEBIBYTE
# Light requests may take this much beyond the budget between them, so that heavy ones cannot shut them out.
SPARE_BYTES = 64 * MEBIBYTE
# A share this small is left out of the sum, which spares a small query the lock.
UNCOUNTED_BYTES = 64 * 1024


class Part(Enum):
    """What a request holds beside its work. Each counts as the most that has been asked for it."""

    BODY = auto()
    # What is made of the body or of stored rows: parsed JSON, a table, a model in training.
    INPUT = auto()
    # What the store holds is never refused for its size: a share that outgrows the budget has it all.
    MODEL = auto()
    EXPORT = auto()
    ANSWER = auto()


class Budget:
    """One worker's memory and heavy slots."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.light_cells = min(LIGHT_BYTES, limits.memory_bytes) / 8
        self.largest_share = max(LIGHT_BYTES, limits.memory_bytes)
        self._changed = threading.Condition()
        self._nbytes = self._body_bytes = self._slots_taken = self._waiting = 0

    @property
    def nbytes(self) -> int:
        """What the requests under way hold between them."""
        return self._nbytes

    @property
    def bytes_left(self) -> int:
        """The most that this request could reserve, beside what it holds."""
        if (share := current_share.get()) is None:
            return self.limits.memory_bytes
        return min(self.limits.memory_bytes, self.largest_share - share.sent_bytes) - share.working

    def is_light(self, nbytes: int) -> bool:
        return nbytes <= 8 * self.light_cells

    def reserve(self, nbytes: int) -> AbstractContextManager[None]:
        """For work whose result may be in the answer, so that the memory stays counted after the block."""
        return self._working(nbytes, needs_slot=not self.is_light(nbytes), is_kept=True)

    def heavy(self, nbytes: int) -> AbstractContextManager[None]:
        """Holds a slot and that much memory meanwhile. A request that has a slot keeps to that one."""
        return self._working(nbytes, needs_slot=True, is_kept=False)

    @contextmanager
    def _working(self, nbytes: int, *, needs_slot: bool, is_kept: bool) -> Iterator[None]:
        if (share := current_share.get()) is None:  # outside any request
            with Share(self), self._working(nbytes, needs_slot=needs_slot, is_kept=is_kept):
                yield
            return
        working, had_slot = share.working, share.has_slot
        if needs_slot:
            self.check_memory(working + nbytes)
        share.work(working + nbytes, has_slot=had_slot or needs_slot)
        if is_kept:
            share.kept = max(share.kept, share.working)
        try:
            yield
        finally:
            share.work(working, has_slot=had_slot)

    def check_memory(self, nbytes: int) -> None:
        if nbytes > self.limits.memory_bytes:
            raise self.refusal(nbytes)

    def refusal(self, nbytes: int, kind: type[Problem] = TooComplex) -> Problem:
        allowed = self.limits.memory_bytes
        return kind(
            f"This needs about {nbytes / MEBIBYTE:,.0f} MiB of working memory, and the budget is "
            f"{allowed / MEBIBYTE:,.0f} MiB. {'Send' if kind is TooLarge else 'Ask for'} less at a time.",
            estimate={"memory_bytes": nbytes},
            budget={"memory_bytes": allowed, "seconds": self.limits.query_seconds},
        )

    def count_body(self, before: int, after: int) -> None:
        """Bodies that wait their turn must leave the memory to read one, or none of them would move."""
        with self._changed:
            others, memory = self._body_bytes - before, self.limits.memory_bytes
            room = max(SPARE_BYTES, min(memory // 2, memory - BytesPer.FILE_BYTE * after))
            if after > before and others and others + after > room:
                raise Unavailable("Too many large requests are under way. Try again shortly.")
            self._body_bytes = others + after

    def count(self, share: "Share", nbytes: int, has_slot: bool, *, must_fit: bool = True) -> None:
        """Changes what the share holds, waiting a little if others have what it needs."""
        with self._changed:
            is_more = nbytes > share.counted or has_slot > share.has_slot
            if is_more and must_fit and not self._has_space(share, nbytes, has_slot):
                self._wait_for_space(share, nbytes, has_slot)
            self._nbytes += nbytes - share.counted
            self._slots_taken += has_slot - share.has_slot
            share.counted, share.has_slot = nbytes, has_slot
            if not is_more:
                self._changed.notify_all()

    def _has_space(self, share: "Share", nbytes: int, has_slot: bool) -> bool:
        if self._slots_taken + has_slot - share.has_slot > HEAVY_SLOTS:
            return False
        others, is_light = self._nbytes - share.counted, nbytes <= LIGHT_BYTES and not has_slot
        return not others or others + nbytes <= self.limits.memory_bytes + is_light * SPARE_BYTES

    def _wait_for_space(self, share: "Share", nbytes: int, has_slot: bool) -> None:
        may_wait = share.may_wait and self._waiting < MAX_WAITING
        patience = min(LONGEST_WAIT_SECONDS, self.limits.query_seconds) if may_wait else 0
        has_space = partial(self._has_space, share, nbytes, has_slot)
        self._waiting += 1
        try:
            if not wait_while_wanted(partial(self._changed.wait_for, has_space), patience):
                raise Unavailable("This worker is busy with other heavy requests. Try again shortly.")
        finally:
            self._waiting -= 1


class Share:
    """What one request holds of the budget. Within `with`, it is the one that `hold` and the work add to."""

    # The blocks of work that are open, and the most that any whose result is kept has reached.
    working = kept = 0
    # As the budget has it.
    counted, has_slot = 0, False
    # Once a write is stored, or an answer's first byte is sent, it is too late to refuse.
    may_be_refused = may_wait = True
    # Whether it has passed from the request to the answer, which closes it.
    is_sending = False

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._parts: dict[Part, int] = {}

    def __enter__(self) -> None:
        self._outer = current_share.set(self)

    def __exit__(self, *_error: object) -> None:
        current_share.reset(self._outer)
        self.close()

    @property
    def sent_bytes(self) -> int:
        """What the client has sent, and what that became. With its work, this must fit the budget."""
        return self._parts.get(Part.BODY, 0) + self._parts.get(Part.INPUT, 0)

    @property
    def nbytes(self) -> int:
        return sum(self._parts.values()) + max(self.working, self.kept)

    def hold(self, part: Part, nbytes: int) -> None:
        if (more := nbytes - (before := self._parts.get(part, 0))) <= 0:
            return
        needed = self.sent_bytes + self.working + more
        if needed > self.budget.largest_share and part in (Part.BODY, Part.INPUT):
            raise self.budget.refusal(needed, TooLarge)
        if part is Part.BODY:
            self.budget.count_body(before, nbytes)
        self._parts[part] = nbytes
        self._count(self.nbytes, self.has_slot)

    def release(self, part: Part) -> None:
        if nbytes := self._parts.pop(part, 0):
            if part is Part.BODY:
                self.budget.count_body(nbytes, 0)
            self.budget.count(self, min(self.counted, self.nbytes), self.has_slot)

    def work(self, nbytes: int, *, has_slot: bool) -> None:
        needed, total = self.sent_bytes + nbytes, sum(self._parts.values()) + max(nbytes, self.kept)
        if nbytes > self.working and not self.budget.is_light(nbytes) and needed > self.budget.largest_share:
            raise self.budget.refusal(needed)
        if nbytes > self.working or has_slot > self.has_slot:
            self._count(total, has_slot)
        elif self.counted or self.has_slot:
            self.budget.count(self, min(total, self.counted), has_slot)
        self.working = nbytes

    def keep_only_answer(self, nbytes: int) -> None:
        if self._parts:
            self.release(Part.BODY)
        self._parts, self.kept = {Part.ANSWER: nbytes}, 0
        self._count(nbytes, False)

    def close(self) -> None:
        if self._parts or self.counted:
            self.keep_only_answer(0)

    def _count(self, nbytes: int, has_slot: bool) -> None:
        nbytes = min(nbytes, self.budget.largest_share) if has_slot or nbytes > UNCOUNTED_BYTES else 0
        if nbytes != self.counted or has_slot != self.has_slot:
            self.budget.count(self, nbytes, has_slot, must_fit=self.may_be_refused)


current_share: ContextVar[Share | None] = ContextVar("share", default=None)


def hold(part: Part, nbytes: int) -> None:
    """Counts that much for the request under way, if there is one, until its answer is made."""
    if (share := current_share.get()) is not None:
        share.hold(part, nbytes)


def stop_refusing() -> None:
    """For a write that is stored: its answer is made even if the budget is spent."""
    if (share := current_share.get()) is not None:
        share.may_be_refused = False


def release(part: Part) -> None:
    if (share := current_share.get()) is not None:
        share.release(part)
