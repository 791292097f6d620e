"""MOTChallenge labels, for a video or a folder of numbered images."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.core.files import read_text
from harness.core.frames import Truth
from harness.sources.datasets.data_set import DataSet, checked_box
from harness.sources.datasets.label_file import (
    LabelFile,
    cells,
    class_names,
    is_number,
    rows,
    whole_number,
)
from harness.sources.datasets.listing import absolute, names_in
from harness.sources.datasets.sequences import image_sequence, numbered_images, video_sequence
from harness.sources.video import VIDEO_SUFFIXES, is_video

_CLASSES = (
    "pedestrian",
    "person_on_vehicle",
    "car",
    "bicycle",
    "motorbike",
    "non_motorized_vehicle",
    "static_person",
    "distractor",
    "occluder",
    "occluder_on_ground",
    "occluder_full",
    "reflection",
    "crowd",
)
# Taking one of these for a pedestrian is forgiven, as in TrackEval.
_LOOKALIKES = ("person_on_vehicle", "static_person", "distractor", "reflection")
_MOT20_LOOKALIKES = (*_LOOKALIKES, "non_motorized_vehicle")
_NAME_FILES = ("labels.txt", "classes.txt")
_FRAME_RATE = re.compile(
    r"^\s*frameRate\s*[=:]\s*\"?([1-9][0-9]*(?:\.[0-9]+)?)", re.MULTILINE | re.IGNORECASE
)
_TRUTH_FILE = "gt"


def _truth(
    place: str, columns: Sequence[str], names: Sequence[str], lookalikes: Sequence[str]
) -> Truth:
    box = checked_box(place, columns[2:6], sized=True)
    # The 2015 form has ten columns, and ends in a position where later ones have a class.
    has_class = len(columns) in (8, 9) or (len(columns) > 9 and names is not _CLASSES)
    number = whole_number(place, "class", columns[7]) if has_class else -1
    if not (1 <= number <= len(names) or (number == -1 and (names is _CLASSES or len(names) == 1))):
        raise InputError(
            f"{place}: class {number} is not among the {len(names)} known, which count from 1. "
            "List the classes in labels.txt beside this file."
        )
    label = names[max(number, 1) - 1]
    ignore = (
        len(columns) > 6 and whole_number(place, "seventh column (0 to ignore)", columns[6]) == 0
    )
    covers = "pedestrian" if label in lookalikes else label if ignore else ""
    visible = float(columns[8]) if len(columns) == 9 and is_number(columns[8]) else -1
    track = whole_number(place, "track id", columns[1])
    share = visible if 0 <= visible <= 1 else math.nan
    return Truth(label, *box, ignore, covers, track, visible_share=share)


def _read_truth(path: Path, name_file: Path | None, is_mot20: bool) -> dict[int, list[Truth]]:
    names = class_names(name_file) if name_file else _CLASSES
    lookalikes = () if name_file else _MOT20_LOOKALIKES if is_mot20 else _LOOKALIKES
    truth = defaultdict[int, list[Truth]](list)
    for place, columns in rows(path, cells):
        if not truth and not any(map(is_number, columns)):
            continue  # a title or a header
        if len(columns) < 6:
            raise InputError(
                f"{place}: a MOT line is frame,id,left,top,width,height and more, with commas."
            )
        truth[whole_number(place, "frame", columns[0])].append(
            _truth(place, columns, names, lookalikes)
        )
    if not truth and 0 < max((len(row) for _, row in rows(path, cells)), default=0) < 6:
        raise InputError(f"{path}: holds no MOT line, which is frame,id,left,top,width,height.")
    return truth


def _sequence_folder(path: Path) -> Path:
    here = absolute(path).parent
    return here.parent if here.name.lower() == _TRUTH_FILE else here


def _video_for(path: Path) -> Path | None:
    """The video of the label file's name, or for gt.txt the only one there."""
    folder = _sequence_folder(path)
    if path.stem.lower() == _TRUTH_FILE:
        videos = [folder / name for name in names_in(folder, VIDEO_SUFFIXES)]
    else:
        suffixes = (*VIDEO_SUFFIXES, *map(str.upper, VIDEO_SUFFIXES))
        paths = (folder / (path.stem + suffix) for suffix in suffixes)
        videos = list(islice(filter(os.path.isfile, paths), 1))
    return videos[0] if len(videos) == 1 else None


def labels_for(video: Path) -> Path | None:
    names = (f"{video.stem}.txt", f"{video.stem}.csv", "gt.txt", "gt/gt.txt")
    files = filter(Path.is_file, map(video.parent.joinpath, names))
    return next((path for path in files if _video_for(path) == absolute(video)), None)


def is_mot(file: LabelFile) -> bool:
    """In a folder it goes by its name, since MOT keeps detections in the same form beside it."""
    path, rows = file.path, ["".join(row).split(",") for row in file.first_rows]
    is_numeric = any(len(row) >= 6 and all(map(is_number, row[:6])) for row in rows)
    is_named = path.stem.lower() == _TRUTH_FILE or _video_for(path) is not None
    return is_named or (is_numeric and not file.siblings)


def read(file: LabelFile) -> DataSet:
    path, images = file.path, file.images
    home = _sequence_folder(path)
    name_file = next(filter(Path.is_file, map(path.with_name, _NAME_FILES)), None)
    info_file = next(filter(Path.is_file, [home / "seqinfo.ini"]), None)
    info = "\n".join(read_text(info_file).splitlines()) if info_file else ""
    truth = _read_truth(path, name_file, "MOT20" in home.name + info)
    name = home.name if path.stem.lower() == _TRUTH_FILE else path.stem
    folders = (images,) if images else (home / "img1", home / "images", home)
    files = next(filter(None, map(numbered_images, folders)), {})
    video = images if images and is_video(images) else None if files else _video_for(path)
    first = 0 if 0 in truth else 1
    notes: tuple[str, ...] = (
        () if first else (f"{path}: has a frame 0, so its frames are counted from 0, not 1.",)
    )
    if video:
        photos, damage = video_sequence(path, video, truth, first)
        folders, notes = (video.parent,), (*notes, *damage)
    else:
        if 0 in files:  # the first image is the labels' first frame, whatever each counts from
            files = {number + first: file for number, file in files.items()}
        elif files and not first:
            files = {number - 1: file for number, file in files.items()}
        rate = _FRAME_RATE.search(info)
        photos = image_sequence(
            path, name, truth, files, first, float(rate[1]) if rate else math.nan
        )
    used = tuple(filter(None, (name_file, info_file)))
    return DataSet(path, name, photos, folders, notes=notes, files=used)
