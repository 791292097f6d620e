"""tflite-runtime 2.14 carries XNNPACK's integer kernels, but applies only the float ones."""

import ctypes
import weakref
from importlib import import_module

_SIGNED, _UNSIGNED = 1, 2  # TFLITE_XNNPACK_DELEGATE_FLAG_QS8 and _QU8


class _Delegate:
    """Has the one method that an interpreter calls on a delegate."""

    def __init__(self, library: ctypes.CDLL, threads: int) -> None:
        library.TfLiteXNNPackDelegateCreate.restype = ctypes.c_void_p
        # The options start with these two; zero is the default of all that follow.
        options = (ctypes.c_uint32 * 16)(threads if threads > 1 else 0, _SIGNED | _UNSIGNED)
        self._pointer: int = library.TfLiteXNNPackDelegateCreate(options)
        free = library.TfLiteXNNPackDelegateDelete
        weakref.finalize(self, free, ctypes.c_void_p(self._pointer)).atexit = False

    def _get_native_delegate_pointer(self) -> int:
        return self._pointer


def integer_delegates(package: str, threads: int) -> list[_Delegate]:
    """None for LiteRT, which needs no help, or for a build without XNNPACK."""
    if package != "tflite_runtime":
        return []
    wrapper = import_module("tflite_runtime._pywrap_tensorflow_interpreter_wrapper")
    library = ctypes.CDLL(wrapper.__file__)
    return [_Delegate(library, threads)] if hasattr(library, "TfLiteXNNPackDelegateCreate") else []
