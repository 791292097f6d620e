import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import harness
from tests.coco_files import oracle, scored

# Few distinct values, so that overlaps and confidences often tie.
BOX = (
    st.integers(0, 2),
    st.integers(0, 4),
    st.integers(0, 2),
    st.integers(3, 8),
    st.integers(4, 6),
)
TRUTH = st.tuples(*BOX, st.sampled_from([False, False, False, True]))
FOUND = st.tuples(*BOX, st.sampled_from([0.01, 0.3, 0.7, 0.9]))
FRAMES = st.lists(
    st.tuples(st.lists(TRUTH, max_size=6), st.lists(FOUND, max_size=9)), min_size=1, max_size=4
)


@settings(max_examples=50)
@given(FRAMES)
def test_ap_and_per_frame_map_equal_pycocotools(tmp_path_factory, frames):
    assume(any(found for _, found in frames))
    folder = tmp_path_factory.mktemp("coco")
    result = scored(folder, frames)
    files = folder / "truth.json", folder / "found.json"
    assert result.overall[["ap", "ap50"]].iloc[0].tolist() == pytest.approx(
        oracle(*files), abs=1e-6, nan_ok=True
    )
    each = [oracle(*files, image)[1] for image in range(1, len(frames) + 1)]
    assert result.frames["frame_map"].tolist() == pytest.approx(each, abs=1e-6, nan_ok=True)


def test_every_detection_is_kept_and_ap_follows_cocos_cap(tmp_path):
    junk = [(0, 500 + n, 0, 5, 5, 0.9) for n in range(120)]
    result = scored(
        tmp_path,
        [
            (
                [(0, 0, 0, 9, 9, False), (1, 0, 0, 9, 9, False)],
                [*junk, (0, 0, 0, 9, 9, 0.02), (1, 0, 0, 9, 9, 0.01)],
            )
        ],
    )
    assert len(result.detections) == 122
    assert result.overall["ap"].iloc[0] == pytest.approx(
        oracle(tmp_path / "truth.json", tmp_path / "found.json")[0]
    )


def test_published_reference(real, tmp_path):
    folder = real / "data" / "coco_eval_reference"
    result = harness.score(
        folder / "instances_val2014_100.json",
        folder / "instances_val2014_fakebbox100_results.json",
        out=tmp_path,
    )
    assert result.overall[["ap", "ap50", "ap75"]].iloc[0].tolist() == pytest.approx(
        [0.504581, 0.696973, 0.572982], abs=1e-6
    )
