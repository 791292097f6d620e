"""Other people's detectors on COCO photos: `python -m benchmarks.detectors [FOLDER]`.

Prints the table in docs/detectors.md. FOLDER holds `models` and `data/coco128_val_yolo`. Exits 1 if
NanoDet's AP50 differs by more than 0.02 between ONNX Runtime and NCNN.
"""

import sys
import tempfile
from pathlib import Path
from time import process_time

import cv2
import numpy as np

import harness
from harness.networks.catalog import load_networks

REAL = Path(__file__).parents[2] / "shared" / "real"
COCO = "yolov8n_coco_int8/labels.txt"
# Each model's file, and its label file if it needs one.
MODELS = {
    "SSD MobileNet-v1, uint8": (
        "ssd_v1_coco_uint8/detect.tflite",
        "ssd_v1_coco_uint8/labelmap.txt",
    ),
    "YOLOv5n, int8": ("yolov5n/yolov5n-int8.tflite", COCO),
    "YOLOv8n, int8 with a float input": ("yolov8n_coco_int8/yolov8n_int8.tflite", None),
    "YOLOv8n, int8": ("yolov8n_full_integer/yolov8n_full_integer_quant.tflite", None),
    "YOLO11n, int8": ("yolo11n/yolo11n_full_integer_quant.tflite", None),
    "YOLO11n, quantized ONNX": ("yolo11n/yolo11n_int8.onnx", None),
    "YOLO26n, int8 weights": ("yolo26n_320/yolo26n_320_int8.tflite", None),
    "YOLOX-Nano": ("yolox_nano/yolox_nano.onnx", COCO),
    "NanoDet-m, ONNX": ("nanodet_m/nanodet_m_320.onnx", COCO),
    "NanoDet-m, NCNN": ("nanodet_m/nanodet_m.param", COCO),
    "DEIMv2-Atto": ("deimv2_atto/deimv2_hgnetv2_atto_coco.onnx", COCO),
    "SSD FPN-Lite, traffic lights": (
        "tf2_fpnlite_trafficlight_int8/metadata/detect_quant.tflite",
        None,
    ),
    "FOMO, faces": ("fomo_faces/fomo_face_detection.tflite", "fomo_faces/fomo_face_detection.txt"),
    "MediaPipe Model Maker, PC parts": ("mediapipe_modelmaker_int8/model_int8_qat.tflite", None),
}
NOT_FOR_COCO = ("SSD FPN-Lite, traffic lights", "FOMO, faces", "MediaPipe Model Maker, PC parts")


def load(name, real=REAL):
    model, labels = MODELS[name]
    return load_networks([real / "models" / model], labels and real / "models" / labels)[0]


def photos(real, count):
    files = sorted((real / "data" / "coco128_val_yolo").rglob("*.jpg"))[:count]
    return [cv2.cvtColor(cv2.imread(str(file)), cv2.COLOR_BGR2RGB) for file in files]


def milliseconds(network, images):
    detector, samples = network.open().detector, []
    for image in images:
        start = process_time()
        detector.detect(image)
        samples.append(process_time() - start)
    return 1000 * np.median(samples)


def accuracy(network, real):
    with tempfile.TemporaryDirectory() as out:
        data = real / "data" / "coco128_val_yolo"
        result = harness.run(data, networks=[network], latency=False, out=out)
        return result.overall[["ap50", "ap"]].iloc[0].tolist()


def main(real=REAL):
    images, ap50 = photos(Path(real), 21), {}
    print("| Model | `kind` | Input | Runtime | AP50 | AP | Milliseconds |")
    print("|---|---|--:|---|--:|--:|--:|")
    for name in MODELS:
        network, scores = load(name, Path(real)), ["", ""]
        if name not in NOT_FOR_COCO:
            ap50[name], ap = accuracy(network, Path(real))
            scores = [f"{ap50[name]:.3f}", f"{ap:.3f}"]
        card, time = network.card, f"{milliseconds(network, images):.1f}"
        cells = name, f"`{card.decoding.kind}`", str(card.preprocessing.width), card.runtime
        print("|", " | ".join([*cells, *scores, time]), "|", flush=True)
    return abs(ap50["NanoDet-m, ONNX"] - ap50["NanoDet-m, NCNN"]) > 0.02


if __name__ == "__main__":
    sys.exit(int(main(*sys.argv[1:])))
