"""A user's labelled photos as training examples."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from harness.core.class_names import class_key
from harness.core.errors import InputError
from harness.core.frames import Clip, Source
from harness.core.workers import streamed
from harness.training.examples import Example
from harness.training.targets import DOUBTFUL

_MOST_BYTES = 8 * 10**9


def _examples(keys: Sequence[str], size: tuple[int, int], clip: Clip) -> list[Example]:
    examples = []
    for frame in clip.frames():
        truth = [box for box in frame.info.truth if box.x2 > box.x1 and box.y2 > box.y1]
        scale = np.tile(np.divide(size, frame.image.shape[1::-1]), 2)
        examples.append(
            Example(
                cv2.resize(
                    frame.image, size, interpolation=cv2.INTER_LINEAR
                ),  # as the detector will
                np.reshape([box[1:5] for box in truth], (-1, 4)) * scale,
                np.array(
                    [0 if box.ignore else keys.index(class_key(box.label)) for box in truth], int
                ),
                np.array([DOUBTFUL if box.ignore else 1.0 for box in truth]),
            )
        )
    return examples


def photo_examples(
    sources: Sequence[Source], classes: Sequence[str], size: tuple[int, int]
) -> list[Example]:
    clips = [clip for source in sources for clip in source.clips]
    most = _MOST_BYTES // (3 * size[0] * size[1])
    if sum(map(len, clips)) > most:
        raise InputError(
            f"--data: training holds its photos in memory, and takes at most {most:,} at this "
            "resolution."
        )
    work = partial(_examples, [class_key(name) for name in classes], size)
    examples = [example for part in streamed(work, clips) for example in part]
    if not any((example.visible == 1).any() for example in examples):
        raise InputError("--data: these frames have no labelled object to learn from.")
    return examples
