"""The paper's networks, in PyTorch. They need the `torch` extra, and do not run on a Pi."""

import sys

# torchvision would load Triton, a GPU compiler whose LLVM crashes a process that has Mesa's.
sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
