"""Says why two result sets, or parts of them, cannot be compared. None means that they can."""

from harness.analysis.result_set import ResultSet
from harness.core.class_names import class_key
from harness.store.manifest import Manifest

_MACHINE = ("device", "processor", "cores", "system", "threads", "blas")


def _differences(a: dict[str, object], b: dict[str, object]) -> str | None:
    return (
        "; ".join(
            f"{name} is {a[name]} in A and {b[name]} in B" for name in a if a[name] != b[name]
        )
        or None
    )


def _prints(manifest: Manifest) -> list[tuple[str, str]]:
    return sorted((one.pixels, one.truth) for one in manifest.scenarios)


def frames_differ(a: Manifest, b: Manifest) -> str | None:
    """Fingerprints decide, so a renamed or recorded source is still the same one."""
    if _prints(a) == _prints(b):
        return None
    ours, theirs = ({one.name: one for one in manifest.scenarios} for manifest in (a, b))
    if ours.keys() != theirs.keys():
        return f"the scenes differ: A has {', '.join(ours)}, and B has {', '.join(theirs)}"
    name = next(name for name in ours if ours[name] != theirs[name])
    if ours[name].frames != theirs[name].frames:
        return (
            f"the scenes differ: {name} has {ours[name].frames} frames in A and "
            f"{theirs[name].frames} in B"
        )
    if ours[name].truth != theirs[name].truth:
        return f"the scenes differ: {name} has other truth boxes"
    return (
        f"the scenes differ: {name} has other pixels. "
        "GL drivers differ, so across machines run a recording"
    )


def _scoring(manifest: Manifest, network: str) -> dict[str, object]:
    settings, record = manifest.settings, manifest.network(network)
    return {
        "the confidence threshold": manifest.operating_confidence(network),
        "the NMS threshold": record.nms_iou,
        "--partial-labels": settings.partial_labels,
        "--frame-score": settings.frame_score,
        "--failure-threshold": settings.failure_threshold,
        "--map": sorted((class_key(old), settings.key(old)) for old in settings.class_map),
        "the set of classes": sorted(settings.scored(record.classes)),
    }


def scoring_differs(a: Manifest, b: Manifest, network: str) -> str | None:
    return _differences(_scoring(a, network), _scoring(b, network))


def _condition(result: ResultSet, name: str) -> dict[str, object]:
    records = [one for one in result.manifest.conditions if one.name == name]
    frames = result.evaluations[result.networks[0]].frames
    return {
        f"{name}'s severity": ", ".join(f"{one.severity:g}" for one in records) or "absent",
        f"{name}'s version": records[0].version if records else None,
        f"{name}'s number of frames": int((frames["condition"] == name).sum()),
        "--seed": None if name == "clean" else result.manifest.seed,
    }


def condition_differs(a: ResultSet, b: ResultSet, name: str) -> str | None:
    reason = _differences(_condition(a, name), _condition(b, name))
    return reason and reason.split("; ")[0]


def accuracy_basis(manifest: Manifest, network: str) -> object:
    """All that has to agree for a network's overall figures to compare."""
    conditions = [record.model_dump() for record in manifest.conditions]
    return _prints(manifest), _scoring(manifest, network), conditions, manifest.seed


def timing_basis(result: ResultSet) -> dict[str, object]:
    sizes = sorted(result.frames[["width", "height"]].drop_duplicates().to_numpy().tolist())
    return {f"the {name}": (result.manifest.timing or {}).get(name) for name in _MACHINE} | {
        "the frame size": sizes
    }


def timing_differs(a: ResultSet, b: ResultSet) -> str | None:
    for letter, result in (("A", a), ("B", b)):
        if result.manifest.timing is None:
            return f"{letter} has no latency"
    reason = _differences(timing_basis(a), timing_basis(b))
    return reason and f"timed differently: {reason:.300}"
