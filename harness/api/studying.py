"""`harness.alert_study`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.conditions.variants import parse_conditions, with_functions_loaded
from harness.core.errors import InputError
from harness.core.progress import Progress, silent
from harness.core.writer import Form, Writer
from harness.fitting.goal import AlertGoal
from harness.metrics.scoring import check_classes
from harness.networks.catalog import load_networks
from harness.networks.saved_rcnn import has_torch, require_torch
from harness.reports.formats import as_markdown
from harness.reports.tables import Page
from harness.runner.job import (
    SCORING,
    Job,
    PathLike,
    check_names,
    listed,
    optional_path,
    options_in,
)
from harness.runner.pipeline import feature_pipeline
from harness.runner.plan import uses_custom
from harness.store.tables import write_csv
from harness.study.design import (
    BACKBONES,
    DEFAULT_DOMAINS,
    Design,
    Domain,
    distinct,
    shared_classes,
)
from harness.study.experiments import Experiment, run_experiments
from harness.study.features import EXTERNAL, OURS
from harness.study.findings import findings, paper_figures, paper_tables
from harness.training.recipe import RCNN_STEPS, Recipe

_FINDINGS_FILE, _PAGE_FILE = "study.csv", "study.md"


@dataclass(frozen=True)
class Study:
    path: Path
    findings: pd.DataFrame  # a row for each setting, feature set and metric, with its interval
    page: Page


def _external(
    depths: Sequence[int], places365: Sequence[PathLike]
) -> dict[int, dict[str, str | None]]:
    """Loads every ResNet once, so that a bad file is found before hours of training."""
    if not (places365 or has_torch()):
        return {}
    require_torch("--places365")
    from harness.torch_models.resnet import depth_of, resnet_weights

    external: dict[int, dict[str, str | None]] = {depth: {"classifier": None} for depth in depths}
    for file in map(str, places365):
        if (depth := depth_of(file)) not in external:
            raise InputError(f"{file}: a ResNet-{depth}, which goes with --backbone {depth}.")
        external[depth]["places365"] = file
    for depth, own in external.items():
        for weights in own.values():
            resnet_weights(depth, weights)
    return external


def _notes(settings: Sequence[Experiment], design: Design) -> list[str]:
    chosen = {f"{one.trained_on}/{one.detector}: {one.ours}" for one in settings}
    classes = dict.fromkeys(name for one in settings for name in one.evaluations[OURS].classes)
    notes = [
        "A/B/C: fitted on A and tested on B, with detector C. Intervals are 95%, and resample the "
        f"test groups. A failure is by the {design.scoring.frame_score} frame score.",
        f"The classes are {', '.join(classes)}.",
        f"Ours is what alert fit would choose: {', '.join(sorted(chosen))}.",
    ]
    if design.networks:
        notes.append(
            "The networks that you gave are used as they are. A is where their alerts were fitted."
        )
    needs = dict(zip(EXTERNAL, ("the torch extra", "--places365 FILE"), strict=True))
    return notes + [
        f"{name} is empty where it lacks {remedy}."
        for name, remedy in needs.items()
        if any(name not in one.evaluations for one in settings)
    ]


def alert_study(
    a: PathLike | None = None,
    b: PathLike | None = None,
    *,
    out: PathLike = "results/study",
    backbones: int | Sequence[int] | None = None,
    images: tuple[PathLike | None, PathLike | None] = (None, None),
    places365: PathLike | Sequence[PathLike] | None = None,
    failure_percentile: float | None = None,
    steps: int = RCNN_STEPS,
    resolution: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """Rahman's study on two sources. By default it trains Faster R-CNNs on each of them."""
    check_names(
        options,
        ["networks", "labels", "conditions", "seed", "workers", "scheduler", *options_in(SCORING)],
    )
    job = Job.of({"frame_score": "coco"}, options)
    folder, sources = Path(out).expanduser(), (a, b) if a and b else DEFAULT_DOMAINS
    scoring, seed = job.scoring, job.seed
    goal = AlertGoal(failure_percentile=failure_percentile)
    recipe = Recipe(steps=steps, resolution=resolution or Recipe.resolution)  # which checks both
    size = recipe.size if resolution else None
    usual = () if job.networks else BACKBONES
    depths: list[int] = list(dict.fromkeys(listed(backbones) or usual))
    if (a is None) != (b is None):
        raise InputError("a study compares two sources. Give both, or none for the simulated two.")
    if not set(depths) <= set(BACKBONES):
        raise InputError("--backbone: give 18 or 50.")
    if (folder / _FINDINGS_FILE).exists() and not overwrite:
        raise InputError(
            f"{folder} holds a finished study. Give another --out, or add --overwrite."
        )
    if depths:
        require_torch("Training the paper's detector, which --network avoids,")
    loaded = load_networks(job.networks, job.labels) if job.networks else []
    variants = parse_conditions(with_functions_loaded(job.conditions)) if job.conditions else None
    runs_user_code = uses_custom(variants or ()) or any(one.run_key for one in loaded)
    with feature_pipeline(job, folder, progress, runs_user_code, a is None) as pipeline:
        opened = [
            Domain.open(source, optional_path(found), variants, pipeline, f"--images-{letter}")
            for source, found, letter in zip(sources, images, "ab", strict=True)
        ]
        domains = distinct(*opened)
        writer = Writer("study", [file for one in domains for file in one.files], overwrite)
        for path in (folder / _PAGE_FILE, *folder.glob("figure-[345]*.png")):
            writer.check(path)
        known = {one.name: one.classes for one in loaded}
        if depths:
            known["Faster R-CNN"] = shared_classes(*domains, scoring)
        scoring = scoring.telling_apart([*known.values(), *(one.classes for one in domains)])
        check_classes(scoring, known, {one.name: one.classes for one in domains})
        for network in loaded:
            if network.card and not network.card.features:
                raise InputError(
                    f"{network.name}: has no backbone layer to pool. "
                    "Name one in its card's `features`."
                )
        files: list[PathLike] = listed(places365)
        external = _external([*depths, *BACKBONES[: bool(loaded)]], files)
        design = Design(domains, scoring, goal, depths, loaded, external, steps, size, seed)

        settings = run_experiments(design, folder / "detectors", pipeline)
    table = findings(settings)
    page, pictures = Page(paper_tables(table), _notes(settings, design)), ""
    for name, (title, content) in paper_figures(settings, table, pipeline.local).items():
        writer.write(folder / name, content, Form.MEDIA)
        pictures += f"\n### {title}\n\n![{title}]({name})\n"
    writer.write(folder / _PAGE_FILE, (as_markdown(page) + pictures).encode(), Form.MARKUP)
    write_csv(table, folder / _FINDINGS_FILE, writer)
    return Study(folder, table, page)
