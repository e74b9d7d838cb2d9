"""Writes a layout and its beliefs as SVG.

It has no script and no style, only presentation attributes, so it can stand in a page under any
Content-Security-Policy, and that page's own style sheet can recolour it by its classes.
"""

import heapq
import html
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from beliefd.explorer.beliefs import ROUNDING, SET, Advice, Beliefs
from beliefd.explorer.diagram import Box
from beliefd.explorer.layout import Layout
from beliefd.explorer.measures import (
    BAR_HEIGHT,
    BOLD,
    HEADING_FONT,
    HEXAGON_POINT,
    LINE_HEIGHT,
    MAX_ROWS,
    PADDING,
    ROW_FONT,
    ROW_HEIGHT,
    Card,
    shortened,
    text_width,
    wrapped,
)
from beliefd.explorer.placing import Point

MARGIN = 20
NARROWEST_PICTURE, WIDEST_CAPTION = 280, 900
# Lines are broken as if for larger type, so that a wide font does not run off the picture.
PROSE_FONT = ROW_FONT * BOLD
FONTS = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
INK, FAINT, LINE, TRACK = "#1b2434", "#5d687b", "#8a95a8", "#f0f3f8"
# A box's edge, its fill and its bars.
PLAIN, MARKED = ("#c5cddb", "#fff", "#a5c4fa"), ("#b45f06", "#fffaf0", "#fbcf7e")
DECISION, UTILITY = ("#2b7a4b", *PLAIN[1:]), ("#7a55b8", "#f8f4ff")
ACROSS_TIME = "#0e7f9e"
BEST = "#a9e2bd"
TAG_FONT = 10
MAX_WARNINGS = 5
OTHERS = 'class="others" font-style="italic"'
TOTAL = "Expected utility: "
# XML has no way to write these.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
NOT_PLAIN = re.compile(r"[^\w .-]")


def write_svg(layout: Layout, beliefs: Beliefs, title: str, caption: Sequence[str]) -> bytes:
    diagram, placement = layout.diagram, layout.placement
    warnings = list(beliefs.warnings)
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"In all, there are {len(warnings):,} warnings."]
    # No condition changes the width, so the boxes stay where they are from one picture to the next.
    inner_width = max(math.ceil(placement.width), NARROWEST_PICTURE)
    left, bottom = round((placement.width - inner_width) / 2), math.ceil(placement.height) + 2 * PADDING
    below = []
    if advice := beliefs.advice:
        below.append(_total(advice, placement.width / 2, bottom := bottom + ROW_HEIGHT))
    for line in (line for warning in warnings for line in wrapped(warning, PROSE_FONT, inner_width)):
        bottom += LINE_HEIGHT
        below.append(
            f'<text class="warning" x="{left}" y="{bottom}" fill="{MARKED[0]}">{_escaped(line)}</text>'
        )
    written, caption_height = _caption(caption, left, bottom + MARGIN // 2, inner_width)
    width, height = inner_width + 2 * MARGIN, MARGIN + bottom + MARGIN // 2 + caption_height
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{left - MARGIN} {-MARGIN} {width} {height}" font-family="{FONTS}" font-size="{ROW_FONT}" '
        f'fill="{INK}"><title>{_escaped(title)}</title>'
        f'<rect class="paper" x="{left - MARGIN}" y="{-MARGIN}" width="{width}" height="{height}" '
        'fill="#fff"/>',
        f'<g class="arcs" fill="{LINE}" stroke="{LINE}" stroke-width="1.3" stroke-linejoin="round">',
    ]
    for (parent, child), arrow in zip(diagram.arcs, placement.arrows, strict=True):
        parts.append(_arc(*arrow, diagram.boxes[child], beliefs, diagram.crosses_time(parent, child)))
    parts.append("</g>")
    for box, card, corner in zip(diagram.boxes, layout.cards, placement.corners, strict=True):
        parts += (_utility_box if box.kind == "utility" else _variable_box)(box, card, corner, beliefs)
    return "\n".join([*parts, *below, written, "</svg>\n"]).encode()


