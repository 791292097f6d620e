import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.alert.auxiliary import COUNTED, Band, Spotter, Verifier, crop
from harness.alert.model import Alert
from harness.core.files import NETWORKS
from harness.fitting import auxiliary_networks
from harness.fitting.auxiliary_networks import (
    Objects,
    band_for,
    train_spotter,
    train_verifier,
    verifier_shapes,
)
from harness.fitting.convnet import ConvLayer, as_tflite, forward, gradients, random_layers
from harness.inference.runtimes.litert import TfliteRuntime
from harness.networks.catalog import load_networks

SHAPES = (ConvLayer(4, 2, 5), ConvLayer(1, 1, 4), ConvLayer(3, 1, 4), ConvLayer(2, 2, 2))
COMMITTED = NETWORKS / "signs-0.25" / "alert.npz"


def test_the_runtime_computes_what_was_trained():
    rng = np.random.default_rng(0)
    image, layers = rng.random((8, 12, 3), np.float32), random_layers(SHAPES, 0.5, rng)
    outputs, _ = forward(SHAPES, layers, image[None])
    hidden, _ = forward(SHAPES[:-1], layers[:-1], image[None])
    last, before = TfliteRuntime(as_tflite(SHAPES, layers, 8, 12)).invoke(image)
    np.testing.assert_allclose(last.values, outputs[0], atol=1e-5)
    np.testing.assert_allclose(before.values, np.maximum(hidden[0], 0), atol=1e-5)


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    layers = tuple(
        (w.astype(float), b + rng.random(b.shape)) for w, b in random_layers(SHAPES, 0, rng)
    )
    images = rng.standard_normal((2, 8, 12, 3))
    found = gradients(SHAPES, layers, (images, lambda outputs: 2 * outputs))
    for part, gradient in zip([p for layer in layers for p in layer], found, strict=True):
        step, before = 1e-7 * rng.standard_normal(part.shape), forward(SHAPES, layers, images)[0]
        part += step
        change = (forward(SHAPES, layers, images)[0] ** 2 - before**2).sum()
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_a_spotter_learns_where_things_are_whatever_the_contrast():
    rng, band, count = np.random.default_rng(0), Band(6, 8), 400
    centres = rng.uniform((0.05, 0.43), (0.95, 0.5), (count, 2))
    images = rng.integers(100, 130, (count, 240, 320, 1), np.uint8).repeat(3, axis=3)
    for image, (x, y) in zip(images, (centres * (320, 240)).astype(int), strict=True):
        image[y - 6 : y + 6, x - 6 : x + 6, 0] = 250
    pixels = np.stack([*map(band.of, images)])
    objects = Objects(np.arange(count), centres, np.ones(count, bool))
    layers = train_spotter(pixels, np.arange(380), objects, band, 12, 0, lambda *_: None)
    spotter = Spotter(as_tflite(auxiliary_networks.SHAPES, layers, 16, 160), band)
    for image, (x, _) in zip(images[380:], centres[380:], strict=True):
        logits = spotter.look(image // 4 + 150, {}).logits[..., COUNTED]
        assert logits.max(axis=0).argmax() == pytest.approx(20 * x - 0.5, abs=1.5)


def test_the_band_covers_the_objects_with_a_row_to_spare():
    centres = np.column_stack([np.zeros(50), np.linspace(0.41, 0.52, 50)])
    assert band_for(Objects(np.arange(50), centres, np.ones(50, bool))) == Band(5, 9)
    assert band_for(Objects(np.arange(50), centres, np.zeros(50, bool))) == Band(0, 15)


def test_a_verifier_learns_what_a_box_holds():
    rng, box = np.random.default_rng(0), [10, 10, 30, 30]
    answers, images = (
        rng.integers(3, size=2000),
        rng.integers(60, size=(2000, 40, 40, 3), dtype=np.uint8),
    )
    images[answers == 0, 10:30, 18:22] = 255
    images[answers == 1, 18:22, 10:30] = 255
    crops = np.stack([crop(image, box) for image in images])
    layers = train_verifier(crops, answers, np.arange(1950), 2, 0)
    verifier = Verifier(as_tflite(verifier_shapes(2), layers, 80, 20))
    said = [np.argmax(verifier.probabilities(image, [box])) for image in images[1950:]]
    assert said == answers[1950:].tolist()


@pytest.fixture(scope="module")
def alert():
    return Alert.read(COMMITTED)


@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 12), st.integers(0, 2**16))
def test_any_picture_and_any_boxes_give_a_probability(alert, width, height, count, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(1 + seed % 256, size=(height, width, 3), dtype=np.uint8)
    corners = np.sort(rng.uniform(-0.2, 1.2, (count, 2, 2)).round(1), axis=1) * (width, height)
    confidences = np.sort(rng.random(count).round(1))[::-1]
    found = harness.Detections(corners.reshape(-1, 4), confidences, rng.integers(6, size=count))
    assert 0 <= alert.probability(found, image[:, ::-1]) <= 1


def test_the_eyes_are_stored_and_fingerprinted(alert):
    other = Alert.read(NETWORKS / "eyebots-0.25" / "alert.npz").auxiliary
    for auxiliary in (
        alert.auxiliary._replace(spotter=other.spotter),
        alert.auxiliary._replace(verifier=other.verifier),
    ):
        assert replace(alert, auxiliary=auxiliary).fingerprint != alert.fingerprint
    assert Alert.from_bytes(alert.to_bytes(), COMMITTED).fingerprint == alert.fingerprint


@pytest.mark.parametrize(
    "damage", [{"spotter_band": np.array([9, 3])}, {"spotter": np.zeros((3, 3))}]
)
def test_damaged_eyes_are_refused(damage):
    buffer = io.BytesIO()
    np.savez(buffer, **dict(np.load(COMMITTED)) | damage)
    with pytest.raises(harness.InputError, match="not an alert file"):
        Alert.from_bytes(buffer.getvalue(), COMMITTED)


def test_networks_that_share_a_spotter_answer_as_they_do_alone():
    image = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    monitors, spotter_cache = (
        [one.open() for one in load_networks(["signs-0.[25]*", "eyebots-0.25"])],
        {},
    )
    together = [monitor.read(image, spotter_cache).alert for monitor in monitors]
    assert together == [monitor.read(image).alert for monitor in monitors]
    assert len(spotter_cache) == 2
