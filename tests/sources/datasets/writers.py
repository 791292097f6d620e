"""Writes one set of frames in each format, as that format's own tools lay it out."""

import json

import cv2
import numpy as np

from harness.sources.catalog import open_sources

CLASSES = ("stop", "parking")


def image(seed, width=64, height=48):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def frames_of(path, images=None):
    sources = open_sources(path, images)
    return [frame for source in sources for clip in source.clips for frame in clip.frames()]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        path.write_bytes(cv2.imencode(path.suffix.lower(), content[..., ::-1])[1].tobytes())
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def write_video(path, images):
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter_fourcc(*("FFV1" if path.suffix == ".mkv" else "mp4v"))
    writer = cv2.VideoWriter(str(path), codec, 10, images[0].shape[1::-1])
    for one in images:
        writer.write(np.ascontiguousarray(one[..., ::-1]))
    writer.release()
    return path


def _images(folder, frames, first=0):
    for number, (pixels, _) in enumerate(frames, first):
        write(folder / f"{number:06}.png", pixels)


def _boxes(frames):
    return [(n, k, *box) for n, (_, boxes) in enumerate(frames) for k, box in enumerate(boxes)]


def coco(top, frames):
    _images(top / "images", frames)
    content = {
        "images": [{"id": n, "file_name": f"{n:06}.png"} for n in range(len(frames))],
        "categories": [{"id": n, "name": name} for n, name in enumerate(CLASSES)],
        "annotations": [
            {"image_id": n, "category_id": CLASSES.index(name), "bbox": [x, y, x2 - x, y2 - y]}
            for n, _, name, x, y, x2, y2 in _boxes(frames)
        ],
    }
    return write(top / "annotations" / "instances.json", content)


def voc_text(boxes, file="", size=(0, 0), extra=""):
    things = "".join(
        f"<object><name>{name}</name>{extra}<bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x, y, x2, y2 in boxes
    )
    return (
        f"<annotation>\n<filename>{file}</filename><path>D:\\old\\{file}</path>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n{things}</annotation>\n"
    )


def voc(top, frames):
    _images(top, frames)
    for n, (_, boxes) in enumerate(frames):
        write(top / f"{n:06}.xml", voc_text(boxes, f"{n:06}.png"))
    return top / "000000.xml"


def imglab(top, frames):
    _images(top, frames)
    entries = (
        f"<image file='{n:06}.png'>"
        + "".join(
            f"<box left='{x}' top='{y}' width='{x2 - x}' "
            f"height='{y2 - y}'><label>{name}</label></box>"
            for name, x, y, x2, y2 in boxes
        )
        + "</image>\n"
        for n, (_, boxes) in enumerate(frames)
    )
    return write(top / "labels.xml", f"<dataset><images>\n{''.join(entries)}</images></dataset>")


def yolo(top, frames):
    _images(top / "images" / "val", frames)
    write(top / "data.yaml", f"path: /gone/set\nval: images/val\nnames: [{', '.join(CLASSES)}]\n")
    for n, (pixels, boxes) in enumerate(frames):
        lines = []
        for name, x, y, x2, y2 in boxes:
            shares = np.divide(
                [(x + x2) / 2, (y + y2) / 2, x2 - x, y2 - y], pixels.shape[1::-1] * 2
            )
            lines.append(f"{CLASSES.index(name)} {' '.join(f'{one:.6f}' for one in shares)}\n")
        write(top / "labels" / "val" / f"{n:06}.txt", "".join(lines))
    return top / "labels" / "val" / "000000.txt"


def kitti_line(name, x, y, x2, y2):
    return f"{name} 0.00 0 -10 {x} {y} {x2} {y2} -1 -1 -1 -1000 -1000 -1000 -10\n"


def kitti(top, frames):
    _images(top / "image_2", frames)
    for n, (_, boxes) in enumerate(frames):
        write(top / "label_2" / f"{n:06}.txt", "".join(kitti_line(*box) for box in boxes))
    return top / "label_2" / "000000.txt"


def kitti_tracking(top, frames):
    _images(top / "image_02" / "0004", frames)
    lines = (f"{n} {k + 5} {kitti_line(*box)}" for n, k, *box in _boxes(frames))
    return write(top / "label_02" / "0004.txt", "".join(lines))


def _bdd_labels(boxes):
    corners = ("x1", "y1", "x2", "y2")
    found = [
        {"id": "7", "category": name, "box2d": dict(zip(corners, box, strict=True))}
        for name, *box in boxes
    ]
    return [*found, {"category": "lane", "poly2d": []}]


def bdd_2018(top, frames):
    _images(top / "images" / "100k" / "val", frames)
    content = [
        {
            "name": f"{n:06}.png",
            "attributes": {"weather": ("clear", "rainy")[n % 2], "timeofday": "night"},
            "labels": _bdd_labels(boxes),
        }
        for n, (_, boxes) in enumerate(frames)
    ]
    return write(top / "labels" / "bdd100k_labels_images_val.json", content)


