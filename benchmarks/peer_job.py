"""The peer's side of `benchmarks.peer`: the job as it is written with today's libraries.

It imports nothing of eyechart's. Arguments: annotations, images, model, labels, a CSV to write,
and the conditions, such as `clean fog:3`.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
import supervision as sv
from ai_edge_litert.interpreter import Interpreter
from imagecorruptions import corrupt
from supervision.metrics import MeanAveragePrecision

np.float_ = np.float64  # noqa: NPY201  imagecorruptions is older than NumPy 2
THEIR_NAMES = {"overexposure": "brightness", "defocus": "defocus_blur", "noise": "shot_noise"}


def detector(model, labels, classes):
    interpreter = Interpreter(model, num_threads=2)
    interpreter.allocate_tensors()
    (given,), outputs = interpreter.get_input_details(), interpreter.get_output_details()
    names = Path(labels).read_text().splitlines()[1:]
    class_ids = np.array([classes.index(name) if name in classes else -1 for name in names])

    def detect(image):
        interpreter.set_tensor(given["index"], cv2.resize(image, given["shape"][2:0:-1])[None])
        interpreter.invoke()
        boxes, found, scores, _ = (interpreter.get_tensor(one["index"])[0] for one in outputs)
        detections = sv.Detections(
            xyxy=boxes[:, [1, 0, 3, 2]].clip(0, 1) * (image.shape[1::-1] * 2),
            confidence=scores,
            class_id=class_ids[found.astype(int)],
        )
        return detections[detections.class_id >= 0]

    return detect


def degraded(image, condition):
    if condition == "clean":
        return image
    name, severity = condition.split(":")
    return corrupt(image, int(severity), THEIR_NAMES.get(name, name))


def main(annotations, images, model, labels, out, *conditions):
    data = sv.DetectionDataset.from_coco(images, annotations)
    detect = detector(model, labels, data.classes)
    targets, found = [], {condition: [] for condition in conditions}
    for _, bgr, truth in data:
        image = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        targets.append(truth)
        for condition in conditions:
            found[condition].append(detect(degraded(image, condition)))
    with open(out, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["condition", "frames", "ap", "ap50", "hits"])
        for condition, own in found.items():
            precision = MeanAveragePrecision().update(own, targets).compute()
            confusion = sv.ConfusionMatrix.from_detections(own, targets, data.classes, 0.7)
            hits = confusion.matrix.diagonal()[:-1].sum()
            table.writerow([condition, len(own), precision.map50_95, precision.map50, hits])


if __name__ == "__main__":
    main(*sys.argv[1:])
