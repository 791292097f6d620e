"""Tells a data set's format from its path."""

from pathlib import Path

from harness.errors import InputError
from harness.files import read_json
from harness.scenes.formats.coco import read_coco
from harness.scenes.formats.imglab import read_imglab
from harness.scenes.formats.kitti import read_kitti
from harness.scenes.formats.xml_file import read_xml
from harness.scenes.photos import DataSet

_FORMATS = "COCO JSON, KITTI object (label_2) or imglab XML"


def _files(folder: Path, *suffixes: str) -> list[Path]:
    # Hidden files are a desktop's own, such as the ._name that macOS leaves beside each file.
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [
        path
        for path in entries
        if path.suffix.lower() in suffixes and not path.name.startswith(".")
    ]


def _read_file(path: Path) -> DataSet:
    suffix = path.suffix.lower()
    if suffix == ".json":
        content = read_json(path)
        if isinstance(content, list):
            raise InputError(
                f"{path}: a list, not COCO truth. "
                "Score a results file with `eyechart score TRUTH FILE`."
            )
        return read_coco(path, content).data
    if suffix == ".xml" and (root := read_xml(path)).tag == "dataset":
        return read_imglab(path, root)
    if suffix == ".txt":
        return read_kitti(path.stem, path.parent, [path])
    raise InputError(
        f"{path}: not a format that eyechart reads. Give a scenario (.yaml), {_FORMATS}."
    )


def _read_folder(path: Path) -> DataSet:
    name = path.resolve().name
    for labels in (
        path / "training" / "label_2",
        path / "label_2",
        *([path] if name == "label_2" else []),
    ):
        if files := _files(labels, ".txt"):
            return read_kitti(name, labels, files)
    files = _files(path, ".json", ".xml") or _files(path / "annotations", ".json", ".xml")
    if len(files) == 1:
        return _read_file(files[0])
    if files:
        shown = "\n  ".join(map(str, files[:10]))
        raise InputError(f"{path}: holds {len(files)} label files. Name the one to use:\n  {shown}")
    raise InputError(f"{path}: no labels found in this folder. Looked for {_FORMATS}.")


def read_data_set(path: Path) -> DataSet:
    data = _read_folder(path) if path.is_dir() else _read_file(path)
    if not data.photos:
        raise InputError(f"{data.path}: lists no images.")
    return data