def _caption(paragraphs: Sequence[str], left: int, top: int, width: int) -> tuple[str, int]:
    """The group, and its height. The first paragraph is its heading."""
    texts, y = [], PADDING
    for number, paragraph in enumerate(paragraphs):
        look = "" if number else ' font-weight="600"'
        lines = list(wrapped(" ".join(paragraph.split()), PROSE_FONT, min(width, WIDEST_CAPTION)))
        texts.append(f"<text{look}>{_lines(lines, 0, y + LINE_HEIGHT)}</text>")
        y += LINE_HEIGHT * len(lines) + 3
    height = y + MARGIN - PADDING
    return (
        f'<g class="caption" data-height="{height}" transform="translate({left} {top})">'
        f'<path d="M0,0H{width}" stroke="{PLAIN[0]}"/>{"".join(texts)}</g>'
    ), height


def _lines(lines: Sequence[str], x: float, first_y: int) -> str:
    return " ".join(
        f'<tspan x="{x:g}" y="{first_y + LINE_HEIGHT * number}">{_escaped(line)}</tspan>'
        for number, line in enumerate(lines)
    )


def _percentage(probability: float) -> str:
    """Only what is certain reads 0% or 100%."""
    if probability in (0, 1):
        return f"{probability:.0%}"
    if probability < 0.0001:
        return "&lt;0.01%"
    if probability >= 0.9995:
        return "&gt;99.9%"
    return f"{probability:.2%}" if probability < 0.00995 else f"{probability:.1%}"


def _amount(utility: float, advice: Advice) -> str:
    """Six digits, or all of a whole part of up to nine. It fits in `UTILITY_WIDTH`."""
    if abs(utility) < advice.negligible:
        return "0"
    if 100_000 <= abs(utility) < 999_999_999.5:
        text = f"{utility:,.0f}"
    else:
        text = f"{utility:,.6g}" if 0.01 <= abs(utility) < 100_000 else f"{utility:.4g}"
    return text.replace("-", "\N{MINUS SIGN}")


def _escaped(text: str) -> str:
    return NOT_XML.sub("\ufffd", html.escape(text)) if NOT_PLAIN.search(text) else text


def _arc(line: str, head: str, child: Box, beliefs: Beliefs, crosses_time: bool) -> str:
    classes, look, dashes, tooltip = "arc", "", "", ""
    if crosses_time:
        classes, look = "arc temporal", f' fill="{ACROSS_TIME}" stroke="{ACROSS_TIME}" stroke-width="2.6"'
        tooltip = "<title>From the slice before</title>"
    if child.kind == "decision":
        classes, dashes = f"{classes} information", ' stroke-dasharray="6 4"'
    elif beliefs.marks.get(child.name) == SET:
        classes, look = f"{classes} cut", f'{look} stroke-dasharray="4 4" opacity="0.45"'
    return f'<g class="{classes}"{look}><path fill="none"{dashes} d="{line}"/><path d="{head}"/>{tooltip}</g>'


def _variable_box(box: Box, card: Card, corner: Point, beliefs: Beliefs) -> Iterator[str]:
    (width, height, heading, _), mark, advice = card, beliefs.marks.get(box.name), beliefs.advice
    is_decision = box.kind == "decision"
    edge, fill, bar = MARKED if mark else DECISION if is_decision else PLAIN
    classes = f"variable{' decision' if is_decision else ''}{f' marked {mark}' if mark else ''}"
    rounding = 0 if is_decision else 8
    yield (
        f'<g class="{classes}" data-variable="{_escaped(box.name)}" '
        f'data-place="{box.place}" transform="translate({corner[0]:.1f} {corner[1]:.1f})">'
        f'<rect class="card" width="{width}" height="{height}" rx="{rounding}" fill="{fill}" stroke="{edge}" '
        f'stroke-width="{1.6 if mark or is_decision else 1}"/>'
        f'<g class="heading">{_tooltip(box)}'
        f'<rect width="{width}" height="{card.rows_top}" rx="{rounding}" fill="none"/>'
        f'<text font-size="{HEADING_FONT}" font-weight="600">{_lines(heading, 2 * PADDING, 18)}</text></g>'
    )
    if box.measured:
        yield _value_row(box.measured, beliefs.values.get(box.name), card, bar)
    elif advice and advice.decision == box.name:
        yield from _option_rows(box.states, advice, card)
        # While it awaits a parent, the best strategy may get more than any option does now.
        text = "utility if made now" if advice.awaiting else "expected utility"
        yield _tag("open", text, PADDING + _tag_width(text), height - 4, edge)
    else:
        yield from _state_rows(box.states, beliefs.posteriors.get(box.name), card, bar)
    if box.has_mean and box.name in beliefs.moments:
        yield _mean_row(beliefs.moments[box.name], beliefs.values.get(box.name), card)
    # Tags hang from the bottom edge, where they hide no arrowhead.
    if mark:
        yield _tag("mark", mark, PADDING + _tag_width(mark), height - 4, edge)
    if box.hidden_neighbours:
        yield _tag("beyond", f"+{box.hidden_neighbours}", width - PADDING, height - 4, FAINT)
    yield "</g>"


