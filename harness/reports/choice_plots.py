"""The charts of the replay, and of simulated against real."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.realism import Realism
from harness.analysis.replay import Replay
from harness.reports.charts import Chart, colors, lines


def replay_charts(replay: Replay) -> list[Chart]:
    objects = replay.objects
    if objects["distance_m"].isna().all():
        return []
    steps = np.linspace(0, objects["distance_m"].max(), 60)
    curves = pd.concat(
        pd.DataFrame(
            {
                "network": name,
                "distance_m": steps,
                "share": (own["distance_m"].to_numpy() >= steps[:, None]).mean(axis=1),
            }
        )
        for name, own in objects.groupby("network", sort=False)
    )
    draw = lines(
        curves.reset_index(drop=True),
        ("distance_m", "Distance, m"),
        ("share", "Share of objects confirmed by then"),
        palette=colors(replay.result.networks),
    )
    return [Chart("confirmed-by-distance", "Confirmed on the approach", draw)]


def realism_charts(realism: Realism) -> list[Chart]:
    points = lines(
        realism.cells,
        ("simulated", "Simulated"),
        ("real", "Real"),
        marker="o",
        markersize=4,
        linestyle="",
        palette=colors(realism.networks),
    )

    def draw(axes: Axes) -> None:
        axes.axline((0, 0), slope=1, color="#555555", linestyle="--", linewidth=0.8)
        points(axes)

    return [Chart("simulated-against-real", "Sensitivity in each cell", draw)]
