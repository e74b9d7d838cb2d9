"""Each worker's compiled models, by digest, least recently used out first."""

import threading
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from cachetools import LRUCache, cachedmethod

from beliefd.engine.compile import CompiledModel
from beliefd.model.kinds import Model
from beliefd.store.refs import Version
from beliefd.store.versions import Saved

# In place of a digest. There is one such entry, so a burst of uploads cannot push out what is being asked.
JUST_SAVED = "just saved"
LARGEST_SHARE_UNASKED = 1 / 4


class ModelCache:
    def __init__(self, capacity_bytes: int, build: Callable[[Version], CompiledModel]) -> None:
        # A model larger than the whole cache is kept alone, rather than rebuilt for every query.
        self._models: LRUCache[object, Any] = LRUCache(
            capacity_bytes, getsizeof=lambda compiled: min(compiled.nbytes, capacity_bytes)
        )
        self._build = build
        self._lock = threading.Lock()
        self._done = threading.Condition(self._lock)

    @property
    def nbytes(self) -> float:
        return self._models.currsize

    def find(self, version: Version) -> CompiledModel | None:
        with self._lock:
            return self._models.get(version.digest)

    def keep(self, saved: Saved) -> None:
        """Holds on to a new version's plain model, which its first query then need not read back."""
        if saved.created and saved.nbytes <= self._models.maxsize * LARGEST_SHARE_UNASKED:
            with self._lock:
                self._models[JUST_SAVED] = saved

    def find_plain(self, version: Version) -> Model | None:
        """The model itself, if it is compiled or has just been saved."""
        with self._lock:
            if (compiled := self._models.get(version.digest)) is not None:
                return compiled.model
            return self._just_saved(version)

    def _just_saved(self, version: Version) -> Model | None:
        saved = self._models.get(JUST_SAVED)
        return saved.model if saved and saved.version.digest == version.digest else None

    @cachedmethod(attrgetter("_models"), key=lambda _, version: version.digest, condition=attrgetter("_done"))
    def fill(self, version: Version) -> CompiledModel:
        """Builds the model once, however many threads ask at the same time. If it fails, the next tries."""
        compiled = self._build(version)
        with self._lock:
            if self._just_saved(version) is not None:
                del self._models[JUST_SAVED]
        return compiled

    @cachedmethod(attrgetter("_models"), key=lambda _, key, __: key, condition=attrgetter("_done"))
    def other_form(self, key: tuple[str, int | str], build: Callable[[], Any]) -> Any:
        """A model compiled in another way, such as to other slices. `key` is its digest and that way."""
        return build()
