"""Works out how a model wants its pixels scaled."""

from collections.abc import Iterator

from harness.inference.decoders import Family, MissingKey, Normalisation
from harness.networks.model_files import ModelFile

_USUAL_RANGES = ((-1, 1), (0, 1), (0, 255))
# The Object Detection API scales pixels to ±1 for these backbones, but not for its others.
_PLUS_MINUS_ONE = ("mobilenet", "mobile_net", "mobiledet", "inception")
_AS_THEY_ARE = "its input is quantized to take pixels as they are"


def _ends(normalisation: Normalisation) -> tuple[float, float]:
    """The lowest value that black becomes, and the highest that white does."""
    mean, std = normalisation
    return -max(mean) / min(std), (255 - min(mean)) / min(std)


def _calibrated(lowest: float, highest: float) -> Normalisation | None:
    if abs(lowest + highest) < (highest - lowest) / 1000:
        return None  # int16 is always centred on 0, so 0 to 1 would look like -1 to 1
    for low, high in _USUAL_RANGES:
        if abs(lowest - low) + abs(highest - high) < 0.05 * (high - low):
            std = 255 / (high - low)
            return (-low * std,), (std,)
    return None


def _rules(file: ModelFile, family: Family) -> Iterator[tuple[Normalisation | None, str]]:
    """The most trusted first."""
    stated = (file.normalisation, "embedded metadata")
    makers = (family.normalisation, f"{family.name}'s rule")
    if file.input_type.kind == "f":
        yield stated
    if file.embedded.is_ultralytics:  # its exporter may calibrate on pictures scaled another way
        yield makers
    if file.input_range:
        yield _calibrated(*file.input_range), "the range that the input was calibrated for"
    yield from (makers, stated)
    names = " ".join(file.embedded.layers).lower()
    if file.embedded.postprocess and any(backbone in names for backbone in _PLUS_MINUS_ONE):
        yield ((127.5,), (127.5,)), "the Object Detection API's rule for this backbone"


def infer_normalisation(file: ModelFile, family: Family) -> tuple[Normalisation | None, str]:
    """None where the input takes the pixels as they are. The text says how that is known."""
    if file.input_type.kind != "f" and file.input_range is None:
        return None, "its input is integers with no scale, and takes pixels as they are"
    for normalisation, source in _rules(file, family):
        if normalisation is None:
            continue
        if file.input_range is None:
            return normalisation, source
        (low, high), (black, white) = file.input_range, _ends(normalisation)
        error = max(abs(black - low), abs(white - high)) / (high - low)
        if file.input_type.itemsize == 1 and error < 2 / 255:
            return None, _AS_THEY_ARE
        # A rule is believed unless the input would clip much of it, or squeeze it into a few steps.
        held = min(white, high) - max(black, low)
        if held > 0.75 * (white - black) and held > (high - low) / 8:
            return normalisation, source
    raise MissingKey(
        "does not say how pixels are scaled. Give `preprocessing.mean` and `preprocessing.std`: "
        "127.5 and 127.5 for -1 to 1, 0 and 255 for 0 to 1"
    )
