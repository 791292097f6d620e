"""Ways to make a network, or its results, worse by a known amount."""

import json
import shutil

import numpy as np
import pandas as pd

from harness.analysis.result_set import ResultSet
from harness.core.files import NETWORKS
from harness.metrics.evaluation import CORNERS


def losing_objects(result, share, frames=True, seed=0):
    """The result set as if nothing had been detected in `share` of the chosen frames."""
    blind = (np.random.default_rng(seed).random(len(result.frames)) < share) & np.asarray(frames)
    detections = result.detections[~blind[result.detections["row"]]].reset_index(drop=True)
    return with_detections(result, detections)


def with_detections(result, detections):
    return ResultSet(
        result.manifest, result.frames, result.truth, detections, result.latency
    ).scored()


def exchanging_hits(result, share, seed):
    """As good as `result`: `share` of its hits become misses, and as many misses become hits."""
    (evaluation,), rng = result.evaluations.values(), np.random.default_rng(seed)
    _, predicted, actual, detection, truth = evaluation.outcomes
    hits = np.flatnonzero((predicted == actual) & (detection >= 0))
    misses = np.flatnonzero((detection < 0) & (truth >= 0))
    count = min(round(share * len(hits)), len(misses))
    lost, gained = (rng.choice(rows, count, replace=False) for rows in (hits, misses))
    kept = result.detections.drop(
        result.detections.index[evaluation.detection_rows[detection[lost]]]
    )
    added = pd.DataFrame(evaluation.matching.truth.boxes[truth[gained]], columns=CORNERS).assign(
        network=result.networks[0],
        row=evaluation.matching.truth.frames[truth[gained]],
        label=np.array(evaluation.classes)[actual[gained]],
        confidence=evaluation.matching.found.confidences[detection[lost]],
    )
    return with_detections(result, pd.concat([kept, added], ignore_index=True))


def dimmed(name, folder, contrast):
    """A copy of a committed network whose input is scaled wrongly, as after a botched export."""
    shutil.copytree(NETWORKS / name, folder, dirs_exist_ok=True)
    card = json.loads((folder / "card.json").read_text())
    card["preprocessing"] |= {"mean": [127.5], "std": [127.5 / contrast]}
    (folder / "card.json").write_text(json.dumps(card))
    return folder
