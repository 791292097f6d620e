"""eyechart: an eye test for a robot's detectors.

Names load when first used, so that a robot and `--help` import only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.analysis.result_set import ResultSet as ResultSet
    from harness.analysis.result_set import load as load
    from harness.api.alerts import fit_alert as fit_alert
    from harness.api.comparing import annotate as annotate
    from harness.api.comparing import compare as compare
    from harness.api.comparing import rank as rank
    from harness.api.comparing import realism as realism
    from harness.api.comparing import replay as replay
    from harness.api.comparing import report as report
    from harness.api.eyesim import check_eyesim as check_eyesim
    from harness.api.eyesim import export_eyesim as export_eyesim
    from harness.api.initialising import init as init
    from harness.api.inspecting import inspect as inspect
    from harness.api.limits import limits as limits
    from harness.api.limits import load_limits as load_limits
    from harness.api.nightly import nightly as nightly
    from harness.api.nightly import promote as promote
    from harness.api.previewing import preview as preview
    from harness.api.recording import export as export
    from harness.api.recording import record as record
    from harness.api.running import run as run
    from harness.api.running import score as score
    from harness.api.studying import alert_study as alert_study
    from harness.api.training import train as train
    from harness.core.errors import InputError as InputError
    from harness.inference.detections import Detections as Detections
    from harness.inference.detections import Detector as Detector
    from harness.training.recipe import Recipe as Recipe

_HOMES = {
    "Detections": "inference.detections",
    "Detector": "inference.detections",
    "InputError": "core.errors",
    "Recipe": "training.recipe",
    "ResultSet": "analysis.result_set",
    "alert_study": "api.studying",
    "annotate": "api.comparing",
    "check_eyesim": "api.eyesim",
    "compare": "api.comparing",
    "export": "api.recording",
    "export_eyesim": "api.eyesim",
    "fit_alert": "api.alerts",
    "init": "api.initialising",
    "inspect": "api.inspecting",
    "limits": "api.limits",
    "load": "analysis.result_set",
    "load_limits": "api.limits",
    "nightly": "api.nightly",
    "preview": "api.previewing",
    "promote": "api.nightly",
    "rank": "api.comparing",
    "realism": "api.comparing",
    "record": "api.recording",
    "replay": "api.comparing",
    "report": "api.comparing",
    "run": "api.running",
    "score": "api.running",
    "train": "api.training",
}


def __dir__() -> list[str]:
    return list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.{_HOMES[name]}"), name)
