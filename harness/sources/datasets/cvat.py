"""CVAT's own XML: "CVAT for images", and "CVAT for video" with its tracks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import cos, hypot, nan, radians, sin
from pathlib import Path
from xml.etree.ElementTree import Element

from harness.core.errors import InputError
from harness.core.frames import Truth
from harness.sources.datasets.data_set import (
    Box,
    DataSet,
    Photo,
    box_around,
    checked_box,
    class_name,
    expecting,
    is_set,
    rotated,
    skipped_shapes,
    stated_size,
)
from harness.sources.datasets.label_file import LabelFile, whole_number
from harness.sources.datasets.listing import absolute, endings, names_in
from harness.sources.datasets.outlines import Outline, Polygons, Runs
from harness.sources.datasets.sequences import MOST_FRAMES, numbered_images, video_sequence
from harness.sources.video import VIDEO_SUFFIXES, is_video

_SHAPES = ("box", "polygon", "ellipse", "mask", "cuboid")


def is_cvat(file: LabelFile) -> bool:
    return file.xml.tag == "annotations"


def _box(place: str, shape: Element) -> Box:
    fields = shape.attrib
    if shape.tag == "box":
        corners = checked_box(place, [fields[key] for key in ("xtl", "ytl", "xbr", "ybr")])
        return rotated(place, corners, fields.get("rotation"))
    if shape.tag == "mask":
        return checked_box(place, [fields[key] for key in ("left", "top", "width", "height")], True)
    if shape.tag == "polygon":
        return box_around(place, [point.split(",") for point in fields["points"].split(";")])
    if shape.tag == "cuboid":
        vertices = [key[1:] for key in fields if key.startswith("x")]
        return box_around(place, [(fields[f"x{one}"], fields[f"y{one}"]) for one in vertices])
    x, y, rx, ry = (float(fields[key]) for key in ("cx", "cy", "rx", "ry"))
    angle = radians(float(fields.get("rotation", 0)))
    across, down = hypot(rx * cos(angle), ry * sin(angle)), hypot(rx * sin(angle), ry * cos(angle))
    return checked_box(place, (x - across, y - down, x + across, y + down))


def _outline(shape: Element) -> Outline | None:
    if shape.tag == "mask":
        size = shape.get("height"), shape.get("width")
        return Outline(Runs(shape.get("rle"), size, by_column=False))
    return Outline(Polygons([shape.get("points")])) if shape.tag == "polygon" else None


def _image_outlines(image: Element) -> tuple[Outline | None, ...]:
    return tuple(_outline(shape) for shape in image if shape.tag in _SHAPES)


def _image_truth(place: str, image: Element) -> tuple[Truth, ...]:
    shapes = (shape for shape in image if shape.tag in _SHAPES)
    return tuple(Truth(class_name(place, one.get("label")), *_box(place, one)) for one in shapes)


def _track_truth(path: Path, track: Element) -> Iterator[tuple[int, Truth, Outline | None]]:
    """CVAT's exports hold every frame, but it also takes in files with only the key frames."""
    place = f"{path}: track {track.get('id')}"
    label, name = class_name(place, track.get("label")), track.get("id", "")
    boxes = {
        whole_number(place, "frame", shape.attrib["frame"]): (shape, _box(place, shape))
        for shape in track
        if shape.tag in _SHAPES
    }
    object_id = int(name) if name.isdecimal() and len(name) < 16 else -1
    for start, end in pairwise([*sorted(boxes), max(boxes, default=0) + 1]):
        (shape, first), last = boxes[start], boxes.get(end, boxes[start])[1]
        if end - start > MOST_FRAMES:
            raise InputError(f"{place}: is longer than the limit of {MOST_FRAMES:,} frames.")
        for frame in () if is_set(f"{place}: outside", shape.get("outside")) else range(start, end):
            share = (frame - start) / (end - start)
            x1, y1, x2, y2 = (a + share * (b - a) for a, b in zip(first, last, strict=True))
            outline = _outline(shape) if frame == start else None
            yield frame, Truth(label, x1, y1, x2, y2, object_id=object_id), outline


def _video(file: LabelFile) -> Path | None:
    """The one that --images or the labels name, or else the only one beside them."""
    if file.images and is_video(file.images):
        return file.images
    folder = file.images or file.path.parent
    videos = [folder / name for name in names_in(folder, VIDEO_SUFFIXES)]
    names = endings(file.xml.findtext("meta//source") or "")[-1:]
    named = [video for video in videos if video.name in names or video.stem == file.path.stem]
    return (named or videos)[0] if len(named or videos) == 1 else None


