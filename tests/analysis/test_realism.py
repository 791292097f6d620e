import numpy as np
import pytest
from scipy.stats import spearmanr

import harness
from harness.core.yaml_file import YamlFile
from harness.sources.catalog import open_sources
from harness.sources.names import builtin_suites
from harness.sources.scenarios.scripts import read_scripts
from tests.degrading import losing_objects


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("realism")
    (folder / "few.yaml").write_text(
        "scenarios: [sign-far]\nepisodes: 8\nconditions: [clean, fog, defocus, noise]"
    )
    return harness.run(folder / "few.yaml", networks="signs-0.25", latency=False, out=folder / "a")


def test_the_figures_are_those_of_the_cells(simulated):
    real = losing_objects(simulated, 0.6, simulated.frames["condition"] == "noise")
    found = harness.realism(simulated, real)
    ours, theirs = (one.by("condition", "severity")["sensitivity"][1:] for one in (simulated, real))
    assert found.overall == pytest.approx(
        {
            "cells": 9,
            "spearman": spearmanr(ours, theirs).statistic,
            "absolute_gap": np.abs(ours - theirs).mean(),
            "gap": (ours - theirs).mean(),
        }
    )
    assert found.by_condition.index[0] == "noise"
    assert found.by_severity["cells"].to_dict() == {0: 1, 1: 3, 3: 3, 5: 3}


def test_only_what_is_alike_on_both_sides_is_compared(simulated):
    def changed(**fields):
        return simulated.with_manifest(**fields)

    newer = [
        one.model_copy(update={"version": "x"}) if one.name == "fog" else one
        for one in simulated.manifest.conditions
    ]
    found = harness.realism(simulated, changed(conditions=newer))
    assert (found.overall["cells"], found.notes) == (
        6,
        ["Left out, since their versions differ: fog."],
    )
    retrained = [simulated.manifest.networks[0].model_copy(update={"fingerprint": "x"})]
    with pytest.raises(harness.InputError, match="no network in common"):
        harness.realism(simulated, changed(networks=retrained))
    with pytest.raises(harness.InputError, match="same --conditions"):
        harness.realism(simulated, simulated.select(variants=[("clean", 0)]))


def test_close_ups_look_like_the_real_photos(real):
    def looks(frames):
        sides = [box.y2 - box.y1 for frame in frames for box in frame.info.truth]
        return [*np.quantile(sides, [0.25, 0.75]), *np.mean([f.image for f in frames], (0, 1, 2))]

    scripts = read_scripts(YamlFile(builtin_suites()["close-ups"]))
    ours = [next(clip.frames()) for script in scripts for clip in script.source().clips[:10]]
    photos = open_sources(real / "data" / "eyebot_signs")[0].clips
    assert all(frame.depth is None for frame in ours)
    assert looks(ours) == pytest.approx(
        looks([frame for clip in photos for frame in clip.frames()]), rel=0.15
    )
