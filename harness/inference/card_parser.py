"""Reads a card, on the host and on the robot. Every key is optional, and none may be misspelt."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.core.files import check_version
from harness.inference import card_values as values
from harness.inference.card import CARD_VERSION, CHANNELS, RESIZES, Card, Decoding, Preprocessing
from harness.inference.decoders import decoders
from harness.inference.runtimes import runtimes


@dataclass(frozen=True)
class PartialCard:
    """What a card's author wrote. The host infers the rest from the model."""

    keys: dict[str, Any] = field(default_factory=dict)  # those that go into a `Card` unchanged
    preprocessing: dict[str, Any] = field(default_factory=dict)
    decoding: dict[str, Any] = field(default_factory=dict)
    labels: str | None = None  # a label file, in place of `classes`
    resolved: dict[str, Any] | None = None  # in a card that eyechart wrote out in full

    def complete(self) -> Card | None:
        """None if a key that every network needs is missing."""
        if not all(isinstance(index, int) for index in self.keys.get("features", ())):
            return None
        try:
            preprocessing, decoding = Preprocessing(**self.preprocessing), Decoding(**self.decoding)
            usual = decoders()[decoding.kind].confidence(decoding.options)
            keys: dict[str, Any] = {"confidence": usual} | self.keys
            return Card(**keys, preprocessing=preprocessing, decoding=decoding)
        except TypeError:
            return None


def _preprocessing(content: Any) -> dict[str, Any]:
    found = values.section(
        width=values.whole(1, 4096),
        height=values.whole(1, 4096),
        mean=values.list_of(values.number),
        std=values.list_of(values.positive),
        channels=values.one_of(*CHANNELS),
        resize=values.one_of(*RESIZES),
    )(content)
    if ("mean" in found) != ("std" in found):
        raise ValueError("give both mean and std")
    if any(len(found.get(key, [0])) not in (1, 3) for key in ("mean", "std")):
        raise ValueError("mean and std are each one number, or one for each of three channels")
    if (
        found.get("channels") == "grey"
        and len(found.get("mean", ())) + len(found.get("std", ())) > 2
    ):
        raise ValueError("mean and std are each one number for a grey input")
    return _with_tuples(found)


def _decoding(content: Any) -> dict[str, Any]:
    every = decoders().values()
    found: dict[str, Any] = values.section(
        kind=values.one_of(*decoders()),
        outputs=values.section(**{name: values.whole(0) for one in every for name in one.outputs}),
        options=values.section(**{key: one.options[key] for one in every for key in one.options}),
    )(content)
    if "kind" in found:
        decoders()[found["kind"]].check(found["kind"], found)
    return found


_CARD = values.section(
    name=values.text,
    model=values.text,
    classes=values.list_of(lambda name: name if name is None else values.text(name)),
    labels=values.text,
    preprocessing=_preprocessing,
    decoding=_decoding,
    features=values.list_of(lambda one: one if isinstance(one, str) else values.whole(0)(one)),
    confidence=values.fraction,
    nms_iou=values.fraction,
    width_multiplier=values.number,
    parameters=values.whole(0),
    multiply_adds=values.whole(0),
    rebuild=values.text,
    format_version=values.whole(1),
    runtime=values.one_of(*runtimes()),
    output_names=values.list_of(values.text),
    resolved=values.section(
        fingerprint=values.text, most_boxes=values.whole(0), inferred=values.texts
    ),
)


def _with_tuples(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in keys.items()}


def parse_card(content: Any, path: Path) -> PartialCard:
    if not isinstance(content, dict):
        raise InputError(f'{path}: a card is a JSON object, such as {{"model": "detect.tflite"}}.')
    check_version(path, content.get("format_version", CARD_VERSION), CARD_VERSION)
    try:
        keys = _CARD(content)
    except ValueError as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from error
    if "classes" in keys and "labels" in keys:
        raise InputError(f"{path}: give `classes` or `labels`, not both.")
    apart = ("preprocessing", "decoding", "labels", "resolved")
    parts = {key: keys.pop(key) for key in apart if key in keys}
    return PartialCard(_with_tuples(keys), **parts)


def card_from(content: Any, path: Path) -> Card:
    """For the robot, which cannot infer what a card leaves out."""
    card = parse_card(content, path).complete()
    if card is None:
        raise InputError(f"{path}: not a network's card in full. Write one with `eyechart bundle`.")
    return card
