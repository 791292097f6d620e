import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.boxes import Tensor
from harness.inference.card import CHANNELS, RESIZES, Preprocessing
from harness.inference.prepare import Preparer

FLOAT = Tensor(np.empty(0, np.float32))


@given(st.integers(40, 300), st.integers(40, 300), st.sampled_from(RESIZES[:-1]))
def test_a_box_in_the_input_maps_back_to_where_it_was(width, height, resize):
    image = np.zeros((height, width, 3), np.uint8)
    box = (width // 4, height // 2, width // 2, height)
    image[box[1] : box[3], box[0] : box[2]] = 255
    prepare = Preparer(Preprocessing(320, 240, resize=resize), FLOAT)
    rows, columns = np.nonzero(prepare(image)[..., 0] > 128)
    shares = np.divide(
        [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], (320, 240) * 2
    )
    assert prepare.to_image(shares, image)[0] == pytest.approx(box, abs=1)


@pytest.mark.parametrize(
    "wanted",
    [FLOAT, Tensor(np.empty(0, np.int8), 0.02, -10), Tensor(np.empty(0, np.uint8), 0.02, 118)],
)
def test_each_channel_is_normalised_in_the_order_that_the_network_takes(wanted):
    spec = Preprocessing(2, 2, (100, 110, 120), (50, 60, 70), "bgr")
    prepared = Preparer(spec, wanted)(np.full((2, 2, 3), (50, 110, 200), np.uint8))
    assert wanted._replace(values=prepared).real()[0, 0] == pytest.approx([2, 0, -1], abs=0.011)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8])
def test_nothing_of_an_earlier_frame_stays_in_the_padding(dtype):
    spec, wanted = Preprocessing(8, 8, resize="letterbox"), Tensor(np.empty(0, dtype))
    prepare = Preparer(spec, wanted)
    for shape in ((4, 8, 3), (8, 4, 3), (8, 8, 3), (8, 4, 3), (2, 8, 3)):
        image = np.full(shape, 7, np.uint8)
        assert np.array_equal(prepare(image), Preparer(spec, wanted)(image))
        assert (prepare(image) == prepare(image).min()).sum() == image.size


@pytest.mark.parametrize("resize", RESIZES)
@pytest.mark.parametrize("channels", CHANNELS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16, np.int8])
def test_planes_hold_what_interleaved_channels_do(resize, channels, dtype):
    image = np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8)
    spec = Preprocessing(8, 6, (0,), (255,), channels, resize)
    wanted = Tensor(np.empty(0, dtype), 0.01 if np.dtype(dtype).kind == "i" else 1)
    planes, interleaved = (Preparer(spec, wanted, first)(image) for first in (True, False))
    assert planes.transpose(2, 0, 1).flags.c_contiguous
    assert np.array_equal(planes, interleaved)
    assert wanted._replace(values=planes).real() == pytest.approx(
        Preparer(spec, FLOAT)(image), abs=0.006
    )
