"""The type of an undeclared column, and the signs that it would be learned wrongly."""

import re
from collections.abc import Sequence
from itertools import dropwhile

import numpy as np

from beliefd.data.column import Column, coded_columns
from beliefd.data.doubts import Doubts, declaring
from beliefd.data.table import Table
from beliefd.errors import AmbiguousInput
from beliefd.learning.kernels import survey
from beliefd.model.classifier_attributes import CategoricalAttribute, NumericAttribute
from beliefd.model.names import listed, quoted
from beliefd.model.probabilities import Floats
from beliefd.model.words import length_in_words

MAX_WHOLE_STATES = 20
MAX_PLACEHOLDERS = 3
SEVERAL_WORDS = 2.5
SAMPLED_VALUES = 1000
# Fewer rows than these can all differ by chance.
MIN_NAMED_IDS, MIN_SUSPECT_IDS, MIN_SURE_IDS = 3, 5, 10
REPEATS_NEVER_MISSED = 5
# The share of a column's variance that lies between the classes, past which it sways the answers.
MAX_SHARE_OF_ROW_NUMBERS = 0.1
ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|id[\W_].*|.*[\W_](?:no|nr|number|key|code)|index|key|row(?:[\W_]?(?:no|num|number))?|n[or]\.?|#"
    r"|(?:account|client|customer|employee|item|member|order|patient|product|record|student|transaction|user)"
    r"(?:id|no|number)|phone|ssn|serial.*|column_1|unnamed: 0)|.*[a-z](?:Id|ID)"
)
DIGIT, PLAIN_WHOLE_NUMBER = re.compile(r"\d"), re.compile(r"(?:0|-?[1-9][0-9]{0,15})(?:\.0)?")
AMOUNT = re.compile(r"[-+(]?\s*[$€£¥₹]\s*[-+]?[\d.,' ]+\)?|[-+]?[\d.,'\s]+(?:[$€£¥₹%]|°?[a-zA-Zµ]{1,4})")
DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?|[a-zA-Z]{3,9})[-/. ](?:\d\d?|[a-zA-Z]{3,9}),?[-/. ]\d{4}"
    r"|\d\d?/\d\d?/\d\d|\d\d?-[a-zA-Z]{3}-\d\d"
)


def inferred_type(column: Column, value_count: int | None = None) -> str:
    """`value_count` is how many cells have a value, where each of the column's stands for several."""
    dictionary, used = column.dictionary, column.used
    numbers = dictionary.any_numbers.take(used)
    if (
        not np.count_nonzero(is_stray := dictionary.strays.take(used))
        or not np.isnan(numbers[is_stray]).any()
    ):
        is_measured = _are_measurements(numbers) and not np.count_nonzero(dictionary.leading_zeros.take(used))
        return "numeric" if is_measured else "categorical"
    sample = dictionary.texts_at(used[:SAMPLED_VALUES])
    if sum(map(length_in_words, sample)) < SEVERAL_WORDS * len(sample):
        return "categorical"
    value_count = value_count or int(np.count_nonzero(~column.missing))
    return "text" if 2 * len(column.distinct[0]) > value_count else "categorical"


def _are_measurements(numbers: Floats) -> bool:
    """NaN is missing."""
    count, _, _, are_whole = survey(numbers)
    if not are_whole or count <= MAX_WHOLE_STATES:
        return not are_whole
    # The first few of many numbers often settle it.
    return any(_count_different(some) > MAX_WHOLE_STATES for some in (numbers[:SAMPLED_VALUES], numbers))


def _count_different(numbers: Floats) -> int:
    """Of those that are not NaN, given that one is."""
    ordered = np.sort(numbers)
    return 1 + int(np.count_nonzero(ordered[1:] > ordered[:-1]))


def check_inferred_numbers(name: str, numbers: Floats) -> list[str]:
    """Numbers that all differ are usually measurements, so only the column's name makes them ids."""
    count, lowest, highest, are_whole = survey(numbers)
    if not count or not are_whole:
        return []
    if ID_NAME.fullmatch(name) and _count_different(numbers) >= 0.95 * count:
        raise looks_like_ids(name, "numeric")
    # Measurements that are spread evenly repeat least, and would still repeat this often.
    span = highest - lowest + 1
    repeats_by_chance = count * (count - 1) / 2 / span
    if span < count or repeats_by_chance < REPEATS_NEVER_MISSED or _count_different(numbers) < count:
        return []
    sign = "counts up by one" if span == count else "has a different whole number in every row"
    return [f"{quoted(name)} {sign}, and was learned as numeric. If it numbers the rows, set ignore={name}."]


