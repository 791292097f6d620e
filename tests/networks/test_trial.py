import numpy as np
import onnx

import harness
from tests.networks.tiny_models import onnx_model
from tests.sources.datasets import writers


def test_a_model_that_crashes_its_runtime_as_it_loads_is_broken(tmp_path):
    path = onnx_model(tmp_path / "faulty.onnx", (np.zeros((6, 9)), np.zeros((6, 9))))
    model = onnx.load(path)
    model.graph.node[0].attribute[1].ints[0] = 0  # a stride, which OpenCV divides by
    onnx.save(model, path)
    writers.write(tmp_path / "faulty.json", '{"model": "faulty.onnx", "runtime": "opencv"}')
    photos = writers.coco(tmp_path, [(writers.image(0), [("stop", 5, 5, 30, 30)])])
    job = {"networks": [path, "signs-0.25"], "latency": False, "out": tmp_path / "out"}

    labels = writers.write(tmp_path / "labels.txt", "stop\nparking")
    result = harness.run(photos, labels=labels, **job)
    assert result.networks == ["signs-0.25"]
    assert "faulty.onnx: crashed its runtime" in result.broken["faulty"]
