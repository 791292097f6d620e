import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.inference.card import Preprocessing
from harness.inference.detections import Tensor
from harness.inference.prepare import Preparer

FLOAT = Tensor(np.empty(0, np.float32))


@given(st.integers(40, 300), st.integers(40, 300), st.sampled_from(["stretch", "letterbox"]))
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
