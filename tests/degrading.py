"""Ways to make a network, or its results, worse by a known amount."""

import json
import shutil

import numpy as np

from harness.analysis.result_set import ResultSet
from harness.core.locations import NETWORKS


def losing_objects(result, share, frames=True, seed=0):
    """The result set as if nothing had been detected in `share` of the chosen frames."""
    blind = (np.random.default_rng(seed).random(len(result.frames)) < share) & np.asarray(frames)
    detections = result.detections[~blind[result.detections["row"]]].reset_index(drop=True)
    return ResultSet(
        result.manifest, result.frames.copy(), result.truth, detections, result.latency
    ).scored()


def dimmed(name, folder, contrast):
    """A copy of a committed network whose input is scaled wrongly, as after a botched export."""
    shutil.copytree(NETWORKS / name, folder, dirs_exist_ok=True)
    card = json.loads((folder / "card.json").read_text())
    card["preprocessing"] |= {"mean": [127.5], "std": [127.5 / contrast]}
    (folder / "card.json").write_text(json.dumps(card))
    return folder
