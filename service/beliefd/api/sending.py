"""An answer stays within the budget for as long as its client takes to read it."""

import weakref
from collections.abc import Iterable, Iterator
from itertools import chain

from flask import Response

from beliefd.budget import UNCOUNTED_BYTES, BytesPer, Part, Share, current_share
from beliefd.limits import MEBIBYTE

LONGEST_UNSTREAMED = MEBIBYTE


def whole_if_short(pieces: bytes | Iterator[bytes]) -> bytes | Iterator[bytes]:
    """Makes the first pieces now, while a failure can still be a refusal and a short answer get a length."""
    if isinstance(pieces, bytes):
        return pieces
    first, nbytes = [], 0
    for piece in pieces:
        first.append(piece)
        if (nbytes := nbytes + len(piece)) > LONGEST_UNSTREAMED:
            return chain(first, pieces)
    return b"".join(first)


def count_answer(response: Response, *, is_write: bool) -> None:
    """After every view. A stream keeps what its view held, since it is still made from that."""
    if (share := current_share.get()) is None:
        return
    share.may_be_refused = not is_write
    if isinstance(pieces := response.response, list):
        if (nbytes := sum(map(len, pieces))) > UNCOUNTED_BYTES or share.counted:
            # It exists already, so waiting for room would only keep it in memory for longer.
            share.may_wait = False
            share.keep_only_answer(nbytes)
    elif not response.direct_passthrough:  # which is a file on disk
        share.hold(Part.ANSWER, BytesPer.STREAM)


def hold_until_sent(response: Response, share: Share) -> None:
    """The last step before the server has the answer."""
    if response.direct_passthrough or (
        response.is_sequence and (response.content_length or 0) <= UNCOUNTED_BYTES
    ):
        return
    share.is_sending, share.may_be_refused = True, False
    if (close := getattr(response.response, "close", None)) is not None:
        response.call_on_close(close)
    response.response = pieces = _sent(response.iter_encoded(), share)
    response.call_on_close(share.close)
    # A test client may neither read an answer nor close it.
    weakref.finalize(pieces, share.close)


def _sent(pieces: Iterable[bytes], share: Share) -> Iterator[bytes]:
    remaining = iter(pieces)
    try:
        while True:
            outer = current_share.set(share)
            try:
                piece = next(remaining, None)
            finally:
                current_share.reset(outer)
            if piece is None:
                return
            yield piece
    finally:
        share.close()