def are_row_numbers(numbers: Floats) -> bool:
    return numbers[0] in (0, 1) and np.array_equal(numbers, numbers[0] + np.arange(len(numbers)))


def check_not_row_numbers(attribute: NumericAttribute, numbers: Floats) -> None:
    """For a table's first column. In a file sorted by class, the number of a row gives its class away."""
    if not are_row_numbers(numbers):
        return
    within = sum(own.rows * own.variance for own in attribute.moments) / attribute.overall.rows
    if within < (1 - MAX_SHARE_OF_ROW_NUMBERS) * attribute.overall.variance:
        raise looks_like_ids(attribute.name, "numeric")


def check_inferred_states(
    attributes: Sequence[CategoricalAttribute],
    table: Table,
    doubts: Doubts,
    scale: float,
    *,
    appending: bool,
    takes_text: bool = True,
) -> list[str]:
    """Judges columns that were taken to be categorical by all that they now hold. Gives the warnings.

    Their counts times `scale` are numbers of rows. `takes_text` if a column could be learned as words.
    """
    warnings = []
    if not (suspects := [each for each in attributes if not _is_plain(each, scale)]):
        return []
    for attribute, column in zip(suspects, coded_columns([each.states for each in suspects]), strict=True):
        counts = attribute.counts.sum(axis=0) * scale
        try:
            if appending and (now := inferred_type(column, round(counts.sum()))) != "categorical":
                raise AmbiguousInput(
                    f"{quoted(attribute.name)} was inferred to be categorical, but with these rows it looks "
                    f"{'numeric' if now == 'numeric' else 'like text'}. Set {now}={attribute.name}, or "
                    f"categorical={attribute.name} to keep it as it is.",
                    remedies=declaring(attribute.name, now, "categorical"),
                )
            _check_dates(attribute)
            warning = _stray_words(attribute, column, counts, table) or _too_many_states(
                attribute, column, counts, takes_text
            )
            warnings += [warning] if warning else []
        except AmbiguousInput as problem:
            way = " An append never changes a type: retrain with that setting, then append again."
            detail = problem.detail + (way if appending else "")
            doubts.add(AmbiguousInput(detail, **{"variable": attribute.name, **problem.extra}))
    return warnings


def _is_plain(attribute: CategoricalAttribute, scale: float) -> bool:
    """A few states that recur, as in most columns. No check could fault them, so none need be made."""
    states = attribute.states
    if len(states) > MAX_WHOLE_STATES or 2 * len(states) > attribute.counts.sum() * scale:
        return False
    return not DIGIT.search("".join(states)) or all(map(PLAIN_WHOLE_NUMBER.fullmatch, states))


def _check_dates(attribute: CategoricalAttribute) -> None:
    """Dates are learned as labels, so one day in two spellings would be two states."""
    # A word such as "never" may stand before the first date.
    states = list(dropwhile(lambda state: not DIGIT.search(state), attribute.states))
    if not states or not DATE.fullmatch(states[0]):
        return

    def shape(text: str) -> str:
        return re.sub(r"\d{1,2}", "0", re.sub(r"\d{4}|[a-zA-Z]+", "x", text))

    usual = shape(states[0])
    unpadded: dict[str, str] = {}
    for state in states:
        like = states[0] if shape(state) != usual else unpadded.setdefault(re.sub(r"\b0", "", state), state)
        if like != state and DIGIT.search(state):
            raise AmbiguousInput(
                f"{quoted(attribute.name)} has dates spelled like {quoted(like)}, but also {quoted(state)}. "
                f"Spell them all one way, or set categorical={attribute.name} to learn them as they are.",
                remedies=declaring(attribute.name, "categorical", "ignore"),
            )


