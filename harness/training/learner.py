"""One network in training: its optimizer, its step and its checkpoint."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from harness.core.errors import InputError
from harness.core.files import replacing
from harness.training.pretrained import read_checkpoint, start_from
from harness.training.recipe import FROM_SCRATCH, Recipe, TrainingStep, total_steps
from harness.training.ssd import Ssd, ssd_loss
from harness.training.stream import Batch, CropStream

MEAN = STD = 127.5
_FINE_TUNING = 0.3  # of the learning rate, so that what the start knew survives
_STEPS_BEFORE_CAPTURE = 3


class Learner:
    """`recipe` has one width. It goes on from `checkpoint`, where there is one."""

    def __init__(self, recipe: Recipe, stream: CropStream, checkpoint: Path) -> None:
        self._recipe, self._checkpoint, classes = recipe, checkpoint, stream.classes
        self._data = {"classes": classes, "photos": stream.photos_key}
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._stream = torch.cuda.Stream() if self._device == "cuda" else None  # type: ignore[no-untyped-call]
        torch.manual_seed(recipe.seed)
        self.model, self.done = Ssd(recipe.architecture, recipe.widths[0], len(classes)), 0
        if not checkpoint.exists():
            start_from(self.model, recipe.start, classes)
        self.model.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        weights = [one for one in self.model.parameters() if one.ndim > 1]
        others = [one for one in self.model.parameters() if one.ndim == 1]
        self._optimizer = torch.optim.AdamW(
            [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}],
            fused=True,
            capturable=bool(self._stream),
        )
        if checkpoint.exists():
            self._resume()
        self._rate = torch.zeros((), device=self._device)
        for group in self._optimizer.param_groups:
            group["lr"] = self._rate
        self._stage, self._steps_in_stage = tuple[float, ...](), 0
        self._inputs: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None
        if self._stream:
            torch.backends.cudnn.benchmark = True
            torch.cuda.synchronize()

    def _resume(self) -> None:
        saved = read_checkpoint(self._checkpoint)
        # Before there was a --validation, training took every photo.
        unstated = {"validation": 0} if saved["recipe"]["data"] else {}
        if (other := Recipe(**unstated | saved["recipe"])) != self._recipe:
            raise InputError(
                f"{self._checkpoint} belongs to another recipe, `{other.command}`. "
                "Repeat that recipe to resume it, or give another --out."
            )
        if any(saved.get(name, own) != own for name, own in self._data.items()):
            raise InputError(
                f"{self._checkpoint} was trained on other photos or classes than --data now holds. "
                "Give another --out. To go on from these weights, add --start with this file."
            )
        self.model.load_state_dict(saved["model"])
        own = self._optimizer.state_dict()
        self._optimizer.load_state_dict(own | {"state": saved["optimizer"]["state"]})
        self.done = int(saved["step"])

    def _descend(self, background_weight: float) -> None:
        images, anchors, labels, boxes = self._inputs
        # Without hardware for it, bfloat16 is many times slower than float32.
        bfloat16 = bool(self._stream) or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(self._device, torch.bfloat16, bfloat16, cache_enabled=False):
            offsets, logits = self.model((images - MEAN) / STD)
        loss = ssd_loss(offsets.float(), logits.float(), anchors, labels, boxes, background_weight)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 10)
        self._optimizer.step()

    def step(self, plan: TrainingStep, batch: Batch) -> None:
        """A GPU would mostly wait for Python, so there the step is captured once, and replayed."""
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            tensors = [torch.from_numpy(array) for array in batch]
            if plan[1:] != self._stage:
                if self._stream:
                    self._stream.synchronize()  # type: ignore[no-untyped-call]
                self._stage, self._steps_in_stage, self._graph = plan[1:], 0, None
                self._inputs = [torch.empty_like(one, device=self._device) for one in tensors]
            for place, values in zip(self._inputs, tensors, strict=True):
                place.copy_(values)
            is_fine_tuning = self._recipe.start not in FROM_SCRATCH
            self._rate.fill_(plan.learning_rate * (_FINE_TUNING if is_fine_tuning else 1))
            if self._stream and self._steps_in_stage == _STEPS_BEFORE_CAPTURE:
                self._optimizer.zero_grad()
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._descend(plan.background_weight)
            if self._graph:
                self._graph.replay()
            else:
                self._optimizer.zero_grad()
                self._descend(plan.background_weight)
        self._steps_in_stage += 1
        self.done += 1

    def save(self) -> None:
        if self._stream:
            self._stream.synchronize()  # type: ignore[no-untyped-call]
        # The optimizer's state is two thirds of the file, and of no use once training has ended.
        is_finished = self.done == total_steps(self._recipe)
        optimizer = {"state": {} if is_finished else self._optimizer.state_dict()["state"]}
        record = {"recipe": asdict(self._recipe), "step": self.done} | self._data
        with replacing(self._checkpoint) as scratch:
            torch.save(record | {"model": self.model.state_dict(), "optimizer": optimizer}, scratch)
