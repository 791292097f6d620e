"""A titled seaborn chart, and the few kinds that the report uses."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

Draw = Callable[[Axes], object]
Column = tuple[str, str]  # its name, and its label on an axis

# A name with $ in it is a name, not mathematics.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # text stays text, which is quicker and shows any script
    "font.size": 9.5,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "grid.color": "#e6e8eb",
    "axes.edgecolor": "#c9ced4",
}
WIDE = (9.0, 2.3)  # inches, for a timeline
ALERT_COLOR, WARNED_COLOR = "#b34700", "#f6c9a8"
_DPI = 150
_PLOT_AREA = (0.14, 0.14, 0.84, 0.74)
_POINTS_AN_INCH = 72
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LEGEND_LETTERS = 40
_COLUMN_NAMES = ("family", "frames", "quantile")


@dataclass(frozen=True)
class Chart:
    name: str  # safe as a file name
    title: str
    draw: Draw
    size: tuple[float, float] = (4.4, 3.5)
    on_page: bool = True  # otherwise the page says it in another way, and only --plots draws it

    @cached_property
    def _svg(self) -> bytes:
        """Kept, since both the page and --plots may want it."""
        return _NOT_XML.sub(b"?", self._drawn("svg"))

    def render(self, format: str = "png") -> bytes:
        return self._svg if format == "svg" else self._drawn(format)

    def _drawn(self, format: str) -> bytes:
        buffer = io.BytesIO()
        with sns.axes_style("whitegrid"), matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(self.size, dpi=_POINTS_AN_INCH)
            FigureCanvasSVG(figure)
            self.draw(figure.add_axes(_PLOT_AREA))
            # Measured here, since a layout engine or "tight" would draw it all twice.
            bounds = figure.get_tightbbox().padded(0.08)
            figure.savefig(buffer, format=format, dpi=_DPI, bbox_inches=bounds)
        return buffer.getvalue()


def colors(names: Sequence[str]) -> dict[str, Any]:
    palette = sns.color_palette("colorblind" if len(names) <= 10 else "husl", len(names))
    return dict(zip(names, palette, strict=True))


def _finish(axes: Axes, x: str, y: str) -> None:
    """The legend goes above the plot, where it hides no data."""
    axes.set(xlabel=x, ylabel=y)
    if axes.get_legend():
        # seaborn lists a column's name as an entry with no line.
        handles, labels = axes.get_legend_handles_labels()
        kept = [index for index, label in enumerate(labels) if label not in _COLUMN_NAMES]
        handles, labels = [handles[index] for index in kept], [labels[index] for index in kept]
        columns = max(1, min(4, _LEGEND_LETTERS // max(map(len, labels), default=1)))
        axes.legend(
            handles,
            labels,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=columns,
            frameon=False,
            columnspacing=0.8,
            handlelength=1.6,
        )


def lines(data: pd.DataFrame, x: Column, y: Column, **options: Any) -> Draw:
    options = {"hue": "network"} | options

    def draw(axes: Axes) -> None:
        sns.lineplot(data, x=x[0], y=y[0], estimator=None, sort=False, ax=axes, **options)
        _finish(axes, x[1], y[1])

    return draw


def bars(data: pd.DataFrame, value: Column, hue: str) -> Draw:
    """A group of bars for each network."""

    def draw(axes: Axes) -> None:
        sns.barplot(
            data, y="network", x=value[0], hue=hue, errorbar=None, palette="colorblind", ax=axes
        )
        _finish(axes, value[1], "")

    return draw


def heat_map(table: pd.DataFrame) -> Draw:
    def draw(axes: Axes) -> None:
        sns.heatmap(
            table,
            vmin=0,
            vmax=1,
            cmap="mako",
            annot=True,
            fmt=".2f",
            cbar=False,
            linewidths=1,
            yticklabels=True,
            ax=axes,
        )
        axes.grid(False)
        axes.tick_params("y", rotation=0)
        _finish(axes, "Severity", "")

    return draw
