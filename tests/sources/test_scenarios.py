import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.core.errors import InputError
from harness.core.yaml_file import YamlFile
from harness.sources.catalog import open_sources
from harness.sources.names import builtin_scenarios, builtin_suites
from harness.sources.scenarios.episodes import Drive
from harness.sources.scenarios.scripts import read_scripts
from sim_bridge.scene import Pose

CAMERA = "camera:\n  start: [1000, 500, 0]\n"


def episodes(path):
    return [episode for script in read_scripts(YamlFile(path)) for episode in script.episodes()]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (CAMERA + "objects:\n  - kind: stopp\n    at: [1, 2]\n", 4, "Did you mean 'stop'"),
        (CAMERA + "episode: 3\n", 3, "Did you mean 'episodes'"),
        (CAMERA + "  drive:\n    - straight: 100\n    - turn: left\n", 5, "a range such as"),
        (CAMERA + "  drive:\n    - straight: 100\n      turn: 90\n", 4, "Start each with"),
        (CAMERA + "  speed: 0\n", 3, "above 0"),
        (CAMERA + "conditions:\n  - clean\n  - fog:9\n", 5, "from 1 to 5"),
        (CAMERA + "seed: 1\nseed: 2\n", 4, "given twice"),
        ("camera:\n  start: [1, 2]\n", 2, "[x, y, heading]"),
        ("camera:\n\tstart: [1, 2, 3]\n", 2, "not tabs"),
        ("seed: 1\n", 1, "camera is missing"),
        ("scenarios:\n  - lap\n  - aproach\n", 3, "Did you mean 'approach'"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, words):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(InputError) as error:
        harness.inspect(path)
    assert str(error.value).startswith(f"{path}:{line}: ")
    assert words in str(error.value)


def test_a_file_of_nested_aliases_is_refused(tmp_path):
    lines = [
        "a0: &a0 [1, 1]",
        *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)),
    ]
    (tmp_path / "bomb.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="over 200,000 values"):
        open_sources(tmp_path / "bomb.yaml")


def test_ranges_are_seeded_and_more_episodes_keep_the_first(tmp_path):
    def starts(settings):
        (tmp_path / "mine.yaml").write_text(
            f"{settings}\ncamera: {{start: [1000..2000, 500, -10..10]}}"
        )
        return [episode.moment(0).robot for episode in episodes(tmp_path / "mine.yaml")]

    many = starts("episodes: 20")
    assert len(set(many)) == 20
    assert all(1000 <= pose.x <= 2000 and pose.y == 500 for pose in many)
    assert starts("episodes: 3") == many[:3] != starts("episodes: 3\nseed: 1")


def test_moves_end_where_they_should():
    drive = Drive(Pose(0, 0, 0), speed=100, turn_rate=90)
    drive.curve(200, 0)
    drive.curve(0, 90)
    drive.curve(100 * math.pi, -180)
    assert drive.at(1) == (pytest.approx((100, 0, 0)), 100)
    assert drive.at(2.5) == (pytest.approx((200, 0, 45)), 0)
    assert drive.at(99) == (pytest.approx((400, 0, -90)), 0)


@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-999, 999)), min_size=1, max_size=5))
def test_waypoints_are_reached(points):
    drive = Drive(Pose(5, 5, 30), speed=100, turn_rate=90)
    for point in points:
        drive.go_to(*point)
        assert drive.at(drive.seconds)[0][:2] == pytest.approx(point, abs=1e-5)


def test_small_hidden_and_backward_signs_are_ignore_regions(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        CAMERA + "objects:\n"
        "  - {kind: stop, at: [1600, 500]}\n"
        "  - {kind: stop, at: [3500, 1200]}\n"
        "  - {kind: stop, at: [1600, 300, 0]}\n"
        "  - {kind: parking, at: [1900, 500]}\n"
    )
    (frame,) = open_sources(tmp_path / "mine.yaml")[0].clips[0].frames()
    assert [box.ignore for box in frame.info.truth] == [False, True, True, True]


def test_built_in_suites_share_no_episode():
    assert len(builtin_scenarios()) >= 8
    keys = [episode.key for path in builtin_suites().values() for episode in episodes(path)]
    assert len(keys) == len(set(keys))
