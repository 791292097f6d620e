"""Real TFLite and ONNX files, a few operators long.

Each pools its image to three numbers (red, green, blue) and multiplies them by a matrix, so a
test decides what it finds in which colour.
"""

import io
import json
import zipfile

import flatbuffers
import numpy as np
import yaml
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from onnx import TensorProto, helper, numpy_helper

SIDE = 32
_TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int16": 7, "int8": 9}
_OP = schema.BuiltinOperator


def _made(kind, **fields):
    thing = kind()
    vars(thing).update(fields)
    return thing


class Tflite:
    """A quantized input stands for -1 to 1, unless its scale and zero point are given."""

    def __init__(self, dtype="float32", backbone="mobilenet", quantization=None):
        self.graph = _made(schema.SubGraphT, tensors=[], operators=[], inputs=[0])
        self.model = _made(
            schema.ModelT,
            version=3,
            subgraphs=[self.graph],
            buffers=[schema.BufferT()],
            operatorCodes=[],
        )
        image = self.tensor((1, SIDE, SIDE, 3), dtype)
        if dtype != "float32":
            scale, zero = quantization or (1 / 128, 128 if dtype == "uint8" else 0)
            self.graph.tensors[0].quantization = _made(
                schema.QuantizationParametersT, scale=[scale], zeroPoint=[zero]
            )
            image = self.step(_OP.DEQUANTIZE, [image], (1, SIDE, SIDE, 3))
        options = _made(
            schema.Pool2DOptionsT,
            padding=1,
            strideW=SIDE,
            strideH=SIDE,
            filterWidth=SIDE,
            filterHeight=SIDE,
        )
        pooled = self.step(_OP.AVERAGE_POOL_2D, [image], (1, 1, 1, 3), f"{backbone}/pool")
        vars(self.graph.operators[-1]).update(
            builtinOptionsType=schema.BuiltinOptions.Pool2DOptions, builtinOptions=options
        )
        self.colour = self.step(
            _OP.MUL, [pooled, self.constant([1, 1, 1])], (1, 1, 1, 3), f"{backbone}/last"
        )

    def tensor(self, shape, dtype="float32", name="", buffer=0):
        self.graph.tensors.append(
            _made(schema.TensorT, shape=list(shape), type=_TYPES[dtype], name=name, buffer=buffer)
        )
        return len(self.graph.tensors) - 1

    def constant(self, values, dtype="float32"):
        array = np.ascontiguousarray(values, dtype)
        self.model.buffers.append(_made(schema.BufferT, data=array.reshape(-1).view(np.uint8)))
        return self.tensor(array.shape, dtype, buffer=len(self.model.buffers) - 1)

    def operator(self, code, inputs, outputs, custom=None, **fields):
        self.model.operatorCodes.append(
            _made(
                schema.OperatorCodeT,
                builtinCode=code,
                deprecatedBuiltinCode=code,
                customCode=custom,
                version=1,
            )
        )
        index = len(self.model.operatorCodes) - 1
        self.graph.operators.append(
            _made(schema.OperatorT, opcodeIndex=index, inputs=inputs, outputs=outputs, **fields)
        )

    def step(self, code, inputs, shape, name=""):
        output = self.tensor(shape, name=name)
        self.operator(code, inputs, [output])
        return output

    def head(self, base, per_colour=0):
        """`base`, plus `per_colour` times the image's red, green and blue."""
        base = np.asarray(base, float)
        weights = np.broadcast_to(per_colour, (*base.shape, 3)).reshape(-1, 3)
        inputs = [self.colour, self.constant(weights), self.constant(base.ravel())]
        flat, shape = self.step(_OP.FULLY_CONNECTED, inputs, (1, base.size)), (1, *base.shape)
        return self.step(_OP.RESHAPE, [flat, self.constant(shape, "int32")], shape)

    def save(self, path, outputs, embedded=None):
        self.graph.outputs = outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        content = io.BytesIO(builder.Output())
        if embedded:
            with zipfile.ZipFile(content, "a") as archive:
                archive.writestr("metadata.json", json.dumps(embedded))
        path.write_bytes(content.getvalue())
        return path


def postprocess_model(
    path, anchors, per_colour, dtype="uint8", order=(0, 1, 2, 3), backbone="mobilenet"
):
    """Finds its `anchors` (y, x, height, width), with scores of `per_colour` (anchor, class, 3)."""
    net, weights = Tflite(dtype, backbone), np.pad(per_colour, ((0, 0), (1, 0), (0, 0)))
    inputs = [
        net.head(np.zeros((len(anchors), 4))),
        net.head(np.zeros(weights.shape[:2]), weights),
        net.constant(anchors),
    ]
    options = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": weights.shape[1] - 1,
    }
    options |= {"nms_score_threshold": 0.01, "nms_iou_threshold": 0.6}
    options |= dict.fromkeys(("x_scale", "y_scale", "w_scale", "h_scale"), 1.0)
    outputs = [net.tensor(()) for _ in range(4)]
    net.operator(
        _OP.CUSTOM,
        inputs,
        outputs,
        "TFLite_Detection_PostProcess",
        customOptions=list(flexbuffers.Dumps(options)),
    )
    return net.save(path, [outputs[place] for place in order])


