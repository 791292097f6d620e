"""Our invoke stage against each runtime called directly: `python -m benchmarks.runtimes`.

The two take turns on one thread, and the direct call has its input ready. Exits 1 if ours takes
over 10% longer for any model.
"""

import sys
from dataclasses import replace
from time import perf_counter

import cv2
import numpy as np

from benchmarks.detectors import REAL, load, photos
from harness.networks.catalog import load_networks

ROUNDS, LIMIT = 40, 1.1


def litert(network, image):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=network.files[0].read_bytes(), num_threads=1)
    interpreter.allocate_tensors()
    index = interpreter.get_input_details()[0]["index"]
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def call():
        interpreter.set_tensor(index, image[None])
        interpreter.invoke()
        return list(map(interpreter.get_tensor, outputs))

    return call


def onnxruntime(network, image):
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(network.files[0], options)
    values = image.transpose(2, 0, 1)[None].copy(), np.array([image.shape[1::-1]])
    inputs = {one.name: value for one, value in zip(session.get_inputs(), values, strict=False)}
    return lambda: session.run(None, inputs)


def opencv(network, image):
    net, planes = cv2.dnn.readNet(str(network.files[0])), image.transpose(2, 0, 1)[None].copy()

    def call():
        net.setInput(planes)
        return net.forward(net.getUnconnectedOutLayersNames())

    return call


def ncnn(network, image):
    import ncnn

    net, planes = ncnn.Net(), image.transpose(2, 0, 1).copy()
    net.opt.num_threads = 1
    net.load_param(str(network.files[0]))
    net.load_model(str(network.files[1]))
    source, names = ncnn.Mat(planes).clone(), net.output_names()

    def call():
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], source)
            return [extractor.extract(name) for name in names]

    return call


def compared(network):
    (photo,), detector = photos(REAL, 1), network.open().detector
    runtime = {"litert": litert, "onnxruntime": onnxruntime, "opencv": opencv, "ncnn": ncnn}
    direct = runtime[network.card.runtime or "litert"](network, detector.prepare(photo).copy())
    samples = []
    for _ in range(ROUNDS):
        detector.detect(photo)
        start = perf_counter()
        direct()
        samples.append((detector.stages[1], perf_counter() - start))
    ours, theirs = np.array(samples).T
    return 1000 * np.median(ours), 1000 * np.median(theirs), np.median(ours / theirs)


def main():
    cv2.setNumThreads(1)
    names = ("SSD MobileNet-v1, uint8", "YOLO26n, int8 weights", "YOLO11n, quantized ONNX")
    networks = [
        *load_networks(["signs-0.25"]),
        *map(load, (*names, "DEIMv2-Atto", "NanoDet-m, NCNN")),
    ]
    nanodet = load("NanoDet-m, ONNX")
    networks += [nanodet, replace(nanodet, card=replace(nanodet.card, runtime="opencv"))]
    ratios = []
    for network in networks:
        ours, theirs, ratio = compared(network)
        print(
            f"{network.name} on {network.runtime}: {ours:.2f} ms against {theirs:.2f}, {ratio:.3f}"
        )
        ratios.append(ratio)
    return max(ratios) > LIMIT


if __name__ == "__main__":
    sys.exit(int(main()))
