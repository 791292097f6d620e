import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.networks.labels import parse_labels, read_labels

_names = st.lists(
    st.from_regex(r"[b-mé][a-z0-9]{0,3} ?[a-z0-9]{0,3}[x-z]", fullmatch=True),
    min_size=1,
    max_size=6,
)


@given(_names, st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_every_form_gives_the_same_classes(names, end):
    numbered = list(enumerate(names))
    forms = [
        names,
        ["???", *names],
        ["__background__", *names],
        [f"{n}  {name}" for n, name in numbered[::-1]],
        [f"{n + 1}: {name}" for n, name in numbered],
        [
            "item "
            f"{{ name: '/m/0' id: {n + 1} # id: 0{end} display_name: \"{name}\""
            " keypoints { id: 0 } }"
            for n, name in numbered
        ],
        [f'"{n}.0","{name}",' for n, name in numbered],
        [name.replace(" ", "\xa0") + "," for name in names],
        [str({"stride": 32, "names": dict(numbered)})],
    ]
    assert {parse_labels("f", end.join(form) + end, len(names)) for form in forms} == {tuple(names)}


@pytest.mark.parametrize(
    "text", ["a\n???\nb", "a\n\nb", "0 a\n2 b", "item {id: 1 name: 'a'} item {id: 3 name: 'b'}"]
)
def test_unused_classes_keep_their_place(text):
    assert parse_labels("f", text, 3) == ("a", None, "b")


def test_names_that_start_with_a_number_are_names():
    assert parse_labels("f", "30 zone\n50 zone", 2) == ("30 zone", "50 zone")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\nb", "has 2 rows, but the model has 3"),
        ("a\nb\nc\nd", "has 4 rows"),
        ("", "names no class"),
        ("id,name\n0,a\n1,b", "'id,name' has no number"),
        ("0 a\n1 b\n1 c", "same number"),
        ("0 a\n900000000 b", "has class 900000000"),
        ("item { name: 'a' }", "an id of its own"),
        ("item { id: 1 name: 'a'", "not closed"),
        ("{'names': oops}", "cannot be read"),
    ],
)
def test_labels_that_do_not_fit_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_labels("f", text, 3)


def test_json_and_yaml_lists_of_names(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(["yes", "no"]))
    (tmp_path / "a.yaml").write_text("nc: 2\nnames:\n  1: no\n  0: yes\n")
    assert {read_labels(path, 2) for path in tmp_path.iterdir()} == {("yes", "no")}