def _utility_box(box: Box, card: Card, corner: Point, beliefs: Beliefs) -> Iterator[str]:
    (width, height, heading, _), (edge, fill), advice = card, UTILITY, beliefs.advice
    left, right = HEXAGON_POINT, width - HEXAGON_POINT
    share = f' data-expected-utility="{advice.shares[box.name]!r}"' if advice else ""
    yield (
        f'<g class="utility" data-utility="{_escaped(box.name)}"{share} '
        f'transform="translate({corner[0]:.1f} {corner[1]:.1f})">{_tooltip(box)}'
        f'<polygon class="card" points="0,{height / 2:g} {left},0 {right},0 {width},{height / 2:g} '
        f'{right},{height} {left},{height}" fill="{fill}" stroke="{edge}" stroke-width="1.3"/>'
        f'<text font-size="{HEADING_FONT}" font-weight="600" '
        f'text-anchor="middle">{_lines(heading, width / 2, 20 if advice else 29)}</text>'
    )
    if advice:
        amount = _amount(advice.shares[box.name], advice)
        yield f'<text class="number" x="{width / 2:g}" y="{height - 11}" text-anchor="middle">{amount}</text>'
    if box.hidden_neighbours:
        yield _tag("beyond", f"+{box.hidden_neighbours}", right, height - 4, FAINT)
    yield "</g>"


def _total(advice: Advice, x: float, y: float) -> str:
    return (
        f'<text class="total" data-expected-utility="{advice.expected_utility!r}" x="{x:g}" y="{y:g}" '
        f'text-anchor="middle">{TOTAL}<tspan class="number" font-weight="600">'
        f"{_amount(advice.expected_utility, advice)}</tspan></text>"
    )


def _tooltip(box: Box) -> str:
    return f"<title>{_escaped(box.name if box.label == box.name else f'{box.name}: {box.label}')}</title>"


def _highest(scores: Sequence[float]) -> Sequence[int]:
    """The places of the rows to show, which leave room for one more if they are not all."""
    places = range(len(scores))
    if len(scores) <= MAX_ROWS:
        return places
    return sorted(heapq.nlargest(MAX_ROWS - 1, places, key=scores.__getitem__))


def _state_rows(
    states: Sequence[str], posterior: Mapping[str, float] | None, card: Card, colour: str
) -> Iterator[str]:
    chances = list(posterior.values()) if posterior else [0.0] * len(states)
    shown = _highest(chances)
    for line, place in enumerate(shown):
        state = states[place]
        naming = f'class="state" data-state="{_escaped(state)}" data-place="{place}"'
        tooltip = "" if card.states[place] == state else f"<title>{_escaped(state)}</title>"
        yield _row(
            naming, line, card.states[place], posterior[state] if posterior else None, card, colour, tooltip
        )
    if len(shown) < len(states):
        others = set(range(len(states))).difference(shown)
        total = min(math.fsum(chances[place] for place in others), 1.0) if posterior else None
        yield _row(OTHERS, len(shown), f"{len(others)} others", total, card, colour)


def _option_rows(options: Sequence[str], advice: Advice, card: Card) -> Iterator[str]:
    """A bar's length is always a probability, so these have none, and the best is filled and ticked."""
    width = card.width - 2 * PADDING
    shown = _highest([math.inf if each == advice.best else advice.options[each] for each in options])
    for line, place in enumerate(shown):
        option, utility = options[place], advice.options[options[place]]
        is_best = option == advice.best
        position, track, text = _row_frame(card.states[place], card.rows_top + line * ROW_HEIGHT, width)
        filling = f'<rect class="bar" width="{width}" height="{BAR_HEIGHT}" rx="4" fill="{BEST}"/>'
        yield (
            f'<g class="state option{" best" if is_best else ""}" data-state="{_escaped(option)}" '
            f'data-place="{place}" data-expected-utility="{utility!r}" {position}>'
            f"<title>{_escaped(option)}: {utility:,.15g}</title>{track}{filling if is_best else ''}{text}"
            f'<text class="number" x="{width - PADDING}" y="13" text-anchor="end">'
            f"{'✓ ' if is_best else ''}{_amount(utility, advice)}</text></g>"
        )
    if len(shown) < len(options):
        yield _row(OTHERS, len(shown), f"{len(options) - len(shown)} others", None, card, BEST)


