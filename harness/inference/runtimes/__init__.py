"""The libraries that execute a model. To add one, add a file here that defines `RUNTIME`."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.core.boxes import Array, Tensor
from harness.core.errors import InputError
from harness.core.files import read_bytes
from harness.inference import records_in


class Session(Protocol):
    """A model that is open in its runtime."""

    input: Tensor  # an empty tensor with the input's type and quantization
    channels_first: bool  # such an image is taken without a copy if its memory lies that way

    def invoke(self, image: Array) -> list[Tensor]:
        """Takes (rows, columns, channels). Outputs come without their batch axis."""


class Runtime(NamedTuple):
    suffix: str  # of the model files that it runs
    version: Callable[[], str]  # the library's name and version; ImportError if it is absent
    open: Callable[[bytes, int, Sequence[str]], Session]  # model, threads, the outputs' names
    package: str  # what pip installs
    is_default: bool = True  # for files of its suffix
    weights_suffix: str | None = None  # where the weights are in a second file


@cache
def runtimes() -> dict[str, Runtime]:
    """By a card's `runtime`."""
    return records_in(__name__, "RUNTIME")


def default_runtime(file: str) -> str:
    """TFLite files go by many names, such as Edge Impulse's `.lite`."""
    defaults = {one.suffix: name for name, one in runtimes().items() if one.is_default}
    return defaults.get(Path(file).suffix.lower(), "litert")


def runtime_for(file: str, name: str | None = None) -> Runtime:
    """`name` is the card's `runtime`."""
    default = runtimes()[default_runtime(file)]
    if name and runtimes()[name].suffix != default.suffix:
        raise InputError(
            f"{file}: the runtime {name} runs only {runtimes()[name].suffix} files. "
            "Take `runtime` out of the card, or export the model in that form."
        )
    return runtimes()[name] if name else default


@cache
def runtime_name(file: str = "", name: str | None = None) -> str:
    runtime = runtime_for(file, name)
    try:
        return runtime.version()
    except ImportError as error:
        model = f"{file}: its" if file else "the"
        raise InputError(
            f"{model} runtime is not installed. Run: pip install {runtime.package}. "
            "On a Pi, add --no-deps, which keeps the system's NumPy."
        ) from error


def model_paths(path: Path) -> list[Path]:
    suffix = runtime_for(path.name).weights_suffix
    return [path, path.with_suffix(suffix)] if suffix else [path]


def read_model(path: Path) -> bytes:
    """A model in two files, of which the first is text, is held with a zero byte between them."""
    return b"\0".join(map(read_bytes, model_paths(path)))


def model_as_files(name: str, model: bytes) -> dict[str, bytes]:
    names = [path.name for path in model_paths(Path(name))]
    return dict(zip(names, model.split(b"\0", len(names) - 1), strict=True))