def _is_sequence(file: LabelFile) -> bool:
    is_of_video = file.xml.findtext("meta//mode") == "interpolation"
    has_frames = file.xml.find("image") is None or _video(file) is not None
    return file.xml.find("track") is not None or (is_of_video and has_frames)


def labels_for(video: Path) -> Path | None:
    paths = filter(Path.is_file, (video.with_suffix(".xml"), video.with_name("annotations.xml")))
    files = (file for file in map(LabelFile, paths) if is_cvat(file) and _is_sequence(file))
    return next((file.path for file in files if _video(file) == video), None)


def _labelled_frames(file: LabelFile, last: int) -> range:
    """A task may cover only a stretch of its video, or only every nth frame."""
    defaults = {"start_frame": 0, "stop_frame": last, "frame_filter": 1}
    texts = {tag: (file.xml.findtext(f"meta//{tag}") or "").strip() for tag in defaults}
    start, stop, step = (
        whole_number(str(file.path), tag, text.removeprefix("step=")) if text else defaults[tag]
        for tag, text in texts.items()
    )
    return range(start, stop + 1, step)


def _sequence(file: LabelFile, data: DataSet) -> DataSet:
    path, root, truth = file.path, file.xml, defaultdict[int, list[Truth]](list)
    if len(root.findall("meta//task")) > 1:
        raise InputError(f"{path}: holds the tracks of several tasks. Export each task alone.")
    outlines = defaultdict[int, list[Outline | None]](list)
    for track in root.findall("track"):
        for frame, box, outline in _track_truth(path, track):
            truth[frame].append(box)
            outlines[frame].append(outline)
    for image in root.findall("image"):
        frame = whole_number(f"{path}: image", "id", image.attrib["id"])
        truth[frame] += _image_truth(f"{path}: image {frame}", image)
        outlines[frame] += _image_outlines(image)
    if video := _video(file):
        photos, notes = video_sequence(path, video, truth, 0)
        data = replace(data, image_folders=(video.parent,), notes=(*data.notes, *notes))
    else:
        folders = [file.images] if file.images else data.image_folders
        names = next(filter(None, (numbered_images(one, "frame_") for one in folders)), None)
        if not names:
            raise InputError(
                f"{path}: found neither its video nor frames such as images/frame_000000.png. "
                'Give them with --images. For a task on photos, export "CVAT for images".'
            )
        numbers = sorted({*truth, *names})
        photos = [
            Photo(names.get(n, f"frame_{n:06}"), tuple(truth[n]), data.name, n, nan)
            for n in numbers
        ]
    frames = _labelled_frames(file, photos[-1].frame)
    size = stated_size(
        *(root.findtext(f"meta//original_size/{one}") for one in ("width", "height"))
    )
    kept = [
        photo._replace(stated_size=size, outlines=tuple(outlines[photo.frame]))
        for photo in photos
        if photo.frame in frames
    ]
    note = f"{path}: {len(photos) - len(kept)} frames lie outside its task, and are left out."
    return replace(data, photos=kept, notes=data.notes + (note,) * (len(kept) < len(photos)))


def _photo(path: Path, image: Element) -> Photo:
    name, subset = image.attrib["name"], image.get("subset")
    size = stated_size(image.get("width"), image.get("height"))
    truth = _image_truth(f"{path}: image {name}", image)
    file = f"{subset}/{name}" if subset else name
    return Photo(file, truth, stated_size=size, outlines=_image_outlines(image))


def read(file: LabelFile) -> DataSet:
    path, root, here = file.path, file.xml, absolute(file.path).parent
    shapes = (shape.tag for tag in ("image", "track") for shape in root.iterfind(f"{tag}/*"))
    notes = skipped_shapes(path, [tag for tag in shapes if tag not in (*_SHAPES, "attribute")])
    folders = (here / "images", here, here / "data", here.parent / "images")
    name = here.name if path.stem in ("annotations", "labels") else path.stem
    data = DataSet(path, name, (), folders, notes=notes)
    with expecting("CVAT", str(path)):
        if _is_sequence(file):
            data = _sequence(file, data)
        else:
            data = replace(data, photos=[_photo(path, image) for image in root.findall("image")])
    listed = [class_name(str(path), one.text) for one in root.iterfind("meta//labels/label/name")]
    return replace(data, listed_classes=tuple(dict.fromkeys([*listed, *data.classes])))