def colour_model(path, **choices):
    """Finds one box, of class 0, 1 or 2 in a red, green or blue image."""
    return postprocess_model(path, [[0.5, 0.25, 0.5, 0.25]], 0.9 * np.eye(3)[None], **choices)


def tflite_model(path, *tables, embedded=None, dtype="float32"):
    net = Tflite(dtype)
    return net.save(path, [net.head(table) for table in tables], embedded)


def onnx_model(path, *tables, names=None, side=SIDE):
    """Each table is scaled by the mean of the input's first channel. `halved` is its one layer."""
    constants = {
        "first": np.array([1, 0, 0], np.float32).reshape(1, 3, 1, 1),
        "shape": np.array([1, 1, 1]),
    }
    nodes = [
        helper.make_node("AveragePool", ["image"], ["halved"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Conv", ["halved", "first"], ["red"], kernel_shape=[1, 1]),
        helper.make_node("GlobalAveragePool", ["red"], ["mean"]),
        helper.make_node("Reshape", ["mean", "shape"], ["gain"]),
    ]
    outputs = []
    for number, (base, scaled) in enumerate(tables):
        name = f"output{9 - number}"  # in falling order, which sorting by name would lose
        constants |= {f"{name}b": np.float32([base]), f"{name}s": np.float32([scaled])}
        nodes.append(helper.make_node("Mul", ["gain", f"{name}s"], [f"{name}m"]))
        nodes.append(helper.make_node("Add", [f"{name}m", f"{name}b"], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, *np.shape(base)]))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "tiny", [image], outputs, weights),
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=8,
    )
    if names:
        helper.set_model_props(model, {"names": str(dict(enumerate(names)))})
    path.write_bytes(model.SerializeToString())
    return path


def constant_onnx(path, outputs, shape=(1, 3, SIDE, SIDE), takes_size=False, **metadata):
    """Gives the same `outputs`, by name and without their batch axis, whatever it is shown."""
    inputs = [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)]
    if takes_size:
        inputs.append(helper.make_tensor_value_info("size", TensorProto.INT64, [1, 2]))
    nodes, declared = [], []
    for name, values in outputs.items():
        array = np.asarray(values)[None]
        tensor = numpy_helper.from_array(array.astype("f4") if array.dtype.kind == "f" else array)
        nodes.append(helper.make_node("Constant", [], [name], value=tensor))
        declared.append(helper.make_tensor_value_info(name, tensor.data_type, array.shape))
    graph = helper.make_graph(nodes, "constant", inputs, declared)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    path.write_bytes(model.SerializeToString())
    return path


def ncnn_folder(folder, table, **metadata):
    """As Ultralytics lays one out. It gives `table` times the mean of the red channel."""
    folder.mkdir()
    rows, columns = table.shape
    (folder / "model.ncnn.param").write_text(
        "7767517\n4 4\nInput in0 0 1 in0\nPooling pool 1 1 in0 mean 0=1 4=1\n"
        f"InnerProduct head 1 1 mean flat 0={table.size} 1=0 2={3 * table.size}\n"
        f"Reshape shape 1 1 flat out0 0={columns} 1={rows}\n"
    )
    weights = np.outer(table, (1, 0, 0)).astype("f4")
    (folder / "model.ncnn.bin").write_bytes(bytes(4) + weights.tobytes())
    (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


def yolo_table(anchors=1, objectness=False):
    """A grid of faint boxes, of which one is class 1 and, less surely, class 0."""
    cells = [((x + 0.5) / n, (y + 0.5) / n) for n in (4, 2, 1) for y in range(n) for x in range(n)]
    table = np.array([[x, y, 0.25, 0.25, *[0.5] * objectness, 0, 0] for x, y in cells * anchors])
    table[5, -2:] = (0.4, 0.8)
    return table


def plain(colour, width=64, height=64):
    return np.full((height, width, 3), colour, np.uint8)


def found(network, image):
    """Name, confidence and box of each detection, rounded."""
    one = network.open().detector.detect(image)
    rows = zip(one.labels, one.confidences.tolist(), one.boxes.round().tolist(), strict=True)
    return [(network.classes[label], round(confidence, 1), *box) for label, confidence, box in rows]
