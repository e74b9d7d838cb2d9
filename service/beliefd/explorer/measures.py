"""Fits text into boxes. A server does not know the reader's fonts, so all widths are estimates."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

from beliefd.explorer.diagram import Box

HEADING_FONT, ROW_FONT = 13, 12
HEADING_HEIGHT, LINE_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 26, 16, 20, 18
# Between a box's edge and its bars, and between a bar's edge and its text.
PADDING = 5
PERCENTAGE_WIDTH, UTILITY_WIDTH, MEAN_WIDTH = 48, 96, 136
# How far a hexagon's side points stand out.
HEXAGON_POINT = 14
BOLD = 1.16
NARROWEST, WIDEST = 120, 280
# A heading of several words wraps past the first width, and is cut past the second.
SHORT_HEADING, LONG_HEADING = 150, 900
# A variable with more states shows the most probable, and one row for the rest.
MAX_ROWS = 24
# No text with more characters fits anywhere, so it need not be measured to its end.
MAX_CHARACTERS = 400
# Each ends where a line may break.
WORDS = re.compile(r"[^ _]+[ _]*|[ _]+")


class Card(NamedTuple):
    """A box's size, and its text as it fits."""

    width: int
    height: int
    heading: list[str]
    states: Sequence[str]

    @property
    def rows_top(self) -> int:
        return HEADING_HEIGHT + LINE_HEIGHT * (len(self.heading) - 1)


def cards_for(boxes: Sequence[Box]) -> list[Card]:
    headings = told_apart([box.label for box in boxes], HEADING_FONT * BOLD, LONG_HEADING)
    return list(map(_card, boxes, headings))


def _card(box: Box, heading: str) -> Card:
    font = HEADING_FONT * BOLD
    margins = 4 * PADDING + 2 * HEXAGON_POINT * (box.kind == "utility")
    number = PERCENTAGE_WIDTH if box.kind == "chance" else UTILITY_WIDTH
    whole = text_width(heading, font)
    needs = [
        NARROWEST - margins,
        MEAN_WIDTH * box.has_mean,
        min(whole, max(SHORT_HEADING, 0.6 * whole)),
        *(text_width(word, font) for word in heading.split()),
        number + max((text_width(state, ROW_FONT) for state in box.states[: 10 * MAX_ROWS]), default=0),
    ]
    room = min(math.ceil(max(needs)) + 1, WIDEST - margins)
    lines = list(wrapped(heading, font, room)) or [""]
    rows = min(len(box.states), MAX_ROWS) or 1
    height = HEADING_HEIGHT + rows * ROW_HEIGHT + (len(lines) - 1 + box.has_mean) * LINE_HEIGHT + PADDING - 2
    return Card(
        room + margins, height + 4 * box.has_mean, lines, told_apart(box.states, ROW_FONT, room - number)
    )


def text_width(text: str, font: float) -> float:
    return font * sum(map(_ems, text[:MAX_CHARACTERS]))


def wrapped(text: str, font: float, width: float) -> Iterator[str]:
    """Its lines, broken between words, and within one only if it is too long for a line."""
    line, used = "", 0.0
    for word in WORDS.findall(text):
        for piece in [word] if text_width(word.rstrip(), font) <= width else word:
            if line and used + text_width(piece.rstrip(), font) > width:
                yield line.rstrip()
                line, used = "", 0.0
            line, used = line + piece, used + text_width(piece, font)
    if line:
        yield line.rstrip()


def shortened(text: str, font: float, width: float) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    if len(text) * font <= width or text_width(text, font) <= width:
        return text
    kept, room = 0, width / font - 1
    while kept < len(text) // 2 and (room := room - _ems(text[kept]) - _ems(text[-1 - kept])) >= 0:
        kept += 1
    return f"{text[:kept]}…{text[len(text) - kept :]}"


def told_apart(texts: Sequence[str], font: float, width: float) -> list[str]:
    """Each shortened. Those that would then look alike show where they differ, or else get a number."""
    fitted = [shortened(text, font, width) for text in texts]
    if len(set(fitted)) == len(fitted):
        return fitted
    alike: dict[str, list[int]] = {}
    for place, cut in enumerate(fitted):
        alike.setdefault(cut, []).append(place)
    for places in [group for group in alike.values() if len(group) > 1]:
        start = len(commonprefix([texts[place] for place in places]))  # noqa: RUF071
        end = len(commonprefix([texts[place][start:][::-1] for place in places]))  # noqa: RUF071
        # A few characters on each side give the difference a context.
        start, end = max(start - 6, 0), max(end - 6, 0)
        for place in places:
            middle = texts[place][start : len(texts[place]) - end]
            fitted[place] = shortened(f"{'…' * bool(start)}{middle}{'…' * bool(end)}", font, width)
    uses = Counter(fitted)
    for place, cut in enumerate(fitted):
        if uses[cut] > 1:
            number = f" #{place + 1}"
            fitted[place] = shortened(cut, font, width - text_width(number, font)) + number
    return fitted


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    if character in "ijlI.,:;'|!ft r()[]-/":
        return 0.34
    if character in "mwMW@%…":
        return 0.92
    if not character.isascii() and unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.7 if character.isupper() else 0.58