def _stray_words(
    attribute: CategoricalAttribute, column: Column, counts: np.ndarray, table: Table
) -> str | None:
    dictionary, name = column.dictionary, attribute.name
    numbers = dictionary.any_numbers[column.codes]
    is_number = ~np.isnan(numbers)
    if not is_number.any():
        return None
    is_word = ~is_number & ~dictionary.missing_among_numbers[column.codes]
    number_cells, word_cells = counts[is_number].sum(), counts[is_word].sum()
    is_padded = dictionary.leading_zeros[column.codes]
    # Codes such as 01234 are labels. Among fractions, a leading zero is more likely a slip.
    if is_padded.any() and not (np.nan_to_num(numbers) % 1).any():
        return None
    if is_padded.any() and not word_cells:
        doubt = (
            f"{quoted(name)} holds fractions, but {quoted(attribute.states[int(is_padded.argmax())])} has a "
            f"leading zero, as a label may. Set numeric={name} if it holds measurements, or "
            f"categorical={name} if labels."
        )
        if len(attribute.states) > MAX_WHOLE_STATES:
            raise AmbiguousInput(doubt, remedies=declaring(name, "numeric", "categorical"))
        return f"{doubt} It was learned as categorical."
    # One word for "no value" may well fill most of a column of measurements.
    is_placeholder = is_word.sum() <= MAX_PLACEHOLDERS < is_number.sum() and _are_measurements(
        numbers[is_number]
    )
    if not word_cells or (number_cells < word_cells and not is_placeholder):
        return None
    words = [attribute.states[position] for position in np.flatnonzero(is_word)]
    row = table.columns[name].first_row(words[0])
    found = f"{quoted(name)} holds numbers, but also {listed(words)}" + (
        "" if row is None else f" (first in {table.place(row)})"
    )
    # A word that recurs among a few whole numbers is a state like them, as in 2, 4, more.
    is_rare = counts[is_word].max() <= max(1, 0.02 * number_cells) and number_cells >= 3 * word_cells
    if is_rare or _are_measurements(numbers[is_number]):
        raise AmbiguousInput(
            f"{found}. Correct such cells, or leave them empty if they are missing. If the column's values "
            f"are labels, set categorical={name}; to leave it out, ignore={name}.",
            remedies=declaring(name, "categorical", "ignore"),
        )
    return f"{found}, so it was learned as categorical. Set categorical={name} to confirm that."


def _too_many_states(
    attribute: CategoricalAttribute, column: Column, counts: np.ndarray, takes_text: bool
) -> str | None:
    name, states, cells = attribute.name, attribute.states, round(counts.sum())
    sample = states[:SAMPLED_VALUES]
    amounts = list(filter(AMOUNT.fullmatch, sample))
    # Codes such as 12A and 7F end in many different letters, and amounts in one unit.
    units = {re.sub(r"[-+()\d.,'\s]", "", amount) for amount in amounts}
    is_amounts = len(amounts) > max(MAX_WHOLE_STATES, len(sample) - MAX_PLACEHOLDERS - 1)
    if is_amounts and sum(map(str.isalpha, units)) <= 1:
        raise AmbiguousInput(
            f"{quoted(name)} holds amounts such as {quoted(amounts[0])}. Write them as bare numbers, or set "
            f"categorical={name} to learn each as a label, or ignore={name}.",
            remedies=declaring(name, "ignore", "categorical"),
        )
    fewest = MIN_NAMED_IDS if ID_NAME.fullmatch(name) else MIN_SUSPECT_IDS
    if cells >= fewest and len(states) >= 0.95 * cells:
        are_numbers = (
            len(states) <= MAX_WHOLE_STATES
            and not np.isnan(column.dictionary.any_numbers[column.codes]).any()
        )
        if ID_NAME.fullmatch(name) or (cells >= MIN_SURE_IDS and not are_numbers):
            raise looks_like_ids(name, "categorical", takes_text=takes_text)
    elif len(states) <= max(MAX_WHOLE_STATES, cells / 2):
        return None
    return (
        f"{quoted(name)} was learned as categorical, with {len(states):,} states in {cells:,} rows. If it "
        f"holds ids, set ignore={name}; if measurements, numeric={name}"
        + (f"; if free text, text={name}." if takes_text else ".")
    )


def looks_like_ids(name: str, otherwise: str, *, takes_text: bool = False) -> AmbiguousInput:
    return AmbiguousInput(
        f"{quoted(name)} has a different value in nearly every row, so it looks like a column of ids. Set "
        f"ignore={name} to store it without learning from it, or {otherwise}={name} to learn from it"
        + (f", or text={name} to learn its words." if takes_text else "."),
        variable=name,
        remedies=declaring(name, "ignore", otherwise, *(["text"] if takes_text else [])),
    )
