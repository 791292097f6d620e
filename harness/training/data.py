"""What a recipe trains on, and what it holds out. Free of torch, since workers load the frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.conditions.variants import (
    Variant,
    default_variants,
    in_order,
    parse_conditions,
    with_functions_loaded,
)
from harness.core.errors import InputError
from harness.core.frames import Source
from harness.core.yaml_file import YamlFile
from harness.metrics.independence import held_out_frames
from harness.metrics.scoring import Scoring, check_wanted_classes, split_list
from harness.networks.trained_frames import frame_key
from harness.runner.frame_table import source_frames
from harness.runner.job import optional_path
from harness.runner.pipeline import Pipeline
from harness.runner.samples import parts_holding, sampled
from harness.runner.units import Unit
from harness.sources.catalog import is_script, open_all, source_path
from harness.sources.scenarios.expand import expand
from harness.sources.scenarios.scripts import Script, read_scripts
from harness.training.examples import ClassIndex
from harness.training.recipe import FAMILIES, Recipe

_FAMILY_SUITE = "builtin:full"
_FRAMES_AN_EPISODE = 4  # many scenes teach more than many views of one
_UNUSED_SEEDS = 1_000_003  # far from any seed that a user would type


def _fresh_episodes(script: Script, frames: int, seed: int) -> Source:
    """Other draws of the scenario, so that its own episodes remain a fair test."""
    each = min(next(expand(script.scenario, script.name, script.world)).frames, _FRAMES_AN_EPISODE)
    changes = {
        "seed": script.scenario.seed + _UNUSED_SEEDS + seed,
        "episodes": math.ceil(frames / each),
        "frames": each,
    }
    scenario = script.scenario.model_copy(update=changes)
    return replace(script, scenario=scenario, object_places=()).source()


def _split(
    source: Source, recipe: Recipe, pipeline: Pipeline
) -> tuple[Source, list[Source], set[str]]:
    """The frames to train on, those held out, and the keys of the first."""
    results = pipeline.run([Unit(clip, (Variant(),)) for clip in source.clips], "Reading")
    facts = [one for result in results for one in result.facts]
    held = held_out_frames(source_frames(facts), recipe.validation, recipe.seed)
    training, held_out = (
        replace(source, clips=parts_holding(source.clips, np.flatnonzero(chosen)))
        for chosen in (~held, held)
    )
    keys = {frame_key(one.info) for one, is_held in zip(facts, held, strict=True) if not is_held}
    return training, [held_out] * bool(held.any()), keys


def _class_index(recipe: Recipe, sources: Sequence[Source]) -> ClassIndex:
    known = [*FAMILIES.get(recipe.family or "", ()), *(n for one in sources for n in one.classes)]
    scoring = Scoring(classes=split_list(recipe.classes))
    scoring = scoring.telling_apart(one.classes for one in sources)
    check_wanted_classes(scoring, known)
    if recipe.family and not scoring.scored(FAMILIES[recipe.family]):
        raise InputError(f"--classes names no class of {recipe.family}. Leave the family out.")
    return ClassIndex(tuple(scoring.scored(known).values()), scoring)


@dataclass(frozen=True)
class TrainingData:
    class_index: ClassIndex
    sources: list[Source]  # of --data. A family's frames are drawn afresh
    variants: tuple[Variant, ...]
    held_out: list[Source]
    frame_keys: set[str]

    @classmethod
    def of(cls, recipe: Recipe, pipeline: Pipeline) -> "TrainingData":
        typed = with_functions_loaded([recipe.conditions]) if recipe.conditions else None
        chosen = parse_conditions(typed) if typed else ()
        opened = open_all([recipe.data], optional_path(recipe.images)) if recipe.data else []
        if not all(source.labelled for source in opened):
            raise InputError(f"--data {recipe.data}: has no labels to learn from.")
        class_index = _class_index(recipe, opened)
        listed = (variant for source in opened for variant in default_variants(source))
        variants = in_order([Variant(), *(chosen or listed)])
        sources, held_out, simulated, keys = [], [], list[Source](), set[str]()
        if recipe.data and is_script(path := source_path(recipe.data)):
            scripts = read_scripts(YamlFile(path))
            frames = math.ceil(recipe.frames / len(scripts))
            sources = [_fresh_episodes(one, frames, recipe.seed) for one in scripts]
            simulated = opened
        else:
            for source in opened:
                training, held, own_keys = _split(source, recipe, pipeline)
                sources.append(training)
                held_out += held
                keys |= own_keys
        simulated += open_all([_FAMILY_SUITE]) if recipe.family else []
        if simulated and recipe.validation:
            each = math.ceil(recipe.validation * recipe.frames / len(simulated))
            held_out += [sampled(source, each, recipe.seed) for source in simulated]
        return cls(class_index, sources, variants, held_out, keys)
