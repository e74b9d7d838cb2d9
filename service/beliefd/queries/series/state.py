"""All that a filter needs of the slices so far, as text that the caller keeps.

It is no secret and is not signed. A checksum shows damage, and whatever passes that is still checked to be a
distribution, since kernels trust what they are given.
"""

import base64
import hashlib
import struct
from dataclasses import dataclass

import numpy as np

from beliefd.engine.kernels.series.messages import LOG_TINY
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.series.slicing import SlicedModel
from beliefd.errors import InvalidRequest
from beliefd.model.probabilities import Floats

FORMAT = 1
DIGEST_BYTES = 16
# The format, the start of the version's digest, how many slices there were, and their log evidence.
HEADER = struct.Struct(f"<B{DIGEST_BYTES}sqd")
CHECKSUM_BYTES = 8
MAX_SLICES = 2**53
# Far below what any series comes to, and so far above the least float that sums of logs stay finite.
LEAST_LOG = -1e100


@dataclass(frozen=True)
class State:
    """Before slice 0, there is no message."""

    slices: int = 0
    log_evidence: float = 0.0
    message: Floats | None = None
    # For each linked variable, an open decision that it follows, or NONE. Empty if there are no decisions.
    open_decisions: tuple[int, ...] = ()

    def written(self, digest: str) -> str:
        data = HEADER.pack(FORMAT, bytes.fromhex(digest), self.slices, self.log_evidence)
        if self.message is not None:
            data += self.message.astype("<f8").tobytes() + np.array(self.open_decisions, "<i4").tobytes()
        return base64.urlsafe_b64encode(data + _checksum(data)).rstrip(b"=").decode()


def read_state(text: str | None, sliced: SlicedModel, digest: str) -> State:
    if text is None:
        return State()
    damaged = InvalidRequest(
        "The 'state' is damaged or cut short. Send it exactly as an earlier filter gave it."
    )
    try:
        data = base64.urlsafe_b64decode(text + "==")
    except ValueError:
        raise damaged from None
    is_as_written = base64.urlsafe_b64encode(data).rstrip(b"=") == text.encode()
    data, checksum = data[:-CHECKSUM_BYTES], data[-CHECKSUM_BYTES:]
    if not is_as_written or len(data) < HEADER.size or checksum != _checksum(data):
        raise damaged
    own_format, own_digest, slices, log_evidence = HEADER.unpack_from(data)
    if own_format != FORMAT:
        raise InvalidRequest("The 'state' was written by a newer release of beliefd. Upgrade this replica.")
    if not digest.startswith(own_digest.hex()):
        raise InvalidRequest(
            f"The 'state' is from another version, whose digest starts with {own_digest.hex()[:12]}. Ask "
            "that version, as name@NUMBER, or filter the series again from its start."
        )
    if (slices, log_evidence, len(data)) == (0, 0, HEADER.size):
        return State()
    marks = len(sliced.linked) if sliced.decisions else 0
    if len(data) != HEADER.size + 8 * sliced.size + 4 * marks:
        raise damaged
    message = np.frombuffer(data, "<f8", sliced.size, HEADER.size).astype(np.float64)
    open_decisions = tuple(np.frombuffer(data, "<i4", marks, HEADER.size + message.nbytes).tolist())
    is_in_range = 0 < slices < MAX_SLICES and LEAST_LOG < log_evidence <= 0
    if not (is_in_range and _is_a_message(message) and {NONE, *sliced.decisions}.issuperset(open_decisions)):
        raise damaged
    return State(slices, log_evidence, message, open_decisions)


def _is_a_message(message: Floats) -> bool:
    is_log = (message > LEAST_LOG) & (message < LOG_TINY / 2)
    is_share = (message >= 0) & (message < 2)
    return bool((is_log | is_share).all() and abs(message[is_share].sum() - 1) < 1e-6)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:CHECKSUM_BYTES]