def bdd_per_image(top, frames):
    _images(top / "images" / "100k" / "val", frames)
    for n, (_, boxes) in enumerate(frames):
        content = {"name": f"{n:06}", "frames": [{"objects": _bdd_labels(boxes)}]}
        write(top / "labels" / "100k" / "val" / f"{n:06}.json", content)
    return top / "labels" / "100k" / "val" / "000000.json"


def scalabel(top, frames):
    _images(top / "images" / "drive", frames)
    content = [
        {
            "name": f"{n:06}.png",
            "videoName": "drive",
            "frameIndex": n,
            "labels": _bdd_labels(boxes) if boxes else None,
        }
        for n, (_, boxes) in enumerate(frames)
    ]
    return write(top / "labels" / "drive.json", {"frames": content[::-1], "config": {}})


def _mot_labels(top, frames):
    write(top / "gt" / "labels.txt", "\n".join(CLASSES))
    lines = (
        f"{n + 1},{k + 1},{x},{y},{x2 - x},{y2 - y},1,{CLASSES.index(name) + 1},1.0\n"
        for n, k, name, x, y, x2, y2 in _boxes(frames)
    )
    return write(top / "gt" / "gt.txt", "".join(lines))


def mot_images(top, frames):
    _images(top / "img1", frames, 1)
    return _mot_labels(top, frames)


def mot_video(top, frames):
    write_video(top / "drive.mkv", [pixels for pixels, _ in frames])
    return _mot_labels(top, frames)


def labelme_content(shapes, file="a.png", size=(64, 48)):
    """A shape is its label, type and points, and perhaps its group."""
    entries = [
        dict(zip(("label", "shape_type", "points", "group_id"), (*shape, None), strict=False))
        for shape in shapes
    ]
    sides = {"imageWidth": size[0], "imageHeight": size[1]}
    return {"version": "5.4.1", "shapes": entries, "imagePath": file, "imageData": None} | sides


def labelme(top, frames):
    _images(top, frames)
    for n, (pixels, boxes) in enumerate(frames):
        # Drawn from the bottom right corner.
        shapes = [(name, "rectangle", [box[2:], box[:2]]) for name, *box in boxes]
        write(top / f"{n:06}.json", labelme_content(shapes, f"{n:06}.png", pixels.shape[1::-1]))
    return top / "000000.json"


def edge_impulse(top, frames):
    """A Studio export, which holds the labels three times."""
    _images(top / "testing", frames)
    boxes = {
        f"{n:06}.png": [
            {"label": name, "x": x, "y": y, "width": x2 - x, "height": y2 - y}
            for name, x, y, x2, y2 in own
        ]
        for n, (_, own) in enumerate(frames)
    }
    for folder, prefix in ((top, "testing/"), (top / "testing", "")):
        files = [{"path": prefix + name, "boundingBoxes": own} for name, own in boxes.items()]
        write(folder / "info.labels", {"version": 1, "files": files})
    content = {"version": 1, "type": "bounding-box-labels", "boundingBoxes": boxes}
    return write(top / "testing" / "bounding_boxes.labels", content)


def cvat_text(body, task=""):
    labels = "".join(f"<label><name>{name}</name></label>" for name in CLASSES)
    meta = f"<meta><task>{task}<labels>{labels}</labels></task></meta>"
    return f"<annotations>\n<version>1.1</version>\n{meta}\n{body}</annotations>\n"


def cvat_box(x, y, x2, y2, **more):
    fields = more | {"xtl": x, "ytl": y, "xbr": x2, "ybr": y2}
    return "<box " + " ".join(f'{key}="{value}"' for key, value in fields.items()) + "></box>\n"


def cvat_images(top, frames):
    _images(top / "images", frames)
    entries = (
        f'<image id="{n}" name="{n:06}.png" width="{pixels.shape[1]}" height="{len(pixels)}">\n'
        + "".join(cvat_box(*box, label=name) for name, *box in boxes)
        + "</image>\n"
        for n, (pixels, boxes) in enumerate(frames)
    )
    return write(top / "annotations.xml", cvat_text("".join(entries)))


def cvat_video(top, frames):
    for n, (pixels, _) in enumerate(frames):
        write(top / "images" / f"frame_{n:06}.png", pixels)
    tracks = (
        f'<track id="{number}" label="{name}">\n{cvat_box(*box, frame=n, outside=0)}'
        f"{cvat_box(*box, frame=n + 1, outside=1)}</track>\n"
        for number, (n, _, name, *box) in enumerate(_boxes(frames))
    )
    return write(top / "annotations.xml", cvat_text("".join(tracks), "<mode>interpolation</mode>"))


SEQUENCE_WRITERS = (kitti_tracking, scalabel, mot_images, mot_video, cvat_video)
# Each returns its first label file.
WRITERS = (
    *(coco, voc, imglab, yolo, kitti, bdd_2018, bdd_per_image, labelme, edge_impulse, cvat_images),
    *SEQUENCE_WRITERS,
)
