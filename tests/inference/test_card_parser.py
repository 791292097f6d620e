import json
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.core.files import NETWORKS
from harness.inference.card_parser import card_from, parse_card

CARD = json.loads((NETWORKS / "signs-0.25" / "card.json").read_text())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)
SECTIONS = [(), ("preprocessing",), ("decoding",), ("decoding", "options")]


@given(st.sampled_from(SECTIONS), st.data(), JSON)
def test_any_value_is_refused_or_survives_being_written_out(path, data, value):
    section = content = json.loads(json.dumps(CARD))
    for key in path:
        section = section[key]
    section[data.draw(st.sampled_from(sorted(section)))] = value
    try:
        card = card_from(content, Path("card.json"))
    except InputError:
        return
    assert card_from(json.loads(json.dumps(asdict(card))), Path()) == card


@pytest.mark.parametrize("mean", [127, 127.0, "127", [127]])
def test_a_number_has_one_spelling_so_that_fingerprints_agree(mean):
    stated = parse_card({"preprocessing": {"mean": mean, "std": 1}}, Path())
    assert json.dumps(stated.preprocessing) == '{"mean": [127.0], "std": [1.0]}'
