"""How people and programs write numbers and missing values, for one value and for a whole column alike."""

import math
import re
from typing import NamedTuple

MISSING_MARK = "?"
# How dictionaries and stored rows hold a question mark that is a value. Other texts are trimmed.
MARK_AS_VALUE = " ?"
# In lower case. Among words, these are values like any other.
MISSING_AMONG_NUMBERS = ("na", "n/a", "nan", "null", "#n/a")
# A leading zero makes a code, such as a postcode, not a number.
NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)

# 1,234 and 1.234: the mark may be a decimal one, or group thousands.
DOUBTFUL_NUMBER = re.compile(r"[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}")

_SPACES = " '’\u00a0\u202f"


class Notation(NamedTuple):
    """One way to write numbers: what fits it, and the changes that make that plain."""

    pattern: str
    changes: dict[str, str]

    def read(self, text: str) -> float | None:
        if not re.fullmatch(self.pattern, text):
            return None
        number = float(text.translate(str.maketrans(self.changes)))
        return number if math.isfinite(number) else None


def _notation(decimal: str, thousands: str) -> Notation:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+"
    pattern = rf"^[+\-−]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"
    return Notation(pattern, dict.fromkeys(thousands + _SPACES, "") | {decimal: ".", "−": "-"})


# As in 1,234.5 and 1.234,5.
DECIMAL_POINT, DECIMAL_COMMA = _notation(".", ","), _notation(",", ".")


def as_number(text: str) -> float | None:
    return float(text) if NUMBER.fullmatch(text.strip()) else None


def readings(text: str) -> list[float]:
    """The numbers that a text on its own could mean. 1,234 has two, but 1.234 is taken for a decimal."""
    point, comma = DECIMAL_POINT.read(text), DECIMAL_COMMA.read(text)
    if point is not None and "," not in text:
        return [point]
    return list(dict.fromkeys(number for number in (point, comma) if number is not None))