def _row(
    naming: str, line: int, label: str, probability: float | None, card: Card, colour: str, tooltip: str = ""
) -> str:
    width = card.width - 2 * PADDING
    position, track, text = _row_frame(label, card.rows_top + line * ROW_HEIGHT, width)
    if probability is None:
        return f"<g {naming} {position}>{tooltip}{track}{text}</g>"
    return (
        f'<g {naming} data-probability="{probability!r}" {position}>{tooltip}{track}'
        f'<rect class="bar" width="{width * probability:.2f}" height="{BAR_HEIGHT}" rx="4" fill="{colour}"/>'
        f'{text}<text class="number" x="{width - PADDING}" y="13" text-anchor="end">'
        f"{_percentage(probability)}</text></g>"
    )


@lru_cache(maxsize=4096)
def _row_frame(fitted_label: str, top: int, width: int) -> tuple[str, str, str]:
    """The parts of a row that no belief changes, and that many variables have in common."""
    return (
        f'transform="translate({PADDING} {top})"',
        f'<rect class="track" width="{width}" height="{BAR_HEIGHT}" rx="4" fill="{TRACK}"/>',
        f'<text class="label" x="{PADDING}" y="13">{_escaped(fitted_label)}</text>',
    )


def _mean_row(moments: Mapping[str, float | None], measured: float | str | None, card: Card) -> str:
    """A number that was observed stands in place of its interval's mean."""
    mean, sd, numbers = moments["mean"], moments["sd"], ""
    if measured is not None:
        text = f"measured {measured}"
    elif mean is None or sd is None:
        text = "no mean: open-ended"
    else:
        # Enough digits to show a spread that is small beside the mean.
        digits = min(max(math.floor(math.log10(abs(mean)) - math.log10(sd)) + 3, 3), 8) if mean and sd else 6
        shown = 0 if abs(mean) < ROUNDING * sd else mean
        text = f"mean {_rounded(shown, digits)}" + (f" ± {_rounded(sd, 3)}" if sd else "")
        numbers = f' data-mean="{mean!r}" data-sd="{sd!r}"'
    # Smaller type, since a number that is cut would be another number.
    font = min(ROW_FONT, ROW_FONT * (card.width - 4 * PADDING) / text_width(text, ROW_FONT))
    return (
        f'<text class="mean number"{numbers} x="{card.width / 2:g}" y="{card.height - 10}" fill="{FAINT}" '
        f'font-size="{font:.3g}" text-anchor="middle">{_escaped(text)}</text>'
    )


def _rounded(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,.9g}".replace("-", "\N{MINUS SIGN}")


def _value_row(kind: str, value: float | str | None, card: Card, colour: str) -> str:
    width = card.width - 2 * PADDING
    text = kind if value is None else value if isinstance(value, str) else f"{value:.10g}"
    look = f'class="value unknown" fill="{FAINT}" font-style="italic"' if value is None else 'class="value"'
    return (
        f'<g {look} transform="translate({PADDING} {card.rows_top})">'
        f'<rect class="track" width="{width}" height="{BAR_HEIGHT}" rx="4" '
        f'fill="{TRACK if value is None else colour}"/>'
        f'<text x="{PADDING}" y="13">{_escaped(shortened(text, ROW_FONT, width - 2 * PADDING))}</text></g>'
    )


def _tag_width(text: str) -> int:
    return round(text_width(text, TAG_FONT)) + 12


def _tag(kind: str, text: str, right: int, top: int, colour: str) -> str:
    width = _tag_width(text)
    return (
        f'<g class="tag {kind}" transform="translate({right - width} {top})">'
        f'<rect width="{width}" height="14" rx="7" fill="{colour}"/><text x="{width / 2:g}" y="10.5" '
        f'font-size="{TAG_FONT}" text-anchor="middle" fill="#fff">{text}</text></g>'
    )
