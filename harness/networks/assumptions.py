"""Tells the user what was assumed about a network that finds next to nothing."""

from harness.inference.card import Preprocessing
from harness.networks.network import Network

_RESIZES = {"stretch": "stretched", "crop": "cropped"}


def _scaling(spec: Preprocessing) -> str:
    if spec.mean is None or spec.std is None:
        return "pixel values unscaled"
    mean, std = (", ".join(f"{one:g}" for one in values) for values in (spec.mean, spec.std))
    return f"pixels scaled with mean {mean} and std {std}"


def assumptions(network: Network) -> str:
    """What was assumed, and what to try, as sentences for a note."""
    card = network.card
    if card is None:
        return (
            "Its detect() is given an RGB uint8 image, and must return boxes as x1, y1, x2, y2 in "
            "that image's pixels, with labels that are indices into `classes`. Check each of these."
        )
    frames = "look at its boxes with `eyechart report --frames`"
    if card.rebuild:
        return f"It may never have been trained on pictures like these: {frames}."
    spec, options = card.preprocessing, card.decoding.options
    shown = [f"{key} {value}" for key, value in options.items() if isinstance(value, str | bool)]
    names = ", ".join([name for name in card.classes if name][:3])
    parts = {
        "normalisation": _scaling(spec),
        "channels": f"{spec.channels.upper()} channels",
        "resize": f"images {_RESIZES.get(spec.resize, 'letterboxed')}",
        "size": f"an input of {spec.width}×{spec.height}",
        "decoding": f"`{card.decoding.kind}` outputs"
        + (f" with {', '.join(shown)}" if shown else ""),
        "classes": f"classes that start with {names}",
    }
    sources = {key: f" ({source})" for key, source in network.inferred.items()}
    assumed = "; ".join(text + sources.get(key, "") for key, text in parts.items())
    return (
        f"It was run with {assumed}. In a card, try another `preprocessing.mean` and `std` (0 and "
        "255, 127.5 and 127.5, or 0 and 1), `preprocessing.channels` or `decoding.options`. Check "
        f"that the labels are this model's own, and {frames}."
    )
