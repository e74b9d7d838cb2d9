"""Large JSON is parsed in pieces, which must change neither what it means nor how it is refused."""

import json

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefd.data import json_outline, json_text
from beliefd.errors import Problem
from beliefd.limits import Limits
from tests.support.samples import coin

TEXTS = st.text('a,:"\\[]{}é ', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(TEXTS, inner, max_size=6),
    max_leaves=30,
)


def outcome(text, piece_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_outline, "PIECE_BYTES", piece_bytes)
        patch.setattr(json_text, "PIECE_BYTES", piece_bytes)
        patch.setattr(json_text, "UNMEASURED_BYTES", 0)
        try:
            return repr(json_text.load_value(text.encode(), limits=Limits()))
        except Problem as problem:
            return problem.detail


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    VALUES,
    st.sampled_from([None, 1]),
    st.integers(1, 20),
    st.integers(0, 999),
    st.sampled_from([*',]}["', ""]),
)
def test_pieces_give_what_the_whole_does(value, indent, piece_bytes, place, slip):
    text = json.dumps([value], indent=indent, ensure_ascii=False)
    assert outcome(text, piece_bytes) == repr([value])
    place %= len(text) + 1
    damaged = text[:place] + slip + text[place + (not slip) :]
    assert outcome(damaged, piece_bytes) == outcome(damaged, 1 << 20)


@pytest.mark.parametrize("piece_bytes", [1, 4, 30])
def test_a_key_in_two_pieces_is_refused_with_its_place(piece_bytes):
    assert "'a' is given twice in /x/0" in outcome(
        '{"x": [{"a": 1, "b": [1, 2, 3, 4], "a": 2}]}', piece_bytes
    )


def test_no_one_call_parses_or_writes_much_of_a_large_batch(client, monkeypatch):
    """Such a call would hold up every other request."""
    client.put("/v1/models/coin", json=coin(0.25, padding=1))
    body = json.dumps({"targets": ["Coin"], "cases": [{"evidence": {"pad0": True}}] * 40_000})
    sizes, loads, dumps = [], orjson.loads, orjson.dumps
    monkeypatch.setattr(orjson, "loads", lambda text: sizes.append(len(text)) or loads(text))
    monkeypatch.setattr(
        orjson, "dumps", lambda *given, **named: sizes.append(len(text := dumps(*given, **named))) or text
    )
    results = json.loads(client.post("/v1/models/coin/posterior", data=body).data)["results"]
    assert [each["posteriors"]["Coin"]["heads"] for each in results] == pytest.approx([0.25] * 40_000)
    assert max(sizes) < len(body) / 3
